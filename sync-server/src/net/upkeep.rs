//! What a node does by itself: it keeps its lease, starts the rooms that wait, and delivers mail.

use std::sync::Arc;
use std::time::Instant;

use sync_protocol::wire::decode_accepted;
use sync_protocol::{Game, Name};
use tokio::time::{sleep, timeout, timeout_at};

use super::directory::Directory;
use super::life::Creation;
use super::mailbox::{Mail, Stop};
use super::node::Node;
use super::panics::{catch, catch_blocking};
use super::settings::HostMessage;
use crate::limits::{RENEWALS_PER_LEASE, SURVEY_INTERVAL};
use crate::store::{Letter, Peer, Release};
use crate::{RoomEvent, StoreError};

/// Renews the lease on a shared store. When it runs out, the rooms stop: whatever they went on to
/// confirm might be lost. Safety does not rest on this clock, but on the fences.
pub(super) async fn keep_lease<G: Game>(directory: Arc<Directory<G>>, mut renewed: Instant) {
    let (node, lease) = (&directory.node, directory.node.settings.store.lease);
    loop {
        let renewal = async {
            loop {
                sleep(lease / RENEWALS_PER_LEASE).await;
                let asked = Instant::now();
                match node.renew().await {
                    Ok(()) => return asked,
                    Err(error) => {
                        node.metrics.store_errors.inc();
                        tracing::warn!("cannot renew the lease: {error}");
                    }
                }
            }
        };
        let mut renewal = std::pin::pin!(renewal);
        if let Ok(asked) = timeout_at((renewed + lease).into(), &mut renewal).await {
            renewed = asked;
            continue;
        }
        tracing::error!("the lease has run out, so the rooms stop until the store answers");
        node.condition().lapsed = true;
        directory.stop_all(&[], &Stop::Lapse);
        renewed = renewal.await;
        node.condition().lapsed = false;
        tracing::info!("the lease is renewed");
    }
}

/// Starts the rooms that should be running or have mail, and that no live node has.
pub(super) async fn keep_surveying<G: Game>(directory: Arc<Directory<G>>) {
    loop {
        // A store that fails is reported by the writes and the renewals.
        let _ = survey(&directory).await;
        let _ = timeout(SURVEY_INTERVAL, directory.node.room_mail.notified()).await;
    }
}

/// Returns the other nodes that take rooms.
pub(super) async fn survey<G: Game>(directory: &Directory<G>) -> Result<Vec<Peer>, StoreError> {
    let found =
        directory.node.store.call_on(crate::store::Lane::Leases, |tables| tables.survey()).await?;
    let peers = found.peers;
    directory.node.peers.send_if_modified(|known| std::mem::replace(known, peers.clone()) != peers);
    let open = |room: &Name, creation| {
        let too_new = directory.node.condition().too_new.contains(room);
        (!too_new).then(|| directory.open(room, creation).ok()).flatten()
    };
    for room in &found.mail {
        if let Some((address, _)) = open(room, Creation::Usual) {
            let _ = address.mail.try_send(Mail::Letters);
        }
    }
    for (lease, is_own) in found.awake {
        // A room that was handed to this node and cannot run here is left to the others.
        if open(&lease.room, Creation::Never).is_none() && is_own {
            let release = Release { awake: true, ..Release::default() };
            directory
                .node
                .store
                .call_on(crate::store::Lane::Leases, move |it| it.release(&lease, &release))
                .await?;
        }
    }
    Ok(peers)
}

/// Hands the host what rooms have posted to it.
pub(super) async fn keep_delivering<G: Game>(node: Arc<Node<G>>) {
    loop {
        let letters = node.store.call(|tables| tables.host_letters()).await.unwrap_or_default();
        if letters.is_empty() {
            let _ = timeout(SURVEY_INTERVAL, node.host_mail.notified()).await;
            continue;
        }
        let shared = node.clone();
        let all =
            move || Vec::from_iter(letters.iter().map(|it| (it.number, deliver(&shared, it))));
        let verdicts = Arc::new(catch_blocking(all).await.unwrap_or_default());
        // Nothing is delivered again for as long as the store cannot forget these.
        while let verdicts = verdicts.clone()
            && node.store.call(move |tables| tables.settle_host_letters(&verdicts)).await.is_err()
        {
            sleep(SURVEY_INTERVAL).await;
        }
    }
}

/// Returns whether the host has taken it.
fn deliver<G: Game>(node: &Node<G>, letter: &Letter) -> bool {
    let Some(receive) = &node.settings.receive else { return true };
    let (room, number) = (letter.room.clone(), letter.number.unsigned_abs());
    let taken = catch(|| {
        let message = decode_accepted(&letter.command).map_err(|error| error.to_string())?;
        receive(HostMessage { room, number, message });
        Ok(())
    });
    let report = |error| node.report(&letter.room, &RoomEvent::PostSetAside { error });
    taken.flatten().map_err(report).is_ok()
}
