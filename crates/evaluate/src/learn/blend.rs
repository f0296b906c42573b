//! The blend of the autoencoder and the ridge model, on top of the covariates' model.
//!
//! Small cohorts cannot say which of the two is better, so their weights are believed to be nearly equal. What they add
//! together is shrunk, as James and Stein's estimate is, by how little the held-out rows prove it.

use itertools::Itertools;
use polyome_mae::{Model, Result};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{
    Learner,
    search::LEAST_WEIGHT,
    weighing::{Addition, weigh},
};
use crate::linear::{Component, LinearModels, Parts};

/// The likelihood-ratio statistic that useless views reach, since they were tuned on the same rows.
const CHANCE_EVIDENCE: f64 = 3.0;

/// Weights on what each model adds to the covariates' scores, and on what those add to the intercept.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Blend {
    pub autoencoder: f64,
    pub linear: f64,
    pub covariates: f64,
}

impl Blend {
    /// On the whole scores of the autoencoder, the ridge model, the covariates' model and the intercept.
    fn factors(self) -> [f64; 4] {
        [self.autoencoder, self.linear, self.covariates - self.autoencoder - self.linear, 1.0 - self.covariates]
    }

    /// From those four's held-out scores.
    fn fit(parts: &Parts, target: usize, [autoencoder, linear, covariates, intercept]: [&Tensor; 4]) -> Result<Self> {
        let additions = [
            Addition { scores: covariates - intercept, expected: 0.0, deviation: 0.2, least: -1.0 },
            Addition {
                scores: (autoencoder + linear) / 2.0 - covariates,
                expected: 1.0,
                deviation: 0.4,
                least: LEAST_WEIGHT,
            },
            Addition { scores: autoencoder - linear, expected: 0.0, deviation: 0.08, least: f64::NEG_INFINITY },
        ];
        let ((_, without), (weights, with)) =
            (weigh(parts, target, covariates, &additions[..1])?, weigh(parts, target, covariates, &additions)?);
        let evidence = parts.evidence(target, &without, &with);
        let trust = (1.0 - CHANCE_EVIDENCE / evidence.max(CHANCE_EVIDENCE)).max(LEAST_WEIGHT);
        let [autoencoder, linear] = [1.0, -1.0].map(|side| trust * (weights[1] / 2.0 + side * weights[2]));
        Ok(Self { autoencoder, linear, covariates: 1.0 + trust * weights[0] })
    }
}

impl Learner<'_> {
    pub(super) fn blend(
        &self,
        autoencoder: &Component,
        linear: &Component,
        models: &LinearModels,
    ) -> Result<(Component, Vec<Blend>)> {
        let (parts, all) = (
            models.parts().expect("the models were tuned"),
            [autoencoder, linear, &models.covariates, &models.intercept],
        );
        let whole = all.map(|component| component.out_of_fold.as_ref().expect("there are parts"));
        let scores = whole.map(|scores| parts.by_target(scores));
        let fit = |target| Blend::fit(parts, target, scores.each_ref().map(|scores| &scores[target]));
        let blends: Vec<_> = (0..self.task.targets.len()).map(fit).try_collect()?;
        let out_of_fold =
            whole.iter().zip(self.factors(&blends)).map(|(scores, factors)| *scores * factors.unsqueeze(1)).sum();
        let model = self.combine(&blends, all.map(|component| &component.model))?;
        let converged = all.iter().all(|component| component.converged);
        Ok((Component { model, out_of_fold: Some(out_of_fold), converged }, blends))
    }

    /// `models` are the autoencoder, the ridge model, the covariates' and the intercept.
    pub(super) fn combine(&self, blends: &[Blend], models: [&Model; 4]) -> Result<Model> {
        Model::blend(&models.into_iter().zip(self.factors(blends)).collect_vec())
    }

    fn factors(&self, blends: &[Blend]) -> [Tensor; 4] {
        std::array::from_fn(|model| self.by_output(|target| blends[target].factors()[model]))
    }
}
