//! How fresh copies stay under four schedules that get the same number of requests, on a fake clock.
//!
//! Pages change at random, at rates spread evenly in the logarithm from once a year to 24 times a day.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use fastrand::Rng;
use frontier_scheduler::{ChangeRate, RevisitLimits, VisitRates};

const PAGES: usize = 100_000;
const DAYS: f64 = 90.0;
const DAY: f64 = 86_400.0;
/// The default limits of an interval, in days. Nutch's schedule gets them too.
const MIN: f64 = 0.5;
const MAX: f64 = 30.0;

/// A page's changes a day, and how far into its first interval it starts.
struct Page {
    rate: f64,
    phase: f64,
}

#[derive(Default)]
struct Score {
    requests: f64,
    fresh_days: f64,
}

impl Score {
    /// Counts the time that a copy made at `from` is expected to stay fresh, until `to`.
    fn keep(&mut self, page: &Page, from: f64, to: f64) {
        self.fresh_days += -(-page.rate * (to.min(DAYS) - from)).exp_m1() / page.rate;
        self.requests += f64::from(to < DAYS);
    }

    fn share(&self) -> f64 {
        self.fresh_days / DAYS / PAGES as f64
    }
}

fn has_changed(page: &Page, days: f64, dice: &mut Rng) -> bool {
    dice.f64() > (-page.rate * days).exp()
}

/// The host answers `pace` requests a day, in the order in which they fall due. The rates are fitted to it twice a day.
fn ours(pages: &[Page], pace: f64) -> Score {
    let limits = RevisitLimits::default();
    let mut dice = Rng::with_seed(2);
    let mut score = Score::default();
    let mut learned = vec![ChangeRate::default(); pages.len()];
    let mut visited = vec![0.0; pages.len()];
    let mut now = 0.0_f64;
    for round in 1..=(DAYS / MIN) as u32 {
        let end = f64::from(round) * MIN;
        let changes: Vec<f64> = learned.iter().map(|it| it.per_second(limits)).collect();
        let rates = VisitRates::fit(&changes, pace / DAY, limits);
        let due = |page: usize| visited[page] + rates.interval(changes[page]).as_secs_f64() / DAY;
        let mut queue: BinaryHeap<_> =
            (0..pages.len()).map(|page| Reverse((due(page).to_bits(), page))).collect();
        while let Some(Reverse((due, page))) = queue.pop()
            && f64::from_bits(due).max(now) + pace.recip() < end
        {
            now = f64::from_bits(due).max(now) + pace.recip();
            let days = now - visited[page];
            score.keep(&pages[page], visited[page], now);
            learned[page]
                .observe(Duration::from_secs_f64(days * DAY), has_changed(&pages[page], days, &mut dice));
            visited[page] = now;
        }
    }
    pages.iter().zip(visited).for_each(|(page, last)| score.keep(page, last, DAYS));
    score
}

fn equal(pages: &[Page], interval: f64) -> Score {
    let mut score = Score::default();
    for page in pages {
        // Each page gets one of the two whole numbers of visits that are nearest, evenly spaced.
        let spans = (DAYS / interval + page.phase).floor().max(1.0);
        (0..spans as u32)
            .map(f64::from)
            .for_each(|n| score.keep(page, DAYS * n / spans, DAYS * (n + 1.0) / spans));
    }
    score
}

/// The interval times 0.8 after a change, and times 1.4 otherwise. `stretch` slows all of it to fit the requests.
fn nutch(pages: &[Page], stretch: f64) -> Score {
    let mut dice = Rng::with_seed(3);
    let mut score = Score::default();
    for page in pages {
        let (mut now, mut interval) = (0.0, 2.0 * (0.5 + page.phase));
        while now < DAYS {
            let days = interval * stretch;
            score.keep(page, now, now + days);
            now += days;
            interval =
                (interval * if has_changed(page, days, &mut dice) { 0.8 } else { 1.4 }).clamp(MIN, MAX);
        }
    }
    score
}

/// Knows the true rates, and has no limits: a page gets evenly spaced visits for as long as one more gains `price`.
fn optimum(pages: &[Page], price: f64) -> Score {
    let mut score = Score::default();
    for page in pages {
        let fresh = |spans: f64| -spans * (-page.rate * DAYS / spans).exp_m1() / page.rate;
        let mut spans = 1.0;
        while fresh(spans + 1.0) - fresh(spans) > price {
            spans += 1.0;
        }
        score.requests += spans - 1.0;
        score.fresh_days += fresh(spans);
    }
    score
}

/// The run that takes this many requests. A higher setting takes fewer.
fn with_requests(requests: f64, run: impl Fn(f64) -> Score) -> Score {
    let (mut low, mut high) = (1e-3_f64, 100.0_f64);
    for _ in 0..16 {
        let middle = (low * high).sqrt();
        if run(middle).requests > requests { low = middle } else { high = middle }
    }
    run(low)
}

fn main() {
    let mut dice = Rng::with_seed(1);
    let page = |_| Page { rate: (24.0_f64 * 365.0).powf(dice.f64()) / 365.0, phase: dice.f64() };
    let pages: Vec<Page> = (0..PAGES).map(page).collect();
    println!(
        "| The host's pace | Requests | Ours | Equal interval | Nutch | Optimum | Ours of the optimum |"
    );
    println!("|---|---|---|---|---|---|---|");
    for pace in [10_000.0, 20_000.0, 43_200.0, 86_400.0, 172_800.0] {
        let ours = ours(&pages, pace);
        let [equal, nutch, optimum] = [equal, nutch, optimum].map(|schedule| {
            with_requests(ours.requests, |setting| schedule(&pages, setting)).share() * 100.0
        });
        let (millions, ours) = (ours.requests / 1e6, ours.share() * 100.0);
        let share = ours / optimum * 100.0;
        println!(
            "| {pace} a day | {millions:.2} million | {ours:.1}% | {equal:.1}% | {nutch:.1}% | {optimum:.1}% | {share:.1}% |"
        );
    }
}
