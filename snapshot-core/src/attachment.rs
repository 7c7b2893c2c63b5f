//! State that travels with a world although it cannot live in the arena.

use std::any::{Any, TypeId};
use std::sync::{Arc, LazyLock, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use crate::limits::{MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, MAX_NAME_BYTES};
use crate::serde_bytes;

/// Lets worlds carry one value of a type that is `Clone` and serde but not
/// [`Snapshot`](crate::Snapshot), such as another library's physics. The name is its name in saves.
///
/// ```
/// # use std::collections::BTreeMap;
/// # use snapshot_core::World;
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Script(BTreeMap<String, f64>);
///
/// snapshot_core::attachment!(Script, "script");
///
/// let mut world = World::new();
/// world.attach(Script::default());
/// world.attachment_mut::<Script>().unwrap().0.insert("doom".into(), 0.5);
/// let loaded = World::from_bytes(&world.to_bytes())?;
/// assert_eq!(loaded.attachment::<Script>().unwrap().0["doom"], 0.5);
/// # Ok::<(), snapshot_core::LoadError>(())
/// ```
///
/// # What it costs
///
/// Images share an attachment with their world. The first write after an image clones it whole, and
/// the first checksum or save after a write encodes it whole, with bincode. Its bytes count against
/// a loader's limit, but not against the world's size limit. A diff tells only that it differs. A
/// [`Projection`](crate::Projection) leaves it out, so the clients of state sync do not get it.
///
/// # What it trusts
///
/// - Equal histories encode to equal bytes: no `HashMap`, and nothing that matters is skipped.
/// - A clone, or a decoded copy, carries on exactly as the original would. The type has no interior
///   mutability. [`check_determinism`](crate::check_determinism) tests all of this.
/// - Its `Deserialize`, and the code that uses the result, are fit for the files that you load. The
///   engine bounds the bytes, but cannot check what they mean or how deeply they nest.
///
/// An attachment is not migrated. When its encoding changes, give it a new name, and convert the
/// old one in a hook with [`Migration::drop_attachment`](crate::Migration::drop_attachment).
///
/// # What it refuses
///
/// A save or a delta first reads the attachment back, once after each write. bincode cannot read a
/// field that `skip_serializing_if` left out, nor `tag`, `untagged` or `flatten`. Such a value, one
/// deeper than [`MAX_SERDE_DEPTH`](crate::limits::MAX_SERDE_DEPTH) and one larger than
/// [`MAX_ATTACHMENT_BYTES`] are a [`SaveError::Attachment`](crate::SaveError::Attachment).
///
/// # Panics
///
/// `to_bytes` and a delta's `encode` panic where their `try_` forms return that error. A checksum
/// panics only if the attachment cannot be encoded. [`World::attach`](crate::World::attach) panics
/// past [`MAX_ATTACHMENTS`].
#[macro_export]
macro_rules! attachment {
    ($ty:ty, $name:literal) => {
        // Some versions of `inventory::submit!` name a `cfg` that the compiler does not know.
        #[allow(unexpected_cfgs)]
        const _: () = {
            $crate::__private::inventory::submit! {
                $crate::__private::AttachmentKind::of::<$ty>($name)
            }
        };
    };
}

type Erased = Box<dyn Any + Send + Sync>;

/// What `attachment!` submits.
pub struct AttachmentKind {
    name: &'static str,
    rust_type: TypeId,
    rust_name: fn() -> &'static str,
    lint: fn(&dyn Any) -> Result<(), String>,
    clone: fn(&dyn Any) -> Erased,
    encode: fn(&dyn Any) -> Result<Vec<u8>, String>,
    decode: fn(&[u8]) -> Result<Erased, String>,
}

inventory::collect!(AttachmentKind);

const OWN_TYPE: &str = "an attachment has its kind's type";

impl AttachmentKind {
    #[allow(missing_docs, reason = "only the macro calls this")]
    pub const fn of<T>(name: &'static str) -> Self
    where
        T: Any + Clone + Serialize + DeserializeOwned + Send + Sync,
    {
        assert!(!name.is_empty() && name.len() <= MAX_NAME_BYTES, "a name is 1 to 4096 bytes");
        Self {
            name,
            rust_type: TypeId::of::<T>(),
            rust_name: std::any::type_name::<T>,
            lint: |value| serde_bytes::lint(value.downcast_ref::<T>().expect(OWN_TYPE)),
            clone: |value| Box::new(value.downcast_ref::<T>().expect(OWN_TYPE).clone()),
            encode: |value| serde_bytes::encode(value.downcast_ref::<T>().expect(OWN_TYPE)),
            decode: |bytes| Ok(Box::new(decode::<T>(bytes)?)),
        }
    }

    fn all() -> &'static [&'static Self] {
        static ALL: LazyLock<Vec<&AttachmentKind>> =
            LazyLock::new(|| inventory::iter::<AttachmentKind>().collect());
        &ALL
    }

    #[track_caller]
    fn of_type<T: Any>() -> &'static Self {
        let (all, rust_name) = (Self::all(), std::any::type_name::<T>());
        let Some(kind) = all.iter().find(|kind| kind.rust_type == TypeId::of::<T>()) else {
            panic!("add `snapshot_core::attachment!({rust_name}, \"a name\");` to the program");
        };
        let namesakes =
            all.iter().filter(|it| it.name == kind.name || it.rust_type == kind.rust_type);
        assert!(
            namesakes.count() == 1 && !kind.name.contains(char::is_control),
            "the attachment `{rust_name}` needs one printable name that no other has"
        );
        kind
    }
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    // bincode counts what it decodes, which can be a little wider than its bytes.
    serde_bytes::decode::<T, { 2 * MAX_ATTACHMENT_BYTES }>(bytes)
}

/// An attachment that cannot be stored or sent.
#[derive(Debug, thiserror::Error)]
#[error("the attachment {name:?}, of type `{type_name}`, could not be loaded again: {problem}")]
pub(crate) struct Unreadable {
    pub(crate) name: &'static str,
    pub(crate) type_name: &'static str,
    pub(crate) problem: String,
}

struct Attached {
    kind: &'static AttachmentKind,
    value: Erased,
    /// The bytes and their hash, from the first time that they were needed since the last write.
    encoded: OnceLock<Result<(Vec<u8>, u64), String>>,
    /// Whether those bytes can be read back, from the first time that they were stored or sent.
    readable: OnceLock<Result<(), String>>,
}

impl Clone for Attached {
    fn clone(&self) -> Self {
        Self::new(self.kind, (self.kind.clone)(&*self.value))
    }
}

impl Attached {
    fn new(kind: &'static AttachmentKind, value: Erased) -> Self {
        Self { kind, value, encoded: OnceLock::new(), readable: OnceLock::new() }
    }

    fn try_encoded(&self) -> Result<&(Vec<u8>, u64), &String> {
        let encode = || match (self.kind.encode)(&*self.value) {
            Ok(bytes) if bytes.len() <= MAX_ATTACHMENT_BYTES => Ok(hashed(self.kind.name, bytes)),
            Ok(_) => Err(format!("it takes more than {MAX_ATTACHMENT_BYTES} bytes")),
            // The lint's messages name the remedy.
            Err(error) => (self.kind.lint)(&*self.value).and(Err(error)),
        };
        self.encoded.get_or_init(encode).as_ref()
    }

    fn encoded(&self) -> &(Vec<u8>, u64) {
        self.try_encoded().unwrap_or_else(|why| panic!("{}", self.unreadable(why)))
    }

    fn read_back(&self) -> Result<(), &String> {
        let read_back = || {
            // The lint comes first, since it stops at a depth that the stack can take.
            (self.kind.lint)(&*self.value)?;
            (self.kind.decode)(&self.try_encoded()?.0).map(drop)
        };
        self.readable.get_or_init(read_back).as_ref().copied()
    }

    fn unreadable(&self, problem: &str) -> Unreadable {
        let (name, type_name) = (self.kind.name, (self.kind.rust_name)());
        Unreadable { name, type_name, problem: problem.to_owned() }
    }
}

fn hashed(name: &str, bytes: Vec<u8>) -> (Vec<u8>, u64) {
    let both = [name.as_bytes(), &bytes].map(|it| XxHash3_64::oneshot(it).to_le_bytes());
    (bytes, XxHash3_64::oneshot(both.as_flattened()))
}

/// A world's attachments, in order of name. Copies share each until one of them writes to it.
#[derive(Default)]
pub(crate) struct Attachments(Vec<Arc<Attached>>);

impl Attachments {
    fn position<T: Any>(&self) -> Option<usize> {
        self.0.iter().position(|it| it.kind.rust_type == TypeId::of::<T>())
    }

    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0[self.position::<T>()?].value.downcast_ref()
    }

    pub(crate) fn get_mut<T: Any>(&mut self) -> Option<&mut T> {
        let position = self.position::<T>()?;
        let attached = Arc::make_mut(&mut self.0[position]);
        attached.encoded.take();
        attached.readable.take();
        attached.value.downcast_mut()
    }

    pub(crate) fn remove<T: Any>(&mut self) -> Option<T> {
        self.get_mut::<T>()?;
        let attached = Arc::unwrap_or_clone(self.0.remove(self.position::<T>()?));
        Some(*attached.value.downcast().expect(OWN_TYPE))
    }

    #[track_caller]
    pub(crate) fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        let kind = AttachmentKind::of_type::<T>();
        self.put(Attached::new(kind, Box::new(value)));
    }

    #[track_caller]
    fn put(&mut self, attached: Attached) {
        match self.0.binary_search_by_key(&attached.kind.name, |it| it.kind.name) {
            Ok(position) => self.0[position] = Arc::new(attached),
            Err(position) => {
                assert!(self.0.len() < MAX_ATTACHMENTS, "at most {MAX_ATTACHMENTS} attachments");
                self.0.insert(position, Arc::new(attached));
            }
        }
    }

    /// Adds an attachment from its bytes, or says as the end of a sentence why it cannot.
    pub(crate) fn insert_encoded(&mut self, name: &str, bytes: Vec<u8>) -> Result<(), String> {
        let kind = AttachmentKind::all().iter().find(|kind| kind.name == name);
        let kind = kind.ok_or("no attachment has this name now")?;
        let value =
            (kind.decode)(&bytes).map_err(|error| format!("it does not decode ({error})"))?;
        self.put(Attached {
            kind,
            value,
            encoded: Ok(hashed(name, bytes)).into(),
            readable: Ok(()).into(),
        });
        Ok(())
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|it| keep(it.kind.name));
    }

    /// Checks that each can be encoded, which is all that a checksum needs.
    pub(crate) fn check_encodable(&self) -> Result<(), Unreadable> {
        self.0
            .iter()
            .try_for_each(|it| it.try_encoded().map(drop).map_err(|why| it.unreadable(why)))
    }

    /// Checks that each can be read back from its bytes.
    pub(crate) fn check_readable(&self) -> Result<(), Unreadable> {
        self.0.iter().try_for_each(|it| it.read_back().map_err(|why| it.unreadable(why)))
    }

    /// The name and the bytes of each.
    pub(crate) fn encoded(&self) -> impl ExactSizeIterator<Item = (&'static str, &[u8])> {
        self.0.iter().map(|it| (it.kind.name, &it.encoded().0[..]))
    }

    pub(crate) fn checksum(&self) -> u64 {
        self.0.iter().fold(0, |sum, it| sum.wrapping_add(it.encoded().1))
    }

    pub(crate) fn copy_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}
