//! The training rows of all replicas. They are reached only through sums, so every replica gets the same statistics.

use itertools::Itertools;
use rayon::prelude::*;

use crate::{View, seed::Seed};

/// The rows are summed in this many parts whatever the threads, so that the rounding is always the same.
const PARTS: usize = 8;
/// The most rows that [`Training::columns`] gives.
pub const MOST_DRAWN: usize = 1000;
const BLOCK_CELLS: usize = 1 << 20;
const TILE_FEATURES: usize = 32;

/// Adds the other replicas' numbers to ours.
pub type Total<'a, E> = &'a mut dyn FnMut(Vec<f64>) -> Result<Vec<f64>, E>;

pub struct Training<'a, E> {
    pub view: &'a View,
    /// Of all replicas.
    pub count: usize,
    rows: &'a [usize],
    /// Our rows among the first of a fixed random order of all, each with its place in that order.
    drawn: Vec<(usize, usize)>,
    total: Total<'a, E>,
}

impl<'a, E> Training<'a, E> {
    pub fn new(view: &'a View, rows: &'a [usize], total: Total<'a, E>) -> Result<Self, E> {
        let ours = rows.iter().map(|&row| view.samples[row] as usize).collect_vec();
        let bound = total(vec![ours.iter().max().map_or(0.0, |&last| last as f64 + 1.0)])?[0];
        let mut is_training = vec![0.0; (bound as usize).max(1)];
        ours.iter().for_each(|&sample| is_training[sample] = 1.0);
        let all = total(is_training)?.into_iter().positions(|flag| flag > 0.0).collect_vec();

        let order = (0..all.len()).k_smallest_by_key(MOST_DRAWN, |&index| Seed(0).numbered(index as u64).0);
        let own_row = |(place, index): (usize, usize)| Some((place, rows[ours.binary_search(&all[index]).ok()?]));
        Ok(Self { view, count: all.len(), rows, drawn: order.enumerate().filter_map(own_row).collect(), total })
    }

    /// `add` is given `width` running sums, a row, and room to work in.
    pub fn sums(
        &mut self,
        width: usize,
        add: impl Fn(&mut [f64], &[f32], &mut Vec<f64>) + Sync,
    ) -> Result<Vec<f64>, E> {
        let view = self.view;
        let sum_part = |rows: &[usize]| {
            let mut sums = vec![0.0; width];
            let mut room = Vec::new();
            rows.iter().for_each(|&row| add(&mut sums, &view.row(row), &mut room));
            sums
        };
        let parts: Vec<_> = self.rows.par_chunks(self.rows.len().div_ceil(PARTS).max(1)).map(sum_part).collect();
        (self.total)((0..width).map(|index| parts.iter().map(|part| part[index]).sum()).collect())
    }

    /// What `describe` makes of each feature's observed values in a random sample of the rows.
    /// `reader` is given a row, and returns what turns a feature's cell in it into a value.
    pub fn columns<T: Send, Read: Fn(usize, f32) -> f64 + Sync>(
        &mut self,
        features: &[usize],
        most_rows: usize,
        reader: impl Fn(&[f32]) -> Read,
        describe: impl Fn(&mut [f64]) -> T + Sync,
    ) -> Result<Vec<T>, E> {
        let height = self.count.clamp(1, most_rows.min(MOST_DRAWN));
        let drawn = self.drawn.iter().filter(|(place, _)| *place < height);
        let rows = drawn.map(|&(place, row)| (place, self.view.row(row))).collect_vec();
        let readers = rows.iter().map(|(_, row)| reader(row)).collect_vec();
        let mut described = Vec::with_capacity(features.len());
        for block in features.chunks(BLOCK_CELLS / height) {
            let mut cells = vec![0.0; block.len() * height];
            cells.par_chunks_mut(TILE_FEATURES * height).zip(block.par_chunks(TILE_FEATURES)).for_each(
                |(cells, tile)| {
                    for ((place, row), read) in rows.iter().zip(&readers) {
                        for (column, &feature) in cells.chunks_mut(height).zip(tile) {
                            column[*place] = read(feature, row[feature]);
                        }
                    }
                },
            );
            described.par_extend((self.total)(cells)?.par_chunks_mut(height).map(|column| {
                let observed = itertools::partition(&mut *column, |value| !value.is_nan());
                describe(&mut column[..observed])
            }));
        }
        Ok(described)
    }
}

/// The value with this share of the others below it, or NaN if there is none. It reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    *values.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp).1
}

/// The same, but never one of the `ignored` greatest values.
pub fn quantile_below_top(values: &mut [f64], share: f64, ignored: usize) -> f64 {
    let last = values.len().max(2) - 1;
    quantile(values, share.min(last.saturating_sub(ignored) as f64 / last as f64))
}
