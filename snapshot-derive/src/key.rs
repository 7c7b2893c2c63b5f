//! Expands `#[derive(Key)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, parse_quote};

use crate::model::{Field, Model};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let core = crate::core_path();
    let model = Model::parse(input)?;
    if let Some(adapted) = model.fields().find(|field| field.attributes.with.is_some()) {
        let message = "a key cannot have an adapted field; store the adapter's `Stored` type";
        return Err(syn::Error::new_spanned(&adapted.ty, message));
    }
    let is_masked =
        |it: &&Field| it.attributes.hidden.is_some() || it.attributes.quantize.is_some();
    if let Some(masked) = model.fields().find(is_masked) {
        let message = "clients could not tell keys apart by this field; move it to the map's value";
        return Err(syn::Error::new_spanned(&masked.ty, message));
    }
    let as_key = |field: &Field| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> <#ty as #core::Key>)
    };

    let hashes = model.cases.iter().zip(0u32..).map(|(case, tag)| {
        let (pattern, names) = case.pattern("this");
        let keys = case.fields.iter().map(as_key);
        let tag = model.is_enum.then(|| quote!(::core::hash::Hasher::write_u32(__hasher, #tag);));
        quote!(#pattern => { #tag #(#keys::hash_key(#names, __hasher);)* })
    });
    let comparisons = model.cases.iter().map(|case| {
        let ((this, these), (that, those)) = (case.pattern("this"), case.pattern("that"));
        let keys = case.fields.iter().map(as_key);
        quote!((#this, #that) => true #(&& #keys::same_key(#these, #those, __heap))*,)
    });

    let mut generics = input.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#core::Key));
    }
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let name = &input.ident;
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #core::Key for #name #arguments #conditions {
            #[inline]
            fn hash_key(&self, __hasher: &mut impl ::core::hash::Hasher) {
                match self { #(#hashes)* }
            }

            #[inline]
            fn same_key(&self, __other: &Self, __heap: &#core::Heap) -> ::core::primitive::bool {
                match (self, __other) {
                    #(#comparisons)*
                    _ => false,
                }
            }
        }
    })
}
