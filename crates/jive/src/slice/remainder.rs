//! A slice less some parts of a fit, which is what the ranks are tested on.

use std::ops::Range;

use polyome_torch::Tensors;
use tch::{Kind, Tensor};

use super::Cells;
use crate::{
    algebra::{in_parallel, indices, part, runs, total},
    operation::{PRODUCT, TOTALS, named},
    shuffle::{Shuffle, Stripe, cells_of},
};

const STRIPE_CELLS: usize = 1 << 22;
/// A page of each row of a packed view.
const LEAST_STRIPE_FEATURES: usize = 1024;
/// Features that are shuffled and multiplied at a time, in cells.
const BLOCK_CELLS: usize = 1 << 18;

pub struct Remainder<'a> {
    pub cells: &'a Cells,
    pub scores: Tensor,
    pub loadings: Tensor,
}

/// The runs of features over which a rows x rows matrix is summed.
pub fn stripes(rows: usize, features: usize) -> impl Iterator<Item = Range<usize>> {
    runs(0..features, (STRIPE_CELLS / rows).max(LEAST_STRIPE_FEATURES))
}

impl Remainder<'_> {
    pub fn profile(&self) -> Tensor {
        let errors = self.cells.bands().map(|band| band.errors(&self.scores, &self.loadings));
        total(errors.map(|errors| errors.square().sum_dim_intlist(0, false, Kind::Double)))
    }

    /// Features x rows. The rows ascend.
    pub fn by_feature(&self, rows: &[usize], features: Range<usize>) -> Tensor {
        let device = self.scores.device();
        let matrix = Tensor::empty([features.len() as i64, rows.len() as i64], (Kind::Float, device));
        if features.is_empty() {
            return matrix;
        }
        let loadings = part(&self.loadings, 0, &features);
        for band in self.cells.bands_of(features) {
            let [start, end] = [band.rows.start, band.rows.end].map(|bound| rows.partition_point(|&row| row < bound));
            let chosen = indices(rows[start..end].iter().map(|row| row - band.rows.start), device);
            let errors = band.errors(&self.scores, &loadings).to_kind(Kind::Float);
            part(&matrix, 1, &(start..end)).copy_(&errors.index_select(0, &chosen).tr());
        }
        matrix
    }

    /// `first` is the place of the slice's first feature.
    pub fn grams(&self, rows: &[usize], shuffles: &[Shuffle], first: usize) -> Tensors {
        let (count, device) = (rows.len(), self.scores.device());
        let zeros = |width| Tensor::zeros([shuffles.len() as i64, count as i64, width], (Kind::Float, device));
        let sums = [zeros(count as i64), zeros(1)];
        for features in stripes(count, self.cells.shape().1) {
            let cells = cells_of(self.by_feature(rows, features.clone()));
            let width = BLOCK_CELLS.div_ceil(count);
            in_parallel(&sums, shuffles.len(), |sums, job| {
                let [mut gram, mut totals] = [0, 1].map(|sum| sums[sum].get(job as i64));
                for (first, cells) in (first + features.start..).step_by(width).zip(cells.chunks(width * count)) {
                    let shuffled = shuffles[job].apply(Stripe { cells, rows: count, first }, device);
                    let _ = gram.addmm_(&shuffled.tr(), &shuffled);
                    totals += shuffled.sum_dim_intlist(0, true, None).tr();
                }
            });
        }
        let [grams, totals] = sums.map(|stacked| stacked.flatten(0, 1));
        named([(PRODUCT, grams), (TOTALS, totals)])
    }
}
