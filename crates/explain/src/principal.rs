//! An embedding's principal components, to draw it by.

use polyome_torch::to_vec;
use tch::Tensor;

/// Samples x at most `count` components, and each one's share of the variance.
pub fn principal_components(embeddings: &Tensor, count: usize) -> (Tensor, Vec<f64>) {
    let centred = embeddings - embeddings.mean_dim(0, true, None);
    let (strengths, directions) = centred.tr().mm(&centred).linalg_eigh("L");
    let shares = (strengths.flip(0) / strengths.sum(None).clamp_min(1e-300)).abs();
    (centred.mm(&directions.flip(1).slice(1, 0, count as i64, 1)), to_vec(&shares.slice(0, 0, count as i64, 1)))
}
