//! All that the pages of a run share.

use std::sync::Arc;

use super::answers::Answers;
use super::browsers::Browsers;
use super::fetching::Fetching;
use super::routes::Routes;
use crate::error::Error;
use crate::session::Session;
use crate::state::{Directory, meta};

pub(crate) struct Renderer {
    pub(crate) browsers: Browsers,
    pub(crate) fetching: Fetching,
    pub(super) session: Arc<Session>,
    pub(super) answers: Answers,
    pub(super) routes: Routes,
    /// Whether this run or an earlier one has sent the user's credentials.
    pub(super) had_credentials: bool,
}

impl Renderer {
    /// `worker` is the id of the archive in `dir`.
    pub(crate) async fn new(
        browsers: Browsers,
        session: Arc<Session>,
        dir: &Directory,
        worker: String,
    ) -> Result<Self, Error> {
        Ok(Self {
            browsers,
            fetching: Fetching::default(),
            answers: Answers::open(session.scheduler.clone(), dir, worker)?,
            routes: Routes::new(&session.settings),
            had_credentials: meta::get(&session.scheduler, meta::HAD_CREDENTIALS).await?,
            session,
        })
    }
}
