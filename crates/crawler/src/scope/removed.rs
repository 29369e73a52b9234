//! What `frontier remove` has taken out of the crawl.

use std::collections::BTreeMap;

use frontier_scheduler::{Host, identity};
use url::Url;

use crate::state::Removal;

/// `by_folder` says that the URL is in the crawl only if it lies in a seed's folder.
pub(super) fn check(removed: &BTreeMap<String, Removal>, url: &Url, by_folder: bool) -> Result<(), String> {
    let Some(Removal { seeds, kept }) = removed.get(Host::name_of(url)) else { return Ok(()) };
    let identity = identity(url);
    let covers = |seed: &String| {
        let path = seed.split('?').next().unwrap_or_default();
        path.rfind('/').is_some_and(|end| identity.starts_with(&path[..=end]))
    };
    Err(match () {
        () if kept.is_empty() => "on a host that was removed (remove)".into(),
        () if seeds.contains(&*identity) => "a seed that was removed (remove)".into(),
        () if by_folder && seeds.iter().any(covers) && !kept.iter().any(covers) => {
            "in the folder of a seed that was removed (remove)".into()
        }
        () => return Ok(()),
    })
}
