//! What a trained model relies on, and what samples look like to it.

use itertools::Itertools;
use polyome_cohort::{ViewSchema, seed::Seed};
use polyome_torch::{Tensors, to_vec};
use tch::{Device, Tensor};

use super::with_linear_encoder;
use crate::{Error, FrozenView, Member, Model, Result, ShardClient};

/// A random projection reads at most this many of a view's inputs.
const MOST_PROJECTED: usize = 2048;

impl Model {
    /// For each view and each of its inputs: the variance that it gives the logits, or without a target the embedding,
    /// if the model were linear and the inputs independent.
    pub fn reliance(&self) -> Result<Vec<Vec<f64>>> {
        let of_view = |(view, schema): (usize, &ViewSchema)| {
            let of_member = |(index, member): (usize, &Member)| {
                let frozen = FrozenView::new(&self.view_weights(index, view), schema.features.len(), Device::Cpu)?;
                let heads = self.head(index)?.split(member.latent as i64, 0);
                let slopes = frozen.mean_slopes();
                let slopes =
                    if self.schema.task.targets.is_empty() { slopes } else { slopes.mm(&heads[view % heads.len()]) };
                Ok::<_, Error>((slopes, frozen.preprocessing))
            };
            let (slopes, preprocessing): (Vec<_>, Vec<_>) =
                self.schema.members.iter().enumerate().map(of_member).collect::<Result<_>>()?;
            let squares = to_vec(&slopes.into_iter().sum::<Tensor>().square().sum_dim_intlist(1, false, None));
            let variances = preprocessing[0].inputs().map(|feature| {
                let own = preprocessing[0].features[feature];
                if own.spread > 0.0 { (own.deviation / own.spread).powi(2) } else { 0.0 }
            });
            Ok(squares.into_iter().zip(variances).map(|(square, variance)| square * variance).collect())
        };
        self.schema.views.iter().enumerate().map(of_view).collect()
    }

    /// For each of the client's views, samples x `width`: sums of the samples' inputs with fixed random weights.
    /// A sample that lacks the view has zeros.
    pub fn random_projections(&self, client: &mut ShardClient, samples: &[u32], width: usize) -> Result<Tensor> {
        let preprocessing = self.preprocessing()?;
        let projector = |view: usize| {
            let thinned = preprocessing[view].clone().thinned(MOST_PROJECTED);
            // From the hash alone, since stored models depend on these numbers and a library's generator may change.
            let uniform = |index: usize| Seed(0).numbered(index as u64).0 as f64 / u64::MAX as f64 - 0.5;
            let random = Tensor::from_slice(&(0..thinned.inputs().len() * width).map(uniform).collect_vec());
            let mut weights = Tensors::default();
            weights.keep_arrays(thinned.to_arrays());
            with_linear_encoder(weights, &random.view([-1, width as i64]))
        };
        let weights = self.places(&client.cohort)?.into_iter().map(projector).collect_vec();
        client.evaluate(samples, &weights, width)
    }
}
