//! Pauses, failures, budgets and the order of a host's queue.

use std::time::Duration;

use super::log::Answer;
use super::script::{link, numbered, page, redirect, rules, scripted, site};
use super::{DAY, HOUR, MILLI, MINUTE, SECOND};
use crate::model::link::Link;
use crate::model::policy::Policy;
use crate::{Ending, FailureKind, Outcome};

fn no_delay() -> Policy {
    Policy { delay: Duration::ZERO, ..Policy::default() }
}

#[test]
fn the_pause_is_the_longest_of_ours_and_the_sites() {
    for (delay, lines, pause) in [
        (3000, "Crawl-delay: 2.5", 3.0),
        (1000, "Crawl-delay: 2.5", 2.5),
        (0, "Crawl-delay: 2\nRequest-rate: 1/7", 7.0),
        (0, "Crawl-delay: 500000", 500_000.0),
        (0, "", 0.0),
    ] {
        let mut sim = site(Policy { delay: MILLI * delay, ..Policy::default() }, lines, 3);
        sim.finish();
        assert!(sim.pauses("").iter().all(|each| *each == pause), "{lines}: {:?}", sim.pauses(""));
    }
}

#[test]
fn a_slow_answer_lengthens_the_pause_up_to_thirty_seconds() {
    for (took, pause) in [(4, 8.0), (100, 30.0)] {
        let mut sim = site(Policy::default(), "", 1);
        let mut quick = sim.servers;
        sim.servers = Box::new(move |url, time| (quick(url, time).0, SECOND * took));
        sim.finish();
        assert_eq!(sim.pauses(""), [pause]);
    }
}

#[test]
fn schemes_ports_and_www_share_a_pace_and_so_does_a_domain_if_asked() {
    for (pace_by_domain, part) in [(false, "/p"), (true, "")] {
        let seeds = ["p.test/", "https://p.test/", "p.test:81/", "sub.p.test/"];
        let mut sim = scripted(Policy { pace_by_domain, ..Policy::default() }, &seeds, |_| None);
        sim.finish();
        assert!(sim.pauses(part).iter().all(|pause| *pause == 1.0));
        assert_eq!(sim.starts("sub.")[0] == 0, !pace_by_domain);
    }
    let mut sim = scripted(Policy::default(), &["a.test/", "www.a.test/"], |_| None);
    sim.finish();
    assert_eq!(sim.pauses(""), [1.0; 3]);
}

#[test]
fn requests_overlap_only_while_the_host_has_no_pause() {
    for (lines, most) in [("", 4), ("Crawl-delay: 0.01", 1)] {
        let mut sim = site(Policy { per_host: 4, ..no_delay() }, lines, 20);
        sim.finish();
        let open_at = |time| sim.log.exchanges.iter().filter(|it| (it.start..it.end).contains(&time)).count();
        assert_eq!(sim.log.exchanges.iter().map(|exchange| open_at(exchange.start)).max(), Some(most));
    }
}

#[test]
fn back_off_doubles_up_to_two_minutes_and_eases_off() {
    let mut sim =
        scripted(Policy { retries: 20, ..no_delay() }, &["a.test/"], |ask| match (ask.url, ask.before) {
            ("a.test/", 0..8) => Some(Answer::Busy(None)),
            ("a.test/", _) => Some(Answer::Page(numbered("a.test", 7))),
            _ => None,
        });
    sim.finish();
    let (up, down) =
        ([0.0, 1.0, 2.25, 5.0, 11.0, 25.0, 57.0, 120.0, 120.0], [57.0, 25.0, 11.0, 5.0, 2.25, 1.0, 0.0]);
    assert_eq!(sim.pauses(""), [&up[..], &down[..]].concat());
}

#[test]
fn retry_after_holds_the_whole_host_through_a_kill() {
    let mut sim = scripted(Policy::default(), &["a.test/1", "https://www.a.test/2"], |ask| {
        (ask.url == "a.test/1" && ask.before == 0).then_some(Answer::Busy(Some(HOUR)))
    });
    sim.run_for(SECOND * 2);
    sim.kill(0);
    sim.finish();
    assert_eq!(sim.pauses("")[1], 3600.0);
}

#[test]
fn a_redirect_waits_its_turn_on_the_host_it_goes_to() {
    let mut sim = scripted(Policy::default(), &["a.test/", "b.test/"], |ask| match ask.url {
        "a.test/" => Some(redirect("b.test/new")),
        "b.test/robots.txt" => Some(rules("Crawl-delay: 20")),
        _ => None,
    });
    sim.finish();
    assert_eq!((sim.pauses("b.test"), sim.starts("/new")), (vec![20.0, 20.0], vec![20]));
}

#[test]
fn a_clean_stop_keeps_the_deadline_and_a_kill_costs_one_full_pause() {
    for (clean, second) in [(true, 200), (false, 250)] {
        let mut sim = site(Policy::default(), "Crawl-delay: 100", 2);
        sim.run_for(SECOND * 150);
        if clean {
            sim.stop()
        } else {
            sim.kill(0)
        }
        sim.finish();
        assert_eq!((sim.starts("/1"), sim.starts("/2")), (vec![100], vec![second]));
    }
}

#[test]
fn a_run_ends_when_all_work_is_too_far_away_and_later_runs_carry_on() {
    for lines in ["Crawl-delay: 3000", "Crawl-delay: 90000", "Visit-time: 0400-0500"] {
        let mut sim = site(Policy { max_wait: Some(MINUTE * 5), ..Policy::default() }, lines, 2);
        assert_eq!((sim.finish(), sim.time.as_secs()), (Ending::Waiting, 0));
        let runs = (0..100).take_while(|_| {
            sim.time += HOUR;
            sim.finish() == Ending::Waiting
        });
        assert!(runs.count() < 100, "{lines}");
        assert_eq!((sim.starts("/1").len(), sim.starts("/2").len()), (1, 1));
    }
}

#[test]
fn a_slow_host_holds_up_no_other() {
    let mut sim = scripted(Policy { concurrency: 1, ..Policy::default() }, &[], |ask| {
        (ask.url == "b.test/robots.txt").then(|| rules("Crawl-delay: 3600"))
    });
    sim.seeds = [numbered("b.test", 2000), numbered("a.test", 50)].concat();
    sim.run_for(MINUTE);
    assert_eq!(sim.pauses("a.test"), [1.0; 50]);
}

#[test]
fn more_slow_hosts_than_slots_hold_up_no_quick_one() {
    let mut sim =
        scripted(Policy { concurrency: 8, per_address_rate: Some(0), ..Policy::default() }, &[], |_| None);
    let mut quick = sim.servers;
    let took = |url: &url::Url| if url.as_str().contains("slow") { SECOND * 30 } else { MILLI * 100 };
    sim.servers = Box::new(move |url, time| (quick(url, time).0, took(url)));
    sim.seeds = numbered("a.test", 200);
    sim.run_for(SECOND * 2);
    (0..40).for_each(|host| sim.add(&format!("slow{host}.test/")));
    sim.finish();
    assert_eq!(sim.pauses("a.test"), [1.0; 200]);
    assert_eq!(sim.starts("slow").len(), 80);
}

#[test]
fn one_failing_url_costs_a_healthy_host_seconds() {
    let mut sim = scripted(no_delay(), &[], |ask| (ask.url == "a.test/3").then_some(Answer::Busy(None)));
    sim.seeds = numbered("a.test", 20);
    sim.finish();
    assert_eq!(sim.starts("/3").len(), 4);
    assert!(sim.pauses("").iter().sum::<f64>() <= 4.0, "{:?}", sim.pauses(""));
}

#[test]
fn a_run_of_failing_urls_does_not_keep_the_healthy_ones_waiting() {
    for (broken, as_assets) in [(2, false), (3, false), (4, false), (4, true), (6, true)] {
        let mut sim = scripted(Policy::default(), &["a.test/"], move |ask| {
            let bad = numbered("a.test/bad", broken).into_iter();
            let bad = bad.map(|link| if as_assets { Link::asset(link.url) } else { link });
            match ask.url {
                "a.test/" => Some(Answer::Page(bad.chain(numbered("a.test/good", 30)).collect())),
                url => url.contains("bad").then_some(Answer::Busy(None)),
            }
        });
        sim.finish();
        let (good, requests) = (sim.starts("good"), sim.requests());
        assert!(good[29] < if broken > 4 { 400 } else { 130 }, "{good:?}");
        // Three failures in a row bring a check of the seed, and its good answer one early retry.
        let before_good = 2 + broken + if broken < 3 { 0 } else { 2 };
        assert_eq!(requests.split(' ').position(|url| url.contains("good")), Some(before_good), "{requests}");
        assert_eq!(sim.starts("bad").len(), broken * 4);
    }
}

#[test]
fn a_ten_minute_outage_costs_no_url() {
    for (retries, kind) in [(0, FailureKind::Unreachable), (3, FailureKind::NoSuchName)] {
        let mut sim = scripted(Policy { retries, ..Policy::default() }, &[], move |ask| match ask.url {
            _ if (SECOND * 3..SECOND * 603).contains(&ask.time) => Some(Answer::None(kind)),
            "a.test/2" => Some(page(&["new.test/"])),
            _ => None,
        });
        sim.seeds = [numbered("a.test", 9), numbered("b.test", 9)].concat();
        assert_eq!(sim.finish(), Ending::Finished);
        let reports = sim.reports();
        assert_eq!(reports.iter().filter(|it| matches!(it.outcome, Outcome::Fetched { .. })).count(), 19);
    }
}

#[test]
fn after_an_hour_of_outage_tries_count_again() {
    let down = Some(Answer::None(FailureKind::Unreachable));
    let mut sim = scripted(Policy::default(), &["a.test/", "b.test/"], move |ask| {
        down.clone().filter(|_| ask.time > SECOND)
    });
    assert_eq!(sim.finish(), Ending::Finished);
    assert!((HOUR..HOUR + MINUTE * 15).contains(&sim.time), "{:?}", sim.time);
    assert!(matches!(sim.outcome("a.test/"), Some(Outcome::Failed { .. })));
}

#[test]
fn budgets_are_exact_last_over_runs_and_leave_the_rest_queued() {
    let wide = Policy { per_host: 8, ..no_delay() };
    for (policy, pages) in [
        (Policy { max_pages: Some(7), ..wide.clone() }, 7),
        (Policy { max_pages_per_host: Some(3), ..wide }, 6),
        // Bytes are known only afterwards, so the request that is already out goes over.
        (Policy { max_bytes: Some(900), concurrency: 1, ..Policy::default() }, 8),
    ] {
        let mut sim = scripted(policy, &[], |_| None);
        sim.seeds = [numbered("a.test", 20), numbered("b.test", 20)].concat();
        assert_eq!([sim.finish(), sim.finish()], [Ending::Budget; 2]);
        assert_eq!(sim.reports().len(), pages);
        sim.boot(0);
        sim.tell_and_commit(0, |gate, _| gate.renew_budgets());
        assert_eq!(sim.finish(), Ending::Budget);
        assert!(sim.reports().len() >= pages * 2);
    }
}

#[test]
fn redirect_targets_and_assets_go_first_then_pages_by_priority_and_depth() {
    let mut sim = scripted(Policy::default(), &["a.test/"], |ask| match ask.url {
        "a.test/" => Some(Answer::Page(vec![
            link("a.test/low").priority(-1),
            link("a.test/deep").depth(9),
            link("a.test/shallow"),
            link("a.test/high").priority(1).depth(9),
            Link::asset(link("a.test/old").url),
            Link::asset(link("a.test/asset").url),
        ])),
        "a.test/old" => Some(redirect("a.test/new")),
        _ => None,
    });
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt / /old /new /asset /high /shallow /deep /low");
}

#[test]
fn a_redirect_may_go_back_once_to_any_url_of_its_chain_and_to_itself_up_to_the_limit() {
    for (hops, expected, failed) in [
        (&["/1", "/1"][..], "/1 /1", false),
        (&["/1", "/2", "/1"], "/1 /2 /1", false),
        (&["/1", "/2", "/3", "/2"], "/1 /2 /3 /2", false),
        (&["/1", "/2", "/1", "/2", "/1"], "/1 /2 /1 /2", true),
        (&["/1"; 9], "/1 /1 /1 /1 /1 /1", true),
    ] {
        let step = std::cell::Cell::new(0);
        let mut sim = scripted(Policy { max_redirects: 5, ..no_delay() }, &["a.test/1"], move |ask| {
            step.set(step.get() + usize::from(!ask.url.ends_with(".txt")));
            Some(redirect(&format!("a.test{}", hops.get(step.get()).filter(|_| step.get() > 0)?)))
        });
        sim.run_for(DAY);
        assert_eq!(sim.requests(), format!("/robots.txt {expected}"));
        assert_eq!(sim.reports().iter().any(|it| matches!(it.outcome, Outcome::Failed { .. })), failed);
    }
}
