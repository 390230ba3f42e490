//! Patterns: whether one matches, and what it binds.

use super::emit::{integer, size, truth};
use super::value::{Number, Place, Value};
use super::variants::field_name;
use super::{Lowerer, Result, Stop};
use crate::input::{Kind, Pointer, Record, Type};
use crate::ir::{Op, Scalar};
use offload_descriptor::{Arm, Expr, ExprKind, LocalId, Pattern};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// How a plain name binds: `Some(mutable)` once the pattern has looked through a reference.
type Mode = Option<bool>;

impl Lowerer<'_> {
    pub(super) fn choose(&mut self, subject: &Expr, arms: &[Arm]) -> Result<Value> {
        let mut subject = self.place_for(subject, arms.iter().any(|arm| arm.pattern.borrows_mutably()))?;
        // Load a number or an enum once, not for each arm.
        let is_small = |ty: &Type| {
            ty.scalar().is_some()
                || matches!(ty, Type::Record(Record { kind: Kind::Enum(_), fields, .. }) if fields.len() == 1)
        };
        let borrows = |arm: &Arm| matches!(arm.pattern, Pattern::Binding { by_reference: Some(_), .. });
        if matches!(&subject, Place::Memory(memory) if is_small(&memory.ty)) && !arms.iter().any(borrows) {
            subject = Place::Fixed(self.read(&subject)?);
        }
        self.first_match(&subject, arms)
    }

    fn first_match(&mut self, subject: &Place, arms: &[Arm]) -> Result<Value> {
        let Some((arm, rest)) = arms.split_first() else { return self.panic() };
        // rustc has proved that some arm matches.
        let mut matches = if rest.is_empty() && arm.guard.is_none() {
            truth(true)
        } else {
            self.matches(&arm.pattern, subject.clone())?
        };
        if let Some(guard) = &arm.guard {
            matches = self.and_then(&matches, |this| {
                this.bind_pattern(&arm.pattern, subject.clone()).and_then(|()| this.guard(&arm.pattern, guard))
            })?;
        }
        let then =
            |this: &mut Self| this.bind_pattern(&arm.pattern, subject.clone()).and_then(|()| this.value(&arm.body));
        self.branch(&matches, then, |this| this.first_match(subject, rest))
    }

    /// Rust runs a guard once for each alternative that matches, which only a guard with effects can tell.
    fn guard(&mut self, pattern: &Pattern, guard: &Expr) -> Result<Number> {
        if !pattern.any(&|part| matches!(part, Pattern::Or(_))) {
            return self.number_of(guard);
        }
        if pattern
            .any(&|part| matches!(part, Pattern::Or(cases) if !bindings(part).is_empty() && !exclude_each_other(cases)))
        {
            return self.unsupported("a guard on alternatives that bind names and may both match");
        }
        let (code, holds, false) = self.with_effects(|this| this.number_of(guard))? else {
            return self.unsupported("a guard with side effects on a pattern with alternatives");
        };
        self.code.extend(code);
        holds.ok_or(Stop::Diverged)
    }

    /// Follows the references that a pattern other than a name looks through.
    fn peeled(&mut self, mut place: Place, mut mode: Mode) -> Result<(Place, Mode)> {
        while let Some((kind @ (Pointer::Shared | Pointer::Mutable), target)) = self.pointee(place.clone())? {
            (place, mode) = (target, Some(kind == Pointer::Mutable && mode != Some(false)));
        }
        Ok((self.settled(place)?, mode))
    }

    fn referent(&mut self, place: Place) -> Result<Place> {
        self.pointee(place)?.map_or_else(|| self.unsupported("this `&` pattern"), |(_, target)| Ok(target))
    }

    /// The places that the parts of a slice pattern stand for.
    fn slice_parts<'p>(&mut self, pattern: &'p Pattern, whole: &Place) -> Result<Vec<(&'p Pattern, Place)>> {
        let Pattern::Slice { before, rest, after } = pattern else { return Ok(Vec::new()) };
        let (length, mut parts) = (self.length(whole)?, Vec::new());
        for (at, part) in before.iter().enumerate() {
            parts.push((part, self.element(whole.clone(), &size(at as u64))?));
        }
        if let Some(rest) = rest {
            let (start, end) = (size(before.len() as u64), self.apply(Op::Sub, &length, &size(after.len() as u64)));
            let count = self.apply(Op::Sub, &end, &start);
            parts.push((rest, self.part(whole.clone(), &start, count)));
            for (at, part) in after.iter().enumerate() {
                let at = self.apply(Op::Add, &end, &size(at as u64));
                parts.push((part, self.element(whole.clone(), &at)?));
            }
        }
        Ok(parts)
    }

    /// The places that the parts of a tuple's, a struct's or a variant's pattern stand for.
    fn field_parts<'p>(&mut self, pattern: &'p Pattern, whole: &Place) -> Result<Vec<(&'p Pattern, Place)>> {
        let (Pattern::Fields(word, fields), Some(kind)) = (pattern, self.kind(whole)?) else {
            return self.unsupported("this pattern");
        };
        let mut parts = Vec::new();
        for (name, part) in fields.iter().filter(|(_, part)| !matches!(part, Pattern::Wildcard)) {
            parts
                .push((part, self.field(whole.clone(), &field_name(kind, word.as_deref().unwrap_or_default(), name))?));
        }
        Ok(parts)
    }

    fn matches(&mut self, pattern: &Pattern, place: Place) -> Result<Number> {
        let place = match pattern {
            Pattern::Wildcard | Pattern::Binding { inner: None, .. } => return Ok(truth(true)),
            Pattern::Binding { inner: Some(inner), .. } | Pattern::Typed(_, inner) => {
                return self.matches(inner, place);
            }
            Pattern::Reference(inner) => return self.referent(place).and_then(|target| self.matches(inner, target)),
            Pattern::Or(cases) => {
                return cases.iter().try_fold(truth(false), |any, case| {
                    self.matches(case, place.clone()).map(|matches| self.apply(Op::Or, &any, &matches))
                });
            }
            _ => self.peeled(place, None)?.0,
        };
        match pattern {
            Pattern::Fields(word, _) => {
                let is_there = match (self.kind(&place)?, word) {
                    (Some(Kind::Option | Kind::Result | Kind::Enum(_)), Some(word)) => self.is_variant(&place, word)?,
                    (Some(Kind::Tuple | Kind::Range { .. } | Kind::Wrapping), _) => truth(true),
                    (Some(Kind::Struct(nominal)), _) if self.input.nominals[nominal].is_complete => truth(true),
                    // It may be an enum with fields.
                    _ => return self.unsupported("matching on a type that does not derive `offload::Element`"),
                };
                self.and_then(&is_there, |this| {
                    this.field_parts(pattern, &place).and_then(|parts| this.all_match(parts))
                })
            }
            Pattern::Slice { before, rest, after } => {
                let (least, length) = (size((before.len() + after.len()) as u64), self.length(&place)?);
                let fits = self.test(if rest.is_some() { Op::Le } else { Op::Eq }, &least, &length);
                self.and_then(&fits, |this| this.slice_parts(pattern, &place).and_then(|parts| this.all_match(parts)))
            }
            Pattern::Variant(name) => self.is_variant(&place, name),
            Pattern::Equal(expected) => self.compare_with(&place, Op::Eq, expected, false),
            Pattern::Range { start, end, inclusive } => {
                let above =
                    start.as_ref().map_or(Ok(truth(true)), |start| self.compare_with(&place, Op::Le, start, true))?;
                let below = if *inclusive { Op::Le } else { Op::Lt };
                let below = end.as_ref().map_or(Ok(truth(true)), |end| self.compare_with(&place, below, end, false))?;
                Ok(self.apply(Op::And, &above, &below))
            }
            _ => Ok(truth(true)),
        }
    }

    fn all_match(&mut self, parts: Vec<(&Pattern, Place)>) -> Result<Number> {
        parts.into_iter().try_fold(truth(true), |all, (part, place)| {
            self.matches(part, place).map(|one| self.apply(Op::And, &all, &one))
        })
    }

    fn is_variant(&mut self, place: &Place, name: &str) -> Result<Number> {
        let expected = match self.kind(place)? {
            Some(Kind::Option) => ["None", "Some"].iter().position(|own| *own == name).map(|at| at as i128),
            Some(Kind::Result) => ["Err", "Ok"].iter().position(|own| *own == name).map(|at| at as i128),
            Some(Kind::Ordering) => {
                ["Less", "Equal", "Greater"].iter().position(|own| *own == name).map(|at| at as i128 - 1)
            }
            Some(Kind::Enum(nominal)) => {
                self.input.nominals[nominal].variants.iter().find(|own| own.name == name).map(|own| own.tag.into())
            }
            _ => None,
        };
        let Some(expected) = expected else {
            return self.unsupported(format!("the pattern `{name}`, unless its enum derives `offload::Element`"));
        };
        let tag = self.tag(place)?;
        Ok(match (tag.ty, expected) {
            (Scalar::Bool, 0) => self.not(&tag),
            (Scalar::Bool, _) => tag,
            _ => self.test(Op::Eq, &tag, &integer(tag.ty, expected)),
        })
    }

    /// `place op bound`, or if `swapped`, `bound op place`.
    fn compare_with(&mut self, place: &Place, op: Op, bound: &Expr, swapped: bool) -> Result<Number> {
        if self.kind(place)?.is_some() {
            // A constant in a pattern is compared field by field.
            return self.place(bound).and_then(|bound| self.equal_parts(place.clone(), bound));
        }
        let subject = self.read(place).and_then(|subject| self.number(subject))?;
        let bound = match &bound.kind {
            ExprKind::Literal(literal) => self.literal(literal, Some(subject.ty))?,
            _ => self.number_of(bound)?,
        };
        Ok(if swapped { self.test(op, &bound, &subject) } else { self.test(op, &subject, &bound) })
    }

    pub(super) fn bind_value(&mut self, pattern: &Pattern, value: Value) -> Result<()> {
        self.bind_pattern(pattern, Place::Fixed(value))
    }

    /// Binds the names of a pattern that matches.
    pub(super) fn bind_pattern(&mut self, pattern: &Pattern, place: Place) -> Result<()> {
        self.bind_in_mode(pattern, place, None)
    }

    fn bind_in_mode(&mut self, pattern: &Pattern, place: Place, mode: Mode) -> Result<()> {
        match pattern {
            Pattern::Binding { local, mutable, by_reference, inner } => {
                let value = match by_reference.or(mode.filter(|_| !mutable)) {
                    Some(mutable) => Value::reference(place.clone(), mutable),
                    None => self.read(&place).and_then(|value| self.with_own_state(value))?,
                };
                self.bind_local(*local, value, *mutable)?;
                inner.as_ref().map_or(Ok(()), |inner| self.bind_in_mode(inner, place, mode))
            }
            Pattern::Reference(inner) => self.referent(place).and_then(|target| self.bind_in_mode(inner, target, None)),
            Pattern::Typed(_, inner) if inner.any(&Pattern::binds_by_reference) || !self.may_hold_reference(&place) => {
                self.bind_in_mode(inner, place, mode)
            }
            Pattern::Typed(slot, inner) => {
                let value = self.read(&place).and_then(|value| self.coerced_to(value, *slot))?;
                self.bind_in_mode(inner, Place::Fixed(value), mode)
            }
            Pattern::Fields(..) => {
                let (place, mode) = self.peeled(place, mode)?;
                self.field_parts(pattern, &place)?
                    .into_iter()
                    .try_for_each(|(part, place)| self.bind_in_mode(part, place, mode))
            }
            Pattern::Or(cases) if !bindings(pattern).is_empty() => {
                let (locals, values) = (bindings(&cases[0]), self.bound_by_one(cases, &place, mode)?);
                let Value::Record(_, values) = values else { return self.unsupported("this pattern") };
                locals
                    .into_iter()
                    .zip(values)
                    .try_for_each(|((local, mutable), (_, value))| self.bind_local(local, value, mutable))
            }
            Pattern::Slice { .. } => {
                let (place, mode) = self.peeled(place, mode)?;
                self.slice_parts(pattern, &place)?
                    .into_iter()
                    .try_for_each(|(part, place)| self.bind_in_mode(part, place, mode))
            }
            _ => Ok(()),
        }
    }

    fn bind_local(&mut self, local: LocalId, value: Value, mutable: bool) -> Result<()> {
        let place = self.bind(value, &self.source().0.locals[local], mutable)?;
        self.note_binding(local, &place)?;
        self.frame.locals[local] = Some(place);
        Ok(())
    }

    /// A tuple of what the first alternative that matches binds.
    fn bound_by_one(&mut self, cases: &[Pattern], place: &Place, mode: Mode) -> Result<Value> {
        let Some((case, others)) = cases.split_first() else { return self.panic() };
        let is_it = if others.is_empty() { truth(true) } else { self.matches(case, place.clone())? };
        let bound = |this: &mut Self| {
            this.bind_in_mode(case, place.clone(), mode)?;
            let places: Vec<Place> =
                bindings(case).into_keys().filter_map(|local| this.frame.locals[local].clone()).collect();
            places.iter().map(|place| this.read(place)).collect::<Result<Vec<_>>>().map(Value::tuple)
        };
        self.branch(&is_it, bound, |this| this.bound_by_one(others, place, mode))
    }
}

/// The locals of a pattern in their own order, and whether each is mutable.
fn bindings(pattern: &Pattern) -> BTreeMap<LocalId, bool> {
    let found = RefCell::new(BTreeMap::new());
    pattern.any(&|part| {
        if let Pattern::Binding { local, mutable, .. } = part {
            found.borrow_mut().insert(*local, *mutable);
        }
        false
    });
    found.into_inner()
}

/// Whether each is another variant.
fn exclude_each_other(cases: &[Pattern]) -> bool {
    let words = cases.iter().filter_map(|case| if let Pattern::Fields(word, _) = case { word.as_ref() } else { None });
    words.collect::<BTreeSet<_>>().len() == cases.len()
}
