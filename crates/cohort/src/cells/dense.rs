//! Rearranges a matrix that has every cell.

use itertools::Itertools;
use rayon::prelude::*;

use super::Cells;
use crate::{Result, Values};

/// Transposing moves runs of up to a page of cells, and takes a buffer of up to this many.
const RUN_CELLS: usize = 1024;
const BUFFER_CELLS: usize = 1 << 24;

impl Cells {
    /// Returns how many of the values are then in use.
    pub(super) fn retain_dense(&mut self, rows: &[usize], columns: &[usize]) -> usize {
        let runs = columns.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len())).collect_vec();
        let cells = &mut self.values[..];
        let mut filled = 0;
        for (row, &(column, length)) in rows.iter().cartesian_product(&runs) {
            let start = row * self.width + column;
            cells.copy_within(start..start + length, filled);
            filled += length;
        }
        filled
    }
}

/// Transposes each band of rows by itself, which leaves runs of cells that belong together, and then moves each
/// run to its place along the permutation's cycles. No second copy of the matrix is needed.
pub fn transpose(values: &mut Values, rows: usize, columns: usize) -> Result<()> {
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
