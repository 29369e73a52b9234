//! Static files, with validators.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Component, Path};

use httpdate::HttpDate;
use percent_encoding::percent_decode_str;

use crate::{Hit, Reply};

/// The answer for the file that `hit` names under `root`, if there is one.
pub(crate) fn answer(root: &Path, hit: &Hit) -> Option<Reply> {
    let name = percent_decode_str(hit.path().trim_start_matches('/')).decode_utf8().ok()?;
    if !Path::new(&*name).components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    let mut path = root.join(&*name);
    if path.is_dir() {
        if !hit.path().ends_with('/') {
            return Some(Reply::redirect(format_args!("{}/", hit.path())).with_status(301));
        }
        path.push("index.html");
    }
    let body = std::fs::read(&path).ok()?;
    let modified = HttpDate::from(path.metadata().ok()?.modified().ok()?);
    let mut hasher = DefaultHasher::new();
    hasher.write(&body);
    let tag = format!("\"{:x}\"", hasher.finish());

    let is_unchanged = match (hit.header("if-none-match"), hit.header("if-modified-since")) {
        (Some(tags), _) => tags.contains(&tag),
        (None, since) => {
            since.and_then(|date| date.parse().ok()).is_some_and(|date: HttpDate| date >= modified)
        }
    };
    let reply = if is_unchanged {
        Reply::status(304)
    } else {
        Reply::bytes(mime_guess::from_path(&path).first_or_octet_stream().as_ref(), body)
    };
    Some(reply.header("ETag", tag).header("Last-Modified", modified))
}
