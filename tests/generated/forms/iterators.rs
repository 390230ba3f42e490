//! Iterator chains, containers, reductions and a region's result.

use super::affine::loops;
use super::{EMPTY, Family};
use crate::builder::Builder;
use crate::model::*;
use crate::places::Access;

pub const FAMILY: Family = Family {
    parts: &[
        (90, zipped_loop),
        (35, reduction),
        (20, chunked_rows),
        (12, slice_call),
        (20, swapped_buffers),
        (8, pushes),
    ],
    results: &[(3, collected), (3, reduced_result)],
    statements: &[(10, row_reduction)],
    layouts: &[(6, vec_rows)],
    ..EMPTY
};

/// An iterator. Its sources are arrays of its own, so that it borrows nothing that a statement writes.
struct Chain {
    text: String,
    /// Takes an item apart into `values`.
    pattern: String,
    values: Vec<Value>,
    knows_length: bool,
    reversible: bool,
}

impl Chain {
    /// An iterator over single values.
    fn of(b: &mut Builder, text: String, value: Value) -> Self {
        let name = b.name("e");
        Self {
            text,
            pattern: name.clone(),
            values: vec![Value { text: name, ..value }],
            knows_length: true,
            reversible: true,
        }
    }

    fn then(self, call: &str) -> Self {
        Self { text: format!("{}.{call}", self.text), ..self }
    }

    /// An adaptor that counts items, and so can run backwards only if it knows how many there are.
    fn counting(self, call: &str) -> Self {
        Self { reversible: self.reversible && self.knows_length, ..self.then(call) }
    }

    fn map(self, b: &mut Builder, content: Content) -> Self {
        let value = b.sealed(self.values.clone(), |b| b.value(content.ty).reduced_to(content.stored));
        let text = format!("{}.map(|{}| {})", self.text, self.pattern, bare(&value.text));
        Self { knows_length: self.knows_length, reversible: self.reversible, ..Self::of(b, text, value) }
    }

    fn test(&self, b: &mut Builder) -> String {
        b.sealed(self.values.clone(), |b| b.condition())
    }
}

fn source(b: &mut Builder, extent: Extent) -> Chain {
    let content = Content::small(b.number_type());
    let item = Place { text: String::new(), content }.read();
    let (array, width) = (b.declare_vector(content, extent).name, b.rng.usize(2..5));
    let text = match b.rng.u32(0..12) {
        0 => return Chain::of(b, format!("(0..{extent})"), Counter::whole(String::new(), extent).value(USIZE)),
        1 => format!("{array}[{extent} / 4..].iter().copied()"),
        2 => format!("{array}[1..][..{extent} / 2].iter().copied()"),
        3 => format!("{array}.windows({width}).map(|w| if w[0] < w[1] {{ w[0] }} else {{ w[{}] }})", width - 1),
        4 => format!("{array}.chunks({width}).map(|c| c[c.len() - 1])"),
        5 => format!("{array}.chunks_exact({width}).map(|c| c[1])"),
        6..9 => format!("{array}.iter().copied()"),
        _ => {
            let chain = Chain::of(b, format!("{array}.iter()"), item);
            return Chain { pattern: format!("&{}", chain.pattern), ..chain };
        }
    };
    Chain::of(b, text, item)
}

fn adapted(b: &mut Builder, mut chain: Chain, extent: Extent, may_filter: bool) -> Chain {
    let count = b.rng.usize(1..4);
    match b.rng.u32(0..9) {
        0 if chain.reversible => chain.then("rev()"),
        1 => chain.counting(&format!("skip({count})")),
        2 => chain.counting(&format!("take({})", b.size())),
        3 => chain.counting(&format!("step_by({count})")),
        4 => {
            let index = Counter::whole(b.name("e"), extent).value(USIZE);
            chain.pattern = format!("({index}, {})", chain.pattern);
            chain.values.push(index);
            chain.counting("enumerate()")
        }
        5 | 6 => {
            let other_extent = b.size();
            let other = source(b, other_extent);
            chain.pattern = format!("({}, {})", chain.pattern, other.pattern);
            chain.values.extend(other.values);
            chain.counting(&format!("zip({})", other.text))
        }
        7 if may_filter => {
            let call = format!("filter(|&{}| {})", chain.pattern, chain.test(b));
            Chain { knows_length: false, ..chain.then(&call) }
        }
        _ => {
            let content = Content::small(b.number_type());
            chain.map(b, content)
        }
    }
}

/// A filter makes positions depend on data, so most chains whose positions matter have none.
fn chain(b: &mut Builder, extent: Extent, positions_matter: bool) -> Chain {
    let (first, length) = (source(b, extent), b.rng.usize(0..4));
    let anywhere = b.percent(10);
    (1..=length).fold(first, |chain, step| adapted(b, chain, extent, anywhere || (!positions_matter && step == length)))
}

/// A chain that ends in one value.
fn reduced(b: &mut Builder, extent: Extent) -> Value {
    let (chain, ty) = (chain(b, extent, false), b.number_type());
    let (text, pattern) = (chain.text.clone(), chain.pattern.clone());
    let wide = if ty.is_float() || ty.bits >= 32 { ty } else { I32 };
    let mapped = |b: &mut Builder, chain: Chain, ty| chain.map(b, Content::small(ty)).text;
    match b.rng.u32(0..10) {
        0 => Value::any(format!("{text}.count()"), USIZE),
        1 => Value::any(format!("{text}.{}(|{pattern}| {})", b.one_of(&["any", "all"]), chain.test(b)), BOOL),
        2 => Value::any(format!("{text}.position(|{pattern}| {}).unwrap_or(99)", chain.test(b)), USIZE),
        3 | 4 if ty.is_integer() => {
            Value::any(format!("{}.{}().unwrap_or(0)", mapped(b, chain, ty), b.one_of(&["min", "max"])), ty)
        }
        3 => Value::any(format!("{}.product::<{ty}>()", mapped(b, chain, ty)), ty),
        5 | 6 => {
            let step = if ty.is_float() { "x * 0.5 + y" } else { b.one_of(&["x ^ y", "x | y", "x.max(y)"]) };
            Value::any(format!("{}.fold(0{ty}, |x, y| {step})", mapped(b, chain, ty)), ty)
        }
        _ => Value::any(format!("{}.sum::<{wide}>()", mapped(b, chain, wide)), wide),
    }
}

/// A written vector that later statements may read.
fn output(b: &mut Builder, extent: Extent) -> (String, Content) {
    let content = Content::small(b.number_type());
    let array = b.declare_vector(content, extent);
    b.mark_changed(&array.name);
    b.arrays.push(array.clone());
    (array.name, content)
}

fn zipped_loop(b: &mut Builder) -> Option<String> {
    let extent = b.size();
    let (Chain { text, pattern, values, .. }, (array, content)) = (chain(b, extent, true), output(b, extent));
    let order = b.one_of(&["", "", "", ".rev()", ".skip(1)", ".step_by(2)"]);
    let (items, value) = (format!("{array}.iter_mut(){order}.zip({text})"), b.sealed(values, |b| b.value_for(content)));
    Some(match b.percent(70) {
        true => format!("for (out, {pattern}) in {items} {{\n*out = {value};\n}}"),
        false => format!("{items}.for_each(|(out, {pattern})| *out = {value});"),
    })
}

fn reduction(b: &mut Builder) -> Option<String> {
    let extent = b.size();
    let value = reduced(b, extent);
    Some(format!("{} = {value};", b.scalar_target(Content::full(value.ty))))
}

fn row_reduction(b: &mut Builder) -> Option<String> {
    let extent = (b.scope.counters.len() < 3).then(|| b.size())?;
    let value = loops::inside(b, Counter::whole(String::new(), extent), |b| reduced(b, extent));
    Some(b.store(value))
}

fn chunked_rows(b: &mut Builder) -> Option<String> {
    let (rows, columns, content) = (b.size(), b.size(), Content::small(b.number_type()));
    let (dimensions, lengths) = ([rows, columns].map(Dimension::exact), [rows, columns].map(|size| size.to_string()));
    let grid = b.declare(Element::Scalar(content), dimensions.into(), Layout::Flat(lengths.into()));
    let (name, y, x) = (grid.name.clone(), b.name("y"), b.name("x"));
    let value = loops::inside(b, Counter::whole(y.clone(), rows), |b| {
        loops::inside(b, Counter::whole(x.clone(), columns), |b| b.value_for(content))
    });
    let outer = match b.one_of(&["chunks_mut", "chunks_exact_mut", "slice"]) {
        "slice" => format!("for {y} in 0..{rows} {{\nlet row = &mut {name}[{y} * {columns}..][..{columns}];"),
        chunks => format!("for ({y}, row) in {name}.{chunks}({columns}).enumerate() {{"),
    };
    b.mark_changed(&name);
    b.arrays.push(grid);
    Some(format!("{outer}\nfor ({x}, out) in row.iter_mut().enumerate() {{\n*out = {value};\n}}\n}}"))
}

fn slice_call(b: &mut Builder) -> Option<String> {
    let extent = b.size();
    let (array, content) = output(b, extent);
    if b.rng.bool() {
        return Some(format!("{array}[{extent} / 3..].fill({});", b.value_for(content)));
    }
    let source = b.declare_vector(content, extent).name;
    Some(format!("{array}[1..].copy_from_slice(&{source}[..{extent} - 1]);"))
}

/// Each step makes the next grid from the last, by a swap or by a clone.
fn swapped_buffers(b: &mut Builder) -> Option<String> {
    let (extent, content) = (b.size(), Content::small(b.number_type()));
    let (current, mut other) = (b.declare_vector(content, extent), b.declare_vector(content, extent));
    let swaps = b.percent(70);
    if swaps {
        b.mark_changed(&other.name);
    } else {
        other.name = b.name("old");
    }
    let (old, new) = if swaps { (&current, &other) } else { (&other, &current) };
    b.mark_changed(&current.name);
    Some(loops::whole_loop(b, STEPS, |b, _| {
        let sweep = loops::for_loop(b, extent, |b| {
            let counters = b.spatial_counters();
            let neighbours = (0..2).map(|_| b.place_in(old, &counters, Access::Read).read()).collect();
            let value = b.sealed(neighbours, |b| b.value_for(content));
            format!("{}[{}] = {value};", new.name, counters[0].value(USIZE))
        });
        match swaps {
            true => format!("{sweep}\nstd::mem::swap(&mut {}, &mut {});", old.name, new.name),
            false => format!("let {} = {}.clone();\n{sweep}", old.name, new.name),
        }
    }))
}

fn pushes(b: &mut Builder) -> Option<String> {
    let (extent, content) = (b.size(), Content::small(b.number_type()));
    let list = b.declare_vector(content, Extent::Fixed(2)).name;
    b.mark_changed(&list);
    Some(loops::for_loop(b, extent, |b| format!("{list}.push({});", b.value_for(content))))
}

fn collected(b: &mut Builder) -> Option<String> {
    let (extent, content) = (b.size(), Content::full(b.number_type()));
    Some(format!("{}.collect::<Vec<_>>()", chain(b, extent, true).map(b, content).text))
}

fn reduced_result(b: &mut Builder) -> Option<String> {
    let extent = b.size();
    let first = reduced(b, extent);
    Some(if b.rng.bool() { first.text } else { format!("({first}, {})", reduced(b, extent)) })
}

fn vec_rows(_: &mut Builder, dimensions: &[Dimension]) -> Option<Layout> {
    (dimensions.len() == 2).then_some(Layout::VecRows)
}
