//! How much of a page's URL a browser tells the servers of its assets.

use url::{Host, Position, Url};

/// A longer `Referer` is cut down to its origin.
const MAX_REFERER_BYTES: usize = 4096;

/// A policy of the Referrer Policy standard. The default is that of browsers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ReferrerPolicy {
    /// Nothing.
    NoReferrer,
    /// The URL, but nothing from HTTPS to HTTP.
    NoReferrerWhenDowngrade,
    /// The URL to its own origin, and nothing to others.
    SameOrigin,
    /// The origin.
    Origin,
    /// The origin, but nothing from HTTPS to HTTP.
    StrictOrigin,
    /// The URL to its own origin, and the origin to others.
    OriginWhenCrossOrigin,
    /// The same, but nothing from HTTPS to HTTP.
    #[default]
    StrictOriginWhenCrossOrigin,
    /// The URL.
    UnsafeUrl,
}

impl ReferrerPolicy {
    /// The policy of a `Referrer-Policy` header: the last that is known.
    pub fn of_header<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        lines.into_iter().flat_map(|line| line.split(|byte| *byte == b',')).filter_map(Self::named).last()
    }

    /// `<meta name="referrer">` also takes the names of an early draft.
    pub(crate) fn of_meta(content: &str) -> Option<Self> {
        match content.trim_ascii().to_ascii_lowercase().as_str() {
            "never" | "none" => Some(Self::NoReferrer),
            "default" => Some(Self::default()),
            "always" => Some(Self::UnsafeUrl),
            "origin-when-crossorigin" => Some(Self::OriginWhenCrossOrigin),
            name => Self::named(name.as_bytes()),
        }
    }

    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Some(match name.trim_ascii().to_ascii_lowercase().as_slice() {
            b"no-referrer" => Self::NoReferrer,
            b"no-referrer-when-downgrade" => Self::NoReferrerWhenDowngrade,
            b"same-origin" => Self::SameOrigin,
            b"origin" => Self::Origin,
            b"strict-origin" => Self::StrictOrigin,
            b"origin-when-cross-origin" => Self::OriginWhenCrossOrigin,
            b"strict-origin-when-cross-origin" => Self::StrictOriginWhenCrossOrigin,
            b"unsafe-url" => Self::UnsafeUrl,
            _ => return None,
        })
    }

    /// The `Referer` of a request for `to` that `from` makes. It never holds a login or a fragment.
    pub fn referer(self, from: &Url, to: &Url) -> Option<String> {
        let is_own = from.origin() == to.origin();
        let is_downgrade = from.scheme() == "https" && to.scheme() != "https" && !is_loopback(to);
        let tells_url = match self {
            Self::NoReferrer => return None,
            Self::SameOrigin if !is_own => return None,
            Self::NoReferrerWhenDowngrade | Self::StrictOrigin | Self::StrictOriginWhenCrossOrigin
                if is_downgrade =>
            {
                return None;
            }
            Self::Origin | Self::StrictOrigin => false,
            Self::OriginWhenCrossOrigin | Self::StrictOriginWhenCrossOrigin => is_own,
            Self::SameOrigin | Self::NoReferrerWhenDowngrade | Self::UnsafeUrl => true,
        };
        let origin = from.origin().ascii_serialization();
        let rest = &from[Position::BeforePath..Position::AfterQuery];
        let fits = origin.len() + rest.len() <= MAX_REFERER_BYTES;
        Some(origin + if tells_url && fits { rest } else { "/" })
    }
}

/// Browsers trust these as they do HTTPS.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
