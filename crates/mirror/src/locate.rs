//! From a browser's request to a file of the copy.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::names::INDEX_FILE;
use crate::spelling;

/// The file in the copy at `root` that a request target such as `/example.org/a%20b.html?x` asks for.
///
/// A target that ends in `/` asks for that folder's `index.html`. The answer is `None` if there is no such file, and
/// for anything hidden or outside `root`, whether reached by dots, escapes or symbolic links.
pub fn locate(root: &Path, request_target: &str) -> Option<PathBuf> {
    let (folders, file) = request_target.split(['?', '#']).next()?.rsplit_once('/')?;
    let mut parts = folders.split('/');
    parts.next().filter(|before_first_slash| before_first_slash.is_empty())?;

    let mut path = root.to_owned();
    for part in parts.chain([if file.is_empty() { INDEX_FILE } else { file }]) {
        let part = percent_decode_str(part).decode_utf8().ok()?;
        if part.is_empty()
            || part.starts_with('.')
            || part.contains(['/', '\\', ':'])
            || spelling::is_device(&part)
        {
            return None;
        }
        path.push(&*part);
    }
    let real = path.canonicalize().ok()?;
    (real.starts_with(root.canonicalize().ok()?) && real.is_file()).then_some(path)
}
