//! Prometheus metrics. Every label's values are words of ours, never a host or a URL.

use frontier_crawler::HostState;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::report::facts::StatusFacts;

pub(crate) const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) fn text(facts: &StatusFacts) -> String {
    let status = &facts.status;
    let totals = &status.totals;
    let urls = [
        ("fetched", totals.fetched),
        ("queued", totals.queued),
        ("forbidden", totals.forbidden),
        ("postponed", totals.postponed),
        ("failed", totals.failed),
        ("left-out", totals.left_out),
        ("duplicate", totals.duplicate),
    ];
    let hosts = HostState::ALL.iter().map(|state| (state.as_str(), facts.hosts_that_are(*state)));
    let paces = facts.paces.iter().map(|(source, count)| (source.as_str(), *count));
    let workers = status.workers.iter().filter(|worker| worker.alive).count().max(1);

    let mut all = Registry::with_prefix("frontier");
    all.register("urls", "URLs by where they stand", gauges("state", urls));
    all.register("hosts", "Hosts by what they are doing", gauges("state", hosts));
    all.register("paced_hosts", "Hosts with a queue, by the source of their pause", gauges("source", paces));
    all.register("early_hosts", "Hosts that got a shorter pause than they ask", ConstGauge::new(facts.early));
    all.register("requests", "Requests sent, of every kind", ConstCounter::new(facts.requests));
    all.register(
        "received_bytes",
        "Bytes of bodies, since the latest refresh began",
        ConstCounter::new(totals.bytes),
    );
    all.register(
        "remaining_seconds",
        "How long the known URLs will take",
        ConstGauge::new(status.remaining_seconds),
    );
    all.register("workers", "Processes that are crawling", ConstGauge::new(workers as u64));
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = prometheus_client::encoding::prometheus_text::encode(&mut text, &all);
    text
}

fn gauges<'a>(
    label: &'static str,
    counts: impl IntoIterator<Item = (&'a str, u64)>,
) -> Family<[(&'static str, String); 1], Gauge> {
    let family = Family::<_, Gauge>::default();
    for (word, count) in counts {
        family.get_or_create(&[(label, word.to_owned())]).set(count.cast_signed());
    }
    family
}
