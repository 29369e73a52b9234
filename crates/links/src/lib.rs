//! Finds and rewrites the URLs in HTML, SVG, CSS and what they load, reading them as a browser does.
//!
//! ```
//! use frontier_links::{Format, LinkKind, Options, Source, find, rewrite};
//!
//! let url = "https://example.org/docs/".parse()?;
//! let body = br#"<meta charset=utf-8><a href="next#top"><img src="/logo.png"></a>"#;
//! let source = Source::new(Format::Html, body, &url, Some("text/html"));
//!
//! let found = find(&source, &Options::default());
//! assert_eq!(found.links[0].url.as_str(), "https://example.org/docs/next");
//! assert_eq!(found.links[1].kind, LinkKind::Asset);
//!
//! let copy = rewrite(&source, |url| (url.path() == "/docs/next").then(|| "next.html".to_owned()));
//! assert_eq!(
//!     copy,
//!     br#"<meta charset=utf-8><a href="next.html#top"><img src="https://example.org/logo.png"></a>"#
//! );
//! # Ok::<(), url::ParseError>(())
//! ```
//!
//! [`find`] and [`rewrite`] share one walk and one table of where URLs occur, so they cannot disagree. No tree is
//! built: time is linear in the input, however deep its nesting. Neither can fail.

mod charset;
mod css;
mod destination;
mod film;
mod find;
mod format;
mod header_values;
mod headers;
mod html;
mod json;
mod places;
mod plain;
mod referrer;
mod relocate;
mod rewrite;
mod script;
mod security_policy;
mod source;
mod splice;
mod tags;
mod text;
mod values;
mod visit;
mod xml;

pub use destination::{Destination, Environment, names_file, path_names_file};
pub use film::{Renditions, Variant};
pub use find::{Found, Link, LinkKind, Options, find, find_in_headers, refresh_target};
pub use format::{Format, binary_type};
pub use header_values::{charset, content_type, parameter};
pub use headers::HeaderLinks;
pub use referrer::ReferrerPolicy;
pub use relocate::{Use, relocate, relocate_text};
pub use rewrite::{Target, rewrite, rewrite_all};
pub use source::Source;
pub use visit::Problem;
