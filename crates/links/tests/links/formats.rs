use frontier_links::Format::{self, Css, Html, Script};

use crate::url;

#[test]
fn the_type_decides_then_the_body_then_the_name() {
    for (content_type, path, body, expected) in [
        (Some("Text/HTML; charset=utf-8"), "a.css", "", Some(Html)),
        (Some("text/html, text/html"), "a", "", Some(Html)),
        (Some("text/html charset=utf-8"), "a", "", Some(Html)),
        (Some("text/html"), "a", "GIF89a\x01\0", None),
        (Some("text/html"), "a", "%PDF-1.4", None),
        (Some("text/html"), "a", "BMW <a href=x>", Some(Html)),
        (Some("text/html"), "a", "\0\0<a href=x>", Some(Html)),
        (Some("application/xhtml+xml"), "a", "", Some(Html)),
        (Some("application/x-javascript"), "a", "", Some(Script)),
        (Some("text/plain"), "a.html", "<html>", None),
        (Some("text/plain"), "a.js", "", Some(Script)),
        (Some("image/png"), "a.html", "<html>", None),
        (Some("text/xml"), "a", "<?xml version='1.0'?><!DOCTYPE svg><svg>", Some(Html)),
        (Some("text/xml"), "a", "<?xml version='1.0'?><list><html>", None),
        (None, "a", "\u{feff}\n <!DOCTYPE html>", Some(Html)),
        (Some(""), "a", "<P>", Some(Html)),
        (Some("unknown/unknown"), "a.css", "<!-- p{}", Some(Css)),
        (None, "a.html", "words", Some(Html)),
        (None, "a.html", "\0\0", None),
        (None, "a", "words <a href=x>", None),
    ] {
        let url = url(&format!("http://s.test/{path}"));
        assert_eq!(
            Format::of(content_type, &url, body.as_bytes()),
            expected,
            "{content_type:?} {path} {body}"
        );
    }
}
