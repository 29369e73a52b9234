//! Mistakes that show when a crawler's rules act together. The real matcher judges a path made from each rule.

use std::collections::BTreeMap;

use super::groups::Groups;
use super::{Report, code};
use crate::escape;
use crate::rules::{Rule, Rules, RulesBuilder};

/// Stands for "anything" in a path. No pattern holds this byte, so only a wildcard can match it.
const ANYTHING: u8 = 0;
/// Bytes that may be compared in all. A file made to need more is not analysed to its end.
const BUDGET: usize = 200_000_000;
/// Crawlers that draw a page in order to rank it.
const RENDERERS: [&str; 3] = ["*", "googlebot", "bingbot"];

pub(super) fn check(groups: &Groups<'_>, report: &mut Report) {
    let mut audiences: BTreeMap<&[usize], Vec<&str>> = BTreeMap::new();
    for (agent, members) in &groups.by_agent {
        audiences.entry(members).or_default().push(agent);
    }
    let mut outcomes = Outcomes { budget: BUDGET, ..Outcomes::default() };
    let finished = audiences.iter().try_for_each(|(members, agents)| {
        let mut rules = RulesBuilder::default();
        for rule in members.iter().flat_map(|&group| &groups.rules[group]) {
            outcomes.spend(100 + rule.value.len())?;
            rules.add(rule.line, rule.allow, rule.value);
        }
        outcomes.judge(&rules.build(), agents)
    });
    // A rule that lost so far might win for an audience that was not reached.
    if finished.is_some() {
        for (line, winner) in outcomes.beaten_by {
            let Some(winner) = winner else { continue };
            let message = format!(
                "This rule never decides: wherever it matches, another wins, such as line {winner}. \
                 Remove or change one of them."
            );
            report.add(line, code::NEVER_DECIDES, message);
        }
    }
    for (allow, disallow) in outcomes.order_dependent {
        let (effect, place) = if allow < disallow {
            ("fetch what that forbids", "below")
        } else {
            ("skip what this allows", "above")
        };
        let message = format!(
            "This Allow overlaps the Disallow on line {disallow}. Crawlers that take the first match, not the \
             longest, will {effect}. Move it {place} that line."
        );
        report.add(allow, code::ORDER_DEPENDENT, message);
    }
    if let Some(line) = outcomes.site_blocked {
        let message = "This blocks the whole site for every crawler with no group of its own. \
                       If that is not meant, name the paths to block, or leave the value empty.";
        report.add(line, code::SITE_BLOCKED, message);
    }
    for (line, kind) in outcomes.assets_blocked {
        let message = format!(
            "This blocks {kind}, so search engines cannot draw the pages that need it. Remove it, or Allow those files."
        );
        report.add(line, code::ASSETS_BLOCKED, message);
    }
}

/// By line, so that a rule which binds several crawlers is reported once.
#[derive(Default)]
struct Outcomes {
    budget: usize,
    /// `None` once the rule decides something for somebody.
    beaten_by: BTreeMap<u32, Option<u32>>,
    order_dependent: BTreeMap<u32, u32>,
    site_blocked: Option<u32>,
    assets_blocked: BTreeMap<u32, &'static str>,
}

impl Outcomes {
    fn spend(&mut self, cost: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(cost)?;
        Some(())
    }

    fn judge(&mut self, rules: &Rules, agents: &[&str]) -> Option<()> {
        let renders = agents.iter().any(|agent| RENDERERS.contains(agent));
        let mut allows_something = false;
        let trials = rules
            .iter()
            .flat_map(|(rule, pattern)| general_paths(pattern).map(move |path| (rule, pattern, path)));
        for (rule, pattern, path) in trials {
            let mut matching: Vec<&Rule> = Vec::new();
            for other in rules.candidates(&path) {
                self.spend(other.cost(&path))?;
                matching.extend(rules.completes(other, &path).then_some(other));
            }
            let winner = matching
                .iter()
                .max_by_key(|other| other.precedence())
                .map_or(rule.line(), |other| other.line());
            if winner != rule.line() {
                self.beaten_by.entry(rule.line()).or_insert(Some(winner));
                continue;
            }
            self.beaten_by.insert(rule.line(), None);
            allows_something |= rule.allows();
            let first = matching.iter().min_by_key(|other| other.line());
            if let Some(first) = first.filter(|first| first.allows() != rule.allows()) {
                let (allow, disallow) = if rule.allows() { (rule, *first) } else { (*first, rule) };
                // An Allow that comes too early has to move below the last of them.
                let known = self.order_dependent.entry(allow.line()).or_default();
                *known = disallow.line().max(*known);
            }
            if let Some((kind, asset)) = asset_under(pattern).filter(|_| renders && !rule.allows()) {
                self.spend(rules.candidates(&asset).map(|other| other.cost(&asset)).sum())?;
                if rules.decide(&asset).map(Rule::line) == Some(rule.line()) {
                    self.assets_blocked.insert(rule.line(), kind);
                }
            }
        }
        if agents.contains(&"*") && !allows_something {
            self.site_blocked = rules.decide(&[b'/', ANYTHING]).filter(|rule| !rule.allows()).map(Rule::line);
        }
        Some(())
    }
}

/// Paths that the pattern matches. A rule that loses on these loses everywhere.
fn general_paths(pattern: &[u8]) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut path: Vec<u8> = pattern.iter().map(|&byte| if byte == b'*' { ANYTHING } else { byte }).collect();
    if path.pop_if(|last| *last == b'$').is_none() {
        path.push(ANYTHING);
    }
    // A leading wildcard stands for `/` and anything, or for nothing if a `/` follows it.
    let stars = pattern.iter().take_while(|&&byte| byte == b'*').count();
    let under_root = (stars > 0).then(|| [b"/", &path[..]].concat());
    path.drain(..stars);
    under_root.into_iter().chain(path.starts_with(b"/").then_some(path))
}

/// A style sheet or script that the pattern is plainly about.
fn asset_under(pattern: &[u8]) -> Option<(&'static str, Vec<u8>)> {
    let text = String::from_utf8_lossy(pattern);
    let stem = text.trim_end_matches(['$', '*', '?']);
    let lower = stem.to_ascii_lowercase();
    let folder = lower.trim_end_matches('/').rsplit('/').next()?;
    let (kind, file) = match folder {
        _ if lower.ends_with(".css") => ("CSS", ""),
        _ if lower.ends_with(".js") => ("JavaScript", ""),
        "css" | "stylesheets" => ("CSS", "/a.css"),
        "js" | "javascript" | "javascripts" => ("JavaScript", "/a.js"),
        _ => return None,
    };
    let path = format!("/{}{file}", stem.trim_matches('/').replace('*', "a"));
    Some((kind, escape::path(path.as_bytes()).into_owned()))
}
