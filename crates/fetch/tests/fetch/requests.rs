//! What is sent, and what is kept of it.

use frontier_fetch::ErrorKind;

use super::*;

#[tokio::test]
async fn the_captured_request_is_the_one_that_the_server_got() {
    let site = serving(Reply::redirect("/never"));
    let mut request = request(&site.url("/a?b#c"));
    request.headers.insert("accept", "text/html".parse().unwrap());
    let client = client_with(|config| config.user_agent = "testbot/1".into());
    let exchange = send(&client, request).await.unwrap();
    let expected = format!(
        "GET /a?b HTTP/1.1\r\nHost: {}\r\nUser-Agent: testbot/1\r\nAccept: text/html\r\n\
        Accept-Encoding: gzip, deflate, br\r\n\r\n",
        site.address()
    );
    assert_eq!(exchange.request_head, expected);
    assert_eq!(Vec::from_iter(site.hits().into_iter().map(|hit| hit.head)), [expected]);
    assert_eq!((exchange.status.as_u16(), exchange.address), (302, Some(site.address().ip())));
}

#[tokio::test]
async fn any_target_goes_out_as_the_url_spells_it() {
    let (site, client) = (Site::start(), client());
    let odd = (1..=0xff_u8).map(char::from).filter(|c| *c != '#').map(|c| format!("/a{c}b?c{c}d"));
    for target in odd.chain(["//a", "/a?", "/?a", "/%7e%zz", "/*"].map(String::from)) {
        let exchange = get(&client, &site.url(&target)).await.unwrap();
        assert_eq!(site.hits().last().unwrap().target, exchange.url[url::Position::BeforePath..]);
    }
}

#[tokio::test]
async fn secrets_reach_the_server_and_nothing_else() {
    let site = serving(Reply::text("ok").header("Set-Cookie", "session=hunter5;\r\n hunter6; Path=/"));
    let mut request = request(&site.url("/").replace("//", "//me:hunter0@"));
    request.secret_headers.insert("x-token", "hunter1".parse().unwrap());
    request.secret_headers.append("x-token", "hunter2".parse().unwrap());
    request.secret_headers.insert("authorization", "Basic hunter3".parse().unwrap());
    request.secret_headers.insert("cookie", "a=hunter4".parse().unwrap());
    let client = client();
    let exchange = send(&client, request.clone()).await.unwrap();
    // The session stands for the login from now on.
    let later = get(&client, &site.url("/")).await.unwrap();
    let hits = site.hits();
    assert!((0..5).all(|number| hits[0].head.contains(&format!("hunter{number}")) == (number > 0)));
    assert_eq!(hits[1].header("cookie"), Some("session=hunter5"));

    site.fallback(|_| Reply::raw("hunter7 is not HTTP"));
    let error = send(&client, request.clone()).await.unwrap_err();
    let shown =
        format!("{:?}", (exchange.request_head, exchange.response_head, later, error, request, client));
    assert!(!shown.contains("hunter") && shown.contains("session=REDACTED"), "{shown}");
}

#[tokio::test]
async fn a_url_that_cannot_be_sent_makes_no_request() {
    let (site, client) = (Site::start(), client());
    let other = site.sibling();
    let route = client.route(&site.url("/").parse().unwrap(), Reach::Any).await.unwrap();
    for result in [
        client.fetch(route, request(&other.url("/"))).await,
        get(&client, &site.url("/").replace("http", "ftp")).await,
        get(&client, &site.url(&"/x".repeat(40_000))).await,
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::BadUrl);
    }
    assert!(site.hits().is_empty() && other.hits().is_empty());
}

#[tokio::test]
async fn settings_are_checked() {
    assert_says(&try_client(|config| config.user_agent = "a\r\nB: c".into()).unwrap_err(), "user agent");
    assert_says(&try_client(|config| config.timeout = Duration::ZERO).unwrap_err(), "timeout");
    assert_says(&try_client(|config| config.limit_rate = Some(0)).unwrap_err(), "rate limit");
    let boundless = client_with(|config| {
        (config.timeout, config.stall_timeout) = (Duration::MAX, Duration::MAX);
        (config.max_sockets, config.limit_rate) = (usize::MAX, Some(u64::MAX));
    });
    assert_eq!(text(&get(&boundless, &serving(Reply::text("ok")).url("/")).await.unwrap()), "ok");
}

#[tokio::test]
async fn an_echoed_secret_is_redacted_but_a_redirect_can_still_be_followed() {
    let reply = Reply::redirect("/next?key=key-of-the-request")
        .header("ETag", "\"key-of-the-client\"")
        .header("Set-Cookie", "id=new-session; Path=/")
        .header("X-Session", "new-session");
    let site = serving(reply);
    let client = client_with(|config| {
        config.redacted_headers.insert("x-other", "key-of-the-client".parse().unwrap());
    });
    let mut request = request(&site.url("/"));
    request.secret_headers.insert("x-key", "key-of-the-request".parse().unwrap());
    let exchange = send(&client, request).await.unwrap();
    let head = String::from_utf8_lossy(&exchange.response_head);
    assert!(
        head.matches("REDACTED").count() == 4 && !head.contains("key-of") && !head.contains("new-"),
        "{head}"
    );
    assert_eq!(exchange.headers["location"], "/next?key=key-of-the-request");
    assert_eq!(exchange.headers["etag"], "\"REDACTED\"");
    assert!(!site.hits()[0].head.contains("key-of-the-client"));
}
