//! Expands `#[interface]`.
//!
//! Methods that take `me` have no receiver, so Rust gives them no vtable entry. A generated
//! dispatch trait has one for each. Its receiver is a `Box` of a zero-sized type, which allocates
//! nothing and, unlike `&self`, leaves the elided lifetimes of the method as they were written.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, Ident, ItemTrait, Pat, ReturnType, TraitItem, TraitItemFn, Type, parse_quote};

pub fn expand(arguments: TokenStream, mut item: ItemTrait) -> syn::Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(syn::Error::new_spanned(arguments, "`#[interface]` takes no arguments"));
    }
    if !item.generics.params.is_empty() {
        return Err(syn::Error::new_spanned(&item.generics, "an interface cannot be generic"));
    }
    let core = crate::core_path();
    let mut methods = Vec::new();
    for member in &mut item.items {
        if let TraitItem::Fn(function) = member
            && takes_me(function)
        {
            methods.push(Method::parse(function)?);
            let conditions = function.sig.generics.make_where_clause();
            conditions.predicates.push(parse_quote!(Self: #core::Snapshot));
        }
    }
    let dispatch = dispatch(&item.ident, &methods, &core);
    let on_handles = (!methods.is_empty()).then(|| handle_trait(&item, &methods, &core));
    Ok(quote!(#item #dispatch #on_handles))
}

fn takes_me(function: &TraitItemFn) -> bool {
    matches!(function.sig.inputs.first(), Some(FnArg::Typed(argument))
        if matches!(&*argument.pat, Pat::Ident(name) if name.ident == "me" || name.ident == "_me"))
}

/// A method that takes `me`, without that argument.
struct Method {
    attributes: Vec<syn::Attribute>,
    name: Ident,
    generics: syn::Generics,
    names: Vec<Ident>,
    types: Vec<Type>,
    world: Ident,
    output: ReturnType,
}

impl Method {
    fn parse(function: &TraitItemFn) -> syn::Result<Self> {
        let signature = &function.sig;
        if signature.generics.lifetimes().count() != signature.generics.params.len() {
            let message = "a method that takes `me` is called through a vtable, so it cannot be \
                           generic; take `&dyn Trait` instead";
            return Err(syn::Error::new_spanned(&signature.generics, message));
        }
        let (mut names, mut types) = (Vec::new(), Vec::new());
        for (index, argument) in signature.inputs.iter().enumerate().skip(1) {
            if let FnArg::Typed(argument) = argument {
                names.push(match &*argument.pat {
                    Pat::Ident(name) => name.ident.clone(),
                    _ => format_ident!("argument{index}"),
                });
                types.push((*argument.ty).clone());
            }
        }
        let Some(world) = types.iter().position(is_world) else {
            let message = "a method that takes `me` also needs a `&World` or `&mut World` \
                           argument, to look the object up in";
            return Err(syn::Error::new_spanned(signature, message));
        };
        let kept = |attribute: &&syn::Attribute| attribute.path().is_ident("doc");
        Ok(Self {
            attributes: function.attrs.iter().filter(kept).cloned().collect(),
            name: signature.ident.clone(),
            generics: signature.generics.clone(),
            world: names[world].clone(),
            names,
            types,
            output: signature.output.clone(),
        })
    }
}

fn is_world(ty: &Type) -> bool {
    let Type::Reference(reference) = ty else { return false };
    let Type::Path(path) = &*reference.elem else { return false };
    path.path.segments.last().is_some_and(|last| last.ident == "World" || last.ident == "Objects")
}

fn dispatch(interface: &Ident, methods: &[Method], core: &TokenStream) -> TokenStream {
    let private = quote!(#core::__private);
    let name = format!("dyn {}", interface.unraw());
    let signatures: Vec<TokenStream> = methods
        .iter()
        .map(|Method { name, generics, names, types, output, .. }| {
            let conditions = &generics.where_clause;
            quote! {
                fn #name #generics(
                    self: ::std::boxed::Box<Self>, __me: #private::Id, #(#names: #types),*
                ) #output #conditions
            }
        })
        .collect();
    let calls = methods.iter().map(|Method { name, names, .. }| {
        quote!(<__T as #interface>::#name(#private::handle(__me), #(#names),*))
    });
    quote! {
        #[allow(private_interfaces, clippy::too_many_arguments)]
        const _: () = {
            pub trait __Dispatch { #(#signatures;)* }

            impl<__T: #interface + #core::Snapshot> __Dispatch for ::core::marker::PhantomData<__T> {
                #(#signatures { #calls })*
            }

            impl #core::Interface for dyn #interface {
                const NAME: &'static ::core::primitive::str = #name;
                type Dispatch = dyn __Dispatch;
            }

            #private::interface_object!(dyn #interface);

            impl<__T: #interface + #core::Snapshot> #private::ImplementedBy<__T> for dyn #interface {
                fn cast(object: &__T) -> &Self { object }
                fn cast_mut(object: &mut __T) -> &mut Self { object }
                fn dispatch() -> ::std::boxed::Box<dyn __Dispatch> {
                    ::std::boxed::Box::new(::core::marker::PhantomData::<__T>)
                }
            }
        };
    }
}

fn handle_trait(item: &ItemTrait, methods: &[Method], core: &TokenStream) -> TokenStream {
    let (visibility, interface) = (&item.vis, &item.ident);
    let handle_trait = format_ident!("{interface}Handle");
    let doc = format!(
        "Calls the methods of `{interface}` that take `me` on a handle. A call on an object that \
         is gone does nothing."
    );
    let signatures: Vec<TokenStream> = methods
        .iter()
        .map(|Method { attributes, name, generics, names, types, output, .. }| {
            let output = match output {
                ReturnType::Default => None,
                ReturnType::Type(_, ty) => Some(quote!(-> ::core::option::Option<#ty>)),
            };
            let conditions = &generics.where_clause;
            quote!(#(#attributes)* fn #name #generics(self, #(#names: #types),*) #output #conditions)
        })
        .collect();
    let bodies: Vec<TokenStream> = methods
        .iter()
        .map(|Method { name, names, world, output, .. }| {
            let end = matches!(output, ReturnType::Default).then(|| quote!(;));
            quote! {
                match #core::__private::dispatch::<dyn #interface, _>(self, &*#world) {
                    ::core::option::Option::Some((__methods, __me)) => {
                        ::core::option::Option::Some(__methods.#name(__me, #(#names),*))
                    }
                    ::core::option::Option::None => ::core::option::Option::None,
                } #end
            }
        })
        .collect();
    quote! {
        #[doc = #doc]
        #[allow(dead_code, clippy::too_many_arguments)]
        #visibility trait #handle_trait { #(#signatures;)* }

        #[allow(clippy::unit_arg)]
        impl<__T> #handle_trait for #core::Handle<__T>
        where
            __T: ?::core::marker::Sized + #core::Implements<dyn #interface>,
        {
            #(#signatures { #bodies })*
        }
    }
}
