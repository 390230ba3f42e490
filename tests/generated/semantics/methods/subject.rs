//! The value that a method is called on: its type, its declaration, and the way to it.

use super::resolution::Receiver;
use super::types::{Access, Place, Pointer, Type};
use crate::semantics::writer::Writer;

/// A core of data behind up to two pointers. Only a value from before the region may allocate.
pub fn some_type(writer: &mut Writer, may_allocate: bool) -> Type {
    loop {
        let mut ty = match writer.pick(&["struct", "struct", "struct", "number", "number", "sequence", "sequence"]) {
            "struct" => Type::Struct("@Core".into()),
            "number" => Type::Number(writer.pick(&["u32", "u32", "i32", "u64", "usize", "usize", "i64", "f64"])),
            _ => writer.pick(&[Type::Array(2), Type::Array(3), Type::Vec, Type::Vec, Type::Pair("u64")]),
        };
        for &name in writer.pick(&[&[][..], &[], &["@Inner"], &["@Inner"], &["@Inner", "@Outer"]]) {
            // A wrapper of a reference would need a lifetime.
            let user = if ty.has_reference() { Pointer::Shared } else { Pointer::User(name.into()) };
            ty = ty.behind(writer.pick(&[
                Pointer::Shared,
                Pointer::Unique,
                Pointer::Box,
                Pointer::Rc,
                Pointer::Arc,
                user,
            ]));
        }
        if may_allocate || !ty.allocates() {
            return ty;
        }
    }
}

/// Writes the structs that `ty` names.
pub fn declare_types(writer: &mut Writer, ty: &Type) {
    for layer in ty.layers() {
        let derives = if layer.is_plain_data() { "Clone, Copy, Debug, offload::Element" } else { "Debug" };
        match layer {
            Type::Struct(name) => writer.item(&format!("#[derive({derives})]\nstruct {name} {{ k: u32 }}")),
            Type::Pointer(Pointer::User(name), target) => writer.item(&format!(
                "#[derive({derives})]
                struct {name} {{ spare: {target}, inner: {target} }}
                $device
                impl std::ops::Deref for {name} {{
                    type Target = {target};
                    fn deref(&self) -> &{target} {{ &self.inner }}
                }}
                $device
                impl std::ops::DerefMut for {name} {{
                    fn deref_mut(&mut self) -> &mut {target} {{ &mut self.inner }}
                }}"
            )),
            _ => {}
        }
    }
}

/// An expression of type `ty`. What its references point to is declared by the statements that it adds to `owners`.
pub fn construction(ty: &Type, owners: &mut Vec<String>) -> String {
    let mut inner = |target| construction(target, owners);
    match ty {
        Type::Number("u32") => "$word".into(),
        Type::Number(name) => format!("($word as {name})"),
        Type::Struct(name) => format!("{name} {{ k: $word }}"),
        Type::Parameter(_) => "@given".into(),
        Type::Array(length) => format!("[{}]", "$word as u16, ".repeat(*length)),
        Type::Vec => "vec![$word as u16, 2, 3]".into(),
        Type::Pair(second) => format!("($word as u16, 1{second})"),
        Type::Slice => unreachable!("a slice is reached only through an array or a vector"),
        Type::Pointer(Pointer::Box, target) => format!("Box::new({})", inner(target)),
        Type::Pointer(Pointer::Rc, target) => format!("Rc::new({})", inner(target)),
        Type::Pointer(Pointer::Arc, target) => format!("Arc::new({})", inner(target)),
        Type::Pointer(Pointer::User(name), target) => {
            format!("{name} {{ spare: {}, inner: {} }}", inner(target), inner(target))
        }
        Type::Pointer(pointer, target) => {
            let value = inner(target);
            let owner = format!("@owner{}_", owners.len());
            owners.push(format!("let mut {owner} = {value};"));
            format!("&{}{owner}", if *pointer == Pointer::Unique { "mut " } else { "" })
        }
    }
}

/// Where in the variable `@subject` the value lies.
#[derive(Clone, Copy)]
pub enum Seat {
    Whole,
    Member,
    Element,
}

impl Seat {
    pub fn place(self, ty: &Type, access: Access) -> Place {
        let code = match self {
            Self::Whole => "@subject",
            Self::Member => "@subject.1",
            Self::Element => "@subject[$index % 2]",
        };
        Place { code: code.into(), ty: ty.clone(), access }
    }

    /// The value of `@subject`.
    pub fn construction(self, ty: &Type, owners: &mut Vec<String>) -> String {
        let first = construction(ty, owners);
        match self {
            Self::Whole => first,
            Self::Member => format!("(0u8, {first})"),
            Self::Element => format!("[{first}, {}]", construction(ty, owners)),
        }
    }
}

/// Another way to the same data: by `*`, by `&`, or by a `let` that is added to `statements`.
pub fn detour(writer: &mut Writer, place: Place, statements: &mut Vec<String>) -> Place {
    let variable = format!("@way{}_", statements.len());
    let borrow =
        if place.access == Access::Mutable && writer.percent(50) { Receiver::Unique } else { Receiver::Shared };
    let borrowed = format!("{}{}", borrow.prefix(), place.code);
    let (statement, ty) = match writer.pick(&["star", "borrow", "reference", "copy", "coercion", "coercion"]) {
        "star" => return place.dereferenced().unwrap_or(place),
        "borrow" => return Place { code: format!("({borrowed})"), ty: borrow.of(&place.ty), access: Access::Mutable },
        "copy" if place.ty.is_copy() => (format!("= {}", place.code), place.ty),
        "coercion" => {
            let mut targets = place.steps();
            // A reference to an array becomes a slice, but a pointer to an array behind a reference does not.
            if place.ty.layers().skip(1).any(|ty| matches!(ty, Type::Array(_))) {
                targets.pop();
            }
            targets.retain(|target| borrow.can_take(target));
            let ty = borrow.of(&writer.pick(&targets).ty);
            (format!(": {ty} = {borrowed}"), ty)
        }
        _ => (format!("= {borrowed}"), borrow.of(&place.ty)),
    };
    statements.push(format!("let mut {variable} {statement};"));
    Place { code: variable, ty, access: Access::Mutable }
}
