//! An interval for a mean over the folds of a cross-validation.
//!
//! Folds share training rows, so their metrics are not independent. The intervals are Nadeau and Bengio's corrected
//! t intervals, whose variance is the folds' times `1 / folds + test rows / training rows`.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::mean;

/// A mean with its 95% interval, which is NaN if only one fold has the metric.
#[derive(Clone, Copy, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn of(values: &[f64], test_ratio: f64) -> Self {
        let count = values.len() as f64;
        let centre = mean(values.iter().copied());
        let variance = values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (count - 1.0);
        let quantile = StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
        let reach = quantile * (variance * (count.recip() + test_ratio)).sqrt();
        Self { mean: centre, low: centre - reach, high: centre + reach }
    }

    /// The first of these if the interval lies above `value`, the last if below, else the middle one.
    pub fn word(self, value: f64, [above, around, below]: [&str; 3]) -> &str {
        if self.low > value {
            above
        } else if self.high < value {
            below
        } else {
            around
        }
    }
}

impl std::fmt::Display for Interval {
    /// Of a difference. A small one gets the digits that it needs.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let digits = if self.low.abs().max(self.high.abs()) < 0.005 { 4 } else { 3 };
        formatter.pad(&format!("{:+.digits$} [{:+.digits$}, {:+.digits$}]", self.mean, self.low, self.high))
    }
}

#[test]
fn the_interval_allows_for_shared_training_rows() {
    let interval = Interval::of(&[0.1, 0.2, 0.3, 0.4, 0.5], 0.25);
    assert!((interval.high - 0.3 - 2.776445 * (0.025_f64 * 0.45).sqrt()).abs() < 1e-6);
    assert_eq!(interval.word(0.0, ["above", "around", "below"]), "above");
    assert_eq!(Interval::of(&[0.4], 0.25).word(0.0, ["above", "around", "below"]), "around");
}
