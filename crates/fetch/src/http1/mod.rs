//! One exchange over HTTP/1.1. hyper's state lives only as long as the exchange.

mod chunks;
mod wire;

use std::error::Error as _;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use http::StatusCode;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncReadExt;
use tokio::time::Instant;

use self::wire::{Answer, Failure, Wire};
use crate::socket::Socket;
use crate::transfer::{Drive, Received, Transfer};
use crate::{Error, ErrorKind, head, wholeness};

struct Driver<'a, 'b> {
    connection: http1::Connection<TokioIo<&'a mut Wire<'b>>, String>,
    ended: bool,
}

impl Drive for Driver<'_, '_> {
    fn drive(&mut self, context: &mut Context<'_>) {
        self.ended = self.ended || Pin::new(&mut self.connection).poll(context).is_ready();
    }
}

pub(crate) async fn exchange(
    transfer: &Transfer<'_>,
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
    let (parts, incoming) = match transfer.read_head(&mut driver, sender.send_request(message)).await? {
        Ok(response) => response.into_parts(),
        Err(cause) => {
            drop(driver);
            return Err(explain(transfer, &wire, &cause, began.elapsed()));
        }
    };
    let (body, cut) = transfer.read_body(&mut driver, &parts, incoming).await?;

    if cut.is_none() && !sender.is_ready() {
        // Unconstrained, or a task that has used up its turn would lose a good connection.
        let settle = poll_fn(|context| {
            driver.drive(context);
            Poll::Ready(())
        });
        tokio::task::coop::unconstrained(settle).await;
    }
    let idle = cut.is_none() && !driver.ended && sender.is_ready();
    let excess = driver.connection.into_parts().read_buf;
    let reusable = idle && excess.is_empty() && wire.is_clean();
    let runs_on = cut.is_none() && !body.is_empty() && wire.has_excess(&excess);
    let (body, cut) =
        match runs_on && parts.status != StatusCode::PARTIAL_CONTENT && wholeness::is_gzipped(&parts.headers)
        {
            true => transfer.read_past_length(body, excess.as_ref().chain(&mut wire)).await?,
            false => (body, cut),
        };
    let Answer::Begun(begun) = wire.answer else {
        return Err(Error::new(ErrorKind::Exchange, Failure::Garbage.to_string()));
    };
    transfer.pay(begun.head.len()).await;
    Ok(Received { request_head: wire.sent, response_head: begun.head, parts, body, cut, reusable })
}

fn explain(transfer: &Transfer<'_>, wire: &Wire<'_>, cause: &hyper::Error, waited: Duration) -> Error {
    let (unanswered, message) = match &wire.answer {
        // On a kept connection, garbage is most likely the late excess of the last answer.
        Answer::Failed(failure) => {
            (matches!(failure, Failure::Closed | Failure::Broken(_) | Failure::Garbage), failure.to_string())
        }
        Answer::Awaited { .. } => {
            (true, format!("cannot send the request: {}", cause.source().unwrap_or(cause)))
        }
        Answer::Begun(_) => (false, format!("the answer's head is malformed: {cause}")),
    };
    if unanswered { transfer.unanswered(message, waited) } else { Error::new(ErrorKind::Exchange, message) }
}
