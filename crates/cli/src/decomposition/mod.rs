//! What `jive`, `factor` and their `predict` share: dense views, the saved model, and the tables.

pub mod model;
pub mod tables;

use itertools::Itertools;
use polyome_cohort::{Clinical, Network, Preprocessing, Scale, View, ViewSource, examples};
use polyome_mae::{Error, LocalShards, Result, Streaming, dense_rows};
use polyome_torch::{Precision, to_vec};
use serde_json::Value;
use tch::{Device, Kind, Tensor};

use crate::{
    account::{Account, view_summaries},
    output::{COVERAGE, Claim, Command, Coverage, SCORES, SETTINGS, SUMMARY, model_files},
    report::{Backdrop, REPORT, methods},
    settings::Settings,
    study::{Cohort, read_clinical},
};

/// Up to this many cells in all, the data is in f64 whatever the precision.
const WIDE_CELLS: usize = 1 << 25;
/// The share of a component's variance that no sample of so many has by chance.
const LONE_SHARE: f64 = 0.5;
const LEAST_JUDGED_SAMPLES: usize = 30;

/// A study's views as matrices with a row for every sample. Its target and split play no part.
pub struct Dense {
    pub samples: Vec<String>,
    pub views: Vec<DenseView>,
    /// For each view, with NaN for missing cells.
    pub matrices: Vec<Tensor>,
    /// The `views` entry of the summary.
    pub sizes: Value,
    pub backdrop: Backdrop,
    pub coverage: Coverage,
    pub clinical: Option<Clinical>,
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
        let (given, settings, mut clinical) = (settings, settings.without_columns(), read_clinical(settings)?);
        let (mut shards, mut account) =
            (LocalShards::new(settings.sources(), device, Streaming::Auto), Account::default());
        let Cohort { views, notes, .. } = Cohort::assemble(&settings, clinical.as_mut(), &mut shards)?;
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
            coverage: Coverage::new(&views),
            backdrop: Backdrop::new(&views, clinical.as_ref(), given),
            clinical,
        };
        for ((name, source), loaded) in settings.views.iter().zip(views.loaded()?) {
            let (view, network) = (&loaded.view, loaded.network.as_ref());
            let preprocessing = preprocess(view, source, &measured);
            account.choices(name, &preprocessing.choices(), "");
            if preprocessing.choices().kept() == 0 {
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

/// What `jive` and `factor` both write, and `more`.
pub fn claim(command: Command, more: &[&str], settings: &Settings) -> Claim {
    let names = [SUMMARY, SETTINGS, SCORES, COVERAGE, REPORT, tables::LOADINGS, tables::VARIANCE];
    let names = names.iter().chain(more).map(|&name| name.to_owned()).chain(model_files());
    Claim::new(command, names).reading_study(settings)
}

/// The start of a methods paragraph.
pub fn preprocessing_methods(views: &[DenseView]) -> String {
    methods::preprocessing(views.iter().map(|view| (&view.name, view.preprocessing.choices())))
}

/// A sample that is unusual in all its features is no cell's outlier, and only the user can say if it belongs.
pub fn warn_of_lone_samples(components: &[String], scores: &Tensor, ids: &[String]) {
    let squares = scores.nan_to_num(0.0, None, None).square();
    let (greatest, rows) = (&squares / squares.sum_dim_intlist(0, true, None)).max_dim(0, false);
    let lone = itertools::izip!(components, to_vec(&greatest), to_vec(&rows));
    let lone = lone.filter(|(_, share, _)| *share > LONE_SHARE && ids.len() >= LEAST_JUDGED_SAMPLES);
    let lone = lone.map(|(name, share, row)| format!("{} is {:.0}% of {name}", ids[row as usize], 100.0 * share));
    let lone = lone.collect_vec();
    if !lone.is_empty() {
        tracing::warn!(
            "some components are mostly one sample ({}): {}. Check those samples",
            lone.len(),
            examples(&lone)
        );
    }
}

impl DenseView {
    pub fn kept_features(&self) -> impl Iterator<Item = &String> {
        self.preprocessing.inputs().map(|feature| &self.features[feature])
    }
}

/// A decomposition is about each view's own variance, so by default the features keep their relative sizes.
fn preprocess(view: &View, source: &ViewSource, samples: &[u32]) -> Preprocessing {
    let rows = view.samples.iter().positions(|sample| samples.binary_search(sample).is_ok()).collect_vec();
    let source = ViewSource { scale: source.scale.or(Some(Scale::View)), ..source.clone() };
    let Ok(fitted) = Preprocessing::fit(view, &rows, &source, &mut Ok::<_, std::convert::Infallible>);
    fitted.preprocessing
}

/// The kept features, preprocessed but not centred, with a row for each of `samples`.
pub fn matrix(view: &View, preprocessing: &Preprocessing, samples: &[u32], kind: Kind, device: Device) -> Tensor {
    dense_rows(
        view,
        samples,
        preprocessing.inputs().len(),
        |row, values| preprocessing.apply_uncentred(row, values),
        (kind, device),
    )
}
