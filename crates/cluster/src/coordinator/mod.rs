//! The coordinator's side: it gathers a worker for every rank, and lets them go at the end.

mod generation;
mod lobby;

use std::{
    collections::HashSet,
    net::TcpListener,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use itertools::Itertools;
use metrics::gauge;
use polyome_mae::{Error, Result};
use tokio::time::timeout;

use crate::{
    ClusterSettings, Credentials, Roster,
    link::Link,
    packet::{Packet, Stamp},
    proto::{Empty, message::Body},
    transport::{Arrival, Transport},
};
pub use generation::Generation;
use lobby::Lobby;

/// Workers that are only starting are not worth a message.
const QUIET: Duration = Duration::from_secs(5);

pub struct Coordinator {
    roster: Roster,
    lobby: Arc<Lobby>,
    /// The current generation's, by rank.
    links: Vec<Link>,
    transport: Transport,
}

impl Coordinator {
    pub fn start(
        listener: TcpListener,
        roster: Roster,
        settings: ClusterSettings,
        credentials: Credentials,
    ) -> Result<Self> {
        let (transport, lobby) = (Transport::new(settings, credentials)?, Arc::new(Lobby::default()));
        transport.runtime.spawn(lobby.clone().admit(transport.listen(listener)?, roster.clone()));
        Ok(Self { roster, lobby, links: Vec::new(), transport })
    }

    /// Ends the current generation, which makes its workers join again, and waits until every rank is here.
    fn assemble(&mut self) -> Result<Vec<Arrival>> {
        self.links.clear();
        let (settings, started) = (self.transport.settings, Instant::now());
        let mut report_after = QUIET.min(settings.timeout());
        loop {
            let taken = self.lobby.take(self.roster.size());
            gauge!("polyome_missing_workers").set(taken.as_ref().map_or_else(Vec::len, |_| 0) as f64);
            let missing = match taken {
                Ok(arrivals) => return Ok(arrivals),
                Err(ranks) => ranks.into_iter().map(|rank| self.roster.describe(rank)).join(", "),
            };
            if started.elapsed() >= settings.patience() {
                return Err(Error::Lost(format!("gave up after {:.0?} of waiting for {missing}", settings.patience())));
            }
            if started.elapsed() >= report_after {
                tracing::info!("waiting for {missing}");
                report_after += settings.timeout();
            }
            self.await_arrival(report_after.min(settings.patience()).saturating_sub(started.elapsed()));
        }
    }

    /// Runs `work` on one generation after another, for as long as it loses a worker and `retry` agrees.
    pub fn run<T>(
        &mut self,
        mut work: impl FnMut(&mut Generation) -> Result<T>,
        mut retry: impl FnMut() -> bool,
    ) -> Result<T> {
        loop {
            let arrivals = self.assemble()?;
            let mut generation = Generation::new(&self.transport.runtime, &self.roster, &mut self.links);
            match generation.welcome(arrivals).and_then(|()| work(&mut generation)) {
                // A worker that leaves on request has not failed.
                Err(Error::Lost(reason)) if polyome_mae::Shards::leaving(&generation).is_some() || retry() => {
                    tracing::warn!("{reason}; the run will go on from its last checkpoint");
                    metrics::counter!("polyome_recoveries_total").increment(1);
                    crate::shutdown::hold(false);
                }
                Err(Error::Lost(reason)) => {
                    return Err(Error::Lost(format!(
                        "{reason}. That is more failures in a row than cluster.restarts allows"
                    )));
                }
                result => return result,
            }
        }
    }

    /// Tells the workers that the run is over, or why it cannot go on. Ranks that are away get one timeout to hear it.
    pub fn dismiss(mut self, failure: Option<&Error>) {
        let (stamp, deadline) = (Stamp::default(), Instant::now() + self.transport.settings.timeout());
        let farewell =
            || failure.map_or(Packet::bare(&stamp, Body::Finished(Empty {})), |error| Packet::failure(&stamp, error));
        let mut told: HashSet<_> = (0..self.links.len() as u32).collect();
        self.links.iter().for_each(|link| link.send(farewell()));
        loop {
            for Arrival { hello, link, .. } in self.lobby.take_all() {
                told.insert(hello.rank);
                link.send(farewell());
                self.links.push(link);
            }
            if told.len() == self.roster.size() || Instant::now() >= deadline {
                break;
            }
            self.await_arrival(deadline.saturating_duration_since(Instant::now()));
        }
        // A worker closes its link once it has heard, perhaps after answering a request.
        let closed = self.links.iter_mut().map(async |link| while link.receive().await.is_ok() {});
        let _ = self.transport.runtime.block_on(async { timeout(QUIET, join_all(closed)).await });
    }

    fn await_arrival(&self, at_most: Duration) {
        let _ = self.transport.runtime.block_on(async { timeout(at_most, self.lobby.arrived.notified()).await });
    }
}
