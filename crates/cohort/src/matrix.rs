//! A table of numbers as its file has it, and its rearrangement in place.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Axes, Error, Result, SamplesIn, Selection, Values, cells::Cells, seed::Seed};

pub struct Matrix {
    pub axes: Axes,
    pub(crate) cells: Cells,
    /// Each row's checksum, if this is a packed store.
    pub(crate) stored_checksums: Option<Vec<u64>>,
    /// Whether the file lists only what was found, so that a feature that it lacks is zero and not missing.
    pub(crate) lists_findings: bool,
}

/// Of the dense form, however the row is held.
pub(crate) fn checksum(row: &[f32]) -> u64 {
    Seed(0).mixed(bytemuck::cast_slice(row)).0
}

impl Matrix {
    /// `values` has every cell, row by row.
    pub(crate) fn new(axes: Axes, values: Values) -> Self {
        let cells = Cells::dense(values, axes.rows.len(), axes.columns.len());
        Self::of_cells(axes, cells)
    }

    pub(crate) fn of_cells(axes: Axes, cells: Cells) -> Self {
        Self { axes, cells, stored_checksums: None, lists_findings: false }
    }

    pub(crate) fn checksums(&self) -> Vec<u64> {
        let computed = || (0..self.cells.rows).into_par_iter().map(|row| checksum(&self.cells.row(row))).collect();
        self.stored_checksums.clone().unwrap_or_else(computed)
    }

    /// Keeps what is selected, makes the samples the rows, and sorts the features by their unique names.
    /// If most cells are zero, only the others are kept.
    pub fn tidy(mut self, selection: &Selection) -> Result<Self> {
        self.axes.require(selection)?;
        if self.stored_checksums.is_some() {
            return Ok(self);
        }
        let (rows, columns) = selection.rows_and_columns();
        self.remove(&rows.skipped, &columns.skipped)?;
        if self.cells.are_all_missing() {
            return Err(Error::all_missing(&self.axes.path));
        }
        let order = self.axes.tidy(selection);
        self.cells.choose_form().map_err(|error| error.reading(&self.axes.path))?;
        if selection.samples_in == SamplesIn::Columns {
            self.cells.transpose().map_err(|error| error.reading(&self.axes.path))?;
        }
        self.cells.reorder(&order);
        Ok(self)
    }

    /// Takes out the rows and the columns at these places, which are ascending.
    pub(crate) fn remove(&mut self, rows: &[u32], columns: &[u32]) -> Result<()> {
        if rows.is_empty() && columns.is_empty() {
            return Ok(());
        }
        self.axes.rows.remove(rows);
        self.axes.columns.remove(columns);
        self.cells.retain(&places_besides(rows, self.cells.rows), &places_besides(columns, self.cells.width))
    }
}

/// The places up to `count` that are not among the ascending `skipped` ones.
pub(crate) fn places_besides(skipped: &[u32], count: usize) -> Vec<usize> {
    (0..count).filter(|&place| skipped.binary_search(&(place as u32)).is_err()).collect()
}

/// The [`unique_names`] in order, and where each was.
pub(crate) fn sorted_names(mut names: Vec<String>) -> (Vec<String>, Vec<usize>) {
    let order_of = |names: &[String]| (0..names.len()).sorted_unstable_by_key(|&place| &names[place]).collect_vec();
    let mut order = order_of(&names);
    if order.windows(2).any(|pair| names[pair[0]] == names[pair[1]]) {
        names = unique_names(&names);
        order = order_of(&names);
    }
    (order.iter().map(|&place| std::mem::take(&mut names[place])).collect(), order)
}

/// Numbers the repeats of a name: `TP53`, `TP53#2`.
pub(crate) fn unique_names(names: &[String]) -> Vec<String> {
    let mut uses: HashMap<&str, usize> = names.iter().map(|name| (name.as_str(), 0)).collect();
    let mut unique = Vec::new();
    for name in names {
        unique.push(loop {
            let count = *uses.entry(name).and_modify(|count| *count += 1).or_default();
            let candidate = if count == 1 { name.clone() } else { format!("{name}#{count}") };
            if count == 1 || !uses.contains_key(candidate.as_str()) {
                break candidate;
            }
        });
    }
    unique
}

/// A feature's name as the file gives it, without the number that tells repeats apart.
pub(crate) fn base_name(feature: &str) -> &str {
    feature.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(feature, |(name, _)| name)
}
