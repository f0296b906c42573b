//! One stream between two processes, carrying packets both ways.

use std::net::IpAddr;

use metrics::counter;
use polyome_mae::{Error, Result};
use prost::Message;
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
};
use tonic::Streaming;

use crate::{
    packet::Packet,
    proto::{Frame, message::Body},
};

/// More than a step sends on one link before any is taken.
const WAITING_PACKETS: usize = 64;

/// Dropping a link closes it.
pub struct Link {
    /// Who is at the other end, for messages.
    pub peer: String,
    /// The other end's address and ours, on a link that we accepted.
    pub addresses: Option<(IpAddr, IpAddr)>,
    outgoing: mpsc::UnboundedSender<Frame>,
    incoming: mpsc::Receiver<Result<Packet>>,
    /// What [`Self::ended`] has seen, and left to be received.
    next: Option<Result<Packet>>,
    reader: JoinHandle<()>,
    /// Its sender goes when the reader does.
    reading: watch::Receiver<()>,
}

impl Link {
    /// Frames are read in the background, so that a sender never waits for our computation.
    pub fn new(peer: String, outgoing: mpsc::UnboundedSender<Frame>, mut frames: Streaming<Frame>) -> Self {
        let (packets, incoming) = mpsc::channel(WAITING_PACKETS);
        let (is_reading, reading) = watch::channel(());
        let reader = tokio::spawn(async move {
            let _is_reading = is_reading;
            loop {
                let packet = Packet::read(&mut frames).await;
                let is_last = packet.is_err();
                if packets.send(packet).await.is_err() || is_last {
                    return;
                }
            }
        });
        Self { peer, addresses: None, outgoing, incoming, next: None, reader, reading }
    }

    /// Queues the packet. If the link is broken, the next [`Self::receive`] says so.
    pub fn send(&self, packet: Packet) {
        for frame in packet.into_frames() {
            counter!("polyome_sent_bytes_total").increment(frame.encoded_len() as u64);
            let _ = self.outgoing.send(frame);
        }
    }

    /// Safe to cancel. A failure that the peer reports is an error too.
    pub async fn receive(&mut self) -> Result<Packet> {
        self.receive_any().await?.unless_failure()
    }

    /// The same, but such a failure is a packet like any other.
    pub async fn receive_any(&mut self) -> Result<Packet> {
        if let Some(next) = self.next.take() {
            return next;
        }
        let packet = self.incoming.recv().await.unwrap_or_else(|| Err(Error::Lost("the link is closed".into())));
        packet.map_err(|error| Error::Lost(format!("lost {}: {error}", self.peer)))
    }

    /// Waits for the link to end, or for the peer to say that the run has. Whatever comes can still be received.
    pub async fn ended(&mut self) -> Error {
        let next = self.receive_any().await;
        match self.next.insert(next) {
            Ok(Packet { body: Body::Failure(_) | Body::Finished(_), .. }) => Error::Lost("the run has ended".into()),
            Ok(_) => {
                let _ = self.reading.changed().await;
                Error::Lost(format!("lost {}", self.peer))
            }
            Err(error) => Error::Lost(error.to_string()),
        }
    }

    /// Waits for the link to end, when the peer has no reason to speak.
    pub async fn broken(&mut self) -> Error {
        self.receive().await.map_or_else(|error| error, |_| Error::unexpected("a message out of turn"))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.reader.abort();
    }
}

/// The innermost cause, which is the informative one in tonic's errors.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
