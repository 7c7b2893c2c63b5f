//! The macros of `snapshot-core`. Use them through that crate, which also documents them.
#![forbid(unsafe_code)]

mod attributes;
mod forbidden;
mod interface;
mod key;
mod model;
mod snapshot;

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use quote::{format_ident, quote};
use syn::{DeriveInput, ItemTrait, parse_macro_input};

/// Lets a struct or an enum live in a world. The `Snapshot` trait lists the attributes.
#[proc_macro_derive(Snapshot, attributes(snapshot))]
pub fn derive_snapshot(input: TokenStream) -> TokenStream {
    finish(snapshot::expand(&parse_macro_input!(input as DeriveInput)))
}

/// Lets a struct or an enum be the key of a `Map` or a `Set`. Its fields must be keys.
#[proc_macro_derive(Key)]
pub fn derive_key(input: TokenStream) -> TokenStream {
    finish(key::expand(&parse_macro_input!(input as DeriveInput)))
}

/// Makes a trait usable as `Handle<dyn Trait>` and `Owned<dyn Trait>`.
///
/// A type opts in with `#[snapshot(implements(Trait))]`. Methods that take `&self` or `&mut self`
/// are called on the object: `world[handle].method()`.
///
/// A method that needs the rest of the world takes `me: Handle<Self>` first and a reference to
/// the `World` (or to its `Objects`) after it. It is called on the handle, through a generated
/// trait named `TraitHandle`. If the object is gone the call does nothing, and a method that
/// returns `R` gives an `Option<R>` for that reason.
#[proc_macro_attribute]
pub fn interface(arguments: TokenStream, input: TokenStream) -> TokenStream {
    finish(interface::expand(arguments.into(), parse_macro_input!(input as ItemTrait)))
}

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The path of `snapshot-core` in the calling crate, which may have renamed it.
fn core_path() -> proc_macro2::TokenStream {
    let name = match crate_name("snapshot-core") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("snapshot_core"),
    };
    quote!(::#name)
}
