//! Delimited text as records, whose cells may be empty, or hold delimiters and line ends within quotes.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::line::is_comment;

/// As a delimiter, a space stands for any run of them.
pub const SPACES: u8 = b' ';

pub struct Records<'a> {
    text: &'a str,
    at: usize,
    delimiter: u8,
    reader: Reader,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, at: usize, delimiter: u8) -> Self {
        Records { text, at, delimiter, reader: ReaderBuilder::new().delimiter(delimiter).build() }
    }

    /// Starts again on other text, which costs far less than building a reader.
    pub fn restart(&mut self, text: &'a str, at: usize) {
        self.reader.reset();
        (self.text, self.at) = (text, at);
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Passes over empty lines, comments and Markdown's fences, and says whether anything is left.
    pub fn find_next(&mut self) -> bool {
        loop {
            self.skip(|c| matches!(c, ' ' | '\r' | '\n' | '\u{1a}'));
            let rest = &self.text[self.at..];
            if !is_comment(rest) && !rest.starts_with("```") {
                return self.at < self.text.len();
            }
            self.skip_line();
        }
    }

    /// Reads one record: where its cells are, without their quotes or the space round them.
    pub fn read(&mut self, cells: &mut Vec<Range<usize>>) {
        cells.clear();
        loop {
            self.skip(|c| c == ' ');
            if self.delimiter == SPACES && is_comment(&self.text[self.at..]) {
                self.skip_line();
            }
            let start = self.at;
            let (end, is_last) = self.field();
            if self.delimiter != SPACES || start < end {
                cells.push(self.bare(start..end));
            }
            if is_last {
                break;
            }
        }
    }

    /// Where the next field ends, and whether its record ends with it.
    fn field(&mut self) -> (usize, bool) {
        let mut unquoted = [0; 64];
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            let (result, taken, _) = self.reader.read_field(rest, &mut unquoted);
            self.at += taken;
            match result {
                ReadFieldResult::Field { record_end } => return (self.at - taken.min(1), record_end),
                ReadFieldResult::End => return (self.at, true),
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            }
        }
    }

    fn bare(&self, span: Range<usize>) -> Range<usize> {
        let cell = self.text[span].trim();
        let cell = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim);
        let start = cell.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + cell.len()
    }

    fn skip_line(&mut self) {
        self.skip(|c| !matches!(c, '\r' | '\n'));
    }

    fn skip(&mut self, skipped: impl Fn(char) -> bool) {
        self.at = self.text.len() - self.text[self.at..].trim_start_matches(skipped).len();
    }
}
