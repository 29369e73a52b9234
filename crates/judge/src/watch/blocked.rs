//! A block, from its beginning to the try that finds it lifted.

use super::run::Run;
use super::{Block, Finding, GoodPage, Next, Observation, Ruling, State, Watch, rule};
use crate::Answer;

/// From this try of a blocked host on, every second is a trial, since the page to check may be lost for good.
const FIRST_TRIAL: u32 = 4;

impl Watch {
    /// Whether several pages with the headings of this one have each come again and again.
    pub(super) fn takes_turns_among_texts(&self, answer: &Answer) -> bool {
        self.runs.iter().filter(|run| run.is_suspect() && run.is_titled_as(answer)).count() > 1
    }

    pub(super) fn begin_block(&mut self, answer: Answer, check: Option<String>) -> Vec<Ruling> {
        // A block that takes turns among texts may have given one of them only once.
        let takes_turns = self.takes_turns_among_texts(&answer);
        let mut runs = std::mem::take(&mut self.runs);
        // An error that only one URL has got so far may have been the block's first.
        let is_good = |run: &mut Run| {
            run.is_plain()
                && matches!(run.answer, Answer::Page(_))
                && !(run.answer.is_like(&answer) || (takes_turns && run.is_titled_as(&answer)))
        };
        if let Some(run) = runs.extract_if(.., is_good).last() {
            self.recent = Some(GoodPage { url: run.last_url, answer: run.answer });
        }
        let others = runs.iter().filter(|run| run.is_suspect() && !run.answer.is_like(&answer));
        let answers = [answer].into_iter().chain(others.map(|run| run.answer)).collect();
        let block = Block { answers, check };
        self.blocked_tries = self.blocked_tries.saturating_add(1);
        self.cleared.clear();
        self.end_streak();
        runs.append(&mut self.unsampled);
        let members = runs.iter().flat_map(|run| &run.members).map(|member| member.id);
        let ids = self.overtakers.with(members, |answer| block.covers(answer));
        self.state = State::Blocked(block);
        rule(ids, Finding::Blocked)
    }

    pub(super) fn next_try<'a>(&self, block: &'a Block) -> Next<'a> {
        let is_trial = self.blocked_tries >= FIRST_TRIAL && self.blocked_tries.is_multiple_of(2);
        block.checked_url().filter(|_| !is_trial).map_or(Next::Trial, Next::Check)
    }

    pub(super) fn try_block(&mut self, answer: &Answer) {
        match &mut self.state {
            State::Blocked(block) if block.covers(answer) => {
                // A dead host may come back only to refuse, and the other way round.
                if !block.answer().is_like(answer) {
                    block.answers.retain(|known| !known.is_like(answer));
                    block.answers.insert(0, *answer);
                }
                self.blocked_tries = self.blocked_tries.saturating_add(1);
            }
            State::Blocked(_) => self.state = State::Open,
            _ => {}
        }
    }

    /// Takes the answer to the request that [`Next::Trial`] allowed.
    pub fn on_trial(&mut self, seen: Observation<'_>) -> Vec<Ruling> {
        match self.block().map(|block| (block.answer(), block.check.clone())) {
            // A cache in front of a site that blocks may go on giving its files.
            Some((answer, Some(_))) if seen.is_asset && !answer.is_failure() => {
                self.blocked_tries = self.blocked_tries.saturating_add(1);
            }
            Some((_, check)) => {
                self.try_block(&seen.answer);
                check.filter(|_| self.block().is_none()).inspect(|url| self.drop_good_page(url));
            }
            None => {}
        }
        self.on_answer(seen)
    }

    /// Has the other good page checked next, since this one may be lost for good.
    pub(super) fn take_turns_among_checks(&mut self) {
        let State::Blocked(Block { check: Some(url), .. }) = &mut self.state else { return };
        let is_other = |page: &GoodPage| page.url != *url && page.answer != Answer::File;
        if self.blocked_tries >= FIRST_TRIAL && self.recent.as_ref().is_some_and(is_other) {
            std::mem::swap(&mut self.seed, &mut self.recent);
            self.seed.iter().for_each(|page| url.clone_from(&page.url));
        }
    }

    /// Ends a block without evidence, as when the host is given up.
    pub fn end_block(&mut self) {
        if self.block().is_some() {
            self.state = State::Open;
            self.blocked_tries = 0;
        }
    }
}
