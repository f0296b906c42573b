//! Deals a batch's rows out to the shards, and gathers their answers.

use itertools::Itertools;
use polyome_torch::Compute;
use tch::Tensor;

use super::{Views, ask, tensor};
use crate::{
    Begun, Embed, Error, Place, Reply, Request, Result, Tensors, ViewPlan,
    message::{EMBEDDING, TERMS},
    tensors::has_shape,
};

/// The samples of a batch that one shard holds.
pub(super) struct Share {
    pub view: usize,
    pub samples: Vec<u32>,
    /// Their places in the batch, unless they are all of it.
    pub positions: Option<Vec<i64>>,
}

/// A batch, dealt out by rank.
pub(crate) struct Deal {
    pub(super) shares: Vec<Share>,
    samples: i64,
}

/// A step's batch, and that of the step after.
#[derive(Clone, Copy)]
pub(crate) struct Start<'a> {
    pub step: u64,
    pub deal: &'a Deal,
    pub upcoming: &'a Deal,
}

impl Views<'_> {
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

    /// The preprocessing is fitted on `fitting`. `setup` gives a view's plan and its saved state, if it has one.
    /// Returns how each view was prepared.
    pub(crate) fn begin(
        &mut self,
        fit: &str,
        training: &[u32],
        fitting: &[u32],
        contrasts: Option<&Tensor>,
        setup: impl Fn(usize, &str) -> (ViewPlan, Option<Tensors>),
    ) -> Result<Vec<Begun>> {
        if let Some(view) = self.summaries.iter().find(|view| !fitting.iter().any(|&sample| view.has(sample))) {
            let cure = "Remove the view, or change the split or the folds";
            return Err(Error::Input(format!("no training sample has view {}. {cure}", view.name)));
        }
        let request = |(share, Share { samples: fitting, .. }): (&Share, Share)| {
            let (plan, state) = setup(share.view, &self.summaries[share.view].name);
            let contrasts = contrasts.map(|contrasts| share.select(contrasts, Tensor::from_slice));
            Request::Begin { fit: fit.into(), plan, training: share.samples.clone(), fitting, contrasts, state }
        };
        let shares = self.deal(training).shares;
        let requests = shares.iter().zip(self.deal(fitting).shares).map(request).collect();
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
    pub(crate) fn embed(&mut self, start: Start, latent: usize, compute: &Compute) -> Result<Tensor> {
        let requests = self.starts(start).into_iter().map(Request::Embed).collect();
        let parts = ask(self.shards, requests, tensor)?;
        self.gather(start.deal, parts, latent, compute)
    }

    fn starts(&self, Start { step, deal, upcoming }: Start) -> Vec<Embed> {
        let mut observed_cells = vec![0; self.summaries.len()];
        for share in &deal.shares {
            let cells = &self.training_cells[share.view];
            observed_cells[share.view] +=
                share.samples.iter().map(|&sample| u64::from(cells[sample as usize])).sum::<u64>();
        }
        let start = |(share, next): (&Share, &Share)| Embed {
            step,
            samples: share.samples.clone(),
            upcoming: next.samples.clone(),
            observed_cells: observed_cells[share.view],
        };
        deal.shares.iter().zip(&upcoming.shares).map(start).collect()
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
        let parts = ask(self.shards, deal.shares.iter().map(request).collect(), tensor)?;
        self.gather(&deal, parts, latent, compute)
    }

    fn gather(&self, deal: &Deal, parts: Vec<Tensor>, latent: usize, compute: &Compute) -> Result<Tensor> {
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

    /// Completes the step. Returns the reconstruction, network and mutual-information terms, summed over the views,
    /// and the embeddings of the `next` step.
    pub(crate) fn step(
        &mut self,
        deal: &Deal,
        gradient: &Tensor,
        learning_rate: f64,
        next: Option<Start>,
        compute: &Compute,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let mut starts = next.map(|next| self.starts(next)).into_iter().flatten();
        let request = |share: &Share| {
            let gradient = share.select(&gradient.get(share.view as i64), |positions| compute.indices(positions));
            Request::Step { gradient, learning_rate, next: starts.next() }
        };
        let unpack = |reply| {
            let Reply::Tensors(Tensors(mut named)) = reply else { return None };
            let (terms, embedding) =
                (named.remove(TERMS).filter(|terms| has_shape(terms, &[3]))?, named.remove(EMBEDDING));
            (embedding.is_some() == next.is_some()).then(|| (compute.place(&terms), embedding))
        };
        let (terms, parts): (Vec<_>, Vec<_>) =
            ask(self.shards, deal.shares.iter().map(request).collect(), unpack)?.into_iter().unzip();
        let gather = |next: Start| {
            self.gather(next.deal, parts.into_iter().flatten().collect(), gradient.size()[2] as usize, compute)
        };
        Ok((Tensor::stack(&terms, 0).sum_dim_intlist(0, false, None), next.map(gather).transpose()?))
    }
}

impl Share {
    /// This share's rows of a matrix that has one for each sample of the batch.
    pub fn select(&self, matrix: &Tensor, indices: impl Fn(&[i64]) -> Tensor) -> Tensor {
        self.positions
            .as_ref()
            .map_or_else(|| matrix.shallow_clone(), |positions| matrix.index_select(0, &indices(positions)))
    }
}
