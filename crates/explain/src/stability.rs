//! How often a feature is among the most important when the model is fitted again on other samples.

use std::collections::HashMap;

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{FitSettings, Result, ShardClient, run_concurrently};
use polyome_pipeline::{Problem, Recipe, lack, refit};
use polyome_stats::{assign_folds, split_off};

use crate::Attributor;

/// A refit leaves out one part in this many.
const PARTS: usize = 5;
/// A refit's importances are means over at most this many samples.
const MOST_SAMPLES: usize = 2000;

pub struct Stability {
    refits: usize,
    /// By explained quantity, view and feature.
    counts: HashMap<(usize, (usize, usize)), usize>,
}

impl Stability {
    /// NaN if there was no refit.
    pub fn of(&self, explained: usize, feature: (usize, usize)) -> f64 {
        self.counts.get(&(explained, feature)).map_or(0.0, |&count| count as f64) / self.refits as f64
    }
}

/// A refit whose samples could not teach every target, or lack a view, is skipped.
pub fn top_feature_stability(
    problem: &Problem,
    recipe: &Recipe,
    client: &mut ShardClient,
    refits: usize,
    top: usize,
) -> Result<Stability> {
    let seed = Seed(problem.settings.seed).named("refits");
    let rows = |refit: usize| {
        let assigned =
            assign_folds(problem.task, problem.groups, problem.training, PARTS, seed.numbered((refit / PARTS) as u64));
        (refit, split_off(problem.training, &assigned, refit % PARTS).0)
    };
    let can_be_learnt = |training: &[u32]| lack(problem.task, &client.cohort, training).is_none();
    let jobs = (0..refits).map(rows).filter(|(_, training)| can_be_learnt(training)).collect_vec();
    let tops = run_concurrently(client, &jobs, |client, (number, training)| {
        let name = format!("refit-{}", number + 1);
        let task = problem.task.fitted_on(training);
        let settings = FitSettings { seed: seed.named(&name).0, ..problem.settings.clone() };
        let model =
            refit(Problem { name: &name, settings: &settings, task: &task, training, ..*problem }, recipe, client)?;
        let loaded = client.loaded()?;
        let attributor = Attributor::new(&model, &task, &loaded)?;
        let samples = training.iter().copied().step_by(training.len().div_ceil(MOST_SAMPLES)).collect_vec();
        let ranking = attributor.run(&samples, |_| ())?.ranking();
        let firsts = ranking
            .iter()
            .enumerate()
            .flat_map(|(explained, order)| order.iter().take(top).map(move |&input| (explained, input)));
        Ok(firsts.map(|(explained, input)| (explained, attributor.inputs[input])).collect_vec())
    })?;
    Ok(Stability { refits: jobs.len(), counts: tops.into_iter().flatten().counts() })
}
