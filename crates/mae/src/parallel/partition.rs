//! Which shard holds which rows of a batch.

use itertools::Itertools;
use polyome_torch::{Compute, has_shape};
use tch::Tensor;

use crate::{CohortMetadata, Error, Place, Result};

/// A batch's rows, divided among the shards.
pub struct BatchPartition {
    /// By rank.
    pub(super) shards: Vec<ShardRows>,
    views: i64,
    rows: i64,
}

/// The samples of a batch that one shard holds.
pub(super) struct ShardRows {
    pub view: usize,
    pub samples: Vec<u32>,
    /// Their places in the batch, unless they are all of it.
    pub positions: Option<Vec<i64>>,
}

impl BatchPartition {
    /// `batch` ascends.
    pub(super) fn new(cohort: &CohortMetadata, replicas: usize, batch: &[u32]) -> Self {
        let rows_of = |(replica, view): (usize, usize)| {
            let holds = |sample| cohort.views[view].has(sample) && Place::replica_of(sample, replicas) == replica;
            let (positions, held): (Vec<_>, Vec<_>) = (0..).zip(batch).filter(|(_, sample)| holds(**sample)).unzip();
            ShardRows { view, positions: (held.len() < batch.len()).then_some(positions), samples: held }
        };
        let shards = (0..replicas).cartesian_product(0..cohort.views.len()).map(rows_of).collect();
        Self { shards, views: cohort.views.len() as i64, rows: batch.len() as i64 }
    }

    /// From each shard's embedding to views x samples x latent, with zeros where a sample lacks a view.
    pub(super) fn gather(&self, parts: Vec<Tensor>, latent: usize, compute: &Compute) -> Result<Tensor> {
        let embeddings = compute.zeros(&[self.views, self.rows, latent as i64]);
        for (shard, part) in self.shards.iter().zip(parts) {
            if !has_shape(&part, &[shard.samples.len() as i64, latent as i64]) {
                return Err(Error::unexpected(format!("an embedding of shape {:?}", part.size())));
            }
            let part = compute.place(&part);
            let mut embedding = embeddings.get(shard.view as i64);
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
