//! The socket through which other processes reach a running crawl. A connection carries one query as a line of
//! JSON, and then its replies.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::{JoinHandle, JoinSet};

use super::query::{Query, Replies, Reply};
use crate::error::{Context, Error};
use crate::session::Session;
use crate::state::Directory;

/// The most bytes of a query. One may carry a whole commit's worth of seeds.
const MAX_QUERY: u64 = 1 << 30;
/// The size of a connection's buffer, so that an export needs few system calls.
const BUFFER_BYTES: usize = 64 << 10;
/// The pause after a failed accept, such as for too many open files, which passes.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const NAME: &str = "socket";

fn folder(dir: &Directory) -> PathBuf {
    dir.state("control")
}

/// Calls `act` with the socket's path. That may have only about 100 bytes, so a longer one goes through a handle
/// on its folder.
fn with_path<T>(dir: &Directory, act: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match act(&folder(dir).join(NAME)) {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            let folder = File::open(folder(dir))?;
            act(format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd()).as_ref())
        }
        result => result,
    }
}

pub(crate) fn connect(dir: &Directory) -> io::Result<net::UnixStream> {
    with_path(dir, |path| net::UnixStream::connect(path))
}

pub(super) async fn ask(dir: &Directory, query: &Query) -> io::Result<Replies> {
    let stream = connect(dir)?;
    stream.set_nonblocking(true)?;
    let mut stream = UnixStream::from_std(stream)?;
    stream.write_all(&line(query)?).await?;
    Ok(Replies::Remote(BufReader::with_capacity(BUFFER_BYTES, stream).lines()))
}

fn line(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

/// Serves the socket until it is dropped. Only the holder of the directory's lock starts one.
pub(crate) struct Server {
    task: JoinHandle<()>,
    folder: PathBuf,
}

impl Server {
    pub(crate) fn start(dir: &Directory, session: Arc<Session>) -> Result<Self, Error> {
        let folder = folder(dir);
        let bind = || {
            // A killed crawl leaves its socket behind. If that cannot be removed, the next call says so.
            let _ = fs::remove_dir_all(&folder);
            DirBuilder::new().mode(0o700).create(&folder)?;
            let listener = with_path(dir, |path| UnixListener::bind(path))?;
            fs::set_permissions(folder.join(NAME), Permissions::from_mode(0o600)).map(|()| listener)
        };
        let listener = bind().cannot("listen in", &folder)?;
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                while connections.try_join_next().is_some() {}
                match listener.accept().await {
                    Ok((stream, _)) => drop(connections.spawn(serve(stream, session.clone()))),
                    Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
                }
            }
        });
        Ok(Self { task, folder })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
        // The next crawl would remove it too.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

async fn serve(mut stream: UnixStream, session: Arc<Session>) -> io::Result<()> {
    let mut text = String::new();
    BufReader::new((&mut stream).take(MAX_QUERY)).read_line(&mut text).await?;
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, stream);
    let Ok(query) = serde_json::from_str(&text) else {
        let refusal =
            Error::Directory("the running crawl is of another version; ask with the same one".into());
        return out.get_mut().write_all(&line(&Reply::Failed(refusal))?).await;
    };
    let mut replies = session.spawn_query(query, true);
    while let Some(reply) = replies.recv().await {
        out.write_all(&line(&reply)?).await?;
    }
    out.flush().await
}
