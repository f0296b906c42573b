//! The linear models, tuned inside the training rows: the intercept, the covariates, and features with covariates.

mod kernel;
mod parts;
mod ridge;
mod solver;

use itertools::Itertools;
use polyome_mae::{Model, Result, Views, design};
use polyome_torch::to_vec;
use tch::Tensor;

use crate::Learner;
pub use kernel::MOST_GRAM_ROWS;
use kernel::ViewKernel;
pub use parts::{Part, Parts};
use ridge::{Prior, Ridge};
pub use solver::Solver;

/// The prior variance of a score where there is nothing to tune on.
const UNTUNED: f64 = 1.0;
const OUT_OF_FOLD: &str = "out_of_fold";

/// A model of all training rows, and the scores of its like on the held-out rows of the parts: outputs x rows.
pub struct Component {
    pub model: Model,
    pub out_of_fold: Option<Tensor>,
    /// Whether every ridge model in it reached its optimum.
    pub converged: bool,
}

pub struct LinearModels<'a> {
    learner: &'a Learner<'a>,
    whole: Ridge,
    tuning: Option<Ridge>,
    /// Those of the covariates' model.
    priors: Vec<Prior>,
    pub intercept: Component,
    pub covariates: Component,
    /// The covariates' weights in each part.
    pub part_baselines: Vec<Vec<f64>>,
}

impl<'a> LinearModels<'a> {
    /// The task has a target.
    pub fn new(learner: &'a Learner, parts: Option<Parts>, views: &Views) -> Result<Self> {
        let Learner { task, settings, training, .. } = *learner;
        let ridge = |parts| Ridge::new(task, parts, Solver::for_precision(settings.precision));
        let (whole, tuning) = (ridge(Parts::whole(task, training)), parts.map(ridge));
        let (no_features, flat) =
            (&mut |factor: &Tensor| Ok(factor.zeros_like()), vec![Prior::default(); task.targets.len()]);
        let prior =
            |_, variance: f64| Prior { covariates: variance / task.covariates.len().max(1) as f64, features: 0.0 };

        let mut fit = |is_flat: bool| -> Result<_> {
            let tune =
                |ridge: &Ridge| if is_flat { ridge.fit(&flat, no_features) } else { ridge.search(prior, no_features) };
            let tuned = tuning.as_ref().zip(tuning.as_ref().map(tune).transpose()?);
            let untuned = || vec![prior(0, if is_flat { 0.0 } else { UNTUNED }); flat.len()];
            let priors = tuned.as_ref().map_or_else(untuned, |(_, solution)| solution.priors.clone());
            let solution = whole.fit(&priors, no_features)?;
            let (weights, converged) = (whole.covariate_weights(&solution).get(0), solution.converged);
            let baselines = tuned.iter().flat_map(|(ridge, solution)| ridge.covariate_weights(solution).unbind(0));
            let baselines = baselines.map(|weights| to_vec(&weights)).collect_vec();
            let out_of_fold = tuned.map(|(ridge, solution)| ridge.parts.out_of_fold(&solution.scores));
            Ok((
                Component {
                    model: Model::of_covariates(task, &weights, views, settings.precision),
                    out_of_fold,
                    converged,
                },
                priors,
                baselines,
            ))
        };
        let ((intercept, ..), (covariates, priors, part_baselines)) = (fit(true)?, fit(task.covariates.is_empty())?);
        Ok(Self { learner, whole, tuning, priors, intercept, covariates, part_baselines })
    }

    pub fn parts(&self) -> Option<&Parts> {
        self.tuning.as_ref().map(|ridge| &ridge.parts)
    }

    /// Of all views, or `only` one.
    pub fn of_views(&self, only: Option<usize>, views: &mut Views) -> Result<Component> {
        let Learner { task, settings, context, .. } = *self.learner;
        let name = self.learner.name_of(&only.map_or("linear".into(), |view| format!("linear-{view}")));
        let ((schema, converged), mut weights) = context.once(&name, || {
            let begin = |views, parts| ViewKernel::begin(views, &name, parts, only, settings.precision, context);
            let mut kernel = begin(views, self.parts().unwrap_or(&self.whole.parts))?;
            let (priors, out_of_fold) = self.tune(kernel.products.features(), &mut |duals| kernel.times(duals))?;
            if self.tuning.is_some() {
                kernel = begin(kernel.into_views(), &self.whole.parts)?;
            }
            let solution = self.whole.fit(&priors, &mut |duals| kernel.times(duals))?;
            let covariates = self.whole.covariate_weights(&solution).get(0);
            let model = Model::of_covariates(task, &covariates, kernel.products.views, settings.precision);
            let Model { schema, mut weights } =
                kernel.products.add_member(model, &self.whole.feature_factor(&solution))?;
            out_of_fold.inspect(|scores| weights.keep(OUT_OF_FOLD, scores));
            Ok(((schema, solution.converged), weights))
        })?;
        let out_of_fold = weights.0.remove(OUT_OF_FOLD);
        Ok(Component { model: Model { schema, weights }, out_of_fold, converged })
    }

    /// The scores of new `samples` from a few features, given for the training rows and for them.
    /// There are no validation rows.
    pub fn of_features(&self, training: &Tensor, new: &Tensor, samples: &[u32]) -> Result<Tensor> {
        let rows_of = |parts: &Parts| {
            let places = parts.rows.iter().map(|row| self.learner.training.partition_point(|other| other < row) as i64);
            training.index_select(0, &Tensor::from_slice(&places.collect_vec()))
        };
        let (tuning, training) = (rows_of(self.parts().unwrap_or(&self.whole.parts)), rows_of(&self.whole.parts));
        let (priors, _) =
            self.tune(training.size()[1] as usize, &mut |duals| Ok(duals.matmul(&tuning).matmul(&tuning.tr())))?;
        let solution = self.whole.fit(&priors, &mut |duals| Ok(duals.matmul(&training).matmul(&training.tr())))?;
        let covariates = design(self.learner.task, samples).mm(&self.whole.covariate_weights(&solution).get(0));
        Ok(covariates + new.mm(&training.tr().mm(&self.whole.feature_factor(&solution))))
    }

    fn tune(&self, features: usize, kernel: ridge::Kernel) -> Result<(Vec<Prior>, Option<Tensor>)> {
        let prior =
            |target: usize, variance: f64| Prior { features: variance / features.max(1) as f64, ..self.priors[target] };
        let Some(ridge) = &self.tuning else {
            return Ok(((0..self.priors.len()).map(|target| prior(target, UNTUNED)).collect(), None));
        };
        let solution = ridge.search(prior, kernel)?;
        Ok((solution.priors, Some(ridge.parts.out_of_fold(&solution.scores))))
    }
}
