//! Bringing the index and the mirror up to date before a crawl is closed.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use crate::archive::build_mirror;
use crate::error::Error;
use crate::session::Session;
use crate::state::Directory;

/// The pause before the first update. It doubles after each, up to `min-revisit` or the longest, since each update
/// closes a WARC file.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// A pause is at least this many times what the last update took.
const PAUSE_FACTOR: u32 = 4;

/// Writes the index beside the summary's work. The journal does so again as it closes, and reports any failure.
pub(super) async fn index_early(session: &Session, dir: &Directory) {
    if session.scheduler.publish().await.unwrap_or(false) {
        let dir = dir.clone();
        let _ = spawn_blocking(move || update_index(&dir)).await;
    }
}

fn update_index(dir: &Directory) -> Result<(), Error> {
    Ok(frontier_archive::extend_index(&dir.captures(), &dir.index(), &dir.index_coverage())?)
}

/// Runs until `ended`, and then until its update is over. `stop` cuts that short.
pub(super) async fn keep_publishing(
    session: &Session,
    dir: &Directory,
    mut ended: oneshot::Receiver<()>,
    stop: Arc<AtomicBool>,
) -> Result<(), Error> {
    let longest = session.settings.least_revisit().clamp(FIRST_PAUSE, LONGEST_PAUSE);
    let mut pause = FIRST_PAUSE;
    while session.settings.watch && tokio::time::timeout(pause, &mut ended).await.is_err() {
        if !session.scheduler.publish().await? {
            continue;
        }
        let began = Instant::now();
        let (dir, settings, stop) = (dir.clone(), session.settings.clone(), stop.clone());
        let update = move || {
            update_index(&dir)?;
            if settings.mirror {
                build_mirror(frontier_mirror::update, &[dir], settings.max_body, None, stop)?;
            }
            Ok::<_, Error>(())
        };
        spawn_blocking(update).await??;
        pause = (pause * 2).min(longest).max(began.elapsed() * PAUSE_FACTOR);
    }
    Ok(())
}
