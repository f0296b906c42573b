//! A table of numbers as its file has it, and its rearrangement in place.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Axes, Error, Result, SamplesIn, Values, seed::Seed};

/// Transposing moves runs of up to a page of cells, and takes a buffer of up to this many.
const RUN_CELLS: usize = 1024;
const BUFFER_CELLS: usize = 1 << 24;

pub struct Matrix {
    pub axes: Axes,
    /// Row by row, with NaN for missing cells.
    pub(crate) values: Values,
    /// Each row's checksum, if this is a packed store.
    pub(crate) stored_checksums: Option<Vec<u64>>,
}

pub(crate) fn checksum(row: &[f32]) -> u64 {
    Seed(0).mixed(bytemuck::cast_slice(row)).0
}

impl Matrix {
    pub(crate) fn new(axes: Axes, values: Values) -> Self {
        Self { axes, values, stored_checksums: None }
    }

    pub(crate) fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.axes.columns.len()..][..self.axes.columns.len()]
    }

    pub(crate) fn checksums(&self) -> Vec<u64> {
        self.stored_checksums
            .clone()
            .unwrap_or_else(|| self.values.par_chunks(self.axes.columns.len()).map(checksum).collect())
    }

    /// Makes the samples the rows, and sorts the features by their unique names.
    pub fn tidy(mut self, samples_in: SamplesIn) -> Result<Self> {
        if self.stored_checksums.is_some() {
            return Ok(self);
        }
        if self.values.iter().all(|value| value.is_nan()) {
            return Err(Error::in_file(&self.axes.path, "every value is missing"));
        }
        if samples_in == SamplesIn::Columns {
            let (rows, columns) = (self.axes.rows.len(), self.axes.columns.len());
            transpose(&mut self.values, rows, columns).map_err(|error| error.reading(&self.axes.path))?;
            std::mem::swap(&mut self.axes.rows, &mut self.axes.columns);
        }
        let (names, order): (Vec<_>, Vec<usize>) =
            unique_names(&self.axes.columns).into_iter().zip(0..).sorted_unstable().unzip();
        if !order.is_sorted() {
            self.values.par_chunks_mut(order.len()).for_each_init(Vec::new, |before, row| {
                row.clone_into(before);
                row.iter_mut().zip(&order).for_each(|(cell, &from)| *cell = before[from]);
            });
        }
        (self.axes.columns, self.axes.samples_in) = (names, Some(SamplesIn::Rows));
        Ok(self)
    }
}

/// Numbers the repeats of a name: `TP53`, `TP53#2`.
fn unique_names(names: &[String]) -> Vec<String> {
    let mut uses: HashMap<&str, usize> = names.iter().map(|name| (name.as_str(), 0)).collect();
    let mut unique = Vec::new();
    for name in names {
        unique.push(loop {
            let count = *uses.entry(name).and_modify(|count| *count += 1).or_default();
            let candidate = if count == 1 { name.clone() } else { format!("{name}#{count}") };
            if count == 1 || !uses.contains_key(candidate.as_str()) {
                break candidate;
            }
        });
    }
    unique
}

/// A feature's name as the file gives it, without the number that tells repeats apart.
pub(crate) fn base_name(feature: &str) -> &str {
    feature.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(feature, |(name, _)| name)
}

/// Transposes each band of rows by itself, which leaves runs of cells that belong together, and then moves each
/// run to its place along the permutation's cycles. No second copy of the matrix is needed.
fn transpose(values: &mut Values, rows: usize, columns: usize) -> Result<()> {
    let run = (rows / 16).min(RUN_CELLS).min(BUFFER_CELLS / columns).max(1);
    let bands = rows.div_ceil(run);
    values.resize(bands * run * columns)?;
    let mut before = Vec::new();
    for band in values.chunks_mut(run * columns) {
        band.clone_into(&mut before);
        band.par_chunks_mut(16 * run).enumerate().for_each(|(tile, cells)| {
            for (row, source) in before.chunks(columns).enumerate() {
                cells[row..].iter_mut().step_by(run).zip(&source[16 * tile..]).for_each(|(cell, value)| *cell = *value);
            }
        });
    }

    let (cells, mut is_placed, mut carried) = (&mut values[..], vec![false; bands * columns], vec![0.0; run]);
    for start in 0..is_placed.len() {
        let mut place = start;
        carried.copy_from_slice(&cells[start * run..][..run]);
        while !is_placed[start] {
            place = place % columns * bands + place / columns;
            carried.swap_with_slice(&mut cells[place * run..][..run]);
            is_placed[place] = true;
        }
    }
    (1..columns).for_each(|row| cells.copy_within(row * bands * run..row * bands * run + rows, row * rows));
    values.resize(rows * columns)
}

#[test]
fn transposing_in_place_moves_every_cell() {
    for (rows, columns) in [(1, 1), (1, 5), (5, 1), (7, 3), (64, 64), (101, 37), (333, 50)] {
        let mut values = Values::Memory((0..rows * columns).map(|cell| cell as f32).collect());
        transpose(&mut values, rows, columns).unwrap();
        let expected = (0..columns).cartesian_product(0..rows).map(|(column, row)| (row * columns + column) as f32);
        assert_eq!(values[..], expected.collect_vec());
    }
}
