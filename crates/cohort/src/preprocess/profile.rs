//! What kind of measurement a view holds, judged from a sample of its cells.
//!
//! Every rule rests on shares and quantiles, so that neither a few odd cells nor one odd feature can decide.

use itertools::Itertools;

use super::training::{quantile, quantile_below_top};
use crate::{Transform, Zeros};

/// No logarithm, percentage, genotype or copy number is above this.
const LARGE: f64 = 100.0;
/// Nor is a genotype above this, while shallow counts are.
const MODERATE: f64 = 4.0;
/// At least this share of counts is below this size. Above it, rounding makes any measurement whole.
const SMALL_SHARE: f64 = 0.05;
const SMALL_COUNT: f64 = 10_000.0;
/// Estimated counts are fractional only where reads were ambiguous.
const LEAST_WHOLE: f64 = 1.0 / 3.0;
/// A share of the cells that may be codes or slips.
const STRAY: f64 = 0.01;
/// With fewer features, or fewer counts, a sample's total is signal or chance rather than sequencing depth.
const LEAST_COUNTED_FEATURES: usize = 50;
const LEAST_TOTAL: f64 = 100.0;
/// Skewness by the quantiles 5%, 50% and 95%. A log-normal feature whose values vary by a factor of 1.7 has this.
const SKEWED: f64 = 0.4;
/// For the non-zero cells of sparse features, which are the tail of a distribution even after a logarithm.
const SKEWED_TAIL: f64 = 0.6;
/// To judge skewness, a feature needs this many different values, and the view this many cells.
const LEAST_DISTINCT: usize = 8;
const LEAST_CELLS: usize = 100;
/// A view of intensities has more different values than this.
const LEAST_LEVELS: usize = 30;

/// Counts of the cells that show what a view cannot be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub non_zero: f64,
    pub negative: f64,
    /// Positive and under [`SMALL_COUNT`].
    pub small: f64,
    /// Of those.
    pub whole: f64,
}

pub struct Profile {
    /// Each feature's values, ascending.
    columns: Vec<Vec<f64>>,
    /// In the view, of which `columns` may be a part.
    features: usize,
    positives: Vec<f64>,
    pub tally: Tally,
}

impl Tally {
    pub fn with(mut self, value: f64) -> Self {
        let is_small = value > 0.0 && value < SMALL_COUNT;
        self.non_zero += f64::from(value.abs() > 0.0);
        self.negative += f64::from(value < 0.0);
        self.small += f64::from(is_small);
        self.whole += f64::from(is_small && f64::from(value as i32) == value);
        self
    }

    pub fn merged(self, other: Self) -> Self {
        Self {
            non_zero: self.non_zero + other.non_zero,
            negative: self.negative + other.negative,
            small: self.small + other.small,
            whole: self.whole + other.whole,
        }
    }

    pub fn has_negatives(&self) -> bool {
        self.negative > STRAY * self.non_zero
    }

    pub fn could_be_counts(&self) -> bool {
        !self.has_negatives() && self.small > SMALL_SHARE * self.non_zero && self.whole >= LEAST_WHOLE * self.small
    }
}

impl Profile {
    pub fn new(mut columns: Vec<Vec<f64>>, features: usize) -> Self {
        columns.iter_mut().for_each(|column| column.sort_unstable_by(f64::total_cmp));
        // One or two features of another kind, such as an age or a total, do not speak for the view.
        let sum = |column: &Vec<f64>| column.iter().sum::<f64>();
        let negatives = |column: &Vec<f64>| column.partition_point(|&value| value < 0.0);
        for _ in 0..(columns.len() / 20).min(2) {
            columns.iter().position_max_by(|a, b| sum(a).total_cmp(&sum(b))).map(|odd| columns.remove(odd));
            let most_negative = columns.iter().position_max_by_key(|column| negatives(column));
            most_negative.filter(|&odd| negatives(&columns[odd]) > 0).map(|odd| columns.remove(odd));
        }
        let cells = || columns.iter().flatten().copied();
        let tally = cells().fold(Tally::default(), Tally::with);
        let positives = cells().filter(|&v| v > 0.0).collect();
        Self { columns, features, positives, tally }
    }

    /// A mass spectrometer's software writes 0 for what it did not quantify, far below all that it did.
    pub fn zeros(&mut self) -> Zeros {
        let [low, high] = [STRAY, 1.0 - STRAY].map(|share| quantile(&mut self.positives, share));
        let are_logarithms = low >= 10.0 && high < (3.0 * low).min(LARGE);
        // Doses or codes such as 0, 100 and 200 are no intensities.
        let are_continuous = self.positives.iter().map(|value| value.to_bits()).unique().nth(LEAST_LEVELS).is_some();
        let is_far = (low >= LARGE || are_logarithms) && are_continuous;
        // Normalised counts of single cells are also far from zero, but nearly all of them are zero.
        let is_dense = self.tally.non_zero > 0.15 * self.cells() as f64;
        // Counts that reach zero pass through the small numbers on the way.
        let has_gap = self.tally.non_zero < (1.0 - STRAY) * self.cells() as f64 || !self.tally.could_be_counts();
        // Intensities without any zero here may still have some in other samples.
        let is_possible = self.tally.non_zero < self.cells() as f64 || low >= SMALL_COUNT;
        if is_far && is_dense && has_gap && is_possible && !self.tally.has_negatives() {
            Zeros::Missing
        } else {
            Zeros::Measured
        }
    }

    pub fn transform(mut self, zeros: Zeros) -> Transform {
        if zeros == Zeros::Missing {
            self.columns.iter_mut().for_each(|column| column.retain(|&value| value != 0.0));
        }
        let reach = self.reach();
        let is_skewed = self.is_skewed();
        let [low, high] = [STRAY, 1.0 - STRAY].map(|share| quantile(&mut self.positives, share));
        let (mean, variation) = self.mean_and_variation(high);
        let are_counts = self.tally.could_be_counts()
            && zeros == Zeros::Measured
            && self.features >= LEAST_COUNTED_FEATURES
            && (reach > LARGE || (reach > MODERATE && variation > 1.5));
        let are_intensities =
            reach > LARGE && (variation > 1.0 || is_skewed || zeros == Zeros::Missing && low >= LARGE);
        // Methylation's values crowd towards 0 and 1, and their distances mean more than their ranks.
        let are_proportions = high > 0.5 && reach <= 1.0;
        match () {
            () if self.tally.has_negatives() && is_skewed => Transform::Rank,
            () if self.tally.has_negatives() => Transform::None,
            () if are_counts && mean * self.features as f64 >= LEAST_TOTAL => Transform::Counts,
            () if are_counts || are_intensities => Transform::Log,
            () if is_skewed && !are_proportions => Transform::Rank,
            () => Transform::None,
        }
    }

    fn cells(&self) -> usize {
        self.columns.iter().map(Vec::len).sum()
    }

    /// How high the highest features commonly go.
    fn reach(&self) -> f64 {
        let high_value = |column: &Vec<f64>| {
            let mut positives = column[column.partition_point(|&value| value <= 0.0)..].to_vec();
            if positives.len() < 2 { 0.0 } else { quantile_below_top(&mut positives, 0.9, 1) }
        };
        quantile(&mut self.columns.iter().map(high_value).collect_vec(), 1.0 - STRAY)
    }

    /// Of all cells together, with none above `ceiling`. A long right tail makes the coefficient of variation large.
    fn mean_and_variation(&self, ceiling: f64) -> (f64, f64) {
        let cells = self.columns.iter().flatten().map(|value| value.min(ceiling).max(0.0));
        let (sum, squares) = cells.fold((0.0, 0.0), |(sum, squares), value| (sum + value, squares + value * value));
        let mean = sum / self.cells() as f64;
        (mean, (squares / self.cells() as f64 / (mean * mean) - 1.0).sqrt())
    }

    /// Whether the typical feature has one long tail.
    fn is_skewed(&self) -> bool {
        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        for column in self.columns.iter().filter(|column| !column.is_empty()) {
            let median = column[column.len() / 2];
            let others = column.iter().copied().filter(|&value| value != median).collect_vec();
            if 2 * others.len() >= column.len() {
                dense.extend(skewness(column.clone()));
            } else {
                sparse.extend(skewness(others));
            }
        }
        let (mut votes, least) = if 3 * dense.len() >= sparse.len() { (dense, SKEWED) } else { (sparse, SKEWED_TAIL) };
        // Where nearly all features are codes or calls, the few others do not speak for the view.
        let is_judged = self.cells() >= LEAST_CELLS && 10 * votes.len() >= self.columns.len();
        is_judged && quantile(&mut votes, 0.5).abs() > least
    }
}

/// From -1 to 1, for `values` that ascend.
fn skewness(mut values: Vec<f64>) -> Option<f64> {
    if values.iter().dedup().count() < LEAST_DISTINCT {
        return None;
    }
    let [low, median, high] = [0.05, 0.5, 0.95].map(|share| quantile(&mut values, share));
    Some((high + low - 2.0 * median) / (high - low))
}
