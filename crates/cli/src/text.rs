//! Numbers, times and text from the web, for people to read.

use std::borrow::Cow;
use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;

use frontier_crawler::{Host, HostState, PaceSource, Record, Status, Totals};

/// Whether a terminal would act on this character instead of showing it.
fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters spelt out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let spelt = |c: char| if is_control(c) { c.escape_default().to_string() } else { c.to_string() };
    if text.contains(is_control) { text.chars().map(spelt).collect() } else { text.into() }
}

/// The standard output. Whatever goes through it is harmless on a terminal.
pub(crate) struct Out(BufWriter<Stdout>);

impl Out {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(64 << 10, io::stdout()))
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        writeln!(self.0, "{}", printable(text.as_ref()))
    }

    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        let mut text = serde_json::to_string(value)?;
        if text.contains(is_control) {
            let escaped =
                |c: char| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
            text = text.chars().map(escaped).collect();
        }
        writeln!(self.0, "{text}")
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    /// Prints a whole answer.
    pub(crate) fn lines(lines: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let mut out = Self::new();
        lines.into_iter().try_for_each(|line| out.line(line))?;
        out.flush()
    }

    pub(crate) fn one_json(value: &impl serde::Serialize) -> io::Result<()> {
        let mut out = Self::new();
        out.json(value).and_then(|()| out.flush())
    }
}

/// `4,210`
pub(crate) fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 URL`, `4,210 URLs`
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// Seconds with no more digits than matter: `0.25`, `10`.
pub(crate) fn figure(seconds: f64) -> String {
    let digits = format!("{seconds:.0$}", if seconds < 10.0 { 3 } else { 1 });
    digits.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// `0.5 s`, `11 h 42 min`
pub(crate) fn span(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    let (large, small) = match whole {
        0..10 => {
            return format!(
                "{} s",
                figure(if seconds < 1.0 { seconds } else { (seconds * 10.0).round() / 10.0 })
            );
        }
        10..60 => return format!("{whole} s"),
        60..3600 => ((whole / 60, "min"), (whole % 60, "s")),
        3600..172_800 => ((whole / 3600, "h"), (whole / 60 % 60, "min")),
        _ => ((whole / 86_400, "d"), (whole / 3600 % 24, "h")),
    };
    let rest = if small.0 == 0 { String::new() } else { format!(" {} {}", small.0, small.1) };
    format!("{} {}{rest}", number(large.0), large.1)
}

/// `2026-03-01 04:00:00 UTC`, from RFC 3339.
pub(crate) fn moment(time: &str) -> String {
    format!("{:.19} UTC", time.replacen('T', " ", 1))
}

/// `1,204 done, 4,210 queued, 3 forbidden, 1 failed`
pub(crate) fn totals(totals: &Totals) -> String {
    let [done, queued, forbidden, failed] =
        [totals.fetched, totals.queued + totals.postponed, totals.forbidden, totals.failed].map(number);
    format!("{done} done, {queued} queued, {forbidden} forbidden, {failed} failed")
}

pub(crate) fn state(status: &Status) -> &'static str {
    match (status.running, status.totals.queued + status.totals.postponed) {
        (true, _) => "Running",
        (false, 0) => "Finished",
        (false, _) => "Stopped",
    }
}

/// The host that will end last, if any goes on by itself.
pub(crate) fn slowest(status: &Status) -> Option<&Host> {
    status.hosts.first().filter(|host| host.queued > 0 && host.remaining_seconds.is_some())
}

/// `Crawl-delay 10`, `delay 1 s`
pub(crate) fn pace(host: &Host) -> String {
    match host.pace_source {
        _ if host.pace_seconds == 0.0 => "full speed".into(),
        PaceSource::CrawlDelay => format!("Crawl-delay {}", figure(host.pace_seconds)),
        PaceSource::ResponseTime => format!("{}, twice the response time", span(host.pace_seconds)),
        source => format!("{source} {}", span(host.pace_seconds)),
    }
}

/// Why a host's next request has not gone yet.
pub(crate) fn hold_up(host: &Host) -> String {
    match (host.state, &host.wait_until) {
        (HostState::Paused, _) => format!("paused; `frontier host {} --resume` lets it go on", host.host),
        (HostState::OverBudget, _) => "it has used its budget of pages".into(),
        (HostState::Postponed, _) => "its robots.txt could not be read; the next run tries again".into(),
        _ if host.wait_source == PaceSource::OtherCrawl && host.wait_seconds > 0.0 => {
            format!("another crawl on this machine has its turn for {}", span(host.wait_seconds))
        }
        (_, Some(until)) => {
            format!("{} holds it for {}, until {}", host.wait_source, span(host.wait_seconds), moment(until))
        }
        (_, None) => "it waits for its rules, or for room".into(),
    }
}

/// `example.org: 4,210 URLs left at Crawl-delay 10: 11 h 42 min`
pub(crate) fn outlook(host: &Host) -> String {
    let wait = match host.state {
        HostState::Waiting if host.wait_source != host.pace_source => {
            format!(", after {} of {}", span(host.wait_seconds), host.wait_source)
        }
        _ => String::new(),
    };
    let left = span(host.remaining_seconds.unwrap_or_default());
    format!("{}: {} left at {}{wait}: {left}", host.host, counted(host.queued, "URL"), pace(host))
}

/// What became of a URL, as the end of a sentence that begins with it.
pub(crate) fn fate(record: &Record) -> String {
    use frontier_crawler::Outcome::*;
    let [reason, to, rule] =
        [&record.reason, &record.to, &record.rule].map(|text| text.as_deref().unwrap_or("?"));
    let (status, line) = (record.status.unwrap_or_default(), record.line.unwrap_or_default());
    match record.outcome {
        Fetched => format!("was fetched, with status {status}"),
        Redirected => format!("redirects, with status {status}, to {to}"),
        Failed => format!("failed: {reason}"),
        Forbidden => format!("is forbidden by line {line} of robots.txt, \"{rule}\""),
        Postponed => format!("waits for the next run: {reason}"),
        OutOfScope => format!("is out of scope: {reason}"),
        Trap => format!("is taken for {reason}"),
        Duplicate => {
            format!("is a duplicate of {to}, by a session parameter, Clean-param or Host in robots.txt")
        }
        other => format!("is {other}"),
    }
}

/// The flag that names this crawl in a suggested command, unless it is the default.
pub(crate) fn dir_flag(dir: &Path) -> String {
    let name = dir.display().to_string();
    match name.as_str() {
        "crawl" => String::new(),
        _ if name.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) => format!(" --dir {name}"),
        _ => format!(" --dir '{}'", name.replace('\'', "'\\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_keep_two_units() {
        let spans = [0.0, 0.25, 2.04, 59.7, 42_120.0, 200_000.0].map(span);
        assert_eq!(spans, ["0 s", "0.25 s", "2 s", "1 min", "11 h 42 min", "2 d 7 h"]);
    }

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\n\u{202e}é"), "a\\u{1b}[2J\\u{9b}\\n\\u{202e}é");
    }
}
