//! Why a browser cannot be used, and why one page could not be rendered.

use std::path::PathBuf;

/// Why no page can be rendered. Each message says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No browser is installed.
    #[error(
        "rendering needs Chromium or Chrome, and none was found. Install one (`apt install chromium-headless-shell`, \
         `dnf install chromium` or `brew install --cask google-chrome`), or give its path with --browser"
    )]
    NotInstalled,
    /// The program that was named is not there.
    #[error(
        "the browser {0:?} is no program that can be run; install Chromium or Chrome, and give its path with --browser"
    )]
    NoProgram(PathBuf),
    /// It did not start, or does not speak the DevTools protocol.
    #[error(
        "the browser {program:?} did not start: {cause}. Check that it is a Chromium or Chrome that runs here, or give another with --browser"
    )]
    Start {
        /// The program.
        program: PathBuf,
        /// What went wrong, with the last line that it printed.
        cause: String,
    },
    /// It could not be shown to have no network.
    #[error(
        "nothing is rendered, since the browser {program:?} {cause}. A policy or a wrapper may override its flags; give another with --browser"
    )]
    NotIsolated {
        /// The program.
        program: PathBuf,
        /// What it did.
        cause: String,
    },
}

/// Why one page gave no snapshot.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The browser or the page's process ended.
    #[error("the browser crashed")]
    Crashed,
    /// It passed the limit on memory.
    #[error("it took more than 2 GiB of memory")]
    Memory,
    /// It could not be stopped once its time was up.
    #[error("it stopped answering")]
    Hung,
    /// Its HTML passed [`MAX_BODY`](crate::MAX_BODY).
    #[error("it grew to more than 32 MiB")]
    TooLarge,
    /// It was not loaded, or replaced itself with something that is no web page.
    #[error("the browser could not show it ({0})")]
    Refused(String),
}
