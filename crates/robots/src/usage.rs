//! The signals that hold for one page, from robots.txt and from its headers.

use crate::Purpose;
use crate::signal::{answer, pairs};
use crate::tdmrep::is_reserved;

/// How many pairs are kept. There are five known keys, and a server must not decide how much is stored.
const MAX_PAIRS: usize = 16;
/// The most characters of a key or a value, for the same reason.
const MAX_CHARS: usize = 64;
const MAX_POLICY_CHARS: usize = 512;
const TDM_RESERVATION: &str = "tdm-reservation";
const TDM_POLICY: &str = "tdm-policy";

/// What a page may be used for: one pair for each key, up to 16. Restrictions add up, so nothing lifts a "no".
///
/// ```
/// use frontier_robots::{Purpose, Usage};
///
/// let mut usage = Usage::default();
/// usage.add_header("train-ai=n, search=y");
/// assert!(!usage.permits(Purpose::AiTrain) && usage.permits(Purpose::Search));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage(Vec<(String, String)>);

impl Usage {
    /// The names of the response headers that [`add_header`](Self::add_header) reads.
    pub const HEADERS: [&str; 2] = ["content-signal", "content-usage"];

    /// The names of TDMRep's response headers and `<meta>` elements. Each is the key of a pair.
    pub const TDM_KEYS: [&str; 2] = [TDM_RESERVATION, TDM_POLICY];

    /// Adds the pairs of a page's `<meta>` elements. TDMRep lets them outrank its headers.
    pub fn add_metas<'a>(&mut self, metas: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let is_tdm = |(key, value): &(&str, &str)| {
            *key == TDM_POLICY || (*key == TDM_RESERVATION && is_reserved(value).is_some())
        };
        let stated = Self::from_iter(metas.into_iter().filter(is_tdm));
        self.0.retain(|(key, _)| stated.pairs().all(|(stated, _)| stated != key));
        self.extend(stated.pairs());
    }

    /// Adds one `Content-Signal` or `Content-Usage` header line.
    pub fn add_header(&mut self, value: &str) {
        pairs(value).for_each(|(key, value)| self.add(key, value));
    }

    /// Adds one pair, such as [`Robots::signals`](crate::Robots::signals) gives.
    pub fn add(&mut self, key: &str, value: &str) {
        let most = if key == TDM_POLICY { MAX_POLICY_CHARS } else { MAX_CHARS };
        let (key, value) = (format!("{key:.MAX_CHARS$}"), format!("{:.most$}", value.trim()));
        let is_purpose = |key: &str| key.parse::<Purpose>().is_ok() || key == TDM_RESERVATION;
        if let Some((_, known)) = self.0.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(&key)) {
            if !reserves(&key, known) && (key == TDM_RESERVATION || answer(known) != Some(false)) {
                *known = value;
            }
        } else if self.0.len() < MAX_PAIRS {
            self.0.push((key, value));
        } else if is_purpose(&key)
            && let Some(unknown) = self.0.iter_mut().rfind(|(key, _)| !is_purpose(key))
        {
            *unknown = (key, value);
        }
    }

    /// Whether the purpose is open. Only a "no" closes it, or for mining a reservation.
    pub fn permits(&self, purpose: Purpose) -> bool {
        !self.pairs().any(|(key, value)| {
            (purpose.has_key(key) && answer(value) == Some(false))
                || (purpose.is_mining() && reserves(key, value))
        })
    }

    /// Each key and its value, as written.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

/// A proxy may have joined several header lines with commas.
fn reserves(key: &str, value: &str) -> bool {
    key.eq_ignore_ascii_case(TDM_RESERVATION) && value.split(',').any(|it| is_reserved(it) == Some(true))
}

impl<K: AsRef<str>, V: AsRef<str>> Extend<(K, V)> for Usage {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        pairs.into_iter().for_each(|(key, value)| self.add(key.as_ref(), value.as_ref()));
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Usage {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut usage = Self::default();
        usage.extend(pairs);
        usage
    }
}
