//! Working memory that a thread keeps from one translation for the next.
//!
//! A typical shader is so small that allocating its tables would be a tenth of the work.

mod vec;

use std::cell::Cell;
use std::thread::LocalKey;

pub(crate) use vec::items;
pub use vec::{Item, SpareVec};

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

/// Empties each of several collections.
macro_rules! clear {
    ($($collection:expr),+) => {$($collection.clear();)+};
}

pub(crate) use clear;
