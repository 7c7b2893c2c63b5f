//! A UDP socket that only sends and receives.

use std::fmt;
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

/// quinn's own socket needs options that Wine, and so Proton, does not have. This one needs none.
/// It tells quinn that packets may be fragmented, which keeps them at 1,200 bytes.
#[derive(Debug)]
pub(super) struct PlainSocket(UdpSocket);

impl PlainSocket {
    pub(super) fn new(socket: std::net::UdpSocket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        UdpSocket::from_std(socket).map(Self)
    }
}

impl AsyncUdpSocket for PlainSocket {
    fn poll_recv(
        &self,
        context: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(&mut buffers[0]);
        let addr = ready!(self.0.poll_recv_from(context, &mut buffer))?;
        let len = buffer.filled().len();
        meta[0] = RecvMeta { addr, len, stride: len, ecn: None, dst_ip: None };
        Poll::Ready(Ok(1))
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(Poller { socket: self, waiting: None })
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        match self.0.try_send_to(transmit.contents, transmit.destination) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Err(error),
            // quinn would give the connection up, where it only has to treat the packet as lost.
            Err(error) => tracing::debug!("a packet was not sent: {error}"),
            Ok(_) => {}
        }
        Ok(())
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    /// quinn sizes its buffer by this. Windows reports a datagram that does not fit as an error,
    /// and a stranger must not be able to cause a run of errors, so the largest must fit.
    fn max_receive_segments(&self) -> usize {
        64
    }
}

/// Each connection waits by itself, since `UdpSocket::poll_send_ready` wakes only its last caller.
struct Poller {
    socket: Arc<PlainSocket>,
    waiting: Option<Pin<Box<dyn Future<Output = io::Result<()>> + Send + Sync>>>,
}

impl UdpPoller for Poller {
    fn poll_writable(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { socket, waiting } = self.get_mut();
        let writable = waiting.get_or_insert_with(|| {
            let socket = socket.clone();
            Box::pin(async move { socket.0.writable().await })
        });
        let outcome = ready!(writable.as_mut().poll(context));
        *waiting = None;
        Poll::Ready(outcome)
    }
}

impl fmt::Debug for Poller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Poller").finish_non_exhaustive()
    }
}
