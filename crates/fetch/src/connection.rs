//! An open connection to one origin, in either version of HTTP. It carries one exchange at a time.

use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Waker};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::Instant;

use crate::http2::{Fallback, Session};
use crate::socket::Socket;
use crate::transfer::{Received, Transfer};
use crate::{Error, http1};

pub(crate) struct Connection {
    protocol: Protocol,
    /// `None` through a proxy.
    pub(crate) peer: Option<IpAddr>,
}

enum Protocol {
    Http1(Box<dyn Socket>),
    Http2(Session),
}

impl Connection {
    pub(crate) fn http1(socket: Box<dyn Socket>, peer: Option<IpAddr>) -> Self {
        Self { protocol: Protocol::Http1(socket), peer }
    }

    pub(crate) async fn http2(
        socket: Box<dyn Socket>,
        peer: Option<IpAddr>,
        deadline: Instant,
    ) -> Result<Self, Error> {
        Ok(Self { protocol: Protocol::Http2(Session::open(socket, deadline).await?), peer })
    }

    pub(crate) fn is_http2(&self) -> bool {
        matches!(self.protocol, Protocol::Http2(_))
    }

    /// Whether it is still fit for an exchange after lying idle.
    pub(crate) fn is_quiet(&mut self) -> bool {
        let mut context = Context::from_waker(Waker::noop());
        match &mut self.protocol {
            // Anything to read is a close, an error or the excess of the last answer.
            Protocol::Http1(socket) => {
                Pin::new(socket).poll_read(&mut context, &mut ReadBuf::new(&mut [0])).is_pending()
            }
            Protocol::Http2(session) => session.is_open(&mut context),
        }
    }

    /// Sends `message` and reads its answer. `fallback` hears how HTTP/2 has fared.
    pub(crate) async fn exchange(
        &mut self,
        transfer: &Transfer<'_>,
        message: http::Request<String>,
        fallback: Option<&Fallback>,
    ) -> Result<Received, Error> {
        match &mut self.protocol {
            Protocol::Http1(socket) => http1::exchange(transfer, &mut **socket, message).await,
            Protocol::Http2(session) => {
                let (result, fault) = session.exchange(transfer, message).await;
                if let Some(fallback) = fallback.filter(|_| result.is_ok() || fault.is_some()) {
                    fallback.on_http2_end(&transfer.request.url, fault);
                }
                result
            }
        }
    }
}
