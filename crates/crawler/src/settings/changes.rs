//! Settings as text: flags, a settings file, and what a crawl stores.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use frontier_scheduler::{Host, HostSettings};
use toml::{Table, Value as Toml};

use super::value::Value;
use super::{Life, Settings, Shape};
use crate::error::Error;
use crate::seeds::url_of_host;

/// The most bytes of a settings file. A larger one was surely named by mistake.
const MAX_FILE: u64 = 4 << 20;
const HOST_KEYS: [&str; 4] = ["delay", "per-host", "max-pages", "paused"];

/// Values for some settings, checked and ready to be laid over others. A later value wins.
#[derive(Clone, Default)]
pub struct Changes {
    values: Vec<(String, Vec<String>)>,
    hosts: Vec<(String, HostSettings)>,
}

impl Changes {
    /// Adds a value as it would be typed. Only a setting of [`Shape::Many`] takes other than one text.
    pub fn set(&mut self, name: &str, texts: impl IntoIterator<Item: Into<String>>) -> Result<(), Error> {
        let texts: Vec<String> = texts.into_iter().map(Into::into).collect();
        Settings::default()
            .assign(name, &texts)
            .map_err(|cause| Error::Setting(format!("{name}: {cause}")))?;
        self.values.push((name.into(), texts));
        Ok(())
    }

    /// Adds the values of a TOML file.
    pub fn read(&mut self, path: &Path) -> Result<(), Error> {
        let blame = |cause: &dyn std::fmt::Display| Error::Setting(format!("{}: {cause}", path.display()));
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| blame(&format_args!("cannot read the settings: {cause}")))? as u64 > MAX_FILE
        {
            return Err(blame(&"a settings file may have 4 MiB; is this the right file?"));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed || text.contains('\0') {
            return Err(blame(&"it is not UTF-8 text; save it as UTF-8"));
        }
        self.read_toml(&text.replace("\r\n", "\n").replace('\r', "\n")).map_err(|cause| blame(&cause))
    }

    pub(crate) fn read_toml(&mut self, text: &str) -> Result<(), String> {
        let table: Table = text.parse().map_err(|error| syntax_error(text, &error))?;
        let known = Settings::list();
        let is_switch = |name: &str| known.iter().any(|it| it.name == name && it.shape == Shape::Switch);
        for (key, value) in &table {
            let name = spelt(key);
            let result = match name.strip_prefix("no-").filter(|name| is_switch(name)) {
                Some(name) => {
                    let off = bool::read(&texts(key, value)?).map_err(|cause| format!("{key}: {cause}"))?;
                    self.set(name, [(!off).to_string()])
                }
                None if name == "hosts" => {
                    self.read_hosts(value)?;
                    continue;
                }
                None if known.iter().any(|it| it.name == name) => self.set(&name, texts(key, value)?),
                None => return Err(unknown(key, known.iter().map(|it| it.name.as_str()).chain(["hosts"]))),
            };
            result.map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn read_hosts(&mut self, hosts: &Toml) -> Result<(), String> {
        const FORM: &str = "give each host a table such as [hosts.\"example.org\"], with its name in quotes";
        for (host, table) in hosts.as_table().ok_or(FORM)? {
            let mut settings = HostSettings::default();
            for (key, value) in table.as_table().ok_or(FORM)? {
                let texts = texts(key, value).map_err(|_| FORM)?;
                let read = match spelt(key).as_str() {
                    "delay" => Value::read(&texts).map(|value| settings.delay = value),
                    "per-host" => Value::read(&texts).map(|value| settings.per_host = value),
                    "max-pages" | "max-pages-per-host" => {
                        Value::read(&texts).map(|value| settings.max_pages = value)
                    }
                    "paused" => Value::read(&texts).map(|value| settings.paused = value),
                    _ => return Err(format!("for the host {host}, {}", unknown(key, HOST_KEYS.into_iter()))),
                };
                read.map_err(|cause| format!("{key} of the host {host}: {cause}"))?;
            }
            // One spelling, so that a later table replaces this one.
            self.hosts.push((Host::name_of(&url_of_host(host)?).to_owned(), settings));
        }
        Ok(())
    }

    /// Lays these values over `settings`.
    pub fn apply(&self, settings: &mut Settings) {
        for (name, texts) in &self.values {
            // Each was checked when it was added.
            let _ = settings.assign(name, texts);
        }
        settings.hosts.extend(self.hosts.iter().cloned());
    }
}

impl std::fmt::Debug for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.values.iter().map(|(name, _)| name)).finish()
    }
}

impl Settings {
    /// The settings that have this life, as a settings file would give them.
    pub(crate) fn table(&self, life: Life) -> Table {
        let entry = |(setting, mut texts): (super::Setting, Vec<String>)| match setting.shape {
            Shape::Many => (setting.name, texts.into()),
            _ => (setting.name, texts.remove(0).into()),
        };
        let mut table: Table = self.pairs(life).into_iter().map(entry).collect();
        if life == Life::Crawl && !self.hosts.is_empty() {
            let host = |(name, own): (&String, &HostSettings)| {
                let texts = [own.delay.show(), own.per_host.show(), own.max_pages.show(), own.paused.show()];
                let set = HOST_KEYS.into_iter().zip(texts).filter_map(|(key, mut it)| Some((key, it.pop()?)));
                (name.clone(), Toml::Table(set.map(|(key, text)| (key.into(), text.into())).collect()))
            };
            table.insert("hosts".into(), Toml::Table(self.hosts.iter().map(host).collect()));
        }
        table
    }

    /// Lays stored settings over these.
    pub(crate) fn restore(&mut self, toml: &str) -> Result<(), Error> {
        let mut changes = Changes::default();
        let damaged = |cause| Error::Directory(format!("the crawl's stored settings are damaged: {cause}"));
        changes.read_toml(toml).map_err(damaged)?;
        changes.apply(self);
        Ok(())
    }
}

fn spelt(key: &str) -> String {
    key.trim().trim_start_matches('-').to_ascii_lowercase().replace(['_', ' '], "-")
}

fn texts(key: &str, value: &Toml) -> Result<Vec<String>, String> {
    match value {
        Toml::String(text) => Ok(vec![text.clone()]),
        Toml::Array(items) => {
            Ok(items.iter().map(|item| texts(key, item)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        Toml::Table(_) => Err(format!("{key} takes a value, not a table")),
        other => Ok(vec![other.to_string()]),
    }
}

fn unknown<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> String {
    let likeness =
        |name: &str| strsim::jaro_winkler(&spelt(key), name) + f64::from(spelt(key).ends_with(name));
    match known
        .max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
        .filter(|name| likeness(name) > 0.8)
    {
        Some(name) => format!("there is no setting {key:?}; did you mean {name:?}?"),
        None => format!(
            "there is no setting {key:?}; `frontier crawl --help` lists them, under every heading but Options and Logging"
        ),
    }
}

/// Names the line but does not quote it, since it may hold a secret.
fn syntax_error(text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let number = before.matches('\n').count();
    let line = text.lines().nth(number).unwrap_or_default();
    let hint = if line.contains(['“', '”', '‘', '’', '„']) {
        "replace its curly quotes with straight ones"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{202f}']) {
        "replace its no-break or invisible blank with a plain one"
    } else if line.contains('\\') {
        "put text that has a backslash in single quotes"
    } else {
        "write each setting like delay = \"2s\", with text in quotes"
    };
    format!("line {}: {}; {hint}", number + 1, error.message().trim())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn read(text: &str) -> Result<Settings, String> {
        let mut changes = Changes::default();
        let mut settings = Settings::default();
        changes.read_toml(text)?;
        changes.apply(&mut settings);
        Ok(settings)
    }

    #[test]
    fn keys_and_values_are_read_in_any_usual_spelling() {
        let settings =
            read("Delay = 0.5\nmax_pages = '10'\nno-warc = true\nscope = 'Prefix'\nexclude = 'x'").unwrap();
        assert_eq!((settings.delay, settings.max_pages), (Duration::from_millis(500), Some(10)));
        assert_eq!(
            (settings.warc, settings.scope, settings.exclude),
            (false, crate::settings::Scope::Prefix, vec!["x".into()])
        );
    }

    #[test]
    fn a_host_has_one_table_however_it_is_spelt() {
        let settings =
            read("[hosts.'A.org:81']\ndelay = 1\n[hosts.'www.a.org']\nmax-pages-per-host = 2").unwrap();
        assert_eq!((settings.hosts.len(), settings.hosts["a.org"].max_pages), (1, Some(2)));
    }

    #[test]
    fn mistakes_name_their_cause() {
        for (text, cause) in [
            ("dealy = 1", "did you mean \"delay\""),
            ("crawl-delay = 1", "did you mean \"delay\""),
            ("\ndelay = “2s”", "line 2"),
            ("delay = “2s”", "curly quotes"),
            ("delay = [1, 2]", "one value"),
            ("[hosts.example.org]\ndelay = 1", "in quotes"),
            ("[hosts.'a.org']\npause = true", "did you mean \"paused\""),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
        assert!(!read("user = ann:hunter2").unwrap_err().contains("hunter2"));
    }

    #[test]
    fn what_is_stored_comes_back_without_secrets() {
        let stored = "delay = '1500ms'\ninclude = ['a', 'b\\d']\n[hosts.'a.org']\ndelay = 9\n";
        let given = read(&format!("user = 'a:b'\nproxy = 'http://a:b@c'\nmax-time = 5\n{stored}")).unwrap();
        let mut restored = Settings::default();
        for life in [Life::Crawl, Life::Worker] {
            restored.restore(&given.table(life).to_string()).unwrap();
        }
        assert_eq!(restored, read(stored).unwrap());
    }
}
