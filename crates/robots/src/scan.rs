//! Splits a file into directives. The matcher and the linter both read through this.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr2, memchr3};

use crate::MAX_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    UserAgent,
    Allow,
    Disallow,
    Sitemap,
    CrawlDelay,
    RequestRate,
    VisitTime,
    CleanParam,
    Host,
    ContentSignal,
    ContentUsage,
    DisallowAiTraining,
    /// A key that only begins like Allow, such as `AllowAITraining`. It is a rule that allows nothing.
    LikeAllow,
}

impl Key {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Key::UserAgent => "User-agent",
            Key::Allow | Key::LikeAllow => "Allow",
            Key::Disallow => "Disallow",
            Key::Sitemap => "Sitemap",
            Key::CrawlDelay => "Crawl-delay",
            Key::RequestRate => "Request-rate",
            Key::VisitTime => "Visit-time",
            Key::CleanParam => "Clean-param",
            Key::Host => "Host",
            Key::ContentSignal => "Content-Signal",
            Key::ContentUsage => "Content-Usage",
            Key::DisallowAiTraining => "DisallowAITraining",
        }
    }

    /// Whether it is one of a group's rules, and so ends a run of User-agent lines.
    pub(crate) fn is_rule(self) -> bool {
        matches!(
            self,
            Key::Allow | Key::Disallow | Key::ContentUsage | Key::DisallowAiTraining | Key::LikeAllow
        )
    }

    /// What the key means with more text after it, as in `Disallowed` or `User-agents`.
    fn with_suffix(self, suffix: &[u8]) -> Option<Key> {
        match self {
            Key::Allow => Some(Key::LikeAllow),
            Key::Disallow if is_ai_training(suffix) => Some(Key::DisallowAiTraining),
            Key::Disallow | Key::UserAgent | Key::Sitemap => Some(self),
            _ => None,
        }
    }
}

/// Whether the end of a key spells `AITraining`, in any case and with any hyphens or blanks.
pub(crate) fn is_ai_training(suffix: &[u8]) -> bool {
    suffix.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).eq(*b"aitraining")
}

/// Every accepted spelling, the commonest first.
pub(crate) const SPELLINGS: &[(&str, Key)] = &[
    ("disallow", Key::Disallow),
    ("user-agent", Key::UserAgent),
    ("allow", Key::Allow),
    ("sitemap", Key::Sitemap),
    ("crawl-delay", Key::CrawlDelay),
    ("request-rate", Key::RequestRate),
    ("visit-time", Key::VisitTime),
    ("clean-param", Key::CleanParam),
    ("host", Key::Host),
    ("content-signal", Key::ContentSignal),
    ("content-usage", Key::ContentUsage),
    ("disallowaitraining", Key::DisallowAiTraining),
    ("dissallow", Key::Disallow),
    ("dissalow", Key::Disallow),
    ("disalow", Key::Disallow),
    ("diasllow", Key::Disallow),
    ("disallaw", Key::Disallow),
    ("useragent", Key::UserAgent),
    ("user agent", Key::UserAgent),
    ("user_agent", Key::UserAgent),
    ("site-map", Key::Sitemap),
    ("crawldelay", Key::CrawlDelay),
    ("crawl delay", Key::CrawlDelay),
    ("crawl_delay", Key::CrawlDelay),
    ("requestrate", Key::RequestRate),
    ("request rate", Key::RequestRate),
    ("request_rate", Key::RequestRate),
    ("visittime", Key::VisitTime),
    ("visit time", Key::VisitTime),
    ("visit_time", Key::VisitTime),
    ("content-signals", Key::ContentSignal),
];

/// The part of a file that is read, without its BOM and no longer in UTF-16.
pub(crate) struct Source<'a> {
    pub(crate) text: Cow<'a, [u8]>,
    pub(crate) utf16: bool,
    cut: bool,
}

impl<'a> Source<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let cut = bytes.len() >= MAX_BYTES;
        let bytes = &bytes[..bytes.len().min(MAX_BYTES)];
        if let Some((encoding, _)) = Encoding::for_bom(bytes).filter(|(encoding, _)| *encoding != UTF_8) {
            let text = encoding.decode(bytes).0.into_owned().into_bytes();
            return Source { text: text.into(), utf16: true, cut };
        }
        // Other bytes stay as they are: a Latin-1 rule has to match a Latin-1 URL.
        let bom = bytes.iter().zip(b"\xEF\xBB\xBF").take_while(|(a, b)| a == b).count();
        Source { text: bytes[bom..].into(), utf16: false, cut }
    }

    /// The lines that hold more than blanks and a comment.
    pub(crate) fn lines(&self) -> Lines<'_> {
        Lines { rest: &self.text, number: 0, cut: self.cut }
    }
}

pub(crate) struct Line<'a> {
    pub(crate) number: u32,
    /// Without its comment and outer blanks.
    pub(crate) text: &'a [u8],
    /// The size limit fell inside `text`.
    pub(crate) cut: bool,
}

pub(crate) struct Lines<'a> {
    rest: &'a [u8],
    number: u32,
    cut: bool,
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        while !self.rest.is_empty() {
            let stop = memchr3(b'\n', b'\r', b'#', self.rest);
            let (text, mut rest) = self.rest.split_at(stop.unwrap_or(self.rest.len()));
            if rest.starts_with(b"#") {
                rest = &rest[memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())..];
            }
            self.rest = match rest {
                [b'\r', b'\n', next @ ..] | [_, next @ ..] => next,
                [] => rest,
            };
            self.number += 1;
            let text = text.trim_ascii();
            if !text.is_empty() {
                return Some(Line { number: self.number, text, cut: self.cut && stop.is_none() });
            }
        }
        None
    }
}

pub(crate) struct Directive<'a> {
    pub(crate) key: Key,
    /// The key as written.
    pub(crate) spelling: &'a [u8],
    pub(crate) colon: bool,
    pub(crate) value: &'a [u8],
}

impl<'a> Directive<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        // Nine lines in ten are written exactly so.
        if let Some(value) = line.strip_prefix(b"Disallow:") {
            let value = value.trim_ascii_start();
            return Some(Directive { key: Key::Disallow, spelling: &line[..8], colon: true, value });
        }
        let first = line.first()?.to_ascii_lowercase();
        SPELLINGS
            .iter()
            .filter(|(spelling, _)| spelling.as_bytes()[0] == first && starts_with(line, spelling))
            .find_map(|&(spelling, key)| Self::after_key(line, key, spelling.len()))
    }

    fn after_key(line: &'a [u8], key: Key, key_len: usize) -> Option<Self> {
        let (spelling, tail) = line.split_at(key_len);
        let rest = tail.trim_ascii_start();
        if let Some(value) = rest.strip_prefix(b":") {
            return Some(Directive { key, spelling, colon: true, value: value.trim_ascii_start() });
        }
        // Without a colon only two words make a directive, so that a sentence does not.
        if rest.len() < tail.len() && !rest.iter().any(|&b| b == b' ' || b == b'\t') && !rest.ends_with(b":")
        {
            return Some(Directive { key, spelling, colon: false, value: rest });
        }
        let colon = key_len + memchr(b':', tail)?;
        let key = key.with_suffix(&line[key_len..colon])?;
        let (spelling, value) = (line[..colon].trim_ascii_end(), line[colon + 1..].trim_ascii_start());
        Some(Directive { key, spelling, colon: true, value })
    }
}

/// Whether `text` begins with `prefix`, ignoring case.
pub(crate) fn starts_with(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Bytes from a file as text that is safe on a terminal.
pub(crate) fn printable(bytes: &[u8]) -> String {
    let mut out = String::with_capacity(bytes.len());
    for c in String::from_utf8_lossy(bytes).chars() {
        if c.is_control() { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}
