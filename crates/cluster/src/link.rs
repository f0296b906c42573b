//! One stream between two processes, carrying packets both ways.

use std::net::IpAddr;

use metrics::counter;
use polyome_mae::{Error, Result};
use prost::Message;
use tokio::{sync::mpsc, task::JoinHandle};
use tonic::Streaming;

use crate::{packet::Packet, proto::Frame};

/// Dropping a link closes it.
pub struct Link {
    /// Who is at the other end, for messages.
    pub peer: String,
    /// The other end's address and ours, on a link that we accepted.
    pub addresses: Option<(IpAddr, IpAddr)>,
    outgoing: mpsc::UnboundedSender<Frame>,
    incoming: mpsc::Receiver<Result<Packet>>,
    reader: JoinHandle<()>,
}

impl Link {
    /// Frames are read in the background, so that a sender never waits for our computation.
    pub fn new(peer: String, outgoing: mpsc::UnboundedSender<Frame>, mut frames: Streaming<Frame>) -> Self {
        let (packets, incoming) = mpsc::channel(2);
        let reader = tokio::spawn(async move {
            loop {
                let packet = Packet::read(&mut frames).await;
                let is_last = packet.is_err();
                if packets.send(packet).await.is_err() || is_last {
                    return;
                }
            }
        });
        Self { peer, addresses: None, outgoing, incoming, reader }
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
        let packet = self.incoming.recv().await.unwrap_or_else(|| Err(Error::Lost("the link is closed".into())));
        packet.map_err(|error| Error::Lost(format!("lost {}: {error}", self.peer)))?.unless_failure()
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
