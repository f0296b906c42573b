//! A matrix as a table with named rows.

use std::path::Path;

use itertools::Itertools;
use polyome_mae::Result;
use polyome_torch::{Precision, to_vec};
use tch::Tensor;

use super::TableWriter;

/// The texts that start each row of a table, and their headers.
pub struct Labels {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Labels {
    pub fn samples<'a>(ids: impl IntoIterator<Item = &'a String>) -> Self {
        Self { header: vec!["sample"], rows: ids.into_iter().map(|id| vec![id.clone()]).collect() }
    }

    pub fn write(&self, path: &Path, columns: &[impl AsRef<str>], matrix: &Tensor, precision: Precision) -> Result<()> {
        let header = self.header.iter().copied().chain(columns.iter().map(AsRef::as_ref)).collect_vec();
        let mut table = TableWriter::create(path, &header, precision)?;
        for (labels, block) in self.rows.chunks(64).zip(matrix.split(64, 0)) {
            let cells = to_vec(&block);
            for (row, labels) in labels.iter().enumerate() {
                // Adding zero turns a negative zero into a plain one.
                table.row(labels, cells[row * columns.len()..][..columns.len()].iter().map(|cell| cell + 0.0))?;
            }
        }
        table.finish()
    }
}
