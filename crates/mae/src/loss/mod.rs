//! The terms of the loss. Those of one view run on its workers, and [`SharedTerms`] sees all the views' embeddings.

mod cox;
pub mod information;
pub mod network;
pub mod reconstruction;
mod similarity;
mod target;
mod unit_rows;

use polyome_cohort::seed::Seed;
use polyome_torch::Compute;
use tch::Tensor;

use crate::{FitSettings, Fusion, Mixture, model::Head};
pub use similarity::SIMILARITY_BLOCK;
pub use target::TargetLoss;

/// The task and similarity terms, with the head that the first one trains.
pub struct SharedTerms {
    pub head: Option<Head>,
    fusion: Fusion,
    similarity_weight: f64,
    compute: Compute,
}

/// What the shared terms need to know of a batch's samples.
pub struct Batch {
    /// For each view, which samples have it.
    pub present: Vec<Vec<bool>>,
    /// The views that the head sees, if view dropout hides some.
    pub shown: Option<Vec<Vec<bool>>>,
    /// For each target.
    pub losses: Vec<TargetLoss>,
    /// Samples x outputs, added to the head's logits.
    pub offsets: Option<Tensor>,
}

impl SharedTerms {
    pub fn new(settings: &FitSettings, views: usize, outputs: usize, seed: Seed, compute: Compute) -> Self {
        let fusion = settings.model.fusion;
        let inputs = fusion.width(views, settings.model.latent);
        let head = (outputs > 0).then(|| Head::new(inputs, outputs, seed.named("head"), compute));
        Self { head, fusion, similarity_weight: settings.loss.similarity, compute }
    }

    /// `embeddings` is views x samples x latent, with zeros where a sample lacks a view. Returns the weighted
    /// terms' gradient to it, and three values: the task term, the similarity term and the mean similarity.
    pub fn backward(&mut self, embeddings: &Tensor, batch: &Batch) -> (Tensor, Tensor) {
        let mixture = Mixture::new(self.fusion, &batch.present, &self.compute);
        let mut gradient = embeddings.zeros_like();
        let mut values = [(); 3].map(|()| self.compute.zeros(&[]));
        if self.similarity_weight > 0.0 {
            let presence = batch.present.iter().flatten().any(|present| !present).then_some(&mixture.presence);
            let term = similarity::evaluate(embeddings, &mixture.fuse(embeddings), presence, self.similarity_weight);
            gradient = term.to_views;
            mixture.pull_back(&term.to_fused, &mut gradient);
            (values[1], values[2]) = (term.value, term.mean);
        }
        if let Some(head) = &mut self.head {
            let shown = batch.shown.as_ref().map_or(mixture, |shown| Mixture::new(self.fusion, shown, &self.compute));
            let (task, to_fused) = head.backward(&shown.fuse(embeddings), batch);
            shown.pull_back(&to_fused, &mut gradient);
            values[0] = task;
        }
        (gradient, Tensor::stack(&values, 0))
    }
}
