//! Sparse matrices in compressed rows. `embedding_bag` is libtorch's fastest kernel for their products.

use tch::Tensor;

use crate::Compute;

const SUM: i64 = 0;
const NO_PADDING: i64 = -1;

/// Which cells of a matrix are stored.
pub struct Pattern {
    starts: Tensor,
    columns: Tensor,
}

impl Pattern {
    /// Row `i` has the cells `columns[starts[i]..starts[i + 1]]`.
    pub fn new(starts: &[i32], columns: &[i32], compute: &Compute) -> Self {
        Self { starts: compute.indices(starts), columns: compute.indices(columns) }
    }

    /// The cells of `left * right'` that are in the pattern. `rows` holds each cell's row.
    pub fn sample_product(&self, rows: &Tensor, left: &Tensor, right: &Tensor) -> Tensor {
        let Self { starts, columns } = self;
        Tensor::internal_embedding_bag_per_sample_weights_backward(left, right, columns, starts, rows, SUM, NO_PADDING)
    }

    /// The matrix that has `values` in these cells, times `dense`.
    pub fn times(&self, values: &Tensor, dense: &Tensor) -> Tensor {
        let Self { starts, columns } = self;
        let values = Some(values);
        Tensor::internal_embedding_bag_forward_only(dense, columns, starts, false, SUM, false, values, true, NO_PADDING)
            .0
    }
}
