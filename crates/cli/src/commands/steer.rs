//! `add`, `remove`, `host` and `exclude`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use frontier_crawler::{Order, Seeds, parse_duration};

use crate::args::crawl_dir::CrawlDir;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text::{self, counted};

#[derive(Args)]
pub(crate) struct Add {
    /// A URL, a file with a URL on each line, or - for the standard input
    #[arg(required = true)]
    seeds: Vec<PathBuf>,
    /// Fetch those that are known once more, with the targets of their redirects
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    crawl: CrawlDir,
}

#[derive(Args)]
pub(crate) struct Remove {
    /// A seed's URL, or a host's name. A host goes with its last seed; `frontier add` puts a seed back
    #[arg(required = true, value_name = "SEED|HOST")]
    names: Vec<String>,
    #[command(flatten)]
    crawl: CrawlDir,
}

#[derive(Args)]
#[command(group = ArgGroup::new("change").required(true).multiple(true))]
pub(crate) struct Host {
    /// The host's name, or one of its URLs
    host: String,
    /// Send nothing more to it
    #[arg(long, group = "change", conflicts_with = "resume")]
    pause: bool,
    /// Undo a pause
    #[arg(long, group = "change")]
    resume: bool,
    /// Keep at least this pause on it. It never shortens another; 0 takes it back
    #[arg(long, group = "change", value_name = "DURATION", value_parser = parse_duration)]
    delay: Option<Duration>,
    /// Read its robots.txt again before anything else is sent to it
    #[arg(long, group = "change")]
    reread_robots: bool,
    #[command(flatten)]
    crawl: CrawlDir,
}

#[derive(Args)]
pub(crate) struct Exclude {
    /// A regular expression, which may match any part of a URL
    pattern: String,
    /// Undo this exclusion, and queue what it kept out
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    crawl: CrawlDir,
}

pub(crate) async fn add(Add { seeds, again, crawl }: Add) -> Result<Exit, Failure> {
    let mut seeds = crate::args::seeds::read(&seeds)?;
    let inspector = crawl.inspector().await?;
    let mut lines = Vec::new();
    if again {
        let given = seeds.len();
        seeds = Seeds::of(inspector.again(seeds).await?)?;
        lines.push(format!("Made {} due.", counted(given - seeds.len(), "known URL")));
    }
    if let count @ 1.. = seeds.len() {
        let taken_up = match inspector.add(seeds).await? {
            0 => String::new(),
            count => format!(", which widened the scope to {} that had been left out", counted(count, "URL")),
        };
        lines.push(format!("Added {}{taken_up}.", counted(count, "seed")));
    }
    let status = inspector.status().await?;
    let next = (!status.running)
        .then(|| format!("`frontier crawl{}` goes on with them.", text::dir_flag(&crawl.dir)));
    Out::lines(lines.into_iter().chain(next))?;
    Ok(Exit::Success)
}

pub(crate) async fn remove(Remove { names, crawl }: Remove) -> Result<Exit, Failure> {
    let inspector = crawl.inspector().await?;
    for name in names {
        inspector.order(Order::Remove(name.clone())).await?;
        let twins = if name.contains("://") { ", under http and https alike" } else { "" };
        Out::lines([format!(
            "{name} is out of the crawl{twins}. What is archived stays; `frontier add URL` puts a seed back."
        )])?;
    }
    Ok(Exit::Success)
}

pub(crate) async fn host(arguments: Host) -> Result<Exit, Failure> {
    let host = &arguments.host;
    let inspector = arguments.crawl.inspector().await?;
    let slowed = |delay: Duration| match delay {
        Duration::ZERO => "goes at its usual pace".to_owned(),
        _ => format!("gets a pause of at least {}", text::duration(delay.as_secs_f64())),
    };
    // A host that is resumed at a slower pace must not get one request at the old one.
    let orders = [
        arguments.pause.then(|| (Order::Pause(host.clone()), "is paused".to_owned())),
        arguments.delay.map(|delay| (Order::Slow(host.clone(), delay), slowed(delay))),
        arguments
            .reread_robots
            .then(|| (Order::RereadRobots(host.clone()), "will have its robots.txt read again".into())),
        arguments.resume.then(|| (Order::Resume(host.clone()), "is resumed".into())),
    ];
    let mut lines = Vec::new();
    for (order, effect) in orders.into_iter().flatten() {
        inspector.order(order).await?;
        lines.push(format!("{host} {effect}."));
    }
    Out::lines(lines)?;
    Ok(Exit::Success)
}

pub(crate) async fn exclude(Exclude { pattern, remove, crawl }: Exclude) -> Result<Exit, Failure> {
    let order = if remove { Order::Unexclude } else { Order::Exclude };
    crawl.inspector().await?.order(order(pattern.clone())).await?;
    Out::lines([format!(
        "URLs that match {pattern} are {} excluded.",
        if remove { "no longer" } else { "now" }
    )])?;
    Ok(Exit::Success)
}
