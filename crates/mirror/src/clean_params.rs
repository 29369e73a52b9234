//! The `Clean-param` lines of the archived robots.txt files, by which several spellings are one page.

use std::collections::BTreeMap;
use std::io::Read;

use frontier_archive::captures::StoredCapture;
use frontier_robots::{MAX_BYTES, Robots};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::hash::fingerprint;

/// The rules are kept by host name, since a robots.txt often redirects to another scheme.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CleanParams(BTreeMap<String, Rules>);

/// It is saved as the text that it was parsed from.
#[derive(Serialize, Deserialize)]
#[serde(from = "Vec<u8>")]
struct Rules {
    text: Vec<u8>,
    #[serde(skip_serializing)]
    robots: Robots,
}

impl From<Vec<u8>> for Rules {
    fn from(text: Vec<u8>) -> Self {
        // Clean-param lines are file-wide, so any agent name will do.
        Self { robots: Robots::parse(&text, &[]), text }
    }
}

impl CleanParams {
    /// Takes in a robots.txt, and gives its decoded text.
    pub(crate) fn add_robots(&mut self, capture: &mut StoredCapture<'_>) -> Vec<u8> {
        let mut text = Vec::new();
        // What was read before an error is enough to go by.
        let _ = capture.decoded(MAX_BYTES as u64).take(MAX_BYTES as u64).read_to_end(&mut text);
        let rules = Rules::from(text.clone());
        if rules.robots.has_clean_params() {
            self.0.insert(capture.url().host_str().unwrap_or_default().into(), rules);
        }
        text
    }

    /// A hash that changes with the rules.
    pub(crate) fn fingerprint(&self) -> u64 {
        fingerprint(
            &self.0.iter().flat_map(|(host, rules)| [host.as_bytes(), &rules.text]).collect::<Vec<_>>(),
        )
    }

    /// The URL without the parameters that its site says to ignore, if the site names any.
    pub(crate) fn apply(&self, url: &Url) -> Option<Url> {
        let robots = &self.0.get(url.host_str()?)?.robots;
        let counts =
            |pair: &&str| !robots.ignores_param(url.path(), pair.split('=').next().unwrap_or_default());
        let query = url.query()?.split('&').filter(counts).collect::<Vec<_>>().join("&");
        let mut cleaned = url.clone();
        cleaned.set_query(Some(&*query).filter(|query| !query.is_empty()));
        Some(cleaned)
    }
}
