//! Whether groups of samples differ: the chi-squared, Kruskal-Wallis and log-rank tests.

use itertools::Itertools;
use polyome_cohort::Survival;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::agreement::centred_ranks;

/// The chance of a statistic this great, if it and its degrees of freedom allow a test.
pub fn chi_squared_p(statistic: f64, freedom: usize) -> Option<f64> {
    Some(ChiSquared::new(freedom as f64).ok().filter(|_| statistic.is_finite())?.sf(statistic.max(0.0)))
}

/// From each sample's group and class: the statistic and its degrees of freedom.
pub fn chi_squared(pairs: &[(usize, usize)]) -> (f64, usize) {
    let (rows, columns) = (pairs.iter().counts_by(|pair| pair.0), pairs.iter().counts_by(|pair| pair.1));
    let cells = pairs.iter().counts().into_iter().sorted();
    let ratio: f64 =
        cells.map(|((row, column), count)| (count as f64).powi(2) / (rows[row] * columns[column]) as f64).sum();
    (pairs.len() as f64 * (ratio - 1.0), (rows.len() - 1) * (columns.len() - 1))
}

/// From each sample's group and value: the statistic, with one degree of freedom fewer than the groups.
pub fn kruskal_wallis(samples: Vec<(usize, f64)>) -> f64 {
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

/// Benjamini and Hochberg's q-values, for p-values that ascend.
pub fn benjamini_hochberg(p_values: &[f64]) -> Vec<f64> {
    let mut adjusted = (1..).zip(p_values).map(|(rank, p)| p * p_values.len() as f64 / f64::from(rank)).collect_vec();
    (1..adjusted.len()).rev().for_each(|index| adjusted[index - 1] = adjusted[index - 1].min(adjusted[index]));
    adjusted
}

/// Each group's events beyond those expected, and their covariance. The statistic is the quadratic form of the two.
pub struct LogRank {
    pub excess: Vec<f64>,
    pub covariance: Vec<Vec<f64>>,
}

impl LogRank {
    /// From each sample's group and follow-up.
    pub fn of(mut samples: Vec<(usize, Survival)>) -> Self {
        samples.sort_by(|a, b| b.1.time.total_cmp(&a.1.time));
        let groups = samples.iter().map(|sample| sample.0 + 1).max().unwrap_or(0);
        let mut at_risk = vec![0.0; groups];
        let mut excess = vec![0.0; groups];
        let mut covariance = vec![vec![0.0; groups]; groups];
        for tied in samples.chunk_by(|a, b| a.1.time == b.1.time) {
            for (group, known) in tied {
                at_risk[*group] += 1.0;
                excess[*group] += f64::from(known.event);
            }
            let all = at_risk.iter().sum::<f64>();
            let events = tied.iter().filter(|(_, known)| known.event).count() as f64;
            let variance = events * (all - events) / (all - 1.0).max(1.0);
            for (a, share) in at_risk.iter().map(|count| count / all).enumerate() {
                excess[a] -= events * share;
                (0..groups).for_each(|b| covariance[a][b] += variance * share * (f64::from(a == b) - at_risk[b] / all));
            }
        }
        Self { excess, covariance }
    }
}
