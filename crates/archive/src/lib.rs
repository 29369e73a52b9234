//! frontier-archive
