//! The segments of one DASH representation, from its list or its template.

use std::borrow::Cow;
use std::fmt::Write;

use super::elements::Element;
use crate::visit::{Base, Problem};

const MAX_NAME_BYTES: usize = 4096;

/// A representation, with all that it inherits.
pub(super) struct Track<'a> {
    /// The representation, its adaptation set and its period.
    pub(super) levels: [&'a Element<'a>; 3],
    pub(super) base: Base,
    /// How long its period lasts, if the manifest says.
    pub(super) seconds: Option<f64>,
}

pub(super) struct Segment<'a> {
    /// Relative to the track's base. Empty for that file itself.
    pub(super) name: String,
    /// The bytes of that file, if it is not all of it.
    pub(super) range: Option<Cow<'a, str>>,
}

impl<'a> Track<'a> {
    pub(super) fn element(&self) -> &'a Element<'a> {
        self.levels[0]
    }

    /// The elements that say where its segments are, the nearest first. None for a track that is one file.
    pub(super) fn addressing(&self) -> impl Iterator<Item = &'a Element<'a>> {
        let of =
            |level: &'a Element<'a>| level.child("SegmentTemplate").or_else(|| level.child("SegmentList"));
        self.levels.into_iter().filter_map(of)
    }

    pub(super) fn setting(&self, name: &str) -> Option<Cow<'a, str>> {
        self.addressing().find_map(|element| element.value(name))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.setting(name)?.parse().ok()
    }

    pub(super) fn timeline(&self) -> Option<&'a Element<'a>> {
        self.addressing().find_map(|element| element.child("SegmentTimeline"))
    }

    pub(super) fn initialization(&self) -> Result<Option<Segment<'a>>, Problem> {
        if let Some(template) = self.setting("initialization") {
            return Ok(Some(Segment { name: self.fill(&template, 0, 0)?, range: None }));
        }
        let bases = self.levels.into_iter().filter_map(|level| level.child("SegmentBase"));
        let element = self.addressing().chain(bases).find_map(|element| element.child("Initialization"));
        Ok(element.map(|it| Segment {
            name: it.value("sourceURL").unwrap_or_default().into(),
            range: it.value("range"),
        }))
    }

    /// Its media segments. A bad manifest may make them endless.
    pub(super) fn media(&self) -> Box<dyn Iterator<Item = Result<Segment<'a>, Problem>> + '_> {
        if let Some(template) = self.setting("media") {
            let Some(times) = self.times() else { return Box::new([Err(Problem::Malformed)].into_iter()) };
            let numbers =
                self.number("startNumber").unwrap_or(1)..=self.number("endNumber").unwrap_or(u64::MAX);
            let name = move |(number, time)| self.fill(&template, number, time);
            return Box::new(
                numbers.zip(times).map(name).map(|name| Ok(Segment { name: name?, range: None })),
            );
        }
        let listed = |it: &Element<'a>| Segment {
            name: it.value("media").unwrap_or_default().into(),
            range: it.value("mediaRange"),
        };
        match self.addressing().find(|list| list.child("SegmentURL").is_some()) {
            Some(list) => Box::new(list.all("SegmentURL").map(listed).map(Ok)),
            None => Box::new([Ok(Segment { name: String::new(), range: None })].into_iter()),
        }
    }

    /// When each segment of a template begins. `None` if the manifest does not tell where they end.
    fn times(&self) -> Option<Box<dyn Iterator<Item = u64> + '_>> {
        let offset = self.number("presentationTimeOffset").unwrap_or(0);
        let scale = self.number("timescale").unwrap_or(1) as f64;
        let end = self.seconds.map(|seconds| offset.saturating_add((seconds * scale).round() as u64));
        let run = |start: u64, step: u64, count: u64| {
            (0..count).map(move |n| start.saturating_add(n.saturating_mul(step)))
        };
        let Some(timeline) = self.timeline() else {
            let Some(step) = self.number("duration") else { return Some(Box::new(run(offset, 0, 1))) };
            let end = end.or(self.number("endNumber").map(|_| u64::MAX)).filter(|_| step > 0)?;
            return Some(Box::new(run(offset, step, (end - offset).div_ceil(step))));
        };
        let mut next = 0;
        let following = timeline.all("S").skip(1).map(|it| it.number("t")).chain([end]);
        Some(Box::new(timeline.all("S").zip(following).flat_map(move |(element, until)| {
            let start: u64 = element.number("t").unwrap_or(next);
            let step = element.number("d").unwrap_or(1).max(1);
            // A negative number of repeats fills the time up to what follows.
            let filling = until.unwrap_or(0).saturating_sub(start).div_ceil(step).max(1);
            let count = u64::try_from(element.number::<i64>("r").unwrap_or(0)).map_or(filling, |it| it + 1);
            next = start.saturating_add(step.saturating_mul(count));
            run(start, step, count)
        })))
    }

    /// Fills in a template such as `$RepresentationID$/$Number%05d$.m4s`.
    fn fill(&self, template: &str, number: u64, time: u64) -> Result<String, Problem> {
        let mut name = String::new();
        for (index, piece) in template.split('$').enumerate() {
            let (identifier, format) = piece.split_once("%0").unwrap_or((piece, ""));
            let width: u8 = format.trim_end_matches(char::is_alphabetic).parse().unwrap_or(0);
            let value = match identifier {
                _ if index % 2 == 0 => piece.into(),
                "" => "$".into(),
                "RepresentationID" | "Bandwidth" => self
                    .element()
                    .value(if identifier == "Bandwidth" { "bandwidth" } else { "id" })
                    .ok_or(Problem::Malformed)?,
                "Number" => number.to_string().into(),
                "Time" => time.to_string().into(),
                _ => return Err(Problem::Malformed),
            };
            let width = if index % 2 == 0 { 0 } else { usize::from(width) };
            if write!(name, "{value:0>width$}").is_err() || name.len() > MAX_NAME_BYTES {
                return Err(Problem::Malformed);
            }
        }
        Ok(name)
    }
}
