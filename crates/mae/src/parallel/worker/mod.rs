//! A worker's shards, and their answers to the loop. A shard is one replica of one slice of a view: its cells and its
//! part of the view's model.

mod begin;
mod local;
mod source;
mod step;

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Preprocessing, ViewSource};
use polyome_torch::{Tensors, has_shape};
use tch::Device;

use crate::{Among, Error, FrozenView, Links, Method, NewMethod, Reply, Request, Result, Team, ViewModel, model::Pass};
use source::Source;

pub use begin::Streaming;
pub use local::LocalShards;
pub use source::LoadedView;

/// A shard for each view. Those that the layout does not give to this worker stay empty.
pub struct ShardSet(Vec<Shard>);

struct Shard {
    source: Source,
    device: Device,
    streaming: Streaming,
    fit: Option<ViewFit>,
    method: Option<Box<dyn Method>>,
}

struct ViewFit {
    loaded: Arc<LoadedView>,
    preprocessing: Arc<Preprocessing>,
    /// The sample of each row of the model's data.
    training: Vec<u32>,
    model: ViewModel,
    /// The step that awaits its gradient.
    open_step: Option<Pass>,
}

impl ShardSet {
    pub fn new(sources: impl IntoIterator<Item = ViewSource>, device: Device, streaming: Streaming) -> Self {
        let shard = |source| Shard { source: Source::new(source), device, streaming, fit: None, method: None };
        Self(sources.into_iter().map(shard).collect())
    }

    /// Lets the shards answer [`Request::Method`].
    pub fn add_method(&mut self, new: NewMethod) {
        for shard in &mut self.0 {
            shard.method = Some(new(&shard.source.settings, shard.device, shard.streaming));
        }
    }

    /// The `requests` are of one kind, each with its view, in ascending order. Every worker takes the views in that
    /// order, so none can wait for another that waits for it.
    pub fn answer(&mut self, requests: Vec<(usize, Request)>, links: &mut dyn Links) -> Result<Vec<Reply>> {
        let views = requests.iter().map(|(view, _)| *view).collect_vec();
        if !views.is_sorted_by(|a, b| a < b) || views.last().is_some_and(|&view| view >= self.0.len()) {
            return Err(Error::unexpected("requests for unknown views, or out of order"));
        }
        match requests.first() {
            Some((_, Request::Embed(_) | Request::Step { .. })) => return self.step(requests, links),
            // The last fit's data go first, so that the device never holds both.
            Some((_, Request::Begin { .. })) => self.end_fit(),
            Some((_, Request::Align(_))) => {
                self.end_fit();
                (0..self.0.len()).filter(|view| !views.contains(view)).for_each(|view| self.0[view].source.unload());
            }
            _ => {}
        }
        requests.into_iter().map(|(view, request)| self.0[view].answer(request, links)).collect()
    }

    /// A step that was cut short must not be taken up with new peers, who would never send their parts of it.
    pub fn end_fit(&mut self) {
        self.0.iter_mut().for_each(|shard| shard.fit = None);
    }
}

impl Shard {
    fn answer(&mut self, request: Request, links: &mut dyn Links) -> Result<Reply> {
        Ok(match request {
            Request::Describe { keeps_values } => Reply::Axes(self.source.describe(keeps_values)?),
            Request::Align(align) => Reply::Aligned(self.source.align(align, links)?),
            Request::Begin { plan, training, fitting, contrasts, .. } => {
                let (fit, prepared) = self.begin(plan, training, &fitting, contrasts, links)?;
                self.fit = Some(fit);
                Reply::Prepared(prepared)
            }
            Request::Restore(state) => self.fit()?.model.restore(&state).map(|()| Reply::Done)?,
            Request::Multiply { factor, and_back } => {
                let ViewFit { loaded, training, model, .. } = self.fit()?;
                if !has_shape(&factor, &[training.len() as i64, -1]) {
                    return Err(Error::unexpected("a factor for other rows"));
                }
                let product = loaded.team(links).all_reduce(Among::Replicas, model.data.transposed_times(&factor))?;
                Reply::Tensor(if and_back { model.data.times(&product) } else { product })
            }
            Request::Evaluate { samples, weights } => {
                let loaded = self.source.loaded()?;
                let frozen = FrozenView::new(&weights, loaded.view.features.len(), self.device)?;
                let rows = positions(&samples, &loaded.view.samples)?;
                let embedding = frozen.embed_rows(&loaded.view, &rows, &mut loaded.team(links))?;
                if loaded.speaks_for_slices() { Reply::Tensor(embedding) } else { Reply::Done }
            }
            Request::Snapshot => Reply::Tensors(self.fit()?.model.state()),
            Request::Export => Reply::Tensors(self.export()?),
            Request::Method(call) => {
                let method = self.method.as_mut().ok_or_else(|| Error::unexpected("a call to an unknown method"))?;
                let loaded = self.source.loaded()?;
                Reply::Tensors(method.answer(call, loaded, &mut loaded.team(links))?)
            }
            Request::Embed(_) | Request::Step { .. } => return Err(Error::unexpected("requests of mixed kinds")),
        })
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

impl LoadedView {
    pub fn team<'a>(&'a self, links: &'a mut dyn Links) -> Team<'a> {
        Team { place: self.place(), links }
    }

    /// Every slice of a view computes the same embedding, and only the first sends it.
    fn speaks_for_slices(&self) -> bool {
        self.place().slice == 0
    }
}

/// Where each of `samples` is in `held`. Both ascend.
fn positions(samples: &[u32], held: &[u32]) -> Result<Vec<usize>> {
    let found: Option<Vec<_>> = samples.iter().map(|sample| held.binary_search(sample).ok()).collect();
    let found = found.filter(|found| found.is_sorted_by(|a, b| a < b));
    found.ok_or_else(|| Error::unexpected("samples that are out of order or held elsewhere"))
}
