//! The stream of pages.

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::crawl::{Crawl, Handle, Summary};
use crate::error::Error;
use crate::pipeline::{Delivery, Page};

impl Crawl {
    /// Runs it on a task of its own, and yields its pages.
    pub fn pages(mut self) -> Pages {
        let (sender, deliveries) = mpsc::channel(1);
        self.visitor.pages = Some(sender);
        Pages { deliveries, last: None, handle: self.handle(), run: tokio::spawn(self.run()) }
    }
}

/// The pages of a running crawl. Fetching pauses while `concurrency` of them wait to be read.
///
/// A page is marked done when the next is asked for, so after a crash none is missed, though some may come
/// again. Dropping the stream stops the crawl.
#[derive(Debug)]
pub struct Pages {
    deliveries: mpsc::Receiver<Delivery>,
    last: Option<oneshot::Sender<()>>,
    run: JoinHandle<Result<Summary, Error>>,
    handle: Handle,
}

impl Pages {
    /// The next page, or `None` when the crawl is over; [`finish`](Self::finish) then says how it ended.
    pub async fn next(&mut self) -> Option<Page> {
        self.release_last();
        let (page, done) = self.deliveries.recv().await?;
        self.last = Some(done);
        Some(page)
    }

    /// Stops the crawl if it is still running, and closes it. Pages that were not read stay queued.
    pub async fn finish(mut self) -> Result<Summary, Error> {
        self.release_last();
        if !self.deliveries.is_closed() {
            self.handle.stop();
        }
        self.deliveries.close();
        while self.deliveries.try_recv().is_ok() {}
        (&mut self.run).await?
    }

    fn release_last(&mut self) {
        // The crawl may have stopped waiting.
        let _ = self.last.take().map(|done| done.send(()));
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.handle.stop();
    }
}
