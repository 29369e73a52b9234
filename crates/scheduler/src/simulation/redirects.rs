//! Redirects that set a cookie, or ask for a wait.

use std::cell::Cell;
use std::time::Duration;

use super::log::Answer;
use super::script::{link, numbered, page, redirect, redirect_with_cookie, scripted};
use super::{HOUR, MINUTE};
use crate::model::policy::Policy;
use crate::{Ending, Outcome};

#[test]
fn retry_after_on_a_redirect_holds_its_target_through_a_kill_but_not_the_targets_host() {
    let policy = Policy { max_wait: Some(MINUTE), ..Policy::default() };
    let mut sim = scripted(policy, &["a.test/", "b.test/1"], |ask| match ask.url {
        "a.test/" => Some(Answer::Redirect {
            to: link("b.test/late").url,
            sets_cookie: false,
            retry_after: Some(HOUR),
        }),
        "b.test/1" => Some(page(&["b.test/2"])),
        _ => None,
    });
    assert_eq!((sim.finish(), sim.starts("/2").len(), sim.starts("/late").len()), (Ending::Waiting, 1, 0));
    sim.policy.max_wait = None;
    sim.run_for(MINUTE);
    sim.kill(0);
    assert_eq!((sim.finish(), sim.starts("/late")), (Ending::Finished, vec![3601]));
}

#[test]
fn every_page_is_had_however_often_its_cookie_expires() {
    // The way that a page with no cookie is sent: each hop, and whether it sets the cookie.
    let ways: [&[(&str, bool)]; 5] = [
        &[("a.test/home", true)],
        &[("a.test/gate", false), ("a.test/home", true)],
        &[("b.test/gate", false), ("a.test/home", true)],
        &[("a.test/gate", false), ("b.test/gate", false), ("a.test/home", true)],
        &[("a.test/gate", false), ("back", true)],
    ];
    for (way, delay) in ways.into_iter().flat_map(|way| [0, 1].map(|delay| (way, delay))) {
        let (pages_left, last_page) = (Cell::new(0), Cell::new(String::new()));
        let policy = Policy { delay: Duration::from_secs(delay), ..Policy::default() };
        let mut sim = scripted(policy, &[], move |ask| {
            let step = match way.iter().position(|(url, _)| *url == ask.url) {
                _ if ask.url.ends_with(".txt") || ask.url == "a.test/home" => return None,
                Some(index) => index + 1,
                None if pages_left.get() > 0 => {
                    return Some(page(&[])).inspect(|_| pages_left.update(|left| left - 1));
                }
                None => 0,
            };
            if step == 0 {
                last_page.set(ask.url.into());
            }
            let (to, sets_cookie) = way[step];
            let to = if to == "back" { last_page.take() } else { to.into() };
            let to = if to.is_empty() { "a.test/home" } else { &to };
            if sets_cookie {
                pages_left.set(4);
            }
            Some(if sets_cookie { redirect_with_cookie(to) } else { redirect(to) })
        });
        sim.seeds = numbered("a.test", 30);
        assert_eq!(sim.finish(), Ending::Finished);
        let is_had = |n: &u8| matches!(sim.outcome(&format!("a.test/{n}")), Some(Outcome::Fetched { .. }));
        assert_eq!((1..=30).filter(is_had).count(), 30, "{way:?}, delay {delay}: {}", sim.requests());
    }
}

#[test]
fn a_site_that_sets_a_cookie_with_every_redirect_costs_few_requests() {
    let mut sim = scripted(Policy::default(), &[], |ask| {
        ask.url.contains("members").then(|| redirect_with_cookie("a.test/login"))
    });
    sim.seeds = numbered("a.test/members", 50);
    sim.finish();
    let checks = sim.log.exchanges.iter().filter(|exchange| exchange.is_check).count();
    assert_eq!((sim.starts("members").len() + sim.starts("login").len() - checks, checks), (53 + 1, 3));
}
