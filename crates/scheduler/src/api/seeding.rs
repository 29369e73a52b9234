//! Adding a long list of seeds while the run goes on.

use url::Url;

use super::scheduler::Scheduler;

/// Says that seeds are still to be [added](Scheduler::add). The run does not end until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct Seeding(Scheduler);

impl Scheduler {
    /// Lets the run begin before all of its seeds have been added.
    pub fn begin_seeding(&self) -> Seeding {
        self.0.driver.read(|gate, _| gate.begin_seeding());
        Seeding(self.clone())
    }
}

impl Seeding {
    /// Names seeds that will be added. One that a page links to before that is queued as a seed then.
    pub fn expect(&self, seeds: &[Url]) {
        let core = &self.0.0;
        let count = core.expected_seeds.extend(seeds, &core.policy);
        core.driver.read(|gate, _| gate.expect_hosts(count));
    }
}

impl Drop for Seeding {
    fn drop(&mut self) {
        let core = &self.0.0;
        if core.driver.tell(|gate, _| gate.end_seeding()) == 0 {
            core.expected_seeds.clear();
        }
    }
}
