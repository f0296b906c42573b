//! A target's loss and its gradient: cross-entropy, the squared error of z-scores, or Cox's partial likelihood with
//! Efron's rule for ties. The autoencoder's head, the linear models and their blend all use these.

use itertools::Itertools;
use polyome_cohort::{Column, Form, Value};
use polyome_torch::Compute;
use tch::{Kind, Tensor};

/// One target's labels for some samples.
pub struct Outcome {
    /// 1 x samples: 1 where there is a label, else 0.
    pub labelled: Tensor,
    pub count: usize,
    pub outputs: i64,
    likelihood: Likelihood,
}

enum Likelihood {
    Class { indicators: Tensor },
    Number { scores: Tensor },
    Survival(RiskSets),
}

/// Samples from the longest time to the shortest, so that those at risk at a time are a prefix.
struct RiskSets {
    order: Tensor,
    events: Tensor,
    /// The span of the samples that share each one's time.
    starts: Tensor,
    ends: Tensor,
}

impl Outcome {
    pub fn new(target: &Column, samples: &[u32], compute: &Compute) -> Self {
        let outputs = target.form.outputs();
        let is_known = |value: &Value| value.class().is_none_or(|class| class < outputs);
        let values = samples.iter().map(|&sample| target.values[sample as usize].filter(is_known)).collect_vec();
        let rows = |rows: usize, cell: &dyn Fn(usize, Value) -> f64| {
            let cells =
                (0..rows).cartesian_product(&values).map(|(row, value)| value.map_or(0.0, |value| cell(row, value)));
            compute.upload(&cells.collect_vec()).view([rows as i64, samples.len() as i64])
        };
        let likelihood = match target.form {
            Form::Class { .. } => {
                Likelihood::Class { indicators: rows(outputs, &|class, value| f64::from(value == Value::Class(class))) }
            }
            Form::Number { centre, spread } => {
                Likelihood::Number { scores: rows(1, &|_, value| (value.number().unwrap_or(centre) - centre) / spread) }
            }
            Form::Survival { .. } => Likelihood::Survival(RiskSets::new(&values, compute)),
        };
        Self {
            labelled: rows(1, &|_, _| 1.0),
            count: values.iter().flatten().count(),
            outputs: outputs as i64,
            likelihood,
        }
    }

    /// Whether the loss is a squared error, which is a likelihood only once it is divided by the errors' variance.
    pub fn is_squared_error(&self) -> bool {
        matches!(self.likelihood, Likelihood::Number { .. })
    }

    /// For several models at once: `scores` is models x outputs x samples, and `mask`, models x 1 x samples, is 1 for
    /// the labelled samples that count. Returns each model's summed loss, and the gradient to the scores.
    pub fn loss(&self, scores: &Tensor, mask: &Tensor) -> (Tensor, Tensor) {
        let (losses, gradient) = match &self.likelihood {
            Likelihood::Class { indicators } => {
                let logarithms = scores.log_softmax(-2, None);
                (-(&logarithms * indicators) * mask, (logarithms.exp() - indicators) * mask)
            }
            Likelihood::Number { scores: truth } => {
                let errors = (scores - truth) * mask;
                (errors.square(), errors * 2.0)
            }
            Likelihood::Survival(risk_sets) => risk_sets.loss(scores, mask),
        };
        (losses.sum_dim_intlist([-2, -1].as_slice(), false, scores.kind()), gradient)
    }
}

impl RiskSets {
    fn new(values: &[Option<Value>], compute: &Compute) -> Self {
        let known =
            values.iter().map(|value| value.and_then(Value::survival).map_or((-1.0, false), |s| (s.time, s.event)));
        let sorted = known.zip(0_i64..).sorted_by(|a, b| b.0.0.total_cmp(&a.0.0)).collect_vec();
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for tied in sorted.chunk_by(|a, b| a.0.0 == b.0.0) {
            let (start, end) = (starts.len(), starts.len() + tied.len());
            starts.resize(end, start as i64);
            ends.resize(end, end as i64);
        }
        let (events, order): (Vec<_>, Vec<_>) =
            sorted.into_iter().map(|((_, event), place)| (f64::from(event), place)).unzip();
        Self {
            order: compute.indices(&order),
            events: compute.indices(&events),
            starts: compute.indices(&starts),
            ends: compute.indices(&ends),
        }
    }

    /// In f64, since it takes differences of running sums.
    fn loss(&self, scores: &Tensor, mask: &Tensor) -> (Tensor, Tensor) {
        let sorted = |values: &Tensor| values.to_kind(Kind::Double).index_select(-1, &self.order);
        let bounds = |sums: Tensor| [&self.starts, &self.ends].map(|places| sums.index_select(-1, places));
        let before = |values: &Tensor| bounds(values.cumsum(-1, None).constant_pad_nd([1, 0]));
        let after = |values: &Tensor| bounds(values.flip(-1).cumsum(-1, None).flip(-1).constant_pad_nd([0, 1]));

        let (mask, shifted) = (sorted(mask), sorted(&(scores - scores.amax(-1, true))));
        let (events, hazards) = (&mask * &self.events, shifted.exp() * &mask);
        let ([_, at_risk], tied, counts) = (before(&hazards), before(&(&hazards * &events)), before(&events));
        // Of `d` tied events, number `l` sees the risk set less `l / d` of their hazard.
        let gone = (events.cumsum(-1, None) - &events - &counts[0]) / (&counts[1] - &counts[0]).clamp_min(1.0);
        let remaining = (at_risk - &gone * (&tied[1] - &tied[0])).clamp_min(1e-200);
        let shares = &events / &remaining;
        let ([exposure, _], relief) = (after(&shares), after(&(&shares * gone)));
        let gradient = hazards * (exposure - &events * (&relief[0] - &relief[1])) - &events;
        let unsorted = gradient.empty_like().index_copy(-1, &self.order, &gradient);
        (events * (remaining.log() - shifted), unsorted.to_kind(scores.kind()))
    }
}
