//! A view's weights and training state, joined from its slices and cut into them. What is stored is always the whole,
//! so it does not show the layout that made it.
//!
//! A stored state has the flat `values` of `[W | Y']` and then of the deeper layers, and the optimizer's two `moments`
//! for each of them.

use std::ops::Range;

use itertools::Itertools;
use polyome_cohort::{FeatureStatus, Preprocessing};
use polyome_torch::{Tensors, has_shape};
use tch::Tensor;

use super::{
    feature_rows::{Spans, rows},
    frozen::{DECODER, block_name},
    parameters::{MOMENTS, VALUES},
};
use crate::{Error, Place, Result, Slice};

/// The two parts of a shard's state.
pub const FEATURES: &str = "features";
pub const LAYERS: &str = "layers";

/// From the states of all of a view's shards.
pub fn join_states(shards: Vec<Tensors>) -> Result<Tensors> {
    let parts = shards.iter().map(|shard| shard.part(FEATURES)).chain([shards[0].part(LAYERS)]).collect_vec();
    let join = |(name, shape): (&str, &[i64])| {
        let parts: Vec<_> = parts.iter().map(|part| part.get(name, shape)).try_collect()?;
        Ok((name.to_owned(), Tensor::cat(&parts, -1)))
    };
    [(VALUES, &[-1][..]), (MOMENTS, &[2, -1])].into_iter().map(join).collect::<Result<_>>().map(Tensors)
}

/// What the shard at `place` needs of a whole state. `inputs` are each slice's, and `widths` the layers'.
pub fn state_of(whole: &Tensors, widths: &[u32], inputs: &[Range<usize>], place: &Place) -> Result<Tensors> {
    let spans = Spans::new(&inputs.iter().map(Range::len).collect_vec(), place);
    let width = i64::from(widths[0] + widths[widths.len() - 1]);
    let values = whole.get(VALUES, &[-1])?;
    let moments = whole.get(MOMENTS, &[2, values.size()[0]])?;
    let of_rows =
        |flat: &Tensor, rows: &Range<usize>| flat.slice(-1, rows.start as i64 * width, rows.end as i64 * width, 1);
    let of_layers = |flat: &Tensor| flat.slice(-1, spans.total as i64 * width, None, 1);
    let part = |values, moments| Tensors([(VALUES.into(), values), (MOMENTS.into(), moments)].into());
    let mut state = Tensors::default();
    state.nest(FEATURES, part(of_rows(values, &spans.slice), of_rows(moments, spans.own())));
    state.nest(LAYERS, part(of_layers(values), of_layers(moments)));
    Ok(state)
}

/// From what each slice has exported.
pub fn join_weights(mut slices: Vec<Tensors>) -> Result<Tensors> {
    if slices.len() == 1 {
        return Ok(slices.remove(0));
    }
    let first_layer = block_name(0);
    let join = |(name, first): (&String, &Tensor)| {
        let is_sliced =
            Preprocessing::FEATURE_ARRAYS.contains(&name.as_str()) || [DECODER, &first_layer].contains(&name.as_str());
        if !is_sliced {
            return Ok((name.clone(), first.shallow_clone()));
        }
        let shape = [&[-1], &first.size()[1..]].concat();
        let parts: Option<Vec<_>> =
            slices.iter().map(|slice| slice.0.get(name).filter(|part| has_shape(part, &shape))).collect();
        Ok((name.clone(), Tensor::cat(&parts.ok_or_else(|| Error::unexpected("slices that do not fit together"))?, 0)))
    };
    slices[0].0.iter().map(join).collect::<Result<_>>().map(Tensors)
}

/// What one of `slices` needs of a view's exported weights to embed samples.
pub fn encoder_of(whole: &Tensors, slices: &[Slice], slice: usize) -> Result<Tensors> {
    let mut own = whole.clone();
    own.0.remove(DECODER);
    if slices.len() == 1 {
        return Ok(own);
    }
    let (features, total) = (&slices[slice].features, slices[slices.len() - 1].features.end);
    let is_kept = whole.get("status", &[total as i64])?.eq(FeatureStatus::Kept as i64);
    let kept_before = |end: usize| rows(&is_kept, &(0..end)).sum(None).int64_value(&[]) as usize;
    // A view that keeps nothing has one input, on its first slice.
    let has_placeholder = slice == 0 && kept_before(total) == 0;
    let inputs = kept_before(features.start)..kept_before(features.end) + usize::from(has_placeholder);
    for (name, tensor) in &mut own.0 {
        if *name == block_name(0) {
            *tensor = rows(tensor, &inputs);
        } else if Preprocessing::FEATURE_ARRAYS.contains(&name.as_str()) && tensor.numel() > 0 {
            *tensor = rows(tensor, features);
        }
    }
    Ok(own)
}
