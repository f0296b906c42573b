//! Opens and accepts links: gRPC over mutual TLS, with pings that find a silent peer.

use std::{convert::Infallible, net::TcpListener, pin::Pin, sync::Arc};

use futures_util::stream::unfold;
use polyome_mae::{Error, Result};
use tokio::{
    runtime::{Builder, Runtime},
    sync::mpsc,
    time::timeout,
};
use tokio_stream::{Stream, StreamExt, wrappers::UnboundedReceiverStream};
use tonic::{
    Request, Response, Streaming,
    transport::{Endpoint, Server},
};

use crate::{
    ClusterSettings, Credentials,
    door::{Door, Strangers},
    link::{Link, root_cause},
    packet::{CHUNK_BYTES, MESSAGE_BYTES, Packet, Stamp},
    proto::{Frame, Hello, link_client::LinkClient, link_server, message::Body},
};

/// Enough in flight to fill a fast link with a millisecond or two of delay.
const WINDOW_BYTES: u32 = 16 << 20;

pub struct Transport {
    /// One thread does all input and output, so pings are answered while the main thread computes.
    pub runtime: Runtime,
    pub settings: ClusterSettings,
    credentials: Credentials,
}

/// An accepted link, and how its peer introduced itself.
pub struct Arrival {
    pub generation: u64,
    pub hello: Hello,
    pub link: Link,
}

impl Transport {
    pub fn new(settings: ClusterSettings, credentials: Credentials) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(lost)?;
        Ok(Self { runtime, settings, credentials })
    }

    pub fn listen(&self, listener: TcpListener) -> Result<mpsc::UnboundedReceiver<Arrival>> {
        let _entered = self.runtime.enter();
        let door = Door::new(listener, true).map_err(lost)?;
        let (arrivals, receiver) = mpsc::unbounded_channel();
        let reception = Reception { arrivals, strangers: door.strangers.clone(), settings: self.settings };
        let service = link_server::LinkServer::new(reception);
        let incoming = unfold(door, async |door| Some((Ok::<_, Infallible>(door.next().await), door)));
        let (interval, wait) = self.settings.ping();
        let server = Server::builder()
            .tls_config(self.credentials.server().timeout(self.settings.timeout()))
            .map_err(lost)?
            .http2_keepalive_interval(Some(interval))
            .http2_keepalive_timeout(Some(wait))
            .max_frame_size(CHUNK_BYTES as u32)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .add_service(service.max_decoding_message_size(MESSAGE_BYTES));
        self.runtime.spawn(server.serve_with_incoming(incoming));
        Ok(receiver)
    }

    pub async fn connect(&self, address: &str, peer: &str, generation: u64, hello: Hello) -> Result<Link> {
        let (interval, wait) = self.settings.ping();
        let open = async {
            let endpoint = Endpoint::from_shared(format!("https://{address}"))?
                .tls_config(self.credentials.client())?
                .http2_keep_alive_interval(interval)
                .keep_alive_timeout(wait)
                .keep_alive_while_idle(true)
                .max_frame_size(CHUNK_BYTES as u32)
                .initial_stream_window_size(WINDOW_BYTES)
                .initial_connection_window_size(WINDOW_BYTES);
            let mut client = LinkClient::new(endpoint.connect().await?).max_decoding_message_size(MESSAGE_BYTES);
            let (outgoing, frames) = mpsc::unbounded_channel();
            let incoming = client.open(UnboundedReceiverStream::new(frames)).await?.into_inner();
            Ok::<_, Box<dyn std::error::Error>>(Link::new(peer.into(), outgoing, incoming))
        };
        let link = timeout(self.settings.timeout(), open).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
        let link = link.map_err(|error| {
            let cause = root_cause(&*error);
            if is_about_credentials(&*error) {
                Error::Input(format!("{peer} at {address} has other credentials ({cause}). Give every process one set"))
            } else {
                Error::Lost(format!("cannot reach {peer} at {address}: {cause}"))
            }
        })?;
        link.send(Packet::bare(&Stamp { generation, ..Stamp::default() }, Body::Hello(hello)));
        Ok(link)
    }
}

/// Whether we refused the peer's certificate. Both ends have one authority, so we find that before the peer can.
fn is_about_credentials(error: &(dyn std::error::Error + 'static)) -> bool {
    // An `io::Error` does not give the error that it wraps as its source.
    let causes = std::iter::successors(Some(error), |error| error.source());
    let mut wrapped = causes.filter_map(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref());
    wrapped.any(|cause| matches!(cause, rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented))
}

fn lost(error: impl std::error::Error + 'static) -> Error {
    Error::Lost(root_cause(&error))
}

struct Reception {
    arrivals: mpsc::UnboundedSender<Arrival>,
    strangers: Arc<Strangers>,
    settings: ClusterSettings,
}

#[tonic::async_trait]
impl link_server::Link for Reception {
    type OpenStream = Pin<Box<dyn Stream<Item = tonic::Result<Frame>> + Send>>;

    async fn open(&self, request: Request<Streaming<Frame>>) -> tonic::Result<Response<Self::OpenStream>> {
        let (outgoing, frames) = mpsc::unbounded_channel();
        let addresses = request.remote_addr().zip(request.local_addr());
        addresses.inspect(|&(theirs, _)| self.strangers.admit(theirs));
        let mut link = Link::new("a new peer".into(), outgoing, request.into_inner());
        link.addresses = addresses.map(|(theirs, ours)| (theirs.ip().to_canonical(), ours.ip().to_canonical()));
        let arrivals = self.arrivals.clone();
        let wait = self.settings.timeout();
        tokio::spawn(async move {
            if let Ok(Ok(Packet { stamp, body: Body::Hello(hello), .. })) = timeout(wait, link.receive()).await {
                let _ = arrivals.send(Arrival { generation: stamp.generation, hello, link });
            }
        });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(frames).map(Ok))))
    }
}
