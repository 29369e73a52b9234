//! Tells a failure that will pass from one that needs a person.

use std::error::Error as _;
use std::fmt;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use crate::Error;

#[derive(Debug)]
pub(super) enum DbError {
    /// What was wrong with each server that was tried.
    NoServer(Vec<(String, DbError)>),
    Lookup(std::io::Error),
    /// A certificate or key can no longer be read.
    TlsFiles(String),
    Connecting(tokio_postgres::Error),
    /// TLS failed under the default `sslmode`.
    Unverified(tokio_postgres::Error),
    /// What the server is, which is not what `target_session_attrs` asks for.
    Unfit(&'static str),
    Asking(tokio_postgres::Error),
    Silence(Duration),
}

impl From<tokio_postgres::Error> for DbError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Asking(error)
    }
}

impl DbError {
    fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Connecting(error) | Self::Asking(error) => error.code(),
            Self::NoServer(errors) => errors.iter().find_map(|(_, error)| error.code()),
            _ => None,
        }
    }

    fn class(&self) -> Option<&str> {
        self.code()?.code().get(..2)
    }

    pub(super) fn is_lock_timeout(&self) -> bool {
        self.code() == Some(&SqlState::LOCK_NOT_AVAILABLE)
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION)
    }

    pub(super) fn may_pass(&self) -> bool {
        match (self, self.class()) {
            (Self::NoServer(errors), _) => errors.iter().any(|(_, error)| error.may_pass()),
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
            (_, None) => true,
        }
    }

    pub(super) fn at(self, label: &str) -> Error {
        let store = label.to_owned();
        let cause = self.to_string();
        if self.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) {
            Error::MissingRight { store, cause }
        } else if matches!(self.class(), Some("28" | "3D")) || cause.contains("password missing") {
            Error::Login { store, cause }
        } else if self.is_read_only() {
            Error::ReadOnly { store }
        } else if self.may_pass() {
            Error::Unreachable { store, cause }
        } else {
            Error::Database { store, cause }
        }
    }
}

impl fmt::Display for DbError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silence(time) => write!(f, "no answer within {time:.1?}"),
            Self::NoServer(errors) => match &errors[..] {
                [(_, only)] => only.fmt(f),
                all => {
                    let each: Vec<_> =
                        all.iter().map(|(server, error)| format!("{server}: {error}")).collect();
                    f.write_str(&each.join("; "))
                }
            },
            Self::Lookup(error) => error.fmt(f),
            Self::TlsFiles(cause) => f.write_str(cause),
            Self::Unfit(what) => write!(f, "the server is {what} (see target_session_attrs)"),
            Self::Unverified(error) => write!(
                f,
                "{}. Beyond this machine sslmode is verify-full by default, to keep the password from an impostor: \
                 name the server's certificate or its root with sslrootcert=FILE, or on a network that you trust \
                 choose sslmode=require or sslmode=disable",
                describe(error)
            ),
            Self::Connecting(error) | Self::Asking(error) => f.write_str(&describe(error)),
        }
    }
}

fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
