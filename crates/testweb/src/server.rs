//! The thread that accepts connections, reads requests and keeps the log.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::oneshot;
use tokio_rustls::LazyConfigAcceptor;

use crate::reply::Ending;
use crate::{Authority, Hit, Hits, Reply, http2, lock, send};

/// The hosts behind one listening socket.
pub(crate) struct Hosts {
    /// Which host is at this local address.
    pub(crate) find: fn(IpAddr) -> Option<usize>,
    pub(crate) count: usize,
    pub(crate) answer: Answer,
    pub(crate) authority: Option<Authority>,
}

pub(crate) type Answer = Box<dyn Fn(usize, &Hit) -> Reply + Send + Sync>;

struct Shared {
    hosts: Hosts,
    logs: Vec<Mutex<Vec<Hit>>>,
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Listens on `socket`, which is bound. Connections are accepted once this returns.
    pub(crate) fn start(socket: TcpSocket, hosts: Hosts) -> Self {
        let address = socket.local_addr().expect("a bound socket");
        let shared = Arc::new(Shared { logs: (0..hosts.count).map(|_| Mutex::default()).collect(), hosts });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        let listener = {
            let _context = runtime.enter();
            socket.listen(4096).expect("a listening socket")
        };
        runtime.spawn(accept(listener, shared.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || drop(runtime.block_on(stopped)));
        Self { address, shared, running: Some((stop, thread)) }
    }

    pub(crate) fn url(&self, host: IpAddr, path: &str) -> String {
        let scheme = if self.shared.hosts.authority.is_some() { "https" } else { "http" };
        format!("{scheme}://{host}:{}{path}", self.address.port())
    }

    pub(crate) fn hits(&self, host: usize) -> Hits {
        lock(&self.shared.logs[host]).iter().cloned().collect()
    }

    pub(crate) fn hit_count(&self) -> usize {
        self.shared.logs.iter().map(|log| lock(log).len()).sum()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    for number in 0.. {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::spawn(connection(socket, number, shared.clone()))),
            // Out of file descriptors, most likely.
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

async fn connection(mut socket: TcpStream, number: usize, shared: Arc<Shared>) -> io::Result<()> {
    let address = socket.local_addr()?.ip();
    let Some(host) = (shared.hosts.find)(address).filter(|host| *host < shared.hosts.count) else {
        return Ok(());
    };
    socket.set_nodelay(true)?;
    let ending = match &shared.hosts.authority {
        None => shared.converse(&mut socket, host, number).await?,
        Some(authority) => {
            let start = LazyConfigAcceptor::new(Default::default(), &mut socket).await?;
            let name = start.client_hello().server_name().map_or_else(|| address.to_string(), Into::into);
            let socket = start.into_stream(authority.certify(name)).await?;
            if socket.get_ref().1.alpn_protocol() == Some(b"h2") {
                shared.converse_in_http2(socket, host, number).await?
            } else {
                shared.converse(socket, host, number).await?
            }
        }
    };
    if matches!(ending, Ending::Reset) {
        socket.set_zero_linger()?;
    }
    Ok(())
}

impl Shared {
    /// Answers requests until one side ends the connection.
    async fn converse(
        &self,
        socket: impl AsyncRead + AsyncWrite + Unpin,
        host: usize,
        connection: usize,
    ) -> io::Result<Ending> {
        let mut socket = BufReader::with_capacity(2048, socket);
        loop {
            let hit = read_request(&mut socket, connection).await?;
            let wants_close =
                hit.header("connection").is_some_and(|value| value.eq_ignore_ascii_case("close"));
            let (reply, index) = self.answer(host, hit);
            match send::reply(&mut socket, &reply, || self.note_end(host, index)).await? {
                Ending::Keep if !wants_close => {}
                ending @ (Ending::Reset | Ending::Stall) => return Ok(ending),
                ending => return socket.shutdown().await.map(|()| ending),
            }
        }
    }

    /// Answers streams until one side ends the connection. A raw reply takes the socket over, and ends it.
    async fn converse_in_http2(
        self: &Arc<Self>,
        mut socket: impl AsyncRead + AsyncWrite + Unpin,
        host: usize,
        connection: usize,
    ) -> io::Result<Ending> {
        let mut streams = h2::server::handshake(&mut socket).await.map_err(io::Error::other)?;
        while let Some(Ok((request, respond))) = streams.accept().await {
            let (reply, index) = self.answer(host, http2::hit(&request, connection));
            let shared = self.clone();
            let note_end = move || shared.note_end(host, index);
            if reply.status.is_none() {
                drop(streams);
                return send::reply(&mut socket, &reply, note_end).await;
            }
            if matches!(reply.ending, Ending::Close) {
                streams.graceful_shutdown();
            }
            tokio::spawn(http2::reply(respond, reply, note_end));
        }
        Ok(Ending::Close)
    }

    /// Logs a request. Returns its reply, and its place in the log.
    fn answer(&self, host: usize, hit: Hit) -> (Reply, usize) {
        let reply = (self.hosts.answer)(host, &hit);
        let mut log = lock(&self.logs[host]);
        log.push(Hit { status: reply.status, ..hit });
        (reply, log.len() - 1)
    }

    fn note_end(&self, host: usize, index: usize) {
        lock(&self.logs[host])[index].ended = Some(Instant::now());
    }
}

async fn read_request(socket: &mut BufReader<impl AsyncRead + Unpin>, connection: usize) -> io::Result<Hit> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if socket.read_until(b'\n', &mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let head = String::from_utf8_lossy(&head).into_owned();
    let target = head.split(' ').nth(1).unwrap_or_default().to_owned();
    Ok(Hit { target, head, connection, stream: None, arrived: Instant::now(), ended: None, status: None })
}
