//! The splits inside the training rows, on which everything is tuned.

use itertools::Itertools;
use polyome_cohort::{Task, seed::Seed};
use polyome_mae::Outcome;
use polyome_torch::Compute;
use tch::Tensor;

use crate::{
    Learner,
    folds::{assign_folds, split_off},
};

/// A small cohort has this many folds. A large one holds out one part in `HOLD_OUT`.
const FOLDS: usize = 4;
const HOLD_OUT: usize = 6;
const LARGE_COHORT: usize = 2500;
/// Fewer labelled samples than these cannot guide anything.
const LEAST_VALIDATION: usize = 30;
const LEAST_LABELLED: usize = 16;
/// Of a number's errors, in z-scores. Less is the rounding of an exact fit.
const LEAST_VARIANCE: f64 = 1e-12;

pub struct Part {
    pub training: Vec<u32>,
    pub held_out: Vec<u32>,
}

/// Tensors about the parts have a column for each of `rows`.
pub struct Parts {
    /// The labelled ones. The others count only in the preprocessing.
    pub rows: Vec<u32>,
    pub parts: Vec<Part>,
    /// For each target.
    pub outcomes: Vec<Outcome>,
    /// Parts x 1 x rows: 1 where a row trains, and where it is held out.
    pub fitting: Tensor,
    pub held: Tensor,
}

impl Parts {
    /// `None` if the cohort is too small to tune on. `is_usable` vets a part's training rows.
    pub fn choose(learner: &Learner, is_usable: impl Fn(&[u32]) -> bool) -> Option<Self> {
        let Learner { task, training, validation, groups, .. } = *learner;
        let labelled =
            |samples: &[u32]| samples.iter().copied().filter(|&sample| task.is_labelled(sample)).collect_vec();
        let can_teach = |samples: &[u32]| task.targets.iter().all(|target| target.lack(samples).is_none());
        if labelled(validation).len() >= LEAST_VALIDATION && can_teach(validation) {
            return Some(Self::new(task, vec![Part { training: training.to_vec(), held_out: labelled(validation) }]));
        }
        let count = Some(labelled(training).len()).filter(|&count| count >= LEAST_LABELLED)?;
        let (folds, used) = if count > LARGE_COHORT { (HOLD_OUT, 1) } else { (FOLDS, FOLDS) };
        let assigned = assign_folds(task, groups, training, folds, Seed(learner.settings.seed).named("parts"));
        let parts = (0..folds).map(|fold| split_off(training, &assigned, fold));
        let parts = parts.map(|(training, rest)| Part { training, held_out: labelled(&rest) });
        let parts = parts.filter(|part| !part.held_out.is_empty() && is_usable(&part.training));
        Some(parts.take(used).collect_vec()).filter(|parts| !parts.is_empty()).map(|parts| Self::new(task, parts))
    }

    /// One part that holds nothing out.
    pub fn whole(task: &Task, training: &[u32]) -> Self {
        Self::new(task, vec![Part { training: training.to_vec(), held_out: vec![] }])
    }

    fn new(task: &Task, parts: Vec<Part>) -> Self {
        let rows = parts.iter().flat_map(|part| [&part.training, &part.held_out]).kmerge().dedup().copied();
        let rows = rows.filter(|&row| task.is_labelled(row)).collect_vec();
        let masks = |side: fn(&Part) -> &Vec<u32>| {
            let cells = parts
                .iter()
                .cartesian_product(&rows)
                .map(|(part, row)| f64::from(side(part).binary_search(row).is_ok()));
            Tensor::from_slice(&cells.collect_vec()).view([parts.len() as i64, 1, -1])
        };
        let (fitting, held) = (masks(|part| &part.training), masks(|part| &part.held_out));
        let outcomes = task.targets.iter().map(|target| Outcome::new(target, &rows, &Compute::EXACT)).collect();
        Self { rows, parts, outcomes, fitting, held }
    }

    /// From each part's scores of all rows to outputs x rows: those of the part that held the row out.
    pub fn out_of_fold(&self, scores: &Tensor) -> Tensor {
        (scores * &self.held).sum_dim_intlist(0, false, None)
    }

    /// The same, from each part's scores of its held-out rows, samples x outputs.
    pub fn assemble<'a>(&self, scores: impl IntoIterator<Item = &'a Tensor>) -> Tensor {
        let places = self.held.squeeze_dim(1).nonzero().select(1, 1);
        let scores = Tensor::cat(&scores.into_iter().collect_vec(), 0).tr();
        Compute::EXACT.zeros(&[scores.size()[0], self.rows.len() as i64]).index_copy(1, &places, &scores)
    }

    /// Each target's rows of a tensor whose last axes are outputs x rows.
    pub fn by_target(&self, scores: &Tensor) -> Vec<Tensor> {
        scores.split_with_sizes(self.outcomes.iter().map(|outcome| outcome.outputs).collect_vec(), -2)
    }

    /// The likelihood-ratio statistic of a target's scores `with` something over those `without` it.
    pub fn evidence(&self, target: usize, without: &Tensor, with: &Tensor) -> f64 {
        let [without, with] = [without, with].map(|scores| self.held_out_loss(target, scores));
        let each = if self.outcomes[target].is_squared_error() {
            (without.max(LEAST_VARIANCE) / with.max(LEAST_VARIANCE)).ln()
        } else {
            2.0 * (without - with)
        };
        self.held_out_count(target) * each
    }

    /// What a target's loss is divided by to be a negative log likelihood: for a number, twice the errors' variance.
    pub fn dispersion(&self, target: usize, scores: &Tensor) -> f64 {
        let variance = || self.held_out_loss(target, scores).max(LEAST_VARIANCE);
        if self.outcomes[target].is_squared_error() { 2.0 * variance() } else { 1.0 }
    }

    /// A target's mean loss on the held-out rows. Risks are compared only within a part.
    pub fn held_out_loss(&self, target: usize, scores: &Tensor) -> f64 {
        let mask = &self.held * &self.outcomes[target].labelled;
        self.outcomes[target].loss(scores, &mask).0.sum(None).double_value(&[]) / self.held_out_count(target).max(1.0)
    }

    pub fn held_out_count(&self, target: usize) -> f64 {
        (&self.held * &self.outcomes[target].labelled).sum(None).double_value(&[])
    }
}
