//! Several methods of one name, on a receiver's type and on the types around it.

use super::resolution::{Method, Receiver, Source};
use super::types::{Access, Place, Pointer, Type};
use crate::semantics::writer::{DEVICE, Writer};

const SIGNED: &[Type] = &[Type::Number("i32"), Type::Number("i64")];
const UNSIGNED: &[Type] = &[Type::Number("u32"), Type::Number("u64"), Type::Number("usize")];
const FLOATS: &[Type] = &[Type::Number("f64")];

const INVENTED: &str = "@apply$unique";

/// A method's name, with the signature that std gives it.
#[derive(Clone, Copy)]
pub struct Name {
    pub text: &'static str,
    /// The type of its one argument, if it has one.
    pub argument: Option<&'static str>,
    /// The types that have it in std, and how they take `self`.
    in_std: &'static [&'static [Type]],
    std_receiver: Receiver,
}

const fn name(text: &'static str, argument: Option<&'static str>, in_std: &'static [&'static [Type]]) -> Name {
    Name { text, argument, in_std, std_receiver: Receiver::Value }
}

const ON_NUMBERS: &[Name] = &[
    name("rotate_right", Some("u32"), &[SIGNED, UNSIGNED]),
    name("wrapping_shr", Some("u32"), &[SIGNED, UNSIGNED]),
    name("count_ones", None, &[SIGNED, UNSIGNED]),
    name("is_power_of_two", None, &[UNSIGNED]),
    name("signum", None, &[SIGNED, FLOATS]),
    name("sqrt", None, &[FLOATS]),
    name("saturating_shr", Some("u32"), &[]),
    name("wrapping_min", Some("u32"), &[]),
];

const ON_SEQUENCES: &[Name] = &[
    Name { std_receiver: Receiver::Shared, ..name("len", None, &[&[Type::Vec, Type::Slice]]) },
    Name { std_receiver: Receiver::Shared, ..name("is_empty", None, &[&[Type::Vec, Type::Slice]]) },
    Name { std_receiver: Receiver::Unique, ..name("fill", Some("u16"), &[&[Type::Slice]]) },
    Name { std_receiver: Receiver::Unique, ..name("push", Some("u16"), &[&[Type::Vec]]) },
    name("sum", None, &[]),
];

/// std has these names for other types.
const ON_STRUCTS: &[Name] = &[
    name("abs", None, &[]),
    name("get", Some("u32"), &[]),
    name("count", None, &[]),
    name("pow", Some("u32"), &[]),
    name("unwrap_or", Some("u32"), &[]),
];

pub struct Family {
    pub name: Name,
    pub methods: Vec<Method>,
}

impl Family {
    /// Methods for a receiver of type `ty`, which has no type parameter in it.
    pub fn around(writer: &mut Writer, ty: &Type) -> Self {
        let core = ty.layers().last().expect("a type is its own first layer");
        let name = unused_name(writer, core);
        let mut methods = Vec::new();
        for own in name.in_std.iter().copied().flatten().cloned() {
            methods.push(Method {
                own,
                receiver: name.std_receiver,
                source: Source::Std,
                is_device: true,
                is_visible: true,
            });
        }
        for own in ty.layers().filter(|ty| matches!(ty, Type::Struct(_) | Type::Pointer(Pointer::User(_), _))) {
            let receiver = writer.pick(&Receiver::ALL);
            let (is_device, is_visible) = (writer.percent(85), writer.percent(90));
            if writer.percent(75) {
                methods.push(Method { own: own.clone(), receiver, source: Source::Inherent, is_device, is_visible });
            }
        }
        let candidates = implementors(ty, core);
        for &interface in writer.pick(&[&["@First"][..], &["@First"], &["@First"], &["@First", "@Second"]]) {
            let (receiver, is_visible) = (writer.pick(&Receiver::ALL), writer.percent(93));
            let mut types: Vec<Type> = Vec::new();
            for own in writer.some_of(&candidates, 3) {
                if !types.contains(&own) && can_implement(name, receiver, &own) {
                    types.push(own);
                }
            }
            for own in types {
                let is_shared = name.text != INVENTED && !matches!(core, Type::Struct(_));
                let is_device = if is_shared { is_device_in_all_programs(name, &own) } else { writer.percent(65) };
                let source = Source::Trait(interface.into());
                methods.push(Method { own, receiver, source, is_device, is_visible });
            }
        }
        Self { name, methods }
    }

    /// Writes the traits and the `impl` blocks.
    pub fn declare(&self, writer: &mut Writer) {
        let mut declared = Vec::new();
        for method in &self.methods {
            let (Method { own, receiver, is_visible, .. }, name) = (method, self.name.text);
            let argument = self.name.argument.map_or(String::new(), |ty| format!(", by: {ty}"));
            let signature = format!("fn {name}({}self{argument}) -> u32", receiver.prefix());
            let mark = if method.is_device { DEVICE } else { "" };
            let function = format!("{signature} {{ {} }}", self.body(method));
            match &method.source {
                Source::Inherent if *is_visible => writer.item(&format!("{mark}\nimpl {own} {{\n{function}\n}}")),
                Source::Inherent => {
                    writer.item(&format!(
                        "mod {own}_private {{\nuse super::*;\n{mark}\nimpl {own} {{\n{function}\n}}\n}}"
                    ));
                }
                Source::Trait(interface) => {
                    if !declared.contains(&interface) {
                        declared.push(interface);
                        let import =
                            if *is_visible { format!("use {interface}_home::{interface};") } else { String::new() };
                        writer.item(&format!(
                            "mod {interface}_home {{\npub trait {interface} {{ {signature}; }}\n}}\n{import}"
                        ));
                    }
                    writer.item(&format!("{mark}\nimpl {} for {own} {{\n{function}\n}}", path_of(interface)));
                }
                Source::Std | Source::Bound(_) => {}
            }
        }
    }

    /// Stirs a constant of its own into the receiver's first number, and stores that if it can.
    fn body(&self, Method { own, receiver, .. }: &Method) -> String {
        let number = Place { code: "self".into(), ty: receiver.of(own), access: Access::Immutable }.first_number();
        let by = if self.name.argument.is_some() { "by as u32 ^ $salt" } else { "$salt" };
        let Place { code, ty, access } = number;
        let store =
            if access == Access::Mutable { format!("{code} = (stirred >> 8) as {ty}; ") } else { String::new() };
        format!("let stirred = mix({code} as u32, {by}); {store}stirred")
    }
}

/// Whether a trait's method with this name and receiver can be implemented for `own`, and called in a region.
fn can_implement(name: Name, receiver: Receiver, own: &Type) -> bool {
    match (receiver, own) {
        (Receiver::Value, Type::Slice) => false,
        // `&mut self` on a reference ties with one of the macro's probes, but for the plainest case.
        (Receiver::Unique, Type::Pointer(Pointer::Unique, _)) => false,
        (Receiver::Unique, Type::Pointer(Pointer::Shared, target)) => {
            name.text == INVENTED && !matches!(**target, Type::Array(_))
        }
        _ => true,
    }
}

/// Other programs in the binary give std's types methods of the same names. Regions assume that either all of those are
/// for the device or none is, so the name and the type decide.
fn is_device_in_all_programs(name: Name, own: &Type) -> bool {
    let checksum: u32 = format!("{}{}", name.text, own.referent()).bytes().map(u32::from).sum();
    !checksum.is_multiple_of(3)
}

/// The path that names a trait, whether or not it is in scope.
pub fn path_of(interface: &str) -> String {
    format!("{interface}_home::{interface}")
}

/// Two topics that gave one type the same method would make each other's calls ambiguous.
fn unused_name(writer: &mut Writer, core: &Type) -> Name {
    let names = match core {
        Type::Number(_) => ON_NUMBERS,
        Type::Struct(_) => ON_STRUCTS,
        _ => ON_SEQUENCES,
    };
    let familiar = writer.pick(names);
    let chance = if matches!(core, Type::Struct(_)) { 30 } else { 75 };
    if writer.percent(chance) && writer.taken_names.insert(familiar.text) {
        familiar
    } else {
        name(INVENTED, Some("u32"), &[])
    }
}

/// The types that a trait may be implemented for: those that a call meets, and those that look like them on a device.
fn implementors(ty: &Type, core: &Type) -> Vec<Type> {
    let lookalikes = match core {
        Type::Number("usize") => vec![Type::Number("u64")],
        Type::Number("u64") => vec![Type::Number("usize")],
        Type::Number("i64") => vec![Type::Number("isize")],
        Type::Array(length) => vec![Type::Array(length + 1), Type::Slice],
        Type::Vec => vec![Type::Slice],
        Type::Pair("u64") => vec![Type::Pair("usize")],
        _ => Vec::new(),
    };
    let references = [Pointer::Shared, Pointer::Unique].map(|pointer| core.clone().behind(pointer));
    ty.layers().cloned().chain([core.clone(), core.clone()]).chain(lookalikes).chain(references).collect()
}
