//! HTTP/2: what is sent and kept, the limits, and the way back to HTTP/1.1.

use std::sync::atomic::{AtomicUsize, Ordering};

use frontier_fetch::{Cut, ErrorKind};
use frontier_testweb::{Authority, NameServer, frames};
use http::Version;

use super::*;

fn start(change: impl FnOnce(&mut Config)) -> (Site, Client) {
    let authority = Authority::new().http2();
    let client = client_with(|config| {
        config.ca_file = Some(authority.ca_file().into());
        change(config);
    });
    (Site::start_tls(&authority), client)
}

/// Answers streams at `path` with raw frames, and HTTP/1.1 with `otherwise`.
fn misbehave(site: &Site, path: &str, bytes: fn(u32) -> Vec<u8>, otherwise: Reply) {
    site.set_with(path, move |hit| {
        hit.stream.map_or(otherwise.clone(), |id| Reply::raw(bytes(id)).then_stall())
    });
}

/// Asks until the result is not one that may be sent again at no cost. Gives how many were.
async fn persist(client: &Client, url: &str) -> (usize, Result<Exchange, Error>) {
    for resent in 0..40 {
        match get(client, url).await {
            Err(error) if error.kind() == ErrorKind::Resend => {}
            result => return (resent, result),
        }
    }
    panic!("{url} would be sent again for ever");
}

#[tokio::test]
async fn an_exchange_is_kept_in_the_syntax_of_http1_without_its_secrets() {
    let (site, client) = start(|_| {});
    site.set("/a", Reply::text("x".repeat(20 << 20)).header("Echo", "open-sesame"));
    for _ in 0..3 {
        let mut asked = request(&site.url("/a?b#c"));
        asked.secret_headers.insert("x-key", "open-sesame".parse().unwrap());
        let exchange = send(&client, asked).await.unwrap();
        assert_eq!((exchange.version, exchange.cut, exchange.body.len()), (Version::HTTP_2, None, 20 << 20));
        let [sent, answer] =
            [&exchange.request_head, &exchange.response_head].map(|it| str::from_utf8(it).unwrap());
        assert!(sent.starts_with(&format!("GET /a?b HTTP/1.1\r\nhost: {}\r\n", site.address())), "{sent}");
        assert!(sent.ends_with("\r\n\r\n") && !sent.contains("x-key"), "{sent}");
        assert!(
            answer.starts_with("HTTP/1.1 200 OK\r\n") && answer.contains("\r\necho: REDACTED\r\n"),
            "{answer}"
        );
    }
    assert_eq!(connections(&site), [0, 0, 0]);
    let hit = &site.hits()[2];
    assert_eq!((hit.stream, hit.header("x-key")), (Some(5), Some("open-sesame")));
    assert_eq!(hit.head.matches("host: ").count(), 1);
}

#[tokio::test]
async fn it_can_be_turned_off() {
    let (site, client) = start(|config| config.http2 = false);
    assert_eq!(get(&client, &site.url("/")).await.unwrap().version, Version::HTTP_11);
}

#[tokio::test]
async fn origins_at_one_address_share_no_connection() {
    let names = NameServer::start();
    let (site, client) = start(|config| config.name_server = Some(names.address()));
    for name in ["a.test", "b.test", "a.test"] {
        names.set(name, [site.address().ip()], 60);
        get(&client, &format!("https://{name}:{}/", site.address().port())).await.unwrap();
    }
    assert_eq!(connections(&site), [0, 1, 0]);
}

#[tokio::test]
async fn a_connection_that_the_server_ends_is_replaced_at_no_cost() {
    let (site, client) = start(|_| {});
    site.set("/", Reply::text("ok").then_close());
    for _ in 0..20 {
        assert_eq!(persist(&client, &site.url("/")).await.1.unwrap().version, Version::HTTP_2);
    }
}

#[tokio::test]
async fn a_request_that_was_refused_unread_goes_again_over_http2() {
    let refusals: [fn(u32) -> Vec<u8>; 2] =
        [|id| frames::reset(id, frames::REFUSED_STREAM), |_| frames::go_away(0, frames::NO_ERROR)];
    for refusal in refusals {
        let ((site, client), count) = (start(|_| {}), AtomicUsize::new(0));
        site.set_with("/", move |hit| match count.fetch_add(1, Ordering::Relaxed) % 6 {
            5 => Reply::text("ok"),
            _ => Reply::raw(refusal(hit.stream.unwrap())).then_stall(),
        });
        for _ in 0..4 {
            let (resent, result) = persist(&client, &site.url("/")).await;
            assert_eq!((resent, result.unwrap().version), (5, Version::HTTP_2));
        }
        assert_eq!(site.hits().len(), 24);
    }
}

#[tokio::test]
async fn a_request_that_the_server_may_have_read_costs_a_try() {
    let (site, client) = start(|_| {});
    site.set_with("/gone", |hit| Reply::raw(frames::go_away(hit.stream.unwrap(), frames::NO_ERROR)));
    misbehave(&site, "/reset", |id| frames::reset(id, frames::INTERNAL_ERROR), Reply::status(500));
    for (path, cause) in [("/gone", "closed"), ("/reset", "reset the stream (INTERNAL_ERROR)")] {
        let error = get(&client, &site.url(path)).await.unwrap_err();
        assert_says(&error, cause);
        assert_eq!(error.kind(), ErrorKind::Exchange);
    }
}

#[tokio::test]
async fn a_url_whose_http2_is_broken_gets_http1_and_the_others_do_not() {
    type Frames = fn(u32) -> Vec<u8>;
    let faults: [(Frames, usize); 3] = [
        (|id| frames::reset(id, frames::HTTP_1_1_REQUIRED), 1),
        (|id| frames::head(id, 200, &[("connection", "upgrade")]), 2),
        (|id| frames::reset(id, frames::REFUSED_STREAM), 8),
    ];
    for (fault, expected) in faults {
        let (site, client) = start(|_| {});
        misbehave(&site, "/", fault, Reply::text("ok"));
        let (resent, result) = persist(&client, &site.url("/")).await;
        assert_eq!((resent, &*text(&result.unwrap())), (expected, "ok"));
        assert_eq!(get(&client, &site.url("/other")).await.unwrap().version, Version::HTTP_2);
        assert_eq!(get(&client, &site.url("/")).await.unwrap().version, Version::HTTP_11);
    }
}

#[tokio::test]
async fn an_origin_that_only_claims_http2_gets_http1() {
    let (site, client) = start(|_| {});
    misbehave(&site, "/", |_| b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec(), Reply::text("ok"));
    assert_eq!(persist(&client, &site.url("/")).await.0, 1);
    assert_eq!(get(&client, &site.url("/other")).await.unwrap().version, Version::HTTP_11);
    assert_eq!(connections(&site), [0, 1, 1]);
}

#[tokio::test]
async fn a_refusal_of_http1_is_believed_only_if_http2_fails_again() {
    let (site, client) = start(|_| {});
    let count = AtomicUsize::new(0);
    site.set_with("/passing", move |hit| match (hit.stream, count.fetch_add(1, Ordering::Relaxed)) {
        (None, _) => Reply::status(403),
        (_, 0) => Reply::raw("no frame at all").then_stall(),
        _ => Reply::text("ok"),
    });
    assert_eq!(text(&persist(&client, &site.url("/passing")).await.1.unwrap()), "ok");
    misbehave(&site, "/lasting", |id| frames::reset(id, frames::HTTP_1_1_REQUIRED), Reply::status(403));
    assert_eq!(persist(&client, &site.url("/lasting")).await.1.unwrap().status, 403);
}

#[tokio::test]
async fn a_body_is_cut_as_over_http1() {
    let (site, client) = start(|_| {});
    site.set("/endless", Reply::endless()).set("/reset", Reply::text("half").then_reset());
    site.set_with("/flood", |hit| {
        let id = hit.stream.unwrap();
        Reply::raw(
            [
                frames::head(id, 200, &[]),
                frames::data(id, b"a", false),
                frames::frame(99, 0, 0, &[0; 999]).repeat(999),
                frames::data(id, b"b", true),
            ]
            .concat(),
        )
        .then_stall()
    });
    site.set("/crumbs", Reply::text("x".repeat(90_000)).chunked(1));
    for (path, cut, size) in [
        ("/endless", Some(Cut::Length), 100_000),
        ("/flood", Some(Cut::Disconnect), 1),
        ("/crumbs", None, 90_000),
        ("/reset", Some(Cut::Disconnect), 4),
    ] {
        let mut asked = request(&site.url(path));
        asked.max_body = 100_000;
        let exchange = send(&client, asked).await.unwrap();
        assert_eq!((exchange.cut, exchange.body.len()), (cut, size), "{path}");
    }
}
