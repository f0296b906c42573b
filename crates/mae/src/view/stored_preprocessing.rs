//! A view's preprocessing as tensors. docs/outputs.md lists them.

use polyome_cohort::{
    CLIP, Depth, FeatureStatistics, FeatureStatus, Preprocessing, QUANTILES, Ranks, Scale, Transform, Transformer,
    ValueKind, Zeros,
};
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{Error, Result, Tensors};

/// Format 1 has no tensor of this name, nor the others that came with it.
const LIMIT: &str = "limit";

pub fn add_preprocessing(weights: &mut Tensors, preprocessing: &Preprocessing) {
    let Preprocessing { transformer, scale, kind, status, features, .. } = preprocessing;
    let Transformer { transform, zeros, depth, ranks } = transformer;
    let codes = |codes: &[u8]| codes.iter().copied().map(f64::from).collect::<Vec<_>>();
    let each = |statistic: fn(&FeatureStatistics) -> f64| features.iter().map(statistic).collect();
    let parts = [
        ("transform", codes(&[*transform as u8])),
        ("zeros", codes(&[*zeros as u8])),
        ("scale_by", codes(&[*scale as u8])),
        ("kind", codes(&[kind.is_counts.into(), kind.is_non_negative.into(), depth.ignores_slips.into()])),
        ("means", depth.means.clone()),
        ("status", status.iter().map(|&status| f64::from(status as u8)).collect()),
        ("centre", each(|own| own.centre)),
        ("spread", each(|own| own.spread)),
        (LIMIT, each(|own| own.limit)),
        ("deviation", each(|own| own.deviation)),
        ("observed", each(|own| own.observed)),
    ];
    parts.into_iter().for_each(|(name, values)| weights.keep(name, &Tensor::from_slice(&values)));
    if *transform == Transform::Rank {
        weights.keep("quantiles", &Tensor::from_slice(ranks.0.as_flattened()).view([-1, QUANTILES as i64]));
    }
}

/// What [`add_preprocessing`] added, or a model of format 1 has.
pub fn read_preprocessing(weights: &Tensors, features: usize) -> Result<Preprocessing> {
    read(weights, features, Scale::Feature, CLIP)
}

/// The same for a projection, which in format 1 neither scaled nor clipped its features.
pub fn read_projection_preprocessing(weights: &Tensors, features: usize) -> Result<Preprocessing> {
    read(weights, features, Scale::View, f64::MAX)
}

fn read(weights: &Tensors, features: usize, format_1_scale: Scale, format_1_clip: f64) -> Result<Preprocessing> {
    let values = |name, length: usize| weights.get(name, &[length as i64]).map(to_vec);
    let newer = |name, in_format_1: Vec<f64>| {
        if weights.0.contains_key(LIMIT) { values(name, in_format_1.len()) } else { Ok(in_format_1) }
    };
    let (transform, zeros) =
        (decode(&Transform::ALL, values("transform", 1)?[0])?, decode(&Zeros::ALL, newer("zeros", vec![0.0])?[0])?);
    let scale = decode(&Scale::ALL, newer("scale_by", vec![f64::from(format_1_scale as u8)])?[0])?;
    let flags = newer("kind", vec![0.0, (transform != Transform::None).into(), 0.0])?;
    let kind = ValueKind { is_counts: flags[0] > 0.0, is_non_negative: flags[1] > 0.0 };

    let mut transformer = Transformer { transform, zeros, depth: Depth::default(), ranks: Ranks::default() };
    match transform {
        Transform::Counts => {
            transformer.depth = Depth { means: values("means", features)?, ignores_slips: flags[2] > 0.0 }
        }
        Transform::Rank => {
            let stored = weights.get("quantiles", &[features as i64, QUANTILES as i64])?;
            let mut quantiles = vec![[0.0; QUANTILES]; features];
            stored.to_kind(tch::Kind::Float).copy_data(quantiles.as_flattened_mut(), stored.numel());
            transformer.ranks = Ranks(quantiles);
        }
        Transform::None | Transform::Log => {}
    }
    let status = values("status", features)?.into_iter().map(|code| decode(&FeatureStatus::ALL, code));
    let spreads = values("spread", features)?;
    let statistics = itertools::izip!(
        values("centre", features)?,
        newer(LIMIT, spreads.iter().map(|spread| spread * format_1_clip).collect())?,
        newer("deviation", spreads.clone())?,
        newer("observed", vec![1.0; features])?,
        spreads,
    );
    let statistics = statistics.map(|(centre, limit, deviation, observed, spread)| FeatureStatistics {
        centre,
        spread,
        limit,
        deviation,
        observed,
    });
    Ok(Preprocessing::from_parts(transformer, scale, kind, status.collect::<Result<_>>()?, statistics.collect()))
}

fn decode<T: Copy>(all: &[T], code: f64) -> Result<T> {
    all.get(code as usize).copied().ok_or_else(|| Error::Input("the saved preprocessing has an unknown code".into()))
}
