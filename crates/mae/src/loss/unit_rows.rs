//! Rows scaled to length 1, which both graph terms start from.

use tch::Tensor;

/// Keeps a zero row, and its gradient, finite.
const EPSILON: f64 = 1e-12;

pub struct UnitRows {
    pub unit: Tensor,
    inverse_length: Tensor,
}

impl UnitRows {
    pub fn of(rows: &Tensor) -> Self {
        let inverse_length = (rows.norm_scalaropt_dim(2, -1, true).square_() + EPSILON).rsqrt_();
        Self { unit: rows * &inverse_length, inverse_length }
    }

    /// Given `factor * gradient` to the unit rows, adds the gradient to the rows they were made from.
    /// Returns each unit row's inner product with its `gradient`.
    pub fn add_pulled_back(&self, gradient: &Tensor, factor: f64, sum: &mut Tensor) -> Tensor {
        let along = Tensor::linalg_vecdot(&self.unit, gradient, -1).unsqueeze(-1);
        let factor = &self.inverse_length * factor;
        let _ = sum.addcmul_(gradient, &factor);
        let _ = sum.addcmul_(&self.unit, &(factor * &along).neg_());
        along
    }
}
