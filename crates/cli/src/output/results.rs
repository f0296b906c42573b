//! The tables and the summary that `train` and `predict` both write.

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;
use polyome_cohort::Split;
use polyome_evaluate::{Scores, class_scores, likeliest};
use polyome_mae::{Model, Prediction, Result, Views, write_atomically};
use serde_json::{Value, json};

use super::TableWriter;
use crate::{account::view_summaries, console, settings::Settings};

pub const EMBEDDINGS: &str = "embeddings.tsv";
pub const PREDICTIONS: &str = "predictions.tsv";
pub const SCORES: &str = "scores.tsv";
pub const SETTINGS: &str = "settings.toml";
pub const SUMMARY: &str = "summary.json";

/// Writes the resolved settings and the summary.
pub fn write_summary(folder: &Path, settings: &Settings, mut summary: Value) -> Result<()> {
    summary["version"] = env!("CARGO_PKG_VERSION").into();
    write_atomically(&folder.join(SETTINGS), settings.to_toml().as_bytes())?;
    write_atomically(&folder.join(SUMMARY), format!("{summary:#}\n").as_bytes())
}

/// A model's answers for every sample that has a view.
pub struct Results {
    samples: Vec<(String, Split)>,
    prediction: Prediction,
    /// By split, with the number of labelled samples. Training rows are never scored.
    scores: BTreeMap<&'static str, (usize, Scores)>,
    views: Value,
    pub model: Model,
}

impl Results {
    /// `splits` and `labels` are for each sample of the cohort.
    pub fn new(model: Model, views: &mut Views, splits: &[Split], labels: Option<&[Option<String>]>) -> Result<Self> {
        let measured = views.measured_samples();
        let prediction = model.predict(views, &measured)?;
        let mut scores = BTreeMap::new();
        for ((target, labels), split) in
            model.schema.target.iter().zip(labels).cartesian_product([Split::Validation, Split::Test])
        {
            let rows =
                measured.iter().zip(&prediction.probabilities).filter(|(sample, _)| splits[**sample as usize] == split);
            let (truth, probabilities): (Vec<_>, Vec<_>) =
                rows.filter_map(|(&sample, row)| Some((labels[sample as usize].as_ref()?, row.clone()))).unzip();
            let classes = target.classes.iter().chain(truth.iter().copied()).unique().collect_vec();
            if classes.len() > target.classes.len() {
                let unseen = polyome_cohort::examples(&classes[target.classes.len()..]);
                tracing::warn!(
                    "{} samples have classes that no training sample has, and count as wrong: {unseen}",
                    split.name()
                );
            }
            let truth = truth.iter().filter_map(|label| classes.iter().position(|class| class == label)).collect_vec();
            scores.extend(
                (!truth.is_empty()).then(|| (split.name(), (truth.len(), class_scores(&probabilities, &truth)))),
            );
        }
        let samples =
            measured.iter().map(|&sample| (views.samples[sample as usize].clone(), splits[sample as usize])).collect();
        Ok(Self { samples, prediction, scores, views: view_summaries(views), model })
    }

    /// `summary` holds the command's own entries.
    pub fn write(&self, folder: &Path, settings: &Settings, mut summary: Value) -> Result<()> {
        self.write_embeddings(&folder.join(EMBEDDINGS))?;
        self.write_predictions(&folder.join(PREDICTIONS))?;
        summary["views"] = self.views.clone();
        if let Some(target) = self.model.schema.target.as_ref().filter(|_| !self.scores.is_empty()) {
            let mut table = TableWriter::create(
                &folder.join(SCORES),
                &["target", "split", "score", "value"],
                self.model.schema.precision,
            )?;
            for (split, (_, scores)) in &self.scores {
                scores
                    .iter()
                    .try_for_each(|(score, value)| table.row(&[target.name.as_str(), split, score], [*value]))?;
                summary["metrics"][&target.name][split] = json!(scores);
            }
            table.finish()?;
        }
        write_summary(folder, settings, summary)
    }

    fn write_embeddings(&self, path: &Path) -> Result<()> {
        let width = self.prediction.embeddings.first().map_or(0, Vec::len);
        let header =
            ["sample".into()].into_iter().chain((1..=width).map(|factor| format!("factor{factor}"))).collect_vec();
        let mut table = TableWriter::create(path, &header, self.model.schema.precision)?;
        self.samples
            .iter()
            .zip(&self.prediction.embeddings)
            .try_for_each(|((id, _), row)| table.row(&[id], row.iter().copied()))?;
        table.finish()
    }

    fn write_predictions(&self, path: &Path) -> Result<()> {
        let (target, mut header) = (self.model.schema.target.as_ref(), vec!["sample".to_owned(), "split".to_owned()]);
        if let Some(target) = target {
            header.push(target.name.clone());
            header.extend(target.classes.iter().map(|class| format!("{}:{class}", target.name)));
        }
        let mut table = TableWriter::create(path, &header, self.model.schema.precision)?;
        for (index, (id, split)) in self.samples.iter().enumerate() {
            match target.zip(self.prediction.probabilities.get(index)) {
                Some((target, row)) => {
                    table.row(&[id, split.name(), &target.classes[likeliest(row)]], row.iter().copied())?
                }
                None => table.row(&[id, split.name()], [])?,
            }
        }
        table.finish()
    }

    pub fn show(&self, folder: &Path) {
        for (target, (split, (count, scores))) in self.model.schema.target.iter().cartesian_product(&self.scores) {
            console::show(format!("\n{} on {count} {split} samples", target.name));
            scores.iter().for_each(|(score, value)| console::show(format!("  {score:<18} {value:.3}")));
        }
        let tables = if self.model.schema.target.is_some() { "Predictions and embeddings" } else { "Embeddings" };
        console::show(format!("\n{tables} of {} samples are in {}", self.samples.len(), folder.display()));
    }
}
