//! Chooses and fits a view's preprocessing on its training rows. Excluded features play no part in any of it.

use itertools::Itertools;

use super::{
    CLIP, FeatureStatistics, FeatureStatus, Preprocessing, ValueKind,
    moments::{Moments, moments},
    outliers::{Bulk, ViewShape},
    profile::Profile,
    training::{Total, Training},
    transform::Transformer,
};
use crate::{Scale, Transform, View, ViewSource, Zeros};

const MAX_MISSING: f64 = 0.8;
/// Choices about the whole view are made on a sample of this many rows and features.
const SAMPLED_ROWS: usize = 200;
const SAMPLED_FEATURES: usize = 1000;
/// Format 1 transformed no view that had a negative value, or none above this.
const NEVER_TRANSFORMED: f64 = 10.0;

pub struct Fitted {
    pub preprocessing: Preprocessing,
    /// Whether these are plain z-scores that format 1 would also have made, so that its checkpoints can go on.
    pub is_as_in_format_1: bool,
}

impl Preprocessing {
    /// Fits on `rows`, which ascend. Where other processes hold more training rows, `total` adds their sums to ours.
    pub fn fit<E>(view: &View, rows: &[usize], source: &ViewSource, total: Total<E>) -> Result<Fitted, E> {
        let mut add = total;
        let mut training = Training::new(view, rows, &mut add)?;
        let excluded = source.excluded(&view.features);
        let used = excluded.iter().positions(|is_excluded| !is_excluded).collect_vec();
        let sampled = used.iter().copied().step_by(used.len().div_ceil(SAMPLED_FEATURES).max(1)).collect_vec();

        let cells = training.columns(&sampled, SAMPLED_ROWS, |_| |_, cell| cell.into(), |values| values.to_vec())?;
        let mut profile = Profile::new(cells, used.len());
        let tally = profile.tally;
        let zeros = source.zeros.unwrap_or_else(|| profile.zeros());
        let transform = source.transform.unwrap_or_else(|| profile.transform(zeros));
        let transformer = Transformer::fit(&mut training, transform, zeros, &excluded)?;

        let all = (0..excluded.len()).collect_vec();
        let reader = |row: &[f32]| transformer.reader(row);
        let shape = ViewShape::of(training.columns(&sampled, SAMPLED_ROWS, reader, |values| values.to_vec())?);
        let windows = training.columns(&all, SAMPLED_ROWS, reader, |values| shape.window(Bulk::of(values)))?;
        let mut moments = moments(&mut training, &transformer, &windows)?;
        excluded.iter().positions(|&is_excluded| is_excluded).for_each(|feature| moments[feature] = Moments::default());

        let mut status = usable_features(&moments, &excluded, training.count, source);
        let variation = |feature: usize| match transform {
            Transform::Rank => transformer.ranks.width(feature),
            _ => moments[feature].deviation,
        };
        keep_most_variable(&mut status, variation, source.top_variance);
        let scale = source.scale.unwrap_or(if shape.is_sparse { Scale::View } else { Scale::Feature });
        let features = statistics(&moments, &status, scale, &shape, training.count);
        let kind = ValueKind {
            is_counts: transform == Transform::Counts && tally.could_be_counts(),
            is_non_negative: !tally.has_negatives(),
        };
        let preprocessing = Self::from_parts(transformer, scale, kind, status, features);

        let is_plain =
            |own: &Moments| own.deviation == 0.0 || (own.spread == own.deviation && own.bound < CLIP * own.deviation);
        let is_small = |own: &Moments| own.mean + own.bound <= NEVER_TRANSFORMED;
        let is_as_in_format_1 = (transform, zeros, scale) == (Transform::None, Zeros::Measured, Scale::Feature)
            && moments.iter().all(|own| !own.has_outliers && is_plain(own))
            && (tally.negative > 0.0 || used.len() == all.len() && moments.iter().all(is_small));
        Ok(Fitted { preprocessing, is_as_in_format_1 })
    }
}

fn usable_features(moments: &[Moments], excluded: &[bool], rows: usize, source: &ViewSource) -> Vec<FeatureStatus> {
    let least_observed = (1.0 - source.max_missing.unwrap_or(MAX_MISSING)) * rows as f64 - 1e-9;
    let status = |(own, &is_excluded): (&Moments, &bool)| match () {
        () if is_excluded => FeatureStatus::Excluded,
        () if own.observed < least_observed || own.observed == 0.0 => FeatureStatus::MostlyMissing,
        () if own.deviation == 0.0 => FeatureStatus::Constant,
        () => FeatureStatus::Kept,
    };
    moments.iter().zip(excluded).map(status).collect()
}

fn keep_most_variable(status: &mut [FeatureStatus], variation: impl Fn(usize) -> f64, most: Option<usize>) {
    let Some(most) = most else { return };
    // As f32, so that variations that are equal but for the order of summing tie, and go by name.
    let kept = status.iter().positions(|&status| status == FeatureStatus::Kept);
    let ranked = kept.map(|feature| (variation(feature) as f32, feature)).sorted_by(|a, b| b.0.total_cmp(&a.0));
    ranked.skip(most).for_each(|(_, feature)| status[feature] = FeatureStatus::LowVariance);
}

fn statistics(
    moments: &[Moments],
    status: &[FeatureStatus],
    scale: Scale,
    shape: &ViewShape,
    rows: usize,
) -> Vec<FeatureStatistics> {
    let kept = moments.iter().zip(status).filter(|(_, status)| **status == FeatureStatus::Kept);
    let variances = kept.map(|(own, _)| own.deviation.powi(2)).collect_vec();
    let pooled = (variances.iter().sum::<f64>() / variances.len().max(1) as f64).sqrt();
    let of_feature = |(own, &status): (&Moments, _)| {
        let (spread, limit) = match (scale, status) {
            (Scale::View, FeatureStatus::Kept) => (pooled, shape.believed().max(CLIP * own.spread)),
            _ => (own.spread, CLIP * own.spread),
        };
        let observed = own.observed / rows.max(1) as f64;
        FeatureStatistics { centre: own.mean, spread, limit, deviation: own.deviation, observed }
    };
    moments.iter().zip(status).map(of_feature).collect()
}
