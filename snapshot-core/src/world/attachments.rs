//! A world's methods for its attachments.

use std::any::Any;

use super::World;

impl World {
    /// Carries `value` beside the objects, in place of any other of its type.
    /// [`attachment!`](crate::attachment) says what that costs and what it trusts.
    ///
    /// # Panics
    ///
    /// Unless `attachment!` has given `T` one name of its own.
    #[track_caller]
    pub fn attach<T: Any + Send + Sync>(&mut self, value: T) {
        self.attachments.insert(value);
    }

    /// The attachment of this type.
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachments.get()
    }

    /// The attachment of this type, which is cloned first if an image shares it.
    pub fn attachment_mut<T: Any>(&mut self) -> Option<&mut T> {
        self.attachments.get_mut()
    }

    /// Takes an attachment out: to drop it, or to use it together with the world and attach it again.
    pub fn detach<T: Any>(&mut self) -> Option<T> {
        self.attachments.remove()
    }
}
