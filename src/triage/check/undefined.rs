//! Follows undefined values to the outputs, memory and branches that they spoil.
//!
//! A value that is undefined on some edges only is followed while its use is certain: code that
//! uses it under a condition may well test the very condition under which it was written.

use rspirv::spirv::StorageClass;

use super::ranges::first_iteration;
use super::{Context, Finding, Hazard, unwritten};
use crate::analysis::{Loop, Users};
use crate::ir::{Block, Effect, Module, Op, Type, Typing, Value};

const WHOLE: u64 = u64::MAX;

#[derive(Clone, Copy)]
struct Taint {
    /// The parts that are undefined. A scalar is part 0.
    parts: u64,
    /// The instruction that first uses the undefined value, or the phi that lets it in.
    source: Value,
    /// After a phi: a block that a lane is sure to reach with the value undefined.
    from: Option<Block>,
    /// The loop in whose first iteration alone that holds.
    within: Option<Loop>,
}

struct Search<'a> {
    context: &'a Context<'a>,
    taints: Vec<Option<Taint>>,
    work: Vec<Value>,
}

pub(super) fn find(context: &Context, found: &mut Vec<Finding>) {
    let module = context.module;
    let loads = unwritten::loads(context);
    let uses_undef = |&value: &Value| module.args(value).any(|arg| module[arg].op == Op::Undef);
    let mut work: Vec<Value> = context.code().map(|code| code.0).filter(uses_undef).collect();
    if work.is_empty() && loads.is_empty() {
        return;
    }
    let uses =
        context.code().flat_map(|(user, _)| module.args(user).map(move |arg| (arg.0, user.0)));
    let users = Users::new(module.value_bound(), &uses.collect::<Vec<_>>());
    let mut taints = vec![None; module.value_bound()];
    for &(load, _) in &loads {
        taints[load.index()] = Some(Taint { parts: WHOLE, source: load, from: None, within: None });
        work.extend(users.of(load.0).iter().map(|&user| Value(user)));
    }
    let mut search = Search { context, taints, work };
    search.settle(&users);

    let mut reported = vec![false; module.value_bound()];
    for (value, block) in context.code() {
        let Some((taint, victim)) = search.spoils(value, block) else { continue };
        if std::mem::replace(&mut reported[taint.source.index()], true) {
            continue;
        }
        let (hazard, subject) = match module[taint.source].op {
            Op::Phi if taint.from.is_some() => {
                let kind = if enters_loop(context, taint.source) {
                    "enters this loop"
                } else {
                    "comes in on an edge here"
                };
                (Hazard::UndefPhi, format!("undef {kind}"))
            }
            Op::Load if module[module.arg(taint.source, 0)].op != Op::Undef => {
                let name = context.name(context.outline.root(module.arg(taint.source, 0)));
                (Hazard::UnwrittenRead, format!("{name} is read before it is written"))
            }
            _ => (Hazard::UnwrittenRead, "a value is read before it is written".into()),
        };
        let finding =
            context.finding(hazard, taint.source, format!("{subject}, and reaches {victim}"));
        found.push(finding.with(module, value, "it has its effect here"));
    }
}

impl Search<'_> {
    /// A value's taint changes twice at most, so that the work stays in proportion to the uses.
    fn settle(&mut self, users: &Users) {
        let mut queued = vec![false; self.taints.len()];
        let mut queue = std::collections::VecDeque::from(std::mem::take(&mut self.work));
        while let Some(value) = queue.pop_front() {
            queued[value.index()] = false;
            let Some(block) = self.context.outline.block(value) else { continue };
            let known = self.taints[value.index()];
            if known.is_some_and(|known| known.within.is_none()) {
                continue;
            }
            let taint = match self.context.module[value].op {
                Op::Phi => self.through_phi(value, block),
                _ => self.through(value, block),
            };
            if taint.is_some_and(|new| known.is_none() || new.within.is_none()) {
                self.taints[value.index()] = taint;
                let fresh = |user: &&u32| !std::mem::replace(&mut queued[**user as usize], true);
                queue.extend(users.of(value.0).iter().filter(fresh).map(|&user| Value(user)));
            }
        }
    }

    /// The taint of an operand of `user`, if a lane is sure to bring it to `block`.
    fn operand(&self, user: Value, value: Value, block: Block) -> Option<Taint> {
        let Context { module, outline, .. } = *self.context;
        if module[value].op == Op::Undef {
            return Some(Taint { parts: WHOLE, source: user, from: None, within: None });
        }
        let taint = self.taints[value.index()]?;
        let certain = taint.from.is_none_or(|from| outline.post.post_dominates(block, from));
        let in_time = taint.within.is_none_or(|id| outline.loops.contains(id, block));
        (certain && in_time).then_some(taint)
    }

    fn through_phi(&self, phi: Value, block: Block) -> Option<Taint> {
        let Context { module, outline, .. } = *self.context;
        let loops = &outline.loops;
        let headed = loops.headed_by(block);
        let crossings = module.incoming(phi).filter_map(|(input, from)| {
            loops.rank(from)?;
            let taint = self.operand(phi, input, from)?;
            let goes_round = headed.is_some_and(|id| loops.contains(id, from));
            let leaves_loop = loops.left(from, block).next().is_some()
                && outline.post.post_dominates(block, from)
                && taint.within.is_none();
            let forced = module.successors(from).nth(1).is_none();
            let mut onward = Taint { from: Some(block), ..taint };
            if taint.from.is_none() {
                onward.source = phi;
            } else if !(forced || goes_round || leaves_loop) {
                return None;
            }
            if goes_round {
                onward.within = None;
            } else if let Some(body) = headed.and_then(|id| first_iteration(self.context, id)) {
                (onward.from, onward.within) = (Some(body), headed);
            }
            Some(onward)
        });
        crossings.min_by_key(|taint| taint.within.is_some())
    }

    fn through(&self, value: Value, block: Block) -> Option<Taint> {
        let module = self.context.module;
        let (op, operands) = (module[value].op, module.operands(value));
        if module[value].ty == Type::VOID || op.effect() == Effect::Writes {
            return None;
        }
        let taint = |index: usize| self.operand(value, operands.get(index)?.value()?, block);
        let parts = |index: usize| taint(index).map_or(0, |taint| taint.parts);
        let bit = |index: u32| 1u64.checked_shl(index).unwrap_or(0);
        let spoiled = match op {
            Op::CompositeExtract if operands.len() > 1 => {
                WHOLE * u64::from(parts(0) & bit(module.literal(value, 1)) != 0)
            }
            Op::CompositeInsert if operands.len() > 2 => {
                let place = bit(module.literal(value, 2));
                let whole = operands.len() == 3 && is_whole(module, module.arg(value, 0), parts(0));
                parts(1) & !place | if whole { place } else { 0 }
            }
            Op::CompositeConstruct => constructed(module, value, parts),
            Op::VectorShuffle => {
                let first = module[module.arg(value, 0)].ty.components() as u32;
                let both = parts(0) & (bit(first) - 1) | parts(1) << first;
                let picks = (0..).zip(operands[2..].iter().filter_map(|pick| pick.literal()));
                picks
                    .filter(|&(_, pick)| both & bit(pick) != 0)
                    .fold(0, |all, (at, _)| all | bit(at))
            }
            // These may be there to drop the undefined operand.
            Op::Select => parts(0) | parts(1) & parts(2),
            Op::BitwiseAnd | Op::LogicalAnd | Op::LogicalOr => parts(0) & parts(1),
            Op::BitFieldInsert | Op::VectorInsertDynamic | Op::FMix | Op::Opaque => 0,
            _ if op.typing() != Typing::Other => {
                (0..operands.len()).fold(0, |all, at| all | parts(at))
            }
            Op::CopyObject => parts(0),
            Op::Bitcast
                if module[value].ty.components()
                    == module[module.arg(value, 0)].ty.components() =>
            {
                parts(0)
            }
            // A coordinate may have more components than are used, but never fewer than one.
            _ if (0..operands.len()).any(|at| parts(at) & 1 != 0) => WHOLE,
            _ => 0,
        };
        let first =
            (0..operands.len()).filter_map(taint).min_by_key(|taint| taint.within.is_some())?;
        (spoiled & all_parts(module[value].ty) != 0).then_some(Taint { parts: spoiled, ..first })
    }

    /// The taint with which an instruction affects the world, and what it affects.
    fn spoils(&self, value: Value, block: Block) -> Option<(Taint, &'static str)> {
        use StorageClass::{Output, PhysicalStorageBuffer, StorageBuffer, Uniform};
        let module = self.context.module;
        let taint = |index| self.operand(value, module.arg(value, index), block);
        // Compilers let undef steer a branch where they know that both ways end alike.
        let steers =
            |taint: &Taint| taint.from.is_none() || enters_loop(self.context, taint.source);
        let first_part = |taint: &Taint| taint.parts & 1 != 0;
        match module[value].op {
            Op::BranchConditional | Op::Switch => Some((taint(0).filter(steers)?, "a branch")),
            Op::ImageWrite => Some((taint(2).filter(first_part)?, "an image")),
            Op::Store => match module.pointer_type(module.arg(value, 0))?.0 {
                Output => Some((taint(1)?, "an output")),
                StorageBuffer | Uniform | PhysicalStorageBuffer => Some((taint(1)?, "a buffer")),
                _ => None,
            },
            op if op.is_atomic() => {
                Some((self.operand(value, module.args(value).next_back()?, block)?, "an atomic"))
            }
            _ => None,
        }
    }
}

fn enters_loop(Context { outline, .. }: &Context, phi: Value) -> bool {
    outline.block(phi).is_some_and(|block| outline.loops.headed_by(block).is_some())
}

fn all_parts(ty: Type) -> u64 {
    if ty.scalar().is_some() { (1 << ty.components()) - 1 } else { WHOLE }
}

fn is_whole(module: &Module, value: Value, parts: u64) -> bool {
    !parts & all_parts(module[value].ty) == 0
}

fn constructed(module: &Module, value: Value, parts: impl Fn(usize) -> u64) -> u64 {
    let is_vector = module[value].ty.scalar().is_some();
    let (mut spoiled, mut at) = (0, 0);
    for (index, part) in module.args(value).enumerate().take(u64::BITS as usize) {
        let ty = module[part].ty;
        let (own, width) = match is_vector {
            true => (parts(index) & all_parts(ty), ty.components() as u32),
            false => (is_whole(module, part, parts(index)).into(), 1),
        };
        spoiled |= own.checked_shl(at).unwrap_or(0);
        at += width;
    }
    spoiled
}
