//! The methods of rayon's that keep a state for each piece of the work.
//!
//! rayon may cut the work anywhere. So a fold here is one piece, and for the other methods each item is one.

use super::{Iter, Yield};
use crate::lower::language::value::{Adapted, Place, Value};
use crate::lower::language::{Lowerer, Result};
use std::rc::Rc;

impl Lowerer<'_> {
    /// `None` for any other method.
    pub(super) fn method_with_state(&mut self, iter: &Rc<Iter>, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let (true, [start, function]) = (iter.any(|part| matches!(part, Iter::Parallel(_))), args) else {
            return Ok(None);
        };
        let adapted =
            Adapted::WithState { start: start.clone(), is_made: name.ends_with("_init"), function: function.clone() };
        let adapted = Value::Adapted(adapted.into());
        match name {
            "fold" | "fold_with" => {
                let start = if name == "fold" { self.call(start, Vec::new())? } else { start.clone() };
                let only = Place::Fixed(Value::Array(vec![self.fold(iter, start, function)?]));
                Ok(Some(Iter::Parallel(Iter::Elements(only, Yield::Value).into()).into()))
            }
            "map_init" | "map_with" => Ok(Some(Iter::Map(iter.clone(), adapted).into())),
            "for_each_init" | "for_each_with" => self.consume(iter, "for_each", &[adapted], None),
            _ => Ok(None),
        }
    }

    pub fn call_adapted(&mut self, adapted: &Adapted, mut args: Vec<Value>) -> Result<Value> {
        match adapted {
            Adapted::Inspecting(function) => {
                let item = args.remove(0);
                self.call(function, vec![item.clone().borrowed()]).map(|_| item)
            }
            Adapted::WithState { start, is_made, function } => {
                let state =
                    if *is_made { self.call(start, Vec::new())? } else { self.cloned(Place::Fixed(start.clone()))? };
                args.insert(0, Value::reference(self.variable(state, "iter_state")?, true));
                self.call(function, args)
            }
        }
    }
}
