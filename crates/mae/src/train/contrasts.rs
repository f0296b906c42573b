//! What feature weighting looks for in each feature: the part of the targets that the covariates leave.

use polyome_cohort::Task;
use polyome_torch::Compute;
use tch::Tensor;

use crate::TargetLoss;

/// Samples x outputs: the residuals of `logits`, centred, and scaled so that all targets count the same.
pub fn contrasts(task: &Task, logits: &Tensor, samples: &[u32]) -> Tensor {
    let residuals = task.spans().map(|(target, span)| {
        let loss = TargetLoss::new(target, samples, &Compute::EXACT);
        let (_, gradient) = loss.evaluate(&logits.tr().narrow(0, span.start as i64, loss.outputs), &loss.labelled);
        let centred = &gradient - gradient.sum_dim_intlist(1, true, None) / loss.count.max(1) as f64 * &loss.labelled;
        &centred / (centred.square().sum_dim_intlist(1, true, None) * loss.outputs + 1e-12).sqrt()
    });
    Tensor::cat(&residuals.collect::<Vec<_>>(), 0).tr().contiguous()
}
