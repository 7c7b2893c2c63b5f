use std::future::poll_fn;
use std::io::IoSliceMut;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use quinn::udp::{RecvMeta, Transmit};
use quinn::{Endpoint, UdpPoller};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::*;
use crate::quic::bind_udp;

const PATIENCE: Duration = Duration::from_secs(60);

/// A socket whose options were refused, as Wine refuses them.
fn plain() -> Arc<dyn AsyncUdpSocket> {
    let socket = bind_udp((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    wrap(socket, Err(io::ErrorKind::Unsupported.into())).unwrap()
}

async fn send(from: &Arc<dyn AsyncUdpSocket>, destination: SocketAddr, contents: &[u8]) {
    let mut poller = from.clone().create_io_poller();
    poll_fn(|context| poller.as_mut().poll_writable(context)).await.unwrap();
    let transmit = Transmit { destination, ecn: None, contents, segment_size: None, src_ip: None };
    from.try_send(&transmit).unwrap();
}

#[tokio::test]
async fn a_socket_without_options_carries_packets_and_loses_those_that_it_cannot_send() {
    let (from, to) = (plain(), plain());
    assert!(to.may_fragment());
    send(&from, to.local_addr().unwrap(), &vec![0; 70_000]).await;
    for packet in [&[1, 2, 3][..], &[], &[7; 9000]] {
        send(&from, to.local_addr().unwrap(), packet).await;
        let (mut buffer, mut meta) =
            (vec![0; 1200 * to.max_receive_segments()], [RecvMeta::default()]);
        let mut buffers = [IoSliceMut::new(&mut buffer)];
        let received = poll_fn(|context| to.poll_recv(context, &mut buffers, &mut meta));
        assert_eq!(timeout(PATIENCE, received).await.unwrap().unwrap(), 1);
        assert_eq!((&buffer[..meta[0].len], meta[0].addr), (packet, from.local_addr().unwrap()));
    }
}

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
async fn an_endpoint_outlasts_some_errors_and_reports_endless_ones() {
    for (errors, outlasts) in [(3, true), (usize::MAX, false)] {
        let failing = Failing { socket: plain(), errors: errors.into(), recovered: Notify::new() };
        let failing = Arc::new(failing);
        let (socket, runtime) = (Arc::new(TolerantSocket(failing.clone())), Arc::new(TokioRuntime));
        let endpoint =
            Endpoint::new_with_abstract_socket(Default::default(), None, socket, runtime).unwrap();
        let recovered = tokio::select! {
            () = failing.recovered.notified() => true,
            None = endpoint.accept() => false,
        };
        assert_eq!(recovered, outlasts);
    }
}
