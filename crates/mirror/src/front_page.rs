//! The page at the top of the copy, which lists its hosts.

use std::path::PathBuf;

use url::Position::{AfterPort, BeforeHost, BeforePath};

use crate::catalogue::Catalogue;
use crate::error::Error;
use crate::folder::Folder;
use crate::names::{self, INDEX_FILE};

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
    let mut html = OPENING.to_owned();
    let mut entry = None;
    for (first, page) in catalogue.first_pages() {
        let shown = [&first.url[BeforeHost..AfterPort], &first.url[BeforePath..]].concat();
        let shown = htmlize::escape_text(shown);
        let link = names::link(INDEX_FILE, &page.path);
        html.extend(["<li><a href=\"", &link, "\">", &shown, "</a>\n"]);
        entry = Some(if entry.is_none() { &*page.path } else { INDEX_FILE });
    }
    if entry.is_some() {
        folder.put(0, &folder.join(INDEX_FILE), (html + "</ul>\n").as_bytes())?;
    }
    Ok(entry.map(|path| folder.join(path)))
}
