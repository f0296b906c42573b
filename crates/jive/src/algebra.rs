//! Small pieces of linear algebra.

use std::{convert::Infallible, ops::Range};

use polyome_cohort::seed::Seed;
use polyome_torch::{TransposedProduct, side_by_side, threads, to_vec};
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

/// `all` in runs of at most `length`.
pub fn runs(all: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let (end, length) = (all.end, length.max(1));
    all.step_by(length).map(move |start| start..end.min(start + length))
}

/// The places in `range` that `within` has too, counted from its start.
pub fn overlap(range: &Range<usize>, within: &Range<usize>) -> Range<usize> {
    let inside = |place: usize| place.clamp(within.start, within.end) - within.start;
    inside(range.start)..inside(range.end)
}

/// It shares the memory of `matrix`.
pub fn part(matrix: &Tensor, axis: i64, range: &Range<usize>) -> Tensor {
    matrix.narrow(axis, range.start as i64, range.len() as i64)
}

pub fn total(terms: impl IntoIterator<Item = Tensor>) -> Tensor {
    terms.into_iter().reduce(|sum, term| sum + term).expect("there is a term")
}

/// Does `work` for each job's number, on threads that share the memory of `inputs`.
pub fn in_parallel<T: Send>(inputs: &[Tensor], jobs: usize, work: impl Fn(&[Tensor], usize) -> T + Sync) -> Vec<T> {
    let copies = (0..threads().min(jobs)).map(|_| inputs.iter().map(Tensor::shallow_clone).collect::<Vec<_>>());
    let Ok(done) = side_by_side(copies.collect(), jobs, |inputs, job| Ok::<_, Infallible>(work(inputs, job)));
    done
}
