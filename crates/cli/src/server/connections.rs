//! A bounded number of connections.

use std::collections::VecDeque;

use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use super::PATIENCE;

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

    /// The oldest gives way in the end, so that clients that stop reading cannot lock others out.
    pub(super) async fn make_room(&mut self) {
        loop {
            while self.tasks.try_join_next().is_some() {}
            self.oldest_first.retain(|(_, task)| !task.is_finished());
            if self.oldest_first.len() < MAX_CONNECTIONS {
                return;
            }
            let (since, oldest) = &self.oldest_first[0];
            if tokio::time::timeout_at(*since + PATIENCE, self.tasks.join_next()).await.is_err() {
                oldest.abort();
                self.oldest_first.pop_front();
            }
        }
    }
}
