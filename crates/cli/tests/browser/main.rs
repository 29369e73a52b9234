//! What people see in a browser: the report, the live page, the mirror, and the archive in replay tools.
//!
//! The `outside_*` tests take `chromium`, `gzip`, `wget`, `warcio`, `cdxj-indexer`, `wacz`, `wb-manager` and `wayback` from
//! `PATH`, and these variables:
//!
//! - `REPLAYWEBPAGE`: the folder of ReplayWeb.page's unpacked npm package.
//! - `FRONTIER_SITE`: optionally, a folder of static files to mirror in place of a small generated site.
//! - `FRONTIER_SCREENSHOTS`: optionally, a folder to save a picture of each page in.
#![allow(clippy::unwrap_used, reason = "a test may panic")]

mod chromium;
mod client;
mod live;
mod offline;
mod original;
mod other_tools;
mod rendering;
mod replay;
mod report;
mod serve;
mod served;
#[path = "../support/mod.rs"]
mod support;
mod troubled;
