//! A range of a view's features. What is said of each sample, and the digest, are still those of the whole view.
//!
//! A checksum needs a whole row. So slices that have read only their own columns pass each other blocks of rows once,
//! and each of them summarises its share of the rows.

use std::ops::Range;

use itertools::Itertools;

use super::{
    Agreement, Columns, View, held_rows,
    summary::{self, RowSummary, Summary},
};
use crate::{
    Axes, Error, Matrix, Peers, Result, Selection, Values, ViewSource, cells::Cells, formats::TableSlice,
    matrix::checksum, peers::gather, seed::Seed,
};

/// A slice sends and receives about this many cells at a time.
const EXCHANGED_CELLS: usize = 1 << 19;

/// A slice's columns, for all samples of the file.
struct Part {
    /// Of the whole tidy matrix.
    axes: Axes,
    cells: Cells,
    /// The slice's, among the cells.
    columns: Range<usize>,
    stored_checksums: Option<Vec<u64>>,
    /// Of the whole file's values, if there are no checksums.
    fingerprint: Seed,
}

impl View {
    /// Reads a range of the `features` together with the other slices, and also returns the names of all.
    /// `places` is given the file's sample ids, and returns the place in the cohort of each that is to be held.
    pub fn read_slice(
        source: &ViewSource,
        selection: &Selection,
        places: impl FnOnce(&[String]) -> Vec<Option<u32>>,
        features: Range<usize>,
        peers: &mut dyn Peers,
    ) -> Result<(Self, Vec<String>)> {
        if let Some(TableSlice { axes, cells, fingerprint }) = TableSlice::read(source, selection, features.clone())? {
            let places = places(axes.rows.names());
            let part = Part { axes, columns: 0..cells.width, cells, stored_checksums: None, fingerprint };
            return part.into_view(&places, features, source, peers);
        }
        let matrix = Matrix::read(source, Values::in_memory())?.tidy(selection)?;
        let places = places(matrix.axes.rows.names());
        // A slice of a sparse row lies in the same pages as the rest, so reading all of it costs no more.
        if matrix.stored_checksums.is_some() && matrix.cells.starts.is_none() && features.end <= matrix.cells.width {
            let Matrix { axes, cells, stored_checksums, .. } = matrix;
            let part = Part { axes, cells, columns: features.clone(), stored_checksums, fingerprint: Seed(0) };
            return part.into_view(&places, features, source, peers);
        }
        let path = matrix.axes.path.clone();
        let (mut view, names) = Self::new(matrix, &places, None, source)?.sliced(features, source)?;
        view.agreement = Agreement { path, file: view.digest, ..Agreement::default() };
        view.rejoin(peers).map(|()| (view, names))
    }

    /// Keeps only these features, and also returns the names of all.
    pub fn sliced(mut self, features: Range<usize>, source: &ViewSource) -> Result<(Self, Vec<String>)> {
        let own = self.features.get(features.clone()).ok_or_else(|| source.read_differently())?.to_vec();
        let names = std::mem::replace(&mut self.features, own);
        self.columns = match self.columns {
            Columns::Run(run) => Columns::Run(run.start + features.start..run.start + features.end),
            Columns::Matched(columns) => Columns::Matched(columns[features].to_vec()),
        };
        self.release_others().map(|()| (self, names))
    }
}

impl Part {
    fn row(&self, row: usize) -> std::borrow::Cow<'_, [f32]> {
        self.cells.part_of_row(row, self.columns.clone())
    }

    fn into_view(
        mut self,
        places: &[Option<u32>],
        features: Range<usize>,
        source: &ViewSource,
        peers: &mut dyn Peers,
    ) -> Result<(View, Vec<String>)> {
        let held = held_rows(places, self.cells.rows);
        let excluded = summary::excluded(source, self.axes.columns.names());
        let stand_ins = || vec![self.fingerprint.0; self.cells.rows];
        let mut agreement = Agreement {
            path: self.axes.path.clone(),
            file: summary::digest(&self.axes, &self.stored_checksums.clone().unwrap_or_else(stand_ins)),
            own_cells: held.iter().fold(Seed(0), |seed, (_, row)| seed.numbered(checksum(&self.row(*row)))),
            checked_cells: Vec::new(),
        };
        let (checked_cells, told) = agreement.meet(None, peers)?;
        agreement.checked_cells = checked_cells;
        let summary = told.map_or_else(|| self.summary(&held, &excluded, peers), Ok)?;

        let names = self.axes.columns.take_names();
        let view = View::unsummarised(self.cells, self.columns, names[features].to_vec(), &held);
        let view = View { excluded_features: excluded.len(), found_features: names.len(), agreement, ..view };
        Ok((view.summarised(summary)?, names))
    }

    fn summary(&self, held: &[(u32, usize)], excluded: &[usize], peers: &mut dyn Peers) -> Result<Summary> {
        if let Some(stored) = &self.stored_checksums {
            let found = self.whole_rows(&held.iter().map(|(_, row)| *row).collect_vec(), excluded, peers)?;
            let checked = |(&(sample, row), (checksum, own)): (&(u32, usize), (u64, RowSummary))| {
                if checksum == stored[row] { Ok((sample, own)) } else { Err(summary::damaged(&self.axes, row)) }
            };
            let rows = held.iter().zip(found).map(checked).try_collect()?;
            return Ok(Summary { digest: summary::digest(&self.axes, stored), rows });
        }
        // The digest is also of the rows that are not held.
        let found = self.whole_rows(&(0..self.cells.rows).collect_vec(), excluded, peers)?;
        let (checksums, rows): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        if excluded.is_empty() && rows.iter().all(|row| row.observed_cells == 0) {
            return Err(Error::all_missing(&self.axes.path));
        }
        let rows = held.iter().map(|&(sample, row)| (sample, rows[row])).collect();
        Ok(Summary { digest: summary::digest(&self.axes, &checksums), rows })
    }

    /// The checksum and the summary of each of these rows, over all slices.
    fn whole_rows(&self, rows: &[usize], excluded: &[usize], peers: &mut dyn Peers) -> Result<Vec<(u64, RowSummary)>> {
        let widths = gather(peers, &self.columns.len())?;
        let width = self.axes.columns.len();
        if widths.iter().sum::<usize>() != width {
            return Err(Error::different_files(&self.axes.path));
        }
        let share = rows.len().div_ceil(widths.len());
        let block = (EXCHANGED_CELLS / width).max(1);
        let mut found = Vec::new();
        for start in (0..share).step_by(block) {
            let rows_of = |slice| rows.iter().skip(slice * share + start).take(block.min(share - start));
            let part = |slice| rows_of(slice).map(|&row| self.row(row)).collect_vec().concat();
            let parts = peers.exchange_slices((0..widths.len()).map(part).collect())?;
            for index in 0..rows_of(peers.slice()).count() {
                let pieces =
                    parts.iter().zip(&widths).map(|(part, width)| part.get(index * width..(index + 1) * width));
                let row =
                    pieces.collect::<Option<Vec<_>>>().ok_or_else(|| Error::different_files(&self.axes.path))?.concat();
                found.push((checksum(&row), RowSummary::of(row.into(), excluded)));
            }
        }
        Ok(gather(peers, &found)?.concat())
    }
}
