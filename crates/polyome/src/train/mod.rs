//! Training, in this process or over a cluster's workers.

mod description;
mod tables;

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Clinical, Split, Table, ViewSource};
use polyome_mae::{Checkpoints, Context, Error, Identity, Products, Result, Shards, ViewMetadata, differences};
use polyome_pipeline::{MemoryEstimate, Problem, Recipe, Trial};
use polyome_stats::median;
use serde_json::json;

use crate::{
    Model, NamedMatrix, Overview, Predictions, Runner, Save,
    cohort::{Cohort, Purpose, RunIdentity},
    files::{FEATURES, HISTORY, MODEL, TUNING},
    pages::{SampleAnnotations, methods},
    progress::FitWatcher,
    results::inert,
};

/// The result of [`train`](crate::train()).
pub struct Training {
    pub model: Model,
    /// For every sample, those that were trained on included.
    pub predictions: Predictions,
    /// For each step of the final fit: the weighted `loss`, and each unweighted term that is in use.
    pub history: NamedMatrix,
    /// Every candidate of the tuning; empty if there was none.
    pub trials: Vec<Trial>,
    pub recipe: Recipe,
    pub overview: Overview,
}

/// A training that can be attempted again after a worker is lost.
pub(crate) struct TrainingRun<'a> {
    runner: Runner<'a>,
    clinical: Option<Clinical>,
    /// As the first attempt found it.
    identity: Option<Identity>,
}

impl Runner<'_> {
    /// See [`train`](crate::train()).
    pub fn train(self) -> Result<Training> {
        let shards = self.shards();
        TrainingRun::new(self)?.attempt(shards)
    }
}

impl<'a> TrainingRun<'a> {
    pub fn new(runner: Runner<'a>) -> Result<Self> {
        Ok(Self { clinical: runner.study.read_clinical()?, runner, identity: None })
    }

    /// Trains from the last checkpoint to the end.
    pub fn attempt(&mut self, shards: Box<dyn Shards + '_>) -> Result<Training> {
        let settings = self.runner.settings;
        let mut cohort = Cohort::assemble(settings, self.clinical.as_mut(), shards, Purpose::Training)?;
        let is_first = self.identity.is_none();
        let [training, validation] = [Split::Train, Split::Validation].map(|split| cohort.samples_in(&[split]));
        let checkpoints = self.open_checkpoints(&mut cohort, &training)?;
        if is_first {
            self.announce(&cohort, &training);
        }

        let runner @ Runner { log, .. } = &self.runner;
        let Cohort { client, metadata, task, groups, splits, .. } = &mut cohort;
        let watcher = FitWatcher::new(runner.progress, log, is_first);
        let context = Context { device: runner.device.device, checkpoints: checkpoints.as_ref(), monitor: &watcher };
        let problem = Problem {
            name: "",
            settings: &settings.fit(),
            task,
            groups,
            training: &training,
            validation: &validation,
            context,
        };
        let (learned, prediction) = polyome_pipeline::train(problem, &settings.data.event_values, client)?;
        log.ridge_convergence(learned.converged);
        let predictions = Predictions::new(&learned.model, prediction, metadata, task, splits, runner)?;
        let step_seconds = median(learned.fitted.step_seconds.iter().copied());
        description::describe(&learned, settings, step_seconds, log);

        let history = tables::history(&learned, &settings.loss);
        let annotations = SampleAnnotations::new(metadata, self.clinical.as_ref(), settings);
        let mut report = predictions.report("A trained model", &metadata.samples, &annotations, log);
        description::add_figures(&mut report, &history, &learned.trials);
        report.methods = methods::trained(settings, &learned.model)?;
        let summary = json!({
            "steps": learned.fitted.history.len(),
            "step_seconds": step_seconds,
            "resumed_from_step": learned.fitted.resumed_from_step,
            "recipe": learned.recipe,
            "threads": polyome_torch::threads(),
            "replicas": metadata.layout.replicas,
            "layout": crate::layout::summary(&metadata.layout, metadata),
        });
        let samples = Table::new()
            .column("sample", predictions.samples.iter().map(|id| inert(id)))
            .column("split", predictions.splits.iter().map(|split| split.name()));
        Ok(Training {
            overview: runner.overview(predictions.summary(summary, metadata), Some(report)),
            model: Model { weights: learned.model, folder: None, samples: samples.into() },
            predictions,
            history,
            trials: learned.trials,
            recipe: learned.recipe,
        })
    }

    fn open_checkpoints(&mut self, cohort: &mut Cohort, training: &[u32]) -> Result<Option<Checkpoints>> {
        let settings = self.runner.settings;
        let identity = RunIdentity::new(settings.identity(), cohort);
        // A replaced worker must bring the same data, even before there is a checkpoint to compare with.
        if let Some(changes) =
            differences(self.identity.get_or_insert_with(|| identity.values.clone()), &identity.values)
        {
            return Err(Error::Input(format!("the data changed during the run: {changes}")));
        }
        self.runner.open_checkpoints(identity, || {
            let is_tuned = settings.train.tune && !cohort.task.targets.is_empty();
            let products = Products::begin(&mut cohort.client, "check", training, training, settings.precision)?;
            Ok(!is_tuned && products.prepared().iter().all(|view| view.is_as_in_format_1))
        })
    }

    fn announce(&self, cohort: &Cohort, training: &[u32]) {
        let Runner { settings, log, device, .. } = &self.runner;
        let Cohort { metadata, task, .. } = cohort;
        log.cohort(cohort, self.clinical.as_ref());
        let most_kept = |(view, source): (&ViewMetadata, &ViewSource)| {
            view.usable_features().min(source.top_variance.unwrap_or(usize::MAX))
        };
        let kept = metadata.views.iter().zip(settings.views.values()).map(most_kept).collect_vec();
        let estimate = MemoryEstimate::of(&settings.fit(), task, training, metadata, &kept, settings.data.streaming);
        if metadata.layout.size() > 1 {
            log.layout(&metadata.layout, metadata, &estimate);
        } else {
            log.memory(&metadata.views, &estimate);
        }
        log.say(format!("device: {device}"));
    }
}

impl Save for Training {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        let model = &self.model.weights;
        model.save(&folder.join(MODEL))?;
        self.history.write(&folder.join(HISTORY), model.schema.precision)?;
        if !self.trials.is_empty() {
            tables::write_tuning(&folder.join(TUNING), &self.trials, &self.recipe, model.schema.precision)?;
        }
        tables::write_features(&folder.join(FEATURES), model)?;
        self.predictions.write(folder)
    }
}
