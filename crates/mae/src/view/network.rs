//! The network term, `Tr(U' L U) / p`, where `U` holds each feature's decoder weights scaled to length 1.
//! Its gradient to `U` is `2 L U / p`, so one product gives both.

use polyome_cohort::Laplacian;
use polyome_torch::{Compute, Pattern};
use tch::Tensor;

use crate::unit_rows::UnitRows;

/// Above this share of non-zero cells, the dense product is the faster.
const DENSE_FROM: f64 = 0.25;

pub enum NetworkTerm {
    Sparse(Pattern, Tensor),
    Dense(Tensor),
}

impl NetworkTerm {
    pub fn new(Laplacian { starts, columns, values }: &Laplacian, compute: &Compute) -> Self {
        let features = starts.len() - 1;
        if (values.len() as f64) < DENSE_FROM * (features * features) as f64 {
            return Self::Sparse(Pattern::new(starts, columns, compute), compute.upload(values));
        }
        let mut dense = vec![0.0; features * features];
        for (row, span) in dense.chunks_mut(features).zip(starts.windows(2)) {
            (span[0] as usize..span[1] as usize).for_each(|cell| row[columns[cell] as usize] = values[cell]);
        }
        Self::Dense(compute.upload(&dense).view([features as i64, -1]))
    }

    /// Returns the term, and sets `to_decoder` to `weight` times its gradient.
    pub fn evaluate(&self, decoder: &Tensor, weight: f64, to_decoder: &mut Tensor) -> Tensor {
        let rows = UnitRows::of(decoder);
        let smoothed = match self {
            Self::Sparse(pattern, values) => pattern.times(values, &rows.unit),
            Self::Dense(laplacian) => laplacian.mm(&rows.unit),
        };
        rows.pull_back(&smoothed, 2.0 * weight / decoder.size()[0] as f64, to_decoder).mean(None)
    }
}
