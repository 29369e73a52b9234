//! One host's pages, each on a line: a path, a blank and its HTML. Each is judged, fingerprinted and learned from.
#![no_main]

use std::time::{Duration, SystemTime};

use frontier_judge::{Lead, Learner, Shown, Target, action};
use frontier_links::{Format, Options, Source, find};
use url::Url;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let home: Url = "https://example.org/".parse().unwrap();
    let mut options = Options::default();
    options.fingerprint = true;
    options.served_at = Some(SystemTime::UNIX_EPOCH + Duration::from_secs(1_923_309_012));
    let (mut learner, mut lead, mut referrer) = (Learner::default(), Lead::Unknown, home.clone());
    for line in String::from_utf8_lossy(input).lines() {
        let (path, html) = line.split_once(' ').unwrap_or((line, ""));
        let Some(url) = home.join(path).ok().filter(|url| url.origin() == home.origin()) else { continue };
        action(&url, &[html.into()]);
        let target = Target { url: &url, referrer: Some(referrer.as_str()), lead, is_asset: false };
        learner.on_link(target);
        learner.judge(target);
        let page = find(&Source::new(Format::Html, html.as_bytes(), &url, None), &options).fingerprint;
        lead = learner.learn(target, &page.map_or(Shown::Nothing, Shown::from)).lead(&referrer, &url);
        referrer = url;
    }
    assert!(learner.size() <= 700_000);
});
