//! Small pieces of linear algebra.

use polyome_cohort::seed::Seed;
use polyome_torch::{TransposedProduct, to_vec};
use rand::RngExt;
use tch::{Device, Kind, Tensor};

/// Beyond this condition of `A'A`, its eigenvectors no longer give an accurate polar factor.
const WELL_CONDITIONED: f64 = 1e5;

/// The matrix with orthonormal columns that is nearest to `matrix`.
pub fn polar(matrix: &Tensor) -> Tensor {
    if matrix.numel() == 0 {
        return matrix.shallow_clone();
    }
    let (values, vectors) = matrix.tr().mm(matrix).linalg_eigh("L");
    if values.double_value(&[0]) * WELL_CONDITIONED > values.double_value(&[-1]) {
        return matrix.mm(&(&vectors * values.rsqrt()).mm(&vectors.tr()));
    }
    let (left, _, right) = matrix.svd(true, true);
    left.mm(&right.tr())
}

/// `matrix` less its part in the span of the orthonormal `basis`.
pub fn without(basis: &Tensor, matrix: &Tensor) -> Tensor {
    matrix - basis.mm(&basis.tr().mm(matrix))
}

/// A symmetric matrix's eigenvalues, greatest first.
pub fn spectrum(symmetric: &Tensor) -> Vec<f64> {
    to_vec(&symmetric.linalg_eigvalsh("L")).into_iter().rev().collect()
}

pub fn inner(a: &Tensor, b: &Tensor) -> f64 {
    (a * b).sum(Kind::Double).double_value(&[])
}

/// `left * right` in `left`'s type, as f64.
pub fn times(left: &Tensor, right: &Tensor) -> Tensor {
    left.mm(&right.to_kind(left.kind())).to_kind(Kind::Double)
}

/// `left' * right`, likewise.
pub fn transposed_times(left: &Tensor, right: &Tensor) -> Tensor {
    TransposedProduct::of(left, right).to_kind(Kind::Double)
}

pub fn indices(values: impl IntoIterator<Item = usize>, device: Device) -> Tensor {
    Tensor::from_slice(&values.into_iter().map(|value| value as i64).collect::<Vec<_>>()).to_device(device)
}

/// From 0 to 1, the same on every device.
pub fn uniform(seed: Seed, rows: i64, columns: i64, device: Device) -> Tensor {
    let values: Vec<f64> = seed.generator().random_iter().take((rows * columns) as usize).collect();
    Tensor::from_slice(&values).view([rows, columns]).to_device(device)
}

/// Runs of rows of a few million cells, so that no temporary is as large as the matrix.
pub fn bands(matrix: &Tensor) -> impl Iterator<Item = (i64, Tensor)> + use<> {
    let rows = ((1 << 21) / matrix.size()[1].max(1)).max(1);
    (0..).step_by(rows as usize).zip(matrix.split(rows, 0))
}
