//! How a training went, in words and figures.

use itertools::Itertools;
use polyome_mae::StepRecord;
use polyome_pipeline::{Learned, Trial};
use polyome_report::{Figure, Line, Report};

use crate::{NamedMatrix, Settings, log::Log};

/// A mean similarity above this means that all samples point nearly one way.
const COLLAPSED: f64 = 0.9;
/// Noise and the choice of a batch do not raise the loss by this factor.
const GROWN: f64 = 1.5;

pub fn add_figures(report: &mut Report, history: &NamedMatrix, trials: &[Trial]) {
    let terms = history.columns.iter().filter_map(|name| Some((name, history.column(name)?)));
    let terms = terms.filter(|(name, values)| *name != "mean_similarity" && values.iter().all(|&value| value > 0.0));
    let lines = terms.map(|(name, values)| Line::new(name, (1..).map(f64::from).zip(values)));
    let caption = "The loss and its unweighted terms on the training batches, with noise. This is not performance.";
    report.figure("Training", caption, Figure::lines(["step", "value"], lines).logarithmic());
    if !trials.is_empty() {
        let by_noise = trials.chunk_by(|a, b| a.noise == b.noise);
        let line = |trials: &[Trial]| {
            Line::new(
                &format!("noise {:.2}", trials[0].noise),
                trials.iter().map(|trial| (100.0 * trial.share, trial.held_out_loss)),
            )
            .marked()
        };
        report.figure(
            "Training",
            "The candidates of the tuning, after calibration.",
            Figure::lines(["% of the steps", "held-out loss"], by_noise.map(line)),
        );
    }
}

pub fn describe(learned: &Learned, settings: &Settings, step_seconds: Option<f64>, log: &Log) {
    let history = &learned.fitted.history;
    let targets = &learned.model.schema.task.targets;
    let (Some(first), Some(last)) = (history.first(), history.last()) else { return };
    if !learned.trials.is_empty() {
        let members = learned
            .recipe
            .members
            .iter()
            .map(|trial| format!("noise {:.2} for {:.0}% of the steps", trial.noise, 100.0 * trial.share));
        log.say(format!("tuning chose {}", members.format(", averaged with ")));
    } else if settings.train.tune && !targets.is_empty() {
        log.warn("there are too few labelled samples to tune on, so the predictions are not calibrated");
    }
    let pace = step_seconds.map_or(String::new(), |seconds| format!(" of {:.1} ms", seconds * 1e3));
    log.say(format!("trained {} steps{pace}: the loss went from {:.3} to {:.3}", last.step, first.loss, last.loss));
    for (target, blend) in targets.iter().zip(&learned.recipe.blends) {
        log.say(format!(
            "{} is predicted by {:.2} x the autoencoder + {:.2} x a ridge model",
            target.name, blend.autoencoder, blend.linear
        ));
    }
    let errors = |record: &StepRecord| record.errors(&settings.loss);
    let ending = &history[history.len() - history.len().div_ceil(10)..];
    if ending.iter().all(|record| errors(record) > GROWN * errors(first)) {
        log.warn("the loss has grown, so the model has learnt little. Lower train.learning_rate");
    } else if last.mean_similarity > COLLAPSED {
        log.warn(format!(
            "the samples' mean similarity is {:.2}, so the embedding is nearly a line. Lower loss.similarity",
            last.mean_similarity
        ));
    }
}
