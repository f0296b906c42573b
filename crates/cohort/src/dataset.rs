//! What a study is read from: views, their networks and clinical tables, each a file or in memory.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Error, Result, limits::check_shape};

/// A cohort's data. Samples are matched by their ids, so neither their order nor their number need agree.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// By name.
    pub views: BTreeMap<String, Input<Array>>,
    /// By their view's name. Each has two columns of features, and may have a third of weights.
    pub networks: BTreeMap<String, Input<Table>>,
    /// They are joined on their keys.
    pub clinical: Vec<Input<Table>>,
}

/// A file in any format that Polyome reads, or its like in memory.
#[derive(Clone, Debug)]
pub enum Input<T> {
    File(PathBuf),
    Memory(Arc<T>),
}

/// A view's measurements: a row for each sample, and a column for each feature.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) samples: Vec<String>,
    pub(crate) features: Vec<String>,
    pub(crate) values: Vec<f32>,
}

/// Named columns, which are read as those of a file are.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// Each starts with its name.
    pub(crate) columns: Vec<Vec<String>>,
}

impl Dataset {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn view(mut self, name: impl Into<String>, values: impl Into<Input<Array>>) -> Self {
        self.views.insert(name.into(), values.into());
        self
    }

    pub fn network(mut self, view: impl Into<String>, edges: impl Into<Input<Table>>) -> Self {
        self.networks.insert(view.into(), edges.into());
        self
    }

    pub fn clinical(mut self, table: impl Into<Input<Table>>) -> Self {
        self.clinical.push(table.into());
        self
    }
}

impl Array {
    /// `values` go row by row, with NaN for what is missing.
    pub fn new(
        samples: impl IntoIterator<Item = impl ToString>,
        features: impl IntoIterator<Item = impl ToString>,
        values: Vec<f32>,
    ) -> Result<Self> {
        let array = Self { samples: texts(samples).collect(), features: texts(features).collect(), values };
        let (rows, columns) = (array.samples.len(), array.features.len());
        check_shape(rows, columns).map_err(|problem| Error::Input(format!("an array is too large: {problem}")))?;
        if array.values.len() != rows * columns {
            let needed = format!("an array of {rows} samples and {columns} features needs {} values", rows * columns);
            return Err(Error::Input(format!("{needed}, and has {}", array.values.len())));
        }
        Ok(array)
    }
}

impl Table {
    pub fn new() -> Self {
        Self::default()
    }

    /// NaN, `NA` and an empty text are missing values.
    pub fn column(mut self, name: impl Into<String>, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.columns.push([name.into()].into_iter().chain(texts(values)).collect());
        self
    }
}

fn texts(items: impl IntoIterator<Item = impl ToString>) -> impl Iterator<Item = String> {
    items.into_iter().map(|item| item.to_string())
}

impl From<Array> for Input<Array> {
    fn from(array: Array) -> Self {
        Self::Memory(Arc::new(array))
    }
}

impl From<Table> for Input<Table> {
    fn from(table: Table) -> Self {
        Self::Memory(Arc::new(table))
    }
}

impl<T> From<PathBuf> for Input<T> {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl<T> From<&Path> for Input<T> {
    fn from(path: &Path) -> Self {
        Self::File(path.into())
    }
}

impl<T> From<&str> for Input<T> {
    fn from(path: &str) -> Self {
        Self::File(path.into())
    }
}
