//! A worker's links to the other workers, which carry the sums of a view's slices and replicas.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use polyome_mae::{Error, Links, Result};
use tch::Tensor;
use tokio::{select, sync::mpsc, time::timeout};

use crate::{
    link::Link,
    packet::{Packet, Stamp, only, take_only},
    proto::{Hello, Part, message::Body},
    transport::{Arrival, Transport},
    watchdog::Watchdog,
};

/// A worker's links within one generation.
pub struct Mesh<'a> {
    pub coordinator: &'a mut Link,
    /// Of the request being answered.
    pub stamp: Stamp,
    /// For any link, in all.
    pub waited: Duration,
    transport: &'a Transport,
    watchdog: &'a Watchdog,
    /// By rank.
    peers: BTreeMap<usize, Peer>,
}

struct Peer {
    link: Link,
    /// What came before it was asked for, by tag.
    early: HashMap<u32, VecDeque<Packet>>,
}

impl<'a> Mesh<'a> {
    pub fn new(coordinator: &'a mut Link, stamp: Stamp, transport: &'a Transport, watchdog: &'a Watchdog) -> Self {
        Self { coordinator, stamp, waited: Duration::ZERO, transport, watchdog, peers: BTreeMap::new() }
    }

    /// Opens a link to each lower rank among `addresses`, and accepts one from each higher.
    pub fn link_up(
        &mut self,
        addresses: &HashMap<u32, String>,
        hello: &Hello,
        arrivals: &mut mpsc::UnboundedReceiver<Arrival>,
    ) -> Result<()> {
        let (transport, generation) = (self.transport, self.stamp.generation);
        let connect = async |(&rank, address): (&u32, &String)| {
            Ok::<_, Error>((
                rank,
                transport.connect(address, &format!("worker {rank}"), generation, hello.clone()).await?,
            ))
        };
        let link_up = async {
            let lower = try_join_all(addresses.iter().filter(|(rank, _)| **rank < hello.rank).map(connect)).await?;
            let mut links = BTreeMap::from_iter(lower);
            while links.len() < addresses.len() {
                let arrival = arrivals.recv().await.ok_or_else(|| Error::Lost("the listener has closed".into()))?;
                let Arrival { hello: Hello { rank, .. }, mut link, .. } = arrival;
                link.peer = format!("worker {rank}");
                links.extend(
                    (arrival.generation == generation && addresses.contains_key(&rank)).then_some((rank, link)),
                );
            }
            Ok(links)
        };
        let late = || {
            Error::Lost(format!(
                "worker {} and its peers at {addresses:?} did not reach one another in time",
                hello.rank
            ))
        };
        let in_time = async { timeout(transport.settings.timeout(), link_up).await.unwrap_or_else(|_| Err(late())) };
        let links = transport.runtime.block_on(while_linked(self.coordinator, in_time))?;
        self.peers =
            links.into_iter().map(|(rank, link)| (rank as usize, Peer { link, early: HashMap::new() })).collect();
        Ok(())
    }

    /// The coordinator's next packet.
    pub fn next_request(&mut self) -> Result<Packet> {
        let started = Instant::now();
        let packet = self.transport.runtime.block_on(self.watchdog.waiting(self.coordinator.receive()));
        self.waited += started.elapsed();
        packet
    }
}

/// Waits for `work`, unless the coordinator ends the generation first.
async fn while_linked<T>(coordinator: &mut Link, work: impl Future<Output = Result<T>>) -> Result<T> {
    select! {
        biased;
        result = work => result,
        error = coordinator.ended() => Err(error),
    }
}

impl Peer {
    async fn receive(&mut self, wanted: u32) -> Result<Packet> {
        loop {
            if let Some(packet) = self.early.get_mut(&wanted).and_then(VecDeque::pop_front) {
                return Ok(packet);
            }
            let packet = self.link.receive().await?;
            let Body::Part(Part { tag }) = packet.body else {
                return Err(Error::unexpected("a message that is no part"));
            };
            self.early.entry(tag).or_default().push_back(packet);
        }
    }
}

impl Links for Mesh<'_> {
    fn send(&mut self, rank: usize, tag: u32, tensor: &Tensor) {
        // Without a link, the next `receive` says so.
        if let Some(peer) = self.peers.get(&rank) {
            peer.link.send(Packet::new(&self.stamp, Body::Part(Part { tag }), only(tensor.shallow_clone())));
        }
    }

    fn receive(&mut self, rank: usize, tag: u32) -> Result<Tensor> {
        let started = Instant::now();
        let peer = self.peers.get_mut(&rank).ok_or_else(|| Error::unexpected("a layout with an unknown worker"))?;
        let packet =
            self.transport.runtime.block_on(self.watchdog.waiting(while_linked(self.coordinator, peer.receive(tag))));
        self.waited += started.elapsed();
        take_only(packet?.stamped(&self.stamp)?.tensors)
    }
}
