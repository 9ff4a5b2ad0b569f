//! Keeps definitions above their uses.
//!
//! All exits of a loop will go through one merge block, so a definition in the loop that comes
//! before only some of them will no longer dominate the loop's followers. No other change of the
//! graph has that effect. A follower that needs such a value gets a stand-in: a phi, whose inputs
//! the jumps then carry like any other's, or a copy of the instruction where phis are not allowed.

use std::ops::Range;

use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Graph;
use super::tree::Tree;
use crate::analysis::Loop;
use crate::error::{Result, error};
use crate::ir::{Block, Builder, Effect, Module, Note, Op, Operand, Reason, Type, TypeDef, Value};

/// The least and the greatest place of a block with an edge out of a loop.
type Exits = Option<(u32, u32)>;

/// For each value that is defined in a loop, its block and its number in the order of the code.
/// Functions share the table, since none of them uses the values of another.
pub type Definitions = Vec<Option<(Block, u32)>>;

struct Repair<'a> {
    graph: &'a Graph<'a>,
    tree: &'a Tree,
    /// For each loop, the places where a value that comes before all its exits stays available.
    reach: Vec<Range<u32>>,
    exits: Vec<Exits>,
    /// Each follower with its loop and place, sorted.
    followers: Vec<(Loop, u32, Block)>,
    definitions: &'a mut Definitions,
    stand_ins: FxHashMap<(Value, Block), Value>,
    /// Instructions whose operands have yet to be looked at.
    work: Vec<(Value, Block)>,
    phis: Vec<(Value, Block)>,
    copies: Vec<(Block, u32, Value)>,
}

/// Returns the phis that it added, with their blocks.
pub fn run(
    b: &mut Builder,
    graph: &Graph,
    tree: &Tree,
    definitions: &mut Definitions,
) -> Result<Vec<(Value, Block)>> {
    let exits = find_exits(b, graph, tree);
    if exits.iter().flatten().all(|(least, greatest)| least == greatest) {
        return Ok(Vec::new());
    }
    let mut repair = Repair::new(b, graph, tree, exits, definitions);
    for &block in graph.loops.order() {
        let values = b[block].phis.iter().chain(&b[block].insts);
        for &value in values.rev() {
            // What is defined in the block itself needs no repair, unless a phi takes it.
            let (is_phi, mut uses_loop) = (b[value].op == Op::Phi, false);
            b.for_each_arg(value, |arg| {
                uses_loop |=
                    repair.definition(arg).is_some_and(|(home, _)| is_phi || home != block);
            });
            if uses_loop {
                repair.work.push((value, block));
            }
        }
        while let Some((user, block)) = repair.work.pop() {
            repair.mend(b, user, block)?;
        }
    }
    repair.copies.sort_unstable();
    for copies in repair.copies.chunk_by(|one, other| one.0 == other.0) {
        b[copies[0].0].insts.splice(0..0, copies.iter().map(|copy| copy.2));
    }
    Ok(repair.phis)
}

/// Takes out again those of the added phis that ended up with one input.
pub fn tidy(b: &mut Builder, phis: &[(Value, Block)]) {
    let mut blocks = Vec::new();
    for &(phi, block) in phis {
        if let [Operand::Value(only), _] = *b.operands(phi) {
            b.remove(phi, Some(only), Reason::Restructured);
            blocks.push(block);
        }
    }
    if blocks.is_empty() {
        return;
    }
    blocks.sort_unstable();
    blocks.dedup();
    for block in blocks {
        let mut phis = std::mem::take(&mut b[block].phis);
        phis.retain(|&phi| b[phi].op == Op::Phi);
        b[block].phis = phis;
    }
    let body: Vec<Value> = b.body(b.function).collect();
    body.into_iter().for_each(|value| b.resolve_operands(value));
}

fn find_exits(module: &Module, Graph { loops, .. }: &Graph, tree: &Tree) -> Vec<Exits> {
    let mut exits = vec![None; loops.ids().len()];
    for &from in loops.order().iter().filter(|&&from| loops.innermost(from).is_some()) {
        let place = tree[from].place;
        for to in module.successors(from) {
            for left in loops.left(from, to) {
                let (least, greatest) = exits[left.index()].unwrap_or((place, place));
                exits[left.index()] = Some((least.min(place), greatest.max(place)));
            }
        }
    }
    exits
}

fn covers(range: &Range<u32>, exits: Exits) -> bool {
    exits.is_none_or(|(least, greatest)| range.contains(&least) && range.contains(&greatest))
}

fn may_be_phi(module: &Module, ty: Type) -> bool {
    match module.types[ty] {
        TypeDef::Pointer(class, _) => class == StorageClass::PhysicalStorageBuffer,
        TypeDef::Image(_) | TypeDef::Sampler | TypeDef::SampledImage(_) => false,
        TypeDef::Buffer | TypeDef::AccelerationStructure => false,
        _ => true,
    }
}

impl<'a> Repair<'a> {
    fn new(
        module: &Module,
        graph: &'a Graph,
        tree: &'a Tree,
        exits: Vec<Exits>,
        definitions: &'a mut Definitions,
    ) -> Self {
        let loops = &graph.loops;
        let mut reach: Vec<Range<u32>> = Vec::with_capacity(exits.len());
        for id in loops.ids() {
            let own = tree[loops[id].header].whole();
            let parent = loops[id].parent.filter(|parent| covers(&own, exits[parent.index()]));
            reach.push(parent.map_or(own, |parent| reach[parent.index()].clone()));
        }
        let follower = |&block: &Block| Some((tree[block].follows()?, tree[block].place, block));
        let mut followers: Vec<_> = loops.order().iter().filter_map(follower).collect();
        followers.sort_unstable();
        definitions.resize(module.value_bound(), None);
        let mut numbers = 0..;
        for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
            let values = module[block].phis.iter().chain(&module[block].insts);
            for (value, number) in values.zip(&mut numbers) {
                definitions[value.index()] = Some((block, number));
            }
        }
        Self {
            graph,
            tree,
            reach,
            exits,
            followers,
            definitions,
            stand_ins: FxHashMap::default(),
            work: Vec::new(),
            phis: Vec::new(),
            copies: Vec::new(),
        }
    }

    #[inline]
    fn definition(&self, value: Value) -> Option<(Block, u32)> {
        *self.definitions.get(value.index())?
    }

    /// Whether what `definition`, a block in a loop, computes will dominate `user`.
    fn reaches(&self, definition: Block, user: Block) -> bool {
        let (subtree, place) = (self.tree[definition].subtree(), self.tree[user].place);
        match self.graph.loops.innermost(definition) {
            Some(id) if covers(&subtree, self.exits[id.index()]) => {
                self.reach[id.index()].contains(&place)
            }
            _ => subtree.contains(&place),
        }
    }

    fn mend(&mut self, b: &mut Builder, user: Value, block: Block) -> Result<()> {
        for index in 0..b.operands(user).len() {
            let operands = b.operands(user);
            let Operand::Value(value) = operands[index] else { continue };
            let Some((definition, number)) = self.definition(value) else { continue };
            let edge = operands.get(index + 1).filter(|_| b[user].op == Op::Phi);
            let place = edge.and_then(|from| from.block()).unwrap_or(block);
            if !self.reaches(definition, place) {
                let follower = self.follower(definition, place).ok_or_else(|| {
                    let message = error!("{value} is used where it may not have been computed");
                    message.in_row(b[user].origin)
                })?;
                b.operands_mut(user)[index] = self.stand_in(b, value, number, follower)?.into();
            }
        }
        Ok(())
    }

    /// The follower of a loop around `definition` that has `user` in its subtree.
    fn follower(&self, definition: Block, user: Block) -> Option<Block> {
        let (loops, place) = (&self.graph.loops, self.tree[user].place);
        let holds_user = |&id: &Loop| self.tree[loops[id].header].whole().contains(&place);
        let id = loops.around(definition).find(holds_user)?;
        let after = self.followers.partition_point(|entry| (entry.0, entry.1) <= (id, place));
        self.followers[..after].last().filter(|entry| entry.0 == id).map(|entry| entry.2)
    }

    fn stand_in(&mut self, b: &mut Builder, value: Value, number: u32, at: Block) -> Result<Value> {
        if let Some(&known) = self.stand_ins.get(&(value, at)) {
            return Ok(known);
        }
        let original = b[value];
        b.origin = original.origin;
        let repeatable = original.op.effect() == Effect::Pure
            || matches!(original.op, Op::Load | Op::SampledImage);
        let (stand_in, why) = if may_be_phi(b, original.ty) {
            let sources = self.graph.cfg.predecessors(at).iter();
            let inputs: SmallVec<[_; 4]> = sources.map(|&from| (value, from)).collect();
            let phi = b.phi(at, original.ty, &inputs);
            self.phis.push((phi, at));
            (phi, "brings a value out of a loop that has several exits")
        } else if repeatable {
            let operands: SmallVec<[Operand; 4]> = b.operands(value).into();
            let copy = b.declare(original.op, original.ty, &operands);
            b[copy].flags = original.flags;
            self.copies.push((at, number, copy));
            (copy, "computed again after the loop, since its type may not go through a phi")
        } else {
            let name = original.op.name();
            let message = error!("the pointer or handle from this {name} cannot leave its loop");
            return Err(message.in_row(original.origin));
        };
        b.notes.push((stand_in.into(), Note::Because(why)));
        self.stand_ins.insert((value, at), stand_in);
        self.work.push((stand_in, at));
        Ok(stand_in)
    }
}
