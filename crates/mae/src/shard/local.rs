//! Every view in this process, with one replica each.

use std::sync::Arc;

use polyome_cohort::{Network, View, ViewSource};
use tch::{Device, Tensor};

use crate::{Peers, Place, Reply, Request, Result, Shard, Shards, Streaming};

pub struct LocalShards(Vec<Shard>);

struct NoPeers;

impl LocalShards {
    pub fn new(sources: impl IntoIterator<Item = ViewSource>, device: Device, streaming: Streaming) -> Self {
        Self(
            sources
                .into_iter()
                .map(|source| Shard::new(source, Place { replica: 0, replicas: 1 }, device, streaming))
                .collect(),
        )
    }

    /// The aligned views and their networks, for a method that does not train through the shards.
    pub fn into_views(self) -> Result<Vec<(Arc<View>, Option<Network>)>> {
        self.0.into_iter().map(|shard| shard.source.into_loaded()).collect()
    }
}

impl Shards for LocalShards {
    fn replicas(&self) -> usize {
        1
    }

    fn call(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>> {
        let answers = self.0.iter_mut().zip(requests).map(|(shard, request)| shard.answer(request, &mut NoPeers));
        answers.collect()
    }
}

impl Peers for NoPeers {
    fn sum(&mut self, _: &mut Tensor) -> Result<()> {
        Ok(())
    }
}
