//! The sum of a tensor over a view's replicas, worker to worker.
//!
//! Each replica adds up one slice, in order of replica, and sends the result to the others. All then hold the
//! same bits, and each sends less than twice the tensor however many they are.

use futures_util::future::try_join_all;
use metrics::histogram;
use polyome_mae::{Error, Peers, Result};
use tch::Tensor;
use tokio::{runtime::Runtime, select, sync::mpsc, time::timeout};

use crate::{
    link::Link,
    packet::{Packet, Stamp, only, take_only},
    proto::{Empty, Hello, message::Body},
    transport::{Arrival, Transport},
};

/// A worker's links within one generation.
pub struct Group<'a> {
    pub coordinator: &'a mut Link,
    /// Of the request being answered.
    pub stamp: Stamp,
    runtime: &'a Runtime,
    replica: usize,
    /// The other replicas, in order.
    others: Vec<Link>,
}

impl<'a> Group<'a> {
    pub fn new(coordinator: &'a mut Link, stamp: Stamp, runtime: &'a Runtime, replica: usize) -> Self {
        Self { coordinator, stamp, runtime, replica, others: Vec::new() }
    }

    /// Opens a link to each lower replica, and accepts one from each higher.
    pub fn link_up(
        &mut self,
        addresses: &[String],
        hello: &Hello,
        transport: &Transport,
        arrivals: &mut mpsc::UnboundedReceiver<Arrival>,
    ) -> Result<()> {
        let replica = self.replica;
        let generation = self.stamp.generation;
        let link_up = async {
            let mut others = Vec::new();
            for (lower, address) in addresses[..replica].iter().enumerate() {
                others.push(transport.connect(address, &format!("replica {lower}"), generation, hello.clone()).await?);
            }
            let mut higher = Vec::new();
            while replica + 1 + higher.len() < addresses.len() {
                let arrival = arrivals.recv().await.ok_or_else(|| Error::Lost("the listener has closed".into()))?;
                higher.extend(Some(arrival).filter(|arrival| arrival.generation == generation));
            }
            higher.sort_by_key(|arrival| arrival.hello.rank);
            for (number, Arrival { mut link, .. }) in (replica + 1..).zip(higher) {
                link.peer = format!("replica {number}");
                others.push(link);
            }
            Ok(others)
        };
        let late = || Error::Lost(format!("replicas at {addresses:?} did not reach one another in time"));
        let in_time = async { timeout(transport.settings.timeout(), link_up).await.unwrap_or_else(|_| Err(late())) };
        self.others = while_linked(self.runtime, self.coordinator, in_time)?;
        Ok(())
    }

    /// Sends each other replica its part, and returns theirs, which must be shaped like `expected`.
    fn exchange<'t>(
        &mut self,
        parts: impl Iterator<Item = &'t Tensor>,
        expected: impl Iterator<Item = &'t Tensor>,
    ) -> Result<Vec<Tensor>> {
        for (link, part) in self.others.iter().zip(parts) {
            link.send(Packet::new(&self.stamp, Body::Tensor(Empty {}), only(part.shallow_clone())));
        }
        let packets =
            while_linked(self.runtime, self.coordinator, try_join_all(self.others.iter_mut().map(Link::receive)))?;
        let unpack = |(packet, like): (Packet, &Tensor)| {
            let part = take_only(packet.stamped(&self.stamp)?.tensors)?;
            let fits = part.size() == like.size() && part.kind() == like.kind();
            if fits { Ok(part.to_device(like.device())) } else { Err(Error::unexpected("a slice of the wrong size")) }
        };
        packets.into_iter().zip(expected).map(unpack).collect()
    }
}

/// Waits for `work`, unless the coordinator ends the generation first.
fn while_linked<T>(runtime: &Runtime, coordinator: &mut Link, work: impl Future<Output = Result<T>>) -> Result<T> {
    runtime.block_on(async {
        select! {
            result = work => result,
            error = coordinator.broken() => Err(error),
        }
    })
}

impl Peers for Group<'_> {
    fn all_reduce(&mut self, tensor: &mut Tensor) -> Result<()> {
        if self.others.is_empty() {
            return Ok(());
        }
        let started = std::time::Instant::now();
        let mut theirs = tensor.view(-1).tensor_split(self.others.len() as i64 + 1, 0);
        let mut ours = theirs.remove(self.replica);
        let mut parts = self.exchange(theirs.iter(), std::iter::repeat(&ours))?;
        parts.insert(self.replica, ours.shallow_clone());
        let total = parts.into_iter().reduce(|mut total, part| total.g_add_(&part));
        total.inspect(|total| ours.copy_(total));

        let totals = self.exchange(std::iter::repeat(&ours), theirs.iter())?;
        theirs.iter_mut().zip(totals).for_each(|(slice, total)| slice.copy_(&total));
        histogram!("polyome_replica_sum_seconds").record(started.elapsed());
        Ok(())
    }
}
