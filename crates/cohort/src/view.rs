//! Some of a view's samples, in the cohort's order.

use std::{borrow::Cow, ops::Range};

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Error, FeatureMatcher, Matrix, Result, Values, ViewSource,
    matrix::{base_name, checksum},
    seed::Seed,
};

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
    matrix: Matrix,
    /// Where each row is in the matrix.
    rows: Vec<usize>,
    /// Where each feature is, if they are not just the matrix's columns.
    columns: Option<Vec<Option<usize>>>,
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
        let named_rows =
            matrix.axes.rows.names().iter().zip(matrix.checksums()).map(|(id, checksum)| Seed(checksum).named(id).0);
        let digest = matrix
            .axes
            .columns
            .names()
            .iter()
            .fold(Seed(named_rows.fold(0, u64::wrapping_add)), |seed, name| seed.named(name));
        let mut held = places
            .iter()
            .take(matrix.axes.rows.len())
            .zip(0..)
            .filter_map(|(place, row)| Some(((*place)?, row)))
            .collect_vec();
        verify(&matrix, &held)?;
        release_other_rows(&mut matrix, &mut held);
        held.sort_unstable();

        let matcher = features.map(|features| FeatureMatcher::new(features, source)).transpose()?;
        let matches = matcher.map(|matcher| matcher.find(matrix.axes.columns.names()));
        let (columns, ambiguous) = matches.map(|matches| (matches.columns, matches.ambiguous)).unzip();
        let mut view = Self {
            features: features.unwrap_or(matrix.axes.columns.names()).to_vec(),
            samples: vec![],
            observed_cells: vec![],
            levels: vec![],
            checksums: vec![],
            excluded_features: 0,
            ambiguous: ambiguous.unwrap_or_default(),
            digest,
            rows: held.iter().map(|(_, row)| *row).collect(),
            columns: columns.filter(|_| features.is_some_and(|features| features != matrix.axes.columns.names())),
            matrix,
        };
        let excluded = source.excluded(&view.features).into_iter().positions(|is_excluded| is_excluded).collect_vec();
        view.excluded_features = excluded.iter().filter(|&&feature| view.has(feature)).count();
        let summarise = |index: usize| {
            let mut row = view.row(index);
            excluded.iter().for_each(|&feature| row.to_mut()[feature] = f32::NAN);
            (count_and_mean(&row), checksum(&row))
        };
        let summaries: Vec<_> = (0..held.len()).into_par_iter().map(summarise).collect();
        let kept = held.into_iter().zip(summaries).filter(|(_, ((cells, _), _))| *cells > 0);
        ((view.samples, view.rows), ((view.observed_cells, view.levels), view.checksums)) = kept.collect();
        Ok(view)
    }

    /// Keeps only these features. What is said of each sample, and the digest, stay those of the whole view.
    pub fn sliced(mut self, features: Range<usize>) -> Self {
        if features.len() < self.features.len() {
            let all = self.columns.take().unwrap_or_else(|| (0..self.features.len()).map(Some).collect());
            self.columns = Some(all[features.clone()].to_vec());
            self.features = self.features[features].to_vec();
        }
        self
    }

    /// NaN marks a missing cell.
    pub fn row(&self, index: usize) -> Cow<'_, [f32]> {
        let row = self.matrix.row(self.rows[index]);
        let absent = if self.matrix.lists_findings { 0.0 } else { f32::NAN };
        match &self.columns {
            Some(columns) => columns.iter().map(|column| column.map_or(absent, |column| row[column])).collect(),
            None => row.into(),
        }
    }

    /// The same by the sample's place in the cohort, if it has this view.
    pub fn row_of(&self, sample: u32) -> Option<Cow<'_, [f32]>> {
        self.samples.binary_search(&sample).ok().map(|index| self.row(index))
    }

    pub fn has_sample(&self, sample: u32) -> bool {
        self.samples.binary_search(&sample).is_ok()
    }

    pub fn is_packed(&self) -> bool {
        self.matrix.stored_checksums.is_some()
    }

    /// How many of the features the file has.
    pub fn found_features(&self) -> usize {
        (0..self.features.len()).filter(|&feature| self.has(feature)).count()
    }

    fn has(&self, feature: usize) -> bool {
        self.matrix.lists_findings || self.columns.as_ref().is_none_or(|columns| columns[feature].is_some())
    }

    /// How many features repeat another's name.
    pub fn repeated_features(&self) -> usize {
        self.features.len() - self.features.iter().map(|name| base_name(name)).unique().count()
    }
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

fn verify(matrix: &Matrix, held: &[(u32, usize)]) -> Result<()> {
    let Some(stored) = &matrix.stored_checksums else { return Ok(()) };
    match held.par_iter().find_first(|(_, row)| checksum(matrix.row(*row)) != stored[*row]) {
        Some((_, row)) => Err(Error::in_file(
            &matrix.axes.path,
            format!("sample {:?} is damaged. Pack it again", matrix.axes.rows.names()[*row]),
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
