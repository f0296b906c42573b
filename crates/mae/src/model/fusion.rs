//! From the views' embeddings to the fused one.
//!
//! A sum over the views that a sample has is scaled up by `views / present`. Concatenation leaves zeros.

use polyome_torch::Compute;
use tch::Tensor;

use crate::Fusion;

impl Fusion {
    pub fn width(self, views: usize, latent: usize) -> usize {
        match self {
            Self::Sum => latent,
            Self::Concat => views * latent,
        }
    }
}

/// A fusion of given samples.
pub struct Mixture {
    fusion: Fusion,
    /// Views x samples x 1: 1 where the sample has the view, else 0.
    pub presence: Tensor,
    /// Likewise: the factor on each view's embedding.
    pub weights: Tensor,
}

impl Mixture {
    /// Every sample has at least one view.
    pub fn new(fusion: Fusion, present: &[Vec<bool>], compute: &Compute) -> Self {
        let flags: Vec<_> = present.iter().flatten().map(|&present| f64::from(present)).collect();
        let presence = compute.upload(&flags).view([present.len() as i64, present[0].len() as i64, 1]);
        let weights = match fusion {
            Fusion::Sum => &presence / presence.mean_dim(0, true, None),
            Fusion::Concat => presence.shallow_clone(),
        };
        Self { fusion, presence, weights }
    }

    pub fn fuse(&self, embeddings: &Tensor) -> Tensor {
        let weighted = embeddings * &self.weights;
        match self.fusion {
            Fusion::Sum => weighted.sum_dim_intlist(0, false, None),
            Fusion::Concat => weighted.transpose(0, 1).flatten(1, 2),
        }
    }

    /// Adds the gradient that reaches the views' embeddings through the fused one.
    pub fn pull_back(&self, to_fused: &Tensor, to_views: &mut Tensor) {
        let spread = match self.fusion {
            Fusion::Sum => to_fused.shallow_clone(),
            Fusion::Concat => to_fused.unflatten(1, [self.weights.size()[0], -1]).transpose(0, 1),
        };
        let _ = to_views.addcmul_(&spread, &self.weights);
    }
}
