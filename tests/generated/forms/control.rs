//! Control flow, calls, irregular accesses and the rest of Rust's arithmetic.

use super::affine::{loops, statements};
use super::{EMPTY, Family};
use crate::builder::Builder;
use crate::model::*;

pub const FAMILY: Family = Family {
    parts: &[(12, sparse_rows), (10, split_index)],
    statements: &[
        (7, while_loop),
        (5, loop_with_value),
        (6, early_exits),
        (6, match_statement),
        (5, if_let),
        (5, closure),
        (3, destructuring),
        (2, assertion),
    ],
    operations: &[
        (16, overflowing),
        (12, method),
        (6, path_call),
        (8, device_call),
        (6, match_value),
        (5, option_value),
    ],
    conditions: &[(12, pattern_test), (12, guarded_neighbour)],
    subscripts: &[(20, periodic), (20, clamped)],
    ..EMPTY
};

/// Compressed sparse rows: the inner bounds are data.
fn sparse_rows(b: &mut Builder) -> Option<String> {
    let (rows, columns, ty) = (b.size(), b.size(), b.number_type());
    let [starts, picks, entries, entry] = ["starts", "picks", "entries", "k"].map(|prefix| b.name(prefix));
    let Interval(low, high) = ty.small();
    b.setup.extend([
        format!("let {starts}: Vec<usize> = case.row_starts({rows});"),
        format!("let {picks}: Vec<u32> = case.values(LONGEST_ROW * {rows}, 0, {columns} as i128 - 1);"),
        format!("let {entries}: Vec<{ty}> = case.values(LONGEST_ROW * {rows}, {low}, {high});"),
    ]);
    let dense = b.declare_vector(Content::small(ty), columns).name;
    Some(loops::whole_loop(b, rows, |b, row| {
        let (total, row) = (Place { text: b.name("x"), content: Content::sum(ty) }, &row.name);
        let term = format!("{entries}[{entry}] * {dense}[{picks}[{entry}] as usize]");
        let update = match ty.is_float() || total.content.is_sum {
            true => format!("{total} += {term};"),
            false => format!("{total} = {total}.max({term} % 7);"),
        };
        let sweep = format!("for {entry} in {starts}[{row}]..{starts}[{row} + 1] {{\n{update}\n}}");
        format!("let mut {total} = 0{ty};\n{sweep}\n{}", b.store(total.read()))
    }))
}

/// One flat loop whose index is split by a run-time width.
fn split_index(b: &mut Builder) -> Option<String> {
    let (height, width) = (b.size(), b.size());
    let [flat, y, x] = ["at", "y", "x"].map(|prefix| b.name(prefix));
    let split = format!("let ({y}, {x}) = ({flat} / {width}, {flat} % {width});");
    let body =
        loops::inside(b, Counter::whole(y, height), |b| loops::inside(b, Counter::whole(x, width), |b| b.block()));
    Some(format!("for {flat} in 0..{height} * {width} {{\n{split}\n{body}\n}}"))
}

/// Writes a loop around an update of a new variable; `tries` counts its turns, so that every input ends it.
fn repetition(b: &mut Builder, write: fn(tries: &str, condition: &str, update: &str) -> String) -> Option<String> {
    let (state, declaration) = statements::variable(b);
    b.scope.variables.push(state.clone());
    let (tries, condition, update) = (b.name("tries"), b.condition(), statements::update_of(b, &state));
    let repeated = write(&tries, &condition, &update);
    let stores = [state.read(), Value::new(tries.clone(), U32, Interval(0, 20))].map(|value| b.store(value));
    Some(format!("{declaration}\nlet mut {tries} = 0u32;\n{repeated}\n{}", stores.join("\n")))
}

fn while_loop(b: &mut Builder) -> Option<String> {
    repetition(b, |tries, condition, update| {
        format!("while {tries} < 9 && ({condition}) {{\n{update}\n{tries} += 1;\n}}")
    })
}

fn loop_with_value(b: &mut Builder) -> Option<String> {
    repetition(b, |tries, condition, update| {
        let exit = format!("if {tries} > 6 || ({condition}) {{\nbreak {tries} * 2;\n}}");
        format!("{tries} = loop {{\n{tries} += 1;\n{exit}\n{update}\n}};")
    })
}

fn early_exits(b: &mut Builder) -> Option<String> {
    if !b.has_room() || b.scope.counters.len() > 2 {
        return None;
    }
    let (label, outer, inner) = (b.name("'l"), loops::extent(b), Extent::Fixed(b.rng.usize(2..6)));
    let exits = ["break".into(), "continue".into(), format!("break {label}"), format!("continue {label}")];
    let nest = loops::for_loop(b, outer, |b| {
        loops::for_loop(b, inner, |b| format!("if {} {{\n{};\n}}\n{}", b.condition(), b.one_of(&exits), b.block()))
    });
    Some(format!("{label}: {nest}"))
}

/// What is matched, and two patterns that leave room for `_`.
fn patterns(b: &mut Builder) -> (String, [String; 2]) {
    let ty = b.integer_type();
    let number = b.value(ty).reduced_to(Interval(0, 7));
    match b.rng.u32(0..4) {
        0 => (format!("({number}, {})", b.value(BOOL)), ["(0 | 1, _)".into(), "(_, true)".into()]),
        1 => {
            let name = b.name("Phase");
            b.items.push(format!("#[derive(Clone, Copy, offload::Element)]\nenum {name} {{ Solid, Liquid, Gas }}"));
            let subject = format!("[{name}::Gas, {name}::Solid, {name}::Liquid][{number} as usize % 3]");
            (subject, [format!("{name}::Solid"), format!("{name}::Gas")])
        }
        2 => (number.text, ["0..=2".into(), format!("other if other > 4 && ({})", b.condition())]),
        _ => (number.text, ["0".into(), "1 | 4..=6".into()]),
    }
}

fn match_statement(b: &mut Builder) -> Option<String> {
    let (subject, [first, second]) = b.has_room().then(|| patterns(b))?;
    Some(format!(
        "match {subject} {{\n{first} => {{\n{}\n}}\n{second} => {{\n{}\n}}\n_ => {{}}\n}}",
        b.block(),
        b.block()
    ))
}

fn match_value(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (subject, [first, second]) = patterns(b);
    let [one, two, rest] = [(); 3].map(|()| b.value(ty));
    let text = format!("(match {subject} {{ {first} => {one}, {second} => {two}, _ => {rest} }})");
    Some(Value::new(text, ty, one.range.hull(two.range).hull(rest.range)))
}

fn pattern_test(b: &mut Builder) -> Option<String> {
    let (subject, patterns) = (!b.is_deep()).then(|| patterns(b))?;
    Some(format!("matches!({subject}, {})", b.one_of(&patterns)))
}

/// An `Option`, with the type and the range of what it may hold.
fn option(b: &mut Builder, ty: Scalar) -> Value {
    let value = b.value(ty);
    if ty.is_integer() && b.rng.bool() {
        let operation = b.one_of(&["add", "sub", "mul", "div"]);
        return Value::any(format!("{value}.checked_{operation}({})", b.value(ty)), ty);
    }
    Value { text: format!("(if {} {{ Some({value}) }} else {{ None }})", b.condition()), ..value }
}

fn option_value(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (option, fallback) = (option(b, ty), b.value(ty));
    Some(Value::new(format!("{option}.unwrap_or({fallback})"), ty, option.range.hull(fallback.range)))
}

fn if_let(b: &mut Builder) -> Option<String> {
    let ty = b.number_type();
    let option = b.has_room().then(|| option(b, ty))?;
    Some(b.scoped(|b| format!("if let Some({}) = {option} {{\n{}\n}}", statements::bind(b, &option), b.block())))
}

fn destructuring(b: &mut Builder) -> Option<String> {
    let ty = b.number_type();
    let (first, second, (open, close)) = (b.value(ty), b.value(ty), b.one_of(&[('(', ')'), ('[', ']')]));
    let names = [&first, &second].map(|value| statements::bind(b, value)).join(", ");
    Some(format!("let {open}{names}{close} = {open}{first}, {second}{close};\n{}", b.statement()))
}

/// Holds on ordinary inputs.
fn assertion(b: &mut Builder) -> Option<String> {
    let ty = b.integer_type();
    let value = b.value(ty);
    Some(format!("assert!({value} <= {}{ty});\n{}", value.range.1, b.statement()))
}

/// Two parameters, as written and as values.
fn parameters(b: &mut Builder) -> (String, Vec<Value>) {
    let parameter = |_| Place { content: Content::small(b.number_type()), text: b.name("q") }.read();
    let values: Vec<_> = (0..2).map(parameter).collect();
    (values.iter().map(|value| format!("{value}: {}", value.ty)).collect::<Vec<_>>().join(", "), values)
}

fn arguments(b: &mut Builder, parameters: &[Value]) -> String {
    parameters.iter().map(|parameter| b.value_for(Content::small(parameter.ty))).collect::<Vec<_>>().join(", ")
}

fn closure(b: &mut Builder) -> Option<String> {
    let (name, ty, (list, parameters)) = (b.name("f"), b.number_type(), parameters(b));
    let visible = [&parameters[..], &b.scope.constants].concat();
    let body = b.sealed(visible, |b| b.value(ty));
    let call = Value { text: format!("{name}({})", arguments(b, &parameters)), ..body.clone() };
    Some(format!("let {name} = |{list}| {body};\n{}", b.store(call)))
}

fn device_call(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (name, (list, parameters)) = (b.name("helper"), parameters(b));
    let (condition, early, late) = b.sealed(parameters.clone(), |b| (b.condition(), b.value(ty), b.value(ty)));
    let body = format!("if {condition} {{\nreturn {early};\n}}\n{late}");
    b.items.push(format!("#[offload::device]\nfn {name}({list}) -> {ty} {{\n{body}\n}}"));
    Some(Value::new(format!("{name}({})", arguments(b, &parameters)), ty, early.range.hull(late.range)))
}

fn overflowing(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let (manner, operation) = (b.one_of(&["wrapping", "saturating"]), b.one_of(&["add", "sub", "mul"]));
    ty.is_integer().then(|| Value::any(format!("{}.{manner}_{operation}({})", b.value(ty), b.value(ty)), ty))
}

/// Only those whose every bit Rust defines.
fn method(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let value = b.value(ty);
    let text = match (ty.is_float(), b.rng.u32(0..6)) {
        (true, 0) => format!("{value}.mul_add({}, {})", b.value(ty), b.value(ty)),
        (true, 1) => format!("({value} % 0.7)"),
        (true, 2) => format!("{value}.{}", b.one_of(&["clamp(-0.5, 0.5)", "rem_euclid(0.7)", "powi(2)", "recip()"])),
        (true, _) => format!("{value}.{}()", b.one_of(&["floor", "ceil", "round", "trunc", "fract"])),
        (false, 0) => format!("({value}.abs_diff({}) as {ty})", b.value(ty)),
        (false, 1) => format!("({value}.{}() as {ty})", b.one_of(&["count_ones", "leading_zeros", "trailing_zeros"])),
        (false, _) => {
            let calls = [
                "clamp(2, 9)",
                "rem_euclid(7)",
                "div_euclid(3)",
                "rotate_left(3)",
                "wrapping_neg()",
                "wrapping_shl(37)",
            ];
            format!("{value}.{}", b.one_of(&calls))
        }
    };
    Some(Value::any(text, ty))
}

fn path_call(b: &mut Builder, ty: Scalar) -> Option<Value> {
    let text = match ty.kind {
        Kind::Float if b.rng.bool() => format!("{ty}::sqrt({ty}::abs({}))", b.value(ty)),
        Kind::Float => format!("{ty}::from({})", b.value(I16)),
        _ => format!("std::cmp::{}({}, {})", b.one_of(&["min", "max"]), b.value(ty), b.value(ty)),
    };
    Some(Value::any(text, ty))
}

/// The left side keeps the right side's index in bounds.
fn guarded_neighbour(b: &mut Builder) -> Option<String> {
    let (counter, ty) = (b.rng.choice(&b.scope.counters)?.clone(), b.number_type());
    let (array, index) = (b.declare_vector(Content::small(ty), counter.extent).name, counter.value(USIZE));
    Some(match b.rng.bool() {
        true => format!("{index} > 0 && {array}[{index} - 1] < {array}[{index}]"),
        false => format!("{index} + 1 == {} || {array}[{index} + 1] > {array}[{index}]", counter.extent),
    })
}

fn periodic(b: &mut Builder, counter: &Counter, _: Dimension) -> Option<String> {
    let (index, size) = (counter.value(USIZE), counter.extent);
    Some(b.one_of(&[
        format!("(({index} + 1) % {size})"),
        format!("(({index} + {size} - 1) % {size})"),
        format!("(({} - 2).rem_euclid({size} as i32) as usize)", counter.value(I32)),
    ]))
}

fn clamped(b: &mut Builder, counter: &Counter, _: Dimension) -> Option<String> {
    let (index, size) = (counter.value(USIZE), counter.extent);
    Some(b.one_of(&[
        format!("{index}.saturating_sub(1)"),
        format!("({index} + 1).min({size} - 1)"),
        format!("(({} - 2).clamp(0, {size} as i32 - 1) as usize)", counter.value(I32)),
    ]))
}
