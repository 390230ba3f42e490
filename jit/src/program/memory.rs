//! What a call allocates, copies in and copies out.
//!
//! The device's copy of a capture has the host's layout. Out goes a strided box around the writes; in goes a box
//! around what is live, and around the part of the first box that is not surely written.

use super::{Expr, Values, Window};
use offload_descriptor::CaptureId;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Past this many pitched copies, one flat copy is quicker.
const MAX_COPIES: i128 = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Memory {
    Capture {
        capture: CaptureId,
        element_bytes: u64,
        elements: Expr,
        touches: Vec<Touch>,
        /// A kernel checks some subscript against the whole length, so all of that must exist.
        checked: bool,
        /// Kernels take the addresses of a table's rows. Offsets are still those in the packed table.
        is_in_rows: bool,
    },
    Scratch {
        bytes: Expr,
        /// Some element may be read although the data kept it from being written.
        zeroed: bool,
    },
}

/// A box around the elements that one access touches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Touch {
    /// Whether the access runs at all.
    pub runs: Expr,
    pub spans: Vec<Span<Expr>>,
    pub is_live_in: bool,
    pub writes: bool,
    /// If it surely writes one field throughout the box: that field's bytes within an element.
    pub fills: Option<Range<u64>>,
}

/// The subscripts `first..=last` of one dimension; the stride is in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span<Number> {
    pub first: Number,
    pub last: Number,
    pub stride: Number,
}

/// One call's use of a [`Memory`]. Offsets are bytes from the start of the capture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// What must exist on the device. Byte 0 must have, or would have, an address aligned to 256.
    pub bytes: Range<u64>,
    pub zeroed: bool,
    pub copy_in: Vec<Rows>,
    pub copy_out: Vec<Rows>,
}

/// `count` runs of `width` bytes, each `pitch` bytes after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    pub offset: u64,
    pub width: u64,
    pub count: u64,
    pub pitch: u64,
}

impl Memory {
    /// Gives all that the kernels touch of it a value before they start.
    pub(crate) fn define(&mut self) {
        match self {
            Self::Scratch { zeroed, .. } => *zeroed = true,
            // What is not surely filled is copied in.
            Self::Capture { touches, .. } => touches.iter_mut().for_each(|touch| touch.fills = None),
        }
    }

    /// `None` if a size is beyond 64 bits. The guards must hold.
    pub fn allocation(&self, values: &Values) -> Option<Allocation> {
        self.allocation_for(None, values, &[])
    }

    /// The same for one launch with this call.
    pub fn window(&self, window: &Window, values: &Values, call: &[i64]) -> Option<Allocation> {
        let call: Vec<i128> = call.iter().map(|&value| value.into()).collect();
        self.allocation_for(Some(&window.touches), values, &call)
    }

    fn allocation_for(&self, only: Option<&[Touch]>, values: &Values, loops: &[i128]) -> Option<Allocation> {
        let (element_bytes, elements, touches, checked) = match self {
            Self::Scratch { bytes, zeroed } => {
                let bytes = u64::try_from(values.evaluate(bytes)?.max(0)).ok()?;
                return Some(Allocation { bytes: 0..bytes, zeroed: *zeroed, ..Allocation::default() });
            }
            Self::Capture { element_bytes, elements, touches, checked, .. } => {
                (*element_bytes, values.evaluate(elements)?, only.unwrap_or(touches), *checked)
            }
        };
        let mut areas = Vec::new();
        for touch in touches {
            if values.evaluate_in(&touch.runs, loops)? != 0 {
                areas.push((touch, Area::of(&touch.spans, values, loops)?));
            }
        }
        let around = |test: &dyn Fn(&Touch) -> bool| {
            areas.iter().filter(|(touch, _)| test(touch)).map(|(_, area)| area.clone()).reduce(Area::hull)
        };
        let written = around(&|touch| touch.writes).and_then(|area| area.within(elements));
        let unfilled = written.clone().filter(|area| !area.is_filled_by(&areas, element_bytes));
        let live = around(&|touch| touch.is_live_in).and_then(|area| area.within(elements));
        let needed = live.into_iter().chain(unfilled).reduce(Area::hull).and_then(|area| area.within(elements));
        let everything =
            around(&|_| true).into_iter().chain(needed.clone()).chain(written.clone()).map(|area| area.flat());
        let [first, last] = match everything.reduce(Area::hull).and_then(|area| area.within(elements)) {
            _ if checked => [0, elements - 1],
            Some(area) => area.ends(),
            None => [0, -1],
        };
        let rows = |area: Option<Area>| area.map(|area| area.rows(element_bytes)).unwrap_or_default();
        let bytes = first as u64 * element_bytes..(last + 1) as u64 * element_bytes;
        Some(Allocation { bytes, zeroed: false, copy_in: rows(needed), copy_out: rows(written) })
    }
}

/// Spans with strides that are not negative, largest first.
#[derive(Clone, Debug)]
struct Area(Vec<Span<i128>>);

impl Area {
    fn of(spans: &[Span<Expr>], values: &Values, loops: &[i128]) -> Option<Self> {
        let mut area = Vec::new();
        for span in spans {
            let [first, last, stride] =
                [&span.first, &span.last, &span.stride].map(|expr| values.evaluate_in(expr, loops));
            // With this much room, sums of products cannot overflow.
            let [first, last, stride] =
                [first, last, stride].map(|value| value.filter(|value| value.unsigned_abs() < 1 << 60));
            let (first, last, stride) = (first?, last?, stride?);
            area.push(if stride < 0 {
                Span { first: -last, last: -first, stride: -stride }
            } else {
                Span { first, last, stride }
            });
        }
        area.sort_by_key(|span| -span.stride);
        Some(Self(area))
    }

    fn ends(&self) -> [i128; 2] {
        self.0
            .iter()
            .fold([0, 0], |[first, last], span| [first + span.first * span.stride, last + span.last * span.stride])
    }

    fn flat(&self) -> Self {
        let [first, last] = self.ends();
        Self(vec![Span { first, last, stride: 1 }])
    }

    fn has_strides_of(&self, other: &Self) -> bool {
        self.0.iter().map(|span| span.stride).eq(other.0.iter().map(|span| span.stride))
    }

    fn hull(self, other: Self) -> Self {
        let (first, second) = if self.has_strides_of(&other) { (self, other) } else { (self.flat(), other.flat()) };
        let joined = |(x, y): (&Span<i128>, &Span<i128>)| Span {
            first: x.first.min(y.first),
            last: x.last.max(y.last),
            stride: x.stride,
        };
        Self(first.0.iter().zip(&second.0).map(joined).collect())
    }

    fn volume(&self) -> i128 {
        self.0.iter().map(|span| (span.last - span.first + 1).max(0)).fold(1, i128::saturating_mul)
    }

    /// The area itself if its rows are few, apart and inside the capture; else the flat range that they reach there.
    fn within(self, elements: i128) -> Option<Self> {
        let [first, last] = self.ends();
        let mut reach = 0;
        let apart = self.0.iter().rev().filter(|span| span.first < span.last).all(|span| {
            let is_apart = reach < span.stride;
            reach += (span.last - span.first) * span.stride;
            is_apart
        });
        if self.volume() == 0 {
            None
        } else if apart
            && first >= 0
            && last < elements
            && Self(self.runs().1.into_iter().skip(1).collect()).volume() <= MAX_COPIES
        {
            Some(self)
        } else {
            Some(Self(vec![Span { first: first.max(0), last: last.min(elements - 1), stride: 1 }]))
                .filter(|area| area.volume() > 0)
        }
    }

    /// The length of each contiguous run, and the spans that repeat it, innermost first and starting at zero.
    fn runs(&self) -> (i128, Vec<Span<i128>>) {
        let (mut width, mut repeats) = (1, Vec::<Span<i128>>::new());
        for span in self.0.iter().rev().filter(|span| span.first < span.last) {
            let count = span.last - span.first + 1;
            match repeats.last_mut() {
                None if span.stride == width => width = width.saturating_mul(count),
                Some(inner) if span.stride == inner.stride.saturating_mul(inner.last + 1) => {
                    inner.last = (inner.last + 1).saturating_mul(count) - 1;
                }
                _ => repeats.push(Span { first: 0, last: count - 1, stride: span.stride }),
            }
        }
        (width, repeats)
    }

    fn rows(&self, element_bytes: u64) -> Vec<Rows> {
        let (width, repeats) = self.runs();
        let (count, pitch) = repeats.first().map_or((1, width), |span| (span.last + 1, span.stride));
        let starts = repeats.iter().skip(1).fold(vec![self.ends()[0]], |starts, span| {
            (0..=span.last).flat_map(|at| starts.iter().map(move |start| start + at * span.stride)).collect()
        });
        let bytes = |elements: i128| elements as u64 * element_bytes;
        starts
            .into_iter()
            .map(|start| Rows { offset: bytes(start), width: bytes(width), count: count as u64, pitch: bytes(pitch) })
            .collect()
    }

    /// Whether sure writes cover every byte. They lie inside the area, so it is enough to count those that are apart.
    fn is_filled_by(&self, areas: &[(&Touch, Self)], element_bytes: u64) -> bool {
        let mut counted: Vec<(&Range<u64>, &Self)> = Vec::new();
        let mut fills: Vec<_> = areas.iter().filter_map(|(touch, area)| Some((touch.fills.as_ref()?, area))).collect();
        fills.sort_by_key(|(_, area)| -area.volume());
        for (field, area) in fills {
            let [first, last] = area.ends();
            let is_dense = area.volume() == last - first + 1 && area.runs().1.is_empty();
            let is_apart = |other: &Self| {
                let [start, end] = other.ends();
                let in_some_dim = || area.0.iter().zip(&other.0).any(|(x, y)| x.last < y.first || y.last < x.first);
                last < start
                    || end < first
                    || (self.has_strides_of(area) && self.has_strides_of(other) && in_some_dim())
            };
            if (is_dense || self.has_strides_of(area))
                && counted.iter().all(|(other_field, other)| *other_field != field || is_apart(other))
            {
                counted.push((field, area));
            }
        }
        let bytes: i128 = counted.iter().map(|(field, area)| area.volume() * i128::from(field.end - field.start)).sum();
        bytes == self.volume() * i128::from(element_bytes)
    }
}
