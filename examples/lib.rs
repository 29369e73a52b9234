//! Compiles the code in the guide, and in the scheduler's README, as doctests.

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../crates/scheduler/README.md")]
struct Readme;
