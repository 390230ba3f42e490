//! The kernel IR as text, for dumps and tests.

use super::{
    Access, BufferId, Contents, Direction, Element, Expr, Flow, For, Function, Hint, Index, LoopKind, Module, Names,
    Naming, Promise, Role, Space, Spelling, Stmt, Term, Text, TileCopy, Type, VarId, Which, infix, lines,
    sum_of_products,
};
use crate::text::list;
use std::fmt;

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<String> = self.functions.iter().map(Function::to_string).collect();
        out.write_str(&texts.join("\n"))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { function: self, names: Names::new(self, Naming::Readable) };
        out.write_str(&lines(&printer.signature(), &self.body, &mut printer))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => write!(out, "{ty}"),
            Self::Index => out.write_str("idx"),
            Self::Pointer(ty) => write!(out, "{ty}*"),
        }
    }
}

struct Printer<'a> {
    function: &'a Function,
    names: Names,
}

impl Spelling for Printer<'_> {
    fn head(&mut self, stmt: &Stmt) -> String {
        let whole = |expr: &Expr| self.expr(expr).whole();
        match stmt {
            Stmt::Let { var, value } => format!("let {} = {}", self.typed(*var), whole(value)),
            Stmt::Mutable { var, value } => format!("let mut {} = {}", self.typed(*var), whole(value)),
            Stmt::Declare { buffer, contents: Contents::Undefined } => self.declaration(*buffer),
            Stmt::Declare { buffer, contents: Contents::Zeros } => format!("{} = zeros", self.declaration(*buffer)),
            Stmt::Assign { var, value } => format!("{} = {}", self.names.vars[*var], whole(value)),
            Stmt::Store { to, value } => format!("{} = {}", self.element(to), whole(value)),
            Stmt::LoadVector { vars, from } => {
                format!("let [{}] = {}", list(vars.iter().map(|&var| self.typed(var))), self.element(from))
            }
            Stmt::StoreVector { to, values } => format!("{} = [{}]", self.element(to), list(values.iter().map(whole))),
            Stmt::Evaluate(value) => format!("_ = {}", whole(value)),
            Stmt::If { condition, .. } => format!("if {}", whole(condition)),
            Stmt::For(each) => self.for_head(each),
            Stmt::While { condition, fuel: None, .. } => format!("while {}", whole(condition)),
            Stmt::While { condition, fuel: Some(fuel), .. } => {
                format!("while {} burning {}", whole(condition), self.names.vars[*fuel])
            }
            Stmt::Scope { role, .. } => self.role(role),
            Stmt::Block { label, .. } => format!("block '{}", label.raw()),
            Stmt::Break(label) => format!("break '{}", label.raw()),
            Stmt::Barrier => "barrier".into(),
            Stmt::Check(holds) => format!("check {}", whole(holds)),
            Stmt::Require(holds) => format!("require {}", whole(holds)),
            Stmt::Report => "report".into(),
            Stmt::Update(update) => {
                let checked = if update.is_checked { "checked " } else { "" };
                format!(
                    "update {} by {checked}{} {}",
                    self.element(&update.to),
                    update.op,
                    self.names.vars[update.value]
                )
            }
            Stmt::Copy(copy) => self.copy(copy),
        }
    }
}

impl Printer<'_> {
    fn signature(&self) -> String {
        let signature = &self.function.signature;
        let parameters = signature.parameters.iter().map(|parameter| match parameter.promise {
            Promise::Nothing => self.typed(parameter.var),
            Promise::Exclusive => format!("{} exclusive", self.typed(parameter.var)),
            Promise::ReadOnly => format!("{} read_only", self.typed(parameter.var)),
        });
        let mut head = format!("fn {}({}) threads({})", self.function.name(), list(parameters), self.function.threads);
        if self.function.has_short_indices {
            head += " short_indices";
        }
        if let Some(blocks) = signature.resident_blocks {
            head += &format!(" resident_blocks({blocks})");
        }
        head
    }

    fn declaration(&self, id: BufferId) -> String {
        let buffer = &self.function.buffers[id];
        let space = match buffer.space {
            Space::Behind(pointer) => format!("behind({})", self.names.vars[pointer]),
            Space::Shared { .. } => "shared".into(),
            Space::Workspace { offset } => format!("workspace({offset})"),
            Space::Private if buffer.is_per_point => "per_point".into(),
            Space::Private => "private".into(),
        };
        let volatile = if buffer.is_volatile { "volatile " } else { "" };
        let dims: String = buffer.dims.iter().map(|dim| format!("[{dim}]")).collect();
        format!("{space} {}: {volatile}{}{dims}", self.names.buffers[id], buffer.ty)
    }

    fn for_head(&self, each: &For) -> String {
        let kind = match each.kind {
            LoopKind::Serial | LoopKind::Fixed { .. } => "",
            LoopKind::Tiles { .. } => " tiles",
            LoopKind::Chunks { .. } => " chunks",
            LoopKind::Steps => " steps",
            LoopKind::Points => " points",
        };
        let hint = match each.hint {
            Hint::None => String::new(),
            Hint::Unroll(count) => format!(" #unroll({count})"),
            Hint::UnrollAll => " #unroll".into(),
            Hint::Independent => " #independent".into(),
            Hint::Vector => " #vector".into(),
        };
        let [first, condition, step] =
            [&each.first, &each.condition, &each.step].map(|index| self.index(index).whole());
        format!("for{kind} {} = {first}; {condition}; += {step}{hint}", self.names.vars[each.counter])
    }

    fn role(&self, role: &Role) -> String {
        match role {
            Role::Plain => String::new(),
            Role::Instance(Flow::Regular) => "instance".into(),
            Role::Instance(Flow::Irregular) => "irregular instance".into(),
            Role::Points(Which::All) => "all points".into(),
            Role::Points(Which::InLaunch(Index::Const(1))) => "points in launch".into(),
            Role::Points(Which::InLaunch(condition)) => {
                format!("points in launch where {}", self.index(condition).whole())
            }
            Role::Cooperative => "cooperative".into(),
            Role::Launch => "launch".into(),
            Role::Lanes(count) => format!("lanes({count})"),
        }
    }

    fn copy(&self, copy: &TileCopy) -> String {
        let cells = copy.tile.dims.iter().map(|dim| {
            format!("{} in {} from {} by {}", self.names.vars[dim.cell], dim.size, self.index(&dim.first), dim.step)
        });
        let direction = if copy.direction == Direction::In { "from" } else { "to" };
        let (tile, home) = (&self.names.buffers[copy.tile.buffer], self.element(&copy.home));
        format!("copy {tile}({}) {direction} {home} where {}", list(cells), self.index(&copy.wanted).whole())
    }

    fn expr(&self, expr: &Expr) -> Text {
        let call = |name: &str, args: Vec<String>| Text::atom(format!("{name}({})", list(args)));
        let parts = || expr.exprs().into_iter().map(|part| self.expr(part).whole()).collect();
        match expr {
            Expr::Const(value) => Text::atom(value.to_string()),
            Expr::Var(var) => Text::atom(&self.names.vars[*var]),
            Expr::Index(index) | Expr::Count(index) | Expr::Test(index) => self.index(index),
            Expr::Wrapping(ty, terms) => {
                let sum = sum_of_products(terms, "", &mut |factor| self.expr(factor).to_string());
                call(&format!("wrapping_{ty}"), vec![sum.whole()])
            }
            Expr::Convert(ty, value) => Text::loose(format!("{} as {ty}", self.expr(value))),
            Expr::Op { op, .. } => call(&op.to_string(), parts()),
            Expr::Checked { op, .. } => call(&format!("checked_{op}"), parts()),
            Expr::All(all) => {
                Text::loose(all.iter().map(|part| self.expr(part).to_string()).collect::<Vec<_>>().join(" && "))
            }
            Expr::Choice(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.expr(part));
                Text::loose(format!("{condition} ? {then} : {otherwise}"))
            }
            Expr::Load(element) => Text::atom(self.element(element)),
            Expr::Address(element, Access::Read) => Text::atom(format!("&{}", self.element(element))),
            Expr::Address(element, Access::Write) => Text::atom(format!("&mut {}", self.element(element))),
            Expr::Atomic { op, element, value } => {
                call(&format!("atomic_{op}"), vec![self.element(element), self.expr(value).whole()])
            }
            Expr::Claim { shadow, owner, access } => {
                let name = if *access == Access::Write { "claim_write" } else { "claim_read" };
                call(name, vec![self.element(shadow), self.expr(owner).whole()])
            }
            Expr::Shuffle { value, distance } => call("shuffle", vec![self.expr(value).whole(), distance.to_string()]),
            Expr::Burn(fuel) => call("burn", vec![self.names.vars[*fuel].clone()]),
            Expr::Opaque(_) => call("opaque", parts()),
        }
    }

    fn element(&self, element: &Element) -> String {
        let mut text = match self.function.buffers[element.buffer].space {
            Space::Behind(pointer) => self.names.vars[pointer].clone(),
            _ => self.names.buffers[element.buffer].clone(),
        };
        for subscript in &element.subscripts {
            text += &format!("[{}]", self.index(subscript).whole());
        }
        if let Some(test) = &element.in_range {
            text += &format!(".if({})", self.expr(test).whole());
        }
        text
    }

    fn index(&self, index: &Index) -> Text {
        infix(index, "", &|term| match term {
            Term::Var(var) => self.names.vars[var].clone(),
            Term::Builtin(builtin) => builtin.spelled(["thread", "threads", "block", "blocks"]),
        })
    }

    fn typed(&self, var: VarId) -> String {
        format!("{}: {}", self.names.vars[var], self.function.vars[var].stored_as())
    }
}
