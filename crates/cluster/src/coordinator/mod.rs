//! The coordinator's side: it gathers a worker for every rank, and lets them go at the end.

mod generation;
mod lobby;

use std::{
    collections::HashSet,
    net::TcpListener,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use itertools::Itertools;
use metrics::gauge;
use polyome_mae::{Error, Result};
use tokio::{select, time::timeout};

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
/// A worker that is cut off takes one timeout to notice, and a first try to join again can take another.
const FAREWELL_TIMEOUTS: u32 = 4;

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
        let transport = Transport::new(settings, credentials)?;
        let lobby = Arc::new(Lobby::default());
        transport.runtime.spawn(lobby.clone().admit(transport.listen(listener)?, roster.clone()));
        Ok(Self { roster, lobby, links: Vec::new(), transport })
    }

    /// Ends the current generation, which makes its workers join again, and waits until every rank is here.
    fn assemble(&mut self) -> Result<Vec<Arrival>> {
        self.links.clear();
        let settings = self.transport.settings;
        let started = Instant::now();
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
    /// `recovery` says for people what happens then.
    pub fn run<T>(
        &mut self,
        mut work: impl FnMut(&mut Generation) -> Result<T>,
        mut retry: impl FnMut() -> bool,
        recovery: &str,
    ) -> Result<T> {
        loop {
            let arrivals = self.assemble()?;
            let mut generation = Generation::new(&self.transport.runtime, &self.roster, &mut self.links);
            match generation.welcome(arrivals).and_then(|()| work(&mut generation)) {
                // A worker that leaves on request has not failed.
                Err(Error::Lost(reason)) if polyome_mae::Shards::leaving(&generation).is_some() || retry() => {
                    tracing::warn!("{reason}; {recovery}");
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

    /// Tells the workers that the run is over, or why it cannot go on. A rank that does not answer may have been cut off,
    /// and gets the time to notice that and join again.
    pub fn dismiss(self, failure: Option<&Error>) {
        let Self { roster, lobby, links, transport } = self;
        let stamp = Stamp::default();
        let farewell =
            || failure.map_or(Packet::bare(&stamp, Body::Finished(Empty {})), |error| Packet::failure(&stamp, error));
        let tell = async |rank: u32, mut link: Link| {
            link.send(farewell());
            loop {
                match link.receive_any().await {
                    Ok(Packet { body: Body::Finished(_), .. }) => return Some(rank),
                    // It was still answering a request, which the farewell may have ended.
                    Ok(_) => {}
                    Err(_) => return None,
                }
            }
        };
        let mut telling: FuturesUnordered<_> = (0..).zip(links).map(|(rank, link)| tell(rank, link)).collect();
        let until_all_have_heard = async {
            let mut heard = HashSet::new();
            while heard.len() < roster.size() {
                telling.extend(lobby.take_all().into_iter().map(|Arrival { hello, link, .. }| tell(hello.rank, link)));
                select! {
                    Some(rank) = telling.next() => heard.extend(rank),
                    () = lobby.arrived.notified() => {}
                }
            }
            // Spares.
            let _ = timeout(QUIET, telling.count()).await;
        };
        let wait = transport.settings.timeout() * if failure.is_some() { 1 } else { FAREWELL_TIMEOUTS };
        let _ = transport.runtime.block_on(async { timeout(wait, until_all_have_heard).await });
    }

    fn await_arrival(&self, at_most: Duration) {
        let _ = self.transport.runtime.block_on(async { timeout(at_most, self.lobby.arrived.notified()).await });
    }
}
