//! Numbers, times, and the states of hosts and URLs, in words for people to read.

use std::path::Path;

use frontier_crawler::{Host, HostState, PaceSource, Record, Status, Totals};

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
pub(crate) fn decimal(seconds: f64) -> String {
    let digits = format!("{seconds:.0$}", if seconds < 10.0 { 3 } else { 1 });
    digits.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// `0.5 s`, `11 h 42 min`
pub(crate) fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    let (unit, unit_name, subunit, subunit_name) = match whole {
        0..10 => {
            return format!(
                "{} s",
                decimal(if seconds < 1.0 { seconds } else { (seconds * 10.0).round() / 10.0 })
            );
        }
        10..60 => return format!("{whole} s"),
        60..3600 => (60, "min", 1, "s"),
        3600..172_800 => (3600, "h", 60, "min"),
        _ => (86_400, "d", 3600, "h"),
    };
    let rest = match whole % unit / subunit {
        0 => String::new(),
        count => format!(" {count} {subunit_name}"),
    };
    format!("{} {unit_name}{rest}", number(whole / unit))
}

/// `2026-03-01 04:00:00 UTC`, from RFC 3339.
pub(crate) fn timestamp(time: &str) -> String {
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
        PaceSource::CrawlDelay => format!("Crawl-delay {}", decimal(host.pace_seconds)),
        PaceSource::ResponseTime => format!("{}, twice the response time", duration(host.pace_seconds)),
        source => format!("{source} {}", duration(host.pace_seconds)),
    }
}

/// Whether a host has work that something keeps it from.
pub(crate) fn is_waiting(host: &Host) -> bool {
    !matches!(host.state, HostState::Done | HostState::Active)
}

/// Why a host's next request has not gone yet.
pub(crate) fn wait_reason(host: &Host) -> String {
    match (host.state, &host.wait_until) {
        (HostState::Paused, _) => format!("paused; `frontier host {} --resume` lets it go on", host.host),
        (HostState::OverBudget, _) => "it has used its budget of pages".into(),
        (HostState::Postponed, _) => "its robots.txt could not be read; the next run tries again".into(),
        (HostState::Blocked | HostState::Unreachable, until) => {
            let next = until.as_deref().map(|until| format!("; its next try is due at {}", timestamp(until)));
            format!(
                "it is {}, and gives {}{}",
                host.state,
                host.seen.as_deref().unwrap_or("?"),
                next.unwrap_or_default()
            )
        }
        (HostState::Waiting, Some(until)) if let Some(seen) = &host.seen => {
            format!(
                "it gives {seen}, which may be a block; {} holds it until {}",
                host.wait_source,
                timestamp(until)
            )
        }
        _ if host.wait_source == PaceSource::OtherCrawl && host.wait_seconds > 0.0 => {
            format!("another crawl on this machine has its turn for {}", duration(host.wait_seconds))
        }
        (_, Some(until)) => {
            format!(
                "{} holds it for {}, until {}",
                host.wait_source,
                duration(host.wait_seconds),
                timestamp(until)
            )
        }
        (_, None) => "it waits for its rules, or for room".into(),
    }
}

/// `example.org: 4,210 URLs left at Crawl-delay 10: 11 h 42 min`
pub(crate) fn time_left(host: &Host) -> String {
    let wait = match host.state {
        HostState::Waiting if host.wait_source != host.pace_source => {
            format!(", after {} of {}", duration(host.wait_seconds), host.wait_source)
        }
        _ => String::new(),
    };
    let left = duration(host.remaining_seconds.unwrap_or_default());
    format!("{}: {} left at {}{wait}: {left}", host.host, counted(host.queued, "URL"), pace(host))
}

/// Whether a rule that forbids URLs is from a tdmrep.json, and not from a robots.txt.
pub(crate) fn is_reservation(rule: &str) -> bool {
    rule.starts_with("tdmrep.json")
}

/// What became of a URL, as the end of a sentence that begins with it.
pub(crate) fn outcome(record: &Record) -> String {
    use frontier_crawler::Outcome::*;
    let [reason, to, rule] =
        [&record.reason, &record.to, &record.rule].map(|text| text.as_deref().unwrap_or("?"));
    let status = record.status.unwrap_or_default();
    let line = record.line.unwrap_or_default();
    match record.outcome {
        Fetched if record.flags.contains(&frontier_crawler::Flag::Soft404) => {
            format!("is gone: it answers with its site's \"not found\" page, under status {status}")
        }
        Fetched => format!("was fetched, with status {status}"),
        Redirected => format!("redirects, with status {status}, to {to}"),
        Failed => format!("failed: {reason}"),
        Forbidden if record.line.is_none() => format!("is forbidden by {rule}"),
        Forbidden => format!("is forbidden by line {line} of robots.txt, \"{rule}\""),
        Postponed => format!("waits for the next run: {reason}"),
        OutOfScope => format!("is out of scope: {reason}"),
        Trap if let Some(shape) = &record.shape => format!("is set aside as a trap: under {shape}, {reason}"),
        Duplicate if let Some(shape) = &record.shape => {
            format!("is a duplicate of {to}: under {shape}, {reason}")
        }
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
    fn durations_keep_two_units() {
        let texts = [0.0, 0.25, 2.04, 59.7, 42_120.0, 200_000.0].map(duration);
        assert_eq!(texts, ["0 s", "0.25 s", "2 s", "1 min", "11 h 42 min", "2 d 7 h"]);
    }
}
