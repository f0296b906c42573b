//! Some of a view's samples, in the cohort's order.

mod agreement;
mod slice;
mod summary;

use std::{borrow::Cow, ops::Range};

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    FeatureMatcher, Matrix, Result, SparseRow, Values, ViewSource, cells::Cells, matrix::base_name, seed::Seed,
};
use agreement::Agreement;
use summary::{RowSummary, Summary};

pub struct View {
    /// Sorted by name. A repeated name is numbered: `TP53`, `TP53#2`.
    pub features: Vec<String>,
    /// Each row's place in the cohort, ascending. A sample with no observed cell has no row.
    pub samples: Vec<u32>,
    /// For each row. Excluded features count neither here nor in the next two.
    pub observed_cells: Vec<u32>,
    /// The mean of those cells.
    pub levels: Vec<f32>,
    /// Of those cells.
    pub checksums: Vec<u64>,
    /// How many of the file's features are excluded.
    pub excluded_features: usize,
    /// The features that were matched to the file's by their order, because names are repeated.
    pub ambiguous: Vec<usize>,
    /// Of the whole file's names and values, whatever its format.
    pub digest: Seed,
    found_features: usize,
    sparse_cells: Option<usize>,
    cells: Cells,
    /// Where each row is among the cells.
    rows: Vec<usize>,
    columns: Columns,
    /// As [`Matrix`] has it.
    lists_findings: bool,
    agreement: Agreement,
}

/// Where a view's features are among the cells.
enum Columns {
    Run(Range<usize>),
    /// A model's features, of which the file may lack some.
    Matched(Vec<Option<usize>>),
}

impl View {
    /// Takes the rows of a [tidy](Matrix::tidy) matrix that have a place. If `features` are given, the view has
    /// exactly those, and the ones that the file lacks are missing. No other row of a packed store is touched.
    pub fn new(
        mut matrix: Matrix,
        places: &[Option<u32>],
        features: Option<&[String]>,
        source: &ViewSource,
    ) -> Result<Self> {
        let digest = summary::digest(&matrix.axes, &matrix.checksums());
        let held = held_rows(places, matrix.cells.rows);
        summary::verify(&matrix, &held)?;

        let names = matrix.axes.columns.take_names();
        let matches = features.map(|own| FeatureMatcher::new(own, source).map(|own| own.find(&names))).transpose()?;
        let mut view = Self::unsummarised(matrix.cells, 0..names.len(), names, &held);
        view.lists_findings = matrix.lists_findings;
        if let Some((features, matches)) = features.zip(matches) {
            view.ambiguous = matches.ambiguous;
            if features != view.features {
                (view.features, view.columns) = (features.to_vec(), Columns::Matched(matches.columns));
            }
        }
        let excluded = summary::excluded(source, &view.features);
        view.excluded_features = excluded.iter().filter(|&&feature| view.has(feature)).count();
        view.found_features = (0..view.features.len()).filter(|&feature| view.has(feature)).count();
        let summarise = |index: usize| (view.samples[index], RowSummary::of(view.row(index), &excluded));
        let rows = (0..held.len()).into_par_iter().map(summarise).collect();
        view.summarised(Summary { digest, rows })
    }

    /// `held` has each row's sample, ascending, and its place among the cells.
    fn unsummarised(cells: Cells, columns: Range<usize>, features: Vec<String>, held: &[(u32, usize)]) -> Self {
        let (samples, rows) = held.iter().copied().unzip();
        Self {
            features,
            samples,
            observed_cells: vec![],
            levels: vec![],
            checksums: vec![],
            excluded_features: 0,
            ambiguous: vec![],
            digest: Seed(0),
            found_features: 0,
            sparse_cells: None,
            cells,
            rows,
            columns: Columns::Run(columns),
            lists_findings: false,
            agreement: Agreement::default(),
        }
    }

    /// Counts the cells that are the view's, and frees the others.
    fn release_others(&mut self) -> Result<()> {
        let lengths = (0..self.rows.len()).map(|index| Some(self.sparse_row(index)?.cells().len()));
        self.sparse_cells = lengths.sum::<Option<_>>().filter(|_| self.is_sparse());
        if self.is_packed() {
            return Ok(());
        }
        let rows = self.rows.iter().copied().sorted_unstable().collect_vec();
        self.rows.iter_mut().for_each(|row| *row = rows.partition_point(|other| other < row));
        let columns = match &mut self.columns {
            Columns::Run(run) => std::mem::replace(run, 0..run.len()),
            Columns::Matched(_) => 0..self.cells.width,
        };
        self.cells.retain(&rows, &columns.collect_vec())
    }

    /// NaN marks a missing cell.
    pub fn row(&self, index: usize) -> Cow<'_, [f32]> {
        match &self.columns {
            Columns::Run(run) => self.cells.part_of_row(self.rows[index], run.clone()),
            Columns::Matched(columns) => {
                let row = self.cells.row(self.rows[index]);
                let absent = if self.lists_findings { 0.0 } else { f32::NAN };
                columns.iter().map(|column| column.map_or(absent, |column| row[column])).collect()
            }
        }
    }

    /// The same by the sample's place in the cohort, if it has this view.
    pub fn row_of(&self, sample: u32) -> Option<Cow<'_, [f32]>> {
        self.samples.binary_search(&sample).ok().map(|index| self.row(index))
    }

    /// A row without its zeros, if the view is held so and has its file's own features.
    pub fn sparse_row(&self, index: usize) -> Option<SparseRow<'_>> {
        let Columns::Run(run) = &self.columns else { return None };
        Some(self.cells.sparse_row(self.rows[index])?.within(run.clone()))
    }

    /// How many cells the [`Self::sparse_row`]s have, if there are such.
    pub fn sparse_cells(&self) -> Option<usize> {
        self.sparse_cells
    }

    pub fn has_sample(&self, sample: u32) -> bool {
        self.samples.binary_search(&sample).is_ok()
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.cells.values, Values::Packed { .. })
    }

    /// Whether only the cells that are not zero are held.
    pub fn is_sparse(&self) -> bool {
        self.cells.starts.is_some()
    }

    /// How many of the whole view's features the file has.
    pub fn found_features(&self) -> usize {
        self.found_features
    }

    fn has(&self, feature: usize) -> bool {
        self.lists_findings || !matches!(&self.columns, Columns::Matched(columns) if columns[feature].is_none())
    }
}

/// How many of a view's features repeat another's name.
pub fn repeated_features(features: &[String]) -> usize {
    // A set of all names would be a large part of a slice's memory.
    let numbered = features.iter().filter(|name| base_name(name) != *name).counts_by(|name| base_name(name));
    let plain = features.iter().filter(|name| base_name(name) == *name && numbered.contains_key(name.as_str()));
    numbered.values().sum::<usize>() + plain.count() - numbered.len()
}

/// Of so many rows, those that have a place: that place, ascending, and the row.
fn held_rows(places: &[Option<u32>], rows: usize) -> Vec<(u32, usize)> {
    places.iter().zip(0..rows).filter_map(|(place, row)| Some(((*place)?, row))).sorted_unstable().collect()
}
