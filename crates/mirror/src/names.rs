//! Gives each page a path that no other page or folder has.

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::disposition::Suggested;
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
    /// The paths that come from headers, by their owner and type. A later header moves none.
    suggested: HashMap<(u64, u64), String>,
}

/// Says which extension must be added to a name's own, given in lower case.
type Extension<'a> = &'a dyn Fn(&str) -> Option<&'static str>;

/// What a capture's path is made from.
pub(crate) struct Naming<'a> {
    pub(crate) url: &'a Url,
    pub(crate) essence: &'a str,
    pub(crate) suggested: Option<&'a Suggested>,
    pub(crate) extension: Extension<'a>,
    /// The rule of format 1, which knew no suggested names either.
    pub(crate) old_extension: Extension<'a>,
}

/// A path before any tag that it may need.
#[derive(PartialEq)]
struct Wish {
    folder: String,
    stem: Spelling,
    extension: String,
}

impl Wish {
    /// `file` is percent-encoded.
    fn new(folder: String, file: &str, query: Option<&str>, needed: Extension) -> Self {
        let (stem, own) = split_extension(file);
        let (stem, extension) =
            needed(&own.to_ascii_lowercase()).map_or((stem, own), |extension| (file, extension));
        let extension = if extension.is_empty() { String::new() } else { format!(".{extension}") };
        let stem = query.map_or_else(|| stem.to_owned(), |query| format!("{stem}@{query}"));
        let room = MAX_PATH.saturating_sub(folder.len() + TAG_BYTES + extension.len());
        Self { stem: Spelling::new(&stem, room), folder, extension }
    }

    fn of_folder(parent: &str, name: Spelling) -> Self {
        Self { folder: parent.into(), stem: name, extension: String::new() }
    }
}

impl Default for Names {
    fn default() -> Self {
        Self {
            owners: [(fingerprint(&[INDEX_FILE.as_bytes()]), 0)].into_iter().collect(),
            suggested: HashMap::default(),
        }
    }
}

impl Names {
    /// The path, with `/` between its parts, of the page `owner`. Asking again for the same type gives the same one.
    ///
    /// `is_old` says whether the capture is of format 1, whose copy has its name already.
    pub(crate) fn give(&mut self, owner: u64, naming: &Naming, is_old: impl FnOnce() -> bool) -> String {
        let Naming { url, essence, suggested, extension, old_extension } = *naming;
        let key = (owner, fingerprint(&[essence.as_bytes()]));
        if let Some(path) = self.suggested.get(&key) {
            return path.clone();
        }
        let (folders, file) = url.path().rsplit_once('/').unwrap_or_default();
        let folder = self.claim_folder(url, folders);
        let file = if file.is_empty() { "index" } else { file };
        let old = Wish::new(folder.clone(), file, url.query(), old_extension);
        let plain = Wish::new(folder, file, url.query(), extension);
        let suggested = suggested.filter(|it| says_more(it, file));
        if (suggested.is_some() || old != plain) && (self.find(owner, &old).is_ok() || is_old()) {
            return self.claim(owner, &old);
        }
        let Some(suggested) = suggested.filter(|_| self.find(owner, &plain).is_err()) else {
            return self.claim(owner, &plain);
        };
        // In a folder that is named after its URL, it takes no name that a page of the site would have had.
        let query = url.query().map(|query| format!("@{}", query.replace('/', "%2F"))).unwrap_or_default();
        let folder = self.claim_folder(url, &format!("{folders}/{file}{query}"));
        let path =
            self.claim(owner, &Wish::new(folder, &suggested.name.replace('%', "%25"), None, extension));
        self.suggested.insert(key, path.clone());
        path
    }

    /// The path of the folder that has the files directly below `url`, if there is one.
    pub(crate) fn folder(&self, url: &Url) -> Option<String> {
        let (folders, _) = url.path().rsplit_once('/')?;
        folder_path(url, folders, |owner, wish| self.find(owner, wish).ok())
    }

    fn claim_folder(&mut self, url: &Url, folders: &str) -> String {
        folder_path(url, folders, |owner, wish| Some(self.claim(owner, wish))).unwrap_or_default()
    }

    fn claim(&mut self, owner: u64, wish: &Wish) -> String {
        self.find(owner, wish).unwrap_or_else(|free| {
            self.owners.insert(key_of(&free), owner);
            free
        })
    }

    /// The path that `owner` has for this wish, or else as the error the one that it would get.
    fn find(&self, owner: u64, Wish { folder, stem, extension }: &Wish) -> Result<String, String> {
        let mut paths = stem.candidates(owner).map(|name| format!("{folder}{name}{extension}"));
        let found = paths.find_map(|path| match self.owners.get(&key_of(&path)) {
            None => Some(Err(path)),
            Some(holder) => (*holder == owner).then_some(Ok(path)),
        });
        // The candidates never end.
        found.unwrap_or(Err(String::new()))
    }
}

fn key_of(path: &str) -> u64 {
    fingerprint(&[folded(path).as_bytes()])
}

/// `name` gives each folder on the way its path.
fn folder_path(
    url: &Url,
    folders: &str,
    mut name: impl FnMut(u64, &Wish) -> Option<String>,
) -> Option<String> {
    let host = url.host_str().unwrap_or_default();
    let host = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}+{port}"));
    let mut path = String::new();
    for part in [host.as_str()].into_iter().chain(folders.split('/').skip(1)) {
        let spelling = Spelling::new(part, MAX_FOLDER_NAME);
        if path.len() + spelling.len() + TAG_BYTES >= MAX_FOLDERS {
            let owner = fingerprint(&[path.as_bytes(), folders.as_bytes()]);
            return Some(name(owner, &Wish::of_folder(&path, Spelling::new("", 0)))? + "/");
        }
        path =
            name(fingerprint(&[path.as_bytes(), part.as_bytes()]), &Wish::of_folder(&path, spelling))? + "/";
    }
    Some(path)
}

/// Whether a suggested name is worth more than the URL's own, which scripts may know a file by that is only shown.
fn says_more(suggested: &Suggested, file: &str) -> bool {
    let is_alike = split_extension(&suggested.name).1.eq_ignore_ascii_case(split_extension(file).1);
    percent_decode_str(file).decode_utf8_lossy() != suggested.name && (suggested.is_attachment || !is_alike)
}

/// The stem and the extension, which may be empty.
fn split_extension(file: &str) -> (&str, &str) {
    let is_valid = |(stem, extension): &(&str, &str)| {
        !stem.is_empty()
            && (1..=MAX_EXTENSION).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    file.rsplit_once('.').filter(is_valid).unwrap_or((file, ""))
}

/// The relative URL by which the file `from` reaches the file or folder `to`.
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
    if link.is_empty() { "./".into() } else { link }
}
