//! The blend of the autoencoder and the ridge model, on top of the covariates' model.
//!
//! Small cohorts cannot say which of the two is better, so their weights are believed to be nearly equal. What they add
//! together is shrunk, as James and Stein's estimate is, by how little the held-out rows prove it.

use itertools::Itertools;
use polyome_mae::{Model, Result};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{
    search::LEAST_WEIGHT,
    weighing::{Addition, weigh},
};
use crate::{
    Problem,
    inner_folds::InnerFolds,
    linear::{Component, LinearModels},
};

/// The likelihood-ratio statistic that useless views reach, since they were tuned on the same rows.
const CHANCE_EVIDENCE: f64 = 3.0;

/// Weights on what each model adds to the covariates' logits, and on what those add to the intercept.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Blend {
    pub autoencoder: f64,
    pub linear: f64,
    pub covariates: f64,
}

impl Blend {
    /// On the whole logits of the autoencoder, the ridge model, the covariates' model and the intercept.
    fn factors(self) -> [f64; 4] {
        [self.autoencoder, self.linear, self.covariates - self.autoencoder - self.linear, 1.0 - self.covariates]
    }

    /// From those four's held-out logits.
    fn fit(
        folds: &InnerFolds,
        target: usize,
        [autoencoder, linear, covariates, intercept]: [&Tensor; 4],
    ) -> Result<Self> {
        let additions = [
            Addition { logits: covariates - intercept, expected: 0.0, deviation: 0.2, least: -1.0 },
            Addition {
                logits: (autoencoder + linear) / 2.0 - covariates,
                expected: 1.0,
                deviation: 0.4,
                least: LEAST_WEIGHT,
            },
            Addition { logits: autoencoder - linear, expected: 0.0, deviation: 0.08, least: f64::NEG_INFINITY },
        ];
        let (_, without) = weigh(folds, target, covariates, &additions[..1])?;
        let (weights, with) = weigh(folds, target, covariates, &additions)?;
        let evidence = folds.evidence(target, &without, &with);
        let trust = (1.0 - CHANCE_EVIDENCE / evidence.max(CHANCE_EVIDENCE)).max(LEAST_WEIGHT);
        let [autoencoder, linear] = [1.0, -1.0].map(|side| trust * (weights[1] / 2.0 + side * weights[2]));
        Ok(Self { autoencoder, linear, covariates: 1.0 + trust * weights[0] })
    }
}

/// The blended model, and each target's weights.
pub fn blend(autoencoder: &Component, linear: &Component, models: &LinearModels) -> Result<(Component, Vec<Blend>)> {
    let problem = &models.problem;
    let folds = models.folds().expect("the models were tuned");
    let all = [autoencoder, linear, &models.covariates, &models.intercept];
    let whole = all.map(|component| component.out_of_fold.as_ref().expect("there are inner folds"));
    let logits = whole.map(|logits| folds.by_target(logits));
    let fit = |target| Blend::fit(folds, target, logits.each_ref().map(|logits| &logits[target]));
    let blends: Vec<_> = (0..problem.task.targets.len()).map(fit).try_collect()?;
    let out_of_fold =
        whole.iter().zip(factors(problem, &blends)).map(|(logits, factors)| *logits * factors.unsqueeze(1)).sum();
    let model = combine(problem, &blends, all.map(|component| &component.model))?;
    let converged = all.iter().all(|component| component.converged);
    Ok((Component { model, out_of_fold: Some(out_of_fold), converged }, blends))
}

/// `models` are the autoencoder, the ridge model, the covariates' and the intercept.
pub fn combine(problem: &Problem, blends: &[Blend], models: [&Model; 4]) -> Result<Model> {
    Model::blend(&models.into_iter().zip(factors(problem, blends)).collect_vec())
}

fn factors(problem: &Problem, blends: &[Blend]) -> [Tensor; 4] {
    std::array::from_fn(|model| problem.by_output(|target| blends[target].factors()[model]))
}
