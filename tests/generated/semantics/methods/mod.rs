//! A call of a method whose name several types and traits share.
//!
//! Types, methods and the call are drawn at random until `resolution` finds that they make valid Rust.

mod family;
mod resolution;
mod subject;
mod types;

use super::writer::Writer;
use family::{Family, path_of};
use resolution::{Method, Receiver, Source};
use subject::Seat;
use types::{Access, Place, Type};

/// All that is drawn. Nothing of it is written until it is known to be valid.
struct Plan {
    /// The subject's type, as the program's items know it.
    concrete: Type,
    /// That type, as the region knows it.
    seen: Type,
    /// The trait that bounds the type parameter in `seen`, if there is one.
    bound: Option<String>,
    family: Family,
    is_outer: bool,
    seat: Seat,
    access: Access,
    /// Items and statements that the call needs, and the call.
    items: Vec<String>,
    statements: Vec<String>,
    call: String,
}

pub fn call(writer: &mut Writer) -> String {
    let plan = std::iter::repeat_with(|| plan(writer)).flatten().next().expect("the draws never end");
    subject::declare_types(writer, &plan.concrete);
    plan.family.declare(writer);
    plan.items.iter().for_each(|item| writer.item(item));
    if let Some(interface) = &plan.bound {
        let given = subject::construction(core_of(&plan.concrete), &mut Vec::new());
        writer.generic(&format!("@T: {} + Copy + Debug", path_of(interface)), "@given: @T", &given);
    }
    let mut statements = Vec::new();
    let value = plan.seat.construction(&plan.seen, &mut statements);
    statements.push(format!("let {}@subject = {value};", if plan.access == Access::Mutable { "mut " } else { "" }));
    let declare = if plan.is_outer { Writer::setup } else { Writer::local };
    statements.iter().for_each(|statement| declare(writer, statement));
    plan.statements.iter().for_each(|statement| writer.local(statement));
    if plan.is_outer {
        writer.observe("@subject");
        return writer.block(&plan.call);
    }
    let left_behind = plan.seat.place(&plan.seen, plan.access).first_number();
    writer.block(&format!("mix({}, {} as u32)", plan.call, left_behind.code))
}

fn core_of(ty: &Type) -> &Type {
    ty.layers().last().expect("a type is its own first layer")
}

fn plan(writer: &mut Writer) -> Option<Plan> {
    let is_outer = writer.scope.sees_outside && writer.percent(75);
    let concrete = subject::some_type(writer, is_outer);
    let family = Family::around(writer, &concrete);
    let mut methods = family.methods.clone();
    let (mut seen, mut bound) = (concrete.clone(), None);
    if is_outer && writer.percent(25) {
        let method = bounding_method(&family, core_of(&concrete))?;
        seen = with_core(&concrete, &method.own)?;
        bound = interface_of(&method).map(String::from);
        methods.push(method);
    }
    let seat = match writer.pick(&[Seat::Whole, Seat::Whole, Seat::Whole, Seat::Member, Seat::Element]) {
        // Regions take no arrays of pointers.
        Seat::Element if !seen.is_plain_data() && !writer.dares(20) => Seat::Whole,
        seat => seat,
    };
    // The manual asks for `mut` where a method is named like one of std's mutators.
    let is_mutable = writer.percent(75) || family.name.argument == Some("u16");
    let access = if is_mutable { Access::Mutable } else { Access::Immutable };
    let (mut place, mut statements, mut items) = (seat.place(&seen, access), Vec::new(), Vec::new());
    for _ in 0..writer.pick(&[0, 0, 0, 1, 1, 2]) {
        place = subject::detour(writer, place, &mut statements);
    }
    let style = writer.pick(&["dot", "dot", "dot", "dot", "path", "function"]);
    let (call, reached) = match style {
        "dot" => by_dot(&family, &place, &methods, "$value")?,
        "path" => by_path(writer, &family, &place, &methods)?,
        _ => by_function(writer, &family, &place, &mut items)?,
    };
    let may_offload = reached.is_device && (style == "path" || resolution::is_evident(&reached, &methods));
    let is_kept = resolution::are_within_assumptions(&family.methods) && (may_offload || writer.is_doubtful);
    is_kept.then_some(Plan { concrete, seen, bound, family, is_outer, seat, access, items, statements, call })
}

fn interface_of(method: &Method) -> Option<&str> {
    if let Source::Trait(interface) | Source::Bound(interface) = &method.source { Some(interface) } else { None }
}

/// A trait's method of `ty`, as code sees it in which `@T` stands for `ty`.
fn bounding_method(family: &Family, ty: &Type) -> Option<Method> {
    let method = family.methods.iter().find(|method| method.own == *ty && !method.is_inherent() && ty.is_copy())?;
    let source = Source::Bound(interface_of(method)?.into());
    Some(Method { own: Type::Parameter("@T".into()), source, is_visible: true, ..method.clone() })
}

/// The same pointers around another core, unless one of them is a user's, whose target is fixed.
fn with_core(ty: &Type, core: &Type) -> Option<Type> {
    match ty {
        Type::Pointer(types::Pointer::User(_), _) => None,
        Type::Pointer(pointer, target) => Some(with_core(target, core)?.behind(pointer.clone())),
        _ => Some(core.clone()),
    }
}

/// Turns a call into a `u32`. std's mutators give nothing, and its other methods any number.
fn as_word(call: &str, method: &Method) -> String {
    match (&method.source, method.receiver) {
        (Source::Std, Receiver::Unique) => format!("({{ {call}; $salt }})"),
        (Source::Std, _) => format!("({call} as u32)"),
        _ => call.into(),
    }
}

fn argument(family: &Family, word: &str) -> String {
    match family.name.argument {
        None => String::new(),
        Some("u32") => word.into(),
        Some(ty) => format!("{word} as {ty}"),
    }
}

/// `place.name(word)`, and the method that it reaches.
fn by_dot(family: &Family, place: &Place, methods: &[Method], word: &str) -> Option<(String, Method)> {
    let method = resolution::resolve(place, methods)?;
    let call = format!("{}.{}({})", place.code, family.name.text, argument(family, word));
    Some((as_word(&call, method), method.clone()))
}

/// `<Type as Trait>::name(&place, …)` and its shorter forms.
fn by_path(writer: &mut Writer, family: &Family, place: &Place, methods: &[Method]) -> Option<(String, Method)> {
    let method = writer.pick(Some(methods).filter(|methods| !methods.is_empty())?);
    let step = place.steps().into_iter().find(|step| step.ty == method.own && method.receiver.can_take(step))?;
    let own = &method.own;
    let has_no_rival = methods.iter().filter(|rival| rival.own == *own).count() == 1;
    let path = match interface_of(&method).map(path_of) {
        Some(_) if has_no_rival && method.is_visible && writer.percent(30) => format!("<{own}>"),
        Some(interface) if writer.percent(50) => interface,
        Some(interface) => format!("<{own} as {interface}>"),
        None => method.is_visible.then(|| format!("<{own}>"))?,
    };
    // Unlike a receiver, an argument is not borrowed again where its type is left to inference.
    let is_reborrowed = method.receiver == Receiver::Value && !own.is_copy();
    let prefix = if is_reborrowed { "&mut *" } else { method.receiver.prefix() };
    let call = format!("{path}::{}({prefix}{}, {})", family.name.text, step.code, argument(family, "$value"));
    Some((as_word(&call, &method), method))
}

/// A device function that makes the call on its parameter, whose type may be a type parameter.
fn by_function(
    writer: &mut Writer,
    family: &Family,
    place: &Place,
    items: &mut Vec<String>,
) -> Option<(String, Method)> {
    let passing = writer.pick(&Receiver::ALL);
    let needs_reborrow = passing == Receiver::Value && !place.ty.is_copy();
    if place.ty.is_generic() || !passing.can_take(place) || needs_reborrow {
        return None;
    }
    let (mut ty, mut methods) = (place.ty.clone(), family.methods.clone());
    let (mut instance, mut generics) = (String::new(), String::new());
    // The attribute would need a lifetime for a reference.
    if let Some(method) = bounding_method(family, &ty).filter(|_| !ty.has_reference() && writer.percent(70)) {
        instance = format!("(<{ty}>)");
        generics = format!("<@T: {} + Copy>", path_of(interface_of(&method)?));
        ty = method.own.clone();
        methods.push(method);
    }
    let parameter = Place { code: "given".into(), ty: passing.of(&ty), access: Access::Mutable };
    let (body, reached) = by_dot(family, &parameter, &methods, "by")?;
    let signature = format!("fn @through{generics}(mut given: {}, by: u32) -> u32", parameter.ty);
    items.push(format!("#[offload::device{instance}]\n{signature} {{ {body} }}"));
    Some((format!("@through({}{}, $value)", passing.prefix(), place.code), reached))
}
