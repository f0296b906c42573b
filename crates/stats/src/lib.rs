//! Statistics on plain numbers: metrics, intervals, folds, survival estimators and tests. It needs no libtorch.
//!
//! ```
//! let probabilities = [vec![0.9, 0.1], vec![0.6, 0.4], vec![0.2, 0.8]];
//! let metrics = polyome_stats::class_metrics(&probabilities, &[0, 1, 1]);
//! assert_eq!((metrics["accuracy"], metrics["auc"]), (2.0 / 3.0, 1.0));
//! ```

mod agreement;
mod folds;
mod interval;
mod metrics;
mod significance;
mod survival;

pub use agreement::{adjusted_rand, rank_correlation};
pub use folds::{assign_folds, split_off};
pub use interval::Interval;
pub use metrics::{HeldOut, Metrics, Predicted, Ranking, calibration_curve, class_metrics, likeliest, main_metric};
pub use significance::{LogRank, benjamini_hochberg, chi_squared, chi_squared_p, kruskal_wallis};
pub use survival::{Hazard, concordance, kaplan_meier};

/// NaN of no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// The upper one of two in the middle.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
