//! Grids and nested rows, which the compiler sees as one dense array.

use offload_jit::View;

use crate::capture::layout::{Form, Layout, Located, Strided};

/// A live grid, or a live slice or array of rows. A lone value is a table without dimensions. Any may be absent.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    at: Located,
    layout: &'a Layout,
    /// What a `Matrix` said of itself when the call began.
    surveyed: Option<&'a Strided>,
}

/// Elements that follow one another both on the host and in the dense array.
pub(super) struct Run {
    pub(super) address: *mut u8,
    /// The number of the first in the dense array.
    pub(super) first: usize,
    pub(super) count: usize,
    pub(super) is_writable: bool,
}

/// A table whose rows are all full, each with its elements evenly spaced.
pub(crate) struct RowsApart {
    /// The exposed address of each row, in the order of the dense array.
    pub(crate) starts: Vec<usize>,
    /// The bytes of a row in the dense array, which are not zero.
    pub(crate) width: usize,
    pub(crate) element_bytes: usize,
    /// In elements, from one of a row to the next.
    pub(crate) step: usize,
    pub(crate) is_writable: bool,
}

impl RowsApart {
    /// Of the dense array.
    pub(crate) fn bytes(&self) -> u64 {
        (self.starts.len() * self.width) as u64
    }
}

impl<'a> Table<'a> {
    /// # Safety
    /// `at` must be a value with this layout, and stay live and unmoved for `'a`, as must the elements of `surveyed`.
    #[inline]
    pub(super) unsafe fn new(at: Located, layout: &'a Layout, surveyed: Option<&'a Strided>) -> Self {
        Self { at, layout, surveyed }
    }

    /// The length and the element of a slice or an array.
    #[inline]
    fn sequence(&self) -> Option<(usize, &'a Layout)> {
        match &self.layout.form {
            Form::Slice(element) => Some((self.at.length, element)),
            Form::Array(element, length) => Some((if self.at.address.is_null() { 0 } else { *length }, element)),
            _ => None,
        }
    }

    #[inline]
    fn strided(&self) -> Option<(Strided, usize)> {
        let Form::Grid { find, grid, .. } = self.layout.form else { return None };
        if self.at.address.is_null() {
            return None;
        }
        if grid.flavour == offload_jit::Flavour::Matrix {
            return Some((*self.surveyed?, grid.rank));
        }
        // SAFETY: the grid is live.
        Some((unsafe { self.at.elements(find) }?, grid.rank))
    }

    pub(super) fn row(&self, number: usize) -> Option<Self> {
        let (_, row) = self.sequence().filter(|&(length, _)| number < length)?;
        let element = Located { address: self.at.address.wrapping_add(number * row.size), ..self.at };
        // SAFETY: the element lies inside the live table.
        let (at, target) = unsafe {
            match &row.form {
                Form::Pointer { target, follow, .. } => (element.follow(*follow), target),
                Form::Row { hops, target } => (element.after(hops), target),
                _ => return None,
            }
        };
        Some(Self { at, layout: target, surveyed: None })
    }

    /// The layout of the table itself, and then of a row of each dimension.
    fn dimensions(&self) -> impl Iterator<Item = &'a Layout> {
        std::iter::successors(Some(self.layout), |layout| match &layout.form {
            Form::Slice(row) | Form::Array(row, _) => match &row.form {
                Form::Pointer { target, .. } | Form::Row { target, .. } => Some(&**target),
                _ => None,
            },
            _ => None,
        })
    }

    /// The layout of an element.
    pub(super) fn element(&self) -> &'a Layout {
        match self.dimensions().last().map(|row| &row.form) {
            Some(Form::Slice(element) | Form::Array(element, _) | Form::Grid { element, .. }) => element,
            _ => self.layout,
        }
    }

    fn rows(self) -> impl Iterator<Item = Self> {
        (0..).map_while(move |number| self.row(number))
    }

    /// The length of the longest row of a dimension.
    #[inline]
    pub(super) fn extent(self, dimension: usize) -> usize {
        if let Some(Layout { form: Form::Array(_, length), .. }) = self.dimensions().nth(dimension) {
            return *length;
        }
        match (self.strided(), dimension) {
            (Some((strided, _)), _) => strided.extents[dimension],
            (None, 0) => self.sequence().map_or(0, |(length, _)| length),
            (None, _) => self.rows().map(|row| row.extent(dimension - 1)).max().unwrap_or(0),
        }
    }

    /// Whether all rows of a dimension are of one length.
    pub(super) fn has_even_rows(self, dimension: usize) -> bool {
        let (extents, mut are_even) = ((0..=dimension).map(|at| self.extent(at)).collect::<Vec<_>>(), true);
        self.for_each_row(&extents[..dimension], 0, &mut |row, _| are_even &= row.extent(0) == extents[dimension]);
        are_even
    }

    /// `None` unless it has this rank, and a device could use its rows as they are although not the whole of it.
    pub(super) fn rows_apart(self, rank: usize) -> Option<RowsApart> {
        let (extents, element_bytes) = self.shape();
        let (&length, outer) = extents.split_last().filter(|_| extents.len() == rank && self.element().is_plain())?;
        let mut rows =
            RowsApart { starts: Vec::new(), width: length * element_bytes, element_bytes, step: 1, is_writable: true };
        if let Some((strided, _)) = self.strided().filter(|(own, _)| length > 1 && own.strides[rank - 1] > 1) {
            strided_runs(&strided, outer, element_bytes, &mut |run| {
                rows.starts.extend((0..run.count).map(|row| run.address.expose_provenance() + row * element_bytes));
            });
            let (step, is_writable) = (strided.strides[rank - 1] as usize, strided.is_writable);
            return (rows.bytes() > 0).then_some(RowsApart { step, is_writable, ..rows });
        }
        let (mut runs, mut are_full) = (0, rows.width > 0);
        self.for_each_run(&extents, element_bytes, &mut |run| {
            are_full = are_full && run.first == rows.starts.len() * length && run.count % length == 0;
            if are_full {
                rows.starts
                    .extend((0..run.count / length).map(|row| run.address.expose_provenance() + row * rows.width));
                (runs, rows.is_writable) = (runs + 1, rows.is_writable && run.is_writable);
            }
        });
        let count = outer.iter().try_fold(1_usize, |count, &extent| count.checked_mul(extent));
        (are_full && runs > 1 && count == Some(rows.starts.len())).then_some(rows)
    }

    /// The length of a [`View::Order`].
    pub(super) fn order(self) -> u64 {
        self.strided().map_or(View::SCATTERED, |(strided, rank)| order(&strided.extents[..rank], &strided.strides))
    }

    /// The extent of each dimension, and the bytes of an element.
    pub(super) fn shape(self) -> (Vec<usize>, usize) {
        let rank = match &self.layout.form {
            Form::Grid { grid, .. } => grid.rank,
            Form::Slice(_) | Form::Array(..) => self.dimensions().count(),
            _ if self.layout.is_flat() => 0,
            _ => return (Vec::new(), 0),
        };
        ((0..rank).map(|dimension| self.extent(dimension)).collect(), self.element().size)
    }

    /// The addresses from the first element to the last, for a grid whose strides are not negative.
    pub(super) fn hull(self) -> std::ops::Range<usize> {
        let (extents, element_bytes) = self.shape();
        let Some((strided, _)) = self.strided().filter(|_| !extents.contains(&0)) else { return 0..0 };
        let last: usize =
            extents.iter().zip(strided.strides).map(|(extent, stride)| (extent - 1) * stride as usize).sum();
        strided.address.addr()..strided.address.addr() + (last + 1) * element_bytes
    }

    /// Visits each row of the last of the dimensions with these extents, with its number.
    pub(super) fn for_each_row(self, extents: &[usize], first: usize, visit: &mut dyn FnMut(Self, usize)) {
        match extents.split_first() {
            None => visit(self, first),
            Some((extent, inner)) => {
                self.rows().enumerate().for_each(|(at, row)| row.for_each_row(inner, first * extent + at, visit));
            }
        }
    }

    /// `extents` and `element_bytes` must be those of [`Self::shape`].
    pub(super) fn for_each_run(self, extents: &[usize], element_bytes: usize, visit: &mut dyn FnMut(Run)) {
        if let Some((strided, rank)) = self.strided() {
            return strided_runs(&strided, &strided.extents[..rank], element_bytes, visit);
        }
        let (width, outer) = extents.split_last().unwrap_or((&1, &[]));
        self.for_each_row(outer, 0, &mut |row, number| {
            let (address, is_writable) = (row.at.address, row.at.is_writable());
            let count = if extents.is_empty() { 1 } else { row.sequence().map_or(0, |(length, _)| length) };
            if !address.is_null() {
                visit(Run { address, first: number * width, count, is_writable });
            }
        });
    }
}

fn strided_runs(strided: &Strided, extents: &[usize], element_bytes: usize, visit: &mut dyn FnMut(Run)) {
    let (mut outer, mut count) = (extents.len(), 1);
    while outer > 0 && (extents[outer - 1] == 1 || strided.strides[outer - 1] == count as isize) {
        outer -= 1;
        count *= extents[outer];
    }
    let runs = if extents.contains(&0) { 0 } else { extents[..outer].iter().product() };
    for number in 0..runs {
        let (mut rest, mut offset) = (number, 0);
        for (&extent, stride) in extents[..outer].iter().zip(&strided.strides[..outer]).rev() {
            offset += (rest % extent) as isize * stride;
            rest /= extent;
        }
        let address = strided.address.wrapping_offset(offset * element_bytes as isize);
        visit(Run { address, first: number * count, count, is_writable: strided.is_writable });
    }
}

/// Beyond row-major, a digit for each dimension that moves, fastest first: its number and its direction.
fn order(extents: &[usize], strides: &[isize]) -> u64 {
    let mut moving: Vec<usize> = (0..extents.len()).filter(|&dimension| extents[dimension] > 1).collect();
    moving.sort_by_key(|&dimension| strides[dimension].unsigned_abs());
    let (mut count, mut digits) = (1, View::SCATTERED);
    for &dimension in &moving {
        if strides[dimension].unsigned_abs() != count {
            return if extents.contains(&0) { View::ROW_MAJOR } else { View::SCATTERED };
        }
        count *= extents[dimension];
        digits = 16 * digits + 2 * dimension as u64 + u64::from(strides[dimension] < 0);
    }
    let is_row_major = moving.iter().rev().is_sorted() && moving.iter().all(|&dimension| strides[dimension] > 0);
    if is_row_major { View::ROW_MAJOR } else { digits }
}
