//! Allow and Disallow rules, compiled for look-up.
//!
//! Rules are sorted by their head, the literal text before any `*` or `$`, and each points to the nearest
//! earlier rule whose head begins its own. Every head that begins a path also begins the last head that sorts at
//! or before that path. So one binary search and one walk along those links meet every rule that can match.

use std::cmp::Reverse;

use crate::scan::Key;
use crate::{Verdict, escape, pattern};

const NO_PARENT: u32 = u32::MAX;

/// Offsets fit `u32` because `MAX_BYTES` bounds the text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    start: u32,
    head_len: u32,
    len: u32,
    parent: u32,
    /// The line's number above two flags.
    origin: u32,
}

impl Rule {
    const ALLOW: u32 = 1;
    const CUT: u32 = 2;

    pub(crate) fn line(&self) -> u32 {
        self.origin >> 2
    }

    pub(crate) fn allows(&self) -> bool {
        self.origin & Self::ALLOW != 0
    }

    /// About how many bytes matching it against a path looks at.
    pub(crate) fn cost(&self, path: &[u8]) -> usize {
        16 + self.len as usize + path.len()
    }

    /// The greater wins. A cut rule's true length is unknown, so it beats all.
    pub(crate) fn precedence(&self) -> impl Ord + use<> {
        (self.origin & Self::CUT, self.len, self.allows(), Reverse(self.origin))
    }

    fn head<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..][..self.head_len as usize]
    }

    fn pattern<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..][..self.len as usize]
    }
}

#[derive(Default)]
pub(crate) struct RulesBuilder {
    text: Vec<u8>,
    rules: Vec<Rule>,
    respelt: Vec<(u32, Box<[u8]>)>,
}

impl RulesBuilder {
    /// With room for the rules of a usual file of that size.
    pub(crate) fn for_file(len: usize) -> Self {
        RulesBuilder {
            text: Vec::with_capacity(len),
            rules: Vec::with_capacity(len / 20),
            respelt: Vec::new(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.rules.clear();
        self.respelt.clear();
    }

    pub(crate) fn add(&mut self, line: u32, allow: bool, written: &[u8]) {
        self.push(line, if allow { Rule::ALLOW } else { 0 }, written);
    }

    /// Adds the start of a Disallow, so that it forbids all that the whole line could.
    pub(crate) fn add_cut_disallow(&mut self, line: u32, mut written: &[u8]) {
        while let [sure @ .., b'$' | b'%'] | [sure @ .., b'%', _] = written {
            written = sure;
        }
        self.push(line, Rule::CUT, written);
    }

    fn push(&mut self, line: u32, flags: u32, written: &[u8]) {
        // An empty rule does nothing, and no path begins with anything else.
        if !matches!(written.first(), Some(b'/' | b'*')) {
            return;
        }
        let start = self.text.len();
        escape::push_pattern(&mut self.text, written);
        self.close(start, line << 2 | flags, written);
    }

    /// Makes a rule of the text from `start` on.
    fn close(&mut self, start: usize, origin: u32, written: &[u8]) {
        let pattern = &self.text[start..];
        if pattern != written {
            self.respelt.push((origin >> 2, written.into()));
        }
        self.rules.push(Rule {
            start: start as u32,
            head_len: pattern::head_len(pattern) as u32,
            len: pattern.len() as u32,
            parent: NO_PARENT,
            origin,
        });
    }

    pub(crate) fn build(self) -> Rules {
        let RulesBuilder { text, mut rules, respelt } = self;
        rules.sort_by(|a, b| a.head(&text).cmp(b.head(&text)));
        for at in 1..rules.len() {
            let head = rules[at].head(&text);
            let mut parent = at as u32 - 1;
            while let Some(other) =
                rules.get(parent as usize).filter(|other| !head.starts_with(other.head(&text)))
            {
                parent = other.parent;
            }
            rules[at].parent = parent;
        }
        Rules { text: text.into(), rules: rules.into(), respelt: respelt.into() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    /// Every pattern, end to end.
    text: Box<[u8]>,
    rules: Box<[Rule]>,
    /// By line, the few patterns that were written otherwise than `text` has them.
    respelt: Box<[(u32, Box<[u8]>)]>,
}

impl Rules {
    /// Each rule with its pattern.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Rule, &[u8])> {
        self.rules.iter().map(|rule| (rule, rule.pattern(&self.text)))
    }

    /// The rules whose head begins `path`.
    pub(crate) fn candidates(&self, path: &[u8]) -> impl Iterator<Item = &Rule> {
        let after = self.rules.partition_point(|rule| rule.head(&self.text) <= path);
        let last = self.rules[..after].last();
        let shared =
            last.map_or(0, |rule| rule.head(&self.text).iter().zip(path).take_while(|(a, b)| a == b).count());
        std::iter::successors(last, |rule| self.rules.get(rule.parent as usize))
            .filter(move |rule| rule.head_len as usize <= shared)
    }

    /// Whether one of the `candidates` for `path` matches it.
    pub(crate) fn completes(&self, rule: &Rule, path: &[u8]) -> bool {
        let head_len = rule.head_len as usize;
        pattern::tail_matches(&rule.pattern(&self.text)[head_len..], &path[head_len..])
    }

    pub(crate) fn decide(&self, path: &[u8]) -> Option<&Rule> {
        let mut best: Option<&Rule> = None;
        for rule in self.candidates(path) {
            if best.is_none_or(|best| rule.precedence() > best.precedence()) && self.completes(rule, path) {
                best = Some(rule);
            }
        }
        best
    }

    /// The same rules with their delimiters folded, unless none of them escapes one.
    pub(crate) fn folded(&self) -> Option<Rules> {
        if !escape::has_escaped_delimiter(&self.text) {
            return None;
        }
        let mut folded = RulesBuilder::default();
        for (rule, pattern) in self.iter() {
            let start = folded.text.len();
            folded.text.extend(escape::fold_pattern(pattern));
            folded.close(start, rule.origin, self.written(rule));
        }
        folded.respelt.sort_by_key(|(line, _)| *line);
        Some(folded.build())
    }

    fn written(&self, rule: &Rule) -> &[u8] {
        match self.respelt.binary_search_by_key(&rule.line(), |(line, _)| *line) {
            Ok(at) => &self.respelt[at].1,
            Err(_) => rule.pattern(&self.text),
        }
    }

    pub(crate) fn verdict(&self, rule: &Rule) -> Verdict<'_> {
        let key = if rule.allows() { Key::Allow } else { Key::Disallow };
        Verdict::by_line(rule.allows(), rule.line(), key, self.written(rule))
    }
}
