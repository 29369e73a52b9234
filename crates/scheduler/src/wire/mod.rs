//! What passes to and from an HTTP client, and what its headers and bodies mean.

pub(crate) mod evidence;
pub(crate) mod header_times;
pub(crate) mod lastmod;
#[cfg(feature = "links")]
pub(crate) mod links;
pub(crate) mod message;
pub(crate) mod page_rules;
pub(crate) mod robots;
pub(crate) mod sitemaps;
