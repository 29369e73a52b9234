//! The public API, on tokio's paused clock, with closures in place of an HTTP client.

#![allow(clippy::unwrap_used)]

mod amending;
#[cfg(feature = "reqwest")]
mod client;
mod crawling;
mod door;
#[cfg(feature = "tower")]
mod layer;
mod limits;
mod misuse;
mod news;
mod reading;
mod revisiting;
mod seeding;
mod web;
