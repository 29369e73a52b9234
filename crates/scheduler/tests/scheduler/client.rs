//! The reqwest adapter, against servers on loopback.

use std::time::Duration;

use frontier_scheduler::reqwest::{Certificate, ClientBuilder};
use frontier_scheduler::{Ending, ReqwestClient};
use frontier_testweb::{Authority, Reply, Site};

use crate::web::{builder, seeded};

/// How the run ended, and each page's path, length and wholeness.
async fn crawl(client: &ReqwestClient, seed: &str) -> (Ending, Vec<(String, usize, bool)>) {
    let scheduler = seeded(builder().delay(Duration::ZERO).retries(0), &[seed]).await;
    let mut pages = Vec::new();
    while let Some(permit) = scheduler.next().await.unwrap() {
        if let Some(page) = permit.fetch(|request| client.get(request)).await.unwrap() {
            pages.push((page.url().path().to_owned(), page.body().len(), page.is_whole()));
            page.finish([""; 0]).await.unwrap();
        }
    }
    (scheduler.ending().unwrap(), pages)
}

#[tokio::test]
async fn a_redirect_goes_back_through_the_rules_even_if_the_builder_follows_them() {
    let site = Site::start();
    site.set("/robots.txt", Reply::text("User-agent: *\nDisallow: /no").gzip())
        .set("/", Reply::redirect("/no"));
    let following = ClientBuilder::new().redirect(frontier_scheduler::reqwest::redirect::Policy::limited(5));
    let client = ReqwestClient::from_builder(following).unwrap().max_body(5);
    assert_eq!(crawl(&client, &site.url("/")).await, (Ending::Finished, Vec::new()));
    assert_eq!(site.hits().targets(), ["/robots.txt", "/"]);
    assert!(site.hits().iter().all(|hit| hit.header("user-agent").unwrap().starts_with("testbot/1.0")));
}

#[tokio::test]
async fn bodies_are_decoded_and_cut_at_the_limit() {
    let client = ReqwestClient::new().unwrap().max_body(1000);
    for (reply, length, whole) in [
        (Reply::text("x".repeat(1000)).gzip(), 1000, true),
        (Reply::text("x".repeat(1_000_000)).gzip(), 1000, false),
        (Reply::endless(), 1000, false),
        (Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf").then_close(), 4, false),
    ] {
        let site = Site::start();
        site.set("/", reply);
        assert_eq!(crawl(&client, &site.url("/")).await.1, [("/".to_owned(), length, whole)]);
    }
}

#[tokio::test]
async fn rules_that_cannot_be_decoded_allow_nothing() {
    for coding in ["gzip", "x-compress"] {
        let site = Site::start();
        site.set("/robots.txt", Reply::text("not packed at all").header("Content-Encoding", coding));
        assert_eq!(
            crawl(&ReqwestClient::new().unwrap(), &site.url("/")).await,
            (Ending::Waiting, Vec::new())
        );
    }
}

#[tokio::test]
async fn https_is_verified() {
    let authority = Authority::new();
    let site = Site::start_tls(&authority);
    site.set("/", Reply::text("secret"));
    assert_eq!(crawl(&ReqwestClient::new().unwrap(), &site.url("/")).await.0, Ending::Waiting);
    assert!(site.hits().is_empty());

    let root = Certificate::from_pem(&std::fs::read(authority.ca_file()).unwrap()).unwrap();
    let client = ReqwestClient::from_builder(ClientBuilder::new().tls_certs_merge([root])).unwrap();
    assert_eq!(crawl(&client, &site.url("/")).await.1, [("/".to_owned(), 6, true)]);
}

#[tokio::test]
async fn a_link_leads_to_no_private_address_but_the_seeds_unless_that_is_allowed() {
    for allow in [false, true] {
        let (site, inner) = (Site::start(), Site::start());
        let by_name = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        by_name.set_nonblocking(true).unwrap();
        let links = [
            site.url("/own"),
            inner.url("/"),
            format!("http://localhost:{}/", by_name.local_addr().unwrap().port()),
        ];
        let client = ClientBuilder::new().no_proxy().timeout(Duration::from_secs(1));
        let client = ReqwestClient::from_builder(client).unwrap().allow_private(allow);
        let scheduler = seeded(builder().delay(Duration::ZERO).retries(0), &[&site.url("/")]).await;
        while let Some(permit) = scheduler.next().await.unwrap() {
            if let Some(page) = permit.fetch(|request| client.get(request)).await.unwrap() {
                page.finish(&links).await.unwrap();
            }
        }
        site.hits().assert_once("/own");
        assert_eq!((!inner.hits().is_empty(), by_name.accept().is_ok()), (allow, allow));
    }
}
