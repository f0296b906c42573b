//! The tables that say how a model was trained.

use std::path::Path;

use itertools::Itertools;
use polyome_mae::{LossSettings, Model, Result, StepRecord};
use polyome_pipeline::{Learned, Recipe, Trial};
use polyome_torch::Precision;
use tch::Tensor;

use crate::{NamedMatrix, RowNames, results::TableWriter};

/// The columns that these weights give a meaning.
pub fn history(learned: &Learned, loss: &LossSettings) -> NamedMatrix {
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
    let records = &learned.fitted.history;
    let values = |(name, _, value): Column| (name.to_owned(), records.iter().map(value).collect_vec());
    let (names, values): (_, Vec<_>) = columns.into_iter().filter(|column| column.1).map(values).unzip();
    let steps = RowNames::of("step", &records.iter().map(|record| record.step.to_string()).collect_vec());
    NamedMatrix::new(steps, names, Tensor::from_slice2(&values).tr())
}

pub fn write_tuning(path: &Path, trials: &[Trial], recipe: &Recipe, precision: Precision) -> Result<()> {
    let mut table = TableWriter::create(path, &["chosen", "noise", "share", "held_out_loss"], precision)?;
    for trial in trials {
        let is_chosen = recipe.members.iter().any(|chosen| (chosen.noise, chosen.share) == (trial.noise, trial.share));
        table.row(&[if is_chosen { "yes" } else { "no" }], [trial.noise, trial.share, trial.held_out_loss])?;
    }
    table.finish()
}

pub fn write_features(path: &Path, model: &Model) -> Result<()> {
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
