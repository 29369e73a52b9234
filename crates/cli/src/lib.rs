//! The `frontier` command's arguments and presentation. This library is for the binary and its demo, and is no
//! stable interface.

mod arguments;
mod commands;
mod failure;
mod flags;
mod live;
mod logging;
mod metrics;
mod progress;
mod report;
mod seeds;
mod server;
mod source;
mod summary;
mod text;

use std::ffi::OsString;

use arguments::{Arguments, Command, Robots};
use clap::Parser;
use failure::{Exit, Failure};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// Runs a command line, and returns its exit code.
#[doc(hidden)]
pub fn run(arguments: impl IntoIterator<Item: Into<OsString> + Clone>) -> u8 {
    let Arguments { command, logging } = Arguments::parse_from(arguments);
    let screen = logging.start();
    // Each thread keeps memory of its own, and by default 256 downloads that spill to disk would start as many.
    let blocking_threads = std::thread::available_parallelism().map_or(2, usize::from) + 8;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(blocking_threads)
        .build();
    let result = runtime.map_err(Failure::from).and_then(|runtime| {
        let result = runtime.block_on(dispatch(command, screen));
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(Failure::report) as u8
}

async fn dispatch(command: Command, screen: logging::Screen) -> Result<Exit, Failure> {
    use commands::{archive, crawl, export, manual, report, robots, serve, sitemap, status, steer, why};
    // Once it has a handler, a limit on file sizes is a write error with a message instead of a kill.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    match command {
        Command::Crawl(arguments) => crawl::run(arguments, false, screen).await,
        Command::Mirror(arguments) => crawl::run(arguments, true, screen).await,
        Command::Status(arguments) => status::run(arguments).await,
        Command::Why(arguments) => why::run(arguments).await,
        Command::Export(arguments) => export::run(arguments).await,
        Command::Report(arguments) => report::run(arguments).await,
        Command::Add(arguments) => steer::add(arguments).await,
        Command::Host(arguments) => steer::host(arguments).await,
        Command::Exclude(arguments) => steer::exclude(arguments).await,
        Command::Serve(arguments) => serve::run(arguments).await,
        Command::Pack(arguments) => archive::pack(arguments).await,
        Command::Verify(arguments) => archive::verify(arguments).await,
        Command::Rebuild(arguments) => archive::rebuild(arguments).await,
        Command::Robots(Robots::Check(arguments)) => {
            robots::check::run(arguments).await.map_err(Failure::unanswered)
        }
        Command::Robots(Robots::Lint(arguments)) => {
            robots::lint::run(arguments).await.map_err(Failure::unanswered)
        }
        Command::Sitemap(arguments) => sitemap::run(arguments).await,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { output } => manual::man(output),
    }
}
