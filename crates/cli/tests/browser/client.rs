//! An HTTP client that sends exactly what it is told.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::support::{Running, wait_until};

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: Vec<u8>,
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

/// A server, by its address and port.
pub(crate) struct Client(pub(crate) String);

impl Client {
    /// Waits until `process` names its URL, on the standard output (0) or error (1).
    pub(crate) fn announced_by(process: &mut Running, stream: usize) -> Self {
        let mut address = None;
        wait_until("it names its URL", || {
            assert!(!process.has_ended(), "{:?}", process.output());
            let text = &process.output()[stream];
            address = text.split_once("http://").and_then(|(_, rest)| Some(rest.split_once('/')?.0.into()));
            address.is_some()
        });
        Self(address.unwrap())
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.0)
    }

    pub(crate) fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.0).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream
    }

    pub(crate) fn get(&self, target: &str) -> Answer {
        self.ask("GET", target, "Accept-Encoding: gzip\r\n")
    }

    /// Each of `headers` ends with CRLF.
    pub(crate) fn ask(&self, method: &str, target: &str, headers: &str) -> Answer {
        self.send(&format!("{method} {target} HTTP/1.1\r\nHost: {}\r\n{headers}", self.0))
    }

    /// Sends a head that lacks only its end.
    pub(crate) fn send(&self, head: &str) -> Answer {
        let mut stream = self.connect();
        let mut bytes = Vec::new();
        stream.write_all(format!("{head}Connection: close\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let (head, body) = split(&bytes, "\r\n\r\n");
        let mut answer = Answer { status: head[9..12].parse().unwrap(), head, body: body.into() };
        if answer.header("transfer-encoding") == Some("chunked") {
            answer.body = unchunked(body);
        }
        answer
    }

    /// Both of our servers must pass this. `path` has something to read.
    pub(crate) fn assert_guarded(&self, path: &str) {
        let port = self.0.rsplit(':').next().unwrap();
        let called = |host: &str| self.send(&format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n")).status;
        for host in ["localhost", "127.0.0.1", "[::1]"] {
            assert_eq!([called(host), called(&format!("{host}:{port}"))], [200, 200], "{host}");
        }
        for host in ["site.test", "localhost.site.test", "127.0.0.1.site.test", "0.0.0.0", ""] {
            assert_eq!([called(host), called(&format!("{host}:{port}"))], [403, 403], "{host}");
        }
        assert_eq!(self.send(&format!("GET {path} HTTP/1.0\r\n")).status, 403);
        assert_eq!(self.get(&format!("http://site.test{path}")).status, 403);

        for method in ["POST", "PUT", "DELETE", "OPTIONS"] {
            let refusal = self.ask(method, path, "");
            assert_eq!((refusal.status, refusal.header("allow")), (405, Some("GET, HEAD")));
        }
        let head = self.ask("HEAD", path, "");
        assert_eq!((head.status, head.body.len()), (200, 0));
    }
}

fn split<'a>(bytes: &'a [u8], mark: &str) -> (String, &'a [u8]) {
    let at = bytes.windows(mark.len()).position(|window| window == mark.as_bytes()).expect("a whole answer");
    (String::from_utf8_lossy(&bytes[..at]).into_owned(), &bytes[at + mark.len()..])
}

fn unchunked(mut chunks: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    loop {
        let (size, rest) = split(chunks, "\r\n");
        let size @ 1.. = usize::from_str_radix(&size, 16).unwrap() else { return body };
        body.extend(&rest[..size]);
        chunks = &rest[size + 2..];
    }
}
