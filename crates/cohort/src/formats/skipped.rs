//! The rows that a reader left out, for the user.

use std::collections::BTreeMap;

use crate::{Note, examples};

/// One more than a message shows.
const KEPT_NAMES: usize = 5;

/// For each kind, how many there were and the first few names.
#[derive(Default)]
pub struct SkippedRows<'a>(BTreeMap<&'a str, (usize, Vec<String>)>);

impl<'a> SkippedRows<'a> {
    pub fn add(&mut self, what: &'a str, name: &str) {
        let (count, names) = self.0.entry(what).or_default();
        *count += 1;
        if names.len() < KEPT_NAMES && !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }

    pub fn count(&self) -> usize {
        self.0.values().map(|(count, _)| count).sum()
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.0.iter().map(|(what, (count, names))| Note::new(format!("skipped {what} ({count}): {}", examples(names))))
    }
}
