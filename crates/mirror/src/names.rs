//! Gives each page a path that no other page or folder has.

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::hash::fingerprint;
use crate::spelling::{Spelling, TAG_BYTES, folded};

/// The name of the list of hosts at the top of the copy, and of the page that a folder opens.
pub(crate) const INDEX_FILE: &str = "index.html";

/// The most bytes in a path. It leaves some of Windows' 260 characters for the folder that holds the copy.
const MAX_PATH: usize = 200;
/// The most bytes in a path's folders, which leaves room for the file's name. Deeper folders become one.
const MAX_FOLDERS: usize = 140;
const MAX_FOLDER_NAME: usize = 80;
const MAX_EXTENSION: usize = 12;

/// Who has which path. The first to ask for one keeps it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Names {
    owners: HashMap<u64, u64>,
}

impl Default for Names {
    fn default() -> Self {
        Self { owners: [(fingerprint(&[INDEX_FILE.as_bytes()]), 0)].into_iter().collect() }
    }
}

impl Names {
    /// The path, with `/` between its parts, of the page `owner` at `url`. Asking again gives the same one.
    ///
    /// `needed` is asked which extension must be added to the URL's own.
    pub(crate) fn give(
        &mut self,
        owner: u64,
        url: &Url,
        needed: impl FnOnce(&str) -> Option<&'static str>,
    ) -> String {
        let (folders, file) = url.path().rsplit_once('/').unwrap_or_default();
        let folder = self.folder(url, folders);

        let file = if file.is_empty() { "index" } else { file };
        let (stem, own) = file.rsplit_once('.').filter(is_stem_and_extension).unwrap_or((file, ""));
        let (stem, extension) =
            needed(&own.to_ascii_lowercase()).map_or((stem, own), |extension| (file, extension));
        let extension = if extension.is_empty() { String::new() } else { format!(".{extension}") };
        let stem = url.query().map_or_else(|| stem.to_owned(), |query| format!("{stem}@{query}"));
        let room = MAX_PATH.saturating_sub(folder.len() + TAG_BYTES + extension.len());
        self.claim(owner, &folder, &Spelling::new(&stem, room), &extension)
    }

    fn folder(&mut self, url: &Url, folders: &str) -> String {
        let host = url.host_str().unwrap_or_default();
        let host = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}+{port}"));
        let mut path = String::new();
        for part in [host.as_str()].into_iter().chain(folders.split('/').skip(1)) {
            let spelling = Spelling::new(part, MAX_FOLDER_NAME);
            if path.len() + spelling.len() + TAG_BYTES >= MAX_FOLDERS {
                let owner = fingerprint(&[path.as_bytes(), folders.as_bytes()]);
                return self.claim(owner, &path, &Spelling::new("", 0), "") + "/";
            }
            path = self.claim(fingerprint(&[path.as_bytes(), part.as_bytes()]), &path, &spelling, "") + "/";
        }
        path
    }

    fn claim(&mut self, owner: u64, folder: &str, spelling: &Spelling, extension: &str) -> String {
        let mut paths = spelling.candidates(owner).map(|name| format!("{folder}{name}{extension}"));
        let is_ours = |path: &String| {
            *self.owners.entry(fingerprint(&[folded(path).as_bytes()])).or_insert(owner) == owner
        };
        // The candidates never end.
        paths.find(is_ours).unwrap_or_default()
    }
}

fn is_stem_and_extension((stem, extension): &(&str, &str)) -> bool {
    !stem.is_empty()
        && (1..=MAX_EXTENSION).contains(&extension.len())
        && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// The relative URL by which the file `from` reaches the file `to`.
pub(crate) fn link(from: &str, to: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_')
        .remove(b'~')
        .remove(b'@')
        .remove(b'=')
        .remove(b'+');
    let alike = from.bytes().zip(to.bytes()).take_while(|(a, b)| a == b).count();
    let shared = from.as_bytes()[..alike].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let mut link = "../".repeat(from[shared..].matches('/').count());
    link.extend(utf8_percent_encode(&to[shared..], ESCAPED));
    link
}
