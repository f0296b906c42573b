//! How well two rankings, or two labellings, agree.

use itertools::Itertools;

/// Less their mean. Ties share a rank.
pub(crate) fn centred_ranks(values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let sorted = values.clone().sorted_by(f64::total_cmp).collect_vec();
    let ends =
        |value: f64| sorted.partition_point(|&other| other < value) + sorted.partition_point(|&other| other <= value);
    values.map(|value| (ends(value) as f64 - sorted.len() as f64) / 2.0).collect()
}

/// Spearman's, over the pairs without a NaN.
pub fn rank_correlation(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (x, y): (Vec<_>, Vec<_>) = pairs.filter(|(x, y)| !x.is_nan() && !y.is_nan()).unzip();
    let [x, y] = [x, y].map(|values| centred_ranks(values.iter().copied()));
    let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    inner(&x, &y) / (inner(&x, &x) * inner(&y, &y)).sqrt()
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
