//! A table of numbers as its file has it, and its rearrangement in place.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Axes, Axis, Error, Result, SamplesIn, Selection, Values, seed::Seed};

/// Transposing moves runs of up to a page of cells, and takes a buffer of up to this many.
const RUN_CELLS: usize = 1024;
const BUFFER_CELLS: usize = 1 << 24;

pub struct Matrix {
    pub axes: Axes,
    /// Row by row, with NaN for missing cells.
    pub(crate) values: Values,
    /// Each row's checksum, if this is a packed store.
    pub(crate) stored_checksums: Option<Vec<u64>>,
    /// Whether the file lists only what was found, so that a feature that it lacks is zero and not missing.
    pub(crate) lists_findings: bool,
}

pub(crate) fn checksum(row: &[f32]) -> u64 {
    Seed(0).mixed(bytemuck::cast_slice(row)).0
}

impl Matrix {
    pub(crate) fn new(axes: Axes, values: Values) -> Self {
        Self { axes, values, stored_checksums: None, lists_findings: false }
    }

    pub(crate) fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.axes.columns.len()..][..self.axes.columns.len()]
    }

    pub(crate) fn checksums(&self) -> Vec<u64> {
        self.stored_checksums
            .clone()
            .unwrap_or_else(|| self.values.par_chunks(self.axes.columns.len()).map(checksum).collect())
    }

    /// Keeps what is selected, makes the samples the rows, and sorts the features by their unique names.
    pub fn tidy(mut self, selection: &Selection) -> Result<Self> {
        if self.stored_checksums.is_some() {
            return Ok(self);
        }
        let (samples, features) = self.axes.oriented(selection.samples_in);
        let (samples, features) = (samples.selected(&selection.samples), features.selected(&selection.features));
        let (rows, columns) = selection.rows_and_columns();
        self.remove(&rows.skipped, &columns.skipped)?;
        if self.values.iter().all(|value| value.is_nan()) {
            return Err(Error::in_file(&self.axes.path, "every value is missing"));
        }
        if selection.samples_in == SamplesIn::Columns {
            transpose(&mut self.values, features.len(), samples.len())
                .map_err(|error| error.reading(&self.axes.path))?;
        }
        let (names, order): (Vec<_>, Vec<usize>) =
            unique_names(&features).into_iter().zip(0..).sorted_unstable().unzip();
        if !order.is_sorted() {
            self.values.par_chunks_mut(order.len()).for_each_init(Vec::new, |before, row| {
                row.clone_into(before);
                row.iter_mut().zip(&order).for_each(|(cell, &from)| *cell = before[from]);
            });
        }
        (self.axes.rows, self.axes.columns) = (Axis::new(samples), Axis::new(names));
        self.axes.samples_in = Some(SamplesIn::Rows);
        Ok(self)
    }

    /// Takes out the rows and the columns at these places, which are ascending.
    pub(crate) fn remove(&mut self, rows: &[u32], columns: &[u32]) -> Result<()> {
        if rows.is_empty() && columns.is_empty() {
            return Ok(());
        }
        let width = self.axes.columns.len();
        let mut filled = 0;
        let cells = &mut self.values[..];
        let ends = columns.iter().map(|&column| column as usize).chain([width]);
        let runs = [0].into_iter().chain(ends.clone().map(|end| end + 1)).zip(ends).filter(|(start, end)| start < end);
        let runs = runs.collect_vec();
        for row in (0..self.axes.rows.len()).filter(|&row| rows.binary_search(&(row as u32)).is_err()) {
            for (start, end) in &runs {
                cells.copy_within(row * width + start..row * width + end, filled);
                filled += end - start;
            }
        }
        self.axes.rows.remove(rows);
        self.axes.columns.remove(columns);
        self.values.resize(filled)
    }
}

/// Numbers the repeats of a name: `TP53`, `TP53#2`.
pub(crate) fn unique_names(names: &[String]) -> Vec<String> {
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

    let cells = &mut values[..];
    let mut is_placed = vec![false; bands * columns];
    let mut carried = vec![0.0; run];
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
