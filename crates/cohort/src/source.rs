//! A view's entry in a study: where its data and network are, and how to treat them.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Array, Error, Result, SamplesIn, Table, matrix::base_name, nearest};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewSource {
    pub file: PathBuf,
    pub samples: Option<SamplesIn>,
    /// The column that names the rows.
    pub id_column: Option<String>,
    /// A pattern for the columns that hold the values, such as `LFQ intensity *`.
    pub columns: Option<String>,
    /// Which part to read of a file that has several: a MuData modality, a 10x feature type, a long table's view,
    /// or a sheet.
    pub modality: Option<String>,
    /// Of an AnnData or MuData file, instead of `X`.
    pub layer: Option<String>,

    pub network: Option<PathBuf>,
    /// The least weight of an edge that is kept.
    pub min_score: Option<f64>,
    /// A table from other ids, the network's or a new cohort's, to the features' names.
    pub aliases: Option<PathBuf>,
    /// A table from this view's features to the genes that the network links.
    pub genes: Option<PathBuf>,

    pub transform: Option<Transform>,
    pub scale: Option<Scale>,
    pub zeros: Option<Zeros>,
    /// The greatest share of training samples that a feature may be missing from.
    pub max_missing: Option<f64>,
    /// Keep only this many features.
    pub top_variance: Option<usize>,
    /// Features to leave out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// The study's targets. A feature of the same name would give the answer away, so it is left out too.
    #[serde(skip)]
    pub targets: Vec<String>,
    /// The view's name, which stands in for `modality`.
    #[serde(skip)]
    pub name: String,
    /// The study's keys. One that the file has stands in for `id_column`.
    #[serde(skip)]
    pub study_keys: Vec<String>,
    /// In place of `file`.
    #[serde(skip)]
    pub array: Option<Arc<Array>>,
    /// In place of `network`.
    #[serde(skip)]
    pub edges: Option<Arc<Table>>,
}

/// What a stored model knows of a view.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewSchema {
    pub name: String,
    pub features: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transform {
    None,
    /// `ln(1 + x)`.
    Log,
    /// The same, after dividing by the sample's depth.
    Counts,
    /// Each feature's ranks among the training samples, as normal scores.
    Rank,
}

/// What a centred feature is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// Its own standard deviation.
    Feature,
    /// One number for the whole view.
    View,
}

/// What a cell of exactly zero means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Zeros {
    Measured,
    Missing,
}

impl Transform {
    /// In the order of their codes in stored models.
    pub const ALL: [Self; 4] = [Self::None, Self::Log, Self::Counts, Self::Rank];

    pub fn name(self) -> &'static str {
        ["none", "log", "counts", "rank"][self as usize]
    }
}

impl Scale {
    pub const ALL: [Self; 2] = [Self::Feature, Self::View];

    pub fn name(self) -> &'static str {
        ["feature", "view"][self as usize]
    }
}

impl Zeros {
    pub const ALL: [Self; 2] = [Self::Measured, Self::Missing];

    pub fn name(self) -> &'static str {
        ["measured", "missing"][self as usize]
    }
}

impl ViewSource {
    pub fn of(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    pub fn has_values(&self) -> bool {
        self.array.is_some() || !self.file.as_os_str().is_empty()
    }

    pub fn has_network(&self) -> bool {
        self.edges.is_some() || self.network.is_some()
    }

    /// What messages call the values.
    pub(crate) fn label(&self) -> PathBuf {
        if self.array.is_some() { format!("view {}", self.name).into() } else { self.file.clone() }
    }

    /// The refusal when a view's workers do not agree on what its file holds.
    pub fn read_differently(&self) -> Error {
        Error::different_files(&self.label())
    }

    /// Whether each of `features` is to be left out.
    pub fn excluded(&self, features: &[String]) -> Vec<bool> {
        let names: HashSet<_> = self.exclude.iter().chain(&self.targets).map(|name| name.to_lowercase()).collect();
        let is_named =
            |feature: &String| [feature, base_name(feature)].iter().any(|name| names.contains(&name.to_lowercase()));
        features.iter().map(|feature| !names.is_empty() && is_named(feature)).collect()
    }

    /// A misspelt name would leave its feature in.
    pub fn check_exclusions(&self, features: &[String]) -> Result<()> {
        let known: HashSet<_> =
            features.iter().filter(|_| !self.exclude.is_empty()).map(|name| name.to_lowercase()).collect();
        let Some(name) = self.exclude.iter().find(|name| !known.contains(&name.to_lowercase())) else { return Ok(()) };
        let nearest = nearest(name, features.iter().map(String::as_str)).unwrap_or_default();
        Err(Error::in_file(&self.label(), format!("it has no feature {name:?} to exclude. The nearest is {nearest:?}")))
    }
}
