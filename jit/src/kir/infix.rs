//! Writes indices and sums in the notation of C, which the dumps use too.

use super::{Expr, Index, Product, Term};
use crate::program::Binary;

/// How tightly an operator binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Loosest,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    /// A name, a call or a cast.
    Atom,
}

/// An expression, which knows when it needs parentheses.
#[derive(Clone, Debug)]
pub struct Text {
    text: String,
    binding: Binding,
}

impl Text {
    pub fn atom(text: impl Into<String>) -> Self {
        Self { text: text.into(), binding: Binding::Atom }
    }

    /// It gets parentheses wherever it is an operand.
    pub fn loose(text: String) -> Self {
        Self { text, binding: Binding::Loosest }
    }

    /// For a place that binds so tightly.
    fn within(&self, place: Binding) -> String {
        if self.binding < place { format!("({})", self.text) } else { self.text.clone() }
    }

    /// For a place where any expression may stand.
    pub fn whole(self) -> String {
        self.text
    }
}

/// As an operand of any operator.
impl std::fmt::Display for Text {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.within(Binding::Atom))
    }
}

/// `term` spells a variable as an atom. Three operations become calls of `floor_div`, `least` and `greatest`, whose
/// names get the `suffix`.
pub fn infix(index: &Index, suffix: &str, term: &dyn Fn(Term) -> String) -> Text {
    let (op, left, right) = match index {
        Index::Const(value) if *value < 0 => return Text { text: value.to_string(), binding: Binding::Sum },
        Index::Const(value) => return Text::atom(value.to_string()),
        Index::Symbol(symbol) => return Text::atom(term(*symbol)),
        Index::Select(condition, then, otherwise) => {
            let [condition, then, otherwise] =
                [condition, then, otherwise].map(|part| infix(part, suffix, term).within(Binding::Or));
            return Text::loose(format!("{condition} ? {then} : {otherwise}"));
        }
        Index::Binary(op, left, right) => (op, infix(left, suffix, term), infix(right, suffix, term)),
    };
    use Binding::*;
    let call = |name: &str| Text::atom(format!("{name}{suffix}({}, {})", left.text, right.text));
    let (sign, binding, [on_the_left, on_the_right]) = match op {
        Binary::Floor => return call("floor_div"),
        Binary::Min => return call("least"),
        Binary::Max => return call("greatest"),
        Binary::Add => ("+", Sum, [Sum, Product]),
        Binary::Sub => ("-", Sum, [Sum, Product]),
        Binary::Mul => ("*", Product, [Product, Atom]),
        Binary::Div => ("/", Product, [Product, Atom]),
        Binary::Rem => ("%", Product, [Product, Atom]),
        Binary::Eq => ("==", Comparison, [Sum, Sum]),
        Binary::Le => ("<=", Comparison, [Sum, Sum]),
        Binary::Lt => ("<", Comparison, [Sum, Sum]),
        Binary::And => ("&&", And, [And, And]),
        Binary::Or => ("||", Or, [Or, Or]),
    };
    Text { text: format!("{} {sign} {}", left.within(on_the_left), right.within(on_the_right)), binding }
}

/// `factor` spells an expression as an atom. A coefficient gets the `suffix`, and wraps to 64 bits.
pub fn sum_of_products(terms: &[Product], suffix: &str, factor: &mut dyn FnMut(&Expr) -> String) -> Text {
    let mut sum = String::new();
    for Product { coefficient, factors } in terms {
        let mut factors: Vec<String> = factors.iter().map(&mut *factor).collect();
        if coefficient.abs() != 1 || factors.is_empty() {
            factors.insert(0, format!("{}{suffix}", coefficient.unsigned_abs() as u64));
        }
        sum += match (*coefficient < 0, sum.is_empty()) {
            (true, true) => "0 - ",
            (true, false) => " - ",
            (false, true) => "",
            (false, false) => " + ",
        };
        sum += &factors.join(" * ");
    }
    if terms.is_empty() { Text::atom("0") } else { Text::loose(sum) }
}
