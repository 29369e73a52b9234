//! Walks the URLs of a DASH manifest.

use std::cmp::Reverse;
use std::ops::Range;

use htmlize::escape_attribute;

use super::elements::Element;
use super::segments::{Segment, Track};
use super::{MAX_SEGMENTS, fits};
use crate::Destination;
use crate::splice::Splice;
use crate::visit::{Base, Problem, Role, Visitor, visit_url};

const MAX_TRACKS: usize = 1024;
/// The URLs of all segments together.
const MAX_URL_BYTES: usize = 16 << 20;
const SEGMENT: Role = Role::As(Destination::Segment);

/// Returns the new text if the visitor replaced anything.
pub(crate) fn walk<V: Visitor>(text: &str, base: &Base, visitor: &mut V) -> Option<String> {
    let walked = Element::parse(text).and_then(|root| {
        let sets = adaptation_sets(text, &root, base)?;
        if V::REWRITES { rewrite(text, &root, &sets, visitor) } else { find(&sets, visitor).map(|()| None) }
    });
    walked.inspect_err(|problem| visitor.problem(*problem)).ok()?
}

/// The tracks of each adaptation set that has any, the best first.
fn adaptation_sets<'a>(
    text: &'a str,
    root: &'a Element<'a>,
    base: &Base,
) -> Result<Vec<Vec<Track<'a>>>, Problem> {
    if root.value("type").is_some_and(|it| it == "dynamic") {
        return Err(Problem::Live);
    }
    let inside = |outer: &Base, element: &Element<'a>| {
        element
            .child("BaseURL")
            .and_then(|it| outer.moved_to(&it.text(text)?))
            .unwrap_or_else(|| outer.clone())
    };
    let time = |element: &Element, name| seconds(&element.value(name)?);
    let ends = root
        .all("Period")
        .skip(1)
        .map(|next| time(next, "start"))
        .chain([time(root, "mediaPresentationDuration")]);
    let (mut sets, mut count, mut start) = (Vec::new(), 0, 0.0);
    let root_base = inside(base, root);
    for (period, end) in root.all("Period").zip(ends).take(MAX_TRACKS) {
        start = time(period, "start").unwrap_or(start);
        let seconds = time(period, "duration").or(end.map(|end| end - start));
        start += seconds.unwrap_or(0.0);
        let period_base = inside(&root_base, period);
        for set in period.all("AdaptationSet").filter(|set| set.child("Representation").is_some()) {
            count += set.all("Representation").count();
            if count > MAX_TRACKS {
                return Err(Problem::TooManySegments);
            }
            let set_base = inside(&period_base, set);
            let track = |it| Track { levels: [it, set, period], base: inside(&set_base, it), seconds };
            let mut tracks: Vec<_> = set.all("Representation").map(track).collect();
            tracks.sort_by_key(|track| Reverse(bandwidth(track)));
            sets.push(tracks);
        }
    }
    if sets.is_empty() { Err(Problem::Malformed) } else { Ok(sets) }
}

/// An ISO 8601 duration such as `PT1H2M3.5S`.
fn seconds(duration: &str) -> Option<f64> {
    let (mut total, mut is_time) = (0.0, false);
    for part in duration.strip_prefix('P')?.split_inclusive(char::is_alphabetic) {
        let (number, unit) = part.split_at_checked(part.len() - 1)?;
        let unit = match unit {
            "T" => {
                is_time = true;
                continue;
            }
            "S" => 1,
            "M" if is_time => 60,
            "H" => 3600,
            "D" => 86_400,
            "M" => 30 * 86_400,
            "Y" => 365 * 86_400,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * f64::from(unit);
    }
    Some(total)
}

fn bandwidth(track: &Track) -> u64 {
    track.element().number("bandwidth").unwrap_or(0)
}

fn is_video(track: &Track) -> bool {
    let says_so = |level: &&Element| {
        ["contentType", "mimeType"]
            .iter()
            .any(|name| level.value(name).is_some_and(|it| it.starts_with("video")))
    };
    track.levels.iter().any(says_so)
}

fn find(sets: &[Vec<Track>], visitor: &mut impl Visitor) -> Result<(), Problem> {
    let chosen = choose(sets, visitor.max_film_bytes()).ok_or(Problem::TooLarge)?;
    let mut budget = Budget::default();
    let segments =
        chosen.into_iter().map(|track| budget.segments_of(track)).collect::<Result<Vec<_>, _>>()?;
    for (_, url) in segments.iter().flatten() {
        visit_url(url, SEGMENT, &sets[0][0].base, visitor);
    }
    Ok(())
}

/// The best picture of each period, with the best of each sound and of each set of subtitles, that fit together.
fn choose<'a>(sets: &'a [Vec<Track<'a>>], max_bytes: u64) -> Option<Vec<&'a Track<'a>>> {
    // A set with an essential property, such as one for fast winding, is not for every player.
    let is_trick = |set: &&Vec<Track>| {
        let scheme = set[0].levels[1].child("EssentialProperty").and_then(|it| it.value("schemeIdUri"));
        scheme.is_some_and(|it| it.ends_with("trickmode"))
    };
    let (videos, others): (Vec<_>, Vec<_>) =
        sets.iter().filter(|set| !is_trick(set)).partition(|set| is_video(&set[0]));
    let mut pictures: Vec<&Track> = videos.into_iter().flatten().collect();
    let period = |track: &Track| track.levels[2].span.start;
    pictures.sort_by_key(|track| (period(track), Reverse(bandwidth(track))));
    let pictures: Vec<&[&Track]> = pictures.chunk_by(|a, b| period(a) == period(b)).collect();

    let picture_ranks = pictures.iter().map(|it| it.len()).max().unwrap_or(1);
    let other_ranks = others.iter().map(|it| it.len()).max().unwrap_or(1);
    let at_ranks = |picture: usize, other: usize| -> Vec<&Track> {
        let pictures = pictures.iter().map(|it| it[picture.min(it.len() - 1)]);
        pictures.chain(others.iter().map(|it| &it[other.min(it.len() - 1)])).collect()
    };
    let fit = |tracks: &Vec<&Track>| {
        fits(1, tracks.iter().map(|it| bandwidth(it) as f64 * it.seconds.unwrap_or(0.0)).sum(), max_bytes)
    };
    let picture = (0..picture_ranks).find(|rank| fit(&at_ranks(*rank, other_ranks)))?;
    (0..other_ranks).map(|rank| at_ranks(picture, rank)).find(fit)
}

/// What the segments of one manifest have taken so far.
#[derive(Default)]
struct Budget {
    segments: usize,
    bytes: usize,
}

impl Budget {
    /// The track's segments, its initialization first, each with its absolute URL.
    fn segments_of<'a>(&mut self, track: &Track<'a>) -> Result<Vec<(Segment<'a>, String)>, Problem> {
        let located = |segment: Result<Segment<'a>, Problem>| {
            let segment = segment?;
            let url = String::from(track.base.resolve(&segment.name).ok_or(Problem::Malformed)?);
            self.segments += 1;
            self.bytes += url.len();
            let is_within = self.segments <= MAX_SEGMENTS && self.bytes <= MAX_URL_BYTES;
            is_within.then_some((segment, url)).ok_or(Problem::TooManySegments)
        };
        track.initialization()?.map(Ok).into_iter().chain(track.media()).map(located).collect()
    }
}

/// A track that the copy has, with the link to each of its segments.
struct Kept<'a> {
    track: &'a Track<'a>,
    links: Vec<(Segment<'a>, String)>,
}

impl Kept<'_> {
    /// The base under which the manifest's own names lead to the copy's files, if there is one.
    fn base(&self) -> Option<&str> {
        let mut bases = self.links.iter().map(|(segment, link)| {
            link.strip_suffix(&segment.name)
                .filter(|it| segment.name.is_empty() || it.is_empty() || it.ends_with('/'))
        });
        let first = bases.next()??;
        bases.all(|base| base == Some(first)).then_some(first)
    }

    /// Elements that name each file of the copy.
    fn listed(&self, text: &str) -> String {
        let attribute = |name: &str, value: Option<&str>| {
            value.map(|value| format!(" {name}=\"{}\"", escape_attribute(value))).unwrap_or_default()
        };
        let settings = ["timescale", "duration", "startNumber", "presentationTimeOffset"];
        let settings = settings.map(|name| attribute(name, self.track.setting(name).as_deref())).concat();
        let mut list = format!("<SegmentList{settings}>");
        let has_initialization = matches!(self.track.initialization(), Ok(Some(_)));
        let (initialization, media) = self.links.split_at(has_initialization.into());
        for (Segment { range, .. }, link) in initialization {
            list += &format!(
                "<Initialization{}{}/>",
                attribute("sourceURL", Some(link)),
                attribute("range", range.as_deref())
            );
        }
        list.extend(self.track.timeline().map(|timeline| &text[timeline.span.clone()]));
        for (Segment { range, .. }, link) in media {
            list += &format!(
                "<SegmentURL{}{}/>",
                attribute("media", Some(link)),
                attribute("mediaRange", range.as_deref())
            );
        }
        list + "</SegmentList>"
    }
}

/// Leaves only the tracks that the copy has. Templates stay if they name its files, and otherwise become lists.
fn rewrite(
    text: &str,
    root: &Element,
    sets: &[Vec<Track>],
    visitor: &mut impl Visitor,
) -> Result<Option<String>, Problem> {
    let (mut budget, mut kept, mut edits) =
        (Budget::default(), Vec::new(), Vec::<(Range<usize>, String)>::new());
    for set in sets {
        let earlier = kept.len();
        for track in set {
            let first = track.media().next().and_then(|segment| track.base.resolve(&segment.ok()?.name));
            first.and_then(|url| visit_url(url.as_str(), SEGMENT, &track.base, visitor));
            if !visitor.take_made_local() {
                edits.push((track.element().span.clone(), String::new()));
                continue;
            }
            let mut links = budget.segments_of(track)?;
            for (_, url) in &mut links {
                *url = visit_url(url, SEGMENT, &track.base, visitor).unwrap_or_else(|| url.clone());
            }
            visitor.take_made_local();
            kept.push(Kept { track, links });
        }
        edits.extend((kept.len() == earlier).then(|| (set[0].levels[1].span.clone(), String::new())));
    }
    if kept.is_empty() {
        return Ok(None);
    }
    let keeps_templates = kept.iter().all(|it| it.base().is_some());
    remove(
        root,
        if keeps_templates {
            &["BaseURL", "Location"]
        } else {
            &["BaseURL", "Location", "SegmentTemplate", "SegmentList"]
        },
        &mut edits,
    );
    let mut written = 0;
    for it in &kept {
        let added = match it.base().filter(|_| keeps_templates || it.track.addressing().next().is_none()) {
            Some("") => continue,
            Some(base) => format!("<BaseURL>{}</BaseURL>", escape_attribute(base)),
            None => it.listed(text),
        };
        // Many tracks may share one long timeline.
        written += added.len();
        if written > 4 * MAX_URL_BYTES {
            return Err(Problem::TooManySegments);
        }
        let element = it.track.element();
        let first_addressing = element.children.iter().find(|child| child.name.starts_with("Segment"));
        edits.push(match (&element.content, first_addressing) {
            (_, Some(child)) => (child.span.start..child.span.start, added),
            (Some(content), None) => (content.end..content.end, added),
            (None, None) => {
                (element.span.end - "/>".len()..element.span.end, format!(">{added}</Representation>"))
            }
        });
    }
    // An element that goes takes the edits inside it along.
    edits.sort_by_key(|(range, _)| (range.start, !range.is_empty(), Reverse(range.end)));
    let (mut splice, mut done) = (Splice::new(text.as_bytes()), 0);
    for (range, with) in edits {
        if range.start >= done {
            done = range.end;
            splice.replace(range, with.as_bytes());
        }
    }
    Ok(splice.finish_text())
}

fn remove(element: &Element, names: &[&str], edits: &mut Vec<(Range<usize>, String)>) {
    for child in &element.children {
        match names.contains(&child.name) {
            true => edits.push((child.span.clone(), String::new())),
            false => remove(child, names, edits),
        }
    }
}
