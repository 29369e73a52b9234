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
    /// Agents that joined the present group by mistake. That does no harm until it has a rule.
    merged: Vec<Named>,
}

impl<'a> Groups<'a> {
    pub(super) fn add(&mut self, line: u32, directive: &Directive<'a>, report: &mut Report) {
        let &Directive { key, value, .. } = directive;
        match key {
            Key::UserAgent => self.add_agent(line, value),
            Key::Allow | Key::Disallow => {
                self.end_run();
                if !value.is_empty() {
                    self.report_merged(line, report);
                }
                let Some(rules) = self.rules.last_mut() else {
                    let message = "Crawlers ignore a rule that no User-agent line precedes. Put `User-agent: *` above it.";
                    return report.add(line, code::RULE_BEFORE_GROUP, message);
                };
                rules.push(WrittenRule { line, allow: key == Key::Allow, value });
            }
            Key::Sitemap | Key::CleanParam | Key::Host | Key::LikeAllow if self.rules.is_empty() => {}
            _ if self.rules.is_empty() => {
                let name = key.name();
                let message = format!(
                    "Many crawlers ignore a {name} that is in no group. Move it below a User-agent line."
                );
                report.add(line, code::OUTSIDE_GROUP, message);
            }
            _ if key.is_rule() => self.end_run(),
            _ => self.after_run = Some(key),
        }
    }

    fn add_agent(&mut self, line: u32, value: &[u8]) {
        if self.run.is_empty() {
            self.rules.push(Vec::new());
            self.merged.clear();
            self.after_run = None;
        }
        if let Some(key) = self.after_run.take() {
            let open = self.run.iter_mut().rev().take_while(|named| named.cut_off_by.is_none());
            open.for_each(|named| named.cut_off_by = Some(key));
        }
        // The whole value, since `Foo Reader` and `Foo Saver` are two crawlers to those that they name.
        let name = if agent::names_everyone(value) {
            "*".into()
        } else {
            String::from_utf8_lossy(value).to_lowercase()
        };
        let group = self.rules.len() - 1;
        let groups = self.by_agent.entry(name.clone()).or_default();
        if groups.last() != Some(&group) {
            groups.push(group);
        }
        self.run.push(Named { line, name, cut_off_by: None });
    }

    fn end_run(&mut self) {
        let (meant, others): (Vec<_>, Vec<_>) =
            self.run.drain(..).partition(|named| named.cut_off_by.is_none());
        let meant: HashSet<_> = meant.into_iter().map(|named| named.name).collect();
        self.merged.extend(others.into_iter().filter(|named| !meant.contains(&named.name)));
    }

    fn report_merged(&mut self, rule_line: u32, report: &mut Report) {
        for Named { line, name, cut_off_by } in self.merged.drain(..) {
            let (name, key) = (quote(name.as_bytes()), cut_off_by.map_or("", Key::name));
            let message = format!(
                "{key} does not end a group, so {name} joins the next one and gets the rules from line \
                 {rule_line} on. Add an empty `Disallow:` after the {key}."
            );
            report.add(line, code::MERGED_GROUP, message);
        }
    }
}
