//! Writes a part of a page as text or Markdown.
//!
//! The converters at hand drop the header cells of rows, shift cells after one that spans, and give no plain text.

mod escape;
mod lines;
mod paragraph;
mod table;

use dom_query::NodeRef;
use url::{Position, Url};

use self::lines::Lines;
use self::paragraph::{Paragraph, is_unseen};
use self::table::Grid;
use crate::MAX_BYTES;
use crate::language::SAMPLE_BYTES;
use crate::parse::TooComplex;
use crate::tree::{find, is_heading, name, selector};

/// The elements, other than those that are written in a way of their own, that begin and end a paragraph.
const BLOCKS: &[&str] = &[
    "address",
    "article",
    "aside",
    "body",
    "caption",
    "center",
    "dd",
    "details",
    "div",
    "dl",
    "dt",
    "fieldset",
    "figcaption",
    "figure",
    "footer",
    "form",
    "header",
    "hgroup",
    "hr",
    "legend",
    "li",
    "main",
    "nav",
    "noscript",
    "p",
    "section",
    "summary",
    "table",
    "td",
    "th",
    "tr",
];
/// How the class that names the language of some code begins.
const LANGUAGE_CLASSES: [&str; 5] =
    ["language-", "lang-", "highlight-source-", "highlight-", "mw-highlight-lang-"];
/// How many elements around some code, past its parent, may name its language.
const MAX_CODE_WRAPPERS: usize = 6;

pub(crate) struct Written {
    pub(crate) text: String,
    /// The start of the text that is no code and no link, from which its language can be told.
    pub(crate) prose: String,
}

struct Writer<'a> {
    is_markdown: bool,
    base: &'a Url,
    page: &'a Url,
    lines: Lines,
    paragraph: Paragraph,
    /// How many paragraphs have ended.
    count: usize,
    prose: String,
    /// The bytes that links and cells have added, which a small page can make far too many.
    repeated: usize,
}

/// What an element lies in.
#[derive(Clone, Copy, Default)]
struct Within {
    /// A heading or a cell, which has only one line.
    line: bool,
    heading: bool,
    link: bool,
    emphasis: bool,
}

/// Writes `nodes`, whose links are relative to `base`.
pub(crate) fn content(
    nodes: &[NodeRef],
    base: &Url,
    page: &Url,
    is_markdown: bool,
) -> Result<Written, TooComplex> {
    let paragraph = Paragraph::new(is_markdown);
    let mut writer = Writer {
        is_markdown,
        base,
        page,
        lines: Lines::default(),
        paragraph,
        count: 0,
        prose: String::new(),
        repeated: 0,
    };
    for node in nodes {
        writer.node(node, Within::default())?;
        writer.end_paragraph();
    }
    writer.spend(0)?;
    Ok(Written { text: writer.lines.text.trim_end().into(), prose: writer.prose })
}

/// Writes each line of `text` as a paragraph.
pub(crate) fn plain(text: &str, is_markdown: bool) -> String {
    let mut lines = Lines::default();
    for line in text.lines() {
        let mut paragraph = Paragraph::new(is_markdown);
        paragraph.push(line);
        add_paragraph(&mut lines, &paragraph.take(), is_markdown);
    }
    lines.text.trim_end().into()
}

fn add_paragraph(lines: &mut Lines, text: &str, is_markdown: bool) {
    for part in text.split("\n\n").map(str::trim).filter(|part| !part.is_empty()) {
        let last = part.matches('\n').count();
        lines.block(part.split('\n').map(str::trim).enumerate().map(|(index, line)| match is_markdown {
            true => escape::line_start(line) + if index < last { "  " } else { "" },
            false => line.into(),
        }));
    }
}

impl Writer<'_> {
    fn spend(&mut self, bytes: usize) -> Result<(), TooComplex> {
        self.repeated += bytes;
        if self.repeated.max(self.lines.text.len()) > MAX_BYTES { Err(TooComplex) } else { Ok(()) }
    }

    fn end_paragraph(&mut self) {
        self.count += 1;
        add_paragraph(&mut self.lines, &self.paragraph.take(), self.is_markdown);
    }

    fn children(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        node.children_it(false).try_for_each(|child| self.node(&child, within))
    }

    fn node(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        let element = name(node);
        let is_list = matches!(&*element, "ul" | "ol" | "menu");
        if is_set_apart(node, &element) {
            self.paragraph.push(" ");
        }
        match &*element {
            "" if node.is_text() => self.text(&node.text(), within),
            "br" if within.line => self.paragraph.push(" "),
            "br" => self.paragraph.break_line(),
            "a" => self.link(node, within)?,
            "img" => self.image(node, within)?,
            "b" | "strong" => self.emphasis(node, "**", within)?,
            "del" | "s" | "strike" => self.emphasis(node, "~~", within)?,
            "i" | "em" => self.emphasis(node, "*", within)?,
            "code" | "kbd" | "samp" | "tt" if find(node, selector!("pre")).next().is_none() => {
                self.code(node, within)?
            }
            "math" => self.paragraph.push_code(&formula(node)),
            // Without the sign, ten to the third would read as 103.
            "sup"
                if node.has_only_text()
                    && node.text().trim_start_matches(['-', '−']).parse::<u32>().is_ok() =>
            {
                self.paragraph.push("^");
                self.children(node, within)?;
            }
            "pre" if within.line => self.paragraph.push_code(&format!(" {} ", code_text(node))),
            other
                if within.line
                    && (is_list || is_heading(other) || other == "blockquote" || BLOCKS.contains(&other)) =>
            {
                self.paragraph.push(" ");
                self.children(node, within)?;
                self.paragraph.push(" ");
            }
            "pre" => self.code_block(node),
            "blockquote" => self.quotation(node, within)?,
            "table" if let Some(grid) = Grid::of(node) => self.table(node, grid, within)?,
            // Sphinx sets a signature in dozens of elements.
            "dt" if node.has_class("sig") => {
                self.end_paragraph();
                self.paragraph.push_code(&node.text());
                self.end_paragraph();
            }
            _ if is_list => self.list(node, within)?,
            other if is_heading(other) => {
                self.heading(node, usize::from(other.as_bytes()[1] - b'0'), within)?
            }
            other if BLOCKS.contains(&other) => {
                if follows_note_number(node) {
                    self.paragraph.push(" ");
                } else {
                    self.end_paragraph();
                }
                self.children(node, within)?;
                self.end_paragraph();
            }
            _ => self.children(node, within)?,
        }
        Ok(())
    }

    fn text(&mut self, text: &str, within: Within) {
        self.paragraph.push(text);
        if self.prose.len() < SAMPLE_BYTES && !within.link {
            self.prose.extend(text.split_whitespace().flat_map(|word| [word, " "]).take(SAMPLE_BYTES));
        }
    }

    /// The absolute URL in an attribute, if Markdown is written and the URL is safe to follow.
    fn url(&mut self, node: &NodeRef, attribute: &str) -> Result<Option<Url>, TooComplex> {
        let Some(written) = node.attr(attribute).filter(|_| self.is_markdown) else { return Ok(None) };
        self.spend(self.base.as_str().len())?;
        Ok(self.base.join(&written).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto")))
    }

    fn link(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        let page = self.page;
        let is_permalink =
            |url: &Url| within.heading && url[..Position::AfterQuery] == page[..Position::AfterQuery];
        let Some(url) = self.url(node, "href")?.filter(|url| !within.link && !is_permalink(url)) else {
            return self.children(node, Within { link: within.link || node.has_attr("href"), ..within });
        };
        self.paragraph.open_link(url.as_str());
        self.children(node, Within { link: true, ..within })?;
        self.paragraph.close_link();
        Ok(())
    }

    /// A picture with no description tells a reader of the text nothing.
    fn image(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        let Some(alt) = node.attr("alt").filter(|alt| describes(alt.trim()) && !within.heading) else {
            return Ok(());
        };
        let lazy = if node.has_attr("data-src") { "data-src" } else { "src" };
        if let Some(url) = self.url(node, lazy)? {
            self.paragraph.push_image(alt.trim(), url.as_str());
        }
        Ok(())
    }

    fn emphasis(&mut self, node: &NodeRef, mark: &'static str, within: Within) -> Result<(), TooComplex> {
        let (count, start) = (self.count, self.paragraph.place());
        self.children(node, Within { emphasis: true, ..within })?;
        let touches_word = node
            .next_sibling()
            .is_some_and(|it| it.is_text() && it.text().starts_with(char::is_alphanumeric));
        if self.is_markdown && !within.emphasis && !within.heading && count == self.count && !touches_word {
            self.paragraph.emphasize(start, mark);
        }
        Ok(())
    }

    fn code(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        let code = code_text(node);
        if code.trim().contains('\n') && find(node, selector!("br")).next().is_some() && !within.line {
            self.code_block(node);
            return Ok(());
        }
        // Markdown has no link inside code, only around it.
        let link =
            node.first_element_child().filter(|it| it.has_name("a") && !within.link && *it.text() == code);
        if let Some(url) = link.map(|it| self.url(&it, "href")).transpose()?.flatten() {
            self.paragraph.open_link(url.as_str());
            self.paragraph.push_code(&code);
            self.paragraph.close_link();
        } else {
            self.paragraph.push_code(&code);
        }
        Ok(())
    }

    fn code_block(&mut self, node: &NodeRef) {
        self.end_paragraph();
        let code = code_text(node).replace(['\r', '\u{b}', '\u{c}', '\u{85}'], "\n").replace(is_unseen, "");
        let code = code.trim_end().trim_start_matches('\n');
        if code.is_empty() {
            return;
        }
        if self.is_markdown {
            let fence = escape::fence(code, 3);
            let opening = format!("{fence}{}", code_language(node).unwrap_or_default());
            self.lines.block([&*opening].into_iter().chain(code.lines()).chain([&*fence]));
        } else {
            self.lines.block(code.lines());
        }
    }

    fn heading(&mut self, node: &NodeRef, level: usize, within: Within) -> Result<(), TooComplex> {
        self.end_paragraph();
        let text = self.line(node, Within { heading: true, ..within })?;
        // Signs at the end would be read as the heading's own.
        let escaped = text
            .strip_suffix('#')
            .filter(|rest| rest.trim_end_matches('#').chars().next_back().is_none_or(|c| c == ' '));
        match escaped {
            _ if text.is_empty() => {}
            _ if !self.is_markdown => self.lines.block([text].into_iter()),
            Some(rest) => self.lines.block([format!("{} {rest}\\#", "#".repeat(level))].into_iter()),
            None => self.lines.block([format!("{} {text}", "#".repeat(level))].into_iter()),
        }
        Ok(())
    }

    fn line(&mut self, node: &NodeRef, within: Within) -> Result<String, TooComplex> {
        self.children(node, Within { line: true, ..within })?;
        Ok(self.paragraph.take().trim().into())
    }

    fn quotation(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        self.end_paragraph();
        let mark = if self.is_markdown { "> " } else { "" };
        self.lines.indent(mark.into(), mark.into());
        self.children(node, within)?;
        self.end_paragraph();
        self.lines.outdent();
        Ok(())
    }

    fn list(&mut self, node: &NodeRef, within: Within) -> Result<(), TooComplex> {
        self.end_paragraph();
        let first = node.attr("start").and_then(|it| it.trim().parse::<u16>().ok()).map_or(1, usize::from);
        let is_nested = first == 1 && node.parent().is_some_and(|it| it.has_name("li"));
        let mut written = 0;
        for child in node.children_it(false) {
            if !child.has_name("li") {
                self.node(&child, within)?;
                continue;
            }
            self.end_paragraph();
            let marker = if node.has_name("ol") { format!("{}. ", first + written) } else { "- ".into() };
            self.lines.is_tight = written > 0 || is_nested;
            self.lines.indent(marker.clone(), " ".repeat(marker.len()));
            self.children(&child, within)?;
            self.end_paragraph();
            written += usize::from(self.lines.outdent());
        }
        self.end_paragraph();
        Ok(())
    }

    fn table(&mut self, node: &NodeRef, grid: Grid, within: Within) -> Result<(), TooComplex> {
        self.end_paragraph();
        node.children_it(false)
            .filter(|it| it.has_name("caption"))
            .try_for_each(|it| self.node(&it, within))?;
        let mut rows = Vec::new();
        // For each column, its last cell and that cell's text.
        let mut above = vec![(None, String::new()); grid.rows[0].len()];
        for (index, row) in grid.rows.iter().enumerate() {
            let mut cells = Vec::new();
            for (cell, (id, text)) in row.iter().zip(&mut above) {
                if std::mem::replace(id, cell.map(|it| it.id)) != *id {
                    let line = cell.map(|it| self.line(&it, within)).transpose()?.unwrap_or_default();
                    *text = if self.is_markdown { line.replace('|', "\\|") } else { line };
                }
                self.spend(text.len())?;
                cells.push(text.clone());
            }
            if cells.iter().any(|it| !it.is_empty()) || index == 0 && grid.has_header {
                rows.push(cells);
            }
        }
        let is_used: Vec<bool> =
            (0..grid.rows[0].len()).map(|column| rows.iter().any(|row| !row[column].is_empty())).collect();
        for row in &mut rows {
            let mut is_used = is_used.iter();
            row.retain(|_| is_used.next() == Some(&true));
        }
        let Some(width) = rows.first().map(Vec::len).filter(|width| *width > 0) else { return Ok(()) };
        if !self.is_markdown {
            self.lines.block(rows.iter().map(|cells| cells.join("\t")));
            return Ok(());
        }
        if !grid.has_header {
            rows.insert(0, vec![String::new(); width]);
        }
        rows.insert(1, vec!["---".into(); width]);
        self.lines.block(rows.iter().map(|cells| format!("| {} |", cells.join(" | "))));
        Ok(())
    }
}

/// Whether it begins a word of its own, although no blank need come before it.
fn is_set_apart(node: &NodeRef, element: &str) -> bool {
    let before = || node.prev_sibling().filter(NodeRef::is_element);
    match element {
        // A style sheet spaces links, badges and the titles of tabs.
        "a" | "span" => before().is_some_and(|it| {
            node.text().starts_with(char::is_uppercase) && it.text().ends_with(char::is_lowercase)
        }),
        "label" => true,
        // A footnote's number would become part of the word before it.
        "sup" => {
            node.first_element_child().is_some_and(|it| it.has_name("a"))
                && node.text().starts_with(char::is_alphanumeric)
        }
        _ => false,
    }
}

/// Whether it is the text of a footnote, which begins with a number that links back.
fn follows_note_number(node: &NodeRef) -> bool {
    let is_first = |it: &NodeRef| it.prev_element_sibling().is_none();
    let label = node.prev_element_sibling().filter(|it| matches!(&*name(it), "sup" | "span") && is_first(it));
    label.is_some_and(|label| {
        let number = label.text();
        number.trim().trim_matches(['[', ']', '(', ')', '.']).parse::<u16>().is_ok()
            && find(&label, selector!("a[href^='#']")).next().is_some()
    })
}

/// Tools put the file's name where a picture has no description.
fn describes(alt: &str) -> bool {
    let is_file_name = !alt.contains(' ')
        && [".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"].iter().any(|end| alt.ends_with(end));
    !alt.is_empty() && !is_file_name
}

/// Highlighters end a line with a `<br>`, or give each an element of its own.
fn code_text(node: &NodeRef) -> String {
    fn add(node: &NodeRef, code: &mut String) {
        for child in node.children_it(false) {
            match &*name(&child) {
                "" if child.is_text() => code.push_str(&child.text()),
                "br" => code.push('\n'),
                element => {
                    add(&child, code);
                    let newline_follows =
                        || child.next_sibling().is_some_and(|it| it.is_text() && it.text().starts_with('\n'));
                    if (matches!(element, "div" | "p" | "li" | "tr")
                        || element == "code" && child.next_sibling().is_some_and(|it| it.has_name("code")))
                        && !code.ends_with('\n')
                        && !newline_follows()
                    {
                        code.push('\n');
                    }
                }
            }
        }
    }
    let mut code = String::new();
    add(node, &mut code);
    code
}

fn code_language<'a>(pre: &NodeRef<'a>) -> Option<String> {
    let named_by = |node: NodeRef| {
        let stated = node.attr("data-lang").or_else(|| node.attr("data-language")).map(String::from);
        let classes = node.class().unwrap_or_default();
        let after_prefix =
            |class: &str| LANGUAGE_CLASSES.iter().find_map(|it| class.strip_prefix(it)).map(String::from);
        // DokuWiki, Pandoc and SyntaxHighlighter give it as the second class.
        let mut words = classes.split_whitespace();
        let is_listed = node.has_name("pre")
            && words.next().is_some_and(|it| ["code", "file", "sourceCode", "brush:"].contains(&it));
        let second =
            words.find(|it| *it != "file").filter(|_| is_listed).map(|it| it.trim_end_matches(';').into());
        stated.or_else(|| classes.split_whitespace().find_map(after_prefix)).or(second)
    };
    // A table for line numbers puts more elements between the code and the one that names its language.
    let is_alone = |it: &NodeRef| it.prev_element_sibling().or_else(|| it.next_element_sibling()).is_none();
    let wrapper = |it: &NodeRef<'a>| it.parent().filter(|_| is_alone(it) || it.has_name("table"));
    let outer = std::iter::successors(pre.ancestors_it(Some(2)).nth(1), wrapper).take(MAX_CODE_WRAPPERS);
    let places = pre.first_element_child().into_iter().chain([*pre]).chain(pre.parent()).chain(outer);
    let is_name = |name: &String| {
        name.len() < 32 && name.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_".contains(c))
    };
    places.filter_map(named_by).find(is_name).filter(|name| !["default", "none"].contains(&&**name))
}

/// The source of a formula reads better than the text of its parts.
fn formula(math: &NodeRef) -> String {
    math.attr("alttext")
        .unwrap_or_else(|| find(math, selector!("annotation")).next().unwrap_or(*math).text())
        .into()
}
