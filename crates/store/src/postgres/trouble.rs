//! Tells a failure that will pass from one that needs a person.

use std::error::Error as _;
use std::fmt;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use crate::Error;

#[derive(Debug)]
pub(super) enum Trouble {
    Connecting(tokio_postgres::Error),
    Asking(tokio_postgres::Error),
    Silence(Duration),
}

impl From<tokio_postgres::Error> for Trouble {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Asking(error)
    }
}

impl Trouble {
    fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Connecting(error) | Self::Asking(error) => error.code(),
            Self::Silence(_) => None,
        }
    }

    fn class(&self) -> Option<&str> {
        self.code()?.code().get(..2)
    }

    pub(super) fn is_lock_timeout(&self) -> bool {
        self.code() == Some(&SqlState::LOCK_NOT_AVAILABLE)
    }

    pub(super) fn may_pass(&self) -> bool {
        match (self, self.class()) {
            // A lost connection, a rollback, a lack of resources, a shutdown, and the server's own I/O.
            (_, Some("08" | "40" | "53" | "57" | "58")) => true,
            // A failover may lead to a standby that is not promoted yet.
            (_, Some(_)) => [
                SqlState::LOCK_NOT_AVAILABLE,
                SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
                SqlState::READ_ONLY_SQL_TRANSACTION,
            ]
            .iter()
            .any(|code| self.code() == Some(code)),
            (Self::Asking(error), None) => {
                error.is_closed() || error.source().is_some_and(|cause| cause.is::<std::io::Error>())
            }
            (Self::Connecting(_) | Self::Silence(_), None) => true,
        }
    }

    pub(super) fn at(self, label: &str) -> Error {
        let (store, cause) = (label.to_owned(), self.to_string());
        if self.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) {
            Error::MissingRight { store, cause }
        } else if matches!(self.class(), Some("28" | "3D")) || cause.ends_with("password missing") {
            Error::Login { store, cause }
        } else if self.may_pass() {
            Error::Unreachable { store, cause }
        } else {
            Error::Database { store, cause }
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silence(time) => write!(f, "no answer within {time:.1?}"),
            Self::Connecting(error) | Self::Asking(error) => match (error.as_db_error(), error.source()) {
                (Some(refusal), _) => f.write_str(refusal.message()),
                (None, Some(cause)) => write!(f, "{error}: {cause}"),
                (None, None) => error.fmt(f),
            },
        }
    }
}
