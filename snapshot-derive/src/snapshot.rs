//! Expands `#[derive(Snapshot)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, GenericParam, Generics, TypeParamBound, parse_quote};

use crate::attributes::{self, FieldAttributes, FieldDefault, Hidden, TypeAttributes};
use crate::forbidden;
use crate::model::{Case, Field, Model};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let model = Model::parse(input)?;
    let attributes = attributes::of_type(&input.attrs)?;
    reject_forbidden_fields(&model)?;
    let core = crate::core_path();
    let private = quote!(#core::__private);
    let generics = bounded(&input.generics, &core);
    let expansion = Expansion { input, model, attributes, core, private, generics };
    let (snapshot, registration) = (expansion.snapshot_impl(), expansion.registration());
    Ok(quote! {
        // Some versions of `inventory::submit!` name a `cfg` that the compiler does not know.
        #[allow(unexpected_cfgs)]
        const _: () = { #snapshot #registration };
    })
}

fn reject_forbidden_fields(model: &Model) -> syn::Result<()> {
    let errors = model
        .fields()
        .filter(|field| field.attributes.with.is_none())
        .flat_map(|field| forbidden::check(&field.ty));
    let all = errors.reduce(|mut all, error| {
        all.combine(error);
        all
    });
    all.map_or(Ok(()), Err)
}

/// Type parameters must be `Snapshot`, or an `Object` where they may be `dyn`.
fn bounded(generics: &Generics, core: &TokenStream) -> Generics {
    let relaxed = |bound: &TypeParamBound| {
        matches!(bound, TypeParamBound::Trait(bound)
            if matches!(bound.modifier, syn::TraitBoundModifier::Maybe(_)))
    };
    let mut generics = generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(match parameter.bounds.iter().any(relaxed) {
            true => parse_quote!(#core::Object),
            false => parse_quote!(#core::Snapshot),
        });
    }
    generics
}

struct Expansion<'a> {
    input: &'a DeriveInput,
    model: Model,
    attributes: TypeAttributes,
    core: TokenStream,
    private: TokenStream,
    generics: Generics,
}

impl Expansion<'_> {
    fn snapshot_impl(&self) -> TokenStream {
        let Self { core, private, .. } = self;
        let (parameters, arguments, conditions) = self.generics.split_for_impl();
        let ident = &self.input.ident;
        let (width, name, shape) = (self.width(), self.name(), self.shape());
        let (pack, unpack) = (self.pack(), self.unpack());
        let (links, relink) = (self.visit(&quote!(links)), self.visit(&quote!(relink)));
        // `Self::WIDTH` would mean a constant or a variant of the game's, if it has one.
        let own_width = quote!(<Self as #core::Snapshot>::WIDTH);
        let TypeAttributes { aliases, implements, .. } = &self.attributes;
        let vtables = implements.iter().map(|interface| {
            quote_spanned!(interface.span()=> #private::Vtable::of::<Self, dyn #interface>())
        });
        quote! {
            // SAFETY: every field is `Snapshot`, or `Copy` behind an adapter, so its own bytes have
            // no interior mutability. `registration` rejects `Drop`.
            #[automatically_derived]
            unsafe impl #parameters #core::Snapshot for #ident #arguments #conditions {
                const WIDTH: ::core::primitive::usize = #width;

                fn type_name() -> ::std::string::String { #name }

                fn describe() -> #private::Description {
                    #private::Description::new(#shape)
                        .aliases(&[#(#aliases),*])
                        #(.implements(#vtables))*
                }

                #[inline]
                fn pack(&self, __out: &mut [::core::primitive::u8]) {
                    let mut __out = #private::Packer::new(&mut __out[..#own_width]);
                    #pack
                }

                #[inline]
                fn unpack(
                    __bytes: &[::core::primitive::u8],
                ) -> ::core::result::Result<Self, #private::Invalid> {
                    let mut __bytes = #private::Unpacker::new(&__bytes[..#own_width]);
                    #unpack
                }

                #[inline]
                fn links(&self, __visit: &mut dyn ::core::ops::FnMut(#private::Link)) { #links }

                fn relink(
                    &mut self,
                    __visit: &mut dyn ::core::ops::FnMut(#private::Link) -> #private::Id,
                ) { #relink }
            }

            #(
                #[automatically_derived]
                impl #parameters #core::Implements<dyn #implements>
                    for #ident #arguments #conditions {}
            )*
        }
    }

    /// A generic type is registered by whatever holds it, or by `register!`.
    fn registration(&self) -> TokenStream {
        let ident = &self.input.ident;
        if !self.generics.params.is_empty() {
            // No constant can ask about every instance, but these two overlap if it has `Drop`.
            let (parameters, arguments, conditions) = self.generics.split_for_impl();
            let overlap = quote_spanned! {ident.span()=>
                impl #parameters ATypeInAWorldMustNotImplementDrop
                    for #ident #arguments #conditions {}
            };
            return quote! {
                #[allow(dead_code)]
                trait ATypeInAWorldMustNotImplementDrop {}
                #[allow(drop_bounds)]
                impl<T: ::core::ops::Drop> ATypeInAWorldMustNotImplementDrop for T {}
                #overlap
            };
        }
        let (private, checks) = (&self.private, self.storable_checks());
        quote! {
            #private::inventory::submit! {{
                #checks
                #private::Registration(#private::TypeRef::of::<#ident>())
            }}
        }
    }

    /// `TypeRef::of` checks the same, but its errors point into the engine and not at the type.
    fn storable_checks(&self) -> TokenStream {
        let (core, ident) = (&self.core, &self.input.ident);
        let drops = format!(
            "`{ident}` or a field of it implements `Drop`, but a world copies and discards values \
             without running it; clean up where the object is despawned instead"
        );
        let large = format!("`{ident}` takes more than 1 MiB; keep large data in a `List`");
        let aligned = format!("`{ident}` is aligned to more than 128 bytes");
        quote_spanned! {ident.span()=>
            ::core::assert!(!::core::mem::needs_drop::<#ident>(), #drops);
            ::core::assert!(::core::mem::size_of::<#ident>() <= #core::limits::MAX_VALUE_SIZE, #large);
            ::core::assert!(::core::mem::align_of::<#ident>() <= #core::limits::MAX_ALIGN, #aligned);
        }
    }

    /// The type that stands for a field in the packed form.
    fn stored(&self, field: &Field) -> TokenStream {
        let (core, ty) = (&self.core, &field.ty);
        match &field.attributes.with {
            Some(adapter) => quote_spanned!(ty.span()=> <#adapter as #core::Adapter<#ty>>::Stored),
            None => quote!(#ty),
        }
    }

    fn width(&self) -> TokenStream {
        let Self { core, private, .. } = self;
        let mut widths = self.model.cases.iter().map(|case| {
            let types = case.fields.iter().map(|field| self.stored(field));
            quote!(0 #(+ <#types as #core::Snapshot>::WIDTH)*)
        });
        match self.model.is_enum {
            true => quote!(#private::enum_width(&[#(#widths),*])),
            false => widths.next().unwrap_or_default(),
        }
    }

    fn name(&self) -> TokenStream {
        let Self { core, private, .. } = self;
        let name = self.attributes.name.clone();
        let name = name.unwrap_or_else(|| self.input.ident.unraw().to_string());
        let arguments = self.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                Some(quote!(<#ident as #core::Object>::object_name()))
            }
            GenericParam::Const(syn::ConstParam { ident, .. }) => {
                Some(quote!(::std::format!("{:?}", #ident)))
            }
            GenericParam::Lifetime(_) => None,
        });
        quote!(#private::generic_name(#name, &[#(#arguments),*]))
    }

    fn shape(&self) -> TokenStream {
        let private = &self.private;
        if !self.model.is_enum {
            let fields = self.describe_fields(&self.model.cases[0]);
            return quote!(#private::Shape::Struct(#fields));
        }
        let variants = self.model.cases.iter().map(|case| {
            let (name, aliases, fields) = (&case.name, &case.aliases, self.describe_fields(case));
            quote!(#private::Variant::new(#name, &[#(#aliases),*], #fields))
        });
        quote!(#private::Shape::Enum(::std::vec![#(#variants),*]))
    }

    fn describe_fields(&self, case: &Case) -> TokenStream {
        let private = &self.private;
        let fields = case.fields.iter().map(|field| {
            let (name, aliases) = (&field.name, &field.attributes.aliases);
            let (pack_default, stored) = (self.pack_default(field), self.stored(field));
            let default =
                field.attributes.default.as_ref().map(|_| quote!(.default(#pack_default)));
            let shown = self.shown(field);
            quote!(#private::Field::of::<#stored>(#name, &[#(#aliases),*]) #default #shown)
        });
        quote!(::std::vec![#(#fields),*])
    }

    /// The calls that tell a field's description what state sync makes of it.
    fn shown(&self, field: &Field) -> TokenStream {
        let FieldAttributes { quantize, hidden, owner, with, .. } = &field.attributes;
        let (pack_default, stored) = (self.pack_default(field), self.stored(field));
        let quantize = quantize.as_ref().map(|step| {
            quote_spanned! {step.span()=>
                .quantize(const {
                    let __step: ::core::primitive::f64 = #step;
                    ::core::assert!(
                        __step >= 1e-30 && __step <= 1e30,
                        "`quantize` takes a step between 1e-30 and 1e30"
                    );
                    __step
                })
            }
        });
        let hidden = hidden.as_ref().map(|hidden| match hidden {
            Hidden::OwnerOnly => quote!(.owner_only(#pack_default)),
            Hidden::ServerOnly => quote!(.server_only(#pack_default)),
        });
        let owner = owner.as_ref().map(|_| quote!(.owner::<#stored>()));
        let adapted = with.as_ref().map(|_| quote!(.adapted()));
        quote!(#quantize #hidden #owner #adapted)
    }

    /// A function that packs what `default = path` gives, or else the type's `Default`.
    fn pack_default(&self, field: &Field) -> TokenStream {
        let (private, ty) = (&self.private, &field.ty);
        let value = match &field.attributes.default {
            Some(FieldDefault::Function(path)) => quote_spanned!(path.span()=> #path()),
            _ => quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default()),
        };
        let put = self.put(field, &quote!(&__value));
        quote!(|__out| {
            let __value: #ty = #value;
            let mut __out = #private::Packer::new(__out);
            #put
        })
    }

    fn put(&self, field: &Field, value: &TokenStream) -> TokenStream {
        let ty = &field.ty;
        match &field.attributes.with {
            Some(adapter) => quote!(__out.put_adapted::<#ty, #adapter>(#value);),
            None => quote!(__out.put::<#ty>(#value);),
        }
    }

    fn pack(&self) -> TokenStream {
        let count = self.model.cases.len();
        let arms = self.model.cases.iter().enumerate().map(|(tag, case)| {
            let (pattern, names) = case.pattern("field");
            let tag = self.model.is_enum.then(|| quote!(__out.tag(#tag, #count);));
            let puts = case.fields.iter().zip(&names).map(|(f, name)| self.put(f, &quote!(#name)));
            quote!(#pattern => { #tag #(#puts)* __out.finish(); })
        });
        quote!(match self { #(#arms)* })
    }

    fn unpack(&self) -> TokenStream {
        let private = &self.private;
        let mut values = self.model.cases.iter().map(|case| {
            let fields = case.fields.iter().map(|Field { member, ty, attributes, .. }| {
                match &attributes.with {
                    Some(adapter) => quote!(#member: __bytes.take_adapted::<#ty, #adapter>()?),
                    None => quote!(#member: __bytes.take::<#ty>()?),
                }
            });
            let path = &case.path;
            quote!({ let __value = #path { #(#fields),* }; __bytes.finish(__value) })
        });
        if !self.model.is_enum {
            return values.next().unwrap_or_default();
        }
        let count = self.model.cases.len();
        let tags = 0..count;
        quote! {
            match __bytes.tag(#count) {
                #(#tags => #values)*
                _ => ::core::result::Result::Err(#private::Invalid::Tag),
            }
        }
    }

    /// Calls `method` on every field that can hold a link. Adapted fields hold none.
    fn visit(&self, method: &TokenStream) -> TokenStream {
        let core = &self.core;
        let arms = self.model.cases.iter().map(|case| {
            let (pattern, names) = case.pattern("field");
            let calls = case
                .fields
                .iter()
                .zip(&names)
                .filter(|(field, _)| field.attributes.with.is_none())
                .map(|(Field { ty, .. }, name)| {
                    quote!(<#ty as #core::Snapshot>::#method(#name, __visit);)
                });
            quote!(#pattern => { #(#calls)* })
        });
        quote!(match self { #(#arms)* })
    }
}
