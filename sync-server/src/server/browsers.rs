//! Opening a server to browsers.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sync_protocol::Game;
use tokio::runtime::Runtime;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::builder::{ServerBuilder, serving};
use crate::files::write;
use crate::host::StartError;
use crate::limits::HASHES_CHECK_INTERVAL;
use crate::transport::web::Web;
use crate::transport::websocket::WebSocket;

/// Where a running server takes browsers, if it does.
#[derive(Clone, Default)]
pub(crate) struct Opened {
    pub(crate) web: Option<Arc<Web>>,
    /// The WebSocket's address, and whether it has TLS.
    pub(crate) websocket: Option<(SocketAddr, bool)>,
}

/// Adds the WebSocket to the transports, and starts to publish the hashes.
pub(super) fn open<G: Game>(
    builder: &mut ServerBuilder<G>,
    network: &Runtime,
) -> Result<Opened, StartError> {
    let Some(browsers) = builder.ports.browsers.clone() else { return Ok(Opened::default()) };
    let no_certificate = || StartError::Browsers("a server without QUIC has no certificate".into());
    let certificate = builder.certificate.as_ref().ok_or_else(no_certificate)?;
    let web = Arc::new(Web::new(&browsers, certificate).map_err(StartError::Browsers)?);
    let _inside = network.enter();
    let mut websocket = None;
    if let Some(address) = browsers.websocket {
        let cannot_listen = |error| StartError::Listen(address, error);
        let timeouts = builder.settings.room.timeouts;
        let bound = WebSocket::bind(address, web.clone(), browsers.is_behind_proxy, timeouts);
        let transport = bound.map_err(cannot_listen)?;
        websocket = Some((transport.address().map_err(cannot_listen)?, transport.has_tls()));
        builder.transports.push(serving(transport));
    }
    if let Some(path) = browsers.hashes_file {
        publish(&web, &path).map_err(StartError::Browsers)?;
        tokio::spawn(keep_publishing(web.clone(), path));
    }
    Ok(Opened { web: Some(web), websocket })
}

fn publish(web: &Web, path: &Path) -> Result<(), String> {
    let hashes = web.hashes();
    if std::fs::read(path).is_ok_and(|published| published == hashes.as_bytes()) {
        return Ok(());
    }
    write(path, hashes.as_bytes(), false).map_err(|error| format!("cannot write {path:?}: {error}"))
}

async fn keep_publishing(web: Arc<Web>, path: PathBuf) {
    loop {
        sleep(HASHES_CHECK_INTERVAL).await;
        let (web, path) = (web.clone(), path.clone());
        if let Ok(Err(problem)) = spawn_blocking(move || publish(&web, &path)).await {
            tracing::warn!("the certificates' hashes are not published: {problem}");
        }
    }
}
