//! A node's certificate among the other nodes', and over time.

use std::sync::Arc;

use sync_protocol::Game;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::signals::ReloadSignal;
use crate::host::StartError;
use crate::host::driver::Shared;
use crate::limits::CERTIFICATE_CHECK_INTERVAL;
use crate::store::{Connection, Lane};
use crate::transport::certificate::{Certificate, Source};

/// Tells the other nodes of this one's certificate. Refuses one that this node has made for itself
/// while they show another: their clients would be sent here, and would not trust it.
pub(super) async fn join_cluster(
    store: &Connection,
    certificate: Option<&Certificate>,
) -> Result<(), StartError> {
    let own = certificate.map(Certificate::fingerprint).unwrap_or_default();
    let announced = own.clone();
    let others = store.call_on(Lane::Leases, move |tables| tables.announce(&announced)).await?;
    let Some(certificate) = certificate else { return Ok(()) };
    let source = certificate.source();
    // A node of the first release does not say what it shows, but it cannot be what was just made.
    let differs = |shown: &Option<String>| {
        shown
            .as_ref()
            .map_or(source == Source::JustMade, |shown| !shown.is_empty() && *shown != own)
    };
    match (others.into_iter().find(|other| differs(&other.fingerprint)), source) {
        (Some(other), Source::JustMade | Source::MadeHere) => {
            certificate.discard_if_just_made();
            return Err(StartError::OwnCertificate(other.address));
        }
        (Some(other), Source::Folder) => tracing::warn!(
            "the node at {:?} shows another certificate, so clients must pin both",
            other.address
        ),
        _ => {}
    }
    certificate.note_accepted();
    Ok(())
}

/// Reloads the certificate whenever its files change, and at once on the signal.
pub(super) async fn keep_current<G: Game>(
    certificate: Certificate,
    mut signal: ReloadSignal,
    shared: Arc<Shared<G>>,
) {
    let mut last_problem = None;
    loop {
        let is_asked = timeout(CERTIFICATE_CHECK_INTERVAL, signal.next()).await.is_ok();
        let files = certificate.clone();
        let Ok(reloaded) = spawn_blocking(move || files.reload()).await else { return };
        let reloaded = reloaded.map_err(|error| error.to_string());
        match &reloaded {
            Ok(true) => {
                tracing::info!("the certificate is reloaded");
                let own = certificate.fingerprint();
                if shared.settings.store.is_shared() {
                    let _ = shared.store.call_on(Lane::Leases, move |it| it.announce(&own)).await;
                }
            }
            Ok(false) if is_asked => tracing::info!("the certificate has not changed"),
            // A renewal writes two files, so this may be only the moment between them.
            Err(problem) if is_asked || last_problem.as_ref() != Some(problem) => {
                tracing::warn!("the old certificate stays in use: {problem}");
            }
            _ => {}
        }
        last_problem = reloaded.err();
    }
}
