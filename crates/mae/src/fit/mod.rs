//! One fit, from its first step or its last checkpoint to a model.

mod batches;
mod checkpoint;
mod history;
mod trainer;

use std::time::Instant;

use polyome_cohort::ClassTarget;
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::{Begun, Error, FitSettings, Model, Result, Tensors, Views};
pub use checkpoint::{Checkpoints, Identity, differences};
use history::History;
pub use history::StepRecord;
use trainer::Trainer;

/// How often a fit is scored on its validation rows.
const VALIDATIONS: u64 = 30;

/// Samples are named by their place in the cohort, in ascending order, and each has a view.
pub struct Fit<'a> {
    pub name: &'a str,
    pub settings: &'a FitSettings,
    pub target: Option<&'a ClassTarget>,
    pub training: &'a [u32],
    /// Labelled samples. If there are any, the fit returns the weights that predicted them best.
    pub validation: &'a [u32],
}

pub struct Fitted {
    pub model: Model,
    pub history: Vec<StepRecord>,
    /// The step whose weights the model has.
    pub chosen_step: u64,
    pub resumed_from_step: u64,
    /// Of each step that this process ran.
    pub step_seconds: Vec<f64>,
}

/// Watches a fit.
pub trait Monitor {
    fn begin(&mut self, _fit: &Fit, _views: &Views, _begun: &[Begun], _steps_done: u64) {}

    fn step(&mut self, _record: &StepRecord) {}

    /// Whether to save and stop after this step.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// The best validation score so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Best {
    step: u64,
    loss: f64,
}

/// The loop's own state.
struct Progress {
    history: History,
    best: Option<Best>,
    best_weights: Tensors,
}

impl Fit<'_> {
    pub fn steps(&self) -> u64 {
        self.settings.train.steps_for(self.training.len())
    }

    /// Prepares the views as [`Self::run`] would, and says how.
    pub fn preview(&self, views: &mut Views, device: Device) -> Result<Vec<Begun>> {
        Trainer::begin(self, views, device, None).map(|trainer| trainer.begun)
    }

    pub fn run(
        &self,
        views: &mut Views,
        device: Device,
        checkpoints: Option<&Checkpoints>,
        monitor: &mut dyn Monitor,
    ) -> Result<Fitted> {
        let saved = checkpoints.map(|checkpoints| checkpoints.newest::<Option<Best>>(self.name)).transpose()?.flatten();
        let mut trainer = Trainer::begin(self, views, device, saved.as_ref().map(|(_, state)| state))?;
        let (best, state) = saved.unwrap_or_default();
        let history = History::new(self.settings.loss.clone(), state.0.get("history"));
        let mut progress = Progress { history, best, best_weights: state.part("best") };
        drop(state);
        let (resumed_from_step, steps) = (progress.history.steps(), self.steps());
        monitor.begin(self, trainer.views, &trainer.begun, resumed_from_step);

        for step in resumed_from_step + 1..=steps {
            let started = Instant::now();
            progress.history.add(trainer.step(step)?, started);
            let validates = !self.validation.is_empty() && (step % steps.div_ceil(VALIDATIONS) == 0 || step == steps);
            let stop = if monitor.is_interrupted() {
                Some(Error::Interrupted)
            } else {
                trainer.views.shards.leaving().map(Error::Lost)
            };
            let checkpoints =
                checkpoints.filter(|checkpoints| stop.is_some() || (checkpoints.is_due(step) && step < steps));
            if progress.history.is_due() || validates || checkpoints.is_some() || step == steps {
                progress.history.settle()?.iter().for_each(|record| monitor.step(record));
            }
            if validates {
                progress.validate(step, trainer.model(step)?, self, trainer.views)?;
            }
            if let Some(checkpoints) = checkpoints {
                checkpoints.save(self.name, step, &progress.best, || progress.state(trainer.state(step)?))?;
            }
            stop.map_or(Ok(()), Err)?;
        }
        let mut model = trainer.model(steps)?;
        if progress.best.is_some() {
            model.weights = progress.best_weights;
        }
        let (history, step_seconds) = progress.history.finish();
        let chosen_step = progress.best.map_or(steps, |best| best.step);
        Ok(Fitted { model, history, chosen_step, resumed_from_step, step_seconds })
    }
}

impl Progress {
    fn validate(&mut self, step: u64, model: Model, fit: &Fit, views: &mut Views) -> Result<()> {
        let probabilities = model.predict(views, fit.validation)?.probabilities;
        let surprise =
            |(&sample, row): (&u32, &Vec<f64>)| Some(-row[fit.target?.class_of(sample)?].max(f64::MIN_POSITIVE).ln());
        let loss =
            fit.validation.iter().zip(&probabilities).filter_map(surprise).sum::<f64>() / fit.validation.len() as f64;
        self.history.note_validation(loss);
        if self.best.is_none_or(|best| loss < best.loss) {
            (self.best, self.best_weights) = (Some(Best { step, loss }), model.weights);
        }
        Ok(())
    }

    fn state(&self, mut state: Tensors) -> Result<Tensors> {
        state.keep("history", &self.history.to_tensor());
        state.nest("best", self.best_weights.clone());
        Ok(state)
    }
}
