//! An image of each recent tick: all that rewinding takes.

use std::collections::VecDeque;

use snapshot_core::{Image, World};

use crate::limits::{MAX_HISTORY_BYTES, MAX_HISTORY_TICKS};

/// The latest ticks of a world, to go back and forth in.
pub struct History {
    /// Oldest first, and never empty.
    images: VecDeque<Image>,
    /// The image that the world equals.
    position: usize,
}

impl History {
    /// A history that begins with this world.
    pub fn new(world: &World) -> Self {
        Self { images: [world.snapshot()].into(), position: 0 }
    }

    /// Adds the tick after the position, in place of any future that was rewound.
    pub fn record(&mut self, world: &World) {
        let fit = usize::try_from(MAX_HISTORY_BYTES / world.packed_size().max(1));
        let capacity = fit.unwrap_or(usize::MAX).clamp(2, MAX_HISTORY_TICKS);
        self.images.truncate(self.position + 1);
        let excess = (self.images.len() + 1).saturating_sub(capacity);
        let mut image = self.images.drain(..excess).next_back().unwrap_or_default();
        world.snapshot_into(&mut image);
        self.position = self.images.len();
        self.images.push_back(image);
    }

    /// Restores the world to an image, or to the last one.
    pub fn seek(&mut self, position: usize, world: &mut World) {
        self.position = position.min(self.images.len() - 1);
        world.restore(&self.images[self.position]);
    }

    /// How many images lie behind the world, and how many ahead.
    pub fn reach(&self) -> (usize, usize) {
        (self.position, self.images.len() - 1 - self.position)
    }

    /// The world one tick earlier, if that is kept.
    pub fn previous(&self) -> &World {
        &self.images[self.position.saturating_sub(1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Script, tick};

    #[test]
    fn it_keeps_the_latest_ticks_and_forgets_a_rewound_future() {
        let mut world = Script::start(10, 1);
        let mut history = History::new(&world);
        let mut checksums = vec![world.checksum()];
        for _ in 0..MAX_HISTORY_TICKS + 9 {
            Script::play(&mut world);
            history.record(&world);
            checksums.push(world.checksum());
        }
        history.seek(5, &mut world);
        assert_eq!((tick(&world), world.checksum()), (15, checksums[15]));
        assert_eq!(history.reach(), (5, MAX_HISTORY_TICKS - 6));

        Script::play(&mut world);
        history.record(&world);
        assert_eq!((history.reach(), tick(history.previous())), ((6, 0), 15));
    }
}
