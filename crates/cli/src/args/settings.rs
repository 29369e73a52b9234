//! A flag for each of the crawler's settings.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use frontier_crawler::{Changes, Setting, Settings, Shape};

use crate::exit::Failure;

/// The settings that matter to a command that reads a few files of a live site.
const PROBE_SETTINGS: [&str; 16] = [
    "user-agent",
    "contact",
    "signing-key",
    "signature-agent",
    "signature-form",
    "delay",
    "allow-private",
    "max-wait",
    "timeout",
    "stall-timeout",
    "header",
    "user",
    "cookies",
    "proxy",
    "ca-file",
    "http2",
];

/// The settings that `-h` shows. `--help` shows all.
const COMMON_SETTINGS: [&str; 17] = [
    "dir",
    "refresh",
    "recrawl",
    "watch",
    "user-agent",
    "contact",
    "purpose",
    "delay",
    "scope",
    "assets",
    "include",
    "exclude",
    "depth",
    "render",
    "max-pages",
    "max-time",
    "cookies",
];

/// Every setting if `ALL`, else those of [`PROBE_SETTINGS`].
pub(crate) struct SettingFlags<const ALL: bool> {
    config: Option<PathBuf>,
    given: Vec<(String, Vec<String>)>,
}

impl<const ALL: bool> SettingFlags<ALL> {
    fn settings_listed() -> impl Iterator<Item = Setting> {
        Settings::list().into_iter().filter(|setting| ALL || PROBE_SETTINGS.contains(&setting.name.as_str()))
    }

    /// The settings file, with the flags laid over it.
    pub(crate) fn changes(&self) -> Result<Changes, Failure> {
        let mut changes = Changes::default();
        self.config.iter().try_for_each(|path| changes.read(path))?;
        for (name, texts) in &self.given {
            changes.set(name, texts).map_err(|error| Failure::usage(format!("--{error}")))?;
        }
        let mut settings = Settings::default();
        changes.apply(&mut settings);
        if let Some(name) =
            settings.user.as_ref().map(|user| user.expose()).filter(|user| !user.contains(':'))
            && let Some(password) = password_of(name)
        {
            changes.set("user", [format!("{name}:{password}")])?;
        }
        Ok(changes)
    }

    pub(crate) fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = Settings::default();
        self.changes()?.apply(&mut settings);
        Ok(settings)
    }
}

fn password_of(name: &str) -> Option<String> {
    let ask = || rpassword::prompt_password(format!("Password for {name}: ")).ok();
    std::env::var("FRONTIER_PASSWORD").ok().or_else(|| std::io::stdin().is_terminal().then(ask).flatten())
}

/// Makes a flag's help name another default.
pub(crate) fn with_default(default: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |flag| {
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        let meaning = help.split(" [default").next().unwrap_or_default();
        flag.help(format!("{meaning} [default: {default}]"))
    }
}

fn flags_of(setting: &Setting) -> Vec<Arg> {
    let name = &setting.name;
    let default = setting.default.as_deref();
    let help = setting.help.trim_end_matches('.').replace('`', "");
    let is_rare = !COMMON_SETTINGS.contains(&name.as_str());
    let flag =
        |name: String| Arg::new(name.clone()).long(name).help_heading(setting.group).hide_short_help(is_rare);
    let valued = flag(name.clone()).allow_negative_numbers(true).help(match default {
        Some(default) => format!("{help} [default: {default}]"),
        None => help.clone(),
    });
    match setting.shape {
        Shape::Switch => {
            let negative = format!("no-{name}");
            let on = flag(name.clone()).overrides_with(&negative).hide(default == Some("true")).help(&help);
            let opposite = match default {
                Some(_) => format!("Do not {}{}", help[..1].to_lowercase(), &help[1..]),
                None => format!("The opposite of --{name}"),
            };
            let off = flag(negative).hide(default == Some("false")).help(opposite);
            [on, off].map(|flag| flag.action(ArgAction::SetTrue)).into()
        }
        Shape::Choice(words) => {
            // An empty value takes a remembered one back.
            let none = default.is_none().then(|| clap::builder::PossibleValue::new("").hide(true));
            let values = words.iter().map(|word| (*word).into()).chain(none);
            vec![
                valued
                    .value_name(name.to_uppercase())
                    .ignore_case(true)
                    .value_parser(PossibleValuesParser::new(values)),
            ]
        }
        Shape::One(word) => vec![match name.as_str() {
            "dir" => valued.value_name("DIR"),
            "store" | "proxy" => valued.value_name("URL"),
            "cookies" | "ca-file" => valued.value_name("FILE"),
            "depth" => valued.value_name(word).alias("max-depth"),
            _ => valued.value_name(word),
        }],
        _ => vec![valued.value_name("TEXT").action(ArgAction::Append)],
    }
}

impl<const ALL: bool> Args for SettingFlags<ALL> {
    fn augment_args(command: Command) -> Command {
        let config =
            Arg::new("config").long("config").value_name("FILE").value_parser(value_parser!(PathBuf));
        let config = config
            .help_heading(ALL.then_some("The crawl"))
            .display_order(1000)
            .help("A TOML file of settings, named as the flags are. Flags win");
        command.arg(config).args(Self::settings_listed().flat_map(|setting| flags_of(&setting)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const ALL: bool> FromArgMatches for SettingFlags<ALL> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let value = |Setting { name, shape, .. }| {
            let texts = match shape {
                Shape::Switch if matches.get_flag(&name) => vec!["true".to_owned()],
                Shape::Switch => matches.get_flag(&format!("no-{name}")).then(|| vec!["false".to_owned()])?,
                _ => matches.get_many::<String>(&name)?.cloned().collect(),
            };
            Some((name, texts))
        };
        Ok(Self {
            config: matches.get_one("config").cloned(),
            given: Self::settings_listed().filter_map(value).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
