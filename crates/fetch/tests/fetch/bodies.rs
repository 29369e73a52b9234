//! Framing, limits and spooling.

use std::io::Read;
use std::sync::Arc;

use frontier_fetch::{Cut, ErrorKind};

use super::*;

fn chunks(body: &str) -> Reply {
    Reply::raw(format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{body}"))
}

#[tokio::test]
async fn framing_is_removed() {
    for reply in [
        Reply::text("one\ntwo").chunked(2),
        Reply::text("one\ntwo").chunked(3).header("Content-Length", 1),
        Reply::text("one\ntwo and more").header("Content-Length", 7),
        Reply::raw("HTTP/1.0 200 OK\r\n\r\none\ntwo"),
        chunks("4\none\n\n3\ntwo\n0\n\n"),
        chunks("4\none\n\n3\ntwo\n0\n\n").dripping(Duration::ZERO),
        chunks("007 ;a=b\r\none\ntwo\r\n0\r\nTrailer: c\r\n\r\n"),
        chunks("7\r\none\ntwo\r\n0\r\n"),
        chunks("7\r\none\ntwo\r\n0\r\n").then_stall(),
        chunks("7\r\none\ntwo\r\n0\r\n<!-- junk\r-->"),
        chunks(&format!("7\r\none\ntwo\r\n0\r\n{}", "A: b\r\n".repeat(20_000))).then_stall(),
    ] {
        let exchange = answered_with(reply.clone()).await.unwrap();
        assert_eq!((&*text(&exchange), exchange.cut), ("one\ntwo", None), "{reply:?}");
    }
}

#[tokio::test]
async fn what_came_before_a_break_is_kept() {
    for reply in [
        Reply::text("ok").header("Content-Length", 3).then_close(),
        Reply::text("ok").header("Content-Length", u64::MAX / 100).then_reset(),
        Reply::raw("HTTP/1.0 200 OK\r\n\r\nok").then_reset(),
        chunks("2\r\nok\r\n"),
        chunks("9\r\nok"),
        chunks("2\r\nokay\r\n0\r\n\r\n"),
        chunks("2\r\nok\r\nzz\r\n"),
        chunks("2\r\nok\r\nfffffffffffffffff\r\n"),
        chunks(&format!("2\r\nok\r\n{}", "0".repeat(5000))).then_stall(),
        chunks(&format!("2\r\nok\r\n1{}", " ".repeat(5000))).then_stall(),
        chunks("2\r\nok\r\n0"),
        chunks("2\r\nok\r\n\r\n\r\n"),
    ] {
        let exchange = answered_with(reply.clone()).await.unwrap();
        assert_eq!((&*text(&exchange), exchange.cut), ("ok", Some(Cut::Disconnect)), "{reply:.200?}");
    }
}

#[tokio::test]
async fn some_statuses_have_no_body_whatever_they_announce() {
    for status in [204, 304] {
        let exchange = answered_with(Reply::status(status).header("Content-Length", 10)).await.unwrap();
        assert_eq!((exchange.body.len(), exchange.cut), (0, None));
    }
}

#[tokio::test]
async fn a_body_is_cut_only_past_its_limit() {
    let of = |length| Reply::text("x".repeat(length));
    for (reply, cut) in [
        (of(100_000), None),
        (of(100_000).chunked(1000), None),
        (of(100_001), Some(Cut::Length)),
        (of(100_001).chunked(1000), Some(Cut::Length)),
        (Reply::endless(), Some(Cut::Length)),
    ] {
        let site = serving(reply);
        let mut request = request(&site.url("/"));
        request.max_body = 100_000;
        let exchange = send(&client(), request).await.unwrap();
        assert_eq!((exchange.body.len(), exchange.cut), (100_000, cut));
    }
}

#[tokio::test]
async fn a_body_that_stalls_or_drips_is_cut() {
    let client = client_with(|config| config.stall_timeout = BRIEF);
    for reply in [
        Reply::text("<").header("Content-Length", 2).then_stall(),
        Reply::text("<").repeated(u64::MAX).chunked(1).dripping(BRIEF / 20),
    ] {
        let exchange = get(&client, &serving(reply).url("/")).await.unwrap();
        assert_eq!((exchange.cut, &text(&exchange)[..1]), (Some(Cut::Time), "<"));
    }
}

#[tokio::test]
async fn a_steady_body_outlasts_the_stall_timeout_but_not_the_whole_one() {
    let steady = Reply::text("x".repeat(500)).chunked(500).dripping(BRIEF / 20);
    let patient = client_with(|config| config.stall_timeout = BRIEF);
    assert_eq!(get(&patient, &serving(steady.clone().repeated(30)).url("/")).await.unwrap().cut, None);

    let hasty = client_with(|config| config.timeout = BRIEF);
    for reply in [steady.repeated(u64::MAX), Reply::endless().chunked(1)] {
        assert_eq!(get(&hasty, &serving(reply).url("/")).await.unwrap().cut, Some(Cut::Time));
    }
}

#[tokio::test]
async fn a_stream_is_sampled_and_a_download_is_not() {
    let slow = |media_type| Reply::bytes(media_type, vec![0; 1600]).chunked(1600).dripping(BRIEF / 5);
    let fast = |media_type| Reply::bytes(media_type, vec![0; 1 << 20]).chunked(1 << 20);
    let cut = async |reply| answered_with(reply).await.unwrap().cut;
    let streams = tokio::join!(
        cut(slow("audio/mpeg").repeated(u64::MAX)),
        cut(Reply::raw("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n").then_stall()),
        cut(Reply::raw("ICY 200 OK\r\nicy-name: FM\r\n\r\nsound").then_stall()),
        cut(fast("multipart/x-mixed-replace").repeated(u64::MAX)),
    );
    assert_eq!(<[_; 4]>::from(streams), [Some(Cut::Stream); 4]);
    let downloads = tokio::join!(cut(slow("video/mp4").repeated(50)), cut(fast("audio/mpeg").repeated(12)));
    assert_eq!(downloads, (None, None));
}

#[tokio::test]
async fn waiting_for_the_rate_limit_is_no_stall() {
    let client = client_with(|config| (config.stall_timeout, config.limit_rate) = (BRIEF, Some(100_000)));
    let site = serving(Reply::text("x".repeat(130_000)));
    let began = std::time::Instant::now();
    assert_eq!(get(&client, &site.url("/")).await.unwrap().cut, None);
    assert!(began.elapsed() > Duration::from_secs(1));
}

#[tokio::test]
async fn an_unwanted_body_is_not_read() {
    let site = serving(Reply::endless().header("Content-Type", "video/mp4"));
    let mut request = request(&site.url("/"));
    request.wanted = Some(Arc::new(|_, headers| headers["content-type"] != "video/mp4"));
    let exchange = send(&client(), request).await.unwrap();
    assert_eq!((exchange.body.len(), exchange.cut), (0, Some(Cut::Unwanted)));
}

#[tokio::test]
async fn a_large_body_goes_to_an_unnamed_file_that_readers_share() {
    let spool = tempfile::tempdir().unwrap();
    let client = client_with(|config| config.spool_dir = spool.path().into());
    let mut piece = vec![0; 100_003];
    fastrand::Rng::with_seed(2).fill(&mut piece);
    let reply = Reply::bytes("video/mp4", piece.clone()).repeated(50);
    for reply in [reply.clone(), reply.chunked(7777)] {
        let body = get(&client, &serving(reply).url("/")).await.unwrap().body;
        assert!(body.as_bytes().is_none());
        let (mut first, mut start, mut all) = (body.reader(), [0; 10], Vec::new());
        first.read_exact(&mut start[..5]).unwrap();
        body.reader().read_to_end(&mut all).unwrap();
        first.read_exact(&mut start[5..]).unwrap();
        assert!(all == piece.repeat(50) && start == piece[..10]);
    }
    assert_eq!(spool.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn live_bodies_share_a_memory_budget() {
    let (site, client) = (serving(Reply::text("x".repeat(1 << 20)).repeated(4)), client());
    site.set("/small", Reply::text("small"));
    let mut bodies = Vec::new();
    for _ in 0..12 {
        bodies.push(get(&client, &site.url("/")).await.unwrap().body);
    }
    assert_eq!(bodies.iter().filter(|body| body.as_bytes().is_some()).count(), 9);
    assert!(get(&client, &site.url("/small")).await.unwrap().body.as_bytes().is_some());
    bodies.clear();
    assert!(get(&client, &site.url("/")).await.unwrap().body.as_bytes().is_some());
}

#[tokio::test]
async fn a_spool_that_cannot_be_written_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let client = client_with(|config| config.spool_dir = file.path().join("spool"));
    let error = get(&client, &serving(Reply::endless()).url("/")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Disk);
    assert_says(&error, file.path().to_str().unwrap());
}

#[tokio::test]
async fn a_206_is_whole_only_if_it_has_all_of_the_file() {
    for (range, cut) in [
        ("bytes 0-2/3", None),
        ("bytes 0-2/4", Some(Cut::Part)),
        ("bytes 1-3/4", Some(Cut::Part)),
        ("bytes 0-3/4", Some(Cut::Part)),
        ("bytes 0-2/*", Some(Cut::Part)),
        ("", Some(Cut::Part)),
    ] {
        let reply = Reply::text("abc").with_status(206).header("Content-Range", range);
        assert_eq!(answered_with(reply).await.unwrap().cut, cut, "{range}");
    }
}
