//! The manual and the sample settings say what the code does.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use frontier_crawler::{Changes, Life, Setting, Settings, Shape};
use serde_json::Value;

use crate::support::Workdir;
use crate::{asked, fan};

const MARK: &str = "<!-- `just settings-reference` writes the rest of this page from the code. -->\n";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    files_in("docs")
        .chain([project("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

fn reference() -> String {
    let mut text = String::new();
    let mut last_group = "";
    for Setting { name, group, help, shape, default, life, .. } in Settings::list() {
        if std::mem::replace(&mut last_group, group) != group {
            write!(
                text,
                "\n## {group}\n\n| Setting | Takes | Default | Lasts | Meaning |\n|---|---|---|---|---|\n"
            )
            .unwrap();
        }
        let takes = match shape {
            Shape::Switch => "on or off".into(),
            Shape::One("N") => "number".into(),
            Shape::One(word) => word.to_lowercase(),
            Shape::Choice(words) => format!("`{}`", words.join("`, `")),
            _ => "list".into(),
        };
        let life =
            if life == Life::Secret { "run, secret".into() } else { format!("{life:?}").to_lowercase() };
        let default = default.map(|default| format!("`{default}`")).unwrap_or_default();
        writeln!(text, "| `{name}` | {takes} | {default} | {life} | {help} |").unwrap();
    }
    text
}

#[test]
fn the_settings_reference_is_the_codes() {
    let path = project("docs/settings.md");
    let page = fs::read_to_string(&path).unwrap();
    let wanted = format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, reference());
    if std::env::var_os("FRONTIER_WRITE_DOCS").is_some() {
        fs::write(&path, &wanted).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == wanted, "run `just settings-reference`");
}

#[test]
fn each_sample_of_settings_crawls_and_the_polite_one_is_the_defaults() {
    let runs: Vec<_> = files_in("configs")
        .map(|file| {
            let workdir = Workdir::new();
            let site = fan(&[]);
            fs::copy(file, workdir.path("c.toml")).unwrap();
            (workdir.start(&format!("crawl {} --config c.toml", site.url("/"))), workdir, site)
        })
        .collect();
    assert_eq!(runs.len(), 3);
    for (crawl, _desk, site) in runs {
        crawl.wait().exits(0);
        assert_eq!(asked(&site), ["/"]);
    }
    let mut changes = Changes::default();
    let mut settings = Settings::default();
    changes.read(&project("configs/polite.toml")).unwrap();
    changes.apply(&mut settings);
    assert_eq!(settings, Settings::default());
}

#[test]
fn the_manuals_commands_use_flags_that_exist_and_its_settings_files_are_valid() {
    let workdir = Workdir::new();
    let mut commands = 0;
    for (path, page) in pages() {
        for block in page.split("```").skip(1).step_by(2) {
            if let Some(toml) = block.strip_prefix("toml\n").filter(|toml| !toml.contains("[dependencies]")) {
                Changes::default().read(&workdir.write("c.toml", toml).path("c.toml")).unwrap();
            }
            for line in block
                .replace("\\\n", " ")
                .lines()
                .filter_map(|line| line.trim_start_matches("$ ").strip_prefix("frontier "))
            {
                let words: Vec<&str> =
                    line.split([' ', '=']).take_while(|word| !["#", "|"].contains(word)).collect();
                let command = words[..if words[0] == "robots" { 2 } else { 1 }].join(" ");
                let help = workdir.run(&format!("{command} --help")).exits(0).out.replace("--no-", "--");
                for flag in words.iter().filter(|word| word.starts_with("--")) {
                    assert!(help.contains(&flag.replace("--no-", "--")), "{}: {line}", path.display());
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 20);
}

#[test]
fn the_manuals_links_lead_somewhere() {
    for (path, page) in pages() {
        let prose = page.split("```").step_by(2).flat_map(|text| text.split("](").skip(1));
        for target in
            prose.filter_map(|rest| rest.split([')', '#']).next()).filter(|target| !target.contains("://"))
        {
            assert!(path.parent().unwrap().join(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
fn the_manual_names_every_field_that_is_printed() {
    fn check(value: &Value, page: &str) {
        value.as_array().into_iter().flatten().for_each(|item| check(item, page));
        for (name, inner) in value.as_object().into_iter().flatten() {
            assert!(page.contains(&format!("`{name}`")), "{name}");
            if name != "statuses" {
                check(inner, page);
            }
        }
    }
    let workdir = Workdir::new();
    let site = fan(&["/no", "/go"]);
    site.robots("User-agent: *\nDisallow: /no").set("/go", frontier_testweb::Reply::redirect("/there"));
    let page = fs::read_to_string(project("docs/output.md")).unwrap();
    let seed = site.url("/");
    for command in [&format!("mirror {seed} --delay 0"), "status", &format!("why {seed}"), "export", "verify"]
    {
        check(&workdir.run(&format!("{command} --json")).exits(0).json().into(), &page);
    }
}
