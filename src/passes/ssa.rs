//! Replaces registers and simple variables by values, with phis where paths meet.
//!
//! Needs lifted IR. Ensures that no `Register` is accessed, nor any local variable that is only
//! loaded and stored whole. A register read as another type than it was written gets a bitcast.
//!
//! This is the algorithm of Cytron et al. ("Efficiently Computing Static Single Assignment Form",
//! 1991), except that a join stays a mere record until something reads it. That prunes the dead
//! phis of reused registers without a liveness analysis.

use rspirv::spirv::StorageClass;

use crate::ir::{
    Block, Cfg, Flags, Function, Module, Note, Op, Operand, Reason, Type, TypeDef, Value,
};
use crate::spare::{self, Spare};

const NONE: u32 = u32::MAX;

/// What a variable holds at some point.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Def {
    Unwritten,
    Value(Value),
    /// An index into `Ssa::joins`.
    Join(u32),
}

/// A variable that is being promoted.
// At this size, a shift finds one.
#[repr(align(32))]
struct Slot {
    variable: Value,
    ty: Type,
    current: Def,
    /// Read in some block before that block writes it.
    crosses_blocks: bool,
    /// The head of its list in `Lists`: the blocks that write it.
    writers: u32,
    /// The block that was last seen to write it.
    writer: Block,
}

impl Slot {
    /// Gives it a definition in `block`. The first there goes to `undo`, where `index` stands for it.
    #[inline(always)]
    fn define(&mut self, index: u32, block: Block, def: Def, undo: &mut Vec<(u32, Def)>) {
        if std::mem::replace(&mut self.writer, block) != block && self.crosses_blocks {
            undo.push((index, self.current));
        }
        self.current = def;
    }
}

/// A block where different definitions of a slot may meet.
#[derive(Clone, Copy)]
struct Join {
    slot: u32,
    block: Block,
    /// The block's next join.
    next: u32,
    /// Where its definitions start in `Ssa::inputs`, one for each predecessor.
    inputs: u32,
    phi: Option<Value>,
}

#[derive(Clone, Copy)]
struct BlockState {
    /// The head of its list in `Lists`: its dominance frontier.
    frontier: u32,
    first_join: u32,
    /// The last slot for which it got a join, and for which it was queued.
    joined: u32,
    queued: u32,
    /// Its place in the function, by which lists of predecessors are sorted.
    position: u32,
}

const FRESH: BlockState =
    BlockState { frontier: NONE, first_join: NONE, joined: NONE, queued: NONE, position: 0 };

/// Many linked lists of blocks in one vector.
#[derive(Default)]
struct Lists(Vec<(Block, u32)>);

impl Lists {
    /// Puts `block` first, unless it is first already. Returns whether it did.
    fn push(&mut self, head: &mut u32, block: Block) -> bool {
        let new = self.0.get(*head as usize).is_none_or(|first| first.0 != block);
        if new {
            self.0.push((block, std::mem::replace(head, self.0.len() as u32)));
        }
        new
    }

    fn iter(&self, mut at: u32) -> impl Iterator<Item = Block> {
        std::iter::from_fn(move || {
            let block;
            (block, at) = *self.0.get(at as usize)?;
            Some(block)
        })
    }
}

#[derive(Default)]
struct Ssa {
    /// For each variable, its index in `slots`.
    slot_of: Vec<u32>,
    slots: Vec<Slot>,
    blocks: Vec<BlockState>,
    lists: Lists,
    joins: Vec<Join>,
    inputs: Vec<Def>,
    /// What slots held before the blocks on the path from the entry wrote them.
    undo: Vec<(u32, Def)>,
    /// Joins whose phi has no operands yet.
    unfilled: Vec<u32>,
    /// The blocks whose frontiers are still to get a join.
    queue: Vec<Block>,
    /// The blocks from the entry to the one being renamed, each with its place in `undo`.
    path: Vec<(Block, usize)>,
    /// Of the phi that is being filled.
    operands: Vec<Operand>,
    /// Until a load is replaced no operand is stale, and straight code from DXBC has no load.
    replaced_any: bool,
}

#[inline(never)]
pub fn run(module: &mut Module) {
    thread_local!(static SPARE: Spare<Ssa> = const { Spare::new() });
    if module.functions.iter().any(|function| !function.locals.is_empty()) {
        spare::with(&SPARE, module.value_bound(), |ssa| {
            ssa.replaced_any = false;
            module.function_ids().for_each(|function| ssa.promote(module, function));
        });
    }
}

/// The type of a local's value, if a phi may have that type.
#[inline]
pub(super) fn promoted_type(module: &Module, local: Value) -> Option<Type> {
    if module[local].op == Op::Register {
        return Some(module[local].ty);
    }
    let (_, ty) = module.pointer_type(local)?;
    let allowed = match module.types[ty] {
        TypeDef::Scalar(_) | TypeDef::Vector(..) | TypeDef::Matrix { .. } => true,
        TypeDef::Struct(_) | TypeDef::Array { .. } => module.header.is_some(),
        TypeDef::Pointer(class, _) => class == StorageClass::PhysicalStorageBuffer,
        _ => false,
    };
    allowed.then_some(ty)
}

/// `value` as `ty` where that takes no instruction, or else the value to bitcast.
#[inline(always)]
pub(super) fn retyped(module: &mut Module, value: Value, ty: Type) -> Result<Value, Value> {
    if module[value].ty == ty { Ok(value) } else { reinterpreted(module, value, ty) }
}

fn reinterpreted(module: &mut Module, value: Value, ty: Type) -> Result<Value, Value> {
    let inst = module[value];
    match inst.op {
        Op::Undef => Ok(module.undef(ty)),
        Op::Constant if ty.is_scalar() => {
            let bits = module.constant_bits(value).unwrap_or_default();
            Ok(module.constant(ty, bits))
        }
        Op::Bitcast if inst.flags.is_empty() => {
            let source = module.resolve(module.arg(value, 0));
            match module[source].ty {
                before if before == ty => Ok(source),
                before if before.is_scalar() && inst.ty.is_scalar() => Err(source),
                _ => Err(value),
            }
        }
        _ => Err(value),
    }
}

/// `value` as `ty` at the end of `block`, for a phi of one of its successors.
pub(super) fn retyped_at_end(module: &mut Module, block: Block, value: Value, ty: Type) -> Value {
    retyped(module, value, ty).unwrap_or_else(|source| {
        let cast = module.add(Op::Bitcast, ty, &[source.into()], module[source].origin);
        let insts = &mut module[block].insts;
        insts.insert(insts.len() - 1, cast);
        cast
    })
}

/// What a load or store goes through.
#[inline(always)]
fn accessed_variable(module: &Module, value: Value) -> Option<Value> {
    match module[value].op {
        Op::Load | Op::Store => module[value].first_arg().or_else(|| module.args(value).next()),
        _ => None,
    }
}

impl Ssa {
    /// Leaves no slots behind, so the next function may be of any module.
    fn promote(&mut self, module: &mut Module, function: Function) {
        self.choose_slots(module, function);
        if self.slots.is_empty() {
            return;
        }
        if let [only] = module[function].blocks[..] {
            self.rename_block(module, only);
        } else {
            let cfg = module.take_cfg(function);
            self.place_joins(module, function, &cfg);
            self.rename(module, function, &cfg);
            self.fill_phis(module, &cfg);
            module.keep_cfg(cfg);
        }
        let locals = &mut module[function].locals;
        match locals.len() == self.slots.len() {
            true => locals.clear(),
            false => locals.retain(|&local| self.slot(local).is_none()),
        }
        self.slots.iter().for_each(|slot| self.slot_of[slot.variable.index()] = NONE);
        self.slots.clear();
    }

    #[inline]
    fn slot(&self, variable: Value) -> Option<u32> {
        self.slot_of.get(variable.index()).copied().filter(|&slot| slot != NONE)
    }

    fn choose_slots(&mut self, module: &Module, function: Function) {
        let locals = &module[function].locals;
        let Some(last) = locals.iter().max() else { return };
        self.slot_of.resize(self.slot_of.len().max(last.index() + 1), NONE);
        let mut any_variable = false;
        for &local in locals.iter().filter(|&&local| promoted_type(module, local).is_some()) {
            self.slot_of[local.index()] = 0;
            any_variable |= module[local].op == Op::Variable;
        }
        if any_variable {
            for value in module.body(function) {
                let inst = &module[value];
                let direct =
                    matches!(inst.op, Op::Load | Op::Store) && !inst.flags.contains(Flags::PINNED);
                for escaped in module.args(value).skip(direct.into()) {
                    if let Some(slot) = self.slot_of.get_mut(escaped.index()) {
                        *slot = NONE;
                    }
                }
            }
        }
        self.slots.reserve(locals.len());
        for &variable in locals {
            if let (Some(_), Some(ty)) = (self.slot(variable), promoted_type(module, variable)) {
                self.slot_of[variable.index()] = self.slots.len() as u32;
                let current = module.args(variable).next().map_or(Def::Unwritten, Def::Value);
                self.slots.push(Slot {
                    variable,
                    ty,
                    current,
                    crosses_blocks: false,
                    writers: NONE,
                    writer: Block(NONE),
                });
            }
        }
    }

    /// Records a join on the iterated dominance frontier of each slot's writers.
    #[inline(never)]
    fn place_joins(&mut self, module: &Module, function: Function, cfg: &Cfg) {
        self.blocks.resize(module.blocks.len(), FRESH);
        module[function].blocks.iter().for_each(|block| self.blocks[block.index()] = FRESH);
        self.lists.0.clear();
        self.joins.clear();
        self.inputs.clear();
        self.lists.0.reserve(4 * module[function].blocks.len() + 2 * self.slots.len());
        self.find_frontiers(cfg);
        self.find_writers(module, cfg);
        let (queue, mut inputs) = (&mut self.queue, 0);
        for (slot, data) in (0..).zip(&self.slots).filter(|(_, data)| data.crosses_blocks) {
            queue.extend(self.lists.iter(data.writers));
            queue.iter().for_each(|block: &Block| self.blocks[block.index()].queued = slot);
            while let Some(writer) = queue.pop() {
                for block in self.lists.iter(self.blocks[writer.index()].frontier) {
                    let state = &mut self.blocks[block.index()];
                    if std::mem::replace(&mut state.joined, slot) == slot {
                        continue;
                    }
                    let next = std::mem::replace(&mut state.first_join, self.joins.len() as u32);
                    self.joins.push(Join { slot, block, next, inputs: inputs as u32, phi: None });
                    inputs += cfg.predecessors(block).len();
                    if std::mem::replace(&mut state.queued, slot) != slot {
                        queue.push(block);
                    }
                }
            }
        }
        self.inputs.resize(inputs, Def::Unwritten);
    }

    fn find_frontiers(&mut self, cfg: &Cfg) {
        for &block in cfg.order() {
            let predecessors = cfg.predecessors(block).iter();
            for &from in predecessors.filter(|&&from| cfg.is_reachable(from)) {
                let mut runner = Some(from);
                while let Some(above) = runner.filter(|_| runner != cfg.idom(block)) {
                    let new = self.lists.push(&mut self.blocks[above.index()].frontier, block);
                    runner = cfg.idom(above).filter(|_| new);
                }
            }
        }
    }

    #[inline(never)]
    fn find_writers(&mut self, module: &Module, cfg: &Cfg) {
        let (slot_of, slots) = (&self.slot_of[..], &mut self.slots[..]);
        for &block in cfg.order() {
            for &value in &module[block].insts {
                if let Some(variable) = accessed_variable(module, value)
                    && let Some(&slot) = slot_of.get(variable.index())
                    && let Some(slot) = slots.get_mut(slot as usize)
                    && slot.writer != block
                {
                    if module[value].op == Op::Load {
                        slot.crosses_blocks = true;
                    } else {
                        slot.writer = block;
                        self.lists.push(&mut slot.writers, block);
                    }
                }
            }
        }
        slots.iter_mut().for_each(|slot| slot.writer = Block(NONE));
    }

    #[inline(never)]
    fn rename(&mut self, module: &mut Module, function: Function, cfg: &Cfg) {
        let mut late = Vec::new();
        for (position, &block) in (0..).zip(&module[function].blocks) {
            self.blocks[block.index()].position = position;
            late.extend_from_slice(&module[block].phis);
        }
        self.path.clear();
        self.undo.clear();
        self.undo.reserve(4 * self.slots.len());
        for &block in cfg.tree_order() {
            while let Some((_, mark)) = self.path.pop_if(|(above, _)| !cfg.dominates(*above, block))
            {
                self.unwind(mark);
            }
            self.path.push((block, self.undo.len()));
            let mut at = self.blocks[block.index()].first_join;
            while let Some(&Join { slot, next, .. }) = self.joins.get(at as usize) {
                self.slots[slot as usize].define(slot, block, Def::Join(at), &mut self.undo);
                at = next;
            }
            self.rename_block(module, block);
            module.successors(block).for_each(|target| self.pass_along(cfg, block, target));
        }
        self.unwind(0);
        let unreachable = cfg.unreachable();
        if !unreachable.is_empty() {
            // Each of them starts with nothing written, so every write has to be undone.
            self.slots
                .iter_mut()
                .for_each(|slot| (slot.current, slot.crosses_blocks) = (Def::Unwritten, true));
        }
        for &block in &unreachable {
            self.rename_block(module, block);
            self.unwind(0);
        }
        // These may use loads that were replaced after they were seen.
        late.extend(unreachable.iter().flat_map(|&block| &module[block].insts));
        late.into_iter().for_each(|value| module.resolve_operands(value));
    }

    fn unwind(&mut self, mark: usize) {
        for (slot, def) in self.undo.drain(mark..).rev() {
            self.slots[slot as usize].current = def;
        }
    }

    /// Gives the joins of `target` what the slots hold at the end of `from`.
    fn pass_along(&mut self, cfg: &Cfg, from: Block, target: Block) {
        let mut at = self.blocks[target.index()].first_join;
        if at == NONE {
            return;
        }
        let position = |block: &Block| self.blocks[block.index()].position;
        let edge =
            cfg.predecessors(target).partition_point(|other| position(other) < position(&from));
        while let Some(join) = self.joins.get(at as usize) {
            self.inputs[join.inputs as usize + edge] = self.slots[join.slot as usize].current;
            at = join.next;
        }
    }

    #[inline(never)]
    fn rename_block(&mut self, module: &mut Module, block: Block) {
        let mut insts = std::mem::take(&mut module[block].insts);
        let (places, mut kept) = (&mut insts[..], 0);
        for at in 0..places.len() {
            let value = places[at];
            if let Some(variable) = accessed_variable(module, value)
                && let Some(&index) = self.slot_of.get(variable.index())
                && let Some(slot) = self.slots.get_mut(index as usize)
            {
                if module[value].op == Op::Store {
                    let stored = module.resolve(module.arg(value, 1));
                    module.remove(value, None, Reason::Promoted);
                    slot.define(index, block, Def::Value(stored), &mut self.undo);
                    continue;
                }
                let def = slot.current;
                if !self.replace_load(module, value, def) {
                    continue;
                }
            } else if self.replaced_any {
                module.resolve_operands(value);
            }
            places[kept] = value;
            kept += 1;
        }
        insts.truncate(kept);
        module[block].insts = insts;
    }

    /// Returns whether the load stays in its block, as another instruction.
    #[inline(never)]
    fn replace_load(&mut self, module: &mut Module, load: Value, def: Def) -> bool {
        let ty = module[load].ty;
        let held = self.value_of(module, def, ty);
        match retyped(module, held, ty) {
            Ok(held) if module[load].flags.contains(Flags::NON_UNIFORM) => {
                module.rewrite(load, Op::CopyObject, &[held.into()]);
            }
            Ok(held) => {
                module.remove(load, Some(held), Reason::Promoted);
                self.replaced_any = true;
                return false;
            }
            Err(source) => module.rewrite(load, Op::Bitcast, &[source.into()]),
        }
        true
    }

    #[inline(always)]
    fn value_of(&mut self, module: &mut Module, def: Def, ty: Type) -> Value {
        match def {
            Def::Value(value) => value,
            Def::Unwritten => module.undef(ty),
            Def::Join(index) => {
                self.joins[index as usize].phi.unwrap_or_else(|| self.make_phi(module, index))
            }
        }
    }

    #[inline(never)]
    fn make_phi(&mut self, module: &mut Module, index: u32) -> Value {
        let join = &mut self.joins[index as usize];
        let slot = &self.slots[join.slot as usize];
        let phi = module.add(Op::Phi, slot.ty, &[], module[join.block].origin);
        module[join.block].phis.push(phi);
        module.notes.push((phi.into(), Note::JoinsVariable(slot.variable)));
        join.phi = Some(phi);
        self.unfilled.push(index);
        phi
    }

    #[inline(never)]
    fn fill_phis(&mut self, module: &mut Module, cfg: &Cfg) {
        let mut operands = std::mem::take(&mut self.operands);
        while let Some(index) = self.unfilled.pop() {
            let Join { block, inputs, phi: Some(phi), .. } = self.joins[index as usize] else {
                continue;
            };
            let ty = module[phi].ty;
            operands.clear();
            for (edge, &from) in cfg.predecessors(block).iter().enumerate() {
                let input = self.value_of(module, self.inputs[inputs as usize + edge], ty);
                operands
                    .extend([Operand::Value(retyped_at_end(module, from, input, ty)), from.into()]);
            }
            module.rewrite(phi, Op::Phi, &operands);
        }
        self.operands = operands;
    }
}
