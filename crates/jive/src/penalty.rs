//! Penalties on a view's loadings `L`: `2 l1 |L|_1 + l2 |L|^2 + weight Tr(L' G L)`, for a network's Laplacian `G`.

use polyome_cohort::{Laplacian, SparseRows};
use polyome_torch::{Compute, Pattern, to_vec};
use tch::Tensor;

use crate::algebra::inner;

const MOST_SWEEPS: usize = 2000;

#[derive(Default)]
pub struct Penalty {
    pub l1: f64,
    pub l2: f64,
    pub smoothing: Option<Smoothing>,
}

/// A network's Laplacian, times a weight.
pub struct Smoothing {
    /// The product of these, the last first, plus any `diagonal`.
    factors: Vec<(Pattern, Tensor)>,
    diagonal: Option<Tensor>,
    scale: f64,
    /// Features x 1.
    degrees: Tensor,
}

impl Smoothing {
    /// The Laplacian is scaled so that the features that have an edge have a mean degree of `weight`.
    pub fn new(Laplacian { nodes, genes, degrees }: &Laplacian, weight: f64, compute: &Compute) -> Self {
        let scale =
            weight * degrees.iter().filter(|&&degree| degree > 0.0).count() as f64 / degrees.iter().sum::<f64>();
        let factor = |matrix: &SparseRows<f64>| {
            (Pattern::new(&matrix.starts, &matrix.columns, compute), compute.upload(&matrix.values))
        };
        let factors = match genes {
            Some(genes) => [&genes.shares.transposed(nodes.rows()), nodes, &genes.shares].map(factor).into(),
            None => vec![factor(nodes)],
        };
        let column = |values: &[f64]| compute.upload(values).unsqueeze(1);
        let diagonal = genes.as_ref().map(|genes| column(&genes.diagonal));
        Self { factors, diagonal, scale, degrees: column(degrees) * scale }
    }

    fn times(&self, loadings: &Tensor) -> Tensor {
        let product =
            self.factors.iter().fold(loadings.contiguous(), |right, (pattern, values)| pattern.times(values, &right));
        self.diagonal.iter().fold(product, |product, diagonal| product + diagonal * loadings) * self.scale
    }
}

impl Penalty {
    /// A step from `loadings` that lowers `curvature |L|^2 - 2 <target, L>` plus the penalty. Without a network it
    /// lands on the minimum. With one it minimises a bound, since twice the degrees exceed the Laplacian.
    pub(crate) fn descend(&self, loadings: &Tensor, target: &Tensor, curvature: &Tensor) -> Tensor {
        let Some(network) = &self.smoothing else {
            return self.shrink(target) / (curvature + self.l2);
        };
        let bound = &network.degrees * 2.0;
        self.shrink(&(target + &bound * loadings - network.times(loadings))) / (bound + curvature + self.l2)
    }

    fn shrink(&self, values: &Tensor) -> Tensor {
        values - values.clamp(-self.l1, self.l1)
    }

    /// The best loadings for orthonormal scores `Q`, given `X' Q`, and how much they lower the penalised error.
    pub(crate) fn loadings(&self, projected: &Tensor) -> (Tensor, f64) {
        let one = projected.new_ones([], (projected.kind(), projected.device()));
        let mut loadings = self.descend(projected, projected, &one);
        for _ in (0..MOST_SWEEPS).take_while(|_| self.smoothing.is_some()) {
            let next = self.descend(&loadings, projected, &one);
            let change = &next - std::mem::replace(&mut loadings, next.shallow_clone());
            if inner(&change, &change) <= 1e-20 * inner(&next, &next) {
                break;
            }
        }
        let gain = 2.0 * inner(projected, &loadings) - inner(&loadings, &loadings) - self.of(&loadings);
        (loadings, gain)
    }

    pub(crate) fn of(&self, loadings: &Tensor) -> f64 {
        let roughness = self.smoothing.as_ref().map_or(0.0, |network| inner(loadings, &network.times(loadings)));
        2.0 * self.l1 * loadings.abs().sum(None).double_value(&[]) + self.l2 * inner(loadings, loadings) + roughness
    }

    /// The L1 penalty whose support has the least BIC, `N ln(error) + ln(N) * loadings`, for a view of `N` cells
    /// and the given sum of squares. The error is that of the unshrunk loadings on the support.
    pub(crate) fn by_bic(projected: &Tensor, total: f64, cells: f64) -> Self {
        let mut squares = to_vec(&projected.square());
        squares.sort_unstable_by(|a, b| b.total_cmp(a));
        let mut error = total;
        let mut best = (cells * total.ln(), 0_usize);
        for (count, square) in (1..).zip(&squares) {
            error = (error - square).max(total * 1e-12);
            let criterion = cells * error.ln() + cells.ln() * count as f64;
            best = if criterion < best.0 { (criterion, count) } else { best };
        }
        let size = |index: Option<usize>| index.and_then(|index| squares.get(index)).map(|square| square.sqrt());
        let (last_kept, first_dropped) = (size(best.1.checked_sub(1)), size(Some(best.1)).unwrap_or(0.0));
        Self { l1: last_kept.map_or(2.0 * first_dropped, |kept| (kept + first_dropped) / 2.0), ..Self::default() }
    }
}
