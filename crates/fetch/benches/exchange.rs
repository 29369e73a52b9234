//! The CPU cost of an exchange on a kept connection, beside a bare hyper connection that has no pool,
//! guard, limits or capture. Only the client's thread is counted.

use std::error::Error;
use std::time::Duration;

use cpu_time::ThreadTime;
use frontier_fetch::{Client, Config, Reach, Request};
use frontier_testweb::{Authority, Reply, Site};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;

const PAGES: usize = 5000;
const PAGE_BYTES: usize = 20_000;
const ROUNDS: usize = 5;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let authority = Authority::new();
    let (plain, secure) = (Site::start(), Site::start_tls(&authority));
    let page = Reply::html("x".repeat(PAGE_BYTES)).header("Server", "testweb").header("ETag", "\"1\"");
    plain.set("/", page.clone());
    secure.set("/", page);
    let mut config = Config::default();
    config.ca_file = Some(authority.ca_file().into());
    let client = Client::new(config)?;

    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(cost(bare_hyper(&plain)).await?);
        times[1].push(cost(ours(&client, &plain)).await?);
        times[2].push(cost(ours(&client, &secure)).await?);
    }
    let medians = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("{PAGES} pages of {PAGE_BYTES} bytes, median of {ROUNDS} rounds");
    for (name, time) in ["bare hyper", "frontier-fetch", "frontier-fetch, TLS"].into_iter().zip(medians) {
        println!("{name:20} {:.3} CPU s  {:.2}x", time.as_secs_f64(), time.div_duration_f64(medians[0]));
    }
    Ok(())
}

async fn cost(work: impl Future<Output = Result<()>>) -> Result<Duration> {
    let began = ThreadTime::now();
    work.await.map(|()| began.elapsed())
}

async fn ours(client: &Client, site: &Site) -> Result<()> {
    let url = site.url("/").parse()?;
    for _ in 0..PAGES {
        let route = client.route(&url, Reach::Any).await?;
        assert_eq!(client.fetch(route, Request::new(url.clone())).await?.body.len(), PAGE_BYTES as u64);
    }
    Ok(())
}

async fn bare_hyper(site: &Site) -> Result<()> {
    let socket = tokio::net::TcpStream::connect(site.address()).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
    tokio::spawn(connection);
    for _ in 0..PAGES {
        sender.ready().await?;
        let response =
            sender.send_request(http::Request::get("/").header("host", "a").body(String::new())?).await?;
        assert_eq!(response.collect().await?.to_bytes().len(), PAGE_BYTES);
    }
    Ok(())
}
