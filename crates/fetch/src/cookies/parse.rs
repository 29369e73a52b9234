//! `Set-Cookie` by RFC 6265, sections 5.1 to 5.3. Its forgiving dates matter: sites delete cookies
//! with dates in every shape.

use std::time::{Duration, SystemTime};

use url::Url;

use super::{Cookie, Source, is_subdomain, site_of};

const MAX_PAIR_BYTES: usize = 4096;
const MAX_ATTRIBUTE_BYTES: usize = 1024;
pub(super) const MAX_AGE: Duration = Duration::from_secs(400 * 86_400);
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The cookie in `header`, if `url` may set it.
pub(super) fn set_cookie(url: &Url, header: &[u8], source: Source, now: SystemTime) -> Option<Cookie> {
    let (pair, attributes) = header.split_at(memchr::memchr(b';', header).unwrap_or(header.len()));
    let equals = memchr::memchr(b'=', pair)?;
    let (name, value) = (pair[..equals].trim_ascii(), pair[equals + 1..].trim_ascii());

    let attributes = String::from_utf8_lossy(attributes);
    let (mut domain, mut path, mut max_age, mut expires, mut https_only) = (None, None, None, None, false);
    for attribute in attributes.split(';').filter(|attribute| attribute.len() <= MAX_ATTRIBUTE_BYTES) {
        let (key, text) = attribute.split_once('=').unwrap_or((attribute, ""));
        let text = text.trim();
        match key.trim().to_ascii_lowercase().as_str() {
            "domain" if !text.is_empty() => {
                domain = Some(text.strip_prefix('.').unwrap_or(text).to_ascii_lowercase())
            }
            "path" => path = Some(text).filter(|path| path.starts_with('/')),
            "max-age" => {
                max_age = text
                    .parse()
                    .ok()
                    .map(|age: i128| age.clamp(0, MAX_AGE.as_secs().into()) as u64)
                    .or(max_age)
            }
            "expires" => expires = date(text).or(expires),
            "secure" => https_only = true,
            _ => {}
        }
    }

    let host = url.host_str()?;
    let (domain, subdomains) = match domain {
        None => (host.to_owned(), false),
        // A public suffix, or part of an address, belongs to another site than the host does.
        Some(domain)
            if domain == host || is_subdomain(host, &domain) && site_of(host) == site_of(&domain) =>
        {
            let is_suffix = psl::suffix_str(&domain) == Some(&domain);
            (domain, !is_suffix)
        }
        Some(_) => return None,
    };
    let folder = url.path().rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty());
    let path = path.or(folder).unwrap_or("/");
    let refused = name.is_empty()
        || name.len() + value.len() > MAX_PAIR_BYTES
        || https_only && url.scheme() != "https"
        || name.starts_with(b"__Secure-") && !https_only
        || name.starts_with(b"__Host-") && (!https_only || subdomains || path != "/");
    let expires =
        max_age.map(|age| now + Duration::from_secs(age)).or(expires).map(|end| end.min(now + MAX_AGE));
    let (name, value, path) = (name.into(), value.into(), path.into());
    (!refused).then_some(Cookie {
        name,
        value,
        domain,
        subdomains,
        path,
        https_only,
        expires,
        source,
        untrusted: false,
    })
}

/// Takes the first word that can be a time, a day, a month and a year, in any order.
fn date(text: &str) -> Option<SystemTime> {
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':') {
        if let (None, Some(found)) = (time, time_of_day(word)) {
            time = Some(found);
        } else if let (None, Some(found)) = (day, leading_number(word, 1, 2)) {
            day = Some(found as i8);
        } else if let (None, Some(found)) = (month, month_of(word)) {
            month = Some(found);
        } else if year.is_none() {
            year = leading_number(word, 2, 4);
        }
    }
    let year = match year? {
        short @ 0..=69 => short + 2000,
        short @ 70..=99 => short + 1900,
        full => full,
    };
    let [hour, minute, second] = time?;
    let date = jiff::civil::DateTime::new(year, month?, day?, hour, minute, second, 0).ok()?;
    let since = date.duration_since(jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0));
    SystemTime::UNIX_EPOCH.checked_add(since.try_into().unwrap_or_default())
}

fn time_of_day(word: &str) -> Option<[i8; 3]> {
    let mut parts = word.split(':').map(|part| leading_number(part, 1, 2).map(|number| number as i8));
    Some([parts.next()??, parts.next()??, parts.next()??])
}

fn month_of(word: &str) -> Option<i8> {
    let start = word.get(..3)?;
    (1..).zip(MONTHS).find_map(|(number, name)| start.eq_ignore_ascii_case(name).then_some(number))
}

fn leading_number(word: &str, least_digits: usize, most_digits: usize) -> Option<i16> {
    let digits = word.bytes().take_while(u8::is_ascii_digit).count();
    word[..digits].parse().ok().filter(|_| (least_digits..=most_digits).contains(&digits))
}
