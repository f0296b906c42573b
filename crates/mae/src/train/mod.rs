//! One fit of the autoencoder, from its first step or its last checkpoint to its result.

mod batches;
mod checkpoint;
mod contrasts;
mod history;
mod identity;
mod trainer;

use std::{ops::Range, time::Instant};

use polyome_cohort::Task;
use polyome_torch::Tensors;
use serde::{Serialize, de::DeserializeOwned};
use tch::{Device, Tensor};

use crate::{Error, FitSettings, Model, Prepared, Result, ShardClient, ViewMetadata};
use history::History;
use trainer::Trainer;

pub use checkpoint::{Checkpoints, Saved};
pub use history::StepRecord;
pub use identity::{Identity, differences, modernised};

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

#[derive(Clone, Copy, PartialEq)]
pub enum FitKind {
    /// It is only scored, to tune on.
    Trial,
    /// It gives a model.
    Final,
}

/// A fit that is about to take its steps.
pub struct FitStart<'a> {
    pub name: &'a str,
    pub kind: FitKind,
    pub views: &'a [ViewMetadata],
    /// For each view.
    pub prepared: &'a [Prepared],
    /// From those that a checkpoint has taken to all of them.
    pub steps: Range<u64>,
}

/// Watches fits, of which several may run at once.
pub trait Monitor: Sync {
    fn begin(&self, _fit: FitStart) {}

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
    pub fn interruption(&self, client: &ShardClient) -> Option<Error> {
        if self.monitor.is_interrupted() { Some(Error::Interrupted) } else { client.shards.leaving().map(Error::Lost) }
    }
}

impl Fit<'_> {
    /// The step at which this share of the schedule is done.
    pub fn step_at(&self, share: f64) -> u64 {
        (self.settings.train.steps_for(self.training.len()) as f64 * share).ceil() as u64
    }

    /// Trains for a share of the schedule.
    pub fn run(&self, share: f64, client: &mut ShardClient, context: Context) -> Result<Fitted> {
        let mut step_seconds = Vec::new();
        let (schema, mut weights) = context.once(self.name, || {
            let (mut trainer, history, _) =
                self.train(FitKind::Final, self.step_at(share), client, context, |_, _| Ok(None))?;
            let Model { schema, mut weights } = trainer.model(history.steps())?;
            weights.keep(HISTORY, &history.to_tensor());
            step_seconds = history.step_seconds;
            Ok((schema, weights))
        })?;
        let history = History::new(self.settings.loss.clone(), weights.0.remove(HISTORY).as_ref()).records;
        let resumed_from_step = (history.len() - step_seconds.len()) as u64;
        Ok(Fitted { model: Model { schema, weights }, history, resumed_from_step, step_seconds })
    }

    /// The logits of the `held_out` samples at each of these `shares` of the schedule, which ascend.
    pub fn trial(
        &self,
        shares: &[f64],
        held_out: &[u32],
        client: &mut ShardClient,
        context: Context,
    ) -> Result<Vec<Tensor>> {
        let steps: Vec<_> = shares.iter().map(|&share| self.step_at(share)).collect();
        let observe = |trainer: &mut Trainer, step| {
            let mut predict = || Ok(trainer.model(step)?.predict(trainer.active.client, self.task, held_out)?.logits);
            steps.contains(&step).then(&mut predict).transpose()
        };
        let ((), logits) = context.once(self.name, || {
            Ok(((), self.train(FitKind::Trial, steps[steps.len() - 1], client, context, observe)?.2))
        })?;
        let shape = [held_out.len() as i64, self.task.outputs() as i64];
        steps.iter().map(|step| Ok(logits.get(&step.to_string(), &shape)?.shallow_clone())).collect()
    }

    /// Also returns what `observe` gave after each step, under the step's number.
    fn train<'a, 'shards>(
        &'a self,
        kind: FitKind,
        steps: u64,
        client: &'a mut ShardClient<'shards>,
        context: Context,
        observe: impl Fn(&mut Trainer, u64) -> Result<Option<Tensor>>,
    ) -> Result<(Trainer<'a, 'shards>, History, Tensors)> {
        let saved = context.checkpoints.map(|checkpoints| checkpoints.newest::<()>(self.name)).transpose()?.flatten();
        let mut trainer = Trainer::begin(self, client, context.device, saved.as_ref().map(|(_, state)| state))?;
        let ((), state) = saved.unwrap_or_default();
        let mut history = History::new(self.settings.loss.clone(), state.0.get(HISTORY));
        let mut observed = state.part(HELD_OUT);
        drop(state);
        context.monitor.begin(FitStart {
            name: self.name,
            kind,
            views: &trainer.active.client.cohort.views,
            prepared: &trainer.active.prepared,
            steps: history.steps()..steps,
        });

        let mut due = checkpoint::Schedule::new();
        for step in history.steps() + 1..=steps {
            let started = Instant::now();
            history.add(trainer.step(step, step == steps)?, started);
            let stop = context.interruption(trainer.active.client);
            let checkpoints = context
                .checkpoints
                .filter(|checkpoints| stop.is_some() || (due.is_due(checkpoints, step) && step < steps));
            if history.is_due() || checkpoints.is_some() || step == steps {
                history.settle()?.iter().for_each(|record| context.monitor.step(self.name, record));
            }
            observe(&mut trainer, step)?.inspect(|logits| observed.keep(step.to_string(), logits));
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
