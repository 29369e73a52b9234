//! Hosts that block the crawl, or stop answering.

use std::ops::Range;
use std::time::Duration;

use super::engine::Sim;
use super::log::Answer;
use super::script::{numbered, rules, scripted};
use super::{DAY, HOUR, MINUTE, SECOND};
use crate::model::policy::Policy;
use crate::{Ending, FailureKind, Outcome};

const SILENCE: Answer = Answer::None(FailureKind::Exchange);

fn impatient() -> Policy {
    Policy { max_wait: Some(MINUTE), ..Policy::default() }
}

/// The seed links to 40 pages on `host`, which gives `answer` for each page during `span`.
fn troubled(policy: Policy, host: &'static str, answer: Answer, span: Range<Duration>) -> Sim {
    scripted(policy, &["a.test/"], move |ask| match ask.url {
        url if url.ends_with("robots.txt") => None,
        url if url.starts_with(host) && span.contains(&ask.time) => Some(answer.clone()),
        "a.test/" => Some(Answer::Page(numbered(host, 40))),
        _ => None,
    })
}

fn count(sim: &Sim, is_wanted: impl Fn(&Outcome) -> bool) -> usize {
    sim.reports().iter().filter(|report| is_wanted(&report.outcome)).count()
}

/// Whether the last answer to each URL was its page.
fn has_every_page(sim: &Sim) -> bool {
    let is_page = |url| {
        let last = sim.log.exchanges.iter().rfind(|it| it.url == url && !it.is_check);
        last.is_some_and(|it| matches!(it.answer, Some(Answer::Page(_))))
    };
    let reports = sim.reports();
    reports.len() == 41 && reports.into_iter().all(|report| is_page(report.job.url))
}

#[test]
fn a_blocked_host_is_tried_at_growing_intervals_and_goes_on_by_itself() {
    let mut sim = troubled(Policy::default(), "a.test", Answer::Block(200), SECOND * 10..HOUR * 2);
    assert_eq!(sim.finish(), Ending::Finished);
    let long: Vec<f64> = sim.pauses("").into_iter().filter(|pause| *pause > 1.0).collect();
    assert_eq!(long, [5.0, 11.0, 25.0, 57.0, 120.0, 240.0, 600.0, 1800.0, 3600.0, 3600.0]);
    assert_eq!(sim.log.exchanges.iter().filter(|it| it.met_block()).count(), 10 + long.len());
    assert!(has_every_page(&sim));
}

#[test]
fn the_back_off_of_a_failing_host_goes_over_into_those_intervals() {
    let mut sim = troubled(Policy::default(), "a.test", Answer::Busy(None), SECOND * 10..MINUTE * 3);
    sim.finish();
    let long: Vec<f64> = sim.pauses("").into_iter().filter(|pause| *pause > 1.0).collect();
    assert_eq!(long, [2.25, 5.0, 11.0, 25.0, 57.0, 120.0]);
    assert!(has_every_page(&sim));
}

#[test]
fn each_run_tries_a_blocked_host_once() {
    let mut sim = troubled(impatient(), "a.test", Answer::Block(403), SECOND * 10..HOUR);
    assert_eq!(sim.finish(), Ending::Waiting);
    let sent = sim.log.exchanges.len();
    assert_eq!([sim.finish(), sim.finish(), sim.finish()], [Ending::Waiting; 3]);
    assert_eq!(sim.log.exchanges.len(), sent + 3);
    sim.time += HOUR;
    assert_eq!(sim.finish(), Ending::Finished);
    assert!(has_every_page(&sim));
}

#[test]
fn a_kill_at_any_moment_loses_no_url_to_a_block() {
    // The second block meets only the last six pages.
    for begins in [SECOND * 10, SECOND * 39] {
        for tenths in 0..130 {
            let mut sim = troubled(Policy::default(), "a.test", Answer::Block(200), begins..HOUR);
            sim.run_for(begins + SECOND * tenths / 10);
            sim.kill(0);
            assert_eq!(sim.finish(), Ending::Finished);
            assert!(has_every_page(&sim), "{begins:?} and {tenths} tenths");
        }
    }
}

#[test]
fn a_seeds_dead_host_costs_a_few_requests_and_is_given_up_in_its_third_run() {
    let mut sim = troubled(impatient(), "a.test", SILENCE, SECOND * 10..DAY);
    assert_eq!([sim.finish(), sim.finish()], [Ending::Waiting; 2]);
    assert_eq!(count(&sim, |outcome| matches!(outcome, Outcome::Failed { .. })), 0);
    assert_eq!(sim.finish(), Ending::Finished);
    assert_eq!(sim.log.exchanges.iter().filter(|it| it.failed()).count(), 3 + 4 + 1 + 1);
    assert_eq!(sim.reports().len(), 41);
}

#[test]
fn any_other_dead_host_holds_up_no_run_but_is_tried_while_that_lasts() {
    let mut sim = troubled(impatient(), "b.test", SILENCE, SECOND * 10..DAY);
    assert_eq!(sim.finish(), Ending::Finished);
    assert!(sim.time < SECOND * 25 && sim.reports().len() == 41);

    let mut sim = troubled(impatient(), "b.test", SILENCE, SECOND * 10..MINUTE);
    sim.seeds.extend(numbered("c.test", 200));
    assert_eq!(sim.finish(), Ending::Finished);
    assert_eq!(count(&sim, |outcome| matches!(outcome, Outcome::Fetched { .. })), 241);
}

#[test]
fn a_check_obeys_robots_txt() {
    let mut sim = scripted(impatient(), &["a.test/"], |ask| match ask.url {
        "a.test/robots.txt" => Some(rules(if ask.before == 0 { "" } else { "Disallow: /$" })),
        _ if (SECOND * 10..HOUR).contains(&ask.time) => Some(Answer::Block(403)),
        "a.test/" => Some(Answer::Page(numbered("a.test", 40))),
        _ => None,
    });
    assert_eq!(sim.finish(), Ending::Waiting);
    sim.time += DAY * 2;
    let sent = sim.log.exchanges.len();
    assert_eq!(sim.finish(), Ending::Finished);
    assert!(has_every_page(&sim) && sim.log.exchanges[sent..].iter().all(|it| it.url.path() != "/"));
}
