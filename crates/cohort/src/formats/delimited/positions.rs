//! Where a table's values are in its text, so that a second pass can read just some of them.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::{
    Error, Result,
    seed::Seed,
    text::{Lines, Notation, Record, number},
};

pub struct Positions {
    path: PathBuf,
    separator: u8,
    /// The number of each row's line.
    lines: Vec<u64>,
    /// The place in a line of each column of values.
    columns: Vec<usize>,
    /// Of all values, in the file's order.
    pub fingerprint: Seed,
}

impl Positions {
    pub(super) fn new(path: &Path, separator: u8, columns: Vec<usize>) -> Self {
        Self { path: path.into(), separator, lines: Vec::new(), columns, fingerprint: Seed(0) }
    }

    pub(super) fn add_row(&mut self, line: u64, values: &[f32]) {
        self.lines.push(line);
        self.fingerprint = self.fingerprint.mixed(bytemuck::cast_slice(values));
    }

    pub(super) fn retain_columns(&mut self, places: &[usize]) {
        self.columns = places.iter().map(|&place| self.columns[place]).collect();
    }

    /// Gives `take` each cell of these rows and columns, after its row's and its column's place in those lists.
    pub fn read(&self, rows: &[usize], columns: &[usize], mut take: impl FnMut(usize, usize, f32)) -> Result<()> {
        let changed = || Error::in_file(&self.path, "it changed while it was read. Run the command again");
        let mut lines = Lines::open(&self.path)?;
        let mut record = Record::default();
        for (row, line) in rows.iter().map(|&row| self.lines[row]).enumerate().sorted_unstable_by_key(|own| own.1) {
            if !lines.skip_to(line)? || !lines.read_row(&mut record, self.separator)? {
                return Err(changed());
            }
            record.split(self.separator);
            for (column, &place) in columns.iter().enumerate() {
                let value = number(record.cell(self.columns[place]), &mut Notation::default()).ok_or_else(changed)?;
                take(row, column, value as f32);
            }
        }
        Ok(())
    }
}
