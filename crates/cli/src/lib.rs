//! The `frontier` command's arguments and presentation. This library is for the binary and its demo, and is no
//! stable interface.
//!
//! Each module imports only those after it: `commands`, `server`, `report`, `output`, `args`, `exit`.

mod args;
mod commands;
mod exit;
mod output;
mod report;
mod server;

use std::ffi::OsString;

use clap::Parser;
use commands::Arguments;
use exit::Failure;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// Runs a command line, and returns its exit code.
#[doc(hidden)]
pub fn run(arguments: impl IntoIterator<Item: Into<OsString> + Clone>) -> u8 {
    let Arguments { command, logging } =
        Arguments::try_parse_from(arguments).unwrap_or_else(|error| args::hints::with_hint(error).exit());
    let screen = logging.start();
    // Blocking threads are capped, since each keeps memory of its own and every download that spills to disk would start one.
    let blocking_threads = std::thread::available_parallelism().map_or(2, usize::from) + 8;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(blocking_threads)
        .build();
    let result = runtime.map_err(Failure::from).and_then(|runtime| {
        let result = runtime.block_on(async {
            // Once SIGXFSZ has a handler, a limit on file sizes is a write error with a message instead of a kill.
            drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
            commands::run(command, screen).await
        });
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(Failure::report) as u8
}
