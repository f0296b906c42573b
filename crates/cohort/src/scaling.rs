//! Preprocessing: each feature becomes a z-score of the training rows, clipped against outliers.

use crate::View;

/// Real matrices have outliers of thousands of standard deviations.
const CLIP: f64 = 6.0;
/// A spread below this share of the mean is the rounding of a constant.
const CONSTANT: f64 = 1e-10;

#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub centre: Vec<f64>,
    /// One over the standard deviation, or 0 for a feature that is constant or unobserved in training.
    pub factor: Vec<f64>,
}

impl Scaling {
    /// Fits on `rows`. Where other processes hold more training rows, `total` adds their sums to ours.
    pub fn fit<E>(
        view: &View,
        rows: &[usize],
        mut total: impl FnMut(Vec<f64>) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let counts = total(column_sums(view, rows, &vec![0.0; view.features.len()], |_| 1.0))?;
        let means = |sums: Vec<f64>| sums.iter().zip(&counts).map(|(sum, count)| sum / count.max(1.0)).collect();
        let centre: Vec<f64> = means(total(column_sums(view, rows, &vec![0.0; counts.len()], |value| value))?);
        let variance: Vec<f64> = means(total(column_sums(view, rows, &centre, |deviation| deviation * deviation))?);
        let factor = |(variance, centre): (&f64, &f64)| {
            if variance.sqrt() > CONSTANT * centre.abs() { variance.sqrt().recip() } else { 0.0 }
        };
        Ok(Self { factor: variance.iter().zip(&centre).map(factor).collect(), centre })
    }

    /// Appends the scaled `row` to `scaled`. Missing cells stay NaN.
    pub fn apply(&self, row: &[f32], scaled: &mut Vec<f64>) {
        let cells = row.iter().zip(&self.centre).zip(&self.factor);
        scaled
            .extend(cells.map(|((&value, centre), factor)| ((f64::from(value) - centre) * factor).clamp(-CLIP, CLIP)));
    }
}

/// For each feature, the sum over its observed cells of `term(value - origin)`.
fn column_sums(view: &View, rows: &[usize], origin: &[f64], term: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; origin.len()];
    for &row in rows {
        for ((sum, &value), origin) in sums.iter_mut().zip(view.row(row)).zip(origin) {
            *sum += if value.is_nan() { 0.0 } else { term(f64::from(value) - origin) };
        }
    }
    sums
}
