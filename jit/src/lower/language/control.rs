//! Blocks, branches and jumps, and the values that meet after them.

use super::emit::truth;
use super::value::{Number, Place, Value, find};
use super::{Lowerer, Nest, Result, Stop};
use crate::decline::Decline;
use crate::ir::{self, BufferId, CheckKind, Inst, LabelId, Operand, Scalar, Storage};
use offload_descriptor::{ExitId, Expr, Stmt};

/// Code that a jump can leave.
pub struct Exit {
    id: Option<ExitId>,
    label: LabelId,
    /// For each jump, an empty block that will pass on its value.
    arrivals: Vec<(LabelId, Value)>,
}

impl Lowerer<'_> {
    pub(super) fn block(&mut self, statements: &[Stmt], tail: Option<&Expr>, cast: Option<Scalar>) -> Result<Value> {
        for statement in statements {
            match self.statement(statement) {
                Ok(()) | Err(Stop::Blocked) => {}
                Err(stop) => return Err(stop),
            }
        }
        tail.map_or(Ok(Value::UNIT), |tail| self.value_under(tail, cast))
    }

    fn statement(&mut self, statement: &Stmt) -> Result<()> {
        match statement {
            Stmt::Expr(expr) => drop(self.value(expr)?),
            Stmt::Let(pattern, value) => self.at(value, |this| {
                let place = this.place_for(value, pattern.borrows_mutably())?;
                this.bind_pattern(pattern, place)
            })?,
            Stmt::Declare(locals) => locals.iter().for_each(|&local| self.frame.locals[local] = None),
        }
        Ok(())
    }

    pub fn branch(
        &mut self,
        condition: &Number,
        then: impl FnOnce(&mut Self) -> Result<Value>,
        otherwise: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if let Some(constant) = condition.as_constant() {
            return if constant != 0 { then(self) } else { otherwise(self) };
        }
        let arms = [self.nested(Nest::Conditional, then)?, self.nested(Nest::Conditional, otherwise)?];
        self.join_branch(condition, arms)
    }

    fn join_branch(&mut self, condition: &Number, mut arms: [(Vec<Inst>, Option<Value>); 2]) -> Result<Value> {
        // An arm that can only panic is a check, and leaves the other as plain as straight-line code.
        if let Some(failing) = arms.iter().position(|(code, value)| value.is_none() && !ir::breaks_out(code)) {
            let holds = if failing == 0 { self.not(condition) } else { condition.clone() };
            let gives_up = matches!(arms[failing].0.last(), Some(Inst::Check { kind: CheckKind::Assumption, .. }));
            self.check(&holds, if gives_up { CheckKind::Assumption } else { CheckKind::Assertion });
            let (code, value) = std::mem::take(&mut arms[1 - failing]);
            self.code.extend(code);
            return value.ok_or(Stop::Diverged);
        }
        let [(then, first), (otherwise, second)] = arms;
        let mut codes = [then, otherwise];
        let values = [first, second].into_iter().enumerate().filter_map(|(arm, value)| Some((arm, value?))).collect();
        let merged = self.merge(&mut codes, values);
        let [then, otherwise] = codes;
        self.code.push(Inst::If { condition: condition.operand.clone(), then, otherwise });
        self.read(&merged?)
    }

    pub fn when(&mut self, condition: &Number, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.branch(condition, |this| then(this).map(|()| Value::UNIT), |_| Ok(Value::UNIT)).map(drop)
    }

    /// `first && second`.
    pub fn and_then(&mut self, first: &Number, second: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        let both = self.branch(first, |this| second(this).map(Value::Number), |_| Ok(truth(false).into()))?;
        self.number(both)
    }

    /// One place for the values of several arms, each of which gets the code that puts its own there.
    fn merge(&mut self, codes: &mut [Vec<Inst>], mut values: Vec<(usize, Value)>) -> Result<Place> {
        let Some((_, first)) = values.first().cloned() else { return Err(Stop::Diverged) };
        if values.len() == 1 {
            return Ok(Place::Fixed(first));
        }
        match first {
            Value::Record(kind, _) => {
                let records: Vec<_> = values
                    .iter()
                    .filter_map(
                        |(arm, value)| if let Value::Record(_, fields) = value { Some((*arm, fields)) } else { None },
                    )
                    .collect();
                if values.iter().any(|(_, value)| !matches!(value, Value::Record(own, _) if *own == kind)) {
                    return self.unsupported("a value that is one closure or another");
                }
                // A variant may lack the fields of the others.
                let mut names: Vec<&String> = Vec::new();
                for (name, _) in records.iter().flat_map(|(_, fields)| *fields) {
                    names.extend((!names.contains(&name)).then_some(name));
                }
                let field = |name: &String| {
                    let parts = records.iter().filter_map(|(arm, fields)| Some((*arm, find(fields, name)?.clone())));
                    Ok((name.clone(), self.merge(codes, parts.collect())?))
                };
                Ok(Place::Record(kind, names.into_iter().map(field).collect::<Result<_>>()?))
            }
            Value::Pointer(kind, _) => {
                self.require_alike(values.iter().map(|(_, value)| value))?;
                let arms: Vec<usize> = values.iter().map(|&(arm, _)| arm).collect();
                let mut merged = None;
                while let Some((own, Value::Pointer(_, target))) = values.pop() {
                    let Some(rest) = merged.replace(*target.clone()) else { continue };
                    let var = self.region.new_var("", Scalar::Bool);
                    for &arm in &arms {
                        self.append_to(&mut codes[arm], |this| {
                            this.assign(&Place::Var(var), truth(arm == own).into())
                        })?;
                    }
                    merged = Some(Place::either(&Number::new(Operand::Var(var), Scalar::Bool), *target, rest));
                }
                merged.map(|target| Place::Fixed(Value::Pointer(kind, target.into()))).ok_or(Stop::Diverged)
            }
            _ => {
                let place = self.place_like(&first, "")?;
                values
                    .into_iter()
                    .try_for_each(|(arm, value)| self.append_to(&mut codes[arm], |this| this.assign(&place, value)))?;
                Ok(place)
            }
        }
    }

    fn append_to(&mut self, code: &mut Vec<Inst>, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        code.extend(self.nested(Nest::Conditional, write)?.0);
        Ok(())
    }

    /// Lowers code that [`Self::leave`] can end early. `body` is given the number of this exit.
    pub fn exit(&mut self, id: Option<ExitId>, body: impl FnOnce(&mut Self, usize) -> Result<Value>) -> Result<Value> {
        let (label, number) = (self.region.new_label(), self.exits.len());
        self.exits.push(Exit { id, label, arrivals: Vec::new() });
        // Falling off the end is one more jump.
        let (mut code, _) = self
            .nested(Nest::Conditional, |this| body(this, number).and_then(|value| this.leave::<()>(number, value)))?;
        let arrivals = self.exits.pop().map(|exit| exit.arrivals).unwrap_or_default();
        let (stubs, values): (Vec<LabelId>, Vec<Value>) = arrivals.into_iter().unzip();
        let mut codes = vec![Vec::new(); stubs.len()];
        let merged = self.merge(&mut codes, values.into_iter().enumerate().collect());
        ir::walk_mut(&mut code, &mut |inst| {
            if let Inst::Block { label, body } = inst
                && let Some(arm) = stubs.iter().position(|stub| stub == label)
            {
                *body = std::mem::take(&mut codes[arm]);
            }
        });
        remove_jumps(&mut code, label);
        self.code.push(Inst::Block { label, body: code });
        self.read(&merged?)
    }

    pub fn leave<T>(&mut self, exit: usize, value: Value) -> Result<T> {
        let stub = self.region.new_label();
        self.exits[exit].arrivals.push((stub, value));
        self.code.extend([Inst::Block { label: stub, body: Vec::new() }, Inst::Break(self.exits[exit].label)]);
        Err(Stop::Diverged)
    }

    pub(super) fn exit_named(&self, id: ExitId) -> Result<usize> {
        Ok(self.exits.iter().rposition(|exit| exit.id == Some(id)).ok_or_else(|| Decline::bug("a jump has no exit"))?)
    }

    /// Lowers `write`, and tells whether it changes anything that existed before it.
    pub fn with_effects<T>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Vec<Inst>, Option<T>, bool)> {
        self.with_effects_besides(&[], write)
    }

    /// As [`Self::with_effects`], where stores to these buffers do not count.
    pub fn with_effects_besides<T>(
        &mut self,
        own: &[BufferId],
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Vec<Inst>, Option<T>, bool)> {
        let (first_var, first_buffer) = (self.region.vars.next_idx(), self.region.buffers.next_idx());
        let (code, value) = self.nested(Nest::Conditional, write)?;
        let has_effects = ir::breaks_out(&code)
            || ir::any(&code, &|inst| {
                let buffer = inst.written().map(|element| self.region.arrays[element.array].buffer);
                inst.defines().is_some_and(|var| var < first_var)
                    || buffer.filter(|buffer| !own.contains(buffer)).is_some_and(|buffer| {
                        buffer < first_buffer || self.region.buffers[buffer].storage != Storage::Local
                    })
            });
        Ok((code, value, has_effects))
    }

    pub(super) fn assertion(&mut self, condition: &Expr) -> Result<()> {
        // `debug_assert!` may never evaluate it.
        let (code, holds, false) = self.with_effects(|this| this.number_of(condition))? else {
            return self.unsupported("an assertion with side effects");
        };
        self.code.extend(code);
        self.check(&holds.ok_or(Stop::Diverged)?, CheckKind::Assertion);
        Ok(())
    }
}

/// Turns jumps to the end of `code` into branches where it can, so that loops after an `if … { continue }` are
/// still seen to run for a known set of iterations.
fn remove_jumps(code: &mut Vec<Inst>, label: LabelId) {
    fn always_jumps(code: &[Inst], label: LabelId) -> bool {
        match code.last() {
            Some(Inst::Break(target)) => *target == label,
            Some(Inst::If { then, otherwise, .. }) => always_jumps(then, label) && always_jumps(otherwise, label),
            _ => false,
        }
    }
    let splits =
        |inst: &Inst| matches!(inst, Inst::If { .. }) && inst.bodies().iter().any(|arm| always_jumps(arm, label));
    if let Some(at) = code.iter().position(splits) {
        let mut rest = code.split_off(at + 1);
        for arm in code[at].bodies_mut() {
            if !always_jumps(arm, label) {
                arm.append(&mut rest);
            }
            remove_jumps(arm, label);
        }
    } else if matches!(code.last(), Some(Inst::Break(target)) if *target == label) {
        code.pop();
    }
}
