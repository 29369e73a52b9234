//! Seeds, from files as people save them.

mod address;
mod lines;
mod table;

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

pub use address::parse_url;
pub(crate) use address::url_of_host;
use address::{has_scheme, unwrapped, without_password};
use lines::{Lines, MAX_LINE};
use table::{Layout, heading_rank};
use tempfile::SpooledTempFile;
use url::Url;

use crate::error::{Context, Error};

/// How many lines are looked at to tell a table from a list.
const SAMPLE_LINES: usize = 50;
/// How many seeds go into one commit, which bounds their memory and how long a running crawl waits for the store.
pub(crate) const SEEDS_PER_COMMIT: usize = 10_000;

/// The most bytes of seeds in memory. More go to a temporary file.
const MAX_IN_MEMORY: usize = 1 << 20;

/// The URLs that a crawl starts from. Past 1 MiB they wait in a temporary file, so there may be millions.
#[derive(Debug)]
pub struct Seeds {
    urls: BufWriter<SpooledTempFile>,
    count: u64,
    has_logins: bool,
}

impl Default for Seeds {
    fn default() -> Self {
        Self { urls: BufWriter::new(SpooledTempFile::new(MAX_IN_MEMORY)), count: 0, has_logins: false }
    }
}

impl Seeds {
    /// These URLs, read by [`parse_url`]. A bad one is an error.
    pub fn of(urls: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Error> {
        let mut seeds = Self::default();
        urls.into_iter().try_for_each(|url| seeds.push(url.as_ref())).map(|()| seeds)
    }

    /// Adds one URL, read by [`parse_url`].
    pub fn push(&mut self, text: &str) -> Result<(), Error> {
        let bad = |cause| Error::Seeds(format!("{:?} is no seed: {cause}", without_password(text)));
        self.keep(&parse_url(text).map_err(bad)?)
    }

    /// Adds the seeds of a list or a CSV table. A bad line is skipped, and `complain` gets its number, its text
    /// and what is wrong with it.
    pub fn read(
        &mut self,
        name: &str,
        file: impl Read,
        mut complain: impl FnMut(String),
    ) -> Result<(), Error> {
        let unreadable = |cause: io::Error| Error::Seeds(format!("cannot read seeds from {name}: {cause}"));
        let is_content = |line: &str| !unwrapped(line).is_empty() && !unwrapped(line).starts_with('#');
        let mut lines =
            Lines::new(file).filter(|line| line.as_ref().map_or(true, |(_, line)| is_content(line)));
        let sample: Vec<_> =
            lines.by_ref().take(SAMPLE_LINES).collect::<Result<_, _>>().map_err(unreadable)?;
        if sample.first().is_some_and(|(_, line)| line.starts_with("{\\rtf")) {
            return Err(Error::Seeds(format!("{name} is rich text (RTF); save it as plain text")));
        }
        if sample.iter().take(3).any(|(_, line)| line.contains("<urlset") || line.contains("<sitemapindex")) {
            return Err(Error::Seeds(format!(
                "{name} is a sitemap; give its URL as a seed, or run `frontier sitemap {name} | frontier crawl -`"
            )));
        }
        let mut layout = Layout::of(&sample);
        if let Layout::Table(table) = &mut layout
            && let Some((number, _)) = sample.iter().find(|(_, line)| table.has_unnamed_urls(line))
        {
            complain(format!(
                "{name}, line {number}: only the first URL of each row is a seed. Put each on a line of its own, or \
                 give the table a header row"
            ));
        }
        if let Layout::Doubtful(separator) = layout {
            complain(format!(
                "{name}: each line is taken as one URL, with its '{separator}'. If this is a table, give it a \
                 header row"
            ));
        }

        let before = self.count;
        let mut lines = sample.into_iter().map(Ok).chain(lines);
        while let Some((number, mut line)) = lines.next().transpose().map_err(unreadable)? {
            let text = match &mut layout {
                Layout::Table(table) if number <= table.header => continue,
                Layout::Table(table) => {
                    while table.is_open(&line) {
                        let open = || Error::Seeds(format!("{name}, line {number}: a quote is never closed"));
                        let more = lines.next().filter(|_| line.len() < MAX_LINE).ok_or_else(open)?;
                        line.extend([" ", &more.map_err(unreadable)?.1]);
                    }
                    let Some(cell) = table.seed(&line) else { continue };
                    cell
                }
                _ if line.trim_matches([',', ';', '"', ' ', '\t']).is_empty() => continue,
                _ => line.split(" #").next().unwrap_or_default().to_owned(),
            };
            match parse_url(&text) {
                Ok(url) => {
                    if may_hold_more(unwrapped(&text)) {
                        let shown = without_password(url.as_str());
                        complain(format!(
                            "{name}, line {number}: all of it is taken as one URL, {shown:.200}"
                        ));
                    }
                    self.keep(&url)?;
                }
                Err(_) if self.count == before && heading_rank(&text).is_some() => {}
                Err(cause) => {
                    let shown = without_password(line.trim());
                    complain(format!("{name}, line {number}: skipped {shown:.200}: {cause}"));
                }
            }
        }
        Ok(())
    }

    /// How many there are, repeats included.
    pub fn len(&self) -> u64 {
        self.count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether any has a user name or a password.
    pub(crate) fn has_logins(&self) -> bool {
        self.has_logins
    }

    fn keep(&mut self, url: &Url) -> Result<(), Error> {
        self.count += 1;
        self.has_logins |= url.authority().contains('@');
        writeln!(self.urls, "{url}")
            .or_else(|cause| Err(cause).cannot("keep the seeds in", &std::env::temp_dir()))
    }

    /// Reads them from the start, a commit's worth at a time.
    pub(crate) fn slices(&mut self) -> Result<impl Iterator<Item = Result<Vec<Url>, Error>> + '_, Error> {
        let folder = std::env::temp_dir();
        self.urls.rewind().cannot("keep the seeds in", &folder)?;
        let mut urls =
            BufReader::new(self.urls.get_mut()).lines().map(|line| line?.parse().map_err(io::Error::other));
        Ok(std::iter::from_fn(move || {
            let slice = urls.by_ref().take(SEEDS_PER_COMMIT).collect::<io::Result<Vec<Url>>>();
            slice.cannot("read the seeds in", &folder).map(|it| (!it.is_empty()).then_some(it)).transpose()
        }))
    }
}

/// Whether the text, though a valid URL, looks like one with a note or another URL after it.
fn may_hold_more(text: &str) -> bool {
    text.contains(' ') || text.ends_with([',', ';']) || text.split([',', ';']).skip(1).any(has_scheme)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: impl AsRef<[u8]>) -> Result<(Vec<String>, Vec<String>), Error> {
        let mut seeds = Seeds::default();
        let mut complaints = Vec::new();
        seeds.read("f", file.as_ref(), |complaint| complaints.push(complaint))?;
        Ok((seeds.slices()?.flat_map(Result::unwrap).map(String::from).collect(), complaints))
    }

    #[test]
    fn files_as_people_save_them_give_the_clean_result() {
        let clean = (vec!["http://a.org/x".to_owned(), "https://b.org/".to_owned()], Vec::new());
        for file in [
            "http://a.org/x\nb.org",
            "\u{feff}# mine\r\n\r\n  'http://a.org/x'  \r\n,,\r\nB.ORG # the other\r\n",
            "URL\rhttp://a.org/x\rb.org\r",
            "url,note\nhttp://a.org/x,one\nb.org,two\n",
            "My sites;;\n;;\nName;Mail;Web site\nA;a@a.org;http://a.org/x\n\"B; \nand C\";;b.org\n",
            "sep=;\nDomain;URL\na.org;http://a.org/x\nb.org;https://b.org/\n",
            "1\thttp://a.org/x\n2\thttps://b.org\n",
            "1,http://a.org/x\n2,b.org\n",
            "\"http://a.org/x\",\"one\"\n\"b.org\",\"two\"\n",
            "http://a.org/x,,\nb.org,,\n",
            "http://a.org/x|The first\nb.org|Second\n",
        ] {
            assert_eq!(read(file).unwrap(), clean, "{file}");
            let utf16: Vec<u8> =
                "\u{feff}".encode_utf16().chain(file.encode_utf16()).flat_map(u16::to_le_bytes).collect();
            assert_eq!(read(utf16).unwrap(), clean, "{file}");
        }
    }

    #[test]
    fn a_url_keeps_its_commas_and_a_doubt_is_voiced() {
        let (urls, complaints) = read("http://a.org/1,2;v=3\nhttp://b.org/\n").unwrap();
        assert_eq!((urls[0].as_str(), complaints.len()), ("http://a.org/1,2;v=3", 0));
        let (urls, complaints) = read("http://a.org/1,2\nhttp://a.org/3,4\n").unwrap();
        assert_eq!(urls[1], "http://a.org/3,4");
        assert!(complaints[0].contains("header row"));
        let (urls, complaints) =
            read("http://a.org/\nhttp://a.org/x (old)\nhttp://a.org/y,\nb.org\nc.org").unwrap();
        assert_eq!((urls.len(), complaints.len()), (5, 2));
        assert!(read("http://a.org/1,http://a.org/2\nb.org").unwrap().1[0].contains("taken as one URL"));
        assert!(read("http://a.org/1, http://b.org/2").unwrap().1[0].contains("only the first URL"));
    }

    #[test]
    fn bad_lines_are_named_and_bad_files_refused() {
        let (urls, complaints) = read(b"a.org\r\n\r\nhttp://[bad\r\nhttp://a.org/caf\xe9\r\n").unwrap();
        assert_eq!(urls.len(), 1);
        assert!(complaints[0].contains("line 3: skipped http://[bad") && complaints[1].contains("UTF-8"));
        assert!(read(b"PK\x03\x04\0\0").unwrap_err().to_string().contains("binary"));
        let (urls, complaints) = read(b"a.org\nb.\0org\nc.org\n").unwrap();
        assert_eq!((urls.len(), complaints.len()), (2, 1));
        assert!(read("{\\rtf1\\ansi\nhttp://a.org/}").unwrap_err().to_string().contains("plain text"));
        assert!(read("<?xml version='1.0'?>\n<urlset>").unwrap_err().to_string().contains("is a sitemap"));
        let endless = Seeds::default().read("f", io::repeat(b'a'), drop);
        assert!(endless.unwrap_err().to_string().contains("64 KiB"));
    }
}
