//! What passes between the scheduler and an HTTP client.

use std::fmt;
use std::io::{Cursor, Read};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use http::header::{LOCATION, SET_COOKIE};
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::header_times::retry_after;
use crate::model::failure::Feedback;

/// One GET request to send, with redirects off.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// Where to send it.
    pub url: Url,
    /// The `User-Agent` header.
    pub user_agent: HeaderValue,
    /// For a robots.txt, a sitemap or a check, how many bytes of the body to read, whatever the spider's own limit is.
    pub body_limit: Option<u64>,
    /// Whether the URL is a seed, or on a seed's host at the seed's port, 80 or 443. A seed is a URL that was given to
    /// [`Scheduler::add`](crate::Scheduler::add) or to a [`Door`](crate::Door). Any other was chosen by a page, so send
    /// it to public addresses only.
    pub seed: bool,
    /// For a robots.txt or a sitemap, a URL of the site that it speaks for. A redirect may have led far from there.
    pub site: Option<Url>,
    pub(crate) header_hook: HeaderHook,
}

impl Request {
    /// Shows the scheduler the answer's headers before its body is read, so that a `Retry-After` binds at once.
    /// Without this call, it binds when the exchange ends.
    pub fn saw_headers(&self, headers: &HeaderMap) {
        (self.header_hook.0)(headers);
    }
}

/// Takes a `Retry-After` to the gate while the exchange is still going on.
#[derive(Clone)]
pub(crate) struct HeaderHook(pub(crate) Arc<dyn Fn(&HeaderMap) + Send + Sync>);

impl fmt::Debug for HeaderHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HeaderHook")
    }
}

pub(crate) type Opener = Arc<dyn Fn() -> Box<dyn Read + Send> + Send + Sync>;

/// A server's answer.
#[derive(Clone)]
pub struct Response {
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) size: u64,
    pub(crate) broken: Option<String>,
    pub(crate) cut: bool,
    opener: Option<Opener>,
}

impl Response {
    /// `url` is the URL that answered, as the client reports it. `body` has its content coding undone.
    pub fn new(url: Url, status: StatusCode, headers: HeaderMap, body: impl Into<Bytes>) -> Self {
        let body: Bytes = body.into();
        Self { url, status, headers, size: body.len() as u64, body, broken: None, cut: false, opener: None }
    }

    /// An answer whose body of `size` bytes stays with the client. The scheduler calls `open`, off the async
    /// threads, to read a robots.txt, a sitemap or the start of a seed. [`Page::body`](crate::Page::body) is empty.
    pub fn streamed<R: Read + Send + 'static>(
        url: Url,
        status: StatusCode,
        headers: HeaderMap,
        size: u64,
        open: impl Fn() -> R + Send + Sync + 'static,
    ) -> Self {
        let opener: Opener = Arc::new(move || Box::new(open()));
        Self { size, opener: Some(opener), ..Self::new(url, status, headers, Bytes::new()) }
    }

    /// Says that the body broke off. That counts as a network error, though the last try yields what there is.
    pub fn broken(self, cause: impl fmt::Display) -> Self {
        Self { broken: Some(cause.to_string()), ..self }
    }

    /// Says that the client stopped reading the body at its limit.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    pub(crate) fn feedback(&self, now: SystemTime) -> Feedback {
        Feedback::Answer {
            failed: self.asks_for_retry() || self.broken.is_some(),
            retry_after: retry_after(&self.headers, now),
            sets_cookie: self.sets_cookie(),
        }
    }

    pub(crate) fn opener(&self) -> Opener {
        let body = self.body.clone();
        self.opener.clone().unwrap_or_else(|| Arc::new(move || Box::new(Cursor::new(body.clone()))))
    }

    /// RFC 9110, section 15, makes a status past 599 a server error.
    pub(crate) fn asks_for_retry(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500..)
    }

    /// Where it redirects to; an error if that is no URL.
    pub(crate) fn location(&self) -> Option<Result<Url, String>> {
        let redirects = self.status.is_redirection() && self.status != StatusCode::NOT_MODIFIED;
        let value = self.headers.get(LOCATION).filter(|_| redirects)?;
        // Browsers escape raw bytes one by one, whatever their encoding.
        let escape =
            |byte: &u8| if byte.is_ascii() { char::from(*byte).to_string() } else { format!("%{byte:02X}") };
        let text: String = value.as_bytes().iter().map(escape).collect();
        let target = self.url.join(&text).ok().filter(|url| crate::model::link::crawlable(url).is_ok());
        Some(target.ok_or_else(|| format!("redirect to {text:?}, which cannot be crawled")))
    }

    pub(crate) fn sets_cookie(&self) -> bool {
        is_temporary_redirect(self.status.as_u16()) && self.headers.contains_key(SET_COOKIE)
    }
}

pub(crate) fn is_temporary_redirect(status: u16) -> bool {
    matches!(status, 302 | 303 | 307)
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("url", &self.url.as_str())
            .field("status", &self.status)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, headers: &[(&'static str, &[u8])]) -> Response {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), (*value).try_into().unwrap()));
        Response::new("http://a.test/x/".parse().unwrap(), status.try_into().unwrap(), headers.collect(), "")
    }

    #[test]
    fn a_location_is_read_as_browsers_read_it() {
        let to = |value: &[u8]| answer(302, &[("location", value)]).location().unwrap().map(String::from);
        assert_eq!(to(b"../caf\xe9 x").unwrap(), "http://a.test/caf%E9%20x");
        assert!(to(b"ftp://a.test/").is_err());
        assert!(answer(304, &[("location", b"/")]).location().is_none());
    }
}
