//! Fills a [`Record`]: keeps, beside each cell, the node that put its value there.

use smallvec::SmallVec;

use super::wave::Wave;
use crate::exec::program::step::{Action, Control, Edge, ImageStep, Slot, Step};
use crate::exec::{Access, Address, Lanes, Node, Program, Record, Role, Use};
use crate::ir::{Op, Value};

type Uses = SmallVec<[Use; 6]>;

pub struct Recorder {
    pub record: Record,
    bytes: usize,
    /// For each wave that exists at once, the node in each cell.
    shadows: Vec<Vec<Option<u32>>>,
    has_barrier: bool,
    /// The phi that each slot belongs to.
    owners: Vec<Option<Value>>,
    /// Those of the step that is running.
    pub accesses: Vec<Access>,
    event: u32,
}

/// The recorder while it notes one step of one wave.
struct Pen<'a> {
    record: &'a mut Record,
    shadow: &'a mut [Option<u32>],
    event: &'a mut u32,
    wave: &'a Wave,
    accesses: &'a [Access],
    value: Value,
}

impl Recorder {
    pub fn new(program: &Program, bytes: usize) -> Self {
        let mut owners = vec![None; program.initial.len()];
        let phis = program.steps.iter().filter(|step| matches!(step.action, Action::Nothing));
        for step in phis.filter(|step| step.completes) {
            let span = program.spans[step.value.index()].unwrap_or_default();
            span.slots().for_each(|slot| _ = owners[slot as usize].get_or_insert(step.value));
        }
        let (record, shadows, accesses) = Default::default();
        let has_barrier = program.has_barrier;
        Self { record, bytes, shadows, has_barrier, owners, accesses, event: 0 }
    }

    fn pen<'a>(
        &'a mut self,
        wave: &'a Wave,
        value: Value,
    ) -> Option<(Pen<'a>, &'a [Option<Value>])> {
        let Self { record, shadows, event, accesses, owners, .. } = self;
        record.truncated |= size_of_val(&*record.nodes) + size_of_val(&*record.uses) > self.bytes;
        if record.truncated {
            return None;
        }
        let index = if self.has_barrier { wave.state.index as usize } else { 0 };
        shadows.resize_with(shadows.len().max(index + 1), || vec![None; wave.cells.len()]);
        Some((Pen { record, shadow: &mut shadows[index], event, wave, accesses, value }, owners))
    }

    /// Notes a step that has just run.
    pub fn step(&mut self, wave: &Wave, step: &Step) {
        self.accesses.sort_by_key(|access| access.lane);
        if let Some((mut pen, _)) = self.pen(wave, step.value) {
            pen.step(step);
        }
        self.accesses.clear();
    }

    /// Notes the phis of an edge that `lanes` have just taken.
    pub fn edge(&mut self, wave: &Wave, edge: &Edge, lanes: Lanes) {
        let Some((mut pen, owners)) = self.pen(wave, Value(0)) else { return };
        let mut made = Vec::new();
        for &(to, from) in &edge.moves {
            pen.value = owners[to as usize].unwrap_or(pen.value);
            *pen.event += 1;
            for lane in lanes.iter() {
                let used = Use { bits: wave.get(to, lane).bits, ..pen.cell(from, lane) };
                made.push((pen.at(to, lane), pen.add(Role::Move, lane, used.bits, &[used])));
            }
        }
        made.into_iter().for_each(|(at, node)| pen.shadow[at] = Some(node));
    }
}

impl Pen<'_> {
    fn at(&self, slot: Slot, lane: usize) -> usize {
        slot as usize * self.wave.width + lane
    }

    fn cell(&self, slot: Slot, lane: usize) -> Use {
        Use { bits: self.wave.get(slot, lane).bits, node: self.shadow[self.at(slot, lane)] }
    }

    fn cells(&self, slots: impl IntoIterator<Item = Slot>, lane: usize) -> Uses {
        slots.into_iter().map(|slot| self.cell(slot, lane)).collect()
    }

    fn add(&mut self, role: Role, lane: usize, bits: u64, uses: &[Use]) -> u32 {
        let (record, uses) = (&mut *self.record, &uses[..uses.len().min(u16::MAX.into())]);
        record.nodes.push(Node {
            bits,
            value: self.value,
            lane: self.wave.state.first_lane + lane as u32,
            event: *self.event,
            role,
            place: None,
            first_use: record.uses.len() as u32,
            uses: uses.len() as u16,
        });
        record.uses.extend_from_slice(uses);
        record.nodes.len() as u32 - 1
    }

    /// One event: a node for a slot in each active lane.
    fn define(&mut self, role: Role, slot: Slot, uses: impl Fn(&Self, usize) -> Uses) {
        *self.event += 1;
        for lane in self.wave.active() {
            let (uses, at) = (uses(self, lane), self.at(slot, lane));
            self.shadow[at] = Some(self.add(role, lane, self.wave.get(slot, lane).bits, &uses));
        }
    }

    fn from(&mut self, role: Role, slot: Slot, operands: &[Slot]) {
        self.define(role, slot, |pen, lane| pen.cells(operands.iter().copied(), lane));
    }

    /// A lane's access number `index` in this step.
    fn access(&self, lane: usize, index: usize) -> Option<&Access> {
        let first = self.accesses.partition_point(|access| access.lane < lane);
        self.accesses.get(first + index).filter(|access| access.lane == lane)
    }

    /// As [`add`](Self::add), for the node that makes such an access.
    fn add_access(&mut self, role: Role, lane: usize, index: usize, uses: &[Use]) -> u32 {
        let node = self.add(role, lane, uses[0].bits, uses);
        if let Some(&Access { address: Address::Resource(id, offset), in_bounds, .. }) =
            self.access(lane, index)
        {
            let word = if in_bounds { offset / 4 } else { u32::MAX };
            self.record.nodes[node as usize].place = Some((id, word));
        }
        node
    }

    /// Where an access went, if it was in bounds.
    fn address(&self, lane: usize, index: usize) -> Option<Address> {
        let access = self.access(lane, index)?;
        access.in_bounds.then_some(match access.address {
            Address::Resource(id, offset) => Address::Resource(id, offset & !3),
            other => other,
        })
    }

    fn remembered(&self, lane: usize, index: usize, bits: u64) -> Use {
        let node = self.address(lane, index).and_then(|address| match address {
            Address::Private(slot) => self.shadow[self.at(slot, lane)],
            other => self.record.memory.get(&other).copied(),
        });
        Use { bits, node }
    }

    fn write(&mut self, lane: usize, index: usize, values: usize, uses: &[Use]) {
        let node = self.add_access(Role::Write(values as u8), lane, index, uses);
        match self.address(lane, index) {
            Some(Address::Private(slot)) => self.shadow[self.at(slot, lane)] = Some(node),
            Some(other) => drop(self.record.memory.insert(other, node)),
            None => {}
        }
    }

    /// One event of writes.
    fn write_all(&mut self, index: usize, values: usize, operands: &[Slot]) {
        *self.event += 1;
        for lane in self.wave.active() {
            self.write(lane, index, values, &self.cells(operands.iter().copied(), lane));
        }
    }

    fn step(&mut self, step: &Step) {
        let (out, opaque) = (step.out, Role::Compute(Op::Opaque));
        match step.action {
            Action::Arithmetic(ref arithmetic) => {
                let count = arithmetic.op.info().operands.len().min(4);
                self.from(Role::Compute(arithmetic.op), out.start, &arithmetic.args[..count]);
            }
            Action::Special { args, .. } => self.from(opaque, out.start, &args),
            Action::Copy(from) | Action::Assign(from) => {
                out.slots().zip(from..).for_each(|(to, from)| self.from(Role::Move, to, &[from]));
            }
            Action::Gather(ref slots) => {
                out.slots().zip(slots).for_each(|(to, &from)| self.from(Role::Move, to, &[from]));
            }
            Action::Fill(_) => {
                let cells = self.at(out.start, 0)..self.at(out.start + out.len, 0);
                for row in self.shadow[cells].chunks_mut(self.wave.width) {
                    self.wave.active().for_each(|lane| row[lane] = None);
                }
            }
            Action::Select { condition, then, otherwise } => {
                self.from(Role::Compute(Op::Select), out.start, &[condition, then, otherwise]);
            }
            Action::Repack { from, .. } => {
                let parts: Vec<_> = from.slots().collect();
                out.slots().for_each(|to| self.from(Role::Compute(Op::Bitcast), to, &parts));
            }
            Action::Chain(ref chain) => {
                let indexes = chain.terms.iter().map(|term| term.index);
                self.from(Role::Address, out.start, &Vec::from_iter(indexes.chain([chain.base])));
            }
            Action::Resolve { handle, .. } => self.from(Role::Address, out.start, &[handle]),
            Action::Length { pointer, .. } | Action::Interpolate { pointer, .. } => {
                out.slots().for_each(|to| self.from(opaque, to, &[pointer]));
            }
            Action::Load { pointer, .. } => {
                out.slots().enumerate().for_each(|(index, to)| self.read(to, index, &[pointer]));
            }
            Action::Store { pointer, from, .. } => {
                for (index, from) in from.slots().enumerate() {
                    self.write_all(index, 1, &[from, pointer]);
                }
            }
            Action::Atomic(ref atomic) => {
                self.atomic(out.start, atomic.pointer, [atomic.operand, atomic.comparator]);
            }
            Action::Derivative { from, .. } => self.define(opaque, out.start, |pen, lane| {
                (lane & !3..=lane | 3).map(|lane| pen.cell(from, lane)).collect()
            }),
            Action::Subgroup(ref subgroup) => {
                for (index, to) in (0..).zip(out.slots()) {
                    self.define(opaque, to, |pen, own| {
                        let all =
                            pen.wave.active().map(|lane| pen.cell(subgroup.value.at(index), lane));
                        all.chain(pen.cells(subgroup.extra.slots(), own)).collect()
                    });
                }
            }
            Action::Image(ref image) => self.image(image, step),
            Action::IsHelper => self.from(opaque, out.start, &[]),
            Action::Counts(counts) => self.write_all(0, 3, &counts),
            Action::Control(Control::Switch(ref switch)) => {
                *self.event += 1;
                for lane in self.wave.active() {
                    let selector = self.cell(switch.selector, lane);
                    self.add(Role::Branch, lane, selector.bits, &[selector]);
                }
            }
            Action::Nothing | Action::Control(_) | Action::Refuse(_) => {}
            Action::Demote | Action::Emit { .. } | Action::EndStrip { .. } => {}
        }
    }

    /// One event of reads.
    fn read(&mut self, to: Slot, index: usize, operands: &[Slot]) {
        *self.event += 1;
        self.wave.active().for_each(|lane| self.read_one(to, lane, index, operands));
    }

    fn read_one(&mut self, to: Slot, lane: usize, index: usize, operands: &[Slot]) {
        let (mut uses, at) = (self.cells(operands.iter().copied(), lane), self.at(to, lane));
        uses.insert(0, self.remembered(lane, index, self.wave.get(to, lane).bits));
        self.shadow[at] = Some(self.add_access(Role::Read, lane, index, &uses));
    }

    /// A read, and then a write for each lane in turn, which rests on the write before it.
    fn atomic(&mut self, to: Slot, pointer: Slot, operands: [Slot; 2]) {
        *self.event += 1;
        for lane in self.wave.active() {
            self.read_one(to, lane, 0, &[pointer]);
            let found = self.remembered(lane, 0, self.wave.get(to, lane).bits);
            let pointer = self.cell(pointer, lane);
            let [operand, comparator] = operands.map(|slot| self.cell(slot, lane));
            self.write(lane, 0, 3, &[operand, comparator, found, pointer]);
        }
    }

    fn image(&mut self, image: &ImageStep, step: &Step) {
        let [coordinate, third, rest @ ..] = image.operands().map(|operand| operand.span);
        let spans = [third, coordinate].into_iter().chain(rest).chain([image.handles]);
        let operands: Vec<_> = spans.flat_map(|span| span.slots()).collect();
        if image.op == Op::ImageWrite {
            return self.write_all(0, third.len as usize, &operands);
        }
        for to in step.out.slots() {
            match image.op {
                Op::ImageTexelPointer => self.from(Role::Address, to, &operands),
                _ => self.read(to, 0, &operands),
            }
        }
    }
}
