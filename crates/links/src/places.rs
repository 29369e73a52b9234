//! The table of where URLs occur in markup.

use crate::Destination::{Download, Manifest, Preview, Script, Style};
use crate::LinkKind::{Asset, Frame, Page};
use crate::ReferrerPolicy;
use crate::tags::{Tag, lower_case};
use crate::visit::Role::{self, As, Follow, Mention};

/// What an attribute's value holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Holds {
    Url(Role),
    /// A URL or `url(...)` for lazy loaders, but a flag or a word for other scripts.
    MaybeUrl,
    Srcset,
    Refresh,
    Css,
    Html,
    SecurityPolicy,
}

const PREVIEWS: [&str; 5] =
    ["og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src"];

/// Looks up an attribute of `tag`, given in lower case.
#[inline]
pub(crate) fn holds(tag: &Tag, attribute: &[u8]) -> Option<Holds> {
    use Holds::{Css, Html, MaybeUrl, Refresh, SecurityPolicy, Srcset, Url};

    Some(match (attribute, lower_case(tag.name, &mut [0; _])) {
        (b"href", b"a" | b"area") if tag.attributes.len() > 1 && offers_file(tag) => Url(As(Download)),
        (b"href" | b"xlink:href", b"a" | b"area") => Url(Follow(Page)),
        (b"href", b"link") => Url(link_role(tag)?),
        (b"content", b"meta") if tag.has("http-equiv", "refresh") => Refresh,
        (b"content", b"meta") if tag.has("http-equiv", "content-security-policy") => SecurityPolicy,
        (b"content", b"meta") if is_preview(tag) => Url(As(Preview)),
        (b"src" | b"href" | b"xlink:href", b"script") => Url(As(Script)),
        (b"href", b"?xml-stylesheet") => Url(As(Style)),
        (b"src" | b"data-src" | b"data-lazy-src", b"iframe" | b"frame") => Url(Follow(Frame)),
        (b"srcdoc", b"iframe") => Html,

        (b"src", b"img" | b"image" | b"embed" | b"bgsound" | b"amp-img")
        | (b"src", b"video" | b"audio" | b"source" | b"track")
        | (b"data-src", b"img" | b"video" | b"audio" | b"source")
        | (b"poster", b"video")
        | (b"data", b"object")
        | (b"background", b"body" | b"table" | b"thead" | b"tbody" | b"tfoot" | b"tr" | b"td" | b"th") => {
            Url(Follow(Asset))
        }
        (b"src", b"input") if tag.has("type", "image") => Url(Follow(Asset)),
        (b"value", b"param") if ["movie", "src", "url"].iter().any(|name| tag.has("name", name)) => {
            Url(Follow(Asset))
        }
        (b"srcset", b"img" | b"source" | b"amp-img") | (b"imagesrcset", b"link") => Srcset,
        (b"style", _) => Css,

        // SVG
        (b"href" | b"xlink:href", b"use" | b"image" | b"feimage" | b"pattern" | b"filter")
        | (b"href" | b"xlink:href", b"textpath" | b"mpath" | b"lineargradient" | b"radialgradient") => {
            Url(Follow(Asset))
        }
        (b"fill" | b"stroke" | b"filter" | b"mask" | b"clip-path" | b"cursor", _)
        | (b"marker-start" | b"marker-mid" | b"marker-end", _)
            if tag.foreign =>
        {
            Css
        }

        // Lazy loading
        (b"data-srcset" | b"data-lazy-srcset" | b"data-original-set" | b"data-bgset", _) => Srcset,
        (b"data-src" | b"data-lazy-src" | b"data-original" | b"data-original-src" | b"data-lazy", _)
        | (b"data-lazyload" | b"data-echo" | b"data-poster" | b"data-bg" | b"data-bg-image", _)
        | (b"data-background" | b"data-background-image", _) => MaybeUrl,

        (b"action", b"form")
        | (b"formaction", b"button" | b"input")
        | (b"cite", b"blockquote" | b"q" | b"ins" | b"del")
        | (b"longdesc", b"img" | b"iframe" | b"frame") => Url(Mention),

        _ => return None,
    })
}

/// Looks up an attribute in RSS or Atom. `is_based` says that an `xml:base` is in force, which a copy loses.
pub(crate) fn holds_in_feed(tag: &Tag, attribute: &[u8], is_based: bool) -> Option<Holds> {
    Some(Holds::Url(match (attribute, tag.name) {
        (b"url" | b"rdf:resource", b"enclosure") | (b"url", b"thumbnail") | (b"href", b"image") => {
            Follow(Asset)
        }
        // Media RSS also names players and pages so.
        (b"url", b"content") if !tag.has("type", "text/html") => Follow(Asset),
        (b"href", b"link") if tag.has("rel", "enclosure") => Follow(Asset),
        (b"href", b"link") | (b"src", b"content") if is_based => Mention,
        _ => return None,
    }))
}

/// The role of an element of a feed whose text is a URL.
pub(crate) fn text_in_feed(tag: &Tag, is_based: bool) -> Option<Role> {
    match tag.name {
        b"url" | b"icon" | b"logo" => Some(Follow(Asset)),
        b"link" if is_based => Some(Mention),
        _ => None,
    }
}

/// Looks up an attribute of one of XSLT's own elements.
pub(crate) fn holds_in_xslt(tag: &Tag, attribute: &[u8]) -> Option<Holds> {
    matches!((attribute, tag.name), (b"href", b"import" | b"include")).then_some(Holds::Url(As(Style)))
}

/// The element's own policy for the `Referer` of what it names.
#[inline]
pub(crate) fn referrer_policy(tag: &Tag) -> Option<ReferrerPolicy> {
    match tag.attributes.len() {
        ..2 => None,
        _ if tag.has_word("rel", "noreferrer") && !tag.is("link") => Some(ReferrerPolicy::NoReferrer),
        _ => ReferrerPolicy::named(tag.value("referrerpolicy")?),
    }
}

fn offers_file(tag: &Tag) -> bool {
    let is_file = |kind: &[u8]| {
        [&b"image/"[..], b"audio/", b"video/", b"application/pdf"].iter().any(|start| kind.starts_with(start))
    };
    tag.attribute("download").is_some() || tag.value("type").is_some_and(is_file)
}

fn is_preview(tag: &Tag) -> bool {
    let is_named_so = |name: &[u8]| PREVIEWS.iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes()));
    ["property", "name"].iter().filter_map(|attribute| tag.value(attribute)).any(is_named_so)
}

/// `<link>` by its relations. One that loads something outweighs the others, as in `alternate stylesheet`.
fn link_role(tag: &Tag) -> Option<Role> {
    let mut role = Some(Follow(Page));
    for relation in tag.value("rel").unwrap_or_default().split(u8::is_ascii_whitespace) {
        match relation.to_ascii_lowercase().as_slice() {
            b"stylesheet" => return Some(As(Style)),
            b"modulepreload" => return Some(As(Script)),
            b"manifest" => return Some(As(Manifest)),
            b"preload" | b"prefetch" if tag.has("as", "style") => return Some(As(Style)),
            b"preload" | b"prefetch" if tag.has("as", "script") => return Some(As(Script)),
            b"preload" | b"image_src" => return Some(Follow(Asset)),
            b"enclosure" => return Some(As(Download)),
            b"prefetch" if tag.value("as").is_some() && !tag.has("as", "document") => {
                return Some(Follow(Asset));
            }
            icon if icon.ends_with(b"icon") || icon.starts_with(b"apple-touch-") => {
                return Some(Follow(Asset));
            }
            b"preconnect" | b"dns-prefetch" => role = None,
            // Endpoints for programs, and names that only look like addresses.
            b"pingback" | b"webmention" | b"edituri" | b"profile" | b"hub" => role = Some(Mention),
            name if name.starts_with(b"openid") || name.starts_with(b"schema.") => role = Some(Mention),
            _ => {}
        }
    }
    role
}
