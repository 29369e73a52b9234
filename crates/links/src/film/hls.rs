//! Walks the URLs of an HLS playlist.

use std::cmp::Reverse;
use std::ops::Range;

use super::{MAX_SEGMENTS, Renditions, Variant, fits};
use crate::Destination;
use crate::header_values::split;
use crate::splice::Splice;
use crate::visit::{Base, Problem, Role, Visitor, visit_url};

/// The variants of a master playlist that are looked at, and its playlists of sound and subtitles.
const MAX_RENDITIONS: usize = 64;
/// All URLs of [`Renditions`] together, since they are stored with a job.
const MAX_CARRIED_BYTES: usize = 32 << 10;
const MAX_LINES: usize = 8 * MAX_SEGMENTS;
/// The attributes by which a variant names the groups of its companions.
const GROUPS: [&str; 3] = ["AUDIO", "SUBTITLES", "VIDEO"];
const SEGMENT: Role = Role::As(Destination::Segment);

/// A tag or a URL.
struct Line<'a> {
    /// With its line end.
    span: Range<usize>,
    /// Empty for a URL.
    tag: &'a str,
    value: &'a str,
}

impl<'a> Line<'a> {
    fn attribute(&self, name: &str) -> Option<&'a str> {
        let value =
            split(self.value, ',').find_map(|pair| pair.trim_ascii().strip_prefix(name)?.strip_prefix('='));
        value.map(|value| value.trim_matches('"'))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.attribute(name)?.parse().ok()
    }

    fn url(&self) -> Option<&'a str> {
        if self.tag.is_empty() { Some(self.value) } else { self.attribute("URI") }
    }

    fn is_companion_of(&self, variant: &Line) -> bool {
        let kind = self.attribute("TYPE").filter(|kind| self.tag == "EXT-X-MEDIA" && GROUPS.contains(kind));
        kind.and_then(|kind| variant.attribute(kind))
            .is_some_and(|group| self.attribute("GROUP-ID") == Some(group))
    }
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut at = 0;
    text.split_inclusive(['\n', '\r']).filter_map(move |written| {
        at += written.len();
        let line = written.trim_start_matches('\u{feff}').trim_ascii();
        let (tag, value) = match line.strip_prefix('#') {
            Some(tag) if tag.starts_with("EXT") => tag.split_once(':').unwrap_or((tag, "")),
            None if !line.is_empty() => ("", line),
            _ => return None,
        };
        Some(Line { span: at - written.len()..at, tag, value })
    })
}

/// `renditions` is what its master playlist has left to it, if it has one. Returns the new text if the visitor
/// replaced anything.
pub(crate) fn walk<V: Visitor>(
    text: &str,
    base: &Base,
    renditions: Option<&Renditions>,
    visitor: &mut V,
) -> Option<String> {
    let lines: Vec<Line> = lines(text).take(MAX_LINES + 1).collect();
    if V::REWRITES {
        return (lines.len() <= MAX_LINES).then(|| rewrite(text, &lines, base, visitor))?;
    }
    let found = match lines.first() {
        _ if lines.len() > MAX_LINES => Err(Problem::TooManySegments),
        Some(Line { tag: "EXTM3U", .. }) => find(&lines, base, renditions, visitor),
        _ => Err(Problem::Malformed),
    };
    let problem = found.err()?;
    visitor.problem(problem);
    if let (Some(renditions), Problem::TooLarge | Problem::Malformed) = (renditions, problem) {
        let variants = renditions.variants.iter().skip(1).cloned().collect();
        offer_best(Renditions { variants, companions: renditions.companions.clone() }, base, visitor);
    }
    None
}

fn find(
    lines: &[Line],
    base: &Base,
    renditions: Option<&Renditions>,
    visitor: &mut impl Visitor,
) -> Result<(), Problem> {
    let has = |tag| lines.iter().any(|line| line.tag == tag);
    if has("EXT-X-STREAM-INF") {
        // Masters that name masters could multiply without end.
        let own = read_master(lines, base).filter(|_| renditions.is_none()).ok_or(Problem::Malformed)?;
        for url in lines
            .iter()
            .filter(|line| line.tag.starts_with("EXT-X-SESSION-"))
            .filter_map(Line::url)
            .take(MAX_RENDITIONS)
        {
            visit_url(url, SEGMENT, base, visitor);
        }
        offer_best(own, base, visitor);
        return Ok(());
    }
    // A plain list of songs or stations.
    if renditions.is_none() && !lines.iter().any(|line| line.tag.starts_with("EXT-X-")) {
        return Ok(());
    }
    let is_segment =
        |line: &&Line| matches!(line.tag, "" | "EXT-X-MAP" | "EXT-X-KEY") && line.url().is_some();
    let durations = lines.iter().filter(|line| line.tag == "EXTINF");
    let seconds =
        durations.clone().map(|line| line.value.split(',').next()?.trim_ascii().parse::<f64>().ok());
    let seconds: f64 = seconds.sum::<Option<f64>>().filter(|it| *it >= 0.0).ok_or(Problem::Malformed)?;
    let count = lines.iter().filter(|line| line.tag.is_empty()).count();
    let variant = renditions.and_then(|it| it.variants.first());
    if count > MAX_SEGMENTS || lines.iter().filter(is_segment).count() > 2 * MAX_SEGMENTS {
        return Err(Problem::TooManySegments);
    } else if count > durations.count() {
        return Err(Problem::Malformed);
    } else if !has("EXT-X-ENDLIST")
        && !lines.iter().any(|it| (it.tag, it.value) == ("EXT-X-PLAYLIST-TYPE", "VOD"))
    {
        return Err(Problem::Live);
    } else if variant.is_some_and(|it| !fits(it.bits_per_second, seconds, visitor.max_film_bytes())) {
        return Err(Problem::TooLarge);
    }
    for (index, url) in renditions.iter().flat_map(|it| it.companions.iter().take(MAX_RENDITIONS).enumerate())
    {
        if variant.is_some_and(|it| it.companions >> index & 1 == 1) {
            visit_url(url, Role::As(Destination::Companion), base, visitor);
        }
    }
    for url in lines.iter().filter(is_segment).filter_map(Line::url) {
        visit_url(url, SEGMENT, base, visitor);
    }
    Ok(())
}

/// Each variant's tag, and the line of its URL.
fn variants<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = (&'a Line<'a>, &'a Line<'a>)> {
    let mut tag = None;
    lines.iter().filter_map(move |line| {
        tag = if line.tag == "EXT-X-STREAM-INF" { Some(line) } else { tag };
        Some((tag.take_if(|_| line.tag.is_empty())?, line))
    })
}

fn read_master(lines: &[Line], base: &Base) -> Option<Renditions> {
    let mut room = MAX_CARRIED_BYTES;
    let mut carry = |line: &Line| {
        let url = String::from(base.resolve(line.url()?)?);
        room = room.checked_sub(url.len())?;
        Some(url)
    };
    let mut best_first: Vec<_> = variants(lines).take(MAX_RENDITIONS).collect();
    best_first.sort_by_cached_key(|(tag, _)| Reverse(tag.number("BANDWIDTH")));
    let best_first: Vec<_> =
        best_first.into_iter().filter_map(|(tag, url)| Some((tag, carry(url)?))).collect();
    let media = lines.iter().filter(|line| line.tag == "EXT-X-MEDIA");
    let (media, companions): (Vec<&Line>, _) =
        media.filter_map(|it| Some((it, carry(it)?))).take(MAX_RENDITIONS).unzip();
    let variant = |(tag, url): (&Line, String)| Variant {
        url,
        bits_per_second: tag.number("AVERAGE-BANDWIDTH").or(tag.number("BANDWIDTH")).unwrap_or(0),
        companions: media
            .iter()
            .enumerate()
            .map(|(index, it)| u64::from(it.is_companion_of(tag)) << index)
            .sum(),
    };
    (!best_first.is_empty())
        .then(|| Renditions { variants: best_first.into_iter().map(variant).collect(), companions })
}

fn offer_best(renditions: Renditions, base: &Base, visitor: &mut impl Visitor) {
    if let Some(best) = renditions.variants.first() {
        visit_url(&best.url, Role::As(Destination::Variant), base, visitor);
        visitor.renditions(renditions);
    }
}

/// If the copy has any variant, the others go, or a player would switch to one that is not there.
fn rewrite(text: &str, lines: &[Line], base: &Base, visitor: &mut impl Visitor) -> Option<String> {
    let (kept, lacking): (Vec<_>, Vec<_>) = variants(lines).partition(|(_, url)| {
        visit_url(url.value, SEGMENT, base, visitor);
        visitor.take_made_local()
    });
    let mut lacking = lacking.into_iter().flat_map(|(tag, url)| [tag.span.start, url.span.start]).peekable();
    let mut splice = Splice::new(text.as_bytes());
    for line in lines {
        let is_needless = match line.tag {
            "EXT-X-I-FRAME-STREAM-INF" | "EXT-X-CONTENT-STEERING" => true,
            "EXT-X-MEDIA" => {
                line.url().is_some()
                    && !kept.iter().take(MAX_RENDITIONS).any(|(tag, _)| line.is_companion_of(tag))
            }
            _ => lacking.next_if_eq(&line.span.start).is_some(),
        };
        if is_needless && !kept.is_empty() {
            splice.replace(line.span.clone(), b"");
        } else if let Some(url) = line.url()
            && let Some(new) = visit_url(url, SEGMENT, base, visitor)
        {
            let start = url.as_ptr().addr() - text.as_ptr().addr();
            splice.replace(start..start + url.len(), new.as_bytes());
        }
    }
    splice.finish_text()
}
