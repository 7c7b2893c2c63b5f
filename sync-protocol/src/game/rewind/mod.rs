//! Lag compensation: the world as a player had it on screen.

mod claim;
mod history;
mod refreshes;
mod trail;

use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use snapshot_core::{Handle, Object};

pub use self::claim::{Claim, FrameClaim};
pub use self::history::History;
pub use self::refreshes::RefreshLog;
pub use self::trail::{Leg, Trail};
use super::blended::{Blended, Span};
use crate::base::{PlayerId, Tick};
use crate::limits::MAX_REWOUND_OBJECTS;

/// The objects that were drawn at a moment of their own, in order of handle.
type Deferred = Arc<[(Handle<dyn Any>, Claim)]>;

/// The world as one player had it on screen when they made their input: the answer of
/// [`Step::seen_by`](crate::Step::seen_by).
///
/// It has every object of that moment with all its fields, whatever the player's sight. Some may be
/// gone by now. Drop it within the step: while it lives, the server cannot reuse its memory.
#[derive(Clone)]
#[doc(alias = "lag compensation", alias = "rewind")]
pub struct Seen {
    history: History,
    claim: Claim,
    deferred: Deferred,
}

impl Seen {
    /// The later of the two ticks that were on screen.
    pub fn tick(&self) -> Tick {
        self.claim.to
    }

    /// One object, between the two values that it was drawn between.
    pub fn get<T: Object + ?Sized>(&self, object: Handle<T>) -> Option<Blended<'_, T>> {
        let usual = self.span(self.claim).get(object)?;
        let key = Handle::from_bits(object.to_bits())?;
        match self.deferred.binary_search_by_key(&key, |&(handle, _)| handle) {
            Ok(index) => self.span(self.deferred[index].1).get(object).or(Some(usual)),
            Err(_) => Some(usual),
        }
    }

    /// What [`get`](Self::get) gives for each object of a type or an interface.
    pub fn iter<T: Object + ?Sized>(&self) -> impl Iterator<Item = (Handle<T>, Blended<'_, T>)> {
        let [_, world] = self.span(self.claim).worlds;
        world.iter::<T>().filter_map(|(object, _)| Some((object, self.get(object)?)))
    }

    fn span(&self, claim: Claim) -> Span<'_> {
        self.history.span(claim).expect("a history with no world gives no `Seen`")
    }
}

impl fmt::Debug for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seen").field("tick", &self.tick()).finish_non_exhaustive()
    }
}

/// What one step can be asked about its players' screens, and which it has been asked about.
#[derive(Default)]
pub(crate) struct Screens {
    history: Option<History>,
    /// Ordered by player.
    screens: Vec<Screen>,
    deferred_objects: AtomicUsize,
}

struct Screen {
    recorded: FrameClaim,
    refreshes: Option<Arc<RefreshLog>>,
    /// It is worked out when the step first asks.
    deferred: OnceLock<Deferred>,
}

impl Screens {
    /// `refreshes` are those of the players whom a budget limits, in order.
    pub(crate) fn new(
        history: &History,
        claims: &[FrameClaim],
        refreshes: &[(PlayerId, Arc<RefreshLog>)],
    ) -> Self {
        let screen = |recorded: &FrameClaim| {
            let index = refreshes.binary_search_by_key(&recorded.player, |it| it.0).ok();
            let refreshes = index.map(|index| refreshes[index].1.clone());
            Screen { recorded: recorded.clone(), refreshes, deferred: OnceLock::new() }
        };
        let screens = claims.iter().map(screen).collect();
        Self { history: Some(history.clone()), screens, deferred_objects: AtomicUsize::new(0) }
    }

    pub(crate) fn seen_by(&self, player: PlayerId) -> Option<Seen> {
        let index = self.screens.binary_search_by_key(&player, |it| it.recorded.player).ok()?;
        let (screen, history) = (&self.screens[index], self.history.as_ref()?);
        let claim = history.clamp(screen.recorded.claim)?;
        let deferred = screen.deferred.get_or_init(|| {
            let Some(refreshes) = &screen.refreshes else {
                return screen.recorded.deferred.clone();
            };
            let all = refreshes.drawn_at(screen.recorded.claim);
            let before = self.deferred_objects.fetch_add(all.len(), Relaxed);
            all.into_iter().take(MAX_REWOUND_OBJECTS.saturating_sub(before)).collect()
        });
        Some(Seen { history: history.clone(), claim, deferred: deferred.clone() })
    }

    /// What a replay needs to give the step the same answers.
    pub(crate) fn into_read(self) -> Vec<FrameClaim> {
        let read = |Screen { recorded, deferred, .. }| {
            Some(FrameClaim { deferred: OnceLock::into_inner(deferred)?, ..recorded })
        };
        self.screens.into_iter().filter_map(read).collect()
    }
}
