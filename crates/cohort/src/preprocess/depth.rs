//! A sample's sequencing depth: its total over an average sample's, on the features that it has.

use super::training::Training;

/// In place of a mean, for a feature that plays no part in the depth.
const NOT_COUNTED: f64 = -1.0;
/// A cell that holds most of a sample's total is a slip, if its feature usually holds less than this share.
const MINOR_SHARE: f64 = 0.1;

#[derive(Clone, Debug, Default)]
pub struct Depth {
    /// Each feature's count in an average sample.
    pub means: Vec<f64>,
    /// False only in models of format 1.
    pub ignores_slips: bool,
}

struct Totals {
    own: f64,
    usual: f64,
    /// The greatest cell, and its feature's mean.
    greatest: (f64, f64),
}

impl Totals {
    fn of(row: &[f32], means: &[f64]) -> Self {
        let mut totals = Self { own: 0.0, usual: 0.0, greatest: (0.0, 0.0) };
        for (&value, &mean) in row.iter().zip(means).filter(|(value, mean)| !value.is_nan() && **mean >= 0.0) {
            let value = f64::from(value.max(0.0));
            (totals.own, totals.usual) = (totals.own + value, totals.usual + mean);
            if value > totals.greatest.0 {
                totals.greatest = (value, mean);
            }
        }
        totals
    }

    fn without_slip(self) -> (f64, f64) {
        let (value, mean) = self.greatest;
        let is_slip = value > self.own / 2.0 && mean < MINOR_SHARE * self.usual;
        if is_slip { (self.own - value, self.usual - mean) } else { (self.own, self.usual) }
    }
}

impl Depth {
    /// The means come from each sample's shares, so that no one cell can move them far.
    pub fn fit<E>(training: &mut Training<E>, excluded: &[bool]) -> Result<Self, E> {
        let features = excluded.len();
        let equal: Vec<_> = excluded.iter().map(|&is_excluded| if is_excluded { NOT_COUNTED } else { 1.0 }).collect();
        let sums = training.sums(2 * features + 1, |sums, row, _| {
            let totals = Totals::of(row, &equal);
            let (shares, rest) = sums.split_at_mut(features);
            for (&value, share, count) in itertools::izip!(row, shares, &mut *rest) {
                if !value.is_nan() && totals.own > 0.0 {
                    *share += f64::from(value.max(0.0)) / totals.own;
                    *count += 1.0;
                }
            }
            rest[features] += totals.without_slip().0;
        })?;
        let total = sums[2 * features] / training.count as f64;
        let mean = |feature: usize| {
            if excluded[feature] { NOT_COUNTED } else { total * sums[feature] / sums[features + feature].max(1.0) }
        };
        Ok(Self { means: (0..features).map(mean).collect(), ignores_slips: true })
    }

    pub fn of(&self, row: &[f32]) -> f64 {
        let totals = Totals::of(row, &self.means);
        let (own, usual) = if self.ignores_slips { totals.without_slip() } else { (totals.own, totals.usual) };
        Some(own / usual).filter(|depth| (1e-12..1e12).contains(depth)).unwrap_or(1.0)
    }
}
