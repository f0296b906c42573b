//! The linear head and the task term: mean cross-entropy over the labelled samples.

use polyome_cohort::seed::Seed;
use polyome_torch::Compute;
use tch::{Device, Tensor};

use crate::{Parameters, Result, Tensors, parameters::initialise, tensors::widened};

pub struct Head {
    /// The weight, inputs x classes, and the bias.
    pub parameters: Parameters,
    classes: usize,
    compute: Compute,
}

impl Head {
    pub fn new(inputs: usize, classes: usize, seed: Seed, compute: Compute) -> Self {
        let parameters = Parameters::new(&[[inputs as i64, classes as i64], [1, classes as i64]], &compute);
        initialise(&parameters.values[0], inputs as i64, seed);
        Self { parameters, classes, compute }
    }

    /// Sets the head's gradient. Returns the task term and its gradient to `fused`.
    pub fn backward(&mut self, fused: &Tensor, classes: &[Option<usize>]) -> (Tensor, Tensor) {
        let share = (classes.iter().flatten().count().max(1) as f64).recip();
        let mut targets = vec![0.0; classes.len() * self.classes];
        for (row, class) in targets.chunks_mut(self.classes).zip(classes) {
            class.inspect(|&class| row[class] = share);
        }
        let targets = self.compute.upload(&targets).view([-1, self.classes as i64]);

        let Parameters { values, gradients, .. } = &mut self.parameters;
        let log_probabilities = values[1].addmm(fused, &values[0]).log_softmax(1, None);
        let to_logits = log_probabilities.exp() * targets.sum_dim_intlist(1, true, None) - &targets;
        let _ = fused.tr().mm_out(&gradients[0], &to_logits);
        gradients[1].copy_(&to_logits.sum_dim_intlist(0, true, None));
        (-(log_probabilities * targets).sum(None), to_logits.mm(&values[0].tr()))
    }

    pub fn export(&self) -> Tensors {
        let mut weights = Tensors::default();
        weights.keep("weight", &self.parameters.values[0]);
        weights.keep("bias", &self.parameters.values[1]);
        weights
    }
}

/// Class probabilities from an exported head, in f64.
pub fn probabilities(weights: &Tensors, fused: &Tensor, classes: usize) -> Result<Tensor> {
    let weight = widened(weights.get("weight", &[fused.size()[1], classes as i64])?, Device::Cpu);
    let bias = widened(weights.get("bias", &[1, classes as i64])?, Device::Cpu);
    Ok(bias.addmm(fused, &weight).softmax(1, None))
}
