//! A view as the matrix that is decomposed.

use std::{borrow::Cow, ops::Range, sync::Arc};

use itertools::Itertools;
use polyome_cohort::{FeatureStatus, Peers, Preprocessing, Result, Scale, View, ViewSource};
use polyome_torch::stack_rows;
use tch::{Device, Kind, Tensor};

pub struct DenseView {
    pub name: String,
    /// All of the file's.
    pub features: Vec<String>,
    pub preprocessing: Preprocessing,
}

/// Gives any block of the dense matrix of a view, or of a slice of one.
pub struct Reader {
    view: Arc<View>,
    pub preprocessing: Preprocessing,
    /// For each sample that has the view, its row there and its depth.
    rows: Vec<Option<(usize, f64)>>,
    pub(crate) options: (Kind, Device),
}

impl Reader {
    /// Fits the preprocessing on `samples`, which ascend. A decomposition is about each view's own variance, so by
    /// default the features keep their relative sizes.
    pub fn fit(
        view: Arc<View>,
        source: &ViewSource,
        samples: &[u32],
        options: (Kind, Device),
        peers: &mut dyn Peers,
    ) -> Result<Self> {
        let places = samples.iter().map(|sample| view.samples.binary_search(sample).ok()).collect_vec();
        let held = places.iter().flatten().copied().collect_vec();
        let source = ViewSource { scale: source.scale.or(Some(Scale::View)), ..source.clone() };
        let preprocessing = Preprocessing::fit(&view, &held, &source, peers)?.preprocessing;
        let mut depths = preprocessing.transformer.depths(&view, &held, peers)?.into_iter();
        let rows = places.into_iter().map(|place| Some((place?, depths.next()?))).collect();
        Ok(Self { view, preprocessing, rows, options })
    }

    /// Rows and kept features.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.preprocessing.choices().kept())
    }

    pub fn matrix(&self) -> Tensor {
        match self.shape() {
            (rows, 0) => Tensor::empty([rows as i64, 0], self.options),
            (rows, features) => self.of_features(&(0..features))(0..rows),
        }
    }

    /// What reads runs of rows of these kept features.
    pub(crate) fn of_features(&self, features: &Range<usize>) -> impl Fn(Range<usize>) -> Tensor + use<'_> {
        let mut preprocessing = Cow::Borrowed(&self.preprocessing);
        if features.len() < self.preprocessing.inputs().len() {
            let Preprocessing { transformer, scale, kind, mut status, features: statistics, .. } =
                self.preprocessing.clone();
            let others = self.preprocessing.inputs().enumerate().filter(|(place, _)| !features.contains(place));
            others.for_each(|(_, feature)| status[feature] = FeatureStatus::Excluded);
            preprocessing = Cow::Owned(Preprocessing::from_parts(transformer, scale, kind, status, statistics));
        }
        move |rows| {
            stack_rows(&self.rows[rows], preprocessing.inputs().len(), self.options, |row, values| {
                row.inspect(|&(row, depth)| preprocessing.apply_uncentred_at_depth(&self.view.row(row), depth, values));
            })
        }
    }
}

impl DenseView {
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
