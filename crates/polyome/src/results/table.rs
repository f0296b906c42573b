//! A TSV table.

use std::{
    borrow::Cow,
    fs::File,
    path::{Path, PathBuf},
};

use polyome_mae::{Error, Result};
use polyome_torch::Precision;

pub struct TableWriter {
    path: PathBuf,
    writer: csv::Writer<File>,
    precision: Precision,
}

impl TableWriter {
    /// Numbers get the digits that a run of this `precision` can vouch for.
    pub fn create(path: &Path, header: &[impl AsRef<str>], precision: Precision) -> Result<Self> {
        let writer = csv::WriterBuilder::new().delimiter(b'\t').from_path(path).map_err(Error::storage(path))?;
        let mut table = Self { path: path.into(), writer, precision };
        table.row(header, [])?;
        Ok(table)
    }

    pub fn row(&mut self, texts: &[impl AsRef<str>], numbers: impl IntoIterator<Item = f64>) -> Result<()> {
        self.cells(texts, numbers).and_then(|()| self.end_row())
    }

    /// NaN is written as `NA`.
    pub fn cells(&mut self, texts: &[impl AsRef<str>], numbers: impl IntoIterator<Item = f64>) -> Result<()> {
        let mut digits = zmij::Buffer::new();
        texts
            .iter()
            .try_for_each(|text| self.writer.write_field(inert(text.as_ref()).as_bytes()))
            .map_err(Error::storage(&self.path))?;
        for number in numbers {
            let text = match self.precision {
                _ if number.is_nan() => "NA",
                Precision::F64 => digits.format(number),
                _ => digits.format(number as f32),
            };
            self.writer.write_field(text).map_err(Error::storage(&self.path))?;
        }
        Ok(())
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.writer.write_record(None::<&str>).map_err(Error::storage(&self.path))
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().and_then(|()| self.writer.get_ref().sync_all()).map_err(Error::storage(&self.path))
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_harmless = text.parse::<f64>().is_ok() || text.chars().all(|sign| "+-/".contains(sign));
    if text.starts_with(['=', '+', '-', '@']) && !is_harmless { format!("'{text}").into() } else { text.into() }
}

#[test]
fn only_formulas_are_changed() {
    let texts = ["=1+1", "@SUM(A1)", "-2+cmd|x", "-1", "+", "007", "1e5"].map(inert);
    assert_eq!(texts, ["'=1+1", "'@SUM(A1)", "'-2+cmd|x", "-1", "+", "007", "1e5"]);
}
