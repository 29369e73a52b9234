//! The standard error: logs, and room for a progress display.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use clap::{ArgAction, Args, ValueEnum};
use indicatif::{MultiProgress, ProgressDrawTarget};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use crate::exit::FAILURE;
use crate::output::terminal::printable;

/// The target of the occasional progress line.
pub(crate) const PROGRESS: &str = "progress";

#[derive(Args)]
#[command(next_help_heading = "Logging")]
pub(crate) struct Logging {
    /// Log more: -v says what goes wrong, -vv names each URL. RUST_LOG wins over it
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    /// Show no progress and no summary, only warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    /// How logs are written to the standard error
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What may be shown while a command runs.
pub(crate) struct Screen {
    pub(crate) quiet: bool,
    /// For a display that is redrawn, if there is a terminal for it.
    pub(crate) live: Option<MultiProgress>,
}

impl Logging {
    pub(crate) fn start(self) -> Screen {
        let level = ["warn", "info", "debug", "trace"][usize::from(self.verbose.min(3))];
        let progress = if self.quiet { "off" } else { "info" };
        let asked = std::env::var("RUST_LOG").unwrap_or_default();
        // RUST_LOG cannot silence the message that a command fails with.
        let filter = format!("error,frontier={level},{PROGRESS}={progress},{asked},{FAILURE}=error");
        let is_live = !self.quiet && self.log_format == Format::Text && io::stderr().is_terminal();
        let live = is_live.then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stderr()));
        let live = live.filter(|display| !display.is_hidden());

        let display = live.clone();
        let logs = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::builder().parse_lossy(filter))
            .log_internal_errors(false)
            .with_writer(move || AboveDisplay(display.clone()));
        // A program that runs several commands keeps its first logger.
        let _ = match self.log_format {
            Format::Text => logs.event_format(Plain).finish().try_init(),
            Format::Json => logs.json().finish().try_init(),
        };
        Screen { quiet: self.quiet, live }
    }
}

struct AboveDisplay(Option<MultiProgress>);

impl Write for AboveDisplay {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let write = || io::stderr().write_all(line).map(|()| line.len());
        self.0.as_ref().map_or_else(write, |display| display.suspend(write))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One line an event, with no control character from the web in it.
struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        let label = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        writeln!(out, "{label}{}", printable(&text))
    }
}
