//! How often a feature is among the most important when the model is fitted again on other samples.

use std::collections::HashMap;

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{FitSettings, Result, Views};

use super::Attributor;
use crate::{Learner, Recipe, assign_folds, split_off};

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
    learner: &Learner,
    recipe: &Recipe,
    views: &mut Views,
    refits: usize,
    top: usize,
) -> Result<Stability> {
    let seed = Seed(learner.settings.seed).named("refits");
    let rows = |refit: usize| {
        let assigned =
            assign_folds(learner.task, learner.groups, learner.training, PARTS, seed.numbered((refit / PARTS) as u64));
        (refit, split_off(learner.training, &assigned, refit % PARTS).0)
    };
    let jobs = (0..refits).map(rows).filter(|(_, training)| learner.can_learn(training, views)).collect_vec();
    let tops = views.each(&jobs, |views, (refit, training)| {
        let (name, task, loaded) = (format!("refit-{}", refit + 1), learner.task.fitted_on(training), views.loaded()?);
        let settings = FitSettings { seed: seed.named(&name).0, ..learner.settings.clone() };
        let model =
            Learner { name: &name, settings: &settings, task: &task, training, ..*learner }.refit(recipe, views)?;
        let (attributor, samples) = (
            Attributor::new(&model, &task, &loaded)?,
            training.iter().copied().step_by(training.len().div_ceil(MOST_SAMPLES)),
        );
        let ranking = attributor.run(&samples.collect_vec(), |_, _| Ok(()))?.ranking();
        let firsts = ranking
            .iter()
            .enumerate()
            .flat_map(|(explained, order)| order.iter().take(top).map(move |&input| (explained, input)));
        Ok(firsts.map(|(explained, input)| (explained, attributor.inputs[input])).collect_vec())
    })?;
    Ok(Stability { refits: jobs.len(), counts: tops.into_iter().flatten().counts() })
}
