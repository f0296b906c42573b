//! What is said of a whole view and of each of its rows. Models and checkpoints store these numbers, so they are the
//! same however the view is held.

use std::borrow::Cow;

use itertools::{Itertools, izip};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::View;
use crate::{Axes, Error, Matrix, Result, SparseRow, ViewSource, matrix::checksum, seed::Seed};

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub digest: Seed,
    /// By sample, ascending.
    pub rows: Vec<(u32, RowSummary)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RowSummary {
    pub observed_cells: u32,
    /// As bits, since it may be no number that JSON has.
    level: u32,
    checksum: u64,
}

impl RowSummary {
    pub fn of(mut row: Cow<[f32]>, excluded: &[usize]) -> Self {
        excluded.iter().for_each(|&feature| row.to_mut()[feature] = f32::NAN);
        let (observed_cells, level) = count_and_mean(&row);
        Self { observed_cells, level: level.to_bits(), checksum: checksum(&row) }
    }
}

impl View {
    /// Keeps the rows that the summary says have an observed cell.
    pub(super) fn summarised(mut self, Summary { digest, rows }: Summary) -> Result<Self> {
        let kept = rows.into_iter().filter(|(_, row)| row.observed_cells > 0).filter_map(|(sample, own)| {
            let row = self.rows[self.samples.binary_search(&sample).ok()?];
            Some((sample, row, own.observed_cells, f32::from_bits(own.level), own.checksum))
        });
        (self.samples, self.rows, self.observed_cells, self.levels, self.checksums) = kept.multiunzip();
        self.digest = digest;
        self.release_others().map(|()| self)
    }

    pub(super) fn summary(&self) -> Summary {
        let rows = izip!(&self.observed_cells, &self.levels, &self.checksums)
            .map(|(&observed_cells, level, &checksum)| RowSummary { observed_cells, level: level.to_bits(), checksum });
        Summary { digest: self.digest, rows: self.samples.iter().copied().zip(rows).collect() }
    }
}

/// The places of the features that are left out.
pub fn excluded(source: &ViewSource, features: &[String]) -> Vec<usize> {
    source.excluded(features).into_iter().positions(|is_excluded| is_excluded).collect()
}

/// Of a tidy matrix whose rows have these checksums.
pub fn digest(axes: &Axes, checksums: &[u64]) -> Seed {
    let named_rows = axes.rows.names().iter().zip(checksums).map(|(id, &checksum)| Seed(checksum).named(id).0);
    axes.columns.names().iter().fold(Seed(named_rows.fold(0, u64::wrapping_add)), |seed, name| seed.named(name))
}

/// Checks these rows of a packed store.
pub fn verify(Matrix { axes, cells, stored_checksums, .. }: &Matrix, held: &[(u32, usize)]) -> Result<()> {
    let Some(stored) = stored_checksums else { return Ok(()) };
    let is_sound =
        |row| cells.sparse_row(row).is_none_or(SparseRow::is_in_order) && checksum(&cells.row(row)) == stored[row];
    held.par_iter().find_first(|(_, row)| !is_sound(*row)).map_or(Ok(()), |(_, row)| Err(damaged(axes, *row)))
}

pub fn damaged(axes: &Axes, row: usize) -> Error {
    Error::in_file(&axes.path, format!("sample {:?} is damaged. Pack it again", axes.rows.names()[row]))
}

/// Of the observed cells, in running sums that the compiler can vectorise.
fn count_and_mean(row: &[f32]) -> (u32, f32) {
    let count = row.iter().filter(|value| !value.is_nan()).count();
    let mut sums = [0.0; 16];
    for cells in row.chunks(sums.len()) {
        sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += if cell.is_nan() { 0.0 } else { *cell });
    }
    (count as u32, sums.iter().sum::<f32>() / count as f32)
}
