//! The default model: the covariates' model, to which the tuned autoencoder and a ridge model of the views each add
//! as much as held-out training rows bear out.

mod blend;
mod hazards;
mod search;
mod weighing;

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{CohortMetadata, Fit, Fitted, Model, Prediction, Result, ShardClient, run_concurrently};
use polyome_torch::to_vec;
use serde::{Deserialize, Serialize};

use crate::{
    Problem,
    inner_folds::InnerFolds,
    linear::{Component, LinearModels, MOST_GRAM_ROWS},
    provenance,
};
pub use blend::Blend;
pub use search::{MOST_MEMBERS, Trial};

/// A taller cohort with more cells than this gets no ridge model, whose passes over it would outlast the autoencoder's.
const MOST_RIDGE_CELLS: usize = 1 << 26;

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

/// The complete model, ready to be stored, and its prediction for every measured sample.
/// `event_values` are what the user said marks an event.
pub fn train(problem: Problem, event_values: &[String], client: &mut ShardClient) -> Result<(Learned, Prediction)> {
    let mut learned = learn(problem, client)?;
    let prediction = learned.model.predict(client, problem.task, &client.cohort.measured_samples())?;
    provenance::record(&mut learned, &prediction, &problem, event_values, client)?;
    Ok((learned, prediction))
}

/// The model predicts, but does not yet know its training data.
pub fn learn(problem: Problem, client: &mut ShardClient) -> Result<Learned> {
    if problem.task.targets.is_empty() {
        return learn_unsupervised(&problem, client);
    }
    learn_on_top_of(&linear_models(problem, &client.cohort)?, client)
}

/// The model again, with the autoencoder and the blend as they were tuned before. It has no survival curves.
pub fn refit(problem: Problem, recipe: &Recipe, client: &mut ShardClient) -> Result<Model> {
    let models = linear_models(problem, &client.cohort)?;
    let (autoencoder, _) = fit_autoencoder(&problem, &recipe.members, &models.covariates.model, client)?;
    if recipe.blends.is_empty() {
        return Ok(autoencoder);
    }
    let linear = models.of_views(None, client)?.model;
    blend::combine(&problem, &recipe.blends, [&autoencoder, &linear, &models.covariates.model, &models.intercept.model])
}

fn linear_models<'a>(problem: Problem<'a>, cohort: &CohortMetadata) -> Result<LinearModels<'a>> {
    let folds = if problem.settings.train.tune { InnerFolds::choose(&problem, cohort) } else { None };
    LinearModels::new(problem, folds, cohort)
}

fn learn_unsupervised(problem: &Problem, client: &mut ShardClient) -> Result<Learned> {
    let members = vec![Trial::untuned(problem)];
    let fitted = fit_members(problem, &members, &[], client)?.swap_remove(0);
    let [model, autoencoder, covariates] = [(); 3].map(|()| fitted.model.clone());
    let recipe = Recipe { members, blends: vec![] };
    Ok(Learned { model, autoencoder, linear: None, covariates, fitted, trials: vec![], recipe, converged: true })
}

/// The autoencoder is tuned if the linear models have inner folds.
pub(crate) fn learn_on_top_of(models: &LinearModels, client: &mut ShardClient) -> Result<Learned> {
    let problem = &models.problem;
    let searched = search::search(models, client)?;
    let rows = problem.training.len();
    let is_affordable = rows <= MOST_GRAM_ROWS || rows * client.cohort.features() <= MOST_RIDGE_CELLS;
    let linear = (models.folds().is_some() && is_affordable).then(|| models.of_views(None, client)).transpose()?;

    let (autoencoder, fitted) = fit_autoencoder(problem, &searched.chosen, &models.covariates.model, client)?;
    let alone = Component {
        model: autoencoder.clone(),
        out_of_fold: searched.out_of_fold,
        converged: models.covariates.converged,
    };
    let (mut blended, blends) = match &linear {
        Some(linear) => blend::blend(&alone, linear, models)?,
        None => (alone, vec![]),
    };
    hazards::add(&mut blended, problem, models.folds(), client)?;
    Ok(Learned {
        model: blended.model,
        autoencoder,
        linear: linear.map(|linear| linear.model),
        covariates: models.covariates.model.clone(),
        fitted,
        trials: searched.trials,
        recipe: Recipe { members: searched.chosen, blends },
        converged: blended.converged,
    })
}

/// The calibrated mean of these members, on top of the `covariates`' model, and the first member's fit.
pub(crate) fn fit_autoencoder(
    problem: &Problem,
    members: &[Trial],
    covariates: &Model,
    client: &mut ShardClient,
) -> Result<(Model, Fitted)> {
    let mut fits = fit_members(problem, members, &to_vec(covariates.covariate_weights()?), client)?;
    let factors =
        members.iter().map(|trial| problem.by_output(|target| trial.calibration[target]) / members.len() as f64);
    let mut terms = fits.iter().map(|fitted| &fitted.model).zip(factors).collect_vec();
    let rest = terms.iter().fold(problem.by_output(|_| 1.0), |rest, (_, factors)| rest - factors);
    terms.push((covariates, rest));
    Ok((Model::blend(&terms)?, fits.swap_remove(0)))
}

fn fit_members(
    problem: &Problem,
    members: &[Trial],
    baseline: &[f64],
    client: &mut ShardClient,
) -> Result<Vec<Fitted>> {
    run_concurrently(client, &members.iter().zip(1_u64..).collect_vec(), |client, &(trial, number)| {
        let name = problem.name_of(&if number == 1 { "final".into() } else { format!("final-{number}") });
        let settings = problem.settings_with(trial.noise, Seed(problem.settings.seed).named("member").numbered(number));
        let fit = Fit { name: &name, settings: &settings, task: problem.task, baseline, training: problem.training };
        fit.run(trial.share, client, problem.context)
    })
}
