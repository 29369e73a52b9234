//! Those who wait at a [`Door`](crate::Door). Their URLs pass the same rules and pace, but are never stored.

use std::time::Duration;

use super::choose::Choice;
use super::origin::Inquiry;
use super::site::{Known, Phase, Site};
use super::{Gate, SiteId};
use crate::door::{Refusal, Reply};
use crate::job::Job;
use crate::report::Outcome;
use crate::time::Now;

#[derive(Debug)]
pub(super) struct Caller {
    pub(super) job: Job,
    pub(super) reply: Reply,
}

impl Caller {
    fn refuse(self, refusal: Refusal) {
        // It may have stopped waiting.
        let _ = self.reply.send(Err(refusal));
    }
}

impl Gate {
    /// `reply` gets a refusal, or travels with a grant. It is dropped if the gate stops.
    pub(crate) fn knock(&mut self, job: Job, reply: Reply, now: Now) {
        let (host, caller) = (self.policy.host_of(&job.url), Caller { job, reply });
        if self.stopped {
            caller.refuse(Refusal::Error(crate::Error::Closed));
        } else if self.terms(&host).paused {
            caller.refuse(Refusal::LeftOut { reason: "its host is paused".into() });
        } else {
            let id = self.id_of(&host);
            self.callers.entry(id).or_default().push_back(caller);
            self.place(id, now);
        }
    }

    pub(super) fn take_caller(&mut self, id: SiteId) -> Option<Caller> {
        let line = self.callers.get_mut(&id)?;
        let first = line.pop_front();
        if line.is_empty() {
            self.callers.remove(&id);
        }
        first
    }

    /// What the first caller needs, if there is one who is not refused.
    pub(super) fn choose_caller(&mut self, id: SiteId, now: Now) -> Option<Result<Choice, Phase>> {
        loop {
            let (caller, site) = (self.callers.get(&id)?.front()?, &mut self.sites[id as usize]);
            if caller.reply.is_closed() {
                self.take_caller(id);
                continue;
            }
            if site.known != Known::PaceAndRules {
                return Some(Err(Phase::Cold));
            }
            let at = Site::origin_of(&mut site.origins, &caller.job.url);
            let outcome = match (site.origins[at].usable_rules(now), &site.origins[at].inquiry) {
                (Some(rules), _) => match rules.ban(&caller.job.url, &self.policy) {
                    Some(ban) => ban,
                    None => return Some(Ok(Choice::Caller(at))),
                },
                (None, Inquiry::Open) => return Some(Err(Phase::AwaitingRules)),
                (None, Inquiry::Abandoned { outcome, until }) if now.steady < *until => (**outcome).clone(),
                (None, _) => return Some(Ok(Choice::Rules(at))),
            };
            self.take_caller(id)?.refuse(match outcome {
                Outcome::Forbidden { line, rule } => Refusal::Forbidden { line, rule },
                Outcome::Failed { cause, .. } | Outcome::Postponed { cause } => {
                    Refusal::RulesUnknown { cause }
                }
                other => Refusal::LeftOut { reason: other.to_string() },
            });
        }
    }

    /// Refuses a host's callers if it must wait longer than they may.
    pub(super) fn turn_away(&mut self, id: SiteId, wait: Duration, now: Now) {
        if self.policy.max_wait.is_some_and(|max| wait > max)
            && let Some(line) = self.callers.remove(&id)
        {
            let reason = self.site(id).due(self.terms(&self.site(id).host).delay).1;
            let until = now.wall + wait;
            line.into_iter().for_each(|caller| caller.refuse(Refusal::TooLong { until, reason }));
        }
    }
}
