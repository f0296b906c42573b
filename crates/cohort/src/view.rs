//! Some of a view's samples, in the cohort's order.

use std::{borrow::Cow, collections::HashMap};

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Error, Matrix, Result, Values,
    matrix::{base_name, checksum},
    seed::Seed,
};

pub struct View {
    /// Sorted by name. A repeated name is numbered: `TP53`, `TP53#2`.
    pub features: Vec<String>,
    /// Each row's place in the cohort, ascending. A sample with no observed cell has no row.
    pub samples: Vec<u32>,
    /// For each row.
    pub observed_cells: Vec<u32>,
    /// The mean of those cells.
    pub levels: Vec<f32>,
    /// Of the whole file's names and values, whatever its format.
    pub digest: Seed,
    matrix: Matrix,
    /// Where each row is in the matrix.
    rows: Vec<usize>,
    /// Where each feature is, if they are not just the matrix's columns.
    columns: Option<Vec<Option<usize>>>,
}

impl View {
    /// Takes the rows of a [tidy](Matrix::tidy) matrix that have a place. If `features` are given, the view has
    /// exactly those, and the ones that the file lacks are missing. No other row of a packed store is touched.
    pub fn new(mut matrix: Matrix, places: &[Option<u32>], features: Option<&[String]>) -> Result<Self> {
        let named_rows =
            matrix.axes.rows.iter().zip(matrix.checksums()).map(|(id, checksum)| Seed(checksum).named(id).0);
        let digest =
            matrix.axes.columns.iter().fold(Seed(named_rows.fold(0, u64::wrapping_add)), |seed, name| seed.named(name));
        let mut held = places
            .iter()
            .take(matrix.axes.rows.len())
            .zip(0..)
            .filter_map(|(place, row)| Some(((*place)?, row)))
            .collect_vec();
        verify(&matrix, &held)?;
        release_other_rows(&mut matrix, &mut held);
        held.sort_unstable();

        let columns = features.filter(|features| *features != matrix.axes.columns).map(|features| {
            let index: HashMap<_, _> = matrix.axes.columns.iter().zip(0..).collect();
            features.iter().map(|name| index.get(name).copied()).collect()
        });
        let (features, rows) =
            (features.unwrap_or(&matrix.axes.columns).to_vec(), held.iter().map(|(_, row)| *row).collect());
        let mut view =
            Self { features, samples: vec![], observed_cells: vec![], levels: vec![], digest, matrix, rows, columns };
        let observed: Vec<_> = (0..held.len()).into_par_iter().map(|row| count_and_mean(&view.row(row))).collect();
        let kept = held.into_iter().zip(observed).filter(|(_, (cells, _))| *cells > 0);
        ((view.samples, view.rows), (view.observed_cells, view.levels)) = kept.collect();
        Ok(view)
    }

    /// NaN marks a missing cell.
    pub fn row(&self, index: usize) -> Cow<'_, [f32]> {
        let row = self.matrix.row(self.rows[index]);
        match &self.columns {
            Some(columns) => columns.iter().map(|column| column.map_or(f32::NAN, |column| row[column])).collect(),
            None => row.into(),
        }
    }

    pub fn is_packed(&self) -> bool {
        self.matrix.stored_checksums.is_some()
    }

    /// How many of the features the file has.
    pub fn found_features(&self) -> usize {
        self.columns.as_ref().map_or(self.features.len(), |columns| columns.iter().flatten().count())
    }

    /// How many features repeat another's name.
    pub fn repeated_features(&self) -> usize {
        self.features.len() - self.features.iter().map(|name| base_name(name)).unique().count()
    }
}

/// Of the observed cells, in running sums that the compiler can vectorise.
fn count_and_mean(row: &[f32]) -> (u32, f32) {
    let (count, mut sums) = (row.iter().filter(|value| !value.is_nan()).count(), [0.0; 16]);
    for cells in row.chunks(sums.len()) {
        sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += if cell.is_nan() { 0.0 } else { *cell });
    }
    (count as u32, sums.iter().sum::<f32>() / count as f32)
}

fn verify(matrix: &Matrix, held: &[(u32, usize)]) -> Result<()> {
    let Some(stored) = &matrix.stored_checksums else { return Ok(()) };
    match held.par_iter().find_first(|(_, row)| checksum(matrix.row(*row)) != stored[*row]) {
        Some((_, row)) => Err(Error::in_file(
            &matrix.axes.path,
            format!("sample {:?} is damaged. Pack it again", matrix.axes.rows[*row]),
        )),
        None => Ok(()),
    }
}

/// `held` is in the matrix's order, and is given the new rows.
fn release_other_rows(matrix: &mut Matrix, held: &mut [(u32, usize)]) {
    let (Values::Memory(values), width) = (&mut matrix.values, matrix.axes.columns.len()) else { return };
    for (to, (_, from)) in held.iter_mut().enumerate().filter(|(to, (_, from))| to != from) {
        values.copy_within(*from * width..(*from + 1) * width, to * width);
        *from = to;
    }
    values.truncate(held.len() * width);
    values.shrink_to_fit();
}
