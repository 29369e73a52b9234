//! A robots.txt, whose first line is also a URL to check and a page's rules.
#![no_main]

use std::time::{Duration, SystemTime};

use frontier_robots::{PageRules, Purpose, Robots, Usage, is_robots_txt, lint, token};
use frontier_scheduler::{Host, identity};
use url::Url;

const TOKENS: &[&str] = &["frontierbot"];

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let text = String::from_utf8_lossy(file);
    let first = text.lines().next().unwrap_or_default();
    let robots = Robots::parse(file, TOKENS);
    assert!(robots.check_str("/robots.txt").allowed());
    let verdict = robots.check_str(first);
    // What is no URL is not allowed, by no line.
    assert!(
        verdict.allowed() || !first.starts_with('/') || verdict.line().is_some() && verdict.rule().is_some()
    );
    let _ = robots.check_purpose(first, Purpose::Search);
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(file.len() as u64 * 997);
    assert!(robots.until_visit(now) <= Duration::from_secs(86_400));
    let _ = (robots.request_interval(now), robots.signals(first), robots.ignores_param(first, "ref"));
    assert!(lint(file).iter().all(|finding| !finding.message.contains(char::is_control)));

    let mut rules = PageRules::default();
    rules.add_header(first, TOKENS);
    rules.add_meta("robots", first, TOKENS);
    let mut usage = Usage::default();
    usage.add_header(first);
    let _ = (usage.permits(Purpose::AiTrain), token(first), is_robots_txt(first.as_bytes()));

    let url = Url::parse("http://example.org/").and_then(|base| base.join(first));
    if let Some(url) = url.ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        assert_eq!(robots.check(&url).allowed(), robots.check_str(url.as_str()).allowed());
        check_identity(url);
    }
});

fn check_identity(mut url: Url) {
    let _ = (Host::of(&url), Host::domain_of(&url));
    let before = identity(&url);
    url.set_fragment(Some("top"));
    assert_eq!(identity(&url), before);
}
