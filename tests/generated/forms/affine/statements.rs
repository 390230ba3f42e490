//! What an iteration does.

use super::loops;
use crate::builder::Builder;
use crate::model::*;
use crate::places::Access;

pub fn assignment(b: &mut Builder) -> Option<String> {
    let target = b.target();
    Some(format!("{target} = {};", b.value_for(target.content)))
}

pub fn update(b: &mut Builder) -> Option<String> {
    let target = b.target();
    Some(update_of(b, &target))
}

/// A statement that reads and writes `target`, and may be repeated without leaving its content.
pub fn update_of(b: &mut Builder, target: &Place) -> String {
    let Content { ty, stored, is_sum } = target.content;
    let value = b.value_for(target.content);
    let operators: &[&str] = match ty.kind {
        Kind::Float => &["+", "+", "+", "-", "*"],
        Kind::Signed if is_sum => &["+", "-"],
        _ if is_sum => &["+"],
        _ if stored == ty.full() => &["^", "|", "&"],
        _ if b.rng.bool() => return format!("{target} = {target}.{}({value});", b.one_of(&["min", "max"])),
        _ => return format!("{target} = ({target} + ({value})) % {};", stored.1 + 1),
    };
    format!("{target} {}= {value};", b.one_of(operators))
}

/// Gives a value a name that the rest of the block can read.
pub fn bind(b: &mut Builder, value: &Value) -> String {
    let name = b.name("v");
    b.scope.constants.push(Value { text: name.clone(), ..value.clone() });
    name
}

pub fn temporary(b: &mut Builder) -> Option<String> {
    let ty = b.number_type();
    let value = b.value(ty);
    Some(format!("let {} = {};\n{}", bind(b, &value), bare(&value.text), b.statement()))
}

/// A mutable local, with its `let`.
pub fn variable(b: &mut Builder) -> (Place, String) {
    let ty = b.number_type();
    let variable = Place { text: b.name("x"), content: b.content(ty) };
    let declaration = format!("let mut {variable}: {ty} = {};", b.value_for(variable.content));
    (variable, declaration)
}

pub fn reduction(b: &mut Builder) -> Option<String> {
    if b.scope.counters.len() > 3 {
        return None;
    }
    let (total, declaration) = variable(b);
    let extent = loops::extent(b);
    let repeated = loops::for_loop(b, extent, |b| update_of(b, &total));
    b.scope.variables.push(total.clone());
    Some(format!("{declaration}\n{repeated}\n{}", b.store(total.read())))
}

pub fn branch(b: &mut Builder) -> Option<String> {
    if !b.has_room() {
        return None;
    }
    let mut text = format!("if {} {{\n{}\n}}", b.condition(), b.block());
    if b.percent(12) {
        text += &format!(" else if {} {{\n{}\n}}", b.condition(), b.block());
    }
    if b.percent(40) {
        text += &format!(" else {{\n{}\n}}", b.block());
    }
    Some(text)
}

pub fn late_initialisation(b: &mut Builder) -> Option<String> {
    let ty = b.number_type();
    let (condition, then, otherwise) = (b.condition(), b.value(ty), b.value(ty));
    let name = bind(b, &Value::new(String::new(), ty, then.range.hull(otherwise.range)));
    let branch = format!("if {condition} {{\n{name} = {then};\n}} else {{\n{name} = {otherwise};\n}}");
    let value = b.scope.constants.last()?.clone();
    Some(format!("let {name};\n{branch}\n{}", b.store(value)))
}

pub fn local_array(b: &mut Builder) -> Option<String> {
    if !b.has_room() || b.scope.counters.len() > 3 {
        return None;
    }
    let is_vector = b.scope.counters.len() <= 2 && b.percent(50);
    let extent = if is_vector { b.size() } else { Extent::Fixed(b.rng.usize(2..6)) };
    let (name, content) = (b.name("local"), Content::small(b.number_type()));
    let declaration = format!("let mut {name} = {}[0{}; {extent}];", if is_vector { "vec!" } else { "" }, content.ty);
    let fill = loops::for_loop(b, extent, |b| {
        let index = b.scope.counters[b.scope.counters.len() - 1].value(USIZE);
        format!("{name}[{index}] = {};", b.value_for(content))
    });
    let (dimensions, layout) = (vec![Dimension::exact(extent)], Layout::Flat(vec![extent.to_string()]));
    let array = Array { name, element: Element::Scalar(content), dimensions, layout };
    b.scope.local_arrays.push(array.clone());
    let drain = loops::whole_loop(b, extent, |b, counter| {
        let value = b.place_in(&array, std::slice::from_ref(counter), Access::Read).read();
        b.store(value)
    });
    Some(format!("{declaration}\n{fill}\n{drain}"))
}

/// Copies a whole struct into an array whose fields other statements may use.
pub fn record_copy(b: &mut Builder) -> Option<String> {
    let counters = Some(b.spatial_counters()).filter(|counters| !counters.is_empty())?;
    let known =
        b.arrays.iter().find(|array| matches!(array.element, Element::Record(_)) && array.is_indexed_by(&counters));
    let source = known.cloned().unwrap_or_else(|| {
        let record = b.rng.choice(&RECORDS).unwrap();
        b.declare_for(Element::Record(record), &counters)
    });
    let copy = b.declare_for(source.element, &counters);
    b.arrays.push(copy.clone());
    Some(format!("{} = {};", b.index(&copy, &counters, Access::Write), b.index(&source, &counters, Access::Read)))
}
