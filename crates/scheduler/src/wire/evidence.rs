//! What an exchange shows of whether its host gives its content.

use std::io::Read;

use frontier_judge::{Answer, Fingerprinter, Signature, declares_challenge};
use frontier_links::{Format, Options, Source};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};

use super::message::Response;
use crate::model::failure::{Failure, FailureKind};
use crate::model::job::{Job, Kind};

/// How much of a page is read for its signature, and asked for in a check. Block pages are far smaller.
pub(crate) const MAX_JUDGED_BYTES: u64 = 1 << 20;
/// The longest plain text or JSON that may be a block's notice.
const MAX_NOTICE_BYTES: u64 = 4 << 10;
/// A smaller page is read in place, since handing it to another thread would cost more.
const SMALL_PAGE_BYTES: u64 = 16 << 10;

/// `None` for a failure that is not the host's.
pub(crate) fn of_failure(failure: &Failure) -> Option<Answer> {
    (!matches!(failure.kind, FailureKind::Ours | FailureKind::Refused)).then_some(Answer::Silence)
}

pub(crate) fn is_challenge(response: &Response) -> bool {
    declares_challenge(|name| response.headers.get(name).map(HeaderValue::as_bytes))
}

/// `signature` is the page's, if the spider has made it. `None` for an answer that shows nothing.
pub(crate) async fn of_response(
    job: &Job,
    response: &Response,
    signature: Option<Signature>,
) -> Option<Answer> {
    let status = response.status;
    Some(match response.location() {
        _ if is_challenge(response) => Answer::Challenge,
        _ if response.asks_for_retry() => Answer::Failure(status.as_u16()),
        Some(Ok(to)) => Answer::redirect(&job.url, &to),
        _ if status == StatusCode::NOT_MODIFIED => Answer::Unchanged,
        _ if response.broken.is_some() => return job.is_check().then_some(Answer::Silence),
        _ => {
            let signature = match signature {
                Some(signature) => Some(signature),
                None => read_signature(job, response).await,
            };
            match status.is_success() {
                true => signature.map_or(Answer::File, Answer::Page),
                false => Answer::Refusal(status.as_u16(), signature.unwrap_or_default()),
            }
        }
    })
}

/// The signature of HTML, or of a short text that stands where a page should.
async fn read_signature(job: &Job, response: &Response) -> Option<Signature> {
    let lines = response.headers.get_all(CONTENT_TYPE).iter().map(HeaderValue::as_bytes);
    let content_type = frontier_links::content_type(lines).map(|text| text.to_ascii_lowercase());
    let is_of =
        |names: &[&str]| content_type.as_ref().is_none_or(|it| names.iter().any(|name| it.contains(name)));
    let may_be_notice = (job.kind() == Kind::Page || !response.status.is_success())
        && (1..=MAX_NOTICE_BYTES).contains(&response.size)
        && is_of(&["text/plain", "json"]);
    if !may_be_notice && !is_of(&["html"]) {
        return None;
    }
    let (open, url) = (response.opener(), job.url.clone());
    let read = move || {
        let mut body = Vec::new();
        // What was read before an error is enough to go by.
        let _ = open().take(MAX_JUDGED_BYTES).read_to_end(&mut body);
        if Format::of(content_type.as_deref(), &url, &body) == Some(Format::Html) {
            let mut options = Options::default();
            options.fingerprint = true;
            frontier_links::find(&Source::new(Format::Html, &body, &url, content_type.as_deref()), &options)
                .fingerprint
        } else {
            let mut notice = Fingerprinter::new(&url);
            notice.text(str::from_utf8(&body).ok().filter(|_| may_be_notice)?.as_bytes());
            Some(notice.finish())
        }
    };
    let fingerprint = if response.size <= SMALL_PAGE_BYTES {
        read()
    } else {
        tokio::task::spawn_blocking(read).await.ok()?
    };
    fingerprint.map(|fingerprint| fingerprint.signature())
}
