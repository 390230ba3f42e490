//! Arrays that stay on the device between regions.

cfg_if::cfg_if! {
    if #[cfg(engine)] {
        #[cfg(feature = "cust")]
        mod cust;
        mod shape;

        use crate::mirror::Mirror;
        #[cfg(feature = "cust")]
        pub use cust::DeviceError;
    } else {
        mod plain;

        use plain::Mirror;
        #[cfg(feature = "cust")]
        pub use plain::cust::DeviceError;
    }
}

use std::fmt;
use std::ops::{Bound, Deref, DerefMut, Range, RangeBounds};
use std::slice;

/// An array that stays on the device between regions, and comes back only when host code looks at it.
///
/// It reads like a slice, in regions and outside them. On the host, any look at the slice fetches all that the device
/// has changed, and any mutable one makes the next region send the array again. [`range`](Self::range) and
/// [`range_mut`](Self::range_mut) do the same for a part.
///
/// ```
/// use offload::{Resident, offload};
///
/// let mut level = Resident::from(vec![1.0_f32; 1000]);
/// for _ in 0..10 {
///     offload! {
///         for i in 0..level.len() {
///             level[i] *= 2.0;
///         }
///     }
/// }
/// assert_eq!(level.range(..2), [1024.0, 1024.0]);
/// ```
///
/// # Panics
/// A look at elements that only the GPU had panics, with the cause, if the GPU is lost or the process is a forked
/// child. Out-of-date values are never shown.
pub struct Resident<T> {
    /// Never resized. Its elements are reached only after the mirror has brought them up to date.
    values: Vec<T>,
    mirror: Mirror,
}

impl<T> Resident<T> {
    /// The number of elements. Nothing is copied.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no elements. Nothing is copied.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Some of the elements. Only they are fetched.
    ///
    /// # Panics
    /// If the range is out of bounds.
    #[track_caller]
    pub fn range(&self, range: impl RangeBounds<usize>) -> &[T] {
        let range = self.checked(range);
        self.mirror.fetch(Self::bytes_of(&range));
        // SAFETY: the elements are in bounds and up to date, and stay so while `self` is borrowed.
        unsafe { slice::from_raw_parts(self.values.as_ptr().add(range.start), range.len()) }
    }

    /// Some of the elements, to change. Only they are fetched, and only they are sent again.
    ///
    /// # Panics
    /// If the range is out of bounds.
    #[track_caller]
    pub fn range_mut(&mut self, range: impl RangeBounds<usize>) -> &mut [T] {
        let range = self.checked(range);
        self.mirror.hand_to_host(Self::bytes_of(&range));
        // SAFETY: the elements are in bounds and up to date, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.values.as_mut_ptr().add(range.start), range.len()) }
    }

    /// Fetches the elements, and releases the device's copy.
    #[track_caller]
    pub fn into_vec(self) -> Vec<T> {
        self.mirror.fetch(Self::bytes_of(&(0..self.len())));
        self.values
    }

    #[track_caller]
    fn checked(&self, range: impl RangeBounds<usize>) -> Range<usize> {
        let start = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(start) => start.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => Some(self.len()),
        };
        match start.zip(end) {
            Some((start, end)) if start <= end && end <= self.len() => start..end,
            _ => {
                let (start, end) = (start.unwrap_or(usize::MAX), end.unwrap_or(usize::MAX));
                panic!("range {start}..{end} is out of bounds for a resident array of length {}", self.len())
            }
        }
    }

    fn bytes_of(elements: &Range<usize>) -> Range<usize> {
        elements.start * size_of::<T>()..elements.end * size_of::<T>()
    }
}

impl<T> From<Vec<T>> for Resident<T> {
    /// Nothing is copied until a region runs on the device.
    fn from(mut values: Vec<T>) -> Self {
        let bytes = size_of_val(&*values);
        // SAFETY: the vector lives as long as the mirror, is never resized, and is reached through it.
        Self { mirror: unsafe { Mirror::new(values.as_mut_ptr().cast(), bytes) }, values }
    }
}

impl<T> FromIterator<T> for Resident<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T> Default for Resident<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> Deref for Resident<T> {
    type Target = [T];

    #[inline]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.range(..)
    }
}

impl<T> DerefMut for Resident<T> {
    #[inline]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut [T] {
        self.range_mut(..)
    }
}

impl<T: Clone> Clone for Resident<T> {
    /// Copies by way of the host.
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl<T: fmt::Debug> fmt::Debug for Resident<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(out)
    }
}
