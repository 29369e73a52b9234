//! The page and its sections.

use frontier_crawler::{Change, Overview};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::facts::{StatusFacts, UrlFacts};
use super::labels::untrusted;
use super::plots::{self, Bar};
use super::tables;
use crate::output::text::{self, counted, number};

const STYLE: &str = include_str!("style.css");

/// The Content-Security-Policy: its own style sheet, and nothing else.
pub(crate) fn policy() -> String {
    let hash = data_encoding::BASE64.encode(&Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'none'"
    )
}

/// `refresh` is the seconds between the reloads of a live page.
pub(crate) fn html(facts: &StatusFacts, urls: &UrlFacts, refresh: Option<u16>) -> String {
    let status = &facts.status;
    let overview = &urls.overview;
    let state = text::state(status);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy());
                meta http-equiv="X-DNS-Prefetch-Control" content="off";
                meta name="referrer" content="no-referrer";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "Crawl report: " (text::totals(&status.totals)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { "Crawl report " span.badge.good[state != "Stopped"] { (state) } }
                    p.note {
                        "Crawled as " code { (untrusted(&overview.user_agent)) } ". URLs counted at "
                        (urls.counted_at.strftime("%F %T UTC")) "."
                        @if let Some(seconds) = refresh { " This page reloads every " (seconds) " s until the run ends." }
                    }
                }
                main {
                    (totals(facts))
                    section { h2 { "Progress" } (time_left(facts)) (plots::progress(&overview.progress)) }
                    div.columns {
                        section { h2 { "Statuses" } (plots::bars(statuses(overview))) }
                        section { h2 { "Media types" } (plots::bars(media_types(overview))) }
                        section { h2 { "Requests by host" } (plots::bars(hosts(facts))) }
                    }
                    section #hosts { h2 { "Pauses asked for and measured" } (tables::hosts(facts)) }
                    section #broken { h2 { "Broken links" } (tables::broken(urls)) }
                    section #rules { h2 { "Rules that kept most out" } (tables::rules(overview)) }
                    section #omissions { h2 { "Left out, and why" } (tables::omissions(overview, &status.excluded)) }
                    @if !overview.changes.is_empty() {
                        section #changes { h2 { "The latest refresh" } (changes(overview)) }
                    }
                }
                footer.note { "frontier " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string() + "\n"
}

fn totals(facts: &StatusFacts) -> Markup {
    let totals = &facts.status.totals;
    let tiles = [
        ("Fetched", number(totals.fetched)),
        ("Queued", number(totals.queued + totals.postponed)),
        ("Forbidden", number(totals.forbidden)),
        ("Failed", number(totals.failed)),
        ("Left out", number(totals.left_out + totals.duplicate)),
        ("Received", text::size(totals.bytes)),
    ];
    html! { dl #totals { @for (name, value) in tiles { div { dt { (name) } dd { (value) } } } } }
}

fn time_left(facts: &StatusFacts) -> Markup {
    html! {
        p {
            (counted(facts.requests, "request")) " sent, and " (counted(facts.host_count(), "host")) " known."
            @if let Some(slowest) = &facts.slowest {
                " Time to finish the known URLs: " strong { (text::duration(facts.status.remaining_seconds)) }
                ". Slowest is " (text::time_left(slowest)) "."
            }
        }
    }
}

fn statuses(overview: &Overview) -> Vec<Bar> {
    let bar = |(&status, &count): (&u16, &u64)| {
        let phrase = hyper::StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
        let tone = match status {
            200..300 | 304 => "good",
            300..400 => "plain",
            400..500 => "warn",
            _ => "bad",
        };
        Bar { tone, ..Bar::new(format!("{status} {}", phrase.unwrap_or_default()), count) }
    };
    let mut bars: Vec<_> = overview.statuses.iter().map(bar).collect();
    bars.sort_by_key(|bar| std::cmp::Reverse(bar.count));
    bars
}

fn media_types(overview: &Overview) -> Vec<Bar> {
    overview.media_types.iter().map(|kind| Bar::new(untrusted(&kind.name), kind.count)).collect()
}

fn hosts(facts: &StatusFacts) -> Vec<Bar> {
    let bar = |host: &frontier_crawler::Host| Bar {
        queued: host.queued,
        ..Bar::new(untrusted(&host.host), host.requests)
    };
    facts.busiest.iter().map(bar).collect()
}

fn changes(overview: &Overview) -> Markup {
    let count = |change: &Change| overview.changes.get(change).copied().unwrap_or_default();
    html! {
        (plots::bars(Change::ALL.iter().map(|change| Bar::new(change.to_string(), count(change))).collect()))
        @if !overview.gone.is_empty() {
            h3 { "Gone, with their copies kept" }
            ul { @for page in &overview.gone { li { (tables::link(&page.url)) } } }
            (tables::more(count(&Change::Gone), overview.gone.len(), "frontier export"))
        }
    }
}
