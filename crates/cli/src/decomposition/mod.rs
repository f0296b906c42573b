//! What `jive`, `factor` and their `predict` share: dense views, the saved model, and the tables.

pub mod model;
pub mod tables;

use itertools::Itertools;
use polyome_cohort::{Network, Preprocessing, Transform, View, ViewSource};
use polyome_mae::{Error, LocalShards, Result, Streaming, dense_rows};
use polyome_torch::Precision;
use serde_json::Value;
use tch::{Device, Kind, Tensor};

use crate::{
    account::{Account, view_summaries},
    report::Backdrop,
    settings::Settings,
    study::{Cohort, read_clinical},
};

/// Up to this many cells in all, the data is in f64 whatever the precision.
const WIDE_CELLS: usize = 1 << 25;

/// A study's views as matrices with a row for every sample. Its target and split play no part.
pub struct Dense {
    pub samples: Vec<String>,
    pub views: Vec<DenseView>,
    /// For each view, with NaN for missing cells.
    pub matrices: Vec<Tensor>,
    /// The `views` entry of the summary.
    pub sizes: Value,
    pub backdrop: Backdrop,
}

pub struct DenseView {
    pub name: String,
    /// All of the file's.
    pub features: Vec<String>,
    pub preprocessing: Preprocessing,
    pub network: Option<Network>,
}

impl Dense {
    pub fn read(settings: &Settings, device: Device) -> Result<Self> {
        let (given, settings, clinical) = (settings, settings.without_columns(), read_clinical(settings)?);
        let (mut shards, mut account) =
            (LocalShards::new(settings.sources(), device, Streaming::Auto), Account::default());
        let Cohort { views, notes, .. } = Cohort::assemble(&settings, clinical.as_ref(), &mut shards)?;
        account.views(&views, &notes);
        let (measured, sizes) = (views.measured_samples(), view_summaries(&views));
        let samples = measured.iter().map(|&sample| views.samples[sample as usize].clone()).collect();
        let cells = measured.len() * views.summaries.iter().map(|view| view.aligned.features.len()).sum::<usize>();
        let kind = if cells <= WIDE_CELLS || settings.precision == Precision::F64 { Kind::Double } else { Kind::Float };

        let mut dense = Self {
            samples,
            views: Vec::new(),
            matrices: Vec::new(),
            sizes,
            backdrop: Backdrop::new(&views, clinical.as_ref(), given),
        };
        for ((name, source), loaded) in settings.views.iter().zip(views.loaded()?) {
            let (view, network) = (&loaded.view, loaded.network.as_ref());
            let preprocessing = preprocess(view, source, &measured);
            account.transform(name, &preprocessing);
            if !preprocessing.status.contains(&polyome_cohort::FeatureStatus::Kept) {
                return Err(Error::Input(format!("view {name} has no feature that varies. Leave it out")));
            }
            dense.matrices.push(matrix(view, &preprocessing, &measured, kind, device));
            let network = network.map(|network| network.among(preprocessing.inputs()));
            dense.views.push(DenseView { name: name.clone(), features: view.features.clone(), preprocessing, network });
        }
        account.log();
        Ok(dense)
    }
}

impl DenseView {
    pub fn kept_features(&self) -> impl Iterator<Item = &String> {
        self.preprocessing.inputs().map(|feature| &self.features[feature])
    }
}

/// Counts are transformed, but continuous values only on request.
fn preprocess(view: &View, source: &ViewSource, samples: &[u32]) -> Preprocessing {
    let rows = view.samples.iter().positions(|sample| samples.binary_search(sample).is_ok()).collect_vec();
    let fit = |source: &ViewSource| {
        Preprocessing::fit(view, &rows, source, Ok::<_, std::convert::Infallible>)
            .unwrap_or_else(|never| match never {})
    };
    match fit(source) {
        chosen if source.transform.is_none() && chosen.transform() == Transform::Log => {
            fit(&ViewSource { transform: Some(Transform::None), ..source.clone() })
        }
        chosen => chosen,
    }
}

/// The kept features, transformed but not scaled, with a row for each of `samples`.
pub fn matrix(view: &View, preprocessing: &Preprocessing, samples: &[u32], kind: Kind, device: Device) -> Tensor {
    dense_rows(
        view,
        samples,
        preprocessing.inputs().len(),
        |row, values| preprocessing.apply_unscaled(row, values),
        (kind, device),
    )
}
