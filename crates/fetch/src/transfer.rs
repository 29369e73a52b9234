//! The limits on an answer's head and body, which are the same for both versions of HTTP.
//!
//! hyper is polled by the caller's own task. So nothing is spawned, and dropping the future drops everything.

use std::future::poll_fn;
use std::io::Read;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use frontier_coding::GzipEnd;
use http::response::Parts;
use hyper::body::{Body as _, Incoming};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::{Instant, timeout_at};

use crate::body::{Sink, Spool};
use crate::stream::{SAMPLE_BYTES, SAMPLE_TIME, Stream};
use crate::throttle::Throttle;
use crate::{Body, Cut, Error, ErrorKind, Request, wholeness};

/// Bytes a second, over each stall timeout.
const LEAST_RATE: f64 = 256.0;

/// A kept connection that had closed shows it within a round trip. Later, the server has hung up on the request.
const STALE_WITHIN: Duration = Duration::from_secs(2);

/// How long a body that runs past its stated length may pause.
const EXCESS_PAUSE: Duration = Duration::from_secs(2);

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

/// hyper's side of a connection.
pub(crate) trait Drive {
    /// Lets it read and write. An error here also reaches the response or its body, so it is not kept.
    fn drive(&mut self, context: &mut Context<'_>);

    /// So many bytes of the body have been taken from it.
    fn on_data(&mut self, _bytes: usize) {}
}

/// Drives the connection until `poll` is ready, or `deadline` has passed. No more is read while some is ready.
async fn until<T>(
    driver: &mut impl Drive,
    deadline: Instant,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
) -> Option<T> {
    let driven = poll_fn(|context| match poll(context) {
        Poll::Pending => {
            driver.drive(context);
            poll(context)
        }
        ready => ready,
    });
    timeout_at(deadline, driven).await.ok()
}

impl Transfer<'_> {
    /// What `response` comes to, unless it takes too long.
    pub(crate) async fn read_head<T>(
        &self,
        driver: &mut impl Drive,
        response: impl Future<Output = T>,
    ) -> Result<T, Error> {
        let (began, mut response) = (Instant::now(), pin!(response));
        let due = self.deadline.min(began + self.stall_timeout);
        until(driver, due, |context| response.as_mut().poll(context)).await.ok_or_else(|| {
            Error::new(ErrorKind::Exchange, format!("timed out after {:.1?} with no answer", began.elapsed()))
        })
    }

    /// The error for a connection that ended, after `waited`, with no sign of an answer.
    pub(crate) fn unanswered(&self, message: String, waited: Duration) -> Error {
        if self.kept && waited < STALE_WITHIN {
            return Error::new(ErrorKind::Stale, format!("on a kept connection, {message}"));
        }
        Error::new(ErrorKind::Exchange, message)
    }

    /// As much of the body as is wanted and within the limits, and why that is not all.
    pub(crate) async fn read_body(
        &self,
        driver: &mut impl Drive,
        parts: &Parts,
        incoming: Incoming,
    ) -> Result<(Body, Option<Cut>), Error> {
        let mut sink = Sink::new(self.spool, incoming.size_hint().lower().min(self.request.max_body));
        let is_wanted =
            self.request.wanted.as_ref().is_none_or(|wanted| wanted(parts.status, &parts.headers));
        let cut = if incoming.is_end_stream() {
            None
        } else if is_wanted {
            self.fill(driver, incoming, Stream::of(&parts.headers), &mut sink).await?
        } else {
            Some(Cut::Unwanted)
        };
        let body = sink.finish().await?;
        let cut = wholeness::judge(parts, &body, cut, self.request.max_body).await;
        Ok((body, cut))
    }

    /// Adds `excess`, which follows the stated length, to a body in gzip that says that it has not ended there.
    pub(crate) async fn read_past_length(
        &self,
        body: Body,
        mut excess: impl AsyncRead + Unpin,
    ) -> Result<(Body, Option<Cut>), Error> {
        let limit = self.request.max_body;
        if wholeness::end_of(&body, true, limit).await != GzipEnd::Cut {
            return Ok((body, None));
        }
        let (mut sink, mut stated, mut piece) = (Sink::new(self.spool, 0), body.reader(), vec![0; 64 << 10]);
        while let Ok(count @ 1..) = stated.read(&mut piece) {
            sink.write(&piece[..count]).await?;
        }
        // Nothing says where it ends, and its connection may stay open.
        let due = || self.deadline.min(Instant::now() + self.stall_timeout.min(EXCESS_PAUSE));
        while let Ok(Ok(count @ 1..)) = timeout_at(due(), excess.read(&mut piece)).await {
            let room = (limit - sink.len()).min(count as u64) as usize;
            sink.write(&piece[..room]).await?;
            self.pay(room).await;
            if room < count || Instant::now() >= self.deadline {
                break;
            }
        }
        let body = sink.finish().await?;
        let cut = if body.len() == limit { Cut::Length } else { Cut::Disconnect };
        let is_whole = wholeness::end_of(&body, true, limit).await == GzipEnd::Whole;
        Ok((body, (!is_whole).then_some(cut)))
    }

    /// Waits until the rate limit has covered so many bytes.
    pub(crate) async fn pay(&self, bytes: usize) {
        if let Some(throttle) = self.throttle {
            let _ = timeout_at(self.deadline, throttle.pay(bytes)).await;
        }
    }

    async fn fill(
        &self,
        driver: &mut impl Drive,
        mut incoming: Incoming,
        mut stream: Option<Stream>,
        sink: &mut Sink,
    ) -> Result<Option<Cut>, Error> {
        // The body must bring `quota` more bytes by `stalls`; then both start anew.
        let quota = (self.stall_timeout.as_secs_f64() * LEAST_RATE) as u64;
        let mut stalls = Instant::now() + self.stall_timeout;
        let mut mark = 0;
        let mut sample_ends = Instant::now() + SAMPLE_TIME;
        let may_be_endless = self.request.is_short && incoming.size_hint().exact().is_none();
        let mut patience_ends = Instant::now() + 2 * self.stall_timeout;
        loop {
            // One read can hold thousands of tiny chunks, and other exchanges share this thread.
            tokio::task::coop::consume_budget().await;
            let (due, if_late) = match stalls.min(self.deadline) {
                limit if stream.is_some() => (limit.min(sample_ends), Cut::Stream),
                limit => (limit, Cut::Time),
            };
            let data = match until(driver, due, |cx| Pin::new(&mut incoming).poll_frame(cx)).await {
                Some(None) => return Ok(None),
                Some(Some(Err(_))) => return Ok(Some(Cut::Disconnect)),
                Some(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
                None => return Ok(Some(if_late)),
            };
            driver.on_data(data.len());
            let arrived = Instant::now();
            let room = (self.request.max_body - sink.len()).min(data.len() as u64) as usize;
            sink.write(&data[..room]).await?;
            self.pay(room).await;
            let now = Instant::now();
            // Time spent on our own disk and rate limit is not the server's.
            sample_ends += now - arrived;
            patience_ends += now - arrived;
            stream.take_if(|stream| stream.is_download(&data, sink.len()));
            if room < data.len() {
                return Ok(Some(Cut::Length));
            } else if incoming.is_end_stream() {
                return Ok(None);
            } else if stream.is_some() && (now >= sample_ends || sink.len() >= SAMPLE_BYTES)
                || may_be_endless && now >= patience_ends
            {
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
}
