//! A header, and rows that are as wide as it is.

use std::path::{Path, PathBuf};

use super::{Notation, Record, Records, number};
use crate::{Error, Result, limits::check_shape};

/// Names of a column of sample ids, without case or punctuation, the most specific first.
const SAMPLE_COLUMNS: [&str; 8] =
    ["sample", "sampleid", "samplename", "samples", "patient", "patientid", "subject", "subjectid"];

pub struct Table {
    pub header: Header,
    pub records: Records,
}

pub struct Header {
    pub path: PathBuf,
    pub names: Vec<String>,
    /// The column that names each row.
    pub id_column: usize,
}

/// How strongly a column's name says that it holds sample ids; 0 is the strongest.
pub fn names_samples(name: &str) -> Option<usize> {
    let letters: String = name.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
    SAMPLE_COLUMNS.iter().position(|known| *known == letters)
}

impl Table {
    /// The first row is the header, and its first column has the ids.
    pub fn plain(mut records: Records) -> Result<Self> {
        let path = records.lines.path.clone();
        let names =
            names(&records.head.pop_front().ok_or_else(|| Error::in_file(&path, "the table has no rows"))?, &path)?;
        Ok(Self { header: Header { path, names, id_column: 0 }, records })
    }

    /// Finds the header and the column of ids.
    pub fn new(mut records: Records) -> Result<Self> {
        let path = &records.lines.path.clone();
        let first = records.head.front().filter(|_| records.head.len() + records.last_comment.iter().len() > 1);
        let first = first.ok_or_else(|| Error::in_file(path, "the table has no rows"))?.clone();
        let commented = records
            .last_comment
            .take()
            .filter(|c| c.used_len() > 1 && c.len() == first.len() && holds_measurements(&first));
        let record = commented.unwrap_or_else(|| records.head.pop_front().unwrap_or(first));

        let mut header = names(&record, path)?;
        header[0] = header[0].trim_start_matches('#').trim().into();
        // R's write.table gives the row names no header cell.
        if 2 * records.head.iter().filter(|row| row.used_len() == header.len() + 1).count() > records.head.len() {
            if names_samples(&header[0]).is_some() && !records.head.iter().all(is_numbered) {
                return Err(Error::at_line(
                    path,
                    record.line,
                    "the header has one name fewer than the rows have cells",
                ));
            }
            header.insert(0, String::new());
        } else if holds_measurements(&record) && !header[0].is_empty() && names_samples(&header[0]).is_none() {
            return Err(Error::at_line(path, record.line, "this holds numbers, not column names. Add a header line"));
        }
        let named = (0..header.len()).filter_map(|index| Some((names_samples(&header[index])?, index))).min();
        let id_column = named.map_or(0, |(_, index)| index);
        Ok(Self { header: Header { path: path.into(), names: header, id_column }, records })
    }
}

impl Header {
    /// False for a blank line or a comment, and an error for a line of the wrong width.
    pub fn is_row(&self, record: &Record) -> Result<bool> {
        let (width, used) = (self.names.len(), record.used_len());
        let fits = record.len() >= width && used <= width;
        if used == 0 || (record.is_comment() && (!fits || used == 1)) {
            return Ok(false);
        }
        let problem = || {
            format!(
                "this line has {} cells and the header has {width}. Complete or remove it",
                used.max(record.len().min(width))
            )
        };
        if fits { Ok(true) } else { Err(Error::at_line(&self.path, record.line, problem())) }
    }

    pub fn id(&self, record: &Record, column: usize) -> Result<String> {
        match record.text(column, &self.path)? {
            "" => Err(Error::at_line(&self.path, record.line, "this row has no id. Name or remove it")),
            id => Ok(id.into()),
        }
    }
}

fn names(record: &Record, path: &Path) -> Result<Vec<String>> {
    check_shape(1, record.used_len() - 1).map_err(|problem| Error::in_file(path, problem))?;
    (0..record.used_len()).map(|index| record.text(index, path).map(String::from)).collect()
}

fn is_numbered(record: &Record) -> bool {
    record.cells().next().is_some_and(|cell| cell.iter().all(u8::is_ascii_digit))
}

/// Whether the line is all numbers after its id, some with a fraction. Whole numbers could be names.
fn holds_measurements(record: &Record) -> bool {
    let values: Option<Vec<_>> = record.cells().skip(1).map(|cell| number(cell, &mut Notation::default())).collect();
    values.is_some_and(|values| values.iter().any(|value| value.fract().abs() > 0.0))
}
