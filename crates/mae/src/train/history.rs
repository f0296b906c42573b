//! The loss of every step. Values stay on the device until they are needed, so that a GPU is not kept waiting.

use std::time::Instant;

use itertools::Itertools;
use metrics::gauge;
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{Error, LossSettings, Result};

/// How many steps a GPU may run ahead.
const GPU_LEAD: usize = 16;
const COLUMNS: usize = 6;
/// A fit whose errors end this many times as large as they began has diverged.
const DIVERGED: f64 = 10.0;

/// The terms are unweighted, and summed over the views.
#[derive(Clone, Debug)]
pub struct StepRecord {
    pub step: u64,
    pub loss: f64,
    pub task: f64,
    pub reconstruction: f64,
    pub network: f64,
    pub similarity: f64,
    pub mean_similarity: f64,
    pub mutual_information: f64,
}

pub struct History {
    weights: LossSettings,
    pub records: Vec<StepRecord>,
    unread: Vec<Tensor>,
    first_unread_began: Option<Instant>,
    /// Of each step that this process ran.
    pub step_seconds: Vec<f64>,
}

impl StepRecord {
    /// The weighted terms that have no upper bound.
    pub fn errors(&self, weights: &LossSettings) -> f64 {
        self.task + weights.reconstruction * self.reconstruction
    }

    fn terms(&self) -> [(&'static str, f64); 5] {
        [
            ("task", self.task),
            ("reconstruction", self.reconstruction),
            ("network", self.network),
            ("similarity", self.similarity),
            ("mutual_information", self.mutual_information),
        ]
    }

    fn check(&self) -> Result<()> {
        let broken =
            self.terms().into_iter().filter(|(_, value)| !value.is_finite()).map(|(name, _)| name).collect_vec();
        let what = match broken[..] {
            [] if self.loss.is_finite() => return Ok(()),
            [] => "the weighted loss is".into(),
            [name] => format!("the {name} term is"),
            _ => format!("the {} terms are", broken.join(" and ")),
        };
        Err(Error::NotFinite { step: self.step, what })
    }
}

impl History {
    /// `saved` is from [`Self::to_tensor`].
    pub fn new(weights: LossSettings, saved: Option<&Tensor>) -> Self {
        let mut history =
            Self { weights, records: vec![], unread: vec![], first_unread_began: None, step_seconds: vec![] };
        saved.map(to_vec).unwrap_or_default().chunks_exact(COLUMNS).for_each(|row| history.push(row));
        history
    }

    pub fn steps(&self) -> u64 {
        self.records.len() as u64
    }

    /// `values` are the task, similarity, mean similarity, reconstruction, network and mutual information.
    pub fn add(&mut self, values: Tensor, began: Instant) {
        self.first_unread_began.get_or_insert(began);
        self.unread.push(values);
    }

    pub fn is_due(&self) -> bool {
        self.unread.first().is_some_and(|values| !values.device().is_cuda() || self.unread.len() >= GPU_LEAD)
    }

    /// Reads and checks the steps added since the last call, and returns them.
    pub fn settle(&mut self) -> Result<&[StepRecord]> {
        let first = self.records.len();
        let unread = std::mem::take(&mut self.unread);
        to_vec(&Tensor::cat(&unread, 0)).chunks(COLUMNS).for_each(|row| self.push(row));
        let seconds = self.first_unread_began.take().map_or(0.0, |began| began.elapsed().as_secs_f64());
        self.step_seconds.extend(unread.iter().map(|_| seconds / unread.len() as f64));
        for record in &self.records[first..] {
            record.check()?;
            record.terms().into_iter().for_each(|(term, value)| gauge!("polyome_loss", "term" => term).set(value));
            gauge!("polyome_mean_similarity").set(record.mean_similarity);
        }
        Ok(&self.records[first..])
    }

    /// At the end of a fit. A passing spike is no failure, so the last tenth of the steps is judged by its median.
    pub fn check_progress(&self) -> Result<()> {
        let errors = |record: &StepRecord| record.errors(&self.weights);
        let count = self.records.len().div_ceil(10);
        let last = self.records.iter().rev().take(count).map(errors).sorted_by(f64::total_cmp).nth(count / 2);
        // A small batch can have next to no error by chance.
        match self.records.first().map(errors).zip(last) {
            Some((first, last)) if last > DIVERGED * first.max(1.0) => Err(Error::Diverged { first, last }),
            _ => Ok(()),
        }
    }

    pub fn to_tensor(&self) -> Tensor {
        let row = |r: &StepRecord| {
            [r.task, r.similarity, r.mean_similarity, r.reconstruction, r.network, r.mutual_information]
        };
        Tensor::from_slice(&self.records.iter().flat_map(row).collect_vec())
    }

    fn push(&mut self, values: &[f64]) {
        let [task, similarity, mean_similarity, reconstruction, network, mutual_information] =
            std::array::from_fn(|index| values[index]);
        let weights = &self.weights;
        let loss = task
            + weights.reconstruction * reconstruction
            + weights.network * network
            + weights.similarity * similarity
            - weights.mutual_information * mutual_information;
        let step = self.steps() + 1;
        self.records.push(StepRecord {
            step,
            loss,
            task,
            reconstruction,
            network,
            similarity,
            mean_similarity,
            mutual_information,
        });
    }
}
