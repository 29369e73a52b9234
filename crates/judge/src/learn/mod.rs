//! Learns one host's traps and duplicates from what its pages bring.

mod duplicates;
mod sampler;
mod shape;
mod sketch;
mod spelling;
mod streaks;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use self::duplicates::{Duplicates, Hints};
pub use self::shape::has_shape;
use self::sketch::Sketch;
use self::streaks::{Group, Streaks};
use crate::fingerprint::{Substance, file_name};
use crate::{Fingerprint, Notice};

/// The least that makes a page's content new. Less may be a label that its URL chose, or a counter.
const NEW_WORDS: u32 = 2;
const NEW_NUMBERS: u32 = 4;
/// A page with this many links that add to its own query is a search, and vouches for none of those.
const MANY_REFINEMENTS: u32 = 8;
/// A file's name says nothing new once so many URLs in a row with that name gave nothing new.
const STALE_NAME: u8 = 3;
/// So many pages, each with so many new words, show that their wording is the site's and no notice.
const PAGES_WITH_SITE_WORDING: u64 = 3;
const OWN_TEXT_WORDS: u32 = 10;
const MAX_FILE_NAMES: usize = 64;
const MAX_EXAMPLE_BYTES: usize = 200;
/// The sizes of a [`Sketch`] that just fit a hash table.
const SHOWN_HASHES: usize = 14_000;
const LINK_HASHES: usize = 3500;

/// What speaks for a URL, by the page that named it. Crawls store it, so a new variant goes at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lead {
    /// Nothing is known: it is a seed, a sitemap's entry, or from a page that was not judged.
    #[default]
    Unknown,
    /// The page had new content.
    Content,
    /// The page had none.
    Barren,
    /// The page had none, and the link adds a parameter to its URL.
    Refinement,
    /// The page had none, and the link lies below its URL.
    Descendant,
    /// It is a string in a script.
    Guess,
    /// It has been fetched before, so that its content is not new says nothing.
    Again,
}

impl Lead {
    /// Whether the URL waits for those that have more promise, and may be set aside for its shape.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::Barren | Self::Refinement | Self::Descendant)
    }
}

/// A URL that is to be fetched, or was.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// The URL.
    pub url: &'a Url,
    /// The page or the redirect that named it.
    pub referrer: Option<&'a str>,
    /// What speaks for it.
    pub lead: Lead,
    /// Whether a page loads it.
    pub is_asset: bool,
}

/// What a URL gave.
#[derive(Clone, Debug)]
pub enum Shown {
    /// A success with a page.
    Page(Box<Fingerprint>),
    /// A success with anything else; see [`file`](Self::file).
    File(u64),
    /// An error, a redirect, or a page where a file was due.
    Nothing,
}

impl Shown {
    /// The bytes of a file that tell it from another, with its length.
    pub const FILE_START: usize = 64 << 10;

    /// Whether it is a page where the URL names a file of another kind, as many sites answer for what they lack.
    pub fn is_page_for_file(&self, url: &Url) -> bool {
        let extension = file_name(url).rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
        let is_of_page = |it: &str| ["htm", "php", "asp", "jsp", "svg"].iter().any(|part| it.contains(part));
        matches!(self, Self::Page(_)) && extension.is_some_and(|it| !is_of_page(&it))
    }

    /// A file of `len` bytes, by its [start](Self::FILE_START).
    pub fn file(start: &[u8], len: u64) -> Self {
        Self::File(salted(xxh3_64(&start[..start.len().min(Self::FILE_START)]), len))
    }
}

impl From<Fingerprint> for Shown {
    fn from(page: Fingerprint) -> Self {
        Self::Page(Box::new(page))
    }
}

/// Why URLs are set aside. Crawls store it, so a new variant goes at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    /// This many pages in a row brought nothing new.
    Barren(u32),
    /// This many guesses in a row were wrong.
    WrongGuesses(u32),
    /// The parameter of this name makes no difference.
    Parameter(String),
    /// A token in the path makes none.
    PathToken,
    /// The order of the query makes none.
    Order,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Barren(pages) => write!(f, "{pages} pages in a row brought nothing new"),
            Self::WrongGuesses(guesses) => write!(f, "{guesses} guesses in a row were wrong"),
            Self::Parameter(name) if name.is_empty() => {
                f.write_str("a bare value in the query makes no difference")
            }
            Self::Parameter(name) => write!(f, "the parameter {name} makes no difference"),
            Self::PathToken => f.write_str("a token in the path makes no difference"),
            Self::Order => f.write_str("the order of the query makes no difference"),
        }
    }
}

/// Why a URL is not fetched for now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetAside {
    /// What was learned.
    pub rule: Rule,
    /// The URLs that it was learned of, as [`has_shape`] takes it.
    pub shape: String,
    /// Two of the pages that showed it.
    pub evidence: Vec<String>,
    /// For a duplicate, the page that was fetched.
    pub same_as: Option<String>,
}

/// What a page has brought.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Gain {
    Nothing,
    Slight,
    Content,
}

/// What a page has that its host had not shown.
#[derive(Clone, Copy, Debug, Default)]
struct Novelty {
    words: u32,
    numbers: u32,
    assets: u32,
    volatile_assets: u32,
    all_words: u32,
}

impl Novelty {
    fn gain(self) -> Gain {
        if self.words >= NEW_WORDS || self.numbers >= NEW_NUMBERS || self.assets > 0 {
            Gain::Content
        } else if self.words + self.numbers + self.volatile_assets > 0 {
            Gain::Slight
        } else {
            Gain::Nothing
        }
    }
}

/// What follows from an answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lesson {
    /// A rule has ended: have all that was set aside judged again.
    pub frees: bool,
    /// A rule has begun or ended, so the learner should be stored with this answer.
    pub changes_rules: bool,
    gain: Option<Gain>,
    is_search: bool,
}

impl Lesson {
    /// What speaks for a link of the `page` that gave this lesson.
    pub fn lead(&self, page: &Url, link: &Url) -> Lead {
        match self.gain {
            None => Lead::Unknown,
            Some(Gain::Content) if !self.is_search => Lead::Content,
            Some(_) if shape::refines(page, link) => Lead::Refinement,
            Some(Gain::Content) => Lead::Content,
            Some(_) if shape::descends(page, link) => Lead::Descendant,
            Some(_) => Lead::Barren,
        }
    }
}

/// The facts about a URL or a name that a [`Sketch`] holds.
#[derive(Clone, Copy)]
enum Fact {
    HadContent = 1,
    Vouched,
    Nofollow,
    BarrenName,
    FolderWithHit,
    FolderGuessed,
    FolderTried,
    ContentSaysUnavailable,
}

impl Fact {
    fn of(self, hash: u64) -> u64 {
        salted(hash, self as u64)
    }
}

/// Learns one host's traps and duplicates.
///
/// Ask [`judge`](Self::judge) before each request, give each final answer to [`learn`](Self::learn), and each link to
/// [`on_link`](Self::on_link). Keep what is set aside, and ask again when a lesson [frees](Lesson::frees) it, or a
/// link with a better [`Lead`] names it.
///
/// It takes at most 700 KB, in memory or stored, and about 1 KB for each of a host's first pages. A change to its
/// fields is a change of format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learner {
    /// The pieces of text, the assets and the files that the host has shown.
    shown: Sketch<SHOWN_HASHES>,
    links: Sketch<LINK_HASHES>,
    streaks: Streaks,
    duplicates: Duplicates,
    /// For a file's name, how many URLs in a row gave nothing new.
    repeated_files: BTreeMap<u64, u8>,
}

impl Learner {
    /// About how many bytes it takes when it is stored.
    pub fn size(&self) -> usize {
        (self.shown.len() + self.links.len()) * 5 + self.duplicates.size()
    }

    /// Why the URL should not be fetched now, if there is a reason.
    pub fn judge(&mut self, target: Target<'_>) -> Option<SetAside> {
        let is_vouched = || self.links.contains(Fact::Vouched.of(Fingerprint::hash_url(target.url)));
        if target.lead == Lead::Guess && !is_vouched() {
            return self.judge_guess(target);
        }
        if target.is_asset || target.lead == Lead::Again || self.duplicates.has_page(target.url) {
            return None;
        }
        let is_weak = target.lead.is_weak() && !is_vouched();
        let duplicate = self.duplicates.judge(target);
        if duplicate.is_some() || !is_weak {
            return duplicate;
        }
        let mut groups = groups_of(target);
        // A name that has not led to a barren page may be a real folder's.
        let is_barren = |name| self.links.contains(Fact::BarrenName.of(hash(name)));
        let section = target.url.path().split('/').nth(1).unwrap_or_default();
        groups.retain(|group| match group {
            Group::Descendants => is_barren(file_name(target.url)),
            Group::DescendantsOfSite => is_barren(file_name(target.url)) && is_barren(section),
            _ => true,
        });
        self.streaks.judge(target, &groups)
    }

    fn judge_guess(&mut self, target: Target<'_>) -> Option<SetAside> {
        let folder = Group::GuessesOfFolder.key(target.url);
        // A folder that exists may lack a few files, and its other guesses are worth more requests.
        let groups = [Group::GuessesOfSite, Group::GuessesOfFolder];
        let has_hit = self.links.contains(Fact::FolderWithHit.of(folder));
        let set_aside = self.streaks.judge(target, &groups[..if has_hit { 1 } else { 2 }]);
        // Misses elsewhere say little of a folder with several guesses, so one of those is tried.
        let is_only = self.links.insert(Fact::FolderGuessed.of(folder));
        let is_first_try =
            (set_aside.is_none() || !is_only) && self.links.insert(Fact::FolderTried.of(folder));
        set_aside.filter(|_| !is_first_try)
    }

    /// Notes a link to the host. Its URL may be queued already, with less to speak for it.
    pub fn on_link(&mut self, link: Target<'_>) {
        let is_needed = link.is_asset && link.lead != Lead::Guess;
        if is_needed || (link.lead == Lead::Content && !self.streaks.is_empty()) {
            self.links.insert(Fact::Vouched.of(Fingerprint::hash_url(link.url)));
        }
    }

    /// Takes the final answer for a URL.
    pub fn learn(&mut self, target: Target<'_>, content: &Shown) -> Lesson {
        match content {
            _ if target.lead == Lead::Guess => self.learn_guess(target, content),
            _ if target.is_asset && content.is_page_for_file(target.url) => self.learn_file(target, false),
            Shown::Page(page) if page.is_shell() => Lesson::default(),
            Shown::Page(page) => self.learn_page(target, page),
            Shown::File(hash) => {
                let is_new = self.shown.insert(*hash);
                self.learn_file(target, is_new)
            }
            Shown::Nothing => self.learn_file(target, false),
        }
    }

    fn learn_guess(&mut self, target: Target<'_>, content: &Shown) -> Lesson {
        let groups = [Group::GuessesOfSite, Group::GuessesOfFolder];
        if matches!(content, Shown::Nothing) || content.is_page_for_file(target.url) {
            return Lesson {
                changes_rules: self.streaks.extend(target, &groups, Gain::Nothing),
                ..Lesson::default()
            };
        }
        self.links.insert(Fact::FolderWithHit.of(Group::GuessesOfFolder.key(target.url)));
        let frees = self.streaks.end(target.url, &groups);
        Lesson { frees, changes_rules: frees, gain: Some(Gain::Content), ..Lesson::default() }
    }

    fn learn_file(&mut self, target: Target<'_>, is_new: bool) -> Lesson {
        let gain = if is_new { Gain::Content } else { Gain::Nothing };
        if !target.is_asset {
            return self.count(target, gain, target.lead == Lead::Again);
        }
        let name = hash(file_name(target.url));
        if is_new {
            self.repeated_files.remove(&name);
        } else if target.lead != Lead::Again {
            if self.repeated_files.len() >= MAX_FILE_NAMES {
                self.repeated_files.retain(|_, repeats| *repeats >= STALE_NAME);
                self.repeated_files.pop_first();
            }
            let repeats = self.repeated_files.entry(name).or_default();
            *repeats = repeats.saturating_add(1);
        }
        Lesson { gain: Some(gain), ..Lesson::default() }
    }

    fn learn_page(&mut self, target: Target<'_>, page: &Fingerprint) -> Lesson {
        let substance = page.substance();
        let url = Fingerprint::hash_url(target.url);
        let novelty = self.add_shown(substance);
        let is_revisit = target.lead == Lead::Again || self.duplicates.has_page(target.url);
        // A page whose commit was lost to a kill comes again, and is then no longer new.
        let gain = if self.shown.contains(Fact::HadContent.of(url)) { Gain::Content } else { novelty.gain() };
        let mut lesson = self.count(target, gain, is_revisit || target.is_asset);
        lesson.is_search = substance.refinements >= MANY_REFINEMENTS;

        let is_notice = self.is_notice(page, novelty);
        if !is_revisit && !target.is_asset && !is_notice {
            let is_unlisted = substance.noindex || self.links.contains(Fact::Nofollow.of(url));
            let hints = Hints { canonical: substance.canonical.as_ref(), is_unlisted };
            let change = self.duplicates.compare(target.url, substance.digest, novelty, hints);
            lesson.frees |= change.frees;
            lesson.changes_rules |= change.rules || change.frees;
        }
        if !is_notice {
            self.duplicates.add_page(target.url, substance.digest);
        }
        for link in &substance.nofollow {
            self.links.insert(Fact::Nofollow.of(*link));
        }
        if gain == Gain::Content {
            self.shown.insert(Fact::HadContent.of(url));
        }
        lesson
    }

    /// Whether the page stands in for its content, and so proves no duplicate. A site's name may have a word such as
    /// "maintenance" too, but then pages with texts of their own have it.
    fn is_notice(&mut self, page: &Fingerprint, novelty: Novelty) -> bool {
        let notice = page.signature().notice();
        if notice != Some(Notice::Unavailable) {
            return notice.is_some();
        }
        let mut facts = (0..PAGES_WITH_SITE_WORDING).map(|page| Fact::ContentSaysUnavailable.of(page));
        let Some(next) = facts.find(|fact| !self.links.contains(*fact)) else { return false };
        if novelty.words >= OWN_TEXT_WORDS {
            self.links.insert(next);
        }
        true
    }

    fn add_shown(&mut self, substance: &Substance) -> Novelty {
        let mut novelty = Novelty::default();
        for piece in &substance.pieces {
            let is_new = self.shown.insert(piece.whole)
                & (piece.without_echo == piece.whole || self.shown.insert(piece.without_echo));
            novelty.all_words += piece.words;
            novelty.words += if is_new { piece.words } else { 0 };
            novelty.numbers += if is_new { piece.numbers } else { 0 };
        }
        for asset in &substance.assets {
            let is_stale = self.repeated_files.get(&asset.name).is_some_and(|repeats| *repeats >= STALE_NAME);
            if self.shown.insert(asset.hash) && !is_stale {
                *if asset.may_be_volatile { &mut novelty.volatile_assets } else { &mut novelty.assets } += 1;
            }
        }
        novelty
    }

    /// Ends or extends the streaks of a URL. With `only_content`, a lack of content counts for nothing.
    fn count(&mut self, target: Target<'_>, gain: Gain, only_content: bool) -> Lesson {
        let mut lesson = Lesson { gain: Some(gain), ..Lesson::default() };
        if gain == Gain::Content && !self.streaks.is_empty() {
            lesson.frees = self.streaks.end(target.url, &groups_of(target));
            if target.lead.is_weak() {
                lesson.frees |= self.streaks.end(target.url, &[Group::DescendantsOfSite, Group::Descendants]);
            }
            if let Some(referrer) = target.referrer.and_then(|url| url.parse().ok()) {
                lesson.frees |= self.streaks.credit(&referrer);
                if target.lead.is_weak() {
                    lesson.frees |= self.streaks.end(&referrer, &[Group::Refinements]);
                }
            }
            lesson.changes_rules = lesson.frees;
        } else if gain != Gain::Content && !only_content {
            if target.lead == Lead::Descendant {
                self.links.insert(Fact::BarrenName.of(hash(file_name(target.url))));
            }
            lesson.changes_rules = self.streaks.extend(target, &groups_of(target), gain);
        }
        lesson
    }
}

/// The groups that a page is in, the widest first. The wide ones count only URLs for which nothing speaks.
fn groups_of(target: Target<'_>) -> Vec<Group> {
    match target.lead {
        Lead::Refinement => vec![Group::Site, Group::Section, Group::Refinements, Group::Shape],
        Lead::Descendant => {
            vec![Group::Site, Group::DescendantsOfSite, Group::Section, Group::Descendants, Group::Shape]
        }
        Lead::Barren => vec![Group::Site, Group::Section, Group::Shape],
        _ => vec![Group::Shape],
    }
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

fn salted(hash: u64, salt: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&hash.to_le_bytes(), salt)
}

/// The start of a URL or a name, to be shown as evidence.
fn example(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_EXAMPLE_BYTES)].into()
}
