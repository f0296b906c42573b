//! `explain` speaks of the run's own cohort, so it must be given that and no other.

use std::{collections::HashMap, path::Path};

use itertools::Itertools;
use polyome_cohort::{ViewSchema, examples};
use polyome_mae::{CohortMetadata, Error, Model, Result, ViewMetadata};
use polyome_pipeline::provenance;
use polyome_torch::to_vec;

use super::Run;
use crate::{Settings, files::EMBEDDINGS, results::inert};

/// Of an embedding's size. The table has the digits of f32.
const TOLERANCE: f64 = 1e-5;

fn changed(what: String) -> Error {
    Error::Input(format!(
        "the data differ from those that the run trained on ({what}). Give the run's own files, or use `predict`"
    ))
}

/// The settings of a run name no file for a view that it had in memory.
pub fn check_views(model: &Model, settings: &Settings) -> Result<()> {
    match model.schema.views.iter().find(|view| !settings.views.contains_key(&view.name)) {
        Some(ViewSchema { name, .. }) => {
            Err(Error::Input(format!("the model was trained with view {name}. Give it too, with --view {name}=FILE")))
        }
        None => Ok(()),
    }
}

pub fn check_features(model: &Model, cohort: &CohortMetadata) -> Result<()> {
    let is_known = |view: &&ViewMetadata| {
        model.schema.views.iter().any(|own| own.name == view.name && own.features == view.aligned.features)
    };
    let others = cohort.views.iter().filter(|view| !is_known(view)).map(|view| &view.name).join(", ");
    if others.is_empty() { Ok(()) } else { Err(changed(format!("the features of {others}"))) }
}

/// The model's digests cover the training samples. A saved run's embeddings cover the others, and all of format 1.
pub(super) fn check_values(run: &Run, cohort: &CohortMetadata, folder: Option<&Path>) -> Result<()> {
    if let Some(trained) = &run.model.schema.provenance {
        let now = provenance::digests(cohort, &run.task, &run.training);
        let parts = trained.digests.keys().filter(|part| trained.digests.get(*part) != now.get(*part)).join(", ");
        if !parts.is_empty() {
            return Err(changed(parts));
        }
    }
    let open = |folder: &Path| csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join(EMBEDDINGS)).ok();
    let Some(table) = folder.and_then(open) else {
        return Ok(());
    };
    let rows = run.annotations.ids.iter().map(|id| inert(id).into_owned()).zip(0..).collect::<HashMap<_, _>>();
    let has_moved = |record: &csv::StringRecord| {
        let Some(&row) = rows.get(&record[0]) else { return true };
        let now = to_vec(&run.embedded.prediction.embeddings.get(row));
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
