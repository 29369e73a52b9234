//! frontier-robots
