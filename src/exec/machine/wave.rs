//! The state of one wave: a cell for each slot and lane, and where each lane is.

use crate::exec::cell::Writer;
use crate::exec::program::step::{Slot, Span};
use crate::exec::{Cause, Cell, Lanes, Mark, WaveState};
use crate::ir::{Block, Function, Value};

/// Lanes that are to enter a block.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    turn: u64,
    pub block: Block,
    pub lanes: Lanes,
}

/// A place in a block.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub block: Block,
    pub step: usize,
}

/// What a call leaves behind in the caller.
#[derive(Debug)]
pub struct Frame {
    pub callee: Function,
    pub resume: Position,
    pub lanes: Lanes,
    pub waiting: Vec<Waiting>,
}

#[derive(Debug, Default)]
pub struct Wave {
    pub state: WaveState,
    /// The cells of one slot lie together; this is how many there are.
    pub width: usize,
    pub cells: Vec<Cell>,
    /// Where the active lanes go on after a barrier.
    pub paused: Option<Position>,
    /// The lowest turn is last.
    pub waiting: Vec<Waiting>,
    pub frames: Vec<Frame>,
    pub discarded: Lanes,
    /// For each lane, the first undefined value that its course has depended on.
    pub steered: Vec<Mark>,
}

impl Wave {
    pub fn new(initial: &[Cell], width: usize) -> Self {
        let mut cells = Vec::with_capacity(initial.len() * width);
        initial.iter().for_each(|&cell| cells.extend(std::iter::repeat_n(cell, width)));
        Self { width, cells, steered: vec![Mark::DEFINED; width], ..Self::default() }
    }

    pub fn restart(&mut self, group: u32, index: u32, first_lane: u32, lanes: u32) {
        let active = Lanes::first(lanes as usize);
        self.state = WaveState { group, index, first_lane, lanes, active, ..WaveState::default() };
        self.discarded = Lanes::NONE;
        self.steered.fill(Mark::DEFINED);
    }

    pub fn is_finished(&self) -> bool {
        self.paused.is_none() && self.waiting.is_empty() && self.frames.is_empty()
    }

    pub fn wait(&mut self, turn: u64, block: Block, lanes: Lanes) {
        match self.waiting.binary_search_by(|other| turn.cmp(&other.turn)) {
            Ok(at) => self.waiting[at].lanes = self.waiting[at].lanes.with(lanes),
            Err(at) => self.waiting.insert(at, Waiting { turn, block, lanes }),
        }
    }

    pub fn finish(&mut self, lanes: Lanes) {
        self.state.finished = self.state.finished.with(lanes);
        self.state.active = self.state.active.without(lanes);
    }

    pub fn discard(&mut self) {
        self.discarded = self.discarded.with(self.state.active.without(self.state.helpers));
    }

    /// A quad in which only helpers are left ends, as it does on hardware: a shader may rely on
    /// that to leave a loop.
    pub fn demote(&mut self) {
        self.discard();
        self.state.helpers = self.state.helpers.with(self.state.active);
        let idle = self.state.helpers.with(self.state.finished);
        self.finish(idle.iter().filter(|lane| idle.0 >> (lane & !3) & 0xf == 0xf).collect());
    }

    #[inline]
    pub fn active(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        self.state.active.iter()
    }

    #[inline]
    pub fn get(&self, slot: Slot, lane: usize) -> Cell {
        self.cells[slot as usize * self.width + lane]
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, lane: usize, cell: Cell) {
        self.cells[slot as usize * self.width + lane] = cell;
    }

    /// Where a lane's cell is, if a pointer to its variables leads to one.
    #[inline]
    pub fn locate(&self, slot: Slot, lane: usize) -> Option<usize> {
        let index = (slot as usize).checked_mul(self.width)? + lane;
        (index < self.cells.len()).then_some(index)
    }

    /// Another lane's cell as `reader` gets it.
    pub fn neighbour(&self, slot: Slot, lane: usize, reader: Value) -> Cell {
        let cell = if lane < self.width { self.get(slot, lane) } else { Cell::default() };
        let absent = Mark::when(!self.state.active.contains(lane), Cause::InactiveLane, reader);
        Cell::new(cell.bits, absent.or(cell.mark))
    }

    /// Sets a slot in each active lane.
    #[inline]
    pub fn compute(&mut self, slot: Slot, mut cell: impl FnMut(&Self, usize) -> Cell) {
        for lane in self.active() {
            let cell = cell(self, lane);
            self.set(slot, lane, cell);
        }
    }

    #[inline]
    pub fn copy(&mut self, from: impl Iterator<Item = Slot>, to: Span) {
        let (width, all) =
            (self.width, self.state.active == Lanes::first(self.state.lanes as usize));
        for (to, from) in to.slots().zip(from) {
            if all {
                let start = from as usize * width;
                self.cells.copy_within(start..start + width, to as usize * width);
            } else {
                self.compute(to, |wave, lane| wave.get(from, lane));
            }
        }
    }

    #[inline]
    pub fn assign(&mut self, from: Slot, to: Span, writer: Value) {
        let writer = Writer::new(writer);
        for (to, from) in to.slots().zip(from..) {
            self.compute(to, |wave, lane| Cell { writer, ..wave.get(from, lane) });
        }
    }
}
