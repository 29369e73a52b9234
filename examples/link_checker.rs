//! Lists the broken links of one site, and exits with 1 if it has any: `link_checker URL [--allow-private]`.
//!
//! Links to other hosts are checked but not followed. All hosts are worked on at once, each at its own pace.

use std::process::ExitCode;

use frontier_scheduler::{Error, Host, Job, Outcome, Permit, ReqwestClient, Scheduler, Url};
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let seed: Url = std::env::args().nth(1).ok_or("usage: link_checker URL [--allow-private]")?.parse()?;
    let client = ReqwestClient::new()?.allow_private(std::env::args().any(|word| word == "--allow-private"));
    let scheduler = Scheduler::builder("examplebot/1.0").retries(1).build()?;
    let mut skipped = scheduler.skipped().await?;
    scheduler.add([&seed]).await?;

    // The scheduler bounds the permits that are out, and does not end while a task holds one.
    let (mut checks, mut broken) = (JoinSet::new(), 0);
    while let Some(permit) = scheduler.next().await? {
        checks.spawn(check(permit, client.clone(), Host::of(&seed)));
    }
    while let Some(is_broken) = checks.join_next().await {
        broken += u32::from(is_broken??);
    }

    // What never became a page: given up, or forbidden by robots.txt.
    scheduler.close().await?;
    while let Some(report) = skipped.next().await {
        let forbidden = matches!(report.outcome, Outcome::Forbidden { .. });
        broken += u32::from(!forbidden);
        tell(if forbidden { "unchecked" } else { "broken" }, &report.job, report.outcome);
    }
    Ok(if broken == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn check(permit: Permit, client: ReqwestClient, home: Host) -> Result<bool, Error> {
    let Some(page) = permit.fetch(|request| client.get(request)).await? else { return Ok(false) };
    let is_broken = !page.status().is_success();
    if is_broken {
        tell("broken", page.job(), page.status());
    }
    let links = if !is_broken && Host::of(page.url()) == home { page.links() } else { Vec::new() };
    page.finish(links).await?;
    Ok(is_broken)
}

fn tell(verdict: &str, job: &Job, why: impl std::fmt::Display) {
    println!("{verdict} {} from {}: {why}", job.url(), job.referrer().unwrap_or("the command line"));
}
