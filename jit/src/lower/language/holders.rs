//! Variables that own or point to a container, and what `swap` does to them.
//!
//! A swap only renames. A loop whose body permutes names is unrolled until they come round again, so that every
//! access still names one buffer; the commit then permutes the owners. Where names cannot be followed, as under an
//! `if`, the elements are exchanged instead.

use super::emit::{integer, size};
use super::loops::{Body, Range};
use super::stacks::{Binding, Stack};
use super::value::{Number, Place, Value};
use super::vectors::Growth;
use super::{Lowerer, Nest, Result};
use crate::capture::{Owner, Path, View};
use crate::input::{Pointer, Type};
use crate::ir::{CheckKind, Inst, Op, Scalar};
use offload_descriptor::{IndexVec, ids};

ids! {
    /// A variable that owns or points to a container.
    HolderId,
}

/// The most turns after which a loop's swaps must come round.
const MAX_PERIOD: usize = 6;

#[derive(Clone, Debug)]
pub struct Holder {
    pub held: Held,
    /// Where it is, if outside the region.
    pub path: Option<Path>,
    /// The constructs around its declaration.
    pub depth: usize,
    pub growth: Option<Growth>,
    /// The variable that it is, if that holds a `Vec`.
    pub binding: Option<Binding>,
    /// That variable is bound in a loop, and so may become a stack.
    pub is_scratch: bool,
    pub stack: Option<Stack>,
    pub is_used: bool,
    is_moved: bool,
    pub is_swapped: bool,
}

/// What a swap moves.
#[derive(Clone, Debug)]
pub struct Held {
    pub content: Place,
    /// The holder that had it at the start of the innermost loop being examined.
    token: HolderId,
    /// The holder that had it first, as a `u32`.
    first_owner: Number,
    /// The same for all contents that a chain of swaps joins.
    group: HolderId,
}

/// For each holder that a loop's body changes, the holder whose content it ends up with.
pub struct Rotation {
    sources: Vec<(HolderId, HolderId)>,
    period: usize,
}

impl<'a> Lowerer<'a> {
    pub(super) fn new_holder(&mut self, content: Place, path: Option<Path>) -> Place {
        let (token, depth) = (self.holders.next_idx(), if path.is_some() { 0 } else { self.nest.len() });
        let held = Held { content, token, first_owner: integer(Scalar::U32, token.raw().into()), group: token };
        let holder = Holder {
            held,
            path,
            depth,
            growth: None,
            binding: None,
            is_scratch: false,
            stack: None,
            is_used: false,
            is_moved: false,
            is_swapped: false,
        };
        Place::Holder(self.holders.push(holder))
    }

    pub(super) fn content(&mut self, holder: HolderId) -> Result<Place> {
        self.holders[holder].is_used = true;
        if let Some(stack) = self.holders[holder].stack.clone() {
            return Ok(self.stacked(stack));
        }
        match self.holders[holder].growth.clone() {
            Some(growth) => self.grown(holder, &growth),
            None => Ok(self.holders[holder].held.content.clone()),
        }
    }

    pub(super) fn move_out(&mut self, holder: HolderId) -> Result<Place> {
        self.holders[holder].is_moved = true;
        self.content(holder)
    }

    pub(super) fn assign_holder(&mut self, holder: HolderId, value: Value) -> Result<()> {
        if let Some(stack) = self.holders[holder].stack.clone() {
            if self.holders[holder].is_moved {
                return self.unsupported("refilling a variable after a move");
            }
            return self.refill(stack, value);
        }
        let content = self.content(holder)?;
        let Holder { path, depth, is_moved, growth, .. } = &self.holders[holder];
        if path.is_none() && *depth == self.nest.len() && growth.is_none() {
            if let Place::Fixed(before) = &content {
                self.require_alike([before, &value])?;
            }
            self.holders[holder].held.content = Place::Fixed(value);
            return Ok(());
        }
        if *is_moved || !self.owns_elements(&content) {
            return self.unsupported("changing what a reference points to, or refilling a variable after a move");
        }
        self.overwrite_container(&content, value)
    }

    fn owns_elements(&self, content: &Place) -> bool {
        match content {
            Place::Fixed(Value::Pointer(kind, _)) => matches!(kind, Pointer::Vec | Pointer::Box | Pointer::Resident),
            Place::Fixed(Value::Stored(grid)) => self.owns_elements(grid),
            Place::Grid(grid, _) => grid.owns_elements,
            Place::Either(_, both) => self.owns_elements(&both[0]),
            _ => false,
        }
    }

    pub fn swap(&mut self, first: Place, second: Place) -> Result<()> {
        if let (&Place::Holder(a), &Place::Holder(b)) = (&first, &second) {
            let [depth, other_depth] = [a, b].map(|holder| self.holders[holder].depth);
            let are_alike = depth == other_depth && self.holders[a].path.is_some() == self.holders[b].path.is_some();
            let is_growing = [a, b]
                .iter()
                .any(|&holder| self.holders[holder].growth.is_some() || self.holders[holder].stack.is_some());
            if are_alike && !is_growing && self.nest[depth..].iter().all(|nest| matches!(nest, Nest::Counted(..))) {
                self.repointings += 1;
                self.rename(a, b);
                return Ok(());
            }
        }
        self.exchange(first, second)
    }

    fn rename(&mut self, a: HolderId, b: HolderId) {
        let [kept, merged] = [a, b].map(|holder| self.holders[holder].held.group);
        for holder in self.holders.iter_mut().filter(|holder| holder.held.group == merged) {
            holder.held.group = kept;
        }
        let held = self.holders[a].held.clone();
        self.holders[a].held = std::mem::replace(&mut self.holders[b].held, held);
        for holder in [a, b] {
            (self.holders[holder].is_swapped, self.holders[holder].is_used) = (true, true);
        }
    }

    /// Swaps two values, or the elements of two containers, which must then be of one length.
    fn exchange(&mut self, first: Place, second: Place) -> Result<()> {
        let is_container = matches!(first, Place::Holder(_) | Place::Fixed(_) | Place::Grid(..));
        let content = if is_container { self.settled(first.clone())? } else { first.clone() };
        if !self.owns_elements(&content) {
            if is_container {
                return self.unsupported("swapping references or structs with `Vec`s, other than in a plain time loop");
            }
            let (a, b) = (self.read(&first)?, self.read(&second)?);
            return self.assign(&first, b).and_then(|()| self.assign(&second, a));
        }
        if matches!(first, Place::Holder(_)) {
            self.check_same_order(&first, &second)?;
        }
        self.for_each_pair(first, second, CheckKind::Assumption, &mut Self::exchange)
    }

    /// How the loop just lowered permuted the holders, if it did.
    pub(super) fn rotation(&self, before: &IndexVec<HolderId, Holder>) -> Result<Option<Rotation>> {
        let source = |holder: HolderId| before.position(|old| old.held.token == self.holders[holder].held.token);
        let sources: Vec<_> = before
            .indices()
            .filter_map(|holder| Some((holder, source(holder).filter(|&from| from != holder)?)))
            .collect();
        let comes_round = |turns: usize| {
            sources.iter().all(|&(holder, _)| (0..turns).try_fold(holder, |at, _| source(at)) == Some(holder))
        };
        match (1..=MAX_PERIOD).find(|&turns| comes_round(turns)) {
            _ if sources.is_empty() => Ok(None),
            Some(period) => Ok(Some(Rotation { sources, period })),
            None => self.unsupported(format!("swaps that take more than {MAX_PERIOD} steps to come round")),
        }
    }

    /// Lowers a loop once for each turn of its rotation.
    pub(super) fn rotating_loop(&mut self, range: &Range, rotation: &Rotation, body: Body<'_, 'a>) -> Result<()> {
        let (count, period) = (self.range_length(range), size(rotation.period as u64));
        let rounds =
            Range { start: size(0), end: self.quotient_up(&count, &period), inclusive: false, reversed: false };
        let repeat = self.lowered_loop(&rounds, &mut |this, round| {
            let first = this.apply(Op::Mul, round, &period);
            for turn in 0..rotation.period {
                let at = this.apply(Op::Add, &first, &size(turn as u64));
                let (then, _) = this.apart(|this| {
                    let item = this.range_item(range, &count, &at);
                    let (code, _) =
                        this.nested(Nest::Counted(range.clone(), item.clone()), |this| body(this, &item))?;
                    this.code.extend(code);
                    Ok(())
                })?;
                let condition = this.test(Op::Lt, &at, &count).operand;
                this.code.push(Inst::If { condition, then, otherwise: Vec::new() });
            }
            Ok(())
        })?;
        self.code.push(repeat);
        let residue = self.apply(Op::Rem, &count, &period);
        self.settle_rotation(rotation, &residue)
    }

    /// Accounts for the turns after the last whole round.
    fn settle_rotation(&mut self, rotation: &Rotation, residue: &Number) -> Result<()> {
        let members = || rotation.sources.iter().map(|&(holder, _)| holder);
        let source =
            |holder| rotation.sources.iter().find(|&&(member, _)| member == holder).map_or(holder, |&(_, from)| from);
        let start = self.holders.clone();
        let is_outermost = members().all(|holder| start[holder].depth == self.nest.len());
        for turns in 1..rotation.period {
            let stops_here = self.test(Op::Eq, residue, &size(turns as u64));
            let after = |holder| (0..turns).fold(holder, |at, _| source(at));
            match stops_here.as_constant() {
                Some(0) => {}
                Some(_) => members().for_each(|holder| self.holders[holder].held = start[after(holder)].held.clone()),
                None if is_outermost => {
                    for holder in members() {
                        let (chosen, held) = (&start[after(holder)].held, self.holders[holder].held.clone());
                        let first_owner = self.select(&stops_here, &chosen.first_owner, &held.first_owner);
                        let content = Place::either(&stops_here, chosen.content.clone(), held.content);
                        self.holders[holder].held = Held { content, first_owner, ..held };
                    }
                }
                // An enclosing loop needs the names back where they were.
                None => self.when(&stops_here, |this| {
                    let mut holding: Vec<(HolderId, HolderId)> = members().map(|holder| (holder, holder)).collect();
                    for at in 0..holding.len() {
                        let wanted = after(holding[at].0);
                        if let Some(other) = (at + 1..holding.len()).find(|&other| holding[other].1 == wanted) {
                            this.exchange(Place::Holder(holding[at].0), Place::Holder(holding[other].0))?;
                            (holding[at].1, holding[other].1) = (wanted, holding[at].1);
                        }
                    }
                    Ok(())
                })?,
            }
        }
        Ok(())
    }

    /// Whether `inner` may be a part of `outer`.
    fn lies_in(&self, inner: &Path, outer: &Path) -> bool {
        let wholes = self.input.region.code.outers.get(inner.root).map_or(&[][..], |root| &root.within);
        (inner.root == outer.root && inner.steps.starts_with(&outer.steps))
            || wholes.iter().any(|(whole, _)| *whole == outer.root && !self.is_container(outer))
    }

    /// Whether the holder at this path has no fields.
    fn is_container(&self, path: &Path) -> bool {
        self.holders.iter().any(|holder| holder.path.as_ref() == Some(path) && self.owns_elements(&holder.held.content))
    }

    /// Tells the commit where each swapped value of the caller's has gone.
    pub(super) fn finish_owners(&mut self) -> Result<()> {
        let swapped = self.holders.iter_enumerated().filter(|(_, holder)| holder.is_swapped);
        let (ids, paths): (Vec<HolderId>, Vec<Path>) =
            swapped.filter_map(|(id, holder)| Some((id, holder.path.clone()?))).unzip();
        let Some(first) = paths.first() else { return Ok(()) };
        if paths.iter().any(|outer| paths.iter().any(|inner| inner != outer && self.lies_in(inner, outer))) {
            return self.unsupported("swapping both a value and a part of it");
        }
        let owner =
            |(&id, path): (&HolderId, &Path)| Owner { path: path.clone(), group: self.holders[id].held.group.index() };
        let view = View::Owners(ids.iter().zip(&paths).map(owner).collect());
        let owners = self.captured(
            "the swapped values",
            first,
            view,
            &Type::Array(Type::Scalar(Scalar::U8).into(), ids.len() as u64),
            &[],
        );
        let mut sources = Vec::new();
        for &holder in &ids {
            let (owner, mut source) = (self.holders[holder].held.first_owner.clone(), integer(Scalar::U8, 0));
            for (at, id) in ids.iter().enumerate().skip(1) {
                let is_it = self.test(Op::Eq, &owner, &integer(Scalar::U32, id.raw().into()));
                source = self.select(&is_it, &integer(Scalar::U8, at as i128), &source);
            }
            sources.push(source.into());
        }
        self.store(&owners, Value::Array(sources))
    }
}
