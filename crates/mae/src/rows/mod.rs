//! A shard's preprocessed training rows, and the batches taken from them.

mod batch;
mod blocks;
mod dense;
mod missing;
mod sparse;

use polyome_torch::Compute;
use tch::{Kind, Tensor};

use batch::BatchMatrix;
pub use batch::BatchRows;
pub use blocks::Block;
use blocks::ReadRow;
use dense::DenseRows;
pub use sparse::{SparseSource, sparse_products_pay};

pub struct TrainingRows {
    pub(crate) compute: Compute,
    rows: usize,
    features: usize,
    /// For each row.
    pub observed_cells: Vec<u32>,
    /// `M' r` for the contrasts `r`, in f64.
    pub contrast_products: Option<Tensor>,
    storage: Storage,
}

enum Storage {
    Dense(DenseRows),
    Sparse(SparseSource<'static>),
}

impl TrainingRows {
    /// Makes one pass over the rows. `contrasts` has a row for each of them.
    pub fn new(
        [rows, features]: [usize; 2],
        read_row: ReadRow,
        contrasts: Option<&Tensor>,
        is_streamed: bool,
        compute: Compute,
    ) -> Self {
        let (dense, observed_cells, contrast_products) =
            DenseRows::new([rows, features], read_row, contrasts, is_streamed, compute);
        Self { compute, rows, features, observed_cells, contrast_products, storage: Storage::Dense(dense) }
    }

    /// The same for rows that stay sparse.
    pub(crate) fn sparse(
        rows: usize,
        source: SparseSource<'static>,
        contrasts: Option<&Tensor>,
        compute: Compute,
    ) -> Self {
        let features = source.features();
        let mut products =
            contrasts.map(|r| Tensor::zeros([features as i64, r.size()[1]], (Kind::Double, compute.device)));
        let mut observed_cells = Vec::new();
        for (start, block) in source.blocks(rows) {
            observed_cells.extend(block.missing.iter().map(|columns| (features - columns.len()) as u32));
            if let Some((sum, contrasts)) = products.as_mut().zip(contrasts) {
                block.add_transposed_times(0..features, &block.own_rows(contrasts, start), sum);
            }
        }
        Self { compute, rows, features, observed_cells, contrast_products: products, storage: Storage::Sparse(source) }
    }

    pub fn features(&self) -> i64 {
        self.features as i64
    }

    /// `M' factor`, in the factor's type.
    pub(crate) fn transposed_times(&mut self, factor: &Tensor) -> Tensor {
        match &mut self.storage {
            Storage::Dense(dense) => dense.transposed_times(factor),
            Storage::Sparse(source) => {
                let mut sum = Tensor::zeros([self.features as i64, factor.size()[1]], (factor.kind(), factor.device()));
                for (start, block) in source.blocks(self.rows) {
                    block.add_transposed_times(0..self.features, &block.own_rows(factor, start), &mut sum);
                }
                sum
            }
        }
    }

    /// `M factor`, likewise.
    pub(crate) fn times(&mut self, factor: &Tensor) -> Tensor {
        match &mut self.storage {
            Storage::Dense(dense) => dense.times(factor),
            Storage::Sparse(source) => source.times(self.rows, factor),
        }
    }

    /// The batch of `rows`. Streamed data starts on the `upcoming` one.
    pub(crate) fn gather(&mut self, rows: &[usize], upcoming: &[usize]) -> BatchRows {
        match &mut self.storage {
            Storage::Dense(dense) => dense.gather(rows, upcoming),
            Storage::Sparse(source) => {
                let mut matrix = source.rows(rows);
                let (energies, missing) = (std::mem::take(&mut matrix.energies), std::mem::take(&mut matrix.missing));
                BatchRows::new(BatchMatrix::Sparse(matrix), &energies, missing, self.features, &self.compute)
            }
        }
    }
}
