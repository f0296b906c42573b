//! One replica of one view: its share of the rows, its copy of the view's model, and its answers to the loop.

mod local;
mod source;

use polyome_cohort::Scaling;
use polyome_torch::{Compute, to_vec};
use tch::{Device, Tensor};

use crate::{
    Error, Peers, Reply, Request, Result, Tensors, ViewData, ViewModel, ViewPlan,
    tensors::has_shape,
    view::{FrozenEncoder, Pass},
};
pub use local::LocalShards;
use source::Source;
pub use source::{Place, ViewSource};

pub struct Shard {
    source: Source,
    device: Device,
    fit: Option<ViewFit>,
}

struct ViewFit {
    scaling: Scaling,
    /// The sample of each row of the model's data.
    training: Vec<u32>,
    model: ViewModel,
    /// The step that awaits its gradient.
    open_step: Option<(u64, Pass)>,
}

impl Shard {
    pub fn new(source: ViewSource, place: Place, device: Device) -> Self {
        Self { source: Source::new(source, place), device, fit: None }
    }

    pub fn answer(&mut self, request: Request, peers: &mut dyn Peers) -> Result<Reply> {
        Ok(match request {
            Request::Describe => Reply::Axes(self.source.describe()?),
            Request::Align(align) => Reply::Aligned(self.source.align(align)?),
            Request::Begin { plan, training, contrasts, state, .. } => {
                // The last fit's data goes first, so that the device never holds both.
                self.fit = None;
                let fit = self.fit.insert(begin(&self.source, self.device, plan, training, contrasts, peers)?);
                state.map_or(Ok(()), |state| fit.model.parameters.restore(&state))?;
                Reply::Done
            }
            Request::Embed { step, samples, observed_cells } => {
                let keys = self.source.keys(&samples)?;
                let fit = self.fit()?;
                let pass = fit.model.embed(step, &positions(&samples, &fit.training)?, &keys, observed_cells);
                Reply::Tensor(fit.open_step.insert((step, pass)).1.embedding().shallow_clone())
            }
            Request::Step { gradient, learning_rate } => {
                let fit = self.fit()?;
                let open_step = fit.open_step.take().filter(|(_, pass)| gradient.size() == pass.embedding().size());
                let (step, pass) = open_step.ok_or_else(|| Error::unexpected("a gradient that fits no embedding"))?;
                let terms = fit.model.backward(pass, &gradient);
                peers.sum(&mut fit.model.parameters.flat_gradient)?;
                fit.model.update(step, learning_rate);
                Reply::Tensor(terms)
            }
            Request::Evaluate { samples, weights } => {
                let view = &self.source.loaded()?.view;
                let encoder = FrozenEncoder::new(&weights, view.features.len(), self.device)?;
                Reply::Tensor(encoder.embed(view, &positions(&samples, &view.samples)?))
            }
            Request::Snapshot => Reply::Tensors(self.fit()?.model.parameters.state()),
            Request::Export => Reply::Tensors(self.export()?),
        })
    }

    /// Uses the wait for a gradient on the terms that do not need it. The result is the same without.
    pub fn work_ahead(&mut self) {
        if let Some(ViewFit { model, open_step: Some((_, pass)), .. }) = &mut self.fit {
            model.prepare(pass);
        }
    }

    fn fit(&mut self) -> Result<&mut ViewFit> {
        self.fit.as_mut().ok_or_else(|| Error::unexpected("a request before the fit began"))
    }

    fn export(&mut self) -> Result<Tensors> {
        let fit = self.fit()?;
        let mut weights = fit.model.export();
        FrozenEncoder::add_scaling(&mut weights, &fit.scaling);
        Ok(weights)
    }
}

fn begin(
    source: &Source,
    device: Device,
    plan: ViewPlan,
    training: Vec<u32>,
    contrasts: Option<Tensor>,
    peers: &mut dyn Peers,
) -> Result<ViewFit> {
    let loaded = source.loaded()?;
    let (view, rows) = (&loaded.view, positions(&training, &loaded.view.samples)?);
    if plan.widths.is_empty() || contrasts.as_ref().is_some_and(|r| !has_shape(r, &[rows.len() as i64, -1])) {
        return Err(Error::unexpected("a fit without layers, or with contrasts for other rows"));
    }
    let scaling = Scaling::fit(view, &rows, |sums| {
        let mut sums = Tensor::from_slice(&sums);
        peers.sum(&mut sums).map(|()| to_vec(&sums))
    })?;
    let compute = Compute::new(device, plan.precision);
    let data =
        ViewData::new(rows.len(), view.features.len(), compute, |row, to| scaling.apply(view.row(rows[row]), to));
    let feature_weights = contrasts.map(|contrasts| feature_weights(&data, &contrasts, peers)).transpose()?;
    let model = ViewModel::new(plan, data, feature_weights, loaded.laplacian.as_ref());
    Ok(ViewFit { scaling, training, model, open_step: None })
}

/// Each feature's association with the target, scaled to a mean square of 1.
fn feature_weights(data: &ViewData, contrasts: &Tensor, peers: &mut dyn Peers) -> Result<Tensor> {
    let mut products = data.transposed_times(contrasts);
    peers.sum(&mut products)?;
    // The small addend makes the weights equal where no feature has any association.
    let squares = products.square().sum_dim_intlist(1, true, None) + 1e-12;
    Ok((&squares / squares.mean(None)).sqrt())
}

/// Where each of `samples` is in `held`. Both ascend.
fn positions(samples: &[u32], held: &[u32]) -> Result<Vec<usize>> {
    let found: Option<Vec<_>> = samples.iter().map(|sample| held.binary_search(sample).ok()).collect();
    let found = found.filter(|found| found.is_sorted_by(|a, b| a < b));
    found.ok_or_else(|| Error::unexpected("samples that are out of order or held elsewhere"))
}
