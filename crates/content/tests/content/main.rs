//! Pages as sites write them, and what must come of each.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod facts;
mod hostile;
mod markdown;
mod selection;

use frontier_content::{Body, Content, Form};

const STORY: &str = "The river rose in the night, and by morning the meadows at the edge of the small town lay under \
                     water, as they had not since the old bridge was built. ";

fn content_of(body: impl AsRef<[u8]>, content_type: &str, form: Form) -> Option<Content> {
    let url = "https://example.org/docs/page".parse().unwrap();
    Body::new(body.as_ref(), &url, Some(content_type)).content(form)
}

fn content(html: &str) -> Content {
    content_of(html, "text/html", Form::Markdown).unwrap()
}

fn markdown(html: &str) -> String {
    content(html).text
}

fn text(html: &str) -> String {
    content_of(html, "text/html", Form::Text).unwrap().text
}
