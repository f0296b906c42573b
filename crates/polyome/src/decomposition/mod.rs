//! What JIVE, PCA and NMF share: the cohort as dense matrices, and the factors that they find.

mod cohort;
mod opening;
mod workers;

use std::path::Path;

use itertools::Itertools;
use polyome_jive::Shares;
use polyome_mae::Result;
use polyome_torch::Precision;
use tch::Tensor;

use crate::{
    Coverage, NamedMatrix, Projection, RowNames,
    files::{LOADINGS, MODEL, SCORES, VARIANCE},
};
pub(crate) use cohort::{DenseCohort, Remote};
pub(crate) use workers::worker_method;

pub struct Factors {
    /// Samples x components.
    pub scores: NamedMatrix,
    /// Features x components.
    pub loadings: NamedMatrix,
    /// Each component's share of each view's variation, and last the residual's.
    pub variance: NamedMatrix,
    /// For new samples. NMF, horizontal JIVE and a fit without components have none.
    pub projection: Option<Projection>,
    pub converged: bool,
    pub coverage: Coverage,
    pub(crate) precision: Precision,
}

/// `shares` are for each of `names`.
pub(crate) fn variance(names: Vec<String>, components: &[String], shares: &[Shares]) -> NamedMatrix {
    let rows = RowNames::of("component", &[components, &["residual".into()]].concat());
    let columns = shares.iter().map(|shares| [&shares.components[..], &[shares.residual]].concat());
    NamedMatrix::new(rows, names, Tensor::from_slice2(&columns.collect_vec()).tr())
}

impl Factors {
    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        for (name, matrix) in [(SCORES, &self.scores), (LOADINGS, &self.loadings), (VARIANCE, &self.variance)] {
            matrix.write(&folder.join(name), self.precision)?;
        }
        self.projection.iter().try_for_each(|projection| projection.projector.save(&folder.join(MODEL)))?;
        self.coverage.write(folder)
    }
}
