//! frontier-scheduler
