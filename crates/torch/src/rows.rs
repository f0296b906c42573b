//! Matrices by their rows: made in blocks, and scaled to length 1.

use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

use crate::HostBuffer;

/// Cells that are prepared at a time in a pass over all rows, though never so few rows that a product is slow.
const BLOCK_CELLS: usize = 1 << 21;
const LEAST_BLOCK_ROWS: usize = 32;
/// A shorter row is the rounding of a zero one, and stays short.
const SHORTEST_ROW: f64 = 1e-12;

pub fn block_rows(width: usize) -> usize {
    (BLOCK_CELLS / width.max(1)).max(LEAST_BLOCK_ROWS)
}

/// A row of `width` values for each of `items`. `read_row` sets the vector to them, or leaves it empty for a row of NaN.
pub fn stack_rows<T: Sync>(
    items: &[T],
    width: usize,
    options: (Kind, Device),
    read_row: impl Fn(&T, &mut Vec<f64>) + Sync,
) -> Tensor {
    let matrix = Tensor::empty([items.len() as i64, width as i64], options);
    let block = block_rows(width);
    let mut cells = HostBuffer::zeros(&[block.min(items.len()) as i64, width as i64], Kind::Double);
    for (items, mut target) in items.chunks(block).zip(matrix.split(block as i64, 0)) {
        let rows = bytemuck::cast_slice_mut::<_, f64>(cells.as_mut()).par_chunks_mut(width);
        rows.zip(items).for_each_init(Vec::new, |values, (row, item)| {
            values.clear();
            read_row(item, values);
            if values.is_empty() { row.fill(f64::NAN) } else { row.copy_from_slice(values) }
        });
        cells.lend(|cells| target.copy_(&cells.narrow(0, 0, items.len() as i64)));
    }
    matrix
}

pub fn unit_rows(matrix: &Tensor) -> Tensor {
    unit_length(matrix, 1, SHORTEST_ROW).0
}

/// Also returns the lengths that the columns had. They are in the data's units, so none is too short to count.
pub fn unit_columns(matrix: &Tensor) -> (Tensor, Tensor) {
    unit_length(matrix, 0, f64::MIN_POSITIVE)
}

fn unit_length(matrix: &Tensor, axis: i64, shortest: f64) -> (Tensor, Tensor) {
    let lengths = matrix.norm_scalaropt_dim(2, axis, true);
    (matrix / lengths.clamp_min(shortest), lengths.squeeze_dim(axis))
}

/// Where each of `some` is in `all`, which ascend.
pub fn positions_in(all: &[u32], some: &[u32]) -> Tensor {
    let positions: Vec<_> = some.iter().map(|item| all.partition_point(|other| other < item) as i64).collect();
    Tensor::from_slice(&positions)
}
