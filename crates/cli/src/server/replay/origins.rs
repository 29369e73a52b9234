//! Which port serves which host, and the local URL of an archived one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use frontier_crawler::Url;
use frontier_replay::{Replay, host_of};
use hyper::StatusCode;

use crate::server::address::host_and_port;
use crate::server::listener::{Server, Siblings};
use crate::server::messages::{Head, Response, plain};

/// Begins the path under which an origin gives another host's URL, as in `/.frontier/https/cdn.example/a.css`.
const PREFIX: &str = "/.frontier/";
/// The most hosts that get a port, since each takes a file descriptor and is named in every answer's headers.
pub(super) const MAX_PORTS: usize = 100;

/// What the port that the user named shows.
#[derive(Clone, Debug)]
pub(crate) enum Root {
    /// This host.
    Site(String),
    /// The first site that the archive comes to have, and until then its first host.
    FirstHost,
    /// The list of sites.
    List,
}

/// Answers a request on a port. It blocks.
pub(super) type Handler = fn(&Arc<Origins>, &Root, &Head) -> Result<Response, frontier_archive::Error>;

pub(crate) struct Origins {
    pub(super) replay: Replay,
    siblings: Siblings,
    handler: Handler,
    /// Where the list of sites is, and where links that leave a site go.
    pub(super) front_port: u16,
    ports: Mutex<HashMap<String, u16>>,
}

impl Origins {
    /// Answers on `server` and on the ports that it opens, until the runtime ends.
    pub(super) fn start(
        replay: Replay,
        server: Server,
        root: Root,
        handler: Handler,
    ) -> std::io::Result<Arc<Self>> {
        let siblings = server.siblings();
        let front = (!matches!(root, Root::List)).then(|| siblings.open_any()).transpose()?;
        let front_port = front.as_ref().unwrap_or(&server).port();
        let origins = Arc::new(Self { replay, siblings, handler, front_port, ports: Mutex::default() });
        if let Root::Site(host) = &root {
            origins.ports().insert(host.clone(), server.port());
        }
        origins.run(server, root);
        front.into_iter().for_each(|front| origins.run(front, Root::List));
        Ok(origins)
    }

    fn run(self: &Arc<Self>, server: Server, root: Root) {
        let origins = self.clone();
        tokio::spawn(server.run(move |request| {
            let (origins, root, head) = (origins.clone(), root.clone(), request.into_parts().0);
            let answer = tokio::task::spawn_blocking(move || {
                origins.replay.refresh().and_then(|()| (origins.handler)(&origins, &root, &head))
            });
            async {
                let failure = match answer.await {
                    Ok(Ok(response)) => return response,
                    Ok(Err(error)) => error.to_string(),
                    Err(error) => error.to_string(),
                };
                tracing::warn!("{failure}");
                // The details name the user's files, which are no business of a page's scripts.
                plain(StatusCode::INTERNAL_SERVER_ERROR, "The archive cannot be read; try `frontier verify`.")
            }
        }));
    }

    /// The port of a host that the archive has, which is opened if need be. `None` if none is left.
    pub(super) fn port_of(self: &Arc<Self>, host: &str) -> Option<u16> {
        self.replay.root(host)?;
        let mut ports = self.ports();
        if !ports.contains_key(host) && ports.len() < MAX_PORTS {
            let server = self.siblings.open_next().ok()?;
            ports.insert(host.into(), server.port());
            self.run(server, Root::Site(host.into()));
        }
        ports.get(host).copied()
    }

    /// Where a browser on this machine finds this page.
    pub(crate) fn url_of(self: &Arc<Self>, page: &Url) -> Option<String> {
        Some(format!("{}{}", self.siblings.origin(self.port_of(host_of(page))?), target_of(page)))
    }

    pub(super) fn open_ports(&self) -> Vec<u16> {
        self.ports().values().copied().chain([self.siblings.first_port()]).collect()
    }

    fn ports(&self) -> MutexGuard<'_, HashMap<String, u16>> {
        self.ports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The origin that a request was sent to, or with `port` the one beside it, as its browser names them.
pub(super) fn local_origin(request: &Head, port: Option<u16>) -> String {
    let (host, own_port) = host_and_port(request);
    port.or(own_port).map_or_else(|| format!("http://{host}"), |port| format!("http://{host}:{port}"))
}

/// The path, query and fragment.
pub(super) fn target_of(url: &Url) -> &str {
    &url[url::Position::BeforePath..]
}

/// The path that stands for this URL's origin on any other.
pub(super) fn prefix_of(url: &Url) -> String {
    format!("{PREFIX}{}/{}", url.scheme(), host_of(url))
}

/// The URL that a request's target stands for, if that begins with a [prefix](prefix_of).
pub(super) fn after_prefix(target: &str) -> Option<Url> {
    let (scheme, rest) = target.strip_prefix(PREFIX)?.split_once('/')?;
    frontier_archive::captures::web_url(&format!("{scheme}://{rest}"))
}
