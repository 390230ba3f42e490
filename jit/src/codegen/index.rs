//! Prints integer expressions over counters and parameters.

use super::printer::Printer;
use crate::ir::{Atom, Poly};
use crate::program::{Binary, Expr, Symbol};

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

impl Printer<'_, '_> {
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
