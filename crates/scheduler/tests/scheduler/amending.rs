//! Pages that gain links and routes after they are finished.

use frontier_scheduler::{Amendment, Job, Known, Link, Outcome, Report, Scheduler, Url};

use crate::web::{Web, builder, seeded};

fn url(path: &str) -> Url {
    format!("http://a.test{path}").parse().unwrap()
}

async fn report(scheduler: &Scheduler, path: &str) -> Report {
    match scheduler.look_up(&[url(path)]).await.unwrap().remove(0) {
        Known::Settled(report) => *report,
        other => panic!("{path} is {other:?}"),
    }
}

fn amendment(assets: &[&str], routes: &[&str]) -> Amendment {
    let mut amendment = Amendment::default();
    amendment.links = assets.iter().map(|path| Link::asset(url(path))).collect();
    amendment.routes = routes.iter().map(|path| Link::new(url(path))).collect();
    amendment
}

#[tokio::test(start_paused = true)]
async fn an_amendments_links_pass_the_gate_and_its_routes_are_never_requested() {
    let web = Web::default()
        .page("http://a.test/robots.txt", "User-agent: *\nDisallow: /no")
        .page("http://a.test/", "");
    let near = |job: &Job| if job.depth() > 1 { Err("deep".into()) } else { Ok(()) };
    let scheduler = seeded(builder().filter(near), &["http://a.test/"]).await;
    web.crawl(&scheduler).await;
    let page = report(&scheduler, "/").await;
    assert!(scheduler.amend(&page, amendment(&["/data", "/no"], &["/#/one"])).await.unwrap());
    assert_eq!(
        scheduler.look_up(&[url("/data"), url("/#/two")]).await.unwrap(),
        [Known::Queued, Known::Nothing]
    );
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/data"]);

    let route = report(&scheduler, "/#/one").await;
    assert!(scheduler.amend(&route, amendment(&[], &["/#/two"])).await.unwrap());
    assert!(matches!(report(&scheduler, "/#/two").await.outcome, Outcome::LeftOut { .. }));
    assert!(scheduler.amend(&page, amendment(&[], &["/#/two"])).await.unwrap());
    assert_eq!(report(&scheduler, "/#/two").await.job.depth(), 1);

    assert_eq!(scheduler.requeue(|_| Some(Vec::new())).await.unwrap(), 2);
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/data", "http://a.test/"]);
}

#[tokio::test(start_paused = true)]
async fn a_page_that_has_moved_on_takes_no_amendment() {
    let (web, scheduler) =
        (Web::default().page("http://a.test/", ""), seeded(builder(), &["http://a.test/"]).await);
    web.crawl(&scheduler).await;
    let old = report(&scheduler, "/").await;
    scheduler.requeue(|_| Some(Vec::new())).await.unwrap();
    assert!(!scheduler.amend(&old, amendment(&["/data"], &[])).await.unwrap());
    assert_eq!(web.crawl(&scheduler).await, ["http://a.test/"]);
    assert!(!scheduler.amend(&old, amendment(&["/data"], &[])).await.unwrap());
    assert_eq!(scheduler.look_up(&[url("/data")]).await.unwrap(), [Known::Nothing]);
}
