//! Prints a region. Variables and labels are numbered as they appear, so the text does not show what was discarded.

use crate::ir::{
    self, Array, ArrayId, Buffer, BufferId, Const, Element, For, Independence, Inst, LabelId, Operand, Region, Scalar,
    Storage, VarId,
};
use crate::text::{Lines, list};
use offload_descriptor::{Options, Sizes, SpanId};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

impl fmt::Display for Region {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer {
            region: self,
            out: Lines::default(),
            vars: Names::new('%'),
            buffers: Names::new('$'),
            arrays: Names::new('@'),
            labels: Names::new('\''),
        };
        printer.options(&self.options);
        for (id, buffer) in self.buffers.iter_enumerated() {
            printer.buffer(id, buffer);
        }
        for (id, array) in self.arrays.iter_enumerated() {
            printer.array(id, array);
        }
        printer.variables_never_set();
        printer.out.line("");
        printer.body(&self.body);
        out.write_str(&printer.out.finish())
    }
}

/// Gives each thing of one kind a spelling of its own.
struct Names<Id> {
    sigil: char,
    spellings: BTreeMap<Id, String>,
    /// How many things have had each name.
    counts: BTreeMap<String, usize>,
}

impl<Id: Ord> Names<Id> {
    fn new(sigil: char) -> Self {
        Self { sigil, spellings: BTreeMap::new(), counts: BTreeMap::new() }
    }

    fn spell(&mut self, id: Id, name: &str) -> String {
        let spelling = self.spellings.entry(id).or_insert_with(|| {
            let count = self.counts.entry(name.into()).or_default();
            let number = *count;
            *count += 1;
            match number {
                _ if name.is_empty() => number.to_string(),
                0 => quoted(name),
                _ => format!("{}.{number}", quoted(name)),
            }
        });
        format!("{}{spelling}", self.sigil)
    }
}

/// A name that is no identifier goes in quotes.
fn quoted(name: &str) -> String {
    let is_word = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_word && !name.starts_with(|letter: char| letter.is_ascii_digit()) {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}

struct Printer<'a> {
    region: &'a Region,
    out: Lines,
    vars: Names<VarId>,
    buffers: Names<BufferId>,
    arrays: Names<ArrayId>,
    labels: Names<LabelId>,
}

impl Printer<'_> {
    fn options(&mut self, options: &Options) {
        if options.reassociate {
            self.out.line("option reassociate");
        }
        if options.original_order {
            self.out.line("option original_order");
        }
        if options.sizes != Sizes::default() {
            self.out.line(format!("option sizes{}", sizes(&options.sizes)));
        }
        for (kernel, own) in &options.kernels {
            self.out.line(format!("option kernel {kernel}{}", sizes(own)));
        }
    }

    fn buffer(&mut self, id: BufferId, buffer: &Buffer) {
        let name = self.buffers.spell(id, &buffer.name);
        let storage = match buffer.storage {
            Storage::Capture(capture) => format!("capture {}", capture.raw()),
            Storage::Local => "local".into(),
        };
        let extents = self.operands(&buffer.extents);
        self.out.line(format!("buffer {name}: {storage} [{extents}] of {} bytes", buffer.element_bytes));
    }

    fn array(&mut self, id: ArrayId, array: &Array) {
        let buffer = self.buffers.spell(array.buffer, &self.region.buffers[array.buffer].name);
        let mut line = format!("array {}: {} in {buffer}", self.array_name(id), array.ty);
        if array.offset != 0 {
            line += &format!(" + {}", array.offset);
        }
        for dim in &array.inner {
            line += &format!(" inner({} by {})", dim.length, dim.stride_bytes);
        }
        for tag in &array.tags {
            line += &format!(" tag({} within {})", tag.offset, tag.dims);
        }
        self.out.line(line);
    }

    /// Any other variable shows its type where it is set.
    fn variables_never_set(&mut self) {
        let mut known: BTreeSet<VarId> = ir::collect(&self.region.body, Inst::defines);
        let extents = self.region.buffers.iter().flat_map(|buffer| &buffer.extents);
        let in_extents = extents.filter_map(Operand::as_var);
        let in_body: Vec<VarId> = ir::collect(&self.region.body, |inst| inst.reads().collect::<Vec<_>>());
        for var in in_extents.chain(in_body) {
            if known.insert(var) {
                let line = format!("var {}", self.typed(var));
                self.out.line(line);
            }
        }
    }

    fn body(&mut self, body: &[Inst]) {
        for inst in body {
            self.instruction(inst);
        }
    }

    fn nested(&mut self, head: String, body: &[Inst]) {
        self.out.open(head);
        self.body(body);
        self.out.close();
    }

    fn instruction(&mut self, inst: &Inst) {
        let line = match inst {
            Inst::Set { var, op, args, checked, span } => {
                let checked = if *checked { "checked " } else { "" };
                format!("{} = {checked}{op} {}{}", self.typed(*var), self.operands(args), at(*span))
            }
            Inst::Load { var, from } => format!("{} = load {}{}", self.typed(*var), self.element(from), at(from.span)),
            Inst::Store { to, value } => format!("store {}, {}{}", self.element(to), self.operand(value), at(to.span)),
            Inst::Check { holds, kind, span } => {
                format!("check {} {}{}", format!("{kind:?}").to_lowercase(), self.operand(holds), at(*span))
            }
            Inst::Claim { granted, shadow, owner, writes } => {
                let kind = if *writes { "write" } else { "read" };
                let (granted, element) = (self.typed(*granted), self.element(shadow));
                format!("{granted} = claim {kind} {element}, {}{}", self.operand(owner), at(shadow.span))
            }
            Inst::Break(label) => format!("break {}", self.labels.spell(*label, "")),
            Inst::If { condition, then, otherwise } => return self.branch(condition, then, otherwise),
            Inst::For(repeat) => return self.for_loop(repeat),
            Inst::Loop { body, span } => return self.nested(format!("loop{}", at(*span)), body),
            Inst::Block { label, body } => {
                let head = format!("block {}", self.labels.spell(*label, ""));
                return self.nested(head, body);
            }
        };
        self.out.line(line);
    }

    fn branch(&mut self, condition: &Operand, then: &[Inst], otherwise: &[Inst]) {
        let head = format!("if {}", self.operand(condition));
        self.out.open(head);
        self.body(then);
        if !otherwise.is_empty() {
            self.out.otherwise();
            self.body(otherwise);
        }
        self.out.close();
    }

    fn for_loop(&mut self, repeat: &For) {
        let counter = self.typed(repeat.counter);
        let dots = if repeat.inclusive { "..=" } else { ".." };
        let mut head = format!("for {counter} in {} {dots} {}", self.operand(&repeat.start), self.operand(&repeat.end));
        if repeat.reversed {
            head += " reversed";
        }
        match &repeat.independence {
            Some(Independence::Trusted) => head += " trusted",
            Some(Independence::Verified(arrays)) => {
                head += &format!(" verified({})", list(arrays.iter().map(|&array| self.array_name(array))));
            }
            Some(Independence::InOrder) => head += " in order",
            Some(Independence::Arranged(arrays)) => {
                head += &format!(" arranged({})", list(arrays.iter().map(|&array| self.array_name(array))));
            }
            None => {}
        }
        if let Some(found) = repeat.until {
            head += &format!(" until {}", self.operand(&Operand::Var(found)));
        }
        self.nested(head + &at(repeat.span), &repeat.body);
    }

    fn array_name(&mut self, array: ArrayId) -> String {
        self.arrays.spell(array, &self.region.arrays[array].name)
    }

    fn element(&mut self, element: &Element) -> String {
        format!("{}[{}]", self.array_name(element.array), self.operands(&element.index))
    }

    fn typed(&mut self, var: VarId) -> String {
        format!("{}: {}", self.operand(&Operand::Var(var)), self.region.vars[var].ty)
    }

    fn operands(&mut self, operands: &[Operand]) -> String {
        list(operands.iter().map(|operand| self.operand(operand)))
    }

    fn operand(&mut self, operand: &Operand) -> String {
        match operand {
            Operand::Const(value) => constant(*value),
            Operand::Var(var) => self.vars.spell(*var, &self.region.vars[*var].name),
            Operand::Length(capture) => format!("len {}", capture.raw()),
            // The symbolic pass makes these. They mean nothing without its tables, so the parser does not take them.
            Operand::Param(_) | Operand::Index(..) | Operand::Test(_) => format!("<{operand:?}>"),
        }
    }
}

fn constant(value: Const) -> String {
    match value.ty {
        Scalar::Bool | Scalar::U64 => value.to_string(),
        ty if ty.is_float() && !value.as_f64().is_finite() => format!("{:#x}_{ty}", value.bits()),
        ty => format!("{value}_{ty}"),
    }
}

fn at(span: SpanId) -> String {
    if span.raw() == 0 { String::new() } else { format!(" at {}", span.raw()) }
}

fn sizes(sizes: &Sizes) -> String {
    let shared_memory = Vec::from_iter(sizes.shared_memory);
    let all =
        [("tile", &sizes.tile), ("block", &sizes.block), ("grid", &sizes.grid), ("shared_memory", &shared_memory)];
    let set = all.into_iter().filter(|(_, values)| !values.is_empty());
    set.map(|(name, values)| format!(" {name}({})", list(values))).collect()
}
