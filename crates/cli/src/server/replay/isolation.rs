//! Keeps an archived page from the live web, from the user's other servers, and from the other sites' data.

use frontier_archive::captures::StoredCapture;
use frontier_replay::host_of;
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};

use super::origins::{Origins, local_origin};
use crate::server::messages::{Head, header_text};

/// What a browser does with the answer, by `Sec-Fetch-Dest`, which no script can set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Destination {
    /// Shows it in a window or a frame.
    Document,
    /// Runs it or styles the page with it, whatever its type.
    Code,
    /// Uses it in the page, as an image, a font or the like.
    Embedded,
    /// Gives it to a script to read.
    Data,
    /// Browsers say nothing to an address that is not on loopback.
    Unknown,
}

impl Destination {
    pub(super) fn of(request: &Head) -> Self {
        match header_text(request, "sec-fetch-dest") {
            Some("document" | "iframe" | "frame" | "embed" | "object") => Self::Document,
            Some("script" | "style" | "worker" | "sharedworker") => Self::Code,
            Some("image" | "font" | "audio" | "video" | "track" | "manifest") => Self::Embedded,
            Some(_) => Self::Data,
            None => Self::Unknown,
        }
    }
}

/// Whether the origin of `site` may give out another host's capture as its own, which lets its scripts read that.
/// It may if the live page could have used it.
pub(super) fn may_share(
    capture: &StoredCapture<'_>,
    media_type: &str,
    is_of_a_site: bool,
    site: &str,
    destination: Destination,
) -> bool {
    let allows_site = capture.header_values("access-control-allow-origin").any(|origin| {
        origin == b"*"
            || str::from_utf8(origin)
                .ok()
                .and_then(|it| it.parse().ok())
                .is_some_and(|it| host_of(&it) == site)
    });
    // A CDN often says that all may read an asset only when a browser asks.
    let is_asset = ["image/", "audio/", "video/"].iter().any(|kind| media_type.starts_with(kind))
        || ["font", "script", "css", "mpegurl", "dash", "vtt", "wasm"]
            .iter()
            .any(|it| media_type.contains(it))
        || media_type.ends_with("octet-stream") && !is_of_a_site;
    match destination {
        Destination::Document => false,
        Destination::Code | Destination::Embedded => true,
        Destination::Data => allows_site || is_asset && !is_of_a_site,
        Destination::Unknown => allows_site || is_asset,
    }
}

/// Adds what every answer of a site's origin says, since a script can open any of them and act from there.
pub(super) fn confine(headers: &mut HeaderMap, origins: &Origins, request: &Head) {
    let ports = origins.open_ports().into_iter().chain([origins.front_port]);
    let ours = Vec::from_iter(ports.map(|port| local_origin(request, Some(port))));
    let frames = ours.join(" ");
    let policy = format!(
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; \
         frame-src 'self' data: blob: {frames}; frame-ancestors 'self' {frames}"
    );
    // This also covers what the policy cannot: navigations, WebRTC and early connections.
    let patterns = String::from_iter(ours.iter().map(|origin| format!(" \"{}/*\"", as_pattern(origin))));
    let all = [
        ("content-security-policy", policy),
        ("connection-allowlist", format!("(response-origin{patterns});redirects=allow")),
        ("x-dns-prefetch-control", "off".into()),
        // Another host's style sheet or module is known by it, when it names a path of that host.
        ("referrer-policy", "same-origin".into()),
        ("vary", "Sec-Fetch-Dest, Referer".into()),
    ];
    for (name, value) in all {
        if let Ok(value) = HeaderValue::try_from(value) {
            headers.insert(HeaderName::from_static(name), value);
        }
    }
}

/// In a URL pattern, the colons of an IPv6 address would begin names.
fn as_pattern(origin: &str) -> String {
    match origin.find('[').zip(origin.find(']')) {
        Some((open, close)) => {
            [&origin[..open], &origin[open..close].replace(':', r"\\:"), &origin[close..]].concat()
        }
        None => origin.into(),
    }
}
