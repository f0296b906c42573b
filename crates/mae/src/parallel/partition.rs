//! Which shard holds which rows of a batch.

use itertools::{Itertools, iproduct};
use polyome_torch::{Compute, has_shape};
use tch::Tensor;

use crate::{CohortMetadata, Error, Place, Result, ShardId};

/// A batch's rows, divided among the shards.
pub struct BatchPartition {
    /// In the order of [`WorkerLayout::places`](crate::WorkerLayout::places).
    pub(super) shards: Vec<ShardRows>,
    views: i64,
    rows: i64,
}

/// The samples of a batch that one shard holds.
pub(super) struct ShardRows {
    pub id: ShardId,
    pub slice: usize,
    pub replica: usize,
    pub samples: Vec<u32>,
    /// Their places in the batch, unless they are all of it.
    pub positions: Option<Vec<i64>>,
}

impl BatchPartition {
    /// `batch` ascends.
    pub(super) fn new(cohort: &CohortMetadata, batch: &[u32]) -> Self {
        let replicas = cohort.layout.replicas;
        let rows_of = |(view, replica): (usize, usize)| -> (Vec<_>, Vec<_>) {
            let holds = |sample| cohort.views[view].has(sample) && Place::replica_of(sample, replicas) == replica;
            (0..).zip(batch).filter(|(_, sample)| holds(**sample)).unzip()
        };
        let rows = iproduct!(0..cohort.views.len(), 0..replicas).map(rows_of).collect_vec();
        let shard = |place: Place| {
            let (positions, samples) = rows[place.view * replicas + place.replica].clone();
            let positions = (samples.len() < batch.len()).then_some(positions);
            ShardRows { id: ShardId::of(&place), slice: place.slice, replica: place.replica, samples, positions }
        };
        let shards = cohort.layout.places().map(shard).collect();
        Self { shards, views: cohort.views.len() as i64, rows: batch.len() as i64 }
    }

    /// From the embeddings that the views' first slices give to views x samples x latent, with zeros where a sample
    /// lacks a view.
    pub(super) fn gather(&self, parts: Vec<Option<Tensor>>, latent: usize, compute: &Compute) -> Result<Tensor> {
        let embeddings = compute.zeros(&[self.views, self.rows, latent as i64]);
        for (shard, part) in self.shards.iter().zip(parts).filter(|(shard, _)| shard.slice == 0) {
            let part = part.filter(|part| has_shape(part, &[shard.samples.len() as i64, latent as i64]));
            let part = compute.place(&part.ok_or_else(|| Error::unexpected("an embedding of the wrong shape"))?);
            let mut embedding = embeddings.get(shard.id.view as i64);
            match &shard.positions {
                Some(positions) => drop(embedding.index_copy_(0, &compute.indices(positions), &part)),
                None => embedding.copy_(&part),
            }
        }
        Ok(embeddings)
    }
}

impl ShardRows {
    /// This shard's rows of a matrix that has one for each sample of the batch.
    pub fn select(&self, matrix: &Tensor, indices: impl Fn(&[i64]) -> Tensor) -> Tensor {
        self.positions
            .as_ref()
            .map_or_else(|| matrix.shallow_clone(), |positions| matrix.index_select(0, &indices(positions)))
    }
}
