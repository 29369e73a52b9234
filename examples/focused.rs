//! Looks for a word on one site, likeliest pages first: `focused DIR URL WORD`.
//!
//! The frontier is kept in `DIR`. Stop it or kill it at any moment, and the same command goes on from there.

use frontier_scheduler::{Link, ReqwestClient, Scheduler};
use frontier_store::SledStore;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [dir, seed, word] = &arguments[..] else { return Err("usage: focused DIR URL WORD".into()) };

    let client = ReqwestClient::new()?;
    let scheduler = Scheduler::builder("examplebot/1.0")
        .store(SledStore::open(dir)?)
        .only_hosts([seed])
        .filter(|job| if job.depth() <= 5 { Ok(()) } else { Err("too deep".into()) })
        .build()?;
    // In a later run the seed is known already, and is ignored.
    scheduler.add([seed]).await?;

    let stopper = scheduler.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| stopper.stop()) });

    while let Some(permit) = scheduler.next().await? {
        let Some(page) = permit.fetch(|request| client.get(request)).await? else { continue };
        let found = String::from_utf8_lossy(page.body()).contains(word);
        if found {
            println!("{} {}", page.url(), String::from_utf8_lossy(page.job().data()));
        }
        // The priority and the data are stored with each URL.
        let rank = |link: Link| match (link.url().path().contains(word), found) {
            (true, _) => link.priority(2).data("(named in its URL)"),
            (_, true) => link.priority(1).data("(linked from a match)"),
            _ => link,
        };
        let links: Vec<Link> = page.links().into_iter().map(rank).collect();
        page.finish(links).await?;
    }
    scheduler.close().await?;
    let counters = scheduler.counters();
    eprintln!("{} fetched, {} still queued", counters.fetched, counters.queued);
    Ok(())
}
