//! A start for PCA from the span of `Q, K Q, K^2 Q, ...`, with `K` the sum of the views' `X X'`.
//!
//! Components in the noise have nearly equal variances, and the solver needs hundreds of products to tell them apart.
//! The best scores within this span do it in a few dozen.

use polyome_cohort::Result;
use tch::Tensor;

use crate::{
    Request, Views,
    algebra::{polar, total, without},
    operation::{Operation, PRODUCT},
};

const MOST_PRODUCTS: i64 = 36;
const MOST_COLUMNS: i64 = 640;
/// With fewer cells, the solver's own products cost too little to be worth saving.
const LEAST_CELLS: usize = 1 << 21;

/// `start` itself where that would not pay, or the views have missing cells.
pub fn improved(views: &mut Views, start: &Tensor) -> Result<Tensor> {
    let (rank, features) = (start.size()[1], views.features());
    let products = (MOST_COLUMNS.min(views.rows().min(features) as i64 / 2) / rank.max(1)).min(MOST_PRODUCTS);
    if rank == 0 || products < 4 || views.rows() * features < LEAST_CELLS || views.has_gaps() {
        return Ok(start.shallow_clone());
    }
    let mut basis = start.shallow_clone();
    let mut images = Vec::<Tensor>::new();
    for _ in 0..products {
        if let Some(image) = images.last() {
            // Twice, because what is left after once may be only rounding.
            basis = Tensor::cat(&[&basis, &polar(&without(&basis, &polar(&without(&basis, image))))], 1);
        }
        let newest = basis.narrow(1, basis.size()[1] - rank, rank).contiguous();
        let request = Request::new(Operation::GramTimes { is_step: false }).with_scores(&newest);
        images.push(total(views.ask_for(PRODUCT, (0..views.count()).map(|view| (view, request.clone())))?));
    }
    let (_, axes) = basis.tr().mm(&Tensor::cat(&images, 1)).linalg_eigh("U");
    Ok(polar(&basis.mm(&axes.narrow(1, axes.size()[1] - rank, rank))))
}
