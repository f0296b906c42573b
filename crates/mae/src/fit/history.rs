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
    pub validation_loss: Option<f64>,
}

pub struct History {
    weights: LossSettings,
    records: Vec<StepRecord>,
    unread: Vec<Tensor>,
    first_unread_began: Option<Instant>,
    step_seconds: Vec<f64>,
}

impl StepRecord {
    fn terms(&self) -> [(&'static str, f64); 4] {
        [
            ("task", self.task),
            ("reconstruction", self.reconstruction),
            ("network", self.network),
            ("similarity", self.similarity),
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
        for row in saved.map(to_vec).unwrap_or_default().chunks_exact(COLUMNS) {
            history.push(row, Some(row[COLUMNS - 1]).filter(|loss| !loss.is_nan()));
        }
        history
    }

    pub fn steps(&self) -> u64 {
        self.records.len() as u64
    }

    /// `values` are the task, similarity, mean similarity, reconstruction and network.
    pub fn add(&mut self, values: Tensor, began: Instant) {
        self.first_unread_began.get_or_insert(began);
        self.unread.push(values);
    }

    pub fn is_due(&self) -> bool {
        self.unread.first().is_some_and(|values| !values.device().is_cuda() || self.unread.len() >= GPU_LEAD)
    }

    /// Reads and checks the steps added since the last call, and returns them.
    pub fn settle(&mut self) -> Result<&[StepRecord]> {
        let (first, unread) = (self.records.len(), std::mem::take(&mut self.unread));
        to_vec(&Tensor::cat(&unread, 0)).chunks(COLUMNS - 1).for_each(|row| self.push(row, None));
        let seconds = self.first_unread_began.take().map_or(0.0, |began| began.elapsed().as_secs_f64());
        self.step_seconds.extend(unread.iter().map(|_| seconds / unread.len() as f64));
        for record in &self.records[first..] {
            record.check()?;
            record.terms().into_iter().for_each(|(term, value)| gauge!("polyome_loss", "term" => term).set(value));
            gauge!("polyome_mean_similarity").set(record.mean_similarity);
        }
        Ok(&self.records[first..])
    }

    pub fn note_validation(&mut self, loss: f64) {
        gauge!("polyome_validation_score", "score" => "log_loss").set(loss);
        self.records.last_mut().into_iter().for_each(|record| record.validation_loss = Some(loss));
    }

    pub fn to_tensor(&self) -> Tensor {
        let row = |r: &StepRecord| {
            [
                r.task,
                r.similarity,
                r.mean_similarity,
                r.reconstruction,
                r.network,
                r.validation_loss.unwrap_or(f64::NAN),
            ]
        };
        Tensor::from_slice(&self.records.iter().flat_map(row).collect_vec())
    }

    /// The records, and the seconds that each step took.
    pub fn finish(self) -> (Vec<StepRecord>, Vec<f64>) {
        (self.records, self.step_seconds)
    }

    fn push(&mut self, values: &[f64], validation_loss: Option<f64>) {
        let [task, similarity, mean_similarity, reconstruction, network] = std::array::from_fn(|index| values[index]);
        let weights = &self.weights;
        let loss = task
            + weights.reconstruction * reconstruction
            + weights.network * network
            + weights.similarity * similarity;
        let step = self.steps() + 1;
        self.records.push(StepRecord {
            step,
            loss,
            task,
            reconstruction,
            network,
            similarity,
            mean_similarity,
            validation_loss,
        });
    }
}
