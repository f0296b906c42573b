//! One complete set of workers, as the training loop's shards.

use std::{
    net::SocketAddr,
    time::{Duration, Instant, SystemTime},
};

use futures_util::future::try_join_all;
use itertools::Itertools;
use metrics::histogram;
use polyome_mae::{Error, Reply, Request, Result, ShardId, Shards, Workers};
use tokio::runtime::Runtime;

use crate::{
    Roster,
    link::Link,
    messages::{pack_request, unpack_reply},
    packet::{Packet, Stamp},
    proto::{Envelope, Welcome, message::Body},
    transport::Arrival,
};

pub struct Generation<'a> {
    runtime: &'a Runtime,
    roster: &'a Roster,
    links: &'a mut Vec<Link>,
    stamp: Stamp,
    leaving: Option<usize>,
}

impl<'a> Generation<'a> {
    pub(super) fn new(runtime: &'a Runtime, roster: &'a Roster, links: &'a mut Vec<Link>) -> Self {
        // From the clock, so that a restarted coordinator does not reuse a number.
        let generation = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        Self { runtime, roster, links, stamp: Stamp { generation, ..Stamp::default() }, leaving: None }
    }

    /// Tells each worker where its peers are.
    pub(super) fn welcome(&mut self, arrivals: Vec<Arrival>) -> Result<()> {
        for (rank, recipient) in arrivals.iter().enumerate() {
            let address = |peer: usize| {
                let mut address: SocketAddr = arrivals[peer].hello.listens_on.parse().ok()?;
                if address.ip().is_unspecified() {
                    let (theirs, _) = arrivals[peer].link.addresses?;
                    let (_, ours) = recipient.link.addresses?;
                    // A worker that came over loopback is on this machine, wherever the recipient finds that.
                    address.set_ip(if theirs.is_loopback() { ours } else { theirs });
                }
                Some((peer as u32, address.to_string()))
            };
            let peers = self.roster.peers_of(rank).map(address).collect::<Option<_>>();
            let peers = peers.ok_or_else(|| Error::Lost("a worker's address is unknown".into()))?;
            recipient.link.send(Packet::bare(&self.stamp, Body::Welcome(Welcome { peers })));
        }
        self.links.extend(arrivals.into_iter().map(|arrival| arrival.link));
        self.answers(&vec![1; self.links.len()]).map(drop)
    }

    /// So many packets from each rank, and when they had come. Fails as soon as any link does.
    fn answers(&mut self, counts: &[usize]) -> Result<Vec<(Vec<Packet>, Duration)>> {
        let started = Instant::now();
        let receive = async |(link, &count): (&mut Link, &usize)| {
            let mut packets = Vec::new();
            while packets.len() < count {
                packets.push(link.receive().await?.stamped(&self.stamp)?);
            }
            Ok::<_, Error>((packets, started.elapsed()))
        };
        let answers = self.runtime.block_on(try_join_all(self.links.iter_mut().zip(counts).map(receive)))?;
        let is_leaving = |(packets, _): &(Vec<Packet>, _)| packets.iter().any(|packet| packet.envelope.leaving);
        self.leaving = self.leaving.or(answers.iter().position(is_leaving));
        Ok(answers)
    }

    fn record_step(&self, ids: &[ShardId], answers: &[(Vec<Packet>, Duration)]) {
        for (view, shards) in &ids.iter().chunk_by(|id| id.view) {
            let slowest = shards.map(|id| answers[id.rank].1).max().unwrap_or_default();
            histogram!("polyome_view_wait_seconds", "view" => self.roster.views[view].clone()).record(slowest);
        }
        for (rank, packet) in answers.iter().enumerate().filter_map(|(rank, answer)| Some((rank, answer.0.first()?))) {
            histogram!("polyome_busy_seconds", "worker" => rank.to_string()).record(packet.envelope.busy_seconds);
        }
    }
}

impl Shards for Generation<'_> {
    fn workers(&self) -> Workers {
        self.roster.workers
    }

    fn call(&mut self, requests: Vec<(ShardId, Request)>) -> Result<Vec<Reply>> {
        let is_step = matches!(requests[0].1, Request::Step { .. });
        let ids = requests.iter().map(|(id, _)| *id).collect_vec();
        let mut counts = vec![0; self.links.len()];
        ids.iter().for_each(|id| counts[id.rank] += 1);
        let mut unsent = counts.clone();
        for (ShardId { rank, view }, request) in requests {
            unsent[rank] -= 1;
            let envelope = Envelope { view: view as u32, has_more: unsent[rank] > 0, ..Envelope::default() };
            self.links[rank].send(Packet { envelope, ..pack_request(request, &mut self.stamp) });
        }
        let answers = self.answers(&counts)?;
        if is_step {
            self.record_step(&ids, &answers);
        }
        let mut packets = answers.into_iter().map(|(packets, _)| packets.into_iter()).collect_vec();
        ids.iter().map(|id| unpack_reply(packets[id.rank].next().expect("each request has had its answer"))).collect()
    }

    fn leaving(&self) -> Option<String> {
        self.leaving.map(|rank| format!("{} was told to stop", self.roster.describe(rank)))
    }
}
