//! The file that keeps sites' cookies from one run to the next.
//!
//! After a heading with the format's version, each line sets or removes one cookie, and a later line wins. Its
//! fields, between tabs, are a CRC-32 of the rest, the domain, whether subdomains get it, the path, whether it is
//! Secure, its expiry in milliseconds since 1970 or nothing, its name and its value. Texts are percent-encoded.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::{Cookie, Jar, Source};
use crate::lock;

const HEADING: &str = "frontier cookies, format ";
const FORMAT: u32 = 1;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
/// The file is rewritten when it has doubled and grown by this much, so a rewrite is rare however small the jar.
const LEAST_GROWTH: usize = 1 << 20;

/// Saves the cookies that sites set, from [`Client::store_cookies`](crate::Client::store_cookies).
///
/// Only the file's owner can read it. It never gets the user's cookies, nor one that was set for a request that
/// carried secrets, and it loses one that is sent with them.
pub struct CookieStore {
    jar: Arc<Mutex<Jar>>,
    path: PathBuf,
    state: State,
}

enum State {
    /// There is no file, and none is made until there is a cookie.
    Absent,
    /// The file may end in a torn line, so it is rewritten before anything is added.
    Unchecked,
    Open {
        file: File,
        /// How many bytes may be appended before the next rewrite.
        room: usize,
    },
}

impl CookieStore {
    /// Adds the file's cookies to `jar`, and changes nothing on disk. A damaged line is passed over.
    pub(crate) fn open(jar: Arc<Mutex<Jar>>, path: &Path) -> io::Result<Self> {
        let (bytes, state) = match fs::read(path) {
            Ok(bytes) => (bytes, State::Unchecked),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (Vec::new(), State::Absent),
            Err(error) => return Err(error),
        };
        let text = String::from_utf8_lossy(&bytes);
        let format = text.lines().next().and_then(|line| line.strip_prefix(HEADING)?.parse::<u32>().ok());
        if let Some(format) = format.filter(|format| *format > FORMAT) {
            return Err(io::Error::other(format!(
                "it was written by a newer version (format {format}; this one reads {FORMAT}); upgrade frontier"
            )));
        }
        let (mut held, now) = (lock(&jar), SystemTime::now());
        text.lines().filter_map(read_cookie).for_each(|cookie| held.insert(cookie, None, now));
        held.unsaved = Some(Vec::new());
        drop(held);
        Ok(Self { jar, path: path.into(), state })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes every change so far durable, with one write and one sync. With no change it costs neither. It blocks.
    pub fn save(&mut self) -> io::Result<()> {
        let lines = lock(&self.jar).unsaved.as_mut().map(std::mem::take).unwrap_or_default();
        match &mut self.state {
            State::Absent | State::Open { .. } if lines.is_empty() => Ok(()),
            State::Open { file, room } if lines.len() <= *room => {
                *room -= lines.len();
                let written = file.write_all(&lines).and_then(|()| file.sync_data());
                written.inspect_err(|_| self.state = State::Unchecked)
            }
            _ => self.rewrite(),
        }
    }

    /// Saves, and leaves nothing in the file but the cookies that hold now. It blocks.
    pub fn compact(&mut self) -> io::Result<()> {
        match self.state {
            State::Absent => self.save(),
            State::Unchecked | State::Open { .. } => self.rewrite(),
        }
    }

    fn rewrite(&mut self) -> io::Result<()> {
        self.state = State::Unchecked;
        let mut text = format!("{HEADING}{FORMAT}\n").into_bytes();
        let mut jar = lock(&self.jar);
        jar.storable(SystemTime::now()).for_each(|cookie| write_cookie(&mut text, cookie));
        jar.unsaved = Some(Vec::new());
        drop(jar);

        // A draft that a kill left may have been given other permissions since.
        let draft = self.path.with_added_extension("new");
        let _ = fs::remove_file(&draft);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(&draft)?;
        file.write_all(&text)?;
        file.sync_all()?;
        fs::rename(&draft, &self.path)?;
        File::open(std::path::absolute(&self.path)?.with_file_name(""))?.sync_all()?;
        self.state = State::Open { file, room: text.len().max(LEAST_GROWTH) };
        Ok(())
    }
}

impl Drop for CookieStore {
    fn drop(&mut self) {
        lock(&self.jar).unsaved = None;
    }
}

impl std::fmt::Debug for CookieStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CookieStore").field("path", &self.path).finish_non_exhaustive()
    }
}

pub(super) fn write_cookie(lines: &mut Vec<u8>, cookie: &Cookie) {
    write_line(lines, cookie, &cookie.value, cookie.expires);
}

/// A removal is the cookie with no value, long expired.
pub(super) fn write_removal(lines: &mut Vec<u8>, cookie: &Cookie) {
    write_line(lines, cookie, b"", Some(SystemTime::UNIX_EPOCH));
}

fn write_line(lines: &mut Vec<u8>, cookie: &Cookie, value: &[u8], expires: Option<SystemTime>) {
    let Cookie { subdomains, https_only, .. } = cookie;
    let [domain, path, name, value] = [cookie.domain.as_bytes(), cookie.path.as_bytes(), &cookie.name, value]
        .map(|text| percent_encode(text, ESCAPED));
    let since = expires.map(|end| end.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    let expires = since.map(|since| since.as_millis().to_string()).unwrap_or_default();
    let fields = format!("{domain}\t{subdomains}\t{path}\t{https_only}\t{expires}\t{name}\t{value}");
    lines.extend(format!("{}\t{fields}\n", checksum(&fields)).bytes());
}

fn read_cookie(line: &str) -> Option<Cookie> {
    let (_, fields) = line.split_once('\t').filter(|(sum, fields)| *sum == checksum(fields))?;
    let [domain, subdomains, path, https_only, expires, name, value] = Vec::from_iter(fields.split('\t'))[..]
    else {
        return None;
    };
    let text = |field| percent_decode_str(field).decode_utf8_lossy().into_owned();
    let expires = match expires {
        "" => None,
        millis => Some(SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis.parse().ok()?))?),
    };
    Some(Cookie {
        name: percent_decode_str(name).collect(),
        value: percent_decode_str(value).collect(),
        domain: text(domain),
        subdomains: subdomains.parse().ok()?,
        path: text(path),
        https_only: https_only.parse().ok()?,
        expires,
        source: Source::Site,
        untrusted: true,
    })
}

fn checksum(fields: &str) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(fields.as_bytes());
    format!("{:08x}", crc.sum())
}
