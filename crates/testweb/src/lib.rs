//! Loopback web sites that record every request and can misbehave.
//!
//! ```
//! use frontier_testweb::{Reply, Site};
//!
//! let site = Site::start();
//! site.robots("User-agent: *\nDisallow: /private");
//! site.set("/", Reply::page(["/private"]));
//! // Crawl `site.url("/")`, then judge the crawl from the server's side:
//! site.hits().assert_never("/private");
//! ```
//!
//! Each [`Site`] and [`Farm`] runs on a thread of its own until it is dropped, so it serves plain
//! and async tests alike. Whatever cannot be set up panics, as a test should.

mod authority;
mod farm;
mod folder;
pub mod frames;
mod hit;
mod http2;
mod names;
mod nginx;
mod reply;
mod send;
mod server;
mod site;

pub use authority::Authority;
pub use farm::{Farm, FarmBuilder};
pub use hit::{Hit, Hits};
pub use names::NameServer;
pub use reply::Reply;
pub use site::Site;

/// Locks `mutex`, even if a failed test poisoned it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
