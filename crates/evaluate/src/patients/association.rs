//! Whether groups of samples differ in a clinical column: the chi-squared, Kruskal-Wallis and log-rank tests.

use itertools::Itertools;
use polyome_cohort::{Survival, Value};
use statrs::distribution::{ChiSquared, ContinuousCDF};
use tch::Tensor;

pub struct Association {
    pub test: &'static str,
    pub samples: usize,
    pub statistic: f64,
    pub p: f64,
}

/// From each sample's group and value. `None` if the groups or the values do not vary.
pub fn associate(samples: &[(usize, Value)]) -> Option<Association> {
    fn typed<T>(samples: &[(usize, Value)], take: impl Fn(Value) -> Option<T>) -> Vec<(usize, T)> {
        samples.iter().filter_map(|&(group, value)| Some((group, take(value)?))).collect()
    }
    let groups = samples.iter().map(|sample| sample.0).unique().count();
    let (test, (statistic, freedom)) = match samples.first()?.1 {
        Value::Class(_) => ("chi-squared", chi_squared(&typed(samples, Value::class))),
        Value::Number(_) => ("Kruskal-Wallis", (kruskal_wallis(typed(samples, Value::number)), groups - 1)),
        Value::Survival(_) => ("log-rank", log_rank(typed(samples, Value::survival))),
    };
    let p = ChiSquared::new(freedom as f64).ok().filter(|_| statistic.is_finite())?.sf(statistic.max(0.0));
    Some(Association { test, samples: samples.len(), statistic, p })
}

fn chi_squared(pairs: &[(usize, usize)]) -> (f64, usize) {
    let (rows, columns) = (pairs.iter().counts_by(|pair| pair.0), pairs.iter().counts_by(|pair| pair.1));
    let cells = pairs.iter().counts().into_iter().sorted();
    let ratio: f64 =
        cells.map(|((row, column), count)| (count as f64).powi(2) / (rows[row] * columns[column]) as f64).sum();
    (pairs.len() as f64 * (ratio - 1.0), (rows.len() - 1) * (columns.len() - 1))
}

/// Less their mean. Ties share a rank.
fn centred_ranks(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let sorted = values.clone().sorted_by(f64::total_cmp).collect_vec();
    let ends =
        |value: f64| sorted.partition_point(|&other| other < value) + sorted.partition_point(|&other| other <= value);
    values.map(|value| (ends(value) as f64 - sorted.len() as f64) / 2.0).collect()
}

fn kruskal_wallis(samples: Vec<(usize, f64)>) -> f64 {
    let ranks = centred_ranks(samples.iter().map(|sample| sample.1));
    let total: f64 = ranks.iter().map(|rank| rank * rank).sum();
    let groups = samples
        .iter()
        .map(|sample| sample.0)
        .zip(ranks)
        .into_group_map()
        .into_iter()
        .sorted_by_key(|(group, _)| *group);
    (samples.len() - 1) as f64
        * groups.map(|(_, ranks)| ranks.iter().sum::<f64>().powi(2) / ranks.len() as f64).sum::<f64>()
        / total
}

/// Spearman's, over the pairs without a NaN.
pub fn rank_correlation(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (x, y): (Vec<_>, Vec<_>) = pairs.filter(|(x, y)| !x.is_nan() && !y.is_nan()).unzip();
    let [x, y] = [x, y].map(|values| centred_ranks(values.iter().copied()));
    let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    inner(&x, &y) / (inner(&x, &x) * inner(&y, &y)).sqrt()
}

/// Benjamini and Hochberg's q-values, for p-values that ascend.
pub fn adjust_for_many(p_values: &[f64]) -> Vec<f64> {
    let mut adjusted = (1..).zip(p_values).map(|(rank, p)| p * p_values.len() as f64 / f64::from(rank)).collect_vec();
    (1..adjusted.len()).rev().for_each(|index| adjusted[index - 1] = adjusted[index - 1].min(adjusted[index]));
    adjusted
}

fn log_rank(mut samples: Vec<(usize, Survival)>) -> (f64, usize) {
    samples.sort_by(|a, b| b.1.time.total_cmp(&a.1.time));
    let groups = samples.iter().map(|sample| sample.0 + 1).max().unwrap_or(0);
    let (mut at_risk, mut excess, mut covariance) =
        (vec![0.0; groups], vec![0.0; groups], vec![vec![0.0; groups]; groups]);
    for tied in samples.chunk_by(|a, b| a.1.time == b.1.time) {
        for (group, known) in tied {
            at_risk[*group] += 1.0;
            excess[*group] += f64::from(known.event);
        }
        let (all, events) = (at_risk.iter().sum::<f64>(), tied.iter().filter(|(_, known)| known.event).count() as f64);
        let variance = events * (all - events) / (all - 1.0).max(1.0);
        for (a, share) in at_risk.iter().map(|count| count / all).enumerate() {
            excess[a] -= events * share;
            (0..groups).for_each(|b| covariance[a][b] += variance * share * (f64::from(a == b) - at_risk[b] / all));
        }
    }
    let (excess, covariance) = (Tensor::from_slice(&excess), Tensor::from_slice2(&covariance));
    let inverse = covariance.pinverse(1e-10);
    (
        excess.dot(&inverse.mv(&excess)).double_value(&[]),
        inverse.mm(&covariance).trace().double_value(&[]).round() as usize,
    )
}

/// The share without an event, from time 0 and after each time that has one, to the end of follow-up.
pub fn kaplan_meier(samples: impl IntoIterator<Item = Survival>) -> Vec<(f64, f64)> {
    let samples = samples.into_iter().sorted_by(|a, b| a.time.total_cmp(&b.time)).collect_vec();
    let (mut at_risk, mut share, mut curve) = (samples.len(), 1.0, vec![(0.0, 1.0)]);
    for tied in samples.chunk_by(|a, b| a.time == b.time) {
        let events = tied.iter().filter(|known| known.event).count();
        share *= 1.0 - events as f64 / at_risk as f64;
        at_risk -= tied.len();
        curve.extend((events > 0 || at_risk == 0).then_some((tied[0].time, share)));
    }
    curve
}

/// Of two labellings of the same samples: 1 if they agree, and near 0 by chance.
pub fn adjusted_rand(labels: &[(usize, usize)]) -> f64 {
    fn pairs<T: std::hash::Hash + Eq>(keys: impl Iterator<Item = T>) -> f64 {
        keys.counts().values().map(|count| count * (count - 1) / 2).sum::<usize>() as f64
    }
    let (ours, theirs) = (pairs(labels.iter().map(|pair| pair.0)), pairs(labels.iter().map(|pair| pair.1)));
    let expected = ours * theirs / pairs(labels.iter().map(|_| ()));
    Some((pairs(labels.iter()) - expected) / ((ours + theirs) / 2.0 - expected))
        .filter(|index| index.is_finite())
        .unwrap_or(1.0)
}
