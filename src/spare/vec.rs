//! Vectors whose memory is kept by the type of their items.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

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
                thread_local! {
                    static SPARES: RefCell<Vec<Vec<$item>>> = const { RefCell::new(Vec::new()) };
                }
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
        let spare = T::spares().try_with(|spares| spares.borrow_mut().pop());
        Self(spare.ok().flatten().unwrap_or_default())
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
