//! The linear head and the task term: each target's mean loss over its labelled samples, summed over the targets.

use polyome_cohort::seed::Seed;
use polyome_torch::Compute;
use tch::Tensor;

use crate::{Batch, Parameters, parameters::initialise};

pub struct Head {
    /// The weight, inputs x outputs, and the bias.
    pub parameters: Parameters,
}

impl Head {
    pub fn new(inputs: usize, outputs: usize, seed: Seed, compute: Compute) -> Self {
        let parameters = Parameters::new(&[[inputs as i64, outputs as i64], [1, outputs as i64]], &compute);
        initialise(&parameters.values[0], inputs as i64, seed);
        Self { parameters }
    }

    /// Sets the head's gradient. Returns the task term and its gradient to `fused`.
    pub fn backward(&mut self, fused: &Tensor, batch: &Batch) -> (Tensor, Tensor) {
        let Parameters { values, gradients, .. } = &mut self.parameters;
        let mut scores = values[1].addmm(fused, &values[0]);
        batch.offsets.iter().for_each(|offsets| scores += offsets);
        let widths: Vec<_> = batch.outcomes.iter().map(|outcome| outcome.outputs).collect();
        let mean = |(outcome, scores): (&crate::Outcome, Tensor)| {
            let ((loss, gradient), count) = (outcome.loss(&scores, &outcome.labelled), outcome.count.max(1) as f64);
            (loss / count, gradient / count)
        };
        let (losses, parts): (Vec<_>, Vec<_>) =
            batch.outcomes.iter().zip(scores.tr().split_with_sizes(widths, 0)).map(mean).unzip();
        let to_scores = Tensor::cat(&parts, 0).tr();
        let _ = fused.tr().mm_out(&gradients[0], &to_scores);
        gradients[1].copy_(&to_scores.sum_dim_intlist(0, true, None));
        (Tensor::stack(&losses, 0).sum(None), to_scores.mm(&values[0].tr()))
    }
}
