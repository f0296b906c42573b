//! The autoencoder's noise, its stopping step and its calibration, chosen on the parts.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{Fit, Result, Views};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{
    Learner,
    weighing::{Addition, weigh},
};
use crate::linear::{LinearModels, Part, Parts};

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
/// An autoencoder keeps this weight even where it does not help, so that samples are still ranked.
pub const LEAST_WEIGHT: f64 = 0.01;

/// One setting of the autoencoder, and how it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub noise: f64,
    /// Of the schedule.
    pub share: f64,
    /// For each target, the factor on what the autoencoder adds to the covariates' scores.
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
    pub out_of_fold: Tensor,
}

type Scored = (Trial, Tensor);

pub fn search(learner: &Learner, linear: &LinearModels, parts: &Parts, views: &mut Views) -> Result<Search> {
    let (train, rows) = (&learner.settings.train, learner.training.len());
    let cells = train.steps_for(rows) as f64 * train.batch_size.min(rows) as f64 * views.features() as f64;
    let budget = BUDGETS.iter().find(|(most, _)| cells <= *most && train.noise > 0.0).map_or(1, |(_, count)| *count);
    let labelled = learner.training.iter().filter(|&&sample| learner.task.is_labelled(sample)).count();
    let start = train.noise * (NOISY_COHORT / labelled as f64).sqrt().min(1.0);

    let (mut trials, mut candidates) = (Vec::new(), Vec::<(i32, Scored)>::new());
    let mut rung = 0;
    while candidates.len() < budget {
        let mut stops = try_noise(learner, linear, parts, views, candidates.len(), start * NOISE_FACTOR.powi(rung))?;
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
    let mut chosen = candidates.into_iter().take(2).map(|(_, scored)| scored).collect_vec();
    let average = |chosen: &[Scored]| {
        Tensor::stack(&chosen.iter().map(|(_, scores)| scores).collect_vec(), 0).mean_dim(0, false, None)
    };
    if total_loss(parts, &average(&chosen)) > chosen[0].0.held_out_loss {
        chosen.truncate(1);
    }
    Ok(Search { trials, out_of_fold: average(&chosen), chosen: chosen.into_iter().map(|(trial, _)| trial).collect() })
}

/// A trial for each of [`STOPS`].
fn try_noise(
    learner: &Learner,
    linear: &LinearModels,
    parts: &Parts,
    views: &mut Views,
    number: usize,
    noise: f64,
) -> Result<Vec<Scored>> {
    let jobs = parts.parts.iter().zip(&linear.part_baselines).zip(1_u64..).collect_vec();
    let fit_part = |views: &mut Views, &((Part { training, held_out }, baseline), part): &((&Part, &Vec<f64>), u64)| {
        let name = learner.name_of(&format!("trial-{}-{part}", number + 1));
        let settings = learner.settings_with(noise, Seed(learner.settings.seed).named("part").numbered(part));
        Fit { name: &name, settings: &settings, task: learner.task, baseline, training }.trial(
            &STOPS,
            held_out,
            views,
            learner.context,
        )
    };
    let by_part = views.each(&jobs, fit_part)?;
    let bases = parts.by_target(linear.covariates.out_of_fold.as_ref().expect("there are parts"));
    let calibrate = |(stop, &share): (usize, &f64)| {
        let raw = parts.by_target(&parts.assemble(by_part.iter().map(|scores| &scores[stop])));
        let weigh_target = |(target, (raw, base)): (usize, (&Tensor, &Tensor))| {
            let addition = Addition { scores: raw - base, expected: 1.0, deviation: 1.0, least: LEAST_WEIGHT };
            weigh(parts, target, base, &[addition]).map(|(weights, scores)| (weights[0], scores))
        };
        let (calibration, scores): (_, Vec<_>) =
            raw.iter().zip(&bases).enumerate().map(weigh_target).collect::<Result<_>>()?;
        let scores = Tensor::cat(&scores, 0);
        Ok((Trial { noise, share, calibration, held_out_loss: total_loss(parts, &scores) }, scores))
    };
    STOPS.iter().enumerate().map(calibrate).collect()
}

fn total_loss(parts: &Parts, scores: &Tensor) -> f64 {
    parts.by_target(scores).iter().enumerate().map(|(target, scores)| parts.held_out_loss(target, scores)).sum()
}
