//! Parses `#[snapshot(...)]` on types, variants and fields.

use syn::meta::ParseNestedMeta;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprPath, LitStr, Path, Token, Type};

#[derive(Default)]
pub struct TypeAttributes {
    pub name: Option<String>,
    pub aliases: Vec<String>,
    pub implements: Vec<Path>,
}

#[derive(Default)]
pub struct FieldAttributes {
    pub aliases: Vec<String>,
    pub default: Option<FieldDefault>,
    pub with: Option<Type>,
    pub shown: Option<Shown>,
}

/// What the clients of state sync get of a field, if not its exact value.
pub enum Shown {
    Quantized(Expr),
    ServerOnly,
}

pub enum FieldDefault {
    Trait,
    Function(ExprPath),
}

pub fn of_type(attributes: &[Attribute]) -> syn::Result<TypeAttributes> {
    let mut found = TypeAttributes::default();
    each(attributes, |meta| {
        if meta.path.is_ident("name") {
            set_once(&mut found.name, name(&meta)?, &meta)?;
        } else if meta.path.is_ident("alias") {
            found.aliases.push(name(&meta)?);
        } else if meta.path.is_ident("implements") {
            let list;
            syn::parenthesized!(list in meta.input);
            found.implements.extend(Punctuated::<Path, Token![,]>::parse_terminated(&list)?);
        } else {
            return Err(meta.error("a type takes `name`, `alias` and `implements`"));
        }
        Ok(())
    })?;
    Ok(found)
}

/// A variant has only aliases.
pub fn of_variant(attributes: &[Attribute]) -> syn::Result<Vec<String>> {
    let mut aliases = Vec::new();
    each(attributes, |meta| {
        if !meta.path.is_ident("alias") {
            return Err(meta.error("a variant takes only `alias`"));
        }
        aliases.push(name(&meta)?);
        Ok(())
    })?;
    Ok(aliases)
}

pub fn of_field(attributes: &[Attribute]) -> syn::Result<FieldAttributes> {
    let mut found = FieldAttributes::default();
    each(attributes, |meta| {
        if meta.path.is_ident("alias") {
            found.aliases.push(name(&meta)?);
        } else if meta.path.is_ident("default") {
            let default = match meta.input.peek(Token![=]) {
                true => FieldDefault::Function(meta.value()?.parse()?),
                false => FieldDefault::Trait,
            };
            set_once(&mut found.default, default, &meta)?;
        } else if meta.path.is_ident("with") {
            set_once(&mut found.with, meta.value()?.parse()?, &meta)?;
        } else if meta.path.is_ident("quantize") || meta.path.is_ident("server_only") {
            let shown = match meta.path.is_ident("quantize") {
                true => Shown::Quantized(meta.value()?.parse()?),
                false => Shown::ServerOnly,
            };
            if found.shown.replace(shown).is_some() {
                return Err(meta.error("a field takes one `quantize` or one `server_only`"));
            }
        } else {
            let message = "a field takes `alias`, `default`, `with`, `quantize` and `server_only`";
            return Err(meta.error(message));
        }
        Ok(())
    })?;
    Ok(found)
}

fn each(
    attributes: &[Attribute],
    mut parse: impl FnMut(ParseNestedMeta) -> syn::Result<()>,
) -> syn::Result<()> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("snapshot"))
        .try_for_each(|attribute| attribute.parse_nested_meta(&mut parse))
}

fn name(meta: &ParseNestedMeta) -> syn::Result<String> {
    let literal: LitStr = meta.value()?.parse()?;
    let name = literal.value();
    if name.is_empty() || name.chars().any(char::is_control) {
        return Err(syn::Error::new(literal.span(), "a name is printable text, and not empty"));
    }
    Ok(name)
}

fn set_once<T>(place: &mut Option<T>, value: T, meta: &ParseNestedMeta) -> syn::Result<()> {
    match place.replace(value) {
        Some(_) => Err(meta.error("this attribute is given twice")),
        None => Ok(()),
    }
}
