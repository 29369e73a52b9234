//! One origin, with pages that a test sets.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tokio::net::TcpSocket;

use crate::nginx::Nginx;
use crate::server::{Hosts, Server};
use crate::{Authority, Hit, Hits, Reply, folder, lock};

type Handler = Arc<dyn Fn(&Hit) -> Reply + Send + Sync>;

/// One origin on loopback. Whatever has not been set answers 404.
///
/// Handlers run on the site's only thread, so use [`Reply::delay`] to be slow.
pub struct Site {
    nginx: Option<Nginx>,
    server: Server,
    pages: Arc<Mutex<Pages>>,
}

#[derive(Default)]
struct Pages {
    by_target: HashMap<String, Handler>,
    fallback: Option<Handler>,
}

impl Site {
    /// An HTTP site at an address of its own, or at 127.0.0.1 where only that one binds.
    pub fn start() -> Self {
        Self::at(fresh_address(), None)
    }

    /// Like [`start`](Self::start), over HTTPS.
    pub fn start_tls(authority: &Authority) -> Self {
        Self::at(fresh_address(), Some(authority))
    }

    /// A site whose [`url`](Self::url) is that of the `nginx` on the path, which answers 403 to all but HTTP/2, and
    /// ends each connection with a GOAWAY after five requests. Its [`address`](Self::address) speaks plain HTTP.
    pub fn behind_nginx(authority: &Authority) -> Self {
        let site = Self::start();
        Self { nginx: Some(Nginx::start(site.address(), authority)), ..site }
    }

    /// An HTTP site on another port of this site's host.
    pub fn sibling(&self) -> Self {
        Self::at(self.address().ip(), None)
    }

    /// Like [`sibling`](Self::sibling), over HTTPS.
    pub fn sibling_tls(&self, authority: &Authority) -> Self {
        Self::at(self.address().ip(), Some(authority))
    }

    fn at(address: IpAddr, authority: Option<&Authority>) -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket
            .bind((address, 0).into())
            .or_else(|_| socket.bind((Ipv4Addr::LOCALHOST, 0).into()))
            .expect("a free port on loopback");
        let pages = Arc::<Mutex<Pages>>::default();
        let served = pages.clone();
        let answer = Box::new(move |_, hit: &Hit| {
            let handler = lock(&served).handler(hit);
            handler.map_or_else(|| Reply::status(404), |handler| handler(hit))
        });
        let hosts = Hosts { find: |_| Some(0), count: 1, answer, authority: authority.cloned() };
        Self { nginx: None, server: Server::start(socket, hosts), pages }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    /// The full URL of `path`, which starts with `/`.
    pub fn url(&self, path: &str) -> String {
        self.nginx
            .as_ref()
            .map_or_else(|| self.server.url(self.address().ip(), path), |nginx| nginx.url(path))
    }

    /// Answers `target` with `reply`. A target with no query also stands for any query not set.
    pub fn set(&self, target: &str, reply: Reply) -> &Self {
        self.set_with(target, move |_| reply.clone())
    }

    /// Answers `target` with each of `replies` in turn, and then always with the last.
    pub fn set_each(&self, target: &str, replies: impl IntoIterator<Item = Reply>) -> &Self {
        let (replies, turn) = (Vec::from_iter(replies), AtomicUsize::new(0));
        let last = replies.len().checked_sub(1).expect("at least one reply");
        self.set_with(target, move |_| replies[turn.fetch_add(1, Ordering::Relaxed).min(last)].clone())
    }

    /// Answers `target` with whatever `handler` makes of the request.
    pub fn set_with(&self, target: &str, handler: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> &Self {
        lock(&self.pages).by_target.insert(target.into(), Arc::new(handler));
        self
    }

    /// Answers every target that has not been set, `/robots.txt` included.
    pub fn fallback(&self, handler: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> &Self {
        lock(&self.pages).fallback = Some(Arc::new(handler));
        self
    }

    /// Sets `/robots.txt`.
    pub fn robots(&self, text: impl Into<String>) -> &Self {
        self.set("/robots.txt", Reply::text(text))
    }

    /// Falls back on the files under `root`, with `index.html`, `ETag`, `Last-Modified` and 304s.
    pub fn serve_folder(&self, root: impl Into<PathBuf>) -> &Self {
        let root = root.into();
        self.fallback(move |hit| folder::answer(&root, hit).unwrap_or_else(|| Reply::status(404)))
    }

    /// The requests so far.
    pub fn hits(&self) -> Hits {
        self.server.hits(0)
    }
}

impl Pages {
    fn handler(&self, hit: &Hit) -> Option<Handler> {
        let set = self.by_target.get(&hit.target).or_else(|| self.by_target.get(hit.path()));
        set.or(self.fallback.as_ref()).cloned()
    }
}

fn fresh_address() -> IpAddr {
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 1, 0, 1).to_bits());
    Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed)).into()
}
