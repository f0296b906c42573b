//! Every view in this process, whole.

use std::sync::Arc;

use polyome_cohort::ViewSource;
use tch::Device;

use super::{Shard, ShardSet};
use crate::{LoadedView, NoLinks, Reply, Request, Result, ShardId, Shards, Streaming, Workers};

pub struct LocalShards(ShardSet);

impl LocalShards {
    pub fn new(sources: impl IntoIterator<Item = ViewSource>, device: Device, streaming: Streaming) -> Self {
        Self(ShardSet::new(sources, device, streaming))
    }
}

impl Shards for LocalShards {
    fn workers(&self) -> Workers {
        Workers::ALONE
    }

    fn call(&mut self, requests: Vec<(ShardId, Request)>) -> Result<Vec<Reply>> {
        self.0.answer(requests.into_iter().map(|(id, request)| (id.view, request)).collect(), &mut NoLinks)
    }

    fn fork(&self) -> Option<Box<dyn Shards + Send>> {
        let Self(ShardSet(shards)) = self;
        let fork = |shard: &Shard| Shard { source: shard.source.fork(), fit: None, method: None, ..*shard };
        let is_on_cpu = shards.iter().all(|shard| shard.device == Device::Cpu);
        if is_on_cpu { Some(Box::new(Self(ShardSet(shards.iter().map(fork).collect())))) } else { None }
    }

    fn loaded(&self) -> Option<Vec<Arc<LoadedView>>> {
        self.0.0.iter().map(|shard| shard.source.loaded().ok().cloned()).collect()
    }
}
