//! Chooses and fits a view's preprocessing on its training rows. Excluded features play no part in any of it.

use itertools::Itertools;

use super::{
    CLIP, FeatureStatistics, FeatureStatus, Preprocessing, ValueKind,
    moments::{Moments, moments},
    outliers::{Bulk, ViewShape},
    profile::Profile,
    training::Training,
    transform::Transformer,
};
use crate::{Peers, Result, Scale, Transform, View, ViewSource, Zeros};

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
    /// Fits on `rows`, which ascend, and on those of the `peers`. For a slice it gives that part of the whole view's.
    pub fn fit(view: &View, rows: &[usize], source: &ViewSource, peers: &mut dyn Peers) -> Result<Fitted> {
        let mut training = Training::new(view, rows, peers)?;
        let excluded = source.excluded(&view.features);
        let used = excluded.iter().positions(|is_excluded| !is_excluded).collect_vec();
        let (used_before, all_used) = training.peers.count_slices(used.len())?;
        let gap = all_used.div_ceil(SAMPLED_FEATURES).max(1);
        let sampled =
            used.iter().copied().skip(used_before.next_multiple_of(gap) - used_before).step_by(gap).collect_vec();

        let cells = training.columns_of_all_slices(&sampled, SAMPLED_ROWS, |_| |_, cell| cell.into())?;
        let mut profile = Profile::new(cells, all_used);
        let tally = profile.tally;
        let zeros = source.zeros.unwrap_or_else(|| profile.zeros());
        let transform = source.transform.unwrap_or_else(|| profile.transform(zeros));
        let transformer = Transformer::fit(&mut training, transform, zeros, &excluded)?;

        let all = (0..excluded.len()).collect_vec();
        let reader = |depth| transformer.reader(depth);
        let shape = ViewShape::of(training.columns_of_all_slices(&sampled, SAMPLED_ROWS, reader)?);
        let windows = training.columns(&all, SAMPLED_ROWS, reader, |values| shape.window(Bulk::of(values)))?;
        let mut moments = moments(&mut training, &transformer, &windows)?;
        excluded.iter().positions(|&is_excluded| is_excluded).for_each(|feature| moments[feature] = Moments::default());

        let mut status = usable_features(&moments, &excluded, training.count, source);
        let variation = |feature: usize| match transform {
            Transform::Rank => transformer.ranks.width(feature),
            _ => moments[feature].deviation,
        };
        keep_most_variable(&mut status, variation, source.top_variance, training.peers)?;
        let scale = source.scale.unwrap_or(if shape.is_sparse { Scale::View } else { Scale::Feature });
        let pooled = pooled_deviation(&moments, &status, training.peers)?;
        let features = statistics(&moments, &status, (scale == Scale::View).then_some(pooled), &shape, training.count);
        let kind = ValueKind {
            is_counts: transform == Transform::Counts && tally.could_be_counts(),
            is_non_negative: !tally.has_negatives(),
        };
        let mut preprocessing = Self::from_parts(transformer, scale, kind, status, features);
        let (_, all_kept) = training.peers.count_slices(preprocessing.choices().kept())?;
        if all_kept > 0 || training.peers.slice() > 0 {
            preprocessing.drop_placeholder();
        }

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

fn keep_most_variable(
    status: &mut [FeatureStatus],
    variation: impl Fn(usize) -> f64,
    most: Option<usize>,
    peers: &mut dyn Peers,
) -> Result<()> {
    let Some(most) = most else { return Ok(()) };
    let kept = status.iter().positions(|&status| status == FeatureStatus::Kept).collect_vec();
    // As f32, so that variations that are equal but for the order of summing tie, and go by name.
    let slices = peers.gather_slices(kept.iter().map(|&feature| f64::from(variation(feature) as f32)).collect())?;
    let before: usize = slices[..peers.slice()].iter().map(Vec::len).sum();
    let ranked = slices.concat().into_iter().enumerate().sorted_by(|a, b| b.1.total_cmp(&a.1));
    let dropped = ranked.skip(most).filter_map(|(place, _)| kept.get(place.checked_sub(before)?));
    dropped.for_each(|&feature| status[feature] = FeatureStatus::LowVariance);
    Ok(())
}

/// Of the whole view's kept features.
fn pooled_deviation(moments: &[Moments], status: &[FeatureStatus], peers: &mut dyn Peers) -> Result<f64> {
    let kept = moments.iter().zip(status).filter(|(_, status)| **status == FeatureStatus::Kept);
    let variances = peers.gather_slices(kept.map(|(own, _)| own.deviation.powi(2)).collect())?.concat();
    Ok((variances.iter().sum::<f64>() / variances.len().max(1) as f64).sqrt())
}

/// With a `common_spread`, the view has one scale.
fn statistics(
    moments: &[Moments],
    status: &[FeatureStatus],
    common_spread: Option<f64>,
    shape: &ViewShape,
    rows: usize,
) -> Vec<FeatureStatistics> {
    let of_feature = |(own, &status): (&Moments, _)| {
        let (spread, limit) = match (common_spread, status) {
            (Some(spread), FeatureStatus::Kept) => (spread, shape.believed().max(CLIP * own.spread)),
            _ => (own.spread, CLIP * own.spread),
        };
        let observed = own.observed / rows.max(1) as f64;
        FeatureStatistics { centre: own.mean, spread, limit, deviation: own.deviation, observed }
    };
    moments.iter().zip(status).map(of_feature).collect()
}
