//! The progress of a run's fits, of which several may run at once. It also passes signals on to them.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use indicatif::ProgressBar;
use polyome_cluster::{set_ready, shutdown};
use polyome_mae::{Begun, Monitor, StepRecord, Views};

use crate::{
    account::Account,
    console::{self, LOG_INTERVAL},
};

pub struct Progress {
    bars: Mutex<HashMap<String, ProgressBar>>,
    logged: Mutex<Instant>,
    /// Whether the final fit's preprocessing is still to be shown.
    owes_preprocessing: AtomicBool,
}

impl Progress {
    pub fn new(shows_preprocessing: bool) -> Self {
        Self {
            bars: Mutex::default(),
            logged: Mutex::new(Instant::now()),
            owes_preprocessing: shows_preprocessing.into(),
        }
    }
}

impl Monitor for Progress {
    fn begin(&self, fit: &str, views: &Views, begun: &[Begun], steps: Range<u64>) {
        if fit.starts_with("final") && self.owes_preprocessing.swap(false, Relaxed) {
            let mut account = Account::default();
            account.preprocessing(&views.summaries, begun);
            account.log();
        }
        shutdown::hold(true);
        set_ready(true);
        if steps.start > 0 {
            tracing::info!("continuing from the checkpoint of step {} of {fit}", steps.start);
        }
        let bar = console::bar("{prefix} {wide_bar} {pos}/{len}  {msg}  {eta} left", steps.end);
        let bar = bar.with_prefix(fit.to_owned()).with_position(steps.start);
        bar.reset_eta();
        self.bars.lock().expect("a panic ends the process").insert(fit.into(), bar);
    }

    fn step(&self, fit: &str, record: &StepRecord) {
        let mut bars = self.bars.lock().expect("a panic ends the process");
        let Some(bar) = bars.get(fit) else { return };
        bar.set_position(record.step);
        bar.set_message(format!("loss {:.4}", record.loss));
        let (steps, mut logged) =
            (bar.length().unwrap_or_default(), self.logged.lock().expect("a panic ends the process"));
        if console::display().events {
            if record.step == steps || logged.elapsed().as_millis() >= 100 {
                crate::events::Event::Progress { name: fit, done: record.step, total: steps }.send();
                *logged = Instant::now();
            }
        } else if bar.is_hidden() && logged.elapsed() >= LOG_INTERVAL {
            tracing::info!("{fit}: step {} of {steps}, loss {:.4}", record.step, record.loss);
            *logged = Instant::now();
        }
        if record.step == steps {
            bars.remove(fit);
        }
    }

    fn is_interrupted(&self) -> bool {
        shutdown::is_requested()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        set_ready(false);
    }
}
