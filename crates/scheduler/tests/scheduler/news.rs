//! URLs that are known already, and are then reached by a shorter way or named as sitemaps.

use frontier_scheduler::{Builder, Job, Scheduler, Standing};

use crate::web::{Web, builder, seeded};

fn to_depth(most: u32) -> Builder {
    builder().filter(move |job: &Job| if job.depth() > most { Err("deep".into()) } else { Ok(()) })
}

async fn depth(scheduler: &Scheduler, url: &str) -> u32 {
    match scheduler.standing(&url.parse().unwrap()).await.unwrap() {
        Some(Standing::Settled(report)) => report.job.depth(),
        Some(Standing::Queued { job, .. }) => job.depth(),
        other => panic!("{url} is {other:?}"),
    }
}

fn chain() -> Web {
    let web = Web::default().page("http://a.test/", "/1").page("http://a.test/1", "/old");
    let web = web.answer("http://a.test/old", 301, &[("location", "/2")], "");
    web.page("http://a.test/2", "/3").page("http://a.test/3", "/4").page("http://a.test/4", "/5")
}

fn count(web: &Web, url: &str) -> usize {
    web.requests().iter().filter(|asked| *asked == url).count()
}

#[tokio::test(start_paused = true)]
async fn a_shorter_way_to_a_fetched_page_brings_its_links_within_the_depth() {
    let (web, scheduler) = (chain(), seeded(to_depth(2), &["http://a.test/"]).await);
    web.crawl(&scheduler).await;
    assert_eq!(count(&web, "http://a.test/3"), 0);
    scheduler.add(["http://a.test/old"]).await.unwrap();
    web.crawl(&scheduler).await;
    assert_eq!(["old", "4", "5"].map(|path| count(&web, &format!("http://a.test/{path}"))), [1, 1, 0]);
    assert_eq!(depth(&scheduler, "http://a.test/5").await, 3);
}

#[tokio::test(start_paused = true)]
async fn with_no_limit_on_depth_a_shorter_way_costs_no_request() {
    let (web, scheduler) = (chain(), seeded(builder(), &["http://a.test/"]).await);
    web.crawl(&scheduler).await;
    scheduler.add(["http://a.test/3"]).await.unwrap();
    assert!(web.crawl(&scheduler).await.is_empty());
    assert_eq!(depth(&scheduler, "http://a.test/3").await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_queued_page_takes_its_lower_depth_with_it() {
    let (web, scheduler) = (chain(), seeded(to_depth(1), &["http://a.test/"]).await);
    web.next_page(&scheduler).await.unwrap().finish(["/3"]).await.unwrap();
    scheduler.add(["http://a.test/3"]).await.unwrap();
    assert_eq!(depth(&scheduler, "http://a.test/3").await, 0);
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/3", "http://a.test/4"]);
}

#[tokio::test(start_paused = true)]
async fn a_page_that_is_reached_by_a_shorter_way_while_it_is_fetched_is_not_left_deep() {
    let (web, scheduler) = (chain(), seeded(to_depth(1), &["http://a.test/"]).await);
    web.next_page(&scheduler).await.unwrap().finish(["/3"]).await.unwrap();
    let page = web.next_page(&scheduler).await.unwrap();
    scheduler.add(["http://a.test/3"]).await.unwrap();
    page.finish(["/4"]).await.unwrap();
    web.crawl(&scheduler).await;
    assert_eq!(count(&web, "http://a.test/4"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_sitemap_serves_each_host_that_names_it_and_no_other() {
    let naming = "Sitemap: http://maps.test/index";
    let web = Web::default()
        .page("http://a.test/robots.txt", naming)
        .page("http://b.test/robots.txt", naming)
        .page("http://c.test/robots.txt", naming)
        .page("http://maps.test/index", "<sitemapindex><sitemap><loc>/list</loc></sitemap></sitemapindex>")
        .page(
            "http://maps.test/list",
            "http://a.test/in\nhttp://b.test/in\nhttp://c.test/in\nhttp://d.test/in\n",
        );
    let scheduler = seeded(builder(), &["http://a.test/", "http://b.test/", "http://d.test/"]).await;
    let listed = || ["a", "b", "c", "d"].map(|host| count(&web, &format!("http://{host}.test/in")));
    web.crawl(&scheduler).await;
    assert_eq!(listed(), [1, 1, 0, 0]);
    scheduler.add(["http://c.test/"]).await.unwrap();
    web.crawl(&scheduler).await;
    assert_eq!(listed(), [1, 1, 1, 0]);

    let before = web.requests().len();
    scheduler.reread_robots("http://b.test").await.unwrap();
    web.crawl(&scheduler).await;
    assert_eq!(web.requests()[before..], ["http://b.test/robots.txt"]);
}

#[tokio::test(start_paused = true)]
async fn a_link_is_read_as_a_sitemap_once_something_names_it() {
    let web = Web::default()
        .page("http://a.test/robots.txt", "")
        .page("http://a.test/robots.txt", "Sitemap: /map")
        .page("http://a.test/", "/map")
        .page("http://a.test/map", "<urlset><url><loc>/listed</loc></url></urlset>");
    let scheduler = seeded(builder(), &["http://a.test/"]).await;
    for _ in 0..3 {
        web.crawl(&scheduler).await;
        scheduler.reread_robots("http://a.test").await.unwrap();
    }
    assert_eq!(["map", "listed"].map(|path| count(&web, &format!("http://a.test/{path}"))), [2, 1]);
}
