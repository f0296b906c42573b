//! A matrix with named rows and columns.

use std::path::Path;

use itertools::Itertools;
use polyome_mae::Result;
use polyome_torch::{Precision, to_vec};
use tch::Tensor;

use super::TableWriter;

/// Rows that are copied out at a time to be written.
const BLOCK_ROWS: usize = 64;

/// NaN stands for what is missing.
pub struct NamedMatrix {
    pub rows: RowNames,
    pub columns: Vec<String>,
    pub(crate) values: Tensor,
}

/// What tells the rows apart, such as a sample, or a feature and its view.
#[derive(Clone)]
pub struct RowNames {
    pub header: Vec<&'static str>,
    /// For each row, a text under each of the header's names.
    pub names: Vec<Vec<String>>,
}

impl RowNames {
    pub(crate) fn of(header: &'static str, names: &[String]) -> Self {
        Self { header: vec![header], names: names.iter().map(|name| vec![name.clone()]).collect() }
    }

    /// From each feature's name and its view's.
    pub(crate) fn of_features<'a>(features: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let names = features.map(|(feature, view)| vec![feature.clone(), view.clone()]).collect();
        Self { header: vec!["feature", "view"], names }
    }
}

impl NamedMatrix {
    pub(crate) fn new(rows: RowNames, columns: Vec<String>, values: Tensor) -> Self {
        Self { rows, columns, values }
    }

    /// With the columns `factor1`, `factor2` and so on.
    pub(crate) fn of_embeddings(rows: RowNames, values: Tensor) -> Self {
        Self::new(rows, (1..=values.size()[1]).map(|factor| format!("factor{factor}")).collect(), values)
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.names.len(), self.columns.len())
    }

    /// Row by row.
    pub fn to_vec(&self) -> Vec<f64> {
        to_vec(&self.values)
    }

    /// The first row of this name.
    pub fn row(&self, name: &str) -> Option<Vec<f64>> {
        self.rows.names.iter().position(|own| own[0] == name).map(|row| to_vec(&self.values.get(row as i64)))
    }

    pub fn column(&self, name: &str) -> Option<Vec<f64>> {
        self.columns.iter().position(|own| own == name).map(|column| to_vec(&self.values.select(1, column as i64)))
    }

    pub(crate) fn write(&self, path: &Path, precision: Precision) -> Result<()> {
        let header = self.rows.header.iter().copied().chain(self.columns.iter().map(String::as_str)).collect_vec();
        let mut table = TableWriter::create(path, &header, precision)?;
        let width = self.columns.len();
        for (names, block) in self.rows.names.chunks(BLOCK_ROWS).zip(self.values.split(BLOCK_ROWS as i64, 0)) {
            let cells = to_vec(&block);
            for (row, names) in names.iter().enumerate() {
                // Adding zero turns a negative zero into a plain one.
                table.row(names, cells[row * width..][..width].iter().map(|cell| cell + 0.0))?;
            }
        }
        table.finish()
    }
}
