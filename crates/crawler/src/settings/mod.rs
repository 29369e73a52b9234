//! Every setting, in one table that the flags, the settings file and the reference are made from.

mod changes;
mod scheduler_config;
mod value;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use changes::Changes;
use frontier_fetch::SignatureForm;
use frontier_scheduler::{HostSettings, Purpose};
use regex::RegexSet;
use value::Value;
pub use value::{Assets, Render, Scope, Secret, Shape, Size, parse_duration};

use crate::error::Error;

/// How long a setting lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Life {
    /// It is stored with the crawl, and all its workers share it.
    Crawl,
    /// It is stored in the crawl's directory, so each worker has its own.
    Worker,
    /// It is for one run.
    Run,
    /// It is never stored, and a later run must be given it again.
    Secret,
}

/// The description of one setting.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Setting {
    /// The flag without its dashes, and the key in a settings file.
    pub name: String,
    /// The heading that it is listed under.
    pub group: &'static str,
    /// What it does.
    pub help: &'static str,
    /// What it takes.
    pub shape: Shape,
    /// The default, as it would be typed.
    pub default: Option<String>,
    /// How long it lasts.
    pub life: Life,
}

macro_rules! settings {
    ($($group:literal { $($(#[doc = $doc:literal])+ $life:ident $name:ident: $type:ty = $default:expr,)+ })+) => {
        /// The settings of a crawl. None of them turns robots.txt off or shortens what a site asks for.
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub struct Settings {
            $($($(#[doc = $doc])+ pub $name: $type,)+)+
            /// Settings for single hosts, by name.
            pub hosts: BTreeMap<String, HostSettings>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($($name: $default,)+)+ hosts: BTreeMap::new() }
            }
        }

        impl Settings {
            /// Describes every setting but `hosts`.
            pub fn list() -> Vec<Setting> {
                let defaults = Self::default();
                vec![$($(Setting {
                    name: stringify!($name).replace('_', "-"),
                    group: $group,
                    help: concat!($($doc),+).trim(),
                    shape: <$type>::SHAPE,
                    default: defaults.$name.show().pop(),
                    life: Life::$life,
                },)+)+]
            }

            /// Each setting's value as text, in the order of `list`.
            fn texts(&self) -> Vec<Vec<String>> {
                vec![$($(self.$name.show(),)+)+]
            }

            fn assign(&mut self, name: &str, texts: &[String]) -> Result<(), String> {
                match name.replace('-', "_").as_str() {
                    $($(stringify!($name) => self.$name = Value::read(texts)?,)+)+
                    _ => return Err("there is no such setting".into()),
                }
                Ok(())
            }
        }
    };
}

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

settings! {
    "The crawl" {
        /// The folder that holds the crawl's state, archive, mirror and log.
        Run dir: PathBuf = "crawl".into(),
        /// A `postgres://` URL, to share one crawl between machines. It is remembered without its password.
        Run store: Option<Secret> = None,
        /// Fetch finished URLs again, conditionally.
        Run refresh: bool = false,
        /// Read robots.txt, sitemaps and feeds, fetch what is due, and end.
        Run recrawl: bool = false,
        /// Run until stopped, and fetch each URL as it falls due.
        Run watch: bool = false,
        /// The least time between two visits to a URL, for recrawl and watch.
        Crawl min_revisit: Duration = seconds(12 * 3600),
        /// The most time between two visits to a URL, for recrawl and watch.
        Crawl max_revisit: Duration = seconds(30 * 86_400),
        /// Queue again what was given up or answered 401 or 403, and bodies that broke off or now fit max-body.
        Run retry_failed: bool = false,
    }
    "Identity" {
        /// The User-Agent header, in place of `frontierbot/VERSION`. robots.txt names us by the text up to
        /// its first `/` or blank, or after `Mozilla/` by the bot that it names.
        Crawl user_agent: Option<String> = None,
        /// A URL or e-mail address for site owners, added to the User-Agent header.
        Crawl contact: Option<String> = None,
        /// An Ed25519 key in a PEM file, as `frontier keygen` makes, with which each request is signed.
        Secret signing_key: Option<PathBuf> = None,
        /// The URL of the site that publishes that key.
        Crawl signature_agent: Option<String> = None,
        /// Whether signatures are written as Cloudflare documents them, or as the IETF's draft does.
        Crawl signature_form: SignatureForm = SignatureForm::Cloudflare,
        /// What the pages are for. A Content-Signal or Content-Usage that says no to it forbids a URL, and for
        /// `ai-input` and `ai-train` so does a TDMRep reservation.
        Crawl purpose: Option<Purpose> = None,
    }
    "Pace" {
        /// Our own least pause between two requests to a host. Use 0 only on sites that you own.
        Crawl delay: Duration = seconds(1),
        /// Requests at once to a host, while it has no pause at all.
        Crawl per_host: u32 = 1,
        /// Requests at once in all.
        Worker concurrency: u32 = 256,
        /// Requests at once to one IP address.
        Worker per_address: u32 = 16,
        /// Requests a second to one IP address, or 0 for no limit. 50, except to hosts whose delay is 0.
        Worker per_address_rate: Option<u32> = None,
        /// Give all hosts of a registrable domain one pace. It cannot change once a crawl has begun.
        Crawl pace_by_domain: bool = false,
        /// Bytes a second in all.
        Worker limit_rate: Option<Size> = None,
    }
    "Scope" {
        /// Which pages are followed: only the seeds, those under a seed's folder, on a seed's host, in a
        /// seed's registrable domain, or all.
        Crawl scope: Scope = Scope::Host,
        /// Which images, style sheets, scripts, fonts and media are fetched: none, those on the hosts in
        /// scope, or all.
        Crawl assets: Assets = Assets::Scope,
        /// Follow only pages whose URL matches one of these regular expressions. Seeds and assets need not.
        Crawl include: Vec<String> = Vec::new(),
        /// Fetch no URL that matches one of these regular expressions.
        Crawl exclude: Vec<String> = Vec::new(),
        /// The most links from a seed, by the shortest way. Seeds and sitemap entries have depth 0; assets and redirects add none.
        Crawl depth: Option<u32> = None,
        /// Follow the links of pages that say `nofollow`. It is for archives and your own staging site; robots.txt still binds.
        Crawl ignore_nofollow: bool = false,
        /// Read the sitemaps that robots.txt names. On, unless there is a depth or the scope is `page`.
        Crawl sitemaps: Option<bool> = None,
        /// Also fetch assets that scripts name in plain strings. On for a mirror.
        Crawl guess_assets: Option<bool> = None,
        /// Set aside the traps and duplicates that a site's pages show. Without learning, what was set aside is fetched.
        Crawl learn: bool = true,
        /// Never set aside URLs of these shapes, as the summary names them. A `*` stands for any text.
        Crawl keep_shape: Vec<String> = Vec::new(),
        /// Queue a mirror site's URLs on the host that its robots.txt names in a Host line.
        Crawl follow_host_line: bool = false,
        /// Let hosts and ports other than the seeds' be at loopback, private or other non-public addresses.
        Crawl allow_private: bool = false,
    }
    "Rendering" {
        /// Which pages are run in a browser: none, those that are empty until scripts fill them, or all. What they ask for
        /// is fetched as assets are.
        Crawl render: Render = Render::None,
        /// Also archive a picture of each rendered page.
        Crawl screenshots: bool = false,
        /// The Chromium or Chrome to render with, in place of the first on `PATH` or in a usual place.
        Worker browser: Option<PathBuf> = None,
        /// Pages that are rendered at once. Two for each core and one for each 2 GiB of memory, whichever is less, up to 16.
        Worker render_concurrency: Option<u32> = None,
    }
    "Budgets" {
        /// Stop after this many pages and assets, until a refresh, a recrawl or a watch begins the budgets afresh.
        Crawl max_pages: Option<u64> = None,
        /// Leave a host after this many pages and assets, until a refresh, a recrawl or a watch begins the budgets afresh.
        Crawl max_pages_per_host: Option<u64> = None,
        /// Stop after this many bytes of bodies, until a refresh, a recrawl or a watch begins the budgets afresh.
        Crawl max_bytes: Option<Size> = None,
        /// Stop this run after this long.
        Run max_time: Option<Duration> = None,
        /// End the run when all work that is left is further away than this.
        Worker max_wait: Duration = seconds(300),
    }
    "Limits" {
        /// Further tries after a network error, 408, 429 or 5xx.
        Crawl retries: u8 = 3,
        /// For a whole exchange.
        Crawl timeout: Duration = seconds(6 * 3600),
        /// For looking up a name, for connecting, for the answer to begin, and for a body that brings under 256 bytes a second.
        Crawl stall_timeout: Duration = seconds(30),
        /// A longer body is cut, whether as sent or as decoded.
        Crawl max_body: Size = Size(4 << 30),
        /// The longest chain of redirects.
        Crawl max_redirects: u8 = 20,
        /// A longer URL is a trap.
        Crawl max_url_length: u32 = 4096,
        /// A path with more segments that repeat an earlier one is a trap. Unless it is set, it is 3 and gives way to content.
        Crawl max_repeated_segments: Option<u32> = None,
        /// A query with more `name=value` pairs that repeat an earlier one is a trap. Unless it is set, it is 2 and gives way to content.
        Crawl max_repeated_pairs: Option<u32> = None,
        /// A longer chain of links between URLs that differ only in their numbers is a trap. Unless it is set, it is 1,000 and gives way to content.
        Crawl max_number_chain: Option<u32> = None,
    }
    "Output" {
        /// Write the archive in `warc/`.
        Crawl warc: bool = true,
        /// Write the browsable copy in `mirror/`.
        Crawl mirror: bool = false,
        /// Start a new WARC file near this size.
        Crawl warc_size: Size = Size(1_000_000_000),
        /// Keep only bodies of these media types, such as `text/html` or `image/*`. Pages are still read
        /// for links.
        Crawl accept_type: Vec<String> = Vec::new(),
        /// Keep no body of these media types.
        Crawl reject_type: Vec<String> = Vec::new(),
        /// Keep no body larger than this, and download none that says so beforehand.
        Crawl reject_larger: Option<Size> = None,
        /// Keep bodies marked `noarchive`. It is for archives with a legal-deposit mandate.
        Crawl legal_deposit: bool = false,
        /// Who runs the crawl, for the archive's `warcinfo`.
        Crawl operator: Option<String> = None,
        /// The collection that the crawl is part of, for the archive's `warcinfo`.
        Crawl collection: Option<String> = None,
        /// A statement of rights, for the archive's `warcinfo`.
        Crawl rights: Option<String> = None,
    }
    "Access" {
        /// A header for the seeds' origins, as `Name: value`.
        Secret header: Vec<Secret> = Vec::new(),
        /// Basic authentication for the seeds' origins, as `NAME:PASSWORD`. On the command line, `NAME` alone
        /// takes the password from `FRONTIER_PASSWORD`, or asks for it.
        Secret user: Option<Secret> = None,
        /// A Netscape `cookies.txt` for the seeds' hosts.
        Secret cookies: Option<PathBuf> = None,
        /// Go on without the secrets that earlier runs were given.
        Run forget_secrets: bool = false,
        /// Send the cookies that a site sets back to it.
        Crawl site_cookies: bool = true,
        /// An HTTP or SOCKS5 proxy, or `direct`, in place of what `http_proxy`, `https_proxy`, `all_proxy` and
        /// `no_proxy` say. One with a password is a secret.
        Worker proxy: Option<Secret> = None,
        /// A PEM file of certificates to trust as well as the system's.
        Worker ca_file: Option<PathBuf> = None,
        /// Use HTTP/2 with servers that offer it over TLS.
        Worker http2: bool = true,
    }
}

/// The name and version, as sent and as archived.
pub(crate) const SOFTWARE: &str = concat!("frontierbot/", env!("CARGO_PKG_VERSION"));

/// Compiles the regular expressions of the setting `name`.
pub(crate) fn patterns(name: &str, texts: &[String]) -> Result<RegexSet, Error> {
    let refuse = |cause: regex::Error| {
        // The message is drawn over several lines, of which the last has the cause.
        let cause = cause.to_string();
        let cause = cause.lines().next_back().unwrap_or_default().trim_start_matches("error: ");
        Error::Setting(format!(
            "{name} takes a regular expression, such as \\.pdf$, not {}: {cause}",
            texts.join(" ")
        ))
    };
    RegexSet::new(texts).map_err(refuse)
}

impl Settings {
    /// The User-Agent header that is sent.
    pub fn full_user_agent(&self) -> String {
        let name = self.user_agent.as_deref().unwrap_or(SOFTWARE).trim();
        self.contact.as_ref().map_or_else(|| name.to_owned(), |contact| format!("{name} (+{contact})"))
    }

    pub(crate) fn reads_sitemaps(&self) -> bool {
        self.sitemaps.unwrap_or(self.depth.is_none() && self.scope != Scope::Page)
    }

    /// Whether captures are kept. A mirror and a rendered page are made from them, even with no archive.
    pub(crate) fn captures(&self) -> bool {
        self.warc || self.mirror || self.render != Render::None
    }

    pub(crate) fn proxy_is_secret(&self) -> bool {
        self.proxy.as_ref().is_some_and(|proxy| proxy.expose().contains('@'))
    }

    /// The names and values of the settings that have this life.
    pub(crate) fn pairs(&self, life: Life) -> Vec<(Setting, Vec<String>)> {
        let all = Self::list().into_iter().zip(self.texts());
        let life_of = |setting: &Setting| match setting.name.as_str() {
            "proxy" if self.proxy_is_secret() => Life::Secret,
            _ => setting.life,
        };
        all.filter(|(setting, texts)| life_of(setting) == life && !texts.is_empty()).collect()
    }

    /// Refuses values that parse but cannot work.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let zeros = [
            ("per-host", self.per_host == 0),
            ("concurrency", self.concurrency == 0),
            ("render-concurrency", self.render_concurrency == Some(0)),
            ("per-address", self.per_address == 0),
            ("limit-rate", self.limit_rate == Some(Size(0))),
            ("timeout", self.timeout.is_zero()),
            ("stall-timeout", self.stall_timeout.is_zero()),
            ("min-revisit", self.min_revisit.is_zero()),
            ("max-revisit", self.max_revisit.is_zero()),
            ("max-body", self.max_body.0 == 0),
            ("warc-size", self.warc_size.0 == 0),
        ];
        if let Some((name, _)) = zeros.iter().find(|(_, is_zero)| *is_zero) {
            return Err(Error::Setting(format!("{name} must be more than 0")));
        }
        let defaults = Self::default();
        let are_both_given =
            self.min_revisit != defaults.min_revisit && self.max_revisit != defaults.max_revisit;
        if are_both_given && self.min_revisit > self.max_revisit {
            return Err(Error::Setting("min-revisit must not be more than max-revisit".into()));
        }
        let mut types = self.accept_type.iter().chain(&self.reject_type).flat_map(|list| list.split(','));
        if let Some(bad) = types.find(|text| !text.contains('/')) {
            return Err(Error::Setting(format!(
                "{bad:?} is no media type: write it like text/html or image/*"
            )));
        }
        patterns("include", &self.include)?;
        patterns("exclude", &self.exclude)?;
        // The scheduler is the judge of user agents and host names.
        self.scheduler_builder().build().map(drop).map_err(|error| Error::Setting(error.to_string()))
    }
}
