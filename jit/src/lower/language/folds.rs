//! A `fold` that fills `Vec`s, as with `|mut lists, x| { lists.0.push(x); lists }`, is a loop that changes one variable.

use super::value::{Place, Value};
use super::{Lowerer, Result};
use crate::input::Pointer;
use crate::lower::library::iter::Iter;
use offload_descriptor::{Expr, ExprKind, Pattern};

impl Lowerer<'_> {
    /// `None` unless the state holds such a `Vec`, and the closure ends by handing back just what it was given.
    pub fn fold_as_loop(&mut self, iter: &Iter, start: &Value, function: &Value) -> Result<Option<Value>> {
        let Value::Closure(closure) = function else { return Ok(None) };
        let (closure, captured) = &**closure;
        let ([state, item], ExprKind::Block(statements, Some(tail))) = (&closure.parameters[..], &closure.body.kind)
        else {
            return Ok(None);
        };
        if !(self.may_fill_vectors(start) && hands_back(state, tail)) {
            return Ok(None);
        }
        let caller = std::mem::replace(&mut self.frame, captured.clone());
        let bound = self.bind_value(state, start.clone());
        let with_state = std::mem::replace(&mut self.frame, caller);
        bound?;
        let step = Expr { kind: ExprKind::Block(statements.clone(), None), span: closure.body.span };
        self.drive(iter, &mut |this, value| {
            this.in_frame(with_state.clone(), std::slice::from_ref(item), vec![value], &step).map(drop)
        })?;
        self.in_frame(with_state, &[], Vec::new(), tail).map(Some)
    }

    fn may_fill_vectors(&self, state: &Value) -> bool {
        match state {
            Value::Record(_, fields) => fields
                .iter()
                .any(|(_, own)| matches!(own, Value::Pointer(Pointer::Vec, _)) || self.may_fill_vectors(own)),
            other => self.is_new_vector(&Place::Fixed(other.clone())),
        }
    }
}

/// Whether `tail` puts together again what `state` took apart.
fn hands_back(state: &Pattern, tail: &Expr) -> bool {
    match (state, &tail.kind) {
        (Pattern::Typed(_, inner), _) => hands_back(inner, tail),
        (Pattern::Binding { local, by_reference: None, inner: None, .. }, ExprKind::Local(own)) => local == own,
        (Pattern::Fields(None, fields), ExprKind::Tuple(parts)) => {
            let is_in_place = |(at, ((name, field), part)): (usize, (&(String, Pattern), &Expr))| {
                *name == at.to_string() && hands_back(field, part)
            };
            fields.len() == parts.len() && fields.iter().zip(parts).enumerate().all(is_in_place)
        }
        _ => false,
    }
}
