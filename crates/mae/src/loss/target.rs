//! A target's loss and its gradient: cross-entropy, the squared error of z-scores, or Cox's partial likelihood.
//! The autoencoder's head, the linear models and their blend all use these.

use itertools::Itertools;
use polyome_cohort::{Column, ColumnKind, Value};
use polyome_torch::Compute;
use tch::Tensor;

use super::cox::RiskSets;

/// One target's labels for some samples.
pub struct TargetLoss {
    /// 1 x samples: 1 where there is a label, else 0.
    pub labelled: Tensor,
    pub count: usize,
    pub outputs: i64,
    likelihood: Likelihood,
}

enum Likelihood {
    /// Classes x samples.
    Class {
        indicators: Tensor,
    },
    /// 1 x samples.
    Number {
        z_scores: Tensor,
    },
    Survival(RiskSets),
}

impl TargetLoss {
    pub fn new(target: &Column, samples: &[u32], compute: &Compute) -> Self {
        let outputs = target.kind.outputs();
        let is_known = |value: &Value| value.class().is_none_or(|class| class < outputs);
        let labels = samples.iter().map(|&sample| target.values[sample as usize].filter(is_known)).collect_vec();
        let as_rows = |cells: Vec<f64>, rows: usize| compute.upload(&cells).view([rows as i64, samples.len() as i64]);
        let likelihood = match target.kind {
            ColumnKind::Class { .. } => {
                let cells = (0..outputs).cartesian_product(&labels);
                let cells = cells.map(|(class, label)| f64::from(*label == Some(Value::Class(class))));
                Likelihood::Class { indicators: as_rows(cells.collect(), outputs) }
            }
            ColumnKind::Number { centre, spread } => {
                let z_score = |label: &Option<Value>| label.and_then(Value::number).map(|own| (own - centre) / spread);
                let cells = labels.iter().map(|label| z_score(label).unwrap_or(0.0));
                Likelihood::Number { z_scores: as_rows(cells.collect(), 1) }
            }
            ColumnKind::Survival { .. } => Likelihood::Survival(RiskSets::new(&labels, compute)),
        };
        Self {
            labelled: as_rows(labels.iter().map(|label| f64::from(label.is_some())).collect(), 1),
            count: labels.iter().flatten().count(),
            outputs: outputs as i64,
            likelihood,
        }
    }

    /// Whether the loss is a squared error, which is a likelihood only once it is divided by the errors' variance.
    pub fn is_squared_error(&self) -> bool {
        matches!(self.likelihood, Likelihood::Number { .. })
    }

    /// For several models at once: `logits` is models x outputs x samples, and `mask`, models x 1 x samples, is 1 for
    /// the labelled samples that count. Returns each model's summed loss, and the gradient to the logits.
    pub fn evaluate(&self, logits: &Tensor, mask: &Tensor) -> (Tensor, Tensor) {
        let (losses, gradient) = match &self.likelihood {
            Likelihood::Class { indicators } => {
                let log_probabilities = logits.log_softmax(-2, None);
                (-(&log_probabilities * indicators) * mask, (log_probabilities.exp() - indicators) * mask)
            }
            Likelihood::Number { z_scores } => {
                let errors = (logits - z_scores) * mask;
                (errors.square(), errors * 2.0)
            }
            Likelihood::Survival(risk_sets) => risk_sets.evaluate(logits, mask),
        };
        (losses.sum_dim_intlist([-2, -1].as_slice(), false, logits.kind()), gradient)
    }
}
