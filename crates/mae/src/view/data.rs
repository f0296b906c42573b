//! A shard's preprocessed training rows on its device, and the batches taken from them.

use polyome_torch::Compute;
use tch::{Kind, Tensor};

use super::missing::{Missing, MissingIndex};

/// Cells that are converted at a time, to keep f64 copies small.
const BLOCK_CELLS: usize = 1 << 19;

pub struct ViewData {
    pub(super) compute: Compute,
    /// With zeros for missing cells.
    matrix: Tensor,
    /// Each row's sum of squares.
    energies: Vec<f64>,
    missing: MissingIndex,
    /// Room for a batch, reused by every step.
    buffer: Tensor,
}

pub struct Rows {
    pub matrix: Tensor,
    pub energy: f64,
    pub missing: Option<Missing>,
}

/// How many rows of a view make a block.
pub fn block_rows(features: usize) -> usize {
    BLOCK_CELLS.div_ceil(features)
}

impl ViewData {
    /// `append_row` adds a row's values to a vector, with NaN for missing cells.
    pub fn new(rows: usize, features: usize, compute: Compute, append_row: impl Fn(usize, &mut Vec<f64>)) -> Self {
        let matrix = Tensor::empty([rows as i64, features as i64], (compute.data_kind, compute.device));
        let (mut energies, mut missing, mut block) = (Vec::new(), Vec::new(), Vec::new());
        for mut target in matrix.split(block_rows(features) as i64, 0).into_iter().filter(|_| rows > 0) {
            block.clear();
            (0..target.size()[0] as usize).for_each(|row| append_row(missing.len() + row, &mut block));
            for row in block.chunks_mut(features) {
                let columns: Vec<_> = (0..features as i32).filter(|&column| row[column as usize].is_nan()).collect();
                columns.iter().for_each(|&column| row[column as usize] = 0.0);
                energies.push(row.iter().map(|value| value * value).sum());
                missing.push(columns);
            }
            target.copy_(&Tensor::from_slice(&block).view_as(&target));
        }
        let buffer = Tensor::empty([0, features as i64], (compute.product_kind, compute.device));
        Self { compute, matrix, energies, missing: MissingIndex::new(missing, features, &compute), buffer }
    }

    pub fn features(&self) -> i64 {
        self.matrix.size()[1]
    }

    /// `M' r`, in f64.
    pub fn transposed_times(&self, r: &Tensor) -> Tensor {
        let block = block_rows(self.features() as usize) as i64;
        let mut sum = Tensor::zeros([self.features(), r.size()[1]], (Kind::Double, self.compute.device));
        for (rows, r) in self.matrix.split(block, 0).iter().zip(r.to_device(self.compute.device).split(block, 0)) {
            let _ = sum.addmm_(&rows.to_kind(Kind::Double).tr(), &r);
        }
        sum
    }

    pub(super) fn gather(&mut self, rows: &[usize]) -> Rows {
        let (count, features) = (rows.len() as i64, self.features());
        let index = self.compute.indices(&rows.iter().map(|&row| row as i64).collect::<Vec<_>>());
        let matrix = if rows.len() == self.energies.len() && self.matrix.kind() == self.buffer.kind() {
            self.matrix.shallow_clone()
        } else {
            if self.buffer.size()[0] < count {
                self.buffer = self.buffer.new_empty([count, features], (self.buffer.kind(), self.compute.device));
            }
            let batch = self.buffer.narrow(0, 0, count);
            self.copy_rows(&index, &batch);
            batch
        };
        let missing = self.missing.gather(rows, &index, features as usize, &self.compute);
        Rows { matrix, energy: rows.iter().map(|&row| self.energies[row]).sum(), missing }
    }

    fn copy_rows(&self, index: &Tensor, batch: &Tensor) {
        if self.matrix.kind() == batch.kind() {
            let _ = self.matrix.index_select_out(batch, 0, index);
            return;
        }
        let block = block_rows(self.features() as usize) as i64;
        for (index, mut rows) in index.split(block, 0).iter().zip(batch.split(block, 0)) {
            rows.copy_(&self.matrix.index_select(0, index));
        }
    }
}
