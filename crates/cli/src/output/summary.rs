//! The closing summary of a run.

use frontier_crawler::{
    Cause, Change, Count, Ending, Flag, Missing, Outcome, Overview, Record, Settings, Summary,
};

use crate::output::text::{self, counted, number};

/// The causes or examples listed under one count, so that the summary fits a screen. The report has more.
const MAX_CAUSES: usize = 5;
/// The waiting hosts that are named, as in `status`.
const MAX_HOSTS: usize = 20;

pub(crate) fn lines(summary: &Summary, settings: &Settings) -> Vec<String> {
    let overview = &summary.overview;
    let mut lines = missing(overview);
    // That nothing was fetched is graver than any part that is missing.
    lines.insert(if is_fruitless(overview) { 0 } else { lines.len() }, headline(summary, settings));
    lines.extend(waiting(summary));
    if !overview.complete {
        lines.push(
            "  There was no time to go through every URL, so the causes below cover only the oldest.".into(),
        );
    }
    lines.extend(changes(overview).into_iter().chain(omissions(overview)).chain(flagged_bodies(overview)));
    lines.extend(fruitless_seeds(overview));

    let mirror = summary.mirror.as_ref().map(|mirror| match &mirror.entry {
        _ if !mirror.complete => "not up to date yet".into(),
        Some(entry) => format!("{} ({})", entry.display(), counted(mirror.files, "file")),
        None => format!("{} ({})", settings.dir.join("mirror").display(), counted(mirror.files, "file")),
    });
    lines.extend(summary.warc.iter().map(|warc| format!("Archive:  {}", warc.display())));
    lines.extend(mirror.map(|mirror: String| format!("Mirror:   {mirror}")));
    lines.push(format!("Log:      {}", summary.log.display()));
    let steps = next_steps(summary, settings);
    let width = steps.iter().map(|(command, _)| command.chars().count()).max().unwrap_or_default();
    for ((command, effect), label) in steps.iter().zip(["Next:"].into_iter().chain(std::iter::repeat(""))) {
        lines.push(format!("{label:<10}{command:<width$}  {effect}"));
    }
    lines
}

fn is_fruitless(overview: &Overview) -> bool {
    // A refresh that is blocked has queued all its pages again, and still has their copies.
    let is_held_up = |missing: &Missing| matches!(missing.cause, Cause::Blocked | Cause::Unreachable);
    overview.successes == 0 && overview.complete && !overview.missing.iter().any(is_held_up)
}

fn forbidden(overview: &Overview) -> &'static str {
    let is_any_reserved = overview.rules.iter().any(|rule| super::text::is_reservation(&rule.name));
    if is_any_reserved { "forbidden by robots.txt or tdmrep.json" } else { "forbidden by robots.txt" }
}

/// What is missing, and the one thing to do about each cause.
fn missing(overview: &Overview) -> Vec<String> {
    let lines = |Missing { cause, urls, example, advice, .. }: &Missing| {
        let what = match cause {
            Cause::Blocked => "on a host that has blocked the crawl",
            Cause::Unreachable => "on a host that has stopped answering",
            Cause::NeedsLogin => "for which the site needs a login",
            Cause::Failed => "that failed",
            Cause::Forbidden => forbidden(overview),
            Cause::Nofollow => "left out, since the pages that link there say nofollow",
            Cause::Action => "left out, so as not to log out or change anything in your name",
            Cause::SetAside => "set aside as part of a trap",
            Cause::BuiltByScripts => "built by scripts, of which only the empty frame is kept",
            Cause::RenderedInPart => "rendered only in part",
            _ => "left out by a setting or a limit",
        };
        [
            format!("Missing:  {} {what}, such as {example:.200}", counted(*urls, "URL")),
            format!("          {advice}"),
        ]
    };
    overview.missing.iter().flat_map(lines).collect()
}

fn headline(summary: &Summary, settings: &Settings) -> String {
    let Overview { totals, fruitless_seeds, .. } = &summary.overview;
    let left = counted(totals.queued + totals.postponed, "URL");
    let ending = match summary.ending {
        Ending::Finished if summary.overview.missing.is_empty() => "Finished".into(),
        Ending::Finished => "Finished except for what is missing".into(),
        Ending::Budget if settings.max_time.is_some_and(|time| time.as_secs_f64() <= summary.seconds) => {
            format!("Stopped by --max-time with {left} left")
        }
        Ending::Budget => format!("Stopped by a budget ({}) with {left} left", budgets(settings)),
        Ending::Waiting => format!("Stopped with {left} left that must wait"),
        _ if settings.watch => format!("Stopped watching with {left} due"),
        _ => format!("Interrupted with {left} left"),
    };
    if !is_fruitless(&summary.overview) {
        let fetched = counted(totals.fetched, "URL");
        // Bytes are counted for a budget, which begins afresh with these.
        let is_afresh =
            settings.refresh || settings.recrawl || settings.watch || !summary.overview.changes.is_empty();
        let size = text::size(totals.bytes) + if is_afresh { " in the latest refresh" } else { "" };
        return format!(
            "{ending}, after {}. The crawl has fetched {fetched} ({size}).",
            text::duration(summary.seconds)
        );
    }
    let cause = match (fruitless_seeds.first(), summary.waiting.first()) {
        (Some(seed), _) => seed_problem(seed),
        (None, Some(host)) => format!("{}: {}", host.host, text::wait_reason(host)),
        (None, None) if summary.ending == Ending::Finished => "no seed led to a page".into(),
        (None, None) => ending,
    };
    format!("Nothing was fetched: {cause}.")
}

/// The settings that may have stopped the run.
fn budgets(settings: &Settings) -> String {
    let budgets = [
        (settings.max_pages.is_some(), "--max-pages"),
        (settings.max_bytes.is_some(), "--max-bytes"),
        (settings.max_pages_per_host.is_some(), "--max-pages-per-host"),
        (
            settings.hosts.values().any(|host| host.max_pages.is_some()),
            "a host's max-pages in the settings file",
        ),
    ];
    budgets.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect::<Vec<_>>().join(" or ")
}

/// The hosts that have to wait, why and until when.
pub(crate) fn waiting(summary: &Summary) -> Vec<String> {
    let line = |host: &frontier_crawler::Host| format!("  {} waits: {}", host.host, text::wait_reason(host));
    let more = summary.waiting.len().checked_sub(MAX_HOSTS).filter(|more| *more > 0);
    let more = more.map(|more| format!("  and {}", counted(more as u64, "more host")));
    summary.waiting.iter().take(MAX_HOSTS).map(line).chain(more).collect()
}

fn changes(overview: &Overview) -> Vec<String> {
    let count =
        |change: &Change| format!("{} {change}", number(overview.changes.get(change).copied().unwrap_or(0)));
    let counts = format!(
        "  The latest refresh: {}",
        Change::ALL
            .iter()
            .filter(|change| **change != Change::Withdrawn)
            .map(count)
            .collect::<Vec<_>>()
            .join(", ")
    );
    let gone = overview
        .gone
        .iter()
        .take(MAX_CAUSES)
        .map(|page| format!("      gone, and its copy kept: {}", page.url));
    (!overview.changes.is_empty()).then_some(counts).into_iter().chain(gone).collect()
}

fn omissions(overview: &Overview) -> Vec<String> {
    let totals = &overview.totals;
    let trapped: u64 = overview.traps.iter().map(|trap| trap.count).sum();
    let learned_traps = overview.requests_saved - overview.learned_duplicates;
    let assets = match overview.forbidden_assets {
        0 => String::new(),
        count => format!(", {} among them", counted(count, "asset")),
    };
    let groups: [(u64, String, &[Count]); 7] = [
        (totals.forbidden, format!("{}{assets}", forbidden(overview)), &overview.rules),
        (
            totals.left_out.saturating_sub(trapped + learned_traps),
            "out of scope".into(),
            &overview.out_of_scope,
        ),
        (trapped, "in traps".into(), &overview.traps),
        (
            overview.requests_saved,
            "set aside by what was learned, which saved as many requests".into(),
            &overview.learned,
        ),
        (
            totals.duplicate.saturating_sub(overview.learned_duplicates),
            "duplicate by a session parameter, Clean-param or Host".into(),
            &[],
        ),
        (
            totals.failed + totals.postponed,
            if totals.postponed > 0 { "failed or put off" } else { "failed" }.into(),
            &overview.failures,
        ),
        (
            overview.broken_count.saturating_sub(totals.failed),
            "answered with an error, such as 404".into(),
            &[],
        ),
    ];
    let mut lines = Vec::new();
    for (total, what, causes) in groups.into_iter().filter(|(total, ..)| *total > 0) {
        lines.push(format!("  {} {what}", counted(total, "URL")));
        for Count { name, place, count, .. } in causes.iter().take(MAX_CAUSES) {
            let place = place.as_ref().map(|place| format!("{place}  ")).unwrap_or_default();
            lines.push(format!("  {:>8}  {place}{name:.200}", number(*count)));
        }
    }
    lines
}

/// The seeds that gave no page. When none did, the headline has named the first.
fn fruitless_seeds(overview: &Overview) -> Vec<String> {
    let line = |(index, seed): (usize, &Record)| match &seed.referrer {
        Some(given) if seed.outcome == Outcome::OutOfScope => Some(format!(
            "  The seed {given} redirects out of scope, to {}; give that as a seed to crawl it",
            seed.url
        )),
        _ => (index > 0 || overview.successes > 0)
            .then(|| format!("  No page came of a seed: {}", seed_problem(seed))),
    };
    overview.fruitless_seeds.iter().take(MAX_CAUSES).enumerate().filter_map(line).collect()
}

fn seed_problem(seed: &Record) -> String {
    match seed.status.filter(|_| seed.outcome == Outcome::Fetched) {
        Some(status) => format!("{} answers with status {status}", seed.url),
        None => format!("{} {}", seed.url, text::outcome(seed)),
    }
}

fn flagged_bodies(overview: &Overview) -> Vec<String> {
    let kinds: [(&[Flag], &str); 9] = [
        (&[Flag::Rendered], "rendered in a browser"),
        (&[Flag::Withheld], "whose body was dropped for noarchive, Content-Signal or Content-Usage"),
        (&[Flag::Rejected], "whose body was dropped for its type or size"),
        (&[Flag::TruncatedLength, Flag::TruncatedTime, Flag::TruncatedDisconnect], "whose body is truncated"),
        (&[Flag::TruncatedStream], "with an endless stream, of which a truncated sample is kept"),
        (&[Flag::Undecodable], "whose body could not be decoded"),
        (&[Flag::ReadInPart], "with more links or text than is read"),
        (&[Flag::LiveStream], "with a live stream, which is left out"),
        (&[Flag::Malformed], "with a manifest, an import map or a playlist that cannot be read"),
    ];
    let line = |(flags, what): (&[Flag], &str)| {
        let count: u64 = flags.iter().filter_map(|flag| overview.flags.get(flag)).sum();
        (count > 0).then(|| format!("  {} {what}", counted(count, "URL")))
    };
    kinds.into_iter().filter_map(line).collect()
}

fn next_steps(summary: &Summary, settings: &Settings) -> Vec<(String, &'static str)> {
    let overview = &summary.overview;
    let ending = summary.ending;
    let is_done = ending == Ending::Finished && overview.successes > 0;
    let is_shared = settings.store.is_some();
    let broke_off =
        [Flag::TruncatedTime, Flag::TruncatedDisconnect].iter().any(|flag| overview.flags.contains_key(flag));
    let would_wait = summary.waiting.iter().any(|host| host.remaining_seconds.is_some());
    let how_to_continue = match ending {
        Ending::Budget if settings.max_time.is_none() => "continues, given a larger budget",
        Ending::Waiting if would_wait => "continues later; a longer --max-wait would wait",
        Ending::Waiting => "continues later",
        _ => "continues",
    };
    let steps = [
        (ending != Ending::Finished, if settings.watch { "crawl --watch" } else { "crawl" }, how_to_continue),
        (is_done && settings.recrawl, "crawl --refresh", "also fetches what is not due yet"),
        (overview.totals.failed > 0 || broke_off, "crawl --retry-failed", "tries again what was given up"),
        (
            overview.statuses.contains_key(&401),
            "crawl --retry-failed --user NAME",
            "asks again for what needs a login",
        ),
        (overview.broken_count > 0, "export --broken", "lists the broken links"),
        (
            is_done && is_shared && summary.mirror.is_some(),
            "rebuild --also DIR...",
            "adds the other workers' pages to the mirror",
        ),
        (is_done && summary.mirror.is_some(), "serve", "browses the mirror"),
        (
            is_done && summary.warc.is_some(),
            if is_shared { "pack -o site.wacz --also DIR..." } else { "pack -o site.wacz" },
            "makes one file to replay",
        ),
        (true, "why URL", "says why a page is missing"),
    ];
    let dir = text::dir_flag(&settings.dir);
    steps
        .into_iter()
        .filter(|(applies, ..)| *applies)
        .map(|(_, command, what)| (format!("frontier {command}{dir}"), what))
        .collect()
}
