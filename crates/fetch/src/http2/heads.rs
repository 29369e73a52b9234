//! Between HTTP/2's fields and the heads of HTTP/1.1, in which archives keep them.

use bytes::Bytes;
use http::header::HOST;
use http::response::Parts;
use http::{HeaderMap, Request, Uri};

use crate::{Error, ErrorKind};

/// HTTP/2 names the host in `:authority`, which hyper takes from the URI.
pub(super) fn move_host_into_uri(message: &mut Request<String>) -> Result<(), Error> {
    let host = message.headers_mut().remove(HOST);
    let mut uri = Uri::builder().scheme("https").authority(host.as_ref().map_or(&[][..], |it| it.as_bytes()));
    if let Some(target) = message.uri().path_and_query() {
        uri = uri.path_and_query(target.clone());
    }
    *message.uri_mut() = uri
        .build()
        .map_err(|cause| Error::new(ErrorKind::BadUrl, format!("the URL cannot be sent: {cause}")))?;
    Ok(())
}

pub(super) fn of_request(message: &Request<String>) -> Vec<u8> {
    let target = message.uri().path_and_query().map_or("/", |it| it.as_str());
    write(&[message.method().as_str(), target, "HTTP/1.1"], message.headers())
}

pub(super) fn of_response(parts: &Parts) -> Bytes {
    let reason = parts.status.canonical_reason().unwrap_or("Unknown");
    write(&["HTTP/1.1", parts.status.as_str(), reason], &parts.headers).into()
}

fn write(first_line: &[&str], headers: &HeaderMap) -> Vec<u8> {
    let mut head = first_line.join(" ").into_bytes();
    head.reserve(64 * headers.len());
    for (name, value) in headers {
        [b"\r\n", name.as_str().as_bytes(), b": ", value.as_bytes()]
            .iter()
            .for_each(|part| head.extend_from_slice(part));
    }
    head.extend_from_slice(b"\r\n\r\n");
    head
}
