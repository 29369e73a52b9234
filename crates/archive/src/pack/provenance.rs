//! Who made an archive and how, from the `warcinfo` records of its files.

use serde_json::{Map, Value};

/// The fields of a `warcinfo` record that a package repeats, and their names there.
const FIELDS: [(&str, &str); 6] = [
    ("crawl-id", "id"),
    ("software", "software"),
    ("operator", "operator"),
    ("isPartOf", "collection"),
    ("rights", "rights"),
    ("description", "description"),
];

/// Each different statement, in the order of the files.
#[derive(Default)]
pub(super) struct Provenance(Vec<Value>);

impl Provenance {
    pub(super) fn add(&mut self, warcinfo: &str) {
        let (mut crawl, mut settings) = (Map::new(), Map::new());
        for (name, value) in warcinfo.lines().filter_map(|line| line.split_once(':')) {
            if let Some((_, name)) = FIELDS.iter().find(|(field, _)| field.eq_ignore_ascii_case(name)) {
                crawl.insert((*name).into(), value.trim().into());
            } else if let ("setting", Some((name, value))) = (name, value.trim().split_once('=')) {
                settings.insert(name.into(), value.into());
            }
        }
        if !settings.is_empty() {
            crawl.insert("settings".into(), settings.into());
        }
        let crawl = Value::from(crawl);
        if !self.0.contains(&crawl) {
            self.0.push(crawl);
        }
    }

    /// Adds the statements to `datapackage.json`, and beside them the latest of those that speak for the whole.
    pub(super) fn write(self, manifest: &mut Value) {
        for name in ["operator", "collection", "rights"] {
            if let Some(latest) = self.0.iter().rev().find_map(|crawl| crawl.get(name)) {
                manifest[name] = latest.clone();
            }
        }
        manifest["crawls"] = self.0.into();
    }
}
