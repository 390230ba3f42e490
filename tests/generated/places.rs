//! Captured arrays and scalars, made when first wanted and then used again, which is what creates dependences.

use crate::builder::Builder;
use crate::model::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Builder {
    pub fn content(&mut self, ty: Scalar) -> Content {
        self.one_of(&[Content::small(ty), Content::small(ty), Content::sum(ty), Content::full(ty)])
    }

    pub fn mark_changed(&mut self, name: &str) {
        let is_local = self.scope.local_arrays.iter().any(|array| array.name == name);
        if !is_local && !self.changed.iter().any(|changed| changed == name) {
            self.changed.push(name.into());
        }
    }

    pub fn new_scalar(&mut self, content: Content) -> Place {
        let place = Place { text: self.name("s"), content };
        let Interval(low, high) = content.stored;
        self.setup.push(format!("let mut {place}: {} = case.value({low}, {high});", content.ty));
        self.scalars.push(place.clone());
        place
    }

    /// A captured scalar that the region assigns.
    pub fn scalar_target(&mut self, content: Content) -> Place {
        let place = self.new_scalar(content);
        self.mark_changed(&place.text);
        place
    }

    /// An array that no other form will pick.
    pub fn declare(&mut self, element: Element, dimensions: Vec<Dimension>, layout: Layout) -> Array {
        let (ty, Interval(low, high)) = match element {
            Element::Scalar(content) => (content.ty.to_string(), content.stored),
            Element::Record(record) => (record.name.into(), U8.small()),
        };
        let (ty, input) = match (&layout, &dimensions[..]) {
            (Layout::Flat(lengths), _) => (ty, format!("values({}", lengths.join(" * "))),
            (Layout::ArrayRows, [rows, columns]) => (format!("[{ty}; {columns}]"), format!("values({rows}")),
            (Layout::VecRows, [rows, columns]) => (format!("Vec<{ty}>"), format!("rows({rows}, {columns}")),
            _ => unreachable!("rows have two dimensions"),
        };
        let name = self.name("a");
        self.setup.push(format!("let mut {name}: Vec<{ty}> = case.{input}, {low}, {high});"));
        Array { name, element, dimensions, layout }
    }

    /// A vector of exactly `extent` elements that no other form will pick.
    pub fn declare_vector(&mut self, content: Content, extent: Extent) -> Array {
        self.declare(Element::Scalar(content), vec![Dimension::exact(extent)], Layout::Flat(vec![extent.to_string()]))
    }

    /// An array that no other form will pick, with a dimension for each counter.
    pub fn declare_for(&mut self, element: Element, counters: &[Counter]) -> Array {
        let dimension = |counter: &Counter| Dimension {
            extent: counter.extent,
            scale: if counters.len() == 1 && self.percent(20) { 2 } else { 1 },
            padding: self.one_of(&[0, 0, 1, 2]),
        };
        let dimensions: Vec<_> = counters.iter().map(dimension).collect();
        let layout = self.choose(|family| family.layouts, |this, form| form(this, &dimensions));
        self.declare(element, dimensions, layout.expect("the flat layout always applies"))
    }

    /// The enclosing counters that tell iterations apart, at most three.
    pub fn spatial_counters(&self) -> Vec<Counter> {
        let mut counters: Vec<_> =
            self.scope.counters.iter().filter(|counter| counter.extent != STEPS).cloned().collect();
        counters.truncate(3);
        counters
    }

    /// The counters of one access. Most writes use all of them, so that most loops are parallel.
    pub fn counters_for(&mut self, access: Access) -> Vec<Counter> {
        let mut counters = self.spatial_counters();
        if self.percent(25) {
            self.rng.shuffle(&mut counters);
        }
        while counters.len() > 1 && self.percent(if access == Access::Write { 12 } else { 40 }) {
            counters.remove(self.rng.usize(..counters.len()));
        }
        if access == Access::Read && self.percent(4) {
            counters = self.rng.choice(&self.scope.counters).into_iter().cloned().collect();
        }
        counters
    }

    fn array_for(&mut self, counters: &[Counter], ty: Scalar, access: Access) -> Array {
        let allows_conflict = self.percent(30);
        let conflicts = |name| self.busy.contains(name) && (access == Access::Write || self.changed.contains(name));
        let known = self.arrays.iter().chain(&self.scope.local_arrays).filter(|array| array.is_indexed_by(counters));
        let free: Vec<_> = known.filter(|array| allows_conflict || !conflicts(&array.name)).cloned().collect();
        if !free.is_empty() && self.percent(75) {
            return self.one_of(&free);
        }
        let element = match self.rng.u32(0..100) {
            0..12 => Element::Record(self.rng.choice(&RECORDS).unwrap()),
            12..15 => Element::Scalar(Content::full(BOOL)),
            _ => Element::Scalar(self.content(ty)),
        };
        let array = self.declare_for(element, counters);
        self.arrays.push(array.clone());
        array
    }

    /// The whole element of `array` at subscripts made of `counters`.
    pub fn index(&mut self, array: &Array, counters: &[Counter], access: Access) -> String {
        let subscript = |(counter, &dimension): (&Counter, &Dimension)| {
            if self.percent(if access == Access::Write { 80 } else { 55 }) {
                return counter.value(USIZE).text;
            }
            self.choose(|family| family.subscripts, |this, form| form(this, counter, dimension))
                .expect("a reversal always applies")
        };
        let subscripts: Vec<_> = counters.iter().zip(&array.dimensions).map(subscript).collect();
        self.busy.push(array.name.clone());
        if access == Access::Write {
            self.mark_changed(&array.name);
        }
        array.at(&subscripts)
    }

    /// A scalar inside `array`: an element, or one of its fields.
    pub fn place_in(&mut self, array: &Array, counters: &[Counter], access: Access) -> Place {
        let text = self.index(array, counters, access);
        match array.element {
            Element::Scalar(content) => Place { text, content },
            Element::Record(record) => {
                let (field, ty) = self.one_of(record.fields);
                Place { text: format!("{text}.{field}"), content: Content::small(ty) }
            }
        }
    }

    /// An element of some array, which has the type `ty` if it is a new one. There is none outside loops.
    pub fn element(&mut self, ty: Scalar, access: Access) -> Option<Place> {
        let counters = self.counters_for(access);
        if counters.is_empty() {
            return None;
        }
        let array = self.array_for(&counters, ty, access);
        Some(self.place_in(&array, &counters, access))
    }

    /// Somewhere to assign to.
    pub fn target(&mut self) -> Place {
        let ty = self.number_type();
        if !self.scope.variables.is_empty() && self.percent(20) {
            return self.rng.choice(&self.scope.variables).unwrap().clone();
        }
        let element = self.percent(94).then(|| self.element(ty, Access::Write));
        element.flatten().unwrap_or_else(|| {
            let content = self.content(ty);
            let known = self.rng.choice(&self.scalars).cloned().filter(|_| self.rng.bool());
            let scalar = known.unwrap_or_else(|| self.new_scalar(content));
            self.mark_changed(&scalar.text);
            scalar
        })
    }

    /// A statement that keeps `value` from being dead.
    pub fn store(&mut self, value: Value) -> String {
        let target = self.element(value.ty, Access::Write).unwrap_or_else(|| self.target());
        format!("{target} = {};", bare(&value.cast(target.content.ty).reduced_to(target.content.stored).text))
    }
}
