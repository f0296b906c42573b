//! A matrix's numbers without its names: every cell, or only those that are not zero. All changes are made in place.

mod dense;
mod entries;
mod sparse;

use std::{borrow::Cow, ops::Range};

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Result, Values};
pub use entries::Entries;
pub use sparse::SparseRow;

pub struct Cells {
    /// Row by row, with NaN for missing cells. A sparse matrix has two numbers for each stored cell.
    pub values: Values,
    pub rows: usize,
    pub width: usize,
    /// If it is sparse: row `i` has the stored cells from `starts[i]` to `starts[i + 1]`.
    pub starts: Option<Vec<usize>>,
}

/// A stored cell takes twice the room, so the sparse form is clearly smaller only up to a third of the cells.
pub fn is_better_sparse(stored: usize, cells: usize) -> bool {
    stored <= cells / 3
}

impl Cells {
    pub fn dense(values: Values, rows: usize, width: usize) -> Self {
        Self { values, rows, width, starts: None }
    }

    pub fn row(&self, index: usize) -> Cow<'_, [f32]> {
        self.part_of_row(index, 0..self.width)
    }

    pub fn part_of_row(&self, index: usize, columns: Range<usize>) -> Cow<'_, [f32]> {
        match self.sparse_row(index) {
            Some(row) => row.within(columns).to_dense().into(),
            None => self.values[index * self.width..][columns].into(),
        }
    }

    pub fn cell(&self, row: usize, column: usize) -> f32 {
        self.part_of_row(row, column..column + 1)[0]
    }

    pub fn are_all_missing(&self) -> bool {
        (0..self.rows).all(|row| self.row(row).iter().all(|cell| cell.is_nan()))
    }

    /// Keeps only these rows and columns. Both ascend.
    pub fn retain(&mut self, rows: &[usize], columns: &[usize]) -> Result<()> {
        if (rows.len(), columns.len()) == (self.rows, self.width) {
            return Ok(());
        }
        let filled =
            if self.starts.is_some() { self.retain_sparse(rows, columns) } else { self.retain_dense(rows, columns) };
        (self.rows, self.width) = (rows.len(), columns.len());
        self.values.shrink(filled)
    }

    pub fn transpose(&mut self) -> Result<()> {
        if self.starts.is_some() {
            self.transpose_sparse()?;
        } else {
            dense::transpose(&mut self.values, self.rows, self.width)?;
        }
        (self.rows, self.width) = (self.width, self.rows);
        Ok(())
    }

    /// Column `i` becomes what column `order[i]` was.
    pub fn reorder(&mut self, order: &[usize]) {
        if order.is_sorted() {
            return;
        }
        if self.starts.is_some() {
            self.retain_sparse(&(0..self.rows).collect_vec(), order);
            return self.sort_stored();
        }
        self.values.par_chunks_mut(order.len()).for_each_init(Vec::new, |before, row| {
            row.clone_into(before);
            row.iter_mut().zip(order).for_each(|(cell, &from)| *cell = before[from]);
        });
    }

    /// Takes the form that suits the numbers, so that the same numbers are treated alike whatever file they came from.
    pub fn choose_form(&mut self) -> Result<()> {
        match (self.starts.is_some(), is_better_sparse(self.non_zero(), self.rows * self.width)) {
            (false, true) => self.compress(),
            (true, false) => self.expand(),
            _ => Ok(()),
        }
    }

    /// Missing cells count.
    pub fn non_zero(&self) -> usize {
        let count = |cells: &[f32]| cells.iter().filter(|&&cell| sparse::is_stored(cell)).count();
        match &self.starts {
            Some(starts) => starts[self.rows],
            None => self.values.par_chunks(1 << 14).map(count).sum(),
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn both_forms_hold_the_same_cells_after_every_change(
        rows in proptest::collection::vec(
            proptest::array::uniform5(proptest::sample::select(&[0.0, 0.0, 0.0, -0.0, 1.5, -2.0, f32::NAN][..])),
            3..9,
        )
    ) {
        let bits = |cells: &Cells| (0..cells.rows).flat_map(|row| cells.row(row).to_vec()).map(f32::to_bits).collect_vec();
        let [mut dense, mut sparse] = [(); 2].map(|()| Cells::dense(Values::Memory(rows.concat()), rows.len(), 5));
        sparse.compress().unwrap();
        let changes: [fn(&mut Cells); 4] = [
            |cells| cells.reorder(&[3, 0, 4, 2, 1]),
            |cells| cells.transpose().unwrap(),
            |cells| cells.retain(&[0, 2, 3], &[0, 2]).unwrap(),
            |cells| cells.choose_form().unwrap(),
        ];
        for change in changes {
            change(&mut dense);
            change(&mut sparse);
            assert_eq!(bits(&dense), bits(&sparse));
        }
        assert_eq!(dense.starts, sparse.starts);
    }
}
