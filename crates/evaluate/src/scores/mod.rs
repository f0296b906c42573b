//! Predictions in their own units, and how good they are.

mod classes;
mod concordance;

use std::collections::BTreeMap;

use itertools::Itertools;
use polyome_cohort::{Column, Form, Task, Value};
use polyome_torch::to_vec;
use tch::Tensor;

pub use classes::{Ranking, class_scores, likeliest};
pub use concordance::concordance;

pub type Scores = BTreeMap<&'static str, f64>;

/// One target's predictions: for each sample the classes' probabilities, or one value or log relative hazard.
#[derive(Clone)]
pub struct Predicted(pub Vec<Vec<f64>>);

/// The score that comparisons go by, and its value by chance. Higher is better.
pub fn main_score(form: &Form) -> (&'static str, f64) {
    match form {
        Form::Class { .. } => ("auc", 0.5),
        Form::Number { .. } => ("r2", 0.0),
        Form::Survival { .. } => ("c_index", 0.5),
    }
}

impl Predicted {
    /// For each target, from a model's scores.
    pub fn all(task: &Task, scores: &Tensor) -> Vec<Self> {
        let convert = |(target, span): (&Column, std::ops::Range<usize>)| {
            let own = scores.narrow(1, span.start as i64, span.len() as i64);
            let values = match target.form {
                Form::Class { .. } => own.softmax(1, None),
                Form::Number { centre, spread } => own * spread + centre,
                Form::Survival { .. } => own,
            };
            Self(to_vec(&values).chunks(span.len()).map(<[f64]>::to_vec).collect())
        };
        task.spans().map(convert).collect()
    }

    /// The rows for which `truth` has a value, and those values.
    pub fn labelled(&self, truth: impl IntoIterator<Item = Option<Value>>) -> (Self, Vec<Value>) {
        let (rows, values) = self.0.iter().zip(truth).filter_map(|(row, value)| Some((row.clone(), value?))).unzip();
        (Self(rows), values)
    }

    /// A score that these samples cannot define is left out.
    pub fn scores(&self, truth: &[Value]) -> Scores {
        let first = self.0.iter().map(|row| row[0]);
        let scores = match truth.first() {
            None => Scores::new(),
            Some(Value::Class(_)) => {
                class_scores(&self.0, &truth.iter().filter_map(|value| value.class()).collect_vec())
            }
            Some(Value::Number(_)) => {
                let numbers = || truth.iter().filter_map(|value| value.number());
                let (centre, error) = (mean(numbers()), mean(first.zip(numbers()).map(|(a, b)| (a - b).powi(2))));
                [("rmse", error.sqrt()), ("r2", 1.0 - error / mean(numbers().map(|number| (number - centre).powi(2))))]
                    .into()
            }
            Some(Value::Survival(_)) => {
                [("c_index", concordance(first.zip(truth.iter().filter_map(|value| value.survival()))))].into()
            }
        };
        scores.into_iter().filter(|(_, score)| score.is_finite()).collect()
    }
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
