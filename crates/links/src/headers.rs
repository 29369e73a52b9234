//! The links of `Link` and `Refresh` headers, which are read as the tags that say the same.

use crate::header_values::{parameter, split};
use crate::values;

/// A copy has no headers, and of a `Link` header's relations it needs only these.
const RELATIONS: [&str; 8] =
    ["stylesheet", "preload", "modulepreload", "prefetch", "icon", "manifest", "next", "prev"];
const ATTRIBUTES: [&str; 7] = ["rel", "as", "type", "media", "title", "imagesrcset", "referrerpolicy"];

/// What the `Link` and `Refresh` headers of an answer say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HeaderLinks {
    markup: String,
}

impl HeaderLinks {
    /// Takes the lines of each of the two headers.
    pub fn new<'a>(
        link: impl IntoIterator<Item = &'a [u8]>,
        refresh: impl IntoIterator<Item = &'a [u8]>,
    ) -> Self {
        let mut markup = String::new();
        for line in link.into_iter().map(String::from_utf8_lossy) {
            let mut rest = &*line;
            // A comma inside the brackets belongs to the URL.
            while let Some((url, after)) = rest.split_once('<').and_then(|(_, it)| it.split_once('>')) {
                let parameters = split(after, ',').next().unwrap_or_default();
                markup.extend(link_tag(url, parameters));
                rest = &after[parameters.len()..];
            }
        }
        for line in
            refresh.into_iter().map(String::from_utf8_lossy).filter(|it| values::in_refresh(it).is_some())
        {
            markup += &format!("<meta http-equiv=\"refresh\"{}/>", attribute("content", &line));
        }
        Self { markup }
    }

    /// The tags that say the same, in ASCII; empty if there are none.
    pub fn markup(&self) -> &str {
        &self.markup
    }
}

fn link_tag(url: &str, parameters: &str) -> Option<String> {
    let relations = parameter(parameters, "rel")?.to_ascii_lowercase();
    // With an anchor, the link is another document's.
    let counts =
        relations.split_ascii_whitespace().any(|it| RELATIONS.contains(&it) || it.ends_with("-icon"))
            && parameter(parameters, "anchor").is_none();
    let attributes =
        ATTRIBUTES.iter().filter_map(|name| Some(attribute(name, &parameter(parameters, name)?)));
    counts.then(|| format!("<link{}{}/>", attribute("href", url), attributes.collect::<String>()))
}

fn attribute(name: &str, value: &str) -> String {
    let escape = |c: char| match c {
        ' '..='~' if !"\"&<>".contains(c) => c.to_string(),
        _ if c.is_control() => " ".into(),
        _ => format!("&#{};", u32::from(c)),
    };
    format!(" {name}=\"{}\"", value.chars().map(escape).collect::<String>())
}
