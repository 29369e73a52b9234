//! Plots as inline SVG. Shapes stretch with the page, and labels are HTML so that they do not.

use frontier_crawler::Moment;
use maud::{Markup, html};

use super::labels::time;
use crate::output::text::{self, counted, number};

/// The most bars in a plot, as many as read at a glance. The last one sums up the rest.
const MAX_BARS: usize = 8;
/// The steps between the lines of the progress plot.
const STEPS: u64 = 4;
/// The width and height of the progress plot, in SVG's units.
const SIDE: f64 = 1000.0;

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) count: u64,
    /// Drawn as a faint continuation.
    pub(super) queued: u64,
    /// A class of the style sheet.
    pub(super) tone: &'static str,
}

impl Bar {
    pub(super) fn new(label: String, count: u64) -> Self {
        Self { label, count, queued: 0, tone: "plain" }
    }
}

pub(super) fn bars(mut bars: Vec<Bar>) -> Markup {
    if bars.len() > MAX_BARS {
        let rest = bars.split_off(MAX_BARS - 1);
        bars.push(Bar::new("others".into(), rest.iter().map(|bar| bar.count).sum()));
    }
    let longest = bars.iter().map(|bar| bar.count + bar.queued).fold(1, u64::max);
    // The smallest count must still show.
    let width =
        |count: u64| format!("{:.1}%", (100.0 * count as f64 / longest as f64).max(count.min(1) as f64));
    html! {
        @if bars.is_empty() { p.note { "None yet." } }
        ul.bars {
            @for bar in &bars {
                li {
                    bdi { (bar.label) }
                    span { (number(bar.count)) @if bar.queued > 0 { span.note { " + " (number(bar.queued)) " queued" } } }
                    svg class=(bar.tone) aria-hidden="true" {
                        @if bar.queued > 0 { rect.faint width=(width(bar.count + bar.queued)) height="100%" rx="3" {} }
                        rect width=(width(bar.count)) height="100%" rx="3" {}
                    }
                }
            }
        }
    }
}

/// The least round number that, taken [`STEPS`] times, reaches `most`.
fn round_step(most: u64) -> u64 {
    let least = most.div_ceil(STEPS).max(1);
    let unit = 10_u64.pow(least.ilog10());
    least.div_ceil(unit) * unit
}

/// URLs fetched, over time.
pub(super) fn progress(moments: &[Moment]) -> Markup {
    let (Some(first), Some(last)) = (moments.first(), moments.last()) else {
        return html! { p.note { "Nothing has been fetched yet." } };
    };
    let start = first.unix_millis;
    let millis = last.unix_millis - start;
    let step = round_step(last.fetched);
    let mut line = format!("M0 {SIDE}");
    for moment in moments {
        let x = SIDE * (moment.unix_millis - start) as f64 / millis.max(1) as f64;
        let y = SIDE - SIDE * moment.fetched as f64 / (step * STEPS) as f64;
        line += &format!("H{x:.1}V{y:.1}");
    }
    line += &format!("H{SIDE}");
    let format = if time(start, "%F") == time(start + millis, "%F") { "%T" } else { "%b %-d, %R" };
    let caption = format!(
        "{} fetched in {}, from {} UTC",
        counted(last.fetched, "URL"),
        text::duration(millis as f64 / 1000.0),
        time(start, "%F %T")
    );
    html! {
        figure.progress {
            div.counts { @for level in (0..=STEPS).rev() { span { (number(level * step)) } } }
            svg.plain viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" role="img" aria-label=(caption) {
                @for level in 0..=STEPS { path.grid d={ "M0 " (SIDE * level as f64 / STEPS as f64) "H" (SIDE) } {} }
                path.faint d={ (line) "V" (SIDE) "Z" } {}
                path.line d=(line) {}
            }
            div.times { @for half in 0..=2 { span { (time(start + millis * half / 2, format)) } } }
            figcaption.note { (caption) "." }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scale_is_round_and_reaches_the_count() {
        assert_eq!(
            [0, 1, 5, 40, 41, 1234, 1_000_000].map(super::round_step),
            [1, 1, 2, 10, 20, 400, 300_000]
        );
    }
}
