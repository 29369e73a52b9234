//! One request and its answer on an open connection.
//!
//! hyper's state lives only as long as the exchange and is polled by the caller's own task. So
//! nothing is spawned, and dropping the future drops everything.

use std::error::Error as _;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::response::Parts;
use hyper::body::{Body as _, Incoming};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout_at};

use crate::body::{Sink, Spool};
use crate::pool::Socket;
use crate::stream::{SAMPLE_BYTES, SAMPLE_TIME, Stream};
use crate::throttle::Throttle;
use crate::wire::{Answer, Failure, Wire};
use crate::{Body, Cut, Error, ErrorKind, Request, head};

/// Bytes a second, over each stall timeout.
const LEAST_RATE: f64 = 256.0;

/// A kept connection that had closed shows it within a round trip. Later, the server has hung up on the request.
const STALE_WITHIN: Duration = Duration::from_secs(2);

pub(crate) struct Transfer<'a> {
    pub(crate) request: &'a Request,
    pub(crate) spool: &'a Arc<Spool>,
    pub(crate) throttle: Option<&'a Throttle>,
    pub(crate) deadline: Instant,
    pub(crate) stall_timeout: Duration,
    /// Whether the connection has served an exchange before.
    pub(crate) kept: bool,
}

pub(crate) struct Received {
    pub(crate) request_head: Vec<u8>,
    pub(crate) response_head: Bytes,
    pub(crate) parts: Parts,
    pub(crate) body: Body,
    pub(crate) cut: Option<Cut>,
    pub(crate) reusable: bool,
}

struct Driver<'a, 'b> {
    connection: http1::Connection<TokioIo<&'a mut Wire<'b>>, String>,
    ended: bool,
}

impl Driver<'_, '_> {
    /// An error here also reaches the response or its body, so it is not kept.
    fn drive(&mut self, context: &mut Context<'_>) {
        self.ended = self.ended || Pin::new(&mut self.connection).poll(context).is_ready();
    }

    /// Drives the connection until `poll` is ready, or `deadline` has passed.
    async fn until<T>(
        &mut self,
        deadline: Instant,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Option<T> {
        let driven = poll_fn(|context| {
            self.drive(context);
            poll(context)
        });
        timeout_at(deadline, driven).await.ok()
    }
}

impl Transfer<'_> {
    pub(crate) async fn run(
        &self,
        socket: &mut dyn Socket,
        message: http::Request<String>,
    ) -> Result<Received, Error> {
        let mut wire = Wire::new(socket);
        let (mut sender, connection) = http1::Builder::new()
            .title_case_headers(true)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(head::MAX_FIELDS)
            .max_buf_size(2 * head::MAX_BYTES)
            .handshake(TokioIo::new(&mut wire))
            .await
            .map_err(|cause| Error::new(ErrorKind::Exchange, cause.to_string()))?;
        let mut driver = Driver { connection, ended: false };

        let began = Instant::now();
        let due = self.deadline.min(began + self.stall_timeout);
        let mut response = pin!(sender.send_request(message));
        let (parts, incoming) = match driver.until(due, |cx| response.as_mut().poll(cx)).await {
            Some(Ok(response)) => response.into_parts(),
            Some(Err(cause)) => {
                drop(driver);
                return Err(self.explain(&wire, &cause, began.elapsed()));
            }
            None => {
                let message = format!("timed out after {:.1?} with no answer", began.elapsed());
                return Err(Error::new(ErrorKind::Exchange, message));
            }
        };

        let mut sink = Sink::new(self.spool, incoming.size_hint().lower().min(self.request.max_body));
        let is_wanted =
            self.request.wanted.as_ref().is_none_or(|wanted| wanted(parts.status, &parts.headers));
        let cut = if incoming.is_end_stream() {
            None
        } else if is_wanted {
            self.read_body(&mut driver, incoming, Stream::of(&parts.headers), &mut sink).await?
        } else {
            Some(Cut::Unwanted)
        };

        if cut.is_none() && !sender.is_ready() {
            // Unconstrained, or a task that has used up its turn would lose a good connection.
            let settle = poll_fn(|context| {
                driver.drive(context);
                Poll::Ready(())
            });
            tokio::task::coop::unconstrained(settle).await;
        }
        let idle = cut.is_none() && !driver.ended && sender.is_ready();
        let drained = driver.connection.into_parts().read_buf.is_empty();
        let reusable = idle && drained && wire.is_clean();
        let Answer::Begun(begun) = wire.answer else {
            return Err(Error::new(ErrorKind::Exchange, Failure::Garbage.to_string()));
        };
        if let Some(throttle) = self.throttle {
            let _ = timeout_at(self.deadline, throttle.pay(begun.head.len())).await;
        }
        let body = sink.finish().await?;
        Ok(Received { request_head: wire.sent, response_head: begun.head, parts, body, cut, reusable })
    }

    async fn read_body(
        &self,
        driver: &mut Driver<'_, '_>,
        mut incoming: Incoming,
        mut stream: Option<Stream>,
        sink: &mut Sink,
    ) -> Result<Option<Cut>, Error> {
        // The body must bring `quota` more bytes by `stalls`; then both start anew.
        let quota = (self.stall_timeout.as_secs_f64() * LEAST_RATE) as u64;
        let mut stalls = Instant::now() + self.stall_timeout;
        let mut mark = 0;
        let mut sample_ends = Instant::now() + SAMPLE_TIME;
        loop {
            // One read can hold thousands of tiny chunks, and other exchanges share this thread.
            tokio::task::coop::consume_budget().await;
            let (due, if_late) = match stalls.min(self.deadline) {
                limit if stream.is_some() => (limit.min(sample_ends), Cut::Stream),
                limit => (limit, Cut::Time),
            };
            let data = match driver.until(due, |cx| Pin::new(&mut incoming).poll_frame(cx)).await {
                Some(None) => return Ok(None),
                Some(Some(Err(_))) => return Ok(Some(Cut::Disconnect)),
                Some(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
                None => return Ok(Some(if_late)),
            };
            let arrived = Instant::now();
            let room = (self.request.max_body - sink.len()).min(data.len() as u64) as usize;
            sink.write(&data[..room]).await?;
            if let Some(throttle) = self.throttle {
                let _ = timeout_at(self.deadline, throttle.pay(room)).await;
            }
            let now = Instant::now();
            // Time spent on our own disk and rate limit is not the server's.
            sample_ends += now - arrived;
            stream.take_if(|stream| *stream == Stream::Likely && sink.len() >= SAMPLE_BYTES);
            if room < data.len() {
                return Ok(Some(Cut::Length));
            } else if incoming.is_end_stream() {
                return Ok(None);
            } else if stream.is_some() && (now >= sample_ends || sink.len() >= SAMPLE_BYTES) {
                return Ok(Some(Cut::Stream));
            } else if now >= self.deadline {
                return Ok(Some(Cut::Time));
            } else if sink.len() - mark >= quota {
                (mark, stalls) = (sink.len(), now + self.stall_timeout);
            } else {
                stalls += now - arrived;
            }
        }
    }

    fn explain(&self, wire: &Wire<'_>, cause: &hyper::Error, waited: Duration) -> Error {
        let (unanswered, message) = match &wire.answer {
            // On a kept connection, garbage is most likely the late excess of the last answer.
            Answer::Failed(failure) => (
                matches!(failure, Failure::Closed | Failure::Broken(_) | Failure::Garbage),
                failure.to_string(),
            ),
            Answer::Awaited { .. } => {
                (true, format!("cannot send the request: {}", cause.source().unwrap_or(cause)))
            }
            Answer::Begun(_) => (false, format!("the answer's head is malformed: {cause}")),
        };
        if unanswered && self.kept && waited < STALE_WITHIN {
            return Error::new(ErrorKind::Stale, format!("on a kept connection, {message}"));
        }
        Error::new(ErrorKind::Exchange, message)
    }
}
