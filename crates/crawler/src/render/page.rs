//! A page that is being rendered: what outlasts its rounds, and the amendments that store it.

use foldhash::HashSet;
use frontier_scheduler::{Amendment, Report};
use url::Url;

use super::answers::Archived;
use super::fetching::Mark;
use super::renderer::Renderer;
use crate::error::Error;
use crate::pipeline::RenderAttachment;
use crate::state::{Got, RenderState};

pub(super) const MAX_ROUNDS: u8 = 10;

pub(super) struct Page {
    pub(super) report: Report,
    /// The server's answer. A route's is that of its URL without the fragment.
    pub(super) document: Archived,
    pub(super) state: RenderState,
    /// The requests, by their place in the state, that this run has offered to the scheduler.
    pub(super) offered: HashSet<usize>,
    /// Those that are queued, and that the page waits for no longer.
    pub(super) abandoned: HashSet<usize>,
    /// Its latest amendment.
    pub(super) mark: Mark,
}

/// Why a rendering ends with nothing stored.
pub(super) enum Interruption {
    /// The page has been fetched or queued again meanwhile. It is found again once that is over.
    Superseded,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Interruption {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Page {
    pub(super) fn new(report: Report, document: Archived, state: RenderState) -> Self {
        Self { report, document, state, offered: HashSet::default(), abandoned: HashSet::default(), mark: 0 }
    }

    pub(super) fn url(&self) -> &Url {
        self.report.job.url()
    }

    /// The requests that it waits for, each with its place.
    pub(super) fn pending(&self) -> impl Iterator<Item = (usize, Url)> {
        let all = self.state.asked.iter().enumerate();
        let pending =
            all.filter(|(index, asked)| asked.got == Got::Pending && !self.abandoned.contains(index));
        pending.filter_map(|(index, asked)| Some((index, asked.url.parse().ok()?)))
    }

    pub(super) fn attachment(&self) -> RenderAttachment {
        RenderAttachment { state: self.state.clone(), records: None, flags: Vec::new() }
    }

    /// Commits the amendment, with the page's requests among what it links to.
    pub(super) async fn amend(
        &mut self,
        renderer: &Renderer,
        mut amendment: Amendment,
        attachment: RenderAttachment,
    ) -> Result<(), Interruption> {
        amendment.linked.extend(self.state.asked.iter().flat_map(|asked| asked.url.parse()));
        amendment.attachment = Some(Box::new(attachment));
        let is_taken = renderer.session.scheduler.amend(&self.report, amendment).await?;
        self.mark = renderer.fetching.on_amendment();
        is_taken.then_some(()).ok_or(Interruption::Superseded)
    }
}
