//! The region in which the training samples' embeddings lie. Outside it, a prediction is an extrapolation.

use polyome_mae::{Model, Prediction, Result};
use polyome_torch::to_vec;
use tch::{Kind, Tensor};

/// A sample is unusual if it is this much further from the centre than all but this share of the training samples.
const MARGIN: f64 = 1.5;
const FURTHEST: f64 = 0.01;
const CENTRES: &str = "typical.centres";
const LIMITS: &str = "typical.limits";

/// Adds the region to the model, from its prediction for samples of which `is_training` marks some.
pub fn note_typical(model: &mut Model, prediction: &Prediction, is_training: &[bool]) {
    let counts = (&prediction.presence * Tensor::from_slice(is_training).view([1, -1, 1])).to_kind(Kind::Double);
    let centres = counts.transpose(1, 2).bmm(&prediction.views) / counts.sum_dim_intlist(1, true, None);
    let distances = distances(prediction, &centres).masked_fill(&counts.squeeze_dim(2).eq(0.0), f64::NAN);
    model.weights.keep(CENTRES, &centres.squeeze_dim(1));
    model.weights.keep(LIMITS, &(distances.nanquantile_scalar(1.0 - FURTHEST, 1, false, "higher") * MARGIN + 1e-9));
}

/// For each of the model's views, the rows of the prediction that are outside the region.
pub fn unusual_rows(model: &Model, prediction: &Prediction) -> Result<Vec<Vec<usize>>> {
    let (views, latent) = (prediction.views.size()[0], prediction.views.size()[2]);
    let distances = distances(prediction, &model.weights.get(CENTRES, &[views, latent])?.unsqueeze(1));
    let is_unusual =
        (distances * prediction.presence.squeeze_dim(2)).gt_tensor(&model.weights.get(LIMITS, &[views])?.unsqueeze(1));
    Ok(is_unusual
        .unbind(0)
        .iter()
        .map(|view| to_vec(&view.nonzero()).into_iter().map(|row| row as usize).collect())
        .collect())
}

fn distances(prediction: &Prediction, centres: &Tensor) -> Tensor {
    Tensor::cdist(&prediction.views, centres, 2.0, 2).squeeze_dim(2)
}
