//! What the files hold, from their index lines alone.

use std::time::SystemTime;

use url::Url;

use crate::index::Scanned;
use crate::{cdxj, duplicate};

/// The URL, if it is an HTTP or HTTPS one. Captures of any other are passed over.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// How far [`CaptureReader::list`](super::CaptureReader::list) has come. The default lies before all files.
#[derive(Debug, Default)]
pub struct Listing(pub(super) Vec<Scanned>);

/// A URL that the archive knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listed {
    /// A response or a revisit, which need not be current.
    Capture {
        /// What was asked for.
        url: Url,
        /// When, to the second.
        time: SystemTime,
        /// Whether it is a response with status 200 that is labelled HTML.
        is_page: bool,
    },
    /// A URL that was not fetched because it is another spelling of one that was.
    Duplicate {
        /// The URL that was set aside.
        url: Url,
        /// The one that was fetched.
        original: Url,
    },
}

impl Listed {
    pub(super) fn in_line(line: &str) -> Option<Self> {
        if let Some((url, original)) = duplicate::in_note(line) {
            return Some(Self::Duplicate { url: web_url(url)?, original: web_url(original)? });
        }
        let parsed = cdxj::parse(line)?;
        Some(Self::Capture {
            url: web_url(&parsed.url)?,
            time: cdxj::time_in(line)?,
            is_page: parsed.is_page,
        })
    }
}
