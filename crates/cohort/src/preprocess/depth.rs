//! A sample's sequencing depth: its total over an average sample's, on the features that it has.

use itertools::Itertools;
use rayon::prelude::*;

use super::training::Training;
use crate::{Peers, Result, View};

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

#[derive(Clone, Copy, Default)]
struct Totals {
    own: f64,
    usual: f64,
    /// The greatest cell, and its feature's mean.
    greatest: (f64, f64),
}

impl Totals {
    fn of(row: &[f32], means: &[f64]) -> Self {
        Self::of_cells(row.iter().copied().zip(means.iter().copied()))
    }

    /// Each with its feature's mean.
    fn of_cells(cells: impl Iterator<Item = (f32, f64)>) -> Self {
        let mut totals = Self::default();
        for (value, mean) in cells.filter(|(value, mean)| !value.is_nan() && *mean >= 0.0) {
            let value = f64::from(value.max(0.0));
            (totals.own, totals.usual) = (totals.own + value, totals.usual + mean);
            if value > totals.greatest.0 {
                totals.greatest = (value, mean);
            }
        }
        totals
    }

    /// For each of `rows`, over all slices.
    fn of_rows(view: &View, rows: &[usize], means: &[f64], peers: &mut dyn Peers) -> Result<Vec<Self>> {
        // Zeros add only to the usual total, which is the same for every row that misses nothing.
        let usual = Self::of_cells(means.iter().map(|&mean| (0.0, mean))).usual;
        let of_row = |row: usize| match view.sparse_row(row).filter(|row| row.cells().all(|(_, cell)| !cell.is_nan())) {
            Some(row) => Self { usual, ..Self::of_cells(row.cells().map(|(feature, cell)| (cell, means[feature]))) },
            None => Self::of(&view.row(row), means),
        };
        let numbers = |&row: &usize| {
            let Self { own, usual, greatest: (value, mean) } = of_row(row);
            [own, usual, value, mean]
        };
        let mut merged = vec![Self::default(); rows.len()];
        for slice in peers.gather_slices(rows.par_iter().flat_map_iter(numbers).collect())? {
            for (totals, &[own, usual, value, mean]) in merged.iter_mut().zip(slice.as_chunks().0) {
                let greatest = if value > totals.greatest.0 { (value, mean) } else { totals.greatest };
                *totals = Self { own: totals.own + own, usual: totals.usual + usual, greatest };
            }
        }
        Ok(merged)
    }

    fn without_slip(self) -> (f64, f64) {
        let (value, mean) = self.greatest;
        let is_slip = value > self.own / 2.0 && mean < MINOR_SHARE * self.usual;
        if is_slip { (self.own - value, self.usual - mean) } else { (self.own, self.usual) }
    }
}

impl Depth {
    /// The means come from each sample's shares, so that no one cell can move them far.
    pub fn fit(training: &mut Training, excluded: &[bool]) -> Result<Self> {
        let features = excluded.len();
        let equal: Vec<_> = excluded.iter().map(|&is_excluded| if is_excluded { NOT_COUNTED } else { 1.0 }).collect();
        let totals = Totals::of_rows(training.view, training.rows, &equal, training.peers)?;
        // Until there are means, a row's plain total stands for its depth.
        training.depths = totals.iter().map(|totals| totals.own).collect();
        let share = |total: f64| move |_, cell: f32| f64::from(if cell < 0.0 { 0.0 } else { cell }) / total;
        let sums = training.sums(excluded, share, |share, _| if share.is_nan() { [0.0; 2] } else { [share, 1.0] })?;
        let own_total = totals.iter().map(|totals| totals.without_slip().0).sum();
        let total = training.peers.sum_over_replicas(vec![own_total])?[0] / training.count as f64;
        let mean = |feature: usize| {
            if excluded[feature] { NOT_COUNTED } else { total * sums[feature][0] / sums[feature][1].max(1.0) }
        };
        Ok(Self { means: (0..features).map(mean).collect(), ignores_slips: true })
    }

    pub fn of(&self, row: &[f32]) -> f64 {
        self.of_totals(Totals::of(row, &self.means))
    }

    pub fn of_rows(&self, view: &View, rows: &[usize], peers: &mut dyn Peers) -> Result<Vec<f64>> {
        Ok(Totals::of_rows(view, rows, &self.means, peers)?
            .into_iter()
            .map(|totals| self.of_totals(totals))
            .collect_vec())
    }

    fn of_totals(&self, totals: Totals) -> f64 {
        let (own, usual) = if self.ignores_slips { totals.without_slip() } else { (totals.own, totals.usual) };
        Some(own / usual).filter(|depth| (1e-12..1e12).contains(depth)).unwrap_or(1.0)
    }
}
