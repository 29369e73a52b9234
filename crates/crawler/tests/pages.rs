//! The stream of pages, judged from the server's side.
#![allow(clippy::unwrap_used, reason = "a test may panic")]

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use frontier_crawler::{Crawl, Ending, Form, Pages, Seeds};
use frontier_testweb::{Reply, Site};

const LEAVES: usize = 30;
const CONCURRENCY: u32 = 3;

fn site() -> Site {
    let site = Site::start();
    site.robots("User-agent: *\nDisallow: /no");
    site.set("/", Reply::page((0..LEAVES).map(|leaf| format!("/leaf/{leaf}")).chain(["/no".into()])));
    site.fallback(|hit| Reply::html(hit.target.clone()).gzip());
    site
}

async fn pages(site: &Site, dir: &Path) -> Pages {
    let dir = dir.to_owned();
    let builder = Crawl::builder().seeds(Seeds::of([site.url("/")]).unwrap()).settings(move |settings| {
        (settings.dir, settings.delay, settings.concurrency) = (dir.clone(), Duration::ZERO, CONCURRENCY);
        settings.proxy = Some("direct".into());
    });
    builder.open().await.unwrap().pages()
}

#[tokio::test]
async fn each_allowed_page_comes_once_with_its_body_decoded() {
    let (site, dir) = (site(), tempfile::tempdir().unwrap());
    let mut pages = pages(&site, dir.path()).await;
    assert_eq!(pages.next().await.unwrap().url().path(), "/");
    let mut seen = BTreeSet::new();
    while let Some(page) = pages.next().await {
        assert_eq!(page.body().unwrap(), page.url().path().as_bytes());
        assert_eq!(page.content(Form::Markdown).unwrap().unwrap().text, page.url().path());
        assert_eq!((page.depth(), page.referrer()), (1, Some(&*site.url("/"))));
        assert!(seen.insert(page.url().clone()));
    }
    assert_eq!((seen.len(), pages.finish().await.unwrap().ending), (LEAVES, Ending::Finished));
    site.hits().assert_never("/no");
}

#[tokio::test]
async fn fetching_waits_for_the_reader_and_unread_pages_come_in_the_next_run() {
    let (site, dir) = (site(), tempfile::tempdir().unwrap());
    let leaves_asked = || site.hits().iter().filter(|hit| hit.target.starts_with("/leaf/")).count();
    let mut first = pages(&site, dir.path()).await;
    first.next().await.unwrap();
    let mut seen = BTreeSet::from([first.next().await.unwrap().url().clone()]);
    while leaves_asked() < CONCURRENCY as usize {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    // Time for a crawl that did not wait to run ahead.
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(leaves_asked(), CONCURRENCY as usize);
    assert_eq!(first.finish().await.unwrap().ending, Ending::Stopped);

    let mut second = pages(&site, dir.path()).await;
    while let Some(page) = second.next().await {
        assert!(seen.insert(page.url().clone()), "{} was read already", page.url());
    }
    assert_eq!((seen.len(), second.finish().await.unwrap().ending), (LEAVES, Ending::Finished));
}
