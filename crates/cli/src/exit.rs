//! How a command ends.

use std::io;

/// The target of the log event that a command fails with.
pub(crate) const FAILURE: &str = "frontier_cli::failure";

/// The exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    /// An error, or a check whose answer is no.
    Error = 1,
    Usage = 2,
    WorkLeft = 3,
    Interrupted = 130,
}

impl Exit {
    pub(crate) fn unless(failed: bool) -> Self {
        if failed { Self::Error } else { Self::Success }
    }
}

#[derive(Debug)]
pub(crate) enum Failure {
    /// Whoever read the output has had enough.
    OutputClosed,
    Message(Exit, String),
}

impl Failure {
    pub(crate) fn error(message: impl Into<String>) -> Self {
        Self::Message(Exit::Error, message.into())
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::Message(Exit::Usage, message.into())
    }

    /// Makes the exit code 2, for a check whose exit code 1 is an answer.
    pub(crate) fn unanswered(self) -> Self {
        match self {
            Self::Message(_, message) => Self::usage(message),
            Self::OutputClosed => self,
        }
    }

    pub(crate) fn report(self) -> Exit {
        let Self::Message(exit, message) = self else { return Exit::Success };
        tracing::error!(target: FAILURE, "{message}");
        exit
    }
}

impl From<frontier_crawler::Error> for Failure {
    fn from(error: frontier_crawler::Error) -> Self {
        match error {
            frontier_crawler::Error::Setting(message) => Self::usage(message),
            other => Self::error(other.to_string()),
        }
    }
}

/// This conversion is only for the standard output, whose errors need no file name.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::error(format!("cannot write the output: {error}")),
        }
    }
}
