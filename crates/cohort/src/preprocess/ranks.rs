//! Ranks among the training samples, as normal scores.
//!
//! A feature is remembered by its quantiles at evenly spaced normal scores. A value's score depends only on which of
//! those it is above and which it equals, so no increasing function of the data can change it.

use std::sync::LazyLock;

use statrs::distribution::{ContinuousCDF, Normal};

use super::training::{MOST_DRAWN, Training};
use crate::Result;

pub const QUANTILES: usize = 63;
/// The quantiles' scores run from minus this to this.
const OUTERMOST: f64 = 3.1;
/// The quantile with about 5% of the samples under it.
const FLOOR: usize = 15;
const STEP: f64 = 2.0 * OUTERMOST / (QUANTILES - 1) as f64;

/// The share of the samples under each quantile.
static SHARES: LazyLock<[f64; QUANTILES]> =
    LazyLock::new(|| std::array::from_fn(|index| Normal::standard().cdf(index as f64 * STEP - OUTERMOST)));
/// By the number of quantiles under a value, and the number not over it. Ties get the score of their middle rank.
static SCORES: LazyLock<[[f64; QUANTILES + 1]; QUANTILES + 1]> = LazyLock::new(|| {
    let bounds = [&[0.0], &SHARES[..], &[1.0]].concat();
    let score =
        |under: usize, not_over: usize| Normal::standard().inverse_cdf((bounds[under] + bounds[not_over + 1]) / 2.0);
    std::array::from_fn(|under| std::array::from_fn(|not_over| score(under, not_over)))
});

/// For each feature.
#[derive(Clone, Debug, Default)]
pub struct Ranks(pub Vec<[f32; QUANTILES]>);

impl Ranks {
    /// `read` turns a feature's cell into its value, or into NaN.
    pub fn fit(training: &mut Training, read: &(impl Fn(usize, f32) -> f64 + Sync)) -> Result<Self> {
        let features: Vec<_> = (0..training.view.features.len()).collect();
        let quantiles = |values: &mut [f64]| {
            values.sort_unstable_by(f64::total_cmp);
            SHARES.map(|share| values.get((share * values.len() as f64) as usize).map_or(0.0, |&value| value as f32))
        };
        training.columns(&features, MOST_DRAWN, |_| read, quantiles).map(Self)
    }

    pub fn score(&self, feature: usize, value: f32) -> f64 {
        if value.is_nan() {
            return f64::NAN;
        }
        // Where many samples share the lowest value, as those without a gene's reads do, a lower one is only that floor
        // in other digits, and no extreme.
        let quantiles = &self.0[feature];
        let last = QUANTILES - 1;
        let value = if quantiles[0] == quantiles[FLOOR] { value.max(quantiles[0]) } else { value };
        let value = if quantiles[last] == quantiles[last - FLOOR] { value.min(quantiles[last]) } else { value };
        // Counting all, without a branch, is faster than a search.
        let count = |(under, not_over): (u32, u32), &quantile: &f32| {
            (under.wrapping_add((quantile < value).into()), not_over.wrapping_add((quantile <= value).into()))
        };
        let (under, not_over) = quantiles.iter().fold((0, 0), count);
        SCORES[under as usize][not_over as usize]
    }

    /// The value that has this score.
    pub fn value(&self, feature: usize, score: f64) -> f64 {
        self.0[feature][(((score + OUTERMOST) / STEP).round() as usize).min(QUANTILES - 1)].into()
    }

    /// How widely a feature's values are spread, since its scores cannot say.
    pub fn width(&self, feature: usize) -> f64 {
        (0..=20).map(|tenths| f64::from(tenths) / 10.0).map(|z| self.value(feature, z) - self.value(feature, -z)).sum()
    }
}
