use std::time::Duration;

use super::parse::MAX_AGE;
use super::*;

const NOW: Duration = Duration::from_secs(1_800_000_000);

impl Jar {
    fn set(&mut self, url: &str, header: impl AsRef<[u8]>) {
        self.accept(&url.parse().unwrap(), header.as_ref(), false, SystemTime::UNIX_EPOCH + NOW);
    }

    fn sent_after(&mut self, seconds: u64, url: &str) -> String {
        let now = SystemTime::UNIX_EPOCH + NOW + Duration::from_secs(seconds);
        let sent = self.header(&url.parse().unwrap(), true, now);
        sent.map(|sent| String::from_utf8(sent.value).unwrap()).unwrap_or_default()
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
    assert!(sent.starts_with("c20=1;") && sent.ends_with("c199=1"), "{sent}");

    let large = format!("n={}", "v".repeat(4000));
    for number in 0..4500 {
        jar.set(&format!("http://h{number}.test/"), &large);
    }
    let held: usize = jar.sites.values().map(|site| site.load().1).sum();
    assert!(held == jar.bytes && held <= MAX_JAR_BYTES);
    assert_eq!((jar.sent("http://h0.test/"), jar.sent("http://h4499.test/")), (String::new(), large));
}
