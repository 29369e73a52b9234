//! What a spider does with its permits, well or badly.

use std::time::Duration;

use frontier_judge::{self as judge, Fingerprinter};
use url::Url;

use super::engine::{Event, Sim};
use super::log::{Answer, Exchange};
use super::world::address_of;
use super::{MILLI, SECOND, within};
use crate::gate::{Conclusion, Evidence, Grant};
use crate::model::candidate::Candidate;
use crate::model::failure::Feedback;
use crate::model::failure::{Failure, FailureKind};
use crate::model::robots_file::RobotsFile;

pub(super) enum SpiderStep {
    /// With the time at which the permit was handed out.
    Send(Box<Grant>, Duration),
    /// With the exchange's place in the log.
    Receive(Box<Grant>, usize),
    Settle(Box<Grant>, Conclusion),
}

impl Sim {
    fn slips(&mut self) -> bool {
        self.careless && self.dice.u8(..12) == 0
    }

    fn later(&mut self, longest: Duration, worker: usize, step: SpiderStep) {
        let span = within(&mut self.dice, longest);
        self.after(span, worker, Event::Spider(step));
    }

    pub(super) fn take_permit(&mut self, worker: usize, grant: Box<Grant>) {
        let concurrency = self.policy.concurrency;
        let (run, _) = self.run(worker);
        run.out += 1;
        assert!(run.out <= concurrency, "more permits are out than the concurrency allows");
        let held = if self.slips() { SECOND * 90 } else { MILLI };
        self.later(held, worker, SpiderStep::Send(grant, self.time));
    }

    fn free_room(&mut self, worker: usize) {
        let (concurrency, crowded) = (self.policy.concurrency, self.policy.per_address < 3);
        let (run, _) = self.run(worker);
        run.out -= 1;
        if run.out + 1 == concurrency || crowded {
            self.log.news.push((self.time, None));
        }
    }

    pub(super) fn act(&mut self, worker: usize, step: SpiderStep) {
        match step {
            SpiderStep::Send(grant, handed) => {
                let url = grant.job.url.clone();
                if !self.send(worker, grant, handed) {
                    self.free_room(worker);
                    self.log.news.push((self.time, Some(url)));
                }
            }
            SpiderStep::Receive(grant, index) => self.receive(worker, grant, index),
            SpiderStep::Settle(grant, conclusion) => {
                let mut urls = vec![Some(grant.job.url.clone())];
                urls.extend(grant.job.site().cloned().map(Some));
                match &conclusion {
                    Conclusion::Answered { links, .. } => {
                        urls.extend(links.iter().map(|candidate| Some(candidate.job.url.clone())))
                    }
                    Conclusion::Redirected { to, .. } => urls.push(Some(to.clone())),
                    // It may reveal an outage, after which what was given up is taken up again.
                    Conclusion::Failed { status: None, .. } => urls.push(None),
                    _ => {}
                }
                self.log.news.extend(urls.into_iter().map(|url| (self.time, url)));
                let (run, now) = self.run(worker);
                run.gate.count_bytes(100);
                run.gate.settle(grant, conclusion, None, now);
            }
        }
    }

    fn send(&mut self, worker: usize, grant: Box<Grant>, handed: Duration) -> bool {
        let (drops, cancels) = (self.slips(), self.slips());
        let (run, now) = self.run(worker);
        let address = address_of(&grant.job.url);
        let Some(mut grant) = run.gate.acquire_address(grant, address, now) else { return false };
        if drops || !run.gate.begin(&mut grant, now) {
            run.gate.give_back(grant, now);
            return false;
        }
        let (run, lease) = (run.number, run.gate.lease_left(&grant, now));
        let (answer, took) = (self.servers)(&grant.job.url, self.time);
        let took = if cancels { took / 2 } else { took };
        self.log.exchanges.push(Exchange {
            url: grant.job.url.clone(),
            run,
            handed,
            start: self.time,
            end: self.time + took,
            wall: now.wall,
            answer: Some(answer).filter(|_| !cancels),
            dropped: false,
            is_check: grant.job.is_check(),
        });
        let receive = SpiderStep::Receive(grant, self.log.exchanges.len() - 1);
        self.after(took.min(lease.unwrap_or(took)), worker, Event::Spider(receive));
        true
    }

    fn receive(&mut self, worker: usize, mut grant: Box<Grant>, index: usize) {
        let left = self.log.exchanges[index].end.saturating_sub(self.time);
        let (run, now) = self.run(worker);
        match run.gate.lease_left(&grant, now) {
            _ if left.is_zero() => {}
            Some(Duration::ZERO) => {
                (self.log.exchanges[index].end, self.log.exchanges[index].answer) = (self.time, None)
            }
            lease => {
                let receive = Event::Spider(SpiderStep::Receive(grant, index));
                return self.after(left.min(lease.unwrap_or(left)), worker, receive);
            }
        }

        let answer = self.log.exchanges[index].answer.clone();
        let feedback = match answer {
            None => Feedback::Nothing,
            Some(Answer::None(kind)) => Feedback::Failure(kind),
            Some(Answer::Busy(retry_after)) => {
                Feedback::Answer { failed: true, retry_after, sets_cookie: false }
            }
            Some(Answer::Redirect { retry_after, sets_cookie, .. }) => {
                Feedback::Answer { failed: false, retry_after, sets_cookie }
            }
            Some(_) => Feedback::Answer { failed: false, retry_after: None, sets_cookie: false },
        };
        self.run(worker).0.gate.on_exchange_end(&mut grant, feedback, now);
        self.free_room(worker);

        let shown = answer.as_ref().and_then(|answer| shown_by(answer, &grant.job.url));
        grant.evidence =
            shown.filter(|_| grant.job.is_listed()).map(|answer| Evidence { answer, earlier: None });
        let failed = |status, kind| Conclusion::Failed { status, failure: Failure::new(kind, "simulated") };
        let parsing =
            if matches!(answer, Some(Answer::Page(_))) && self.slips() { SECOND * 2 } else { MILLI * 10 };
        let conclusion = match answer {
            None => Conclusion::Undone,
            Some(Answer::None(kind)) => failed(None, kind),
            Some(Answer::Busy(_)) => failed(Some(503), FailureKind::Exchange),
            Some(Answer::Redirect { to, sets_cookie, .. }) => {
                Conclusion::Redirected { status: 302, to, sets_cookie }
            }
            Some(Answer::Block(status)) => Conclusion::Answered { status, links: Vec::new() },
            Some(Answer::Banned) => Conclusion::Rules { status: 403, file: None },
            Some(Answer::Rules { text, max_age, .. }) => Conclusion::Rules {
                status: 200,
                file: Some(RobotsFile { body: text.into(), fetched: now.wall, max_age }),
            },
            Some(Answer::Page(_)) if !grant.job.is_check() && self.slips() => {
                self.log.exchanges[index].dropped = true;
                failed(None, FailureKind::Exchange)
            }
            Some(Answer::Page(links)) => {
                let candidates = links
                    .into_iter()
                    .map(|link| Candidate::new(link.into_job(Some(&grant.job), &self.policy), &self.policy));
                Conclusion::Answered { status: 200, links: candidates.collect() }
            }
        };
        self.later(parsing, worker, SpiderStep::Settle(grant, conclusion));
    }
}

/// What the scheduler's client side would make of the answer. Each page has words of its own.
fn shown_by(answer: &Answer, url: &Url) -> Option<judge::Answer> {
    let signature = |topic: &str| {
        let mut dice = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(topic.as_bytes()));
        let mut page = Fingerprinter::new(url);
        for _ in 0..24 {
            page.text(&[(); 5].map(|()| dice.u8(b'a'..=b'z')));
        }
        page.finish().signature()
    };
    Some(match answer {
        Answer::Page(_) => judge::Answer::Page(signature(url.as_str())),
        Answer::Block(200) => judge::Answer::Page(signature("block")),
        Answer::Block(status) => judge::Answer::Refusal(*status, signature("block")),
        Answer::Redirect { to, .. } => judge::Answer::redirect(url, to),
        Answer::Busy(_) => judge::Answer::Failure(503),
        Answer::None(FailureKind::Ours | FailureKind::Refused) | Answer::Rules { .. } | Answer::Banned => {
            return None;
        }
        Answer::None(_) => judge::Answer::Silence,
    })
}
