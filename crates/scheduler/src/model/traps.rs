//! Fixed limits that end endless spaces of URLs.

use frontier_judge::Lead;
use url::{Position, Url};

/// How many assets, frames and refresh targets may lead to each other with no link between them.
const MAX_NESTING: u8 = 20;
/// How many times the default number of repeats a link may have, if its page had new content and if it had none.
/// The folders on the way to a file often have none.
const REPEATS_AFTER_CONTENT: u32 = 10;
const REPEATS_AFTER_BARREN: u32 = 3;
const REASON_PREFIX: &str = "a trap: ";

/// A URL that passes one of these limits is left out. So is the 21st asset of a chain of assets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TrapLimits {
    /// A URL's length; 4,096 by default.
    pub url_length: u32,
    /// Path segments that repeat an earlier one; 3 by default.
    pub repeated_segments: u32,
    /// `name=value` pairs that repeat an earlier one; 2 by default.
    pub repeated_pairs: u32,
    /// Links in a chain between URLs that differ only in their numbers; 1,000 by default.
    pub number_chain: u32,
}

impl Default for TrapLimits {
    fn default() -> Self {
        Self { url_length: 4096, repeated_segments: 3, repeated_pairs: 2, number_chain: 1000 }
    }
}

impl TrapLimits {
    /// The default limits, which give way to what speaks for a URL.
    pub(crate) fn after(lead: Lead) -> Self {
        let default = Self::default();
        let factor = match lead {
            Lead::Unknown | Lead::Guess => return default,
            Lead::Content | Lead::Again => REPEATS_AFTER_CONTENT,
            Lead::Barren | Lead::Refinement | Lead::Descendant => REPEATS_AFTER_BARREN,
        };
        Self {
            repeated_segments: default.repeated_segments * factor,
            repeated_pairs: default.repeated_pairs * factor,
            // A chain ends where its pages keep bringing nothing.
            number_chain: u32::MAX,
            ..default
        }
    }

    /// Why this URL, reached in this way, is taken for a trap, if it is.
    pub fn check(&self, url: &Url, path: &LinkPath) -> Result<(), String> {
        let pairs = url.query().unwrap_or_default().split(['&', ';']).filter(|pair| !pair.is_empty());
        let segments = url.path().trim_matches('/').split('/');
        let (limit, what) = if url.as_str().len() > self.url_length as usize {
            (self.url_length, "characters (max-url-length)")
        } else if repeats_more_than(self.repeated_segments, segments) {
            (self.repeated_segments, "repeated path segments (max-repeated-segments)")
        } else if repeats_more_than(self.repeated_pairs, pairs) {
            (self.repeated_pairs, "repeated name=value pairs (max-repeated-pairs)")
        } else if path.number_chain() > self.number_chain {
            (self.number_chain, "links between URLs that differ only in their numbers (max-number-chain)")
        } else if path.nesting > MAX_NESTING {
            (MAX_NESTING.into(), "assets, frames or refreshes that lead to each other")
        } else {
            return Ok(());
        };
        Err(format!("{REASON_PREFIX}more than {limit} {what}"))
    }

    /// Whether this reason for leaving a URL out is one that [`check`](Self::check) gives.
    pub fn is_reason(reason: &str) -> bool {
        reason.starts_with(REASON_PREFIX)
    }
}

fn repeats_more_than<'a>(limit: u32, parts: impl Iterator<Item = &'a str> + Clone) -> bool {
    let count = parts.clone().count();
    if count <= limit as usize + 1 {
        return false;
    }
    count - parts.collect::<foldhash::HashSet<_>>().len() > limit as usize
}

/// What [`TrapLimits`] needs to know of the links that led to a URL. A seed has the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkPath {
    /// The shapes of the last links on the way here, the latest first. A calendar may lead from a month through
    /// a day to the next month, so one is not enough.
    pub shapes: [u16; 4],
    /// How many links on the way had the shape of one shortly before them.
    pub repeats: u32,
    /// Assets, frames and refreshes since the last link.
    pub nesting: u8,
}

impl LinkPath {
    /// What the links of the page at `url` start from.
    pub fn leaving(mut self, url: &Url) -> Self {
        if self.shapes[0] == 0 {
            self.shapes[0] = shape(url);
        }
        self
    }

    /// One link further. `nested` is for what a browser loads by itself.
    pub fn step(self, url: &Url, nested: bool) -> Self {
        let shape = shape(url);
        let [first, second, third, _] = self.shapes;
        Self {
            shapes: [shape, first, second, third],
            repeats: self.repeats.saturating_add(self.shapes.contains(&shape).into()),
            nesting: if nested { self.nesting.saturating_add(1) } else { 0 },
        }
    }

    /// The length of the chain that this URL continues. A page of another shape at its end is not part of it.
    fn number_chain(&self) -> u32 {
        if self.shapes[1..].contains(&self.shapes[0]) { self.repeats } else { 0 }
    }
}

/// Equal for URLs that differ only in their numbers, and never 0. Shapes are stored, so this hash must not change.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn url(path: &str) -> Url {
        Url::parse(&format!("http://a.org{path}")).unwrap()
    }

    #[test]
    fn growth_is_caught_and_ordinary_repeats_are_not() {
        let is_caught = |path| TrapLimits::default().check(&url(path), &LinkPath::default()).is_err();
        let long = format!("/{}", "x".repeat(5000));
        for path in ["/a/b/a/b/a/b/", "/x//////y", "/?v=1&v=1&v=1&v=1", &long] {
            assert!(is_caught(path), "{path}");
        }
        for path in ["/", "/2020/01/01/01/", "/org/maven/maven/maven/", "/?id=1&id=2&id=3&id=4&id=5"] {
            assert!(!is_caught(path), "{path}");
        }
    }

    #[test]
    fn a_chain_counts_links_that_change_only_numbers() {
        let chain = |paths: &[&str]| {
            let start = LinkPath::default().leaving(&url(paths[0]));
            paths[1..].iter().fold(start, |so_far, path| so_far.step(&url(path), false)).number_chain()
        };
        assert_eq!(chain(&["/cal?y=1", "/cal?y=0", "/cal?y=-1"]), 2);
        assert_eq!(chain(&["/2030/9/", "/2030/9/30/", "/2030/10/", "/2030/10/31/"]), 2);
        assert_eq!(chain(&["/list/1", "/list/2", "/item/1"]), 0);
        assert_eq!(chain(&["/a", "/b", "/c"]), 0);
    }
}
