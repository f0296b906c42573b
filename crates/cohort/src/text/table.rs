//! A header, and rows that are as wide as it is.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Notation, Record, Records, is_missing, number};
use crate::{
    Error, Result,
    error::quoted,
    limits::check_shape,
    words::{find_column, has_digit, is_unnamed, names_features, names_ids, names_samples},
};

pub struct Table {
    pub header: Header,
    pub records: Records,
}

pub struct Header {
    pub path: PathBuf,
    pub names: Vec<String>,
    /// The first line, if that holds values. The columns' names are then their numbers.
    pub absent_at: Option<u64>,
    /// Whether lines end with their last value, without separators for the empty cells after it.
    pub is_ragged: bool,
    pub comments: Comments,
}

/// Which of the rows that start with `#` are commented out.
#[derive(Clone, Copy)]
pub enum Comments {
    /// Most rows start so.
    None,
    /// `#5` among ids that are not numbers is a name.
    AllButNumbers,
    All,
}

impl Comments {
    pub fn include(self, record: &Record) -> bool {
        let is_number =
            || record.cell(0).get(1..).is_some_and(|rest| !rest.is_empty() && rest.iter().all(u8::is_ascii_digit));
        record.is_comment() && (matches!(self, Self::All) || (matches!(self, Self::AllButNumbers) && !is_number()))
    }
}

impl Table {
    /// The first row is the header.
    pub fn plain(mut records: Records) -> Result<Self> {
        let path = records.lines.path.clone();
        let first = records.head.pop_front().ok_or_else(|| Error::in_file(&path, "the table has no rows"))?;
        Ok(Self::with_names(names(&first, &path)?, None, records))
    }

    /// Finds the header.
    pub fn new(mut records: Records) -> Result<Self> {
        let path = &records.lines.path.clone();
        let first = records.head.front().filter(|_| records.head.len() + records.last_comment.iter().len() > 1);
        let first = first.ok_or_else(|| Error::in_file(path, "the table has no rows"))?.clone();
        let is_header = |comment: &Record| comment.used_len() > 1 && comment.len() == first.len();
        let record = match records.last_comment.take().filter(is_header) {
            Some(comment) if holds_values(&first) => comment,
            None if holds_values(&first) && !records.outruns(&first) => {
                let numbers = (1..=first.len()).map(|number| number.to_string());
                return Ok(Self::with_names(numbers.collect(), Some(first.line), records));
            }
            _ => records.head.pop_front().unwrap_or(first),
        };
        let mut header = names(&record, path)?;
        header[0] = header[0].trim_start_matches('#').trim().into();
        if records.outruns(&record) {
            if names_samples(&header[0]).is_some() && !records.head.iter().all(is_numbered) {
                return Err(Error::at_line(
                    path,
                    record.line,
                    "the header has one name fewer than the rows have cells",
                ));
            }
            header.insert(0, String::new());
        }
        Ok(Self::with_names(header, None, records))
    }

    fn with_names(names: Vec<String>, absent_at: Option<u64>, records: Records) -> Self {
        let (comments, rows): (Vec<_>, Vec<_>) = records.head.iter().partition(|row| row.is_comment());
        // One short line may have lost any of its cells. Several, and none that ends empty, have lost their last.
        let is_ragged = rows.iter().filter(|row| row.len() < names.len()).count() > 2
            && rows.iter().all(|row| row.len() == row.used_len())
            && records.separator != b' ';
        let comments = match comments.iter().filter(|row| row.used_len() > 1).count() {
            count if count > rows.len() => Comments::None,
            _ if rows.into_iter().any(is_numbered) => Comments::All,
            _ => Comments::AllButNumbers,
        };
        Self { header: Header { path: records.lines.path.clone(), names, absent_at, is_ragged, comments }, records }
    }
}

impl Header {
    pub fn require_names(&self) -> Result<()> {
        let problem = "this holds numbers, not column names. Add a header line";
        self.absent_at.map_or(Ok(()), |line| Err(Error::at_line(&self.path, line, problem)))
    }

    /// False for a blank line or a remark, and an error for a line of the wrong width.
    pub fn is_row(&self, record: &Record) -> Result<bool> {
        let width = self.names.len();
        let used = record.used_len();
        let fits = record.len() >= width && used <= width;
        let is_footnote = used == 1 && (record.is_comment() || (self.is_ragged && !fits));
        if used == 0 || is_footnote || (record.is_comment() && !fits) {
            return Ok(false);
        }
        if fits || (self.is_ragged && used <= width) {
            return Ok(true);
        }
        let cells = used.max(record.len().min(width));
        let problem = format!("this line has {cells} cells and the header has {width}. Complete or remove it");
        Err(Error::at_line(&self.path, record.line, problem))
    }

    pub fn is_commented_out(&self, record: &Record) -> bool {
        self.comments.include(record)
    }

    /// A row's name: its first cell among `columns` that is not missing, or else its first.
    pub fn id<'a>(&self, record: &'a Record, columns: &[usize]) -> Result<&'a str> {
        let is_given = |&&column: &&usize| record.text(column, &self.path).is_ok_and(|text| !is_missing(text));
        let column = columns.iter().filter(|_| columns.len() > 1).find(is_given).unwrap_or(&columns[0]);
        match record.text(*column, &self.path)? {
            "" => Err(Error::at_line(&self.path, record.line, "this row has no id. Name or remove it")),
            id => Ok(id),
        }
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        find_column(&self.names, name).map_err(|problem| Error::in_file(&self.path, problem))
    }

    /// For a cell that should hold a 32-bit number.
    #[cold]
    pub fn bad_number(&self, record: &Record, column: usize) -> Error {
        let place = format!("{}, line {}, column {}", self.path.display(), record.line, column + 1);
        let name = quoted(&self.names[column]);
        let cell = quoted(&String::from_utf8_lossy(record.cell(column)));
        let problem = match number(record.cell(column), &mut Notation::default()) {
            Some(_) => "is too large; the limit is 3e38. Correct it, or write NA for a missing value",
            None => {
                "is not a number. Correct it, or write NA for a missing value. If the column is no measurement, \
                     name those that are with --set 'views.NAME.columns=PATTERN'"
            }
        };
        Error::Input(format!("{place} ({name}): {cell} {problem}"))
    }
}

fn names(record: &Record, path: &Path) -> Result<Vec<String>> {
    check_shape(1, record.used_len() - 1).map_err(|problem| Error::in_file(path, problem))?;
    (0..record.used_len()).map(|index| record.text(index, path).map(String::from)).collect()
}

fn is_numbered(record: &Record) -> bool {
    record.cells().next().is_some_and(|cell| cell.iter().all(u8::is_ascii_digit))
}

/// Whether the line is an id and its values. Samples may be named by numbers too, but those have no fractions and no
/// repeats, and stand after a heading and not after an id such as `ACTB` or `ENSG01`.
fn holds_values(record: &Record) -> bool {
    let values: Option<Vec<_>> = record.cells().skip(1).map(|cell| number(cell, &mut Notation::default())).collect();
    let Some(values) = values.filter(|values| !values.is_empty()) else { return false };
    let corner = String::from_utf8_lossy(record.cell(0));
    let is_heading = !has_digit(&corner)
        && (is_unnamed(&corner)
            || names_ids(&corner)
            || names_features(&corner)
            || corner.eq_ignore_ascii_case("name"));
    let is_like_id = (has_digit(&corner) && !corner.starts_with("Unnamed")) || corner == corner.to_uppercase();
    let has_repeats = !values.iter().map(|value| value.to_bits()).all_unique();
    !is_heading
        && (values.len() == 1
            || values.iter().any(|value| value.fract().abs() > 0.0)
            || has_repeats
            || (is_like_id && !values.is_sorted()))
}
