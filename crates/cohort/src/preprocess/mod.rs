//! The one preprocessing that every command uses: a transform, a choice of features, and a scale that neither outliers
//! nor rare features can distort.

mod comparison;
mod depth;
mod fit;
mod moments;
mod outliers;
mod profile;
mod ranks;
mod sparse;
mod stored;
mod training;
mod transform;

use itertools::Itertools;

use crate::{Scale, Transform, Zeros};
pub use comparison::{Comparison, Mismatch};
pub use depth::Depth;
pub use ranks::{QUANTILES, Ranks};
pub use sparse::SparseScores;
pub use stored::StoredWith;
pub(crate) use training::quantile;
pub use transform::Transformer;

/// Z-scores are clipped here.
pub const CLIP: f64 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FeatureStatus {
    Kept,
    Constant,
    MostlyMissing,
    LowVariance,
    Excluded,
}

/// Of the training rows, after the transform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeatureStatistics {
    pub centre: f64,
    /// What the centred value is divided by.
    pub spread: f64,
    /// A value further than this from the centre is clipped.
    pub limit: f64,
    /// The standard deviation, without outliers.
    pub deviation: f64,
    /// The share of the rows that have a value.
    pub observed: f64,
}

/// What held of the training cells, and so must hold of new ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValueKind {
    pub is_counts: bool,
    pub is_non_negative: bool,
}

/// What was decided for a view as a whole.
#[derive(Clone, Copy, Debug)]
pub struct Choices {
    pub transform: Transform,
    pub zeros: Zeros,
    pub scale: Scale,
    /// How many features have each of [`FeatureStatus::ALL`].
    pub status_counts: [u32; FeatureStatus::ALL.len()],
}

#[derive(Clone, Debug)]
pub struct Preprocessing {
    pub transformer: Transformer,
    pub scale: Scale,
    pub kind: ValueKind,
    /// For each feature.
    pub status: Vec<FeatureStatus>,
    pub features: Vec<FeatureStatistics>,
    inputs: Vec<Input>,
}

/// A kept feature.
#[derive(Clone, Copy, Debug, Default)]
struct Input {
    feature: usize,
    centre: f64,
    limit: f64,
    factor: f64,
}

impl Input {
    #[inline]
    fn score(&self, value: f64) -> f64 {
        within(value - self.centre, self.limit) * self.factor
    }
}

impl FeatureStatus {
    pub const ALL: [Self; 5] = [Self::Kept, Self::Constant, Self::MostlyMissing, Self::LowVariance, Self::Excluded];

    pub fn name(self) -> &'static str {
        ["kept", "constant", "mostly missing", "low variance", "excluded"][self as usize]
    }
}

impl Choices {
    pub fn kept(&self) -> usize {
        self.status_counts[FeatureStatus::Kept as usize] as usize
    }
}

impl Preprocessing {
    pub fn from_parts(
        transformer: Transformer,
        scale: Scale,
        kind: ValueKind,
        status: Vec<FeatureStatus>,
        features: Vec<FeatureStatistics>,
    ) -> Self {
        let input = |feature: usize| {
            let FeatureStatistics { centre, spread, limit, .. } = features[feature];
            Input { feature, centre, limit, factor: spread.recip() }
        };
        let mut inputs = status.iter().positions(|&status| status == FeatureStatus::Kept).map(input).collect_vec();
        // A view with nothing to keep still has a model, whose one input is always zero.
        if inputs.is_empty() {
            inputs.push(Input::default());
        }
        Self { transformer, scale, kind, status, features, inputs }
    }

    /// For a slice that keeps nothing, in a view that has its input elsewhere.
    pub fn drop_placeholder(&mut self) {
        self.inputs.truncate(self.choices().kept());
    }

    /// The same, with at most this many of the kept features, spread evenly over them.
    pub fn thinned(mut self, most: usize) -> Self {
        let step = self.inputs.len().div_ceil(most);
        for (_, input) in self.inputs.iter().enumerate().filter(|(index, _)| index % step != 0) {
            self.status[input.feature] = FeatureStatus::LowVariance;
        }
        Self::from_parts(self.transformer, self.scale, self.kind, self.status, self.features)
    }

    pub fn choices(&self) -> Choices {
        let Transformer { transform, zeros, .. } = self.transformer;
        let count = |status| self.status.iter().filter(|&&own| own == status).count() as u32;
        Choices { transform, zeros, scale: self.scale, status_counts: FeatureStatus::ALL.map(count) }
    }

    /// The features that the model sees.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = usize> {
        self.inputs.iter().map(|input| input.feature)
    }

    /// Sets `scaled` to the model's inputs for a row. Missing cells stay NaN.
    pub fn apply(&self, row: &[f32], scaled: &mut Vec<f64>) {
        self.apply_at_depth(row, self.transformer.depth_of(row), scaled);
    }

    /// The same for a slice of a row, whose depth [`Transformer::depths`] gives.
    pub fn apply_at_depth(&self, row: &[f32], depth: f64, scaled: &mut Vec<f64>) {
        self.select(row, depth, scaled, |value, input| input.score(value));
    }

    /// The same for a decomposition, which centres the features and scales the whole view by itself.
    pub fn apply_uncentred(&self, row: &[f32], values: &mut Vec<f64>) {
        self.apply_uncentred_at_depth(row, self.transformer.depth_of(row), values);
    }

    pub fn apply_uncentred_at_depth(&self, row: &[f32], depth: f64, values: &mut Vec<f64>) {
        self.select(row, depth, values, |value, &Input { centre, limit, factor, .. }| {
            value.clamp(centre - limit, centre + limit) * if self.scale == Scale::Feature { factor } else { 1.0 }
        });
    }

    /// A scaled value of `feature` in the file's own units. Counts are for a sample of the same depth as `row`.
    pub fn restorer(&self, row: &[f32]) -> impl Fn(usize, f64) -> f64 {
        let inverse = self.transformer.inverse(row);
        move |feature, score| inverse(feature, self.features[feature].centre + self.features[feature].spread * score)
    }

    fn select(&self, row: &[f32], depth: f64, values: &mut Vec<f64>, scale: impl Fn(f64, &Input) -> f64) {
        self.transformer.apply(row, depth, self.inputs.iter().map(|input| (input.feature, input)), scale, values);
    }
}

/// Unlike `clamp`, it has no check that could panic, which would keep its loops from being vectorised. NaN stays.
#[inline]
fn within(value: f64, limit: f64) -> f64 {
    let value = if value > limit { limit } else { value };
    if value < -limit { -limit } else { value }
}
