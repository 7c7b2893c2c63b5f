//! The drivers, over real QUIC. The demo's tests run them in separate processes too.

mod absence;
mod admission;
mod carriers;
mod faults;
mod matches;
mod one_loop;
mod play;
mod states;
mod system_trust;
mod transports;
mod trust;

/// A bare endpoint on loopback. Unlike quinn's own, it also opens under Wine.
fn endpoint(server: Option<quinn::ServerConfig>) -> quinn::Endpoint {
    use sync_protocol::quic::{bind_udp, wrap_socket};
    let socket = bind_udp((std::net::Ipv4Addr::LOCALHOST, 0).into()).and_then(wrap_socket).unwrap();
    let runtime = std::sync::Arc::new(quinn::TokioRuntime);
    quinn::Endpoint::new_with_abstract_socket(Default::default(), server, socket, runtime).unwrap()
}
