//! One fit of the autoencoder, from its first step or its last checkpoint to its result.

mod batches;
mod checkpoint;
mod contrasts;
mod history;
mod trainer;

use std::time::Instant;

use polyome_cohort::Task;
use serde::{Serialize, de::DeserializeOwned};
use tch::{Device, Tensor};

use crate::{Begun, Error, FitSettings, Model, Result, Tensors, Views};
pub use checkpoint::{Checkpoints, Identity, Saved, differences};
use history::History;
pub use history::StepRecord;
use trainer::Trainer;

const HISTORY: &str = "history";
const HELD_OUT: &str = "held_out";

/// Samples are named by their place in the cohort, in ascending order, and each has a view.
#[derive(Clone, Copy)]
pub struct Fit<'a> {
    /// Unique within a run.
    pub name: &'a str,
    pub settings: &'a FitSettings,
    pub task: &'a Task,
    /// The weights of a model of the covariates alone, design x outputs. The autoencoder learns what that leaves.
    pub baseline: &'a [f64],
    pub training: &'a [u32],
}

/// Where fits run, what remembers them, and who watches.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub device: Device,
    pub checkpoints: Option<&'a Checkpoints>,
    pub monitor: &'a dyn Monitor,
}

pub struct Fitted {
    pub model: Model,
    pub history: Vec<StepRecord>,
    pub resumed_from_step: u64,
    /// Of each step that this process ran.
    pub step_seconds: Vec<f64>,
}

/// Watches fits, of which several may run at once.
pub trait Monitor: Sync {
    fn begin(&self, _fit: &str, _views: &Views, _begun: &[Begun], _steps: std::ops::Range<u64>) {}

    fn step(&self, _fit: &str, _record: &StepRecord) {}

    /// Whether to save and stop after this step.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Monitor for () {}

impl Context<'_> {
    /// What `make` gives, or gave under this name before the run was interrupted.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        make: impl FnOnce() -> Result<(T, Tensors)>,
    ) -> Result<(T, Tensors)> {
        let Some(checkpoints) = self.checkpoints else { return make() };
        if let Some(finished) = checkpoints.finished(name)? {
            return Ok(finished);
        }
        let (content, tensors) = make()?;
        checkpoints.finish(name, &content, &tensors)?;
        Ok((content, tensors))
    }

    /// Why the run should save and stop now, if it should.
    pub fn interruption(&self, views: &Views) -> Option<Error> {
        if self.monitor.is_interrupted() { Some(Error::Interrupted) } else { views.shards.leaving().map(Error::Lost) }
    }
}

impl Fit<'_> {
    /// The step at which this share of the schedule is done.
    pub fn step_at(&self, share: f64) -> u64 {
        (self.settings.train.steps_for(self.training.len()) as f64 * share).ceil() as u64
    }

    /// Trains for a share of the schedule.
    pub fn run(&self, share: f64, views: &mut Views, context: Context) -> Result<Fitted> {
        let mut step_seconds = Vec::new();
        let (schema, mut weights) = context.once(self.name, || {
            let (mut trainer, history, _) = self.train(self.step_at(share), views, context, |_, _| Ok(None))?;
            let Model { schema, mut weights } = trainer.model(history.steps())?;
            weights.keep(HISTORY, &history.to_tensor());
            step_seconds = history.step_seconds;
            Ok((schema, weights))
        })?;
        let history = History::new(self.settings.loss.clone(), weights.0.remove(HISTORY).as_ref()).records;
        let resumed_from_step = (history.len() - step_seconds.len()) as u64;
        Ok(Fitted { model: Model { schema, weights }, history, resumed_from_step, step_seconds })
    }

    /// The scores of the `held_out` samples at each of these `shares` of the schedule, which ascend.
    pub fn trial(&self, shares: &[f64], held_out: &[u32], views: &mut Views, context: Context) -> Result<Vec<Tensor>> {
        let steps: Vec<_> = shares.iter().map(|&share| self.step_at(share)).collect();
        let score = |trainer: &mut Trainer, step| {
            let mut predict = || Ok(trainer.model(step)?.predict(trainer.views, self.task, held_out)?.scores);
            steps.contains(&step).then(&mut predict).transpose()
        };
        let ((), scores) =
            context.once(self.name, || Ok(((), self.train(steps[steps.len() - 1], views, context, score)?.2)))?;
        let shape = [held_out.len() as i64, self.task.outputs() as i64];
        steps.iter().map(|step| Ok(scores.get(&step.to_string(), &shape)?.shallow_clone())).collect()
    }

    /// Also returns what `observe` gave after each step, under the step's number.
    fn train<'a, 'shards>(
        &'a self,
        steps: u64,
        views: &'a mut Views<'shards>,
        context: Context,
        observe: impl Fn(&mut Trainer, u64) -> Result<Option<Tensor>>,
    ) -> Result<(Trainer<'a, 'shards>, History, Tensors)> {
        let saved = context.checkpoints.map(|checkpoints| checkpoints.newest::<()>(self.name)).transpose()?.flatten();
        let mut trainer = Trainer::begin(self, views, context.device, saved.as_ref().map(|(_, state)| state))?;
        let ((), state) = saved.unwrap_or_default();
        let (mut history, mut observed) =
            (History::new(self.settings.loss.clone(), state.0.get(HISTORY)), state.part(HELD_OUT));
        drop(state);
        context.monitor.begin(self.name, trainer.views, &trainer.begun, history.steps()..steps);

        let mut due = checkpoint::Schedule::new();
        for step in history.steps() + 1..=steps {
            let started = Instant::now();
            history.add(trainer.step(step, step == steps)?, started);
            let stop = context.interruption(trainer.views);
            let checkpoints = context
                .checkpoints
                .filter(|checkpoints| stop.is_some() || (due.is_due(checkpoints, step) && step < steps));
            if history.is_due() || checkpoints.is_some() || step == steps {
                history.settle()?.iter().for_each(|record| context.monitor.step(self.name, record));
            }
            observe(&mut trainer, step)?.inspect(|scores| observed.keep(step.to_string(), scores));
            if let Some(checkpoints) = checkpoints {
                due.saving(|| {
                    let mut state = trainer.state(step)?;
                    state.keep(HISTORY, &history.to_tensor());
                    state.nest(HELD_OUT, observed.clone());
                    checkpoints.save(self.name, step, &(), &state)
                })?;
            }
            stop.map_or(Ok(()), Err)?;
        }
        history.check_progress()?;
        Ok((trainer, history, observed))
    }
}
