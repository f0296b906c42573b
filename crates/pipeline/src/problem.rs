//! What is to be learnt, and from which rows.

use std::fmt;

use itertools::Itertools;
use polyome_cohort::{Groups, Task, seed::Seed};
use polyome_mae::{CohortMetadata, Context, FitSettings, TrainSettings};
use tch::Tensor;

/// Samples are named by their place in the cohort, in ascending order, and each has a view.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// Starts the names of its fits. It may be empty.
    pub name: &'a str,
    pub settings: &'a FitSettings,
    pub task: &'a Task,
    pub groups: &'a Groups,
    pub training: &'a [u32],
    /// If there are enough, they are tuned on instead of inner folds of the training rows. No model trains on them.
    pub validation: &'a [u32],
    pub context: Context<'a>,
}

/// Why some rows cannot be trained on.
pub enum Lack<'a> {
    Labels { target: &'a str, what: &'static str },
    View(&'a str),
}

/// What these rows lack to teach every target and have every view.
pub fn lack<'a>(task: &'a Task, cohort: &'a CohortMetadata, rows: &[u32]) -> Option<Lack<'a>> {
    lack_of_labels(task, rows).or_else(|| cohort.absent_view(rows).map(|view| Lack::View(&view.name)))
}

pub(crate) fn lack_of_labels<'a>(task: &'a Task, rows: &[u32]) -> Option<Lack<'a>> {
    task.targets.iter().find_map(|target| Some(Lack::Labels { target: &target.name, what: target.lack(rows)? }))
}

impl fmt::Display for Lack<'_> {
    /// Completes "the samples have".
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Labels { target, what } => write!(formatter, "{what} of {target}"),
            Self::View(name) => write!(formatter, "no sample of view {name}"),
        }
    }
}

impl Problem<'_> {
    pub(crate) fn name_of(&self, fit: &str) -> String {
        if self.name.is_empty() { fit.into() } else { format!("{}.{fit}", self.name) }
    }

    pub(crate) fn labelled(&self, samples: &[u32]) -> Vec<u32> {
        samples.iter().copied().filter(|&sample| self.task.is_labelled(sample)).collect()
    }

    pub(crate) fn settings_with(&self, noise: f64, Seed(seed): Seed) -> FitSettings {
        FitSettings { seed, train: TrainSettings { noise, ..self.settings.train.clone() }, ..self.settings.clone() }
    }

    /// A value of each target, repeated for its outputs.
    pub(crate) fn by_output(&self, value: impl Fn(usize) -> f64) -> Tensor {
        let values = self.task.spans().enumerate().flat_map(|(target, (_, span))| vec![value(target); span.len()]);
        Tensor::from_slice(&values.collect_vec())
    }
}
