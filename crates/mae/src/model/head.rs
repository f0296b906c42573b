//! The linear head and the task term: each target's mean loss over its labelled samples, summed over the targets.

use polyome_cohort::seed::Seed;
use polyome_torch::Compute;
use tch::Tensor;

use super::parameters::initialise;
use crate::{Batch, Parameters, TargetLoss};

pub struct Head {
    /// The weight, inputs x outputs, and the bias.
    pub parameters: Parameters,
}

impl Head {
    pub fn new(inputs: usize, outputs: usize, seed: Seed, compute: Compute) -> Self {
        let parameters = Parameters::new(&[[inputs as i64, outputs as i64], [1, outputs as i64]], &compute);
        initialise(&parameters.values[0], 0, inputs as i64, seed);
        Self { parameters }
    }

    /// Sets the head's gradient. Returns the task term and its gradient to `fused`.
    pub fn backward(&mut self, fused: &Tensor, batch: &Batch) -> (Tensor, Tensor) {
        let Parameters { values, gradients, .. } = &mut self.parameters;
        let mut logits = values[1].addmm(fused, &values[0]);
        batch.offsets.iter().for_each(|offsets| logits += offsets);
        let widths: Vec<_> = batch.losses.iter().map(|loss| loss.outputs).collect();
        let mean = |(loss, logits): (&TargetLoss, Tensor)| {
            let (sum, gradient) = loss.evaluate(&logits, &loss.labelled);
            let count = loss.count.max(1) as f64;
            (sum / count, gradient / count)
        };
        let (losses, gradient_parts): (Vec<_>, Vec<_>) =
            batch.losses.iter().zip(logits.tr().split_with_sizes(widths, 0)).map(mean).unzip();
        let to_logits = Tensor::cat(&gradient_parts, 0).tr();
        let _ = fused.tr().mm_out(&gradients[0], &to_logits);
        gradients[1].copy_(&to_logits.sum_dim_intlist(0, true, None));
        (Tensor::stack(&losses, 0).sum(None), to_logits.mm(&values[0].tr()))
    }
}
