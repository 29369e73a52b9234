//! Cookies from sites and from the user's file.

use frontier_fetch::ConfigError;

use super::*;

fn load(client: &Client, content: impl AsRef<[u8]>) -> Result<usize, ConfigError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    client.load_cookies(file.path())
}

async fn sent(client: &Client, site: &Site, path: &str) -> Option<String> {
    get(client, &site.url(path)).await.unwrap();
    site.hits().last().unwrap().header("cookie").map(String::from)
}

#[tokio::test]
async fn a_sites_cookies_go_back_unless_turned_off() {
    let site = serving(Reply::redirect("/").header("Set-Cookie", "a=1").header("Set-Cookie", "b=2"));
    for (site_cookies, expected) in [(true, Some("a=1; b=2")), (false, None)] {
        let client = client_with(|config| config.site_cookies = site_cookies);
        assert_eq!(sent(&client, &site, "/").await, None);
        assert_eq!(sent(&client, &site, "/").await.as_deref(), expected);
    }
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let site = Site::start();
    let (host, address) = (site.address().ip(), site.address());
    let clean = format!(
        "# Netscape HTTP Cookie File\n\n{host}\tFALSE\t/\tFALSE\t0\ta\t1\n\
        #HttpOnly_{address}\tFALSE\t/\tFALSE\t99999999999\tb\tx=é\n\
        {host}\tFALSE\t/\tFALSE\t0\tempty\t\n\
        {host}\tFALSE\t/\tFALSE\t1\texpired\t1\n\
        {host}\tFALSE\t/\tTRUE\t0\tsecure\t1\n\
        {host}\tFALSE\t/other\tFALSE\t0\tpath\t1\n\
        .other.test\tTRUE\t/\tFALSE\t0\tforeign\t1\n"
    );
    for content in [
        clean.clone().into_bytes(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', "\t\t\n").into(),
        clean.replace('\t', "    ").into(),
        clean.replace("FALSE", "false").into(),
        format!("\u{feff}{clean}").into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let client = client();
        assert_eq!(load(&client, &content).unwrap(), 6, "{}", content.escape_ascii());
        assert_eq!(sent(&client, &site, "/").await.unwrap(), "a=1; b=x=é; empty=");
    }
}

#[tokio::test]
async fn the_users_cookies_can_be_held_back_and_are_never_captured() {
    let (site, client) = (serving(Reply::text("ok").header("Set-Cookie", "a=hunter3")), client());
    load(&client, format!("{}\tFALSE\t/\tFALSE\t0\ta\thunter2", site.address().ip())).unwrap();
    let exchange = get(&client, &site.url("/")).await.unwrap();
    assert!(!format!("{exchange:?}").contains("hunter"), "{exchange:?}");

    let mut request = request(&site.url("/"));
    request.user_cookies = false;
    send(&client, request).await.unwrap();
    assert_eq!(Vec::from_iter(site.hits().iter().map(|hit| hit.header("cookie"))), [Some("a=hunter2"), None]);
}

#[tokio::test]
async fn a_bad_line_is_named_but_not_shown_and_nothing_is_loaded() {
    let (site, client) = (Site::start(), client());
    let good = format!("{}\tFALSE\t/\tFALSE\t0\ta\t1", site.address().ip());
    for (line, cause) in [
        ("session=hunter2", "line 3 needs 7 fields"),
        ("a.test\tperhaps\t/\tFALSE\t0\tn\thunter2", "line 3 needs TRUE or FALSE as its second"),
        ("a.test\tTRUE\t/\t\t0\tn\thunter2", "line 3 needs TRUE or FALSE as its fourth"),
        ("a.test\tTRUE\t/\tFALSE\tsoon\tn\thunter2", "line 3 needs an expiry"),
        ("http://a.test/\tTRUE\t/\tFALSE\t0\tn\thunter2", "line 3 needs a host name"),
        ("a.test\tTRUE\t/\tFALSE\t0\tn\thunter2\0", "line 3 has a control character"),
    ] {
        let error = load(&client, format!("# comment\r\n{good}\r\n{line}\r\n")).unwrap_err();
        assert_says(&error, cause);
        assert!(!error.to_string().contains("hunter2"));
    }
    assert_says(&load(&client, "[{\"name\": \"a\"}]").unwrap_err(), "JSON");
    assert_says(&load(&client, "# comment\n").unwrap_err(), "no cookies");
    assert_says(&load(&client, format!("{good}\n").repeat(10_001)).unwrap_err(), "10,000 cookies");
    assert_says(&client.load_cookies("no-such-file.txt".as_ref()).unwrap_err(), "no-such-file.txt");
    assert_eq!(sent(&client, &site, "/").await, None);
}

/// A site that sets the cookie in each request's query.
fn setting_site() -> Site {
    let site = Site::start();
    site.fallback(|hit| match hit.target.split_once('?') {
        Some((_, cookie)) => Reply::text("ok").header("Set-Cookie", cookie),
        None => Reply::text("ok"),
    });
    site
}

async fn restored(path: &std::path::Path, site: &Site) -> String {
    let client = client();
    client.store_cookies(path).unwrap();
    sent(&client, site, "/").await.unwrap_or_default()
}

#[tokio::test]
async fn saved_cookies_come_back_in_order_wherever_the_file_was_cut() {
    let (site, client, folder) = (setting_site(), client(), tempfile::tempdir().unwrap());
    let path = folder.path().join("cookies");
    let mut store = client.store_cookies(&path).unwrap();
    store.save().unwrap();
    assert!(!path.exists());
    let mut states = Vec::new();
    for cookie in ["a=1", "b=%41;Max-Age=9999", "c=3;Path=/other", "a=2", "d=4", "b=;Max-Age=0"] {
        get(&client, &site.url(&format!("/?{cookie}"))).await.unwrap();
        store.save().unwrap();
        states.push((std::fs::read(&path).unwrap(), sent(&client, &site, "/").await.unwrap()));
    }
    assert_eq!((states[3].1.as_str(), states[5].1.as_str()), ("a=2; b=%41", "a=2; d=4"));
    for ((before, cookies), (after, _)) in states.iter().zip(&states[1..]) {
        assert!(after.starts_with(before), "a change is appended");
        for end in [before.len(), before.len() + 9, after.len() - 2] {
            std::fs::write(&path, [&after[..end], &[0; 20]].concat()).unwrap();
            assert_eq!(&restored(&path, &site).await, cookies);
        }
    }

    let next = super::client();
    let mut store = next.store_cookies(&path).unwrap();
    get(&next, &site.url("/?e=5")).await.unwrap();
    store.save().unwrap();
    assert_eq!(restored(&path, &site).await, "a=2; b=%41; d=4; e=5");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);

    std::fs::write(&path, "frontier cookies, format 2\n").unwrap();
    assert_says(&super::client().store_cookies(&path).unwrap_err(), "newer version");
}

#[tokio::test]
async fn the_file_stays_small_however_often_a_cookie_changes() {
    let (site, client, folder) = (setting_site(), client(), tempfile::tempdir().unwrap());
    let mut store = client.store_cookies(&folder.path().join("cookies")).unwrap();
    for number in 0..600 {
        get(&client, &site.url(&format!("/?a={number:04000}"))).await.unwrap();
        if number % 20 == 19 {
            store.save().unwrap();
            assert!(store.path().metadata().unwrap().len() < 1_100_000);
        }
    }
    assert_eq!(restored(store.path(), &site).await, format!("a={:04000}", 599));
}

#[tokio::test]
async fn no_cookie_that_went_with_a_secret_is_saved() {
    let (open, closed, mine) = (setting_site(), setting_site(), setting_site());
    let (client, folder) = (client(), tempfile::tempdir().unwrap());
    load(&client, format!("{}\tFALSE\t/\tFALSE\t0\tid\thunter1", mine.address().ip())).unwrap();
    let mut store = client.store_cookies(&folder.path().join("cookies")).unwrap();
    for url in [open.url("/?a=1"), closed.url("/?early=hunter2"), mine.url("/?b=hunter3")] {
        get(&client, &url).await.unwrap();
    }
    store.save().unwrap();
    let mut login = request(&closed.url("/?session=hunter4"));
    login.secret_headers.insert("x-key", "k".parse().unwrap());
    send(&client, login).await.unwrap();
    get(&client, &closed.url("/?later=hunter5")).await.unwrap();
    store.save().unwrap();

    for (site, cookies) in [(&open, "a=1"), (&closed, ""), (&mine, "")] {
        assert_eq!(restored(store.path(), site).await, cookies);
    }
    store.compact().unwrap();
    assert!(!std::fs::read_to_string(store.path()).unwrap().contains("hunter"));
}
