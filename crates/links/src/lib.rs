//! frontier-links
