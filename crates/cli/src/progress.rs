//! A run's progress as bars, log lines or events. It also passes signals on to the run.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use indicatif::ProgressBar;
use polyome::{
    Progress,
    cluster::{set_ready, shutdown},
};

use crate::{console, events::Event};

/// Between progress lines, where stderr is not a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
const EVENT_INTERVAL: Duration = Duration::from_millis(100);

/// The bars go when it is dropped.
pub struct Bars(Mutex<State>);

struct State {
    /// By name, since several may run at once.
    fits: HashMap<String, ProgressBar>,
    stage: Option<ProgressBar>,
    reported: Instant,
}

impl Bars {
    pub fn new() -> Self {
        Self(Mutex::new(State { fits: HashMap::new(), stage: None, reported: Instant::now() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a panic ends the process")
    }
}

impl State {
    /// Says now and then what a bar that is not drawn would show.
    fn report(&mut self, bar: &ProgressBar, line: impl FnOnce() -> String) {
        let (done, total) = (bar.position(), bar.length().unwrap_or_default());
        if console::display().events && (done == total || self.reported.elapsed() >= EVENT_INTERVAL) {
            Event::Progress { name: &bar.prefix(), done, total }.send();
            self.reported = Instant::now();
        } else if bar.is_hidden() && self.reported.elapsed() >= LOG_INTERVAL {
            tracing::info!("{}", line());
            self.reported = Instant::now();
        }
    }
}

impl Progress for Bars {
    fn begin_fit(&self, fit: &str, steps: Range<u64>) {
        shutdown::hold(true);
        set_ready(true);
        let bar = console::bar("{prefix} {wide_bar} {pos}/{len}  {msg}  {eta} left", steps.end);
        let bar = bar.with_prefix(fit.to_owned()).with_position(steps.start);
        bar.reset_eta();
        self.state().fits.insert(fit.into(), bar);
    }

    fn finish_step(&self, fit: &str, step: u64, loss: f64) {
        let mut state = self.state();
        let Some(bar) = state.fits.get(fit).cloned() else { return };
        let steps = bar.length().unwrap_or_default();
        bar.set_position(step);
        bar.set_message(format!("loss {loss:.4}"));
        state.report(&bar, || format!("{fit}: step {step} of {steps}, loss {loss:.4}"));
        if step == steps {
            state.fits.remove(fit);
        }
    }

    fn end_fits(&self) {
        set_ready(false);
        self.state().fits.clear();
    }

    fn begin_stage(&self, stage: &str, length: u64) {
        // A stage does not look out for signals.
        shutdown::hold(false);
        let bar = console::bar("{prefix} {wide_bar} {pos}/{len}", length).with_prefix(stage.to_owned());
        let mut state = self.state();
        state.report(&bar, || stage.into());
        state.stage = Some(bar);
    }

    fn advance_stage(&self) {
        let mut state = self.state();
        let Some(bar) = state.stage.clone() else { return };
        bar.inc(1);
        state.report(&bar, || bar.prefix());
    }

    fn is_interrupted(&self) -> bool {
        shutdown::is_requested()
    }
}
