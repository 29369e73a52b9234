use std::any::Any;
use std::io::Read;
use std::sync::Mutex;

use http::StatusCode;

use crate::error::Error;
use crate::gate::{Conclusion, RobotsFile};
use crate::job::{Job, Kind};
use crate::journal::Attachment;
use crate::message::{Failure, FailureKind, Response};
use crate::page::Page;
use crate::permit::Held;
use crate::seeder;
use crate::waits::freshness;

/// A job whose exchange has ended. Dropping it settles the job with `if_dropped`.
#[derive(Debug)]
pub(crate) struct Unsettled {
    pub(crate) held: Held,
    pub(crate) if_dropped: Option<Failure>,
    /// The lock only makes a [`Page`] `Sync`, so that it can be borrowed across an `await`.
    attachment: Mutex<Option<Attachment>>,
}

impl Unsettled {
    pub(crate) fn new(held: Held) -> Self {
        Self { held, if_dropped: None, attachment: Mutex::new(None) }
    }

    pub(crate) fn job(&self) -> &Job {
        &self.held.grant().job
    }

    pub(crate) fn attach(&mut self, attachment: Attachment) {
        self.attachment = Mutex::new(Some(attachment));
    }

    pub(crate) fn conclude(&mut self, conclusion: Conclusion) {
        if let Some(grant) = self.held.grant.take() {
            let attachment = self.attachment.get_mut().ok().and_then(Option::take);
            self.held.scheduler.0.driver.tell(|gate, now| gate.settle(grant, conclusion, attachment, now));
            self.held.end_shared_turn();
        }
    }
}

impl Drop for Unsettled {
    fn drop(&mut self) {
        let failed = |failure| Conclusion::Failed { status: None, failure };
        let conclusion = self.if_dropped.take().map_or(Conclusion::Undone, failed);
        self.conclude(conclusion);
    }
}

/// An exchange that has ended, from [`Permit::send`](crate::Permit::send). Dropping it puts the job back.
#[derive(Debug)]
#[must_use = "a dropped exchange is fetched again"]
pub struct Exchange {
    job: Unsettled,
    answer: Result<Response, Failure>,
}

impl Exchange {
    pub(crate) fn new(job: Unsettled, answer: Result<Response, Failure>) -> Self {
        Self { job, answer }
    }

    /// The job.
    pub fn job(&self) -> &Job {
        self.job.job()
    }

    /// Gives the [`Journal`](crate::Journal) something to write just before this exchange is committed.
    pub fn attach(&mut self, attachment: impl Any + Send) {
        self.job.attach(Box::new(attachment));
    }

    /// Counts the exchange as a failed try whatever the answer was, as when the answer could not be handled.
    pub fn fail(mut self, failure: Failure) {
        self.job.conclude(Conclusion::Failed { status: None, failure });
    }

    /// Absorbs a robots.txt, a sitemap, a redirect or a failure, or else yields the page.
    pub async fn settle(self) -> Result<Option<Page>, Error> {
        let Self { mut job, answer } = self;
        let scheduler = job.held.scheduler.clone();
        let conclusion = match answer {
            Err(failure) => Conclusion::Failed { status: None, failure },
            Ok(response) if !is_same_target(&response.url, &job.job().url) => {
                let (asked, answered) = (job.job().url.to_string(), response.url.to_string());
                return Err(scheduler.0.driver.fail(Error::FollowedRedirect { asked, answered }));
            }
            Ok(response) => match absorb(&job, &response).await? {
                Some(conclusion) => conclusion,
                None => return Ok(Some(Page::new(job, response))),
            },
        };
        job.conclude(conclusion);
        scheduler.0.driver.keep_up().await.map(|()| None)
    }
}

fn is_same_target(one: &url::Url, other: &url::Url) -> bool {
    one[..url::Position::AfterQuery] == other[..url::Position::AfterQuery]
}

/// What the answer comes to, unless it is a page.
async fn absorb(held: &Unsettled, response: &Response) -> Result<Option<Conclusion>, Error> {
    let (job, scheduler) = (held.job(), &held.held.scheduler);
    let status = response.status.as_u16();
    let failed = |kind, cause: &dyn std::fmt::Display| Conclusion::Failed {
        status: Some(status),
        failure: Failure::new(kind, cause),
    };
    if response.asks_for_retry() {
        return Ok(Some(failed(FailureKind::Exchange, &format_args!("HTTP {}", response.status))));
    }
    let is_robots = job.kind() == Kind::Robots;
    Ok(match (response.location(), &response.broken) {
        (Some(Ok(to)), _) => Some(Conclusion::Redirected { status, to, sets_cookie: response.sets_cookie() }),
        (Some(Err(cause)), _) => {
            Some(failed(if is_robots { FailureKind::Exchange } else { FailureKind::Refused }, &cause))
        }
        (None, _) if is_robots => Some(match read_robots(response).await {
            Ok(body) => {
                let fetched = scheduler.0.driver.now().wall;
                let max_age = freshness(&response.headers, fetched);
                Conclusion::Rules { status, file: body.map(|body| RobotsFile { body, fetched, max_age }) }
            }
            Err(cause) => failed(FailureKind::Exchange, &cause),
        }),
        (None, Some(cause)) if job.tries < scheduler.0.policy.retries => {
            Some(failed(FailureKind::Exchange, cause))
        }
        (None, _) if response.status.is_success() && (job.kind() == Kind::Sitemap || job.from_seed) => {
            seeder::read(scheduler, job, response)
                .await?
                .then(|| Conclusion::Answered { status, links: Vec::new() })
        }
        (None, _) if job.kind() == Kind::Sitemap => Some(Conclusion::Answered { status, links: Vec::new() }),
        (None, _) => None,
    })
}

/// The file, which is empty if the site has none, or `None` if the answer is a refusal or is no robots.txt.
///
/// The status decides before the body is decoded. What cannot be read is never taken for an empty file.
async fn read_robots(response: &Response) -> Result<Option<Vec<u8>>, String> {
    match (response.status, &response.broken) {
        (StatusCode::NOT_FOUND | StatusCode::GONE, _) => return Ok(Some(Vec::new())),
        (status, _) if status.is_client_error() => return Ok(None),
        (status, _) if !status.is_success() => return Err(format!("HTTP {status}")),
        (_, Some(cause)) => return Err(cause.clone()),
        _ if response.cut && response.size < frontier_robots::MAX_BYTES as u64 => {
            return Err("the client cut it short of the limit that it was given".into());
        }
        _ => {}
    }
    let open = response.opener();
    let read = move || {
        let mut body = Vec::new();
        // One byte more tells the parser that the last line is cut.
        open()
            .take(frontier_robots::MAX_BYTES as u64 + 1)
            .read_to_end(&mut body)
            .map(|_| frontier_robots::is_robots_txt(&body).then_some(body))
    };
    let body = tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?;
    body.map_err(|error| format!("the body cannot be read: {error}"))
}
