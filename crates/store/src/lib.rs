//! frontier-store
