//! The fit that the shards are working on, and its steps.

use polyome_torch::{Compute, Tensors, has_shape};
use tch::Tensor;

use super::{
    message::{EMBEDDING, TERMS},
    partition::{BatchPartition, ShardRows},
};
use crate::{Embed, Error, Prepared, Reply, Request, Result, ShardClient, ViewPlan};

/// A shard works on one fit at a time, so this borrows their client.
pub struct ActiveFit<'a, 'shards> {
    pub client: &'a mut ShardClient<'shards>,
    /// For each view.
    pub prepared: Vec<Prepared>,
    /// For each view and training sample, the cells that the fit reconstructs.
    training_cells: Vec<Vec<u32>>,
}

/// The rows of a new fit.
pub struct Preparation<'a> {
    pub name: &'a str,
    pub training: &'a [u32],
    /// The samples that the preprocessing is fitted on.
    pub fitting: &'a [u32],
    /// A row for each of `training`, to weight the features by.
    pub contrasts: Option<&'a Tensor>,
}

/// A step's batch, and that of the step after.
#[derive(Clone, Copy)]
pub struct StepBatches<'a> {
    pub step: u64,
    pub batch: &'a BatchPartition,
    pub upcoming: &'a BatchPartition,
}

impl<'a, 'shards> ActiveFit<'a, 'shards> {
    /// `plan` and `state` are given a view's number. A view without a saved state starts anew.
    pub fn begin(
        client: &'a mut ShardClient<'shards>,
        Preparation { name, training, fitting, contrasts }: Preparation,
        plan: impl Fn(usize) -> ViewPlan,
        state: impl Fn(usize) -> Option<Tensors>,
    ) -> Result<Self> {
        if let Some(view) = client.cohort.absent_view(fitting) {
            let cure = "Remove the view, or change the split or the folds";
            return Err(Error::Input(format!("no training sample has view {}. {cure}", view.name)));
        }
        let request = |(shard, fitting): (&ShardRows, ShardRows)| Request::Begin {
            fit: name.into(),
            plan: plan(shard.view),
            training: shard.samples.clone(),
            fitting: fitting.samples,
            contrasts: contrasts.map(|contrasts| shard.select(contrasts, Tensor::from_slice)),
            state: state(shard.view),
        };
        let shards = client.partition(training).shards;
        let requests = shards.iter().zip(client.partition(fitting).shards).map(request).collect();
        let mut prepared =
            client.ask(requests, |reply| if let Reply::Prepared(answer) = reply { Some(answer) } else { None })?;

        let mut training_cells = vec![vec![0; client.cohort.samples.len()]; client.cohort.views.len()];
        for (shard, answer) in shards.iter().zip(&prepared) {
            for (&sample, &count) in shard.samples.iter().zip(&answer.observed_cells) {
                training_cells[shard.view][sample as usize] = count;
            }
        }
        prepared.truncate(training_cells.len());
        Ok(Self { client, prepared, training_cells })
    }

    /// Starts a step. Returns views x samples x latent, with zeros where a sample lacks a view.
    pub fn embed(&mut self, batches: StepBatches, latent: usize, compute: &Compute) -> Result<Tensor> {
        let requests = self.embed_requests(batches).into_iter().map(Request::Embed).collect();
        batches.batch.gather(self.client.ask(requests, Reply::into_tensor)?, latent, compute)
    }

    fn embed_requests(&self, StepBatches { step, batch, upcoming }: StepBatches) -> Vec<Embed> {
        let mut observed_cells = vec![0; self.training_cells.len()];
        for shard in &batch.shards {
            let cells = &self.training_cells[shard.view];
            observed_cells[shard.view] +=
                shard.samples.iter().map(|&sample| u64::from(cells[sample as usize])).sum::<u64>();
        }
        let request = |(shard, next): (&ShardRows, &ShardRows)| Embed {
            step,
            samples: shard.samples.clone(),
            upcoming: next.samples.clone(),
            observed_cells: observed_cells[shard.view],
        };
        batch.shards.iter().zip(&upcoming.shards).map(request).collect()
    }

    /// Completes the step. Returns the reconstruction, network and mutual-information terms, summed over the views,
    /// and the embeddings of the `next` step.
    pub fn step(
        &mut self,
        batch: &BatchPartition,
        gradient: &Tensor,
        learning_rate: f64,
        next: Option<StepBatches>,
        compute: &Compute,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let mut next_requests = next.map(|next| self.embed_requests(next)).into_iter().flatten();
        let request = |shard: &ShardRows| {
            let gradient = shard.select(&gradient.get(shard.view as i64), |positions| compute.indices(positions));
            Request::Step { gradient, learning_rate, next: next_requests.next() }
        };
        let unpack = |reply: Reply| {
            let Tensors(mut named) = reply.into_tensors()?;
            let terms = named.remove(TERMS).filter(|terms| has_shape(terms, &[3]))?;
            let embedding = named.remove(EMBEDDING);
            (embedding.is_some() == next.is_some()).then(|| (compute.place(&terms), embedding))
        };
        let (terms, parts): (Vec<_>, Vec<_>) =
            self.client.ask(batch.shards.iter().map(request).collect(), unpack)?.into_iter().unzip();
        let latent = gradient.size()[2] as usize;
        let embeddings = next.map(|next| next.batch.gather(parts.into_iter().flatten().collect(), latent, compute));
        Ok((Tensor::stack(&terms, 0).sum_dim_intlist(0, false, None), embeddings.transpose()?))
    }

    /// For each view, what a later [`Self::begin`] needs to go on from here.
    pub fn snapshot(&mut self) -> Result<Vec<Tensors>> {
        self.ask_each_view(|| Request::Snapshot)
    }

    /// Each view's preprocessing and weights.
    pub fn export(&mut self) -> Result<Vec<Tensors>> {
        self.ask_each_view(|| Request::Export)
    }

    /// A view's replicas agree, so only the first is asked.
    fn ask_each_view(&mut self, request: impl Fn() -> Request) -> Result<Vec<Tensors>> {
        self.client.ask(self.prepared.iter().map(|_| request()).collect(), Reply::into_tensors)
    }
}
