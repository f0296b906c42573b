//! Products of a sparse matrix and a dense one, in main memory, whose bits do not depend on the threads.
//!
//! Both go once, in order, through the dense matrix that has a row for each of the sparse one's. The other is usually
//! small enough for the processor's cache. `embedding_bag` can do only one of them so, and in f64 it is not vectorised.

use std::{
    ops::{AddAssign, Mul, Range},
    slice,
};

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use tch::{Device, Kind, Tensor};

/// The rows are divided into this many parts, whatever the threads.
const PARTS: usize = 8;

/// Row `i` has the cells from `starts[i]` to `starts[i + 1]`.
#[derive(Clone, Copy)]
pub struct CompressedRows<'a> {
    pub starts: &'a [i32],
    pub columns: &'a [i32],
    pub values: &'a [f64],
}

trait Number: Copy + AddAssign + Mul<Output = Self> + Send + Sync {
    fn of(value: f64) -> Self;
}

impl Number for f32 {
    fn of(value: f64) -> Self {
        value as Self
    }
}

impl Number for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

impl CompressedRows<'_> {
    /// `sum += self * factor`, in the type of `sum`, which is f32 or f64.
    pub fn add_product(self, factor: &Tensor, sum: &mut Tensor) {
        assert_eq!(sum.size(), [self.rows() as i64, factor.size()[1]]);
        self.add::<false>(factor, sum, self.rows().div_ceil(PARTS));
    }

    /// `self' * factor`, in the factor's type, for a matrix of so many columns.
    pub fn transposed_product(self, columns: usize, factor: &Tensor) -> Tensor {
        assert_eq!(factor.size()[0], self.rows() as i64);
        let mut parts = Tensor::zeros([PARTS as i64, columns as i64, factor.size()[1]], (factor.kind(), Device::Cpu));
        self.add::<true>(factor, &mut parts, columns);
        (1..PARTS as i64).fold(parts.get(0), |mut sum, part| sum.g_add_(&parts.get(part)))
    }

    fn rows(self) -> usize {
        self.starts.len() - 1
    }

    /// Each part of the matrix adds to its own `part_rows` of `sum`.
    fn add<const TRANSPOSED: bool>(self, factor: &Tensor, sum: &mut Tensor, part_rows: usize) {
        if sum.numel() == 0 || factor.numel() == 0 {
            return;
        }
        let factor = factor.to_device(Device::Cpu).to_kind(sum.kind()).contiguous();
        let bytes = |tensor: &Tensor| (tensor.data_ptr().addr(), tensor.numel() * tensor.kind().elt_size_in_bytes());
        let (first, second) = (bytes(&factor).min(bytes(sum)), bytes(&factor).max(bytes(sum)));
        assert!(first.0 + first.1 <= second.0 && sum.is_contiguous() && sum.device() == Device::Cpu);
        // SAFETY: both are contiguous, in main memory and not empty, and they do not overlap.
        let (terms, sums): (&[u8], &mut [u8]) = unsafe {
            let terms = slice::from_raw_parts(factor.data_ptr().cast(), bytes(&factor).1);
            (terms, slice::from_raw_parts_mut(sum.data_ptr().cast(), bytes(sum).1))
        };
        let shape = [part_rows, factor.size()[1] as usize];
        match sum.kind() {
            Kind::Float => self.add_parts::<f32, TRANSPOSED>(cast_slice(terms), cast_slice_mut(sums), shape),
            Kind::Double => self.add_parts::<f64, TRANSPOSED>(cast_slice(terms), cast_slice_mut(sums), shape),
            kind => unreachable!("a sparse product in {kind:?}"),
        }
    }

    fn add_parts<T: Number, const TRANSPOSED: bool>(self, factor: &[T], sum: &mut [T], [part_rows, width]: [usize; 2]) {
        let length = self.rows().div_ceil(PARTS);
        sum.par_chunks_mut(part_rows * width).enumerate().for_each(|(part, sum)| {
            let rows = part * length..self.rows().min((part + 1) * length);
            // SAFETY: the processor has the instructions.
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx512f") {
                return unsafe { self.add_with_avx512::<T, TRANSPOSED>(rows, factor, sum, width) };
            } else if is_x86_feature_detected!("avx2") {
                return unsafe { self.add_with_avx2::<T, TRANSPOSED>(rows, factor, sum, width) };
            }
            self.add_rows::<T, TRANSPOSED>(rows, factor, sum, width);
        });
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    fn add_with_avx512<T: Number, const TRANSPOSED: bool>(
        self,
        rows: Range<usize>,
        factor: &[T],
        sum: &mut [T],
        width: usize,
    ) {
        self.add_rows::<T, TRANSPOSED>(rows, factor, sum, width);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn add_with_avx2<T: Number, const TRANSPOSED: bool>(
        self,
        rows: Range<usize>,
        factor: &[T],
        sum: &mut [T],
        width: usize,
    ) {
        self.add_rows::<T, TRANSPOSED>(rows, factor, sum, width);
    }

    #[inline(always)]
    fn add_rows<T: Number, const TRANSPOSED: bool>(
        self,
        rows: Range<usize>,
        factor: &[T],
        sum: &mut [T],
        width: usize,
    ) {
        for (own_row, row) in rows.enumerate() {
            let cells = self.starts[row] as usize..self.starts[row + 1] as usize;
            for (&column, &value) in self.columns[cells.clone()].iter().zip(&self.values[cells]) {
                let (from, to) = if TRANSPOSED { (row, column as usize) } else { (column as usize, own_row) };
                let (terms, sums) = (&factor[from * width..][..width], &mut sum[to * width..][..width]);
                let value = T::of(value);
                for place in 0..width {
                    sums[place] += value * terms[place];
                }
            }
        }
    }
}

#[test]
fn sparse_products_are_the_dense_ones() {
    let cells = CompressedRows { starts: &[0, 3, 3, 4], columns: &[0, 4, 8, 7], values: &[1.5, -2.0, 3.0, 0.25] };
    let mut dense = [[0.0; 9]; 3];
    (dense[0][0], dense[0][4], dense[0][8], dense[2][7]) = (1.5, -2.0, 3.0, 0.25);
    for (width, kind) in [(1, Kind::Double), (137, Kind::Float), (70, Kind::Double)] {
        let dense = Tensor::from_slice2(&dense).to_kind(kind);
        let factor = Tensor::arange(9 * width, (kind, Device::Cpu)).view([width, 9]).tr();
        let mut sum = Tensor::ones([3, width], (kind, Device::Cpu));
        cells.add_product(&factor, &mut sum);
        assert_eq!(sum, dense.mm(&factor) + 1.0);
        assert_eq!(cells.transposed_product(9, &sum), dense.tr().mm(&sum));
    }
}
