//! A body with what is needed to read it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use url::Url;

use crate::tags::Syntax;
use crate::visit::{Base, Visitor};
use crate::{Format, charset, css, format, html};

/// A document to [`find`](crate::find) or [`rewrite`](crate::rewrite) URLs in.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    pub(crate) format: Format,
    pub(crate) syntax: Syntax,
    /// The body, in an encoding that agrees with ASCII.
    pub(crate) text: Cow<'a, [u8]>,
    pub(crate) encoding: &'static Encoding,
    /// A style sheet that names no charset and is not UTF-8 has that of its page, in a copy too.
    pub(crate) inherits_encoding: bool,
    pub(crate) base: Base,
}

impl<'a> Source<'a> {
    /// Takes a body with its content coding undone, the URL that finally answered, and its `Content-Type`.
    ///
    /// The charset comes from a byte order mark, else the header, else the document's own declaration. With none
    /// of them it is UTF-8 if the body is valid as that, else windows-1252.
    pub fn new(format: Format, body: &'a [u8], url: &Url, content_type: Option<&str>) -> Self {
        let syntax = if format::is_xml(content_type, body) { Syntax::Xml } else { Syntax::Html };
        let named = Encoding::for_bom(body)
            .map(|(encoding, _)| encoding)
            .or_else(|| charset::in_content_type(content_type?.as_bytes()))
            .or_else(|| charset::declared(format, syntax, body));
        let stated = named.unwrap_or_else(|| charset::guess(body));
        let inherits_encoding = format == Format::Css && named.is_none() && stated != UTF_8;
        let (text, encoding) = if stated.is_ascii_compatible() {
            (Cow::Borrowed(body), stated)
        } else {
            // The mark overrides whatever the document goes on to declare.
            (Cow::Owned(format!("\u{feff}{}", stated.decode(body).0).into_bytes()), UTF_8)
        };
        Source {
            format,
            syntax,
            text,
            encoding,
            inherits_encoding,
            base: Base::new(url.clone(), stated.output_encoding()),
        }
    }

    /// Shows the document to `visitor`. Returns the new text if the visitor replaced anything.
    pub(crate) fn walk<V: Visitor>(&self, visitor: &mut V) -> Option<Vec<u8>> {
        match self.format {
            Format::Html => html::walk(&self.text, self.syntax, self.encoding, &self.base, visitor),
            Format::Css => css::walk_bytes(&self.text, self.encoding, &self.base, visitor),
            Format::Script => {
                visitor.script(&self.text, self.encoding, &self.base);
                None
            }
        }
    }
}
