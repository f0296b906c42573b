//! A delimited file's rows, without its blank lines, titles and leading comments.

use std::collections::VecDeque;

use super::{Lines, Record, dialect};
use crate::{Error, Result};

/// The lines that decide a file's dialect and header: this many, or fewer if they are long, but never under four.
const HEAD_LINES: usize = 60;
const HEAD_BYTES: usize = 1 << 20;
/// Comments and blank lines that may come before them.
const MOST_PREAMBLE_LINES: u64 = 10_000;
const KEPT_COMMENTS: usize = 8;

pub struct Records {
    pub separator: u8,
    /// The first rows, read ahead and split.
    pub head: VecDeque<Record>,
    /// The last comment above them, which is the header in some formats.
    pub last_comment: Option<Record>,
    /// The first few comments at the top of the file and the last, not split.
    pub preamble: Vec<Record>,
    pub lines: Lines,
}

impl Records {
    pub fn new(lines: Lines) -> Result<Self> {
        let mut records = Self::untitled(lines)?;
        records.skip_titles();
        Ok(records)
    }

    /// For a format whose lines differ in length.
    pub fn untitled(mut lines: Lines) -> Result<Self> {
        let (separator, preamble) = look_ahead(&mut lines)?;
        let mut last_comment = preamble.last().cloned();
        last_comment.iter_mut().for_each(|comment| comment.split(separator));
        let mut records = Self { separator, head: VecDeque::new(), last_comment, preamble, lines };
        let mut record = Record::default();
        while !records.lines.ahead.is_empty() && records.lines.read_row(&mut record, separator)? {
            record.split(separator);
            if record.is_comment() && records.head.iter().all(|above| above.used_len() < 2) {
                records.last_comment = Some(record.clone());
            } else if record.used_len() > 0 {
                records.head.push_back(record.clone());
            }
        }
        Ok(records)
    }

    /// A title has text in fewer than half of the table's columns, or only in the first.
    fn skip_titles(&mut self) {
        let mut widths: Vec<_> = self.head.iter().map(Record::used_len).collect();
        widths.sort_unstable();
        let width = widths.get(widths.len() * 3 / 4).copied().unwrap_or(0);
        let is_title = |record: &Record| record.used_len() < 2 || 2 * record.used_len() < width;
        let titles = self.head.iter().take_while(|record| is_title(record)).count();
        self.head.drain(..titles);
    }

    /// R's `write.table` gives the row names no header cell.
    pub fn outruns(&self, header: &Record) -> bool {
        let rows = self.head.iter().filter(|row| row.line != header.line);
        2 * rows.clone().filter(|row| row.used_len() == header.used_len() + 1).count() > rows.count()
    }

    /// Reads and splits the next row that is not blank. Returns false at the end of the file.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        while self.read_unsplit(record)? {
            record.split(self.separator);
            if record.used_len() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the next row, which may be blank, and leaves it to the caller to split.
    pub fn read_unsplit(&mut self, record: &mut Record) -> Result<bool> {
        match self.head.pop_front() {
            Some(first) => *record = first,
            None => return self.lines.read_row(record, self.separator),
        }
        Ok(true)
    }
}

/// Returns the separator, and the comments at the top of the file.
fn look_ahead(lines: &mut Lines) -> Result<(u8, Vec<Record>)> {
    let is_comment = |line: &Record| matches!(line.bytes.first(), Some(b'#' | b'!'));
    let mut line = Record::default();
    let mut comments = Vec::new();
    let mut rows = 0;
    let mut bytes = 0;
    let mut ahead = VecDeque::new();
    while (rows < 4 || (rows < HEAD_LINES && bytes < HEAD_BYTES))
        && line.line < MOST_PREAMBLE_LINES
        && lines.read(&mut line)?
    {
        let is_blank = line.bytes.trim_ascii().is_empty();
        if ahead.is_empty() && is_comment(&line) {
            // Only the first few and the last are of use, and each may be long.
            comments.truncate(KEPT_COMMENTS);
            comments.push(line.clone());
        } else if !(ahead.is_empty() && is_blank) {
            (rows, bytes) = (rows + usize::from(!is_blank), bytes + line.bytes.len());
            ahead.push_back(line.clone());
        }
    }
    lines.ahead = ahead;
    let rows: Vec<_> = lines.ahead.iter().filter(|line| !is_comment(line)).collect();
    let separator = dialect::separator(&rows).filter(|_| rows.iter().all(|line| !line.bytes.contains(&0)));
    let problem = "no table was found. Expected text with cells separated by tabs, commas or semicolons";
    let separator = separator.ok_or_else(|| Error::in_file(&lines.path, problem))?;
    Ok((separator, comments))
}
