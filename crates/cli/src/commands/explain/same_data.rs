//! `explain` speaks of the run's own cohort, so it must be given that and no other.

use itertools::Itertools;
use polyome_cohort::examples;
use polyome_evaluate::provenance;
use polyome_mae::{Error, Model, Result, ViewSummary, Views};
use polyome_torch::to_vec;

use super::Run;
use crate::output::{EMBEDDINGS, inert};

/// Of an embedding's size. The table has the digits of f32.
const TOLERANCE: f64 = 1e-5;

fn changed(what: String) -> Error {
    Error::Input(format!(
        "the data differ from those that the run trained on ({what}). Give the run's own files, or use `predict`"
    ))
}

pub fn check_features(model: &Model, views: &Views) -> Result<()> {
    let (known, given) = (&model.schema.views, &views.summaries);
    let is_known =
        |view: &&ViewSummary| known.iter().any(|own| own.name == view.name && own.features == view.aligned.features);
    let others = given.iter().filter(|view| !is_known(view)).map(|view| &view.name).join(", ");
    if others.is_empty() && known.len() == given.len() {
        Ok(())
    } else {
        Err(changed(format!("the features of {others}")))
    }
}

/// The model's digests cover the training samples. The run's embeddings cover the others, and all of format 1.
pub fn check_values(run: &Run, views: &Views) -> Result<()> {
    if let Some(trained) = &run.model.schema.provenance {
        let now = provenance::digests(views, &run.task, &run.training);
        let parts = trained.digests.keys().filter(|part| trained.digests.get(*part) != now.get(*part)).join(", ");
        if !parts.is_empty() {
            return Err(changed(parts));
        }
    }
    let Ok(table) = csv::ReaderBuilder::new().delimiter(b'\t').from_path(run.arguments.run.join(EMBEDDINGS)) else {
        return Ok(());
    };
    let rows =
        run.backdrop.ids.iter().map(|id| inert(id).into_owned()).zip(0..).collect::<std::collections::HashMap<_, _>>();
    let has_moved = |record: &csv::StringRecord| {
        let Some(&row) = rows.get(&record[0]) else { return true };
        let now = to_vec(&run.prediction.embeddings.get(row));
        let limit = TOLERANCE * now.iter().fold(1.0, |size: f64, value| size.max(value.abs()));
        record
            .iter()
            .skip(1)
            .zip(now)
            .any(|(before, now)| before.parse().is_ok_and(|before: f64| (before - now).abs() > limit))
    };
    let moved = table.into_records().flatten().filter(has_moved).map(|record| record[0].to_owned()).collect_vec();
    if moved.is_empty() { Ok(()) } else { Err(changed(format!("the values of {}", examples(moved)))) }
}
