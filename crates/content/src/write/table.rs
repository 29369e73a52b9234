//! Tells tables of data from those that only lay a page out, and puts their cells on a grid.

use dom_query::NodeRef;

use crate::tree::{name, selector};

/// The most columns or rows that one cell is taken to span.
const MAX_SPAN: usize = 100;
/// A larger grid is written as the paragraphs of its cells.
const MAX_CELLS: usize = 1_000_000;
/// In a table with no header, a cell with more text than this holds a part of the page.
const MAX_DATUM_BYTES: usize = 400;

/// Rows of equal length. A cell that spans rows stands in each, and one that spans columns in the first.
pub(super) struct Grid<'a> {
    pub(super) rows: Vec<Vec<Option<NodeRef<'a>>>>,
    pub(super) has_header: bool,
}

impl<'a> Grid<'a> {
    /// `None` if the table holds no data.
    pub(super) fn of(table: &NodeRef<'a>) -> Option<Self> {
        let named = |node: &NodeRef<'a>, names: &[&str]| {
            node.children_it(false).filter(|it| names.contains(&&*name(it))).collect::<Vec<_>>()
        };
        let groups = named(table, &["thead", "tbody", "tfoot"]);
        let rows = groups.iter().flat_map(|group| named(group, &["tr"]));
        let rows: Vec<_> = rows.map(|row| named(&row, &["th", "td"])).filter(|row| !row.is_empty()).collect();
        let is_in_head = |cell: &NodeRef| cell.ancestors_it(Some(2)).any(|it| it.has_name("thead"));
        let first = rows.first()?;
        let has_header =
            first.iter().all(|it| it.has_name("th") || is_in_head(it) || it.first_child().is_none());

        let blocks = if has_header {
            selector!("table, h1, h2")
        } else {
            selector!("table, h1, h2, h3, h4, pre, ul, ol, dl")
        };
        let is_layout = table.is_match(selector!("[role=presentation], [role=none]"))
            || table.descendants_it().any(|it| it.is_match(blocks))
            || !has_header
                && (rows.len() < 2
                    || rows.iter().flatten().any(|it| it.normalized_char_count() > MAX_DATUM_BYTES));
        let grid = Self { rows: (!is_layout).then(|| spread(&rows))??, has_header };
        (has_header || grid.rows[0].len() > 1).then_some(grid)
    }
}

fn spread<'a>(rows: &[Vec<NodeRef<'a>>]) -> Option<Vec<Vec<Option<NodeRef<'a>>>>> {
    let span = |cell: &NodeRef, name| {
        cell.attr(name).and_then(|it| it.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN)
    };
    // For each column, what a cell above has put there, and up to which row.
    let mut columns: Vec<(Option<NodeRef>, usize)> = Vec::new();
    let mut grid = Vec::new();
    for (row, cells) in rows.iter().enumerate() {
        let mut column = 0;
        for cell in cells {
            for part in 0..span(cell, "colspan") {
                column += columns.iter().skip(column).take_while(|(_, until)| *until > row).count();
                columns.resize(columns.len().max(column + 1), (None, 0));
                columns[column] = ((part == 0).then_some(*cell), row + span(cell, "rowspan"));
            }
            if columns.len() * rows.len() > MAX_CELLS {
                return None;
            }
        }
        grid.push(columns.iter().map(|(cell, until)| cell.filter(|_| *until > row)).collect::<Vec<_>>());
    }
    let used = |row: &Vec<Option<_>>| row.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let width = grid.iter().map(used).max()?;
    grid.iter_mut().for_each(|row| row.resize(width, None));
    Some(grid)
}
