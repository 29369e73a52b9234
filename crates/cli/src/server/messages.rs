//! The server's requests and responses.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};

pub(crate) type Request = hyper::Request<Incoming>;
pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) fn response(status: StatusCode, media_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::from(body).map_err(|never| match never {}).boxed_unsync());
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
