//! Loops over several of ndarray's arrays at once: `Zip`, the operators, and `map` with its kin.
//!
//! ndarray visits elements in whichever order suits their memory. These loops go by subscripts, so where the order could
//! show, they check that it is the same.

use crate::capture::View;
use crate::input::{Builtin, Flavour, Grid, Kind, Pointer, Type};
use crate::ir::{BufferId, CheckKind, Op, Scalar};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::memory::Memory;
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result};
use crate::lower::library::iter::{Iter, Labels, Yield};
use offload_descriptor::BinaryOp;

/// What gives one item for each position of a loop.
enum Producer {
    Indices,
    Cells {
        grid: Place,
        mutable: bool,
    },
    /// The views along a grid's first axis.
    Rows(Place),
    Panes(Place, Vec<Number>),
    /// An operand that is no array.
    Constant(Value),
}

type Visit<'b, This> = &'b mut dyn FnMut(&mut This, Vec<Value>) -> Result<Value>;
type Update<'b, This> = &'b mut dyn FnMut(&mut This, Place, Value) -> Result<()>;

impl Lowerer<'_> {
    /// Whether the value is an ndarray, or refers to one.
    pub fn is_array(&mut self, value: &Value) -> Result<bool> {
        if !matches!(value, Value::Pointer(..) | Value::Stored(_)) {
            return Ok(false);
        }
        let place = self.dereferenced(Place::Fixed(value.clone()))?;
        Ok(self.as_grid(&place).is_some_and(|grid| grid.flavour == Flavour::Ndarray))
    }

    fn producer(&mut self, value: &Value) -> Result<Producer> {
        let (mutable, place) =
            (!matches!(value, Value::Pointer(Pointer::Shared, _)), self.dereferenced(Place::Fixed(value.clone()))?);
        Ok(match value {
            Value::Record(Kind::Tuple, none) if none.is_empty() => Producer::Indices,
            Value::Iter(iter) => match &**iter {
                Iter::Elements(grid, Yield::View) => Producer::Rows(grid.clone()),
                Iter::Panes(grid, sizes) => Producer::Panes(grid.clone(), sizes.clone()),
                _ => return self.unsupported("this producer in a `Zip`"),
            },
            _ if self.is_array(value)? || self.is_sequence(&place) => Producer::Cells { grid: place, mutable },
            _ => return self.unsupported("this producer in a `Zip`"),
        })
    }

    /// How many panes fit along each axis.
    pub fn pane_counts(&mut self, grid: &Place, sizes: &[Number]) -> Result<Vec<Number>> {
        let extents = self.grid_extents(grid)?;
        let count = |(extent, own): (&Number, &Number)| {
            let overlap = self.apply(Op::Sub, own, &size(1));
            self.excess(extent, &overlap)
        };
        Ok(extents.iter().zip(sizes).map(count).collect())
    }

    fn shape_of(&mut self, producer: &Producer) -> Result<Vec<Number>> {
        match producer {
            Producer::Cells { grid, .. } if self.as_grid(grid).is_some() => self.grid_extents(grid),
            Producer::Cells { grid, .. } | Producer::Rows(grid) => Ok(vec![self.length(grid)?]),
            Producer::Panes(grid, sizes) => self.pane_counts(grid, sizes),
            Producer::Indices | Producer::Constant(_) => Ok(Vec::new()),
        }
    }

    fn produce(&mut self, producer: &Producer, index: &[Number]) -> Result<Value> {
        let index = &index[index.len()
            - if matches!(producer, Producer::Indices) { index.len() } else { self.shape_of(producer)?.len() }..];
        match (producer, index) {
            (Producer::Indices, [at]) => Ok(at.clone().into()),
            (Producer::Indices, _) => Ok(Value::tuple(index.iter().cloned().map(Value::Number))),
            (Producer::Cells { grid, mutable }, _) => self.cell(grid, index, Labels::None, *mutable),
            (Producer::Rows(grid), _) => self.element(grid.clone(), &index[0]).map(Self::view),
            (Producer::Panes(grid, sizes), _) => self.pane(grid, index, sizes),
            (Producer::Constant(value), _) => Ok(value.clone()),
        }
    }

    /// The shape of the producer with the most axes. The others must match its last ones, and so be broadcast only whole.
    fn common_shape(&mut self, producers: &[Producer]) -> Result<Vec<Number>> {
        let shapes: Vec<Vec<Number>> =
            producers.iter().map(|producer| self.shape_of(producer)).collect::<Result<_>>()?;
        let shape = shapes.iter().rev().max_by_key(|shape| shape.len()).cloned().unwrap_or_default();
        for (own, wanted) in
            shapes.iter().flat_map(|own| own.iter().rev().zip(shape.iter().rev())).filter(|(own, wanted)| own != wanted)
        {
            self.check_that(own, Op::Eq, wanted, CheckKind::Assumption);
        }
        Ok(shape)
    }

    fn are_in_row_order(&mut self, producers: &[Producer]) -> Result<Number> {
        producers.iter().try_fold(truth(true), |all, producer| match producer {
            Producer::Cells { grid, .. } | Producer::Panes(grid, _) if self.as_grid(grid).is_some() => {
                self.is_in_row_order(grid).map(|own| self.apply(Op::And, &all, &own))
            }
            _ => Ok(all),
        })
    }

    /// Visits each position. If `collects`, gives an array of the results. `is_zip`: one axis is always walked forwards.
    fn lockstep(
        &mut self,
        producers: &[Producer],
        is_zip: bool,
        collects: bool,
        visit: Visit<'_, Self>,
    ) -> Result<Value> {
        let shape = self.common_shape(producers)?;
        let own: Vec<BufferId> = producers.iter().filter_map(written_buffer).collect();
        let mut element = |this: &mut Self, index: &[Number]| {
            let items = producers.iter().map(|producer| this.produce(producer, index)).collect::<Result<_>>()?;
            visit(this, items)
        };
        let (code, memory, order_shows) = self.with_effects_besides(&own, |this| match collects {
            true => this.tabulated(&shape, &mut element).map(Some),
            false => this.for_each_index(&shape, &[], &mut |this, index| element(this, index).map(drop)).map(|()| None),
        })?;
        let is_forwards = is_zip && shape.len() == 1;
        let in_order =
            if is_forwards || !(order_shows || collects) { truth(true) } else { self.are_in_row_order(producers)? };
        if order_shows {
            self.check(&in_order, CheckKind::Assumption);
        }
        self.append(code);
        Ok(memory.flatten().map_or(Value::UNIT, |memory| self.owned_array(memory, &in_order)))
    }

    pub(super) fn owned_array(&mut self, mut memory: Memory, is_row_major: &Number) -> Value {
        memory.order = Some(self.select(is_row_major, &size(View::ROW_MAJOR), &size(View::SCATTERED)));
        let grid = Grid { flavour: Flavour::Ndarray, rank: self.extents(&memory).len(), owns_elements: true };
        Value::Stored(Place::Grid(grid, memory).into())
    }

    /// A new buffer of this shape, with what `element` gives for each position.
    pub(super) fn tabulated(
        &mut self,
        shape: &[Number],
        element: &mut dyn FnMut(&mut Self, &[Number]) -> Result<Value>,
    ) -> Result<Memory> {
        if shape.is_empty() || !shape.iter().all(|extent| self.is_invariant(extent)) {
            return self.unsupported("an array whose shape is not known before the region");
        }
        let (extents, mut table) =
            (shape.iter().map(|extent| self.capacity(extent)).collect::<Result<Vec<_>>>()?, None);
        self.for_each_index(&extents, &[], &mut |this, index| {
            let value = element(this, index)?;
            let memory: &Memory = match &table {
                Some(memory) => memory,
                None => table.insert(this.allocate_table(&value, &extents)?),
            };
            this.store(&index.iter().fold(memory.clone(), |row, at| this.element_in(row, at)), value)
        })?;
        table.map_or_else(|| self.unsupported("an array whose elements all panic"), Ok)
    }

    fn operands(&mut self, operands: &[Value]) -> Result<Vec<Producer>> {
        let producer = |operand: &Value| {
            if self.is_array(operand)? { self.producer(operand) } else { Ok(Producer::Constant(operand.clone())) }
        };
        operands.iter().map(producer).collect()
    }

    /// The values that the items of [`Producer::Cells`] refer to.
    fn by_value(&mut self, producers: &[Producer], items: Vec<Value>) -> Result<Vec<Value>> {
        let value = |(producer, item): (&Producer, Value)| match (producer, item) {
            (Producer::Cells { .. }, Value::Pointer(_, cell)) => self.read(&cell),
            (_, item) => Ok(item),
        };
        producers.iter().zip(items).map(value).collect()
    }

    /// An array of what `operation` makes of the operands' elements.
    pub fn elementwise(&mut self, operands: &[Value], operation: Visit<'_, Self>) -> Result<Value> {
        let producers = self.operands(operands)?;
        self.lockstep(&producers, false, true, &mut |this, items| {
            this.by_value(&producers, items).and_then(|items| operation(this, items))
        })
    }

    /// Gives `update` each element of an array, and the operand's value there.
    pub fn update_each(&mut self, target: Place, operand: Value, update: Update<'_, Self>) -> Result<()> {
        let producers = self.operands(&[Value::reference(target, true), operand])?;
        if self.shape_of(&producers[1])?.len() > self.shape_of(&producers[0])?.len() {
            return self.panic();
        }
        let mut visit = |this: &mut Self, mut items: Vec<Value>| {
            let value = this.by_value(&producers[1..], items.split_off(1))?.remove(0);
            let Value::Pointer(_, cell) = items.remove(0) else { return this.unsupported("this operator") };
            update(this, *cell, value).map(|()| Value::UNIT)
        };
        self.lockstep(&producers, false, false, &mut visit).map(drop)
    }

    fn folded(&mut self, producers: &[Producer], is_zip: bool, start: &Value, function: &Value) -> Result<Value> {
        let state = self.place_like(start, "iter_state")?;
        self.assign(&state, start.clone())?;
        self.lockstep(producers, is_zip, false, &mut |this, items| {
            let args = [this.read(&state)?].into_iter().chain(items).collect();
            this.call(function, args).and_then(|after| this.assign(&state, after)).map(|()| Value::UNIT)
        })?;
        self.read(&state)
    }

    /// A method of `Zip`, or `None`.
    pub fn lockstep_method(&mut self, zip: Value, name: &str, args: Vec<Value>) -> Result<Option<Value>> {
        let Value::Record(_, parts) = zip else { return Ok(None) };
        let parts = parts.into_iter().map(|(_, part)| part);
        if name == "and" {
            return Ok(Some(Value::numbered(Kind::Lockstep, parts.chain(args))));
        }
        let producers: Vec<Producer> = parts.map(|part| self.producer(&part)).collect::<Result<_>>()?;
        Ok(Some(match (name.trim_start_matches("par_"), &args[..]) {
            (name @ ("for_each" | "map_collect"), [function]) => {
                self.lockstep(&producers, true, name == "map_collect", &mut |this, items| this.call(function, items))?
            }
            ("fold", [start, function]) => self.folded(&producers, true, start, function)?,
            _ => return Ok(None),
        }))
    }

    /// A method of an array that calls a function for each element, or `None`.
    pub(super) fn visiting_method(&mut self, base: Place, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let own = |mutable| [Producer::Cells { grid: base.clone(), mutable }];
        let copy_and_call = |this: &mut Self, function, item: &Value| {
            this.copied(item.clone()).and_then(|item| this.call(function, vec![item]))
        };
        Ok(Some(match (name.trim_start_matches("par_"), args) {
            ("map" | "for_each", [function]) => {
                self.lockstep(&own(false), false, name == "map", &mut |this, items| this.call(function, items))?
            }
            ("mapv", [function]) => {
                self.lockstep(&own(false), false, true, &mut |this, items| copy_and_call(this, function, &items[0]))?
            }
            ("map_inplace", [function]) => {
                self.lockstep(&own(true), false, false, &mut |this, items| this.call(function, items))?
            }
            ("mapv_inplace", [function]) => self.lockstep(&own(true), false, false, &mut |this, items| {
                let (value, cell) =
                    (copy_and_call(this, function, &items[0])?, this.dereferenced(Place::Fixed(items[0].clone()))?);
                this.assign(&cell, value).map(|()| Value::UNIT)
            })?,
            ("fold", [start, function]) => self.folded(&own(false), false, start, function)?,
            ("zip_mut_with", [other, function]) => {
                let mut call = |this: &mut Self, cell, item: Value| {
                    this.call(function, vec![Value::reference(cell, true), item.borrowed()]).map(drop)
                };
                self.update_each(base, other.clone(), &mut call).map(|()| Value::UNIT)?
            }
            ("scaled_add", [factor, other]) => {
                let mut add = |this: &mut Self, cell, item| {
                    let term = this.arithmetic(Op::Mul, "mul", factor.clone(), item)?;
                    this.compound_assignment(cell, BinaryOp::Add, term)
                };
                self.update_each(base, other.clone(), &mut add).map(|()| Value::UNIT)?
            }
            _ => return Ok(None),
        }))
    }

    /// `ImageBuffer::from_fn`.
    pub fn new_image(&mut self, height_and_width: [&Value; 2], function: &Value) -> Result<Value> {
        let extent = |own: &Value| self.number(own.clone()).map(|own| self.cast(&own, Scalar::U64));
        let shape: Vec<Number> = height_and_width.into_iter().map(extent).collect::<Result<_>>()?;
        let pixels = self.tabulated(&shape, &mut |this, index| {
            let position = index.iter().rev().map(|at| this.convert(at, Scalar::U32).into()).collect();
            this.call(function, position)
        })?;
        Ok(Value::Stored(Place::Grid(Grid { flavour: Flavour::Image, rank: 2, owns_elements: true }, pixels).into()))
    }

    /// `zeros`, `ones`, `from_elem` and `from_shape_fn`.
    pub fn new_array(&mut self, how: Builtin, args: &[Value], result: Option<&Type>) -> Result<Option<Value>> {
        let rank = match args.first() {
            Some(Value::Number(_)) => 1,
            Some(Value::Record(Kind::Tuple, parts)) => parts.len(),
            Some(Value::Array(parts)) => parts.len(),
            _ => return Ok(None),
        };
        let shape = self.subscripts(Grid { flavour: Flavour::Ndarray, rank, owns_elements: true }, args[0].clone())?;
        let name = result.map_or("", |ty| self.name_of(ty));
        let element = name.split_once("OwnedRepr<").and_then(|(_, rest)| Type::named(rest.split_once('>')?.0));
        let constant = match (how, element.as_ref().and_then(|ty| Some((ty, ty.scalar()?))), args) {
            (Builtin::GridOf(value), Some((ty, scalar)), _) => {
                Some(self.cast(&integer(Scalar::U8, value.into()), scalar).typed(ty).into())
            }
            (Builtin::GridFromElement, _, [_, value]) => {
                self.require_plain_clone(&self.local_type(value)?).map(|()| Some(value.clone()))?
            }
            (Builtin::GridFromFn, _, [_, _]) => None,
            _ => return Ok(None),
        };
        let memory = self.tabulated(&shape, &mut |this, index| match &constant {
            Some(value) => Ok(value.clone()),
            None => this.produce(&Producer::Indices, index).and_then(|index| this.call(&args[1], vec![index])),
        })?;
        Ok(Some(self.owned_array(memory, &truth(true))))
    }
}

/// The buffer that a closure may write through its item from this producer, and in no other way.
fn written_buffer(producer: &Producer) -> Option<BufferId> {
    match producer {
        Producer::Cells { grid: place, mutable: true } | Producer::Rows(place) => match place {
            Place::Grid(_, memory) | Place::Memory(memory) => Some(memory.buffer),
            Place::View(view) => Some(view.whole.buffer),
            _ => None,
        },
        _ => None,
    }
}
