//! `frontier._native`, which the package in `python/frontier` wraps.
//!
//! No Rust thread calls into Python, and no Rust code waits for a host. What must wait is a [`call::Call`], which Python
//! polls. So Ctrl-C, cancellation and the interpreter's exit work as they do for any Python code.

#![cfg(feature = "extension")]

mod call;
mod client;
mod convert;
mod door;
mod error;
mod logging;
mod page;
mod process;
mod robots;
mod scheduler;
mod settings;
mod sitemap;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::call::{Call, Wakeups};
    #[pymodule_export]
    use crate::client::{Outbox, Unsent};
    #[pymodule_export]
    use crate::door::{Door, Turn, origin_and_host};
    #[pymodule_export]
    use crate::page::{Link, Page};
    #[pymodule_export]
    use crate::robots::{Finding, Robots, Verdict, token};
    #[pymodule_export]
    use crate::scheduler::Scheduler;
    #[pymodule_export]
    use crate::settings::Settings;
    #[pymodule_export]
    use crate::sitemap::{SitemapEntry, SitemapReader};
    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
