//! Recognises counts and skewed intensities, and takes their logarithm.

use super::moments::Moments;
use crate::Transform;

/// No logarithm, percentage, genotype or copy number is above this.
const LARGE: f32 = 100.0;
/// Nor is a genotype or, but rarely, a copy number above this, while shallow counts are.
const MODERATE: f32 = 10.0;
/// With fewer features, a sample's total is signal rather than sequencing depth.
const LEAST_COUNTED_FEATURES: usize = 50;

#[derive(Clone, Debug)]
pub struct Transformer {
    pub transform: Transform,
    pub means: Vec<f64>,
}

/// How many training rows there are, and how many of their cells are of each kind.
pub struct Profile {
    pub rows: f64,
    negative: f64,
    fractional: f64,
    moderate: f64,
    large: f64,
}

impl Transformer {
    pub fn identity() -> Self {
        Self { transform: Transform::None, means: Vec::new() }
    }

    pub fn apply(&self, row: &[f32], values: &mut Vec<f64>) {
        values.clear();
        let scale = match self.transform {
            Transform::None => return values.extend(row.iter().map(|&value| f64::from(value))),
            Transform::Log => 1.0,
            Transform::Counts => self.depth(row).recip() as f32,
        };
        values.extend(row.iter().map(|value| f64::from((value * scale).clamp(0.0, f32::MAX).ln_1p())));
    }

    /// Undoes [`Self::apply`] for this row.
    pub fn inverse(&self, row: &[f32]) -> impl Fn(f64) -> f64 + use<> {
        let (transform, depth) =
            (self.transform, if self.transform == Transform::Counts { self.depth(row) } else { 1.0 });
        move |value| if transform == Transform::None { value } else { value.exp_m1().max(0.0) * depth }
    }

    /// The row's total over an average row's, on the features that it has.
    fn depth(&self, row: &[f32]) -> f64 {
        let observed = row.iter().zip(&self.means).filter(|(value, _)| !value.is_nan());
        let (total, usual) =
            observed.fold((0.0, 0.0), |(total, usual), (&value, mean)| (total + f64::from(value), usual + mean));
        Some(total / usual).filter(|depth| (1e-12..1e12).contains(depth)).unwrap_or(1.0)
    }
}

impl Profile {
    pub const SUMS: usize = 5;

    /// A row's part of the sums.
    pub fn of_row(row: &[f32]) -> [f64; Self::SUMS] {
        fn count(row: &[f32], test: impl Fn(f32) -> bool) -> f64 {
            row.iter().fold(0_u32, |count, &value| count.wrapping_add(test(value).into())).into()
        }
        // Adding 2^23 rounds a positive f32 to a whole number, and those above it are whole.
        let is_fractional = |value: f32| value < 8_388_608.0 && (value + 8_388_608.0) - 8_388_608.0 != value;
        [
            1.0,
            count(row, |value| value < 0.0),
            count(row, is_fractional),
            count(row, |value| value > MODERATE),
            count(row, |value| value > LARGE),
        ]
    }

    pub fn from_sums([rows, negative, fractional, moderate, large]: [f64; Self::SUMS]) -> Self {
        Self { rows, negative, fractional, moderate, large }
    }

    pub fn suggest(&self, moments: &Moments) -> Transform {
        let cells: f64 = moments.count.iter().sum();
        let pooled = |term: fn(f64, f64) -> f64| {
            itertools::izip!(&moments.count, &moments.mean, &moments.spread)
                .map(|(count, &mean, &spread)| count * term(mean, spread))
                .sum::<f64>()
                / cells
        };
        // The coefficient of variation of all cells together, which a long right tail makes large.
        let variation =
            (pooled(|mean, spread| mean * mean + spread * spread) / pooled(|mean, _| mean).powi(2) - 1.0).sqrt();
        // A few stray values, such as 999 for missing, must not decide.
        let is_large = self.large > 0.001 * cells;
        let could_be_counts = self.fractional == 0.0 && moments.count.len() >= LEAST_COUNTED_FEATURES;
        match () {
            () if self.negative > 0.0 => Transform::None,
            () if could_be_counts && (is_large || (self.moderate > 0.0 && variation > 1.5)) => Transform::Counts,
            () if variation > 1.0 && (is_large || self.moderate > 0.01 * cells && self.large > 0.0) => Transform::Log,
            () => Transform::None,
        }
    }
}
