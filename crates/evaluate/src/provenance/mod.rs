//! What a model remembers of its training data, so that it can tell that data, and those patients, when it meets them.

mod patients;
mod sketch;

use std::collections::BTreeMap;

use polyome_cohort::{Task, Value, seed::Seed};
use polyome_mae::Views;

pub use patients::{Recognition, recognise, remember};

/// Of the training samples' ids, values and labels. No other sample and no excluded feature changes them.
pub fn digests(views: &Views, task: &Task, training: &[u32]) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    let ids = training.iter().fold(Seed(0), |seed, &sample| seed.named(&views.samples[sample as usize]));
    digests.insert("the training samples".to_owned(), ids);
    for view in &views.summaries {
        let names = view.aligned.features.iter().fold(Seed(0), |seed, name| seed.named(name));
        let values = training.iter().fold(names, |seed, &sample| seed.numbered(view.checksums[sample as usize]));
        digests.insert(format!("view {}", view.name), values);
    }
    for column in task.targets.iter().chain(&task.covariates) {
        let add = |seed: Seed, &sample: &u32| match column.values[sample as usize] {
            None => seed.named("missing"),
            Some(Value::Class(class)) => seed.numbered(class as u64),
            Some(Value::Number(number)) => seed.numbered(number.to_bits()),
            Some(Value::Survival(known)) => seed.numbered(known.time.to_bits()).numbered(known.event.into()),
        };
        digests.insert(format!("column {}", column.name), training.iter().fold(Seed(0), add));
    }
    digests.into_iter().map(|(name, Seed(digest))| (name, format!("{digest:016x}"))).collect()
}
