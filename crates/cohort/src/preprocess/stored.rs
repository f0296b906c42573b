//! A view's preprocessing as the named arrays that a model stores. docs/outputs.md lists them.

use itertools::{Itertools, izip};

use super::{CLIP, Depth, FeatureStatistics, FeatureStatus, Preprocessing, QUANTILES, Ranks, Transformer, ValueKind};
use crate::{Error, Result, Scale, Transform, Zeros};

/// Format 1 has no array of this name, nor the others that came with it.
const LIMIT: &str = "limit";

type Vectors = Vec<(&'static str, Vec<f64>)>;
type Matrices<'a> = Vec<(&'static str, &'a [[f32; QUANTILES]])>;

/// In format 1 a model scaled and clipped each feature, and a projection did neither.
#[derive(Clone, Copy)]
pub enum StoredWith {
    Model,
    Projection,
}

impl Preprocessing {
    /// The arrays that have a row for each feature, or none at all. The others are about the whole view.
    pub const FEATURE_ARRAYS: [&str; 8] =
        ["means", "status", "centre", "spread", LIMIT, "deviation", "observed", "quantiles"];

    pub fn to_arrays(&self) -> (Vectors, Matrices<'_>) {
        let Self { transformer, scale, kind, status, features, .. } = self;
        let Transformer { transform, zeros, depth, ranks } = transformer;
        let codes = |codes: &[u8]| codes.iter().copied().map(f64::from).collect_vec();
        let each = |statistic: fn(&FeatureStatistics) -> f64| features.iter().map(statistic).collect();
        let vectors = vec![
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
        let quantiles = (*transform == Transform::Rank).then_some(("quantiles", &ranks.0[..]));
        (vectors, quantiles.into_iter().collect())
    }

    /// From what [`Self::to_arrays`] gave, or format 1 has. `find` gives an array's values by its name.
    pub fn from_arrays(features: usize, owner: StoredWith, find: impl Fn(&str) -> Option<Vec<f64>>) -> Result<Self> {
        let values = |name: &str, length: usize| {
            let found = find(name).filter(|values| values.len() == length);
            found.ok_or_else(|| Error::Input(format!("the saved weights lack {name} of length {length}")))
        };
        let is_format_1 = find(LIMIT).is_none();
        let newer =
            |name, in_format_1: Vec<f64>| if is_format_1 { Ok(in_format_1) } else { values(name, in_format_1.len()) };
        let (format_1_scale, format_1_clip) = match owner {
            StoredWith::Model => (Scale::Feature, CLIP),
            StoredWith::Projection => (Scale::View, f64::MAX),
        };
        let transform = decode(&Transform::ALL, values("transform", 1)?[0])?;
        let zeros = decode(&Zeros::ALL, newer("zeros", vec![0.0])?[0])?;
        let scale = decode(&Scale::ALL, newer("scale_by", vec![f64::from(format_1_scale as u8)])?[0])?;
        let flags = newer("kind", vec![0.0, (transform != Transform::None).into(), 0.0])?;
        let kind = ValueKind { is_counts: flags[0] > 0.0, is_non_negative: flags[1] > 0.0 };

        let mut transformer = Transformer { transform, zeros, depth: Depth::default(), ranks: Ranks::default() };
        match transform {
            Transform::Counts => {
                transformer.depth = Depth { means: values("means", features)?, ignores_slips: flags[2] > 0.0 }
            }
            Transform::Rank => {
                let stored = values("quantiles", features * QUANTILES)?;
                transformer.ranks = Ranks(stored.as_chunks().0.iter().map(|row| row.map(|cell| cell as f32)).collect());
            }
            Transform::None | Transform::Log => {}
        }
        let status = values("status", features)?.into_iter().map(|code| decode(&FeatureStatus::ALL, code));
        let spreads = values("spread", features)?;
        let statistics = izip!(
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
        Ok(Self::from_parts(transformer, scale, kind, status.try_collect()?, statistics.collect()))
    }
}

fn decode<T: Copy>(all: &[T], code: f64) -> Result<T> {
    all.get(code as usize).copied().ok_or_else(|| Error::Input("the saved preprocessing has an unknown code".into()))
}
