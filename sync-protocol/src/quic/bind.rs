//! Sockets that mean the same on every system.

use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};

use socket2::{Domain, Socket, Type};

/// How many TCP connections may wait to be accepted. It is the standard library's number.
const BACKLOG: i32 = 128;

/// The least that a UDP socket holds of unread packets, which is what Linux starts with. In the
/// 64 KiB that Windows starts with, one chunk of a snapshot does not fit.
const MIN_RECEIVE_BUFFER_BYTES: usize = 208 << 10;

/// Binds a non-blocking UDP socket. At `[::]` it takes IPv4 too.
pub fn bind_udp(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    widen(&socket);
    bind(&socket, address)?;
    Ok(socket.into())
}

/// Binds a non-blocking TCP listener. At `[::]` it takes IPv4 too.
pub fn bind_tcp(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // A restarted server gets its port back at once. Windows allows that anyway, and there the
    // option would let two servers share a port.
    socket.set_reuse_address(!cfg!(windows))?;
    bind(&socket, address)?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

/// The system may refuse, which only costs packets in a burst.
fn widen(socket: &Socket) {
    if socket.recv_buffer_size().is_ok_and(|bytes| bytes < MIN_RECEIVE_BUFFER_BYTES) {
        let _ = socket.set_recv_buffer_size(MIN_RECEIVE_BUFFER_BYTES);
    }
}

fn bind(socket: &Socket, address: SocketAddr) -> io::Result<()> {
    if address.is_ipv6() {
        // Windows starts a socket as IPv6-only. OpenBSD has no other kind, and refuses this.
        let _ = socket.set_only_v6(false);
    }
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, Ipv6Addr};

    use super::*;

    #[test]
    fn a_socket_that_starts_as_on_windows_takes_ipv4_too() {
        for kind in [Type::DGRAM, Type::STREAM] {
            let socket = Socket::new(Domain::IPV6, kind, None).unwrap();
            socket.set_only_v6(true).unwrap();
            bind(&socket, (Ipv6Addr::UNSPECIFIED, 0).into()).unwrap();
            assert!(!socket.only_v6().unwrap());
        }
    }

    #[test]
    fn a_socket_that_starts_as_on_windows_gets_room_for_a_burst() {
        let socket = Socket::new(Domain::IPV4, Type::DGRAM, None).unwrap();
        socket.set_recv_buffer_size(64 << 10).unwrap();
        widen(&socket);
        assert!(socket.recv_buffer_size().unwrap() >= MIN_RECEIVE_BUFFER_BYTES);
    }

    #[test]
    fn a_port_is_not_shared() {
        let any = (Ipv4Addr::LOCALHOST, 0).into();
        let (udp, tcp) = (bind_udp(any).unwrap(), bind_tcp(any).unwrap());
        let in_use = io::ErrorKind::AddrInUse;
        assert_eq!(bind_udp(udp.local_addr().unwrap()).unwrap_err().kind(), in_use);
        assert_eq!(bind_tcp(tcp.local_addr().unwrap()).unwrap_err().kind(), in_use);
    }
}
