//! Stores the seeds. The scope takes in all of them first, and a long list is then queued while the crawl runs.

use std::sync::Arc;

use frontier_scheduler as scheduler;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use crate::error::Error;
use crate::seeds::{SEEDS_PER_COMMIT, Seeds};
use crate::session::Session;
use crate::state::meta;

/// Seeds that are in scope, and not yet queued.
pub(crate) struct Seeding {
    seeds: Seeds,
    /// Keeps the run from ending.
    _expected: scheduler::Seeding,
}

impl Seeding {
    /// `None` if the seeds fit in one commit, and so are queued already.
    pub(super) async fn begin(mut seeds: Seeds, session: &Arc<Session>) -> Result<Option<Self>, Error> {
        if seeds.is_empty() {
            return Ok(None);
        }
        meta::set(&session.scheduler, meta::SEEDING, &true).await?;
        let expected = session.scheduler.begin_seeding();
        let (sender, mut slices) = mpsc::channel(1);
        let reading = spawn_blocking(move || {
            for slice in seeds.slices()? {
                let slice = slice?;
                expected.expect(&slice);
                if sender.blocking_send(slice).is_err() {
                    break;
                }
            }
            Ok::<_, Error>(Self { seeds, _expected: expected })
        });
        let mut widened = false;
        while let Some(slice) = slices.recv().await {
            session.scope.warn_of_removed(&slice);
            widened |= session.scope_sync.admit(&slice, true).await?;
        }
        let seeding = reading.await??;
        if widened {
            session.wait_for_workers().await?;
        }
        if seeding.seeds.len() > SEEDS_PER_COMMIT as u64 {
            return Ok(Some(seeding));
        }
        seeding.finish(session).await.map(|()| None)
    }

    /// Queues them. If this is cut short, the next run has to be given the seeds again.
    pub(super) async fn finish(mut self, session: &Session) -> Result<(), Error> {
        for slice in self.seeds.slices()? {
            session.scheduler.add(slice?).await?;
        }
        meta::set(&session.scheduler, meta::SEEDING, &false).await
    }
}
