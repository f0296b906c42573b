//! A worker: it joins the coordinator, answers for its shards, and joins again whenever a generation ends.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    thread::sleep,
    time::{Duration, Instant},
};

use metrics::histogram;
use polyome_cohort::ViewSource;
use polyome_mae::{Error, Identity, NewMethod, Reply, Request, Result, ShardSet, Streaming};
use tch::Device;
use tokio::{sync::mpsc, time::timeout};

use crate::{
    ClusterSettings, Credentials, handshake,
    link::Link,
    mesh::Mesh,
    messages::{pack_reply, unpack_request},
    packet::{Packet, Stamp},
    proto::{Empty, Envelope, Hello, message::Body},
    set_ready, shutdown,
    transport::{Arrival, Transport},
    watchdog::Watchdog,
};

const RETRY: Duration = Duration::from_millis(100);

pub struct Worker {
    /// `HOST:PORT`.
    pub coordinator: String,
    /// Where to listen for the other workers. By default a free port, on loopback if the coordinator is.
    pub listen: Option<SocketAddr>,
    pub rank: usize,
    /// Every view of the study, in order of name.
    pub views: Vec<ViewSource>,
    pub settings: Identity,
    pub device: Device,
    pub streaming: Streaming,
    /// What it can do besides training.
    pub method: Option<NewMethod>,
}

/// What a worker keeps from one generation to the next.
struct Member<'a> {
    transport: &'a Transport,
    hello: Hello,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
    shards: ShardSet,
    watchdog: Watchdog,
}

impl Worker {
    /// Returns when the run is complete, cannot go on, or has had no coordinator for too long. If a step hangs, it
    /// ends the process, which is the one way to free its device and be replaced.
    pub fn run(&self, settings: ClusterSettings, credentials: Credentials) -> Result<()> {
        let transport = Transport::new(settings, credentials)?;
        let address = patiently(&settings, || self.listen.map_or_else(|| self.default_address(), Ok))?;
        let bound = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            bound.map_err(|error| Error::Input(format!("cannot listen on {address}: {error}")))?;
        let hello = handshake::hello(self.rank, &self.settings, address.to_string());
        let arrivals = transport.listen(listener)?;
        let mut shards = ShardSet::new(self.views.clone(), self.device, self.streaming);
        self.method.into_iter().for_each(|method| shards.add_method(method));
        let rank = self.rank;
        let watchdog = Watchdog::start(settings, move |silence| {
            tracing::error!("worker {rank} has been stuck in a step for {silence:.0?}, and exits to be replaced");
            signal_hook::low_level::exit(1);
        });
        let mut member = Member { transport: &transport, hello, arrivals, shards, watchdog };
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
            member.watchdog.rest(true);
            member.shards.end_fit();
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
        let first = self.transport.runtime.block_on(link.receive())?;
        let peers = match first.body {
            Body::Welcome(welcome) => welcome.peers,
            Body::Finished(_) => return Ok(()),
            _ => return Err(Error::unexpected("no welcome")),
        };
        let mut mesh = Mesh::new(link, first.stamp, self.transport, &self.watchdog);
        let mut replies = mesh.link_up(&peers, &self.hello, &mut self.arrivals).map(|()| vec![Reply::Done]);
        let mut busy = Duration::ZERO;
        loop {
            let (started, waited) = (Instant::now(), mesh.waited);
            let has_failed = replies.is_err();
            send_replies(replies, busy, &mesh);
            // After a failure the peers may never send their parts, and the coordinator ends the generation.
            match if has_failed { Ok(false) } else { self.shards.work_ahead(&mut mesh) } {
                Ok(true) => histogram!("polyome_worker_seconds", "phase" => "ahead").record(started.elapsed()),
                Ok(false) => {}
                Err(error) => send_replies(Err(error), busy, &mesh),
            }
            let Some(requests) = receive_requests(&mut mesh)? else { return Ok(()) };
            let is_update = matches!(requests[0], (_, Request::Step { .. }));
            replies = answer(&mut self.shards, requests, &mut mesh, &self.watchdog);
            busy = started.elapsed().saturating_sub(mesh.waited - waited);
            if is_update {
                self.watchdog.finish_step(busy);
            }
        }
    }
}

fn send_replies(replies: Result<Vec<Reply>>, busy: Duration, mesh: &Mesh) {
    let packets = match replies {
        Ok(replies) => replies.into_iter().map(|reply| pack_reply(reply, &mesh.stamp)).collect(),
        Err(error) => vec![Packet::failure(&mesh.stamp, &error)],
    };
    let envelope =
        Envelope { leaving: shutdown::is_requested(), busy_seconds: busy.as_secs_f64(), ..Envelope::default() };
    packets.into_iter().for_each(|packet| mesh.coordinator.send(Packet { envelope, ..packet }));
}

/// One for each of some views, or `None` at the end of the run.
fn receive_requests(mesh: &mut Mesh) -> Result<Option<Vec<(usize, Request)>>> {
    let mut requests = Vec::new();
    loop {
        let packet = mesh.next_request()?;
        if let Body::Finished(_) = packet.body {
            return Ok(None);
        }
        if packet.stamp.generation != mesh.stamp.generation {
            return Err(Error::unexpected("a request from another generation"));
        }
        mesh.stamp = packet.stamp.clone();
        let Envelope { view, has_more, .. } = packet.envelope;
        requests.push((view as usize, unpack_request(packet)?));
        if !has_more {
            return Ok(Some(requests));
        }
    }
}

fn answer(
    shards: &mut ShardSet,
    requests: Vec<(usize, Request)>,
    mesh: &mut Mesh,
    watchdog: &Watchdog,
) -> Result<Vec<Reply>> {
    match requests[0].1 {
        Request::Embed(_) | Request::Step { .. } => {}
        // Like a step, it is a pass over the weights, so the step's limit holds.
        Request::Snapshot => return shards.answer(requests, mesh),
        ref other => {
            watchdog.rest(matches!(other, Request::Begin { .. }));
            return shards.answer(requests, mesh);
        }
    }
    // From the first step on, there is work to save before stopping.
    shutdown::hold(true);
    set_ready(true);
    watchdog.begin_step();
    let started = Instant::now();
    let replies = shards.answer(requests, mesh);
    histogram!("polyome_worker_seconds", "phase" => "step").record(started.elapsed());
    replies
}
