//! Working memory that a thread keeps from one translation for the next.
//!
//! A typical shader is so small that allocating its tables would be a tenth of the work.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

/// Memory that served more items than this is freed, so that a thread keeps little.
const MAX_KEPT_ITEMS: usize = 1 << 14;

/// A place for one `T` while it is not in use.
pub struct Spare<T>(Cell<Option<Box<T>>>);

impl<T> Spare<T> {
    pub const fn new() -> Self {
        Self(Cell::new(None))
    }
}

/// What the last user left, or a new one. It holds whatever it held then.
#[inline]
pub fn take<T: Default>(spare: &'static LocalKey<Spare<T>>) -> Box<T> {
    spare.try_with(|spare| spare.0.take()).ok().flatten().unwrap_or_default()
}

/// Leaves `memory`, which has served so many `items`, to the next user.
#[inline]
pub fn keep<T>(spare: &'static LocalKey<Spare<T>>, items: usize, memory: Box<T>) {
    if items <= MAX_KEPT_ITEMS {
        // A thread that is ending has no next user.
        let _ = spare.try_with(|spare| spare.0.set(Some(memory)));
    }
}

/// Runs `work` between [`take`] and [`keep`].
#[inline]
pub fn with<T: Default, R>(
    spare: &'static LocalKey<Spare<T>>,
    items: usize,
    work: impl FnOnce(&mut T) -> R,
) -> R {
    let mut memory = take(spare);
    let result = work(&mut memory);
    keep(spare, items, memory);
    result
}

/// How many vectors of one type a thread keeps, and how large each may be.
const MAX_KEPT_VECTORS: usize = 8;
const MAX_KEPT_BYTES: usize = 1 << 16;

/// A vector that starts with the memory of one that was dropped before.
#[derive(Debug)]
pub struct SpareVec<T: Item>(Vec<T>);

/// What a [`SpareVec`] can hold; see [`items`].
pub trait Item: Sized + 'static {
    fn spares() -> &'static LocalKey<RefCell<Vec<Vec<Self>>>>;
}

/// Makes each of several types an [`Item`].
macro_rules! items {
    ($($item:ty),+) => {$(
        impl $crate::spare::Item for $item {
            #[inline]
            fn spares() -> &'static std::thread::LocalKey<std::cell::RefCell<Vec<Vec<Self>>>> {
                use std::cell::RefCell;
                thread_local!(static SPARES: RefCell<Vec<Vec<$item>>> = const { RefCell::new(Vec::new()) });
                &SPARES
            }
        }
    )+};
}

pub(crate) use items;

items!(u8, u32);

impl<T: Item> SpareVec<T> {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let mut new = Self::default();
        new.reserve(capacity);
        new
    }
}

impl<T: Item> Default for SpareVec<T> {
    #[inline]
    fn default() -> Self {
        Self(
            T::spares()
                .try_with(|spares| spares.borrow_mut().pop())
                .ok()
                .flatten()
                .unwrap_or_default(),
        )
    }
}

impl<T: Item> FromIterator<T> for SpareVec<T> {
    #[inline]
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        let mut new = Self::default();
        new.extend(items);
        new
    }
}

impl<'a, T: Item> IntoIterator for &'a SpareVec<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Item> Drop for SpareVec<T> {
    #[inline]
    fn drop(&mut self) {
        if !(1..=MAX_KEPT_BYTES).contains(&(self.capacity() * size_of::<T>())) {
            return;
        }
        self.clear();
        let _ = T::spares().try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < MAX_KEPT_VECTORS {
                spares.push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl<T: Item> Deref for SpareVec<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T: Item> DerefMut for SpareVec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

/// Empties each of several collections.
macro_rules! clear {
    ($($collection:expr),+) => {$($collection.clear();)+};
}

pub(crate) use clear;
