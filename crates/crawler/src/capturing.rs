//! From an answer to its WARC records and its note.

use std::io::{self, Read};
use std::path::Path;

use frontier_archive::{Capture, Digest, Original, Payload, Prepared, Revisit, Truncated};
use frontier_fetch::{Cut, Exchange};
use frontier_robots::Usage;
use http::StatusCode;
use http::header::{ETAG, HeaderName, LAST_MODIFIED};

use crate::Settings;
use crate::keeping::{Keeping, content_length, media_type};
use crate::note::{Note, Version};
use crate::reading::Reading;
use crate::record::{Change, Flag};

const MAX_VALIDATOR: usize = 1024;
const MAX_TITLE_CHARS: usize = 200;

/// One answer, and all that decides how it is kept.
pub(crate) struct Answer<'a> {
    pub(crate) exchange: &'a Exchange,
    pub(crate) reading: &'a Reading,
    /// What an earlier pass got.
    pub(crate) previous: Option<&'a Version>,
    /// A robots.txt or a sitemap is kept whatever its type, size or headers.
    pub(crate) is_content: bool,
    pub(crate) settings: &'a Settings,
    pub(crate) pass: u32,
}

/// Whether a 304 would be of use: there must be a body to point to, if bodies are kept.
pub(crate) fn may_ask_if_changed(version: &Version, settings: &Settings) -> bool {
    !version.gone && (version.archived.is_some() || !settings.captures())
}

impl Answer<'_> {
    /// The records are `None` if the crawl keeps no captures.
    pub(crate) fn keep(
        &self,
        signals: Vec<(String, String)>,
        spool: &Path,
    ) -> io::Result<(Note, Option<Prepared>)> {
        let exchange = self.exchange;
        let unchanged = self.previous.filter(|_| exchange.status == StatusCode::NOT_MODIFIED);
        let header_signals = self.header_signals(unchanged);
        let mut note = Note {
            pass: self.pass,
            media_type: media_type(&exchange.headers),
            size: Some(exchange.body.len()),
            stated_size: content_length(&exchange.headers).filter(|_| exchange.cut == Some(Cut::Unwanted)),
            flags: self.flags(unchanged, &header_signals),
            signals: signals.into_iter().collect(),
            ..Note::default()
        };
        note.signals.extend(header_signals.pairs());
        if let Some(version) = unchanged {
            return self.keep_unchanged(note, Version { signals: header_signals, ..version.clone() }, spool);
        }

        let open = || Box::new(exchange.body.reader()) as Box<dyn Read>;
        let payload = match exchange.body.as_bytes() {
            _ if note.flags.iter().any(|flag| matches!(flag, Flag::Withheld | Flag::Rejected)) => {
                Payload::Bytes(&[])
            }
            Some(bytes) => Payload::Bytes(bytes),
            None => Payload::Stream { len: exchange.body.len(), open: &open },
        };
        let capture = self.capture(&note.flags, self.reading.title.as_deref(), self.reading.is_page);
        let is_whole = exchange.status.is_success() && capture.truncated.is_none();
        let known_digest = match (is_whole, self.previous.is_some() || !self.settings.captures()) {
            (true, true) => Some(Digest::of(payload)?),
            _ => None,
        };
        let same = self.previous.filter(|version| Some(version.digest) == known_digest);
        let original = same.and_then(|version| self.original(version));
        let prepared = match &original {
            _ if !self.settings.captures() => None,
            Some(original) => Some(capture.revisit(Revisit::IdenticalPayload, original)?),
            None => Some(capture.response(payload, spool)?),
        };

        let digest = known_digest.or(prepared.as_ref().map(Prepared::payload_digest)).filter(|_| is_whole);
        note.version = digest.map(|digest| Version {
            etag: self.validator(ETAG),
            last_modified: self.validator(LAST_MODIFIED),
            media_type: note.media_type.clone(),
            digest,
            archived: original
                .map(|original| original.started)
                .or(prepared.as_ref().map(|_| exchange.started)),
            title: self.reading.title.as_ref().map(|title| title.chars().take(MAX_TITLE_CHARS).collect()),
            flags: note.flags.clone(),
            gone: false,
            signals: header_signals,
        });
        note.change = match self.previous.filter(|version| !version.gone) {
            _ if self.pass == 0 || !self.is_content => None,
            None => is_whole.then_some(Change::New),
            Some(_) if same.is_some() => Some(Change::Unchanged),
            Some(_) if is_whole => Some(Change::Changed),
            Some(_) if exchange.status.is_redirection() => Some(Change::Redirected),
            Some(_) => matches!(exchange.status.as_u16(), 400..=407 | 410 | 451).then_some(Change::Gone),
        };
        Ok((note, prepared))
    }

    fn keep_unchanged(
        &self,
        note: Note,
        version: Version,
        spool: &Path,
    ) -> io::Result<(Note, Option<Prepared>)> {
        let is_withheld = note.flags.contains(&Flag::Withheld);
        let capture = self.capture(&note.flags, version.title.as_deref(), version.is_html());
        let prepared = match self.original(&version) {
            _ if !self.settings.captures() => None,
            // A revisit would have the old body replayed as today's.
            _ if is_withheld => Some(capture.response(Payload::Bytes(&[]), spool)?),
            Some(original) => Some(capture.revisit(Revisit::NotModified, &original)?),
            None => None,
        };
        let version = Version {
            etag: self.validator(ETAG).or(version.etag),
            // With no body to point to, the next pass asks for the whole page, and learns whether this still holds.
            archived: version.archived.filter(|_| !is_withheld),
            flags: note.flags.clone(),
            ..version
        };
        let (media_type, change) = (version.media_type.clone(), Some(Change::Unchanged));
        Ok((Note { media_type, change, version: Some(version), ..note }, prepared))
    }

    fn original(&self, version: &Version) -> Option<Original> {
        Some(Original::new(self.exchange.url.as_str(), version.archived?, version.digest))
    }

    fn validator(&self, name: HeaderName) -> Option<Vec<u8>> {
        self.exchange
            .headers
            .get(name)
            .filter(|value| value.len() <= MAX_VALIDATOR)
            .map(|it| it.as_bytes().to_vec())
    }

    /// What the headers say, added to what they said of the page that a 304 stands for.
    fn header_signals(&self, unchanged: Option<&Version>) -> Usage {
        let mut signals = unchanged.map(|version| version.signals.clone()).unwrap_or_default();
        for value in Usage::HEADERS.iter().flat_map(|name| self.exchange.headers.get_all(*name)) {
            signals.add_header(&String::from_utf8_lossy(value.as_bytes()));
        }
        signals
    }

    fn flags(&self, unchanged: Option<&Version>, signals: &Usage) -> Vec<Flag> {
        let (exchange, mut flags) = (self.exchange, self.reading.flags.clone());
        // Whether it is withheld depends on today's settings.
        let earlier =
            unchanged.iter().flat_map(|version| &version.flags).filter(|flag| **flag != Flag::Withheld);
        flags.extend(earlier.filter(|flag| !self.reading.flags.contains(flag)));
        flags.extend(exchange.cut.map(|cut| match cut {
            Cut::Length => Flag::TruncatedLength,
            Cut::Time => Flag::TruncatedTime,
            Cut::Unwanted => Flag::Rejected,
            _ => Flag::TruncatedDisconnect,
        }));
        if !self.is_content || exchange.cut == Some(Cut::Unwanted) {
            return flags;
        }
        let keeping = Keeping(self.settings);
        if keeping.withholds(&flags, signals) {
            flags.push(Flag::Withheld);
        } else if exchange.status.is_success()
            && !keeping.keeps(media_type(&exchange.headers).as_deref(), exchange.body.len())
        {
            flags.push(Flag::Rejected);
        }
        flags
    }

    fn capture<'a>(&'a self, flags: &[Flag], title: Option<&'a str>, is_page: bool) -> Capture<'a> {
        let Exchange { url, started, request_head, response_head, address, .. } = self.exchange;
        let mut capture = Capture::new(url.as_str(), *started, request_head, response_head);
        capture.address = *address;
        capture.truncated = flags.iter().rev().find_map(|flag| match flag {
            Flag::Withheld | Flag::Rejected => Some(Truncated::Unspecified),
            Flag::TruncatedLength => Some(Truncated::Length),
            Flag::TruncatedTime => Some(Truncated::Time),
            Flag::TruncatedDisconnect => Some(Truncated::Disconnect),
            _ => None,
        });
        if capture.truncated.is_none() {
            (capture.title, capture.listed) = (title, is_page && !flags.contains(&Flag::Noindex));
        }
        capture
    }
}
