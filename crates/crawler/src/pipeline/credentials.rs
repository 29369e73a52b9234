//! The secrets of a run, and where they may go.

use data_encoding::BASE64;
use foldhash::HashMap;
use http::header::{AUTHORIZATION, CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::Error;
use crate::scope::{SeedIndex, origin_names};
use crate::settings::{Life, Settings};

pub(crate) struct Credentials {
    headers: HeaderMap,
    /// From seeds that were written with a user name, by origin.
    logins: HashMap<String, HeaderValue>,
    flags: Vec<String>,
}

fn basic(login: impl AsRef<[u8]>) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Basic {}", BASE64.encode(login.as_ref()))).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn header(line: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let (name, value) = line.split_once(':').ok_or("has no colon; write it as 'Name: value'")?;
    let name: HeaderName = name.trim().parse().map_err(|_| "has a blank or an odd character in its name")?;
    if name == USER_AGENT {
        return Err("sets User-Agent; use --user-agent, so that robots.txt is read for that name");
    }
    if [HOST, CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name) {
        return Err("is one that only the HTTP client may set");
    }
    let mut value =
        HeaderValue::try_from(value.trim()).map_err(|_| "has a control character in its value")?;
    value.set_sensitive(true);
    Ok((name, value))
}

impl Credentials {
    pub(crate) fn of(settings: &Settings) -> Result<Self, Error> {
        let mut headers = HeaderMap::new();
        for (line, number) in settings.header.iter().zip(1..) {
            let refuse = |cause| Error::Setting(format!("header number {number} {cause}"));
            let (name, value) = header(line.expose()).map_err(refuse)?;
            headers.append(name, value);
        }
        if let Some(user) = settings.user.as_ref().map(|user| user.expose()) {
            let refuse = || {
                Error::Setting("user has no password: write NAME:PASSWORD, or set FRONTIER_PASSWORD".into())
            };
            headers.insert(AUTHORIZATION, basic(user).filter(|_| user.contains(':')).ok_or_else(refuse)?);
        }
        let flags =
            settings.pairs(Life::Secret).into_iter().map(|(setting, _)| format!("--{}", setting.name));
        Ok(Self { headers, logins: HashMap::default(), flags: flags.collect() })
    }

    pub(crate) fn add_login(&mut self, seed: &Url) {
        if seed.authority().contains('@') {
            let login = format!("{}:{}", seed.username(), seed.password().unwrap_or_default());
            self.logins.extend(
                origin_names(seed).next().zip(basic(percent_decode_str(&login).collect::<Vec<u8>>())),
            );
        }
    }

    /// What a later run must be given again.
    pub(crate) fn names(&self) -> Vec<String> {
        let login = (!self.logins.is_empty()).then(|| "a seed with a password".to_owned());
        self.flags.iter().cloned().chain(login).collect()
    }

    /// Whether a site may take the crawl for one of its users. Headers such as `Accept-Language` name nobody.
    pub(crate) fn identify_user(&self, settings: &Settings) -> bool {
        let names_nobody = |name: &HeaderName| {
            name.as_str().starts_with("accept") || ["from", "referer", "dnt"].contains(&name.as_str())
        };
        settings.cookies.is_some() || !self.logins.is_empty() || !self.headers.keys().all(names_nobody)
    }

    /// The headers that go to every seed's origin.
    pub(crate) fn shared_headers(&self) -> &HeaderMap {
        &self.headers
    }

    pub(crate) fn headers_for(&self, url: &Url, seed_index: &SeedIndex) -> HeaderMap {
        let trusted = !self.headers.is_empty() && seed_index.trusts(url);
        let mut headers = if trusted { self.headers.clone() } else { HeaderMap::new() };
        if !self.logins.is_empty()
            && let Some(login) = origin_names(url).find_map(|name| self.logins.get(&name))
        {
            headers.insert(AUTHORIZATION, login.clone());
        }
        headers
    }
}
