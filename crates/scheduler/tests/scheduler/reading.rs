//! What each kind of answer to a request for robots.txt comes to.

use frontier_scheduler::{Ending, Response};

use crate::web::{Web, builder, seeded};

/// How the run ends, and how many pages it fetches, if robots.txt forbids everything and is served in this way.
async fn crawl(status: u16, location: Option<&str>, damage: fn(Response) -> Response) -> (Ending, u64) {
    let headers = Vec::from_iter(location.map(|location| ("location", location)));
    let web =
        Web::default().answer("http://a.test/robots.txt", status, &headers, "User-agent: *\nDisallow: /");
    let scheduler = seeded(builder().retries(0), &["http://a.test/"]).await;
    while let Some(permit) = scheduler.next().await.unwrap() {
        let client = |request| async { web.get(request).await.map(damage) };
        if let Some(page) = permit.fetch(client).await.unwrap() {
            page.finish([""; 0]).await.unwrap();
        }
    }
    (scheduler.ending().unwrap(), scheduler.counters().fetched)
}

#[tokio::test(start_paused = true)]
async fn a_success_is_obeyed() {
    for status in [200, 203] {
        assert_eq!(crawl(status, None, |whole| whole).await, (Ending::Finished, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_error_means_no_rules_whatever_its_body() {
    for status in [400, 401, 403, 404, 408, 410] {
        assert_eq!(crawl(status, None, |whole| whole.broken("bad gzip")).await, (Ending::Finished, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_never_an_empty_file() {
    for (status, location) in
        [(429, None), (500, None), (503, None), (302, None), (302, Some("ftp://a.test/"))]
    {
        assert_eq!(crawl(status, location, |whole| whole).await, (Ending::Waiting, 0), "{status}");
    }
    assert_eq!(crawl(200, None, |whole| whole.broken("reset")).await, (Ending::Waiting, 0));
    assert_eq!(crawl(200, None, Response::cut).await, (Ending::Waiting, 0));
}

#[tokio::test(start_paused = true)]
async fn a_408_means_no_rules_only_when_no_try_is_left_and_no_copy() {
    const RULES: &str = "http://a.test/robots.txt";
    const NOTHING: &str = "User-agent: *\nDisallow: /";
    let timing_out = || Web::default().answer(RULES, 408, &[], "");
    for (web, tries, pages) in [(timing_out(), 4, 1), (timing_out().page(RULES, NOTHING), 2, 0)] {
        let fetched = web.crawl(&seeded(builder(), &["http://a.test/"]).await).await;
        assert_eq!((web.requests().len() - fetched.len(), fetched.len()), (tries, pages));
    }

    let web = Web::default().page(RULES, NOTHING).answer(RULES, 408, &[], "");
    let scheduler = seeded(builder().retries(0), &["http://a.test/"]).await;
    web.crawl(&scheduler).await;
    scheduler.reread_robots("a.test").await.unwrap();
    web.crawl(&scheduler).await;
    assert_eq!(web.requests(), [RULES; 2]);
}

#[tokio::test(start_paused = true)]
async fn only_a_missing_or_empty_file_erases_the_rules() {
    for (status, body, pages) in [
        (401, "", 0),
        (403, "User-agent: *\nAllow: /", 0),
        (451, "", 0),
        (999, "", 0),
        (200, "<html><title>Log in</title></html>", 0),
        (404, "<html>", 1),
        (410, "", 1),
        (200, "", 1),
    ] {
        const RULES: &str = "http://a.test/robots.txt";
        let web = Web::default().page(RULES, "User-agent: *\nDisallow: /").answer(RULES, status, &[], body);
        let scheduler = seeded(builder(), &["http://a.test/"]).await;
        web.crawl(&scheduler).await;
        scheduler.reread_robots("http://a.test").await.unwrap();
        assert_eq!(web.crawl(&scheduler).await.len(), pages, "{status} {body}");
    }
}
