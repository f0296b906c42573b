//! A view's missing cells, and the products that take them out of the reconstruction.

use polyome_cohort::SparseRows;
use polyome_torch::{Compute, Pattern};
use tch::{Kind, Tensor};

/// Above this share of missing cells, three dense products are faster than visiting each cell.
const DENSE_FROM: f64 = 0.08;

/// The missing cells of a set of rows.
pub enum MissingIndex {
    /// Each row's missing columns.
    Lists(Vec<Vec<i32>>),
    Mask(Tensor),
}

/// Those of one batch.
pub enum Missing {
    Cells { by_row: Pattern, rows: Tensor, by_column: Pattern, column_order: Tensor },
    Mask(Tensor),
}

impl MissingIndex {
    pub fn new(lists: Vec<Vec<i32>>, features: usize, compute: &Compute) -> Self {
        let cells = lists.len() * features;
        if lists.iter().map(Vec::len).sum::<usize>() as f64 <= DENSE_FROM * cells as f64 {
            return Self::Lists(lists);
        }
        let mut mask = vec![false; cells];
        for (row, columns) in mask.chunks_mut(features).zip(lists) {
            columns.into_iter().for_each(|column| row[column as usize] = true);
        }
        Self::Mask(compute.indices(&mask).view([-1, features as i64]))
    }

    pub fn gather(&self, rows: &[usize], features: usize, compute: &Compute) -> Option<Missing> {
        let lists = match self {
            Self::Mask(mask) => {
                let index = compute.indices(&rows.iter().map(|&row| row as i64).collect::<Vec<_>>());
                return Some(Missing::Mask(mask.index_select(0, &index)));
            }
            Self::Lists(lists) => lists,
        };
        let cells = rows
            .iter()
            .enumerate()
            .flat_map(|(position, &row)| lists[row].iter().map(move |&column| (position, column, position as i32)));
        let by_row = SparseRows::from_cells(rows.len(), cells);
        if by_row.columns.is_empty() {
            return None;
        }
        let transposed = by_row.columns.iter().zip(&by_row.values).zip(0_i32..);
        let transposed = transposed.map(|((&column, &row), cell)| (column as usize, row, cell));
        let by_column = SparseRows::from_cells(features, transposed);
        Some(Missing::Cells {
            by_row: Pattern::new(&by_row.starts, &by_row.columns, compute),
            rows: compute.indices(&by_row.values),
            by_column: Pattern::new(&by_column.starts, &by_column.columns, compute),
            column_order: compute.indices(&by_column.values),
        })
    }
}

impl Missing {
    /// With `Z` the reconstruction at the missing cells and zero elsewhere: `Z Y'` and `factor * Z' X`.
    pub fn products(&self, embedding: &Tensor, decoder: &Tensor, factor: f64) -> (Tensor, Tensor) {
        let decoder = decoder.contiguous();
        let scaled = embedding * factor;
        match self {
            Self::Cells { by_row, rows, by_column, column_order } => {
                let cells = by_row.sample_product(rows, embedding, &decoder);
                (by_row.times(&cells, &decoder), by_column.times(&cells.index_select(0, column_order), &scaled))
            }
            Self::Mask(mask) => masked_products(mask, embedding, &scaled, &decoder),
        }
    }
}

/// Works through the features in blocks that stay in the processor's cache.
fn masked_products(mask: &Tensor, embedding: &Tensor, scaled: &Tensor, decoder: &Tensor) -> (Tensor, Tensor) {
    let block_cells: i64 = if mask.device().is_cuda() { 1 << 26 } else { 1 << 20 };
    let block = (block_cells / mask.size()[0].max(1)).max(1);
    let mut times_decoder = embedding.zeros_like();
    let times_embedding = decoder.empty_like();
    for ((mask, decoder), output) in
        mask.split(block, 1).iter().zip(decoder.split(block, 0)).zip(times_embedding.split(block, 0))
    {
        let mut cells = embedding.mm(&decoder.tr());
        cells *= mask.view_dtype(Kind::Uint8).to_kind(cells.kind());
        let _ = times_decoder.addmm_(&cells, &decoder);
        let _ = cells.tr().mm_out(&output, scaled);
    }
    (times_decoder, times_embedding)
}
