//! Workers that have been admitted and wait for a generation.
//!
//! A scheduler can run one rank twice. The newer is taken, and the other stays here as a spare, so it never
//! takes part in a step.

use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::FutureExt;
use polyome_mae::Error;
use tokio::sync::{Notify, mpsc};

use crate::{
    Roster,
    packet::{Packet, Stamp},
    transport::Arrival,
};

#[derive(Default)]
pub struct Lobby {
    waiting: Mutex<Vec<Arrival>>,
    pub arrived: Notify,
}

impl Lobby {
    /// Runs beside the training, so that a worker that does not belong learns it at once.
    pub async fn admit(self: Arc<Self>, mut arrivals: mpsc::UnboundedReceiver<Arrival>, roster: Roster) {
        while let Some(mut arrival) = arrivals.recv().await {
            let rank = arrival.hello.rank as usize;
            if let Some(reason) = roster.refusal(&arrival.hello) {
                let refusal = Error::Input(format!("worker {rank} was refused: {reason}"));
                tracing::warn!("{refusal}");
                arrival.link.send(Packet::failure(&Stamp::default(), &refusal));
                tokio::spawn(async move { arrival.link.broken().await });
            } else {
                arrival.link.peer = roster.describe(rank);
                self.alive().push(arrival);
                self.arrived.notify_one();
            }
        }
    }

    /// One worker for each rank, or else the ranks that are missing.
    pub fn take(&self, size: usize) -> Result<Vec<Arrival>, Vec<usize>> {
        let mut waiting = self.alive();
        let newest =
            |waiting: &[Arrival], rank| waiting.iter().rposition(|arrival| arrival.hello.rank as usize == rank);
        let missing: Vec<_> = (0..size).filter(|&rank| newest(&waiting, rank).is_none()).collect();
        if !missing.is_empty() {
            return Err(missing);
        }
        Ok((0..size).filter_map(|rank| newest(&waiting, rank).map(|index| waiting.remove(index))).collect())
    }

    pub fn take_all(&self) -> Vec<Arrival> {
        std::mem::take(&mut self.alive())
    }

    fn alive(&self) -> MutexGuard<'_, Vec<Arrival>> {
        let mut waiting = self.waiting.lock().expect("no holder panics");
        waiting.retain_mut(|arrival| arrival.link.broken().now_or_never().is_none());
        waiting
    }
}
