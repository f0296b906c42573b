//! The default model: the covariates' model, to which the tuned autoencoder and a ridge model of the views each add
//! as much as held-out training rows bear out.

mod blend;
mod search;
mod weighing;

use itertools::Itertools;
use polyome_cohort::{Form, Groups, Task, Value, seed::Seed};
use polyome_mae::{Context, Fit, FitSettings, Fitted, Model, Result, TrainSettings, Views};
use polyome_torch::to_vec;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::{
    Hazard,
    linear::{Component, LinearModels, MOST_GRAM_ROWS, Parts},
};
pub use blend::Blend;
pub use search::Trial;
use search::search;

/// A taller cohort with more cells than this gets no ridge model, whose passes over it would outlast the autoencoder's.
const MOST_RIDGE_CELLS: usize = 1 << 26;

/// Samples are named by their place in the cohort, in ascending order, and each has a view.
#[derive(Clone, Copy)]
pub struct Learner<'a> {
    /// Starts the names of its fits. It may be empty.
    pub name: &'a str,
    pub settings: &'a FitSettings,
    pub task: &'a Task,
    pub groups: &'a Groups,
    pub training: &'a [u32],
    /// If there are enough, they are tuned on instead of parts of the training rows. No model trains on them.
    pub validation: &'a [u32],
    pub context: Context<'a>,
}

pub struct Learned {
    pub model: Model,
    /// The same without the ridge model.
    pub autoencoder: Model,
    pub linear: Option<Model>,
    /// The model that the autoencoder adds to.
    pub covariates: Model,
    /// The first member's fit.
    pub fitted: Fitted,
    /// Empty if nothing was tuned.
    pub trials: Vec<Trial>,
    pub recipe: Recipe,
    /// Whether its ridge models reached their optimum.
    pub converged: bool,
}

/// What tuning chose.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    /// Of the autoencoder.
    pub members: Vec<Trial>,
    /// For each target, if there is a ridge model.
    pub blends: Vec<Blend>,
}

impl Learner<'_> {
    pub fn learn(&self, views: &mut Views) -> Result<Learned> {
        let untuned = vec![Trial {
            noise: self.settings.train.noise,
            share: 1.0,
            calibration: vec![1.0; self.task.targets.len()],
            held_out_loss: f64::NAN,
        }];
        if self.task.targets.is_empty() {
            let fitted = self.fit_members(&untuned, &[], views)?.swap_remove(0);
            let [model, autoencoder, covariates] = [(); 3].map(|()| fitted.model.clone());
            return Ok(Learned {
                model,
                autoencoder,
                linear: None,
                covariates,
                fitted,
                trials: vec![],
                recipe: Recipe { members: untuned, blends: vec![] },
                converged: true,
            });
        }
        let models = LinearModels::new(self, self.settings.train.tune.then(|| self.parts(views)).flatten(), views)?;
        let searched = models.parts().map(|parts| search(self, &models, parts, views)).transpose()?;
        let is_affordable =
            self.training.len() <= MOST_GRAM_ROWS || self.training.len() * views.features() <= MOST_RIDGE_CELLS;
        let linear = (searched.is_some() && is_affordable).then(|| models.of_views(None, views)).transpose()?;
        let (trials, chosen, out_of_fold) = searched
            .map_or((vec![], untuned, None), |searched| (searched.trials, searched.chosen, Some(searched.out_of_fold)));

        let (autoencoder, fitted) = self.fit_autoencoder(&chosen, &models.covariates.model, views)?;
        let alone = Component { model: autoencoder.clone(), out_of_fold, converged: models.covariates.converged };
        let (mut blended, blends) = match &linear {
            Some(linear) => self.blend(&alone, linear, &models)?,
            None => (alone, vec![]),
        };
        self.add_hazards(&mut blended, models.parts(), views)?;
        let (linear, covariates) = (linear.map(|linear| linear.model), models.covariates.model);
        Ok(Learned {
            model: blended.model,
            autoencoder,
            linear,
            covariates,
            fitted,
            trials,
            recipe: Recipe { members: chosen, blends },
            converged: blended.converged,
        })
    }

    /// The model again, with the autoencoder and the blend as they were tuned before. It has no survival curves.
    pub fn refit(&self, recipe: &Recipe, views: &mut Views) -> Result<Model> {
        let models = LinearModels::new(self, self.settings.train.tune.then(|| self.parts(views)).flatten(), views)?;
        let (autoencoder, _) = self.fit_autoencoder(&recipe.members, &models.covariates.model, views)?;
        if recipe.blends.is_empty() {
            return Ok(autoencoder);
        }
        self.combine(
            &recipe.blends,
            [&autoencoder, &models.of_views(None, views)?.model, &models.covariates.model, &models.intercept.model],
        )
    }

    /// The calibrated mean of these members, on top of the `covariates`' model, and the first member's fit.
    pub(crate) fn fit_autoencoder(
        &self,
        members: &[Trial],
        covariates: &Model,
        views: &mut Views,
    ) -> Result<(Model, Fitted)> {
        let mut fits = self.fit_members(members, &to_vec(covariates.covariate_weights()?), views)?;
        let factors =
            members.iter().map(|trial| self.by_output(|target| trial.calibration[target]) / members.len() as f64);
        let mut parts = fits.iter().map(|fitted| &fitted.model).zip(factors).collect_vec();
        let rest = parts.iter().fold(self.by_output(|_| 1.0), |rest, (_, factors)| rest - factors);
        parts.push((covariates, rest));
        Ok((Model::blend(&parts)?, fits.swap_remove(0)))
    }

    fn fit_members(&self, members: &[Trial], baseline: &[f64], views: &mut Views) -> Result<Vec<Fitted>> {
        views.each(&members.iter().zip(1_u64..).collect_vec(), |views, &(trial, number)| {
            let name = self.name_of(&if number == 1 { "final".into() } else { format!("final-{number}") });
            let settings = self.settings_with(trial.noise, Seed(self.settings.seed).named("member").numbered(number));
            Fit { name: &name, settings: &settings, task: self.task, baseline, training: self.training }.run(
                trial.share,
                views,
                self.context,
            )
        })
    }

    /// Centres the risks on the training rows, and adds their baselines. Fitted risks are too far apart, so held-out
    /// ones are used where folds give them for all rows.
    fn add_hazards(
        &self,
        Component { model, out_of_fold, .. }: &mut Component,
        parts: Option<&Parts>,
        views: &mut Views,
    ) -> Result<()> {
        let is_survival = |target: usize| matches!(self.task.targets[target].form, Form::Survival { .. });
        if !(0..self.task.targets.len()).any(is_survival) {
            return Ok(());
        }
        let fitted = model.predict(views, self.task, self.training)?.scores.tr();
        let centres = fitted.mean_dim(1, true, None);
        model.shift(&(-centres.view(-1) * self.by_output(|target| is_survival(target).into())))?;
        let (rows, risks) = match parts.filter(|parts| parts.parts.len() > 1).zip(out_of_fold.as_ref()) {
            Some((parts, scores)) => {
                let means =
                    (scores * &parts.held).sum_dim_intlist(2, true, None) / parts.held.sum_dim_intlist(2, true, None);
                let held = parts.held.sum_dim_intlist(0, false, None).eq(0.0);
                (&parts.rows[..], parts.out_of_fold(&(scores - means)).masked_fill(&held, f64::NAN))
            }
            None => (self.training, fitted - centres),
        };
        for (index, (target, span)) in self.task.spans().enumerate().filter(|(index, _)| is_survival(*index)) {
            let known =
                |(risk, &row): (f64, &u32)| Some((risk, target.values[row as usize].and_then(Value::survival)?));
            let samples = to_vec(&risks.get(span.start as i64)).into_iter().zip(rows).filter_map(known);
            Hazard::estimate(samples.filter(|(risk, _)| !risk.is_nan())).store(model, index);
        }
        Ok(())
    }

    pub(crate) fn parts(&self, views: &Views) -> Option<Parts> {
        Parts::choose(self, |rows| self.can_learn(rows, views))
    }

    /// Whether these training rows can teach every target and have every view.
    pub(crate) fn can_learn(&self, rows: &[u32], views: &Views) -> bool {
        self.task.targets.iter().all(|target| target.lack(rows).is_none())
            && views.summaries.iter().all(|view| rows.iter().any(|&row| view.has(row)))
    }

    pub(crate) fn name_of(&self, fit: &str) -> String {
        if self.name.is_empty() { fit.into() } else { format!("{}.{fit}", self.name) }
    }

    fn settings_with(&self, noise: f64, Seed(seed): Seed) -> FitSettings {
        FitSettings { seed, train: TrainSettings { noise, ..self.settings.train.clone() }, ..self.settings.clone() }
    }

    /// A value of each target, repeated for its outputs.
    fn by_output(&self, value: impl Fn(usize) -> f64) -> Tensor {
        let values = self.task.spans().enumerate().flat_map(|(target, (_, span))| vec![value(target); span.len()]);
        Tensor::from_slice(&values.collect_vec())
    }
}
