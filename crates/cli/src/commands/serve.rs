//! `serve`.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use frontier_crawler::Saved;
use frontier_replay::{Replay, host_of};

use crate::exit::{Exit, Failure};
use crate::output::logging::PROGRESS;
use crate::output::terminal::Out;
use crate::server::address::Address;
use crate::server::listener::Server;
use crate::server::replay::{self, OPENED_AT_ONCE, Root};

const DEFAULT_PORT: u16 = 8000;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The crawl's folder
    #[arg(long, default_value = "crawl")]
    dir: PathBuf,
    /// The folder of another worker of the same shared crawl
    #[arg(long, value_name = "DIR", num_args = 1..)]
    also: Vec<PathBuf>,
    /// Where to listen, on loopback unless an address is given; port 0 takes any [default: 8000 if it is free]
    #[arg(long, visible_alias = "port", value_name = "[ADDR:]PORT")]
    listen: Option<Address>,
    /// Serve the sites as they were then: a date or time in UTC, or how long ago, such as 3d
    #[arg(long, value_name = "TIME", value_parser = crate::args::time::parse)]
    as_of: Option<SystemTime>,
}

pub(crate) async fn run(Arguments { dir, also, listen, as_of }: Arguments) -> Result<Exit, Failure> {
    let saved = Saved::open(&dir, &also)?;
    let server = match listen {
        Some(address) => Server::bind(address).await?,
        None => match Server::bind(Address::loopback(DEFAULT_PORT)).await {
            Ok(server) => server,
            Err(_) => Server::bind(Address::loopback(0)).await?,
        },
    };
    let replay = Replay::new(saved.captures()?, as_of).map_err(|error| Failure::error(error.to_string()))?;
    let sites = replay.sites(OPENED_AT_ONCE);
    let root = match &sites[..] {
        [] => Root::FirstHost,
        [first, others @ ..] if others.is_empty() || !saved.has_pages_beyond(first) => {
            Root::Site(host_of(first).into())
        }
        _ => Root::List,
    };
    let url = server.url();
    let origins = replay::start(replay, server, root)
        .map_err(|cause| Failure::error(format!("cannot open a second port: {cause}")))?;
    let others = sites.iter().filter(|_| sites.len() > 1);
    let others = others.filter_map(|page| Some(format!("{}  {page}", origins.url_of(page)?)));
    Out::lines([url].into_iter().chain(others))?;
    tracing::info!(target: PROGRESS, "Serving the archive in {} until you interrupt it.", dir.display());
    std::future::pending().await
}
