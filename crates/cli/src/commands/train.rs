//! `train`, and the run that it shares with the coordinator.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Clinical, Split};
use polyome_mae::{
    Checkpoints, Error, Fit, Identity, LocalShards, MemoryEstimate, Model, Result, Shards, StepRecord, differences,
};
use polyome_torch::ChosenDevice;
use serde_json::json;
use tracing::{info, warn};

use crate::{
    account::Account,
    arguments::{Destination, Train},
    console::Progress,
    launch,
    output::{self, EMBEDDINGS, Output, PREDICTIONS, Results, SCORES, SETTINGS, SUMMARY, TableWriter},
    settings::Settings,
    study::{Cohort, read_clinical},
};

pub const MODEL: &str = "model";
const FEATURES: &str = "features.tsv";
const HISTORY: &str = "history.tsv";
/// A mean similarity above this means that all samples point nearly one way.
const COLLAPSED: f64 = 0.9;

pub fn run(arguments: &Train) -> Result<()> {
    let settings = Settings::resolve_study(&arguments.study)?;
    // Here a folder in use is the user's mistake. For a scheduler's coordinator it is worth another try.
    let output = open_output(&arguments.destination, &settings).map_err(|error| Error::Input(error.to_string()))?;
    if output.is_complete {
        return output.close();
    }
    if let Some(replicas) = arguments.replicas {
        drop(output);
        return launch::supervise(settings, &arguments.destination, replicas);
    }
    let device = settings.start_process(0, true)?;
    let mut shards = LocalShards::new(settings.sources(), device.device, settings.data.streaming);
    Run::new(&settings, &device, &output)?.attempt(&mut shards)?;
    output.close()
}

pub fn open_output(destination: &Destination, settings: &Settings) -> Result<Output> {
    let names = [SUMMARY, PREDICTIONS, EMBEDDINGS, SCORES, SETTINGS, HISTORY, FEATURES, MODEL];
    Output::open(destination, &names, Some(format!("{:?}", settings.identity())))
}

pub struct Run<'a> {
    settings: &'a Settings,
    device: &'a ChosenDevice,
    output: &'a Output,
    clinical: Option<Clinical>,
    /// As the first attempt found it.
    identity: Option<Identity>,
}

impl<'a> Run<'a> {
    pub fn new(settings: &'a Settings, device: &'a ChosenDevice, output: &'a Output) -> Result<Self> {
        Ok(Self { settings, device, output, clinical: read_clinical(settings)?, identity: None })
    }

    /// Trains from the last checkpoint to the end, and publishes the results.
    pub fn attempt(&mut self, shards: &mut dyn Shards) -> Result<()> {
        let (settings, replicas) = (self.settings, shards.replicas());
        let mut cohort = Cohort::assemble(settings, self.clinical.as_ref(), shards)?;
        let is_first = self.identity.is_none();
        let identity = self.identify(&cohort)?;
        let checkpoints =
            Checkpoints::new(output::fits(&self.output.folder), identity, settings.checkpoint.every, self.output.force);

        let (training, target) = (cohort.samples_in(Split::Train), cohort.target.as_ref());
        let mut validation = cohort.samples_in(Split::Validation);
        validation
            .retain(|&sample| settings.train.tune && target.is_some_and(|target| target.class_of(sample).is_some()));
        let fit =
            Fit { name: "final", settings: &settings.fit(), target, training: &training, validation: &validation };
        if is_first {
            let mut account = Account::default();
            account.cohort(&cohort, self.clinical.as_ref());
            account.memory(
                &cohort.views.summaries,
                &MemoryEstimate::of(&fit, &cohort.views.summaries, settings.data.streaming),
            );
            account.say(format!("device: {}", self.device));
            account.log();
        }
        let mut progress = Progress::new(is_first);
        let fitted = fit.run(&mut cohort.views, self.device.device, Some(&checkpoints), &mut progress)?;
        let results =
            Results::new(fitted.model, &mut cohort.views, &cohort.splits, target.map(|target| &target.labels[..]))?;

        let step_seconds =
            fitted.step_seconds.iter().copied().sorted_by(f64::total_cmp).nth(fitted.step_seconds.len() / 2);
        let summary = json!({
            "steps": fitted.history.len(),
            "chosen_step": fitted.chosen_step,
            "step_seconds": step_seconds,
            "resumed_from_step": fitted.resumed_from_step,
            "device": self.device.name(),
            "threads": tch::get_num_threads(),
            "replicas": replicas,
        });
        self.output.publish(|folder| {
            results.model.save(&folder.join(MODEL))?;
            write_history(&folder.join(HISTORY), &fitted.history, &fit)?;
            write_features(&folder.join(FEATURES), &results.model)?;
            results.write(folder, settings, summary)
        })?;
        log_training(&fitted.history, fitted.chosen_step, step_seconds);
        results.show(&self.output.folder);
        Ok(())
    }

    /// A replaced worker must bring the same data, even before there is a checkpoint to compare with.
    fn identify(&mut self, cohort: &Cohort) -> Result<Identity> {
        let identity: Identity = self.settings.identity().into_iter().chain(cohort.identity()).collect();
        let first = self.identity.get_or_insert_with(|| identity.clone());
        differences(first, &identity)
            .map_or(Ok(identity), |changes| Err(Error::Input(format!("the data changed during the run: {changes}"))))
    }
}

fn write_history(path: &Path, history: &[StepRecord], fit: &Fit) -> Result<()> {
    let has_similarity = fit.settings.loss.similarity > 0.0;
    type Column = (&'static str, bool, fn(&StepRecord) -> f64);
    let columns: [Column; 7] = [
        ("loss", true, |record| record.loss),
        ("task", fit.target.is_some(), |record| record.task),
        ("reconstruction", true, |record| record.reconstruction),
        ("network", fit.settings.loss.network > 0.0, |record| record.network),
        ("similarity", has_similarity, |record| record.similarity),
        ("mean_similarity", has_similarity, |record| record.mean_similarity),
        ("validation_loss", !fit.validation.is_empty(), |record| record.validation_loss.unwrap_or(f64::NAN)),
    ];
    let (names, values): (Vec<_>, Vec<_>) =
        columns.into_iter().filter(|column| column.1).map(|(name, _, value)| (name, value)).unzip();
    let mut table = TableWriter::create(path, &[&["step"], &names[..]].concat(), fit.settings.precision)?;
    history
        .iter()
        .try_for_each(|record| table.row(&[record.step.to_string()], values.iter().map(|value| value(record))))?;
    table.finish()
}

fn write_features(path: &Path, model: &Model) -> Result<()> {
    let mut table = TableWriter::create(
        path,
        &["feature", "view", "transform", "status", "centre", "spread"],
        model.schema.precision,
    )?;
    for (view, done) in model.schema.views.iter().zip(model.preprocessing()?) {
        for (index, feature) in view.features.iter().enumerate() {
            table.row(
                &[feature, &view.name, done.transform().name(), done.status[index].name()],
                [done.centre[index], done.spread[index]],
            )?;
        }
    }
    table.finish()
}

fn log_training(history: &[StepRecord], chosen_step: u64, step_seconds: Option<f64>) {
    let (Some(first), Some(last)) = (history.first(), history.last()) else { return };
    let pace = step_seconds.map_or(String::new(), |seconds| format!(" of {:.1} ms", seconds * 1e3));
    info!("trained {} steps{pace}: the loss went from {:.3} to {:.3}", last.step, first.loss, last.loss);
    if chosen_step < last.step {
        info!("kept the weights of step {chosen_step}, the best on the validation samples");
    }
    if last.mean_similarity > COLLAPSED {
        warn!(
            "the samples' mean similarity is {:.2}, so the embedding is nearly a line. Lower loss.similarity",
            last.mean_similarity
        );
    }
}
