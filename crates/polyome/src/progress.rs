//! Watching a run, and stopping it.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use polyome_mae::{FitKind, FitStart, Monitor, StepRecord};

use crate::log::Log;

/// Several fits may run at once, each on its own thread.
pub trait Progress: Sync {
    /// `steps` run from those that a checkpoint has taken to all of them.
    fn begin_fit(&self, _fit: &str, _steps: Range<u64>) {}

    fn finish_step(&self, _fit: &str, _step: u64, _loss: f64) {}

    /// No fit is running any more, whether they have finished or failed.
    fn end_fits(&self) {}

    /// Other work, such as a rank test, which advances up to `length` times. It cannot be interrupted.
    fn begin_stage(&self, _stage: &str, _length: u64) {}

    fn advance_stage(&self) {}

    /// Asked after each step of a fit. If so, the run saves a checkpoint, where it keeps any, and ends with
    /// [`Error::Interrupted`](crate::Error::Interrupted).
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// Watches nothing.
impl Progress for () {}

/// Passes a run's fits on to its [`Progress`] and its log.
pub(crate) struct FitWatcher<'a> {
    progress: &'a dyn Progress,
    log: &'a Log,
    /// Whether the final fit's preprocessing is still to be described.
    owes_preprocessing: AtomicBool,
}

impl<'a> FitWatcher<'a> {
    pub fn new(progress: &'a dyn Progress, log: &'a Log, describes_preprocessing: bool) -> Self {
        Self { progress, log, owes_preprocessing: describes_preprocessing.into() }
    }
}

impl Monitor for FitWatcher<'_> {
    fn begin(&self, FitStart { name, kind, views, prepared, steps }: FitStart) {
        if kind == FitKind::Final && self.owes_preprocessing.swap(false, Relaxed) {
            self.log.preprocessing(views, prepared);
        }
        self.progress.begin_fit(name, steps.clone());
        if steps.start > 0 {
            self.log.say(format!("continuing from the checkpoint of step {} of {name}", steps.start));
        }
    }

    fn step(&self, fit: &str, record: &StepRecord) {
        self.progress.finish_step(fit, record.step, record.loss);
    }

    fn is_interrupted(&self) -> bool {
        self.progress.is_interrupted()
    }
}

impl Drop for FitWatcher<'_> {
    fn drop(&mut self) {
        self.progress.end_fits();
    }
}
