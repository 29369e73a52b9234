//! Nothing that a spider does wrong loses a URL, hangs another host or brings a request forward.

use std::future::pending;

use frontier_scheduler::{Ending, Error, Failure, Permit, Request, Response, Scheduler};
use tokio::time::{Instant, timeout};

use crate::web::{Disk, SECOND, Web, builder, seeded};

fn slow_site() -> Web {
    Web::default().page("http://a.test/robots.txt", "User-agent: *\nCrawl-delay: 10")
}

async fn permit_for_page(web: &Web, scheduler: &Scheduler) -> Permit {
    loop {
        let permit = scheduler.next().await.unwrap().unwrap();
        if permit.url().path() != "/robots.txt" {
            return permit;
        }
        assert!(permit.fetch(|request| web.get(request)).await.unwrap().is_none());
    }
}

fn assert_paced(web: &Web, requests: usize) {
    assert_eq!(web.requests().len(), requests, "{:?}", web.requests());
    assert!(web.gaps().iter().all(|gap| *gap >= SECOND * 10), "{:?}", web.gaps());
}

#[tokio::test(start_paused = true)]
async fn a_dropped_permit_is_handed_out_again() {
    let (web, scheduler) = (slow_site(), seeded(builder().retries(0), &["http://a.test/"]).await);
    drop(scheduler.next().await.unwrap());
    for _ in 0..10 {
        drop(permit_for_page(&web, &scheduler).await);
    }
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/"]);
    assert_paced(&web, 2);
}

#[tokio::test(start_paused = true)]
async fn a_permit_that_is_kept_past_its_rules_sends_nothing() {
    let web = slow_site().page("http://a.test/robots.txt", "User-agent: *\nDisallow: /b");
    let scheduler = seeded(builder(), &["http://a.test/a", "http://a.test/b"]).await;
    web.next_page(&scheduler).await.unwrap().finish([""; 0]).await.unwrap();
    let permit = permit_for_page(&web, &scheduler).await;
    tokio::time::sleep(SECOND * 25 * 3600).await;
    assert!(permit.fetch(|request| web.get(request)).await.unwrap().is_none());
    assert!(web.crawl(&scheduler).await.is_empty());
    assert_eq!(scheduler.counters().forbidden, 1);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_page_is_fetched_again_and_in_the_end_reported() {
    let (web, scheduler) = (slow_site(), seeded(builder().retries(2), &["http://a.test/"]).await);
    while web.next_page(&scheduler).await.is_some() {}
    assert_paced(&web, 4);
    assert_eq!(scheduler.counters().failed, 1);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_client_costs_one_try() {
    async fn faulty(web: Web, request: Request) -> Result<Response, Failure> {
        web.get(request).await?;
        panic!("a fault in the client");
    }
    let (web, scheduler) = (slow_site(), seeded(builder(), &["http://a.test/"]).await);
    let (permit, client) = (permit_for_page(&web, &scheduler).await, web.clone());
    assert!(tokio::spawn(permit.fetch(|request| faulty(client, request))).await.unwrap_err().is_panic());
    let page = web.next_page(&scheduler).await.unwrap();
    assert_eq!((page.url().path(), page.job().tries()), ("/", 1));
    assert_paced(&web, 3);
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_filter_leaves_that_url_out() {
    let filter = |job: &frontier_scheduler::Job| {
        assert_ne!(job.url().path(), "/bad");
        Ok(())
    };
    let scheduler = seeded(builder().filter(filter), &["http://a.test/bad", "http://a.test/"]).await;
    assert_eq!(slow_site().crawl(&scheduler).await, ["http://a.test/"]);
    assert_eq!(scheduler.counters().left_out, 1);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_next_takes_nothing() {
    let (web, scheduler) = (slow_site(), seeded(builder(), &["http://a.test/1", "http://a.test/2"]).await);
    let (mut cancelled, mut pages) = (0, 0);
    loop {
        match timeout(SECOND, scheduler.next()).await.map(Result::unwrap) {
            Err(_) => cancelled += 1,
            Ok(None) => break,
            Ok(Some(permit)) => {
                if let Some(page) = permit.fetch(|request| web.get(request)).await.unwrap() {
                    page.finish([""; 0]).await.unwrap();
                    pages += 1;
                }
            }
        }
    }
    assert!(cancelled > 0 && pages == 2);
    assert_paced(&web, 3);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_fetch_starts_the_pause_and_costs_no_try() {
    let (web, scheduler) = (slow_site(), seeded(builder(), &["http://a.test/"]).await);
    let fetch = permit_for_page(&web, &scheduler).await.fetch(|_| pending());
    assert!(timeout(SECOND * 3, fetch).await.is_err());
    let cancelled = Instant::now();
    let permit = permit_for_page(&web, &scheduler).await;
    assert!(cancelled.elapsed() >= SECOND * 10 && permit.job().tries() == 0);
}

#[tokio::test(start_paused = true)]
async fn a_fetch_that_never_returns_holds_up_only_its_host_until_the_timeout() {
    // Paused time runs ahead while the store's thread works, so the stuck fetch starts its clock last.
    let (web, scheduler) = (slow_site(), seeded(builder().timeout(SECOND * 60), &["http://a.test/"]).await);
    let mut stuck = Box::pin(permit_for_page(&web, &scheduler).await.fetch(|_| pending()));
    assert!(timeout(SECOND, &mut stuck).await.is_err());
    scheduler.add(["http://b.test/"]).await.unwrap();
    let page = web.next_page(&scheduler).await.unwrap();
    assert_eq!(page.url().as_str(), "http://b.test/");
    page.finish([""; 0]).await.unwrap();

    assert!(stuck.await.unwrap().is_none());
    let ended = Instant::now();
    let permit = permit_for_page(&web, &scheduler).await;
    assert!(ended.elapsed() >= SECOND * 10 && permit.job().tries() == 1);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_follows_redirects_stops_the_scheduler() {
    let (web, disk) = (slow_site(), Disk::default());
    let scheduler = seeded(builder().store(disk.clone()), &["http://a.test/"]).await;
    let follow = |mut request: Request| {
        request.url.set_path("/elsewhere");
        web.get(request)
    };
    let error = permit_for_page(&web, &scheduler).await.fetch(follow).await.unwrap_err();
    assert!(error.to_string().contains("turn redirects off"), "{error}");
    assert!(matches!(scheduler.next().await, Err(Error::FollowedRedirect { .. })));
    drop(scheduler);

    let scheduler = builder().store(disk).build().unwrap();
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/"]);
    assert_eq!(scheduler.ending(), Some(Ending::Finished));
}

#[tokio::test]
async fn bad_urls_and_user_agents_are_typed_errors() {
    for agent in ["", " ", "/1.0", "bot\n", "böt/1.0", "*"] {
        assert!(matches!(Scheduler::builder(agent).build(), Err(Error::BadUserAgent(_))), "{agent:?}");
    }
    let scheduler = builder().build().unwrap();
    for url in ["", "example.org", "ftp://a.test/", "http://", "http://a b/"] {
        assert!(matches!(scheduler.add([url]).await, Err(Error::BadUrl { .. })), "{url:?}");
    }
    assert!(scheduler.add(["http://a.test/", "nonsense", "http://b.test/"]).await.is_err());
    assert_eq!(scheduler.counters().queued, 1);
}
