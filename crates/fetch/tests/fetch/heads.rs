//! Answers that go wrong before their body.

use frontier_fetch::ErrorKind;

use super::*;

#[tokio::test]
async fn sloppy_heads_are_read_and_kept_as_they_came() {
    for head in [
        "HTTP/1.1 200 OK\r\nx-CASE:  kept \r\nA: b\r\nContent-Length: 2\r\n\r\n",
        "HTTP/1.1 200 OK\nA: b\nContent-Length: 2\n\n",
        "HTTP/1.1 200\r\nA: b\r\n\r\n",
        "http/1.0  200OK\r\nA: b\r\n\r\n",
        "HTTP/2 200 \u{1}trés bien\r\nA: b\r\n\r\n",
        "HTTP/1.1 200 OK\r\nA : b\r\nContent-Length : 2\r\n\r\n",
        "HTTP/1.1 200 OK\r\n junk\r\nWarning in line 3\r\n: none\r\nbad name: 1\r\nA: b\r\n\r\n",
        "HTTP/1.1 200 OK\r\nA:\r\n\tb\r\n\r\n",
        "HTTP/1.1 200 OK\r\nB: nul\0 and \r in it\r\nA: b\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 2, 2\r\nA: b\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: -1\r\nA: b\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999999\r\nA: b\r\n\r\n",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: identity\r\nContent-Length: 2\r\nA: b\r\n\r\n",
    ] {
        let whole = Reply::raw(format!("{head}ok"));
        for reply in [whole.clone(), whole.dripping(Duration::ZERO)] {
            let exchange = answered_with(reply).await.unwrap_or_else(|error| panic!("{head:?}: {error}"));
            assert_eq!(
                (exchange.status.as_u16(), exchange.cut, &*text(&exchange)),
                (200, None, "ok"),
                "{head:?}"
            );
            assert_eq!(exchange.headers.get("a").map(|value| value.as_bytes()), Some(&b"b"[..]), "{head:?}");
            assert_eq!(exchange.response_head, head);
        }
    }
}

#[tokio::test]
async fn interim_answers_and_stray_bytes_are_not_part_of_the_head() {
    let head = "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n";
    for before in
        ["\r\n", "\u{feff}", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n"]
    {
        let exchange = answered_with(Reply::raw(format!("{before}{head}"))).await.unwrap();
        assert_eq!((exchange.status.as_u16(), exchange.response_head), (404, head.into()));
    }
}

#[tokio::test]
async fn a_switch_of_protocols_ends_the_connection() {
    let site = serving(Reply::raw("HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n").then_keep());
    let client = client();
    for _ in 0..2 {
        assert_eq!(get(&client, &site.url("/")).await.unwrap().status, 101);
    }
    assert_eq!(connections(&site), [0, 1]);
}

#[tokio::test]
async fn large_heads_are_read_up_to_the_limits() {
    let many = (0..1000).fold(Reply::text("ok"), |reply, number| reply.header("X", number));
    assert_eq!(answered_with(many).await.unwrap().headers.get_all("x").iter().count(), 1000);
    let long = Reply::text("ok").header("X", "y".repeat(250_000));
    assert_eq!(answered_with(long).await.unwrap().headers["x"].len(), 250_000);
}

#[tokio::test]
async fn broken_heads_are_errors_that_name_their_cause() {
    for (reply, cause) in [
        (Reply::hang_up(), "without an answer"),
        (Reply::reset(), "broke before an answer"),
        (Reply::raw("<html>no head at all</html>"), "not HTTP"),
        (Reply::raw("HTTP/1.1 abc\r\n\r\n"), "not HTTP"),
        (Reply::raw("HTTP/1.1 2000 OK\r\n\r\n"), "not HTTP"),
        (Reply::raw("HTTP/1.1 200 OK\r\nContent-Le"), "middle of the answer's head"),
        (Reply::raw("HTTP/1.1 100 Continue\r\n\r\n"), "middle of the answer's head"),
        (Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok"), "malformed"),
        (Reply::raw(format!("HTTP/1.1 200 OK\r\n{}\r\n", "A: b\r\n".repeat(2000))), "malformed"),
        (Reply::raw("HTTP/1.1 200 OK\r\n").repeated(u64::MAX), "over 256 KiB"),
        (Reply::raw("HTTP/1.1 102 Processing\r\n\r\n").repeated(u64::MAX), "over 256 KiB"),
    ] {
        let error = answered_with(reply).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Exchange, "{error}");
        assert_says(&error, cause);
    }
}

#[tokio::test]
async fn a_head_that_is_silent_or_drips_times_out() {
    let client = client_with(|config| config.stall_timeout = BRIEF);
    for reply in [Reply::silent(), Reply::raw("HTTP/1.1 200 OK\r\n").repeated(u64::MAX).dripping(BRIEF / 20)]
    {
        assert_says(&get(&client, &serving(reply).url("/")).await.unwrap_err(), "timed out");
    }
}

#[tokio::test]
async fn no_damage_to_an_answer_panics_or_hangs() {
    let sound = b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nSet-Cookie: a=b; Expires=Thu, 01 Jan 2099 00:00:00 GMT\r\n\
        Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nok\r\n0\r\nT: u\r\n\r\n";
    let (site, client, mut random) = (Site::start(), client(), fastrand::Rng::with_seed(1));
    for _ in 0..500 {
        let mut answer = sound.to_vec();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..answer.len());
            let end = answer.len().min(at + random.usize(..4));
            answer.splice(at..end, random.choice(*b"\r\n\0 \t:;=09f\xff"));
        }
        site.set("/", Reply::raw(answer.clone()));
        match get(&client, &site.url("/")).await {
            Ok(exchange) => assert!(memchr::memmem::find(&answer, &exchange.response_head).is_some()),
            Err(error) => assert!(
                matches!(error.kind(), ErrorKind::Exchange | ErrorKind::Stale)
                    && !error.to_string().contains("timed out"),
                "{error}: {}",
                answer.escape_ascii()
            ),
        }
    }
}
