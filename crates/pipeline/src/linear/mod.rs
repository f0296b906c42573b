//! The linear models, tuned inside the training rows: the intercept, the covariates, and features with covariates.

mod kernel;
mod ridge;
mod solver;

use itertools::Itertools;
use polyome_mae::{CohortMetadata, Model, Result, ShardClient, design};
use polyome_torch::{positions_in, to_vec};
use tch::Tensor;

use crate::{Problem, inner_folds::InnerFolds};
pub use kernel::MOST_GRAM_ROWS;
use kernel::ViewKernel;
use ridge::{Kernel, Prior, Ridge, Solution};
pub use solver::Solver;

/// The prior variance of a logit where there is nothing to tune on.
const UNTUNED: f64 = 1.0;
const OUT_OF_FOLD: &str = "out_of_fold";

/// A model of all training rows, and the logits of its like on the held-out rows of the inner folds: outputs x rows.
pub struct Component {
    pub model: Model,
    pub out_of_fold: Option<Tensor>,
    /// Whether every ridge model in it reached its optimum.
    pub converged: bool,
}

pub struct LinearModels<'a> {
    pub problem: Problem<'a>,
    ridges: Ridges,
    /// Those of the covariates' model.
    priors: Vec<Prior>,
    pub intercept: Component,
    pub covariates: Component,
    /// The covariates' weights in each inner fold.
    pub fold_baselines: Vec<Vec<f64>>,
}

/// The solvers for all training rows, and for the inner folds if there are any.
struct Ridges {
    whole: Ridge,
    tuning: Option<Ridge>,
}

/// Each target's prior, and the inner folds' solution that chose it.
struct Tuned {
    priors: Vec<Prior>,
    solution: Option<Solution>,
}

/// The kernel of a model without features.
fn no_features(duals: &Tensor) -> Result<Tensor> {
    Ok(duals.zeros_like())
}

impl<'a> LinearModels<'a> {
    /// The task has a target. Without `folds` nothing is tuned.
    pub fn new(problem: Problem<'a>, folds: Option<InnerFolds>, cohort: &CohortMetadata) -> Result<Self> {
        let Problem { task, settings, training, .. } = problem;
        let ridge = |folds| Ridge::new(task, folds, Solver::for_precision(settings.precision));
        let ridges = Ridges { whole: ridge(InnerFolds::whole(task, training)), tuning: folds.map(ridge) };
        let component = |tuned: &Tuned| -> Result<_> {
            let solution = ridges.whole.fit(&tuned.priors, &mut no_features)?;
            let weights = ridges.whole.covariate_weights(&solution).get(0);
            let model = Model::of_covariates(task, &weights, cohort, settings.precision);
            Ok(Component { model, out_of_fold: ridges.out_of_fold(tuned), converged: solution.converged })
        };

        let priors = vec![Prior::default(); task.targets.len()];
        let solution = ridges.tuning.as_ref().map(|ridge| ridge.fit(&priors, &mut no_features)).transpose()?;
        let mut tuned = Tuned { priors, solution };
        let intercept = component(&tuned)?;
        let covariates = if task.covariates.is_empty() {
            intercept.clone()
        } else {
            let prior = |_, variance| Prior { covariates: variance / task.covariates.len() as f64, features: 0.0 };
            tuned = ridges.tune(prior, &mut no_features)?;
            component(&tuned)?
        };
        let by_fold = ridges.tuning.iter().zip(&tuned.solution);
        let by_fold = by_fold.flat_map(|(ridge, solution)| ridge.covariate_weights(solution).unbind(0));
        let fold_baselines = by_fold.map(|weights| to_vec(&weights)).collect_vec();
        Ok(Self { problem, ridges, priors: tuned.priors, intercept, covariates, fold_baselines })
    }

    pub fn folds(&self) -> Option<&InnerFolds> {
        self.ridges.tuning.as_ref().map(|ridge| &ridge.folds)
    }

    /// Of all views, or `only` one.
    pub fn of_views(&self, only: Option<usize>, client: &mut ShardClient) -> Result<Component> {
        let name = self.problem.name_of(&only.map_or("linear".into(), |view| format!("linear-{view}")));
        let ((schema, converged), mut weights) = self.problem.context.once(&name, || {
            let Component { model: Model { schema, mut weights }, out_of_fold, converged } =
                self.fit_views(&name, only, client)?;
            out_of_fold.inspect(|logits| weights.keep(OUT_OF_FOLD, logits));
            Ok(((schema, converged), weights))
        })?;
        let out_of_fold = weights.0.remove(OUT_OF_FOLD);
        Ok(Component { model: Model { schema, weights }, out_of_fold, converged })
    }

    fn fit_views(&self, name: &str, only: Option<usize>, client: &mut ShardClient) -> Result<Component> {
        let Problem { task, settings, context, .. } = self.problem;
        let whole = &self.ridges.whole;
        let cohort = client.cohort.clone();
        let begin = |client, folds| ViewKernel::begin(client, name, folds, only, settings.precision, context);

        let mut kernel = begin(client, self.folds().unwrap_or(&whole.folds))?;
        let tuned = self.tune_features(kernel.products.features(), &mut |duals| kernel.times(duals))?;
        if self.folds().is_some() {
            kernel = begin(kernel.into_client(), &whole.folds)?;
        }
        let solution = whole.fit(&tuned.priors, &mut |duals| kernel.times(duals))?;
        let weights = whole.covariate_weights(&solution).get(0);
        let covariates = Model::of_covariates(task, &weights, &cohort, settings.precision);
        Ok(Component {
            model: kernel.products.add_member(covariates, &whole.feature_factor(&solution))?,
            out_of_fold: self.ridges.out_of_fold(&tuned),
            converged: solution.converged,
        })
    }

    /// The logits of new `samples` from a few features, which are given for the training rows and for them.
    /// There are no validation rows.
    pub fn of_features(&self, training: &Tensor, new: &Tensor, samples: &[u32]) -> Result<Tensor> {
        let whole = &self.ridges.whole;
        let rows_of = |folds: &InnerFolds| training.index_select(0, &positions_in(self.problem.training, &folds.rows));
        let gram_times = |rows: &Tensor, duals: &Tensor| Ok(duals.matmul(rows).matmul(&rows.tr()));

        let tuning_rows = rows_of(self.folds().unwrap_or(&whole.folds));
        let tuned = self.tune_features(training.size()[1] as usize, &mut |duals| gram_times(&tuning_rows, duals))?;
        let rows = rows_of(&whole.folds);
        let solution = whole.fit(&tuned.priors, &mut |duals| gram_times(&rows, duals))?;
        let covariates = design(self.problem.task, samples).mm(&whole.covariate_weights(&solution).get(0));
        Ok(covariates + new.mm(&rows.tr().mm(&whole.feature_factor(&solution))))
    }

    /// The covariates keep the priors of their own model.
    fn tune_features(&self, features: usize, kernel: Kernel) -> Result<Tuned> {
        let prior =
            |target: usize, variance: f64| Prior { features: variance / features.max(1) as f64, ..self.priors[target] };
        self.ridges.tune(prior, kernel)
    }
}

impl Ridges {
    /// `prior` is given the target and a variance of the logit.
    fn tune(&self, prior: impl Fn(usize, f64) -> Prior, kernel: Kernel) -> Result<Tuned> {
        let Some(ridge) = &self.tuning else {
            let priors = (0..self.whole.folds.losses.len()).map(|target| prior(target, UNTUNED)).collect();
            return Ok(Tuned { priors, solution: None });
        };
        let solution = ridge.search(prior, kernel)?;
        Ok(Tuned { priors: solution.priors.clone(), solution: Some(solution) })
    }

    fn out_of_fold(&self, tuned: &Tuned) -> Option<Tensor> {
        Some(self.tuning.as_ref()?.folds.out_of_fold(&tuned.solution.as_ref()?.logits))
    }
}

impl Clone for Component {
    fn clone(&self) -> Self {
        let out_of_fold = self.out_of_fold.as_ref().map(Tensor::shallow_clone);
        Self { model: self.model.clone(), out_of_fold, converged: self.converged }
    }
}
