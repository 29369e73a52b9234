//! Ways for a server to misbehave, each with what the crawl log must say about it.

use std::time::Duration;

use frontier_testweb::{Hit, Reply};

pub(crate) struct Misbehaviour {
    pub(crate) name: &'static str,
    pub(crate) reply: Reply,
    /// Part of the URL's last line in the crawl log.
    pub(crate) logged: &'static str,
}

fn case((name, reply, logged): (&'static str, Reply, &'static str)) -> Misbehaviour {
    Misbehaviour { name, reply, logged }
}

fn head(rest: impl AsRef<str>) -> Reply {
    Reply::raw(format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{}", rest.as_ref()))
}

/// Answers that hold their connection for as long as the client lets them.
pub(crate) fn slow() -> Vec<Misbehaviour> {
    let pause = Duration::from_millis(200);
    let cases = [
        ("silence", Reply::silent(), "timed out"),
        ("a dripping head", head("A: b\r\n".repeat(9999)).dripping(pause), "timed out"),
        ("a dripping body", Reply::html(" ").repeated(1 << 19).dripping(pause), "truncated-time"),
        ("a stalled body", head("Content-Length: 99\r\n\r\n<p>").then_stall(), "truncated-time"),
        ("a slow stream", Reply::endless().chunked(999).dripping(pause), "truncated-time"),
    ];
    cases.map(case).into()
}

/// Answers that never come to a proper end.
pub(crate) fn broken() -> Vec<Misbehaviour> {
    let chunks = |body: &str| head(format!("Transfer-Encoding: chunked\r\n\r\n{body}"));
    let cases = [
        ("a hang-up", Reply::hang_up(), "closed"),
        ("a reset", Reply::reset(), "reset"),
        ("another protocol", Reply::raw("SSH-2.0-Server\r\n\r\n"), "not HTTP"),
        ("a huge header", head(format!("A: {}\r\n\r\n", "a".repeat(1 << 20))), "head"),
        ("countless headers", head("A: b\r\n".repeat(20_000) + "\r\n"), "head"),
        ("endless interim answers", Reply::raw("HTTP/1.1 100 Continue\r\n\r\n").repeated(u64::MAX), "head"),
        ("a bad status", Reply::raw("HTTP/1.1 2x0 OK\r\n\r\n"), "not HTTP"),
        ("two lengths", head("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"), "content-length"),
        ("a length that is too long", head("Content-Length: 99\r\n\r\n<p>"), "truncated-disconnect"),
        ("a bad chunk size", chunks("3\r\n<p>\r\nzz\r\n"), "truncated-disconnect"),
        ("an overflowing chunk size", chunks("3\r\n<p>\r\nfffffffffffffffff\r\n"), "truncated-disconnect"),
        ("no last chunk", chunks("3\r\n<p>\r\n"), "truncated-disconnect"),
    ];
    cases.map(case).into()
}

/// Answers that are, or become, `size` bytes or more, which must be past `--max-body`.
pub(crate) fn large(size: usize) -> Vec<Misbehaviour> {
    let bomb = Reply::html(" ".repeat(size)).gzip();
    let cases = [
        ("an endless body", Reply::endless(), "truncated-length"),
        ("a huge length", Reply::html(" ".repeat(1 << 16)).repeated(1 << 40), "truncated-length"),
        ("a bomb in a bomb", bomb.clone().gzip(), "truncated-length"),
        ("a bomb", bomb, "truncated-length"),
    ];
    cases.map(case).into()
}

/// Answers that are whole, and wrong in another way.
pub(crate) fn odd() -> Vec<Misbehaviour> {
    let cases = [
        ("false gzip", Reply::html("<p>not at all packed").header("Content-Encoding", "gzip"), "undecodable"),
        ("a length that is too short", Reply::html("<p>more").header("Content-Length", 3), "\"size\":3"),
        ("deep nesting", Reply::html(format!("<title>Deep</title>{}", "<div>".repeat(150_000))), "Deep"),
        ("a sloppy status line", Reply::raw("\u{feff}http/1  200OK\r\n\r\n<p>"), "\"status\":200"),
        ("an unknown status", Reply::raw("HTTP/1.1\t999\r\n\r\n"), "\"status\":999"),
        ("a redirect to itself", Reply::redirect("/"), "20 redirects"),
        ("a redirect to a file", Reply::redirect("file:///nothing"), "file:"),
    ];
    cases.map(case).into()
}

pub(crate) fn links(count: usize) -> Reply {
    Reply::page((0..count).map(|number| format!("/{number}")))
}

/// A sitemap of `size` bytes, packed small, that lists one page again and again.
pub(crate) fn sitemap_bomb(size: usize) -> Reply {
    let entry = format!("<url><loc>/listed</loc></url>{}", " ".repeat(1000));
    Reply::bytes("text/xml", format!("<urlset>{}</urlset>", entry.repeat(size / entry.len()))).gzip()
}

/// The number after the last `/` of a request, plus one.
pub(crate) fn successor(hit: &Hit) -> u32 {
    hit.target.rsplit('/').next().unwrap().parse().unwrap_or(0) + 1
}
