//! The polyhedral stages as text. Only here does isl's notation reach people.

use crate::ast::MappedKernel;
use crate::decline::Result;
use crate::dependences::Dependences;
use crate::isl::{self, UnionMap};
use crate::mapped::{Mapped, MappedSection, Rewrite};
use crate::mapping::Method;
use crate::program::{Expr, KernelId, Position, Source, Strips, Symbol};
use crate::promotion::Home;
use crate::schedule::{Freedom, Member, Tree};
use crate::scop::{Scop, StmtId, ViewId};

/// isl's text with the user's names for counters and parameters, and without the list of parameters.
pub(super) fn named(scop: &Scop<'_>, text: &str) -> String {
    let text = if text.starts_with('[') { text.split_once("] -> ").map_or(text, |(_, rest)| rest) } else { text };
    let word = |piece: &str| {
        let word = piece.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric());
        let (digits, symbol) = word.split_at(word.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(0));
        let name = match Symbol::named(symbol) {
            Some(Symbol::Param(param)) => scop.tables.params.names.get(param),
            Some(Symbol::Counter(counter)) if scop.tables.counters.contains_key(&counter) => {
                Some(&scop.region.vars[counter].name)
            }
            _ => None,
        };
        name.filter(|name| !name.is_empty())
            .map_or(piece.into(), |name| format!("{digits}{name}{}", &piece[word.len()..]))
    };
    text.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric()).map(word).collect()
}

/// One line for each pair of statements, in a fixed order.
fn relation(scop: &Scop<'_>, title: &str, relation: &UnionMap) -> Result<String> {
    let maps = relation.get_map_list()?;
    let mut lines = (0..maps.size()?)
        .map(|at| Ok(format!("  {}\n", named(scop, maps.get_at(at)?.to_str()?))))
        .collect::<Result<Vec<_>>>()?;
    lines.sort();
    Ok(format!("{title}:\n{}", lines.concat()))
}

pub fn scop(scop: &Scop<'_>) -> Result<String> {
    let mut text = String::new();
    for statement in scop.live_statements() {
        text += &format!("{}\n", named(scop, scop.statements[statement].domain.to_str()?));
        for (access, reference) in scop.references_in(&[statement]) {
            let kind = match () {
                _ if !reference.is_write() => "reads",
                _ if reference.elements.is_subset(&reference.effect)? => "writes",
                _ => "may write",
            };
            let subscripts = reference.subscripts.iter().map(|at| {
                at.as_ref().map_or("[?]".into(), |at| format!("[{}]", named(scop, &Expr::from(at).to_string())))
            });
            let checked = if scop.tables.accesses[access].checked { ", checked" } else { "" };
            text += &format!(
                "  {kind} {}{}{checked}\n",
                scop.region.arrays[scop.array_of(reference)].name,
                subscripts.collect::<String>()
            );
        }
    }
    for view in scop.views.iter().filter(|view| !view.dims.is_empty()) {
        let strides = isl::list(view.dims.iter().map(|dim| named(scop, &Expr::from(&dim.stride).to_string())));
        text += &format!("strides of {}: {strides}\n", scop.region.arrays[view.array].name);
    }
    let mentioned = text.clone();
    for (id, param) in
        scop.tables.params.list.iter_enumerated().filter(|(id, _)| scop.tables.params.names[*id].is_empty())
    {
        if mentioned
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .any(|word| word.ends_with(&Symbol::Param(id).to_string()))
        {
            text += &match &param.source {
                Source::Expr(expr) => format!("{} = {}\n", Symbol::Param(id), named(scop, &expr.to_string())),
                other => format!("{} = {other:?}\n", Symbol::Param(id)),
            };
        }
    }
    Ok(text)
}

pub fn dependences(scop: &Scop<'_>, dependences: &Dependences) -> Result<String> {
    let mut text = String::new();
    for (&array, pairs) in &dependences.of {
        for (kind, pairs) in [("flow", &pairs.flow), ("false", &pairs.false_), ("forced", &pairs.forced)] {
            if !pairs.is_empty()? {
                text += &relation(scop, &format!("{kind} in {}", scop.region.arrays[array].name), pairs)?;
            }
        }
    }
    Ok(text)
}

/// Privatisation may have added statements since the first dump, so they are shown again.
pub fn constraints(scop: &Scop<'_>, all: &UnionMap) -> Result<String> {
    Ok(self::scop(scop)? + &relation(scop, "validity, coincidence and proximity", all)?)
}

fn member(scop: &Scop<'_>, member: &Member, statements: &[StmtId]) -> String {
    let rows = member.rows.iter().filter(|(statement, _)| statements.contains(statement));
    isl::list(
        rows.map(|(statement, row)| format!("S{}: {}", statement.raw(), named(scop, &Expr::from(row).to_string()))),
    )
}

pub fn tree(scop: &Scop<'_>, tree: &Tree, depth: usize) -> String {
    let indent = |depth: usize| "  ".repeat(depth);
    match tree {
        Tree::Leaf(statement) => format!("{}S{}\n", indent(depth), statement.raw()),
        Tree::Sequence(children) => children.iter().map(|child| self::tree(scop, child, depth)).collect(),
        Tree::Band(members, child) => {
            let mut text = String::new();
            for (at, each) in members.iter().enumerate() {
                let word = match each.freedom {
                    Freedom::Parallel => "parallel",
                    // This is news only below a loop of the same band that is not parallel.
                    Freedom::Permutable if at > 0 && !members[..at].iter().all(Member::is_parallel) => "permutable for",
                    Freedom::Permutable | Freedom::Ordered => "for",
                };
                text += &format!("{}{word} {}\n", indent(depth + at), member(scop, each, &child.statements()));
            }
            text + &self::tree(scop, child, depth + members.len())
        }
    }
}

pub fn mapped(scop: &Scop<'_>, mapped: &Mapped) -> String {
    let mut text = String::new();
    for (id, each) in mapped.kernels.iter_enumerated() {
        text += &format!("kernel {}\n{}", id.raw(), kernel(scop, each));
    }
    for (&array, home) in &mapped.homes.of {
        let name = &scop.region.arrays[array].name;
        match home {
            Home::Captured(_) => {}
            Home::Global(..) => text += &format!("local {name} in global memory\n"),
            Home::Private { length, .. } => text += &format!("local {name} in each thread, {length} long\n"),
        }
    }
    text.extend(mapped.sections.iter().filter_map(|section| rewrite(scop, section)));
    text.extend(mapped.strips.iter().map(|(&kernel, each)| strips(kernel, each)));
    text
}

fn kernel(scop: &Scop<'_>, MappedKernel { kernel, promotion, .. }: &MappedKernel) -> String {
    let name = |view: ViewId| &scop.region.arrays[scop.views[view].array].name;
    let mut text = String::new();
    for each in &kernel.host {
        text += &format!("  host loop {}\n", member(scop, each, &kernel.statements));
    }
    for (axis, letter) in kernel.axes.iter().zip(['x', 'y', 'z']) {
        let rows = member(scop, &axis.member, &kernel.statements);
        let runs = if axis.run > 1 { format!(", runs of {}", axis.run) } else { String::new() };
        text += &format!("  {letter} (tile {}, {} threads{runs}) {rows}\n", axis.tile, axis.threads);
    }
    for reduction in &kernel.reductions {
        let method = match reduction.method {
            Method::Whole(_) => "in two stages",
            Method::Rows(_) => "by a warp or block for each row",
            Method::Atomic => "by atomics",
        };
        text += &format!("  reduces {} {method}\n", name(reduction.view(scop)));
    }
    for register in &promotion.registers {
        text += &format!("  register {}\n", name(register.view));
    }
    for (phase, tiles) in kernel.phases.iter().zip(&promotion.tiles) {
        for tile in tiles {
            let sizes: String = tile.dims.iter().map(|dim| format!("[{}]", dim.size)).collect();
            text += &format!("  shared {}{sizes}{}\n", name(tile.view), if tile.padding > 0 { ", padded" } else { "" });
        }
        text += &tree(scop, phase, 1);
    }
    text
}

fn rewrite(scop: &Scop<'_>, section: &MappedSection) -> Option<String> {
    let kernels = isl::list(section.host.kernels.iter().map(|id| id.raw()));
    Some(match section.rewrite.as_ref()? {
        Rewrite::TimeTiles(tiling) => {
            let sizes =
                isl::list(tiling.sizes.iter().map(|size| format!("{} with a halo of {}", size.tile, size.halo)));
            format!("time tiles for kernels {kernels}: {} steps, {sizes}\n", tiling.steps)
        }
        Rewrite::Blocks(blocking) => {
            let products: String =
                blocking.products.iter().map(|product| format!("product\n{}", kernel(scop, &product.kernel))).collect();
            format!(
                "strips of {} steps for kernels {kernels}, each in {} rounds\n{products}",
                blocking.length,
                blocking.rounds.len()
            )
        }
        Rewrite::Wavefronts(fronts) => {
            format!("boxes of {} steps and {:?} points for kernels {kernels}\n", fronts.steps, fronts.points)
        }
        Rewrite::FusedRows(fused) => {
            format!("fused rows for kernels {}\n", isl::list(fused.passes.iter().map(|(id, _)| id.raw())))
        }
    })
}

fn strips(kernel: KernelId, Strips { position, is_reversed, reach, .. }: &Strips) -> String {
    let place = match position {
        Position::Along(axis) => format!("along {}", ["x", "y", "z"][*axis]),
        Position::At(_) => "as a whole".into(),
    };
    let direction = if *is_reversed { "downwards" } else { "upwards" };
    format!("kernel {} runs in strips {place}, {direction}, with a reach of {reach}\n", kernel.raw())
}
