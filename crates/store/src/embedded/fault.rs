use std::io;
use std::path::Path;

use crate::Error;

/// A failure that does not know its folder yet.
#[derive(Debug)]
pub(super) enum Fault {
    Io(io::Error),
    Damaged(String),
}

impl Fault {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(super) fn at(self, dir: &Path) -> Error {
        match self {
            Self::Io(cause) => Error::Io { dir: dir.into(), cause },
            Self::Damaged(cause) => Error::Damaged { dir: dir.into(), cause },
        }
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<sled::Error> for Fault {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Io(cause) => Self::Io(cause),
            other => Self::damaged(other),
        }
    }
}

impl From<postcard::Error> for Fault {
    fn from(error: postcard::Error) -> Self {
        Self::damaged(error)
    }
}
