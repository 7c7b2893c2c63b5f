//! One view of structs and enums: a struct is a single case, an enum has a case per variant.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Ident, Member, Type};

use crate::attributes::{self, FieldAttributes};

pub struct Model {
    pub is_enum: bool,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// `Self` or `Self::Variant`.
    pub path: TokenStream,
    pub name: String,
    pub aliases: Vec<String>,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub member: Member,
    pub name: String,
    pub ty: Type,
    pub attributes: FieldAttributes,
}

impl Model {
    pub fn parse(input: &DeriveInput) -> syn::Result<Self> {
        let error = |message| Err(syn::Error::new_spanned(&input.ident, message));
        if let Some(lifetime) = input.generics.lifetimes().next() {
            let message = "a world holds no references, so its types have no lifetimes; \
                           use `Handle<T>` for an object or `Text` for a string";
            return Err(syn::Error::new_spanned(lifetime, message));
        }
        match &input.data {
            Data::Struct(data) => {
                let case = Case::parse(quote!(Self), &input.ident, Vec::new(), &data.fields)?;
                Ok(Self { is_enum: false, cases: vec![case] })
            }
            Data::Enum(data) if data.variants.is_empty() => {
                error("an enum without variants has no value to store")
            }
            Data::Enum(data) => {
                let cases = data.variants.iter().map(|variant| {
                    let name = &variant.ident;
                    let aliases = attributes::of_variant(&variant.attrs)?;
                    Case::parse(quote!(Self::#name), name, aliases, &variant.fields)
                });
                Ok(Self { is_enum: true, cases: cases.collect::<syn::Result<_>>()? })
            }
            Data::Union(_) => error("a union does not record which field it holds; use an enum"),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.cases.iter().flat_map(|case| &case.fields)
    }
}

impl Case {
    fn parse(
        path: TokenStream,
        name: &Ident,
        aliases: Vec<String>,
        fields: &Fields,
    ) -> syn::Result<Self> {
        let fields = fields.iter().zip(fields.members()).map(|(field, member)| {
            let name = match &member {
                Member::Named(name) => name.unraw().to_string(),
                Member::Unnamed(index) => index.index.to_string(),
            };
            let attributes = attributes::of_field(&field.attrs)?;
            Ok(Field { member, name, ty: field.ty.clone(), attributes })
        });
        let fields: Vec<Field> = fields.collect::<syn::Result<_>>()?;
        let mut owners = fields.iter().filter_map(|it| Some((it, it.attributes.owner.as_ref()?)));
        if let Some(((first, _), (_, second))) = owners.next().zip(owners.next()) {
            let message = format!("an object has one owner, and `{}` already names it", first.name);
            return Err(syn::Error::new_spanned(second, message));
        }
        Ok(Self { path, name: name.unraw().to_string(), aliases, fields })
    }

    /// A pattern that binds every field, and the names that it binds them to.
    pub fn pattern(&self, prefix: &str) -> (TokenStream, Vec<Ident>) {
        let names: Vec<Ident> = (0..self.fields.len())
            .map(|index| format_ident!("__{prefix}{index}", span = Span::call_site()))
            .collect();
        let (path, members) = (&self.path, self.fields.iter().map(|field| &field.member));
        (quote!(#path { #(#members: #names),* }), names)
    }
}
