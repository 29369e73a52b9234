//! What `serve` serves: each site of an archive at its own paths, on an origin of its own.

mod body;
mod front;
mod isolation;
mod origins;
mod site;

use std::io;
use std::sync::Arc;

use frontier_replay::Replay;

pub(crate) use self::front::OPENED_AT_ONCE;
pub(crate) use self::origins::{Origins, Root};
use super::listener::Server;
use super::messages::{Head, Response};

/// Serves until the runtime ends.
pub(crate) fn start(replay: Replay, server: Server, root: Root) -> io::Result<Arc<Origins>> {
    Origins::start(replay, server, root, answer)
}

fn answer(origins: &Arc<Origins>, root: &Root, request: &Head) -> Result<Response, frontier_archive::Error> {
    let replay = &origins.replay;
    let site = match root {
        Root::Site(host) => replay.root(host),
        Root::FirstHost => replay.main_root(),
        Root::List => None,
    };
    match site {
        Some(root) => site::answer(origins, &root, request),
        None => front::answer(origins, request),
    }
}
