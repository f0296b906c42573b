//! Some of the preprocessed rows `M`, which the model knows only by two products.

use std::ops::Range;

use itertools::Itertools;
use polyome_torch::{Compute, add_product, product};
use tch::Tensor;

use super::{
    missing::{Missing, MissingIndex},
    sparse::SparseMatrix,
};

pub struct BatchRows {
    pub(super) matrix: BatchMatrix,
    pub energy: f64,
    pub missing: Option<Missing>,
}

/// With zeros for missing cells.
pub(super) enum BatchMatrix {
    Dense(Tensor),
    Sparse(SparseMatrix),
}

impl BatchRows {
    /// From each row's sum of squares and missing columns.
    pub(super) fn new(
        matrix: BatchMatrix,
        energies: &[f64],
        missing: Vec<Vec<i32>>,
        features: usize,
        compute: &Compute,
    ) -> Self {
        let rows = (0..missing.len()).collect_vec();
        let missing = MissingIndex::new(missing, features, compute).gather(&rows, features, compute);
        Self { matrix, energy: energies.iter().sum(), missing }
    }

    /// `M weights`.
    pub fn times(&self, weights: &Tensor) -> Tensor {
        match &self.matrix {
            BatchMatrix::Dense(matrix) => product(matrix, weights),
            BatchMatrix::Sparse(matrix) => matrix.times(weights),
        }
    }

    /// Adds these features' rows of `M' factor` to `sum`.
    pub fn add_transposed_times(&self, features: Range<usize>, factor: &Tensor, sum: &mut Tensor) {
        match &self.matrix {
            BatchMatrix::Dense(matrix) => {
                add_product(sum, &matrix.narrow(1, features.start as i64, features.len() as i64).tr(), factor);
            }
            BatchMatrix::Sparse(matrix) => matrix.add_transposed_times(features, factor, sum),
        }
    }
}
