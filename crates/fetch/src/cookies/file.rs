//! The Netscape `cookies.txt` format, as curl, wget and browser extensions write it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use url::Host;

use super::{Cookie, Source};
use crate::ConfigError;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_COOKIES: usize = 10_000;
const TOO_MUCH: &str = "it is over 16 MiB or 10,000 cookies; export only those of the sites to crawl";

/// The cookies in the file that have not expired. Errors never quote it.
pub(crate) fn read(path: &Path) -> Result<Vec<Cookie>, ConfigError> {
    let bad = |cause: &dyn std::fmt::Display| {
        ConfigError(format!("cannot use the cookie file {}: {cause}", path.display()))
    };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| bad(&cause))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(bad(&TOO_MUCH));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.trim_start().starts_with(['[', '{']) {
        return Err(bad(&"line 1 starts JSON; export the cookies in the Netscape cookies.txt format"));
    }

    let mut cookies = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\r', '\n']).enumerate() {
        let line = line.trim_start();
        let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let cookie = parse(line).map_err(|cause| bad(&format_args!("line {} {cause}", index + 1)))?;
        cookies.push(cookie);
        if cookies.len() > MAX_COOKIES {
            return Err(bad(&TOO_MUCH));
        }
    }
    if cookies.is_empty() {
        return Err(bad(&"it holds no cookies; export them again"));
    }
    let now = SystemTime::now();
    cookies.retain(|cookie| cookie.is_live(now));
    Ok(cookies)
}

fn parse(line: &str) -> Result<Cookie, &'static str> {
    // Editors and web pages turn tabs into blanks.
    let mut fields: Vec<_> = if line.contains('\t') {
        line.split('\t').map(str::trim).collect()
    } else {
        line.split_whitespace().collect()
    };
    // An empty value may have lost its tab, and a line may have gained some.
    while fields.len() > 6 && fields.last() == Some(&"") {
        fields.pop();
    }
    if fields.len() == 6 {
        fields.push("");
    }
    let [domain, subdomains, path, https_only, expires, name, value] = fields[..] else {
        return Err("needs 7 fields between tabs: domain, subdomains, path, secure, expiry, name and value");
    };
    let flag = |text: &str| text.to_ascii_lowercase().parse::<bool>();
    let subdomains = flag(subdomains).map_err(|_| "needs TRUE or FALSE as its second field")?;
    let https_only = flag(https_only).map_err(|_| "needs TRUE or FALSE as its fourth field")?;
    let seconds: f64 = if expires.is_empty() { Ok(0.0) } else { expires.parse() }
        .map_err(|_| "needs an expiry in seconds since 1970, or 0, as its fifth field")?;
    let expires = Duration::try_from_secs_f64(seconds).ok().filter(|since| !since.is_zero());
    if name.chars().chain(value.chars()).any(|c| c.is_control() || c == char::REPLACEMENT_CHARACTER) {
        return Err("has a control character, or is not UTF-8");
    }
    Ok(Cookie {
        name: name.as_bytes().into(),
        value: value.as_bytes().into(),
        domain: host(domain.trim_start_matches('.'))
            .ok_or("needs a host name as its first field")?
            .to_string(),
        subdomains,
        path: if path.is_empty() { "/" } else { path }.to_owned(),
        https_only,
        expires: expires.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)),
        source: Source::User,
        untrusted: false,
    })
}

/// curl writes IPv6 addresses bare, and wget adds the port.
fn host(text: &str) -> Option<Host> {
    if let Ok(address) = text.parse() {
        return Some(Host::Ipv6(address));
    }
    let with_port = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    Host::parse(with_port.map_or(text, |(host, _)| host)).ok()
}
