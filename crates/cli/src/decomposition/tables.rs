//! A decomposition's tables.

use std::path::Path;

use itertools::Itertools;
use polyome_jive::Shares;
use polyome_mae::Result;
use polyome_torch::Precision;
use tch::Tensor;

use crate::output::Labels;

pub const LOADINGS: &str = "loadings.tsv";
pub const VARIANCE: &str = "variance.tsv";

impl Labels {
    pub fn features(views: &[super::DenseView]) -> Self {
        let rows =
            views.iter().flat_map(|view| view.kept_features().map(|feature| vec![feature.clone(), view.name.clone()]));
        Self { header: vec!["feature", "view"], rows: rows.collect() }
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
