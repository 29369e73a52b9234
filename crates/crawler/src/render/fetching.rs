//! How rendering and fetching agree that the run is over, since each can give the other more to do.

use tokio::sync::watch;

/// How many amendments this run has committed. Each may have queued URLs.
pub(crate) type Mark = u64;

#[derive(Debug, Clone, Copy, Default)]
struct Marks {
    latest: Mark,
    /// Fetching has done all that it can for the amendments up to this one.
    fetched: Option<Mark>,
    /// Nothing was left to render either.
    rendered: Option<Mark>,
}

#[derive(Debug, Default)]
pub(crate) struct Fetching(watch::Sender<Marks>);

impl Fetching {
    pub(crate) fn mark(&self) -> Mark {
        self.0.borrow().latest
    }

    /// Says that the scheduler, which was first asked after `mark`, has no more permits. Waits until there is nothing
    /// left to render, or more to fetch, and says whether there is more.
    pub(crate) async fn rest(&self, mark: Mark) -> bool {
        self.0.send_modify(|marks| marks.fetched = Some(mark));
        let mut marks = self.0.subscribe();
        let ended = marks.wait_for(|marks| marks.latest != mark || marks.rendered == Some(mark)).await;
        ended.is_ok_and(|marks| marks.latest != mark)
    }

    pub(super) fn on_amendment(&self) -> Mark {
        self.0.send_modify(|marks| marks.latest += 1);
        self.mark()
    }

    /// Whether what was queued up to `mark`, and still is, will not be fetched in this run.
    pub(super) fn has_passed(&self, mark: Mark) -> bool {
        self.0.borrow().fetched >= Some(mark)
    }

    /// The latest mark, if fetching rests there.
    pub(super) fn resting_at(&self) -> Option<Mark> {
        Some(self.mark()).filter(|mark| self.has_passed(*mark))
    }

    pub(super) async fn passes(&self, mark: Mark) {
        // The sender lives as long as `self`.
        let _ = self.0.subscribe().wait_for(|marks| marks.fetched >= Some(mark)).await;
    }

    pub(super) fn on_all_rendered(&self, mark: Mark) {
        self.0.send_modify(|marks| marks.rendered = Some(mark));
    }
}
