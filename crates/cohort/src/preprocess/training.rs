//! The training rows of all replicas. They are reached only through sums, so every replica gets the same statistics.

use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::{Peers, Result, View, seed::Seed};

/// The rows are summed in this many parts whatever the threads, so that the rounding is always the same.
const PARTS: usize = 8;
/// The most rows that [`Training::columns`] gives.
pub const MOST_DRAWN: usize = 1000;
const BLOCK_CELLS: usize = 1 << 20;
const TILE_FEATURES: usize = 32;

pub struct Training<'a> {
    pub view: &'a View,
    /// Of all replicas.
    pub count: usize,
    /// Ours, as places in the view.
    pub rows: &'a [usize],
    /// For each of `rows`; 1 unless they are counts.
    pub depths: Vec<f64>,
    pub peers: &'a mut dyn Peers,
    /// Our rows among the first of a fixed random order of all: each one's place in that order, and in `rows`.
    drawn: Vec<(usize, usize)>,
}

impl<'a> Training<'a> {
    pub fn new(view: &'a View, rows: &'a [usize], peers: &'a mut dyn Peers) -> Result<Self> {
        let ours = rows.iter().map(|&row| view.samples[row] as usize).collect_vec();
        let bound = peers.sum_over_replicas(vec![ours.iter().max().map_or(0.0, |&last| last as f64 + 1.0)])?[0];
        let mut is_training = vec![0.0; (bound as usize).max(1)];
        ours.iter().for_each(|&sample| is_training[sample] = 1.0);
        let all = peers.sum_over_replicas(is_training)?.into_iter().positions(|flag| flag > 0.0).collect_vec();

        let order = (0..all.len()).k_smallest_by_key(MOST_DRAWN, |&index| Seed(0).numbered(index as u64).0);
        let own_row = |(place, index): (usize, usize)| Some((place, ours.binary_search(&all[index]).ok()?));
        let drawn = order.enumerate().filter_map(own_row).collect();
        Ok(Self { view, count: all.len(), rows, depths: vec![1.0; rows.len()], peers, drawn })
    }

    /// For each feature, the sums of the `terms` of its values, in the rows that have any depth. `items` has something
    /// of each feature's for them. `reader` is as in [`Self::columns`], and makes the same of a zero at every depth.
    pub fn sums<const N: usize, T: Sync, Read: Fn(usize, f32) -> f64>(
        &mut self,
        items: &[T],
        reader: impl Fn(f64) -> Read + Sync,
        terms: impl Fn(f64, &T) -> [f64; N] + Sync,
    ) -> Result<Vec<[f64; N]>> {
        let view = self.view;
        let add =
            |sums: &mut [f64; N], terms: [f64; N]| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        let sum_part = |(rows, depths): (&[usize], &[f64])| {
            let mut sums = vec![[0.0; N]; items.len()];
            let mut values = Vec::new();
            let (mut sparse_rows, mut stored) = (0, vec![0_u32; items.len()]);
            for (&row, &depth) in rows.iter().zip(depths).filter(|(_, depth)| **depth > 0.0) {
                let read = reader(depth);
                if let Some(row) = view.sparse_row(row) {
                    sparse_rows += 1;
                    for (feature, cell) in row.cells() {
                        add(&mut sums[feature], terms(read(feature, cell), &items[feature]));
                        stored[feature] += 1;
                    }
                } else {
                    // In two loops, each of which can be vectorised.
                    values.clear();
                    values.extend(view.row(row).iter().enumerate().map(|(feature, &cell)| read(feature, cell)));
                    izip!(&mut sums, &values, items).for_each(|(sums, &value, item)| add(sums, terms(value, item)));
                }
            }
            let read = reader(1.0);
            for (feature, stored) in stored.into_iter().enumerate().filter(|(_, stored)| *stored < sparse_rows) {
                let of_zero = terms(read(feature, 0.0), &items[feature]);
                add(&mut sums[feature], of_zero.map(|term| term * f64::from(sparse_rows - stored)));
            }
            sums.into_flattened()
        };
        let length = self.rows.len().div_ceil(PARTS).max(1);
        let parts: Vec<_> = self.rows.par_chunks(length).zip(self.depths.par_chunks(length)).map(sum_part).collect();
        let own = (0..N * items.len()).map(|index| parts.iter().map(|part| part[index]).sum()).collect();
        drop(parts);
        Ok(self.peers.sum_over_replicas(own)?.as_chunks().0.to_vec())
    }

    /// The observed values of these features of ours and of the other slices', as [`Self::columns`] draws them.
    pub fn columns_of_all_slices<Read: Fn(usize, f32) -> f64 + Sync>(
        &mut self,
        features: &[usize],
        most_rows: usize,
        reader: impl Fn(f64) -> Read,
    ) -> Result<Vec<Vec<f64>>> {
        let ended = self.columns(features, most_rows, reader, |values| [values, &[f64::NAN][..]].concat())?;
        let all = self.peers.gather_slices(ended.concat())?.concat();
        Ok(all.split_inclusive(|value| value.is_nan()).map(|column| column[..column.len() - 1].to_vec()).collect())
    }

    /// What `describe` makes of each feature's observed values in a random sample of the rows.
    /// `reader` is given a row's depth, and returns what turns a feature's cell in it into a value.
    pub fn columns<T: Send, Read: Fn(usize, f32) -> f64 + Sync>(
        &mut self,
        features: &[usize],
        most_rows: usize,
        reader: impl Fn(f64) -> Read,
        describe: impl Fn(&mut [f64]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let height = self.count.clamp(1, most_rows.min(MOST_DRAWN));
        let drawn = self.drawn.iter().filter(|(place, _)| *place < height);
        let rows = drawn.clone().map(|&(place, index)| (place, self.view.row(self.rows[index]))).collect_vec();
        let readers = drawn.map(|&(_, index)| reader(self.depths[index])).collect_vec();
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
            described.par_extend(self.peers.sum_over_replicas(cells)?.par_chunks_mut(height).map(|column| {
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
