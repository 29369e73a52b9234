//! The server's requests and responses.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};

pub(crate) type Request = hyper::Request<Incoming>;
pub(crate) type Head = hyper::http::request::Parts;
pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) fn header_text<'a>(request: &'a Head, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}

pub(crate) fn whole(body: Bytes) -> UnsyncBoxBody<Bytes, io::Error> {
    Full::new(body).map_err(|never| match never {}).boxed_unsync()
}

pub(crate) fn response(status: StatusCode, media_type: &'static str, body: String) -> Response {
    let mut response = Response::new(whole(body.into()));
    *response.status_mut() = status;
    response.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    ]);
    response
}

pub(crate) fn plain(status: StatusCode, message: &str) -> Response {
    response(status, "text/plain; charset=utf-8", format!("{message}\n"))
}

/// Never a permanent one, which a browser would remember for whatever has the port next.
pub(crate) fn redirect(to: &str) -> Response {
    let mut redirect = plain(StatusCode::FOUND, to);
    redirect.headers_mut().extend(HeaderValue::try_from(to).map(|to| (header::LOCATION, to)));
    redirect
}
