//! The network term, `Tr(U' L U) / p`, where `U` holds each feature's decoder weights scaled to length 1.
//! Its gradient to `U` is `2 L U / p`, so one product gives both.

use polyome_cohort::Laplacian;
use polyome_torch::{Compute, Pattern};
use tch::Tensor;

use crate::unit_rows::UnitRows;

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
    pub fn new(Laplacian { starts, columns, values }: &Laplacian, compute: &Compute) -> Self {
        let features = starts.len() - 1;
        let rows = || starts.windows(2).map(|span| span[0] as usize..span[1] as usize);
        if values.len() as f64 >= DENSE_FROM * (features * features) as f64 {
            let mut dense = vec![0.0; features * features];
            for (row, cells) in dense.chunks_mut(features).zip(rows()) {
                cells.for_each(|cell| row[columns[cell] as usize] = values[cell]);
            }
            return Self::Dense(compute.upload(&dense).view([features as i64, -1]));
        }
        let most_blocks = if compute.device.is_cuda() { 1 } else { values.len() / features / LEAST_BLOCK_CELLS };
        let blocks = features.div_ceil(BLOCK_COLUMNS).min(most_blocks).max(1);
        let block = |block: usize| {
            let (mut starts, mut cells) = (vec![0], Vec::new());
            for row in rows() {
                cells.extend(row.filter(|&cell| columns[cell] as usize * blocks / features == block));
                starts.push(cells.len() as i32);
            }
            let (columns, values): (Vec<_>, Vec<_>) =
                cells.into_iter().map(|cell| (columns[cell], values[cell])).unzip();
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
