//! A view as the matrix that is decomposed.

use itertools::Itertools;
use polyome_cohort::{Alone, Network, Preprocessing, Scale, View, ViewSource};
use polyome_torch::stack_rows;
use tch::{Device, Kind, Tensor};

pub struct DenseView {
    pub name: String,
    /// All of the file's.
    pub features: Vec<String>,
    pub preprocessing: Preprocessing,
    /// Among the kept features.
    pub network: Option<Network>,
}

impl DenseView {
    /// A decomposition is about each view's own variance, so by default the features keep their relative sizes.
    pub fn fit(view: &View, network: Option<&Network>, source: &ViewSource, samples: &[u32]) -> Self {
        let rows = view.samples.iter().positions(|sample| samples.binary_search(sample).is_ok()).collect_vec();
        let source = ViewSource { scale: source.scale.or(Some(Scale::View)), ..source.clone() };
        let fitted = Preprocessing::fit(view, &rows, &source, &mut Alone).expect("there is no peer to lose");
        let network = network.map(|network| network.among(fitted.preprocessing.inputs()));
        Self { name: source.name, features: view.features.clone(), preprocessing: fitted.preprocessing, network }
    }

    pub fn kept_features(&self) -> impl Iterator<Item = &String> {
        self.preprocessing.inputs().map(|feature| &self.features[feature])
    }
}

/// The kept features, preprocessed but not centred, with a row for each of `samples` and NaN for what is missing.
pub fn dense_matrix(view: &View, preprocessing: &Preprocessing, samples: &[u32], options: (Kind, Device)) -> Tensor {
    stack_rows(samples, preprocessing.inputs().len(), options, |&sample, values| {
        view.row_of(sample).inspect(|row| preprocessing.apply_uncentred(row, values));
    })
}
