//! A view's entry in a study: where its data and network are, and how to treat them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::SamplesIn;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewSource {
    pub file: PathBuf,
    pub samples: Option<SamplesIn>,
    /// Of a MuData file.
    pub modality: Option<String>,
    /// Of an AnnData or MuData file, instead of `X`.
    pub layer: Option<String>,

    pub network: Option<PathBuf>,
    /// The least weight of an edge that is kept.
    pub min_score: Option<f64>,
    /// A table from the network's ids to names.
    pub aliases: Option<PathBuf>,
    /// A table from this view's features to the genes that the network links.
    pub genes: Option<PathBuf>,

    pub transform: Option<Transform>,
    /// The greatest share of training samples that a feature may be missing from.
    pub max_missing: Option<f64>,
    /// Keep only this many features.
    pub top_variance: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transform {
    None,
    /// `ln(1 + x)`.
    Log,
    /// The same, after dividing by the sample's depth.
    Counts,
}

impl ViewSource {
    pub fn of(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }
}
