//! Each method's scores over the folds, with intervals, and what they allow one to say.
//!
//! Folds share training rows, so their scores are not independent. The intervals are Nadeau and Bengio's corrected
//! t intervals, whose variance is the folds' times `1 / folds + test rows / training rows`.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{CrossValidation, Fold, FoldResult, Method};
use crate::{Scores, main_score, scores::mean};

const RECONSTRUCTION: &str = "reconstruction_error";

/// A mean with its 95% interval, which is NaN if only one fold has the score.
#[derive(Clone, Copy, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

pub struct MethodRow {
    pub method: Method,
    /// For each fold.
    pub by_fold: Vec<Scores>,
    pub scores: BTreeMap<&'static str, Interval>,
    /// The scores of [`Method::reference`] less this method's, fold by fold.
    pub differences: BTreeMap<&'static str, Interval>,
}

/// For one target.
pub struct Comparison {
    pub target: String,
    pub main_score: &'static str,
    chance: f64,
    pub rows: Vec<MethodRow>,
}

impl Interval {
    fn of(values: &[f64], test_ratio: f64) -> Self {
        let (count, centre) = (values.len() as f64, mean(values.iter().copied()));
        let variance = values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (count - 1.0);
        let quantile = StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
        let reach = quantile * (variance * (count.recip() + test_ratio)).sqrt();
        Self { mean: centre, low: centre - reach, high: centre + reach }
    }

    /// The first of these if the interval lies above `value`, the last if below, else the middle one.
    fn word(self, value: f64, [above, around, below]: [&str; 3]) -> &str {
        if self.low > value {
            above
        } else if self.high < value {
            below
        } else {
            around
        }
    }
}

impl std::fmt::Display for Interval {
    /// Of a difference. A small one gets the digits that it needs.
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let digits = if self.low.abs().max(self.high.abs()) < 0.005 { 4 } else { 3 };
        formatter.pad(&format!("{:+.digits$} [{:+.digits$}, {:+.digits$}]", self.mean, self.low, self.high))
    }
}

impl Comparison {
    /// For each target. `results` are those of each of the `folds`.
    pub fn all(validation: &CrossValidation, folds: &[Fold], results: &[Vec<FoldResult>]) -> Vec<Self> {
        let test_ratio = mean(folds.iter().map(|fold| fold.test.len() as f64 / fold.training.len() as f64));
        let summarise = |by_fold: &[Scores]| {
            let by_score = by_fold.iter().flatten().map(|(&score, &value)| (score, value)).into_group_map();
            by_score.into_iter().map(|(score, values)| (score, Interval::of(&values, test_ratio))).collect()
        };
        let compare = |(target, column): (usize, &polyome_cohort::Column)| {
            let score_method = |(index, FoldResult { method, .. }): (usize, &FoldResult)| {
                let truth = &validation.task_of(method).targets[target].values;
                let score_fold = |(fold, results): (&Fold, &Vec<FoldResult>)| {
                    let FoldResult { predicted, reconstruction, .. } = &results[index];
                    let (predicted, truth) =
                        predicted[target].labelled(fold.test.iter().map(|&sample| truth[sample as usize]));
                    predicted
                        .scores(&truth)
                        .into_iter()
                        .chain(reconstruction.map(|error| (RECONSTRUCTION, error)))
                        .collect()
                };
                (method.clone(), folds.iter().zip(results).map(score_fold).collect::<Vec<Scores>>())
            };
            let all = results[0].iter().enumerate().map(score_method).collect_vec();
            let row = |(method, by_fold): &(Method, Vec<Scores>)| {
                let paired = all
                    .iter()
                    .filter(|(other, _)| method.reference().as_ref() == Some(other))
                    .flat_map(|(_, theirs)| theirs.iter().zip(by_fold));
                let less = |(theirs, ours): (&Scores, &Scores)| {
                    theirs.iter().filter_map(|(&score, value)| Some((score, value - ours.get(score)?))).collect()
                };
                let differences = summarise(&paired.map(less).collect_vec());
                MethodRow { method: method.clone(), by_fold: by_fold.clone(), scores: summarise(by_fold), differences }
            };
            let (main_score, chance) = main_score(&column.form);
            Self { target: column.name.clone(), main_score, chance, rows: all.iter().map(row).collect() }
        };
        validation.task.targets.iter().enumerate().map(compare).collect()
    }

    /// Plain sentences, the most important first.
    pub fn verdicts(&self) -> Vec<String> {
        let Self { target, main_score: score, chance, .. } = self;
        let verdict = |row: &MethodRow| {
            let own = row.scores.get(score)?;
            let level = || format!("{score} {:.3} [{:.3}, {:.3}]", own.mean, own.low, own.high);
            let lead = || row.differences.get(score).map(|&lead| (lead, format!("{score} {lead}")));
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
                Method::Without(term) => control_verdict(&format!("The {} term", term.replace('_', "-")), row, score)?,
                Method::Rewired => control_verdict("Against a rewired one, the network", row, score)?,
                _ => return None,
            })
        };
        self.rows.iter().filter_map(verdict).collect()
    }
}

fn control_verdict(subject: &str, row: &MethodRow, score: &str) -> Option<String> {
    let (lead, error) = (row.differences.get(score)?, row.differences.get(RECONSTRUCTION)?);
    let (helps, unclear, harms) = ("helps", "makes no clear difference to", "harms");
    Some(format!(
        "{subject} {} prediction ({score} {lead}) and {} reconstruction (error {error}).",
        lead.word(0.0, [helps, unclear, harms]),
        error.word(0.0, [harms, unclear, helps])
    ))
}

#[test]
fn the_interval_allows_for_shared_training_rows() {
    let interval = Interval::of(&[0.1, 0.2, 0.3, 0.4, 0.5], 0.25);
    assert!((interval.high - 0.3 - 2.776445 * (0.025_f64 * 0.45).sqrt()).abs() < 1e-6);
    assert_eq!(interval.word(0.0, ["above", "around", "below"]), "above");
    assert_eq!(Interval::of(&[0.4], 0.25).word(0.0, ["above", "around", "below"]), "around");
}
