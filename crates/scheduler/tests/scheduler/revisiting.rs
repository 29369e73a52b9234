//! Recrawls, over days of a fake clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use frontier_scheduler::{Link, Response, Scheduler, Url};

use crate::web::{Disk, builder};

const HOUR: Duration = Duration::from_secs(3600);

/// A site that is crawled by one run after another. A body is links with blanks between them, or a sitemap.
#[derive(Default)]
struct Nights {
    disk: Disk,
    hours: Arc<AtomicU64>,
}

fn url(path: &str) -> Url {
    format!("http://a.test{path}").parse().unwrap()
}

fn at(hours: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_700_000_000 + hours * 3600)
}

fn sitemap(pages: u32, date: impl Fn(u32) -> SystemTime) -> String {
    let entry = |page| {
        format!(
            "<url><loc>/p{page}</loc><lastmod>{}</lastmod></url>",
            humantime::format_rfc3339_seconds(date(page))
        )
    };
    format!("<urlset>{}</urlset>", (0..pages).map(entry).collect::<String>())
}

impl Nights {
    fn open(&self) -> Scheduler {
        let hours = self.hours.clone();
        let ticks = AtomicU64::new(0);
        let clock = move || {
            at(hours.load(Ordering::Relaxed)) + Duration::from_millis(ticks.fetch_add(1, Ordering::Relaxed))
        };
        builder().delay(Duration::ZERO).store(self.disk.clone()).wall_clock(clock).build().unwrap()
    }

    /// Recrawls at this hour, and gives the paths asked for, but robots.txt. An empty body is a 404.
    async fn recrawl(
        &self,
        hour: u64,
        seed: &str,
        body: impl Fn(&str) -> String,
        changes: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        self.hours.store(hour, Ordering::Relaxed);
        let scheduler = self.open();
        scheduler.add([url(seed)]).await.unwrap();
        let mut revisits = scheduler.recrawl(|_| Vec::new());
        revisits.queue_due().await.unwrap();
        let mut asked = Vec::new();
        loop {
            while let Some(permit) = scheduler.next().await.unwrap() {
                let path = permit.url().path().to_owned();
                let is_counted = path != "/robots.txt" && !permit.job().is_check();
                let text = if path == "/robots.txt" { String::new() } else { body(&path) };
                let mut linked = permit.linked_urls();
                let links: Vec<Url> =
                    text.split_whitespace().filter(|word| word.starts_with('/')).map(url).collect();
                links.iter().for_each(|link| _ = linked.insert(link));
                let status = if text.is_empty() { 404 } else { 200 }.try_into().unwrap();
                let answer = Response::new(permit.url().clone(), status, Default::default(), text);
                let mut exchange = permit.send(|_| async { Ok(answer) }).await.unwrap();
                exchange.set_changed(changes(&path));
                exchange.set_links(linked);
                if let Some(page) = exchange.settle().await.unwrap() {
                    let link =
                        |url: Url| if url.path().contains('.') { Link::asset(url) } else { Link::new(url) };
                    page.finish(links.into_iter().map(link)).await.unwrap();
                }
                asked.extend(is_counted.then_some(path));
            }
            if revisits.queue_due().await.unwrap() == 0 {
                scheduler.close().await.unwrap();
                return asked;
            }
        }
    }
}

fn listed(map: String) -> impl Fn(&str) -> String {
    move |path| if path == "/map" { map.clone() } else { format!("text of {path}") }
}

#[tokio::test]
async fn pages_are_visited_as_often_as_they_change_and_one_that_has_gone_ever_more_rarely() {
    let nights = Nights::default();
    let body = |path: &str| match path {
        "/" => "/hot /still /gone".into(),
        "/gone" => String::new(),
        _ => "text".into(),
    };
    let mut asked = Vec::new();
    for day in 0..60 {
        asked.extend(nights.recrawl(day * 24, "/", body, |path| path == "/hot").await);
    }
    let visits = |path: &str| asked.iter().filter(|it| *it == path).count();
    assert!(visits("/hot") >= 55 && (6..=10).contains(&visits("/still")), "{asked:?}");
    assert!((4..visits("/still")).contains(&visits("/gone")), "{asked:?}");
}

#[tokio::test]
async fn true_dates_spare_all_but_a_sample() {
    let nights = Nights::default();
    let old = at(0) - HOUR * 1000;
    assert_eq!(nights.recrawl(0, "/map", listed(sitemap(100, |_| old)), |_| false).await.len(), 101);
    // These dates are later than they were, though before the last visit.
    let map = sitemap(101, |page| if page < 30 { old + HOUR } else { old });
    let changes = |path: &str| path[2..].parse().is_ok_and(|page: u32| page < 30);
    assert_eq!(nights.recrawl(1, "/map", listed(map.clone()), changes).await.len(), 1 + 30 + 1);
    assert_eq!(nights.recrawl(2, "/map", listed(map.clone()), |_| false).await, ["/map"]);
    assert_eq!(nights.recrawl(100, "/map", listed(map.clone()), |_| false).await.len(), 1 + 10);
    assert_eq!(nights.recrawl(1000, "/map", listed(map), |_| false).await.len(), 1 + 101);
}

#[tokio::test]
async fn dates_that_always_move_or_never_do_are_not_believed() {
    let stamped = Nights::default();
    for (hour, requests) in [(0, 101), (1, 11), (2, 11)] {
        let asked = stamped.recrawl(hour, "/map", listed(sitemap(100, |_| at(hour))), |_| false).await;
        assert_eq!(asked.len(), requests);
    }
    let frozen = Nights::default();
    for hour in [0, 24, 48] {
        assert_eq!(frozen.recrawl(hour, "/map", listed(sitemap(100, |_| at(0))), |_| true).await.len(), 101);
    }
}

#[tokio::test]
async fn a_page_that_loses_its_last_link_is_due_once_and_such_an_asset_never() {
    let nights = Nights::default();
    let site = |map: &'static str, page: &'static str| {
        move |path: &str| match path {
            "/map" => map.into(),
            "/a" => page.into(),
            "/old.css" => "/old.woff".into(),
            "/b" => "/b".into(),
            _ => "text".to_owned(),
        }
    };
    let both = "<urlset><url><loc>/a</loc></url><url><loc>/b</loc></url></urlset>";
    let one = "<urlset><url><loc>/a</loc></url></urlset>";
    assert_eq!(nights.recrawl(0, "/map", site(both, "/old.css"), |_| false).await.len(), 5);
    assert_eq!(nights.recrawl(1, "/map", site(one, "/old.css"), |_| false).await, ["/map", "/b"]);
    assert_eq!(nights.recrawl(2, "/map", site(one, "/old.css"), |_| false).await, ["/map"]);
    nights.recrawl(24, "/map", site(one, "/new.css"), |_| false).await;
    let mut asked = nights.recrawl(2000, "/map", site(one, "/new.css"), |_| false).await;
    asked.sort();
    assert_eq!(asked, ["/a", "/b", "/map", "/new.css"]);
}

#[tokio::test]
async fn a_page_that_has_brought_a_new_link_is_due_sooner() {
    let nights = Nights::default();
    for day in 0..4 {
        let body = |path: &str| match path {
            "/" => "/hub /edited".into(),
            "/hub" if day == 3 => "/new".into(),
            _ => "text".to_owned(),
        };
        nights.recrawl(day * 800, "/", body, |_| day == 3).await;
    }
    let scheduler = nights.open();
    let wait =
        async |path| scheduler.due(&url(path)).await.unwrap().unwrap().duration_since(at(2400)).unwrap();
    assert!(wait("/hub").await * 3 < wait("/edited").await * 2);
}

#[tokio::test]
async fn a_spider_may_choose_a_due_time() {
    let nights = Nights::default();
    let scheduler = nights.open();
    scheduler.add([url("/")]).await.unwrap();
    assert_eq!(scheduler.due(&url("/")).await.unwrap(), None);
    let mut page = crate::web::Web::default().page("http://a.test/", "").next_page(&scheduler).await.unwrap();
    page.set_due(at(3));
    page.finish([""; 0]).await.unwrap();
    assert_eq!(scheduler.due(&url("/")).await.unwrap(), Some(at(3)));
    scheduler.close().await.unwrap();
    assert!(nights.recrawl(2, "/", |_| "text".into(), |_| false).await.is_empty());
    assert_eq!(nights.recrawl(3, "/", |_| "text".into(), |_| false).await, ["/"]);
}

#[tokio::test]
async fn new_urls_go_before_revisits() {
    let nights = Nights::default();
    nights.recrawl(0, "/", |path| if path == "/" { "/a /b /c" } else { "text" }.into(), |_| false).await;
    let asked = nights.recrawl(24, "/new", |_| "/a /b /c".into(), |_| false).await;
    assert_eq!(asked, ["/new", "/", "/a", "/b", "/c"]);
}
