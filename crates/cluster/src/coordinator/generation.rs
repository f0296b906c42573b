//! One complete set of workers, as the training loop's shards.

use std::{
    net::SocketAddr,
    time::{Duration, Instant, SystemTime},
};

use futures_util::future::try_join_all;
use metrics::histogram;
use polyome_mae::{Error, Reply, Request, Result, Shards};
use tokio::runtime::Runtime;

use crate::{
    Roster,
    link::Link,
    messages::{pack_request, unpack_reply},
    packet::{Packet, Stamp},
    proto::{Welcome, message::Body},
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

    /// Tells each worker where the other replicas of its view are.
    pub(super) fn welcome(&mut self, arrivals: Vec<Arrival>) -> Result<()> {
        let views = self.roster.views.len();
        for (rank, recipient) in arrivals.iter().enumerate() {
            let address = |replica: &Arrival| {
                let mut address: SocketAddr = replica.hello.listens_on.parse().ok()?;
                if address.ip().is_unspecified() {
                    let (theirs, _) = replica.link.addresses?;
                    let (_, ours) = recipient.link.addresses?;
                    // A worker that came over loopback is on this machine, wherever the recipient finds that.
                    address.set_ip(if theirs.is_loopback() { ours } else { theirs });
                }
                Some(address.to_string())
            };
            let replicas = arrivals[rank % views..].iter().step_by(views).map(address).collect::<Option<_>>();
            let replicas = replicas.ok_or_else(|| Error::Lost("a worker's address is unknown".into()))?;
            recipient.link.send(Packet::bare(&self.stamp, Body::Welcome(Welcome { replicas })));
        }
        self.links.extend(arrivals.into_iter().map(|arrival| arrival.link));
        self.replies(self.links.len()).map(drop)
    }

    /// From the first `count` ranks, each with its delay. Fails as soon as any link does.
    fn replies(&mut self, count: usize) -> Result<Vec<(Reply, Duration)>> {
        let started = Instant::now();
        let receive =
            self.links[..count].iter_mut().map(async |link| Ok::<_, Error>((link.receive().await?, started.elapsed())));
        let packets = self.runtime.block_on(try_join_all(receive))?;
        self.leaving = self.leaving.or(packets.iter().position(|(packet, _)| packet.leaving));
        packets.into_iter().map(|(packet, delay)| Ok((unpack_reply(packet.stamped(&self.stamp)?)?, delay))).collect()
    }
}

impl Shards for Generation<'_> {
    fn replicas(&self) -> usize {
        self.roster.replicas
    }

    fn call(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>> {
        let count = requests.len();
        let is_step = matches!(requests[0], Request::Embed { .. } | Request::Step { .. });
        for (link, request) in self.links.iter().zip(requests) {
            link.send(pack_request(request, &mut self.stamp));
        }
        let (replies, delays): (Vec<_>, Vec<_>) = self.replies(count)?.into_iter().unzip();
        for (index, view) in self.roster.views.iter().enumerate().filter(|_| is_step) {
            let slowest = delays[index..].iter().step_by(self.roster.views.len()).max().copied().unwrap_or_default();
            histogram!("polyome_view_wait_seconds", "view" => view.clone()).record(slowest);
        }
        Ok(replies)
    }

    fn leaving(&self) -> Option<String> {
        self.leaving.map(|rank| format!("{} was told to stop", self.roster.describe(rank)))
    }
}
