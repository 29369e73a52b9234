//! A stream of bytes to a server: TCP, TLS, or a tunnel through a proxy.

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}
