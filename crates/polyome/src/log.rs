//! What a run has to say. Lines go to `tracing` as they come, and the warnings are kept for the results.

use std::sync::{Mutex, MutexGuard};

use itertools::Itertools;
use polyome_cohort::Note;

#[derive(Default)]
pub struct Log {
    lines: Mutex<Vec<Note>>,
    is_silent: bool,
}

impl Log {
    /// It only keeps its lines.
    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::default() }
    }

    pub fn say(&self, line: impl Into<String>) {
        self.add(Note::new(line));
    }

    pub fn warn(&self, line: impl Into<String>) {
        self.add(Note::warning(line));
    }

    pub fn add(&self, note: Note) {
        match (self.is_silent, note.is_warning) {
            (true, _) => {}
            (false, true) => tracing::warn!("{}", note.text),
            (false, false) => tracing::info!("{}", note.text),
        }
        self.locked().push(note);
    }

    /// A warning starts with `subject`, since it may be shown alone.
    pub fn notes(&self, notes: &[Note], subject: &str) {
        for note @ Note { text, is_warning } in notes {
            match (is_warning, subject) {
                (_, "") => self.add(note.clone()),
                (true, _) => self.warn(format!("{subject}: {text}")),
                (false, _) => self.say(format!("  {text}")),
            }
        }
    }

    pub fn ridge_convergence(&self, converged: bool) {
        if !converged {
            self.warn(
                "a ridge model has not converged, so its weights are approximate. Look for a covariate or feature that \
                 all but equals the target",
            );
        }
    }

    pub fn lines(&self) -> Vec<Note> {
        self.locked().clone()
    }

    /// Each once.
    pub fn warnings(&self) -> Vec<String> {
        self.locked().iter().filter(|note| note.is_warning).map(|note| note.text.clone()).unique().collect()
    }

    fn locked(&self) -> MutexGuard<'_, Vec<Note>> {
        self.lines.lock().expect("no holder panics")
    }
}
