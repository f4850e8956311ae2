//! One column of a table, found by its name in the header. The other columns may hold anything.
//!
//! A title may hold the name too, so the header is the first such line under which the rest is a table.

use std::ops::Range;

use super::line::{Complaint, EMPTY_CELL, not_a_number, quote};
use super::number::Spelling;
use super::record::{Records, SPACES};
use super::table::{Rows, lines, place, skipped};
use crate::Problem;

const DELIMITERS: [u8; 4] = *b"\t;,|";
/// The header is among so many lines that are not empty.
const MOST_ABOVE: usize = 1000;
/// The readings of those lines that are tried on the whole file.
const MOST_TRIED: usize = 16;
const TOTALS: [&str; 3] = ["total", "totals", "grand total"];

pub fn read(text: &str, name: &str) -> Result<Rows, Problem> {
    let (mut first, mut furthest) = (None, None::<Complaint>);
    let named = headers(text).filter_map(|header| Some((header.find(name)?, header)));
    for (index, header) in named.take(MOST_TRIED) {
        let first = *first.get_or_insert(header.start);
        match index.and_then(|index| Ok((index, header.column(index)?))) {
            // A header that is repeated must not hide the rows above it.
            Ok((index, _)) if header.has_rows_above(first, index) => break,
            Ok((_, rows)) => return Ok(rows),
            Err(complaint) if furthest.as_ref().is_none_or(|(at, _)| complaint.0 > *at) => {
                furthest = Some(complaint)
            }
            Err(_) => {}
        }
    }
    Err(furthest.map_or_else(|| absent(text, name), |complaint| place(text, complaint)))
}

/// Names the columns of the likeliest header: the last of the widest lines of words.
fn absent(text: &str, name: &str) -> Problem {
    const NAMED: usize = 20;
    let worded = headers(text).filter(|header| header.names().all(|name| Spelling::of(&name).is_none()));
    let likeliest =
        worded.filter(|header| header.delimiter != SPACES).max_by_key(|header| width(&header.cells));
    let names = likeliest.iter().flat_map(Header::names).filter(|name| !name.is_empty());
    let names: Vec<String> = names.take(NAMED + 1).map(|name| quote(&name)).collect();
    let found = match names.len() {
        0 => "it has no header".into(),
        1..=NAMED => format!("its header has {}", names.join(", ")),
        _ => format!("its header has {}, ...", names[..NAMED].join(", ")),
    };
    let advice = if found.contains(char::REPLACEMENT_CHARACTER) { "; save the file as UTF-8" } else { "" };
    let is_long = filled_lines(text).nth(MOST_ABOVE).is_some();
    let within = if is_long { format!(" in the first {MOST_ABOVE} lines") } else { String::new() };
    Problem::Invalid(format!("there is no column {}{within}; {found}{advice}", quote(name)))
}

/// Each way to read each of the first lines as a header.
fn headers(text: &str) -> impl Iterator<Item = Header<'_>> {
    filled_lines(text).take(MOST_ABOVE).flat_map(move |line| {
        let read = |delimiter| Header::read(text, line.start, delimiter);
        let written = DELIMITERS.into_iter().filter(|mark| text.as_bytes()[line.clone()].contains(mark));
        let mut headers: Vec<Header> = written.map(read).filter(|header| header.cells.len() > 1).collect();
        if headers.is_empty() {
            // One name alone, with which a comma is no delimiter; or names between spaces.
            headers = vec![read(b';'), read(SPACES)];
        }
        headers
    })
}

fn filled_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    lines(text).filter(|line| text[line.clone()].contains(char::is_alphanumeric))
}

struct Header<'a> {
    text: &'a str,
    start: usize,
    delimiter: u8,
    cells: Vec<Range<usize>>,
    end: usize,
}

impl<'a> Header<'a> {
    fn read(text: &'a str, start: usize, delimiter: u8) -> Self {
        // A quote that is never closed would take each line tried to the end of the file.
        const LONGEST_WRAPPED: usize = 1 << 16;
        let reach = lines(&text[start..]).next().map_or(0, |line| line.end) + LONGEST_WRAPPED;
        let head =
            &text[..(start + reach..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len())];
        // NumPy writes a header as a comment.
        let names = head.len() - head[start..].trim_start_matches(['#', ' ']).len();
        let (mut records, mut cells) = (Records::new(head, names, delimiter), Vec::new());
        records.read(&mut cells);
        Header { text, start, delimiter, cells, end: records.position() }
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.cells.iter().map(|cell| plain(&self.text[cell.clone()].replace("\"\"", "\"")))
    }

    /// The column of this name, in this letter case or else in any.
    fn find(&self, name: &str) -> Option<Result<usize, Complaint>> {
        let folds: [fn(&str) -> String; 2] = [str::to_string, str::to_lowercase];
        folds.into_iter().find_map(|fold| {
            let wanted = fold(&plain(name));
            let mut found =
                self.names().enumerate().filter(|(_, name)| !name.is_empty() && fold(name) == wanted);
            let (index, _) = found.next()?;
            let twice = |(again, _): (usize, _)| {
                Err((self.cells[again].start, format!("two columns are called {}", quote(name))))
            };
            Some(found.next().map_or(Ok(index), twice))
        })
    }

    fn column(&self, index: usize) -> Result<Rows, Complaint> {
        let above = filled_lines(&self.text[..self.start]).map(|line| self.text[line].trim());
        let titles = skipped(above.filter(|line| !line.starts_with('#')), "above the header");
        let mut rows =
            Rows { notes: titles.into_iter().chain(self.commented_rows(index)).collect(), ..Rows::default() };
        let (mut records, mut cells, mut last) = (self.records(self.end), Vec::new(), Vec::new());
        while records.find_next() {
            records.read(&mut cells);
            if width(&cells) == 0 {
                continue;
            }
            // A delimiter within a cell would move the cells after it.
            let expected = if rows.count == 0 { self.cells.len() } else { last.len() };
            if !self.fits(&cells) || (rows.count > 0 && cells.len() != expected) {
                let (found, other) = (cells.len(), if rows.count == 0 { "header" } else { "one above" });
                let message =
                    format!("the rows are ragged: this one has length {found}, and the {other} {expected}");
                return Err((cells[0].start, message));
            }
            let (span, spelling) = self.number(cells[index].clone())?;
            rows.cells.push(span);
            (rows.count, rows.spelling) = (rows.count + 1, rows.spelling.max(Some(spelling)));
            std::mem::swap(&mut cells, &mut last);
        }
        let Some(label) = last.into_iter().find(|cell| !cell.is_empty()) else {
            return Err((self.cells[index].start, "there are no numbers under this name".into()));
        };
        if TOTALS.contains(&self.text[label.clone()].trim_end_matches(':').to_lowercase().as_str()) {
            return Err((
                label.start,
                "this row may be a total of the others; to leave it out, start it with #".into(),
            ));
        }
        Ok(rows)
    }

    /// The note about comments that may be rows, such as `#ff0000,5`.
    fn commented_rows(&self, index: usize) -> Option<String> {
        let below = Some(&self.text[self.end..]).filter(|below| index > 0 && below.contains('#'))?;
        let (mut records, mut cells) = (self.records(self.end), Vec::new());
        let is_row = |line: &Range<usize>| {
            let Some(rest) = below[line.clone()].strip_prefix('#').filter(|rest| !rest.starts_with(' '))
            else {
                return false;
            };
            let end = self.end + line.end;
            records.restart(&self.text[..end], end - rest.len());
            records.read(&mut cells);
            self.is_row(&cells, index)
        };
        let note = skipped(lines(below).filter(is_row).map(|line| &below[line]), "for starting with #")?;
        Some(note + "; to read such a row, put its first cell in double quotes")
    }

    fn is_row(&self, cells: &[Range<usize>], index: usize) -> bool {
        self.fits(cells) && self.number(cells[index].clone()).is_ok()
    }

    fn has_rows_above(&self, from: usize, index: usize) -> bool {
        let (mut records, mut cells) = (self.records(from), Vec::new());
        while records.find_next() && records.position() < self.start {
            records.read(&mut cells);
            if self.is_row(&cells, index) {
                return true;
            }
        }
        false
    }

    fn records(&self, from: usize) -> Records<'a> {
        Records::new(self.text, from, self.delimiter)
    }

    /// Either the header or the rows may end in spare delimiters.
    fn fits(&self, row: &[Range<usize>]) -> bool {
        width(row) <= self.cells.len() && self.cells.iter().skip(row.len()).all(Range::is_empty)
    }

    fn number(&self, span: Range<usize>) -> Result<(Range<usize>, Spelling), Complaint> {
        let cell = &self.text[span.clone()];
        let cell = cell.split_once(" #").map_or(cell, |(before, _)| before.trim_end());
        match Spelling::of(cell) {
            Some(spelling) => Ok((span.start..span.start + cell.len(), spelling)),
            None if cell.is_empty() => Err((span.start, EMPTY_CELL.into())),
            None => Err(not_a_number(span.start, cell)),
        }
    }
}

/// The number of cells up to the last that is not empty.
fn width(cells: &[Range<usize>]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// A name with single spaces, and without the mark of a comment.
fn plain(name: &str) -> String {
    name.trim_start_matches('#').split_whitespace().collect::<Vec<_>>().join(" ")
}
