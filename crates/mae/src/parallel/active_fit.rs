//! The fit that the shards are working on, and its steps.

use std::ops::Range;

use itertools::Itertools;
use polyome_torch::{Compute, Tensors, has_shape};
use tch::Tensor;

use super::{
    message::{EMBEDDING, TERMS},
    partition::{BatchPartition, ShardRows},
};
use crate::{Embed, Error, Place, Prepared, Reply, Request, Result, ShardClient, ShardId, ViewPlan, model::slices};

/// A shard works on one fit at a time, so this borrows their client.
pub struct ActiveFit<'a, 'shards> {
    pub client: &'a mut ShardClient<'shards>,
    /// For each view.
    pub prepared: Vec<Prepared>,
    /// For each view and slice: which of the model's inputs it has.
    inputs: Vec<Vec<Range<usize>>>,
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
    /// `plan` is given a view's number.
    pub fn begin(
        client: &'a mut ShardClient<'shards>,
        Preparation { name, training, fitting, contrasts }: Preparation,
        plan: impl Fn(usize) -> ViewPlan,
    ) -> Result<Self> {
        if let Some(view) = client.cohort.absent_view(fitting) {
            let cure = "Remove the view, or change the split or the folds";
            return Err(Error::Input(format!("no training sample has view {}. {cure}", view.name)));
        }
        let request = |(shard, fitting): (&ShardRows, ShardRows)| {
            let begin = Request::Begin {
                fit: name.into(),
                plan: plan(shard.id.view),
                training: shard.samples.clone(),
                fitting: fitting.samples,
                contrasts: contrasts.map(|contrasts| shard.select(contrasts, Tensor::from_slice)),
            };
            (shard.id, begin)
        };
        let shards = client.partition(training).shards;
        let requests = shards.iter().zip(client.partition(fitting).shards).map(request).collect();
        let answers =
            client.ask(requests, |reply| if let Reply::Prepared(answer) = reply { Some(answer) } else { None })?;

        let views = client.cohort.views.len();
        let training_cells = vec![vec![0; client.cohort.samples.len()]; views];
        let mut fit = Self { client, prepared: Vec::new(), inputs: vec![Vec::new(); views], training_cells };
        shards.iter().zip(answers).for_each(|(shard, answer)| fit.add_prepared(shard, answer));
        Ok(fit)
    }

    fn add_prepared(&mut self, shard: &ShardRows, answer: Prepared) {
        let view = shard.id.view;
        for (&sample, &count) in shard.samples.iter().zip(&answer.observed_cells) {
            self.training_cells[view][sample as usize] += count;
        }
        if shard.replica == 0 {
            let start = self.inputs[view].last().map_or(0, |before| before.end);
            self.inputs[view].push(start..start + answer.inputs as usize);
        }
        match self.prepared.get_mut(view) {
            Some(whole) if shard.replica == 0 => whole.add_slice(&answer),
            Some(_) => {}
            None => self.prepared.push(answer),
        }
    }

    /// Goes on from a [`Self::snapshot`], which any layout may have made. `state` is given a view's number.
    pub fn restore(&mut self, state: impl Fn(usize) -> Tensors, widths: &[u32]) -> Result<()> {
        let request = |place: Place| {
            let own = slices::state_of(&state(place.view), widths, &self.inputs[place.view], &place)?;
            Ok::<_, Error>((ShardId::of(&place), Request::Restore(own)))
        };
        let requests = self.client.cohort.layout.places().map(request).try_collect()?;
        self.client.ask(requests, |reply| matches!(reply, Reply::Done).then_some(())).map(drop)
    }

    /// Starts a step. Returns views x samples x latent, with zeros where a sample lacks a view.
    pub fn embed(&mut self, batches: StepBatches, latent: usize, compute: &Compute) -> Result<Tensor> {
        let ids = batches.batch.shards.iter().map(|shard| shard.id);
        let requests = ids.zip(self.embed_requests(batches).into_iter().map(Request::Embed)).collect();
        batches.batch.gather(self.client.ask(requests, Reply::into_optional_tensor)?, latent, compute)
    }

    fn embed_requests(&self, StepBatches { step, batch, upcoming }: StepBatches) -> Vec<Embed> {
        let mut observed_cells = vec![0; self.training_cells.len()];
        for shard in batch.shards.iter().filter(|shard| shard.slice == 0) {
            let cells = &self.training_cells[shard.id.view];
            observed_cells[shard.id.view] +=
                shard.samples.iter().map(|&sample| u64::from(cells[sample as usize])).sum::<u64>();
        }
        let request = |(shard, next): (&ShardRows, &ShardRows)| Embed {
            step,
            samples: shard.samples.clone(),
            upcoming: next.samples.clone(),
            observed_cells: observed_cells[shard.id.view],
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
            let gradient = shard.select(&gradient.get(shard.id.view as i64), |positions| compute.indices(positions));
            (shard.id, Request::Step { gradient, learning_rate, next: next_requests.next() })
        };
        let unpack = |reply: Reply| {
            let Tensors(mut named) = reply.into_tensors()?;
            let terms = named.remove(TERMS).filter(|terms| has_shape(terms, &[3]) && terms.kind() == compute.kind)?;
            Some((terms, named.remove(EMBEDDING)))
        };
        let (terms, parts): (Vec<_>, Vec<_>) =
            self.client.ask(batch.shards.iter().map(request).collect(), unpack)?.into_iter().unzip();
        let latent = gradient.size()[2] as usize;
        let embeddings = next.map(|next| next.batch.gather(parts, latent, compute));
        Ok((compute.place(&Tensor::stack(&terms, 0).sum_dim_intlist(0, false, None)), embeddings.transpose()?))
    }

    /// For each view, what [`Self::restore`] needs. It does not show the layout.
    pub fn snapshot(&mut self) -> Result<Vec<Tensors>> {
        self.ask_each_view(|_| Some(Request::Snapshot))?.into_iter().map(slices::join_states).collect()
    }

    /// Each view's preprocessing and weights.
    pub fn export(&mut self) -> Result<Vec<Tensors>> {
        // A slice's replicas agree, so only the first is asked.
        let parts = self.ask_each_view(|place| (place.replica == 0).then_some(Request::Export))?;
        parts.into_iter().map(slices::join_weights).collect()
    }

    /// For each view, the answers of those of its shards that have a `request`.
    fn ask_each_view(&mut self, request: impl Fn(&Place) -> Option<Request>) -> Result<Vec<Vec<Tensors>>> {
        let places = self.client.cohort.layout.places();
        let requests = places.filter_map(|place| Some((ShardId::of(&place), request(&place)?))).collect_vec();
        let views = requests.iter().map(|(id, _)| id.view).collect_vec();
        let mut answers = vec![Vec::new(); self.prepared.len()];
        for (view, answer) in views.into_iter().zip(self.client.ask(requests, Reply::into_tensors)?) {
            answers[view].push(answer);
        }
        Ok(answers)
    }
}
