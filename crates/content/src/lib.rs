#![doc = include_str!("../README.md")]

// A module imports only from those above it.
mod parse;
mod shadow;
mod tree;

mod boilerplate;
mod language;
mod metadata;

mod main_content;
mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};

use frontier_links::{Format, Source};
use serde::Serialize;
use url::Url;

use crate::metadata::Metadata;
use crate::parse::TooComplex;

/// The most bytes of a body that are read, and of the content that is made of it.
pub const MAX_BYTES: usize = 32 << 20;

/// What to make of a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The whole page, decoded from its charset.
    Html,
    /// The main content, with no markup.
    Text,
    /// The main content in CommonMark, with GitHub's tables.
    Markdown,
}

/// A page's content, and what the page says of itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Content {
    /// The content in the form that was asked for. It is empty if the page shows no text.
    #[serde(rename = "content")]
    pub text: String,
    /// Its language, as ISO 639-1 names it.
    pub language: Option<&'static str>,
    /// Its author or authors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The day that it was published, as `2030-01-31`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// The URL that it names as its canonical one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canonical: Option<String>,
    /// The page is too large or too deeply nested to be analysed, so its text and its Markdown are all of its text.
    #[serde(skip)]
    pub is_too_complex: bool,
    /// Only the first [`MAX_BYTES`] of the body were read.
    #[serde(skip)]
    pub is_cut: bool,
}

/// The body of an answer, with its content coding undone.
#[derive(Debug, Clone, Copy)]
pub struct Body<'a> {
    bytes: &'a [u8],
    url: &'a Url,
    content_type: Option<&'a str>,
    content_language: Option<&'a str>,
}

/// Whether a body of this media type, given in lower case and without parameters, can have content.
pub fn may_have_content(media_type: Option<&str>) -> bool {
    media_type.is_none_or(|name| is_plain_type(name) || matches!(name, "text/html" | "application/xhtml+xml"))
}

fn is_plain_type(media_type: &str) -> bool {
    matches!(media_type, "text/plain" | "text/markdown" | "text/x-markdown")
}

/// Whether the URL names a Markdown file, which many servers send as `application/octet-stream`.
pub fn names_markdown(url: &Url) -> bool {
    url.path()
        .rsplit_once('.')
        .is_some_and(|(_, end)| ["md", "markdown"].iter().any(|it| end.eq_ignore_ascii_case(it)))
}

impl<'a> Body<'a> {
    /// Takes the bytes, the URL that answered, and its `Content-Type`.
    pub fn new(bytes: &'a [u8], url: &'a Url, content_type: Option<&'a str>) -> Self {
        Self { bytes, url, content_type, content_language: None }
    }

    /// Adds the `Content-Language` header, which counts if the page names no language itself.
    #[must_use]
    pub fn content_language(self, content_language: Option<&'a str>) -> Self {
        Self { content_language, ..self }
    }

    /// The content of an HTML page. Plain text and Markdown come as they are, in every form. `None` for anything else.
    pub fn content(&self, form: Form) -> Option<Content> {
        let stated = self.content_type.and_then(|it| it.split([';', ',']).next()?.split_whitespace().next());
        let media_type = stated.map(str::to_ascii_lowercase);
        let media_type = media_type.as_deref();
        let content = match Format::of(self.content_type, self.url, self.bytes) {
            Some(Format::Html) if may_have_content(media_type) => self.of_html(form),
            None if media_type.is_some_and(is_plain_type) || names_markdown(self.url) => {
                let text = self.text()?;
                Content { language: language::of(&text, self.content_language), text, ..Content::default() }
            }
            _ => return None,
        };
        Some(Content { is_cut: self.bytes.len() > MAX_BYTES, ..content })
    }

    /// The whole body, of any type, decoded from its charset. `None` if it is binary.
    pub fn text(&self) -> Option<String> {
        // Of the formats, only a script has no way to declare a charset.
        let format = Format::of(self.content_type, self.url, self.bytes).unwrap_or(Format::Script);
        let text = self.source(format).decoded().into_owned();
        (frontier_links::binary_type(self.bytes).is_none() && !text.contains('\0')).then_some(text)
    }

    fn source(&self, format: Format) -> Source<'a> {
        Source::new(format, &self.bytes[..self.bytes.len().min(MAX_BYTES)], self.url, self.content_type)
    }

    fn of_html(&self, form: Form) -> Content {
        let source = self.source(Format::Html);
        let html = source.decoded();
        // The parser and the scorer are not ours, and one page must not end an export.
        let analysed =
            catch_unwind(AssertUnwindSafe(|| self.analyse(&html, form))).unwrap_or(Err(TooComplex));
        let content = analysed.unwrap_or_else(|TooComplex| {
            let lines = source.plain_text();
            Content {
                language: language::of(&lines, self.content_language),
                text: write::plain(&lines, form == Form::Markdown),
                is_too_complex: form != Form::Html,
                ..Content::default()
            }
        });
        if form == Form::Html { Content { text: html.into_owned(), ..content } } else { content }
    }

    fn analyse(&self, html: &str, form: Form) -> Result<Content, TooComplex> {
        let is_xml = self.content_type.is_some_and(|it| it.to_ascii_lowercase().contains("xhtml"));
        let document = parse::document(html, is_xml)?;
        let metadata = Metadata::of(&document, self.url);
        let write = |nodes: &[_]| write::content(nodes, &metadata.base, self.url, form == Form::Markdown);

        boilerplate::remove_unseen(&document);
        let mut written = write(&main_content::select(&document, metadata.is_article))?;
        if written.text.is_empty() {
            let whole = parse::document(html, is_xml)?;
            boilerplate::remove_unseen(&whole);
            written =
                write::content(whole.body().as_slice(), &metadata.base, self.url, form == Form::Markdown)?;
        }
        let Metadata { language, author, date, canonical, .. } = metadata;
        let language = language::of(&written.prose, language.as_deref().or(self.content_language));
        Ok(Content { text: written.text, language, author, date, canonical, ..Content::default() })
    }
}
