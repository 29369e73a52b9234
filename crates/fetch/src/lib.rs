//! One exchange at a time, over HTTP/1.1 or HTTP/2, with the bytes that an archive needs.
//!
//! ```
//! use frontier_fetch::{Client, Config, Reach, Request};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let site = frontier_testweb::Site::start();
//! # site.set("/", frontier_testweb::Reply::text("hello"));
//! # let url: url::Url = site.url("/").parse()?;
//! let client = Client::new(Config::default())?;
//! let route = client.route(&url, Reach::Any).await?;
//! let exchange = client.fetch(route, Request::new(url)).await?;
//! assert_eq!(std::io::read_to_string(exchange.decoded(1 << 20))?, "hello");
//! # Ok(()) }
//! ```
//!
//! A call to [`Client::fetch`] sends at most one request. It never resends and never follows a
//! redirect, so a caller that paces its calls has paced the server's load.

mod body;
mod client;
mod config;
mod connect;
mod connection;
mod cookies;
mod dns;
mod error;
mod exchange;
mod fd_budget;
mod guard;
mod head;
mod http1;
mod http2;
mod no_proxy;
mod pool;
mod proxies;
mod proxy;
mod redact;
mod request;
mod route;
mod signing;
mod socket;
mod stream;
mod throttle;
mod tls;
mod transfer;
mod wholeness;

pub use body::Body;
pub use client::Client;
pub use config::{Config, Proxy};
pub use cookies::CookieStore;
pub use error::{ConfigError, Error, ErrorKind};
pub use exchange::{Cut, Exchange};
pub use fd_budget::affordable_exchanges;
pub use frontier_address::is_public;
pub use guard::Reach;
pub use request::{Request, Wanted};
pub use route::Route;
pub use signing::{SignatureForm, Signer, SigningKey};

/// Locks `mutex`. No code under these locks leaves its data half changed, so poison is ignored.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
