//! What to ask for.

use std::fmt;
use std::sync::Arc;

use http::header::{ACCEPT, ACCEPT_ENCODING, COOKIE, HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue, StatusCode, Uri};
use url::{Position, Url};

use crate::proxy::ProxyServer;
use crate::{Error, ErrorKind};

/// Not zstd, though it is read if it comes: pywb and ReplayWeb.page replay such a body undecoded.
const OFFERED_CODINGS: &str = "gzip, deflate, br";

/// Decides from an answer's head whether its body is worth reading.
pub type Wanted = Arc<dyn Fn(StatusCode, &HeaderMap) -> bool + Send + Sync>;

/// One GET request.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// Its user name, password and fragment are never sent.
    pub url: Url,
    /// Sent as well as the client's own headers, or in their place where the names match.
    pub headers: HeaderMap,
    /// Sent like `headers`, but left out of [`Exchange::request_head`](crate::Exchange::request_head).
    pub secret_headers: HeaderMap,
    /// Whether cookies from [`Client::load_cookies`](crate::Client::load_cookies) may go, and whether
    /// the answer may replace them. Default: yes.
    pub user_cookies: bool,
    /// A longer body is cut here, counted before content decoding. Default: no limit.
    pub max_body: u64,
    /// Whether it asks for a short document. If its body has no stated length and is still coming after twice the stall
    /// timeout, it is cut as a [stream](crate::Cut::Stream). Default: no.
    pub is_short: bool,
    /// It is shown every answer's head. If it says `false`, the body is not read.
    pub wanted: Option<Wanted>,
}

impl Request {
    /// A plain request for `url`.
    pub fn new(url: Url) -> Self {
        Self {
            url,
            headers: HeaderMap::new(),
            secret_headers: HeaderMap::new(),
            user_cookies: true,
            max_body: u64::MAX,
            is_short: false,
            wanted: None,
        }
    }

    /// The `Cookie` headers that the caller gave.
    pub(crate) fn given_cookies(&self) -> impl Iterator<Item = &[u8]> {
        let given = [&self.headers, &self.secret_headers].into_iter().flat_map(|it| it.get_all(COOKIE));
        given.map(HeaderValue::as_bytes)
    }

    pub(crate) fn message(
        &self,
        user_agent: &HeaderValue,
        cookies: Option<&[u8]>,
        forwarder: Option<&ProxyServer>,
    ) -> Result<http::Request<String>, Error> {
        let bad = |cause: &dyn fmt::Display| {
            Error::new(ErrorKind::BadUrl, format!("the URL cannot be sent: {cause}"))
        };
        let authority = &self.url[Position::BeforeHost..Position::AfterPort];
        let target = &self.url[Position::BeforePath..Position::AfterQuery];
        let mut message = http::Request::new(String::new());
        *message.uri_mut() = match forwarder {
            Some(_) => Uri::try_from(format!("http://{authority}{target}")),
            None => PathAndQuery::try_from(target).map(Uri::from),
        }
        .map_err(|cause| bad(&cause))?;

        let headers = message.headers_mut();
        headers.insert(HOST, authority.try_into().map_err(|cause| bad(&cause))?);
        headers.insert(USER_AGENT, user_agent.clone());
        headers.insert(ACCEPT, HeaderValue::from_static("*/*"));
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(OFFERED_CODINGS));
        for extra in [&self.headers, &self.secret_headers].into_iter().filter(|extra| !extra.is_empty()) {
            headers.extend(extra.clone());
        }
        if let Some(cookies) = cookies {
            // Servers read only one Cookie line.
            let given = headers.get_all(COOKIE).iter().map(HeaderValue::as_bytes);
            let all = given.chain([cookies]).collect::<Vec<_>>().join(b"; ".as_slice());
            headers.insert(COOKIE, all.try_into().map_err(|cause| bad(&cause))?);
        }
        if let Some(value) = forwarder.and_then(ProxyServer::authorization) {
            headers.insert(PROXY_AUTHORIZATION, value.clone());
        }
        Ok(message)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("host", &self.url.host_str())
            .field("path", &self.url.path())
            .field("headers", &self.headers)
            .field("max_body", &self.max_body)
            .finish_non_exhaustive()
    }
}
