//! From an answer to its WARC records and its `FetchInfo`.

use std::io::{self, Read};
use std::path::Path;

use frontier_archive::{Capture, Digest, Original, Payload, Prepared, Revisit, Truncated};
use frontier_fetch::{Cut, Exchange};
use frontier_judge::{Content, Fingerprint, Notice, Signature};
use frontier_links::{Destination, Environment};
use frontier_robots::Usage;
use http::StatusCode;
use http::header::{ETAG, HeaderName, LAST_MODIFIED};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::body_filter::{BodyFilter, content_length, media_type};
use super::extract::Extracted;
use crate::record::{Change, Flag};
use crate::settings::Settings;
use crate::state::{Embedding, FetchInfo, LastCapture, means_gone};

/// The longest `ETag` or `Last-Modified` that is kept, since it is stored with each URL.
const MAX_VALIDATOR_BYTES: usize = 1024;
/// How much of a page's title is kept, since it is stored with each URL.
pub(crate) const MAX_TITLE_CHARS: usize = 200;

/// One answer, and all that decides how it is kept.
pub(crate) struct CaptureBuilder<'a> {
    pub(crate) answer: &'a Exchange,
    pub(crate) extracted: &'a Extracted,
    /// What an earlier pass got.
    pub(crate) previous: Option<&'a LastCapture>,
    /// Whether it is a page or an asset. A robots.txt or a sitemap is kept whatever its type, size or headers.
    pub(crate) is_content: bool,
    pub(crate) embedding: Option<&'a Embedding>,
    pub(crate) settings: &'a Settings,
    pub(crate) pass: u32,
}

/// Whether a 304 would be of use: there must be a body to point to, if bodies are kept.
pub(crate) fn may_ask_if_changed(last_capture: &LastCapture, settings: &Settings) -> bool {
    !last_capture.gone && (last_capture.archived.is_some() || !settings.captures())
}

impl CaptureBuilder<'_> {
    /// The answer's info and its WARC records. The records are `None` if the crawl keeps no captures.
    pub(crate) fn build(
        &self,
        signals: Vec<(String, String)>,
        spool: &Path,
    ) -> io::Result<(FetchInfo, Option<Prepared>)> {
        let answer = self.answer;
        let unchanged = self.previous.filter(|_| answer.status == StatusCode::NOT_MODIFIED);
        let page_signals = self.page_signals(unchanged);
        let mut info = FetchInfo {
            pass: self.pass,
            media_type: media_type(&answer.headers),
            size: Some(answer.body.len()),
            stated_size: content_length(&answer.headers).filter(|_| answer.cut == Some(Cut::Unwanted)),
            flags: self.flags(unchanged, &page_signals),
            signals: signals.into_iter().collect(),
            ..FetchInfo::default()
        };
        info.signals.extend(page_signals.pairs());
        if let Some(last_capture) = unchanged {
            return self.build_unchanged(
                info,
                LastCapture { signals: page_signals, ..last_capture.clone() },
                spool,
            );
        }

        let open = || Box::new(answer.body.reader()) as Box<dyn Read>;
        let payload = match answer.body.as_bytes() {
            _ if info.flags.iter().any(|flag| matches!(flag, Flag::Withheld | Flag::Rejected)) => {
                Payload::Bytes(&[])
            }
            Some(bytes) => Payload::Bytes(bytes),
            None => Payload::Stream { len: answer.body.len(), open: &open },
        };
        let fields = self.fields_of_use();
        let mut capture = self.capture(&info.flags, self.extracted.title.as_deref(), self.extracted.is_page);
        capture.fields = &fields;
        let is_whole = answer.status.is_success()
            && capture.truncated.is_none()
            && !info.flags.contains(&Flag::TruncatedLength);
        let known_digest = match (is_whole, self.previous.is_some() || !self.settings.captures()) {
            (true, true) => Some(Digest::of(payload)?),
            _ => None,
        };
        let same = self.previous.filter(|last_capture| Some(last_capture.digest) == known_digest);
        let original = same.and_then(|last_capture| self.original(last_capture));
        let prepared = match &original {
            _ if !self.settings.captures() => None,
            Some(original) => Some(capture.revisit(Revisit::IdenticalPayload, original)?),
            None => Some(capture.response(payload, spool)?),
        };

        let digest = known_digest.or(prepared.as_ref().map(Prepared::payload_digest)).filter(|_| is_whole);
        info.last_capture = digest.map(|digest| LastCapture {
            etag: self.validator(ETAG),
            last_modified: self.validator(LAST_MODIFIED).filter(|_| !self.may_be_stand_in()),
            media_type: info.media_type.clone(),
            digest,
            archived: original.map(|original| original.started).or(prepared.as_ref().map(|_| answer.started)),
            title: self.extracted.title.as_ref().map(|title| title.chars().take(MAX_TITLE_CHARS).collect()),
            flags: info.flags.clone(),
            gone: false,
            signals: page_signals,
            signature: self.signature(),
            content: self.content(digest),
        });
        let is_same_content = |previous: &LastCapture| {
            info.last_capture.as_ref().is_some_and(|it| it.content.is_same(&previous.content))
        };
        info.change = match self.previous.filter(|last_capture| !last_capture.gone) {
            _ if (self.pass == 0 && self.previous.is_none()) || !self.is_content => None,
            None => is_whole.then_some(Change::New),
            Some(previous) if same.is_some() || is_same_content(previous) => Some(Change::Unchanged),
            Some(_) if is_whole => Some(Change::Changed),
            Some(_) if answer.status.is_redirection() => Some(Change::Redirected),
            Some(_) => means_gone(answer.status.as_u16()).then_some(Change::Gone),
        };
        Ok((info, prepared))
    }

    fn build_unchanged(
        &self,
        info: FetchInfo,
        last_capture: LastCapture,
        spool: &Path,
    ) -> io::Result<(FetchInfo, Option<Prepared>)> {
        let is_withheld = info.flags.contains(&Flag::Withheld);
        let capture = self.capture(&info.flags, last_capture.title.as_deref(), last_capture.is_html());
        let prepared = match self.original(&last_capture) {
            _ if !self.settings.captures() => None,
            // A revisit would have the old body replayed as today's.
            _ if is_withheld => Some(capture.response(Payload::Bytes(&[]), spool)?),
            Some(original) => Some(capture.revisit(Revisit::NotModified, &original)?),
            None => None,
        };
        let last_capture = LastCapture {
            etag: self.validator(ETAG).or(last_capture.etag),
            // With no body to point to, the next pass asks for the whole page, and learns whether this still holds.
            archived: last_capture.archived.filter(|_| !is_withheld),
            flags: info.flags.clone(),
            ..last_capture
        };
        let media_type = last_capture.media_type.clone();
        let change = Some(Change::Unchanged);
        Ok((FetchInfo { media_type, change, last_capture: Some(last_capture), ..info }, prepared))
    }

    /// What the copy needs to know of the page that loads this, since it is made from the archive alone.
    fn fields_of_use(&self) -> Vec<(&str, &str)> {
        let Some(Embedding { destination, environment, .. }) = self.embedding else { return Vec::new() };
        let fields = [
            (Destination::FIELD, destination.resource_type()),
            (Environment::CHARSET_FIELD, environment.charset.as_deref()),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn original(&self, last_capture: &LastCapture) -> Option<Original> {
        Some(Original::new(self.answer.url.as_str(), last_capture.archived?, last_capture.digest))
    }

    /// What a page shows. For all else, and for a page that was read only in part, it is the decoded body.
    fn content(&self, digest: Digest) -> Content {
        let Extracted { fingerprint, body_hash, flags, .. } = self.extracted;
        if let Some(fingerprint) = fingerprint
            && !flags.iter().any(|flag| matches!(flag, Flag::ReadInPart | Flag::Undecodable))
        {
            return fingerprint.content();
        }
        if let Some(hash) = body_hash {
            return Content::of_hash(*hash);
        }
        let mut hash = Xxh3Default::new();
        let mut body = self.answer.decoded(self.settings.max_body.0);
        let mut buffer = [0; 8 << 10];
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Content::of_hash(hash.digest()),
                Ok(count) => hash.update(&buffer[..count]),
                Err(_) => return Content::of_hash(xxh3_64(digest.to_string().as_bytes())),
            }
        }
    }

    fn signature(&self) -> Option<Signature> {
        self.extracted.fingerprint.as_ref().map(Fingerprint::signature)
    }

    /// Whether the page may be a notice that stands in for the real one. That would come back with an older date,
    /// which a request with `If-Modified-Since` would never learn.
    fn may_be_stand_in(&self) -> bool {
        let earlier = self.previous.and_then(|previous| previous.signature);
        self.signature().is_some_and(|now| {
            now.notice() == Some(Notice::Unavailable)
                || (now.is_short() && earlier.is_some_and(|earlier| now.has_turned_from(&earlier)))
        })
    }

    fn validator(&self, name: HeaderName) -> Option<Vec<u8>> {
        self.answer
            .headers
            .get(name)
            .filter(|value| value.len() <= MAX_VALIDATOR_BYTES)
            .map(|it| it.as_bytes().to_vec())
    }

    /// What the headers and `<meta>` elements say, added to what they said of the page that a 304 stands for.
    fn page_signals(&self, unchanged: Option<&LastCapture>) -> Usage {
        let mut signals = unchanged.map(|last_capture| last_capture.signals.clone()).unwrap_or_default();
        for value in Usage::HEADERS.iter().flat_map(|name| self.answer.headers.get_all(*name)) {
            signals.add_header(&String::from_utf8_lossy(value.as_bytes()));
        }
        for key in Usage::TDM_KEYS {
            let values = self.answer.headers.get_all(key).into_iter();
            signals.extend(values.map(|value| (key, String::from_utf8_lossy(value.as_bytes()))));
        }
        signals.add_metas(self.extracted.metas.iter().map(|(name, content)| (&**name, &**content)));
        signals
    }

    fn flags(&self, unchanged: Option<&LastCapture>, signals: &Usage) -> Vec<Flag> {
        let answer = self.answer;
        let mut flags = self.extracted.flags.clone();
        // Whether it is withheld depends on today's settings.
        let earlier = unchanged
            .iter()
            .flat_map(|last_capture| &last_capture.flags)
            .filter(|flag| **flag != Flag::Withheld);
        flags.extend(earlier.filter(|flag| !self.extracted.flags.contains(flag)));
        flags.extend(answer.cut.map(|cut| match cut {
            Cut::Length => Flag::TruncatedLength,
            Cut::Time => Flag::TruncatedTime,
            Cut::Stream => Flag::TruncatedStream,
            Cut::Unwanted => Flag::Rejected,
            _ => Flag::TruncatedDisconnect,
        }));
        if !self.is_content || flags.contains(&Flag::Rejected) {
            return flags;
        }
        let body_filter = BodyFilter(self.settings);
        if body_filter.withholds(&flags, signals) {
            flags.push(Flag::Withheld);
        } else if answer.status.is_success()
            && !body_filter.keeps(media_type(&answer.headers).as_deref(), answer.body.len())
        {
            flags.push(Flag::Rejected);
        }
        flags
    }

    fn capture<'a>(&'a self, flags: &[Flag], title: Option<&'a str>, is_page: bool) -> Capture<'a> {
        let Exchange { url, started, request_head, response_head, address, .. } = self.answer;
        let mut capture = Capture::new(url.as_str(), *started, request_head, response_head);
        capture.address = *address;
        capture.is_http2 = self.answer.version == http::Version::HTTP_2;
        capture.truncated = flags.iter().rev().find_map(|flag| match flag {
            Flag::Withheld | Flag::Rejected => Some(Truncated::Unspecified),
            // A body that only decodes to more than the limit is stored whole.
            Flag::TruncatedLength if self.answer.cut.is_some() => Some(Truncated::Length),
            Flag::TruncatedTime | Flag::TruncatedStream => Some(Truncated::Time),
            Flag::TruncatedDisconnect => Some(Truncated::Disconnect),
            _ => None,
        });
        if capture.truncated.is_none() && !flags.contains(&Flag::TruncatedLength) {
            capture.title = title;
            capture.listed = is_page && !flags.contains(&Flag::Noindex);
        }
        capture
    }
}
