//! A module's memory: making room in it, and using it again.

use std::mem::take;

use super::Module;
use crate::ir::{Block, Cfg, Function, Value};
use crate::spare;

const MAX_LEFTOVER_LISTS: usize = 256;

/// Memory for later use, which is no part of what a module says.
#[derive(Debug, Default)]
pub(super) struct Leftovers {
    /// Empty lists for blocks and functions.
    lists: Vec<Vec<Value>>,
    pub blocks: Vec<Block>,
    cfg: Option<Box<Cfg>>,
}

impl Leftovers {
    #[inline]
    pub fn list(&mut self) -> Vec<Value> {
        self.lists.pop().unwrap_or_default()
    }

    #[inline]
    fn keep(&mut self, mut list: Vec<Value>) {
        if self.lists.len() < MAX_LEFTOVER_LISTS {
            list.clear();
            self.lists.push(list);
        }
    }
}

impl Clone for Leftovers {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Module {
    /// Makes room for about `count` instructions. A module that was used before may have it.
    pub fn reserve(&mut self, count: usize) {
        if self.insts.capacity() >= count {
            return;
        }
        self.insts.reserve(count);
        self.pool.reserve(count / 4);
        if count > 128 {
            self.constants.reserve((count / 16).clamp(14, 896));
        }
        self.types.reserve(14);
        self.names.reserve(16);
        self.annotations.reserve(16);
        self.variables.reserve(16);
        self.blocks.reserve((count / 16).max(4));
    }

    /// Makes it empty, and keeps its memory.
    pub fn clear(&mut self) {
        let Self {
            types,
            insts,
            pool,
            constants,
            undefined,
            small_constants,
            blocks,
            functions,
            entry_points,
            variables,
            kept,
            descriptors,
            views,
            annotations,
            names,
            notes,
            assumptions,
            capabilities,
            header,
            leftovers,
        } = self;
        // In this order, the next module's first function and block get the first ones' lists.
        blocks.iter_mut().rev().for_each(|block| leftovers.keep(take(&mut block.insts)));
        functions.iter_mut().rev().for_each(|function| leftovers.keep(take(&mut function.locals)));
        leftovers.blocks =
            functions.first_mut().map(|first| take(&mut first.blocks)).unwrap_or_default();
        spare::clear!(blocks, functions, leftovers.blocks);
        leftovers.cfg.iter_mut().for_each(|cfg| cfg.forget());
        spare::clear!(types, insts, pool, constants, undefined, entry_points, variables, kept);
        spare::clear!(descriptors, views, annotations, names, notes, assumptions, capabilities);
        (*small_constants, *header) = ([0; _], None);
    }

    /// An empty list, which may have room already.
    #[inline]
    pub fn new_list(&mut self) -> Vec<Value> {
        self.leftovers.list()
    }

    /// Leaves a list's memory to [`new_list`](Self::new_list).
    #[inline]
    pub fn keep_list(&mut self, list: Vec<Value>) {
        self.leftovers.keep(list);
    }

    /// The graph of a function. Most steps leave the graph as it is, so the one that was given to
    /// [`keep_cfg`](Self::keep_cfg) serves again if it is still true.
    pub fn take_cfg(&mut self, function: Function) -> Box<Cfg> {
        let mut cfg = self.spare_cfg();
        if !cfg.describes(self, function) {
            cfg.compute(self, function);
        }
        cfg
    }

    /// The memory for a graph.
    pub fn spare_cfg(&mut self) -> Box<Cfg> {
        self.leftovers.cfg.take().unwrap_or_default()
    }

    pub fn keep_cfg(&mut self, cfg: Box<Cfg>) {
        self.leftovers.cfg = Some(cfg);
    }
}
