//! Exchanges over HTTP/2.
//!
//! A connection carries one stream at a time, as one of HTTP/1.1 does. So every byte on it belongs to one exchange
//! and counts against that one's limits, and no stream waits for another. Only that exchange polls it.

mod fallback;
mod heads;
mod meter;

use std::error::Error as _;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::Context;
use std::time::Duration;

use h2::Reason;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::rt::Executor;
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout_at};

pub(crate) use self::fallback::{Fallback, Fault, Plan};
use self::meter::{Allowance, Metered};
use crate::socket::Socket;
use crate::transfer::{Drive, Received, Transfer};
use crate::{Cut, Error, ErrorKind, head, lock};

/// Chromium's windows. They cost no memory, since the socket is read only as fast as the body is taken.
const STREAM_WINDOW: u32 = 6 << 20;
const CONNECTION_WINDOW: u32 = 15 << 20;

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Collects the tasks that hyper would spawn.
#[derive(Clone, Default)]
struct Spawned(Arc<Mutex<Vec<Task>>>);

impl Spawned {
    fn take(&self) -> Option<Task> {
        lock(&self.0).pop()
    }
}

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for Spawned {
    fn execute(&self, task: F) {
        lock(&self.0).push(Box::pin(task));
    }
}

/// hyper's state for one connection.
pub(crate) struct Session {
    sender: SendRequest<String>,
    /// In the order in which a request passes through them.
    tasks: Vec<Task>,
    spawned: Spawned,
    allowance: Allowance,
}

impl Drive for Session {
    fn drive(&mut self, context: &mut Context<'_>) {
        let mut is_running = |task: &mut Task| task.as_mut().poll(context).is_pending();
        self.tasks.retain_mut(&mut is_running);
        while let Some(mut task) = self.spawned.take() {
            if is_running(&mut task) {
                self.tasks.push(task);
            }
        }
    }

    fn on_data(&mut self, bytes: usize) {
        self.allowance.add_data_frame(bytes);
    }
}

impl Session {
    pub(crate) async fn open(socket: Box<dyn Socket>, deadline: Instant) -> Result<Self, Error> {
        let (spawned, allowance) = (Spawned::default(), Allowance::default());
        let handshake = Builder::new(spawned.clone())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(head::MAX_BYTES as u32)
            .handshake(TokioIo::new(Metered::new(socket, allowance.clone())));
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Exchange, format!("cannot begin HTTP/2: {cause}"))
        };
        let opened = timeout_at(deadline, handshake).await.map_err(|_| failed(&"timed out"))?;
        let (sender, dispatcher) = opened.map_err(|cause| failed(cause.source().unwrap_or(&cause)))?;
        let mut tasks: Vec<Task> = vec![Box::pin(async { drop(dispatcher.await) })];
        tasks.append(&mut lock(&spawned.0));
        Ok(Self { sender, tasks, spawned, allowance })
    }

    /// Takes in what has come since the last exchange, and says whether that left the connection open.
    pub(crate) fn is_open(&mut self, context: &mut Context<'_>) -> bool {
        self.allowance.renew();
        // The first round reads a GOAWAY or a close, and the second tells the sender.
        self.drive(context);
        self.drive(context);
        !self.sender.is_closed()
    }

    /// The result, and what it says against the server's HTTP/2.
    pub(crate) async fn exchange(
        &mut self,
        transfer: &Transfer<'_>,
        mut message: http::Request<String>,
    ) -> (Result<Received, Error>, Option<Fault>) {
        let request_head = heads::of_request(&message);
        if let Err(error) = heads::move_host_into_uri(&mut message) {
            return (Err(error), None);
        }
        self.allowance.renew();
        let (began, response) = (Instant::now(), self.sender.send_request(message));
        let (error, fault) = match transfer.read_head(self, response).await {
            Ok(Ok(response)) if response.headers().len() > head::MAX_FIELDS => {
                let message = format!("the answer's head has over {} fields", head::MAX_FIELDS);
                (Error::new(ErrorKind::Exchange, message), None)
            }
            Ok(Ok(response)) => {
                let (parts, incoming) = response.into_parts();
                let response_head = heads::of_response(&parts);
                let read = transfer.read_body(self, &parts, incoming).await;
                transfer.pay(response_head.len()).await;
                let fault = matches!(read, Ok((_, Some(Cut::Disconnect)))).then_some(Fault::Failed);
                let received = read.map(|(body, cut)| Received {
                    request_head,
                    response_head,
                    parts,
                    body,
                    cut,
                    reusable: cut.is_none(),
                });
                return (received, fault);
            }
            Ok(Err(cause)) => self.explain(transfer, &cause, began.elapsed()),
            Err(timed_out) => (timed_out, Some(Fault::Failed)),
        };
        (Err(error), fault)
    }

    fn explain(
        &self,
        transfer: &Transfer<'_>,
        cause: &hyper::Error,
        waited: Duration,
    ) -> (Error, Option<Fault>) {
        let resend = |fault, message: String| (Error::new(ErrorKind::Resend, message), Some(fault));
        let failed = |message: String| (Error::new(ErrorKind::Exchange, message), Some(Fault::Failed));
        let coded = cause.source().and_then(|it| it.downcast_ref::<h2::Error>());
        let Some((error, code)) = coded.and_then(|error| Some((error, error.reason()?))) else {
            if self.allowance.is_spent() {
                return failed(format!(
                    "the server sent over {} KiB with no answer's head",
                    head::MAX_BYTES >> 10
                ));
            }
            let message = "the server closed the HTTP/2 connection without an answer".to_owned();
            return match transfer.unanswered(message, waited) {
                stale if stale.kind() == ErrorKind::Stale => (stale, None),
                error if !self.allowance.is_touched() && !transfer.kept => {
                    resend(Fault::Failed, error.to_string())
                }
                error => (error, Some(Fault::Failed)),
            };
        };
        match code {
            Reason::HTTP_1_1_REQUIRED => resend(Fault::Http1Required, "the server asks for HTTP/1.1".into()),
            _ if !error.is_remote() => {
                // Text, read as a frame, begins with a huge length.
                let fault = if code == Reason::FRAME_SIZE_ERROR && !transfer.kept {
                    Fault::Garbage
                } else {
                    Fault::Failed
                };
                resend(fault, format!("the server's HTTP/2 is broken ({code:?})"))
            }
            Reason::PROTOCOL_ERROR
            | Reason::COMPRESSION_ERROR
            | Reason::FLOW_CONTROL_ERROR
            | Reason::FRAME_SIZE_ERROR
            | Reason::INADEQUATE_SECURITY => {
                resend(Fault::Failed, format!("the server does not accept our HTTP/2 ({code:?})"))
            }
            // A GOAWAY fails only the streams that it says were not processed (RFC 9113, section 8.7).
            _ if code == Reason::REFUSED_STREAM || error.is_go_away() => {
                resend(Fault::Unread, format!("the server refused the request unread ({code:?})"))
            }
            _ => failed(format!("the server reset the stream ({code:?})")),
        }
    }
}
