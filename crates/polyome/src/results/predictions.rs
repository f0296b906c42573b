//! A model's answers for every sample that has a view, as training and prediction both give them.

use std::path::Path;

use itertools::{Itertools, izip};
use polyome_cohort::{ColumnKind, Split, Task, examples};
use polyome_mae::{CohortMetadata, Model, Prediction, Result};
use polyome_pipeline::{baseline_hazard, predictions, provenance::unusual_rows};
use polyome_stats::{HeldOut, Metrics, Predicted, likeliest};
use polyome_torch::Precision;
use serde_json::{Value, json};
use tch::Tensor;

use super::{Coverage, NamedMatrix, PredictionTable, RowNames, TableWriter};
use crate::{
    Runner,
    cohort::view_summaries,
    files::{EMBEDDINGS, PREDICTIONS, SCORES, SURVIVAL},
    log::Log,
};

/// Everything has a row for each of `samples`.
pub struct Predictions {
    /// Sorted.
    pub samples: Vec<String>,
    pub splits: Vec<Split>,
    /// The fused ones.
    pub embeddings: NamedMatrix,
    /// The chance of no event by each time, under `EVENT:TIME`, if a target is a survival time.
    pub survival: Option<NamedMatrix>,
    pub coverage: Coverage,
    /// Training samples are never scored.
    pub performance: Vec<Performance>,
    pub(crate) task: Task,
    /// For each target.
    predicted: Vec<Predicted>,
    precision: Precision,
    /// A model of format 1 gives the very table that it gave when it was made, which does not.
    lists_missing_views: bool,
}

/// One target on the labelled samples of one split.
pub struct Performance {
    pub target: String,
    pub split: Split,
    pub metrics: Metrics,
    pub held_out: HeldOut,
}

impl Predictions {
    /// `prediction` is for the samples that have a view. `task` and `splits` are for each sample of the cohort.
    pub(crate) fn new(
        model: &Model,
        prediction: Prediction,
        cohort: &CohortMetadata,
        task: &Task,
        splits: &[Split],
        Runner { settings, log, .. }: &Runner,
    ) -> Result<Self> {
        let measured = cohort.measured_samples();
        let samples = cohort.ids(&measured);
        let splits = measured.iter().map(|&sample| splits[sample as usize]).collect_vec();
        for (view, rows) in model.schema.views.iter().zip(unusual_rows(model, &prediction)?) {
            let unusual =
                rows.iter().filter(|&&row| splits[row] != Split::Train).map(|&row| &samples[row]).collect_vec();
            if !unusual.is_empty() {
                log.warn(format!(
                    "in view {}, some samples are unlike the training ones ({}): {}. Check their units and batch \
                     before trusting what is said of them",
                    view.name,
                    unusual.len(),
                    examples(&unusual)
                ));
            }
        }
        let predicted = predictions(task, &prediction.logits);
        Ok(Self {
            embeddings: NamedMatrix::of_embeddings(RowNames::of("sample", &samples), prediction.embeddings),
            survival: survival(model, &samples, &predicted, &settings.data.survival_times)?,
            coverage: Coverage::of_model(cohort, model.schema.views.iter().map(|view| &view.name)),
            performance: performance(task, &predicted, &measured, &splits, log),
            task: model.schema.task.clone(),
            precision: model.schema.precision,
            lists_missing_views: model.schema.provenance.is_some(),
            samples,
            splits,
            predicted,
        })
    }

    /// Their names. A survival target has its event's.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.task.targets.iter().map(|target| target.name.as_str())
    }

    /// A target's probability of each class, or one column: its value, or its log hazard relative to the training mean.
    pub fn values(&self, target: &str) -> Option<NamedMatrix> {
        let (kind, Predicted(rows)) = self.find(target)?;
        let columns = if let ColumnKind::Class { classes, .. } = kind { classes.clone() } else { vec![target.into()] };
        Some(NamedMatrix::new(self.embeddings.rows.clone(), columns, Tensor::from_slice2(rows)))
    }

    /// Each sample's likeliest class, if the target has classes.
    pub fn classes(&self, target: &str) -> Option<Vec<&str>> {
        let (ColumnKind::Class { classes, .. }, Predicted(rows)) = self.find(target)? else { return None };
        Some(rows.iter().map(|row| classes[likeliest(row)].as_str()).collect())
    }

    /// If the split has labelled samples, and is a validation or test set.
    pub fn metrics(&self, target: &str, split: Split) -> Option<&Metrics> {
        self.performance.iter().find(|own| own.target == target && own.split == split).map(|own| &own.metrics)
    }

    fn find(&self, target: &str) -> Option<(&ColumnKind, &Predicted)> {
        self.targets()
            .position(|name| name == target)
            .map(|index| (&self.task.targets[index].kind, &self.predicted[index]))
    }

    /// With the entries that these give added to a command's own.
    pub(crate) fn summary(&self, mut summary: Value, cohort: &CohortMetadata) -> Value {
        summary["views"] = view_summaries(cohort);
        for Performance { target, split, metrics, .. } in &self.performance {
            summary["metrics"][target][split.name()] = json!(metrics);
        }
        summary
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        let Self { task, precision, .. } = self;
        self.embeddings.write(&folder.join(EMBEDDINGS), *precision)?;
        self.coverage.write(folder)?;
        self.survival.iter().try_for_each(|curves| curves.write(&folder.join(SURVIVAL), *precision))?;

        let coverage = self.lists_missing_views.then_some(&self.coverage);
        let mut table =
            PredictionTable::create(&folder.join(PREDICTIONS), &["sample", "split"], task, coverage, *precision)?;
        for (row, (id, split)) in self.samples.iter().zip(&self.splits).enumerate() {
            table.row(&[id, split.name()], &self.predicted, row)?;
        }
        table.finish()?;
        if self.performance.is_empty() {
            return Ok(());
        }
        let mut table = TableWriter::create(&folder.join(SCORES), &["target", "split", "score", "value"], *precision)?;
        for Performance { target, split, metrics, .. } in &self.performance {
            metrics.iter().try_for_each(|(metric, value)| table.row(&[target, split.name(), metric], [*value]))?;
        }
        table.finish()
    }
}

/// `predicted` and `splits` have a row for each of `samples`.
fn performance(task: &Task, predicted: &[Predicted], samples: &[u32], splits: &[Split], log: &Log) -> Vec<Performance> {
    let mut all = Vec::new();
    let scored = [Split::Validation, Split::Test];
    for ((target, Predicted(rows)), split) in task.targets.iter().zip(predicted).cartesian_product(scored) {
        let rows = izip!(samples, rows, splits).filter(|(.., own)| **own == split);
        let held_out = HeldOut::new(rows.map(|(&sample, row, _)| (sample, row)), &target.values);
        let classes = held_out.truth.iter().filter_map(|value| value.class());
        let unseen = classes.filter(|&class| class >= target.kind.outputs()).count();
        if unseen > 0 {
            log.warn(format!(
                "{unseen} {} samples have a {} that no training sample has, and count as wrong",
                split.name(),
                target.name
            ));
        }
        let metrics = held_out.metrics();
        all.extend((!metrics.is_empty()).then(|| Performance {
            target: target.name.clone(),
            split,
            metrics,
            held_out,
        }));
    }
    all
}

/// At the `chosen_times`, or without any at round ones.
fn survival(
    model: &Model,
    samples: &[String],
    predicted: &[Predicted],
    chosen_times: &[u64],
) -> Result<Option<NamedMatrix>> {
    let targets = &model.schema.task.targets;
    let survivals = targets.iter().positions(|target| matches!(target.kind, ColumnKind::Survival { .. })).collect_vec();
    let (mut columns, mut cells) = (Vec::new(), Vec::new());
    for &index in &survivals {
        let hazard = baseline_hazard(model, index)?;
        let chosen = chosen_times.iter().map(|&time| time as f64);
        for time in if chosen_times.is_empty() { hazard.round_times() } else { chosen.collect() } {
            columns.push(format!("{}:{time}", targets[index].name));
            cells.extend(predicted[index].0.iter().map(|risk| hazard.survival(risk[0], time)));
        }
    }
    let values = Tensor::from_slice(&cells).view([columns.len() as i64, samples.len() as i64]).tr();
    Ok((!survivals.is_empty()).then(|| NamedMatrix::new(RowNames::of("sample", samples), columns, values)))
}
