//! Renders pages in a Chromium that has no network, and hands each of their requests to the caller.
//!
//! ```no_run
//! # async fn render() -> Result<(), Box<dyn std::error::Error>> {
//! use frontier_browser::{Browser, Options, Program};
//!
//! let mut browser = Browser::launch(&Program::find(None)?, "profile".as_ref(), "acmebot/1.0").await?;
//! browser.prove_isolation().await?;
//!
//! let url = "https://example.org/".parse()?;
//! let (requests, mut asked) = tokio::sync::mpsc::unbounded_channel::<frontier_browser::Request>();
//! tokio::spawn(async move {
//!     while let Some(request) = asked.recv().await {
//!         request.fulfil(200, [("content-type", "text/html")], b"<script>document.write(6 * 7)</script>");
//!     }
//! });
//! assert!(browser.render(&url, Options::default(), requests).await?.html.contains("42"));
//! # Ok(()) }
//! ```
//!
//! The browser is spoken to over a pipe, and ends when that closes. Every request is paused and none is ever let through.
//! What cannot be paused, such as a WebSocket, has no name resolver and no proxy that works.

mod browser;
mod connection;
mod error;
mod isolation;
mod process;
mod program;
mod request;
mod tab;
mod watch;

pub use browser::Browser;
pub use error::{Error, Failure};
pub use process::affordable_browsers;
pub use program::Program;
pub use request::{Request, Resource};
pub use tab::{Cut, MAX_BODY, Options, Snapshot};
