//! A bounded number of connections.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

/// How long a connection is sure of its place when all are taken: enough to load a page.
const MIN_LIFETIME: Duration = Duration::from_secs(5);
/// The most open connections: enough for several browsers, and few of the crawl's file descriptors.
const MAX_CONNECTIONS: usize = 64;

#[derive(Default)]
pub(super) struct Connections {
    tasks: JoinSet<hyper::Result<()>>,
    oldest_first: VecDeque<(Instant, AbortHandle)>,
}

impl Connections {
    pub(super) fn add(&mut self, connection: impl Future<Output = hyper::Result<()>> + Send + 'static) {
        self.oldest_first.push_back((Instant::now(), self.tasks.spawn(connection)));
    }

    /// Waits for a free place. The oldest connection gives way in the end, so that clients that stop reading cannot lock others out.
    pub(super) async fn make_room(&mut self) {
        loop {
            while self.tasks.try_join_next().is_some() {}
            self.oldest_first.retain(|(_, task)| !task.is_finished());
            if self.oldest_first.len() < MAX_CONNECTIONS {
                return;
            }
            let (since, oldest) = &self.oldest_first[0];
            if tokio::time::timeout_at(*since + MIN_LIFETIME, self.tasks.join_next()).await.is_err() {
                oldest.abort();
                self.oldest_first.pop_front();
            }
        }
    }
}
