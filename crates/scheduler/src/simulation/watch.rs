//! Rounds of revisits, planned from the store as a watch plans them.

use std::time::Duration;

use super::check::{Breach, Verdict};
use super::engine::Sim;
use crate::model::candidate::Candidate;
use crate::model::history::Millis;
use crate::model::report::Outcome;
use crate::revisit::{Mode, Survey};

impl Sim {
    /// Has a worker that is awake queue what is due. No page that is older than the longest interval may be left out.
    pub(super) fn queue_due(&mut self) -> Verdict {
        let is_awake = |worker: &usize| {
            let it = &self.workers[*worker];
            it.run.is_some() && it.frozen_until.max(it.cut_off_until) <= self.time
        };
        let awake: Vec<usize> = (0..self.workers.len()).filter(is_awake).collect();
        let Some(worker) = self.dice.choice(awake) else { return Ok(()) };
        let now = Millis::from(self.run(worker).1.wall);
        let reports = self.reports();
        let mut survey = Survey::new(&self.policy);
        for report in &reports {
            survey.add_host(self.policy.host_of(&report.job.url), Duration::from_secs(5));
            survey.add_report(report);
        }
        let plan = survey.plan(Mode::Watching, now, now);
        let mut candidates = Vec::new();
        for report in reports {
            let url = report.job.url.clone();
            let age = now.since(report.at.into());
            match plan.visits.iter().find(|due| due.url == report.job.fingerprint) {
                Some(_) if age < self.policy.revisit_limits.min => {
                    return Err((Breach::Repeated, format!("{url} is due after {age:?}")));
                }
                Some(due) => {
                    let job = due.job(report, self.policy.url_key, |_| Vec::new()).unwrap();
                    candidates.push(Candidate::over_finished(job, &self.policy));
                    self.log.news.push((self.time, Some(url.clone())));
                    self.log.revisits.push(url);
                }
                None if age >= self.policy.revisit_limits.max
                    && report.job.kind() == crate::Kind::Page
                    && matches!(report.outcome, Outcome::Fetched { .. }) =>
                {
                    return Err((Breach::Lost, format!("{url} is not due after {age:?}")));
                }
                None => {}
            }
        }
        self.run(worker).0.gate.offer(candidates);
        self.attend(worker);
        Ok(())
    }
}
