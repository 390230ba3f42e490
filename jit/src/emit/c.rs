//! Statements and expressions, as far as all dialects of C agree on them.

use super::dialect::{Dialect, Words};
use super::helpers::Helpers;
use super::operations::{Operations, Typed, call};
use crate::ir::Scalar;
use crate::kir::{
    Access, Buffer, BufferId, Contents, Element, Expr, For, Function, Index, LabelId, Names, Naming, Parameter,
    Product, Promise, Space, Spelling, Stmt, Term, Text, Type, VarId, infix, lines, sum_of_products,
};
use crate::program::Binary;
use crate::text::list;
use std::collections::BTreeMap;

pub fn function(function: &Function, dialect: &dyn Dialect, helpers: &mut Helpers, naming: Naming) -> String {
    let mut printer = Printer {
        function,
        names: Names::new(function, naming),
        operations: Operations { dialect, helpers },
        labels: BTreeMap::new(),
        label_count: 0,
        declared_first: BTreeMap::new(),
    };
    let body = lines("", &function.body, &mut printer);
    let parameters = function.signature.parameters.iter().map(|parameter| printer.parameter(parameter));
    dialect.function(function, parameters.chain(printer.declared_first.values().cloned()).collect(), &body)
}

struct Printer<'a> {
    function: &'a Function,
    names: Names,
    operations: Operations<'a>,
    /// Passes copy blocks with their labels, but each of C's must differ from all others.
    labels: BTreeMap<LabelId, usize>,
    label_count: usize,
    /// See [`Dialect::declares_shared_buffers_first`].
    declared_first: BTreeMap<BufferId, String>,
}

impl Spelling for Printer<'_> {
    fn head(&mut self, stmt: &Stmt) -> String {
        let Words { barrier, fetch_or, .. } = self.operations.dialect.words();
        let [failed, flag] = [self.function.failed, self.function.flag].map(|var| self.names.vars[var].clone());
        match stmt {
            Stmt::Let { var, value } if matches!(self.function.vars[*var].ty, Type::Pointer(_)) => {
                self.variable(*var, value)
            }
            Stmt::Let { var, value } => format!("const {}", self.variable(*var, value)),
            Stmt::Mutable { var, value } => self.variable(*var, value),
            Stmt::Declare { buffer, contents }
                if matches!(self.function.buffers[*buffer].space, Space::Shared { .. })
                    && self.operations.dialect.declares_shared_buffers_first() =>
            {
                self.declared_first.insert(*buffer, self.declaration(*buffer, *contents));
                format!("// {} is in use from here on.", self.names.buffers[*buffer])
            }
            Stmt::Declare { buffer, contents } => self.declaration(*buffer, *contents),
            Stmt::Assign { var, value } => format!("{} = {};", self.names.vars[*var].clone(), self.whole(value)),
            Stmt::Store { to, value } => format!("{} = {};", self.element(to), self.whole(value)),
            Stmt::LoadVector { vars, from } => self.load_vector(vars, from),
            Stmt::StoreVector { to, values } => {
                let ty = self.operations.dialect.vector(values[0].ty(self.function).scalar(), values.len());
                let parts = list(values.iter().map(|value| self.whole(value)));
                let (space, value) = (self.space_of(to.buffer), self.operations.dialect.vector_of(&ty, &parts));
                format!("*({space}{ty}*)&{} = {value};", self.element(to))
            }
            Stmt::Evaluate(value) => format!("(void){};", self.expr(value)),
            Stmt::If { condition, .. } if decides_a_jump(stmt) && !matches!(condition, Expr::Test(_)) => {
                let condition = self.expr(condition);
                format!(
                    "if ({})",
                    self.operations.dialect.condition_of_a_jump(self.operations.helpers, condition).whole()
                )
            }
            Stmt::If { condition, .. } => format!("if ({})", self.whole(condition)),
            Stmt::For(each) => self.for_head(each),
            Stmt::While { condition, .. } => format!("while ({})", self.whole(condition)),
            Stmt::Scope { .. } => String::new(),
            Stmt::Block { label, .. } => {
                self.label_count += 1;
                self.labels.insert(*label, self.label_count);
                String::new()
            }
            Stmt::Break(label) => format!("goto end{};", self.labels[label]),
            Stmt::Barrier => format!("{barrier};"),
            Stmt::Check(holds) => format!("{failed} |= !{};", self.expr(holds)),
            Stmt::Require(holds) => {
                format!("if (__builtin_expect(!{}, 0)) return {fetch_or}({flag}, 1u);", self.expr(holds))
            }
            Stmt::Report => format!("if ({failed}) {fetch_or}({flag}, 1u);"),
            Stmt::Update(_) | Stmt::Copy(_) => unreachable!("the passes replace updates and copies"),
        }
    }

    fn tail(&mut self, stmt: &Stmt) -> Option<String> {
        if let Stmt::Block { label, .. } = stmt { Some(format!("end{}:;", self.labels[label])) } else { None }
    }
}

impl Printer<'_> {
    fn parameter(&self, parameter: &Parameter) -> String {
        let (ty, name) = (self.function.vars[parameter.var].stored_as(), &self.names.vars[parameter.var]);
        let space = if matches!(ty, Type::Pointer(_)) { self.operations.dialect.words().in_global } else { "" };
        let ty = format!("{space}{ty}");
        match parameter.promise {
            Promise::Nothing => format!("{ty} {name}"),
            Promise::Exclusive => format!("{ty} __restrict__ {name}"),
            Promise::ReadOnly => format!("const {ty} __restrict__ {name}"),
        }
    }

    /// What goes before the type behind a pointer into the buffer.
    fn space_of(&self, buffer: BufferId) -> &'static str {
        match self.function.buffers[buffer].space {
            Space::Behind(_) => self.operations.dialect.words().in_global,
            Space::Shared { .. } => self.operations.dialect.words().in_shared,
            Space::Workspace { .. } | Space::Private => "",
        }
    }

    fn variable(&mut self, var: VarId, value: &Expr) -> String {
        let value = self.whole(value);
        format!("{} {} = {value};", self.function.vars[var].stored_as(), self.names.vars[var])
    }

    fn load_vector(&mut self, vars: &[VarId], from: &Element) -> String {
        let (word, space) = (self.function.vars[vars[0]].ty.scalar(), self.space_of(from.buffer));
        let (ty, from) = (self.operations.dialect.vector(word, vars.len()), self.element(from));
        let whole = format!("{}_vector", self.names.vars[vars[0]]);
        let parts = vars.iter().enumerate().map(|(at, &var)| {
            format!("{} = {whole}{}", self.names.vars[var], self.operations.dialect.part_of_vector(at, vars.len()))
        });
        format!("const {ty} {whole} = *(const {space}{ty}*)&{from};\nconst {word} {};", list(parts))
    }

    fn declaration(&self, id: BufferId, contents: Contents) -> String {
        let (buffer, name) = (&self.function.buffers[id], &self.names.buffers[id]);
        let dims = |dims: &[i128]| dims.iter().map(|dim| format!("[{dim}]")).collect::<String>();
        let ty = format!("{}{}", if buffer.is_volatile { "volatile " } else { "" }, buffer.ty);
        let Words { shared, aligned, zeros, .. } = self.operations.dialect.words();
        let value = match contents {
            Contents::Undefined => String::new(),
            Contents::Zeros if buffer.dims.is_empty() => " = 0".into(),
            Contents::Zeros => format!(" = {zeros}"),
        };
        let plain = format!("{ty} {name}{}{value};", dims(&buffer.dims));
        match buffer.space {
            Space::Shared { alignment: Some(bytes) } => format!("{shared} {aligned}({bytes}) {plain}"),
            Space::Shared { alignment: None } => format!("{shared} {plain}"),
            Space::Workspace { offset } => {
                let start = match contents {
                    Contents::Undefined => format!("(void*)(workspace + {offset})"),
                    Contents::Zeros => {
                        format!("__builtin_memset(workspace + {offset}, 0, sizeof({ty}{}))", dims(&buffer.dims))
                    }
                };
                format!("{ty} (*__restrict__ const {name}){} = {start};", dims(&buffer.dims[1..]))
            }
            Space::Private | Space::Behind(_) => plain,
        }
    }

    fn for_head(&mut self, each: &For) -> String {
        let (ty, counter) = (self.function.vars[each.counter].ty, self.names.vars[each.counter].clone());
        let [first, condition, step] =
            [&each.first, &each.condition, &each.step].map(|index| self.index(index, ty).whole());
        let hint = self.operations.dialect.hint(each.hint).map_or(String::new(), |hint| hint + "\n");
        let ty = self.function.vars[each.counter].stored_as();
        format!("{hint}for ({ty} {counter} = {first}; {condition}; {counter} += {step})")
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
            Expr::Load(element) => match &self.function.buffers[element.buffer] {
                Buffer { space: Space::Behind(flag), is_volatile: true, .. } => {
                    Text::loose(dialect.polled(&self.names.vars[*flag]))
                }
                _ => Text::atom(self.element(element)),
            },
            Expr::Address(element, _) => Text::atom(format!("({})&{}", expr.ty(self.function), self.element(element))),
            Expr::Atomic { op, element, value } => {
                let (space, address) = (self.space_of(element.buffer), format!("&{}", self.element(element)));
                let (ty, value) = (expr.ty(self.function).scalar(), self.expr(value));
                match ty.is_float() {
                    true => call(&self.operations.float_sum(ty, space), vec![Text::atom(address), value]),
                    false => Text::atom(dialect.atomic(*op, ty, space, &address, &value)),
                }
            }
            Expr::Claim { shadow, owner, access } => {
                let word = Text::atom(format!("&{}", self.element(shadow)));
                let args = vec![word, self.expr(owner), Text::atom((*access == Access::Write).to_string())];
                call(&self.operations.claim(), args)
            }
            Expr::Shuffle { value, distance } => {
                let (ty, value) = (value.ty(self.function).scalar(), self.expr(value));
                Text::atom(dialect.shuffle(self.operations.helpers, ty, &value, *distance))
            }
            Expr::Burn(fuel) => {
                let [fuel, failed, flag] = [*fuel, failed, self.function.flag].map(|var| &self.names.vars[var]);
                Text::atom(format!("{}(&{fuel}, &{failed}, {flag})", self.operations.burn()))
            }
            Expr::Opaque(value) => dialect.opaque(self.expr(value)),
        }
    }

    fn wrapping(&mut self, ty: Scalar, terms: &[Product]) -> Text {
        let suffix = self.operations.dialect.words().long_suffix;
        let sum = sum_of_products(terms, suffix, &mut |factor| format!("(u64){}", self.expr(factor)));
        if terms.iter().any(|term| term.coefficient < 0 && !term.factors.is_empty()) {
            return self.operations.dialect.maybe_negation(self.operations.helpers, ty, sum);
        }
        Text::atom(format!("({ty}){sum}"))
    }

    fn element(&mut self, element: &Element) -> String {
        let buffer = &self.function.buffers[element.buffer];
        let start = match buffer.space {
            Space::Behind(pointer) if buffer.is_in_rows => {
                format!("(({}* const*){})", buffer.ty, self.names.vars[pointer])
            }
            Space::Behind(pointer) if self.function.vars[pointer].ty == Type::Pointer(buffer.ty) => {
                self.names.vars[pointer].clone()
            }
            Space::Behind(pointer) => {
                format!("(({}{}*){})", self.space_of(element.buffer), buffer.ty, self.names.vars[pointer])
            }
            _ => self.names.buffers[element.buffer].clone(),
        };
        element
            .subscripts
            .iter()
            .fold(start, |text, subscript| format!("{text}[{}]", self.index(subscript, Type::Index).whole()))
    }

    /// Worked out in `ty`.
    fn index(&mut self, index: &Index, ty: Type) -> Text {
        let is_short = ty == Type::Index && self.function.is_short(index);
        let (ty, operand, suffix) = if is_short { (Scalar::I32.into(), "i32", "32") } else { (ty, "idx", "") };
        let helpers = &mut *self.operations.helpers;
        index.for_each_operation(&mut |op| {
            let (name, body) = match op {
                Binary::Floor => ("floor_div", "return (x < 0 ? x - y + 1 : x) / y;"),
                Binary::Min => ("least", "return y < x ? y : x;"),
                Binary::Max => ("greatest", "return y > x ? y : x;"),
                _ => return,
            };
            helpers.define(operand, &format!("{name}{suffix}"), &format!("{operand} x, {operand} y"), body);
        });
        infix(index, suffix, &|term| {
            let (name, own_type) = match term {
                Term::Var(var) => (self.names.vars[var].clone(), self.function.vars[var].stored_as()),
                Term::Builtin(builtin) => (builtin.spelled(self.operations.dialect.words().builtins), Type::U32),
            };
            if own_type == ty { name } else { format!("({ty}){name}") }
        })
    }
}

fn decides_a_jump(branch: &Stmt) -> bool {
    branch.bodies().into_iter().any(|arm| matches!(arm.last(), Some(Stmt::Break(_))))
}
