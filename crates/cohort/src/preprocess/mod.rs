//! Preprocessing, fitted on training rows: a transform for counts or skewed intensities, the choice of features,
//! and z-scores that outliers cannot distort.
//!
//! Every statistic is a sum over rows, so replicas that hold different rows arrive at the same result.

mod moments;
mod transform;

use itertools::Itertools;

use crate::{Transform, View, ViewSource};
use moments::{Moments, Training};
use transform::Transformer;

/// Z-scores are clipped here, and cells beyond it do not count in the mean and the spread.
pub const CLIP: f64 = 6.0;
/// Removing a huge outlier can uncover a lesser one.
const TRIMMING_ROUNDS: usize = 2;
const MAX_MISSING: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FeatureStatus {
    Kept,
    Constant,
    MostlyMissing,
    LowVariance,
    Excluded,
}

/// For each feature of a view.
#[derive(Clone, Debug)]
pub struct Preprocessing {
    pub status: Vec<FeatureStatus>,
    pub centre: Vec<f64>,
    pub spread: Vec<f64>,
    transformer: Transformer,
    /// The model's inputs: each one's feature, centre, and factor.
    inputs: Vec<(usize, f64, f64)>,
}

impl FeatureStatus {
    pub const ALL: [Self; 5] = [Self::Kept, Self::Constant, Self::MostlyMissing, Self::LowVariance, Self::Excluded];

    pub fn name(self) -> &'static str {
        ["kept", "constant", "mostly missing", "low variance", "excluded"][self as usize]
    }
}

impl Transform {
    pub const ALL: [Self; 3] = [Self::None, Self::Log, Self::Counts];

    pub fn name(self) -> &'static str {
        ["none", "log", "counts"][self as usize]
    }
}

impl Preprocessing {
    /// Fits on `rows`. Where other processes hold more training rows, `total` adds their sums to ours.
    pub fn fit<E>(
        view: &View,
        rows: &[usize],
        source: &ViewSource,
        total: impl FnMut(Vec<f64>) -> Result<Vec<f64>, E>,
    ) -> Result<Self, E> {
        let mut training = Training { view, rows, total };
        let mut transformer = Transformer::identity();
        let (mut moments, profile) = training.moments(&transformer, None)?;
        let transform = source.transform.unwrap_or_else(|| profile.suggest(&moments));
        if transform != Transform::None {
            transformer = Transformer { transform, means: moments.mean.clone() };
            moments = training.moments(&transformer, None)?.0;
        }
        let observed = moments.count.clone();
        for _ in 0..TRIMMING_ROUNDS {
            let trimmed = training.moments(&transformer, Some((&moments, CLIP)))?.0;
            if !moments.adopt(&trimmed) {
                break;
            }
        }
        let least_observed = (1.0 - source.max_missing.unwrap_or(MAX_MISSING)) * profile.rows - 1e-9;
        let status =
            choose_features(&moments, &observed, least_observed, source.excluded(&view.features), source.top_variance);
        Ok(Self::from_parts(transform, transformer.means, status, moments.mean, moments.spread))
    }

    /// `means` are [`Self::means`].
    pub fn from_parts(
        transform: Transform,
        means: Vec<f64>,
        status: Vec<FeatureStatus>,
        centre: Vec<f64>,
        spread: Vec<f64>,
    ) -> Self {
        let kept = status.iter().positions(|&status| status == FeatureStatus::Kept);
        let mut inputs = kept.map(|feature| (feature, centre[feature], spread[feature].recip())).collect_vec();
        // A view with nothing to keep still has a model, whose one input is always zero.
        if inputs.is_empty() {
            inputs.push((0, 0.0, 0.0));
        }
        Self { status, centre, spread, transformer: Transformer { transform, means }, inputs }
    }

    pub fn transform(&self) -> Transform {
        self.transformer.transform
    }

    /// Each feature's training mean before the transform, or none if there is no transform.
    pub fn means(&self) -> &[f64] {
        &self.transformer.means
    }

    /// How many features have each of [`FeatureStatus::ALL`].
    pub fn status_counts(&self) -> [u32; FeatureStatus::ALL.len()] {
        FeatureStatus::ALL.map(|status| self.status.iter().filter(|&&own| own == status).count() as u32)
    }

    /// The features that the model sees.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = usize> {
        self.inputs.iter().map(|input| input.0)
    }

    /// Sets `scaled` to the model's inputs for a row. Missing cells stay NaN.
    pub fn apply(&self, row: &[f32], scaled: &mut Vec<f64>) {
        self.select(row, scaled, |value, centre, factor| ((value - centre) * factor).clamp(-CLIP, CLIP));
    }

    /// The same features, transformed but not made z-scores.
    pub fn apply_unscaled(&self, row: &[f32], values: &mut Vec<f64>) {
        self.select(row, values, |value, _, _| value);
    }

    /// A z-score of `feature` in the file's own units. Counts are for a sample of the same depth as `row`.
    pub fn restorer(&self, row: &[f32]) -> impl Fn(usize, f64) -> f64 {
        let inverse = self.transformer.inverse(row);
        move |feature, score| inverse(self.centre[feature] + self.spread[feature] * score)
    }

    fn select(&self, row: &[f32], values: &mut Vec<f64>, scale: impl Fn(f64, f64, f64) -> f64) {
        self.transformer.apply(row, values);
        for (input, &(feature, centre, factor)) in self.inputs.iter().enumerate() {
            values[input] = scale(values[feature], centre, factor);
        }
        values.truncate(self.inputs.len());
    }
}

fn choose_features(
    moments: &Moments,
    observed: &[f64],
    least_observed: f64,
    excluded: Vec<bool>,
    top_variance: Option<usize>,
) -> Vec<FeatureStatus> {
    let status = |(&spread, &observed, is_excluded): (&f64, &f64, bool)| match () {
        () if is_excluded => FeatureStatus::Excluded,
        () if observed < least_observed || observed == 0.0 => FeatureStatus::MostlyMissing,
        () if spread == 0.0 => FeatureStatus::Constant,
        () => FeatureStatus::Kept,
    };
    let mut status = itertools::izip!(&moments.spread, observed, excluded).map(status).collect_vec();
    // As f32, so that spreads that are equal but for the order of summing tie, and go by name.
    let kept = status.iter().positions(|&status| status == FeatureStatus::Kept);
    let by_spread = kept.sorted_by(|&a, &b| (moments.spread[b] as f32).total_cmp(&(moments.spread[a] as f32)));
    by_spread.skip(top_variance.unwrap_or(usize::MAX)).for_each(|feature| status[feature] = FeatureStatus::LowVariance);
    status
}
