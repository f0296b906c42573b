//! Rows of a sparse view's scores as `M = S + 1 z'`, and their products, which visit only the cells of `S`.
//!
//! `z` has each input's score of a zero. A missing cell is 0 in `M`, and so minus that score in `S`.

use std::ops::{Deref, Range};

use itertools::Itertools;
use polyome_cohort::{Preprocessing, SparseRows, SparseScores, View};
use polyome_torch::{CompressedRows, Compute, block_rows};
use rayon::prelude::*;
use tch::{Device, Tensor};

/// Above this share of cells that are not zero, filling in the zeros and dense products are faster.
const MOST_STORED: f64 = 0.1;
/// While it is multiplied, a stored cell takes about as much room as this many dense ones.
const ROOM_OF_CELL: usize = 8;

/// Adds to the vector the input and the score of each cell that a row stores, with NaN for a missing cell.
type ReadCells<'a> = dyn Fn(usize, &mut Vec<(usize, f64)>) + Send + Sync + 'a;

/// Makes any rows of `M` when they are wanted, so that no second copy of the view is kept.
pub struct SparseSource<'a> {
    of_zero: Vec<f64>,
    read_cells: Box<ReadCells<'a>>,
    /// How many rows to take at a time in a pass over all.
    block_rows: usize,
}

pub struct SparseMatrix {
    /// The transpose of `S` with `z` as one more row.
    by_feature: SparseRows<f64>,
    rows: usize,
    /// Each row's sum of squares.
    pub energies: Vec<f64>,
    /// Each row's missing columns.
    pub missing: Vec<Vec<i32>>,
}

/// Whether sparse products pay for a view that stores so many of its `cells`. A GPU's dense ones are always faster,
/// and those in bfloat16 round otherwise.
pub fn sparse_products_pay(stored: usize, cells: usize, compute: &Compute) -> bool {
    let is_sparse = cells > 0 && stored as f64 <= MOST_STORED * cells as f64;
    is_sparse && compute.device == Device::Cpu && compute.data_kind == compute.kind
}

impl<'a> SparseSource<'a> {
    /// For these `rows` of the view, which have these `depths`. Returns `None` where dense rows are needed, or faster.
    pub fn new(
        view: impl Deref<Target = View> + Send + Sync + 'a,
        preprocessing: impl Deref<Target = Preprocessing> + Send + Sync + 'a,
        rows: &[usize],
        depths: &[f64],
        compute: &Compute,
    ) -> Option<Self> {
        let stored = view.sparse_cells()?;
        if !sparse_products_pay(stored, view.samples.len() * view.features.len(), compute) {
            return None;
        }
        let block_rows = block_rows(ROOM_OF_CELL * stored.div_ceil(view.samples.len()).max(1));
        let scores = SparseScores::new(preprocessing).filter(|scores| !scores.of_zero.is_empty())?;
        let (of_zero, rows, depths) = (scores.of_zero.clone(), rows.to_vec(), depths.to_vec());
        let read_cells = move |row: usize, cells: &mut Vec<_>| {
            view.sparse_row(rows[row]).into_iter().for_each(|stored| scores.apply(stored, depths[row], cells));
        };
        Some(Self { of_zero, read_cells: Box::new(read_cells), block_rows })
    }

    pub fn features(&self) -> usize {
        self.of_zero.len()
    }

    /// `M factor` for the first so many rows, in the factor's type.
    pub fn times(&self, rows: usize, factor: &Tensor) -> Tensor {
        let factor = factor.contiguous();
        let product = Tensor::empty([rows as i64, factor.size()[1]], (factor.kind(), Device::Cpu));
        self.blocks(rows).for_each(|(start, block)| block.own_rows(&product, start).copy_(&block.times(&factor)));
        product
    }

    /// The first so many rows, block by block, each after the place where it starts.
    pub fn blocks(&self, rows: usize) -> impl Iterator<Item = (usize, SparseMatrix)> {
        let block = move |start: usize| (start, self.rows(&(start..rows.min(start + self.block_rows)).collect_vec()));
        (0..rows).step_by(self.block_rows).map(block)
    }

    pub fn rows(&self, rows: &[usize]) -> SparseMatrix {
        let of_zero = &self.of_zero[..];
        let energy_of_zeros: f64 = of_zero.iter().map(|score| score * score).sum();
        let prepare = |&row: &usize| {
            let (mut cells, mut missing) = (Vec::new(), Vec::new());
            (self.read_cells)(row, &mut cells);
            let mut energy = energy_of_zeros;
            for (input, score) in &mut cells {
                if score.is_nan() {
                    missing.push(*input as i32);
                    *score = 0.0;
                }
                energy += score.powi(2) - of_zero[*input].powi(2);
                *score -= of_zero[*input];
            }
            (cells, (energy, missing))
        };
        let (mut cells, (energies, missing)): (Vec<_>, _) = rows.par_iter().map(prepare).unzip();
        cells.push(of_zero.iter().copied().enumerate().collect());
        let cells =
            cells.iter().zip(0..).flat_map(|(cells, row)| cells.iter().map(move |&(input, value)| (input, row, value)));
        SparseMatrix { by_feature: SparseRows::from_cells(of_zero.len(), cells), rows: rows.len(), energies, missing }
    }
}

impl SparseMatrix {
    /// Of a matrix with a row for each of `M`, those of this block.
    pub fn own_rows(&self, all: &Tensor, start: usize) -> Tensor {
        all.narrow(0, start as i64, self.rows as i64)
    }

    /// `M factor`, in the factor's type.
    pub fn times(&self, factor: &Tensor) -> Tensor {
        let product = self.of_features(0..self.by_feature.rows()).transposed_product(self.rows + 1, factor);
        self.own_rows(&product, 0) + product.get(-1)
    }

    /// Adds these features' rows of `M' factor` to `sum`.
    pub fn add_transposed_times(&self, features: Range<usize>, factor: &Tensor, sum: &mut Tensor) {
        let factor = factor.to_kind(sum.kind());
        self.of_features(features)
            .add_product(&Tensor::cat(&[&factor, &factor.sum_dim_intlist(0, true, None)], 0), sum);
    }

    fn of_features(&self, features: Range<usize>) -> CompressedRows<'_> {
        let SparseRows { starts, columns, values } = &self.by_feature;
        CompressedRows { starts: &starts[features.start..=features.end], columns, values }
    }
}
