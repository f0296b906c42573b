//! `X X' Q` to the accuracy of f64, at the speed of f32.
//!
//! The product is linear, so a solver's next one is its last plus that of the step between them. Rounding is then in
//! proportion to the steps, and the product is taken whole again before that matters beside the current step.

use tch::{Kind, Tensor};

use crate::algebra::{inner, times, transposed_times};

/// A smaller matrix stays in the processor's cache, where f32 gains too little.
const LEAST_CELLS: usize = 1 << 21;
/// How many times the current step the path since the last whole product may be.
const LONGEST_PATH: f64 = 1e3;

pub struct Increments {
    narrow: Tensor,
    /// The last scores and their product.
    last: Option<(Tensor, Tensor)>,
    path: f64,
}

impl Increments {
    /// For a complete matrix where it pays.
    pub fn of(matrix: &Tensor) -> Option<Self> {
        let pays = matrix.kind() == Kind::Double && matrix.numel() >= LEAST_CELLS;
        pays.then(|| Self { narrow: matrix.to_kind(Kind::Float), last: None, path: 0.0 })
    }

    pub fn gram_times(&mut self, scores: &Tensor, whole: impl FnOnce() -> Tensor) -> Tensor {
        let stepped = self.last.take().and_then(|(before, product)| {
            let step = scores - before;
            let length = inner(&step, &step).sqrt();
            self.path += length;
            (self.path < LONGEST_PATH * length)
                .then(|| product + times(&self.narrow, &transposed_times(&self.narrow, &step)))
        });
        let product = stepped.unwrap_or_else(|| {
            self.path = 0.0;
            whole()
        });
        self.last = Some((scores.shallow_clone(), product.shallow_clone()));
        product
    }
}
