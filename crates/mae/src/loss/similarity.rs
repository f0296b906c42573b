//! The similarity term: the sum over views of `Tr(U' L U) / B`, with `U` a view's unit rows and `L` the Laplacian
//! of the fused patient similarity.
//!
//! Let `C = U U'` for each view and for the fused embedding, `S` the mean of the `|C|` that a pair of samples has,
//! `T = S / |S|`, and `D` the sum of `1 - C` over the views that the pair has. The term is `<T, D> / B`, so the
//! Laplacian is never formed. `B` times the gradient to each `C` is `sign(C) (D - <T, D> T) / (|S| count)`,
//! less `T` for a view's own.
//!
//! That costs `B^2`. A large batch is therefore dealt into blocks, and the term is its mean over them.

use tch::Tensor;

use super::unit_rows::UnitRows;

/// The most samples in a block.
pub const SIMILARITY_BLOCK: usize = 1024;
/// The matrices are symmetric, so a CPU works on the upper triangle only, in strips of about this many rows.
const STRIP_ROWS: i64 = 256;

pub struct Similarity {
    pub value: Tensor,
    /// The mean of `S`. Near 1, the embedding has collapsed to a line.
    pub mean: Tensor,
    pub to_views: Tensor,
    pub to_fused: Tensor,
}

/// Rows `start..end` of each matrix, from column `start` on.
struct Strip {
    start: i64,
    end: i64,
    signs: Vec<Tensor>,
    /// The sum of the `|C|`, divided by `counts` if there are any.
    similarity: Tensor,
    distance: Tensor,
    counts: Option<Tensor>,
}

/// `presence` is views x samples x 1, or `None` if no view is missing. The gradients are times `weight`.
pub fn evaluate(views: &Tensor, fused: &Tensor, presence: Option<&Tensor>, weight: f64) -> Similarity {
    let blocks = (fused.size()[0] as usize).div_ceil(SIMILARITY_BLOCK) as i64;
    if blocks == 1 {
        return of_block(views, fused, presence, weight);
    }
    let [value, mean] = [(); 2].map(|()| Tensor::zeros([], (fused.kind(), fused.device())));
    let mut all = Similarity { value, mean, to_views: views.empty_like(), to_fused: fused.empty_like() };
    for block in 0..blocks {
        // In turn rather than in runs, since neighbouring ids often share a site or a batch.
        let own = |matrix: &Tensor| matrix.slice(-2, block, None, blocks);
        let found = of_block(&own(views), &own(fused), presence.map(own).as_ref(), weight / blocks as f64);
        all.value += found.value / blocks;
        all.mean += found.mean / blocks;
        own(&all.to_views).copy_(&found.to_views);
        own(&all.to_fused).copy_(&found.to_fused);
    }
    all
}

fn of_block(views: &Tensor, fused: &Tensor, presence: Option<&Tensor>, weight: f64) -> Similarity {
    let view_rows = UnitRows::of(views);
    let fused_rows = UnitRows::of(fused);
    let samples = fused.size()[0];
    let units = stacked(&view_rows.unit, &fused_rows.unit);
    let presence = presence.map(|presence| presence.squeeze_dim(2));
    let count = if views.device().is_cuda() { 1 } else { (samples / STRIP_ROWS).max(1) };
    let strip = |index| Strip::new(index * samples / count, (index + 1) * samples / count, &units, presence.as_ref());
    let strips: Vec<_> = (0..count).map(strip).collect();

    let totals =
        Tensor::stack(&strips.iter().map(Strip::totals).collect::<Vec<_>>(), 0).sum_dim_intlist(0, false, None);
    let inverse_norm = (totals.get(0) + 1e-30).rsqrt();
    let alignment = totals.get(1) * &inverse_norm;
    let to_view_units = views.zeros_like();
    let to_fused_units = fused.zeros_like();
    let to_units = stacked(&to_view_units, &to_fused_units);
    for strip in strips {
        strip.add_gradient(&inverse_norm, &alignment, &units, &to_units);
    }

    let factor = 2.0 * weight / samples as f64;
    let mut to_views = views.zeros_like();
    let mut to_fused = fused.zeros_like();
    let _ = view_rows.add_pulled_back(&to_view_units, factor, &mut to_views);
    let _ = fused_rows.add_pulled_back(&to_fused_units, factor, &mut to_fused);
    let summed = if presence.is_some() { 1 } else { units.len() as i64 };
    Similarity { value: alignment / samples, mean: totals.get(2) / (samples * samples * summed), to_views, to_fused }
}

/// Each view's matrix, and last the fused one.
fn stacked(views: &Tensor, fused: &Tensor) -> Vec<Tensor> {
    views.unbind(0).into_iter().chain([fused.shallow_clone()]).collect()
}

fn rows(matrix: &Tensor, start: i64, end: impl Into<Option<i64>>) -> Tensor {
    matrix.slice(0, start, end, 1)
}

impl Strip {
    fn new(start: i64, end: i64, units: &[Tensor], presence: Option<&Tensor>) -> Self {
        let cosines = |unit: &Tensor| rows(unit, start, end).mm(&rows(unit, start, None).tr());
        let views = &units[..units.len() - 1];
        let mut fused = cosines(&units[units.len() - 1]);
        let mut distance =
            presence.map_or_else(|| fused.full_like(views.len() as f64), |presence| cosines(&presence.tr()));
        let counts = presence.map(|_| &distance + 1.0);
        let fused_sign = fused.sign();
        let mut similarity = fused.abs_();
        let mut signs = Vec::new();
        for mut view in views.iter().map(cosines) {
            distance -= &view;
            signs.push(view.sign());
            similarity += view.abs_();
        }
        signs.push(fused_sign);
        counts.iter().for_each(|counts| similarity /= counts);
        Self { start, end, signs, similarity, distance, counts }
    }

    /// This strip's part of `<S, S>`, `<S, D>` and the sum of `S`. Cells right of the diagonal block count twice.
    fn totals(&self) -> Tensor {
        let mut weighted = &self.similarity * 2.0;
        let _ = weighted.narrow(1, 0, self.end - self.start).g_mul_scalar_(0.5);
        weighted = weighted.view(-1);
        Tensor::stack(
            &[weighted.dot(&self.similarity.view(-1)), weighted.dot(&self.distance.view(-1)), weighted.sum(None)],
            0,
        )
    }

    fn add_gradient(self, inverse_norm: &Tensor, alignment: &Tensor, units: &[Tensor], to_units: &[Tensor]) {
        let Self { start, end, signs, similarity: mut negated, distance: mut common, counts } = self;
        negated *= -inverse_norm;
        let _ = common.addcmul_(&negated, alignment);
        common *= inverse_norm;
        counts.iter().for_each(|counts| common /= counts);
        for (index, ((mut gradient, unit), to_unit)) in signs.into_iter().zip(units).zip(to_units).enumerate() {
            let is_view = index + 1 < units.len();
            let _ = if is_view { negated.addcmul_out(&gradient, &gradient, &common) } else { gradient.g_mul_(&common) };
            let _ = rows(to_unit, start, end).addmm_(&gradient, &rows(unit, start, None));
            let _ = rows(to_unit, end, None).addmm_(&rows(&gradient.tr(), end - start, None), &rows(unit, start, end));
        }
    }
}
