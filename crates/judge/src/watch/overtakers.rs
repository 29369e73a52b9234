//! Answers that may have overtaken earlier ones. A block's first answer is small and quick, so good pages can come after
//! it and end its run before the second arrives.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Answer;

/// More than the answers that one can overtake, with those that it then takes to tell a block.
const MAX_KEPT: usize = 48;

/// The latest such answers, with their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Overtakers(VecDeque<(u64, Answer)>);

impl Overtakers {
    pub(super) fn push(&mut self, id: u64, answer: Answer) {
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        self.0.push_back((id, answer));
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.0.retain(|(kept, _)| *kept != id);
    }

    /// `members`, and the ids of the other answers that `is_alike` picks.
    pub(super) fn with(
        &mut self,
        members: impl Iterator<Item = u64>,
        is_alike: impl Fn(&Answer) -> bool,
    ) -> Vec<u64> {
        let mut ids = Vec::from_iter(members);
        self.0.retain(|(id, answer)| {
            ids.extend((is_alike(answer) && !ids.contains(id)).then_some(*id));
            !ids.contains(id)
        });
        ids
    }
}
