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
/// way too, such as an ICMP message about one client. This skips all but an unbroken run of errors.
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

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, UdpSocket};
    use std::sync::atomic::{AtomicUsize, Ordering};

    use quinn::{Runtime, TokioRuntime};
    use tokio::sync::Notify;

    use super::super::{Certificate, Quic, QuicSettings};
    use super::*;
    use crate::transport::Transport;

    /// Fails a number of times, and then says that it is being read again.
    #[derive(Debug)]
    struct Failing {
        socket: Arc<dyn AsyncUdpSocket>,
        errors: AtomicUsize,
        recovered: Notify,
    }

    impl AsyncUdpSocket for Failing {
        fn poll_recv(
            &self,
            _: &mut Context<'_>,
            _: &mut [IoSliceMut<'_>],
            _: &mut [RecvMeta],
        ) -> Poll<io::Result<usize>> {
            let one_less = |errors: usize| errors.checked_sub(1);
            if self.errors.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_less).is_ok() {
                return Poll::Ready(Err(io::ErrorKind::NetworkDown.into()));
            }
            self.recovered.notify_one();
            Poll::Pending
        }

        fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
            self.socket.clone().create_io_poller()
        }

        fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
            self.socket.try_send(transmit)
        }

        fn local_addr(&self) -> io::Result<SocketAddr> {
            self.socket.local_addr()
        }
    }

    #[tokio::test]
    async fn the_endpoint_outlasts_some_errors_and_reports_endless_ones() {
        for (errors, outlasts) in [(3, true), (usize::MAX, false)] {
            let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
            let socket = TokioRuntime.wrap_udp_socket(socket).unwrap();
            let socket =
                Arc::new(Failing { socket, errors: errors.into(), recovered: Notify::new() });
            let (certificate, timeouts) = (&Certificate::generate().unwrap(), Default::default());
            let settings =
                QuicSettings { certificate, advertised: "", timeouts, max_handshakes: 1 };
            let mut quic = Quic::on(socket.clone(), &settings).unwrap();
            let recovered = tokio::select! {
                () = socket.recovered.notified() => true,
                Err(_) = quic.accept() => false,
            };
            assert_eq!(recovered, outlasts);
        }
    }
}
