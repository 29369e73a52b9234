//! Mistakes that one line shows.

use url::{Position, Url};

use super::{Report, code, quote};
use crate::pace::{self, RequestRate, Window};
use crate::scan::{Directive, Key, Line, SPELLINGS, is_ai_training};
use crate::site::{self, CleanParam};
use crate::{agent, signal};

/// From this many seconds on, a Crawl-delay was more likely meant in milliseconds.
const SUSPECT_DELAY: u64 = 500;

/// What word processors and web pages leave in pasted text.
const INVISIBLE: [char; 5] = ['\u{A0}', '\u{200B}', '\u{200E}', '\u{3000}', '\u{FEFF}'];

/// A line that the scanner could not read.
pub(super) fn unknown(line: &Line<'_>, report: &mut Report) {
    let text = String::from_utf8_lossy(line.text);
    if text.chars().all(|c| c.is_whitespace() || INVISIBLE.contains(&c))
        || has_curly_quotes(line, report)
        || has_invisible_end(line.number, line.text, report)
    {
        return;
    }
    let (key, colon) = match text.split_once(':') {
        Some((key, rest)) if !rest.starts_with("//") => (key.trim_end(), true),
        _ => (text.split([' ', '\t', '/', '=']).next().unwrap_or_default(), false),
    };
    let (lower, quoted) = (key.to_lowercase(), quote(key.as_bytes()));
    let (code, message) = if lower == "noindex" && colon {
        let message = "Crawlers ignore Noindex in robots.txt, so these pages can still be listed. \
                       Use <meta name=\"robots\" content=\"noindex\"> or an X-Robots-Tag header.";
        (code::NOINDEX, message.to_owned())
    } else if let Some(meant) = likely_key(&lower, colon) {
        let (line, name) = (quote(line.text), meant.name());
        (code::IGNORED_DIRECTIVE, format!("Crawlers ignore {line}. Begin the line with exactly `{name}:`."))
    } else if colon && !key.is_empty() && key.bytes().all(agent::is_name_byte) {
        (
            code::UNKNOWN_KEY,
            format!("{quoted} is no known key, so crawlers ignore the line. Correct or remove it."),
        )
    } else {
        let line = quote(line.text);
        (
            code::NOT_A_DIRECTIVE,
            format!("Crawlers ignore {line}. Write `Key: value`, or begin a comment with `#`."),
        )
    };
    report.add(line.number, code, message);
}

/// The key that a slip of the finger has spoilt.
fn likely_key(written: &str, colon: bool) -> Option<Key> {
    let letters: String = written.chars().filter(|c| c.is_ascii_alphabetic() || *c == '-').take(32).collect();
    let slips = |name: &str| if colon { name.len() / 4 } else { 0 };
    let near =
        SPELLINGS.iter().map(|&(_, key)| (key, key.name().to_ascii_lowercase())).filter_map(|(key, name)| {
            let distance = strsim::osa_distance(&letters, &name);
            (distance <= slips(&name).min(2) && (key != Key::Host || distance == 0))
                .then_some((distance, key))
        });
    near.min_by_key(|(distance, _)| *distance).map(|(_, key)| key)
}

fn has_curly_quotes(line: &Line<'_>, report: &mut Report) -> bool {
    // Inside a path, a curly quote may well be part of a page's name.
    let text = String::from_utf8_lossy(line.text);
    let value = text.split_once(':').map_or("", |(_, value)| value.trim_start());
    let found = [&*text, value].iter().any(|part| part.starts_with(['“', '”', '‘', '’', '„']))
        || (value.ends_with('”') && !value.contains('“'));
    if found {
        let message = "Crawlers take curly quotes as part of the text, so this line matches nothing. \
                       Remove them: robots.txt has no quoting.";
        report.add(line.number, code::CURLY_QUOTES, message);
    }
    found
}

fn has_invisible_end(line: u32, text: &[u8], report: &mut Report) -> bool {
    // Latin-1 spells a no-break space with one byte.
    let latin1 = matches!(text, [0xA0, ..] | [.., 0..128, 0xA0]).then_some('\u{A0}');
    let text = String::from_utf8_lossy(text);
    let found = INVISIBLE.into_iter().find(|&c| text.starts_with(c) || text.ends_with(c)).or(latin1);
    if let Some(found) = found {
        let message = format!(
            "This line has the invisible character U+{:04X}, which crawlers take as part of the key or value. \
             Type the line again.",
            u32::from(found)
        );
        report.add(line, code::INVISIBLE_CHARACTER, message);
    }
    found.is_some()
}

/// A key and its colon inside a value.
fn second_directive(value: &[u8]) -> Option<Key> {
    memchr::memchr_iter(b':', value).find_map(|colon| {
        let before = value[..colon].trim_ascii_end();
        let blank_after = value.get(colon + 1).is_some_and(u8::is_ascii_whitespace);
        SPELLINGS.iter().find_map(|&(spelling, key)| {
            let (rest, word) = before.split_at(before.len().checked_sub(spelling.len())?);
            let apart = blank_after || rest.last().is_none_or(u8::is_ascii_whitespace);
            (word.eq_ignore_ascii_case(spelling.as_bytes()) && (apart || key == Key::Disallow)).then_some(key)
        })
    })
}

#[derive(Default)]
pub(super) struct Checker {
    host_line: Option<u32>,
}

impl Checker {
    pub(super) fn directive(&mut self, line: &Line<'_>, directive: &Directive<'_>, report: &mut Report) {
        let name = directive.key.name();
        if let Some(second) = second_directive(directive.value) {
            let second = second.name();
            let message = format!(
                "Crawlers read one directive a line, so {second} becomes part of the value of {name}. \
                 Start a new line before `{second}:`."
            );
            return report.add(line.number, code::SEVERAL_DIRECTIVES, message);
        }
        if directive.key == Key::LikeAllow && directive.spelling.get(name.len()..).is_some_and(is_ai_training)
        {
            let message = "Google reads AllowAITraining as Allow, which opens these paths for every purpose, and other \
                           crawlers ignore it. Write `Content-Signal: /path ai-train=yes` instead.";
            return report.add(line.number, code::UNKNOWN_KEY, message);
        }
        if !directive.spelling.eq_ignore_ascii_case(name.as_bytes()) {
            let written = quote(directive.spelling);
            let message =
                format!("Some crawlers read {written} as {name}, and others ignore it. Write `{name}`.");
            report.add(line.number, code::MISSPELT_KEY, message);
        }
        if !directive.colon {
            let message = format!("Only some crawlers read a line with no colon. Write `{name}:`.");
            report.add(line.number, code::MISSING_COLON, message);
        }
        if has_curly_quotes(line, report) || has_invisible_end(line.number, directive.value, report) {
            return;
        }
        let value = String::from_utf8_lossy(directive.value);
        let mistake = match directive.key {
            Key::UserAgent => user_agent(directive.value),
            Key::Allow | Key::Disallow | Key::DisallowAiTraining | Key::LikeAllow => path(&value),
            Key::Sitemap => sitemap(&value),
            Key::CrawlDelay => crawl_delay(&value),
            Key::RequestRate => request_rate(&value),
            Key::VisitTime => visit_time(&value),
            Key::CleanParam => clean_param(&value),
            Key::Host => self.host(line.number, &value),
            Key::ContentSignal | Key::ContentUsage => signal(directive.key, &value),
        };
        if let Some((code, message)) = mistake {
            report.add(line.number, code, message);
        }
    }

    fn host(&mut self, line: u32, value: &str) -> Mistake {
        if let Some(first) = self.host_line {
            let message = format!("Only the Host on line {first} counts. Remove this one.");
            return Some((code::SECOND_HOST, message));
        }
        if site::is_host_name(value) {
            self.host_line = Some(line);
            return None;
        }
        let message = "Most crawlers ignore a Host that has a scheme, port or path, or is no domain name. \
                       Write the name alone, as in `Host: example.org`.";
        Some((code::BAD_HOST, message.into()))
    }
}

type Mistake = Option<(code::Code, String)>;

fn user_agent(value: &[u8]) -> Mistake {
    let is_name =
        |word: &[u8]| word == b"*" || !word.is_empty() && word.iter().copied().all(agent::is_name_byte);
    if value.contains(&b',') && value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).all(is_name) {
        let message = "Crawlers read no list of names, so those after the comma are not bound. \
                       Give each a User-agent line of its own.";
        return Some((code::SEVERAL_AGENTS, message.into()));
    }
    let names_one =
        value.first().is_some_and(|&byte| agent::is_name_byte(byte)) || agent::names_everyone(value);
    let message =
        "This names no crawler, so it binds none. Write `*` alone, or a name that begins with a letter.";
    (!names_one).then(|| (code::BAD_USER_AGENT, message.into()))
}

fn web_url(value: &str) -> Option<Url> {
    Url::parse(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn path(value: &str) -> Mistake {
    if !value.is_empty() && !value.starts_with(['/', '*']) {
        let is_suffix = value.starts_with(['?', '&']) || value.rfind('.') == Some(0) && !value.contains('/');
        let bare = value.trim_matches(['"', '\'']).trim_start_matches("./").trim_start_matches('/');
        let (advice, fixed) = match web_url(value) {
            Some(url) => {
                ("If it is on the host that serves this file, write", url[Position::BeforePath..].to_owned())
            }
            None if is_suffix => ("Write", format!("/*{value}")),
            None => ("Write", format!("/{bare}")),
        };
        let (value, fixed) = (quote(value.as_bytes()), quote(fixed.as_bytes()));
        let message = format!("Every path begins with `/`, so {value} matches nothing. {advice} {fixed}.");
        return Some((code::MISSING_SLASH, message));
    }
    let message =
        "Crawlers read all of this as one path with a blank in it. Give each path a line of its own.";
    let several = value.split_ascii_whitespace().skip(1).any(|word| word.len() > 1 && word.starts_with('/'));
    several.then(|| (code::SEVERAL_PATHS, message.into()))
}

fn sitemap(value: &str) -> Mistake {
    let message = "Most crawlers ignore a Sitemap that is not a full URL. \
                   Write it as in `Sitemap: https://example.org/sitemap.xml`.";
    web_url(value).is_none().then(|| (code::RELATIVE_SITEMAP, message.into()))
}

fn crawl_delay(value: &str) -> Mistake {
    let Some(delay) = pace::crawl_delay(value) else {
        let message = "Crawlers ignore a Crawl-delay that is not a number of seconds. Write it as in `Crawl-delay: 2.5`.";
        return Some((code::BAD_CRAWL_DELAY, message.into()));
    };
    let seconds = delay.as_secs();
    // Ten minutes or an hour is more likely meant than 600 or 3600 ms.
    (seconds >= SUSPECT_DELAY && (seconds % 60 != 0 || seconds % 500 == 0)).then(|| {
        let (pages, meant) = (86_400_u64.div_ceil(seconds), seconds as f64 / 1000.0);
        let message = format!(
            "Crawl-delay is in seconds, so crawlers that obey it fetch at most {pages} a day of your pages. \
             If you meant milliseconds, write `Crawl-delay: {meant}`."
        );
        (code::DELAY_IN_MILLISECONDS, message)
    })
}

fn request_rate(value: &str) -> Mistake {
    let effect = match RequestRate::parse(value) {
        None => "Crawlers ignore this Request-rate.",
        Some((rate, rest)) if rate.window().is_none() && !rest.is_empty() => {
            "What follows the rate is no time window, so crawlers keep the rate all day or ignore it."
        }
        Some(_) => return None,
    };
    let fix = "Write requests/time and perhaps a UTC window, as in `1/10s` or `100/15m 1800-1900`.";
    Some((code::BAD_REQUEST_RATE, format!("{effect} {fix}")))
}

fn visit_time(value: &str) -> Mistake {
    let message =
        "Crawlers ignore a window that they cannot read. Write two UTC times, as in `Visit-time: 0400-0845`.";
    value
        .split(',')
        .any(|one| Window::parse(one.trim()).is_none())
        .then(|| (code::BAD_VISIT_TIME, message.into()))
}

fn clean_param(value: &str) -> Mistake {
    let message = "Crawlers ignore this Clean-param. \
                   Write names joined by `&` and perhaps one path, as in `Clean-param: ref&sid /books`.";
    CleanParam::parse(value).is_none().then(|| (code::BAD_CLEAN_PARAM, message.into()))
}

fn signal(key: Key, value: &str) -> Mistake {
    let (path, rest) = signal::split_path(value);
    let mut pairs = signal::pairs(rest).peekable();
    // A path alone states no preference, and other keys may take other values.
    let says_something = pairs.peek().is_some() || (!path.is_empty() && rest.is_empty());
    let readable =
        pairs.all(|(key, value)| key.parse::<crate::Purpose>().is_err() || signal::answer(value).is_some());
    let example = if key == Key::ContentSignal { "search=yes, ai-train=no" } else { "search=y, train-ai=n" };
    let message = format!(
        "Crawlers find no answer in part or all of this line. Write it as in `{}: {example}`.",
        key.name()
    );
    (!says_something || !readable).then_some((code::BAD_SIGNAL, message))
}
