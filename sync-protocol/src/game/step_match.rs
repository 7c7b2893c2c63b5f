//! The calls with which `step` runs a match: accounts, pace, removals and the result.

use std::fmt;

use super::Game;
use super::control::Control;
use super::step::{Request, Step};
use crate::base::{Account, Cause, PlayerId, Reason, Speed};

/// Running the match. Like posts, these decisions count only in a confirmed tick, and take effect
/// when it is over.
impl<G: Game> Step<G> {
    /// Who the host says that a player is, from the tick of their `Joined` to that of their `Left`.
    /// It is `None` for a player without an account.
    ///
    /// The answer travels in this tick's frame, to replays and to lockstep clients, and a predicted
    /// tick may lack it. So ask when a player joins, and keep in the world what you need later.
    pub fn account(&self, player: PlayerId) -> Option<&Account> {
        self.context.read_account(player)
    }

    /// The players whose machines or connections do not keep up with the room just now, in order.
    pub fn lagging(&self) -> &[PlayerId] {
        self.context.read_lagging()
    }

    /// Whether an earlier tick has [paused](Self::set_paused) the room. This one then runs only for
    /// its commands and changes of seat, so let no game time pass, and ignore its inputs.
    pub fn is_paused(&self) -> bool {
        self.context.is_paused()
    }

    /// Stops or restarts the room's clock. While it stands, a tick runs only when a command or a
    /// change of seat waits, so that players can chat, come and go, and end the pause.
    #[doc(alias = "pause", alias = "unpause")]
    pub fn set_paused(&mut self, paused: bool) {
        self.control(Control::SetPaused(paused));
    }

    /// Changes the real time between ticks. [`Game::TICK_RATE`] and the length of a tick in game
    /// time stay as they are.
    pub fn set_speed(&mut self, speed: Speed) {
        self.control(Control::SetSpeed(speed));
    }

    /// Locks or opens the room. After a lock no further player joins, not even one who is loading
    /// already. Those who have joined can return, and spectators can watch.
    #[doc(alias = "lock", alias = "unlock")]
    pub fn set_locked(&mut self, locked: bool) {
        self.control(Control::SetLocked(locked));
    }

    /// Takes a player's seat away. They get this tick and then `why`, and a later tick has their
    /// `Left`. They may join again as a new player.
    pub fn kick(&mut self, player: PlayerId, why: impl fmt::Display) {
        self.control(Control::Kick(player, Reason::new(Cause::Kicked, why)));
    }

    /// Kicks a player, and keeps their account out of this room, even as a spectator. A player
    /// without an account is only kicked. Past [`MAX_BANS`](crate::limits::MAX_BANS), the oldest
    /// ban is lifted.
    pub fn ban(&mut self, player: PlayerId, why: impl fmt::Display) {
        self.control(Control::Kick(player, Reason::new(Cause::Banned, why)));
        if let Some(account) = self.context.peek_account(player) {
            self.control(Control::Ban(account.clone()));
        }
    }

    /// Lets a banned account in again.
    pub fn unban(&mut self, account: Account) {
        self.control(Control::Unban(account));
    }

    /// Ends the match with this tick. Every client plays out to it and gets `result`, whatever its
    /// [`Sight`](crate::Sight), and so does the host. No tick follows, and whoever connects later is
    /// told the result. Of several calls, the first counts.
    #[doc(alias = "game over", alias = "end")]
    pub fn finish(&mut self, result: G::Event) {
        self.requests.push(Request::Finish(result));
    }

    fn control(&mut self, control: Control) {
        self.requests.push(Request::Control(control));
    }
}
