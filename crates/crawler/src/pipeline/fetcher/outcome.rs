//! The client's routes, answers and errors, as the scheduler knows them.

use frontier_fetch::{self as fetch, Client, Cut, ErrorKind, Route};
use frontier_scheduler::{Failure, FailureKind, Response, Url};

use crate::scope::{PRIVATE_HINT, ScopeFilter};

/// How many bytes of a body the scheduler may read. Its limits for robots.txt and sitemaps lie below this, and so
/// does that for a document.
pub(crate) const MAX_READ_BODY: u64 = 64 << 20;

/// Resolves the URL. The port is checked here too, since the redirects on the way to a robots.txt pass no filter.
pub(super) async fn route(client: &Client, scope: &ScopeFilter, url: &Url) -> Result<Route, Failure> {
    scope.check_port(url).map_err(|reason| Failure::new(FailureKind::Refused, reason))?;
    client.route(url, scope.reach(url)).await.map_err(|error| failure(&error))
}

pub(super) fn response(answer: &fetch::Exchange) -> Response {
    let url = answer.url.clone();
    let headers = answer.headers.clone();
    let size = answer.body.len();
    let body = answer.clone();
    let response = Response::streamed(url, answer.status, headers, size, move || body.decoded(MAX_READ_BODY));
    match answer.cut {
        Some(Cut::Time) => response.broken("the body stalled, or took longer than the timeout"),
        Some(Cut::Part) => response.broken("the server sent only a part of the file"),
        Some(Cut::Length | Cut::Unwanted | Cut::Stream) | None => response,
        Some(_) => response.broken("the connection broke before the body ended"),
    }
}

pub(super) fn failure(error: &fetch::Error) -> Failure {
    let kind = match error.kind() {
        ErrorKind::Guarded => {
            return Failure::new(FailureKind::Refused, format_args!("{error} {PRIVATE_HINT}"));
        }
        ErrorKind::Untrusted => {
            return Failure::new(FailureKind::Exchange, format_args!("{error} (ca-file)"));
        }
        ErrorKind::BadUrl => FailureKind::Refused,
        ErrorKind::NoSuchName => FailureKind::NoSuchName,
        ErrorKind::Unreachable => FailureKind::Unreachable,
        ErrorKind::Stale | ErrorKind::Resend | ErrorKind::Local | ErrorKind::Disk => FailureKind::Ours,
        _ => FailureKind::Exchange,
    };
    Failure::new(kind, error)
}
