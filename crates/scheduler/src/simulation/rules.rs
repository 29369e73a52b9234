//! Fetching robots.txt, caching it, and its directives.

use std::sync::Arc;

use super::log::Answer;
use super::script::{link, numbered, page, redirect, rules, rules_for, scripted, site};
use super::{DAY, HOUR, MINUTE, SECOND};
use crate::model::candidate::Candidate;
use crate::model::job::{Job, Task};
use crate::model::policy::{Policy, Sitemaps};
use crate::{Ending, FailureKind, Outcome, Purpose};

const BUSY: Option<Answer> = Some(Answer::Busy(None));

#[test]
fn rules_belong_to_a_scheme_host_and_port() {
    let seeds = ["a.test/x", "https://a.test/x", "a.test:81/x", "www.a.test/x"];
    let mut sim = scripted(Policy::default(), &seeds, |ask| {
        (ask.url == "a.test/robots.txt").then(|| rules("Disallow: /"))
    });
    sim.finish();
    assert_eq!((sim.starts("/robots.txt").len(), sim.starts("/x").len()), (4, 3));
    assert!(matches!(sim.outcome("a.test/x"), Some(Outcome::Forbidden { line: 2, .. })));
}

#[test]
fn five_redirects_are_followed_and_past_them_there_are_no_rules() {
    for (hops, pages) in [(5, 0), (6, 1)] {
        let mut sim = scripted(Policy::default(), &["a.test/page"], move |ask| {
            let hop = if ask.url == "a.test/robots.txt" {
                0
            } else {
                ask.url.strip_prefix("b.test/")?.parse().ok()?
            };
            Some(if hop < hops { redirect(&format!("b.test/{}", hop + 1)) } else { rules("Disallow: /") })
        });
        sim.finish();
        assert_eq!((sim.starts("b.test").len(), sim.starts("/page").len()), (5, pages));
    }
}

#[test]
fn hosts_that_keep_their_rules_on_each_other_each_get_their_own() {
    let mut sim =
        scripted(Policy::default(), &["a.test/x", "a.test/y", "b.test/x", "b.test/y"], |ask| match ask.url {
            "a.test/robots.txt" => Some(redirect("b.test/for-a")),
            "b.test/robots.txt" => Some(redirect("a.test/for-b")),
            "b.test/for-a" => Some(rules("Disallow: /x")),
            "a.test/for-b" => Some(rules("Disallow: /y")),
            _ => None,
        });
    assert_eq!(sim.finish(), Ending::Finished);
    let counts = ["a.test/x", "a.test/y", "b.test/x", "b.test/y"].map(|url| sim.starts(url).len());
    assert_eq!(counts, [0, 1, 1, 0]);
}

#[test]
fn unreadable_rules_hold_a_seed_back_until_its_third_run() {
    let mut sim = scripted(Policy::default(), &["a.test/"], |_| BUSY);
    for run in 1..=2 {
        assert_eq!(sim.finish(), Ending::Waiting);
        assert_eq!(sim.requests(), vec!["/robots.txt"; run * 4].join(" "));
        assert!(matches!(sim.outcome("a.test/"), Some(Outcome::Postponed { .. })));
    }
    assert_eq!(sim.finish(), Ending::Finished);
    assert!(matches!(sim.outcome("a.test/"), Some(Outcome::Failed { .. })));
}

#[test]
fn a_readable_twin_does_not_put_the_third_run_off() {
    let mut sim = scripted(Policy::default(), &["a.test/", "https://a.test/"], |ask| match ask.url {
        "a.test/robots.txt" => BUSY,
        _ => Some(rules("Disallow: /")),
    });
    let run_a_day_later = |()| {
        sim.time += DAY;
        sim.finish()
    };
    assert_eq!([(); 3].map(run_a_day_later), [Ending::Waiting, Ending::Waiting, Ending::Finished]);
}

#[test]
fn postponed_urls_are_fetched_in_the_run_that_can_read_the_rules() {
    let mut sim = scripted(Policy::default(), &["a.test/1"], |ask| BUSY.filter(|_| ask.time < MINUTE));
    assert_eq!(sim.finish(), Ending::Waiting);
    sim.time += HOUR;
    assert_eq!((sim.finish(), sim.starts("/1").len()), (Ending::Finished, 1));
}

#[test]
fn other_hosts_and_names_that_do_not_exist_are_given_up_in_one_run() {
    let mut sim = scripted(Policy::default(), &["a.test/", "gone.test/"], |ask| match ask.url {
        "a.test/" => Some(page(&["b.test/"])),
        "b.test/robots.txt" => BUSY,
        "gone.test/robots.txt" => Some(Answer::None(FailureKind::NoSuchName)),
        _ => None,
    });
    assert_eq!(sim.finish(), Ending::Finished);
    assert_eq!((sim.starts("b.test").len(), sim.starts("gone.test").len()), (4, 1));
    assert!(
        ["b.test/", "gone.test/"].iter().all(|url| matches!(sim.outcome(url), Some(Outcome::Failed { .. })))
    );
}

#[test]
fn the_last_good_copy_stands_in_for_thirty_days() {
    for (days, ending, pages) in [(29, Ending::Finished, 1), (31, Ending::Waiting, 0)] {
        let mut sim = scripted(Policy::default(), &["a.test/1"], |ask| match (ask.url, ask.before) {
            ("a.test/robots.txt", 0) => Some(rules("Disallow: /no")),
            ("a.test/robots.txt", _) => BUSY,
            _ => None,
        });
        sim.finish();
        sim.time += DAY * days;
        sim.seeds = vec![link("a.test/2"), link("a.test/no")];
        assert_eq!((sim.finish(), sim.starts("/2").len(), sim.starts("/no").len()), (ending, pages, 0));
    }
}

#[test]
fn a_ban_leaves_a_real_copy_in_force_for_thirty_days() {
    for (first, days, forbidden_pages) in [("Disallow: /no\nCrawl-delay: 7", 29, 0), ("Disallow: /no", 31, 1)]
    {
        let mut sim = scripted(Policy::default(), &["a.test/1"], move |ask| match (ask.url, ask.before) {
            ("a.test/robots.txt", 0) => Some(rules(first)),
            ("a.test/robots.txt", _) => Some(redirect("b.test/login")),
            ("b.test/login", _) => Some(Answer::Banned),
            _ => None,
        });
        sim.finish();
        sim.time += DAY * days;
        sim.seeds = vec![link("a.test/2"), link("a.test/no")];
        assert_eq!((sim.finish(), sim.starts("/2").len()), (Ending::Finished, 1));
        assert_eq!(sim.starts("/no").len(), forbidden_pages);
        assert_eq!(sim.pauses("a.test").last(), Some(if days < 30 { &7.0 } else { &1.0 }));
    }
}

#[test]
fn rules_last_a_day_or_a_shorter_max_age_within_a_run_and_across_runs() {
    for (max_age, lifetime) in
        [(None, DAY), (Some(DAY * 7), DAY), (Some(HOUR), HOUR), (Some(SECOND), MINUTE * 10)]
    {
        for keep_open in [false, true] {
            let policy = Policy { keep_open, ..Policy::default() };
            let mut sim =
                scripted(policy, &[], move |ask| ask.url.ends_with(".txt").then(|| rules_for(max_age, "")));
            for (url, span) in
                [("a.test/1", lifetime - MINUTE), ("a.test/2", MINUTE * 2), ("a.test/3", MINUTE)]
            {
                if sim.workers[0].run.is_some() {
                    sim.add(url)
                } else {
                    sim.seeds = vec![link(url)]
                }
                sim.run_for(span);
            }
            assert_eq!(sim.requests(), "/robots.txt /1 /2 /robots.txt /3");
        }
    }
}

#[test]
fn rules_that_expire_within_the_pause_are_good_for_one_page() {
    let mut sim = scripted(Policy::default(), &["a.test/1", "a.test/2"], |ask| {
        ask.url.ends_with(".txt").then(|| rules_for(std::time::Duration::ZERO, "Crawl-delay: 1000"))
    });
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /1 /robots.txt /2");
}

#[test]
fn changed_rules_stop_a_queued_url_and_free_a_parked_one() {
    let mut sim = scripted(Policy::default(), &[], |ask| match (ask.url, ask.before) {
        ("a.test/robots.txt", 0) => Some(rules_for(SECOND * 2500, "Crawl-delay: 1000\nDisallow: /1")),
        ("a.test/robots.txt", _) => Some(rules("Disallow: /4")),
        _ => None,
    });
    sim.seeds = numbered("a.test", 5);
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /2 /3 /robots.txt /5 /1");
}

#[test]
fn a_later_run_judges_parked_urls_again_if_the_rules_have_expired_or_our_name_has_changed() {
    let mut sim = scripted(Policy::default(), &["a.test/1", "a.test/2"], |ask| match (ask.url, ask.before) {
        ("a.test/robots.txt", 0) => Some(rules("Disallow: /\nUser-agent: friend\nDisallow: /2")),
        _ => None,
    });
    sim.finish();
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt");
    sim.policy.tokens = vec!["friend".into()];
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /1");
    sim.time += DAY;
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /1 /robots.txt /2");
}

#[test]
fn the_operators_wish_for_new_rules_outlasts_the_run() {
    let mut sim = site(Policy::default(), "Crawl-delay: 100", 2);
    sim.run_for(SECOND * 150);
    let reread =
        Candidate::again(Job::new(link("a.test").url, Task::Reread, sim.policy.url_key), &sim.policy);
    sim.tell_and_commit(0, |gate, _| gate.offer(vec![reread]));
    sim.run_for(SECOND);
    sim.stop();
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /1 /robots.txt /2");
}

#[test]
fn request_rate_spaces_evenly_by_the_slowest_rate_of_the_hour() {
    let lines =
        "Request-rate: 6/1m\nRequest-rate: 1/5\nRequest-rate: 1/2 2359-0001\nRequest-rate: 2/3 2300-0001";
    let mut sim = site(Policy::default(), lines, 90);
    sim.time = DAY - SECOND * 90;
    sim.finish();
    let mut pauses = sim.pauses("");
    pauses.dedup();
    assert_eq!(pauses, [1.5, 2.0, 10.0]);
}

#[test]
fn visit_time_holds_pages_but_not_rules_to_a_window_across_midnight() {
    let mut sim = site(Policy::default(), "Visit-time: 2330-0030\nCrawl-delay: 1500", 4);
    sim.time = HOUR * 12;
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /1 /2 /3 /robots.txt /4");
    let minutes: Vec<u64> = sim.starts("").iter().map(|second| second / 60 % 1440).collect();
    assert_eq!(minutes, [12 * 60, 23 * 60 + 30, 23 * 60 + 55, 20, 23 * 60 + 30, 23 * 60 + 55]);
}

#[test]
fn a_closed_site_is_not_polled_and_its_rules_are_read_again_when_it_opens() {
    let mut sim = scripted(Policy::default(), &["a.test/1"], |ask| {
        ask.url.ends_with(".txt").then(|| rules_for(MINUTE, "Visit-time: 0400-0401"))
    });
    sim.run_for(HOUR);
    sim.add("a.test/2");
    sim.finish();
    assert_eq!(
        (sim.requests().as_str(), sim.starts("robots")),
        ("/robots.txt /robots.txt /1 /2", vec![0, 4 * 3600])
    );
}

#[test]
fn visit_time_follows_a_wall_clock_that_is_set() {
    let mut sim = site(Policy::default(), "Visit-time: 0400-0500", 1);
    sim.run_for(HOUR);
    sim.workers[0].wall_base += HOUR * 2;
    sim.attend(0);
    sim.finish();
    assert_eq!(sim.starts("/1"), [2 * 3600]);
}

#[test]
fn sitemaps_seed_the_crawl_from_cached_rules_too() {
    let policy = Policy { sitemaps: Sitemaps::None, ..Policy::default() };
    let mut sim = site(policy, "Sitemap: /Map\nSitemap: http://b.test/map", 1);
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /1");
    sim.policy.sitemaps = Sitemaps::OfSeeds;
    sim.seeds = numbered("a.test", 2);
    sim.finish();
    assert_eq!(["a.test/robots", "a.test/Map", "b.test/map"].map(|url| sim.starts(url).len()), [1, 1, 1]);
}

#[test]
fn a_host_that_becomes_a_seeds_host_has_its_sitemaps_read() {
    let mut sim =
        scripted(Policy { keep_open: true, ..Policy::default() }, &["b.test/"], |ask| match ask.url {
            "b.test/" => Some(page(&["a.test/1"])),
            "a.test/robots.txt" => Some(rules("Sitemap: /map")),
            _ => None,
        });
    sim.run_for(MINUTE);
    assert!(sim.starts("/map").is_empty());
    sim.add("a.test/2");
    sim.run_for(MINUTE);
    assert_eq!(sim.starts("/map").len(), 1);
}

#[test]
fn clean_param_sends_the_first_spelling_only_in_this_run_and_the_next() {
    let mut sim = site(Policy::default(), "Clean-param: ref&s /shop", 0);
    let seeds =
        ["a.test/shop?id=1&ref=x", "a.test/shop?ref=y&id=1&s=2", "a.test/blog?ref=x", "a.test/blog?ref=y"];
    sim.seeds = seeds.map(link).into();
    sim.finish();
    sim.seeds = vec![link("a.test/shop?id=1"), link("a.test/shop?id=1&ref=z")];
    sim.finish();
    assert_eq!(["/shop?id=1&ref=x", "/shop", "/blog"].map(|url| sim.starts(url).len()), [1, 1, 2]);
    assert!(matches!(sim.outcome("a.test/shop?id=1&ref=z"), Some(Outcome::Folded { .. })));
}

#[test]
fn a_folded_url_is_not_lost_when_clean_param_changes() {
    let mut sim =
        scripted(Policy::default(), &["a.test/0", "a.test/p?ref=1"], |ask| match (ask.url, ask.before) {
            ("a.test/robots.txt", 0) => Some(rules_for(SECOND * 1500, "Crawl-delay: 1000\nClean-param: ref")),
            ("a.test/robots.txt", _) => Some(rules("Clean-param: other")),
            _ => None,
        });
    sim.finish();
    assert_eq!(sim.requests(), "/robots.txt /0 /robots.txt /p?ref=1");
}

#[test]
fn a_host_line_moves_urls_only_when_asked_in_scope_and_within_the_domain() {
    for (follow_host_line, main, expected) in [
        (true, "a.test", "m.a.test/robots.txt /robots.txt /1"),
        (false, "a.test", "m.a.test/robots.txt m.a.test/1 m.a.test/2"),
        (true, "b.test", "m.a.test/robots.txt m.a.test/1 m.a.test/2"),
        (true, "out.a.test", "m.a.test/robots.txt m.a.test/1 m.a.test/2"),
    ] {
        let scope = |job: &Job| if job.url().as_str().contains("out.") { Err("out".into()) } else { Ok(()) };
        let policy = Policy { follow_host_line, filter: Some(Arc::new(scope)), ..Policy::default() };
        let mut sim = scripted(policy, &["m.a.test/1", "m.a.test/2"], move |ask| match ask.url {
            "m.a.test/robots.txt" => Some(rules(&format!("Host: {main}"))),
            "a.test/robots.txt" => Some(rules("Disallow: /2\nHost: m.a.test")),
            _ => None,
        });
        sim.finish();
        assert_eq!(sim.requests(), expected);
    }
}

#[test]
fn closed_ports_of_healthy_hosts_neither_stall_them_nor_pass_for_an_outage() {
    let seeds = ["a.test/", "a.test:81/", "a.test/1", "a.test/2", "a.test/3", "b.test/", "b.test:81/"];
    let mut sim = scripted(Policy::default(), &seeds, |ask| {
        ask.url.contains(":81").then_some(Answer::None(crate::FailureKind::Unreachable))
    });
    sim.finish();
    assert_eq!(["a.test:81", "b.test:81"].map(|origin| sim.starts(origin).len()), [4, 4]);
    assert!(sim.pauses("a.test").iter().all(|pause| *pause < 3.0), "{}", sim.requests());
}

#[test]
fn a_hop_through_a_failing_origin_is_not_passed_by_the_page_that_waits_for_it() {
    let mut sim = scripted(Policy::default(), &["a.test/", "a.test:81/"], |ask| match ask.url {
        "a.test/robots.txt" => Some(Answer::Busy(None)),
        "a.test:81/robots.txt" => Some(redirect("a.test/rules")),
        "a.test/rules" => Some(rules("")),
        _ => None,
    });
    sim.policy.delay = std::time::Duration::ZERO;
    sim.finish();
    assert!(matches!(sim.outcome("a.test:81/"), Some(Outcome::Fetched { .. })), "{}", sim.requests());
}

#[test]
fn hops_to_another_hosts_own_robots_file_keep_the_pause_that_it_asks() {
    let mut sim = scripted(Policy::default(), &["a.test/", "b.test/", "c.test/"], |ask| match ask.url {
        "hub.test/robots.txt" => Some(rules("Crawl-delay: 10")),
        url => url.ends_with("/robots.txt").then(|| redirect("hub.test/robots.txt")),
    });
    sim.finish();
    assert_eq!(sim.pauses("hub.test"), [10.0; 2]);
}

#[test]
fn a_no_for_our_purpose_forbids() {
    for (purpose, pages) in [(None, 1), (Some(Purpose::Search), 1), (Some(Purpose::AiTrain), 0)] {
        let mut sim =
            site(Policy { purpose, ..Policy::default() }, "Content-Signal: search=yes, ai-train=no", 1);
        sim.finish();
        assert_eq!(sim.starts("/1").len(), pages);
    }
}

#[test]
fn a_forbidden_spelling_leaves_the_page_its_identity() {
    for (seed, target) in [
        ("a.test/go", "ref=1"),
        ("a.test/go", "PHPSESSID=1"),
        ("b.test/go", "PHPSESSID=1"),
        ("a.test/page?PHPSESSID=1", ""),
    ] {
        let mut sim = scripted(Policy::default(), &[seed], move |ask| match ask.url {
            "a.test/robots.txt" => Some(rules("Disallow: /*?\nClean-param: ref")),
            url => url.ends_with("/go").then(|| redirect(&format!("a.test/page?{target}"))),
        });
        sim.finish();
        sim.seeds = vec![link("a.test/page")];
        sim.finish();
        assert_eq!((sim.starts("/page").len(), sim.starts("?").len()), (1, 0), "{seed} {target}");
    }
}

#[test]
fn a_redirect_may_come_back_from_another_host_in_another_spelling() {
    for back in ["a.test/page?ref=1", "a.test/page?PHPSESSID=1"] {
        let mut sim = scripted(Policy::default(), &["a.test/page"], move |ask| match ask.url {
            "a.test/robots.txt" => Some(rules("Clean-param: ref")),
            "a.test/page" => Some(redirect("b.test/login")),
            url => (url == "b.test/login").then(|| redirect(back)),
        });
        sim.finish();
        assert_eq!(sim.starts(back).len(), 1);

        let mut sim = scripted(Policy::default(), &[back], move |ask| match ask.url {
            "a.test/robots.txt" => Some(rules("Clean-param: ref")),
            "b.test/login" => Some(redirect(back)),
            url => (url == back && ask.before == 0).then(|| redirect("b.test/login")),
        });
        sim.finish();
        assert_eq!(sim.starts(back).len(), 2);
    }
}
