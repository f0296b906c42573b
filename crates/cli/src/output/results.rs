//! The tables and the summary that `train` and `predict` both write.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Form, Split, Task, examples};
use polyome_evaluate::{Hazard, Predicted, Scores, unusual_rows};
use polyome_mae::{Model, Prediction, Result, Views, write_atomically};
use serde_json::json;
use tch::Tensor;

use super::{Coverage, Labels, TableWriter, predictions::PredictionTable};
use crate::{account::view_summaries, console, report::performance::HeldOut, settings::Settings};

pub const EMBEDDINGS: &str = "embeddings.tsv";
pub const PREDICTIONS: &str = "predictions.tsv";
pub const SCORES: &str = "scores.tsv";
pub const SETTINGS: &str = "settings.toml";
pub const SUMMARY: &str = "summary.json";
pub const SURVIVAL: &str = "survival.tsv";

/// Writes the resolved settings and the summary.
pub fn write_summary(folder: &Path, settings: &Settings, summary: serde_json::Value) -> Result<()> {
    write_atomically(&folder.join(SETTINGS), settings.to_toml().as_bytes())?;
    write_atomically(&folder.join(SUMMARY), summary_text(summary).as_bytes())
}

/// Adds what every summary has.
pub fn summary_text(mut summary: serde_json::Value) -> String {
    summary["version"] = env!("CARGO_PKG_VERSION").into();
    summary["warnings"] = console::warnings().into();
    format!("{summary:#}\n")
}

/// A model's answers for every sample that has a view.
pub struct Results<'a> {
    pub model: &'a Model,
    pub samples: Vec<(String, Split)>,
    pub embeddings: Tensor,
    /// For each target.
    pub predicted: Vec<Predicted>,
    /// Training rows are never scored.
    pub scored: Vec<Scored>,
    views: serde_json::Value,
    coverage: Coverage,
}

/// One target on the labelled samples of one split.
pub struct Scored {
    pub target: usize,
    pub split: Split,
    pub held_out: HeldOut,
    pub scores: Scores,
}

impl<'a> Results<'a> {
    /// `prediction` is for the samples that have a view. `task` and `splits` are for each sample of the cohort.
    pub fn new(model: &'a Model, prediction: Prediction, views: &Views, task: &Task, splits: &[Split]) -> Result<Self> {
        let measured = views.measured_samples();
        let samples = measured
            .iter()
            .map(|&sample| (views.samples[sample as usize].clone(), splits[sample as usize]))
            .collect_vec();
        for (view, rows) in model.schema.views.iter().zip(unusual_rows(model, &prediction)?) {
            let unusual = rows
                .iter()
                .map(|&row| &samples[row])
                .filter(|(_, split)| *split != Split::Train)
                .map(|(id, _)| id)
                .collect_vec();
            if !unusual.is_empty() {
                let cure = "Check their units and batch before trusting what is said of them";
                tracing::warn!(
                    "in view {}, some samples are unlike the training ones ({}): {}. {cure}",
                    view.name,
                    unusual.len(),
                    examples(&unusual)
                );
            }
        }
        let (predicted, mut scored) = (Predicted::all(task, &prediction.scores), Vec::new());
        for ((target, column), split) in
            task.targets.iter().enumerate().cartesian_product([Split::Validation, Split::Test])
        {
            let truth = measured
                .iter()
                .map(|&sample| column.values[sample as usize].filter(|_| splits[sample as usize] == split));
            let held_out =
                HeldOut::new(itertools::izip!(samples.iter().map(|(id, _)| id), &predicted[target].0, truth));
            let unseen = held_out
                .truth
                .iter()
                .filter(|value| value.class().is_some_and(|class| class >= column.form.outputs()))
                .count();
            if unseen > 0 {
                tracing::warn!(
                    "{unseen} {} samples have a {} that no training sample has, and count as wrong",
                    split.name(),
                    column.name
                );
            }
            let scores = held_out.predicted.scores(&held_out.truth);
            scored.extend((!scores.is_empty()).then_some(Scored { target, split, held_out, scores }));
        }
        let coverage = Coverage::of_model(views, model.schema.views.iter().map(|view| &view.name));
        Ok(Self {
            model,
            samples,
            embeddings: prediction.embeddings,
            predicted,
            scored,
            views: view_summaries(views),
            coverage,
        })
    }

    /// `summary` holds the command's own entries.
    pub fn write(&self, folder: &Path, settings: &Settings, mut summary: serde_json::Value) -> Result<()> {
        let (task, precision) = (&self.model.schema.task, self.model.schema.precision);
        let factors = (1..=self.embeddings.size()[1]).map(|factor| format!("factor{factor}")).collect_vec();
        Labels::samples(self.samples.iter().map(|(id, _)| id)).write(
            &folder.join(EMBEDDINGS),
            &factors,
            &self.embeddings,
            precision,
        )?;

        self.coverage.write(folder)?;
        // A model of format 1 gives the very table that it gave when it was made.
        let coverage = self.model.schema.provenance.as_ref().map(|_| &self.coverage);
        let mut table =
            PredictionTable::create(&folder.join(PREDICTIONS), &["sample", "split"], task, coverage, precision)?;
        for (row, (id, split)) in self.samples.iter().enumerate() {
            table.row(&[id, split.name()], &self.predicted, row)?;
        }
        table.finish()?;
        self.write_survival(&folder.join(SURVIVAL), &settings.data.survival_times)?;

        summary["views"] = self.views.clone();
        if !self.scored.is_empty() {
            let mut table =
                TableWriter::create(&folder.join(SCORES), &["target", "split", "score", "value"], precision)?;
            for Scored { target, split, scores, .. } in &self.scored {
                let name = task.targets[*target].name.as_str();
                scores.iter().try_for_each(|(score, value)| table.row(&[name, split.name(), score], [*value]))?;
                summary["metrics"][name][split.name()] = json!(scores);
            }
            table.finish()?;
        }
        write_summary(folder, settings, summary)
    }

    /// The chance of no event by each time, under `EVENT:TIME`.
    fn write_survival(&self, path: &Path, chosen_times: &[u64]) -> Result<()> {
        let (mut header, mut curves) = (vec!["sample".to_owned()], Vec::new());
        let targets = self.model.schema.task.targets.iter().enumerate();
        for (index, target) in targets.filter(|(_, target)| matches!(target.form, Form::Survival { .. })) {
            let hazard = Hazard::of(self.model, index)?;
            let times = if chosen_times.is_empty() {
                hazard.round_times()
            } else {
                chosen_times.iter().map(|&time| time as f64).collect()
            };
            header.extend(times.iter().map(|time| format!("{}:{time}", target.name)));
            curves.push((hazard, times, &self.predicted[index].0));
        }
        if curves.is_empty() {
            return Ok(());
        }
        let mut table = TableWriter::create(path, &header, self.model.schema.precision)?;
        for (row, (id, _)) in self.samples.iter().enumerate() {
            table.row(
                &[id],
                curves
                    .iter()
                    .flat_map(|(hazard, times, risks)| times.iter().map(|&time| hazard.survival(risks[row][0], time))),
            )?;
        }
        table.finish()
    }

    pub fn show(&self, folder: &Path) {
        let targets = &self.model.schema.task.targets;
        for Scored { target, split, held_out, scores } in &self.scored {
            console::show(format!("\n{} on {} {} samples", targets[*target].name, held_out.ids.len(), split.name()));
            scores.iter().for_each(|(score, value)| console::show(format!("  {score:<18} {value:.3}")));
        }
        let tables = if targets.is_empty() { "Embeddings" } else { "Predictions and embeddings" };
        console::show(format!(
            "\n{tables} of {} samples, and report.html, are in {}",
            self.samples.len(),
            folder.display()
        ));
    }
}
