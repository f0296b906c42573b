//! Each method's metrics over the folds, with intervals, and what they allow one to say.

use std::collections::BTreeMap;

use itertools::Itertools;
use polyome_stats::{HeldOut, Interval, Metrics, main_metric, mean};

use super::{CrossValidator, Fold, FoldResult, Method};

const RECONSTRUCTION: &str = "reconstruction_error";

pub struct MethodRow {
    pub method: Method,
    /// For each fold.
    pub by_fold: Vec<Metrics>,
    pub metrics: BTreeMap<&'static str, Interval>,
    /// The metrics of [`Method::reference`] less this method's, fold by fold.
    pub differences: BTreeMap<&'static str, Interval>,
}

/// For one target.
pub struct Comparison {
    pub target: String,
    pub main_metric: &'static str,
    /// Its value by chance.
    pub chance: f64,
    pub rows: Vec<MethodRow>,
}

impl Comparison {
    /// For each target. `results` are those of each of the `folds`.
    pub fn all(validator: &CrossValidator, folds: &[Fold], results: &[Vec<FoldResult>]) -> Vec<Self> {
        let test_ratio = mean(folds.iter().map(|fold| fold.test.len() as f64 / fold.training.len() as f64));
        let summarise = |by_fold: &[Metrics]| {
            let by_metric = by_fold.iter().flatten().map(|(&metric, &value)| (metric, value)).into_group_map();
            by_metric.into_iter().map(|(metric, values)| (metric, Interval::of(&values, test_ratio))).collect()
        };
        let compare = |(target, column): (usize, &polyome_cohort::Column)| {
            let score_method = |(index, FoldResult { method, .. }): (usize, &FoldResult)| {
                let truth = &validator.task_of(method).targets[target].values;
                let score_fold = |(fold, results): (&Fold, &Vec<FoldResult>)| {
                    let FoldResult { predicted, reconstruction, .. } = &results[index];
                    let mut metrics =
                        HeldOut::new(fold.test.iter().copied().zip(&predicted[target].0), truth).metrics();
                    metrics.extend(reconstruction.map(|error| (RECONSTRUCTION, error)));
                    metrics
                };
                (method.clone(), folds.iter().zip(results).map(score_fold).collect::<Vec<Metrics>>())
            };
            let all = results[0].iter().enumerate().map(score_method).collect_vec();
            let row = |(method, by_fold): &(Method, Vec<Metrics>)| {
                let paired = all
                    .iter()
                    .filter(|(other, _)| method.reference().as_ref() == Some(other))
                    .flat_map(|(_, theirs)| theirs.iter().zip(by_fold));
                let less = |(theirs, ours): (&Metrics, &Metrics)| {
                    theirs.iter().filter_map(|(&metric, value)| Some((metric, value - ours.get(metric)?))).collect()
                };
                let differences = summarise(&paired.map(less).collect_vec());
                MethodRow { method: method.clone(), by_fold: by_fold.clone(), metrics: summarise(by_fold), differences }
            };
            let (main_metric, chance) = main_metric(&column.kind);
            Self { target: column.name.clone(), main_metric, chance, rows: all.iter().map(row).collect() }
        };
        validator.task.targets.iter().enumerate().map(compare).collect()
    }

    /// Plain sentences, the most important first.
    pub fn verdicts(&self) -> Vec<String> {
        let Self { target, main_metric: metric, chance, .. } = self;
        let verdict = |row: &MethodRow| {
            let own = row.metrics.get(metric)?;
            let level = || format!("{metric} {:.3} [{:.3}, {:.3}]", own.mean, own.low, own.high);
            let lead = || row.differences.get(metric).map(|&lead| (lead, format!("{metric} {lead}")));
            Some(match &row.method {
                Method::Default => {
                    let word = own.word(*chance, ["better than", "not clearly better than", "worse than"]);
                    format!("mae predicts {target} {word} chance: {}.", level())
                }
                Method::Linear => {
                    let word =
                        lead()?.0.word(0.0, ["better than", "neither clearly better nor worse than", "worse than"]);
                    format!("It is {word} the linear model: {}.", lead()?.1)
                }
                Method::Covariates => {
                    let word = lead()?.0.word(0.0, ["add to", "do not clearly add to", "do worse than"]);
                    format!("The omics {word} the covariates alone: {}.", lead()?.1)
                }
                Method::Shuffled => {
                    let word = own
                        .word(*chance, ["above chance, which suggests a leak", "at chance", "no better than chance"]);
                    format!("Shuffled labels score {word}: {}.", level())
                }
                Method::Without(term) => control_verdict(&format!("The {} term", term.replace('_', "-")), row, metric)?,
                Method::Rewired => control_verdict("Against a rewired one, the network", row, metric)?,
                _ => return None,
            })
        };
        self.rows.iter().filter_map(verdict).collect()
    }
}

fn control_verdict(subject: &str, row: &MethodRow, metric: &str) -> Option<String> {
    let lead = row.differences.get(metric)?;
    let error = row.differences.get(RECONSTRUCTION)?;
    let (helps, unclear, harms) = ("helps", "makes no clear difference to", "harms");
    Some(format!(
        "{subject} {} prediction ({metric} {lead}) and {} reconstruction (error {error}).",
        lead.word(0.0, [helps, unclear, harms]),
        error.word(0.0, [harms, unclear, helps])
    ))
}
