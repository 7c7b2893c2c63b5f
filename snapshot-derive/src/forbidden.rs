//! Turns the usual mistakes in a field's type into one error that names the replacement.
//!
//! This only improves the message. What it cannot see, such as an alias, fails the `Snapshot`
//! bound instead. A game's own generic type with one of these names is written `self::Cell<T>`.

use syn::visit::{self, Visit};
use syn::{Path, Type};

const POINTER: &str = "holds an address, which means nothing in a copy of the world";
const WIDTH: &str = "has a different width on other platforms";
const SHARED: &str = "changes through `&`, where the world cannot see it";

/// An error for each part of `ty` that cannot live in a world.
pub fn check(ty: &Type) -> Vec<syn::Error> {
    let mut finder = Finder(Vec::new());
    finder.visit_type(ty);
    finder.0
}

struct Finder(Vec<syn::Error>);

impl<'ast> Visit<'ast> for Finder {
    fn visit_type(&mut self, ty: &'ast Type) {
        let problem = match ty {
            Type::Reference(_) => Some(format!(
                "a reference {POINTER}; use `Handle<T>` for an object or `Text` for a string"
            )),
            Type::Ptr(_) => Some(format!("a pointer {POINTER}; use `Handle<T>`")),
            Type::BareFn(_) => {
                Some(format!("a function pointer {POINTER}; use an enum or `Owned<dyn Interface>`"))
            }
            Type::Path(path) if ends_with(&path.path, "PhantomData") => return,
            Type::Path(path) => std_problem(&path.path),
            _ => None,
        };
        match problem {
            Some(message) => self.0.push(syn::Error::new_spanned(ty, message)),
            None => visit::visit_type(self, ty),
        }
    }

    // An array's length may name any type: `[u8; Kind::Last as usize]`.
    fn visit_expr(&mut self, _: &'ast syn::Expr) {}
}

fn ends_with(path: &Path, name: &str) -> bool {
    path.segments.last().is_some_and(|segment| segment.ident == name)
}

fn std_problem(path: &Path) -> Option<String> {
    let (first, last) = (path.segments.first()?, path.segments.last()?);
    if path.segments.len() > 1 && !["std", "core", "alloc"].iter().any(|root| first.ident == root) {
        return None;
    }
    let name = last.ident.to_string();
    let (reason, replacement) = match (name.as_str(), !last.arguments.is_none()) {
        ("Vec", true) => (POINTER, "`List<T>` or `InlineList<T, N>`"),
        ("String", false) | ("Cow", true) => (POINTER, "`Text` or `InlineText<N>`"),
        ("Box", true) => (POINTER, "`Owned<T>`"),
        ("Rc" | "Arc", true) => (POINTER, "`Handle<T>`"),
        ("VecDeque" | "LinkedList", true) => (POINTER, "`Deque<T>`"),
        ("HashMap", true) => (POINTER, "`Map<K, V>`"),
        ("HashSet", true) => (POINTER, "`Set<K>`"),
        ("BTreeMap", true) => (POINTER, "`SortedMap<K, V>`"),
        ("BTreeSet", true) => (POINTER, "`SortedSet<K>`"),
        // Released games may have a `BinaryHeap` of their own.
        ("BinaryHeap", true) if path.segments.len() > 1 => (POINTER, "`PriorityQueue<T>`"),
        ("usize", false) => (WIDTH, "`u32` or `u64`"),
        ("isize", false) => (WIDTH, "`i32` or `i64`"),
        ("Cell" | "RefCell" | "OnceCell" | "UnsafeCell" | "Mutex" | "RwLock", true) => {
            (SHARED, "the plain value and change it through `&mut`")
        }
        _ => return None,
    };
    Some(format!("`{name}` {reason}; use {replacement}"))
}
