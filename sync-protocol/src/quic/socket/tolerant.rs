//! A UDP socket that outlasts an error.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};

use crate::limits::MAX_RECEIVE_ERRORS;

/// quinn's endpoint ends at the first error in receiving, but a system reports passing trouble that
/// way too, such as an ICMP message about one packet. This skips all but an unbroken run of errors.
#[derive(Debug)]
pub(super) struct TolerantSocket(pub(super) Arc<dyn AsyncUdpSocket>);

impl AsyncUdpSocket for TolerantSocket {
    fn poll_recv(
        &self,
        context: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        for _ in 0..MAX_RECEIVE_ERRORS {
            match self.0.poll_recv(context, buffers, meta) {
                Poll::Ready(Err(error)) => tracing::debug!("a packet was not received: {error}"),
                other => return other,
            }
        }
        let last = self.0.poll_recv(context, buffers, meta);
        if let Poll::Ready(Err(error)) = &last {
            tracing::error!("QUIC's socket fails again and again: {error}");
        }
        last
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.0.clone().create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        self.0.try_send(transmit)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.0.max_transmit_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.0.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.0.may_fragment()
    }
}
