//! A matrix as compressed rows (CSR). The stored cells lie in [`Values`], so they too can be in a mapped file.

use std::{collections::VecDeque, ops::Range};

use itertools::Itertools;
use rayon::prelude::*;

use super::Cells;
use crate::{Result, Values};

/// The bits of a cell's column, and its value.
pub type Stored = [f32; 2];

#[inline]
pub fn stored(column: usize, value: f32) -> Stored {
    [f32::from_bits(column as u32), value]
}

#[inline]
pub fn column_of(cell: &Stored) -> usize {
    cell[0].to_bits() as usize
}

/// A negative zero is stored too, since checksums are of the bits.
#[inline]
pub fn is_stored(value: f32) -> bool {
    value.to_bits() != 0
}

/// The cells of a row that are not zero. Missing cells are among them, as NaN.
#[derive(Clone, Copy)]
pub struct SparseRow<'a> {
    cells: &'a [Stored],
    first_column: usize,
    width: usize,
}

impl SparseRow<'_> {
    /// Each one's column and value, from left to right.
    pub fn cells(self) -> impl ExactSizeIterator<Item = (usize, f32)> {
        self.cells.iter().map(move |cell| (column_of(cell) - self.first_column, cell[1]))
    }

    pub(crate) fn within(self, columns: Range<usize>) -> Self {
        let [first_column, end] = [columns.start, columns.end].map(|column| self.first_column + column);
        let before = |column| self.cells.partition_point(|cell| column_of(cell) < column);
        let cells =
            if columns.len() == self.width { self.cells } else { &self.cells[before(first_column)..before(end)] };
        Self { cells, first_column, width: columns.len() }
    }

    pub(crate) fn to_dense(self) -> Vec<f32> {
        let mut row = vec![0.0; self.width];
        self.cells().for_each(|(column, value)| row[column] = value);
        row
    }

    /// Only a damaged file has a row that is not.
    pub(crate) fn is_in_order(self) -> bool {
        self.cells().map(|(column, _)| column).chain([self.width]).is_sorted_by(|a, b| a < b)
    }
}

impl Cells {
    /// `None` if the matrix is dense.
    pub fn sparse_row(&self, index: usize) -> Option<SparseRow<'_>> {
        let starts = self.starts.as_ref()?;
        let cells = &self.values.as_chunks().0[starts[index]..starts[index + 1]];
        Some(SparseRow { cells, first_column: 0, width: self.width })
    }

    /// Makes the matrix sparse. If it is so already, this takes in the dense rows that were put after its cells.
    pub fn compress(&mut self) -> Result<()> {
        let starts = self.starts.get_or_insert_with(|| vec![0]);
        let mut filled = starts[starts.len() - 1];
        // A full row's cells need more room than it leaves, and wait for that of later rows.
        let mut waiting = VecDeque::new();
        for start in (2 * filled..self.values.len()).step_by(self.width.max(1)) {
            let read = &mut self.values[..start + self.width];
            let cells = read[start..].iter().enumerate().filter(|(_, value)| is_stored(**value));
            waiting.extend(cells.map(|(column, &value)| stored(column, value)));
            starts.push(filled + waiting.len());
            let room = &mut read.as_chunks_mut().0[filled..];
            let count = room.len().min(waiting.len());
            room.iter_mut().zip(waiting.drain(..count)).for_each(|(slot, cell)| *slot = cell);
            filled += count;
        }
        self.values.resize(2 * (filled + waiting.len()))?;
        self.values[2 * filled..].copy_from_slice(waiting.make_contiguous().as_flattened());
        self.values.shrink(self.values.len())
    }

    pub(super) fn expand(&mut self) -> Result<()> {
        let Some(starts) = self.starts.take() else { return Ok(()) };
        let width = self.width;
        rewrite(&mut self.values, self.rows * width, |cells, dense| {
            for (row, span) in dense.chunks_mut(width).zip(starts.windows(2)) {
                row.copy_from_slice(&SparseRow { cells: &cells[span[0]..span[1]], first_column: 0, width }.to_dense());
            }
        })
    }

    /// Numbers the cells by their place in `columns`, and returns how many of the values are then in use.
    pub(super) fn retain_sparse(&mut self, rows: &[usize], columns: &[usize]) -> usize {
        let mut places = vec![None; self.width];
        columns.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
        self.filter_stored(rows, |cell, _| Some(stored(places[column_of(&cell)]?, cell[1])))
    }

    /// Replaces each cell of these rows by what `keep` makes of it, which also sees the next cell of its row.
    /// Returns how many of the values are then in use.
    pub(super) fn filter_stored(
        &mut self,
        rows: &[usize],
        keep: impl Fn(Stored, Option<&mut Stored>) -> Option<Stored>,
    ) -> usize {
        let before = self.starts.replace(vec![0]).unwrap_or_default();
        let cells = self.values.as_chunks_mut().0;
        let mut filled = 0;
        for &row in rows {
            let end = before[row + 1];
            for place in before[row]..end {
                if let Some(cell) = keep(cells[place], cells[..end].get_mut(place + 1)) {
                    cells[filled] = cell;
                    filled += 1;
                }
            }
            self.starts.get_or_insert_default().push(filled);
        }
        2 * filled
    }

    /// Sorts each row's cells by column. Those of one column keep their order.
    pub(super) fn sort_stored(&mut self) {
        let mut rest = self.values.as_chunks_mut().0;
        let spans = self.starts.iter().flat_map(|starts| starts.windows(2));
        let mut rows = spans.flat_map(|span| rest.split_off_mut(..span[1] - span[0])).collect_vec();
        rows.par_iter_mut().for_each(|row| row.sort_by_key(column_of));
    }

    pub(super) fn transpose_sparse(&mut self) -> Result<()> {
        let mut lengths = vec![0; self.width];
        self.values.as_chunks().0.iter().for_each(|cell| lengths[column_of(cell)] += 1);
        let before = self.starts.take().unwrap_or_default();
        let rows = row_of_each_cell(before.windows(2).map(|span| span[1] - span[0]));
        self.regroup(&lengths, rows, |cell, row| (column_of(cell), stored(row, cell[1])))
    }

    /// A counting sort into rows of these `lengths`. `send` is given each cell with one of `tags`, and returns its row
    /// and what to store there.
    pub(super) fn regroup<T>(
        &mut self,
        lengths: &[usize],
        tags: impl Iterator<Item = T>,
        send: impl Fn(&Stored, T) -> (usize, Stored),
    ) -> Result<()> {
        let mut free_slots = self.starts.insert(starts_of(lengths)).clone();
        let length = self.values.len();
        rewrite(&mut self.values, length, |cells, sorted| {
            let sorted = sorted.as_chunks_mut().0;
            for (row, cell) in cells.iter().zip(tags).map(|(cell, tag)| send(cell, tag)) {
                sorted[free_slots[row]] = cell;
                free_slots[row] += 1;
            }
        })
    }
}

pub fn starts_of(lengths: &[usize]) -> Vec<usize> {
    let mut starts = vec![0];
    lengths.iter().for_each(|length| starts.push(starts[starts.len() - 1] + length));
    starts
}

pub fn row_of_each_cell(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    lengths.enumerate().flat_map(|(row, length)| std::iter::repeat_n(row, length))
}

/// Replaces the stored cells by `length` values that `write` makes of them. The room for both is in `values`, which
/// may be a file.
fn rewrite(values: &mut Values, length: usize, write: impl FnOnce(&[Stored], &mut [f32])) -> Result<()> {
    let before = values.len();
    values.resize(before + length)?;
    let (old, new) = values.split_at_mut(before);
    write(old.as_chunks().0, new);
    values.copy_within(before.., 0);
    values.shrink(length)
}
