//! Why a sitemap was not read to its end.

use std::io;

/// Why a sitemap was not read to its end. The entries before it are good.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is something else, such as an HTML page or an empty file.
    #[error("not a sitemap: expected <urlset>, <sitemapindex>, RSS, Atom or one full URL a line")]
    NotASitemap,
    /// It goes on past [`MAX_BYTES`](crate::MAX_BYTES).
    #[error("the sitemap is over 50 MiB uncompressed; split it and list the parts in an index")]
    TooLarge,
    /// It ends in the middle.
    #[error("the sitemap is cut short; fetch or generate it again")]
    Cut,
    /// Its XML is broken beyond repair, for the reason given.
    #[error("the sitemap's XML is malformed: {0}")]
    Malformed(String),
    /// The source failed, or its gzip data is corrupt.
    #[error("the sitemap cannot be read: {0}")]
    Io(io::Error),
}

impl Error {
    pub(crate) fn from_io(error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::FileTooLarge => Error::TooLarge,
            io::ErrorKind::UnexpectedEof => Error::Cut,
            _ => Error::Io(error),
        }
    }
}
