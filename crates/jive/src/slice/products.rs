//! A slice's products with scores and loadings, in f64.

use polyome_cohort::limits::available_memory;
use polyome_torch::{Tensors, TransposedProduct};
use tch::{Kind, Tensor};

use super::{Cells, Increments, Slice, energy, remainder::stripes};
use crate::{
    algebra::{part, times},
    operation::{BY_FEATURE, ENERGY, named},
};

/// A streamed slice's `X X'` may take this share of the free memory.
const GRAM_SHARE: f64 = 0.25;

impl Slice {
    /// The energy comes with it, which spares a streamed slice a pass.
    pub(super) fn project(&mut self, scores: &Tensor) -> Tensors {
        let mut squares = 0.0;
        let projected = self.transposed_times(scores, |cells| {
            squares += if self.energy.is_none() { energy(cells) } else { 0.0 };
        });
        named([(BY_FEATURE, projected), (ENERGY, (*self.energy.get_or_insert(squares)).into())])
    }

    fn transposed_times(&self, scores: &Tensor, mut visit: impl FnMut(&Tensor)) -> Tensor {
        let scores = scores.to_kind(self.cells.options().0);
        let mut product = TransposedProduct::new(self.cells.shape().1 as i64, &scores);
        for band in self.cells.largest_bands() {
            product.add(&band.cells, &part(&scores, 0, &band.rows));
            visit(&band.cells);
        }
        product.finish().to_kind(Kind::Double)
    }

    pub(super) fn times(&self, loadings: &Tensor) -> Tensor {
        let loadings = loadings.to_kind(self.cells.options().0);
        // In one piece from the start: small results kept among the bands would stop their memory from being reused.
        let product = Tensor::empty([self.cells.shape().0 as i64, loadings.size()[1]], (Kind::Double, self.device()));
        self.cells.largest_bands().for_each(|band| part(&product, 0, &band.rows).copy_(&band.cells.mm(&loadings)));
        product
    }

    pub(super) fn gram_times(&mut self, scores: &Tensor, is_step: bool) -> Tensor {
        if scores.numel() == 0 {
            return scores.shallow_clone();
        }
        if self.gram.is_none() && self.gram_pays() {
            self.gram = Some(self.gram());
        }
        if let Some(gram) = &self.gram {
            return times(gram, scores);
        }
        let mut increments = self.increments.take().or_else(|| match &self.cells {
            Cells::Resident(all) if is_step => Increments::of(&all.cells),
            _ => None,
        });
        let whole = || self.times(&self.transposed_times(scores, |_| ()));
        let product = increments.as_mut().map_or_else(whole, |increments| increments.gram_times(scores, whole));
        self.increments = increments;
        product
    }

    fn gram_pays(&self) -> bool {
        let (rows, features) = self.cells.shape();
        let bytes = rows * rows * self.cells.options().0.elt_size_in_bytes();
        let fits = || available_memory().is_none_or(|free| bytes as f64 <= GRAM_SHARE * free as f64);
        rows <= features && (matches!(self.cells, Cells::Resident(_)) || fits())
    }

    fn gram(&self) -> Tensor {
        if let Cells::Resident(all) = &self.cells {
            return all.cells.mm(&all.cells.tr());
        }
        let (rows, features) = self.cells.shape();
        let mut gram = Tensor::zeros([rows as i64; 2], self.cells.options());
        for stripe in stripes(rows, features) {
            let cells = self.cells.of_features(stripe)(0..rows).cells;
            let _ = gram.addmm_(&cells, &cells.tr());
        }
        gram
    }
}
