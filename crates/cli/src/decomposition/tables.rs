//! A decomposition's tables.

use std::path::Path;

use itertools::Itertools;
use polyome_jive::Shares;
use polyome_mae::Result;
use polyome_torch::{Precision, to_vec};
use tch::Tensor;

use crate::output::TableWriter;

pub const LOADINGS: &str = "loadings.tsv";
pub const VARIANCE: &str = "variance.tsv";

/// The texts that start each row of a table, and their headers.
pub struct Labels {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Labels {
    pub fn samples<'a>(ids: impl IntoIterator<Item = &'a String>) -> Self {
        Self { header: vec!["sample"], rows: ids.into_iter().map(|id| vec![id.clone()]).collect() }
    }

    pub fn features(views: &[super::DenseView]) -> Self {
        let rows =
            views.iter().flat_map(|view| view.kept_features().map(|feature| vec![feature.clone(), view.name.clone()]));
        Self { header: vec!["feature", "view"], rows: rows.collect() }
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

/// A row for each component, and one for the residual, with a column for each of `names`.
pub fn write_variance(
    path: &Path,
    names: &[String],
    components: &[String],
    shares: &[Shares],
    precision: Precision,
) -> Result<()> {
    let rows = components.iter().cloned().chain(["residual".into()]).map(|name| vec![name]).collect();
    let columns =
        shares.iter().map(|shares| Tensor::from_slice(&[&shares.components[..], &[shares.residual]].concat()));
    Labels { header: vec!["component"], rows }.write(path, names, &Tensor::stack(&columns.collect_vec(), 1), precision)
}
