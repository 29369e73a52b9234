//! Follows one host's answers, and tells when they are not its content.

mod blocked;
mod overtakers;
mod run;
mod soft_404;
#[cfg(test)]
mod tests;
mod verdict;

use serde::{Deserialize, Serialize};

use self::overtakers::Overtakers;
use self::run::{MAX_MEMBERS, Run};
use self::soft_404::Soft404s;
pub use self::verdict::{Block, Finding, Next, Observation, Ruling};
use crate::Answer;
use crate::fingerprint::Remains;

/// The runs that are open at once. A block may take turns among answers, such as a CAPTCHA's questions.
const MAX_RUNS: usize = 8;
/// Of those, the runs of a page that nothing has been like or titled as, and that was no other page before.
const MAX_PLAIN_RUNS: usize = 3;
/// So many answers in a row that bring nothing new make a host suspect.
const SUSPECT_STREAK: u16 = 10;
/// The same for failures, each of which is followed by a longer back-off.
const SUSPECT_FAILURES: u16 = 3;
/// URLs with no answer on a host with no good page to check, which is then taken for dead.
const DEAD_WITHOUT_CHECK: usize = 5;
/// Block pages may each load files of their own, so a shorter streak is suspect once it has cost this many requests.
const COSTLY_STREAK_REQUESTS: u16 = 20;
const MIN_COSTLY_STREAK: u16 = 4;
/// How often the wait for the next check doubles, while the host repeats an answer that a check has cleared.
const MAX_DOUBLINGS: u8 = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum State {
    #[default]
    Open,
    /// This page was good, and is to be asked for again.
    Suspect(String),
    Blocked(Block),
}

/// A URL, and the good answer that it gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct GoodPage {
    url: String,
    answer: Answer,
}

/// The answers since the last one that was new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Streak {
    answers: u16,
    /// Those that are not the same as an answer that a check has cleared.
    uncleared: u16,
    failures: u16,
    /// With the files and redirects between them.
    requests: u16,
    last_was_asset: bool,
}

/// Follows one host's answers, and tells a block, a dead host and a soft 404 from content.
///
/// Alike answers form a *run*. A *streak* of answers that all join runs makes the host suspect, and a page that was
/// good is then *checked*. If that has become like the runs, the host is blocked. If not, one URL of each run is asked
/// for again as a *sample*, in case a block has just lifted, and then the run is taken at its word.
///
/// Ask [`next`](Self::next) before each request, give each answer to the method that it names or else to
/// [`on_answer`](Self::on_answer), and act on the rulings. It keeps 20 URLs and 3,000 ids at most, and can
/// be stored: a change to its fields is a change of format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    state: State,
    /// The run that was last added to is last.
    runs: Vec<Run>,
    /// Runs that have ended, and wait for their sample.
    unsampled: Vec<Run>,
    streak: Streak,
    /// The page to check first: the seed, unless that has failed in a long block.
    seed: Option<GoodPage>,
    /// The last other good page whose run has ended.
    recent: Option<GoodPage>,
    /// The answers of the runs that the last check cleared.
    cleared: Vec<Answer>,
    doublings: u8,
    /// Requests that found the host blocked, since it last gave content.
    blocked_tries: u32,
    soft_404s: Soft404s,
    overtakers: Overtakers,
}

impl Watch {
    /// What may be sent to the host.
    pub fn next(&self) -> Next<'_> {
        match &self.state {
            State::Blocked(block) => self.next_try(block),
            State::Suspect(url) => Next::Check(url),
            State::Open => self.unsampled.first().map_or(Next::Any, |run| Next::Check(&run.last_url)),
        }
    }

    /// The block that the host is in.
    pub fn block(&self) -> Option<&Block> {
        if let State::Blocked(block) = &self.state { Some(block) } else { None }
    }

    /// What the host keeps giving, if it is suspect and not yet checked.
    pub fn suspicion(&self) -> Option<Answer> {
        matches!(self.state, State::Suspect(_)).then(|| Some(self.runs.last()?.answer))?
    }

    /// How many requests have found the host blocked. A block that lifts for a moment does not begin it anew.
    pub fn blocked_tries(&self) -> u32 {
        self.blocked_tries
    }

    /// Whether some answers still await their verdict, so that [`on_queue_empty`](Self::on_queue_empty) must be called.
    pub fn has_doubts(&self) -> bool {
        self.block().is_none() && (self.next() != Next::Any || self.runs.iter().any(Run::awaits_verdict))
    }

    /// Frees the memory of pages that nothing has been like, for a host that has long to wait.
    pub fn shrink(&mut self) {
        while self.state == State::Open && self.runs.len() > 1 && self.runs[0].is_plain() {
            let oldest = self.runs.remove(0);
            self.accept(&oldest);
        }
        self.runs.shrink_to_fit();
        if self.next() == Next::Any {
            self.overtakers = Overtakers::default();
        }
    }

    /// Takes the answer to an ordinary request.
    pub fn on_answer(&mut self, seen: Observation<'_>) -> Vec<Ruling> {
        if let State::Blocked(block) = &self.state {
            // It was on its way when the block was told.
            return rule(block.covers(&seen.answer).then_some(seen.id), Finding::Blocked);
        }
        self.streak.requests = self.streak.requests.saturating_add(1);
        if !seen.answer.is_failure() {
            self.streak.failures = 0;
        }
        // A URL's further tries say nothing more about its host.
        if self.runs.iter().any(|run| run.has(seen.id) && run.answer.is_like(&seen.answer)) {
            return Vec::new();
        }
        self.forget(seen.id);
        match seen.answer {
            Answer::Respelled => {}
            Answer::Unchanged => {
                self.end_streak();
                self.note_good(&seen, seen.earlier.map_or(Answer::File, Answer::Page));
            }
            // A cache in front of a site that blocks may go on giving its files.
            Answer::File if seen.is_asset && !self.streak.last_was_asset && self.has_good_page() => {}
            Answer::File => {
                self.end_streak();
                self.note_good(&seen, Answer::File);
            }
            _ => return self.join_run(&seen),
        }
        Vec::new()
    }

    fn forget(&mut self, id: u64) {
        self.soft_404s.forget(id);
        self.overtakers.forget(id);
        for runs in [&mut self.runs, &mut self.unsampled] {
            runs.iter_mut().for_each(|run| run.members.retain(|member| member.id != id));
            runs.retain(|run| !run.members.is_empty());
        }
    }

    fn has_good_page(&self) -> bool {
        [&self.seed, &self.recent].into_iter().flatten().any(|page| page.answer != Answer::File)
    }

    /// Keeps a URL whose answer cannot have been a block's. A page is the better check, so no file replaces one.
    fn note_good(&mut self, seen: &Observation<'_>, answer: Answer) {
        let slot = if seen.is_seed && self.seed.is_none() { &mut self.seed } else { &mut self.recent };
        if answer != Answer::File || slot.is_none() {
            *slot = Some(GoodPage { url: seen.url.to_owned(), answer });
        }
        self.blocked_tries = 0;
    }

    fn end_streak(&mut self) {
        self.streak = Streak::default();
        self.doublings = self.doublings.min(1);
    }

    fn join_run(&mut self, seen: &Observation<'_>) -> Vec<Ruling> {
        let is_cleared = self.cleared.iter().any(|cleared| cleared.is_same_as(&seen.answer));
        let mut run = match self.runs.iter().position(|run| run.answer.is_like(&seen.answer)) {
            Some(index) => self.runs.remove(index),
            None if is_cleared => Run::new(seen.answer),
            None => {
                let failures = self.streak.failures;
                self.end_streak();
                self.streak.failures = failures;
                Run::new(seen.answer)
            }
        };
        if seen.is_seed && self.seed.is_none() {
            let now = Some(seen.answer).filter(|answer| matches!(answer, Answer::Page(_)));
            let answer = seen.earlier.map(Answer::Page).or(now);
            self.seed = answer.map(|answer| GoodPage { url: seen.url.to_owned(), answer });
        }
        self.streak.answers = self.streak.answers.saturating_add(1);
        self.streak.uncleared = self.streak.uncleared.saturating_add((!is_cleared).into());
        self.streak.failures = self.streak.failures.saturating_add(seen.answer.is_failure().into());
        self.streak.last_was_asset = seen.is_asset;
        run.add(seen);
        if seen.may_overtake {
            self.overtakers.push(seen.id, seen.answer);
        }
        run.has_seed |= self.seed.as_ref().is_some_and(|seed| seed.url == seen.url);
        run.longest_streak = run.longest_streak.max(self.streak.answers);
        let is_full = run.members.len() >= MAX_MEMBERS;
        self.runs.push(run);

        let mut rulings = Vec::new();
        if self.state == State::Open {
            while let [oldest, .., newest] = &self.runs[..]
                && let is_plain = oldest.is_plain()
                && !oldest.is_titled_as(&newest.answer)
                && self.runs.len() > if is_plain { MAX_PLAIN_RUNS } else { MAX_RUNS }
            {
                let oldest = self.runs.remove(0);
                rulings.extend(self.end_run(oldest));
            }
            if is_full || self.is_streak_suspect(&seen.answer, is_cleared) {
                rulings.extend(self.suspect(is_full));
            }
        }
        rulings
    }

    fn is_streak_suspect(&self, last: &Answer, is_cleared: bool) -> bool {
        let Streak { answers, uncleared, failures, requests, .. } = self.streak;
        let doublings = if is_cleared { self.doublings } else { 0 };
        match last {
            Answer::Challenge => answers >= 1 << doublings.saturating_sub(1),
            _ if last.is_failure() => failures >= SUSPECT_FAILURES << doublings.min(2),
            _ => {
                uncleared >= SUSPECT_STREAK
                    || answers >= SUSPECT_STREAK << doublings
                    || (uncleared >= MIN_COSTLY_STREAK && requests >= COSTLY_STREAK_REQUESTS)
            }
        }
    }

    /// Chooses the check, or judges without one.
    fn suspect(&mut self, must_end_runs: bool) -> Vec<Ruling> {
        if let Some(url) = self.choose_check() {
            self.state = State::Suspect(url.to_owned());
            return Vec::new();
        }
        // Errors from a busy host do not make one silence its death.
        let silences = self.runs.last().map_or(0, |run| run.members.len()).min(self.streak.failures.into());
        match self.runs.last().map(|run| run.answer) {
            Some(answer @ Answer::Challenge) => self.begin_block(answer, None),
            Some(answer @ Answer::Silence) if silences >= DEAD_WITHOUT_CHECK => {
                self.begin_block(answer, None)
            }
            Some(answer) if answer.is_failure() && !must_end_runs => Vec::new(),
            _ => self.clear(false),
        }
    }

    /// A page whose earlier answer was good and unlike the suspect runs, the seed if possible.
    fn choose_check(&self) -> Option<&str> {
        let is_unlike = |earlier: &Answer, run: &Run| match (earlier, &run.answer) {
            (Answer::Page(earlier), Answer::Page(now)) => {
                now.has_turned_from(earlier)
                    && run.edited_from().is_none_or(|it| !it.is_like(earlier))
                    && !run.has_own_pages(Remains::All)
            }
            _ => true,
        };
        let single =
            self.runs.iter().rev().filter(|run| run.is_plain() && matches!(run.answer, Answer::Page(_)));
        let [seed, recent] =
            [&self.seed, &self.recent].map(|page| page.as_ref().map(|it| (&*it.url, &it.answer)));
        let pages = seed.into_iter().chain(single.map(|run| (&*run.last_url, &run.answer))).chain(recent);
        let suspects = || self.runs.iter().filter(|run| run.is_suspect());
        pages.filter(|(_, earlier)| suspects().all(|run| is_unlike(earlier, run))).map(|(url, _)| url).next()
    }

    /// Says that the host's queue is empty for now, so that no streak may grow to suspicion.
    pub fn on_queue_empty(&mut self) -> Vec<Ruling> {
        if self.state != State::Open {
            return Vec::new();
        }
        if self.runs.last().is_some_and(|run| self.is_doubtful(run)) && self.streak.answers > 1 {
            return self.suspect(true);
        }
        // The others stay open, since a host of assets has an empty queue again and again.
        let due: Vec<Run> = self.runs.extract_if(.., |run| run.awaits_verdict()).collect();
        due.into_iter().flat_map(|run| self.end_run(run)).collect()
    }

    fn is_doubtful(&self, run: &Run) -> bool {
        run.is_notable() && (run.turned().next().is_some() || !self.is_cleared(run))
    }

    fn is_cleared(&self, run: &Run) -> bool {
        self.cleared.iter().any(|cleared| cleared.is_same_as(&run.answer))
    }

    /// Takes the answer to the request that [`Next::Check`] asked for.
    pub fn on_check(&mut self, answer: Answer) -> Vec<Ruling> {
        match &self.state {
            State::Blocked(_) => {
                self.try_block(&answer);
                self.take_turns_among_checks();
                Vec::new()
            }
            State::Suspect(url) => {
                let is_alike = self.runs.iter().any(|run| {
                    (run.is_suspect() || (!run.is_plain() && run.last_url != *url))
                        && run.answer.is_like(&answer)
                });
                // A title that the check had before is the site's own.
                let is_retitled = [&self.seed, &self.recent].into_iter().flatten().any(|page| {
                    page.url == *url
                        && self.takes_turns_among_texts(&answer)
                        && !self.takes_turns_among_texts(&page.answer)
                });
                if is_alike || is_retitled || answer.is_failure() || answer == Answer::Challenge {
                    self.begin_block(answer, Some(url.clone()))
                } else {
                    self.clear(true)
                }
            }
            State::Open if self.unsampled.is_empty() => Vec::new(),
            // A sample that fails shows nothing, so it is asked for again.
            State::Open if answer.is_failure() && self.streak.failures < SUSPECT_FAILURES => {
                self.streak.failures += 1;
                Vec::new()
            }
            State::Open => {
                self.streak.failures = 0;
                let run = self.unsampled.remove(0);
                if !answer.is_like(&run.answer) && !answer.is_like(&run.last_answer) {
                    let members = run.members.iter().map(|member| member.id);
                    return rule(
                        self.overtakers.with(members, |it| it.is_same_as(&run.answer)),
                        Finding::Passing,
                    );
                }
                self.note_cleared(run.answer);
                self.accept(&run)
            }
        }
    }

    fn drop_good_page(&mut self, url: &str) {
        self.seed.take_if(|page| page.url == url);
        self.recent.take_if(|page| page.url == url);
    }

    /// Says that the URL of [`Next::Check`] may not be asked for, as when robots.txt has come to forbid it.
    pub fn on_check_refused(&mut self) -> Vec<Ruling> {
        let Next::Check(url) = self.next() else { return Vec::new() };
        let url = url.to_owned();
        self.drop_good_page(&url);
        match &mut self.state {
            State::Blocked(block) => {
                block.check = None;
                Vec::new()
            }
            State::Suspect(_) => {
                self.state = State::Open;
                self.runs.retain(|run| run.is_suspect() || run.last_url != url);
                self.suspect(true)
            }
            State::Open => {
                let run = self.unsampled.remove(0);
                self.accept(&run)
            }
        }
    }

    /// Ends the suspect runs, since the host is not blocked, or nothing can show that it is.
    fn clear(&mut self, was_checked: bool) -> Vec<Ruling> {
        self.state = State::Open;
        let runs: Vec<Run> = self.runs.extract_if(.., |run| run.is_suspect()).collect();
        let is_repeat = runs.iter().all(|run| self.is_cleared(run));
        self.doublings = if is_repeat { (self.doublings + 1).min(MAX_DOUBLINGS) } else { 1 };
        self.streak = Streak::default();
        let mut rulings = Vec::new();
        for run in runs {
            let may_have_lifted = !run.answer.is_failure() && run.answer != Answer::Challenge;
            if was_checked && may_have_lifted && !self.is_cleared(&run) {
                self.unsampled.push(run);
            } else {
                self.note_cleared(run.answer);
                rulings.extend(self.accept(&run));
            }
        }
        rulings
    }

    fn note_cleared(&mut self, answer: Answer) {
        self.cleared.retain(|known| !known.is_same_as(&answer));
        if self.cleared.len() == MAX_RUNS {
            self.cleared.remove(0);
        }
        self.cleared.push(answer);
    }

    /// Ends a run that other answers have followed.
    fn end_run(&mut self, run: Run) -> Vec<Ruling> {
        if run.is_notable() && !self.is_cleared(&run) && self.unsampled.len() < MAX_RUNS {
            self.unsampled.push(run);
            return Vec::new();
        }
        self.accept(&run)
    }

    /// Takes a run at its word.
    fn accept(&mut self, run: &Run) -> Vec<Ruling> {
        let gone = self.soft_404s.on_run(run);
        let is_good = matches!(run.answer, Answer::Page(_)) && gone.is_empty();
        if run.has_seed && !run.answer.is_failure() {
            let seed = self.seed.take().filter(|_| is_good);
            self.seed = seed.map(|seed| GoodPage { answer: run.answer, ..seed });
        } else if is_good && !run.is_suspect() {
            self.recent = Some(GoodPage { url: run.last_url.clone(), answer: run.answer });
            self.blocked_tries = 0;
        }
        rule(gone, Finding::NotFound)
    }
}

fn rule(ids: impl IntoIterator<Item = u64>, finding: Finding) -> Vec<Ruling> {
    ids.into_iter().map(|id| Ruling { id, finding }).collect()
}
