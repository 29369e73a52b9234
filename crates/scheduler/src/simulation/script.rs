//! Sites written out by a test, and one careful worker.

use std::collections::HashMap;
use std::time::Duration;

use fastrand::Rng;

use super::engine::Sim;
use super::log::{Answer, Exchange};
use super::{DAY, MILLI};
use crate::model::candidate::Candidate;
use crate::model::link::{IntoLink, Link};
use crate::model::policy::Policy;
use crate::model::report::Outcome;
use crate::model::status::Ending;

/// A request, as a scripted server sees it.
pub(super) struct Ask<'a> {
    /// Without `http://`.
    pub(super) url: &'a str,
    /// How often it has been asked for before.
    pub(super) before: usize,
    pub(super) time: Duration,
}

pub(super) fn link(url: &str) -> Link {
    if url.contains("://") { url.to_owned() } else { format!("http://{url}") }.into_link(None).unwrap()
}

pub(super) fn page(links: &[&str]) -> Answer {
    Answer::Page(links.iter().map(|url| link(url)).collect())
}

pub(super) fn redirect(to: &str) -> Answer {
    Answer::Redirect { to: link(to).url, sets_cookie: false, retry_after: None }
}

pub(super) fn redirect_with_cookie(to: &str) -> Answer {
    Answer::Redirect { to: link(to).url, sets_cookie: true, retry_after: None }
}

/// A robots.txt with these lines for everyone.
pub(super) fn rules(lines: &str) -> Answer {
    rules_for(None, lines)
}

pub(super) fn rules_for(max_age: impl Into<Option<Duration>>, lines: &str) -> Answer {
    Answer::Rules { text: format!("User-agent: *\n{lines}"), max_age: max_age.into(), edition: 0 }
}

fn short(url: &url::Url) -> &str {
    url.as_str().trim_start_matches("http://")
}

/// Where `script` has no answer, a robots.txt is empty and a page has no links. Each answer takes 100 ms.
pub(super) fn scripted(
    policy: Policy,
    seeds: &[&str],
    script: impl Fn(Ask) -> Option<Answer> + 'static,
) -> Sim {
    let mut counts = HashMap::<url::Url, usize>::new();
    let servers = move |url: &url::Url, time| {
        let count = counts.entry(url.clone()).or_default();
        let before = std::mem::replace(count, *count + 1);
        let otherwise = || if url.path() == "/robots.txt" { rules("") } else { page(&[]) };
        (script(Ask { url: short(url), before, time }).unwrap_or_else(otherwise), MILLI * 100)
    };
    Sim::new(Rng::with_seed(1), 1, policy, seeds.iter().map(|url| link(url)).collect(), Box::new(servers))
}

/// One site with this robots.txt, and the seeds `/1` to `/pages`.
pub(super) fn site(policy: Policy, lines: &'static str, pages: usize) -> Sim {
    let mut sim = scripted(policy, &[], move |ask| ask.url.ends_with("/robots.txt").then(|| rules(lines)));
    sim.seeds = numbered("a.test", pages);
    sim
}

pub(super) fn numbered(host: &str, pages: usize) -> Vec<Link> {
    (1..=pages).map(|page| link(&format!("{host}/{page}"))).collect()
}

impl Sim {
    /// Starts a run if none is going, and lets this much time pass.
    pub(super) fn run_for(&mut self, span: Duration) {
        let until = self.time + span;
        self.run_up_to(until);
        self.time = until;
    }

    /// Starts a run if none is going, and sees it to its end.
    pub(super) fn finish(&mut self) -> Ending {
        self.run_up_to(self.time + DAY * 1000);
        assert!(self.workers[0].run.is_none(), "the run does not end");
        self.workers[0].ending.unwrap()
    }

    fn run_up_to(&mut self, until: Duration) {
        if self.workers[0].run.is_none() {
            self.boot(0);
        }
        while self.step(until) {}
    }

    pub(super) fn stop(&mut self) {
        self.tell_and_commit(0, |gate, _| gate.stop());
        if self.workers[0].run.is_some() {
            assert_eq!(self.finish(), Ending::Stopped);
        }
    }

    pub(super) fn add(&mut self, url: &str) {
        let candidate = Candidate::new(link(url).into_job(None, &self.policy), &self.policy);
        self.tell_and_commit(0, |gate, _| gate.offer(vec![candidate]));
    }

    /// Every request so far, with blanks between them. URLs on `a.test` are given by their paths.
    pub(super) fn requests(&self) -> String {
        let urls =
            self.log.exchanges.iter().map(|exchange| short(&exchange.url).trim_start_matches("a.test"));
        urls.collect::<Vec<_>>().join(" ")
    }

    fn matching(&self, part: &str) -> Vec<&Exchange> {
        self.log.exchanges.iter().filter(|exchange| exchange.url.as_str().contains(part)).collect()
    }

    /// The second in which each request started whose URL contains `part`.
    pub(super) fn starts(&self, part: &str) -> Vec<u64> {
        self.matching(part).iter().map(|exchange| exchange.start.as_secs()).collect()
    }

    /// The pauses between those requests, rounded down to quarter seconds.
    pub(super) fn pauses(&self, part: &str) -> Vec<f64> {
        let pause = |pair: &[&Exchange]| ((pair[1].start - pair[0].end).as_secs_f64() * 4.0).floor() / 4.0;
        self.matching(part).windows(2).map(pause).collect()
    }

    pub(super) fn outcome(&self, url: &str) -> Option<Outcome> {
        self.reports().into_iter().rfind(|report| short(report.job.url()) == url).map(|report| report.outcome)
    }
}
