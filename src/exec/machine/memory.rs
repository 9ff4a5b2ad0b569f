//! Pointer arithmetic, loads, stores and atomics.

use super::arithmetic::combine;
use super::wave::Wave;
use super::{Machine, Ran};
use crate::exec::cell::Writer;
use crate::exec::generate::Usage;
use crate::exec::program::scalar_bytes;
use crate::exec::program::step::{Atomic, Chain, Field, Memory, STRAYED, Slot, Span, Step};
use crate::exec::{Access, AccessKind, Address, Cause, Cell, Mark};
use crate::ir::{Op, Scalar, Value, eval};

pub fn chain(wave: &mut Wave, chain: &Chain, step: &Step) {
    wave.compute(step.out.start, |wave, lane| {
        let base = wave.get(chain.base, lane);
        let (mut offset, mut mark, mut strays) = (i128::from(chain.offset), base.mark, false);
        for term in &chain.terms {
            let index = wave.get(term.index, lane);
            strays |= term.bound.is_some_and(|bound| index.bits >= bound.into());
            let distance =
                i128::from(eval::signed(term.scalar, index.bits)) * i128::from(term.stride);
            (offset, mark) = (offset.saturating_add(distance), mark.or(index.mark));
        }
        let bits = match strays {
            true => base.bits | STRAYED,
            false => advance(base.bits, offset, chain.physical),
        };
        Cell::new(bits, mark.or(Mark::when(strays, Cause::OutOfBounds, step.value)))
    });
}

#[inline]
fn advance(pointer: u64, by: i128, physical: bool) -> u64 {
    if physical {
        return pointer.wrapping_add(by as u64);
    }
    let offset = u32::try_from(by.saturating_add((pointer & STRAYED).into()));
    match offset {
        Ok(offset) if pointer & STRAYED != STRAYED => (pointer & !STRAYED) | u64::from(offset),
        _ => pointer | STRAYED,
    }
}

/// One scalar in memory.
#[derive(Clone, Copy)]
struct Place {
    address: Address,
    scalar: Scalar,
    /// Whether it reads as zero and drops writes if it is out of bounds.
    robust: bool,
}

impl Machine<'_, '_> {
    pub(super) fn resolve(&mut self, handle: Slot, counter: bool, step: &Step) -> Ran {
        for lane in self.wave.active() {
            let handle = self.wave.get(handle, lane);
            let bound = self.store.resolve(handle.bits, counter)?;
            let address = self
                .store
                .address(bound)
                .map_or(Cell::undefined(Cause::Descriptor, step.value), Cell::defined);
            self.wave.set(step.out.start, lane, address.marked(handle.mark));
        }
        Ok(())
    }

    pub(super) fn length(&mut self, pointer: Slot, offset: u64, stride: u64, out: Slot) {
        let resources = &self.store.inputs.resources;
        self.wave.compute(out, |wave, lane| {
            let pointer = wave.get(pointer, lane);
            let rest = resources
                .locate(pointer.bits)
                .map_or(0, |(id, start)| resources[id].bytes.len().saturating_sub(start));
            Cell::new((rest as u64).saturating_sub(offset) / stride, pointer.mark)
        });
    }

    /// Scalar `index` of what a pointer points to.
    #[inline]
    fn place(&self, memory: &Memory, pointer: u64, index: u32) -> Place {
        let cell = u32::try_from(advance(pointer, index.into(), false)).unwrap_or(u32::MAX);
        let among_cells = |address| Place { address, scalar: Scalar::U64, robust: false };
        match *memory {
            Memory::Private => among_cells(Address::Private(cell)),
            Memory::Shared => among_cells(Address::Shared(cell)),
            Memory::Buffer { ref fields, physical } => {
                let Field { offset, scalar } = fields[index as usize];
                let found =
                    self.store.inputs.resources.locate(advance(pointer, offset.into(), physical));
                let address = found
                    .map_or(Address::Nowhere, |(id, offset)| Address::Resource(id, offset as u32));
                let unchecked = found.is_some_and(|(id, _)| self.store.is_unchecked(id));
                Place { address, scalar, robust: !physical && !unchecked }
            }
        }
    }

    /// `None` if it is out of bounds.
    #[inline]
    fn read(&mut self, place: Place, lane: usize, usage: Usage) -> Option<Cell> {
        match place.address {
            Address::Private(slot) => Some(self.wave.cells[self.wave.locate(slot, lane)?]),
            Address::Shared(cell) => self.shared.get(cell as usize).copied(),
            Address::Resource(id, offset) => {
                let start = offset as usize;
                let bytes = start..start.checked_add(scalar_bytes(place.scalar) as usize)?;
                if usage != Usage::Unused {
                    self.store.settle(id, bytes.clone(), usage.or(place.scalar));
                }
                let cell = self.store.read(id, bytes)?;
                Some(if place.scalar == Scalar::Bool {
                    Cell { bits: (cell.bits != 0).into(), ..cell }
                } else {
                    cell
                })
            }
            Address::Nowhere => None,
        }
    }

    /// Says whether it was in bounds.
    #[inline]
    fn write(&mut self, place: Place, lane: usize, cell: Cell, writer: Value) -> bool {
        let cell = Cell { writer: Writer::new(writer), ..cell };
        let seen = cell.marked(self.wave.steered[lane]);
        match place.address {
            Address::Private(slot) => {
                self.wave.locate(slot, lane).map(|at| self.wave.cells[at] = cell).is_some()
            }
            Address::Shared(at) => {
                self.shared.get_mut(at as usize).map(|old| *old = seen).is_some()
            }
            Address::Resource(id, offset) => {
                let bytes = &cell.bits.to_le_bytes()[..scalar_bytes(place.scalar) as usize];
                self.store.write(id, offset as usize, bytes, seen.mark, seen.writer)
            }
            Address::Nowhere => false,
        }
    }

    #[inline]
    pub(super) fn report_access(&mut self, value: Value, access: Access) {
        if let Some(observer) = &mut self.observer {
            observer.access(&self.wave.state, value, access);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.accesses.push(access);
        }
    }

    pub(super) fn load(&mut self, pointer: Slot, memory: &Memory, step: &Step) {
        for (index, slot) in (0..).zip(step.out.slots()) {
            let usage = self.program.usage[slot as usize];
            for lane in self.wave.active() {
                let pointer = self.wave.get(pointer, lane);
                let place = self.place(memory, pointer.bits, index);
                let found = self.read(place, lane, usage);
                let cell = found.unwrap_or(Cell::new(
                    0,
                    Mark::when(!place.robust, Cause::OutOfBounds, step.value),
                ));
                self.wave.set(slot, lane, Cell::new(cell.bits, pointer.mark.or(cell.mark)));
                let (address, in_bounds, bits) = (place.address, found.is_some(), cell.bits);
                self.report_access(
                    step.value,
                    Access { lane, kind: AccessKind::Read, address, in_bounds, bits },
                );
            }
        }
    }

    pub(super) fn store(&mut self, pointer: Slot, from: Span, memory: &Memory, value: Value) {
        let state = self.wave.state;
        let lanes = if matches!(memory, Memory::Private) {
            state.active
        } else {
            state.active.without(state.helpers)
        };
        for lane in lanes.iter() {
            let pointer = self.wave.get(pointer, lane);
            self.steer(lane, pointer.mark);
            for (index, slot) in (0..).zip(from.slots()) {
                let (place, cell) =
                    (self.place(memory, pointer.bits, index), self.wave.get(slot, lane));
                let in_bounds = self.write(place, lane, cell, value);
                self.steer(
                    lane,
                    Mark::when(!in_bounds && !place.robust, Cause::OutOfBounds, value),
                );
                let (address, bits) = (place.address, cell.bits);
                self.report_access(
                    value,
                    Access { lane, kind: AccessKind::Write, address, in_bounds, bits },
                );
            }
        }
    }

    /// Lanes take their turns from the lowest up.
    pub(super) fn atomic(&mut self, atomic: &Atomic, step: &Step) {
        let value = step.value;
        for lane in self.wave.active() {
            if self.wave.state.helpers.contains(lane) {
                self.wave.set(step.out.start, lane, Cell::undefined(Cause::InactiveLane, value));
                continue;
            }
            let [pointer, operand, comparator] =
                [atomic.pointer, atomic.operand, atomic.comparator]
                    .map(|slot| self.wave.get(slot, lane));
            let place = self.place(&atomic.memory, pointer.bits, 0);
            let found = self.read(place, lane, Usage::Unknown);
            // Robust access drops the write, but says nothing of the value that comes back.
            let old = found.unwrap_or(Cell::undefined(Cause::OutOfBounds, value));
            if let Some(new) = updated(atomic, old, operand, comparator, value) {
                let strays =
                    Mark::when(found.is_none() && !place.robust, Cause::OutOfBounds, value);
                self.steer(lane, pointer.mark.or(strays));
                self.write(place, lane, new, value);
            }
            self.wave.set(step.out.start, lane, old.marked(pointer.mark));
            let (address, in_bounds, bits) = (place.address, found.is_some(), old.bits);
            self.report_access(
                value,
                Access { lane, kind: AccessKind::Atomic, address, in_bounds, bits },
            );
        }
    }
}

/// What an atomic leaves in memory, if it writes.
fn updated(
    atomic: &Atomic,
    old: Cell,
    operand: Cell,
    comparator: Cell,
    value: Value,
) -> Option<Cell> {
    let op = match atomic.op {
        Op::AtomicLoad => return None,
        Op::AtomicStore | Op::AtomicExchange => return Some(operand),
        Op::AtomicCompareExchange => {
            let kept = if old.bits == comparator.bits { operand } else { old };
            return Some(kept.marked(old.mark).marked(comparator.mark));
        }
        Op::AtomicIAdd | Op::AtomicIIncrement => Op::IAdd,
        Op::AtomicISub | Op::AtomicIDecrement => Op::ISub,
        Op::AtomicSMin => Op::SMin,
        Op::AtomicUMin => Op::UMin,
        Op::AtomicSMax => Op::SMax,
        Op::AtomicUMax => Op::UMax,
        Op::AtomicAnd => Op::BitwiseAnd,
        Op::AtomicOr => Op::BitwiseOr,
        Op::AtomicXor => Op::BitwiseXor,
        Op::AtomicFAddEXT => Op::FAdd,
        Op::AtomicFMinEXT => Op::NMin,
        _ => Op::NMax,
    };
    Some(combine(op, atomic.scalar, old, operand, value))
}
