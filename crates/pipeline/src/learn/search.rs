//! The autoencoder's noise, its stopping step and its calibration, chosen on the inner folds.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{Fit, Result, ShardClient, run_concurrently};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::weighing::{Addition, weigh};
use crate::{
    Problem,
    inner_folds::{InnerFold, InnerFolds},
    linear::LinearModels,
};

/// The shares of the schedule at which a fit may stop.
const STOPS: [f64; 4] = [0.25, 0.4, 0.6, 1.0];
/// From one candidate's noise to the next.
const NOISE_FACTOR: f64 = 2.5;
/// `train.noise` suits cohorts up to this size. Larger ones start lower, by the root of their size.
const NOISY_COHORT: f64 = 1000.0;
/// The most candidates for a fit that reads up to so many cells. Any larger fit has one.
const BUDGETS: [(f64, usize); 2] = [(6e8, 4), (6e9, 2)];
/// Stopping early must lower the loss to this share.
const PAYS: f64 = 0.995;
/// Of the best candidates, which are averaged.
pub const MOST_MEMBERS: usize = 2;
/// An autoencoder keeps this weight even where it does not help, so that samples are still ranked.
pub const LEAST_WEIGHT: f64 = 0.01;

/// One setting of the autoencoder, and how it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub noise: f64,
    /// Of the schedule.
    pub share: f64,
    /// For each target, the factor on what the autoencoder adds to the covariates' logits.
    pub calibration: Vec<f64>,
    /// After calibration, summed over the targets.
    #[serde(skip)]
    pub held_out_loss: f64,
}

pub struct Search {
    pub trials: Vec<Trial>,
    /// One, or two to be averaged.
    pub chosen: Vec<Trial>,
    /// Theirs, calibrated and averaged.
    pub out_of_fold: Option<Tensor>,
}

type Scored = (Trial, Tensor);

impl Trial {
    /// The settings as they are.
    pub(super) fn untuned(problem: &Problem) -> Self {
        let calibration = vec![1.0; problem.task.targets.len()];
        Self { noise: problem.settings.train.noise, share: 1.0, calibration, held_out_loss: f64::NAN }
    }
}

/// Without inner folds, the settings are taken as they are.
pub fn search(linear: &LinearModels, client: &mut ShardClient) -> Result<Search> {
    let problem = &linear.problem;
    let Some(folds) = linear.folds() else {
        return Ok(Search { trials: vec![], chosen: vec![Trial::untuned(problem)], out_of_fold: None });
    };
    let train = &problem.settings.train;
    let rows = problem.training.len();
    let cells = train.steps_for(rows) as f64 * train.batch_size.min(rows) as f64 * client.cohort.features() as f64;
    let budget = BUDGETS.iter().find(|(most, _)| cells <= *most && train.noise > 0.0).map_or(1, |(_, count)| *count);
    let labelled = problem.labelled(problem.training).len();
    let start = train.noise * (NOISY_COHORT / labelled as f64).sqrt().min(1.0);

    let mut trials = Vec::new();
    let mut candidates = Vec::<(i32, Scored)>::new();
    let mut rung = 0;
    while candidates.len() < budget {
        let mut stops = try_noise(linear, folds, client, candidates.len(), start * NOISE_FACTOR.powi(rung))?;
        trials.extend(stops.iter().map(|(trial, _)| trial.clone()));
        let cost = |(trial, _): &Scored| trial.held_out_loss * if trial.share == 1.0 { PAYS } else { 1.0 };
        let best = stops.iter().position_min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
        candidates.push((rung, stops.swap_remove(best)));
        candidates.sort_by(|(_, a), (_, b)| a.0.held_out_loss.total_cmp(&b.0.held_out_loss));
        metrics::gauge!("polyome_validation_score", "score" => "loss").set(candidates[0].1.0.held_out_loss);
        // Next is a neighbour of the best so far, until both have been tried.
        let untried = [1, -1]
            .map(|side| candidates[0].0 + side)
            .into_iter()
            .find(|next| candidates.iter().all(|(tried, _)| tried != next));
        let Some(next) = untried else { break };
        rung = next;
    }
    let mut chosen = candidates.into_iter().take(MOST_MEMBERS).map(|(_, scored)| scored).collect_vec();
    let average = |chosen: &[Scored]| {
        Tensor::stack(&chosen.iter().map(|(_, logits)| logits).collect_vec(), 0).mean_dim(0, false, None)
    };
    if total_loss(folds, &average(&chosen)) > chosen[0].0.held_out_loss {
        chosen.truncate(1);
    }
    Ok(Search {
        trials,
        out_of_fold: Some(average(&chosen)),
        chosen: chosen.into_iter().map(|(trial, _)| trial).collect(),
    })
}

/// A trial for each of [`STOPS`].
fn try_noise(
    linear: &LinearModels,
    folds: &InnerFolds,
    client: &mut ShardClient,
    number: usize,
    noise: f64,
) -> Result<Vec<Scored>> {
    let problem = &linear.problem;
    let jobs = folds.folds.iter().zip(&linear.fold_baselines).zip(1_u64..).collect_vec();
    let fit_fold =
        |client: &mut ShardClient,
         &((InnerFold { training, held_out }, baseline), fold): &((&InnerFold, &Vec<f64>), u64)| {
            let name = problem.name_of(&format!("trial-{}-{fold}", number + 1));
            let settings = problem.settings_with(noise, Seed(problem.settings.seed).named("part").numbered(fold));
            Fit { name: &name, settings: &settings, task: problem.task, baseline, training }.trial(
                &STOPS,
                held_out,
                client,
                problem.context,
            )
        };
    let by_fold = run_concurrently(client, &jobs, fit_fold)?;
    let bases = folds.by_target(linear.covariates.out_of_fold.as_ref().expect("there are inner folds"));
    let calibrate = |(stop, &share): (usize, &f64)| {
        let raw = folds.by_target(&folds.assemble(by_fold.iter().map(|logits| &logits[stop])));
        let weigh_target = |(target, (raw, base)): (usize, (&Tensor, &Tensor))| {
            let addition = Addition { logits: raw - base, expected: 1.0, deviation: 1.0, least: LEAST_WEIGHT };
            weigh(folds, target, base, &[addition]).map(|(weights, logits)| (weights[0], logits))
        };
        let (calibration, logits): (_, Vec<_>) =
            raw.iter().zip(&bases).enumerate().map(weigh_target).collect::<Result<_>>()?;
        let logits = Tensor::cat(&logits, 0);
        Ok((Trial { noise, share, calibration, held_out_loss: total_loss(folds, &logits) }, logits))
    };
    STOPS.iter().enumerate().map(calibrate).collect()
}

fn total_loss(folds: &InnerFolds, logits: &Tensor) -> f64 {
    folds.by_target(logits).iter().enumerate().map(|(target, logits)| folds.held_out_loss(target, logits)).sum()
}
