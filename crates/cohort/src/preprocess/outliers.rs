//! Which cells are outliers.
//!
//! A sparse feature's few non-zero cells are far from the rest of it, yet they are its whole signal. So a cell is judged
//! by its own feature and also by the view: it is an outlier only if the view's other cells do not go so far either.

use itertools::Itertools;

use super::{
    CLIP,
    training::{quantile, quantile_below_top},
};

/// A normal variable's distance from its median is under this for 95% of its values.
const NORMAL_95: f64 = 1.96;
/// In units of [`ViewShape::range`]: the most that is believed of any feature, and the least spread of a dense one.
const BELIEVED: f64 = 4.0;
const DENSE: f64 = 0.05;
/// Features are in different units if the upper quartile of their spreads is this many times the lower.
const MIXED_UNITS: f64 = 10.0;

/// Where most of a feature's values are.
#[derive(Clone, Copy)]
pub struct Bulk {
    pub median: f64,
    /// Estimates the standard deviation. It is NaN if there are no values.
    spread: f64,
}

/// The cells of a feature that count in its moments.
#[derive(Clone, Copy)]
pub struct Window {
    pub middle: f64,
    pub reach: f64,
    /// Whether a cell beyond the reach counts as at it, rather than not at all.
    pub keeps_outliers: bool,
}

pub struct ViewShape {
    /// How far from its feature's median a cell commonly goes; 0 if the features have no unit in common.
    range: f64,
    /// Whether most cells are at their feature's median, and the others at like distances from it.
    pub is_sparse: bool,
}

impl Bulk {
    pub fn of(values: &mut [f64]) -> Self {
        let median = if values.is_empty() { 0.0 } else { quantile(values, 0.5) };
        values.iter_mut().for_each(|value| *value = (*value - median).abs());
        let ignored = (values.len() / 10).min(2);
        Self { median, spread: quantile_below_top(values, 0.95, ignored) / NORMAL_95 }
    }
}

impl ViewShape {
    /// From some features' values.
    pub fn of(mut columns: Vec<Vec<f64>>) -> Self {
        let mut cells = 0;
        let mut distances = Vec::new();
        let mut typical = Vec::new();
        let mut continuous = Vec::new();
        for column in &mut columns {
            column.sort_unstable_by(f64::total_cmp);
            let is_continuous = 2 * column.iter().dedup().count() > column.len();
            let spread = Bulk::of(column).spread;
            let mut apart = column.iter().copied().filter(|&distance| distance > 0.0).collect_vec();
            if !apart.is_empty() {
                cells += column.len();
                typical.push(quantile(&mut apart, 0.5));
                continuous.extend(is_continuous.then_some(spread));
                distances.append(&mut apart);
            }
        }
        let ignored = (distances.len() / 20).min(5);
        let range = quantile_below_top(&mut distances, 0.99, ignored);
        let is_mixed = quantile(&mut continuous, 0.75) > MIXED_UNITS * quantile(&mut continuous, 0.25);
        let is_even = quantile(&mut typical, 0.5) >= range / MIXED_UNITS;
        Self {
            range: if is_mixed || range.is_nan() { 0.0 } else { range },
            is_sparse: 2 * distances.len() < cells && is_even && !is_mixed,
        }
    }

    pub fn window(&self, Bulk { median, spread }: Bulk) -> Window {
        let is_dense = spread > DENSE * self.range;
        let reach = match () {
            () if is_dense => self.range.max(CLIP * spread),
            () if spread.is_nan() || self.range == 0.0 => f64::INFINITY,
            () => self.believed(),
        };
        Window { middle: median, reach, keeps_outliers: !is_dense }
    }

    /// A distance from a feature's centre that is no outlier, however little that feature varies.
    pub fn believed(&self) -> f64 {
        BELIEVED * self.range
    }
}
