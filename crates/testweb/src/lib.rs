//! frontier-testweb
