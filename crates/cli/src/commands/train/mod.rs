//! `train`, and the run that it shares with the coordinator.

mod tables;

use itertools::Itertools;
use polyome_cohort::{Clinical, Split, ViewSource};
use polyome_evaluate::{Learned, Learner, note_typical, provenance};
use polyome_mae::{
    Context, Error, Identity, LocalShards, MemoryEstimate, Products, Provenance, Result, Shards, StepRecord,
    ViewSummary, differences,
};
use polyome_report::{Figure, Line, Report};
use polyome_torch::ChosenDevice;
use serde_json::json;

use crate::{
    account::Account,
    arguments::{Destination, Train},
    console, launch,
    output::{
        COVERAGE, Claim, Command, EMBEDDINGS, MODEL, Output, PREDICTIONS, Results, SCORES, SETTINGS, SUMMARY, SURVIVAL,
        model_files,
    },
    progress::Progress,
    report::{self, Backdrop, REPORT, methods},
    settings::Settings,
    study::{Cohort, read_clinical},
};

/// A mean similarity above this means that all samples point nearly one way.
const COLLAPSED: f64 = 0.9;
/// Noise and the choice of a batch do not raise the loss by this factor.
const GROWN: f64 = 1.5;

pub fn run(arguments: &Train) -> Result<()> {
    let settings = Settings::resolve_study(&arguments.study)?;
    // Here a folder in use is the user's mistake. For a scheduler's coordinator it is worth another try.
    let output = open_output(&arguments.destination, &settings).map_err(|error| Error::Input(error.to_string()))?;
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
    let names = [SUMMARY, PREDICTIONS, EMBEDDINGS, COVERAGE, SCORES, SETTINGS, REPORT].into_iter().chain(tables::NAMES);
    let names = names.chain((!settings.survival.is_empty()).then_some(SURVIVAL)).map(String::from).chain(model_files());
    Output::open(destination, Claim::new(Command::Train, names).reading_study(settings))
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
        let mut cohort = Cohort::assemble(settings, self.clinical.as_mut(), shards)?;
        let is_first = self.identity.is_none();
        let identity = self.identify(&cohort)?;
        let [training, validation] = [Split::Train, Split::Validation].map(|split| cohort.samples_in(&[split]));
        let checkpoints = self.output.checkpoints(identity, settings.checkpoint.every, || {
            let is_tuned = settings.train.tune && !cohort.task.targets.is_empty();
            let begun = Products::begin(&mut cohort.views, "check", &training, &training, settings.precision)?.begun;
            Ok(!is_tuned && begun.iter().all(|begun| begun.is_as_in_format_1))
        })?;

        let fit_settings = settings.fit();
        if is_first {
            let (mut account, views) = (Account::default(), &cohort.views.summaries);
            account.cohort(&cohort, self.clinical.as_ref());
            let most_kept = |(view, source): (&ViewSummary, &ViewSource)| {
                let used = view.aligned.features.len() - view.aligned.excluded_features as usize;
                used.min(source.top_variance.unwrap_or(used))
            };
            let (kept, streaming) =
                (views.iter().zip(settings.views.values()).map(most_kept).collect_vec(), settings.data.streaming);
            account.memory(views, &MemoryEstimate::of(&fit_settings, &cohort.task, &training, views, &kept, streaming));
            account.say(format!("device: {}", self.device));
            account.log();
        }
        let (progress, Cohort { views, task, groups, splits, .. }) = (Progress::new(is_first), &mut cohort);
        let context = Context { device: self.device.device, checkpoints: Some(&checkpoints), monitor: &progress };
        let learner = Learner {
            name: "",
            settings: &fit_settings,
            task,
            groups,
            training: &training,
            validation: &validation,
            context,
        };
        let (mut learned, measured) = (learner.learn(views)?, views.measured_samples());
        let prediction = learned.model.predict(views, task, &measured)?;
        note_typical(
            &mut learned.model,
            &prediction,
            &measured.iter().map(|&sample| splits[sample as usize] == Split::Train).collect_vec(),
        );
        learned.model.schema.provenance = Some(Provenance {
            recipe: json!(learned.recipe),
            digests: provenance::digests(views, task, &training),
            group: groups.column.clone(),
            event_values: settings.data.event_values.clone(),
        });
        provenance::remember(&mut learned.model, views, groups, &training, &validation)?;
        console::warn_unless_ridge_converged(learned.converged);
        let (results, fitted) = (Results::new(&learned.model, prediction, views, task, splits)?, &learned.fitted);

        let step_seconds =
            fitted.step_seconds.iter().copied().sorted_by(f64::total_cmp).nth(fitted.step_seconds.len() / 2);
        let summary = json!({
            "steps": fitted.history.len(),
            "step_seconds": step_seconds,
            "resumed_from_step": fitted.resumed_from_step,
            "recipe": learned.recipe,
            "device": self.device.name(),
            "threads": tch::get_num_threads(),
            "replicas": replicas,
        });
        training_account(&learned, settings, step_seconds).log();
        let mut report = results.report("A trained model", &Backdrop::new(views, self.clinical.as_ref(), settings));
        add_training(&mut report, &learned, settings)?;
        self.output.publish(|folder| {
            report::write(folder, report, settings)?;
            learned.model.save(&folder.join(MODEL))?;
            tables::write(folder, &learned, &fit_settings)?;
            results.write(folder, settings, summary)
        })?;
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

fn add_training(report: &mut Report, learned: &Learned, settings: &Settings) -> Result<()> {
    let terms = tables::history_columns(learned, &settings.fit()).into_iter();
    let terms = terms.filter(|(name, values)| *name != "mean_similarity" && values.iter().all(|&value| value > 0.0));
    let lines = terms.map(|(name, values)| Line::new(name, (1..).map(f64::from).zip(values)));
    let caption = "The loss and its unweighted terms on the training batches, with noise. This is not performance.";
    report.figure("Training", caption, Figure::lines(["step", "value"], lines).logarithmic());
    if !learned.trials.is_empty() {
        let by_noise = learned.trials.chunk_by(|a, b| a.noise == b.noise);
        let line = |trials: &[polyome_evaluate::Trial]| {
            Line::new(
                &format!("noise {:.2}", trials[0].noise),
                trials.iter().map(|trial| (100.0 * trial.share, trial.held_out_loss)),
            )
            .marked()
        };
        report.figure(
            "Training",
            "The candidates of the tuning, after calibration.",
            Figure::lines(["% of the steps", "held-out loss"], by_noise.map(line)),
        );
    }
    report.methods = methods::trained(settings, &learned.model)?;
    Ok(())
}

fn training_account(learned: &Learned, settings: &Settings, step_seconds: Option<f64>) -> Account {
    let (mut account, history, targets) =
        (Account::default(), &learned.fitted.history, &learned.model.schema.task.targets);
    let (Some(first), Some(last)) = (history.first(), history.last()) else { return account };
    if !learned.trials.is_empty() {
        let members = learned
            .recipe
            .members
            .iter()
            .map(|trial| format!("noise {:.2} for {:.0}% of the steps", trial.noise, 100.0 * trial.share));
        account.say(format!("tuning chose {}", members.format(", averaged with ")));
    } else if settings.train.tune && !targets.is_empty() {
        account.warn("there are too few labelled samples to tune on, so the predictions are not calibrated".into());
    }
    let pace = step_seconds.map_or(String::new(), |seconds| format!(" of {:.1} ms", seconds * 1e3));
    account.say(format!("trained {} steps{pace}: the loss went from {:.3} to {:.3}", last.step, first.loss, last.loss));
    for (target, blend) in targets.iter().zip(&learned.recipe.blends) {
        account.say(format!(
            "{} is predicted by {:.2} x the autoencoder + {:.2} x a ridge model",
            target.name, blend.autoencoder, blend.linear
        ));
    }
    let errors = |record: &StepRecord| record.errors(&settings.loss);
    let ending = &history[history.len() - history.len().div_ceil(10)..];
    if ending.iter().all(|record| errors(record) > GROWN * errors(first)) {
        account.warn("the loss has grown, so the model has learnt little. Lower train.learning_rate".into());
    } else if last.mean_similarity > COLLAPSED {
        account.warn(format!(
            "the samples' mean similarity is {:.2}, so the embedding is nearly a line. Lower loss.similarity",
            last.mean_similarity
        ));
    }
    account
}
