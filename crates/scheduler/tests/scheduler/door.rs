use std::time::Duration;

use frontier_scheduler::{Builder, Door, Error, Reason, Refusal};
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, sleep, timeout};

use crate::web::{Disk, SECOND, Web, builder, seeded};

pub(crate) fn door_to(web: &Web, builder: Builder) -> Door {
    let web = web.clone();
    let client = move |request| {
        let web = web.clone();
        async move { web.get(request).await }
    };
    builder.door(client).unwrap()
}

pub(crate) fn site(lines: &str) -> Web {
    Web::default().page("http://a.test/robots.txt", &format!("User-agent: *\n{lines}"))
}

async fn wait_for_turn(door: &Door) -> Duration {
    let asked = Instant::now();
    door.turn("http://a.test/").await.unwrap().end();
    asked.elapsed()
}

#[tokio::test(start_paused = true)]
async fn callers_go_in_order_and_the_pause_runs_from_the_end_of_each_turn() {
    let web = site("Crawl-delay: 10");
    let door = door_to(&web, builder());
    let take_turn = async || {
        let turn = door.turn("http://a.test/same").await.unwrap();
        let began = Instant::now();
        sleep(SECOND * 3).await;
        turn.end();
        began
    };
    let (first, second, third) = tokio::join!(biased; take_turn(), take_turn(), take_turn());
    assert!(second - first >= SECOND * 13 && third - second >= SECOND * 13);
    assert_eq!(web.requests(), ["http://a.test/robots.txt"]);
}

#[tokio::test(start_paused = true)]
async fn each_refusal_says_why() {
    let web = site("Disallow: /no\nSitemap: /map")
        .answer("http://down.test/robots.txt", 503, &[], "")
        .answer("http://far.test/robots.txt", 301, &[("location", "http://a.test/far")], "")
        .page("http://a.test/far", "User-agent: *\nCrawl-delay: 99999999");
    let filter = |job: &frontier_scheduler::Job| {
        if job.url().query().is_some() { Err("a query".into()) } else { Ok(()) }
    };
    let door = door_to(&web, builder().filter(filter).max_wait(SECOND * 300));
    let refusal = async |url| door.turn(url).await.unwrap_err();

    assert_eq!(
        refusal("http://a.test/no").await.to_string(),
        "forbidden by line 2 of robots.txt, Disallow: /no"
    );
    assert!(matches!(refusal("http://a.test/?q").await, Refusal::LeftOut { .. }));
    assert!(matches!(refusal("http://down.test/").await, Refusal::RulesUnknown { .. }));
    assert!(matches!(refusal("http://far.test/").await, Refusal::TooLong { reason: Reason::CrawlDelay, .. }));
    assert!(matches!(refusal("a.test").await, Refusal::Error(Error::BadUrl { .. })));
    assert!(!web.requests().concat().contains("/map"));
}

#[tokio::test(start_paused = true)]
async fn what_a_turn_is_told_slows_the_host() {
    let door = door_to(&site(""), builder().delay(Duration::ZERO));
    door.turn("http://a.test/").await.unwrap().failed();
    assert!(wait_for_turn(&door).await >= SECOND);

    let headers = HeaderMap::from_iter([(http::header::RETRY_AFTER, 500.into())]);
    door.turn("http://a.test/").await.unwrap().answered(StatusCode::TOO_MANY_REQUESTS, &headers);
    assert!(wait_for_turn(&door).await >= SECOND * 500);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_caller_takes_no_turn_and_blocks_nobody() {
    let door = door_to(&site("Crawl-delay: 10000"), builder());
    wait_for_turn(&door).await;
    for _ in 0..5 {
        assert!(timeout(SECOND, door.turn("http://a.test/")).await.is_err());
    }
    // This one's permit is sent to it, and never looked at.
    let mut late = Box::pin(door.turn("http://a.test/"));
    assert!(timeout(SECOND, &mut late).await.is_err());
    let (_, ()) = tokio::join!(door.turn("http://b.test/"), sleep(SECOND * 11_000));
    drop(late);
    assert!(wait_for_turn(&door).await < SECOND * 10_000);
}

#[tokio::test(start_paused = true)]
async fn closing_refuses_those_who_wait_and_the_store_keeps_rules_and_pace() {
    let (web, disk) = (site("Crawl-delay: 1000"), Disk::default());
    let door = door_to(&web, builder().store(disk.clone()));
    wait_for_turn(&door).await;
    let (refused, closed) = tokio::join!(biased; door.turn("http://a.test/"), door.close());
    assert!(matches!((refused, closed), (Err(Refusal::Error(Error::Closed)), Ok(()))));

    assert!(wait_for_turn(&door_to(&web, builder().store(disk))).await > SECOND * 900);
    assert_eq!(web.requests().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_fails_or_holds_a_crawl_is_an_error() {
    let disk = Disk::default();
    disk.set_full(true);
    let refusal = door_to(&site(""), builder().store(disk.clone())).turn("http://a.test/").await.unwrap_err();
    assert_eq!(refusal.to_string(), "the disk is full");

    disk.set_full(false);
    seeded(builder().store(disk.clone()), &["http://a.test/"]).await;
    assert!(matches!(builder().store(disk).door(|_| std::future::pending()), Err(Error::StoreNotForDoor)));
}
