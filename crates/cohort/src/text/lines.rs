//! A text file's lines: plain or gzip, UTF-8 or UTF-16, with any line ends.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::Record;
use crate::{
    Error, Result,
    limits::{LONGEST_LINE, MOST_BLANK_LINES, TEXT_BYTES},
};

const BUFFER_BYTES: usize = 1 << 18;

pub struct Lines {
    pub path: PathBuf,
    /// Lines that were looked at, and will be read again.
    pub ahead: VecDeque<Record>,
    reader: Box<dyn BufRead + Send>,
    count: u64,
    /// The last line that had more than blanks and separators.
    last_full: u64,
    bytes: u64,
    after_carriage_return: bool,
}

/// A file's bytes, out of gzip if they are in it.
pub fn unzipped(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = unzipped(path).map_err(|error| Error::unreadable(path, error))?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self::new(path, Box::new(BufReader::with_capacity(BUFFER_BYTES, text))))
    }

    pub fn new(path: &Path, reader: Box<dyn BufRead + Send>) -> Self {
        Self {
            path: path.into(),
            ahead: VecDeque::new(),
            reader,
            count: 0,
            last_full: 0,
            bytes: 0,
            after_carriage_return: false,
        }
    }

    /// The next line, which stays to be read.
    pub fn peek(&mut self) -> Result<&[u8]> {
        let mut record = Record::default();
        if self.read(&mut record)? {
            self.ahead.push_front(record);
        }
        Ok(self.ahead.front().map_or(&[], Record::bytes))
    }

    /// Makes the line of this number the next one, if it is still to come. No line may have been looked at.
    pub fn skip_to(&mut self, line: u64) -> Result<bool> {
        let mut record = Record::default();
        while self.count + 1 < line && self.read_new(&mut record)? {}
        Ok(self.count + 1 == line)
    }

    /// Reads a line, and those that continue a quoted cell in it, without splitting. Returns false at the end.
    pub fn read_row(&mut self, record: &mut Record, separator: u8) -> Result<bool> {
        let found = self.read(record)?;
        let mut more = Record::default();
        while found && !record.bytes.starts_with(b"#") && record.is_open(separator) {
            // Rescanning only where a quote may close keeps a stray one from taking quadratic time.
            loop {
                if !self.read(&mut more)? || record.bytes.len() > LONGEST_LINE || more.line > record.line + 1000 {
                    return Err(Error::at_line(&self.path, record.line, "a quote opens here and is never closed"));
                }
                record.bytes.push(b'\n');
                record.bytes.extend(&more.bytes);
                if more.bytes.contains(&b'"') {
                    break;
                }
            }
        }
        Ok(found)
    }

    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        match self.ahead.pop_front() {
            Some(first) => *record = first,
            None => return self.read_new(record),
        }
        Ok(true)
    }

    fn read_new(&mut self, record: &mut Record) -> Result<bool> {
        self.count += 1;
        record.line = self.count;
        record.clear();
        loop {
            let buffer = self.reader.fill_buf().map_err(|error| Error::unreadable(&self.path, error))?;
            if buffer.is_empty() {
                return Ok(!record.bytes.is_empty());
            }
            let start = usize::from(std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &buffer[start..]).map(|offset| start + offset);
            record.bytes.extend(&buffer[start..end.unwrap_or(buffer.len())]);
            self.after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            if record.bytes.len() > LONGEST_LINE {
                return Err(Error::at_line(
                    &self.path,
                    self.count,
                    format!("a line can have at most {} MiB", LONGEST_LINE >> 20),
                ));
            }
            if end.is_some() {
                return self.account_for(record).map(|()| true);
            }
        }
    }

    /// Refuses a small archive that unpacks to endless padding.
    fn account_for(&mut self, record: &Record) -> Result<()> {
        self.bytes += record.bytes.len() as u64;
        if !record.bytes.starts_with(b"#") && record.bytes.iter().any(|byte| !b"\t ,;".contains(byte)) {
            self.last_full = self.count;
        }
        let problem = match () {
            () if self.count - self.last_full > MOST_BLANK_LINES => {
                format!("at most {MOST_BLANK_LINES} lines in a row can be blank or comments")
            }
            () if self.bytes > TEXT_BYTES => format!("a file can have at most {} TiB of text", TEXT_BYTES >> 40),
            () => return Ok(()),
        };
        Err(Error::at_line(&self.path, self.count, problem))
    }
}
