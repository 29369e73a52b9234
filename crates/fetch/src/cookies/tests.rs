use std::time::Duration;

use super::jar::MAX_JAR_BYTES;
use super::parse::MAX_AGE;
use super::*;
use crate::Request;

const NOW: Duration = Duration::from_secs(1_800_000_000);

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + NOW + Duration::from_secs(seconds)
}

fn request(url: &str) -> Request {
    Request::new(url.parse().unwrap())
}

/// A request to a host that may not see the user's cookies.
fn untrusted(url: &str) -> Request {
    Request { user_cookies: false, ..request(url) }
}

impl Jar {
    fn set(&mut self, url: &str, header: impl AsRef<[u8]>) {
        self.accept(&request(url), header.as_ref(), false, at(0));
    }

    fn set_as_user(&mut self, url: &str, header: &str) {
        let cookie = parse::set_cookie(&url.parse().unwrap(), header.as_bytes(), Source::User, at(0));
        self.insert(cookie.unwrap(), None, at(0));
    }

    fn sent_with(&mut self, request: &Request, seconds: u64) -> String {
        self.header(request, at(seconds))
            .map(|sent| String::from_utf8(sent.value).unwrap())
            .unwrap_or_default()
    }

    fn sent_after(&mut self, seconds: u64, url: &str) -> String {
        self.sent_with(&request(url), seconds)
    }

    fn sent(&mut self, url: &str) -> String {
        self.sent_after(0, url)
    }
}

#[test]
fn a_cookie_goes_only_where_it_belongs() {
    for (from, attributes, to, goes) in [
        ("http://a.test/", "", "http://a.test:81/x", true),
        ("http://a.test/", "", "http://www.a.test/", false),
        ("http://www.a.test/", "Domain=.A.test", "http://cdn.a.test/", true),
        ("http://www.a.test/", "Domain=a.test", "http://nota.test/", false),
        ("http://a.test/", "Domain=b.test", "http://b.test/", false),
        ("http://a.test/", "Domain=www.a.test", "http://www.a.test/", false),
        ("http://a.co.uk/", "Domain=co.uk", "http://b.co.uk/", false),
        ("http://a.co.uk/", "Domain=co.uk", "http://a.co.uk/", false),
        ("http://localhost/", "Domain=localhost", "http://localhost/", true),
        ("http://127.0.0.1/", "Domain=0.0.1", "http://127.0.0.1/", false),
        ("http://127.0.0.1/", "", "http://127.1.0.1/", false),
        ("http://a.test/docs/page", "", "http://a.test/docs", true),
        ("http://a.test/docs/page", "", "http://a.test/", false),
        ("http://a.test/", "Path=/docs", "http://a.test/docs/x", true),
        ("http://a.test/", "Path=/docs", "http://a.test/docsx", false),
        ("https://a.test/", "Secure", "https://a.test/", true),
        ("https://a.test/", "Secure", "http://a.test/", false),
        ("http://a.test/", "Secure", "https://a.test/", false),
    ] {
        let mut jar = Jar::default();
        jar.set(from, format!("n=v; {attributes}"));
        assert_eq!(jar.sent(to) == "n=v", goes, "{from} {attributes} {to}");
    }
}

#[test]
fn longer_paths_come_first_and_a_new_value_keeps_its_place() {
    let mut jar = Jar::default();
    for header in ["a=1", "b=2", "c=3; Path=/x", "a=\"4\"", "d=voilà"] {
        jar.set("http://a.test/", header);
    }
    assert_eq!(jar.sent("http://a.test/x"), "c=3; a=\"4\"; b=2; d=voilà");
}

#[test]
fn cookies_expire_and_can_be_deleted() {
    let mut jar = Jar::default();
    jar.set("http://a.test/", "a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT");
    jar.set("http://a.test/", "b=2; Expires=Fri, 31 Dec 9999 23:59:59 GMT");
    assert_eq!(jar.sent_after(59, "http://a.test/"), "a=1; b=2");
    assert_eq!(jar.sent_after(60, "http://a.test/"), "b=2");
    assert_eq!(jar.sent_after(MAX_AGE.as_secs(), "http://a.test/"), "");
    for ending in [
        "Max-Age=0",
        "Max-Age=-1",
        "expires=Thu, 01-Jan-1970 00:00:01 GMT",
        "Expires=Thursday, 01-Jan-70 00:00:01 GMT",
        "Expires=Thu, 01-Jan-70 00:00:01 GMT",
        "Expires=Mon, 01 Jan 1900 00:00:00 GMT",
        "Expires=Thu, 01 Jan 1970 00:00:00 UTC",
        "Expires=Thu, 1 Jan 1970 0:0:0 +0000",
        "Expires=Mon Jan 01 2001 00:00:00 GMT+0000",
    ] {
        jar.set("http://b.test/", "c=3");
        jar.set("http://b.test/", format!("c=deleted; {ending}"));
        assert_eq!(jar.sent("http://b.test/"), "", "{ending}");
    }
}

#[test]
fn name_prefixes_are_enforced() {
    let mut jar = Jar::default();
    for header in ["__Secure-a=1", "__Host-b=2; Secure; Domain=a.test", "__Host-c=3; Secure; Path=/"] {
        jar.set("https://a.test/", header);
    }
    assert_eq!(jar.sent("https://a.test/"), "__Host-c=3");
}

#[test]
fn one_site_and_the_whole_jar_are_bounded() {
    let mut jar = Jar::default();
    for number in 0..200 {
        jar.set("http://a.test/", format!("c{number}=1"));
    }
    let sent = jar.sent("http://a.test/");
    assert!(sent.contains("c19=1; c40=1;") && sent.ends_with("c199=1"), "{sent}");

    let large = format!("n={}", "v".repeat(4000));
    for number in 0..4500 {
        jar.set(&format!("http://h{number}.test/"), &large);
    }
    assert!(jar.storable(at(0)).map(Cookie::size).sum::<usize>() <= MAX_JAR_BYTES);
    assert_eq!((jar.sent("http://h0.test/"), jar.sent("http://h4499.test/")), (String::new(), large));
}

#[test]
fn a_header_stays_short_and_keeps_the_users_the_first_the_newest_and_a_late_session() {
    for (size, stem) in [(1, "viewed_"), (40, "viewed_"), (900, "wp_viewed_"), (3000, "ASPSESSIONID")] {
        let mut jar = Jar::default();
        jar.set("http://a.test/", "first=1");
        jar.set_as_user("http://a.test/", &format!("mine={}", "m".repeat(500)));
        let mut request = request("http://a.test/");
        request.secret_headers.insert("cookie", "g".repeat(300).parse().unwrap());
        for number in 0..400 {
            if number == 50 && size < 3000 {
                jar.set("http://a.test/", "wp_session=1");
            }
            jar.set("http://a.test/", format!("{stem}{number}={}", "v".repeat(size)));
            let sent = jar.sent_with(&request, 0);
            assert!("Cookie: ; \r\n".len() + 300 + sent.len() < 8000 && sent.starts_with("first=1; mine=m"));
            if size < 3000 {
                assert!(sent.contains(&format!("{stem}{number}=")));
                assert_eq!(sent.contains("wp_session"), number >= 50, "{size} {number}");
            }
        }
    }
}

#[test]
fn of_cookies_with_unlike_names_the_first_and_the_lately_set_are_kept() {
    let (mut jar, mut random) = (Jar::default(), fastrand::Rng::with_seed(1));
    jar.set("http://a.test/", "first=1");
    for number in 0..400 {
        let name = String::from_iter((0..10).map(|_| random.lowercase()));
        jar.set("http://a.test/", format!("{name}={}", "v".repeat(60)));
        if number >= 50 && number % 10 == 0 {
            assert_eq!(jar.sent("http://a.test/").contains("renewed"), number > 50);
            jar.set("http://a.test/", "renewed=1");
        }
        let sent = jar.sent("http://a.test/");
        assert!(sent.len() < 8000 && sent.starts_with("first=1") && sent.contains(&name));
    }
}

#[test]
fn plain_http_cannot_replace_delete_or_overlay_a_secure_cookie() {
    let mut jar = Jar::default();
    jar.set("https://www.a.test/", "id=good; Secure");
    for header in ["id=bad", "id=; Max-Age=0", "id=bad; Path=/x", "id=bad; Domain=a.test"] {
        jar.set("http://www.a.test/", header);
        assert_eq!(jar.sent("https://www.a.test/x"), "id=good", "{header}");
    }
    jar.set("https://www.a.test/", "id=new");
    assert_eq!(jar.sent("http://www.a.test/"), "id=new");
}

#[test]
fn a_host_that_may_not_see_the_users_cookie_cannot_replace_delete_or_overlay_it() {
    let images = untrusted("http://img.a.test/");
    for mine in ["id=mine", "id=mine; Domain=a.test"] {
        for theirs in ["id=anon", "id=; Max-Age=0", "id=anon; Path=/x"] {
            let mut jar = Jar::default();
            jar.set_as_user("http://a.test/", mine);
            jar.accept(&images, format!("{theirs}; Domain=a.test").as_bytes(), false, at(0));
            assert_eq!(jar.sent("http://a.test/x"), "id=mine", "{mine}, {theirs}");
            assert_eq!(jar.sent_with(&images, 0) == "id=anon", theirs == "id=anon");
            jar.set("http://a.test/", mine.replace("mine", "next"));
            assert_eq!(jar.sent("http://a.test/x"), "id=next");
            assert!(!jar.sent_with(&images, 0).contains("next"));
        }
    }
}

#[test]
fn a_login_and_a_cookie_header_are_safe_from_such_a_host_too() {
    let mut jar = Jar::default();
    jar.accept(&request("http://a.test/"), b"id=login", true, at(0));
    for header in ["id=anon; Domain=a.test", "given=anon; Domain=a.test"] {
        jar.accept(&untrusted("http://img.a.test/"), header.as_bytes(), false, at(0));
    }
    let mut request = request("http://a.test/");
    request.secret_headers.insert("cookie", "given=1".parse().unwrap());
    assert_eq!(jar.sent_with(&request, 0), "id=login");
}

#[test]
fn a_renewal_is_saved_only_once_it_adds_a_tenth_of_the_cookies_life() {
    let mut jar = Jar::default();
    let is_saved = |second: &u64| {
        jar.unsaved = Some(Vec::new());
        jar.accept(&request("http://a.test/"), b"id=1; Max-Age=1000", false, at(*second));
        jar.accept(&request("http://a.test/"), b"session=1", false, at(*second));
        jar.unsaved != Some(Vec::new())
    };
    assert_eq!(Vec::from_iter((0..250).filter(is_saved)), [0, 101, 202]);
}
