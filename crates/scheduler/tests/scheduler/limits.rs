//! What keeps the shortest spider safe: trap limits, and knowing which URLs the user chose.

use frontier_scheduler::{Builder, HostSettings, Response, TrapLimits};

use crate::web::{Disk, SECOND, Web, builder, seeded};

/// How many pages of an endless site are fetched, where each links to `next`.
async fn pages_of(builder: Builder, next: fn(usize) -> String) -> usize {
    let scheduler =
        seeded(builder.delay(std::time::Duration::ZERO).max_pages(1500), &["http://a.test/0/"]).await;
    let (web, mut pages) = (Web::default(), 0);
    while let Some(page) = web.next_page(&scheduler).await {
        pages += 1;
        page.finish([next(pages)]).await.unwrap();
    }
    pages
}

#[tokio::test(start_paused = true)]
async fn an_endless_site_ends_unless_the_limits_are_off() {
    let mut short = TrapLimits::default();
    short.number_chain = 9;
    assert_eq!(pages_of(builder(), |_| "again/".into()).await, 5);
    assert_eq!(pages_of(builder(), |n| format!("/{n}/")).await, 1001);
    assert_eq!(pages_of(builder().trap_limits(short), |n| format!("/{n}/")).await, 10);
    assert_eq!(pages_of(builder().trap_limits(None).max_pages_per_host(20), |_| "again/".into()).await, 20);
}

#[tokio::test(start_paused = true)]
async fn a_request_says_whether_its_origin_is_a_seeds_in_later_runs_too() {
    let disk = Disk::default();
    seeded(builder().store(disk.clone()), &["http://a.test:81/"]).await.close().await.unwrap();
    let scheduler = builder().store(disk).build().unwrap();
    let mut origins = std::collections::BTreeSet::new();
    while let Some(permit) = scheduler.next().await.unwrap() {
        let fetched = permit.fetch(|request| {
            origins.insert((request.url.origin().ascii_serialization(), request.seed));
            async { Ok(Response::new(request.url, 404.try_into().unwrap(), Default::default(), "")) }
        });
        if let Some(page) = fetched.await.unwrap() {
            page.finish(["/1", "https://a.test/", "http://a.test:82/", "http://b.test:81/"]).await.unwrap();
        }
    }
    let of_seeds: Vec<_> = origins.iter().filter(|(_, seed)| *seed).map(|(origin, _)| origin).collect();
    assert_eq!(of_seeds, ["http://a.test:81", "https://a.test"]);
    assert!(origins.len() > 3);
}

#[tokio::test(start_paused = true)]
async fn settings_for_hosts_that_share_a_pace_add_up() {
    let [mut slow, mut small] = [HostSettings::default(); 2];
    slow.delay = Some(SECOND * 9);
    small.delay = Some(SECOND * 2);
    small.max_pages = Some(2);
    let builder = builder().pace_by_domain(true).host("x.a.org", slow).host("y.a.org", small);
    let web = Web::default().page("http://a.org/", "/1 /2");
    assert_eq!(web.crawl(&seeded(builder, &["http://a.org/"]).await).await.len(), 2);
    assert!(web.gaps().iter().all(|gap| *gap >= SECOND * 9));
}
