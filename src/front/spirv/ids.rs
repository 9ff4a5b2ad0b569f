//! A table keyed by a module's result ids.

use rustc_hash::FxHashMap;

use super::binary::Binary;

/// Dense for as many ids as the file has words, so that a false bound allocates nothing.
#[derive(Clone, Debug)]
pub struct IdMap<T> {
    dense: Vec<T>,
    sparse: FxHashMap<u32, T>,
}

impl<T: Copy + Default> IdMap<T> {
    pub fn new(binary: &Binary) -> Self {
        let count = binary.words().len().min(binary.bound() as usize);
        Self { dense: vec![T::default(); count], sparse: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&self, id: u32) -> T {
        match self.dense.get(id as usize) {
            Some(&entry) => entry,
            None => self.sparse.get(&id).copied().unwrap_or_default(),
        }
    }

    #[inline]
    pub fn entry(&mut self, id: u32) -> &mut T {
        match self.dense.get_mut(id as usize) {
            Some(entry) => entry,
            None => self.sparse.entry(id).or_default(),
        }
    }
}
