//! Turns global accesses into accesses to buffers.
//!
//! A forward analysis finds the table entry that each value is an offset from. Only the lower word
//! of an address is followed, as no buffer is longer than that can count.

use rspirv::spirv::{MemoryAccess, StorageClass};

use super::{Slot, displaced, element, operands_of, reach, slot_of, without_casts};
use crate::front::common::arithmetic::offset_index;
use crate::ir::{
    Assumption, Builder, Cfg, Class, Declared, DescriptorId, Effect, Holds, Module, Op, Type, Value,
};

/// Loops nested deeper than this may leave their addresses untraced.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fact {
    /// Not looked at yet, as what a back edge brings in the first round.
    Unseen,
    /// Built on no address.
    Plain,
    /// An offset from `Buffers::bases` of this index.
    Based(u32),
    /// Built on addresses in some other way.
    Mixed,
}

/// The address in an entry of a table.
#[derive(Clone, Copy)]
struct Base {
    slot: Slot,
    target: DescriptorId,
    stride: u32,
    hidden: bool,
}

#[derive(Default)]
pub struct Buffers {
    facts: Vec<Fact>,
    bases: Vec<Base>,
    /// Whether addresses serve only to access their buffers. Each buffer can then be taken to begin
    /// at zero, and the driver's table is needed no more.
    rebased: bool,
    /// Whether the code can see some address as a number.
    may_escape: bool,
    /// The loads and stores through physical pointers.
    accesses: Vec<Value>,
}

/// The lower word of the address that a pointer is made of, and a constant to add.
fn low_word(module: &Module, pointer: Value) -> Option<(Value, u32)> {
    let [address] = operands_of(module, pointer, Op::ConvertUToPtr)?;
    let (address, offset) = displaced(module, address);
    let [low, _] = operands_of(module, without_casts(module, address), Op::CompositeConstruct)?;
    Some((low, offset))
}

/// The table entry that a load reads a word of, and whether that is its upper word.
fn base_of(module: &Module, load: Value) -> Option<(Base, bool)> {
    let slot = slot_of(module, load)?;
    let entries =
        module[slot.buffer].tables.iter().filter(|table| table.offset == slot.offset & !4);
    let mut entries = entries.filter_map(|table| match table.holds {
        Holds::Addresses(target) => Some((table, target)),
        Holds::Handles(_) => None,
    });
    let (table, target) = entries.find(|(table, _)| (table.count > 1) == slot.index.is_some())?;
    Some((Base { slot, target, stride: table.stride, hidden: table.hidden }, slot.offset & 4 != 0))
}

impl Buffers {
    pub fn trace(module: &Module) -> Self {
        let mut buffers = Self { rebased: true, ..Self::default() };
        if module.values().all(|value| module[value].op != Op::ConvertUToPtr) {
            return buffers;
        }
        buffers.facts = vec![Fact::Unseen; module.value_bound()];
        for function in module.function_ids() {
            let cfg = Cfg::new(module, function);
            if !(0..MAX_ROUNDS).any(|round| buffers.round(module, &cfg, round == 0)) {
                buffers.facts.fill(Fact::Mixed);
            }
            buffers.may_escape = buffers.bases.iter().any(|base| !base.hidden);
            module.body(function).for_each(|value| buffers.inspect(module, value));
        }
        buffers
    }

    #[inline]
    fn fact(&self, module: &Module, value: Value) -> Fact {
        match module[value].op {
            Op::Constant | Op::Undef | Op::Variable => Fact::Plain,
            _ => self.facts.get(value.index()).copied().unwrap_or(Fact::Plain),
        }
    }

    /// Goes through the function once, and says whether the phis agree with what came of that.
    fn round(&mut self, module: &Module, cfg: &Cfg, is_first: bool) -> bool {
        for &block in cfg.order() {
            for &phi in &module[block].phis {
                self.facts[phi.index()] = self.joined(module, phi);
            }
            for &value in &module[block].insts {
                if module[value].op != Op::Load {
                    self.facts[value.index()] = self.transfer(module, value);
                } else if is_first {
                    self.facts[value.index()] = self.loaded(module, value);
                }
            }
        }
        let mut phis = cfg.order().iter().flat_map(|&block| &module[block].phis);
        phis.all(|&phi| self.joined(module, phi) == self.facts[phi.index()])
    }

    fn loaded(&mut self, module: &Module, load: Value) -> Fact {
        let base = match base_of(module, load) {
            None => return Fact::Plain,
            Some((_, true)) => return Fact::Mixed,
            Some((base, false)) => base,
        };
        // Only the newest few are compared, which bounds the time; a twin merely joins as mixed.
        let mut known = self.bases.iter().enumerate().rev().take(64);
        let index = known.find(|known| known.1.slot == base.slot).map(|known| known.0);
        Fact::Based(index.unwrap_or_else(|| {
            self.bases.push(base);
            self.bases.len() - 1
        }) as u32)
    }

    /// Of a phi, or of the arms of a selection.
    fn joined(&self, module: &Module, value: Value) -> Fact {
        let arms = module.args(value).skip(usize::from(module[value].op == Op::Select));
        let (mut joined, mut has_undefined) = (Fact::Unseen, false);
        for arm in arms {
            joined = match (joined, self.fact(module, arm)) {
                _ if module[arm].op == Op::Undef => {
                    has_undefined = true;
                    joined
                }
                (Fact::Unseen, fact) | (fact, Fact::Unseen) => fact,
                (one, other) if one == other => one,
                _ => Fact::Mixed,
            };
        }
        match joined {
            // The index of the entry need not be known on the path that brings nothing.
            Fact::Based(base)
                if has_undefined && self.bases[base as usize].slot.index.is_some() =>
            {
                Fact::Mixed
            }
            Fact::Unseen => Fact::Plain,
            fact => fact,
        }
    }

    #[inline]
    fn transfer(&self, module: &Module, value: Value) -> Fact {
        let inst = &module[value];
        if inst.op == Op::Select && self.fact(module, module.arg(value, 0)) == Fact::Plain {
            return self.joined(module, value);
        }
        let mut built_on = module.args(value).map(|arg| self.fact(module, arg)).enumerate();
        let Some((place, first)) = built_on.find(|pair| pair.1 != Fact::Plain) else {
            return Fact::Plain;
        };
        let second = built_on.find(|pair| pair.1 != Fact::Plain).map(|pair| pair.1);
        match (inst.op, second) {
            // What memory gives back is no address.
            _ if inst.op == Op::ConvertUToPtr || inst.op.is_atomic() => Fact::Plain,
            (Op::IAdd | Op::Bitcast | Op::CopyObject, None) if inst.ty.bits() == 32 => first,
            (Op::ISub, None) if place == 0 => first,
            // A register that is written under a guard mixes in whatever it held before.
            (Op::IAdd, Some(other))
                if inst.ty.bits() == 32
                    && let Some(base) = self.beside_mixed(first, other) =>
            {
                base
            }
            (Op::ISub | Op::IEqual | Op::INotEqual, Some(second @ Fact::Based(_)))
                if first == second =>
            {
                Fact::Plain
            }
            _ => Fact::Mixed,
        }
    }

    /// Of two terms, the one that is based on a hidden address if the other is mixed.
    fn beside_mixed(&self, one: Fact, other: Fact) -> Option<Fact> {
        match (one, other) {
            (Fact::Based(base), Fact::Mixed) | (Fact::Mixed, Fact::Based(base)) => {
                self.bases[base as usize].hidden.then_some(Fact::Based(base))
            }
            _ => None,
        }
    }

    fn base(&self, module: &Module, pointer: Value) -> Option<(Base, Value, u32)> {
        let (low, offset) = low_word(module, pointer)?;
        let Fact::Based(base) = self.fact(module, low) else { return None };
        Some((self.bases[base as usize], low, offset))
    }

    /// Notes the accesses, and any use of an address that needs the real one.
    fn inspect(&mut self, module: &Module, value: Value) {
        let op = module[value].op;
        let accesses = matches!(op, Op::Load | Op::Store) || op.is_atomic();
        if accesses && module[module.arg(value, 0)].op == Op::ConvertUToPtr {
            let pointer = module.arg(value, 0);
            let base = self.base(module, pointer);
            if base
                .is_some_and(|found| op != Op::Load && module[found.0.target].class == Class::Cbv)
                && let Some((low, _)) = low_word(module, pointer)
            {
                self.facts[low.index()] = Fact::Mixed;
            }
            self.rebased &= self.base(module, pointer).is_some();
            self.accesses.push(value);
        }
        if self.may_escape && op.effect() != Effect::Pure && op != Op::Phi {
            self.rebased &= module
                .args(value)
                .all(|arg| matches!(self.fact(module, arg), Fact::Plain | Fact::Unseen));
        }
    }

    /// Zero in place of a word of an address that is needed no more.
    #[inline]
    pub fn address(&mut self, b: &mut Builder, load: Value) -> Option<Value> {
        let is_address = self.rebased && !matches!(self.fact(b, load), Fact::Plain | Fact::Unseen);
        let ty = b.ty(load);
        is_address.then(|| b.constant(ty, 0))
    }

    /// The element of a buffer that a physical pointer points to.
    pub fn access(&mut self, b: &mut Builder, pointer: Value) -> Option<Value> {
        let Some((Base { slot, target, stride, .. }, mut low, offset)) = self.base(b, pointer)
        else {
            let origin = b.origin;
            if b.assumptions
                .last()
                .is_none_or(|last| (last.origin, &*last.text) != (origin, UNTRACED))
            {
                b.assumptions.push(Assumption { text: UNTRACED.into(), origin });
            }
            return None;
        };
        if !self.rebased {
            let (table, address, two) = (
                b.handle(slot.buffer, None, false),
                offset_index(b, slot.index, slot.offset),
                b.u32(2),
            );
            let word = b.apply(Op::ShiftRightLogical, [address, two]);
            let word = b.buffer_element(StorageClass::Uniform, table, Type::U32, word);
            let start = b.load(word);
            low = b.apply(Op::ISub, [low, start]);
        }
        let (_, ty) = b.pointer_type(pointer)?;
        let (byte, shift) = (offset_index(b, Some(low), offset), b.u32((ty.bits() / 8).ilog2()));
        let index = b.apply(Op::ShiftRightLogical, [byte, shift]);
        let which = element(b, slot.index, stride);
        let handle = b.handle(target, which, true);
        let class = if b[target].class == Class::Cbv {
            StorageClass::Uniform
        } else {
            StorageClass::StorageBuffer
        };
        Some(b.buffer_element(class, handle, ty, index))
    }

    /// Moves what the accesses said of themselves to their descriptors, and trims the arrays.
    pub fn finish(self, module: &mut Module) {
        for &access in &self.accesses {
            let Some([handle, _]) = operands_of(module, module.arg(access, 0), Op::BufferElement)
            else {
                continue;
            };
            let (op, target) = (module[access].op, DescriptorId(module.literal(handle, 0)));
            if let Op::Load | Op::Store = op {
                let count = if op == Op::Load { 1 } else { 2 };
                let operands: smallvec::SmallVec<[_; 4]> = module.operands(access).into();
                let mask = operands.get(count).and_then(|mask| mask.literal()).unwrap_or(0);
                if mask & MemoryAccess::VOLATILE.bits() != 0 && module[target].class == Class::Uav {
                    module[target].declared |= Declared::COHERENT;
                }
                module.rewrite(access, op, &operands[..count]);
            }
        }
        if self.rebased && self.bases.iter().any(|base| base.slot.index.is_some()) {
            self.trim_arrays(module);
        }
    }

    fn trim_arrays(&self, module: &mut Module) {
        let mut needed = vec![0; module.descriptors.len()];
        for handle in module.values().filter(|&value| module[value].op == Op::Handle) {
            let id = DescriptorId(module.literal(handle, 0));
            let (bytes, stride) = match module
                .args(handle)
                .next()
                .and_then(|index| operands_of(module, index, Op::ShiftRightLogical))
            {
                Some([bytes, shift]) => {
                    (Some(bytes), 1 << module.constant_bits(shift).unwrap_or(0).min(31))
                }
                None => (None, 1),
            };
            needed[id.index()] =
                reach(module, bytes, stride, module[id].count.unwrap_or(1)).max(needed[id.index()]);
        }
        for base in self.bases.iter().filter(|base| base.slot.index.is_some()) {
            // An array of one would be no array.
            let count = needed[base.target.index()].max(2);
            module[base.target].count = Some(count);
            let tables = module[base.slot.buffer].tables.iter_mut();
            tables
                .filter(|table| table.holds == Holds::Addresses(base.target))
                .for_each(|table| table.count = count);
        }
    }
}

const UNTRACED: &str =
    "this address cannot be traced to a constant buffer slot, so it is a device address";
