//! What a row or column of a file looks like, in a few numbers, to tell annotations from measurements.

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Axes, Matrix, preprocess::quantile};

/// Annotations stand before or after the measurements, so only this many at each end of an axis are sketched.
const EDGE: usize = 512;
const PROBES: usize = 128;
/// Fewer cells show nothing.
const LEAST_CELLS: usize = 10;
/// The mean step from one row number to the next.
const MOST_GAP: usize = 10;
/// A trait is usual if this share of the others have it.
const USUAL: f64 = 0.9;
/// How many times larger or smaller than nearly all others an annotation's values are.
const FAR: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sketch {
    pub place: u32,
    /// The mean size of its cells that are not zero.
    pub size: f32,
    pub is_whole: bool,
    pub has_negatives: bool,
    pub is_constant: bool,
    pub numbers_the_rows: bool,
}

impl Sketch {
    /// `None` if it is all zero or missing, as a sample that failed may be.
    fn new(place: usize, length: usize, cell: impl Fn(usize) -> f32) -> Option<Self> {
        let probes = probes(length).map(|index| (index as f32, cell(index)));
        let (indices, cells): (Vec<_>, Vec<_>) = probes.filter(|(_, cell)| !cell.is_nan()).unzip();
        let are_enough = cells.len() >= LEAST_CELLS;
        let is_whole = cells.iter().all(|cell| cell.fract() == 0.0);
        let counts_from = |first: f32| cells.iter().zip(&indices).all(|(cell, index)| *cell == first + index);
        // Row numbers have gaps once a table has been filtered.
        let is_small = |&cell: &f32| (0.0..(MOST_GAP * length) as f32).contains(&cell);
        let rises = place == 0 && cells.len() >= 2 * LEAST_CELLS && is_whole && cells.is_sorted_by(|a, b| a < b);
        let rises = rises && cells.iter().all(is_small);
        let sizes = cells.iter().filter(|&&cell| cell != 0.0).map(|cell| cell.abs()).collect_vec();
        (!sizes.is_empty()).then(|| Self {
            place: place as u32,
            size: sizes.iter().sum::<f32>() / sizes.len() as f32,
            is_whole,
            has_negatives: cells.iter().any(|&cell| cell < 0.0),
            is_constant: are_enough && cells.iter().all_equal(),
            numbers_the_rows: are_enough && (counts_from(0.0) || counts_from(1.0) || rises),
        })
    }
}

/// What nearly all of some rows or columns have in common.
pub struct Usual {
    sizes: [f64; 2],
    is_whole: Option<bool>,
    has_negatives: Option<bool>,
    is_constant: Option<bool>,
}

impl Usual {
    /// `None` for too few to tell.
    pub fn among(sketches: &[&Sketch]) -> Option<Self> {
        let usual = |has: fn(&Sketch) -> bool| {
            let share = sketches.iter().filter(|sketch| has(sketch)).count() as f64 / sketches.len() as f64;
            (share >= USUAL).then_some(true).or((share <= 1.0 - USUAL).then_some(false))
        };
        let mut sizes = sketches.iter().map(|sketch| f64::from(sketch.size)).collect_vec();
        (sketches.len() >= 3).then(|| Self {
            sizes: [1.0 - USUAL, USUAL].map(|share| quantile(&mut sizes, share)),
            is_whole: usual(|sketch| sketch.is_whole),
            has_negatives: usual(|sketch| sketch.has_negatives),
            is_constant: usual(|sketch| sketch.is_constant),
        })
    }

    pub fn excludes(&self, sketch: &Sketch) -> bool {
        !(self.sizes[0] / FAR..=self.sizes[1] * FAR).contains(&f64::from(sketch.size))
            || self.is_whole == Some(!sketch.is_whole)
            || self.has_negatives == Some(!sketch.has_negatives)
            || self.is_constant == Some(!sketch.is_constant)
    }
}

impl Matrix {
    pub(crate) fn sketched(mut self, chose_columns: bool) -> Self {
        self.axes.sketch(chose_columns, |row, column| self.cells.cell(row, column));
        self
    }
}

impl Axes {
    /// Lets the cohort judge which rows, and unless the user `chose_columns` which columns, are measurements.
    /// `cell` is asked only about the [`sketched_places`] of both axes.
    pub(crate) fn sketch(&mut self, chose_columns: bool, cell: impl Fn(usize, usize) -> f32 + Sync) {
        let (rows, columns) = (self.rows.len(), self.columns.len());
        let sketch = |count: usize, length: usize, cell: &(dyn Fn(usize, usize) -> f32 + Sync)| {
            let of_place = |place| Sketch::new(place, length, |index| cell(place, index));
            edges(count).collect_vec().into_par_iter().filter_map(of_place).collect()
        };
        self.rows.sketches = sketch(rows, columns, &cell);
        self.columns.sketches =
            if chose_columns { Vec::new() } else { sketch(columns, rows, &|column, row| cell(row, column)) };
    }
}

/// Those of an axis of this length whose cells go into some sketch, ascending.
pub(crate) fn sketched_places(length: usize) -> Vec<usize> {
    edges(length).merge(probes(length)).dedup().collect()
}

fn edges(length: usize) -> impl Iterator<Item = usize> {
    (0..length.min(EDGE)).chain(length.saturating_sub(EDGE).max(EDGE)..length)
}

fn probes(length: usize) -> impl Iterator<Item = usize> {
    (0..length).step_by(length.div_ceil(PROBES).max(1))
}
