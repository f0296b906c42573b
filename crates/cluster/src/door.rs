//! Accepts connections, and bounds those that have not shown that they belong. Otherwise anyone who can reach a port
//! could take all of the process's file descriptors, and so end the run.

use std::{
    collections::VecDeque,
    io,
    net::{Shutdown, SocketAddr},
    os::fd::AsFd,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    time::sleep,
};
use tonic::transport::server::{Connected, TcpConnectInfo};

/// Past this many strangers, the oldest is closed to make room, once it has had its time to introduce itself.
const MOST_STRANGERS: usize = 100;
const INTRODUCTION: Duration = Duration::from_millis(250);
const POLL: Duration = Duration::from_millis(5);
/// Between two log lines about refused connections.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Door {
    listener: TcpListener,
    pub strangers: Arc<Strangers>,
}

pub struct Strangers {
    /// The oldest first.
    waiting: Mutex<VecDeque<Stranger>>,
    /// When a refusal was last logged, and how many have not been since; `None` if strangers are welcome.
    log: Option<Mutex<(Option<Instant>, usize)>>,
}

struct Stranger {
    address: SocketAddr,
    since: Instant,
    /// A second handle, to close it by.
    socket: std::net::TcpStream,
}

/// An accepted connection.
pub struct Guest {
    stream: TcpStream,
    address: SocketAddr,
    strangers: Arc<Strangers>,
}

impl Door {
    /// Within a runtime. With `expects_credentials`, a connection that ends as a stranger is logged as refused.
    pub fn new(listener: std::net::TcpListener, expects_credentials: bool) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let strangers = Strangers { waiting: Mutex::default(), log: expects_credentials.then(Mutex::default) };
        Ok(Self { listener: TcpListener::from_std(listener)?, strangers: Arc::new(strangers) })
    }

    /// A failure to accept one connection does not close the door.
    pub async fn next(&self) -> Guest {
        loop {
            match self.try_next().await {
                Ok(guest) => return guest,
                Err(_) => sleep(POLL).await,
            }
        }
    }

    async fn try_next(&self) -> io::Result<Guest> {
        let (stream, address) = self.listener.accept().await?;
        // Without this, a round trip takes 40 ms.
        stream.set_nodelay(true)?;
        let socket = stream.as_fd().try_clone_to_owned()?.into();
        while !self.strangers.make_room() {
            sleep(POLL).await;
        }
        self.strangers.waiting().push_back(Stranger { address, since: Instant::now(), socket });
        Ok(Guest { stream, address, strangers: self.strangers.clone() })
    }
}

impl Strangers {
    /// The connection from this address has shown its credentials, and no longer counts.
    pub fn admit(&self, address: SocketAddr) {
        self.take(address);
    }

    fn take(&self, address: SocketAddr) -> Option<Stranger> {
        let mut waiting = self.waiting();
        waiting.iter().position(|stranger| stranger.address == address).and_then(|index| waiting.remove(index))
    }

    fn make_room(&self) -> bool {
        let mut waiting = self.waiting();
        if waiting.len() >= MOST_STRANGERS && waiting[0].since.elapsed() >= INTRODUCTION {
            let oldest = waiting.pop_front().expect("there are many");
            let _ = oldest.socket.shutdown(Shutdown::Both);
            self.note_refusal(oldest.address);
        }
        waiting.len() < MOST_STRANGERS
    }

    fn note_refusal(&self, address: SocketAddr) {
        let Some(log) = &self.log else { return };
        let (logged, unlogged) = &mut *log.lock().expect("no holder panics");
        if logged.is_some_and(|logged| logged.elapsed() < LOG_INTERVAL) {
            *unlogged += 1;
            return;
        }
        let others = if *unlogged > 0 { format!(", and {unlogged} others before it") } else { String::new() };
        tracing::warn!("refused a connection from {}, which did not show this run's credentials{others}", address.ip());
        (*logged, *unlogged) = (Some(Instant::now()), 0);
    }

    fn waiting(&self) -> MutexGuard<'_, VecDeque<Stranger>> {
        self.waiting.lock().expect("no holder panics")
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        if self.strangers.take(self.address).is_some() {
            self.strangers.note_refusal(self.address);
        }
    }
}

impl axum::serve::Listener for Door {
    type Io = Guest;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Guest, SocketAddr) {
        let guest = self.next().await;
        let address = guest.address;
        (guest, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Connected for Guest {
    type ConnectInfo = TcpConnectInfo;

    fn connect_info(&self) -> TcpConnectInfo {
        self.stream.connect_info()
    }
}

impl AsyncRead for Guest {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Guest {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
