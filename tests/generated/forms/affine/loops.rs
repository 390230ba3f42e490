//! `for` loops and their bounds.

use super::statements;
use crate::builder::Builder;
use crate::model::*;
use crate::places::Access;

const MOST_LOOPS_OVER_SIZES: usize = 3;

/// The values of a counter, and whether they leave out the first and the last of its extent.
struct Span(String, bool, bool);

fn loops_over_sizes(b: &Builder) -> usize {
    b.scope
        .counters
        .iter()
        .filter(|counter| matches!(counter.extent, Extent::Size(_)) && counter.extent != STEPS)
        .count()
}

/// A size, or a constant once the nest is deep enough.
pub fn extent(b: &mut Builder) -> Extent {
    let depth = loops_over_sizes(b);
    if depth >= MOST_LOOPS_OVER_SIZES || (depth > 0 && b.percent(20)) {
        Extent::Fixed(b.rng.usize(2..6))
    } else {
        b.size()
    }
}

fn typed(extent: Extent, ty: Scalar) -> String {
    match extent {
        Extent::Size(name) => Value::any(name.into(), USIZE).cast(ty).text,
        Extent::Fixed(length) => format!("{length}{ty}"),
    }
}

fn span(b: &mut Builder, extent: Extent, ty: Scalar) -> Span {
    let size = typed(extent, ty);
    let outer = b.scope.counters.iter().rfind(|counter| counter.extent == extent).map(|counter| counter.value(ty));
    match (outer.filter(|_| b.rng.bool()), b.rng.u32(0..14)) {
        (Some(outer), 0..3) => Span(format!("0..{outer}"), false, true),
        (Some(outer), 3..6) => Span(format!("0..={outer}"), false, false),
        (Some(outer), 6..8) => Span(format!("{outer}..{size}"), false, false),
        (Some(outer), 8..11) => Span(format!("{outer} + 1..{size}"), true, false),
        (Some(outer), 11) => Span(format!("{outer}..({outer} + 4).min({size})"), false, false),
        (Some(outer), _) => Span(format!("{outer}.max(2) - 2..{size}.min({outer} + 3)"), false, false),
        (None, 0 | 1) => Span(format!("1..{size}"), true, false),
        (None, 2) => Span(format!("0..{size} - 1"), false, true),
        (None, 3 | 4) => Span(format!("1..{size} - 1"), true, true),
        (None, 5) => Span(format!("0..={size} - 1"), false, false),
        (None, 6) => Span(format!("{size} / 3..{size}"), false, false),
        (None, 7) => Span(format!("0..{size}.min({})", typed(b.size(), ty)), false, false),
        (None, _) => Span(format!("0..{}", length_of_an_array(b, extent, ty).unwrap_or(size)), false, false),
    }
}

fn length_of_an_array(b: &mut Builder, wanted: Extent, ty: Scalar) -> Option<String> {
    let fits = |array: &&Array| match array.dimensions[..] {
        [Dimension { extent, scale: 1, padding: 0 }] => extent == wanted,
        _ => false,
    };
    let array = b.arrays.iter().find(fits).filter(|_| b.rng.bool())?;
    Some(Value::any(format!("{}.len()", array.name), USIZE).cast(ty).text)
}

/// Writes `body` with `counter` in scope.
pub fn inside<T>(b: &mut Builder, counter: Counter, body: impl FnOnce(&mut Builder) -> T) -> T {
    b.scoped(|b| {
        b.scope.counters.push(counter);
        b.scope.nesting = 0;
        b.deepest = b.deepest.max(loops_over_sizes(b));
        body(b)
    })
}

/// A loop over some part of `extent`, in some order.
pub fn for_loop(b: &mut Builder, extent: Extent, body: impl FnOnce(&mut Builder) -> String) -> String {
    let ty = if b.percent(80) { USIZE } else { b.one_of(&INTEGERS) };
    let Span(range, skips_first, skips_last) = span(b, extent, ty);
    let step = b.rng.usize(2..5);
    let values = match b.rng.u32(0..30) {
        0..3 => format!("({range}).rev()"),
        3..5 => format!("({range}).step_by({step})"),
        5 => format!("({range}).rev().step_by({step})"),
        // Stepping from the far end needs a range that knows its length.
        6 if ty == USIZE && !range.contains('=') => format!("({range}).step_by({step}).rev()"),
        _ => range,
    };
    let name = b.name("i");
    let body = inside(b, Counter { name: name.clone(), ty, extent, skips_first, skips_last }, body);
    format!("for {name} in {values} {{\n{body}\n}}")
}

/// A loop over all of `extent`.
pub fn whole_loop(b: &mut Builder, extent: Extent, body: impl FnOnce(&mut Builder, &Counter) -> String) -> String {
    let counter = Counter::whole(b.name(if extent == STEPS { "t" } else { "i" }), extent);
    let body = inside(b, counter.clone(), |b| body(b, &counter));
    format!("for {} in 0..{} {{\n{body}\n}}", counter.name, typed(extent, USIZE))
}

fn perfect_nest(b: &mut Builder, depth: usize) -> String {
    let extent = extent(b);
    for_loop(b, extent, |b| if depth == 1 { b.block() } else { perfect_nest(b, depth - 1) })
}

pub fn nest(b: &mut Builder) -> Option<String> {
    b.busy.clear();
    let depth = b.one_of(&[1, 1, 1, 2, 2, 2, 2, 3]);
    Some(perfect_nest(b, depth))
}

pub fn inner_loop(b: &mut Builder) -> Option<String> {
    (b.has_room() && b.scope.counters.len() < 4).then(|| perfect_nest(b, 1))
}

pub fn time_loop(b: &mut Builder) -> Option<String> {
    Some(whole_loop(b, STEPS, |b, _| {
        let mut lines: Vec<_> = (0..b.rng.usize(1..3)).filter_map(|_| nest(b)).collect();
        if b.percent(20) {
            lines.extend(statements::update(b));
        }
        lines.join("\n")
    }))
}

/// A statement that runs once, after a nest whose scalars it may read.
pub fn nest_then_scalar(b: &mut Builder) -> Option<String> {
    Some(format!("{}\n{}", nest(b)?, statements::update(b)?))
}

/// One captured row that each outer iteration fills and then reads.
pub fn scratch_row(b: &mut Builder) -> Option<String> {
    let (rows, columns, content) = (b.size(), b.size(), Content::small(b.number_type()));
    let row = b.declare_vector(content, columns);
    b.mark_changed(&row.name);
    Some(for_loop(b, rows, |b| {
        let fill =
            whole_loop(b, columns, |b, column| format!("{}[{}] = {};", row.name, column.name, b.value_for(content)));
        let drain = for_loop(b, columns, |b| {
            let column = b.scope.counters[b.scope.counters.len() - 1..].to_vec();
            let value = b.place_in(&row, &column, Access::Read).read();
            b.store(value)
        });
        format!("{fill}\n{drain}")
    }))
}
