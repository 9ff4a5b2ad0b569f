//! A record of one wave, to step through in both directions.

use rustc_hash::FxHashMap;

use super::{Cell, Lanes, Observer, Results, WaveState};
use crate::ir::{Block, Module, Value, eval};

/// One phi or instruction as the wave ran it.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub value: Value,
    pub active: Lanes,
    pub helpers: Lanes,
    pub finished: Lanes,
    first_cell: u32,
    components: u32,
}

/// An [`Observer`] that keeps the results of one wave, up to a limit. A position is an index into
/// [`events`](Self::events). Runs repeat exactly, so to see another wave, run again.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The lane of the run whose wave is kept.
    lane: u32,
    bytes_left: usize,
    truncated: bool,
    wave: Option<WaveState>,
    events: Vec<Event>,
    cells: Vec<Cell>,
    /// The positions of each value's events.
    positions: FxHashMap<Value, Vec<u32>>,
    /// Each edge, after the position of the branch that took it.
    edges: Vec<(usize, Block, Block, Lanes)>,
}

impl Trace {
    /// Records the wave that holds this lane of the run, in about `bytes` of memory at most.
    pub fn new(lane: u32, bytes: usize) -> Self {
        Self { lane, bytes_left: bytes.min(u32::MAX as usize), ..Self::default() }
    }

    /// The recorded wave as it started; `None` if the run had no such lane.
    pub fn wave(&self) -> Option<WaveState> {
        self.wave
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Whether the wave ran on after the memory was used up.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// The result at a position, if this lane of the wave was active there.
    pub fn result(&self, position: usize, lane: usize) -> Option<&[Cell]> {
        let event = self.events.get(position).filter(|event| event.active.contains(lane))?;
        let rank = (event.active.0 & Lanes::first(lane).0).count_ones();
        let start = event.first_cell + rank * event.components;
        Some(&self.cells[start as usize..][..event.components as usize])
    }

    /// The positions, in order, at which a lane ran `value`.
    pub fn positions(&self, value: Value, lane: usize) -> impl DoubleEndedIterator<Item = usize> {
        let all = self.positions.get(&value).map_or(&[][..], Vec::as_slice);
        self.of_lane(all, lane)
    }

    fn of_lane(&self, positions: &[u32], lane: usize) -> impl DoubleEndedIterator<Item = usize> {
        let positions = positions.iter().map(|&position| position as usize);
        positions.filter(move |&position| self.events[position].active.contains(lane))
    }

    /// What `value` holds in a lane once the event at `position` has run.
    pub fn value_at(&self, position: usize, value: Value, lane: usize) -> Option<&[Cell]> {
        let all = self.positions.get(&value)?;
        let so_far = &all[..all.partition_point(|&at| at as usize <= position)];
        self.result(self.of_lane(so_far, lane).next_back()?, lane)
    }

    /// The edges that a lane took before `position`, in order.
    pub fn path(
        &self,
        position: usize,
        lane: usize,
    ) -> impl DoubleEndedIterator<Item = (Block, Block)> {
        let so_far = &self.edges[..self.edges.partition_point(|edge| edge.0 < position)];
        so_far.iter().filter(move |edge| edge.3.contains(lane)).map(|edge| (edge.1, edge.2))
    }

    /// The first position from `start` on whose result in this lane has an undefined component.
    pub fn next_undefined(&self, start: usize, lane: usize) -> Option<usize> {
        self.find(start, lane, |_, cell| cell.mark.is_undefined())
    }

    /// The first position from `start` on whose result in this lane has a NaN.
    pub fn next_nan(&self, module: &Module, start: usize, lane: usize) -> Option<usize> {
        self.find(start, lane, |value, cell| {
            let float = module[value].ty.scalar().filter(|scalar| scalar.is_float());
            float.is_some_and(|float| eval::to_f64(float, cell.bits).is_nan())
        })
    }

    fn find(
        &self,
        start: usize,
        lane: usize,
        test: impl Fn(Value, &Cell) -> bool,
    ) -> Option<usize> {
        (start..self.events.len()).find(|&position| {
            let cells = self.result(position, lane).unwrap_or_default();
            cells.iter().any(|cell| test(self.events[position].value, cell))
        })
    }

    /// Whether something of this size in this wave is to be kept.
    fn admits(&mut self, wave: &WaveState, bytes: usize) -> bool {
        if self.lane.wrapping_sub(wave.first_lane) >= wave.lanes {
            return false;
        }
        self.wave.get_or_insert(*wave);
        self.truncated |= bytes > self.bytes_left;
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        !self.truncated
    }
}

impl Observer for Trace {
    fn edge(&mut self, wave: &WaveState, from: Block, to: Block, lanes: Lanes) {
        if self.admits(wave, size_of::<(usize, Block, Block, Lanes)>()) {
            self.edges.push((self.events.len().saturating_sub(1), from, to, lanes));
        }
    }

    fn result(&mut self, wave: &WaveState, value: Value, results: Results) {
        let cells = results.components() * wave.active.0.count_ones() as usize;
        if !self.admits(wave, size_of::<Event>() + size_of::<u32>() + cells * size_of::<Cell>()) {
            return;
        }
        let WaveState { active, helpers, finished, .. } = *wave;
        let (first_cell, components) = (self.cells.len() as u32, results.components() as u32);
        self.positions.entry(value).or_default().push(self.events.len() as u32);
        self.events.push(Event { value, active, helpers, finished, first_cell, components });
        self.cells.extend(active.iter().flat_map(|lane| results.lane(lane)));
    }
}
