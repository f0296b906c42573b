//! Preprocessed rows, made in main memory for the device.

use std::sync::Arc;

use polyome_torch::HostBuffer;
use rayon::prelude::*;
use tch::{Kind, Tensor};

/// Sets the vector to a row's values, with NaN for missing cells.
pub type ReadRow = Arc<dyn Fn(usize, &mut Vec<f64>) + Send + Sync>;

pub struct Block {
    /// Rows x features, with zeros for missing cells. It may have spare rows.
    pub cells: HostBuffer,
    /// Each row's sum of squares.
    pub energies: Vec<f64>,
    /// Each row's missing columns.
    pub missing: Vec<Vec<i32>>,
    features: usize,
    kind: Kind,
}

impl Block {
    /// `kind` is f32 or f64.
    pub fn new(features: usize, kind: Kind) -> Self {
        Self {
            cells: HostBuffer::zeros(&[0, features as i64], kind),
            energies: vec![],
            missing: vec![],
            features,
            kind,
        }
    }

    pub fn fill(&mut self, rows: &[usize], read_row: &(impl Fn(usize, &mut Vec<f64>) + Sync + ?Sized)) {
        // A slice of a view may have no feature that is kept.
        if self.features == 0 {
            self.cells = HostBuffer::zeros(&[rows.len() as i64, 0], self.kind);
            (self.energies, self.missing) = (vec![0.0; rows.len()], vec![Vec::new(); rows.len()]);
            return;
        }
        let row_bytes = self.features * self.kind.elt_size_in_bytes();
        let is_wide = self.kind == Kind::Double;
        if self.cells.as_ref().len() < rows.len() * row_bytes {
            self.cells = HostBuffer::zeros(&[rows.len() as i64, self.features as i64], self.kind);
        }
        let prepare = |values: &mut Vec<f64>, (bytes, &row): (&mut [u8], &usize)| {
            read_row(row, values);
            let mut energy = sum_of_squares(values);
            let mut missing = Vec::new();
            if energy.is_nan() {
                missing.extend((0..values.len() as i32).filter(|&column| values[column as usize].is_nan()));
                missing.iter().for_each(|&column| values[column as usize] = 0.0);
                energy = sum_of_squares(values);
            }
            if is_wide {
                bytes.copy_from_slice(bytemuck::cast_slice(values));
            } else {
                bytemuck::cast_slice_mut(bytes)
                    .iter_mut()
                    .zip(values)
                    .for_each(|(cell, value): (&mut f32, _)| *cell = *value as f32);
            }
            (energy, missing)
        };
        (self.energies, self.missing) =
            self.cells.as_mut().par_chunks_mut(row_bytes).zip(rows).map_init(Vec::new, prepare).unzip();
    }

    /// The rows, lent as a tensor that must not be kept.
    pub fn with_matrix<T>(&mut self, work: impl FnOnce(&Tensor) -> T) -> T {
        let rows = self.energies.len() as i64;
        self.cells.lend(|cells| work(&cells.narrow(0, 0, rows)))
    }
}

/// In eight running sums, which the compiler can vectorise.
fn sum_of_squares(values: &[f64]) -> f64 {
    let (whole, rest) = values.as_chunks::<8>();
    let sums = whole
        .iter()
        .fold([0.0; 8], |sums: [f64; 8], chunk| std::array::from_fn(|lane| sums[lane] + chunk[lane] * chunk[lane]));
    sums.iter().sum::<f64>() + rest.iter().map(|value| value * value).sum::<f64>()
}
