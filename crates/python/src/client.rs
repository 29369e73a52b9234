//! Who sends the gate's requests: a Python client, which takes them from an outbox, or the built-in one.

use std::io::Cursor;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use frontier_scheduler::http::header::CONTENT_ENCODING;
use frontier_scheduler::{Failure, FailureKind, IntoLink, Request, ReqwestClient, Response};
use pyo3::prelude::*;
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::call::Call;
use crate::convert;
use crate::error::raised;
use crate::process::{Owned, runtime};

type Answer = Result<Response, Failure>;

/// It is made at its first use, since that reads the system's certificates.
#[derive(Clone)]
pub(crate) struct BuiltIn {
    client: Arc<OnceLock<Result<ReqwestClient, Failure>>>,
    allow_private: bool,
}

impl BuiltIn {
    pub(crate) fn new(allow_private: bool) -> Self {
        Self { client: Arc::default(), allow_private }
    }

    pub(crate) async fn get(self, request: Request) -> Answer {
        let make = || Ok(ReqwestClient::new()?.allow_private(self.allow_private));
        self.client.get_or_init(make).clone()?.get(request).await
    }
}

/// The gate's end of an [`Outbox`].
#[derive(Clone)]
pub(crate) struct ToPython(mpsc::UnboundedSender<Waiting>);

impl ToPython {
    pub(crate) async fn get(self, request: Request) -> Answer {
        let (reply, answer) = oneshot::channel();
        // If this fails, so does the wait for the answer.
        let _ = self.0.send(Waiting { request, reply });
        answer.await.unwrap_or_else(|_| Err(Failure::new(FailureKind::Exchange, "the client gave no answer")))
    }
}

struct Waiting {
    request: Request,
    reply: oneshot::Sender<Answer>,
}

/// The requests that the gate wants sent. It ends with its door or scheduler.
#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Outbox {
    requests: Owned<Arc<Mutex<mpsc::UnboundedReceiver<Waiting>>>>,
    built_in: BuiltIn,
}

impl Outbox {
    pub(crate) fn new(py: Python<'_>) -> PyResult<(ToPython, Py<Self>)> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let outbox = Self { requests: Owned::new(Arc::new(receiver.into())), built_in: BuiltIn::new(false) };
        Ok((ToPython(sender), Py::new(py, outbox)?))
    }
}

#[pymethods]
impl Outbox {
    fn next(&self) -> PyResult<Call> {
        let (requests, built_in) = (self.requests.lock()?.clone(), self.built_in.clone());
        Ok(Call::new(async move {
            let Some(requests) = requests else { return Ok(None) };
            Ok(requests.lock().await.recv().await.map(|waiting| Unsent::new(waiting, built_in)))
        }))
    }
}

/// A request that the gate has let go. Only the first call that answers it counts.
#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Unsent {
    #[pyo3(get)]
    url: String,
    #[pyo3(get)]
    user_agent: String,
    #[pyo3(get)]
    body_limit: Option<u64>,
    #[pyo3(get)]
    seed: bool,
    /// The origin whose robots.txt or sitemap this is.
    #[pyo3(get)]
    site: Option<String>,
    waiting: Owned<Waiting>,
    built_in: BuiltIn,
}

impl Unsent {
    fn new(waiting: Waiting, built_in: BuiltIn) -> Self {
        let request = &waiting.request;
        Self {
            url: request.url.to_string(),
            user_agent: String::from_utf8_lossy(request.user_agent.as_bytes()).into(),
            body_limit: request.body_limit,
            seed: request.seed,
            site: request.site.as_ref().map(|site| site.origin().ascii_serialization()),
            waiting: Owned::new(waiting),
            built_in,
        }
    }

    fn reply(&self, answer: Answer) -> PyResult<()> {
        if let Some(waiting) = self.waiting.take()? {
            // The gate may have stopped waiting.
            drop(waiting.reply.send(answer));
        }
        Ok(())
    }
}

#[pymethods]
impl Unsent {
    /// `encoded` says that the body still has its content coding.
    fn answer(
        &self,
        url: &str,
        status: i64,
        headers: &Bound<'_, PyAny>,
        body: &Bound<'_, PyAny>,
        encoded: bool,
    ) -> PyResult<()> {
        let url = url.into_link(None).map_err(raised)?.url().clone();
        let (status, headers) = (convert::status(status)?, convert::headers(headers)?);
        let body = Bytes::from(convert::bytes(body)?.into_owned());
        let codings =
            headers.get_all(CONTENT_ENCODING).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let codings = codings.collect::<Vec<_>>().join(",");
        self.reply(Ok(match self.body_limit.filter(|_| encoded) {
            Some(limit) => Response::streamed(url, status, headers, body.len() as u64, move || {
                frontier_coding::decode(&codings, Cursor::new(body.clone()), limit)
            }),
            None => Response::new(url, status, headers, body),
        }))
    }

    fn fail(&self, cause: &str) -> PyResult<()> {
        self.reply(Err(Failure::new(FailureKind::Exchange, cause)))
    }

    /// Leaves it to the built-in client.
    fn send(&self, py: Python<'_>) -> PyResult<()> {
        let Some(Waiting { request, mut reply }) = self.waiting.take()? else { return Ok(()) };
        let answer = self.built_in.clone().get(request);
        runtime(py)?.spawn(async move {
            tokio::select! {
                answer = answer => drop(reply.send(answer)),
                () = reply.closed() => {}
            }
        });
        Ok(())
    }
}
