//! The page at the top of the copy, which lists its hosts.

use std::path::PathBuf;

use url::Position::{AfterPort, BeforeHost, BeforePath};

use crate::catalogue::Catalogue;
use crate::folder::Folder;
use crate::{Error, names};

pub(crate) const NAME: &str = "index.html";

const OPENING: &str = "<!DOCTYPE html>
<html lang=\"en\">
<meta charset=\"utf-8\">
<meta name=\"viewport\" content=\"width=device-width\">
<title>Saved sites</title>
<style>:root { color-scheme: light dark; font: 1rem/1.6 system-ui; margin: 2rem; overflow-wrap: anywhere }</style>
<h1>Saved sites</h1>
<ul>
";

/// Writes the list if there is any page, and returns the file to open first.
pub(crate) fn write(catalogue: &Catalogue, folder: &Folder) -> Result<Option<PathBuf>, Error> {
    let (mut html, mut entry) = (OPENING.to_owned(), None);
    for (entrance, page) in catalogue.entrances() {
        let shown = [&entrance.url[BeforeHost..AfterPort], &entrance.url[BeforePath..]].concat();
        let (link, shown) = (names::link(NAME, &page.path), htmlize::escape_text(shown));
        html.extend(["<li><a href=\"", &link, "\">", &shown, "</a>\n"]);
        entry = Some(if entry.is_none() { &*page.path } else { NAME });
    }
    if entry.is_some() {
        folder.put(0, &folder.join(NAME), (html + "</ul>\n").as_bytes())?;
    }
    Ok(entry.map(|path| folder.join(path)))
}
