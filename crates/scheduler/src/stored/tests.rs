use std::time::{Duration, UNIX_EPOCH};

use super::codec::Stored;
use super::memos::{self, Run};
use crate::model::identity::UrlKey;
use crate::model::job::{Detour, Job, Naming, Task};
use crate::model::robots_file::{RobotsResult, SavedRules};
use crate::model::saved_host::{CookieRounds, SavedHost};
use crate::store::{Batch, MemoryStore, State, Store, versioned};
use crate::{Host, Kind, LinkPath, Outcome, Reason, Report};

/// A sitemap at depth 3, as version 1 wrote it.
const JOB_V1: &[u8] =
    b"\x0chttp://a.b/s\x01\0\0\0\0\0\0\0\x02\x01\x0bhttp://c.d/\x01\x01r\x03\xff\0\x01\0\x02\x01\
    \x01\x01\x09\0\0\0\0\0\0\0\x02xy";

#[test]
fn a_job_and_a_report_of_version_1_are_read_and_gain_only_a_tail() {
    let job = Job::decode(JOB_V1).unwrap();
    assert_eq!((job.url().as_str(), job.fingerprint.0, job.kind()), ("http://a.b/s", 1, Kind::Sitemap));
    assert_eq!(
        (job.site().unwrap().as_str(), job.referrer(), job.data()),
        ("http://c.d/", Some("r"), &b"xy"[..])
    );
    assert_eq!((job.depth, job.priority, job.urgent, job.tries, job.hops), (3, -1, true, 2, 1));
    assert_eq!(job.encode(), [b"\x80\0\x02", JOB_V1, &[0; 7]].concat());

    let bytes = [JOB_V1, b"\x04\x07\x01x\x05\0\x01n"].concat();
    let report = Report::decode(&bytes).unwrap();
    assert_eq!(report.outcome, Outcome::Forbidden { line: 7, rule: "x".into() });
    assert_eq!((report.at, &report.note[..]), (UNIX_EPOCH + Duration::from_secs(5), &b"n"[..]));
    assert_eq!(report.encode(), [b"\x80\0\x02", &bytes[..], &[0; 7]].concat());
}

#[test]
fn a_host_its_rules_and_a_run_of_version_1_are_read() {
    let bytes =
        b"\x05\0\x01\0\x01\0\x02\x03\x04\x05\x06\x01\x07\0\x08\0\x06\x09\x02\x0a\x0b\0\x01\x0c\0\x01\x0d";
    let mut host = SavedHost::decode(bytes).unwrap();
    assert_eq!((host.stats.requests, host.stats.pass, host.pace.stats.asked_ns), (4, 6, 9));
    assert_eq!(
        (host.pace.demand, &host.unused_rules[..]),
        ((Duration::from_secs(8), Reason::RetryAfter), &[13][..])
    );
    assert_eq!(versioned::split(&host.encode()).1[..bytes.len()], bytes[..]);
    host.stats.cookie_rounds = CookieRounds { have_helped: true, futile: 2, setter: Some(7) };
    assert_eq!(SavedHost::decode(&host.encode()).unwrap(), host);

    let rules = SavedRules::decode(b"\x0bhttp://c.d/\x01#\x05\0\x01\x3c\0").unwrap();
    assert_eq!((&rules.file.body[..], rules.file.max_age), (&b"#"[..], Some(Duration::from_secs(60))));
    assert_eq!(SavedRules::decode(&rules.encode()).unwrap(), rules);
    assert_eq!(
        Run::decode(b"\0\x01\0").unwrap(),
        Run { pace_by_domain: false, running: true, unsure_until: None }
    );
}

#[test]
fn all_that_version_2_adds_to_a_job_comes_back() {
    let plain = Job::decode(JOB_V1).unwrap();
    let naming = Naming { also_by: [Host::stored("e.f")].into(), ..Naming::new(plain.url.clone()) };
    for task in [
        Task::Sitemap(Box::new(naming)),
        Task::Deliver(Box::new(RobotsResult::Withheld { at: UNIX_EPOCH })),
        Task::Forward { job: Box::new(plain.clone()), replaces: State::Failed },
    ] {
        let job = Job {
            task,
            path: LinkPath { shapes: [1, 2, 3, 4], repeats: 5, nesting: 6 },
            detour: Some(Box::new(Detour { page: plain.clone(), cookie_set: true })),
            cookie_rounds: 1,
            sets_cookie: true,
            ..plain.clone()
        };
        assert_eq!(Job::decode(&job.encode()).unwrap(), job);
    }
}

#[test]
fn a_newer_record_asks_for_an_upgrade() {
    assert!(Job::decode(&versioned::encode(3, &0_u8)).unwrap_err().to_string().contains("upgrade"));
}

#[test]
fn each_new_crawl_keeps_a_key_of_its_own_and_an_old_one_keeps_its_hash() {
    let [mut one, mut other, mut old] = [(); 3].map(|()| MemoryStore::default());
    let key = memos::url_key(&mut one).unwrap();
    one.commit(Batch { memos: Vec::from_iter(memos::of_url_key(key)), ..Batch::default() }).unwrap();
    assert!(key == memos::url_key(&mut one).unwrap() && key != memos::url_key(&mut other).unwrap());

    old.commit(Batch { memos: vec![(memos::RUN.into(), vec![0; 3])], ..Batch::default() }).unwrap();
    assert!(memos::url_key(&mut old).unwrap() == UrlKey::Unkeyed);
    assert_eq!(UrlKey::Unkeyed.of_identity("").0, 0x2d06_8005_38d3_94c2);
}
