//! Metrics and the health check, over HTTP.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use sync_protocol::Game;

use super::directory::Directory;
use super::listener::listen;
use super::mailbox::Vitals;
use super::node::{Condition, lock};
use crate::limits::{CLAIM_ERROR_DURATION, OPERATOR_TIMEOUT};

pub(super) fn open<G: Game>(
    address: SocketAddr,
    directory: Arc<Directory<G>>,
) -> io::Result<SocketAddr> {
    let (address, serve) = listen(address, move |stream| {
        let directory = directory.clone();
        let service = service_fn(move |request: Request<_>| {
            std::future::ready(Ok::<_, Infallible>(answer(&directory, request.uri().path())))
        });
        let served =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::time::timeout(OPERATOR_TIMEOUT, served)
    })?;
    tokio::spawn(serve);
    Ok(address)
}

fn answer<G: Game>(directory: &Directory<G>, path: &str) -> Response<String> {
    let rooms: Vec<_> = directory.all().values().map(|room| lock(&room.vitals).clone()).collect();
    let (status, body) = match path {
        "/metrics" => (StatusCode::OK, metrics(directory, &rooms)),
        "/health" => match trouble(&directory.node.condition(), &rooms) {
            Some(trouble) => (StatusCode::SERVICE_UNAVAILABLE, trouble + "\n"),
            None => (StatusCode::OK, "ok\n".to_owned()),
        },
        _ => (StatusCode::NOT_FOUND, "there are /metrics and /health\n".to_owned()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::TEXT_FORMAT));
    response
}

fn metrics<G: Game>(directory: &Directory<G>, rooms: &[Vitals]) -> String {
    let metrics = &directory.node.metrics;
    let oldest = |time: fn(&Vitals) -> std::time::Instant| {
        rooms.iter().map(time).min().map_or(0.0, |time| time.elapsed().as_secs_f64())
    };
    metrics.rooms.set(rooms.len() as f64);
    metrics.players.set(rooms.iter().map(|room| room.players).sum::<usize>() as f64);
    metrics.checkpoint_age.set(oldest(|room| room.checkpointed));
    metrics.unstored.set(oldest(|room| room.stored));
    metrics.text()
}

fn trouble(condition: &Condition, rooms: &[Vitals]) -> Option<String> {
    let recent = condition.claim_error.as_ref().filter(|it| it.0.elapsed() < CLAIM_ERROR_DURATION);
    let failing = rooms.iter().find_map(|room| room.store_error.as_ref());
    let failing = failing.or(recent.map(|(_, error)| error));
    match condition {
        Condition { stopping: true, .. } => Some("stopping".to_owned()),
        Condition { draining: true, .. } => Some("draining".to_owned()),
        Condition { lapsed: true, .. } => Some("the lease has run out".to_owned()),
        _ => failing.map(|error| format!("the store fails: {error}")),
    }
}
