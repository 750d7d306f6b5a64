//! A vector of fixed capacity that is plain bytes.

use bytemuck::{NoUninit, Zeroable};
use core::ops::{Deref, DerefMut};

/// Up to `N` items, stored in line. Unused slots are zero, so equal lists have equal bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct List<T, const N: usize> {
    len: u64,
    items: [T; N],
}

// SAFETY: both fields are valid when zero.
unsafe impl<T: Zeroable, const N: usize> Zeroable for List<T, N> {}
// SAFETY: `new`, through which every non-zero list is made, rejects at compile time a list that would have padding.
unsafe impl<T: NoUninit, const N: usize> NoUninit for List<T, N> {}

impl<T: Zeroable, const N: usize> List<T, N> {
    /// An empty list.
    pub fn new() -> Self {
        const { assert!(size_of::<Self>() == 8 + N * size_of::<T>()) };
        Self::zeroed()
    }

    /// Appends an item. The planner's limits keep every list within its capacity, so overflow is a bug and panics.
    pub fn push(&mut self, item: T) {
        const { assert!(size_of::<Self>() == 8 + N * size_of::<T>()) };
        self.items[self.len as usize] = item;
        self.len += 1;
    }
}

impl<T: Zeroable, const N: usize> Default for List<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Zeroable, const N: usize> FromIterator<T> for List<T, N> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::new();
        items.into_iter().for_each(|item| list.push(item));
        list
    }
}

impl<T, const N: usize> Deref for List<T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[..self.len as usize]
    }
}

impl<T, const N: usize> DerefMut for List<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len as usize]
    }
}
