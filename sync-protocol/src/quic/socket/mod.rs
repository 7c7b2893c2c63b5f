//! The UDP socket under an endpoint.

mod plain;
#[cfg(test)]
mod tests;
mod tolerant;

use std::io;
use std::net::UdpSocket;
use std::sync::Arc;

use quinn::udp::UdpSocketState;
use quinn::{AsyncUdpSocket, Runtime, TokioRuntime};

use self::plain::PlainSocket;
use self::tolerant::TolerantSocket;

/// Makes a socket fit for `Endpoint::new_with_abstract_socket`, on the current runtime. It works
/// under Wine and Proton, and outlasts passing errors.
pub fn wrap_socket(socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
    // quinn consumes a socket that it refuses, so its options are tried first.
    let options = UdpSocketState::new((&socket).into()).map(drop);
    wrap(socket, options)
}

fn wrap(socket: UdpSocket, options: io::Result<()>) -> io::Result<Arc<dyn AsyncUdpSocket>> {
    let socket = match options {
        Ok(()) => TokioRuntime.wrap_udp_socket(socket)?,
        Err(error) => {
            tracing::info!("QUIC goes without ECN and MTU discovery on this system: {error}");
            Arc::new(PlainSocket::new(socket)?)
        }
    };
    Ok(Arc::new(TolerantSocket(socket)))
}
