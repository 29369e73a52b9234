//! The names of an archive's files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

const CLOSED: &str = ".warc.gz";
/// Other tools also write files that are not compressed.
const PLAIN: &str = ".warc";
const OPEN: &str = ".open";

/// The name of a crawl's file once it is closed, such as `7f3a-00000.warc.gz`. Files count from 0.
pub fn file_name(crawl_id: &str, file: u32) -> String {
    format!("{crawl_id}-{file:05}{CLOSED}")
}

/// Where a crawl's file is now: under its `.open` name while it is being written, else under its [`file_name`].
pub fn path_of(dir: &Path, crawl_id: &str, file: u32) -> PathBuf {
    let closed = dir.join(file_name(crawl_id, file));
    let open = open_path(&closed);
    if !closed.exists() && open.exists() { open } else { closed }
}

/// The closed WARC files in `dir`, by crawl and then in the order written.
pub fn files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = list(dir)?;
    names.retain(|name| is_closed_name(name));
    names.sort_by(|a, b| parse(a).unwrap_or((a, 0)).cmp(&parse(b).unwrap_or((b, 0))));
    Ok(names.iter().map(|name| dir.join(name)).collect())
}

/// The WARC files in `dir`, in no order. One that is open is given by the name that it will have.
pub(crate) fn closed_and_open_files(dir: &Path) -> io::Result<HashSet<PathBuf>> {
    // A listing may miss a file that is renamed during it, but the next one cannot miss it too.
    let names = [list(dir)?, list(dir)?].concat();
    let closed_names = names.iter().map(|name| name.strip_suffix(OPEN).unwrap_or(name));
    Ok(closed_names.filter(|name| is_closed_name(name)).map(|name| dir.join(name)).collect())
}

fn is_closed_name(name: &str) -> bool {
    (name.ends_with(CLOSED) || name.ends_with(PLAIN)) && !name.starts_with('.')
}

/// Calls `read` with the path that a file has now, and again if its writer closes it meanwhile.
pub(crate) fn closed_or_open<T, E>(
    closed: &Path,
    mut read: impl FnMut(&Path) -> Result<T, E>,
) -> Result<T, E> {
    let open = open_path(closed);
    if closed.exists() || !open.exists() {
        return read(closed);
    }
    read(&open).or_else(|error| if open.exists() { Err(error) } else { read(closed) })
}

pub(crate) fn is_open(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == &OPEN[1..])
}

/// One crawl's files in `dir`, open or closed, with their numbers.
pub(crate) fn of_crawl(dir: &Path, crawl_id: &str) -> io::Result<Vec<(u32, PathBuf)>> {
    let ours = |name: &String| {
        let (id, number) = parse(name.strip_suffix(OPEN).unwrap_or(name))?;
        (id == crawl_id).then(|| (number, dir.join(name)))
    };
    let mut found: Vec<_> = list(dir)?.iter().filter_map(ours).collect();
    found.sort();
    Ok(found)
}

pub(crate) fn open_path(closed: &Path) -> PathBuf {
    closed.with_added_extension(&OPEN[1..])
}

/// The hidden file that holds the index lines of a closed file.
pub(crate) fn notes_path(closed: &Path) -> PathBuf {
    closed.with_file_name(format!(".{}.lines", name_of(closed).trim_end_matches(CLOSED)))
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn is_crawl_id(text: &str) -> bool {
    (1..=100).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn parse(name: &str) -> Option<(&str, u32)> {
    let (id, number) = name.strip_suffix(CLOSED)?.rsplit_once('-')?;
    Some((id, number.parse().ok().filter(|&number| file_name(id, number) == name)?))
}

fn list(dir: &Path) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(dir)?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect())
}
