//! Guesses the assets that a script names in its strings, and what each name resolves against.

use super::Context;
use super::literals::{Literal, literals};
use crate::LinkKind;
use crate::visit::{Base, Role, Visitor, visit_url};

const MAX_NAME_BYTES: usize = 512;

const MEDIA_ENDINGS: [&str; 18] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "woff", "woff2", "ttf", "otf", "mp4", "webm",
    "mp3", "ogg", "m3u8", "mpd",
];
/// What a bundler puts beside its scripts.
const CHUNK_ENDINGS: [&str; 2] = ["css", "wasm"];
/// These are chunks too, but also end words that are no files, like `Node.js` and `ajax.json`.
const CODE_ENDINGS: [&str; 3] = ["js", "mjs", "json"];

/// What a URL follows in markup or CSS.
const OPENINGS: [&str; 4] = ["src=", "href=", "poster=", "url("];

/// How many folders of one script its bare file names are tried in.
const MAX_FOLDERS: usize = 2;

/// The folders of markup that stops short of a file's name, as `"<img src='logos/"` does.
pub(super) fn folders(code: &str) -> Vec<&str> {
    let open_ended = literals(code).map(|literal| literal.text).filter(|text| text.ends_with('/'));
    let paths = open_ended.filter_map(|text| Some(text.rsplit_once("src=")?.1));
    let paths = paths.map(|path| path.trim_start_matches(['\\', '"', '\'']));
    paths.filter(|path| is_url_text(path)).take(MAX_FOLDERS).collect()
}

/// Shows the visitor each URL that the literal may mean.
pub(super) fn visit(literal: &Literal, folders: &[&str], context: Context, visitor: &mut impl Visitor) {
    let mut guess =
        |name: &str, base: &Base| drop(visit_url(name, Role::Follow(LinkKind::Guess), base, visitor));
    let Some(name) = whole_name(literal) else {
        return in_markup(literal.text).for_each(|name| guess(&name, context.page));
    };
    if !name.contains('/') {
        folders.iter().for_each(|folder| guess(&format!("{folder}{name}"), context.page));
    }
    let Literal { before, after, .. } = *literal;
    let is_chunk = !has_ending(&name, &MEDIA_ENDINGS);
    let is_for_page =
        is_source(before) || ["fetch(", "Worker(", ".register("].iter().any(|it| before.ends_with(it));
    let is_for_script = before.ends_with("importScripts(")
        || after.strip_prefix(',').is_some_and(|it| it.trim_ascii_start().starts_with("import.meta.url"));
    match context.file.and_then(|file| Some((file, levels_to_own_folder(&name, file)?))) {
        _ if is_for_script => guess(&name, context.own()),
        Some((file, levels)) => guess(&("../".repeat(levels) + &name), file),
        None if is_chunk && !is_for_page => {
            guess(&name, context.own());
            // Only a bundler's list writes its neighbours so.
            if !name.starts_with("./") {
                guess(&name, context.page);
            }
        }
        None => guess(&name, context.page),
    }
}

/// If the name begins with a folder of the script's path, how far above the script that folder's parent lies.
fn levels_to_own_folder(name: &str, file: &Base) -> Option<usize> {
    let (first, _) = name.split_once('/').filter(|(first, _)| !first.is_empty())?;
    let mut folders = file.url().path().rsplit('/').skip(1);
    folders.position(|folder| folder == first).map(|above| above + 1)
}

fn is_url_text(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES && text.chars().all(|c| c.is_alphanumeric() || "/.-_~%?=&:@,+#".contains(c))
}

fn has_ending(name: &str, endings: &[&str]) -> bool {
    let file = name.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    file.and_then(|file| file.rsplit_once('.')).is_some_and(|(stem, ending)| {
        !stem.is_empty() && endings.iter().any(|known| ending.eq_ignore_ascii_case(known))
    })
}

fn is_asset(name: &str, may_be_code: bool) -> bool {
    has_ending(name, &MEDIA_ENDINGS)
        || has_ending(name, &CHUNK_ENDINGS)
        || (may_be_code && has_ending(name, &CODE_ENDINGS))
}

/// The literal, if all of it reads as the URL of an asset.
fn whole_name(&Literal { text, is_whole, before, after, .. }: &Literal) -> Option<String> {
    // A piece of a longer string, or a key, as in a bundler's table of its source files.
    let is_piece = !is_whole || before.ends_with('+') || before.ends_with("+=") || after.starts_with('+');
    let is_key = after.starts_with(':') && before.ends_with(['{', ',']);
    let is_bundled = before.ends_with("require(") || before.ends_with("require__(");
    if text.len() > MAX_NAME_BYTES || is_piece || is_key || is_bundled {
        return None;
    }
    let is_loaded = (before.ends_with('(') && after.starts_with([')', ','])) || is_source(before);
    let name = is_asset(text, is_loaded || text.contains('/')).then(|| text.replace("\\/", "/"));
    name.filter(|name| is_url_text(name))
}

/// The assets of markup or CSS in a string, which may begin and end in the middle of a tag.
fn in_markup(text: &str) -> impl Iterator<Item = String> {
    let ends = memchr::memchr2_iter(b'=', b'(', text.as_bytes()).map(|at| text.split_at(at + 1));
    ends.filter(|(start, _)| OPENINGS.iter().any(|it| start.ends_with(it))).filter_map(|(_, rest)| {
        let rest = rest.trim_start_matches(['\\', '"', '\'']);
        let length = rest.bytes().take(MAX_NAME_BYTES).position(|byte| b"\"' >)".contains(&byte))?;
        let name = rest[..length].trim_end_matches('\\').replace("\\/", "/").replace("&amp;", "&");
        (is_asset(&name, true) && is_url_text(&name)).then_some(name)
    })
}

/// Whether `before` ends as `script.src =` or `url:` does.
fn is_source(before: &str) -> bool {
    let name =
        before.strip_suffix(['=', ':']).unwrap_or_default().trim_ascii_end().trim_end_matches(['"', '\'']);
    ["src", "href", "url", "Url", "URL"].iter().any(|ending| name.ends_with(ending))
}
