//! What feature weighting looks for in each feature: the part of the targets that the covariates leave.

use polyome_cohort::Task;
use polyome_torch::Compute;
use tch::Tensor;

use crate::Outcome;

/// Samples x outputs: the residuals of `scores`, centred, and scaled so that all targets count the same.
pub fn contrasts(task: &Task, scores: &Tensor, samples: &[u32]) -> Tensor {
    let residuals = task.spans().map(|(target, span)| {
        let outcome = Outcome::new(target, samples, &Compute::EXACT);
        let (_, gradient) = outcome.loss(&scores.tr().narrow(0, span.start as i64, outcome.outputs), &outcome.labelled);
        let centred =
            &gradient - gradient.sum_dim_intlist(1, true, None) / outcome.count.max(1) as f64 * &outcome.labelled;
        &centred / (centred.square().sum_dim_intlist(1, true, None) * outcome.outputs + 1e-12).sqrt()
    });
    Tensor::cat(&residuals.collect::<Vec<_>>(), 0).tr().contiguous()
}
