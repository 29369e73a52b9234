//! One site's origin: from a request to the archived answer, with its absolute URLs pointed here.

use std::io::Read;
use std::sync::Arc;

use frontier_archive::Error;
use frontier_archive::captures::{CaptureRef, StoredCapture};
use frontier_crawler::Url;
use frontier_links::{Format, Source, Use, refresh_target, relocate, relocate_text};
use frontier_replay::{Answer, Replay, host_of};
use hyper::header::{CONTENT_DISPOSITION, CONTENT_LANGUAGE, CONTENT_TYPE, HeaderValue, LINK, REFRESH};
use hyper::{HeaderMap, StatusCode};
use url::form_urlencoded::byte_serialize;

use super::body::{self, Body};
use super::front;
use super::isolation::{Destination, confine, may_share};
use super::origins::{Origins, after_prefix, local_origin, prefix_of, target_of};
use crate::server::messages::{Head, Response, header_text, plain, redirect};

/// The largest document whose URLs are pointed here, since that needs all of it in memory, twice.
const MAX_RELOCATED_BYTES: u64 = 64 << 20;
/// How much of a body is read to tell its format.
const SNIFFED_BYTES: u64 = 1024;

/// Answers a request to the origin of the host whose root is `root`.
pub(super) fn answer(origins: &Arc<Origins>, root: &Url, request: &Head) -> Result<Response, Error> {
    let visit = Visit {
        origins,
        root,
        request,
        here: local_origin(request, None),
        destination: Destination::of(request),
    };
    let mut response = visit.answer(&mut origins.replay.clone())?;
    confine(response.headers_mut(), origins, request);
    Ok(response)
}

struct Visit<'a> {
    origins: &'a Arc<Origins>,
    root: &'a Url,
    request: &'a Head,
    /// The local origin that was asked.
    here: String,
    destination: Destination,
}

impl Visit<'_> {
    fn answer(&self, replay: &mut Replay) -> Result<Response, Error> {
        if self.request.headers.contains_key("service-worker") {
            let why =
                "A service worker would stay in the browser, and take over whatever has this port next.";
            return Ok(plain(StatusCode::FORBIDDEN, why));
        }
        let target = self.target();
        let prefixed = after_prefix(&target);
        if prefixed.is_none()
            && let Some(url) = self.on_host_of_referrer(&target)
            && replay.find(&url)?.is_some()
        {
            return Ok(redirect(&self.local(&url, Use::Load)));
        }
        let Some(url) = prefixed.or_else(|| on_origin(self.root, &target)) else {
            return Ok(plain(StatusCode::BAD_REQUEST, "The request names no path."));
        };
        let found = replay.find(&url)?;
        // A crawl of one folder has nothing at the root.
        if url == *self.root
            && let Some(first) = replay.first_page(host_of(&url)).filter(|first| *first != url)
            && !self.leads_to_content(replay, found.as_ref())?
        {
            return Ok(redirect(&self.local(&first, Use::Link)));
        }
        let usage = if self.destination == Destination::Document { Use::Link } else { Use::Load };
        Ok(match found {
            Some(Answer::Capture(capture)) => self.respond(replay, &url, capture)?,
            Some(Answer::Redirect(to)) => redirect(&self.local(&to, usage)),
            None => front::missing(&url, &(self.by_the_front(&url) + target_of(&url))),
        })
    }

    fn leads_to_content(&self, replay: &mut Replay, found: Option<&Answer>) -> Result<bool, Error> {
        Ok(match found {
            Some(Answer::Capture(capture)) => replay.open(*capture)?.status() < Some(400),
            Some(Answer::Redirect(to)) => replay.find(to)?.is_some(),
            None => false,
        })
    }

    /// The path and the query. A script that puts its own address into a query put the live one there in the crawl.
    fn target(&self) -> String {
        let uri = &self.request.uri;
        let Some(query) = uri.query() else { return uri.path().into() };
        let live = self.root.as_str().trim_end_matches('/');
        let escaped = |origin: &str| String::from_iter(byte_serialize(origin.as_bytes()));
        format!(
            "{}?{}",
            uri.path(),
            query.replace(&self.here, live).replace(&escaped(&self.here), &escaped(live))
        )
    }

    /// What another host's style sheet or module means by a path that begins with a slash.
    fn on_host_of_referrer(&self, target: &str) -> Option<Url> {
        let referrer = after_prefix(header_text(self.request, "referer")?.strip_prefix(&self.here)?)?;
        on_origin(&referrer, target).filter(|url| !self.is_own(url))
    }

    fn is_own(&self, url: &Url) -> bool {
        host_of(url) == host_of(self.root)
    }

    fn by_the_front(&self, url: &Url) -> String {
        local_origin(self.request, Some(self.origins.front_port)) + &prefix_of(url)
    }

    /// What stands for this URL's origin, where a page has this use for it.
    fn new_origin(&self, url: &Url, usage: Use) -> String {
        let (replay, host) = (&self.origins.replay, host_of(url));
        let has_only_assets = || replay.root(host).is_some() && replay.first_page(host).is_none();
        match usage {
            _ if self.is_own(url) => self.here.clone(),
            // A router would take a link to this origin for one of its own. A link to an image may be a script's to load.
            Use::Link if !has_only_assets() => self.by_the_front(url),
            Use::Frame if let Some(port) = self.origins.port_of(host) => {
                local_origin(self.request, Some(port))
            }
            _ => self.here.clone() + &prefix_of(url),
        }
    }

    fn local(&self, url: &Url, usage: Use) -> String {
        self.new_origin(url, usage) + target_of(url)
    }

    /// A string in a script that names a host of which the archive has nothing is as likely no address at all.
    fn moved(&self, origin: &Url, usage: Use) -> Option<String> {
        let is_moved = usage != Use::Text || self.origins.replay.root(host_of(origin)).is_some();
        is_moved.then(|| self.new_origin(origin, usage))
    }

    fn respond(&self, replay: &mut Replay, url: &Url, reference: CaptureRef) -> Result<Response, Error> {
        let mut capture = replay.open(reference)?;
        let content_type =
            frontier_links::content_type(capture.header_values("content-type")).map(String::from);
        let media_type = content_type.as_deref().and_then(|it| it.split(';').next()).unwrap_or_default();
        let media_type = media_type.trim().to_ascii_lowercase();
        let is_of_a_site = self.origins.replay.first_page(host_of(url)).is_some();
        if !self.is_own(url)
            && !may_share(&capture, &media_type, is_of_a_site, host_of(self.root), self.destination)
        {
            return Ok(front::to_own_origin(self.origins, self.request, url));
        }
        let status = capture.status().and_then(|it| StatusCode::from_u16(it).ok());
        let status = status.filter(|it| *it != StatusCode::PARTIAL_CONTENT).unwrap_or(StatusCode::OK);
        let mut headers = self.headers_of(&capture);
        headers.extend(content_type.as_deref().and_then(|it| Some((CONTENT_TYPE, it.try_into().ok()?))));
        let relocated = self.relocated(&mut capture, content_type.as_deref(), &media_type);
        let body = match relocated {
            Some(bytes) => capture.finish().map(|()| Body::Bytes(bytes))?,
            None => Body::Archived(replay.clone(), reference),
        };
        body::respond(self.request, status, headers, body)
    }

    /// The archived headers that shape what the page shows. The others could set cookies or lasting rules for this address.
    fn headers_of(&self, capture: &StoredCapture<'_>) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for name in [CONTENT_DISPOSITION, CONTENT_LANGUAGE, LINK, REFRESH] {
            for value in capture.header_values(name.as_str()) {
                let text = String::from_utf8_lossy(value);
                let moved = match name {
                    LINK => relocate_text(value, capture.url(), |origin| self.moved(origin, Use::Load)),
                    REFRESH => refresh_target(&text, capture.url()).map(|to| {
                        let seconds = text.split([';', ',', ' ']).next().unwrap_or_default();
                        format!("{seconds}; url={}", self.local(&to, Use::Link)).into_bytes()
                    }),
                    _ => None,
                };
                if let Ok(value) = HeaderValue::from_bytes(moved.as_deref().unwrap_or(value)) {
                    headers.append(&name, value);
                }
            }
        }
        headers
    }

    /// The whole body with its URLs pointed here, if it is of a kind whose URLs a browser loads.
    fn relocated(
        &self,
        capture: &mut StoredCapture<'_>,
        content_type: Option<&str>,
        media_type: &str,
    ) -> Option<Vec<u8>> {
        let url = capture.url().clone();
        let mut body = capture.decoded(MAX_RELOCATED_BYTES).take(SNIFFED_BYTES);
        let mut text = Vec::new();
        body.read_to_end(&mut text).ok()?;
        let format = Format::of(content_type, &url, &text);
        let is_markup = self.destination != Destination::Code
            && matches!(format, Some(Format::Html | Format::Xml))
            && !media_type.contains("dash");
        // What the reader opens or saves is shown as it was.
        let is_loaded = self.destination != Destination::Document
            && (self.destination == Destination::Code
                || format.is_some()
                || ["json", "mpegurl", "dash", "markdown"].iter().any(|it| media_type.contains(it)));
        if !is_markup && !is_loaded {
            return None;
        }
        body.set_limit(MAX_RELOCATED_BYTES);
        body.read_to_end(&mut text).ok().filter(|_| text.len() as u64 <= MAX_RELOCATED_BYTES)?;
        let is_json_sent_as_html =
            self.destination == Destination::Data && matches!(text.trim_ascii_start(), [b'{' | b'[', ..]);
        if let Some(format) = format.filter(|_| is_markup && !is_json_sent_as_html) {
            return Some(relocate(&Source::new(format, &text, &url, content_type), |it, usage| {
                self.moved(it, usage)
            }));
        }
        Some(relocate_text(&text, &url, |origin| self.moved(origin, Use::Text)).unwrap_or(text))
    }
}

/// The URL with this path and query on the origin of `url`. A path that begins with two slashes names no host.
fn on_origin(url: &Url, target: &str) -> Option<Url> {
    target.starts_with('/').then(|| format!("{}://{}{target}", url.scheme(), host_of(url)).parse().ok())?
}
