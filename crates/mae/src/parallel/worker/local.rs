//! Every view in this process, with one replica each.

use std::sync::Arc;

use polyome_cohort::ViewSource;
use tch::{Device, Tensor};

use crate::{LoadedView, Peers, Place, Reply, Request, Result, Shard, Shards, Streaming};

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
}

impl Shards for LocalShards {
    fn replicas(&self) -> usize {
        1
    }

    fn call(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>> {
        let answers = self.0.iter_mut().zip(requests).map(|(shard, request)| shard.answer(request, &mut NoPeers));
        answers.collect()
    }

    fn fork(&self) -> Option<Box<dyn Shards + Send>> {
        let fork = |shard: &Shard| Shard { source: shard.source.fork(), fit: None, ..*shard };
        let is_on_cpu = self.0.iter().all(|shard| shard.device == Device::Cpu);
        if is_on_cpu { Some(Box::new(Self(self.0.iter().map(fork).collect()))) } else { None }
    }

    fn loaded(&self) -> Option<Vec<Arc<LoadedView>>> {
        self.0.iter().map(|shard| shard.source.loaded().ok().cloned()).collect()
    }
}

impl Peers for NoPeers {
    fn all_reduce(&mut self, _: &mut Tensor) -> Result<()> {
        Ok(())
    }
}
