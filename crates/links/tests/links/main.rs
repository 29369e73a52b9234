//! The public API, on documents as sites write them.

#![allow(clippy::unwrap_used)]

mod charsets;
mod films;
mod finding;
mod fingerprints;
mod formats;
mod hostile;
mod places;
mod relocating;
mod rewriting;

use frontier_links::{Format, Found, Options, Source, find, rewrite};
use url::Url;

fn url(text: &str) -> Url {
    Url::parse(text).expect("a valid URL")
}

fn source<'a>(content_type: &str, body: &'a [u8]) -> Source<'a> {
    let page = url("http://s.test/d/page?q#f");
    let format = Format::of(Some(content_type), &page, body).expect("a type with links");
    Source::new(format, body, &page, Some(content_type))
}

fn found(content_type: &str, body: impl AsRef<[u8]>) -> Found {
    let mut options = Options::default();
    options.guess_in_scripts = true;
    options.fingerprint = true;
    options.link_texts = true;
    find(&source(content_type, body.as_ref()), &options)
}

/// Each link as `Kind:/path`, with blanks between them.
fn links(content_type: &str, body: impl AsRef<[u8]>) -> String {
    let links = found(content_type, body).links;
    let links: Vec<_> = links.iter().map(|link| format!("{:?}:{}", link.kind, link.url)).collect();
    links.join(" ").replace("http://s.test", "")
}

/// The document with every URL local under `L`, except those with `live` in their path.
fn rewritten(content_type: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let local = |url: &Url| (!url.path().contains("live")).then(|| format!("L{}", url.path()));
    rewrite(&source(content_type, body.as_ref()), local)
}
