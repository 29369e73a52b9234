//! sled's page table: the messages that make up each page, from the last snapshot and the log after it.

use std::fs;
use std::path::Path;

use super::fields::Fields;
use super::log::{Kind, Log, Message, Place};
use crate::embedded::fault::Fault;

#[derive(Debug, Clone)]
enum Page {
    Free(Place),
    /// Its base, and then its links.
    Used(Vec<Place>),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Pages {
    /// By their numbers, which have no gaps.
    pages: foldhash::HashMap<u64, Page>,
    /// One more than the highest number that any message names.
    count: u64,
    /// The log has been read up to this LSN.
    pub(super) end: u64,
}

impl Pages {
    /// What sled wrote when it last opened. A young store has no snapshot.
    pub(super) fn of_snapshot(dir: &Path) -> Result<Self, Fault> {
        let names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let names: Vec<String> = names.collect::<Result<_, Fault>>()?;
        let is_whole = |name: &&String| name.strip_prefix("snap.").is_some_and(|lsn| !lsn.contains('.'));
        let Some(name) = names.iter().filter(is_whole).max() else { return Ok(Self::default()) };
        let bytes = fs::read(dir.join(name))?;
        match bytes.split_last_chunk::<12>() {
            Some((body, [.., a, b, c, d])) if crc32fast::hash(body).to_le_bytes() == [*a, *b, *c, *d] => {
                Self::parse(Fields(body))
            }
            _ => Err(Fault::damaged(format_args!("sled/{name} does not match its checksum"))),
        }
    }

    fn parse(mut fields: Fields) -> Result<Self, Fault> {
        let mut table = Self { end: fields.fixed(8)?.saturating_sub(1), ..Self::default() };
        let _active_segment = fields.number()?;
        while !fields.0.is_empty() {
            let page = match fields.byte()? {
                0 => Page::Free(Place { lsn: lsn(&mut fields)?, len: 0 }),
                count => {
                    let place = |_| Ok(Place { lsn: lsn(&mut fields)?, len: fields.number()? });
                    Page::Used((0..count).map(place).collect::<Result<_, Fault>>()?)
                }
            };
            table.pages.insert(table.pages.len() as u64, page);
        }
        Ok(table)
    }

    /// Reads the log up to `end`. Says whether each segment before the last was whole. One that is not may be
    /// damaged, or else was free, and the power failed while it was written over.
    pub(super) fn replay(&mut self, log: &Log, end: u64) -> Result<bool, Fault> {
        let range = self.end..end;
        let mut bytes = Vec::new();
        let mut were_whole = true;
        let mut is_whole = true;
        for segment in log.segments_from(range.start).take_while(|lsn| *lsn < end) {
            were_whole &= is_whole;
            is_whole = log.walk(segment, &mut bytes, |message| {
                if range.contains(&message.place.lsn) {
                    self.apply(&message);
                }
            })?;
        }
        self.end = self.end.max(end);

        let is_there = |number| match self.pages.get(&number) {
            Some(Page::Free(place)) => log.holds(*place),
            Some(Page::Used(places)) => places.iter().all(|place| log.holds(*place)),
            None => false,
        };
        if (0..self.count.max(self.pages.len() as u64)).all(is_there) {
            Ok(were_whole)
        } else {
            Err(missing())
        }
    }

    fn apply(&mut self, Message { kind, page, place, .. }: &Message) {
        if matches!(kind, Kind::Link | Kind::Base | Kind::Free) {
            self.count = self.count.max(page.saturating_add(1));
        }
        match (kind, self.pages.get_mut(page)) {
            (Kind::Link, Some(Page::Used(places))) => places.push(*place),
            (Kind::Base, _) => _ = self.pages.insert(*page, Page::Used(vec![*place])),
            (Kind::Free, _) => _ = self.pages.insert(*page, Page::Free(*place)),
            // A link with no base is for a page that has been written anew since.
            _ => {}
        }
    }

    /// A page's base and its links.
    pub(super) fn get(&self, number: u64) -> Result<(&Place, &[Place]), Fault> {
        match self.pages.get(&number) {
            Some(Page::Used(places)) => places.split_first().ok_or_else(missing),
            _ => Err(missing()),
        }
    }

    /// The places of all pages that are in use.
    pub(super) fn places(&self) -> impl Iterator<Item = (u64, &[Place])> {
        self.pages.iter().filter_map(|(number, page)| match page {
            Page::Used(places) => Some((*number, &places[..])),
            Page::Free(_) => None,
        })
    }
}

fn missing() -> Fault {
    Fault::damaged("a part of sled/db is missing")
}

/// An LSN and a pointer into the file, which says no more than the segments' headers do.
fn lsn(fields: &mut Fields) -> Result<u64, Fault> {
    let lsn = fields.fixed(8)?;
    let is_blob = fields.byte()? == 1;
    let _offset = fields.number()?;
    fields.bytes(if is_blob { 8 } else { 0 })?;
    Ok(lsn)
}
