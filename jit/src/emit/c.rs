//! Statements and expressions, as far as all dialects of C agree on them.

use super::dialect::{Dialect, Words};
use super::helpers::Helpers;
use super::operations::{Operations, Typed, call};
use crate::ir::Scalar;
use crate::kir::{
    Access, BufferId, Builtin, Contents, Element, Expr, For, Function, Index, LabelId, Names, Naming, Parameter,
    Product, Promise, Space, Stmt, Term, Text, Type, VarId, infix,
};
use crate::program::Binary;
use crate::text::Lines;
use std::collections::BTreeMap;

pub fn function(function: &Function, dialect: &dyn Dialect, helpers: &mut Helpers, naming: Naming) -> String {
    let mut printer = Printer {
        function,
        names: Names::new(function, naming),
        operations: Operations { dialect, helpers },
        out: Lines::default(),
        labels: BTreeMap::new(),
        label_count: 0,
    };
    printer.nested("", &function.body);
    let parameters = function.signature.parameters.iter().map(|parameter| printer.parameter(parameter)).collect();
    dialect.function(function, parameters, &printer.out.finish())
}

struct Printer<'a> {
    function: &'a Function,
    names: Names,
    operations: Operations<'a>,
    out: Lines,
    /// Passes copy blocks with their labels, but each of C's must differ from all others.
    labels: BTreeMap<LabelId, usize>,
    label_count: usize,
}

impl Printer<'_> {
    fn parameter(&self, parameter: &Parameter) -> String {
        let (ty, name) = (self.function.vars[parameter.var].ty, &self.names.vars[parameter.var]);
        match parameter.promise {
            Promise::Nothing => format!("{ty} {name}"),
            Promise::Exclusive => format!("{ty} __restrict__ {name}"),
            Promise::ReadOnly => format!("const {ty} __restrict__ {name}"),
        }
    }

    fn nested(&mut self, head: &str, body: &[Stmt]) {
        self.out.open(head);
        body.iter().for_each(|stmt| self.statement(stmt));
        self.out.close();
    }

    fn statement(&mut self, stmt: &Stmt) {
        let words = self.operations.dialect.words();
        let [failed, flag] = [self.function.failed, self.function.flag].map(|var| self.names.vars[var].clone());
        let line = match stmt {
            Stmt::Let { var, value } => match self.function.vars[*var].ty {
                Type::Pointer(_) => self.variable(*var, value),
                _ => format!("const {}", self.variable(*var, value)),
            },
            Stmt::Mutable { var, value } => self.variable(*var, value),
            Stmt::Declare { buffer, contents } => self.declaration(*buffer, *contents),
            Stmt::Assign { var, value } => format!("{} = {}", self.names.vars[*var].clone(), self.whole(value)),
            Stmt::Store { to, value } => format!("{} = {}", self.element(to), self.whole(value)),
            Stmt::Evaluate(value) => format!("(void){}", self.expr(value)),
            Stmt::Break(label) => format!("goto end{}", self.labels[label]),
            Stmt::Barrier => words.barrier.into(),
            Stmt::Check(holds) => format!("{failed} |= !{}", self.expr(holds)),
            Stmt::Require(holds) => {
                format!("if (__builtin_expect(!{}, 0)) return {}({flag}, 1u)", self.expr(holds), words.fetch_or)
            }
            Stmt::Report => format!("if ({failed}) {}({flag}, 1u)", words.fetch_or),
            Stmt::If { condition, then, otherwise } => return self.branch(condition, then, otherwise),
            Stmt::For(each) => return self.for_loop(each),
            Stmt::While { condition, body, .. } => {
                let head = format!("while ({})", self.whole(condition));
                return self.nested(&head, body);
            }
            Stmt::Scope { body, .. } => return self.nested("", body),
            Stmt::Block { label, body } => {
                self.label_count += 1;
                self.labels.insert(*label, self.label_count);
                self.nested("", body);
                format!("end{}:", self.labels[label])
            }
            Stmt::Update(_) | Stmt::Copy(_) => unreachable!("the passes replace updates and copies"),
        };
        self.out.line(line + ";");
    }

    fn variable(&mut self, var: VarId, value: &Expr) -> String {
        let value = self.whole(value);
        format!("{} {} = {value}", self.function.vars[var].ty, self.names.vars[var])
    }

    fn declaration(&self, id: BufferId, contents: Contents) -> String {
        let (buffer, name) = (&self.function.buffers[id], &self.names.buffers[id]);
        let dims = |dims: &[i128]| dims.iter().map(|dim| format!("[{dim}]")).collect::<String>();
        let ty = format!("{}{}", if buffer.is_volatile { "volatile " } else { "" }, buffer.ty);
        let plain = format!(
            "{ty} {name}{}{}",
            dims(&buffer.dims),
            match contents {
                Contents::Undefined => "",
                Contents::Zeros if buffer.dims.is_empty() => " = 0",
                Contents::Zeros => " = {}",
            }
        );
        let Words { shared, aligned, .. } = self.operations.dialect.words();
        match buffer.space {
            Space::Shared { alignment: Some(bytes) } => format!("{shared} {aligned}({bytes}) {plain}"),
            Space::Shared { alignment: None } => format!("{shared} {plain}"),
            Space::Workspace { offset } => {
                format!("{ty} (*__restrict__ const {name}){} = (void*)(workspace + {offset})", dims(&buffer.dims[1..]))
            }
            Space::Private | Space::Behind(_) => plain,
        }
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let head = format!("if ({})", self.whole(condition));
        self.out.open(head);
        then.iter().for_each(|stmt| self.statement(stmt));
        if !otherwise.is_empty() {
            self.out.otherwise();
            otherwise.iter().for_each(|stmt| self.statement(stmt));
        }
        self.out.close();
    }

    fn for_loop(&mut self, each: &For) {
        let (ty, counter) = (self.function.vars[each.counter].ty, self.names.vars[each.counter].clone());
        let [first, condition, step] =
            [&each.first, &each.condition, &each.step].map(|index| self.index(index, ty).whole());
        if let Some(hint) = self.operations.dialect.hint(each.hint) {
            self.out.line(hint);
        }
        self.nested(&format!("for ({ty} {counter} = {first}; {condition}; {counter} += {step})"), &each.body);
    }

    fn whole(&mut self, expr: &Expr) -> String {
        self.expr(expr).whole()
    }

    fn expr(&mut self, expr: &Expr) -> Text {
        let (dialect, failed) = (self.operations.dialect, self.function.failed);
        match expr {
            Expr::Const(value) => self.operations.constant(*value),
            Expr::Var(var) => Text::atom(&self.names.vars[*var]),
            Expr::Index(index) | Expr::Test(index) => self.index(index, Type::Index),
            Expr::Count(index) => self.index(index, Type::U32),
            Expr::Wrapping(ty, terms) => self.wrapping(*ty, terms),
            Expr::Convert(ty, value) => Text::atom(format!("({ty}){}", self.expr(value))),
            Expr::Op { op, args, ty } | Expr::Checked { op, args, ty } => {
                let operands: Vec<Scalar> = args.iter().map(|arg| arg.ty(self.function).scalar()).collect();
                let typed = Typed { op: *op, operands: &operands, result: *ty };
                let args = args.iter().map(|arg| self.expr(arg)).collect();
                match expr {
                    Expr::Checked { .. } => self.operations.checked(typed, args, &self.names.vars[failed]),
                    _ => self.operations.wrapping(typed, args),
                }
            }
            Expr::All(parts) => {
                Text::loose(parts.iter().map(|part| self.expr(part).to_string()).collect::<Vec<_>>().join(" && "))
            }
            Expr::Choice(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.expr(part));
                Text::loose(format!("{condition} ? {then} : {otherwise}"))
            }
            Expr::Load(element) => Text::atom(self.element(element)),
            Expr::Address(element, _) => Text::atom(format!("({})&{}", expr.ty(self.function), self.element(element))),
            Expr::Atomic { op, element, value } => {
                let address = format!("&{}", self.element(element));
                Text::atom(dialect.atomic(*op, expr.ty(self.function).scalar(), &address, &self.expr(value)))
            }
            Expr::Claim { shadow, owner, access } => {
                let word = Text::atom(format!("&{}", self.element(shadow)));
                let args = vec![word, self.expr(owner), Text::atom((*access == Access::Write).to_string())];
                call(&self.operations.claim(), args)
            }
            Expr::Shuffle { value, distance } => {
                Text::atom(dialect.shuffle(value.ty(self.function).scalar(), &self.expr(value), *distance))
            }
            Expr::Burn(fuel) => {
                let [fuel, failed, flag] = [*fuel, failed, self.function.flag].map(|var| &self.names.vars[var]);
                Text::atom(format!("{}(&{fuel}, &{failed}, {flag})", self.operations.burn()))
            }
            Expr::Opaque(value) => dialect.opaque(self.expr(value)),
        }
    }

    fn wrapping(&mut self, ty: Scalar, terms: &[Product]) -> Text {
        let mut sum = String::new();
        for Product { coefficient, factors } in terms {
            let mut factors: Vec<String> = factors.iter().map(|factor| format!("(u64){}", self.expr(factor))).collect();
            if coefficient.abs() != 1 || factors.is_empty() {
                factors.insert(0, format!("{}ull", coefficient.unsigned_abs() as u64));
            }
            sum += match (*coefficient < 0, sum.is_empty()) {
                (true, true) => "0 - ",
                (true, false) => " - ",
                (false, true) => "",
                (false, false) => " + ",
            };
            sum += &factors.join(" * ");
        }
        let sum = if terms.is_empty() { Text::atom("0") } else { Text::loose(sum) };
        if terms.iter().any(|term| term.coefficient < 0 && !term.factors.is_empty()) {
            return self.operations.dialect.maybe_negation(self.operations.helpers, ty, sum);
        }
        Text::atom(format!("({ty}){sum}"))
    }

    fn element(&mut self, element: &Element) -> String {
        let buffer = &self.function.buffers[element.buffer];
        let start = match buffer.space {
            Space::Behind(pointer) if self.function.vars[pointer].ty == Type::Pointer(buffer.ty) => {
                self.names.vars[pointer].clone()
            }
            Space::Behind(pointer) => format!("(({}*){})", buffer.ty, self.names.vars[pointer]),
            _ => self.names.buffers[element.buffer].clone(),
        };
        element
            .subscripts
            .iter()
            .fold(start, |text, subscript| format!("{text}[{}]", self.index(subscript, Type::Index).whole()))
    }

    /// Worked out in `ty`.
    fn index(&mut self, index: &Index, ty: Type) -> Text {
        let helpers = &mut *self.operations.helpers;
        index.for_each_operation(&mut |op| {
            let (name, body) = match op {
                Binary::Floor => ("floor_div", "return (x < 0 ? x - y + 1 : x) / y;"),
                Binary::Min => ("least", "return y < x ? y : x;"),
                Binary::Max => ("greatest", "return y > x ? y : x;"),
                _ => return,
            };
            helpers.define("idx", name, "idx x, idx y", body);
        });
        let builtins = self.operations.dialect.words().builtins;
        let along = |kind: usize, axis: usize| (format!("{}.{}", builtins[kind], ["x", "y", "z"][axis]), Type::U32);
        infix(index, &|term| {
            let (name, own_type) = match term {
                Term::Var(var) => (self.names.vars[var].clone(), self.function.vars[var].ty),
                Term::Builtin(Builtin::Thread(axis)) => along(0, axis),
                Term::Builtin(Builtin::Threads(axis)) => along(1, axis),
                Term::Builtin(Builtin::Block(axis)) => along(2, axis),
                Term::Builtin(Builtin::Blocks(axis)) => along(3, axis),
            };
            if own_type == ty { name } else { format!("({ty}){name}") }
        })
    }
}
