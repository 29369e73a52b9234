//! The table of where URLs occur in markup.

use crate::LinkKind::{Asset, Frame, Page};
use crate::tags::{Tag, lower_case};
use crate::visit::Role::{self, Follow, Mention};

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
}

/// Looks up an attribute of `tag`, given in lower case.
#[inline]
pub(crate) fn holds(tag: &Tag, attribute: &[u8]) -> Option<Holds> {
    use Holds::{Css, Html, MaybeUrl, Refresh, Srcset, Url};

    Some(match (attribute, lower_case(tag.name, &mut [0; _])) {
        (b"href" | b"xlink:href", b"a" | b"area") => Url(Follow(Page)),
        (b"href", b"link") => Url(link_role(tag)?),
        (b"content", b"meta") if tag.has("http-equiv", "refresh") => Refresh,
        (b"src" | b"data-src" | b"data-lazy-src", b"iframe" | b"frame") => Url(Follow(Frame)),
        (b"srcdoc", b"iframe") => Html,

        (b"src", b"img" | b"image" | b"script" | b"embed" | b"bgsound" | b"amp-img")
        | (b"src", b"video" | b"audio" | b"source" | b"track")
        | (b"data-src", b"img" | b"video" | b"audio" | b"source")
        | (b"poster", b"video")
        | (b"data", b"object")
        | (b"background", b"body" | b"table" | b"thead" | b"tbody" | b"tfoot" | b"tr" | b"td" | b"th")
        | (b"href", b"?xml-stylesheet") => Url(Follow(Asset)),
        (b"src", b"input") if tag.has("type", "image") => Url(Follow(Asset)),
        (b"value", b"param") if ["movie", "src", "url"].iter().any(|name| tag.has("name", name)) => {
            Url(Follow(Asset))
        }
        (b"srcset", b"img" | b"source" | b"amp-img") | (b"imagesrcset", b"link") => Srcset,
        (b"style", _) => Css,

        // SVG
        (b"href" | b"xlink:href", b"use" | b"image" | b"feimage" | b"script" | b"pattern" | b"filter")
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

/// `<link>` by its relations. One that loads something outweighs the others, as in `alternate stylesheet`.
fn link_role(tag: &Tag) -> Option<Role> {
    let mut role = Some(Follow(Page));
    for relation in tag.value("rel").unwrap_or_default().split(u8::is_ascii_whitespace) {
        match relation.to_ascii_lowercase().as_slice() {
            b"stylesheet" | b"preload" | b"modulepreload" | b"manifest" | b"image_src" => {
                return Some(Follow(Asset));
            }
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
