//! `crawl` and `mirror`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use frontier_crawler::{Assets, Crawl, Ending, Scope, Settings};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::args::seeds;
use crate::args::settings::SettingFlags;
use crate::exit::{Exit, Failure};
use crate::output::logging::{PROGRESS, Screen};
use crate::output::terminal::Out;
use crate::output::{progress, summary};
use crate::server::address::Address;
use crate::server::listener::Server;
use crate::server::live;

pub(crate) const EXIT_CODES: &str = "--help lists every setting. A crawl remembers them, and flags given again win. Durations read 0, 0.5, \
    250ms, 2s or 5m; sizes read 64KB, 8MB or 1GiB.\n\nExit codes: 0 finished or stopped by a budget, 1 error, 2 usage, \
    3 work left that has to wait, as on a blocked host, 130 interrupted.";

/// How long a clean stop may take: less than the 10 s that Docker allows. Ending without one is as safe as a kill.
const STOP_LIMIT: Duration = Duration::from_secs(8);

#[derive(Args)]
pub(crate) struct Arguments {
    /// A URL, a file with a URL on each line, or - for the standard input. None is needed to continue
    seeds: Vec<PathBuf>,
    #[command(flatten)]
    flags: SettingFlags<true>,
    /// Print the closing summary as JSON
    #[arg(long, help_heading = "Logging")]
    json: bool,
    /// Serve a live report, and Prometheus metrics at /metrics, during this run. On loopback unless an address is given
    #[arg(long, value_name = "[ADDR:]PORT", help_heading = "Logging")]
    listen: Option<Address>,
}

pub(crate) async fn run(arguments: Arguments, mirror: bool, screen: Screen) -> Result<Exit, Failure> {
    let changes = arguments.flags.changes()?;
    let server = match arguments.listen {
        Some(address) => Some(Server::bind(address).await?),
        None => None,
    };
    let mut interrupt = watch_signals()?;
    let edit = move |settings: &mut Settings| {
        // A mirror that is continued keeps the scope that it remembers.
        if mirror && !settings.mirror {
            settings.mirror = true;
            settings.scope = Scope::Prefix;
            settings.assets = Assets::Any;
        }
        changes.apply(settings);
    };
    let open = async {
        let seeds = tokio::task::spawn_blocking(move || seeds::read(&arguments.seeds)).await;
        let seeds = seeds.map_err(|error| Failure::error(error.to_string()))??;
        Ok::<_, Failure>(Crawl::builder().seeds(seeds).settings(edit).open().await?)
    };
    let crawl = tokio::select! {
        crawl = open => crawl?,
        _ = &mut interrupt => return Ok(Exit::Interrupted),
    };

    let handle = crawl.handle();
    let settings = crawl.settings().clone();
    if settings.per_host > 1 && !settings.delay.is_zero() && settings.hosts.is_empty() {
        tracing::warn!(
            "--per-host has no effect while there is a pause; on sites that you own, add --delay 0"
        );
    }
    if settings.watch {
        tracing::info!(target: PROGRESS, "Watching until stopped. URLs are fetched as they fall due, at most every --min-revisit.");
    }
    if let Some(server) = server {
        live::start(server, handle.inspector());
    }
    let mut interrupted = false;
    let show_progress_until_interrupt = async {
        tokio::select! {
            never = progress::show(handle.clone(), &screen) => match never {},
            _ = interrupt => handle.stop(),
        }
        interrupted = true;
        std::future::pending().await
    };
    let summary = tokio::select! {
        summary = tokio::spawn(crawl.run()) => summary.map_err(|error| Failure::error(error.to_string()))?,
        never = show_progress_until_interrupt => never,
    };
    // An interrupt also ends the wait for a database that is away.
    let summary = summary.map_err(|error| {
        if interrupted { Failure::Message(Exit::Interrupted, error.to_string()) } else { error.into() }
    })?;

    // The crawl's result stands whether or not anyone reads about it.
    let _ = if arguments.json {
        Out::one_json(&summary)
    } else if screen.quiet {
        summary::waiting(&summary).iter().for_each(|line| tracing::warn!("{}", line.trim()));
        Ok(())
    } else {
        Out::lines(summary::lines(&summary, &settings))
    };
    Ok(match summary.ending {
        Ending::Waiting => Exit::WorkLeft,
        // A stop is how a watch ends.
        Ending::Stopped if !settings.watch => Exit::Interrupted,
        _ => Exit::Success,
    })
}

/// Tells of the first SIGINT or SIGTERM. A second one ends the process.
fn watch_signals() -> Result<oneshot::Receiver<()>, Failure> {
    let listen =
        |kind| signal(kind).map_err(|cause| Failure::error(format!("cannot listen for signals: {cause}")));
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let (sender, first) = oneshot::channel();
    tokio::spawn(async move {
        let mut next = async || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        next().await;
        tracing::info!(target: PROGRESS, "Stopping. Interrupt again to stop at once; that is safe too.");
        let _ = sender.send(());
        let _ = tokio::time::timeout(STOP_LIMIT, next()).await;
        std::process::exit(Exit::Interrupted as i32);
    });
    Ok(first)
}
