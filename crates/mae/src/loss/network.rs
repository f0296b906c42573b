//! The network term, `Tr(U' L U) / p`, where `U` holds each feature's decoder weights scaled to length 1.
//! Its gradient to `U` is `2 L U / p`, so one product gives both.

use polyome_cohort::{Laplacian, SparseRows};
use polyome_torch::{Compute, Pattern};
use tch::Tensor;

use super::unit_rows::UnitRows;

/// Above this share of non-zero cells, the dense product is the faster.
const DENSE_FROM: f64 = 0.25;
/// A CPU multiplies by this many columns at a time, so that their rows of `U` stay in cache,
const BLOCK_COLUMNS: usize = 1024;
/// provided that a row has enough cells in each block to pay for adding the blocks up.
const LEAST_BLOCK_CELLS: usize = 64;

pub enum NetworkTerm {
    /// The Laplacian is the sum of these.
    Sparse(Vec<(Pattern, Tensor)>),
    Dense(Tensor),
}

impl NetworkTerm {
    pub fn new(laplacian: &Laplacian, compute: &Compute) -> Self {
        let features = laplacian.rows();
        let cells = laplacian.values.len();
        if cells as f64 >= DENSE_FROM * (features * features) as f64 {
            let mut dense = vec![0.0; features * features];
            laplacian.cells().for_each(|(row, column, value)| dense[row * features + column as usize] = value);
            return Self::Dense(compute.upload(&dense).view([features as i64, -1]));
        }
        let most_blocks = if compute.device.is_cuda() { 1 } else { cells / features / LEAST_BLOCK_CELLS };
        let blocks = features.div_ceil(BLOCK_COLUMNS).min(most_blocks).max(1);
        let block = |block: usize| {
            let own = laplacian.cells().filter(|&(_, column, _)| column as usize * blocks / features == block);
            let SparseRows { starts, columns, values } = SparseRows::from_cells(features, own);
            (Pattern::new(&starts, &columns, compute), compute.upload(&values))
        };
        Self::Sparse((0..blocks).map(block).collect())
    }

    /// Returns the term, and sets `to_decoder` to `weight` times its gradient.
    pub fn evaluate(&self, decoder: &Tensor, weight: f64, to_decoder: &mut Tensor) -> Tensor {
        let rows = UnitRows::of(decoder);
        let smoothed = match self {
            Self::Sparse(blocks) => {
                let parts = blocks.iter().map(|(pattern, values)| pattern.times(values, &rows.unit));
                parts.reduce(|mut sum, part| sum.g_add_(&part)).expect("there is a block")
            }
            Self::Dense(laplacian) => laplacian.mm(&rows.unit),
        };
        rows.pull_back(&smoothed, 2.0 * weight / decoder.size()[0] as f64, to_decoder).mean(None)
    }
}
