//! The tables that say how a model was trained.

use std::path::Path;

use itertools::Itertools;
use polyome_evaluate::Learned;
use polyome_mae::{FitSettings, Model, Result, StepRecord};

use crate::output::TableWriter;

const FEATURES: &str = "features.tsv";
const HISTORY: &str = "history.tsv";
const TUNING: &str = "tuning.tsv";
pub const NAMES: [&str; 3] = [FEATURES, HISTORY, TUNING];

/// The history's columns that these settings give a meaning, with their values.
pub fn history_columns(learned: &Learned, settings: &FitSettings) -> Vec<(&'static str, Vec<f64>)> {
    let loss = &settings.loss;
    type Column = (&'static str, bool, fn(&StepRecord) -> f64);
    let columns: [Column; 7] = [
        ("loss", true, |record| record.loss),
        ("task", !learned.model.schema.task.targets.is_empty(), |record| record.task),
        ("reconstruction", true, |record| record.reconstruction),
        ("network", loss.network > 0.0, |record| record.network),
        ("similarity", loss.similarity > 0.0, |record| record.similarity),
        ("mean_similarity", loss.similarity > 0.0, |record| record.mean_similarity),
        ("mutual_information", loss.mutual_information > 0.0, |record| record.mutual_information),
    ];
    let values = |(name, _, value): Column| (name, learned.fitted.history.iter().map(value).collect());
    columns.into_iter().filter(|column| column.1).map(values).collect()
}

pub fn write(folder: &Path, learned: &Learned, settings: &FitSettings) -> Result<()> {
    let columns = history_columns(learned, settings);
    let header = ["step"].into_iter().chain(columns.iter().map(|(name, _)| *name)).collect_vec();
    let mut table = TableWriter::create(&folder.join(HISTORY), &header, settings.precision)?;
    for (index, record) in learned.fitted.history.iter().enumerate() {
        table.row(&[record.step.to_string()], columns.iter().map(|(_, values)| values[index]))?;
    }
    table.finish()?;
    if !learned.trials.is_empty() {
        let mut table = TableWriter::create(
            &folder.join(TUNING),
            &["chosen", "noise", "share", "held_out_loss"],
            settings.precision,
        )?;
        for trial in &learned.trials {
            let is_chosen =
                learned.recipe.members.iter().any(|chosen| (chosen.noise, chosen.share) == (trial.noise, trial.share));
            table.row(&[if is_chosen { "yes" } else { "no" }], [trial.noise, trial.share, trial.held_out_loss])?;
        }
        table.finish()?;
    }
    write_features(&folder.join(FEATURES), &learned.model)
}

fn write_features(path: &Path, model: &Model) -> Result<()> {
    let header = ["feature", "view", "transform", "status", "centre", "spread", "scale"];
    let mut table = TableWriter::create(path, &header, model.schema.precision)?;
    for (view, done) in model.schema.views.iter().zip(model.preprocessing()?) {
        for (index, feature) in view.features.iter().enumerate() {
            let texts = [feature, &view.name, done.transformer.transform.name(), done.status[index].name()];
            table.cells(&texts, [done.features[index].centre, done.features[index].spread])?;
            table.row(&[done.scale.name()], [])?;
        }
    }
    table.finish()
}
