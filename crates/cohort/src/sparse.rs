//! A sparse matrix in compressed rows (CSR).

use std::ops::Range;

/// Row `i` has the cells from `starts[i]` to `starts[i + 1]`. The indices are of the type that libtorch takes.
pub struct SparseRows<T> {
    pub starts: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Copy + Default> SparseRows<T> {
    /// From each cell's row, column and value, by a counting sort. A row's cells keep the order that they come in.
    pub fn from_cells(rows: usize, cells: impl Iterator<Item = (usize, i32, T)> + Clone) -> Self {
        let mut starts = vec![0; rows + 1];
        cells.clone().for_each(|(row, ..)| starts[row + 1] += 1);
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);

        let mut columns = vec![0; starts[rows] as usize];
        let mut values = vec![T::default(); columns.len()];
        let mut free_slots = starts.clone();
        cells.for_each(|(row, column, value)| {
            let slot = free_slots[row] as usize;
            columns[slot] = column;
            values[slot] = value;
            free_slots[row] += 1;
        });
        Self { starts, columns, values }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn transposed(&self, columns: usize) -> Self {
        Self::from_cells(columns, self.cells().map(|(row, column, value)| (column as usize, row as i32, value)))
    }

    /// Where a row's cells are.
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// Each cell's row, column and value, row by row.
    pub fn cells(&self) -> impl Iterator<Item = (usize, i32, T)> + Clone {
        let of_row = move |row| self.span(row).map(move |cell| (row, self.columns[cell], self.values[cell]));
        (0..self.rows()).flat_map(of_row)
    }
}

#[test]
fn cells_are_grouped_by_row_and_keep_their_order() {
    let matrix = SparseRows::from_cells(4, [(2, 5, 'a'), (0, 1, 'b'), (2, 0, 'c')].into_iter());
    assert_eq!(matrix.starts, [0, 1, 1, 3, 3]);
    assert_eq!(matrix.cells().collect::<Vec<_>>(), [(0, 1, 'b'), (2, 5, 'a'), (2, 0, 'c')]);
}
