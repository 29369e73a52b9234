//! What the crawler keeps with each queued URL.

use frontier_scheduler::Job;
use url::{Position, Url};

use crate::note::Version;
use crate::state;

/// How a URL was reached. Seeds and sitemap entries have the default. [`state::trail`] stores it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Trail {
    /// The shapes of the last links on the way here, the latest first. A calendar may lead from a month through
    /// a day to the next month, so one is not enough.
    pub(crate) shapes: [u16; 4],
    /// How many links on the way had the shape of one shortly before them.
    pub(crate) repeats: u32,
    /// Assets, frames and refreshes since the last link.
    pub(crate) nesting: u8,
    /// A script only seemed to name it.
    pub(crate) guessed: bool,
    /// What an earlier pass got from it. A redirect hands that on, so it says whose it is, by the
    /// very spelling that a revisit record has to name.
    pub(crate) previous: Option<Box<(u64, Version)>>,
}

/// Equal for URLs that differ only in their numbers, and never 0.
fn shape(url: &Url) -> u16 {
    let step = |(hash, in_number): (u32, bool), byte: u8| match byte {
        b'0'..=b'9' | b'-' | b'.' if in_number => (hash, true),
        // A sign is no difference.
        b'-' => (hash, false),
        b'0'..=b'9' => ((hash ^ u32::from(b'0')).wrapping_mul(0x0100_0193), true),
        _ => ((hash ^ u32::from(byte)).wrapping_mul(0x0100_0193), false),
    };
    let (hash, _) = url[Position::BeforeHost..Position::AfterQuery].bytes().fold((0x811c_9dc5, false), step);
    ((hash ^ hash >> 16) as u16).max(1)
}

fn spelling(url: &Url) -> u64 {
    xxhash_rust::xxh3::xxh3_64(url.as_str().as_bytes())
}

impl Trail {
    /// The URL is worth more than its trail, so one that cannot be read is reported and begun again.
    pub(crate) fn of(job: &Job) -> Self {
        state::trail::decode(job.data()).unwrap_or_else(|why| {
            tracing::warn!("{} is taken as newly found, since its stored trail {why}", job.url());
            Self::default()
        })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        state::trail::encode(self)
    }

    /// What the links of the page at `url` start from.
    pub(crate) fn leaving(mut self, url: &Url) -> Self {
        if self.shapes[0] == 0 {
            self.shapes[0] = shape(url);
        }
        Self { previous: None, guessed: false, ..self }
    }

    /// One link further. `nested` is for what a browser loads by itself.
    pub(crate) fn step(&self, url: &Url, nested: bool) -> Self {
        let (shape, [first, second, third, _]) = (shape(url), self.shapes);
        Self {
            shapes: [shape, first, second, third],
            repeats: self.repeats.saturating_add(self.shapes.contains(&shape).into()),
            nesting: if nested { self.nesting.saturating_add(1) } else { 0 },
            ..Self::default()
        }
    }

    /// The length of the chain that this URL continues. A page of another shape at its end is not part of it.
    pub(crate) fn number_chain(&self) -> u32 {
        if self.shapes[1..].contains(&self.shapes[0]) { self.repeats } else { 0 }
    }

    pub(crate) fn previous(&self, url: &Url) -> Option<&Version> {
        self.previous.as_deref().filter(|(whose, _)| *whose == spelling(url)).map(|(_, version)| version)
    }

    pub(crate) fn with_previous(self, url: &Url, version: Option<Version>) -> Self {
        Self { previous: version.map(|version| Box::new((spelling(url), version))), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(paths: &[&str]) -> u32 {
        let url = |path: &str| Url::parse(&format!("http://a.org{path}")).unwrap();
        let start = Trail::default().leaving(&url(paths[0]));
        paths[1..].iter().fold(start, |trail, path| trail.step(&url(path), false)).number_chain()
    }

    #[test]
    fn a_chain_counts_links_that_change_only_numbers() {
        assert_eq!(chain(&["/cal?y=1", "/cal?y=0", "/cal?y=-1"]), 2);
        assert_eq!(chain(&["/2030/9/", "/2030/9/30/", "/2030/10/", "/2030/10/31/"]), 2);
        assert_eq!(chain(&["/list/1", "/list/2", "/item/1"]), 0);
        assert_eq!(chain(&["/a", "/b", "/c"]), 0);
    }
}
