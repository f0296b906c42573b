//! The loop's side of the interface: it sends requests to the shards of an aligned cohort, and checks the replies.

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Axes, Layout};
use polyome_torch::{Compute, Tensors};
use tch::Tensor;

use super::partition::{BatchPartition, ShardRows};
use crate::{Align, CohortMetadata, Error, LoadedView, Reply, Request, Result, Shards, ViewMetadata};

pub struct ShardClient<'a> {
    pub cohort: Arc<CohortMetadata>,
    pub(crate) shards: Box<dyn Shards + 'a>,
}

pub struct WantedView {
    pub name: String,
    /// A trained model's, to use instead of the file's.
    pub features: Option<Vec<String>>,
}

/// Has every shard read its file. Returns each view's axes.
pub fn describe_views(shards: &mut dyn Shards, views: usize) -> Result<Vec<Axes>> {
    let requests = (0..views * shards.replicas()).map(|_| Request::Describe).collect();
    let mut axes = ask(shards, requests, |reply| if let Reply::Axes(axes) = reply { Some(axes) } else { None })?;
    axes.truncate(views);
    Ok(axes)
}

/// Sends the requests and takes from each reply what `expected` finds there.
fn ask<T>(shards: &mut dyn Shards, requests: Vec<Request>, expected: impl Fn(Reply) -> Option<T>) -> Result<Vec<T>> {
    let answers: Option<_> = shards.call(requests)?.into_iter().map(expected).collect();
    answers.ok_or_else(|| Error::unexpected("a reply of the wrong kind"))
}

impl<'a> ShardClient<'a> {
    /// Has the shards take their places in the layout. With `needs_all`, a sample that lacks a view is not measured.
    pub fn align(
        mut shards: Box<dyn Shards + 'a>,
        wanted: Vec<WantedView>,
        layout: Layout,
        needs_all: bool,
    ) -> Result<Self> {
        let count = wanted.len();
        let request = |view: usize| {
            Request::Align(Align {
                samples: layout.samples.clone(),
                selection: layout.selections[view].clone(),
                respelt: layout.respelt[view].clone(),
                features: wanted[view].features.clone(),
            })
        };
        let requests = (0..count * shards.replicas()).map(|rank| request(rank % count)).collect();
        let answers =
            ask(&mut *shards, requests, |reply| if let Reply::Aligned(answer) = reply { Some(answer) } else { None })?;
        let describe = |(view, WantedView { name, .. }): (usize, WantedView)| {
            ViewMetadata::of_replicas(name, &answers[view..].iter().step_by(count).collect_vec(), layout.samples.len())
        };
        let views = wanted.into_iter().enumerate().map(describe).try_collect()?;
        Ok(Self { cohort: Arc::new(CohortMetadata { samples: layout.samples, views, needs_all }), shards })
    }

    /// The views' own values, for a method that runs only in one process.
    pub fn loaded(&self) -> Result<Vec<Arc<LoadedView>>> {
        self.shards.loaded().ok_or_else(|| Error::unexpected("views that are not in this process"))
    }

    /// `samples` ascend.
    pub(crate) fn partition(&self, samples: &[u32]) -> BatchPartition {
        BatchPartition::new(&self.cohort, self.shards.replicas(), samples)
    }

    /// Views x samples x latent in f64, without noise, with each view's exported `weights`.
    pub(crate) fn evaluate(&mut self, samples: &[u32], weights: &[Tensors], latent: usize) -> Result<Tensor> {
        let request = |shard: &ShardRows| Request::Evaluate {
            samples: shard.samples.clone(),
            weights: weights[shard.view].clone(),
        };
        let partition = self.partition(samples);
        let parts = self.ask(partition.shards.iter().map(request).collect(), Reply::into_tensor)?;
        partition.gather(parts, latent, &Compute::EXACT)
    }

    pub(super) fn ask<T>(&mut self, requests: Vec<Request>, expected: impl Fn(Reply) -> Option<T>) -> Result<Vec<T>> {
        ask(&mut *self.shards, requests, expected)
    }
}
