//! After the lowering has declined a region, finds what else it would decline.
//!
//! The survey is a second lowering whose code is thrown away. An expression that is declined has no value, and neither has
//! whatever needs that. The other parts of those expressions are still lowered, and so are the statements that follow.

use super::value::Value;
use super::{Lowerer, Nest, Result, Stop};
use crate::decline::{Cause, Decline};
use crate::input::{Callee, Slot};
use offload_descriptor::{Expr, ExprKind};
use std::collections::BTreeSet;

/// More would not be read.
const MOST_BLOCKERS: usize = 30;

#[derive(Default)]
pub(super) struct Survey {
    /// One for each cause.
    pub(super) blockers: Vec<Decline>,
    /// The expressions whose lowering has been begun.
    visited: BTreeSet<*const Expr>,
}

impl Survey {
    fn note(&mut self, decline: Decline) {
        if self.blockers.len() < MOST_BLOCKERS && self.blockers.iter().all(|other| other.cause != decline.cause) {
            self.blockers.push(decline);
        }
    }
}

impl Lowerer<'_> {
    #[cold]
    #[inline(never)]
    pub(super) fn surveying<T>(&mut self, expr: &Expr, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (span, exits) = (self.span, self.exits.len());
        self.survey.iter_mut().for_each(|survey| _ = survey.visited.insert(expr));
        match lower(self) {
            Err(Stop::Declined(decline)) if decline.cause.is_about_the_source() => self.note_blocker(decline),
            // The lowering relies on what earlier statements did, which may have been skipped.
            Err(Stop::Blocked | Stop::Declined(Decline { cause: Cause::Bug(_), .. })) => {}
            outcome => return outcome,
        }
        self.span = span;
        self.exits.truncate(exits);
        self.survey_parts(expr).and(Err(Stop::Blocked))
    }

    fn note_blocker(&mut self, decline: Decline) {
        if let Some(survey) = &mut self.survey {
            survey.note(decline);
        }
    }

    fn has_visited(&self, expr: &Expr) -> bool {
        self.survey.as_ref().is_none_or(|survey| survey.visited.contains(&std::ptr::from_ref(expr)))
    }

    /// Lowers what the blocked expression has not come to.
    fn survey_parts(&mut self, expr: &Expr) -> Result<()> {
        // A function that is not known is a blocker whatever its arguments are.
        if let ExprKind::Call { callee, .. } = &expr.kind
            && let ExprKind::Function(slot, variable) = callee.kind
            && let Ok(Value::Function(Callee::Unknown(path))) = self.function(slot, variable)
            && matches!(self.slot(slot), Slot::Callee(Callee::Unknown(_)))
            && let Err(Stop::Declined(decline)) = self.unknown_callee::<()>(&path)
        {
            self.note_blocker(decline);
        }
        for part in expr.parts() {
            match &part.kind {
                ExprKind::Closure(_) => self.survey_parts(part)?,
                ExprKind::Discard => {}
                // The closures of an iterator's adaptors do not run until a later method consumes it.
                ExprKind::Method(_) if self.has_visited(part) => self.survey_parts(part)?,
                _ if self.has_visited(part) => {}
                _ => match self.nested(Nest::Conditional, |this| this.place(part)) {
                    Ok(_) | Err(Stop::Blocked) => {}
                    Err(stop) => return Err(stop),
                },
            }
        }
        Ok(())
    }
}
