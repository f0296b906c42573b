//! The statistics of a column of numbers, and the values in it that are absurd.

use itertools::Itertools;

use super::{Column, ColumnKind, Value};
use crate::preprocess::quantile;

/// A number this many standard deviations from the others is a code or a slip, such as an age of 999.
const ABSURD: f64 = 20.0;
/// The distance from a normal variable's first decile to its last.
const NORMAL_DECILES: f64 = 2.56;

impl Column {
    /// Like [`Self::fitted_on`], but a number's statistics leave out absurd values.
    pub fn robustly_fitted_on(self, training: &[u32]) -> Self {
        let mut numbers = self.among(training).filter_map(Value::number).collect_vec();
        let [low, median, high] = [0.1, 0.5, 0.9].map(|share| quantile(&mut numbers, share));
        // A rare number, such as a 1 among zeros, is judged by its like.
        let mut distances = numbers.iter().map(|number| (number - median).abs()).filter(|&by| by > 0.0).collect_vec();
        let usual = if low < high { (high - low) / NORMAL_DECILES } else { quantile(&mut distances, 0.5) };
        let distance = |sample: u32| Some((self.values[sample as usize]?.number()? - median).abs());
        let is_sound = |&sample: &u32| !distance(sample).is_some_and(|by| by > ABSURD * usual);
        let sound = training.iter().copied().filter(is_sound).collect_vec();
        let farthest = sound.iter().filter_map(|&sample| distance(sample)).fold(0.0, f64::max);
        let mut fitted = self.fitted_on(&sound);
        if let ColumnKind::Number { spread, .. } = &mut fitted.kind {
            *spread = spread.max(2.0 * farthest / ABSURD);
        }
        fitted
    }

    /// A number's z-score, unless it is absurd.
    pub fn z_score(&self, sample: u32) -> Option<f64> {
        let ColumnKind::Number { centre, spread } = self.kind else { return None };
        Some((self.values[sample as usize]?.number()? - centre) / spread).filter(|score| score.abs() <= ABSURD)
    }

    /// Those of `samples` whose number is absurd, each with that number.
    pub fn absurd_among(&self, samples: &[u32]) -> Vec<(u32, f64)> {
        let absurd = samples.iter().filter(|&&sample| self.z_score(sample).is_none());
        absurd.filter_map(|&sample| Some((sample, self.values[sample as usize]?.number()?))).collect()
    }
}

/// The deviation is 1 if the numbers do not vary.
pub(super) fn mean_and_deviation(numbers: &[f64]) -> (f64, f64) {
    let count = numbers.len().max(1) as f64;
    let mean = numbers.iter().sum::<f64>() / count;
    let deviation = (numbers.iter().map(|number| (number - mean).powi(2)).sum::<f64>() / count).sqrt();
    // The squares of tiny numbers are zero.
    let range = || numbers.iter().map(|number| (number - mean).abs()).fold(f64::MIN_POSITIVE, f64::max);
    (
        mean,
        if numbers.iter().all_equal() {
            1.0
        } else if deviation > 0.0 {
            deviation
        } else {
            range()
        },
    )
}
