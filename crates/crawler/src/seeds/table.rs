//! Tells a spreadsheet's CSV from a list whose URLs have commas, and finds its column of URLs.

use super::address::{has_scheme, parse_url, unwrapped};

const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];
const HEADINGS: [&str; 11] =
    ["url", "uri", "seed", "link", "address", "website", "homepage", "site", "domain", "host", "page"];

pub(super) enum Layout {
    List,
    /// A list, unless the text after this separator is a column that nothing gives away.
    Doubtful(char),
    Table(Box<Table>),
}

pub(super) struct Table {
    separator: u8,
    reader: csv_core::Reader,
    column: usize,
    /// The number of the header's line. Nothing up to it is a seed.
    pub(super) header: u64,
}

/// How well a cell would name the column of URLs; the least is the best.
pub(super) fn heading_rank(cell: &str) -> Option<usize> {
    let cell = unwrapped(cell).to_lowercase();
    let words: Vec<&str> =
        cell.split([' ', '_', '-']).map(|word| word.trim_end_matches([':', 's'])).collect();
    let names = |heading: &&str| words.contains(&heading.trim_end_matches('s'));
    HEADINGS.iter().position(names).filter(|_| words.len() <= 3 && !cell.contains(['/', '.']))
}

impl Layout {
    /// Decides from the first lines that are neither blank nor comments.
    pub(super) fn of(sample: &[(u64, String)]) -> Self {
        let mut layout = Self::List;
        for separator in SEPARATORS {
            match Table::new(separator).fit(sample) {
                Self::List => {}
                Self::Doubtful(separator) => layout = Self::Doubtful(separator),
                table => return table,
            }
        }
        layout
    }
}

impl Table {
    fn new(separator: u8) -> Self {
        Self {
            separator,
            reader: csv_core::ReaderBuilder::new().delimiter(separator).build(),
            column: 0,
            header: 0,
        }
    }

    fn cells(&mut self, line: &str) -> Vec<String> {
        let (mut text, mut ends) = (vec![0; line.len() + 1], vec![0; line.len() + 2]);
        self.reader.reset();
        let (_, _, written, count) = self.reader.read_record(line.as_bytes(), &mut text, &mut ends);
        let (.., last) = self.reader.read_record(&[], &mut text[written..], &mut ends[count..]);
        let ends = &ends[..count + last];
        let cell = |(start, end): (&usize, &usize)| String::from_utf8_lossy(&text[*start..*end]).into_owned();
        [0].iter().chain(ends).zip(ends).map(cell).collect()
    }

    /// The row's seed, or the whole row if it has others but lacks that. `None` for an empty row.
    pub(super) fn seed(&mut self, line: &str) -> Option<String> {
        let mut cells = self.cells(line);
        match cells.get(self.column) {
            Some(cell) if !cell.trim().is_empty() => Some(cells.swap_remove(self.column)),
            _ => cells.iter().any(|cell| !cell.trim().is_empty()).then(|| line.to_owned()),
        }
    }

    /// Whether the row has several URLs, and no header says which is meant.
    pub(super) fn has_unnamed_urls(&mut self, line: &str) -> bool {
        self.header == 0 && self.cells(line).iter().filter(|cell| has_scheme(unwrapped(cell))).count() > 1
    }

    /// Whether a quoted cell goes on in the next line.
    pub(super) fn is_open(&self, line: &str) -> bool {
        let opens_a_cell = line.split(char::from(self.separator)).any(|cell| cell.starts_with('"'));
        opens_a_cell && line.matches('"').count() % 2 == 1
    }

    fn fit(mut self, sample: &[(u64, String)]) -> Layout {
        let rows: Vec<(u64, Vec<String>)> =
            sample.iter().map(|(number, line)| (*number, self.cells(line))).collect();
        let is_full_url = |cell: &String| has_scheme(unwrapped(cell));
        let is_url = |cell: &String| parse_url(cell).is_ok();
        let column_of = |test: &dyn Fn(&String) -> bool| {
            rows.iter().enumerate().find_map(|(at, (_, row))| Some((at, row.iter().position(test)?)))
        };
        let Some((_, column)) = column_of(&is_full_url).or_else(|| column_of(&is_url)) else {
            return Layout::List;
        };
        let first = rows.iter().position(|(_, row)| row.get(column).is_some_and(is_url)).unwrap_or_default();
        let data: Vec<&Vec<String>> = rows[first..].iter().map(|(_, row)| row).collect();
        if data.iter().filter(|row| row.len() > 1).count() * 2 <= data.len() && self.separator != b'\t' {
            return Layout::List;
        }

        let header = rows[..first].iter().rfind(|(_, row)| row.len() == data[0].len() && row.len() > 1);
        let named = header.into_iter().flat_map(|(_, row)| row.iter().enumerate());
        let named = named.filter(|(at, _)| data.iter().any(|row| row.get(*at).is_some_and(is_url)));
        let best = named.filter_map(|(at, cell)| Some((heading_rank(cell)?, at))).min();
        self.column = best.map_or(column, |(_, at)| at);
        self.header = header.map_or(0, |(number, _)| *number);

        // Each of these is something that a list of URLs does not have.
        let is_no_url = |line: &str| line.contains(['"', ' ', '\t']) || parse_url(line).is_err();
        let split = sample.iter().zip(&rows).skip(first).filter(|(_, (_, row))| row.len() > 1);
        let gives_it_away = |(line, row): (&(u64, String), &(u64, Vec<String>))| {
            is_no_url(unwrapped(&line.1))
                || row.1[0].ends_with('/')
                || row.1[1..].iter().all(String::is_empty)
                || row.1[1..].iter().any(is_full_url)
        };
        let all_alike = data.iter().all(|row| row.len() == data[0].len());
        match (header.is_some() || column > 0 || split.clone().any(gives_it_away), all_alike) {
            (true, _) => Layout::Table(Box::new(self)),
            (false, true) if data[0].len() > 1 => Layout::Doubtful(char::from(self.separator)),
            (false, _) => Layout::List,
        }
    }
}
