//! A text file as rows of numbers.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use dda_abi::{Scalar, Tensor};

use super::column;
use super::line::{Complaint, EMPTY_BEFORE, Line, quote};
use super::number::{self, Spelling};
use crate::{Problem, element_count, show_shape};

const ADVICE: &str = "; --column NAME picks one column of a table";

/// Rows of equal length, whose numbers have no type yet.
pub struct Table {
    text: Arc<String>,
    rows: Rows,
}

#[derive(Default)]
pub(super) struct Rows {
    pub cells: Vec<Range<usize>>,
    pub count: usize,
    pub spelling: Option<Spelling>,
    pub notes: Vec<String>,
}

impl Table {
    /// Reads all the numbers, or those under one name of the header.
    pub fn read(text: Arc<String>, column: Option<&str>) -> Result<Table, Problem> {
        let rows = match column {
            Some(name) => column::read(&text, name)?,
            None => Rows::read(&text).map_err(|complaint| place(&text, complaint))?,
        };
        Ok(Table { text, rows })
    }

    pub fn text(&self) -> Arc<String> {
        self.text.clone()
    }

    pub fn spelling(&self) -> Scalar {
        let is_rounded = |cell| number::is_digits(number::unsigned(cell)) && number::rounds_as_float(cell);
        match self.rows.spelling.unwrap_or(Spelling::Integer) {
            Spelling::Float
                if self.cells().any(is_rounded)
                    && self.cells().all(|cell| number::parse(cell, Scalar::I64).is_ok()) =>
            {
                Scalar::I64
            }
            spelling => spelling.scalar(),
        }
    }

    pub fn note(&self) -> Option<String> {
        let doubts = [self.grouping_point(), self.missing_values()].into_iter().flatten();
        self.rows.notes.iter().cloned().chain(doubts).reduce(|one, other| one + "; " + &other)
    }

    fn cells(&self) -> impl Iterator<Item = &str> {
        self.rows.cells.iter().map(|span| &self.text[span.clone()])
    }

    /// In one column, `""` may be a missing value as well as an empty row.
    fn missing_values(&self) -> Option<String> {
        let end = self.rows.cells.last().filter(|_| self.text.contains("\"\""))?.start;
        let line = lines(&self.text[..end]).position(|line| &self.text[line] == "\"\"")?;
        Some(format!("line {} is an empty cell, and is skipped; write `nan` for a missing value", line + 1))
    }

    /// Where semicolons separate, `7.000` may be seven thousand, unless another number has decimals.
    fn grouping_point(&self) -> Option<String> {
        let mut pointed = self.cells().filter(|cell| cell.contains('.'));
        let may_group = |cell: &str| {
            let (thousands, rest) = number::unsigned(cell).split_once('.').unwrap_or_default();
            (1..=3).contains(&thousands.len())
                && !thousands.starts_with('0')
                && rest.len() == 3
                && number::is_digits(rest)
        };
        let first = self.text.contains(';').then(|| pointed.next())??;
        (may_group(first) && pointed.all(may_group))
            .then(|| format!("the point in {} is read as a decimal point", quote(first)))
    }

    pub fn to_tensor(&self, scalar: Scalar, rank: usize, shape: Option<&[usize]>) -> Result<Tensor, Problem> {
        let Rows { cells, count: rows, .. } = &self.rows;
        let columns = cells.len().checked_div(*rows).unwrap_or(0);
        let shape = match shape {
            Some(shape) if element_count(shape)? != cells.len() => {
                let (found, shape) = (cells.len(), show_shape(shape));
                return Err(Problem::Invalid(format!("its {found} numbers do not fill the shape {shape}")));
            }
            Some(shape) => shape.to_vec(),
            None if rank == 0 && cells.len() == 1 => Vec::new(),
            None if rank < 2 && (*rows <= 1 || columns == 1) => vec![cells.len()],
            None => vec![*rows, columns],
        };
        let mut tensor = Tensor::zeroed(scalar, shape)?;
        for (element, span) in tensor.bytes_mut().chunks_exact_mut(scalar.bytes()).zip(cells) {
            let cell = &self.text[span.clone()];
            let bits = number::parse(cell, scalar)
                .map_err(|what| place(&self.text, (span.start, format!("{} is {what}", quote(cell)))))?;
            element.copy_from_slice(&bits.to_le_bytes()[..element.len()]);
        }
        Ok(tensor)
    }
}

impl Rows {
    fn read(text: &str) -> Result<Rows, Complaint> {
        let filled = || lines(text).map(|span| Line::split(text, span)).filter(|line| !line.cells.is_empty());
        let mut rest = filled().enumerate().skip_while(|(_, line)| line.stray().is_some());
        let Some((skipped, first)) = rest.next() else {
            let advice = if filled().nth(1).is_some_and(|line| line.cells.len() > 1) { ADVICE } else { "" };
            return likeliest_stray(filled())
                .map_or(Ok(Rows::default()), |(at, why)| Err((at, why + advice)));
        };
        let headings = skip_headings(filled().take(skipped), &first)?;
        let mut rows = Rows { notes: Vec::from_iter(headings), ..Rows::default() };
        rows.push(&first, &first)?;
        rest.try_for_each(|(_, line)| rows.push(&line, &first))?;
        if skipped > 0 && rows.count > 1 && first.cells.len() > 1 {
            let mut lines = filled().skip(skipped - 1);
            let names_one = lines.next().is_some_and(|header| !header.content().contains(','));
            if let Some((at, why)) = first.as_one_number().filter(|_| names_one)
                && lines.all(|line| line.as_one_number().is_some())
            {
                return Err((at, why + " (if these are two columns, name both, or start the title with #)"));
            }
            rows.notes.push(format!("the rest is a matrix, {} x {}{ADVICE}", rows.count, first.cells.len()));
        }
        Ok(rows)
    }

    fn push(&mut self, line: &Line, first: &Line) -> Result<(), Complaint> {
        if let Some(complaint) = line.stray().or_else(|| line.doubt()) {
            return Err(complaint);
        }
        if line.indent != first.indent {
            let emptier = if line.indent > first.indent { line } else { first };
            return Err((emptier.cells[0].span.start, EMPTY_BEFORE.into()));
        }
        let (found, expected) = (line.cells.len(), first.cells.len());
        if found != expected {
            let at =
                line.cells.get(expected).map_or(line.cells[found - 1].span.end, |extra| extra.span.start);
            return Err((
                at,
                format!("the rows are ragged: this one has length {found}, and the first {expected}"),
            ));
        }
        line.misplaced_tab(first).map_or(Ok(()), Err)?;
        self.cells.extend(line.cells.iter().map(|cell| cell.span.clone()));
        self.spelling = line.cells.iter().map(|cell| cell.spelling).fold(self.spelling, Option::max);
        self.count += 1;
        Ok(())
    }
}

/// Checks that the lines above the `first` row are titles and headers, and words the note about them.
fn skip_headings<'a>(
    above: impl Iterator<Item = Line<'a>>,
    first: &Line,
) -> Result<Option<String>, Complaint> {
    let mut headings = Vec::new();
    for line in above {
        if let Some((at, message)) = line.stray().filter(|_| !line.is_heading(first)) {
            return Err((at, format!("{message} (if the line is a title, start it with #)")));
        }
        headings.push(line.content());
    }
    Ok(skipped(headings.into_iter(), "above the numbers"))
}

/// The note about lines that are left out.
pub(super) fn skipped<'a>(mut lines: impl Iterator<Item = &'a str>, which: &str) -> Option<String> {
    let named: Vec<String> = lines.by_ref().take(3).map(quote).collect();
    let rest = lines.count();
    let count = match named.len() + rest {
        0 => return None,
        1 => "1 line".into(),
        count => format!("{count} lines"),
    };
    let more = if rest > 0 { ", ..." } else { "" };
    Some(format!("skipped {count} {which}: {}{more}", named.join(", ")))
}

/// In a file with no row of numbers, complains of the first line that has a number, or else of the first.
fn likeliest_stray<'a>(lines: impl Iterator<Item = Line<'a>>) -> Option<Complaint> {
    lines.min_by_key(|line| line.cells.iter().all(|cell| cell.spelling.is_none()))?.stray()
}

/// The lines of a text, which end in LF, CRLF or CR.
pub(super) fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    iter::from_fn(move || {
        let start = next?;
        let end = text.as_bytes()[start..].iter().position(|byte| matches!(byte, b'\r' | b'\n'));
        let end = end.map(|len| start + len);
        next = end.map(|end| end + if text[end..].starts_with("\r\n") { 2 } else { 1 });
        Some(start..end.unwrap_or(text.len()))
    })
}

pub(super) fn place(text: &str, (at, message): Complaint) -> Problem {
    let (line, span) = lines(&text[..at]).enumerate().last().unwrap_or_default();
    Problem::At { line: line + 1, column: text[span].chars().count() + 1, message }
}
