//! The report's tables.

use frontier_crawler::{Count, Host, Overview, Record, Url};
use maud::{Markup, html};

use super::facts::{StatusFacts, UrlFacts, is_early};
use super::labels::untrusted;
use crate::output::text::{self, counted, is_reservation, number};

/// The longest URL that becomes a link, so that no site can swell the page.
const MAX_LINK_BYTES: usize = 2000;

/// A link if it is a URL of the web, and otherwise text.
pub(super) fn link(text: &str) -> Markup {
    let is_fit = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_LINK_BYTES;
    match Url::parse(text).ok().filter(is_fit) {
        Some(url) => html! { a href=(url) rel="nofollow noreferrer" { (untrusted(text)) } },
        None => html! { bdi { (untrusted(text)) } },
    }
}

/// Says how many rows did not fit, and which command has them.
pub(super) fn more(all: u64, shown: usize, command: &str) -> Markup {
    let rest = all.saturating_sub(shown as u64);
    html! { @if rest > 0 { p.note { "And " (number(rest)) " more; " code { (command) } " lists them." } } }
}

/// Each cell names its column, for screens so narrow that a row becomes a card.
fn table<const N: usize>(class: &str, columns: [&str; N], rows: impl Iterator<Item = [Markup; N]>) -> Markup {
    html! {
        table class=(class) {
            thead { tr { @for column in columns { th scope="col" { (column) } } } }
            tbody {
                @for row in rows {
                    tr { @for (column, cell) in columns.iter().zip(row) { td data-name=(column) { div { (cell) } } } }
                }
            }
        }
    }
}

/// A pause to the millisecond, while that matters.
fn pause(seconds: f64) -> String {
    if seconds < 3600.0 { format!("{} s", text::decimal(seconds)) } else { text::duration(seconds) }
}

fn host_row(host: &Host) -> [Markup; 7] {
    let asks = host.asked_seconds > 0.0;
    [
        html! { strong { (untrusted(&host.host)) } },
        html! { (number(host.requests)) },
        html! { (number(host.queued)) },
        html! { @if asks { (pause(host.asked_seconds)) } @else { span.note { "none" } } },
        html! {
            @match host.shortest_gap_seconds {
                Some(gap) if is_early(host) => { (pause(gap)) " " span.badge.bad { "too short" } }
                Some(gap) => { (pause(gap)) @if asks { " " span.badge.good { "kept" } } }
                None => span.note { "not measured" },
            }
        },
        html! { (text::pace(host)) },
        html! { (host.state) @if text::is_waiting(host) { div.note { (untrusted(&text::wait_reason(host))) } } },
    ]
}

pub(super) fn hosts(facts: &StatusFacts) -> Markup {
    let hosts = &facts.status.hosts;
    let columns = ["Host", "Requests", "Queued", "Asked for", "Shortest measured", "Pace now", "State"];
    html! {
        p {
            @if facts.early > 0 {
                strong.bad { "Too short a pause was measured on " (counted(facts.early, "host")) ". " }
            } @else if facts.measured > 0 && !facts.is_narrowed {
                strong { "No request came sooner than robots.txt asks. " }
            }
            span.note {
                "The crawler measures each pause from the end of an answer to its next request, "
                "since the host's robots.txt last changed what it asks for."
            }
        }
        (table("hosts", columns, hosts.iter().map(host_row)))
        @if !facts.is_narrowed { (more(facts.host_count(), hosts.len(), "frontier status --json")) }
    }
}

pub(super) fn broken(UrlFacts { overview, titles, .. }: &UrlFacts) -> Markup {
    let titled = |url: &str, title: Option<&String>| {
        html! { (link(url)) @if let Some(title) = title { div.note { bdi { (untrusted(title)) } } } }
    };
    let row = |record: &Record| {
        [
            titled(&record.url, record.title.as_ref()),
            html! {
                @if let Some(status) = record.status { span.badge.warn[status < 500].bad[status >= 500] { (status) } " " }
                @if let Some(reason) = &record.reason { bdi { (untrusted(reason)) } }
            },
            match &record.referrer {
                Some(page) => titled(page, titles.get(page).and_then(Option::as_ref)),
                None => html! { span.note { "a seed" } },
            },
        ]
    };
    html! {
        @if overview.broken.is_empty() { p.note { "None found." } } @else {
            (table("broken", ["Link", "Answer", "First found on"], overview.broken.iter().map(row)))
            (more(overview.broken_count, overview.broken.len(), "frontier export --broken"))
        }
    }
}

pub(super) fn rules(overview: &Overview) -> Markup {
    let row = |rule: &Count| {
        let file = if is_reservation(&rule.name) { ".well-known/tdmrep.json" } else { "robots.txt" };
        [
            html! { (number(rule.count)) },
            html! { code { (untrusted(&rule.name)) } },
            html! { @if let Some(site) = &rule.place { (link(&format!("{site}/{file}"))) } },
        ]
    };
    html! {
        @if overview.rules.is_empty() { p.note { "robots.txt forbids none of the URLs that were found." } } @else {
            p.note {
                "robots.txt forbids " (counted(overview.totals.forbidden, "URL"))
                @if overview.forbidden_assets > 0 { ", " (counted(overview.forbidden_assets, "asset")) " among them" } "."
            }
            (table("counts", ["URLs", "Rule", "In"], overview.rules.iter().map(row)))
        }
    }
}

pub(super) fn omissions(overview: &Overview, excluded: &[String]) -> Markup {
    let row = |count: u64, what: &str, why: Markup| [html! { (number(count)) }, html! { (what) }, why];
    let mut rows = Vec::new();
    for (what, causes) in [
        ("Out of scope", &overview.out_of_scope),
        ("A trap", &overview.traps),
        ("Set aside, a request saved for each", &overview.learned),
        ("Failed or put off", &overview.failures),
    ] {
        rows.extend(causes.iter().map(|Count { name, place, count, .. }| {
            let why = html! { bdi { (untrusted(name)) } @if let Some(place) = place { div { code { (untrusted(place)) } } } };
            row(*count, what, why)
        }));
    }
    if overview.totals.duplicate > overview.learned_duplicates {
        rows.push(row(
            overview.totals.duplicate - overview.learned_duplicates,
            "A duplicate",
            html! { "by a session parameter, Clean-param or Host in robots.txt" },
        ));
    }
    rows.extend(
        overview
            .flags
            .iter()
            .map(|(flag, count)| row(*count, "Fetched, but flagged", html! { code { (flag) } })),
    );
    html! {
        @if rows.is_empty() { p.note { "Nothing else was left out." } } @else {
            (table("counts", ["URLs", "What", "Why"], rows.into_iter()))
        }
        @for pattern in excluded { p.note { "The operator has excluded " code { (untrusted(pattern)) } "." } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_urls_of_the_web_become_links() {
        assert!(link("https://site.test/?a&b").0.starts_with("<a href=\"https://site.test/?a&amp;b\""));
        let long = format!("http://site.test/{}", "a".repeat(MAX_LINK_BYTES));
        for text in [
            "javascript:alert(1)",
            " JAVASCRIPT://site.test/%0aalert(1)",
            "data:text/html,x",
            "file:///",
            "<a>",
            &long,
        ] {
            assert!(!link(text).0.contains("<a"), "{text}");
        }
    }
}
