//! `status`.

use clap::Args;
use frontier_crawler::{Host, Status};

use crate::args::crawl_dir::CrawlDir;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text::{self, counted, number};

/// The hosts listed without `--all`: about a screenful.
const MAX_HOSTS: usize = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    crawl: CrawlDir,
    /// List every host, not only the first 20
    #[arg(long)]
    all: bool,
    /// Print one JSON object, with every host
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let status = arguments.crawl.inspector().await?.status().await?;
    if arguments.json {
        Out::one_json(&status)?;
    } else {
        Out::lines(lines(&status, if arguments.all { usize::MAX } else { MAX_HOSTS }))?;
    }
    Ok(Exit::Success)
}

fn lines(status: &Status, shown: usize) -> Vec<String> {
    let totals = &status.totals;
    let state = text::state(status);
    let left_out = number(totals.left_out);
    let size = text::size(totals.bytes);
    let mut lines = vec![format!("{state}: {}, {left_out} left out; {size} received", text::totals(totals))];
    if let Some(slowest) = text::slowest(status) {
        lines.push(format!("Time to finish the known URLs: {}", text::duration(status.remaining_seconds)));
        lines.push(format!("Slowest is {}", text::time_left(slowest)));
    }
    lines.extend(status.excluded.iter().map(|pattern| format!("Excluded: {pattern}")));
    lines.extend(status.workers.iter().map(|worker| {
        format!(
            "Worker {}: {}{}",
            worker.name,
            counted(worker.hosts, "host"),
            if worker.alive { "" } else { ", gone" }
        )
    }));

    let hosts = &status.hosts[..status.hosts.len().min(shown)];
    let width = hosts.iter().map(|host| host.host.len()).fold(4, usize::max);
    lines.push(String::new());
    lines.push(format!("{:<width$}  {:>9}  {:>9}  {:<11}  PACE", "HOST", "QUEUED", "REQUESTS", "STATE"));
    lines.extend(hosts.iter().map(|host| row(host, width)));
    if hosts.len() < status.hosts.len() {
        lines.push(format!(
            "and {}; --all lists them",
            counted((status.hosts.len() - hosts.len()) as u64, "more host")
        ));
    }
    lines
}

fn row(host: &Host, width: usize) -> String {
    let note = if text::is_waiting(host) { format!("; {}", text::wait_reason(host)) } else { String::new() };
    let [queued, requests] = [host.queued, host.requests].map(number);
    format!(
        "{:<width$}  {queued:>9}  {requests:>9}  {:<11}  {}{note}",
        host.host,
        host.state,
        text::pace(host)
    )
}
