//! The report: one HTML page that needs no script and makes no request.

mod facts;
mod plots;
mod tables;

pub(crate) use facts::{Results, Standing};
use frontier_crawler::{Change, Overview};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plots::Bar;
use sha2::{Digest, Sha256};

use crate::text::{self, counted, number, printable};

const STYLE: &str = include_str!("style.css");
const MAX_SHOWN_CHARS: usize = 200;

/// The Content-Security-Policy: its own style sheet, and nothing else.
pub(crate) fn policy() -> String {
    let hash = data_encoding::BASE64.encode(&Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'none'"
    )
}

/// `refresh` is the seconds between the reloads of a live page.
pub(crate) fn page(standing: &Standing, results: &Results, refresh: Option<u16>) -> String {
    let (status, overview) = (&standing.status, &results.overview);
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
                        "Crawled as " code { (foreign(&overview.user_agent)) } ". URLs counted at "
                        (results.counted_at.strftime("%F %T UTC")) "."
                        @if let Some(seconds) = refresh { " This page reloads every " (seconds) " s until the run ends." }
                    }
                }
                main {
                    (totals(standing))
                    section { h2 { "Progress" } (outlook(standing)) (plots::progress(&overview.progress)) }
                    div.columns {
                        section { h2 { "Statuses" } (plots::bars(statuses(overview))) }
                        section { h2 { "Media types" } (plots::bars(media_types(overview))) }
                        section { h2 { "Requests by host" } (plots::bars(hosts(standing))) }
                    }
                    section #hosts { h2 { "Pauses asked for and measured" } (tables::hosts(standing)) }
                    section #broken { h2 { "Broken links" } (tables::broken(results)) }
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

/// Text from the web, with its control characters spelt out and its length bounded.
fn foreign(text: &str) -> String {
    let text = printable(text);
    let cut = text.char_indices().nth(MAX_SHOWN_CHARS).map(|(end, _)| format!("{}…", &text[..end]));
    cut.unwrap_or_else(|| text.into_owned())
}

fn time(unix_millis: u64, format: &str) -> String {
    let time = Timestamp::from_millisecond(unix_millis.cast_signed()).unwrap_or_default();
    time.strftime(format).to_string()
}

fn totals(standing: &Standing) -> Markup {
    let totals = &standing.status.totals;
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

fn outlook(standing: &Standing) -> Markup {
    html! {
        p {
            (counted(standing.requests, "request")) " sent, and " (counted(standing.host_count(), "host")) " known."
            @if let Some(slowest) = &standing.slowest {
                " Time to finish the known URLs: " strong { (text::span(standing.status.remaining_seconds)) }
                ". Slowest is " (text::outlook(slowest)) "."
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
    overview.media_types.iter().map(|kind| Bar::new(foreign(&kind.name), kind.count)).collect()
}

fn hosts(standing: &Standing) -> Vec<Bar> {
    let bar = |host: &frontier_crawler::Host| Bar {
        queued: host.queued,
        ..Bar::new(foreign(&host.host), host.requests)
    };
    standing.busiest.iter().map(bar).collect()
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
