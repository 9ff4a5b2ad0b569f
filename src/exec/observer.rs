//! What a run reports as it goes, and the simplest listener: coverage.

use rustc_hash::FxHashSet;

use super::{Cell, Lanes, ResourceId};
use crate::ir::{Block, Value};

/// The wave that something happens in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveState {
    /// The workgroup, counted with x fastest. Stages without workgroups have one.
    pub group: u32,
    /// The wave within its workgroup.
    pub index: u32,
    /// Numbers the lanes of the whole run: lane `n` is `first_lane + n`.
    pub first_lane: u32,
    /// How many lanes it has, which in the last wave of a group may be less than the wave size.
    pub lanes: u32,
    pub active: Lanes,
    pub helpers: Lanes,
    /// Those that returned from the entry point or were killed.
    pub finished: Lanes,
}

/// An instruction's result in each lane. For a `Store`, it is the value stored.
#[derive(Clone, Copy, Debug)]
pub struct Results<'a> {
    pub(super) cells: &'a [Cell],
    pub(super) width: usize,
}

impl<'a> Results<'a> {
    /// How many cells each lane has; 0 for an instruction without a result.
    pub fn components(&self) -> usize {
        self.cells.len() / self.width
    }

    /// Only an active lane's are meaningful.
    pub fn lane(&self, lane: usize) -> impl ExactSizeIterator<Item = Cell> + use<'a> {
        self.cells.chunks_exact(self.width).map(move |component| component[lane])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// A byte of a buffer or image. `u32::MAX` stands for an offset that does not fit, and for a
    /// texel that is out of bounds.
    Resource(ResourceId, u32),
    /// A scalar of what the workgroup shares, with its variables counted in sequence.
    Shared(u32),
    /// A scalar of the lane's own variables.
    Private(u32),
    /// An address that belongs to nothing.
    Nowhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// One lane's access to one scalar or texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub lane: usize,
    pub kind: AccessKind,
    pub address: Address,
    pub in_bounds: bool,
    /// What was read or written; for a texel, zero.
    pub bits: u64,
}

/// Listens to a run.
#[allow(unused_variables)]
pub trait Observer {
    /// Asked before each block. `true` ends the run.
    fn stops(&self, wave: &WaveState) -> bool {
        false
    }

    /// The active lanes enter a block.
    fn block(&mut self, wave: &WaveState, block: Block) {}

    /// `lanes` leave `from` for `to`, which they enter when their turn comes.
    fn edge(&mut self, wave: &WaveState, from: Block, to: Block, lanes: Lanes) {}

    /// The active lanes ran a phi or an instruction. A call is reported when it has returned.
    fn result(&mut self, wave: &WaveState, value: Value, results: Results) {}

    /// Comes before the instruction's result. Sampling is not reported, and neither is an access
    /// to a lane's own variable at a fixed place.
    fn access(&mut self, wave: &WaveState, value: Value, access: Access) {}

    /// The wave waits for the rest of its workgroup.
    fn barrier(&mut self, wave: &WaveState, value: Value) {}
}

/// The blocks and edges that any number of runs of one module have reached.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    blocks: FxHashSet<Block>,
    edges: FxHashSet<(Block, Block)>,
}

impl Coverage {
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }
}

impl Observer for Coverage {
    fn block(&mut self, _: &WaveState, block: Block) {
        self.blocks.insert(block);
    }

    fn edge(&mut self, _: &WaveState, from: Block, to: Block, _: Lanes) {
        self.edges.insert((from, to));
    }
}
