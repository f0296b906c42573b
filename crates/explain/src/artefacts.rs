//! Factors that follow the samples' depth or a batch, and so may not be biology. Slices have a value for each sample.

use itertools::Itertools;
use polyome_cohort::Value;
use polyome_stats::rank_correlation;

use crate::associate;

/// The share of a factor's variance, in ranks, from which it is said to track something.
const TRACKING: f64 = 0.5;
/// Many small batches explain much by chance, so their test must be this clear.
const SIGNIFICANT: f64 = 1e-3;

/// The rank correlation with the samples' mean values in a view, if the factor tracks those.
pub fn level_tracked(factor: &[f64], levels: &[f64]) -> Option<f64> {
    let correlation = rank_correlation(factor.iter().copied().zip(levels.iter().copied()));
    (correlation.powi(2) > TRACKING).then_some(correlation)
}

/// The share of the factor's ranks that a column of classes or numbers explains, if the factor tracks it.
pub fn batch_tracked(factor: &[f64], batches: &[Option<Value>]) -> Option<f64> {
    let known = || {
        factor.iter().zip(batches).filter_map(|(&own, batch)| Some((own, (*batch)?))).filter(|(own, _)| !own.is_nan())
    };
    let grouped = known().filter_map(|(own, batch)| Some((batch.class()?, Value::Number(own)))).collect_vec();
    let share = match associate(&grouped).filter(|found| found.p < SIGNIFICANT) {
        Some(found) => found.statistic / (found.samples - 1) as f64,
        None => rank_correlation(known().filter_map(|(own, batch)| Some((own, batch.number()?)))).powi(2),
    };
    (share > TRACKING).then_some(share)
}
