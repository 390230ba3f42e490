//! What the compiler asks of the runtime: which of the caller's data to present as contiguous memory, and how.

use offload_descriptor::{CaptureId, OuterId};

#[derive(Clone, Debug)]
pub struct Capture {
    pub name: String,
    pub path: Path,
    pub view: View,
    /// The region reads or writes its elements.
    pub is_used: bool,
    pub is_written: bool,
    /// It is a `Vec` that `with_capacity` made, and must have room for the whole memory however few elements it gets.
    pub is_reserved: bool,
}

/// The way to a value from something that the region names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub root: OuterId,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// To what a pointer points to.
    Follow,
    /// To a field, by its number in the type.
    Field(usize),
    /// To each element of a slice or an array. What the rest of the path leads to in all of them makes a table.
    Each,
}

/// A table is a grid, or a slice or array of rows, which may hold rows in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum View {
    /// Plain data, or a slice of it.
    Direct,
    /// The elements of a table, with each row padded to the longest.
    Table,
    /// No data. Its length is the table's extent in this dimension.
    Extent(usize),
    /// No data. Its length is the order of a grid's elements in memory: [`View::ROW_MAJOR`], [`View::SCATTERED`], or
    /// a number that is the same for the same order.
    Order,
    /// No data. Its length is one if all rows of this dimension are of one length, and else zero.
    EvenRows(usize),
    /// No data. For a table of this rank that is not in one piece, but whose rows are full, its length is the step from
    /// one element of a row to the next. Otherwise that is zero. It directly follows the capture of that table.
    RowsApart(usize),
    /// A `u64` for each row of this dimension: its length.
    Lengths(usize),
    /// Elements that the commit adds to a `Vec`. They fill the memory, unless `count` says how many there are.
    /// With `drops_old`, they take the place of those that it had.
    Appended { count: Option<CaptureId>, drops_old: bool },
    /// As `Appended`, for a `Vec` that the commit first makes in the room of an output.
    Collected { count: Option<CaptureId> },
    /// The elements of a grid or of rows of rows that the commit makes in the room of an output, or adds to a `Vec`.
    Made { extents: CaptureId, rows: Option<MadeRows> },
    /// One `u64`, or one for each dimension or row, that only the commit reads.
    Count,
    /// For each of these values a `u8`: which of them the commit moves into its place.
    Owners(Vec<Owner>),
}

/// Which part of a table holds rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MadeRows {
    pub count: CaptureId,
    pub lengths: CaptureId,
    /// They follow those that a `Vec` of the caller's has.
    pub are_added: bool,
}

/// A value of the caller's that the region swaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub path: Path,
    /// The same for values that a chain of swaps joins, which are therefore of one type.
    pub group: usize,
}

impl View {
    pub const ROW_MAJOR: u64 = 0;
    /// There are gaps between the elements, or they overlap.
    pub const SCATTERED: u64 = 1;
}

impl Path {
    pub(crate) fn then(&self, step: Step) -> Self {
        Self { root: self.root, steps: [&self.steps[..], &[step]].concat() }
    }
}
