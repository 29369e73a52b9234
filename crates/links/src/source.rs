//! A body with what is needed to read it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use url::Url;

use crate::film::{dash, hls};
use crate::html::Markup;
use crate::tags::Syntax;
use crate::visit::{Base, Visitor};
use crate::{Environment, Format, charset, css, format, json, script};

/// A document to [`find`](crate::find) or [`rewrite`](crate::rewrite) URLs in.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    pub(crate) format: Format,
    pub(crate) syntax: Syntax,
    pub(crate) body: &'a [u8],
    /// The body, in an encoding that agrees with ASCII.
    pub(crate) text: Cow<'a, [u8]>,
    pub(crate) encoding: &'static Encoding,
    /// Whether a mark, the header or the document itself names the charset.
    pub(crate) is_labelled: bool,
    pub(crate) base: Base,
    pub(crate) environment: &'a Environment,
}

static NO_ENVIRONMENT: Environment =
    Environment { base: None, charset: None, imports: Vec::new(), renditions: None };

impl<'a> Source<'a> {
    /// Takes a body with its content coding undone, the URL that finally answered, and its `Content-Type`.
    ///
    /// The charset comes from a byte order mark, else the header, else the document's own declaration. With none
    /// of them it is guessed from the bytes, as browsers guess it.
    pub fn new(format: Format, body: &'a [u8], url: &Url, content_type: Option<&str>) -> Self {
        Self::loaded_in(&NO_ENVIRONMENT, format, body, url, content_type)
    }

    /// As [`Source::new`], for a file that a page loads. `environment` is what [`find`](crate::find) gave for that page.
    pub fn loaded_in(
        environment: &'a Environment,
        format: Format,
        body: &'a [u8],
        url: &Url,
        content_type: Option<&str>,
    ) -> Self {
        let is_xml = format == Format::Xml || format::is_xml(content_type, body);
        let syntax = if is_xml { Syntax::Xml } else { Syntax::Html };
        let named = Encoding::for_bom(body)
            .map(|(encoding, _)| encoding)
            .or_else(|| charset::in_content_type(content_type?))
            .or_else(|| charset::declared(format, syntax, body));
        let inherited = || Encoding::for_label_no_replacement(environment.charset.as_ref()?.as_bytes());
        let stated = match format {
            Format::Html | Format::Xml => named.unwrap_or_else(|| charset::guess(body, url)),
            Format::Css | Format::Script => (named.or_else(|| str::from_utf8(body).is_ok().then_some(UTF_8)))
                .or_else(inherited)
                .unwrap_or_else(|| charset::guess(body, url)),
            _ => UTF_8,
        };
        let (text, encoding) = if stated.is_ascii_compatible() {
            (Cow::Borrowed(body), stated)
        } else {
            // The mark overrides whatever the document goes on to declare.
            (Cow::Owned(format!("\u{feff}{}", stated.decode(body).0).into_bytes()), UTF_8)
        };
        let base = Base::new(url.clone(), stated.output_encoding());
        Source { format, syntax, body, text, encoding, is_labelled: named.is_some(), base, environment }
    }

    /// Shows the document to `visitor`. Returns the new text if the visitor replaced anything.
    pub(crate) fn walk<V: Visitor>(&self, visitor: &mut V) -> Option<Vec<u8>> {
        let Self { format, syntax, encoding, ref base, environment, .. } = *self;
        let text = &*self.text;
        let page = environment.base.clone().map(|url| Base::new(url, encoding));
        let decoded = || encoding.decode_without_bom_handling(text).0;
        let new = match format {
            Format::Html | Format::Xml => {
                let page_base = page.as_ref().filter(|_| format == Format::Xml);
                return Markup { text, format, syntax, encoding, own_base: base, page_base }.walk(visitor);
            }
            Format::Css => return css::walk_bytes(text, encoding, base, visitor),
            Format::Script if script::may_name_urls(text, visitor) => {
                let page = page.as_ref().unwrap_or(base);
                script::walk(
                    &decoded(),
                    script::Context { file: Some(base), page, imports: &environment.imports },
                    visitor,
                )
            }
            Format::Script => None,
            Format::Hls => hls::walk(&decoded(), base, environment.renditions.as_ref(), visitor),
            Format::Dash => dash::walk(&decoded(), base, visitor),
            Format::Manifest => json::walk_manifest(&decoded(), base, visitor),
        };
        new.map(|text| encoding.encode(&text).0.into_owned())
    }
}
