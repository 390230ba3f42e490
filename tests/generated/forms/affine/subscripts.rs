//! Where in an array an iteration looks, and how the array is laid out.

use crate::builder::Builder;
use crate::model::*;

pub fn shifted(b: &mut Builder, counter: &Counter, dimension: Dimension) -> Option<String> {
    let room = (dimension.padding + usize::from(counter.skips_last)) as i64;
    let shifts: Vec<i64> = (-i64::from(counter.skips_first)..=room).filter(|&shift| shift != 0).collect();
    let shift = b.rng.choice(shifts)?;
    let sign = if shift < 0 { '-' } else { '+' };
    let ty = b.one_of(&[counter.ty, USIZE]);
    Some(Value::any(format!("({} {sign} {})", counter.value(ty), shift.abs()), ty).cast(USIZE).text)
}

pub fn reversed(_: &mut Builder, counter: &Counter, _: Dimension) -> Option<String> {
    Some(format!("({} - 1 - {})", counter.extent, counter.value(USIZE)))
}

pub fn scaled(b: &mut Builder, counter: &Counter, dimension: Dimension) -> Option<String> {
    let partner = b.rng.choice(&b.scope.counters).filter(|other| other.extent == counter.extent);
    let (index, partner) = (counter.value(USIZE), partner.unwrap_or(counter).value(USIZE));
    let forms = [format!("(2 * {index})"), format!("({index} * 2 + 1)"), format!("({index} + {partner})")];
    (dimension.scale == 2).then(|| b.one_of(&forms))
}

pub fn divided(b: &mut Builder, counter: &Counter, _: Dimension) -> Option<String> {
    let (index, divisor) = (counter.value(USIZE), b.one_of(&[2, 3, 4, 5]));
    let forms = [format!("/ {divisor}"), format!("% {divisor}"), format!("/ {divisor} * {divisor}")];
    Some(format!("({index} {})", b.one_of(&forms)))
}

pub fn edge(b: &mut Builder, counter: &Counter, _: Dimension) -> Option<String> {
    Some(b.one_of(&["0".into(), format!("({} - 1)", counter.extent)]))
}

pub fn gathered(b: &mut Builder, counter: &Counter, _: Dimension) -> Option<String> {
    let (name, ty, extent) = (b.name("picks"), b.one_of(&[USIZE, USIZE, U32, U8, I32]), counter.extent);
    b.setup.push(format!("let {name}: Vec<{ty}> = case.values({extent}, 0, {extent} as i128 - 1);"));
    Some(Value::any(format!("{name}[{}]", counter.value(USIZE)), ty).cast(USIZE).text)
}

pub fn flat(_: &mut Builder, dimensions: &[Dimension]) -> Option<Layout> {
    Some(Layout::Flat(dimensions.iter().map(Dimension::to_string).collect()))
}

/// Rows whose length is a variable that the region cannot relate to its bounds.
pub fn strided(b: &mut Builder, dimensions: &[Dimension]) -> Option<Layout> {
    let [rows, columns] = dimensions else { return None };
    let (pitch, gap) = (b.name("pitch"), b.rng.usize(0..4));
    b.setup.push(format!("let {pitch}: usize = {columns} + {gap};"));
    Some(Layout::Flat(vec![rows.to_string(), pitch]))
}

pub fn array_rows(_: &mut Builder, dimensions: &[Dimension]) -> Option<Layout> {
    matches!(dimensions, [_, Dimension { extent: Extent::Fixed(_), .. }]).then_some(Layout::ArrayRows)
}
