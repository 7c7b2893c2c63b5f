//! A TCP port for operators.

use std::io;
use std::net::SocketAddr;

use sync_protocol::quic::bind_tcp;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::limits::{MAX_OPERATOR_CONNECTIONS, SCAN_INTERVAL};

/// Returns the address, and what answers each connection for as long as it is polled.
pub(super) fn listen<F: Future<Output: Send> + Send + 'static>(
    address: SocketAddr,
    answer: impl Fn(TcpStream) -> F,
) -> io::Result<(SocketAddr, impl Future<Output = ()>)> {
    let listener = TcpListener::from_std(bind_tcp(address)?)?;
    Ok((listener.local_addr()?, async move {
        let mut open = JoinSet::new();
        loop {
            tokio::select! {
                accepted = listener.accept(), if open.len() < MAX_OPERATOR_CONNECTIONS => {
                    match accepted {
                        Ok((stream, _)) => drop(open.spawn(answer(stream))),
                        // The process is out of handles for now.
                        Err(_) => tokio::time::sleep(SCAN_INTERVAL).await,
                    }
                }
                Some(_) = open.join_next() => {}
            }
        }
    }))
}
