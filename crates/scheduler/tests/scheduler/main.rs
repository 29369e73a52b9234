//! The public API, on tokio's paused clock, with closures in place of an HTTP client.

#![allow(clippy::unwrap_used)]

mod crawling;
mod door;
mod misuse;
mod reading;
mod web;
