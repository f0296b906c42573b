//! A file's lines as cells, without its blank lines, titles and comments.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::dialect;
use crate::{Error, Result};

/// How many lines decide a file's dialect and header.
const HEAD_LINES: usize = 60;
/// The most that is read to find them.
const HEAD_BYTES: u64 = 32 << 20;

type Bytes = Box<dyn Read + Send>;

/// One line's cells.
#[derive(Clone, Default)]
pub struct Record(ByteRecord);

impl Record {
    pub fn line(&self) -> u64 {
        self.0.position().map_or(0, csv::Position::line)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(<[u8]>::trim_ascii)
    }

    /// The number of cells, less the empty ones at the end.
    pub fn used_len(&self) -> usize {
        self.len() - self.0.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
    }

    pub fn is_comment(&self) -> bool {
        self.0.as_slice().starts_with(b"#")
    }

    /// A cell as text, which is empty past the end of the line.
    pub fn text(&self, index: usize, path: &Path) -> Result<&str> {
        let text = str::from_utf8(self.0.get(index).unwrap_or_default());
        text.map(str::trim)
            .map_err(|_| Error::at_line(path, self.line(), "this is not UTF-8 text. Save the file as UTF-8"))
    }
}

pub struct Records {
    pub path: PathBuf,
    /// The first lines, read ahead.
    pub head: VecDeque<Record>,
    /// The last comment above them, which is the header in some formats.
    pub last_comment: Option<Record>,
    reader: csv::Reader<Bytes>,
}

impl Records {
    pub fn open(path: &Path) -> Result<Self> {
        let (head, rest) = read_head(path).map_err(|error| unreadable(path, error))?;
        let separator = dialect::separator(&head).filter(|_| !head.contains(&0)).ok_or_else(|| {
            Error::in_file(path, "no table was found. Expected text with cells separated by tabs, commas or semicolons")
        })?;
        let reader = dialect::reader(separator).from_reader(Box::new(Cursor::new(head).chain(rest)) as Bytes);
        let mut records = Self { path: path.into(), head: VecDeque::new(), last_comment: None, reader };

        let mut record = Record::default();
        while records.head.len() < HEAD_LINES && records.read_unbuffered(&mut record)? {
            if record.is_comment() && records.head.iter().all(|above| above.used_len() < 2) {
                records.last_comment = Some(record.clone());
            } else {
                records.head.push_back(record.clone());
            }
        }
        records.skip_titles();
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

    /// Reads the next line that is not blank. Returns false at the end of the file.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        match self.head.pop_front() {
            Some(first) => *record = first,
            None => return self.read_unbuffered(record),
        }
        Ok(true)
    }

    fn read_unbuffered(&mut self, record: &mut Record) -> Result<bool> {
        while self.reader.read_byte_record(&mut record.0).map_err(|error| unreadable(&self.path, error.into()))? {
            if record.used_len() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn read_head(path: &Path) -> io::Result<(Vec<u8>, Bytes)> {
    let mut file = BufReader::new(File::open(path)?);
    let is_gzip = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let bytes: Bytes = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
    let (mut head, mut limited) = (Vec::new(), text.by_ref().take(HEAD_BYTES));
    for _ in 0..HEAD_LINES {
        limited.read_until(b'\n', &mut head)?;
    }
    Ok((head, Box::new(text)))
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::in_file(path, "there is no such file. Check the path"),
        io::ErrorKind::PermissionDenied | io::ErrorKind::IsADirectory => Error::in_file(path, error),
        _ => Error::in_file(path, format!("it is cut short or damaged ({error}). Download or export it again")),
    }
}
