//! Reads a schema from untrusted bytes. `schema::encode` writes them.

use super::reader::Reader;
use crate::limits::{MAX_SCHEMA_PARTS, MAX_SCHEMA_TYPES};
use crate::packed::Damage;
use crate::schema::encode::SEQUENCES;
use crate::schema::{Field, Number, Schema, Shape, Shown, Target, TypeDef, TypeIndex, Variant};

pub(super) fn read(reader: &mut Reader<'_>) -> Result<Schema, Damage> {
    let types = reader.count("types", MAX_SCHEMA_TYPES)?;
    let mut parser = Parser { reader, types, parts_left: MAX_SCHEMA_PARTS };
    let types: Vec<TypeDef> = (0..types).map(|_| parser.def()).collect::<Result<_, _>>()?;
    if !types.is_sorted_by(|a, b| a.name < b.name) {
        return Damage::of("its types are not in order of name");
    }
    for def in &types {
        let fits = match &def.shape {
            Shape::Text(byte) => types[byte.get()].shape == Shape::Utf8,
            Shape::Container(sequence, entry) if sequence.has_keys() => {
                matches!(&types[entry.get()].shape, Shape::Tuple(parts) if parts.len() == 2)
            }
            shape => shape.references().all(|part| types[part.get()].shape != Shape::Utf8),
        };
        if !fits {
            return Damage::of(format!("its type `{}` holds a type that it cannot", def.name));
        }
    }
    Schema::new(types, |_, def, fault| Damage::of(format!("its type `{}` {fault}", def.name)))
}

struct Parser<'a, 'b> {
    reader: &'a mut Reader<'b>,
    types: usize,
    parts_left: usize,
}

impl Parser<'_, '_> {
    fn def(&mut self) -> Result<TypeDef, Damage> {
        Ok(TypeDef::new(
            self.name()?,
            self.list(Self::name)?,
            self.list(Self::name)?,
            self.shape()?,
        ))
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T, Damage>) -> Result<Vec<T>, Damage> {
        let count = self.reader.count("more parts in its schema", self.parts_left)?;
        self.parts_left -= count;
        (0..count).map(|_| item(self)).collect()
    }

    fn name(&mut self) -> Result<String, Damage> {
        self.reader.name()
    }

    fn ty(&mut self) -> Result<TypeIndex, Damage> {
        match self.reader.u32()? {
            index if (index as usize) < self.types => Ok(TypeIndex(index)),
            index => Damage::of(format!("its schema names type {index}, which it does not have")),
        }
    }

    fn width(&mut self, allowed: &[u8]) -> Result<u8, Damage> {
        match self.reader.u8()? {
            width if allowed.contains(&width) => Ok(width),
            width => Damage::of(format!("its schema has a number of {width} bytes")),
        }
    }

    fn shape(&mut self) -> Result<Shape<TypeIndex>, Damage> {
        const INTEGERS: [u8; 5] = [1, 2, 4, 8, 16];
        Ok(match self.reader.u8()? {
            0 => Shape::Bool,
            1 => Shape::Char,
            2 => Shape::Number(Number::Unsigned(self.width(&INTEGERS)?)),
            3 => Shape::Number(Number::Signed(self.width(&INTEGERS)?)),
            4 => Shape::Number(Number::Float(self.width(&[4, 8])?)),
            5 => Shape::Utf8,
            6 => Shape::Text(self.ty()?),
            7 => Shape::InlineText(self.reader.u32()?),
            8 => Shape::Option(self.ty()?),
            9 => Shape::Tuple(self.list(Self::ty)?),
            10 => Shape::Array(self.ty()?, self.reader.u32()?),
            11 => Shape::InlineList(self.ty()?, self.reader.u32()?),
            code @ 12..=15 => Shape::Container(SEQUENCES[usize::from(code - 12)], self.ty()?),
            16 => Shape::Handle(Target(self.name()?)),
            17 => Shape::Owned(Target(self.name()?)),
            18 => Shape::Struct(self.list(Self::field)?),
            19 => Shape::Enum(self.list(Self::variant)?),
            code => return Damage::of(format!("its schema has the unknown shape {code}")),
        })
    }

    fn field(&mut self) -> Result<Field<TypeIndex>, Damage> {
        let (name, ty, aliases) = (self.name()?, self.ty()?, self.list(Self::name)?);
        match self.reader.u8()? {
            flag @ (0 | 1) => {
                let (has_default, shown) = (flag == 1, Shown::default());
                Ok(Field { name, ty, aliases, has_default, pack_default: None, shown })
            }
            _ => Damage::of(format!("its field `{name}` has an unknown flag")),
        }
    }

    fn variant(&mut self) -> Result<Variant<TypeIndex>, Damage> {
        Ok(Variant {
            name: self.name()?,
            aliases: self.list(Self::name)?,
            fields: self.list(Self::field)?,
        })
    }
}
