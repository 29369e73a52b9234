//! Content codings on an exchange. `frontier-coding` tests the codings themselves.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::GzEncoder;

use super::*;

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

#[tokio::test]
async fn the_body_stays_as_sent_and_is_decoded_up_to_the_limit() {
    let gzip = |data: &[u8]| all(GzEncoder::new(data, Compression::fast()));
    let sent = gzip(&gzip(b"some text"));
    let reply = Reply::bytes("text/plain", sent.clone())
        .header("Content-Encoding", "gzip")
        .header("Content-Encoding", "identity, x-gzip");
    let exchange = answered_with(reply).await.unwrap();
    assert!(exchange.is_encoded());
    assert_eq!(all(exchange.body.reader()), sent);
    assert_eq!(all(exchange.decoded(9)), b"some text");
    assert_eq!(io::read_to_string(exchange.decoded(8)).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
}

#[tokio::test]
async fn gzip_is_believed_over_a_wrong_or_missing_length() {
    use frontier_fetch::Cut::Disconnect;

    let mut text = vec![0; 200_000];
    fastrand::Rng::with_seed(3).fill(&mut text);
    let whole = all(GzEncoder::new(&text[..], Compression::fast()));
    let (no_trailer, half) = (&whole[..whole.len() - 8], &whole[..100_000]);
    let coded = "Content-Encoding: gzip\r\n";
    for (coding, length, body, cut) in [
        (coded, "Content-Length: 999999", &whole[..], None),
        (coded, "Content-Length: 50", &whole, None),
        (coded, "A: b", &whole, None),
        (coded, "A: b", no_trailer, None),
        (coded, "A: b", half, Some(Disconnect)),
        (coded, "Content-Length: 50", half, Some(Disconnect)),
        (coded, "Content-Length: 999999", no_trailer, Some(Disconnect)),
        (coded, "Content-Length: 999999", &[no_trailer, &[0; 8]].concat(), Some(Disconnect)),
        (coded, "Content-Length: 999999", &whole.repeat(2), Some(Disconnect)),
        ("", "Content-Length: 999999", &whole, Some(Disconnect)),
        ("", "A: b", no_trailer, Some(Disconnect)),
        ("", "A: b", &whole.repeat(2), None),
    ] {
        let reply =
            Reply::raw([format!("HTTP/1.1 200 OK\r\n{coding}{length}\r\n\r\n").as_bytes(), body].concat());
        let exchange = answered_with(reply).await.unwrap();
        assert_eq!((exchange.cut, exchange.body.len()), (cut, body.len() as u64), "{coding}{length}");
    }
}
