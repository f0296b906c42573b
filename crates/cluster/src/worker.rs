//! A worker: it joins the coordinator, answers for one shard, and joins again whenever a generation ends.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    thread::sleep,
    time::{Duration, Instant},
};

use metrics::histogram;
use polyome_cohort::ViewSource;
use polyome_mae::{Error, Identity, Place, Reply, Request, Result, Shard, Streaming};
use tch::Device;
use tokio::{sync::mpsc, time::timeout};

use crate::{
    ClusterSettings, Credentials, handshake,
    link::Link,
    messages::{pack_reply, unpack_request},
    packet::{Packet, Stamp},
    proto::{Empty, Hello, message::Body},
    replicas::Group,
    set_ready, shutdown,
    transport::{Arrival, Transport},
};

const RETRY: Duration = Duration::from_millis(100);

pub struct Worker {
    /// `HOST:PORT`.
    pub coordinator: String,
    /// Where to listen for the other replicas. By default a free port, on loopback if the coordinator is.
    pub listen: Option<SocketAddr>,
    pub rank: usize,
    /// Every view of the study, in order of name.
    pub views: Vec<ViewSource>,
    pub settings: Identity,
    pub device: Device,
    pub streaming: Streaming,
}

/// What a worker keeps from one generation to the next.
struct Member<'a> {
    worker: &'a Worker,
    transport: &'a Transport,
    hello: Hello,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
    /// With the number of replicas that it was made for.
    shard: Option<(usize, Shard)>,
}

impl Worker {
    /// Returns when the run is complete, cannot go on, or has had no coordinator for too long.
    pub fn run(&self, settings: ClusterSettings, credentials: Credentials) -> Result<()> {
        let transport = Transport::new(settings, credentials)?;
        let address = patiently(&settings, || self.listen.map_or_else(|| self.default_address(), Ok))?;
        let bound = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            bound.map_err(|error| Error::Input(format!("cannot listen on {address}: {error}")))?;
        let hello = handshake::hello(self.rank, &self.settings, address.to_string());
        let arrivals = transport.listen(listener)?;
        let mut member = Member { worker: self, transport: &transport, hello, arrivals, shard: None };
        loop {
            let join = || {
                transport.runtime.block_on(transport.connect(
                    &self.coordinator,
                    "the coordinator",
                    0,
                    member.hello.clone(),
                ))
            };
            let mut link = patiently(&settings, join)?;
            let ended = member.serve(&mut link);
            set_ready(false);
            shutdown::hold(false);
            match ended {
                Err(Error::Lost(reason)) => tracing::info!("{reason}; joining again"),
                ended => {
                    acknowledge(&transport, link);
                    return ended;
                }
            }
        }
    }

    fn default_address(&self) -> Result<SocketAddr> {
        let found = self.coordinator.to_socket_addrs().map(|mut found| found.next());
        let ip: IpAddr =
            match found.map_err(|error| Error::Lost(format!("cannot find {}: {error}", self.coordinator)))? {
                // A name such as localhost may be reached over either family, and IPv4 is the usual one.
                Some(address) if address.ip().is_loopback() && self.coordinator.starts_with('[') => {
                    Ipv6Addr::LOCALHOST.into()
                }
                Some(address) if address.ip().is_loopback() => Ipv4Addr::LOCALHOST.into(),
                Some(SocketAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
                _ => Ipv4Addr::UNSPECIFIED.into(),
            };
        Ok(SocketAddr::new(ip, 0))
    }
}

/// Says that the end of the run has been heard, and stays until that has arrived.
fn acknowledge(transport: &Transport, mut link: Link) {
    link.send(Packet::bare(&Stamp::default(), Body::Finished(Empty {})));
    let closed = async { while !matches!(link.receive().await, Err(Error::Lost(_))) {} };
    let _ = transport.runtime.block_on(async { timeout(transport.settings.timeout(), closed).await });
}

/// Tries again while the coordinator may yet come.
fn patiently<T>(settings: &ClusterSettings, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    let mut reported = false;
    loop {
        match attempt() {
            Err(Error::Lost(reason)) if started.elapsed() >= settings.patience() => {
                return Err(Error::Lost(format!("gave up after {:.0?}: {reason}", settings.patience())));
            }
            Err(Error::Lost(reason)) if !std::mem::replace(&mut reported, true) => tracing::info!("{reason}; waiting"),
            Err(Error::Lost(_)) => sleep(RETRY),
            result => return result,
        }
    }
}

impl Member<'_> {
    /// Serves one generation. Returns `Ok` when the whole run is complete.
    fn serve(&mut self, link: &mut Link) -> Result<()> {
        let Worker { rank, views, device, streaming, .. } = self.worker;
        let runtime = &self.transport.runtime;
        let first = runtime.block_on(link.receive())?;
        let replica = rank / views.len();
        let addresses = match first.body {
            Body::Welcome(welcome) if replica < welcome.replicas.len() => welcome.replicas,
            Body::Finished(_) => return Ok(()),
            _ => return Err(Error::unexpected("no welcome")),
        };
        let replicas = addresses.len();
        self.shard.take_if(|(made_for, _)| *made_for != replicas);
        let new_shard = || {
            (replicas, Shard::new(views[rank % views.len()].clone(), Place { replica, replicas }, *device, *streaming))
        };
        let (_, shard) = self.shard.get_or_insert_with(new_shard);

        let mut group = Group::new(link, first.stamp, runtime, replica);
        let mut reply =
            group.link_up(&addresses, &self.hello, self.transport, &mut self.arrivals).map(|()| Reply::Done);
        loop {
            let answer = match reply {
                Ok(reply) => pack_reply(reply, &group.stamp),
                Err(error) => Packet::failure(&group.stamp, &error),
            };
            group.coordinator.send(Packet { leaving: shutdown::is_requested(), ..answer });
            let started = Instant::now();
            if shard.work_ahead() {
                histogram!("polyome_worker_seconds", "phase" => "ahead").record(started.elapsed());
            }
            let packet = runtime.block_on(group.coordinator.receive())?;
            if let Body::Finished(_) = packet.body {
                return Ok(());
            }
            if packet.stamp.generation != group.stamp.generation {
                return Err(Error::unexpected("a request from another generation"));
            }
            group.stamp = packet.stamp.clone();
            reply = unpack_request(packet).and_then(|request| answer_request(shard, request, &mut group));
        }
    }
}

fn answer_request(shard: &mut Shard, request: Request, group: &mut Group) -> Result<Reply> {
    if !matches!(request, Request::Embed(_) | Request::Step { .. }) {
        return shard.answer(request, group);
    }
    // From the first step on, there is work to save before stopping.
    shutdown::hold(true);
    set_ready(true);
    let started = Instant::now();
    let reply = shard.answer(request, group);
    histogram!("polyome_worker_seconds", "phase" => "step").record(started.elapsed());
    reply
}
