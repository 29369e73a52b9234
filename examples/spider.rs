//! Crawls one site: `spider URL`.

use frontier_scheduler::{ReqwestClient, Scheduler};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seed = std::env::args().nth(1).ok_or("usage: spider URL")?;
    let client = ReqwestClient::new()?;
    let scheduler = Scheduler::builder("examplebot/1.0").only_hosts([&seed]).build()?;
    scheduler.add([&seed]).await?;
    while let Some(permit) = scheduler.next().await? {
        // robots.txt, sitemaps, redirects and failed tries are absorbed, and yield no page.
        let Some(page) = permit.fetch(|request| client.get(request)).await? else { continue };
        println!("{} {}", page.status(), page.url());
        let links = page.links();
        page.finish(links).await?;
    }
    Ok(())
}
