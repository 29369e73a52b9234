//! Which bodies are kept, by their type and size and what their pages ask.

use frontier_links::Format;
use frontier_robots::{Purpose, TdmRep, Usage};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use url::Url;

use crate::record::Flag;
use crate::settings::Settings;

/// The longest media type that is believed, since it is stored with each URL. Real ones are far shorter.
const MAX_MEDIA_TYPE_BYTES: usize = 127;

pub(crate) fn content_type(headers: &HeaderMap) -> Option<std::borrow::Cow<'_, str>> {
    frontier_links::content_type(headers.get_all(CONTENT_TYPE).iter().map(HeaderValue::as_bytes))
}

pub(crate) fn charset(headers: &HeaderMap) -> Option<String> {
    frontier_links::charset(headers.get_all(CONTENT_TYPE).iter().map(HeaderValue::as_bytes))
}

/// The type without its parameters, in lower case.
pub(crate) fn media_type(headers: &HeaderMap) -> Option<String> {
    let stated = content_type(headers)?;
    let name = stated.split([';', ',']).next()?.split_whitespace().next()?;
    (name.len() <= MAX_MEDIA_TYPE_BYTES).then(|| name.to_ascii_lowercase())
}

pub(crate) fn content_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// Decides from the settings which bodies are downloaded and archived.
#[derive(Clone, Copy)]
pub(crate) struct BodyFilter<'a>(pub(crate) &'a Settings);

impl BodyFilter<'_> {
    pub(crate) fn rejects_some(self) -> bool {
        !self.0.accept_type.is_empty() || !self.0.reject_type.is_empty() || self.0.reject_larger.is_some()
    }

    pub(crate) fn keeps(self, media_type: Option<&str>, size: u64) -> bool {
        let name = media_type.unwrap_or("application/octet-stream");
        let is_among = |lists: &[String]| {
            lists.iter().flat_map(|list| list.split(',')).map(str::trim).any(|pattern| {
                let start = pattern.trim_end_matches("*/*").trim_end_matches('*');
                name.get(..if start == pattern { name.len() } else { start.len() })
                    .is_some_and(|name| name.eq_ignore_ascii_case(start))
            })
        };
        (self.0.accept_type.is_empty() || is_among(&self.0.accept_type))
            && !is_among(&self.0.reject_type)
            && self.0.reject_larger.is_none_or(|limit| size <= limit.0)
    }

    /// Whether a page that asks this must not be kept.
    pub(crate) fn withholds(self, flags: &[Flag], signals: &Usage) -> bool {
        (flags.contains(&Flag::Noarchive) && !self.0.legal_deposit)
            || self.0.purpose.is_some_and(|purpose| !signals.permits(purpose))
    }

    /// Whether the request for a file of rules has been redirected to a page, which may be reserved from mining.
    pub(crate) fn withholds_stray_page(self, answer: &frontier_fetch::Exchange) -> bool {
        self.0.purpose.is_some_and(Purpose::is_mining)
            && !["/robots.txt", TdmRep::PATH].contains(&answer.url.path())
            && answer.status.is_success()
            && media_type(&answer.headers).is_some_and(|name| name.contains("html"))
    }

    /// Whether to download a body with these headers. A page, a style sheet or a seed that may be a sitemap is read
    /// even if it is not kept, since it may lead to what is.
    pub(crate) fn is_worth_reading(self, url: &Url, headers: &HeaderMap, is_seed: bool) -> bool {
        let size = content_length(headers);
        let name = media_type(headers);
        let may_be_sitemap = |name: &str| ["xml", "text/plain", "gzip"].iter().any(|end| name.ends_with(end));
        self.keeps(name.as_deref(), size.unwrap_or(0))
            || matches!(
                Format::of(content_type(headers).as_deref(), url, &[]),
                Some(Format::Html | Format::Css)
            )
            || (is_seed && name.as_deref().is_some_and(may_be_sitemap))
    }
}
