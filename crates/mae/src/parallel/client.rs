//! The loop's side of the interface: it sends requests to the shards of an aligned cohort, and checks the replies.

use std::sync::Arc;

use itertools::{Itertools, iproduct, izip};
use polyome_cohort::{Axes, Layout, Selection};
use polyome_torch::{Compute, Tensors};
use tch::Tensor;

use super::partition::{BatchPartition, ShardRows};
use crate::{
    Align, CohortMetadata, Error, LoadedView, MethodCall, Place, Reply, Request, Result, ShardId, Shards, ViewMetadata,
    ViewSize, WorkerLayout, model::slices,
};

pub struct ShardClient<'a> {
    pub cohort: Arc<CohortMetadata>,
    pub(crate) shards: Box<dyn Shards + 'a>,
}

#[derive(Default)]
pub struct WantedView {
    pub name: String,
    /// A trained model's, to use instead of the file's.
    pub features: Option<Vec<String>>,
    /// Its `top_variance`, which lowers its cost.
    pub most_kept: Option<usize>,
}

/// Has each view's file read. Returns its axes.
pub fn describe_views(shards: &mut dyn Shards, views: usize) -> Result<Vec<Axes>> {
    let workers = shards.workers();
    let per_replica = workers.size(views) / workers.replicas;
    // Where no view will be split, those who will hold it can read it now. Else one worker looks at its names.
    let keeps_values = workers.count.is_none() || per_replica == 1;
    let readers = iproduct!(0..if keeps_values { workers.replicas } else { 1 }, 0..views);
    let request = |(replica, view)| {
        (ShardId { rank: replica * per_replica + view % per_replica, view }, Request::Describe { keeps_values })
    };
    let requests = readers.map(request).collect();
    let mut axes = ask(shards, requests, |reply| if let Reply::Axes(axes) = reply { Some(axes) } else { None })?;
    axes.truncate(views);
    Ok(axes)
}

/// Sends the requests and takes from each reply what `expected` finds there.
fn ask<T>(
    shards: &mut dyn Shards,
    requests: Vec<(ShardId, Request)>,
    expected: impl Fn(Reply) -> Option<T>,
) -> Result<Vec<T>> {
    let answers: Option<_> = shards.call(requests)?.into_iter().map(expected).collect();
    answers.ok_or_else(|| Error::unexpected("a reply of the wrong kind"))
}

impl WantedView {
    fn size(&self, axes: &Axes, selection: &Selection) -> ViewSize {
        let in_file = axes.oriented(selection.samples_in).1.names().len() - selection.features.skipped.len();
        ViewSize { features: self.features.as_ref().map_or(in_file, Vec::len), most_kept: self.most_kept }
    }
}

impl<'a> ShardClient<'a> {
    /// Lays the views out over the workers, and has each shard take its place. With `needs_all`, a sample that lacks a
    /// view is not measured.
    pub fn align(
        mut shards: Box<dyn Shards + 'a>,
        wanted: Vec<WantedView>,
        axes: Vec<Axes>,
        layout: Layout,
        needs_all: bool,
    ) -> Result<Self> {
        let sizes = izip!(&wanted, axes, &layout.selections).map(|(view, axes, selection)| view.size(&axes, selection));
        let workers = WorkerLayout::new(&sizes.collect_vec(), shards.workers());
        let request = |place: Place| {
            let id = ShardId::of(&place);
            let align = Align {
                samples: layout.samples.clone(),
                selection: layout.selections[id.view].clone(),
                respelt: layout.respelt[id.view].clone(),
                features: wanted[id.view].features.clone(),
                place,
            };
            (id, Request::Align(align))
        };
        let requests = workers.places().map(request).collect();
        let answers =
            ask(&mut *shards, requests, |reply| if let Reply::Aligned(answer) = reply { Some(answer) } else { None })?;
        let mut answers = workers.places().collect_vec().into_iter().zip(answers);
        let describe = |(WantedView { name, .. }, slices): (WantedView, &Vec<_>)| {
            let own = answers.by_ref().take(slices.len() * workers.replicas).collect();
            ViewMetadata::of_shards(name, own, layout.samples.len())
        };
        let views = wanted.into_iter().zip(&workers.slices).map(describe).try_collect()?;
        Ok(Self {
            cohort: Arc::new(CohortMetadata { samples: layout.samples, views, needs_all, layout: workers }),
            shards,
        })
    }

    /// The views' own values, for a method that runs only in one process.
    pub fn loaded(&self) -> Result<Vec<Arc<LoadedView>>> {
        self.shards.loaded().ok_or_else(|| Error::unexpected("views that are not in this process"))
    }

    /// The answers of these shards' [`Method`](crate::Method). A worker's calls are in order of view.
    pub fn call_method(&mut self, calls: Vec<(ShardId, MethodCall)>) -> Result<Vec<Tensors>> {
        self.ask(calls.into_iter().map(|(id, call)| (id, Request::Method(call))).collect(), Reply::into_tensors)
    }

    /// `samples` ascend.
    pub(crate) fn partition(&self, samples: &[u32]) -> BatchPartition {
        BatchPartition::new(&self.cohort, samples)
    }

    /// Views x samples x latent in f64, without noise, with each view's exported `weights`.
    pub(crate) fn evaluate(&mut self, samples: &[u32], weights: &[Tensors], latent: usize) -> Result<Tensor> {
        let request = |shard: &ShardRows| {
            let slices = &self.cohort.layout.slices[shard.id.view];
            let weights = slices::encoder_of(&weights[shard.id.view], slices, shard.slice)?;
            Ok::<_, Error>((shard.id, Request::Evaluate { samples: shard.samples.clone(), weights }))
        };
        let partition = self.partition(samples);
        let requests = partition.shards.iter().map(request).try_collect()?;
        partition.gather(self.ask(requests, Reply::into_optional_tensor)?, latent, &Compute::EXACT)
    }

    pub(super) fn ask<T>(
        &mut self,
        requests: Vec<(ShardId, Request)>,
        expected: impl Fn(Reply) -> Option<T>,
    ) -> Result<Vec<T>> {
        ask(&mut *self.shards, requests, expected)
    }
}
