//! A URL with its varying parts blanked by `*`.

use url::{Position, Url};

use crate::fingerprint::is_date_name;

/// The longest shape that is kept, which bounds a host's memory.
const MAX_SHAPE_CHARS: usize = 160;

pub(super) fn site(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

pub(super) fn pairs(url: &Url) -> impl Iterator<Item = &str> {
    url.query().into_iter().flat_map(|query| query.split('&')).filter(|pair| !pair.is_empty())
}

fn segments(url: &Url) -> impl Iterator<Item = &str> {
    url.path().split('/').skip(1)
}

pub(super) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether a segment of a path may be a session's id or a timestamp.
pub(super) fn has_token(segment: &str) -> bool {
    let is_token = |piece: &str| match piece.bytes().filter(u8::is_ascii_digit).count() {
        0 => piece.len() >= 20,
        digits => piece.len() >= 8 + usize::from(digits == piece.len()),
    };
    segment.len() >= 8 && segment.split(|c: char| !c.is_ascii_alphanumeric()).any(is_token)
}

fn push_blanked(shape: &mut String, segment: &str) {
    let (segment, parameters) = segment.split_once(';').map_or((segment, ""), |(start, _)| (start, "*"));
    shape.push('/');
    if has_token(segment) || is_date_name(segment) {
        return shape.push('*');
    }
    for character in segment.chars().chain(parameters.chars()) {
        match character {
            '0'..='9' | '*' if shape.ends_with('*') => {}
            '0'..='9' => shape.push('*'),
            other => shape.push(other),
        }
    }
}

fn cut(mut shape: String) -> String {
    // A URL is ASCII, so any place is a character's boundary.
    if shape.len() > MAX_SHAPE_CHARS {
        shape.truncate(MAX_SHAPE_CHARS);
        shape.push('*');
    }
    shape
}

/// The site and the path, without numbers, tokens and the names of months.
pub(super) fn of_path(url: &Url) -> String {
    let mut shape = site(url).to_owned();
    segments(url).for_each(|segment| push_blanked(&mut shape, segment));
    cut(shape)
}

/// [`of_path`], and whether there is a query.
pub(super) fn of_url(url: &Url) -> String {
    of_path(url) + if url.query().is_some() { "?*" } else { "" }
}

/// The names in a query, in no order. Beside a date its words count too, since they choose a day's or a month's view.
pub(super) fn of_query(url: &Url) -> u64 {
    let values = || pairs(url).filter_map(|pair| Some(pair.split_once('=')?.1));
    let has_year = values().any(|value| value.split(|c: char| !c.is_ascii_digit()).any(|it| it.len() == 4));
    let part = |pair: &str| match pair.split_once('=') {
        Some((_, value)) if has_year && !has_digit(value) && !is_date_name(value) => super::hash(pair),
        Some((name, value)) => super::hash(name) ^ value.matches('-').count().min(2) as u64,
        None => 0,
    };
    pairs(url).map(part).fold(0, u64::wrapping_add)
}

/// The path with every segment blanked but the first of several.
pub(super) fn of_siblings(url: &Url) -> String {
    let mut shape = site(url).to_owned();
    let is_top = segments(url).filter(|segment| !segment.is_empty()).count() < 2;
    for (index, segment) in segments(url).enumerate() {
        let is_kept = segment.is_empty() || (index == 0 && !is_top);
        push_blanked(&mut shape, if is_kept { segment } else { "*" });
    }
    cut(shape)
}

/// All that begins with the same first segment.
pub(super) fn of_section(url: &Url) -> String {
    let mut shape = site(url).to_owned();
    push_blanked(&mut shape, segments(url).next().unwrap_or_default());
    cut(shape.trim_end_matches('*').to_owned() + "*")
}

/// All in the same folder.
pub(super) fn of_folder(url: &Url) -> String {
    let folder = url.path().rsplit_once('/').unwrap_or_default().0;
    cut(format!("{}{folder}/*", site(url)))
}

/// Whether `link` is `page` with a further parameter.
pub(super) fn refines(page: &Url, link: &Url) -> bool {
    link.path() == page.path() && pairs(link).count() > pairs(page).count()
}

/// Whether `link` lies below `page`, or below its folder, under a name that is no number.
pub(super) fn descends(page: &Url, link: &Url) -> bool {
    let folder = page.path().rsplit_once('/').unwrap_or_default().0;
    let depth = |url| segments(url).filter(|segment| !segment.is_empty()).count();
    let name = crate::fingerprint::file_name(link);
    link.path().starts_with(folder)
        && depth(link) > depth(page)
        && !name.bytes().all(|it| it.is_ascii_digit())
}

/// Whether a URL, with or without its query, has this shape. A `*` stands for any text, and the scheme is ignored.
pub fn has_shape(url: &Url, shape: &str) -> bool {
    let shape = shape.strip_prefix("https://").or(shape.strip_prefix("http://")).unwrap_or(shape);
    let start = if shape.starts_with('/') { Position::BeforePath } else { Position::BeforeHost };
    [Position::AfterQuery, Position::AfterPath].into_iter().any(|end| matches(&url[start..end], shape))
}

fn matches(text: &str, shape: &str) -> bool {
    let Some((start, rest)) = shape.split_once('*') else { return text == shape };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_has_each_of_its_shapes_and_no_other() {
        let long = "/x".repeat(200);
        for path in
            ["/", "/cal/2026/march/05", "/s/0f3a9c77d1/a;v=2/b?x=1", "/shop?a=1", "/post-7/", "/7", &long]
        {
            let url = Url::parse(&format!("https://a.org:81{path}")).unwrap();
            for shape in [of_path, of_url, of_siblings, of_section, of_folder].map(|of| of(&url)) {
                assert!(has_shape(&url, &shape), "{url} {shape}");
                assert!(!has_shape(&url, &shape.replace("a.org", "b.org")), "{url} {shape}");
            }
        }
        let url = Url::parse("http://a.org/cal/2026/march/d05?view=1").unwrap();
        assert_eq!(of_url(&url), "a.org/cal/*/*/d*?*");
        assert!(has_shape(&url, "/cal/*") && has_shape(&url, "*") && !has_shape(&url, "/cal/*/may/*"));
    }
}
