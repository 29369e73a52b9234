//! Tells a file's format from its start.

use crate::text;

pub(crate) enum Format {
    /// Whatever stands before the root element, such as a script's warnings, is skipped.
    Xml {
        root_at: usize,
    },
    Text,
}

/// What a root element says the document is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    UrlSet,
    Index,
    Rss,
    Atom,
}

impl Root {
    pub(crate) fn named(name: &str) -> Option<Root> {
        let roots = [
            ("urlset", Root::UrlSet),
            ("sitemapindex", Root::Index),
            ("rss", Root::Rss),
            ("rdf", Root::Rss),
            ("feed", Root::Atom),
        ];
        let local = split_name(name).1;
        roots.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(local)).map(|(_, root)| root)
    }
}

/// An element's prefix, which may be empty, and its local name.
pub(crate) fn split_name(name: &str) -> (&str, &str) {
    name.split_once(':').unwrap_or(("", name))
}

impl Format {
    pub(crate) fn of(head: &str) -> Option<Format> {
        let mut at = 0;
        while let Some(open) = head[at..].find('<') {
            let root_at = at + open;
            at = root_at + 1;
            let tag = &head[at..];
            if tag.starts_with("!--") {
                at += tag.find("-->").unwrap_or(tag.len());
                continue;
            }
            let name = name_of(tag);
            let is = |own: &str| split_name(name).1.eq_ignore_ascii_case(own);
            // RDF is a feed only as RSS 1.0.
            if is("rdf") && !tag.contains("purl.org/rss/") {
                return None;
            }
            if Root::named(name).is_some() {
                return Some(Format::Xml { root_at });
            }
            if ["html", "head", "body", "title", "svg", "stylesheet"].into_iter().any(is) {
                return None;
            }
        }
        let is_list =
            !head.trim_start().starts_with('<') && lines(head).any(|line| text::url(line).is_some());
        is_list.then_some(Format::Text)
    }
}

fn name_of(tag: &str) -> &str {
    tag.split(|c: char| c.is_whitespace() || "<>/".contains(c)).next().unwrap_or_default()
}

fn lines(head: &str) -> impl Iterator<Item = &str> {
    head.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub(crate) fn is_surely_sitemap(head: &str) -> bool {
    match Format::of(head) {
        // A script or a text may quote a sitemap. Real junk is markup, a PHP message or a few stray characters.
        Some(Format::Xml { root_at }) => {
            let junk = head[..root_at].split('<').next().unwrap_or_default().trim();
            let is_message =
                ["Warning:", "Notice:", "Deprecated:"].iter().any(|level| junk.starts_with(level));
            is_message || !junk.contains(char::is_alphabetic) || junk == "ï»¿"
        }
        Some(Format::Text) => {
            let is_url = |line: &str| text::url(line).is_some_and(|url| !url.contains(char::is_whitespace));
            // The last line may be cut.
            let whole = head.rfind(['\r', '\n']).map_or(head, |end| &head[..end]);
            lines(head).next().is_some_and(is_url) && lines(whole).all(is_url)
        }
        None => false,
    }
}
