//! One replica of one view: its rows, its copy of the view's model, and its answers to the loop.

mod begin;
mod information;
mod local;
mod source;

use std::sync::Arc;

use polyome_cohort::{Preprocessing, ViewSource};
use polyome_torch::{Tensors, has_shape};
use tch::{Device, Tensor};

use super::message::{EMBEDDING, TERMS};
use crate::{Embed, Error, FrozenView, Peers, Reply, Request, Result, ViewModel, model::Pass};
use source::Source;

pub use begin::Streaming;
pub use local::LocalShards;
pub use source::{LoadedView, Place};

pub struct Shard {
    source: Source,
    device: Device,
    streaming: Streaming,
    fit: Option<ViewFit>,
}

struct ViewFit {
    preprocessing: Arc<Preprocessing>,
    /// The sample of each row of the model's data.
    training: Vec<u32>,
    model: ViewModel,
    /// The step that awaits its gradient.
    open_step: Option<(u64, Pass)>,
}

impl Shard {
    pub fn new(source: ViewSource, place: Place, device: Device, streaming: Streaming) -> Self {
        Self { source: Source::new(source, place), device, streaming, fit: None }
    }

    pub fn answer(&mut self, request: Request, peers: &mut dyn Peers) -> Result<Reply> {
        Ok(match request {
            Request::Describe => Reply::Axes(self.source.describe()?),
            Request::Align(align) => Reply::Aligned(self.source.align(align)?),
            Request::Begin { plan, training, fitting, contrasts, state, .. } => {
                // The last fit's data goes first, so that the device never holds both.
                self.fit = None;
                let (mut fit, prepared) = self.begin(plan, training, &fitting, contrasts, peers)?;
                state.map_or(Ok(()), |state| fit.model.parameters.restore(&state))?;
                self.fit = Some(fit);
                Reply::Prepared(prepared)
            }
            Request::Embed(embed) => Reply::Tensor(self.embed(embed)?),
            Request::Step { gradient, learning_rate, next } => {
                let terms = self.step(&gradient, learning_rate, peers)?;
                let embedding = next.map(|next| self.embed(next)).transpose()?.map(|found| (EMBEDDING.into(), found));
                Reply::Tensors(Tensors([(TERMS.into(), terms)].into_iter().chain(embedding).collect()))
            }
            Request::Multiply { factor, and_back } => {
                let fit = self.fit()?;
                if !has_shape(&factor, &[fit.training.len() as i64, -1]) {
                    return Err(Error::unexpected("a factor for other rows"));
                }
                let mut product = fit.model.data.transposed_times(&factor);
                peers.all_reduce(&mut product)?;
                Reply::Tensor(if and_back { fit.model.data.times(&product) } else { product })
            }
            Request::Evaluate { samples, weights } => {
                let view = &self.source.loaded()?.view;
                let frozen = FrozenView::new(&weights, view.features.len(), self.device)?;
                Reply::Tensor(frozen.embed_rows(view, &positions(&samples, &view.samples)?))
            }
            Request::Snapshot => Reply::Tensors(self.fit()?.model.parameters.state()),
            Request::Export => Reply::Tensors(self.export()?),
        })
    }

    fn embed(&mut self, Embed { step, samples, upcoming, observed_cells }: Embed) -> Result<Tensor> {
        let keys = self.source.keys(&samples)?;
        let fit = self.fit()?;
        let rows = positions(&samples, &fit.training)?;
        let upcoming = positions(&upcoming, &fit.training)?;
        let pass = fit.model.embed(step, &rows, &upcoming, &keys, observed_cells);
        Ok(fit.open_step.insert((step, pass)).1.embedding().shallow_clone())
    }

    fn step(&mut self, gradient: &Tensor, learning_rate: f64, peers: &mut dyn Peers) -> Result<Tensor> {
        let place = self.source.place;
        let has_network = self.source.loaded()?.answer.network_edges > 0;
        let fit = self.fit()?;
        let open_step = fit.open_step.take().filter(|(_, pass)| gradient.size() == pass.embedding().size());
        let (step, mut pass) = open_step.ok_or_else(|| Error::unexpected("a gradient that fits no embedding"))?;
        if has_network && fit.model.plan.mutual_information > 0.0 {
            information::add(&fit.model, &mut pass, step, place, peers)?;
        }
        let terms = fit.model.backward(pass, gradient);
        peers.all_reduce(&mut fit.model.parameters.flat_gradient)?;
        fit.model.update(step, learning_rate);
        Ok(terms)
    }

    /// Uses the wait for a gradient on the terms that do not need it. The result is the same without.
    /// Returns whether there was anything to do.
    pub fn work_ahead(&mut self) -> bool {
        let Some(ViewFit { model, open_step: Some((_, pass)), .. }) = &mut self.fit else { return false };
        model.prepare(pass)
    }

    fn fit(&mut self) -> Result<&mut ViewFit> {
        self.fit.as_mut().ok_or_else(|| Error::unexpected("a request before the fit began"))
    }

    fn export(&mut self) -> Result<Tensors> {
        let fit = self.fit()?;
        let mut weights = fit.model.export();
        weights.keep_arrays(fit.preprocessing.to_arrays());
        Ok(weights)
    }
}

/// Where each of `samples` is in `held`. Both ascend.
fn positions(samples: &[u32], held: &[u32]) -> Result<Vec<usize>> {
    let found: Option<Vec<_>> = samples.iter().map(|sample| held.binary_search(sample).ok()).collect();
    let found = found.filter(|found| found.is_sorted_by(|a, b| a < b));
    found.ok_or_else(|| Error::unexpected("samples that are out of order or held elsewhere"))
}
