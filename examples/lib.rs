//! Compiles the code in the guide and in the READMEs, as doctests.

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../crates/scheduler/README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct FrontPage;
