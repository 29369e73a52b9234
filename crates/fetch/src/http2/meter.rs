//! Bounds the frames that bring no body: pings, settings, interim heads, padding and unknown kinds.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::head;
use crate::socket::Socket;

/// hyper reads for as long as there are bytes. After this many it is made to hand over what it has.
const READ_AHEAD: usize = 64 << 10;
/// For a head, and for the body that is read ahead.
const INITIAL_ALLOWANCE: usize = head::MAX_BYTES + 2 * READ_AHEAD;
/// A frame's header and the most padding.
const DATA_FRAME_OVERHEAD: usize = 9 + 256;

/// How many more bytes an exchange may read. Only body bytes earn more.
#[derive(Clone, Default)]
pub(super) struct Allowance(Arc<AtomicUsize>);

impl Allowance {
    pub(super) fn renew(&self) {
        self.0.store(INITIAL_ALLOWANCE, Relaxed);
    }

    pub(super) fn add_data_frame(&self, bytes: usize) {
        self.0.store((self.0.load(Relaxed) + bytes + DATA_FRAME_OVERHEAD).min(INITIAL_ALLOWANCE), Relaxed);
    }

    /// Whether anything has been read, before the first body bytes.
    pub(super) fn is_touched(&self) -> bool {
        self.0.load(Relaxed) < INITIAL_ALLOWANCE
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    fn spend(&self, bytes: usize) {
        self.0.store(self.0.load(Relaxed).saturating_sub(bytes), Relaxed);
    }
}

/// A socket that fails once its allowance is spent.
pub(super) struct Metered {
    socket: Box<dyn Socket>,
    allowance: Allowance,
    /// Bytes since the last read that had to wait.
    read_ahead: usize,
}

impl Metered {
    pub(super) fn new(socket: Box<dyn Socket>, allowance: Allowance) -> Self {
        Self { socket, allowance, read_ahead: 0 }
    }
}

impl AsyncRead for Metered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        output: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read_ahead = std::mem::take(&mut self.read_ahead);
        if self.allowance.is_spent() {
            return Poll::Ready(Err(io::ErrorKind::QuotaExceeded.into()));
        } else if read_ahead >= READ_AHEAD {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let before = output.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, output))?;
        let count = output.filled().len() - before;
        self.read_ahead = read_ahead + count;
        self.allowance.spend(count);
        Poll::Ready(Ok(()))
    }
}

/// A failed write is ignored: the server has closed, and what is left to read may be a GOAWAY that says why.
impl AsyncWrite for Metered {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes).map(|written| written.or(Ok(bytes.len())))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context).map(|_| Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
