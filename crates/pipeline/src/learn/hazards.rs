//! The baseline hazards that turn a model's risks into survival curves.

use polyome_cohort::{ColumnKind, Value};
use polyome_mae::{Result, ShardClient};
use polyome_stats::Hazard;
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{Problem, inner_folds::InnerFolds, linear::Component, predictions::store_baseline_hazard};

/// Centres the risks on the training rows, and adds their baselines. Fitted risks are too far apart, so held-out
/// ones are used where the inner folds give them for all rows.
pub fn add(
    Component { model, out_of_fold, .. }: &mut Component,
    problem: &Problem,
    folds: Option<&InnerFolds>,
    client: &mut ShardClient,
) -> Result<()> {
    let task = problem.task;
    let is_survival = |target: usize| matches!(task.targets[target].kind, ColumnKind::Survival { .. });
    if !(0..task.targets.len()).any(is_survival) {
        return Ok(());
    }
    let fitted = model.predict(client, task, problem.training)?.logits.tr();
    let centres = fitted.mean_dim(1, true, None);
    model.shift(&(-centres.view(-1) * problem.by_output(|target| is_survival(target).into())))?;
    let (rows, risks) = match folds.filter(|folds| folds.folds.len() > 1).zip(out_of_fold.as_ref()) {
        Some((folds, logits)) => (&folds.rows[..], centred_within_folds(logits, folds)),
        None => (problem.training, fitted - centres),
    };
    for (index, (target, span)) in task.spans().enumerate().filter(|(index, _)| is_survival(*index)) {
        let known = |(risk, &row): (f64, &u32)| Some((risk, target.values[row as usize].and_then(Value::survival)?));
        let samples = to_vec(&risks.get(span.start as i64)).into_iter().zip(rows).filter_map(known);
        store_baseline_hazard(model, index, &Hazard::estimate(samples.filter(|(risk, _)| !risk.is_nan())));
    }
    Ok(())
}

/// NaN for a row that no fold held out.
fn centred_within_folds(logits: &Tensor, folds: &InnerFolds) -> Tensor {
    let means = (logits * &folds.held).sum_dim_intlist(2, true, None) / folds.held.sum_dim_intlist(2, true, None);
    let is_never_held = folds.held.sum_dim_intlist(0, false, None).eq(0.0);
    folds.out_of_fold(&(logits - means)).masked_fill(&is_never_held, f64::NAN)
}
