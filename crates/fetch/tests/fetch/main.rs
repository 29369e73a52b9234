//! Exchanges with loopback servers, judged from both ends.
#![allow(clippy::unwrap_used)]

mod addresses;
mod bodies;
mod cookies;
mod encodings;
mod heads;
mod http2;
mod openssl;
mod pool;
mod proxies;
mod requests;
#[cfg(target_os = "linux")]
mod resources;
mod tls;

use std::time::Duration;

use frontier_fetch::{Client, Config, Error, Exchange, Reach, Request};
use frontier_testweb::{Reply, Site};

/// For tests in which a timeout is meant to pass.
const BRIEF: Duration = Duration::from_millis(500);

fn client() -> Client {
    client_with(|_| {})
}

fn client_with(change: impl FnOnce(&mut Config)) -> Client {
    try_client(change).unwrap()
}

fn try_client(change: impl FnOnce(&mut Config)) -> Result<Client, frontier_fetch::ConfigError> {
    let mut config = Config::default();
    change(&mut config);
    Client::new(config)
}

fn request(url: &str) -> Request {
    Request::new(url.parse().unwrap())
}

async fn send(client: &Client, request: Request) -> Result<Exchange, Error> {
    client.fetch(client.route(&request.url, Reach::Any).await?, request).await
}

async fn get(client: &Client, url: &str) -> Result<Exchange, Error> {
    send(client, request(url)).await
}

/// A site that answers everything with `reply`.
fn serving(reply: Reply) -> Site {
    let site = Site::start();
    site.fallback(move |_| reply.clone());
    site
}

async fn answered_with(reply: Reply) -> Result<Exchange, Error> {
    get(&client(), &serving(reply).url("/")).await
}

fn text(exchange: &Exchange) -> String {
    std::io::read_to_string(exchange.decoded(u64::MAX)).unwrap()
}

/// The connection that each request came on.
fn connections(site: &Site) -> Vec<usize> {
    site.hits().iter().map(|hit| hit.connection).collect()
}

#[track_caller]
fn assert_says(error: &dyn std::fmt::Display, words: &str) {
    assert!(error.to_string().contains(words), "no {words:?} in: {error}");
}
