//! Collects the cells of a file that lists only those that are not zero, in any order.

use itertools::Itertools;

use super::{
    Cells, is_better_sparse,
    sparse::{Stored, column_of, is_stored, row_of_each_cell, starts_of, stored},
};
use crate::{Result, Values};

/// Cells are moved into the matrix this many at a time.
const PENDING_CELLS: usize = 1 << 18;

pub struct Entries {
    cells: Cells,
    pending: Vec<Stored>,
    /// How many entries each row has.
    lengths: Vec<usize>,
    last_row: usize,
    /// Each entry's row, from the moment that one comes out of order.
    rows: Option<Vec<u32>>,
}

impl Entries {
    /// The file declares `count` entries among `of` cells, of which the matrix may be only a part.
    pub fn new(values: Values, [rows, width]: [usize; 2], count: usize, of: usize) -> Result<Self> {
        let mut cells = Cells::dense(values, rows, width);
        if is_better_sparse(count, of) {
            cells.starts = Some(Vec::new());
        } else {
            cells.values.resize(rows * width)?;
        }
        Ok(Self { cells, pending: Vec::new(), lengths: vec![0; rows], last_row: 0, rows: None })
    }

    /// A cell that is given twice gets the sum.
    #[inline]
    pub fn add(&mut self, row: usize, column: usize, value: f32) -> Result<()> {
        if self.cells.starts.is_none() {
            self.cells.values[row * self.cells.width + column] += value;
            return Ok(());
        }
        if row < self.last_row && self.rows.is_none() {
            self.rows = Some(row_of_each_cell(self.lengths.iter().copied()).map(|row| row as u32).collect());
        }
        self.rows.iter_mut().for_each(|rows| rows.push(row as u32));
        self.last_row = row;
        self.lengths[row] += 1;
        self.pending.push(stored(column, value));
        if self.pending.len() < PENDING_CELLS { Ok(()) } else { self.flush() }
    }

    pub fn finish(mut self) -> Result<Cells> {
        if self.cells.starts.is_some() {
            self.flush()?;
            match self.rows {
                Some(rows) => self.cells.regroup(&self.lengths, rows.into_iter(), |cell, row| (row as usize, *cell))?,
                None => self.cells.starts = Some(starts_of(&self.lengths)),
            }
            self.cells.sort_stored();
            let filled = self.cells.filter_stored(&(0..self.cells.rows).collect_vec(), without_repeats_or_zeros);
            self.cells.values.shrink(filled)?;
        }
        // No column's bits are those of an infinity.
        self.cells.values.forget_infinities();
        Ok(self.cells)
    }

    fn flush(&mut self) -> Result<()> {
        let start = self.cells.values.len();
        self.cells.values.resize(start + 2 * self.pending.len())?;
        self.cells.values[start..].copy_from_slice(self.pending.as_flattened());
        self.pending.clear();
        Ok(())
    }
}

fn without_repeats_or_zeros(cell: Stored, next: Option<&mut Stored>) -> Option<Stored> {
    match next.filter(|next| column_of(next) == column_of(&cell)) {
        Some(next) => {
            next[1] += cell[1];
            None
        }
        // The dense form adds each entry to a zero, which takes a negative zero's sign.
        None => is_stored(0.0 + cell[1]).then_some(cell),
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn entries_in_any_order_give_the_dense_form_s_cells(
        entries in proptest::collection::vec(
            (0..4_usize, 0..6_usize, proptest::sample::select(&[0.0, -0.0, 0.1, -0.1, 7.0, f32::INFINITY][..])),
            0..30,
        )
    ) {
        let [sparse, dense] = [0, 24].map(|declared| {
            let mut matrix = Entries::new(Values::in_memory(), [4, 6], declared, 24).unwrap();
            entries.iter().for_each(|&(row, column, value)| matrix.add(row, column, value).unwrap());
            let cells = matrix.finish().unwrap();
            assert_eq!(cells.starts.is_some(), declared == 0);
            (cells.non_zero(), (0..4).flat_map(|row| cells.row(row).to_vec()).map(f32::to_bits).collect_vec())
        });
        assert_eq!(sparse, dense);
    }
}
