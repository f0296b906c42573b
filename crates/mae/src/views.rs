//! The loop's side of the interface: it deals a batch's rows out to the shards and gathers their answers.

use itertools::Itertools;
use polyome_cohort::{Axes, Layout};
use polyome_torch::Compute;
use tch::Tensor;

use crate::{
    Align, Aligned, Begun, Error, Place, Reply, Request, Result, Shards, Tensors, ViewPlan, tensors::has_shape,
};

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

pub struct ViewSummary {
    pub name: String,
    /// For each sample of the cohort; 0 if it lacks the view.
    pub observed_cells: Vec<u32>,
    /// The first replica's account of the view.
    pub aligned: Aligned,
}

/// The samples of a batch that one shard holds.
struct Share {
    view: usize,
    samples: Vec<u32>,
    /// Their places in the batch, unless they are all of it.
    positions: Option<Vec<i64>>,
}

/// A batch, dealt out by rank.
pub(crate) struct Deal {
    shares: Vec<Share>,
    samples: i64,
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
                samples_in: layout.samples_in[view],
                respelt: layout.respelt[view].clone(),
                features,
            })
        };
        let requests = (0..views.len() * shards.replicas()).map(|rank| request(rank % views.len())).collect();
        let answers =
            ask(shards, requests, |reply| if let Reply::Aligned(answer) = reply { Some(answer) } else { None })?;

        let summarise = |(view, (name, _)): (usize, &(String, _))| {
            let mut observed_cells = vec![0; layout.samples.len()];
            for (replica, answer) in answers[view..].iter().step_by(views.len()).enumerate() {
                if answer.digest != answers[view].digest {
                    let cure = "Give every worker the same files";
                    return Err(Error::Input(format!(
                        "replicas 0 and {replica} of view {name} read different data. {cure}"
                    )));
                }
                for (&sample, &cells) in answer.samples.iter().zip(&answer.observed_cells) {
                    *observed_cells.get_mut(sample as usize).ok_or_else(|| Error::unexpected("an unknown sample"))? =
                        cells;
                }
            }
            Ok(ViewSummary { name: name.clone(), observed_cells, aligned: answers[view].clone() })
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

    /// For each view, which of `samples` have it.
    pub fn presence(&self, samples: &[u32]) -> Vec<Vec<bool>> {
        self.summaries.iter().map(|view| samples.iter().map(|&sample| view.has(sample)).collect()).collect()
    }

    /// `samples` ascend.
    pub(crate) fn deal(&self, samples: &[u32]) -> Deal {
        let replicas = self.shards.replicas();
        let share = |(replica, view): (usize, usize)| {
            let holds = |sample| self.summaries[view].has(sample) && Place::replica_of(sample, replicas) == replica;
            let (positions, held): (Vec<_>, Vec<_>) = (0..).zip(samples).filter(|(_, sample)| holds(**sample)).unzip();
            Share { view, positions: (held.len() < samples.len()).then_some(positions), samples: held }
        };
        let shares = (0..replicas).cartesian_product(0..self.summaries.len()).map(share).collect();
        Deal { shares, samples: samples.len() as i64 }
    }

    /// `setup` gives a view's plan and its saved state, if it has one. Returns how each view was prepared.
    pub(crate) fn begin(
        &mut self,
        fit: &str,
        training: &[u32],
        contrasts: Option<&Tensor>,
        setup: impl Fn(usize, &str) -> (ViewPlan, Option<Tensors>),
    ) -> Result<Vec<Begun>> {
        let request = |share: &Share| {
            let (plan, state) = setup(share.view, &self.summaries[share.view].name);
            let contrasts = contrasts.map(|contrasts| share.select(contrasts, Tensor::from_slice));
            Request::Begin { fit: fit.into(), plan, training: share.samples.clone(), contrasts, state }
        };
        let shares = self.deal(training).shares;
        let requests = shares.iter().map(request).collect();
        let mut answers =
            ask(self.shards, requests, |reply| if let Reply::Begun(begun) = reply { Some(begun) } else { None })?;
        self.training_cells = vec![vec![0; self.samples.len()]; self.summaries.len()];
        for (share, answer) in shares.iter().zip(&answers) {
            let cells = &mut self.training_cells[share.view];
            share
                .samples
                .iter()
                .zip(&answer.observed_cells)
                .for_each(|(&sample, &count)| cells[sample as usize] = count);
        }
        answers.truncate(self.summaries.len());
        Ok(answers)
    }

    /// Views x samples x latent, with zeros where a sample lacks a view.
    pub(crate) fn embed(
        &mut self,
        step: u64,
        deal: &Deal,
        upcoming: &Deal,
        latent: usize,
        compute: &Compute,
    ) -> Result<Tensor> {
        let mut observed_cells = vec![0; self.summaries.len()];
        for share in &deal.shares {
            let cells = &self.training_cells[share.view];
            observed_cells[share.view] +=
                share.samples.iter().map(|&sample| u64::from(cells[sample as usize])).sum::<u64>();
        }
        let request = |(share, next): (&Share, &Share)| {
            let (samples, upcoming) = (share.samples.clone(), next.samples.clone());
            Request::Embed { step, samples, upcoming, observed_cells: observed_cells[share.view] }
        };
        self.gather(deal, latent, compute, deal.shares.iter().zip(&upcoming.shares).map(request).collect())
    }

    /// Like [`Self::embed`], without noise, with each view's exported `weights`.
    pub(crate) fn evaluate(
        &mut self,
        samples: &[u32],
        weights: &[Tensors],
        latent: usize,
        compute: &Compute,
    ) -> Result<Tensor> {
        let request =
            |share: &Share| Request::Evaluate { samples: share.samples.clone(), weights: weights[share.view].clone() };
        let deal = self.deal(samples);
        self.gather(&deal, latent, compute, deal.shares.iter().map(request).collect())
    }

    fn gather(&mut self, deal: &Deal, latent: usize, compute: &Compute, requests: Vec<Request>) -> Result<Tensor> {
        let parts = ask(self.shards, requests, tensor)?;
        let embeddings = compute.zeros(&[self.summaries.len() as i64, deal.samples, latent as i64]);
        for (share, part) in deal.shares.iter().zip(parts) {
            if !has_shape(&part, &[share.samples.len() as i64, latent as i64]) {
                return Err(Error::unexpected(format!("an embedding of shape {:?}", part.size())));
            }
            let (mut embedding, part) = (embeddings.get(share.view as i64), compute.place(&part));
            match &share.positions {
                Some(positions) => drop(embedding.index_copy_(0, &compute.indices(positions), &part)),
                None => embedding.copy_(&part),
            }
        }
        Ok(embeddings)
    }

    /// Completes the step. Returns the reconstruction and network terms, summed over the views.
    pub(crate) fn step(
        &mut self,
        deal: &Deal,
        gradient: &Tensor,
        learning_rate: f64,
        compute: &Compute,
    ) -> Result<Tensor> {
        let request = |share: &Share| {
            let gradient = share.select(&gradient.get(share.view as i64), |positions| compute.indices(positions));
            Request::Step { gradient, learning_rate }
        };
        let terms = |reply| tensor(reply).filter(|terms| has_shape(terms, &[2])).map(|terms| compute.place(&terms));
        let terms = ask(self.shards, deal.shares.iter().map(request).collect(), terms)?;
        Ok(Tensor::stack(&terms, 0).sum_dim_intlist(0, false, None))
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

impl Share {
    /// This share's rows of a matrix that has one for each sample of the batch.
    fn select(&self, matrix: &Tensor, indices: impl Fn(&[i64]) -> Tensor) -> Tensor {
        self.positions
            .as_ref()
            .map_or_else(|| matrix.shallow_clone(), |positions| matrix.index_select(0, &indices(positions)))
    }
}
