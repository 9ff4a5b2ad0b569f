//! Recovers floats from the raw bits of registers.
//!
//! Needs SSA form. An operation says what type it reads and gives, but a phi or a conditional move
//! only passes bits on. Those that feed each other form a web, and a web becomes `f32` where that
//! is what most of its inputs and users ask for. Booleans are recovered by `simplify`.

use super::ssa::{retyped, retyped_at_end};
use crate::ir::{Block, Builder, Inst, Module, Op, Operand, Type, Value};

/// A union-find forest over the values that only pass bits on.
struct Webs {
    /// For each value, one more than its index in `members`, or 0.
    member_of: Vec<u32>,
    members: Vec<Member>,
}

struct Member {
    value: Value,
    parent: u32,
    /// The bitcasts that `f32` would save, less the inputs that are integers.
    votes: i32,
}

/// The first operand that is passed on rather than looked at.
fn first_passed(op: Op) -> usize {
    usize::from(op == Op::Select)
}

impl Webs {
    /// Also lists the bitcasts to `f32` in `casts`.
    fn new(module: &Module, casts: &mut Vec<Value>) -> Self {
        let mut members = Vec::new();
        // A choice between constants takes any type for free, and may be a truth mask.
        let varies =
            |value| [1, 2].iter().any(|&arm| module[module.arg(value, arm)].op != Op::Constant);
        let mut add = |value: Value| {
            if module[value].ty == Type::U32 {
                members.push(Member { value, parent: members.len() as u32, votes: 0 });
            }
        };
        let matters = |(_, inst): &(_, &Inst)| matches!(inst.op, Op::Select | Op::Bitcast);
        for (value, inst) in module.instructions().filter(matters) {
            match inst.op {
                Op::Select if varies(value) => add(value),
                Op::Bitcast if inst.ty == Type::F32 => casts.push(value),
                _ => {}
            }
        }
        module.blocks.iter().flat_map(|block| &block.phis).copied().for_each(add);
        let mut member_of = vec![0; if members.is_empty() { 0 } else { module.value_bound() }];
        members.iter().for_each(|member| member_of[member.value.index()] = member.parent + 1);
        Self { member_of, members }
    }

    #[inline]
    fn member(&self, value: Value) -> Option<usize> {
        (*self.member_of.get(value.index())? as usize).checked_sub(1)
    }

    /// False if an instruction neither is a member nor uses one. Taking every operand for a value
    /// spares the tests of their kinds.
    #[inline(always)]
    fn may_involve(&self, module: &Module, value: Value) -> bool {
        let place = |id: u32| self.member_of.get(id as usize).copied().unwrap_or(0);
        module[value].short_operands().is_none_or(|&[x, y, z]| {
            place(value.0) | place(x.word()) | place(y.word()) | place(z.word()) != 0
        })
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.members[member].parent as usize != member {
            let above = self.members[self.members[member].parent as usize].parent;
            self.members[member].parent = above;
            member = above as usize;
        }
        member
    }

    fn vote(&mut self, member: usize, for_float: bool) {
        let root = self.root(member);
        self.members[root].votes += if for_float { 1 } else { -1 };
    }

    fn unite(&mut self, one: usize, other: usize) {
        let (one, other) = (self.root(one), self.root(other));
        if one != other {
            let (kept, joined) = (one.min(other), one.max(other));
            self.members[joined].parent = kept as u32;
            self.members[kept].votes += self.members[joined].votes;
        }
    }

    fn count_inputs(&mut self, module: &Module, own: usize) {
        let value = self.members[own].value;
        let passed = &module.operands(value)[first_passed(module[value].op)..];
        for &operand in passed {
            let Operand::Value(input) = operand else { continue };
            match (self.member(input), module[input].op) {
                (Some(other), _) => self.unite(own, other),
                (None, Op::Constant | Op::Undef | Op::Select) => {}
                (None, op) => self
                    .vote(own, op == Op::Bitcast && module[module.arg(input, 0)].ty == Type::F32),
            }
        }
    }
}

#[inline(never)]
pub fn run(module: &mut Module) {
    let mut values = module.new_list();
    let mut webs = Webs::new(module, &mut values);
    (0..webs.members.len()).for_each(|member| webs.count_inputs(module, member));
    for &cast in &values {
        if let Some(member) = webs.member(module.arg(cast, 0)) {
            webs.vote(member, true);
        }
    }
    let mut changed = false;
    for member in 0..webs.members.len() {
        let (root, value) = (webs.root(member), webs.members[member].value);
        if webs.members[root].votes > 0 {
            module[value].ty = Type::F32;
            changed = true;
        } else {
            webs.member_of[value.index()] = 0;
        }
    }
    if changed {
        let blocks: Vec<Block> =
            module.functions.iter().flat_map(|function| &function.blocks).copied().collect();
        let mut b = Builder::new(module);
        blocks.iter().for_each(|&block| recast_insts(&mut b, &webs, block, &mut values));
        blocks.iter().for_each(|&block| recast_phis(module, &webs, block));
    }
    module.keep_list(values);
}

/// Moves the bitcasts of a block's instructions to where the new types need them.
fn recast_insts(b: &mut Builder, floats: &Webs, block: Block, spare: &mut Vec<Value>) {
    let Some(first) = b[block].insts.iter().position(|&value| floats.may_involve(b, value)) else {
        return;
    };
    b.block = block;
    spare.clear();
    spare.extend_from_slice(&b[block].insts[first..]);
    b[block].insts.truncate(first);
    let mut rest = &spare[..];
    while let Some(at) = rest.iter().position(|&value| floats.may_involve(b, value)) {
        b[block].insts.extend_from_slice(&rest[..at]);
        let value = rest[at];
        rest = &rest[at + 1..];
        let inst = b[value];
        let is_float = floats.member(value).is_some();
        if inst.op == Op::Bitcast && floats.member(b.arg(value, 0)).is_some() {
            if inst.ty == Type::F32 {
                // It stays as a copy, so that its users need no visit; `simplify` takes it out.
                b[value].op = Op::CopyObject;
            }
        } else {
            for index in 0..b.operands(value).len() {
                let Operand::Value(arg) = b.operands(value)[index] else { continue };
                let wanted = match (is_float, floats.member(arg).is_some()) {
                    (true, false) if index >= first_passed(inst.op) => Type::F32,
                    (false, true) => Type::U32,
                    _ => continue,
                };
                b.origin = inst.origin;
                let cast =
                    retyped(b, arg, wanted).unwrap_or_else(|source| b.bitcast(source, wanted));
                b.operands_mut(value)[index] = cast.into();
            }
        }
        b.keep(value);
    }
    b[block].insts.extend_from_slice(rest);
}

fn recast_phis(module: &mut Module, floats: &Webs, block: Block) {
    for at in 0..module[block].phis.len() {
        let phi = module[block].phis[at];
        if floats.member(phi).is_none() {
            continue;
        }
        for index in (0..module.operands(phi).len()).step_by(2) {
            if let [Operand::Value(input), Operand::Block(from), ..] = module.operands(phi)[index..]
            {
                module.operands_mut(phi)[index] =
                    retyped_at_end(module, from, input, Type::F32).into();
            }
        }
    }
}
