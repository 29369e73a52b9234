use frontier_scheduler::{Ending, Error, HostSettings, Link, Outcome, Standing};

use crate::web::{Disk, SECOND, Web, builder, seeded};

#[tokio::test(start_paused = true)]
async fn a_crawl_keeps_the_rules_and_the_pace_and_reads_the_sitemap() {
    let web = Web::default()
        .page("http://a.test/robots.txt", "User-agent: *\nDisallow: /no\nCrawl-delay: 5\nSitemap: /map.xml")
        .page("http://a.test/map.xml", "<urlset><url><loc>http://a.test/listed</loc></url></urlset>")
        .page("http://a.test/", "/no /old /#top mailto:x")
        .answer("http://a.test/old", 301, &[("location", "/new")], "");
    let scheduler = seeded(builder(), &["http://a.test/"]).await;
    let mut skipped = scheduler.skipped().await.unwrap();

    let mut pages = web.crawl(&scheduler).await;
    pages.sort();
    assert_eq!(pages, ["http://a.test/", "http://a.test/listed", "http://a.test/new"]);
    assert_eq!(web.requests().len(), 6);
    assert!(web.gaps().iter().all(|gap| *gap >= SECOND * 5), "{:?}", web.gaps());
    assert_eq!(scheduler.ending(), Some(Ending::Finished));
    let counters = scheduler.counters();
    assert_eq!((counters.fetched, counters.forbidden, counters.queued), (5, 1, 0));

    let report = skipped.next().await.unwrap();
    assert_eq!(report.job.url().as_str(), "http://a.test/no");
    assert!(matches!(report.outcome, Outcome::Forbidden { line: 2, .. }));
    scheduler.close().await.unwrap();
    assert!(skipped.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn the_first_token_with_a_group_decides_and_visit_time_goes_by_the_given_clock() {
    let rules =
        "User-agent: family\nDisallow: /\n\nUser-agent: family-images\nAllow: /\nVisit-time: 0400-0500";
    let (web, midnight) =
        (Web::default().page("http://a.test/robots.txt", rules), tokio::time::Instant::now());
    let builder = builder()
        .tokens(["unnamed", "family-images", "family"])
        .wall_clock(move || std::time::UNIX_EPOCH + midnight.elapsed());
    let scheduler = seeded(builder, &["http://a.test/"]).await;
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/"]);
    assert!(web.gaps().into_iter().sum::<std::time::Duration>() >= SECOND * 3 * 3600);
}

#[tokio::test(start_paused = true)]
async fn an_empty_frontier_ends_at_once() {
    let scheduler = builder().build().unwrap();
    assert!(scheduler.next().await.unwrap().is_none());
    assert_eq!(scheduler.ending(), Some(Ending::Finished));
}

#[tokio::test(start_paused = true)]
async fn a_seed_that_is_a_sitemap_is_read_as_one() {
    let web =
        Web::default().page("http://a.test/s", "<urlset><url><loc>http://a.test/1</loc></url></urlset>");
    assert_eq!(web.crawl(&seeded(builder(), &["http://a.test/s"]).await).await, ["http://a.test/1"]);
}

#[tokio::test(start_paused = true)]
async fn sitemap_entries_on_other_hosts_and_below_five_indexes_are_dropped() {
    let mut web = Web::default().page("http://a.test/robots.txt", "Sitemap: http://maps.test/0");
    for level in 0..7 {
        let index = format!("<sitemapindex><sitemap><loc>/{}</loc></sitemap></sitemapindex>", level + 1);
        web = web.page(
            &format!("http://maps.test/{level}"),
            &index.replace("/1<", "/1</loc></sitemap><sitemap><loc>/list<"),
        );
    }
    let web = web.page("http://maps.test/list", "http://a.test/in\nhttp://other.test/out\n");
    assert_eq!(
        web.crawl(&seeded(builder(), &["http://a.test/"]).await).await,
        ["http://a.test/", "http://a.test/in"]
    );
    assert_eq!(web.requests().last().unwrap(), "http://maps.test/5");
}

#[tokio::test(start_paused = true)]
async fn a_failing_url_is_tried_again_and_then_reported() {
    let web = Web::default().answer("http://a.test/", 503, &[("retry-after", "90")], "");
    let scheduler = seeded(builder().retries(2), &["http://a.test/"]).await;
    assert!(web.crawl(&scheduler).await.is_empty());
    assert_eq!(web.requests().len(), 4);
    assert!(web.gaps()[1..].iter().all(|gap| *gap >= SECOND * 90));
    let standing = scheduler.standing(&"http://a.test/".parse().unwrap()).await.unwrap();
    let Some(Standing::Settled(report)) = standing else { panic!("{standing:?}") };
    assert!(matches!(report.outcome, Outcome::Failed { status: Some(503), .. }));

    assert_eq!(scheduler.requeue(|_| Some(Vec::new())).await.unwrap(), 1);
    web.crawl(&scheduler).await;
    assert_eq!(web.requests().len(), 7);
}

#[tokio::test(start_paused = true)]
async fn priority_depth_and_data_survive_a_restart() {
    let (web, disk) = (Web::default(), Disk::default());
    let link = |path: &str| Link::new(format!("http://a.test/{path}").parse().unwrap());
    let scheduler = seeded(builder().store(disk.clone()), &["http://a.test/"]).await;
    let page = web.next_page(&scheduler).await.unwrap();
    page.finish([link("low").priority(-1), link("plain"), link("high").priority(9).data("mine")])
        .await
        .unwrap();
    scheduler.set_memo("note", b"kept").await.unwrap();
    scheduler.close().await.unwrap();

    let scheduler = seeded(builder().store(disk), &["http://a.test/"]).await;
    assert_eq!(scheduler.memos("no").await.unwrap(), [("note".to_owned(), b"kept".to_vec())]);
    let page = web.next_page(&scheduler).await.unwrap();
    assert_eq!((page.url().path(), page.job().depth(), page.job().data()), ("/high", 1, &b"mine"[..]));
    page.finish([""; 0]).await.unwrap();
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/plain", "http://a.test/low"]);
    assert_eq!(web.requests().len(), 5, "robots.txt is cached");
}

#[tokio::test(start_paused = true)]
async fn the_filter_and_nofollow_keep_links_out() {
    let web = Web::default().page("http://a.test/", "http://b.test/ /quiet").answer(
        "http://a.test/quiet",
        200,
        &[("x-robots-tag", "testbot: nofollow")],
        "/hidden",
    );
    let home = |job: &frontier_scheduler::Job| match job.url().host_str() {
        Some("a.test") => Ok(()),
        _ => Err("abroad".to_owned()),
    };
    let scheduler = seeded(builder().filter(home), &["http://a.test/"]).await;
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/", "http://a.test/quiet"]);
    assert_eq!(scheduler.counters().left_out, 1);
}

#[tokio::test(start_paused = true)]
async fn only_hosts_admits_their_twins_and_their_sitemaps_elsewhere() {
    let web = Web::default()
        .page("http://a.test/robots.txt", "Sitemap: http://maps.test/a")
        .page("http://maps.test/a", "https://www.a.test:8/in\nhttp://maps.test/out\n");
    let scheduler = seeded(builder().only_hosts(["a.test"]), &["http://a.test/", "http://sub.a.test/"]).await;
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/", "https://www.a.test:8/in"]);
    assert!(matches!(builder().only_hosts(["a b"]).build(), Err(Error::BadUrl { .. })));
}

#[tokio::test(start_paused = true)]
async fn a_budget_ends_the_run_and_can_be_renewed() {
    let web = Web::default().page("http://a.test/", "/1 /2 /3 /4");
    let scheduler = seeded(builder().max_pages(2), &["http://a.test/"]).await;
    assert_eq!(web.crawl(&scheduler).await.len(), 2);
    assert_eq!((scheduler.ending(), scheduler.counters().queued), (Some(Ending::Budget), 3));
    scheduler.renew_budgets().await.unwrap();
    assert_eq!(web.crawl(&scheduler).await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_paused_host_gets_nothing_until_it_is_resumed() {
    let (web, mut paused) = (Web::default(), HostSettings::default());
    paused.paused = true;
    let builder = builder().host("a.test", paused).max_wait(SECOND * 60);
    let scheduler = seeded(builder, &["http://a.test/", "http://b.test/"]).await;
    assert_eq!(web.crawl(&scheduler).await, ["http://b.test/"]);
    assert_eq!(scheduler.ending(), Some(Ending::Waiting));
    scheduler.set_host("www.a.test", HostSettings::default()).unwrap();
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/"]);
}

#[tokio::test(start_paused = true)]
async fn an_open_scheduler_waits_for_urls_until_it_is_stopped() {
    let (web, scheduler) = (Web::default(), builder().keep_open(true).build().unwrap());
    let feed = async {
        tokio::time::sleep(SECOND * 1000).await;
        scheduler.add(["http://a.test/"]).await.unwrap();
    };
    let (page, ()) = tokio::join!(web.next_page(&scheduler), feed);
    scheduler.stop();
    page.unwrap().finish(["/later"]).await.unwrap();
    assert!(scheduler.next().await.unwrap().is_none());
    scheduler.close().await.unwrap();
    assert_eq!((scheduler.ending(), scheduler.counters().queued), (Some(Ending::Stopped), 1));
    assert!(matches!(scheduler.add(["http://b.test/"]).await, Err(Error::Closed)));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn many_tasks_share_a_scheduler_and_fetch_each_url_once() {
    let mut web = Web::default();
    for (host, page) in (0..10).flat_map(|host| (0..30).map(move |page| (host, page))) {
        let links = format!(
            "/{} /{} http://{}.test/0",
            (page * 2 + 1).min(29),
            (page * 2 + 2).min(29),
            (host + 1) % 10
        );
        web = web.page(&format!("http://{host}.test/{page}"), &links);
    }
    let scheduler =
        seeded(builder().delay(std::time::Duration::ZERO).per_host(3), &["http://0.test/0"]).await;
    let mut tasks = tokio::task::JoinSet::new();
    for (web, scheduler) in std::iter::repeat_n((web.clone(), scheduler), 8) {
        tasks.spawn(async move { web.crawl(&scheduler).await.len() });
    }
    assert_eq!(tasks.join_all().await.iter().sum::<usize>(), 300);
    assert_eq!(web.requests().len(), 310);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_fails_stops_the_run_and_loses_nothing() {
    let (web, disk) = (Web::default().page("http://a.test/", "/1"), Disk::default());
    let scheduler = seeded(builder().store(disk.clone()), &["http://a.test/"]).await;
    let page = web.next_page(&scheduler).await.unwrap();
    disk.set_full(true);
    let _ = page.finish(["/1"]).await;
    assert_eq!(scheduler.next().await.unwrap_err().to_string(), "the disk is full");
    assert!(scheduler.close().await.is_err());

    disk.set_full(false);
    assert_eq!(
        web.crawl(&builder().store(disk).build().unwrap()).await,
        ["http://a.test/", "http://a.test/1"]
    );
}
