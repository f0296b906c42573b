//! From a model's logits to the targets' own units.

use std::ops::Range;

use polyome_cohort::{Column, ColumnKind, Task};
use polyome_mae::{Model, Result};
use polyome_stats::{Hazard, Predicted};
use polyome_torch::to_vec;
use tch::Tensor;

/// For each target.
pub fn predictions(task: &Task, logits: &Tensor) -> Vec<Predicted> {
    let convert = |(target, span): (&Column, Range<usize>)| {
        let own = logits.narrow(1, span.start as i64, span.len() as i64);
        let values = match target.kind {
            ColumnKind::Class { .. } => own.softmax(1, None),
            ColumnKind::Number { centre, spread } => own * spread + centre,
            ColumnKind::Survival { .. } => own,
        };
        Predicted(to_vec(&values).chunks(span.len()).map(<[f64]>::to_vec).collect())
    };
    task.spans().map(convert).collect()
}

/// Of the model's survival target with this number.
pub fn baseline_hazard(model: &Model, target: usize) -> Result<Hazard> {
    let stored = model.weights.get(&hazard_name(target), &[2, -1])?;
    Ok(Hazard { times: to_vec(&stored.get(0)), cumulative: to_vec(&stored.get(1)) })
}

pub(crate) fn store_baseline_hazard(model: &mut Model, target: usize, hazard: &Hazard) {
    model.weights.keep(hazard_name(target), &Tensor::from_slice2(&[&hazard.times, &hazard.cumulative]));
}

fn hazard_name(target: usize) -> String {
    format!("hazard.{target}")
}
