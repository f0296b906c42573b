//! Ridge models of every target, on all folds at once: logistic, least squares or Cox.
//!
//! The covariates and the features each have their own penalty, so that thousands of features cannot drown a few
//! covariates. A penalty is given by the prior variance of a weight.

use itertools::Itertools;
use polyome_cohort::Task;
use polyome_mae::{Result, design};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Solver, solver::Minimum};
use crate::inner_folds::InnerFolds;

const INTERCEPT_VARIANCE: f64 = 4.0;
/// A search raises the prior variance of the whole logit from the first of these by the second, step by step.
const LADDER: (f64, f64) = (0.004, 2.5);
const RUNGS: i32 = 16;
/// It ends once the loss is this much above its least, or has not fallen for so many steps.
const CLEARLY_WORSE: f64 = 1.01;
const PATIENCE: i32 = 4;
/// A model that is kept gets this many more runs of the solver, if it needs them.
const FURTHER_TRIES: usize = 4;

/// Multiplies folds x outputs x rows by each fold's `M M'`, for the features `M`.
pub type Kernel<'a> = &'a mut dyn FnMut(&Tensor) -> Result<Tensor>;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Prior {
    pub covariates: f64,
    pub features: f64,
}

pub struct Ridge {
    pub folds: InnerFolds,
    design: Tensor,
    solver: Solver,
}

pub struct Solution {
    /// For each target.
    pub priors: Vec<Prior>,
    /// Folds x outputs x rows.
    duals: Tensor,
    pub logits: Tensor,
    pub converged: bool,
}

impl Ridge {
    pub fn new(task: &Task, folds: InnerFolds, solver: Solver) -> Self {
        Self { design: design(task, &folds.rows), folds, solver }
    }

    pub fn fit(&self, priors: &[Prior], kernel: Kernel) -> Result<Solution> {
        let solve = |(target, &prior)| {
            let mut found = self.solve(target, prior, None, kernel)?;
            for _ in 0..FURTHER_TRIES {
                if !found.converged {
                    found = self.solve(target, prior, Some(found.dual), kernel)?;
                }
            }
            Ok((prior, found))
        };
        Solution::of(priors.iter().enumerate().map(solve))
    }

    /// For each target, the fit with the least held-out loss. `prior` is given the target and a variance of the logit.
    pub fn search(&self, prior: impl Fn(usize, f64) -> Prior, kernel: Kernel) -> Result<Solution> {
        let climb = |target: usize| {
            let mut best = None::<(f64, i32, _)>;
            let mut start = None;
            for rung in 0..RUNGS {
                let prior = prior(target, LADDER.0 * LADDER.1.powi(rung));
                let found = self.solve(target, prior, start, kernel)?;
                let loss = self.folds.held_out_loss(target, &found.logits);
                start = Some(&found.dual / LADDER.1.sqrt());
                match &best {
                    Some((least, at, _))
                        if loss > least * CLEARLY_WORSE || (loss >= least * 0.9999 && rung >= at + PATIENCE) =>
                    {
                        break;
                    }
                    Some((least, ..)) if loss >= least * 0.9999 => {}
                    _ => best = Some((loss, rung, (prior, found))),
                }
            }
            Ok(best.expect("there is a rung").2)
        };
        Solution::of((0..self.folds.losses.len()).map(climb))
    }

    fn solve(&self, target: usize, prior: Prior, start: Option<Tensor>, kernel: Kernel) -> Result<Minimum> {
        let loss = &self.folds.losses[target];
        let mask = &self.folds.fitting * &loss.labelled;
        let scaled = self.scaled_design(prior);
        let covariance = |dual: &Tensor| {
            let mut logits = dual.matmul(&self.design).matmul(&scaled.tr());
            if prior.features > 0.0 {
                logits += kernel(dual)? * prior.features;
            }
            Ok(logits)
        };
        let start = start.unwrap_or_else(|| mask.zeros_like().repeat([1, loss.outputs, 1]));
        self.solver.minimise(|logits| loss.evaluate(logits, &mask).1, covariance, start)
    }

    fn scaled_design(&self, prior: Prior) -> Tensor {
        (&self.design * prior.covariates).index_fill(1, &Tensor::from_slice(&[0_i64]), INTERCEPT_VARIANCE)
    }

    /// Folds x design x outputs.
    pub fn covariate_weights(&self, solution: &Solution) -> Tensor {
        let duals = self.folds.by_target(&solution.duals).into_iter().zip(&solution.priors);
        Tensor::cat(&duals.map(|(dual, &prior)| dual.matmul(&self.scaled_design(prior))).collect_vec(), 1)
            .transpose(1, 2)
    }

    /// Rows x outputs. `M'` times this gives the first fold's weights of the features.
    pub fn feature_factor(&self, solution: &Solution) -> Tensor {
        let duals = self.folds.by_target(&solution.duals.get(0)).into_iter().zip(&solution.priors);
        Tensor::cat(&duals.map(|(dual, prior)| dual * prior.features).collect_vec(), 0).tr()
    }
}

impl Solution {
    fn of(targets: impl Iterator<Item = Result<(Prior, Minimum)>>) -> Result<Self> {
        let (priors, found): (_, Vec<_>) = targets.collect::<Result<_>>()?;
        let joined = |field: fn(&Minimum) -> &Tensor| Tensor::cat(&found.iter().map(field).collect_vec(), 1);
        let converged = found.iter().all(|found| found.converged);
        Ok(Self { priors, duals: joined(|found| &found.dual), logits: joined(|found| &found.logits), converged })
    }
}
