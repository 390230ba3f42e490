//! The types of receivers, and the places that hold them.

use std::fmt;

#[derive(Clone, PartialEq)]
pub enum Type {
    Number(&'static str),
    /// A struct with one field, `k`.
    Struct(String),
    /// The type parameter of the code around the call.
    Parameter(String),
    /// These four hold `u16`s, which no other topic puts in a container, so that a trait's `len` disturbs none.
    Array(usize),
    Slice,
    Vec,
    /// With the type of its second member.
    Pair(&'static str),
    Pointer(Pointer, Box<Type>),
}

#[derive(Clone, PartialEq)]
pub enum Pointer {
    Shared,
    Unique,
    Box,
    Rc,
    Arc,
    /// A struct whose `Deref` leads to its field `inner`, past a field `spare` of the same type.
    User(String),
}

impl Type {
    pub fn behind(self, pointer: Pointer) -> Self {
        Self::Pointer(pointer, Box::new(self))
    }

    /// This type, and all that pointers lead to from it.
    pub fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |ty| if let Self::Pointer(_, target) = ty { Some(target) } else { None })
    }

    /// The type behind all leading references.
    pub fn referent(&self) -> &Self {
        match self {
            Self::Pointer(Pointer::Shared | Pointer::Unique, target) => target.referent(),
            _ => self,
        }
    }

    pub fn is_copy(&self) -> bool {
        match self {
            Self::Slice | Self::Vec => false,
            Self::Pointer(Pointer::User(_), target) => target.is_copy(),
            Self::Pointer(pointer, _) => *pointer == Pointer::Shared,
            _ => true,
        }
    }

    pub fn has_reference(&self) -> bool {
        self.layers().any(|ty| matches!(ty, Self::Pointer(Pointer::Shared | Pointer::Unique, _)))
    }

    pub fn is_generic(&self) -> bool {
        self.layers().any(|ty| matches!(ty, Self::Parameter(_)))
    }

    pub fn allocates(&self) -> bool {
        self.layers().any(|ty| matches!(ty, Self::Vec | Self::Pointer(Pointer::Box | Pointer::Rc | Pointer::Arc, _)))
    }

    /// Whether a value of this type has no borrows in it, and lies in one piece.
    pub fn is_plain_data(&self) -> bool {
        !self.allocates() && !self.has_reference()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(name) => write!(out, "{name}"),
            Self::Struct(name) | Self::Parameter(name) | Self::Pointer(Pointer::User(name), _) => write!(out, "{name}"),
            Self::Array(length) => write!(out, "[u16; {length}]"),
            Self::Slice => write!(out, "[u16]"),
            Self::Vec => write!(out, "Vec<u16>"),
            Self::Pair(second) => write!(out, "(u16, {second})"),
            Self::Pointer(Pointer::Shared, target) => write!(out, "&{target}"),
            Self::Pointer(Pointer::Unique, target) => write!(out, "&mut {target}"),
            Self::Pointer(Pointer::Box, target) => write!(out, "Box<{target}>"),
            Self::Pointer(Pointer::Rc, target) => write!(out, "Rc<{target}>"),
            Self::Pointer(Pointer::Arc, target) => write!(out, "Arc<{target}>"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Mutable,
    /// In a variable that is not `mut`. A `&mut` there can still be written through.
    Immutable,
    /// Behind a shared borrow.
    Frozen,
}

/// An expression that needs no parentheses as a receiver.
#[derive(Clone)]
pub struct Place {
    pub code: String,
    pub ty: Type,
    pub access: Access,
}

impl Place {
    /// What `*` gives.
    pub fn dereferenced(&self) -> Option<Self> {
        let through_method = if self.access == Access::Mutable { Access::Mutable } else { Access::Frozen };
        let (ty, access) = match &self.ty {
            Type::Vec => (&Type::Slice, through_method),
            Type::Pointer(pointer, target) => match pointer {
                Pointer::Unique if self.access != Access::Frozen => (&**target, Access::Mutable),
                Pointer::Box => (&**target, self.access),
                Pointer::User(_) => (&**target, through_method),
                _ => (&**target, Access::Frozen),
            },
            _ => return None,
        };
        Some(Self { code: format!("(*{})", self.code), ty: ty.clone(), access })
    }

    /// The places that rustc tries as the receiver, in its order: each dereference, and at last an array as a slice.
    pub fn steps(&self) -> Vec<Self> {
        let mut steps: Vec<_> = std::iter::successors(Some(self.clone()), Self::dereferenced).collect();
        if let Some(Self { code, ty: Type::Array(_), access }) = steps.last().cloned() {
            steps.push(Self { code: format!("{code}[..]"), ty: Type::Slice, access });
        }
        steps
    }

    /// The first number in this place, reached without any user's `Deref`.
    pub fn first_number(&self) -> Self {
        let part = |suffix: &str, ty: Type| Self { code: format!("{}{suffix}", self.code), ty, access: self.access };
        match &self.ty {
            Type::Number(_) => self.clone(),
            Type::Struct(_) => part(".k", Type::Number("u32")),
            Type::Array(_) | Type::Slice | Type::Vec => part("[0]", Type::Number("u16")),
            Type::Pair(_) => part(".0", Type::Number("u16")),
            Type::Pointer(Pointer::User(_), target) => part(".inner", (**target).clone()).first_number(),
            Type::Pointer(..) => self.dereferenced().expect("a pointer's target").first_number(),
            Type::Parameter(_) => unreachable!("methods are written for concrete types"),
        }
    }
}
