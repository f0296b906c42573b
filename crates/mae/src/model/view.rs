//! One view's encoder and decoder, or a slice of them, and its step.
//!
//! The first layer `W` and the decoder `Y'` are stored side by side, so a step touches the data in just two
//! products: `M [W | Y']` and `M' [dH | X]`. A slice has some columns of `M`, and those rows of `[W | Y']`. The slices
//! sum their parts of the first layer's output, and of the reconstruction's gradient to `X`. Each of them repeats the
//! deeper layers, which are small, and whose gradient therefore needs no sum over the slices.
//!
//! Each stage of a step has a start, which sends, and a finish, which receives.

use itertools::Itertools;
use polyome_cohort::{Network, Peers};
use polyome_torch::{Compute, Tensors};
use tch::Tensor;

use super::{
    feature_rows::{FeatureRows, Spans},
    frozen,
    input::{InputLayer, Noise},
    layers,
    own_terms::{GraphTerms, OwnTerms},
    parameters::initialise,
    slices::{FEATURES, LAYERS},
};
use crate::{Among, Error, Parameters, PendingSum, Result, Subject, Team, TrainingRows, ViewPlan, rows::BatchRows};

/// Processors of different kinds round differently, so the shards' deeper layers are set to the first one's this often.
const STEPS_BETWEEN_COPIES: u64 = 50;

pub struct ViewModel {
    /// `[W | Y']`.
    pub features: FeatureRows,
    /// The first bias, then each further layer's weight and bias. Weights are inputs x outputs.
    pub layers: Parameters,
    pub(crate) data: TrainingRows,
    pub(super) plan: ViewPlan,
    pub(super) compute: Compute,
    pub(super) input: InputLayer,
    pub(super) graph_terms: GraphTerms,
}

/// The rows of the data that a step takes.
#[derive(Default)]
pub struct BatchRequest {
    pub step: u64,
    /// Ascending.
    pub rows: Vec<usize>,
    /// The next step's, which streamed data fetches meanwhile.
    pub upcoming: Vec<usize>,
    /// They identify the samples, for the noise.
    pub keys: Vec<u64>,
    /// Of the whole view and the whole batch.
    pub observed_cells: u64,
}

/// A step whose first product is being summed.
pub struct FirstLayer {
    batch: BatchRequest,
    rows: BatchRows,
    projected: Tensor,
    hidden: PendingSum,
}

/// A step's state between its embedding and its backward pass.
pub struct Pass {
    pub step: u64,
    pub(super) rows: BatchRows,
    /// This slice's `M Y'`.
    pub(super) projected: Tensor,
    pub(super) observed_cells: f64,
    pub(super) own: Option<OwnTerms>,
    noise: Option<Noise>,
    /// The input of each layer after the first, and last the embedding.
    activations: Vec<Tensor>,
}

/// A step whose gradient is being summed over the replicas.
pub struct Backward {
    terms: Tensor,
    to_layers: PendingSum,
}

impl Pass {
    pub fn embedding(&self) -> &Tensor {
        &self.activations[self.activations.len() - 1]
    }

    pub fn has_own_terms(&self) -> bool {
        self.own.is_some()
    }

    /// The derivative of the weighted reconstruction term by each error.
    pub(super) fn error_factor(&self, plan: &ViewPlan) -> f64 {
        2.0 * plan.reconstruction / self.observed_cells
    }
}

impl ViewModel {
    /// `network` is over the inputs of the whole view.
    pub fn new(
        plan: ViewPlan,
        data: TrainingRows,
        feature_weights: Option<Tensor>,
        network: Option<&Network>,
        team: &mut Team,
    ) -> Result<Self> {
        let compute = data.compute;
        let counts = team.gather_slices(vec![data.features() as f64])?.concat();
        let spans = Spans::new(&counts.into_iter().map(|count| count as usize).collect_vec(), team.place);
        let widths: Vec<i64> = plan.widths.iter().map(|&width| width.into()).collect();
        let (first, latent) = (widths[0], widths[widths.len() - 1]);
        let mut shapes = vec![[1, first]];
        shapes.extend(widths.windows(2).flat_map(|pair| [[pair[0], pair[1]], [1, pair[1]]]));

        let features = FeatureRows::new(&spans, first + latent, &compute);
        let (weight, decoder) = split_at(&features.values, first);
        initialise(&weight, spans.slice.start, spans.total as i64, plan.seed.named("input"));
        initialise(&decoder, spans.slice.start, latent, plan.seed.named("decoder"));
        let layers = Parameters::new(&shapes, &compute);
        for (number, block) in (1..).zip(&layers.values) {
            let inputs = if number == 1 { spans.total as i64 } else { widths[number / 2 - 1] };
            initialise(block, 0, inputs, plan.seed.numbered(number as u64));
        }
        let input = InputLayer::new(&plan, &features.values, spans.total, feature_weights, compute);
        let graph_terms = GraphTerms::new(&plan, network, &spans, compute);
        Ok(Self { features, layers, data, plan, compute, input, graph_terms })
    }

    pub fn start_embed(&mut self, batch: BatchRequest, team: &mut Team) -> Result<FirstLayer> {
        let rows = self.data.gather(&batch.rows, &batch.upcoming);
        self.receive_weights(team)?;
        let both = self.input.refresh().to_kind(self.compute.product_kind);
        let (hidden, projected) =
            split_at(&timed_product(|| rows.times(&both)).to_kind(self.compute.kind), self.input.width);
        let hidden = team.start_sum(Among::Slices, Subject::Hidden, self.input.with_squared_lengths(hidden));
        Ok(FirstLayer { batch, rows, projected, hidden })
    }

    pub fn finish_embed(
        &self,
        FirstLayer { batch, rows, projected, hidden }: FirstLayer,
        team: &mut Team,
    ) -> Result<Pass> {
        let (hidden, noise) = self.input.with_noise(team.finish_sum(hidden)?, batch.step, &batch.keys);
        let activations = layers::forward(hidden * self.input.gain + &self.layers.values[0], &self.layers.values[1..]);
        let observed_cells = batch.observed_cells.max(1) as f64;
        Ok(Pass { step: batch.step, rows, projected, observed_cells, own: None, noise, activations })
    }

    /// Given the gradient of the shared terms to these rows' embedding. The pass has its own terms.
    pub fn start_backward(&mut self, mut pass: Pass, from_shared: &Tensor, team: &mut Team) -> Result<Backward> {
        let own = pass.own.take().ok_or_else(|| Error::unexpected("a gradient before the view's own terms"))?;
        let Parameters { values, gradients, flat_gradient, .. } = &mut self.layers;
        let to_embedding = own.to_embedding + self.compute.place(from_shared);
        let to_hidden = layers::backward(to_embedding, &pass.activations, &values[1..], gradients) * self.input.gain;
        let to_layers = team.start_sum(Among::Replicas, Subject::Layers, flat_gradient.shallow_clone());

        let (mut to_weight, _) = split_at(&self.features.gradient, self.input.width);
        self.input.start_gradient(&mut to_weight, &to_hidden, pass.noise.as_ref());
        let both = Tensor::cat(&[to_hidden, pass.embedding() * -pass.error_factor(&self.plan)], 1);
        let both = both.to_kind(self.compute.product_kind);
        timed_product(|| {
            self.features.complete_gradient(team, |features, sum| pass.rows.add_transposed_times(features, &both, sum))
        });
        Ok(Backward { terms: own.values, to_layers })
    }

    /// Completes the gradient of the deeper layers, and of the rows that this replica updates. Returns this shard's
    /// part of the reconstruction, network and mutual-information terms.
    pub fn finish_backward(&mut self, Backward { terms, to_layers }: Backward, team: &mut Team) -> Result<Tensor> {
        let started = std::time::Instant::now();
        self.layers.flat_gradient.copy_(&team.finish_sum(to_layers)?);
        self.features.sum_gradient(team)?;
        record_replica_sum(started, team);
        let (mut to_weight, _) = split_at(&self.features.own(&self.features.gradient), self.input.width);
        self.input.finish_gradient(&mut to_weight, |weights| self.features.own(weights));
        Ok(terms)
    }

    pub fn update(&mut self, step: u64, learning_rate: f64, team: &mut Team) -> Result<()> {
        self.features.update(step, learning_rate, self.plan.weight_decay, team);
        self.layers.update(step, learning_rate, self.plan.weight_decay);
        if step.is_multiple_of(STEPS_BETWEEN_COPIES) {
            self.layers.state_mut().into_iter().try_for_each(|tensor| team.broadcast(Among::All, tensor))?;
        }
        Ok(())
    }

    /// Those that the other replicas have updated.
    pub fn receive_weights(&mut self, team: &mut Team) -> Result<()> {
        let started = std::time::Instant::now();
        self.features.receive_weights(team).inspect(|()| record_replica_sum(started, team))
    }

    /// The weights that this shard updates, and their optimizer's state.
    pub fn state(&self) -> Tensors {
        let mut state = Tensors::default();
        state.nest(FEATURES, self.features.state());
        state.nest(LAYERS, self.layers.state());
        state
    }

    pub fn restore(&mut self, state: &Tensors) -> Result<()> {
        self.features.restore(&state.part(FEATURES))?;
        self.layers.restore(&state.part(LAYERS))
    }

    /// The weights, with the feature weights and the gain folded in.
    pub fn export(&mut self) -> Tensors {
        let (weight, decoder) = split_at(self.input.refresh(), self.input.width);
        let mut weights = Tensors::default();
        weights.keep(frozen::DECODER, &decoder);
        for (index, block) in [&(weight * self.input.gain)].into_iter().chain(&self.layers.values).enumerate() {
            weights.keep(frozen::block_name(index), block);
        }
        weights
    }
}

fn timed_product<T>(multiply: impl FnOnce() -> T) -> T {
    let started = std::time::Instant::now();
    let result = multiply();
    metrics::histogram!("polyome_product_seconds").record(started.elapsed());
    result
}

fn record_replica_sum(started: std::time::Instant, team: &Team) {
    if team.place.replicas > 1 {
        metrics::histogram!("polyome_replica_sum_seconds").record(started.elapsed());
    }
}

/// The first `width` columns, and the rest.
pub(super) fn split_at(matrix: &Tensor, width: i64) -> (Tensor, Tensor) {
    (matrix.slice(1, 0, width, 1), matrix.slice(1, width, None, 1))
}
