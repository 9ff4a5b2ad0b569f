//! One side of a diff: its lines, in an order that ids and declarations have no say in.

use rspirv::spirv::Decoration;

use super::Item;
use super::fingerprint::{Fingerprints, hash, is_declaration};
use crate::ir::{Block, Effect, Function, Module, Op, Operand, Type, TypeDef, Value};

/// How many keys a line of code has.
pub(super) const LEVELS: usize = 5;
/// The key that covers all of a line but the identity of its operands.
pub(super) const SHAPE: usize = 2;

pub(super) struct Declaration {
    pub item: Item,
    pub print: u64,
    /// What may identify it where it has changed: its place, and its name. 0 for none.
    pub marks: [u64; 2],
}

pub(super) struct Lines<'m> {
    pub module: &'m Module,
    pub prints: Fingerprints<'m>,
    pub declarations: Vec<Declaration>,
    pub code: Vec<Item>,
    /// For each line of code, from the most telling to the least: all that it is computed from,
    /// itself with its operands' shapes, its shape, its operation, and its type.
    pub keys: Vec<[u64; LEVELS]>,
}

impl<'m> Lines<'m> {
    pub fn new(module: &'m Module, header: bool) -> Self {
        let prints = Fingerprints::new(module);
        let (declarations, code, keys) = Default::default();
        let mut lines = Self { module, prints, declarations, code, keys };
        if header {
            lines.declare_header();
        }
        lines.declare_entry_points();
        lines.declare_globals();
        lines.list_code();
        lines.find_keys();
        lines
    }

    fn declare(&mut self, item: Item, print: u64, marks: [u64; 2]) {
        self.declarations.push(Declaration { item, print, marks });
    }

    fn name(&self, target: impl Into<Operand>) -> u64 {
        self.prints.lookup.name(self.module, target, None).map_or(0, hash)
    }

    fn declare_header(&mut self) {
        let Some(header) = &self.module.header else { return };
        let print = hash((header.version, header.addressing, header.memory));
        self.declare(Item::Header, print, [hash("header"), 0]);
        for &capability in &self.module.capabilities {
            self.declare(Item::Capability(capability), hash(("capability", capability)), [0; 2]);
        }
        for (index, name) in header.extensions.iter().enumerate() {
            self.declare(Item::Extension(index), hash(("extension", name)), [0; 2]);
        }
    }

    fn declare_entry_points(&mut self) {
        let several = self.module.entry_points.len() > 1;
        for (index, entry) in self.module.entry_points.iter().enumerate() {
            let print = hash((entry.model, &entry.name));
            self.declare(Item::EntryPoint(index), print, [hash(("entry", entry.model)), 0]);
            for (at, mode) in entry.modes.iter().enumerate() {
                let place = hash(("mode", several.then_some(print), mode.mode));
                let print = hash((place, self.prints.operands(&mode.operands)));
                self.declare(Item::Mode(index, at), print, [place, 0]);
            }
        }
    }

    fn declare_globals(&mut self) {
        let module = self.module;
        // In SPIR-V, the variables say it all.
        for id in module.descriptor_ids().filter(|_| module.header.is_none()) {
            let name = Some(&module[id].name).filter(|name| !name.is_empty());
            let marks = [self.prints.slot(id), name.map_or(0, |name| hash(("descriptor", name)))];
            let print = self.prints.descriptor(id);
            self.declare(Item::Descriptor(id), print, marks);
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for ty in (0..module.types.bound()).map(Type::new) {
            if matches!(module.types[ty], TypeDef::Struct(_) | TypeDef::Array { stride: 1.., .. }) {
                let print = self.prints.ty(ty, true);
                if seen.insert(print) {
                    let marks = [self.prints.ty(ty, false), self.name(ty)];
                    self.declare(Item::Type(ty), print, marks);
                }
            }
        }
        // Taken in order, a long chain of constants needs no deep recursion.
        for value in module.values().filter(|&value| module[value].op == Op::SpecConstantOp) {
            self.prints.value(value);
        }
        let constants = module.values().filter(|&value| module[value].op == Op::SpecConstant);
        let locals = module.functions.iter().flat_map(|function| &function.locals);
        for value in constants.chain(module.variables.iter().chain(locals).copied()) {
            let (print, marks) = (self.prints.value(value), [self.place(value), self.name(value)]);
            self.declare(Item::Declaration(value), print, marks);
        }
    }

    /// A declaration's binding, location, built-in or specialisation id.
    fn place(&self, value: Value) -> u64 {
        use Decoration::{Binding, BuiltIn, Component, DescriptorSet, Location, SpecId};
        let (module, lookup) = (self.module, &self.prints.lookup);
        if lookup.annotations(module, value, None).next().is_none() {
            return 0;
        }
        let numbers = [DescriptorSet, Binding, Location, Component, BuiltIn, SpecId]
            .map(|decoration| lookup.decoration(module, value, None, decoration));
        hash((module.pointer_type(value).map(|pointer| pointer.0), numbers))
    }

    /// The entry points by name, then functions in the order of their first call, then the rest.
    fn list_code(&mut self) {
        let module = self.module;
        let mut entries: Vec<_> = module.entry_points.iter().collect();
        entries.sort_by_key(|entry| (&entry.name, entry.model as u32));
        let mut listed = vec![false; module.functions.len()];
        let mut seen = vec![false; module.blocks.len()];
        let mut work: Vec<Function> = module.function_ids().collect();
        work.sort_by_cached_key(|&function| {
            std::cmp::Reverse((self.name(function), module.body(function).count()))
        });
        work.extend(entries.iter().rev().map(|entry| entry.function));
        while let Some(function) = work.pop() {
            if std::mem::replace(&mut listed[function.index()], true) {
                continue;
            }
            let start = self.code.len();
            self.code.push(Item::Function(function));
            self.code.extend(module[function].parameters.iter().map(|&value| Item::Value(value)));
            for block in block_order(module, function, &mut seen) {
                self.code.push(Item::Block(block));
                let values = module[block].phis.iter().chain(&module[block].insts);
                self.code.extend(values.map(|&value| Item::Value(value)));
            }
            let values = self.code[start..].iter().rev().filter_map(|item| item.operand()?.value());
            work.extend(values.filter_map(|value| module.operands(value).first()?.function()));
        }
        self.order_phis();
    }

    /// The order of a block's phis means nothing, so they go by their first use.
    fn order_phis(&mut self) {
        let module = self.module;
        let phi =
            |item: &Item| item.operand()?.value().filter(|&value| module[value].op == Op::Phi);
        let mut first_use = vec![u32::MAX; module.value_bound()];
        let values = self.code.iter().filter(|item| phi(item).is_none());
        let mut users: Vec<Value> = values.filter_map(|item| item.operand()?.value()).collect();
        let (mut at, mut count) = (0, 0);
        while let Some(&user) = users.get(at) {
            for arg in module.args(user).filter(|&arg| module[arg].op == Op::Phi) {
                if first_use[arg.index()] == u32::MAX {
                    (first_use[arg.index()], count) = (count, count + 1);
                    users.push(arg);
                }
            }
            at += 1;
        }
        for run in self.code.chunk_by_mut(|one, other| phi(one).and(phi(other)).is_some()) {
            run.sort_by_key(|item| phi(item).map(|phi| first_use[phi.index()]));
        }
    }

    fn find_keys(&mut self) {
        let module = self.module;
        // For each value seen so far, its first key and its shape.
        let mut known = vec![(0, 0); module.value_bound()];
        self.keys.reserve(self.code.len());
        for &item in &self.code {
            let keys = match item {
                Item::Value(value) => {
                    let (op, shape) = (module[value].op, self.prints.shape(value));
                    let (mut deep, mut near) = (shape, shape);
                    for arg in module.args(value).filter(|_| op != Op::Phi) {
                        let (own_deep, own_shape) = match is_declaration(module[arg].op) {
                            true => (self.prints.value(arg), self.prints.value(arg)),
                            false => known[arg.index()],
                        };
                        (deep, near) = (hash((deep, own_deep)), hash((near, own_shape)));
                    }
                    known[value.index()] = (deep, shape);
                    let kind = (op == Op::Phi, op.effect() == Effect::Terminates);
                    [
                        deep,
                        near,
                        shape,
                        hash(op),
                        hash((kind, self.prints.ty(module[value].ty, false))),
                    ]
                }
                Item::Block(block) => {
                    let shape = self.prints.block(block);
                    [shape, shape, shape, 1, 1]
                }
                Item::Function(function) => {
                    let data = &module[function];
                    let shape = hash((self.prints.ty(data.result, false), data.control));
                    [hash((shape, self.name(function))), shape, shape, 2, 2]
                }
                _ => [0; LEVELS],
            };
            self.keys.push(keys);
        }
    }
}

/// A reverse post-order in which a construct comes before its merge, then the other blocks.
fn block_order(module: &Module, function: Function, seen: &mut [bool]) -> Vec<Block> {
    let blocks = &module[function].blocks;
    let mut order = Vec::with_capacity(blocks.len());
    let mut stack: Vec<_> = blocks.first().map(|&entry| (entry, false)).into_iter().collect();
    while let Some((block, leaving)) = stack.pop() {
        if leaving {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            let merge = Some(&module[block].merge).filter(|_| module[function].structured);
            let declared =
                merge.iter().flat_map(|merge| [merge.continue_target(), merge.merge_block()]);
            stack.push((block, true));
            stack.extend(module.successors(block).chain(declared.flatten()).map(|to| (to, false)));
        }
    }
    order.reverse();
    order.extend(blocks.iter().filter(|block| !seen[block.index()]));
    order
}
