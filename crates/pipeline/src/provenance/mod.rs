//! What a model remembers of its training data, so that it can tell that data, and those patients, when it meets them.

mod patients;
mod sketch;
mod typical;

use std::collections::BTreeMap;

use polyome_cohort::{Task, Value, seed::Seed};
use polyome_mae::{CohortMetadata, Prediction, Provenance, Result, ShardClient};

use crate::{Learned, Problem};
pub use patients::{Recognition, recognise};
pub use typical::unusual_rows;

/// Completes the model. `prediction` is its own, for every measured sample.
pub(crate) fn record(
    Learned { model, recipe, .. }: &mut Learned,
    prediction: &Prediction,
    problem: &Problem,
    event_values: &[String],
    client: &mut ShardClient,
) -> Result<()> {
    let Problem { task, groups, training, validation, .. } = *problem;
    let measured = client.cohort.measured_samples();
    let is_training: Vec<_> = measured.iter().map(|sample| training.binary_search(sample).is_ok()).collect();
    typical::note_typical(model, prediction, &is_training);
    model.schema.provenance = Some(Provenance {
        recipe: serde_json::json!(recipe),
        digests: digests(&client.cohort, task, training),
        group: groups.column.clone(),
        event_values: event_values.to_vec(),
    });
    patients::remember(model, client, groups, training, validation)
}

/// Of the training samples' ids, values and labels. No other sample and no excluded feature changes them.
pub fn digests(cohort: &CohortMetadata, task: &Task, training: &[u32]) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    let ids = training.iter().fold(Seed(0), |seed, &sample| seed.named(&cohort.samples[sample as usize]));
    digests.insert("the training samples".to_owned(), ids);
    for view in &cohort.views {
        let names = view.aligned.features.iter().fold(Seed(0), |seed, name| seed.named(name));
        let values = training.iter().fold(names, |seed, &sample| seed.numbered(view.checksums[sample as usize]));
        digests.insert(format!("view {}", view.name), values);
    }
    for column in task.targets.iter().chain(&task.covariates) {
        let add = |seed: Seed, &sample: &u32| Value::digest(column.values[sample as usize], seed);
        digests.insert(format!("column {}", column.name), training.iter().fold(Seed(0), add));
    }
    digests.into_iter().map(|(name, Seed(digest))| (name, format!("{digest:016x}"))).collect()
}
