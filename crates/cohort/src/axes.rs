//! The names along both axes of a view's file, and which of them a cohort takes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Note, Result, Sketch, matrix::sorted_names};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SamplesIn {
    Rows,
    Columns,
}

#[derive(Clone, Debug)]
pub struct Axes {
    pub path: PathBuf,
    pub rows: Axis,
    pub columns: Axis,
    /// If the format says.
    pub samples_in: Option<SamplesIn>,
    /// A data frame has its samples in rows, unless its ids say otherwise.
    pub is_frame: bool,
    /// The names of the columns that were not read as values, those that may name the rows included.
    pub annotations: Vec<String>,
    pub notes: Vec<Note>,
}

/// A file's rows, or its columns of values.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The ways in which the file names them, the likeliest first. There is at least one.
    pub namings: Vec<Naming>,
    /// Of those that may be no measurements. There are none where the format or the user says what is one.
    pub sketches: Vec<Sketch>,
}

#[derive(Clone, Debug)]
pub struct Naming {
    /// The header of the column that has the names, if there is one.
    pub title: String,
    pub names: Vec<String>,
}

/// How to take a file's samples and features.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub samples_in: SamplesIn,
    pub samples: AxisSelection,
    pub features: AxisSelection,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AxisSelection {
    /// Among the axis's namings.
    pub naming: u32,
    /// The places of what is no measurement, ascending.
    pub skipped: Vec<u32>,
}

impl SamplesIn {
    pub const BOTH: [Self; 2] = [Self::Rows, Self::Columns];
}

impl Selection {
    /// Everything, by its likeliest names.
    pub fn all(samples_in: SamplesIn) -> Self {
        Self { samples_in, samples: AxisSelection::default(), features: AxisSelection::default() }
    }

    pub(crate) fn rows_and_columns(&self) -> (&AxisSelection, &AxisSelection) {
        match self.samples_in {
            SamplesIn::Rows => (&self.samples, &self.features),
            SamplesIn::Columns => (&self.features, &self.samples),
        }
    }
}

impl Axis {
    pub(crate) fn new(names: Vec<String>) -> Self {
        Self { namings: vec![Naming { title: String::new(), names }], sketches: Vec::new() }
    }

    /// The likeliest.
    pub fn names(&self) -> &[String] {
        &self.namings[0].names
    }

    pub(crate) fn take_names(&mut self) -> Vec<String> {
        std::mem::take(&mut self.namings[0].names)
    }

    pub(crate) fn len(&self) -> usize {
        self.names().len()
    }

    pub(crate) fn remove(&mut self, places: &[u32]) {
        for Naming { names, .. } in &mut self.namings {
            let mut all = 0..;
            names.retain(|_| all.next().is_some_and(|place| places.binary_search(&place).is_err()));
        }
        self.sketches.clear();
    }

    pub(crate) fn naming(&self, selection: &AxisSelection) -> &Naming {
        &self.namings[selection.naming as usize]
    }

    pub(crate) fn selected(&self, selection: &AxisSelection) -> Vec<String> {
        let names = self.naming(selection).names.iter().zip(0..);
        names
            .filter(|(_, place)| selection.skipped.binary_search(place).is_err())
            .map(|(name, _)| name.clone())
            .collect()
    }
}

impl Axes {
    pub(crate) fn new(path: &Path, rows: Vec<String>, columns: Vec<String>) -> Self {
        Self {
            path: path.into(),
            rows: Axis::new(rows),
            columns: Axis::new(columns),
            samples_in: None,
            is_frame: false,
            annotations: vec![],
            notes: vec![],
        }
    }

    /// For a format that has its samples in rows.
    pub(crate) fn of_samples(path: &Path, samples: Vec<String>, features: Vec<String>) -> Self {
        Self { samples_in: Some(SamplesIn::Rows), ..Self::new(path, samples, features) }
    }

    /// Whether a column names the rows. Other formats say what both axes are.
    pub(crate) fn is_table(&self) -> bool {
        !self.annotations.is_empty()
    }

    /// Refuses a selection that was made for another file, as when a view's workers are given different ones.
    pub(crate) fn require(&self, selection: &Selection) -> Result<()> {
        let (samples, features) = self.oriented(selection.samples_in);
        let fits = [(samples, &selection.samples), (features, &selection.features)].into_iter().all(|(axis, own)| {
            (own.naming as usize) < axis.namings.len() && own.skipped.iter().all(|&place| (place as usize) < axis.len())
        });
        if fits { Ok(()) } else { Err(Error::different_files(&self.path)) }
    }

    /// Once what the selection skips has been removed: leaves the samples' ids as the rows, and the features' sorted
    /// and unique names as the columns. Returns where each feature was.
    pub(crate) fn tidy(&mut self, selection: &Selection) -> Vec<usize> {
        if selection.samples_in == SamplesIn::Columns {
            std::mem::swap(&mut self.rows, &mut self.columns);
        }
        for (axis, own) in [(&mut self.rows, &selection.samples), (&mut self.columns, &selection.features)] {
            *axis = Axis::new(axis.namings.swap_remove(own.naming as usize).names);
        }
        let (features, order) = sorted_names(self.columns.take_names());
        (self.columns, self.samples_in) = (Axis::new(features), Some(SamplesIn::Rows));
        order
    }

    /// The samples and the features.
    pub fn oriented(&self, samples_in: SamplesIn) -> (&Axis, &Axis) {
        match samples_in {
            SamplesIn::Rows => (&self.rows, &self.columns),
            SamplesIn::Columns => (&self.columns, &self.rows),
        }
    }
}
