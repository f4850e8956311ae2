//! One line of text: its cells, and the signs that they are not what they seem.

use std::cell::OnceCell;
use std::ops::Range;

use super::number::{Spelling, is_digits, unsigned};

/// The cells of a line. Offsets count from the start of the file.
pub struct Line<'a> {
    text: &'a str,
    /// The line without its comment.
    span: Range<usize>,
    pub cells: Vec<Cell>,
    /// The number of empty cells before the first.
    pub indent: usize,
    /// Every other line is compared with the first row, which may be long.
    is_delimited: OnceCell<bool>,
    tabs: OnceCell<Vec<usize>>,
}

/// A word or a number, without its quotes.
pub struct Cell {
    pub span: Range<usize>,
    /// `None` if it is no number.
    pub spelling: Option<Spelling>,
}

/// A message about the text at an offset.
pub type Complaint = (usize, String);

const DELIMITERS: [char; 2] = [',', ';'];
const BRACKETS: [char; 6] = ['[', ']', '(', ')', '{', '}'];
/// A spreadsheet's errors that do not end in `!` or `?`: mostly `#N/A`, in its languages.
const UNAVAILABLE: [&str; 12] = [
    "N/A",
    "NV",
    "N/D",
    "N/B",
    "N/I",
    "I/T",
    "YOK",
    "Н/Д",
    "Δ/Υ",
    "HIÁNYZIK",
    "NENÍ_K_DISPOZICI",
    "GETTING_DATA",
];
const MISSING_VALUES: [&str; 6] = ["na", "n/a", "null", "none", "-", "?"];

pub const EMPTY_CELL: &str = "a cell is empty; write `nan` for a missing value";
pub const EMPTY_BEFORE: &str = "a cell before this one is empty; write `nan` for a missing value";

pub fn is_comment(rest: &str) -> bool {
    rest.starts_with('#') && !is_failed_formula(rest)
}

/// Whether the text starts with what a spreadsheet saves in place of a value, such as `#VALUE!` or `#¿NOMBRE?`.
fn is_failed_formula(text: &str) -> bool {
    let word =
        text.strip_prefix('#').and_then(|rest| rest.split(|c| separates(c) || matches!(c, '|' | '#')).next());
    word.is_some_and(|word| {
        let is_shouted = word.contains(char::is_uppercase) && !word.contains(char::is_lowercase);
        UNAVAILABLE.contains(&word) || (is_shouted && word.ends_with(['!', '?']))
    })
}

fn separates(c: char) -> bool {
    c.is_whitespace()
        || DELIMITERS.contains(&c)
        || BRACKETS.contains(&c)
        || matches!(c, '`' | '\u{feff}' | '\u{1a}')
}

impl<'a> Line<'a> {
    pub fn split(text: &'a str, mut span: Range<usize>) -> Self {
        let mut cells: Vec<Cell> = Vec::new();
        let mut rest = &text[span.clone()];
        loop {
            rest = rest.trim_start_matches(separates);
            let start = span.end - rest.len();
            let Some(first) = rest.chars().next().filter(|_| !is_comment(rest)) else {
                span.end = start;
                let before = &text[span.start..cells.first().map_or(span.end, |cell| cell.span.start)];
                let (indent, (is_delimited, tabs)) = (before.matches(DELIMITERS).count(), Default::default());
                return Line { text, span, cells, indent, is_delimited, tabs };
            };
            let quoted = rest.strip_prefix(['"', '\'']).and_then(|inside| inside.split_once(first));
            let (start, cell) = match quoted {
                Some((inside, after)) if after.chars().next().is_none_or(|c| separates(c) || c == '#') => {
                    rest = after;
                    (start + 1 + inside.len() - inside.trim_start().len(), inside.trim())
                }
                _ => {
                    let end = rest.char_indices().skip(1).find(|&(_, c)| separates(c) || c == '#');
                    let cell;
                    (cell, rest) = rest.split_at(end.map_or(rest.len(), |(at, _)| at));
                    (start, cell)
                }
            };
            if !cell.is_empty() {
                cells.push(Cell { span: start..start + cell.len(), spelling: Spelling::of(cell) });
            }
        }
    }

    pub fn content(&self) -> &'a str {
        self.text[self.span.clone()].trim()
    }

    fn cell(&self, index: usize) -> &'a str {
        &self.text[self.cells[index].span.clone()]
    }

    /// What stands before a cell, or after the last.
    fn gap(&self, index: usize) -> &'a str {
        let start = index.checked_sub(1).map_or(self.span.start, |before| self.cells[before].span.end);
        &self.text[start..self.cells.get(index).map_or(self.span.end, |cell| cell.span.start)]
    }

    fn is_delimited(&self) -> bool {
        let delimits = |index| self.gap(index).contains([',', ';', '\t']);
        *self.is_delimited.get_or_init(|| (1..self.cells.len()).any(delimits))
    }

    /// The number of tabs in each gap.
    fn tabs(&self) -> &[usize] {
        let count = |index| self.gap(index).matches('\t').count();
        self.tabs.get_or_init(|| (0..=self.cells.len()).map(count).collect())
    }

    /// The complaint for a row such as `1,5` under a header that names one column.
    pub fn as_one_number(&self) -> Option<Complaint> {
        let (at, both) = (self.cells.len() == 2 && self.gap(1) == ",").then(|| self.joined(0..2))?;
        is_one_number(both).then(|| ambiguous(at, both))
    }

    /// Names the first cell that is no number.
    pub fn stray(&self) -> Option<Complaint> {
        let index = self.cells.iter().position(|cell| cell.spelling.is_none())?;
        Some(not_a_number(self.cells[index].span.start, self.cell(index)))
    }

    /// Whether this line, which is not all numbers, is a title or a header, and not a mistyped `first` row.
    pub fn is_heading(&self, first: &Line) -> bool {
        let numbers = self.cells.iter().filter_map(|cell| cell.spelling);
        let is_word =
            |&index: &usize| self.cells[index].spelling.is_none() && !resembles_value(self.cell(index));
        let words = (0..self.cells.len()).filter(is_word).count();
        let same_layout =
            self.cells.len() == first.cells.len() && self.is_delimited() == first.is_delimited();
        let like_data = same_layout || numbers.clone().max() > Some(Spelling::Integer);
        words > 0 && numbers.count() <= words && !(like_data && 2 * words <= self.cells.len())
    }

    /// Finds a sign that a line of numbers may mean something else.
    pub fn doubt(&self) -> Option<Complaint> {
        self.empty_cell()
            .or_else(|| self.bracketed_negative())
            .or_else(|| self.printed_index())
            .or_else(|| self.comma_in_number())
            .or_else(|| self.space_in_number())
    }

    fn empty_cell(&self) -> Option<Complaint> {
        let index = (1..self.cells.len()).find(|&index| self.gap(index).matches(DELIMITERS).count() > 1)?;
        let at = self.cells[index - 1].span.end + self.gap(index).find(DELIMITERS)? + 1;
        Some((at, EMPTY_CELL.into()))
    }

    /// Accountants write -5 as `(5)`.
    fn bracketed_negative(&self) -> Option<Complaint> {
        let index = (0..self.cells.len()).find(|&index| {
            self.gap(index).ends_with('(')
                && self.gap(index + 1).starts_with(')')
                && starts_with_digit(self.cell(index))
                && self.cells[index].spelling != Some(Spelling::Complex)
        })?;
        let (at, cell) = self.joined(index..index + 1);
        let shown = quote(&format!("({cell})"));
        Some((at - 1, format!("{shown} is ambiguous: it may be negative; write it without the brackets")))
    }

    /// R starts each line that it prints with an index: `[1] 5 3 8`.
    fn printed_index(&self) -> Option<Complaint> {
        let (at, index) = (self.cells.len() > 1).then(|| self.joined(0..1))?;
        let closed = self.gap(1).trim_end_matches(' ').trim_start_matches(',') == "]";
        (self.gap(0).trim_start() == "[" && closed && is_digits(index)).then(|| {
            (at - 1, format!("{} may be an index, and not data; remove it", quote(&format!("[{index}]"))))
        })
    }

    /// Finds an empty cell where this row has as many tabs as the `first`, but in other places.
    pub fn misplaced_tab(&self, first: &Line) -> Option<Complaint> {
        let (own, firsts) =
            self.text[self.span.clone()].contains('\t').then(|| (self.tabs(), first.tabs()))?;
        let as_many = own.iter().sum::<usize>() == firsts.iter().sum();
        let index = (0..self.cells.len()).find(|&index| as_many && own[index] != firsts[index])?;
        let emptier = if own[index] > firsts[index] { self } else { first };
        Some((emptier.cells[index].span.start, EMPTY_BEFORE.into()))
    }

    /// Cells with bare commas between them are in doubt where something else separates too, or where a
    /// piece has a leading zero: `1,5;2,5` and `1,000`, but not `1,5` alone.
    fn comma_in_number(&self) -> Option<Complaint> {
        let count = self.cells.len();
        let separated = |index: usize| {
            let gap = self.gap(index);
            !gap.contains(BRACKETS) && (gap.contains(';') || (0 < index && index < count))
        };
        let padded = |index| unsigned(self.cell(index)).strip_prefix('0').is_some_and(starts_with_digit);
        let mut first = 0;
        for end in (1..=count).filter(|&end| end == count || self.gap(end) != ",") {
            let (at, run) = self.joined(first..end);
            let zeros = !padded(first) && (first + 1..end).any(padded);
            if end - first > 1 && (zeros || separated(first) || separated(end)) && is_one_number(run) {
                return Some(ambiguous(at, run));
            }
            first = end;
        }
        None
    }

    /// A space may group digits where it does not break, or where something else separates.
    fn space_in_number(&self) -> Option<Complaint> {
        let delimited = self.content().contains([';', '\t']);
        let groups = |&index: &usize| match self.gap(index) {
            " " => delimited,
            gap => matches!(gap, "\u{a0}" | "\u{202f}" | "\u{2009}"),
        };
        let mut pairs = (1..self.cells.len()).filter(groups).map(|index| self.joined(index - 1..index + 1));
        pairs.find(|(_, pair)| is_one_number(pair)).map(|(at, pair)| ambiguous(at, pair))
    }

    /// Where a run of cells starts, and its text.
    fn joined(&self, cells: Range<usize>) -> (usize, &'a str) {
        let start = self.cells[cells.start].span.start;
        (start, &self.text[start..self.cells[cells.end - 1].span.end])
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the text is one number with a decimal comma or grouped digits: `1,5`, `1.234,5`, `1,234.5`, `1 234`.
fn is_one_number(text: &str) -> bool {
    let mantissa = unsigned(text).split(['e', 'E']).next().unwrap_or_default();
    [',', '.'].into_iter().any(|point| {
        let (integer, fraction) = mantissa.split_once(point).unwrap_or((mantissa, "0"));
        let mut groups = integer.split(|c: char| matches!(c, ',' | '.' | '\'') || c.is_whitespace());
        let first = groups.next().unwrap_or_default();
        is_digits(first)
            && is_digits(fraction)
            && groups.all(|group| first.len() <= 3 && group.len() == 3 && is_digits(group))
            && (point == '.' || mantissa.contains(','))
            && (point == ',' || !integer.contains('.'))
            && mantissa.contains(|c: char| !c.is_ascii_digit() && c != '.')
    })
}

/// Whether a cell that is no number was likely meant as a value: `1O`, `l.5`, `1.2.3`, `$5`, `N/A`.
fn resembles_value(cell: &str) -> bool {
    let mistyped = !cell.starts_with(char::is_alphabetic)
        || cell.chars().all(|c| !c.is_alphabetic() || matches!(c, 'O' | 'o' | 'l' | 'I'));
    (mistyped && cell.contains(|c: char| c.is_numeric()))
        || is_failed_formula(cell)
        || MISSING_VALUES.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub fn not_a_number(at: usize, cell: &str) -> Complaint {
    if is_one_number(cell) { ambiguous(at, cell) } else { (at, format!("{} is not a number", quote(cell))) }
}

fn ambiguous(at: usize, text: &str) -> Complaint {
    let advice = "write decimals with a point, leave digits ungrouped, and use one kind of separator";
    (at, format!("{} is ambiguous: it may be one number or several; {advice}", quote(text)))
}

/// A piece of the file as messages show it: short, and free of control characters.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 40;
    let printable = |c: char| if c.is_control() && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    let shown: String = text.chars().take(LONGEST).map(printable).collect();
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "..." } else { "" })
}
