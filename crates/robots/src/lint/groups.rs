//! Gathers a file's groups, and finds mistakes in how lines are grouped.

use std::collections::{BTreeMap, HashSet};

use super::{Report, code, quote};
use crate::agent;
use crate::scan::{Directive, Key};

pub(super) struct WrittenRule<'a> {
    pub(super) line: u32,
    pub(super) allow: bool,
    pub(super) value: &'a [u8],
}

struct Named {
    line: u32,
    name: String,
    /// The directive between it and a later User-agent line, where its author took the group to end.
    cut_off_by: Option<Key>,
}

#[derive(Default)]
pub(super) struct Groups<'a> {
    /// The rules of each group.
    pub(super) rules: Vec<Vec<WrittenRule<'a>>>,
    /// For each lower-case name, the groups that name it.
    pub(super) by_agent: BTreeMap<String, Vec<usize>>,
    /// The User-agent lines that no rule has followed yet.
    run: Vec<Named>,
    /// A directive that has come since the last of them.
    after_run: Option<Key>,
}

impl<'a> Groups<'a> {
    pub(super) fn add(&mut self, line: u32, directive: &Directive<'a>, report: &mut Report) {
        let &Directive { key, value, .. } = directive;
        match key {
            Key::Sitemap | Key::CleanParam | Key::Host => {}
            Key::UserAgent => self.add_agent(line, value),
            Key::Allow | Key::Disallow => {
                self.end_run(line, report);
                let Some(rules) = self.rules.last_mut() else {
                    let message = "Crawlers ignore a rule that no User-agent line precedes. Put `User-agent: *` above it.";
                    return report.add(line, code::RULE_BEFORE_GROUP, message);
                };
                rules.push(WrittenRule { line, allow: key == Key::Allow, value });
            }
            _ if self.rules.is_empty() => {
                let name = key.name();
                let message = format!(
                    "Many crawlers ignore a {name} that is in no group. Move it below a User-agent line."
                );
                report.add(line, code::OUTSIDE_GROUP, message);
            }
            _ => self.after_run = Some(key),
        }
    }

    fn add_agent(&mut self, line: u32, value: &[u8]) {
        if self.run.is_empty() {
            self.rules.push(Vec::new());
        }
        if let Some(key) = self.after_run.take() {
            let open = self.run.iter_mut().rev().take_while(|named| named.cut_off_by.is_none());
            open.for_each(|named| named.cut_off_by = Some(key));
        }
        let name = value.iter().take_while(|&&byte| agent::is_name_byte(byte));
        let name = name.map(|byte| char::from(byte.to_ascii_lowercase()));
        let name: String = if agent::names_everyone(value) { "*".into() } else { name.collect() };
        let group = self.rules.len() - 1;
        let groups = self.by_agent.entry(name.clone()).or_default();
        if groups.last() != Some(&group) {
            groups.push(group);
        }
        self.run.push(Named { line, name, cut_off_by: None });
    }

    fn end_run(&mut self, rule_line: u32, report: &mut Report) {
        let meant: HashSet<_> =
            self.run.iter().filter(|named| named.cut_off_by.is_none()).map(|named| &named.name).collect();
        for Named { line, name, cut_off_by } in self.run.iter().filter(|named| !meant.contains(&named.name)) {
            let (name, key) = (quote(name.as_bytes()), cut_off_by.map_or("", Key::name));
            let message = format!(
                "{key} does not end a group, so {name} joins the next one and gets the rules from line \
                 {rule_line} on. Add an empty `Disallow:` after the {key}."
            );
            report.add(*line, code::MERGED_GROUP, message);
        }
        self.run.clear();
        self.after_run = None;
    }
}
