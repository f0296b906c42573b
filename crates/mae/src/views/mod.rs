//! The loop's side of the interface: an aligned cohort, whose matrices stay with the shards.

mod deal;
mod lanes;
mod products;

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Axes, Layout};
use tch::Tensor;

use crate::{Align, Aligned, Error, LoadedView, Reply, Request, Result, Shards, Tensors};
pub(crate) use deal::Start;
pub(crate) use lanes::lanes;
pub use products::Products;

/// An aligned cohort's views.
pub struct Views<'a> {
    pub samples: Vec<String>,
    pub summaries: Vec<ViewSummary>,
    /// Whether a sample needs every view to count as measured.
    pub needs_all: bool,
    pub(crate) shards: &'a mut dyn Shards,
    /// For each view and training sample, the cells that the current fit reconstructs.
    training_cells: Vec<Vec<u32>>,
}

#[derive(Clone)]
pub struct ViewSummary {
    pub name: String,
    /// For each sample of the cohort; 0 if it lacks the view.
    pub observed_cells: Vec<u32>,
    /// The mean of those cells, which for counts is the depth; NaN if it lacks the view.
    pub levels: Vec<f32>,
    /// Of those cells.
    pub checksums: Vec<u64>,
    /// The first replica's account of the view.
    pub aligned: Aligned,
}

impl ViewSummary {
    pub fn has(&self, sample: u32) -> bool {
        self.observed_cells[sample as usize] > 0
    }

    pub fn sample_count(&self) -> usize {
        self.observed_cells.iter().filter(|&&cells| cells > 0).count()
    }
}

/// Sends the requests and takes from each reply what `expected` finds there.
fn ask<T>(shards: &mut dyn Shards, requests: Vec<Request>, expected: impl Fn(Reply) -> Option<T>) -> Result<Vec<T>> {
    let replies = shards.call(requests)?;
    replies
        .into_iter()
        .map(expected)
        .collect::<Option<_>>()
        .ok_or_else(|| Error::unexpected("a reply of the wrong kind"))
}

impl<'a> Views<'a> {
    /// Has every shard read its file.
    pub fn describe(shards: &mut dyn Shards, views: usize) -> Result<Vec<Axes>> {
        let requests = (0..views * shards.replicas()).map(|_| Request::Describe).collect();
        let mut axes = ask(shards, requests, |reply| if let Reply::Axes(axes) = reply { Some(axes) } else { None })?;
        axes.truncate(views);
        Ok(axes)
    }

    /// Each view has a name, and for prediction the trained model's features.
    pub fn align(
        shards: &'a mut dyn Shards,
        views: Vec<(String, Option<Vec<String>>)>,
        layout: Layout,
    ) -> Result<Self> {
        let request = |view: usize| {
            let (samples, features) = (layout.samples.clone(), views[view].1.clone());
            Request::Align(Align {
                samples,
                selection: layout.selections[view].clone(),
                respelt: layout.respelt[view].clone(),
                features,
            })
        };
        let requests = (0..views.len() * shards.replicas()).map(|rank| request(rank % views.len())).collect();
        let answers =
            ask(shards, requests, |reply| if let Reply::Aligned(answer) = reply { Some(answer) } else { None })?;

        let summarise = |(view, (name, _)): (usize, &(String, _))| {
            let mut found = vec![(0, f32::NAN, 0); layout.samples.len()];
            for (replica, answer) in answers[view..].iter().step_by(views.len()).enumerate() {
                if answer.digest != answers[view].digest {
                    let cure = "Give every worker the same files";
                    return Err(Error::Input(format!(
                        "replicas 0 and {replica} of view {name} read different data. {cure}"
                    )));
                }
                for (&sample, &cells, &level, &checksum) in
                    itertools::izip!(&answer.samples, &answer.observed_cells, &answer.levels, &answer.checksums)
                {
                    *found.get_mut(sample as usize).ok_or_else(|| Error::unexpected("an unknown sample"))? =
                        (cells, level, checksum);
                }
            }
            let (observed_cells, levels, checksums) = found.into_iter().multiunzip();
            Ok(ViewSummary { name: name.clone(), observed_cells, levels, checksums, aligned: answers[view].clone() })
        };
        let summaries = views.iter().enumerate().map(summarise).try_collect()?;
        Ok(Self { samples: layout.samples, summaries, needs_all: false, shards, training_cells: Vec::new() })
    }

    /// The samples that have a view, or all if that is asked. No others are embedded.
    pub fn measured_samples(&self) -> Vec<u32> {
        let least = if self.needs_all { self.summaries.len() } else { 1 };
        let views = |sample| self.summaries.iter().filter(|view| view.has(sample)).count();
        (0..self.samples.len() as u32).filter(|&sample| views(sample) >= least).collect()
    }

    /// In all views together.
    pub fn features(&self) -> usize {
        self.summaries.iter().map(|view| view.aligned.features.len()).sum()
    }

    /// The views' own values, for a method that runs only in one process.
    pub fn loaded(&self) -> Result<Vec<Arc<LoadedView>>> {
        self.shards.loaded().ok_or_else(|| Error::unexpected("views that are not in this process"))
    }

    /// For each view, which of `samples` have it.
    pub fn presence(&self, samples: &[u32]) -> Vec<Vec<bool>> {
        self.summaries.iter().map(|view| samples.iter().map(|&sample| view.has(sample)).collect()).collect()
    }

    /// Each view's answer to `Snapshot` or `Export`. Its replicas agree, so only the first is asked.
    pub(crate) fn collect(&mut self, request: impl Fn() -> Request) -> Result<Vec<Tensors>> {
        let requests = self.summaries.iter().map(|_| request()).collect();
        ask(self.shards, requests, |reply| if let Reply::Tensors(tensors) = reply { Some(tensors) } else { None })
    }
}

fn tensor(reply: Reply) -> Option<Tensor> {
    if let Reply::Tensor(tensor) = reply { Some(tensor) } else { None }
}
