//! The layer between hyper and the socket, above TLS. It keeps both heads as they were on the wire,
//! and hands hyper a mended answer.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};

use super::chunks::ChunkMender;
use crate::head::{self, StatusLine};
use crate::socket::Socket;

/// hyper doubles its buffer whenever a read fills it. Reads of this size hold it at 64 KiB.
const READ_SIZE: usize = 60 << 10;

pub(crate) struct Wire<'a> {
    socket: &'a mut dyn Socket,
    /// The request.
    pub(crate) sent: Vec<u8>,
    pub(crate) answer: Answer,
    /// Read from the socket, not yet given to hyper.
    unread: BytesMut,
}

pub(crate) enum Answer {
    Awaited { searched: usize, interim_bytes: usize },
    Begun(Begun),
    Failed(Failure),
}

pub(crate) struct Begun {
    pub(crate) head: Bytes,
    mended_head: Bytes,
    chunks: Option<ChunkMender>,
    suspect: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the server closed the connection without an answer")]
    Closed,
    #[error("the connection broke before an answer: {0}")]
    Broken(io::Error),
    #[error("the connection ended in the middle of the answer's head")]
    Incomplete,
    #[error("the answer is not HTTP")]
    Garbage,
    #[error("the answer's head is over {} KiB", head::MAX_BYTES >> 10)]
    TooLarge,
}

impl<'a> Wire<'a> {
    pub(crate) fn new(socket: &'a mut dyn Socket) -> Self {
        let answer = Answer::Awaited { searched: 0, interim_bytes: 0 };
        Self { socket, sent: Vec::new(), answer, unread: BytesMut::new() }
    }

    /// Whether nothing here speaks against using the connection again.
    pub(crate) fn is_clean(&self) -> bool {
        let is_sound =
            |begun: &Begun| !begun.suspect && begun.chunks.as_ref().is_none_or(ChunkMender::has_ended);
        self.unread.is_empty() && matches!(&self.answer, Answer::Begun(begun) if is_sound(begun))
    }

    /// Whether bytes have come after a body that is not in chunks. `buffered` are those that hyper has left.
    pub(crate) fn has_excess(&self, buffered: &[u8]) -> bool {
        matches!(self.answer, Answer::Begun(Begun { chunks: None, .. }))
            && buffered.len() + self.unread.len() > 0
    }

    fn poll_fill(&mut self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        self.unread.reserve(if self.unread.is_empty() { READ_SIZE } else { 4096 });
        let read = pin!(self.socket.read_buf(&mut self.unread)).poll(context);
        if read.is_pending() && self.unread.is_empty() {
            // Hundreds of exchanges may be waiting, and a buffer that goes round stays in the CPU's cache.
            self.unread = BytesMut::new();
        }
        match ready!(read) {
            // Many servers end TLS with no close_notify. As for browsers, a cut shows only by a length or by chunks.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(0)),
            read => Poll::Ready(read),
        }
    }

    fn poll_head(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Answer::Awaited { searched, interim_bytes } = self.answer {
            if searched < self.unread.len() {
                self.answer = self.search(searched, interim_bytes);
                continue;
            }
            let untouched = searched + interim_bytes == 0;
            self.answer = Answer::Failed(match ready!(self.poll_fill(context)) {
                Ok(1..) => continue,
                Ok(0) if untouched => Failure::Closed,
                Err(cause) if untouched => Failure::Broken(cause),
                _ => Failure::Incomplete,
            });
        }
        Poll::Ready(())
    }

    fn search(&mut self, searched: usize, interim_bytes: usize) -> Answer {
        // Old radio servers put their own name in place of the version.
        if let Some(rest) = self.unread.strip_prefix(b"ICY ") {
            self.unread = [b"HTTP/1.0 ", rest].concat().as_slice().into();
        }
        let length = self.unread.len();
        let Some(start) = head::start(&self.unread) else {
            return match length >= head::MAX_JUNK + "HTTP/".len() {
                true => Answer::Failed(Failure::Garbage),
                false => Answer::Awaited { searched: length, interim_bytes },
            };
        };
        let end = head::end(&self.unread, searched.max(start + 2));
        if interim_bytes + end.unwrap_or(length) > head::MAX_BYTES {
            return Answer::Failed(Failure::TooLarge);
        }
        let Some(end) = end else { return Answer::Awaited { searched: length, interim_bytes } };
        let head = &self.unread[start..end];
        let answer = match StatusLine::parse(head) {
            None => Answer::Failed(Failure::Garbage),
            Some(line) if matches!(line.status, 100 | 102..=199) => {
                Answer::Awaited { searched: 0, interim_bytes: interim_bytes + end }
            }
            Some(line) => {
                let mended = head::mend(head, &line);
                Answer::Begun(Begun {
                    head: Bytes::copy_from_slice(head),
                    mended_head: mended.bytes.into(),
                    chunks: mended.chunked.then(ChunkMender::default),
                    suspect: mended.suspect,
                })
            }
        };
        self.unread.advance(end);
        answer
    }
}

impl AsyncRead for Wire<'_> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        output: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let wire = self.get_mut();
        ready!(wire.poll_head(context));
        let Answer::Begun(begun) = &mut wire.answer else {
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        };
        if wire.sent.is_empty() {
            // The server spoke first. hyper would take that for an error, so let it write.
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        if !begun.mended_head.is_empty() {
            let count = begun.mended_head.len().min(output.remaining());
            output.put_slice(&begun.mended_head.split_to(count));
        } else if wire.unread.is_empty() && !begun.chunks.as_ref().is_some_and(ChunkMender::owes) {
            ready!(wire.poll_fill(context))?;
        }
        let input = &wire.unread[..wire.unread.len().min(READ_SIZE)];
        let used = match &mut wire.answer {
            Answer::Begun(Begun { chunks: Some(chunks), .. }) => chunks.copy(input, output)?,
            _ => {
                let count = input.len().min(output.remaining());
                output.put_slice(&input[..count]);
                count
            }
        };
        wire.unread.advance(used);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut *self.socket).poll_write(context, bytes))?;
        self.sent.extend(&bytes[..count]);
        Poll::Ready(Ok(count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket).poll_flush(context)
    }

    /// The socket's owner closes it.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
