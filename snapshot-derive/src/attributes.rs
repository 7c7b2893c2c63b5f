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
    pub quantize: Option<Expr>,
    pub hidden: Option<Hidden>,
    /// Where the field is marked `owner`.
    pub owner: Option<Path>,
}

/// Who is sent a field under state sync, if not everyone.
pub enum Hidden {
    OwnerOnly,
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
        } else if meta.path.is_ident("quantize") {
            set_once(&mut found.quantize, meta.value()?.parse()?, &meta)?;
        } else if meta.path.is_ident("owner") {
            no_value(&meta, "`owner` takes no value: put it on the field that holds the player")?;
            set_once(&mut found.owner, meta.path.clone(), &meta)?;
        } else if meta.path.is_ident("owner_only") || meta.path.is_ident("server_only") {
            no_value(
                &meta,
                "this attribute takes no value; `default = path` sets what others see",
            )?;
            let is_owners = meta.path.is_ident("owner_only");
            let hidden = if is_owners { Hidden::OwnerOnly } else { Hidden::ServerOnly };
            if found.hidden.replace(hidden).is_some() {
                return Err(meta.error("a field takes one `owner_only` or one `server_only`"));
            }
        } else {
            return Err(meta.error(
                "a field takes `alias`, `default`, `with`, `quantize`, `owner`, `owner_only` and \
                 `server_only`",
            ));
        }
        if found.quantize.is_some() && matches!(found.hidden, Some(Hidden::ServerOnly)) {
            return Err(meta.error("a `server_only` field is never sent, so remove `quantize`"));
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

fn no_value(meta: &ParseNestedMeta, message: &str) -> syn::Result<()> {
    match meta.input.is_empty() || meta.input.peek(Token![,]) {
        true => Ok(()),
        false => Err(meta.error(message)),
    }
}

fn set_once<T>(place: &mut Option<T>, value: T, meta: &ParseNestedMeta) -> syn::Result<()> {
    match place.replace(value) {
        Some(_) => Err(meta.error("this attribute is given twice")),
        None => Ok(()),
    }
}
