//! The least and the greatest value that an integer really takes, where the code makes that plain.
//!
//! A range is known for constants, thread ids, the counters of counted loops and whatever is read
//! from outside, and for arithmetic on one of those with constants. A value that any condition of
//! the shader depends on has none, since that condition may be its guard.

use rspirv::spirv::StorageClass;

use super::Context;
use crate::analysis::{Loop, Sources};
use crate::ir::{Block, Effect, Flags, ImageForm, Module, Op, Typing, Value, eval};

/// How deep an expression is followed.
const DEPTH: u32 = 8;

/// All that 32 bits can hold.
pub(super) const ANY: Range = Range { least: 0, greatest: u32::MAX as i64 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub least: i64,
    pub greatest: i64,
}

pub(super) struct Ranges<'a> {
    context: &'a Context<'a>,
    sources: Sources<'a>,
    /// How many conditions, and parts of conditions, use each value or the memory behind it.
    tests: Vec<u32>,
    /// Whether a condition depends on a built-in input. The ids of a thread all go together.
    built_in_tested: bool,
    /// The block that has the one edge out of each loop.
    exits: Vec<Option<Option<Block>>>,
}

impl<'a> Ranges<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let Context { module, outline, lookup, .. } = *context;
        let mut ranges = Self {
            context,
            sources: Sources::new(module, lookup),
            tests: vec![0; module.value_bound()],
            built_in_tested: false,
            exits: vec![None; outline.loops.ids().len()],
        };
        ranges.count_tests();
        for &from in outline.loops.order() {
            for id in module.successors(from).flat_map(|to| outline.loops.left(from, to)) {
                let exit = &mut ranges.exits[id.index()];
                *exit = Some(exit.is_none().then_some(from));
            }
        }
        ranges
    }

    fn count_tests(&mut self) {
        let Context { module, outline, .. } = *self.context;
        let decides = |value: &Value| {
            matches!(module[*value].op, Op::BranchConditional | Op::Switch | Op::Select)
        };
        let conditions = self.context.code().map(|code| code.0).filter(decides);
        let mut work: Vec<Value> = conditions.map(|value| module.arg(value, 0)).collect();
        while let Some(value) = work.pop() {
            self.tests[value.index()] += 1;
            if self.tests[value.index()] > 1 {
                continue;
            }
            match module[value].op {
                Op::Load => {
                    let root = outline.root(module.arg(value, 0));
                    self.built_in_tested |= self.sources.built_in(root).is_some();
                    self.tests[root.index()] += 1;
                }
                Op::GroupNonUniformElect => self.built_in_tested = true,
                // One part of a loaded vector says nothing about the others.
                Op::CompositeExtract if module[module.arg(value, 0)].op == Op::Load => {
                    let root = outline.root(module.arg(module.arg(value, 0), 0));
                    self.built_in_tested |= self.sources.built_in(root).is_some();
                    self.tests[root.index()] += 1;
                }
                op if ImageForm::of(op).is_some() => work.push(module.arg(value, 0)),
                _ => work.extend(module.args(value)),
            }
        }
    }

    /// The range of a value where it is used in `block`.
    pub fn of(&self, value: Value, block: Block) -> Option<Range> {
        self.range(value, block, DEPTH)
    }

    fn range(&self, value: Value, block: Block, depth: u32) -> Option<Range> {
        let module = self.context.module;
        if let Some(number) = number(module, value) {
            return Some(Range { least: number, greatest: number });
        }
        let inst = &module[value];
        if inst.op == Op::Phi {
            return self.counter(value, block);
        }
        if depth == 0 || inst.ty.bits() != 32 || self.tests[value.index()] > 0 {
            return None;
        }
        let arg = |index| self.range(module.arg(value, index), block, depth - 1);
        match inst.op {
            Op::Bitcast | Op::CopyObject => arg(0),
            Op::Load | Op::CompositeExtract => self.read(value),
            op if op.info().operands == "vv"
                && matches!(op.typing(), Typing::Int | Typing::Shift) =>
            {
                combine(op, arg(0)?, arg(1)?)
            }
            _ => None,
        }
    }

    /// The range of what comes from outside the shader.
    fn read(&self, value: Value) -> Option<Range> {
        let Context { module, outline, .. } = *self.context;
        if let Some(id) = self.sources.thread_id(value) {
            let greatest = i64::from(id.count) - 1;
            return (id.local && !self.built_in_tested).then_some(Range { least: 0, greatest });
        }
        let is_part = module[value].op == Op::CompositeExtract;
        let read = if is_part { module.arg(value, 0) } else { value };
        let from = module.args(read).next()?;
        let root = outline.root(from);
        // Equal invariant loads are one value. Any other may have a twin that is tested.
        let merged = module[read].flags.contains(Flags::INVARIANT) && module.header.is_none();
        let untested = self.tests[read.index()] == 0 && (merged || self.tests[root.index()] == 0);
        let external = match (module[read].op, module.pointer_type(from)) {
            (Op::ImageFetch | Op::ImageRead, _) => true,
            (Op::Load, Some((StorageClass::Input, _))) => self.sources.built_in(root).is_none(),
            (Op::Load, Some((class, _))) => matches!(
                class,
                StorageClass::Uniform | StorageClass::PushConstant | StorageClass::StorageBuffer
            ),
            _ => false,
        };
        (external && untested).then_some(ANY)
    }

    /// The range in `block` of a phi that counts up by one until its loop's only exit is taken.
    fn counter(&self, phi: Value, block: Block) -> Option<Range> {
        let Context { module, outline, .. } = *self.context;
        let loops = &outline.loops;
        let id = loops.headed_by(outline.block(phi)?).filter(|&id| loops.contains(id, block))?;
        let exit = self.exits[id.index()]??;
        let (start, next) = match *module.operands(phi) {
            [one, from, other, _] if loops.contains(id, from.block()?) => (other, one),
            [one, _, other, _] => (one, other),
            _ => return None,
        };
        let (least, next) = (number(module, start.value()?)?, next.value()?);
        let mut addends = module.args(next).filter(|&arg| arg != phi);
        let steps = module[next].op == Op::IAdd && number(module, addends.next()?) == Some(1);
        // The exit's test reaches each of the two once, and the phi again through the addition.
        if !steps
            || addends.next().is_some()
            || self.tests[phi.index()] + self.tests[next.index()] > 3
        {
            return None;
        }
        let leaves = |count: i64| {
            let counted = |value| (value == phi).then_some(count as u32 as u64);
            Some(!loops.contains(id, taken(module, exit, &counted)?))
        };
        let limits = constants_in(module, module.args(*module[exit].insts.last()?).next()?);
        let near = limits.into_iter().flat_map(|limit| limit - 1..=limit + 1);
        let last = near.filter(|&count| count > least && leaves(count) == Some(true)).min()?;
        if leaves(least)? || leaves(last - 1)? {
            return None;
        }
        let tested_first = loops.rank(exit) < loops.rank(block);
        Some(Range { least, greatest: last - i64::from(tested_first) })
    }
}

/// A constant of up to 32 bits, taken as signed.
fn number(module: &Module, value: Value) -> Option<i64> {
    let bits = module.constant_bits(value).filter(|_| module[value].ty.is_int())?;
    Some((u32::try_from(bits).ok()? as i32).into())
}

/// The constants that a condition compares with.
fn constants_in(module: &Module, mut condition: Value) -> Vec<i64> {
    if module[condition].op == Op::LogicalNot {
        condition = module.arg(condition, 0);
    }
    module.args(condition).filter_map(|arg| number(module, arg)).collect()
}

fn combine(op: Op, left: Range, right: Range) -> Option<Range> {
    use Op::*;
    let commutes = matches!(op, IAdd | IMul | BitwiseAnd | UMin);
    let (range, constant) = match (left.least == left.greatest, right.least == right.greatest) {
        (_, true) => (left, right.least),
        (true, _) if commutes => (right, left.least),
        _ => return None,
    };
    let Range { least, greatest } = range;
    let map = |f: &dyn Fn(i64) -> i64| Range { least: f(least), greatest: f(greatest) };
    let mapped = match op {
        IAdd | ISub if range == ANY => return Some(ANY),
        IAdd => map(&|end| end + constant),
        ISub => map(&|end| end - constant),
        _ if constant < 0 || least < 0 => return None,
        IMul | ShiftLeftLogical if greatest > i32::MAX.into() => return Some(ANY),
        IMul => map(&|end| end * constant),
        ShiftLeftLogical if constant < 32 => map(&|end| end << constant),
        ShiftRightLogical if constant < 32 => map(&|end| end >> constant),
        UDiv if constant > 0 => map(&|end| end / constant),
        UMin => map(&|end| end.min(constant)),
        BitwiseAnd if least == 0 && greatest >= constant => Range { least, greatest: constant },
        UMod if least == 0 && constant > 0 => Range { least, greatest: greatest.min(constant - 1) },
        _ => return None,
    };
    (mapped.least >= i32::MIN.into() && mapped.greatest <= ANY.greatest).then_some(mapped)
}

/// The bits of an expression over constants and the values that `known` gives.
fn evaluate(
    module: &Module,
    value: Value,
    known: &dyn Fn(Value) -> Option<u64>,
    depth: u32,
) -> Option<u64> {
    if let Some(bits) = module.constant_bits(value).or_else(|| known(value)) {
        return Some(bits);
    }
    let inst = &module[value];
    let operand = module[module.args(value).next()?].ty;
    if depth == 0 || inst.op.effect() != Effect::Pure || !inst.ty.is_scalar() {
        return None;
    }
    let mut args = [0; 4];
    for (bits, arg) in args.iter_mut().zip(module.args(value)) {
        *bits = evaluate(module, arg, known, depth - 1)?;
    }
    match inst.op {
        Op::Bitcast => Some(args[0]),
        op if op.typing() == Typing::Other => None,
        op => Some(eval::scalar(op, inst.ty.scalar()?, operand.scalar()?, args)?.bits),
    }
}

/// Where the conditional branch of `block` goes.
fn taken(module: &Module, block: Block, known: &dyn Fn(Value) -> Option<u64>) -> Option<Block> {
    let branch =
        *module[block].insts.last().filter(|&&last| module[last].op == Op::BranchConditional)?;
    let truth = evaluate(module, module.arg(branch, 0), known, DEPTH / 2)? != 0;
    module.successors(block).nth(usize::from(!truth))
}

/// The block after a loop's first test, if that test is sure to pass the first time.
pub(super) fn first_iteration(context: &Context, id: Loop) -> Option<Block> {
    let Context { module, outline, .. } = *context;
    let (loops, header) = (&outline.loops, outline.loops[id].header);
    let initial = |value: Value| {
        let is_phi = module[value].op == Op::Phi && outline.block(value) == Some(header);
        let mut entries =
            module.incoming(value).filter(|&(_, from)| is_phi && !loops.contains(id, from));
        let (first, None) = (entries.next()?, entries.next()) else { return None };
        module.constant_bits(first.0)
    };
    let mut block = header;
    for _ in 0..DEPTH {
        let mut successors = module.successors(block);
        match (successors.next()?, successors.next()) {
            (only, None) => block = only,
            _ => {
                return taken(module, block, &initial)
                    .filter(|&to| to != header && loops.contains(id, to));
            }
        }
    }
    None
}
