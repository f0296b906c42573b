//! Predictions in their own units, and how good they are.

mod classes;

use std::collections::BTreeMap;

use itertools::Itertools;
use polyome_cohort::{ColumnKind, Value};

use crate::{concordance, mean};
pub use classes::{Ranking, calibration_curve, class_metrics, likeliest};

/// By name, such as `auc`.
pub type Metrics = BTreeMap<&'static str, f64>;

/// One target's predictions: for each sample the classes' probabilities, or one value or log relative hazard.
#[derive(Clone)]
pub struct Predicted(pub Vec<Vec<f64>>);

/// Predictions for samples that the model did not train on, beside their true values.
pub struct HeldOut {
    /// Their places in the cohort.
    pub samples: Vec<u32>,
    pub predicted: Predicted,
    pub truth: Vec<Value>,
}

/// The metric that comparisons go by, and its value by chance. Higher is better.
pub fn main_metric(kind: &ColumnKind) -> (&'static str, f64) {
    match kind {
        ColumnKind::Class { .. } => ("auc", 0.5),
        ColumnKind::Number { .. } => ("r2", 0.0),
        ColumnKind::Survival { .. } => ("c_index", 0.5),
    }
}

impl HeldOut {
    /// From each sample's place and prediction. It keeps those that `truth` has a value for.
    pub fn new<'a>(rows: impl Iterator<Item = (u32, &'a Vec<f64>)>, truth: &[Option<Value>]) -> Self {
        let (samples, predicted, truth) =
            rows.filter_map(|(sample, row)| Some((sample, row.clone(), truth[sample as usize]?))).multiunzip();
        Self { samples, predicted: Predicted(predicted), truth }
    }

    /// A metric that these samples cannot define is left out.
    pub fn metrics(&self) -> Metrics {
        let Self { predicted: Predicted(rows), truth, .. } = self;
        let first = rows.iter().map(|row| row[0]);
        let metrics = match truth.first() {
            None => Metrics::new(),
            Some(Value::Class(_)) => class_metrics(rows, &truth.iter().filter_map(|value| value.class()).collect_vec()),
            Some(Value::Number(_)) => {
                let numbers = || truth.iter().filter_map(|value| value.number());
                let centre = mean(numbers());
                let error = mean(first.zip(numbers()).map(|(a, b)| (a - b).powi(2)));
                [("rmse", error.sqrt()), ("r2", 1.0 - error / mean(numbers().map(|number| (number - centre).powi(2))))]
                    .into()
            }
            Some(Value::Survival(_)) => {
                [("c_index", concordance(first.zip(truth.iter().filter_map(|value| value.survival()))))].into()
            }
        };
        metrics.into_iter().filter(|(_, value)| value.is_finite()).collect()
    }
}
