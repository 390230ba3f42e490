//! One isl context for each compile, with limits on its work.
//!
//! Sets and maps are made from text. Every [`Symbol`] in the text but a counter is a parameter.

mod ast;
mod code;
mod shim;

pub use crate::text::list;
pub use code::Code;
pub use isl_rs::{DimType, Set, UnionMap, UnionSet};

use crate::decline::{Cause, Decline, Result};
use crate::interrupt::Interrupt;
use crate::program::Symbol;
use isl_rs::{Context, LibISLError, MultiUnionPwAff, Options, Val};
use shim::Interruptible;
use std::collections::BTreeSet;

/// Must outlive every object made from it.
pub struct Isl {
    context: Interruptible,
}

impl From<LibISLError> for Decline {
    #[track_caller]
    fn from(error: LibISLError) -> Self {
        Self::bug(format!("isl failed with {error} at {}", std::panic::Location::caller()))
    }
}

impl Isl {
    pub fn new(interrupt: &Interrupt) -> Result<Self> {
        let context = Interruptible::new(interrupt);
        const CONTINUE_SILENTLY: i32 = 1;
        Options::set_on_error(&context, CONTINUE_SILENTLY)?;
        Options::set_schedule_outer_coincidence(&context, 1)?;
        Options::set_schedule_maximize_coincidence(&context, 1)?;
        Options::set_schedule_maximize_band_depth(&context, 1)?;
        Options::set_schedule_whole_component(&context, 0)?;
        Ok(Self { context })
    }

    /// Runs `work`, and gives up after that many of isl's operations. The count does not depend on the machine.
    pub fn limited<T>(&self, operations: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.context.interrupt.check()?;
        self.context.reset_operations();
        self.context.set_max_operations(operations);
        let result = work();
        // The limit shows as all kinds of error, so ask whether anything still works.
        self.context.reset_error();
        let exhausted = Val::zero(&self.context).is_err();
        self.context.reset_error();
        self.context.set_max_operations(0);
        if exhausted { Err(Cause::TooComplex.into()) } else { result }
    }

    /// `{ body }`.
    pub fn set(&self, body: &str) -> Result<Set> {
        self.read(Set::read_from_str, &format!("{{ {body} }}"))
    }

    pub fn union_set(&self, body: &str) -> Result<UnionSet> {
        self.read(UnionSet::read_from_str, &format!("{{ {body} }}"))
    }

    pub fn map(&self, body: &str) -> Result<UnionMap> {
        self.read(UnionMap::read_from_str, &format!("{{ {body} }}"))
    }

    /// One function for each of `bodies`.
    pub fn functions(&self, bodies: &[String]) -> Result<MultiUnionPwAff> {
        let list = bodies.iter().map(|body| format!("{{ {body} }}")).collect::<Vec<_>>().join(", ");
        self.read(MultiUnionPwAff::read_from_str, &format!("[{list}]"))
    }

    fn read<T>(&self, parse: fn(&Context, &str) -> Result<T, LibISLError>, object: &str) -> Result<T> {
        let words = object.split(|letter: char| !letter.is_ascii_alphanumeric());
        let params: BTreeSet<Symbol> =
            words.filter_map(Symbol::named).filter(|symbol| !matches!(symbol, Symbol::Counter(_))).collect();
        let text = if params.is_empty() { object.into() } else { format!("[{}] -> {object}", list(params)) };
        parse(&self.context, &text).map_err(|error| Decline::bug(format!("isl failed with {error} in {text}")))
    }

    pub fn union(&self, maps: impl IntoIterator<Item = Result<UnionMap>>) -> Result<UnionMap> {
        maps.into_iter().try_fold(UnionMap::empty_ctx(&self.context)?, |all, map| Ok(all.union(map?)?))
    }
}

/// The parts of a set, one for each tuple name.
pub fn parts(union: &UnionSet) -> Result<Vec<Set>> {
    let sets = union.get_set_list()?;
    Ok((0..sets.size()?).map(|at| sets.get_at(at)).collect::<Result<_, _>>()?)
}

/// The number in a tuple name such as `S3`.
pub fn number_in(name: &str) -> Result<usize> {
    name.get(1..)
        .and_then(|digits| digits.parse().ok())
        .ok_or_else(|| Decline::bug(format!("isl named a tuple {name}")))
}

pub fn integer(value: Val) -> Result<i128> {
    let small = value.get_num_si()?;
    if value.cmp_si(small)? == 0 { Ok(small.into()) } else { Err(Cause::TooComplex.into()) }
}

/// Projects out the parameters that pass `test`.
pub fn without_params(mut set: Set, test: impl Fn(Symbol) -> bool) -> Result<Set> {
    for at in (0..set.dim(DimType::Param)? as u32).rev() {
        if Symbol::named(set.get_dim_name(DimType::Param, at)?).is_some_and(&test) {
            set = set.project_out(DimType::Param, at, 1)?;
        }
    }
    Ok(set)
}
