//! Metrics of class probabilities, defined as in scikit-learn.

use itertools::Itertools;

use crate::{Metrics, mean};

/// A certain and wrong prediction costs this much probability, not infinitely many nats.
const LEAST_PROBABILITY: f64 = f64::EPSILON;

/// A point of a calibration curve stands for at least this many samples.
const CALIBRATION_SAMPLES: usize = 20;
const CALIBRATION_POINTS: usize = 10;

/// The first of the most probable classes.
pub fn likeliest(probabilities: &[f64]) -> usize {
    probabilities.iter().position_min_by(|a, b| b.total_cmp(a)).unwrap_or_default()
}

/// A true class past the end of the probabilities is one that the model has never seen.
/// With two classes the second is the positive one; with more, `auc` and `average_precision` are means over
/// each class against the rest. Both are left out if all samples have one class.
pub fn class_metrics(probabilities: &[Vec<f64>], truth: &[usize]) -> Metrics {
    let Some(classes) = probabilities.first().map(Vec::len) else { return Metrics::new() };
    let predicted = probabilities.iter().map(|row| likeliest(row)).collect_vec();
    let pairs = || predicted.iter().zip(truth);
    let f1 = |class: &usize| {
        let hits = pairs().filter(|pair| *pair == (class, class)).count();
        2.0 * hits as f64 / predicted.iter().chain(truth).filter(|other| *other == class).count() as f64
    };
    let surprise = |(row, &class): (&Vec<f64>, &usize)| -row.get(class).map_or(0.0, |p| *p).max(LEAST_PROBABILITY).ln();
    let ranking =
        |class: usize| Ranking::of(probabilities.iter().zip(truth).map(|(row, &own)| (row[class], own == class)));
    let rankings = (usize::from(classes == 2)..classes).filter_map(ranking).collect_vec();
    let metrics = [
        ("accuracy", mean(pairs().map(|(a, b)| f64::from(a == b)))),
        ("macro_f1", mean(predicted.iter().chain(truth).sorted().dedup().map(f1))),
        ("log_loss", mean(probabilities.iter().zip(truth).map(surprise))),
        ("auc", mean(rankings.iter().map(|ranking| ranking.auc))),
        ("average_precision", mean(rankings.iter().map(|ranking| ranking.average_precision))),
    ];
    metrics.into_iter().filter(|(_, value)| !value.is_nan()).collect()
}

pub struct Ranking {
    pub auc: f64,
    pub average_precision: f64,
    /// At each threshold from the highest, how many positive and negative samples pass.
    pub passing: Vec<(f64, f64)>,
}

impl Ranking {
    /// From each sample's score and whether it is positive. Tied scores pass a threshold together.
    pub fn of(samples: impl Iterator<Item = (f64, bool)>) -> Option<Self> {
        let samples = samples.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect_vec();
        let (mut positives, mut negatives, mut area, mut precision) = (0.0, 0.0, 0.0, 0.0);
        let mut passing = Vec::new();
        for tied in samples.chunk_by(|a, b| a.0 == b.0) {
            let new_positives = tied.iter().filter(|(_, positive)| *positive).count() as f64;
            let new_negatives = tied.len() as f64 - new_positives;
            area += new_negatives * (positives + new_positives / 2.0);
            (positives, negatives) = (positives + new_positives, negatives + new_negatives);
            precision += new_positives * positives / (positives + negatives);
            passing.push((positives, negatives));
        }
        (positives * negatives > 0.0).then(|| Self {
            auc: area / (positives * negatives),
            average_precision: precision / positives,
            passing,
        })
    }
}

/// Mean predicted probabilities against observed shares.
/// `samples` ascend by probability. A point ends once it has enough samples and the next tenth of the scale begins.
pub fn calibration_curve(samples: &[(f64, bool)]) -> Vec<(f64, f64)> {
    let tenth = |sample: &(f64, bool)| (sample.0 * CALIBRATION_POINTS as f64) as usize;
    let mut bins: Vec<Vec<(f64, bool)>> = Vec::new();
    let mut left = samples.len();
    for run in samples.chunk_by(|a, b| tenth(a) == tenth(b)) {
        match bins.last_mut() {
            Some(last) if last.len() < CALIBRATION_SAMPLES || left < CALIBRATION_SAMPLES / 2 => last.extend(run),
            _ => bins.push(run.to_vec()),
        }
        left -= run.len();
    }
    let point = |bin: &Vec<(f64, bool)>| {
        (mean(bin.iter().map(|sample| sample.0)), mean(bin.iter().map(|sample| sample.1.into())))
    };
    bins.iter().map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_scores_count_half() {
        let probabilities = [0.8, 0.6, 0.6, 0.6, 0.1].map(|positive| vec![1.0 - positive, positive]);
        let metrics = class_metrics(&probabilities, &[1, 1, 0, 1, 0]);
        let log_loss = -(0.8_f64 * 0.6 * 0.4 * 0.6 * 0.9).ln() / 5.0;
        let expected = [
            ("accuracy", 0.8),
            ("auc", 5.0 / 6.0),
            ("average_precision", 2.5 / 3.0),
            ("log_loss", log_loss),
            ("macro_f1", (6.0 / 7.0 + 2.0 / 3.0) / 2.0),
        ];
        expected.iter().for_each(|(name, value)| assert!((metrics[name] - value).abs() < 1e-12, "{name}"));
    }

    #[test]
    fn an_unseen_class_is_wrong_and_one_class_has_no_ranking() {
        let probabilities = [vec![0.7, 0.3], vec![0.6, 0.4]];
        assert_eq!(class_metrics(&probabilities, &[0, 2])["accuracy"], 0.5);
        assert!(!class_metrics(&probabilities, &[0, 0]).contains_key("auc"));
    }
}
