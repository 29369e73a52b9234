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
