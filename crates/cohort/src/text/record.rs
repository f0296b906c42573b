//! One line of a table, and its cells.

use std::{ops::Range, path::Path};

use crate::{Error, Result, limits::LONGEST_AXIS};

/// A line with more is refused whatever the rest holds.
const MOST_CELLS: usize = LONGEST_AXIS + 100;

#[derive(Clone, Default)]
pub struct Record {
    pub line: u64,
    pub(super) bytes: Vec<u8>,
    cells: Vec<Range<u32>>,
}

impl Record {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.cells.clear();
    }

    /// Finds the cells, once. This is apart from reading so that lines can be split in parallel.
    pub fn split(&mut self, separator: u8) {
        if !self.cells.is_empty() {
            return;
        }
        let mut start = 0;
        let last_quote = memchr::memrchr(b'"', &self.bytes);
        while start <= self.bytes.len() && self.cells.len() < MOST_CELLS {
            if separator != b' ' && last_quote.is_none_or(|quote| quote < start) {
                return self.split_plain(start, separator);
            }
            let blanks = self.bytes[start..].iter().take_while(|&&byte| byte == b' ').count();
            let (cell, end) = match self.bytes.get(start + blanks) {
                None if separator == b' ' => break,
                Some(b'"') => self.unquote(start + blanks, separator),
                _ => {
                    let end = self.next_separator(start + blanks, separator);
                    (start + blanks..end, end)
                }
            };
            self.cells.push(cell.start as u32..cell.end as u32);
            start = end + 1;
        }
    }

    /// Splits the rest of a line that has no more quotes. Each 64 bytes give a mask of their separators, which
    /// saves a mispredicted branch for every cell.
    fn split_plain(&mut self, first: usize, separator: u8) {
        let mut start = first as u32;
        for (offset, chunk) in (start..).step_by(64).zip(self.bytes[first..].chunks(64)) {
            let mut flags = [0_u8; 64];
            flags.iter_mut().zip(chunk).for_each(|(flag, &byte)| *flag = u8::from(byte == separator));
            // The product gathers the lowest bit of each of eight bytes in its top byte.
            let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            let mut mask = flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight));
            while mask != 0 && self.cells.len() < MOST_CELLS {
                let end = offset + mask.trailing_zeros();
                self.cells.push(start..end);
                (start, mask) = (end + 1, mask & (mask - 1));
            }
        }
        self.cells.push(start..self.bytes.len() as u32);
    }

    fn next_separator(&self, start: usize, separator: u8) -> usize {
        self.bytes[start..].iter().position(|&byte| byte == separator).map_or(self.bytes.len(), |offset| start + offset)
    }

    /// Removes a cell's quotes in place. Returns where its text now is, and where its separator is.
    fn unquote(&mut self, opening: usize, separator: u8) -> (Range<usize>, usize) {
        let closing = closing_quote(&self.bytes, opening).unwrap_or(self.bytes.len());
        let end = self.next_separator(closing, separator);
        let mut read = opening + 1;
        let mut written = opening;
        while read < end {
            if read != closing {
                self.bytes[written] = self.bytes[read];
                written += 1;
            }
            read += if read < closing && self.bytes[read] == b'"' { 2 } else { 1 };
        }
        (opening..written, end)
    }

    /// Whether the line ends inside a quoted cell, which then goes on in the next.
    pub(super) fn is_open(&self, separator: u8) -> bool {
        let mut start = 0;
        while let Some(quote) = memchr::memchr(b'"', &self.bytes[start..]).map(|offset| start + offset) {
            let opens = self.bytes[..quote]
                .iter()
                .rfind(|&&byte| byte != b' ' || byte == separator)
                .is_none_or(|&byte| byte == separator);
            let Some(end) = (if opens { closing_quote(&self.bytes, quote) } else { Some(quote) }) else { return true };
            start = end + 1;
        }
        false
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Empty past the end of the line.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| self.bytes[cell.start as usize..cell.end as usize].trim_ascii())
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// The number of cells, less the empty ones at the end.
    pub fn used_len(&self) -> usize {
        self.len() - self.cells().rev().take_while(|cell| cell.is_empty()).count()
    }

    /// `!` starts the notes of a GEO series matrix.
    pub fn is_comment(&self) -> bool {
        matches!(self.cell(0).first(), Some(b'#' | b'!'))
    }

    pub fn text(&self, index: usize, path: &Path) -> Result<&str> {
        let text = str::from_utf8(self.cell(index)).map(str::trim);
        text.map_err(|_| Error::at_line(path, self.line, "this is not UTF-8 text. Save the file as UTF-8"))
    }
}

/// A doubled quote does not close a cell.
fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut start = opening + 1;
    loop {
        let quote = start + memchr::memchr(b'"', &bytes[start..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        start = quote + 2;
    }
}
