//! One view's encoder and decoder, and its step.
//!
//! The first layer `W` and the decoder `Y'` are stored side by side, so a step touches the data in just two
//! products: `M [W | Y']` and `M' [dH | X]`.

use polyome_cohort::Laplacian;
use polyome_torch::{Compute, Tensors, add_product, product};
use tch::Tensor;

use super::{
    frozen,
    input::{InputLayer, Noise},
    layers,
    parameters::initialise,
};
use crate::{
    Parameters, TrainingRows, ViewPlan,
    loss::{information::InformationTerm, network::NetworkTerm, reconstruction},
    rows::BatchRows,
};

pub struct ViewModel {
    /// `[W | Y']`, the first bias, then each further layer's weight and bias. Weights are inputs x outputs.
    pub parameters: Parameters,
    pub(crate) plan: ViewPlan,
    compute: Compute,
    pub(crate) data: TrainingRows,
    input: InputLayer,
    network: Option<NetworkTerm>,
    information: Option<InformationTerm>,
}

/// A step's state between its embedding and its backward pass.
pub struct Pass {
    rows: BatchRows,
    /// `M Y'`.
    projected: Tensor,
    noise: Option<Noise>,
    /// The input of each layer after the first, and last the embedding.
    activations: Vec<Tensor>,
    observed_cells: u64,
    own: Option<OwnTerms>,
}

/// The terms that need nothing from the other views.
struct OwnTerms {
    values: Tensor,
    to_embedding: Tensor,
}

impl Pass {
    pub fn embedding(&self) -> &Tensor {
        &self.activations[self.activations.len() - 1]
    }

    /// After [`ViewModel::prepare`].
    pub(crate) fn add_gradient(&mut self, to_embedding: &Tensor) {
        self.own.iter_mut().for_each(|own| own.to_embedding += to_embedding);
    }

    /// The derivative of the weighted reconstruction term by each error.
    fn error_factor(&self, plan: &ViewPlan) -> f64 {
        2.0 * plan.reconstruction / self.observed_cells.max(1) as f64
    }
}

impl ViewModel {
    /// Only one replica of a view is given its `network`, so that the term counts once.
    pub fn new(
        plan: ViewPlan,
        data: TrainingRows,
        feature_weights: Option<Tensor>,
        network: Option<&Laplacian>,
    ) -> Self {
        let compute = data.compute;
        let features = data.features();
        let widths: Vec<i64> = plan.widths.iter().map(|&width| width.into()).collect();
        let (first, latent) = (widths[0], widths[widths.len() - 1]);
        let mut shapes = vec![[features, first + latent], [1, first]];
        shapes.extend(widths.windows(2).flat_map(|pair| [[pair[0], pair[1]], [1, pair[1]]]));

        let parameters = Parameters::new(&shapes, &compute);
        let (weight, decoder) = split_at(&parameters.values[0], first);
        initialise(&weight, features, plan.seed.named("input"));
        initialise(&decoder, latent, plan.seed.named("decoder"));
        for (index, block) in parameters.values.iter().enumerate().skip(1) {
            initialise(block, shapes[index - index % 2][0], plan.seed.numbered(index as u64));
        }
        let input = InputLayer::new(&plan, &parameters.values[0], feature_weights, compute);
        let information = network.filter(|_| plan.mutual_information > 0.0);
        let information =
            information.map(|laplacian| InformationTerm::new(laplacian, plan.seed.named("edges"), compute));
        let network = network.filter(|_| plan.network > 0.0).map(|laplacian| NetworkTerm::new(laplacian, &compute));
        Self { parameters, plan, compute, data, input, network, information }
    }

    /// Embeds the given rows of the data, which ascend. `keys` identify their samples, for the noise.
    /// `upcoming` are the next step's rows, which streamed data fetches meanwhile.
    pub fn embed(&mut self, step: u64, rows: &[usize], upcoming: &[usize], keys: &[u64], observed_cells: u64) -> Pass {
        let rows = self.data.gather(rows, upcoming);
        let both = self.input.refresh().to_kind(self.compute.product_kind);
        let (mut hidden, projected) =
            split_at(&timed_product(|| product(&rows.matrix, &both)).to_kind(self.compute.kind), self.input.width);
        let noise = self.input.add_noise(&mut hidden, step, keys);
        let activations =
            layers::forward(hidden * self.input.gain + &self.parameters.values[1], &self.parameters.values[2..]);
        Pass { rows, projected, noise, activations, observed_cells, own: None }
    }

    /// Does the part of the step that need not wait for the embedding's gradient.
    /// Returns false if that was done already.
    pub fn prepare(&self, pass: &mut Pass) -> bool {
        let is_due = pass.own.is_none();
        if is_due {
            pass.own = Some(self.own_terms(pass));
        }
        is_due
    }

    /// Adds the mutual-information term of the whole `batch` to the pass. Returns the gradient to the batch.
    pub(crate) fn add_information(&self, pass: &mut Pass, batch: &Tensor, step: u64) -> Tensor {
        self.prepare(pass);
        let Some((term, own)) = self.information.as_ref().zip(pass.own.as_ref()) else { return batch.zeros_like() };
        let (_, decoder) = split_at(&self.parameters.values[0], self.input.width);
        let (_, mut to_decoder) = split_at(&self.parameters.gradients[0], self.input.width);
        let found = term.evaluate(batch, &decoder, step);
        let weight = -self.plan.mutual_information;
        own.values.get(2).copy_(&found.value);
        let _ = to_decoder.index_add_(0, &found.features, &(found.to_features * weight));
        (found.to_embedding * weight).contiguous()
    }

    fn own_terms(&self, pass: &Pass) -> OwnTerms {
        let (_, decoder) = split_at(&self.parameters.values[0], self.input.width);
        let (_, mut to_decoder) = split_at(&self.parameters.gradients[0], self.input.width);
        let network = match &self.network {
            Some(network) => network.evaluate(&decoder, self.plan.network, &mut to_decoder),
            None => {
                let _ = to_decoder.zero_();
                self.compute.zeros(&[])
            }
        };
        let (errors, to_embedding) = reconstruction::evaluate(
            &pass.rows,
            pass.embedding(),
            &pass.projected,
            &decoder,
            pass.error_factor(&self.plan),
            &mut to_decoder,
        );
        let values = [errors / pass.observed_cells.max(1) as f64, network, self.compute.zeros(&[])];
        OwnTerms { values: Tensor::stack(&values, 0), to_embedding }
    }

    /// Completes the gradient of these rows, given that of the shared terms to their embedding.
    /// Returns the rows' part of the reconstruction term, and the network and mutual-information terms.
    pub fn backward(&mut self, mut pass: Pass, from_shared: &Tensor) -> Tensor {
        let own = pass.own.take().unwrap_or_else(|| self.own_terms(&pass));
        let Parameters { values, gradients, .. } = &mut self.parameters;
        let to_embedding = own.to_embedding + self.compute.place(from_shared);
        let to_hidden =
            layers::backward(to_embedding, &pass.activations, &values[2..], &mut gradients[1..]) * self.input.gain;

        let (mut to_weight, _) = split_at(&gradients[0], self.input.width);
        self.input.start_gradient(&mut to_weight, &to_hidden, pass.noise.as_ref());
        let both = Tensor::cat(&[to_hidden, pass.embedding() * -pass.error_factor(&self.plan)], 1);
        timed_product(|| {
            add_product(&mut gradients[0], &pass.rows.matrix.tr(), &both.to_kind(self.compute.product_kind))
        });
        self.input.finish_gradient(&mut to_weight);
        own.values
    }

    pub fn update(&mut self, step: u64, learning_rate: f64) {
        self.parameters.update(step, learning_rate, self.plan.weight_decay);
    }

    /// The weights, with the feature weights and the gain folded in.
    pub fn export(&mut self) -> Tensors {
        let (weight, decoder) = split_at(self.input.refresh(), self.input.width);
        let mut weights = Tensors::default();
        weights.keep(frozen::DECODER, &decoder);
        for (index, block) in [&(weight * self.input.gain)].into_iter().chain(&self.parameters.values[1..]).enumerate()
        {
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

/// The first `width` columns, and the rest.
pub(super) fn split_at(matrix: &Tensor, width: i64) -> (Tensor, Tensor) {
    (matrix.slice(1, 0, width, 1), matrix.slice(1, width, None, 1))
}
