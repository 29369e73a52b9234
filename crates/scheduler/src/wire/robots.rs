//! From an answer to the robots.txt or the tdmrep.json in it.

use std::io::Read;

use frontier_robots::{MAX_BYTES, StatusMeaning, TdmRep};

use super::evidence::is_challenge;
use super::message::Response;

/// The file, which is empty if the site has none, or `None` if the answer is a refusal or is no such file.
///
/// The status decides before the body is decoded. What cannot be read is never taken for an empty file.
pub(crate) async fn read_robots(response: &Response, is_tdmrep: bool) -> Result<Option<Vec<u8>>, String> {
    match StatusMeaning::of(response.status.as_u16()) {
        StatusMeaning::File | StatusMeaning::Missing if is_challenge(response) => return Ok(None),
        StatusMeaning::File => {}
        StatusMeaning::Missing => return Ok(Some(Vec::new())),
        StatusMeaning::Refused => return Ok(None),
        StatusMeaning::Unreadable => return Err(format!("HTTP {}", response.status)),
    }
    if let Some(cause) = &response.broken {
        return Err(cause.clone());
    }
    if response.cut && response.size < MAX_BYTES as u64 {
        return Err("the client cut it short of the limit that it was given".into());
    }
    let open = response.opener();
    let read = move || {
        let mut body = Vec::new();
        // One byte more tells the parser that the last line is cut.
        open().take(MAX_BYTES as u64 + 1).read_to_end(&mut body)?;
        if is_tdmrep && body.len() > MAX_BYTES && body.trim_ascii_start().starts_with(b"[") {
            return Err(std::io::Error::other(format!("it is longer than {} MiB", MAX_BYTES >> 20)));
        }
        let is_file =
            if is_tdmrep { TdmRep::parse(&body).is_some() } else { frontier_robots::is_robots_txt(&body) };
        Ok(is_file.then_some(body))
    };
    let body = tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?;
    body.map_err(|error| format!("the body cannot be read: {error}"))
}
