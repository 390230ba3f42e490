//! The state of printing one function: its text, what it uses, and the names of things.

use super::atomics::Bins;
use super::operations::Helpers;
use super::writer::Writer;
use crate::ir::{AccessId, ArrayId, Atom, ParamId, Poly, Scalar, VarId};
use crate::program::{Argument, Binary, Expr, Symbol};
use crate::promotion::Homes;
use crate::reduction::Lane;
use crate::scop::Scop;
use std::collections::{BTreeMap, BTreeSet};

/// What all functions of a source share.
pub struct Unit<'a> {
    pub scop: &'a Scop<'a>,
    pub homes: &'a Homes,
    /// Whether to use the user's names. They are for people; the cache compares sources without them.
    pub readable: bool,
    pub helpers: Helpers,
    /// The parameters that are used as indices, which a guard must keep small.
    pub index_params: BTreeSet<ParamId>,
}

pub struct Printer<'a, 'u> {
    pub unit: &'u mut Unit<'a>,
    pub scop: &'a Scop<'a>,
    pub out: Writer,
    pub arguments: BTreeSet<Argument>,
    /// The arrays that the function writes in global memory.
    pub written: BTreeSet<ArrayId>,
    /// Where promoted accesses go.
    pub promoted: BTreeMap<AccessId, Promoted<'a>>,
    /// By a store that may hit the element of a register: the register's name, and that element.
    pub echoes: BTreeMap<AccessId, (String, crate::scop::ViewId, Vec<Expr>)>,
    /// By the load of an update: the lanes that take its value instead.
    pub totals: BTreeMap<AccessId, Vec<(String, Lane)>>,
    /// By the load of an atomic update: the block's own copy of the array, if it may have one.
    pub atomics: BTreeMap<AccessId, Option<Bins>>,
    /// Picks the current point's copy of a register or private array: `[r]`, or nothing.
    pub point: &'static str,
    pub label_count: usize,
    /// On a CPU: how much of the workspace is taken.
    pub workspace_bytes: u32,
}

#[derive(Clone)]
pub enum Promoted<'a> {
    Register(String),
    Tile(String, &'a crate::promotion::Tile),
}

/// How tightly an operator binds; an operand that binds less gets parentheses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Choice,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Atom,
}

impl Unit<'_> {
    /// A number keeps it apart from every other name, and from those that CUDA reserves.
    pub fn name(&self, users: &str, kind: char, number: usize) -> String {
        let words = users.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.collect::<Vec<_>>().join("_");
        let is_usable = self.readable && stem.starts_with(|letter: char| letter.is_ascii_alphabetic());
        if is_usable { format!("{stem}_{kind}{number}") } else { format!("{kind}{number}") }
    }

    pub fn var(&self, var: VarId) -> String {
        self.name(&self.scop.region.vars[var].name, 'v', var.index())
    }

    /// The type to declare an array with. NVRTC 13.0 can lose the sign of a byte that it has loaded as part of a
    /// vector, so arrays of bytes are read one at a time.
    pub fn storage_type(&self, ty: Scalar, length: i128, is_shared: bool) -> String {
        let is_at_risk = length > 1 && (ty == Scalar::I8 || (is_shared && ty.bytes() == 1));
        if is_at_risk && !self.scop.strategy.is_cpu() { format!("volatile {ty}") } else { ty.to_string() }
    }

    pub fn array(&self, array: ArrayId) -> String {
        self.name(&self.scop.region.arrays[array].name, 'a', array.index())
    }

    pub fn param(&self, param: ParamId) -> String {
        self.name(&self.scop.tables.params.names[param], 'p', param.index())
    }
}

impl<'a, 'u> Printer<'a, 'u> {
    pub fn new(unit: &'u mut Unit<'a>) -> Self {
        let (arguments, written, promoted, totals, atomics) = Default::default();
        Self {
            scop: unit.scop,
            unit,
            out: Writer::indented(),
            arguments,
            written,
            promoted,
            echoes: BTreeMap::new(),
            totals,
            atomics,
            point: "",
            label_count: 0,
            workspace_bytes: 0,
        }
    }

    pub fn param(&mut self, param: ParamId) -> String {
        self.arguments.insert(Argument::Param(param));
        self.unit.param(param)
    }

    /// An expression of type `idx`.
    pub fn index(&mut self, expr: &Expr) -> String {
        self.bound_by(expr, Binding::Choice)
    }

    /// The same, safe to use as an operand.
    pub fn index_atom(&mut self, expr: &Expr) -> String {
        self.bound_by(expr, Binding::Atom)
    }

    fn bound_by(&mut self, expr: &Expr, least: Binding) -> String {
        let (text, binding) = match expr {
            Expr::Const(value) => (value.to_string(), if *value < 0 { Binding::Sum } else { Binding::Atom }),
            Expr::Symbol(Symbol::Counter(counter)) => (self.unit.var(*counter), Binding::Atom),
            Expr::Symbol(Symbol::Param(param)) => {
                self.unit.index_params.insert(*param);
                (format!("(idx){}", self.param(*param)), Binding::Atom)
            }
            Expr::Symbol(symbol) => (symbol.to_string(), Binding::Atom),
            Expr::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.bound_by(part, Binding::Or));
                (format!("{condition} ? {then} : {otherwise}"), Binding::Choice)
            }
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
        };
        if binding < least { format!("({text})") } else { text }
    }

    fn binary(&mut self, op: Binary, left: &Expr, right: &Expr) -> (String, Binding) {
        use Binding::*;
        let mut call = |name: &str, body: &str| {
            let name = self.unit.helpers.define("idx", name.into(), "idx x, idx y", body);
            (format!("{name}({}, {})", self.index(left), self.index(right)), Atom)
        };
        let (sign, binding, tighter) = match op {
            Binary::Floor => return call("floor_div", "return (x < 0 ? x - y + 1 : x) / y;"),
            Binary::Min => return call("least", "return y < x ? y : x;"),
            Binary::Max => return call("greatest", "return y > x ? y : x;"),
            Binary::Add => ("+", Sum, Product),
            Binary::Sub => ("-", Sum, Product),
            Binary::Mul => ("*", Product, Atom),
            Binary::Div => ("/", Product, Atom),
            Binary::Rem => ("%", Product, Atom),
            Binary::Eq => ("==", Comparison, Sum),
            Binary::Le => ("<=", Comparison, Sum),
            Binary::Lt => ("<", Comparison, Sum),
            Binary::And => ("&&", And, And),
            Binary::Or => ("||", Or, Or),
        };
        let left = self.bound_by(left, if binding == Comparison { Sum } else { binding });
        (format!("{left} {sign} {}", self.bound_by(right, tighter)), binding)
    }

    /// A polynomial that may be far larger than an index, as a `u64` that wraps.
    pub fn wrapped(&mut self, poly: &Poly) -> String {
        let mut sum = String::new();
        for (monomial, coefficient) in poly.terms().rev() {
            let factors = monomial.iter().map(|atom| match atom {
                Atom::Param(param) => format!("(u64){}", self.param(*param)),
                _ => format!("(u64){}", self.index_atom(&atom.into())),
            });
            let scale = (coefficient.abs() != 1 || monomial.is_empty())
                .then(|| format!("{}ull", coefficient.unsigned_abs() as u64));
            let product = scale.into_iter().chain(factors).collect::<Vec<_>>().join(" * ");
            sum += match (coefficient < 0, sum.is_empty()) {
                (true, true) => "0 - ",
                (true, false) => " - ",
                (false, true) => "",
                (false, false) => " + ",
            };
            sum += &product;
        }
        if sum.is_empty() { "0ull".into() } else { sum }
    }
}
