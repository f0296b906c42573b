//! A ridge regression of some features on the views' embeddings, kept as sums, so that any views can be left out.

use polyome_torch::Compute;
use tch::{Kind, Tensor};

/// With `Z` the embeddings side by side and `M` the features' z-scores: `Z' Z`, `Z' M`, and each feature's sum of
/// squares and count.
pub struct Regression {
    pub features: Tensor,
    gram: Tensor,
    cross: Tensor,
    squares: Tensor,
    counts: Tensor,
}

impl Regression {
    /// `size` is the width of `Z`.
    pub fn new(features: Tensor, size: i64) -> Self {
        let count = features.size()[0];
        let zeros = |shape: &[i64]| Compute::EXACT.zeros(shape);
        Self {
            features,
            gram: zeros(&[size, size]),
            cross: zeros(&[size, count]),
            squares: zeros(&[count]),
            counts: zeros(&[count]),
        }
    }

    /// `inputs` has all of the view's features, with NaN for missing cells.
    pub fn add(&mut self, embeddings: &Tensor, inputs: &Tensor) {
        let mut values = inputs.index_select(1, &self.features);
        self.counts += values.isfinite().sum_dim_intlist(0, false, Kind::Double);
        self.squares += values.nan_to_num_(0.0, None, None).square().sum_dim_intlist(0, false, None);
        let _ = (self.gram.addmm_(&embeddings.tr(), embeddings), self.cross.addmm_(&embeddings.tr(), &values));
    }

    /// The weights, with zeros for the views that are not in `pattern`.
    pub fn solve(&self, pattern: &[bool], rows: f64) -> Tensor {
        let used = Tensor::from_slice(pattern)
            .to_kind(Kind::Double)
            .view([-1, 1])
            .repeat([1, self.gram.size()[0] / pattern.len() as i64])
            .view([-1, 1]);
        let (strengths, axes) = (&self.gram * &used * used.tr()).linalg_eigh("L");
        let strengths = strengths.clamp_min(0.0).unsqueeze(1);
        let projected = axes.tr().mm(&(&self.cross * used));
        let penalties = Tensor::logspace(-4.0, 2.0, 25, 10.0, tch::kind::DOUBLE_CPU) * rows.max(1.0);
        let damped = &strengths + &penalties;
        let energies = projected.square().sum_dim_intlist(1, true, None);
        let errors = self.squares.sum(None)
            - (energies * (&damped + &penalties) / damped.square()).sum_dim_intlist(0, false, None);
        let freedom: Tensor = rows - 1.0 - (strengths / &damped).sum_dim_intlist(0, false, None);
        let best = (errors / freedom.clamp_min(1e-6).square()).argmin(0, false).int64_value(&[]);
        // Missing cells were zeros in the sums, which shrank a feature's weights by its missing share.
        axes.mm(&(projected / damped.narrow(1, best, 1))) * (self.counts.clamp_min(1.0).reciprocal() * rows)
    }
}
