//! Those who wait for a host at a door, in the order in which they came.

use std::collections::VecDeque;

use crate::gate::grant::Waiter;
use crate::model::job::Job;
use crate::model::refusal::Refusal;

type Waiting = (Job, Box<dyn Waiter>);

#[derive(Debug, Default)]
#[expect(
    clippy::box_collection,
    reason = "only a door's hosts have any, and a crawl may have a million hosts"
)]
pub(super) struct Waiters(Option<Box<VecDeque<Waiting>>>);

impl Waiters {
    pub(super) fn push(&mut self, job: Job, waiter: Box<dyn Waiter>) {
        self.0.get_or_insert_default().push_back((job, waiter));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Drops those at the front who have stopped waiting, and gives the job of the first who has not.
    pub(super) fn skip_to_first(&mut self) -> Option<&Job> {
        while self.0.as_ref()?.front()?.1.is_gone() {
            self.pop();
        }
        self.0.as_ref()?.front().map(|(job, _)| job)
    }

    pub(super) fn pop(&mut self) -> Option<Waiting> {
        let first = self.0.as_mut()?.pop_front();
        self.0.take_if(|rest| rest.is_empty());
        first
    }

    pub(super) fn refuse_all(&mut self, refusal: &Refusal) {
        while let Some((_, waiter)) = self.pop() {
            waiter.refuse(refusal.clone());
        }
    }
}
