//! frontier-fetch
