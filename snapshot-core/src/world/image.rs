//! Copies of a world's memory.

use std::ops::Deref;

use super::World;
use crate::slices::Meter;
use crate::store::Heap;

/// A world's memory at one moment, for rollback. It can be restored into any world of this process.
///
/// It reads as a [`World`], so presentation can draw from it and another thread can save it.
#[derive(Debug, Default)]
pub struct Image(World);

impl World {
    /// A new image. Keep it, and use [`snapshot_into`](Self::snapshot_into) from then on.
    pub fn snapshot(&self) -> Image {
        Image(self.clone())
    }

    /// Makes `image` a copy of this world. It copies only what differs.
    pub fn snapshot_into(&self, image: &mut Image) {
        image.0.clone_from(self);
    }

    /// Makes this world a copy of `image`. It copies only what differs.
    pub fn restore(&mut self, image: &Image) {
        self.clone_from(image);
    }

    /// Some clones, in one pass.
    #[doc(hidden)]
    pub async fn clones_in_slices(&self, count: u64, meter: &Meter) -> Vec<Self> {
        let each = self.objects.image_size() + self.heap.image_size();
        meter.begin_pass(count.saturating_mul(each as u64));
        let mut clones = Vec::new();
        for _ in 0..count {
            let mut clone =
                Self::of(self.objects.copied(meter).await, self.heap.copied(meter).await);
            clone.attachments.copy_from(&self.attachments);
            clone.playthrough.copy_from(&self.playthrough);
            clones.push(clone);
        }
        clones
    }

    /// Leaves out the attachments: to share one makes its next write clone it.
    pub(crate) fn copy_arena_from(&mut self, source: &Self) {
        self.objects.copy_from(&source.objects);
        self.heap.copy_from(&source.heap);
    }
}

impl Clone for World {
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        copy.clone_from(self);
        copy
    }

    /// Copies only what differs.
    fn clone_from(&mut self, source: &Self) {
        self.copy_arena_from(source);
        self.attachments.copy_from(&source.attachments);
        self.playthrough.copy_from(&source.playthrough);
    }
}

impl Clone for Image {
    fn clone(&self) -> Self {
        self.snapshot()
    }

    fn clone_from(&mut self, source: &Self) {
        source.snapshot_into(self);
    }
}

impl Deref for Image {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        &self.0
    }
}

impl AsRef<Heap> for Image {
    #[inline]
    fn as_ref(&self) -> &Heap {
        &self.0.heap
    }
}
