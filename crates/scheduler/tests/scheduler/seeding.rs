//! Seeds that are added while the run goes on.

use frontier_scheduler::Url;

use crate::web::{SECOND, Web, builder, seeded};

#[tokio::test(start_paused = true)]
async fn the_run_waits_for_its_last_seed() {
    let web = Web::default().page("http://a.test/", "").page("http://b.test/", "");
    let scheduler = seeded(builder(), &["http://a.test/"]).await;
    let seeding = scheduler.begin_seeding();
    let add_late = async {
        while scheduler.counters().fetched == 0 {
            tokio::time::sleep(SECOND).await;
        }
        tokio::time::sleep(SECOND * 600).await;
        scheduler.add(["http://b.test/"]).await.unwrap();
        drop(seeding);
    };
    assert_eq!(tokio::join!(web.crawl(&scheduler), add_late).0, ["http://a.test/", "http://b.test/"]);
}

#[tokio::test(start_paused = true)]
async fn an_expected_seed_is_a_seed_even_if_a_link_finds_it_first() {
    let web =
        Web::default().page("http://a.test/", "").page("http://b.test/", "").page("http://b.test/x", "");
    let scheduler = seeded(builder(), &["http://a.test/"]).await;
    let seeding = scheduler.begin_seeding();
    seeding.expect(&[Url::parse("http://b.test/").unwrap()]);
    web.next_page(&scheduler).await.unwrap().finish(["http://b.test/x", "http://b.test/"]).await.unwrap();
    for expected in [("/", true, 0), ("/x", false, 1)] {
        let page = web.next_page(&scheduler).await.unwrap();
        assert_eq!((page.url().path(), page.job().is_seed(), page.job().depth()), expected);
        page.finish([""; 0]).await.unwrap();
    }
}
