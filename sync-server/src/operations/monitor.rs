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

use super::listener::listen;
use super::metrics::Metrics;
use crate::host::driver::Directory;
use crate::limits::OPERATOR_TIMEOUT;

pub(crate) fn open<G: Game>(
    address: SocketAddr,
    directory: Arc<Directory<G>>,
    metrics: Arc<Metrics>,
) -> io::Result<SocketAddr> {
    let (address, serve) = listen(address, move |stream| {
        let (directory, metrics) = (directory.clone(), metrics.clone());
        let service = service_fn(move |request: Request<_>| {
            std::future::ready(Ok::<_, Infallible>(answer(
                &directory,
                &metrics,
                request.uri().path(),
            )))
        });
        let served =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::time::timeout(OPERATOR_TIMEOUT, served)
    })?;
    tokio::spawn(serve);
    Ok(address)
}

fn answer<G: Game>(directory: &Directory<G>, metrics: &Metrics, path: &str) -> Response<String> {
    let (trouble, rooms) = directory.health();
    let failing = rooms.iter().find_map(|room| room.store_error.as_ref());
    let (status, body) = match path {
        "/metrics" => (StatusCode::OK, metrics.text(&rooms)),
        "/health" => match trouble.or(failing.map(|error| format!("the store fails: {error}"))) {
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
