//! Reads a URL and the `PG*` variables as libpq does. No message here repeats a value, since any may be a password.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

use super::servers::{Route, Server, Target};
use super::tls::Tls;
use crate::Error;

const VARIABLES: [(&str, &str); 15] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
const OWN: [&str; 3] = ["crawl", "lease", "worker"];
const ESCAPE: &str = "write @ / ? & and % in a name or password as %40 %2F %3F %26 and %25";

type Settings = BTreeMap<String, String>;

/// Where a crawl is, and who this worker is. It has no `Debug`, for the password's sake.
pub(super) struct Address {
    pub(super) servers: Vec<Server>,
    pub(super) target: Target,
    /// What is the same for all servers.
    pub(super) config: Config,
    pub(super) tls: Tls,
    pub(super) label: String,
    pub(super) schema: String,
    pub(super) lease: Duration,
    pub(super) worker: String,
}

impl Address {
    pub(super) fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let (mut settings, label) = split(url.trim())?;
        for (key, name) in VARIABLES {
            if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
                settings.entry(key.into()).or_insert(value);
            }
        }
        settings.entry("application_name".into()).or_insert("frontier".into());
        settings.entry("connect_timeout".into()).or_insert("10".into());

        let crawl = settings.remove("crawl").unwrap_or("default".into());
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if !(1..=50).contains(&crawl.len()) || !crawl.chars().all(is_plain) {
            return Err(bad("crawl must be 1 to 50 letters, digits, dots, hyphens or underscores"));
        }
        let lease = settings.remove("lease").map_or(Ok(Duration::from_secs(30)), |text| lease(&text))?;
        let worker = settings.remove("worker").unwrap_or_else(|| format!("pid-{}", std::process::id()));
        if !(1..=100).contains(&worker.len()) || worker.contains(char::is_control) {
            return Err(bad("worker must be 1 to 100 bytes, with no control characters"));
        }

        let [hosts, hostaddrs, ports] = ["host", "hostaddr", "port"].map(|key| settings.remove(key));
        let servers = Server::list(hosts.as_deref(), hostaddrs.as_deref(), ports.as_deref()).map_err(bad)?;
        let target = settings
            .remove("target_session_attrs")
            .map_or(Ok(Target::Any), |text| text.parse())
            .map_err(bad)?;
        let [mode, roots, certificate, key] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|key| settings.remove(key));
        let tls = Tls { mode, roots, certificate, key };
        // A mistake in these settings is one of the URL, and is told before any server is tried.
        let is_local = servers.iter().all(Server::is_socket);
        tls.connector(if is_local { Route::Socket } else { Route::Tcp(Ipv4Addr::LOCALHOST.into()) })
            .map_err(bad)?;

        let pair = |(key, value): (&String, &String)| {
            format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"))
        };
        let config: Config = settings.iter().map(pair).collect::<String>().parse().map_err(|error| {
            bad(std::error::Error::source(&error).map_or("it cannot be read".into(), ToString::to_string))
        })?;
        Ok(Self { servers, target, config, tls, label, schema: format!("frontier_{crawl}"), lease, worker })
    }
}

fn bad(cause: impl Into<String>) -> Error {
    Error::BadUrl { cause: cause.into() }
}

fn lease(text: &str) -> Result<Duration, Error> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let lease = seconds.or_else(|| humantime::parse_duration(text).ok());
    let allowed = Duration::from_secs(1)..=Duration::from_secs(3600);
    lease
        .filter(|lease| allowed.contains(lease))
        .ok_or_else(|| bad("lease must be from 1s to 1h, such as 30s"))
}

/// The URL's settings, and the URL without its password. `url::Url` would refuse several hosts, or none.
fn split(url: &str) -> Result<(Settings, String), Error> {
    let is_ours = |scheme: &str| ["postgres", "postgresql"].contains(&&*scheme.to_ascii_lowercase());
    let (scheme, rest) = url
        .split_once("://")
        .filter(|(scheme, _)| is_ours(scheme))
        .ok_or_else(|| bad("it does not start with postgres://"))?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if path.contains('@') {
        return Err(bad(ESCAPE));
    }
    let (account, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let hosts = hosts.join(",");
    let ports = ports.join(",");
    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("dbname", path.trim_start_matches('/')),
    ];
    pairs.retain(|(_, value)| !value.is_empty());
    pairs.extend(ports.contains(|c| c != ',').then_some(("port", &*ports)));

    let mut label = format!("{scheme}://{user}{}{servers}{path}", if user.is_empty() { "" } else { "@" });
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let is_word = |key: &str| key.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let (key, value) =
            parameter.split_once('=').filter(|(key, _)| is_word(key)).ok_or_else(|| bad(ESCAPE))?;
        let known = || OWN.into_iter().chain(VARIABLES.map(|(key, _)| key));
        if !known().any(|known| known == key) {
            let known = known().collect::<Vec<_>>().join(", ");
            return Err(bad(format!("one of its parameters is none of {known}")));
        }
        if key != "password" {
            label.extend([if label.contains('?') { "&" } else { "?" }, parameter]);
        }
        pairs.push((key, value));
    }
    let decode = |(key, value): (&str, &str)| {
        let value = percent_decode_str(value).decode_utf8().ok().filter(|value| !value.contains('\0'));
        Ok((key.to_owned(), value.ok_or_else(|| bad(ESCAPE))?.into_owned()))
    };
    Ok((pairs.into_iter().map(decode).collect::<Result<_, _>>()?, label))
}

fn host_and_port(server: &str) -> (&str, &str) {
    let (host, port) =
        server.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((server, ""));
    (host.trim_matches(['[', ']']), port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_wins_over_the_variables() {
        let variable = |name: &str| match name {
            "PGUSER" | "PGDATABASE" => Some("other".into()),
            "PGPASSWORD" => Some(r"it's a \ word".into()),
            "PGSSLMODE" => Some("require".into()),
            _ => None,
        };
        let address =
            Address::parse("postgresql://a%40b@one:1,[::1]:2?crawl=News&lease=1.5", variable).unwrap();
        let config = &address.config;
        assert_eq!((config.get_user(), config.get_dbname()), (Some("a@b"), Some("other")));
        assert_eq!(config.get_password(), Some(&br"it's a \ word"[..]));
        let servers: Vec<_> = address.servers.iter().map(|server| (&*server.host, server.port)).collect();
        assert_eq!(servers, [("one", 1), ("::1", 2)]);
        assert_eq!(address.tls.mode.as_deref(), Some("require"));
        assert_eq!((&*address.schema, address.lease), ("frontier_News", Duration::from_millis(1500)));
    }

    #[test]
    fn the_label_has_no_password() {
        for (url, label) in [
            ("postgres://me:secret@db:5/x?crawl=a", "postgres://me@db:5/x?crawl=a"),
            ("postgres://me:se@c:r#et@db", "postgres://me@db"),
            ("postgres://db/x?password=secret&worker=a@b&lease=2s", "postgres://db/x?worker=a@b&lease=2s"),
            ("postgres://", "postgres://"),
        ] {
            assert_eq!(Address::parse(url, |_| None).unwrap().label, label);
        }
    }

    #[test]
    fn a_bad_url_is_explained_without_its_password() {
        for (url, hint) in [
            ("mysql://me:secret@db/x", "start with postgres://"),
            ("postgres://me:12/secret@db/x", "%2F"),
            ("postgres://me:12?secret@db/x", "%3F"),
            ("postgres://me:secret%00@db/x", "%25"),
            ("postgres://me:secret/x", "port"),
            ("postgres://me:secret@/x?host=a,b,c&port=1,2", "one for each host"),
            ("postgres://me:secret@a,b/x?hostaddr=::1", "equally many"),
            ("postgres://db/x?hostaddr=secret", "IP address"),
            ("postgres://db/x?target_session_attrs=secret", "prefer-standby"),
            ("postgres://db/x?password=a&secret=b", "none of crawl, lease"),
            ("postgres://me:secret@db/x?crawl=a;b", "crawl must be"),
            ("postgres://me:secret@db/x?lease=0", "lease must be"),
            ("postgres://me:secret@db/x?lease=NaN", "lease must be"),
            ("postgres://me:secret@db/x?worker=%0A", "worker must be"),
            ("postgres://me:secret@db/x?sslmode=on", "verify-full"),
            ("postgres://me:secret@db/x?sslrootcert=missing.pem", "missing.pem"),
        ] {
            let message = Address::parse(url, |_| None).err().unwrap().to_string();
            assert!(message.contains(hint) && !message.contains("secret"), "{url}: {message}");
        }
    }
}
