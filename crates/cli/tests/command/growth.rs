//! What a run keeps for the next changes none of its results.

use frontier_testdb::Database;
use frontier_testweb::Reply;

use crate::fan;
use crate::support::Workdir;

#[test]
fn a_summary_from_kept_counts_is_the_same_as_a_new_count() {
    compare_summaries("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_kept_counts_hold_on_postgresql() {
    let database = Database::start();
    compare_summaries(&format!("--store {}", database.url()));
}

fn compare_summaries(store: &str) {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let left_out = (0..1500).map(|number| format!("/skip{number}"));
    site.set(
        "/",
        Reply::page(
            ["/fails".into(), "/missing".into()].into_iter().chain(left_out).collect::<Vec<String>>(),
        ),
    );
    site.set("/fails", Reply::status(500)).set("/missing", Reply::status(404));
    workdir.crawl(&format!("{} --exclude skip --retries 0 {store}", site.url("/")));
    let cache = workdir.path("crawl/state/overview-cache");
    let overview = |flags: &str| {
        let mut overview = workdir.crawl(&format!("--json {flags} {store}")).json()[0]["overview"].take();
        overview["progress"].take();
        overview
    };
    for flags in [
        "",
        "--retry-failed",
        "--refresh",
        "--exclude skip[0-9]",
        "--exclude skip[1-9] --max-pages 1",
        "--max-pages 9",
    ] {
        site.set("/fails", Reply::html(flags));
        let kept = overview(flags);
        std::fs::write(&cache, "damaged").unwrap();
        assert_eq!(kept, overview(""), "{flags}");
    }
}
