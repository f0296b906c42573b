//! Large matrix products, by the fastest kernel that keeps the factors' precision.

use tch::{Device, Kind, Tensor};

use crate::shim;

/// Below this many multiplications, oneDNN's set-up for each new shape costs more than it gains over MKL.
const ONEDNN_MULTIPLICATIONS: i64 = 1 << 27;

/// `left * right`, in their type.
pub fn product(left: &Tensor, right: &Tensor) -> Tensor {
    let large = left.numel() as i64 * right.size()[1] >= ONEDNN_MULTIPLICATIONS;
    if !(large && left.device() == Device::Cpu && left.kind() == Kind::Float && left.is_contiguous()) {
        return left.mm(right);
    }
    let weight = right.tr();
    let mut output = std::ptr::null_mut();
    // SAFETY: the inputs outlive the call, and on success `output` is a new tensor that we own.
    unsafe {
        shim::expect_success(shim::polyome_onednn_linear(left.as_ptr(), weight.as_ptr(), &mut output));
        Tensor::from_ptr(output)
    }
}

/// `sum += left * right`, where the factors may be of a narrower type than the sum.
pub fn add_product(sum: &mut Tensor, left: &Tensor, right: &Tensor) {
    if sum.kind() == left.kind() {
        let _ = sum.addmm_(left, right);
    } else {
        *sum += left.mm(right);
    }
}

/// `M' F`, added up over blocks of their rows. It is kept transposed, because for a narrow `F` MKL is up to twice as
/// fast that way round.
pub struct TransposedProduct(Tensor);

impl TransposedProduct {
    /// In the type of `factor`, for an `M` with so many columns.
    pub fn new(columns: i64, factor: &Tensor) -> Self {
        Self(Tensor::zeros([factor.size()[1], columns], (factor.kind(), factor.device())))
    }

    /// In one block, and in the type of `matrix`.
    pub fn of(matrix: &Tensor, factor: &Tensor) -> Tensor {
        let factor = factor.to_kind(matrix.kind());
        let mut product = Self::new(matrix.size()[1], &factor);
        product.add(matrix, &factor);
        product.finish()
    }

    pub fn add(&mut self, matrix_rows: &Tensor, factor_rows: &Tensor) {
        let _ = self.0.addmm_(&factor_rows.tr(), matrix_rows);
    }

    pub fn finish(self) -> Tensor {
        self.0.tr().contiguous()
    }
}
