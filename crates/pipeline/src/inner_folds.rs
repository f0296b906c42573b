//! The splits inside the training rows, on which everything is tuned.

use itertools::Itertools;
use polyome_cohort::{Task, seed::Seed};
use polyome_mae::{CohortMetadata, TargetLoss};
use polyome_stats::{assign_folds, split_off};
use polyome_torch::Compute;
use tch::Tensor;

use crate::{Problem, lack, problem::lack_of_labels};

/// A small cohort has this many folds. A large one holds out one sample in `HOLD_OUT`.
const FOLDS: usize = 4;
const HOLD_OUT: usize = 6;
const LARGE_COHORT: usize = 2500;
/// Fewer labelled samples than these cannot guide anything.
const LEAST_VALIDATION: usize = 30;
const LEAST_LABELLED: usize = 16;
/// Of a number's errors, in z-scores. Less is the rounding of an exact fit.
const LEAST_VARIANCE: f64 = 1e-12;

pub struct InnerFold {
    pub training: Vec<u32>,
    pub held_out: Vec<u32>,
}

/// Tensors about the folds have a column for each of `rows`.
pub struct InnerFolds {
    /// The labelled ones. The others count only in the preprocessing.
    pub rows: Vec<u32>,
    pub folds: Vec<InnerFold>,
    /// For each target.
    pub losses: Vec<TargetLoss>,
    /// Folds x 1 x rows: 1 where a row trains, and where it is held out.
    pub fitting: Tensor,
    pub held: Tensor,
}

impl InnerFolds {
    /// `None` if the cohort is too small to tune on.
    pub fn choose(problem: &Problem, cohort: &CohortMetadata) -> Option<Self> {
        let Problem { task, training, validation, groups, .. } = *problem;
        let held_out = problem.labelled(validation);
        if held_out.len() >= LEAST_VALIDATION && lack_of_labels(task, validation).is_none() {
            return Some(Self::new(task, vec![InnerFold { training: training.to_vec(), held_out }]));
        }
        let labelled = Some(problem.labelled(training).len()).filter(|&count| count >= LEAST_LABELLED)?;
        let count = if labelled > LARGE_COHORT { HOLD_OUT } else { FOLDS };
        let assigned = assign_folds(task, groups, training, count, Seed(problem.settings.seed).named("parts"));
        let folds = (0..count)
            .map(|fold| split_off(training, &assigned, fold))
            .map(|(training, rest)| InnerFold { training, held_out: problem.labelled(&rest) })
            .filter(|fold| !fold.held_out.is_empty() && lack(task, cohort, &fold.training).is_none())
            .take(Self::most_for(labelled))
            .collect_vec();
        (!folds.is_empty()).then(|| Self::new(task, folds))
    }

    /// How many are used with so many labelled samples.
    pub fn most_for(labelled: usize) -> usize {
        if labelled > LARGE_COHORT { 1 } else { FOLDS }
    }

    /// One fold that holds nothing out.
    pub fn whole(task: &Task, training: &[u32]) -> Self {
        Self::new(task, vec![InnerFold { training: training.to_vec(), held_out: vec![] }])
    }

    fn new(task: &Task, folds: Vec<InnerFold>) -> Self {
        let rows = folds.iter().flat_map(|fold| [&fold.training, &fold.held_out]).kmerge().dedup().copied();
        let rows = rows.filter(|&row| task.is_labelled(row)).collect_vec();
        let masks = |side: fn(&InnerFold) -> &Vec<u32>| {
            let cells = folds
                .iter()
                .cartesian_product(&rows)
                .map(|(fold, row)| f64::from(side(fold).binary_search(row).is_ok()));
            Tensor::from_slice(&cells.collect_vec()).view([folds.len() as i64, 1, -1])
        };
        let fitting = masks(|fold| &fold.training);
        let held = masks(|fold| &fold.held_out);
        let losses = task.targets.iter().map(|target| TargetLoss::new(target, &rows, &Compute::EXACT)).collect();
        Self { rows, folds, losses, fitting, held }
    }

    /// From each fold's logits of all rows to outputs x rows: those of the fold that held the row out.
    pub fn out_of_fold(&self, logits: &Tensor) -> Tensor {
        (logits * &self.held).sum_dim_intlist(0, false, None)
    }

    /// The same, from each fold's logits of its held-out rows, samples x outputs.
    pub fn assemble<'a>(&self, logits: impl IntoIterator<Item = &'a Tensor>) -> Tensor {
        let places = self.held.squeeze_dim(1).nonzero().select(1, 1);
        let logits = Tensor::cat(&logits.into_iter().collect_vec(), 0).tr();
        Compute::EXACT.zeros(&[logits.size()[0], self.rows.len() as i64]).index_copy(1, &places, &logits)
    }

    /// Each target's rows of a tensor whose last axes are outputs x rows.
    pub fn by_target(&self, logits: &Tensor) -> Vec<Tensor> {
        logits.split_with_sizes(self.losses.iter().map(|loss| loss.outputs).collect_vec(), -2)
    }

    /// The likelihood-ratio statistic of a target's logits `with` something over those `without` it.
    pub fn evidence(&self, target: usize, without: &Tensor, with: &Tensor) -> f64 {
        let [without, with] = [without, with].map(|logits| self.held_out_loss(target, logits));
        let each = if self.losses[target].is_squared_error() {
            (without.max(LEAST_VARIANCE) / with.max(LEAST_VARIANCE)).ln()
        } else {
            2.0 * (without - with)
        };
        self.held_out_count(target) * each
    }

    /// What a target's loss is divided by to be a negative log likelihood: for a number, twice the errors' variance.
    pub fn dispersion(&self, target: usize, logits: &Tensor) -> f64 {
        let variance = || self.held_out_loss(target, logits).max(LEAST_VARIANCE);
        if self.losses[target].is_squared_error() { 2.0 * variance() } else { 1.0 }
    }

    /// A target's mean loss on the held-out rows. Risks are compared only within a fold.
    pub fn held_out_loss(&self, target: usize, logits: &Tensor) -> f64 {
        let mask = &self.held * &self.losses[target].labelled;
        self.losses[target].evaluate(logits, &mask).0.sum(None).double_value(&[]) / self.held_out_count(target).max(1.0)
    }

    pub fn held_out_count(&self, target: usize) -> f64 {
        (&self.held * &self.losses[target].labelled).sum(None).double_value(&[])
    }
}
