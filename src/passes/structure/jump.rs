//! Edges that are on their way to their targets, with the values that the targets' phis await.
//!
//! Where jumps with different targets share a block, a selector phi holds the id of the block that
//! each lane is bound for. A lane is bound for one target only, so the targets share the phis that
//! carry their values: the n-th phi of a type rides in the n-th carrier of that type.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::ir::{Block, Builder, Effect, Module, Note, Op, Operand, Origin, Type, Value};

/// A phi with more inputs than this has them sorted by block, to be searched by halving.
const SHORT_PHI: usize = 8;

/// A source block, and its place in the order in which targets are reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub key: u32,
    pub block: Block,
}

/// A type, and a count of the phis of that type that come earlier in their block.
type Slot = (Type, u32);

#[derive(Clone, Copy, Debug)]
struct Carrier {
    slot: Slot,
    value: Value,
    /// The key of the last target that needs it.
    until: u32,
}

#[derive(Clone, Debug)]
enum Cargo {
    /// The inputs that the one target's phis list for this source block.
    Inputs(Block),
    /// Sorted by slot.
    Carriers(Rc<[Carrier]>),
}

/// An edge out of `from`. Until it lands, the terminator of `from` names `first` for it.
#[derive(Clone, Debug)]
pub struct Jump {
    pub from: Block,
    pub first: Target,
    /// The later targets, perhaps repeated, but never `first`.
    others: BinaryHeap<Reverse<Target>>,
    /// There is one whenever there are `others`.
    selector: Option<Value>,
    cargo: Cargo,
}

pub type Jumps = SmallVec<[Jump; 2]>;

impl Jump {
    pub fn new(from: Block, first: Target) -> Self {
        Self { from, first, others: BinaryHeap::new(), selector: None, cargo: Cargo::Inputs(from) }
    }

    /// Whether all of its lanes are bound for one block.
    pub fn is_single(&self) -> bool {
        self.others.is_empty()
    }

    /// The same edge for the lanes that are bound for these of its targets, which are sorted.
    pub fn narrowed(&self, targets: &[Target]) -> Self {
        let others = targets[1..].iter().copied().map(Reverse).collect();
        Self { first: targets[0], others, cargo: self.cargo.clone(), ..*self }
    }

    /// Splits off the first of several targets.
    pub fn take_first(&mut self) -> Self {
        let taken = self.narrowed(&[self.first]);
        self.advance();
        taken
    }

    /// All of its targets, sorted.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets: Vec<_> = self.others.iter().map(|other| other.0).collect();
        targets.push(self.first);
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    fn advance(&mut self) {
        if let Some(Reverse(next)) = self.others.pop() {
            self.first = next;
        }
        while self.others.peek() == Some(&Reverse(self.first)) {
            self.others.pop();
        }
    }

    fn selector(&self, b: &mut Builder) -> Value {
        self.selector.filter(|_| !self.is_single()).unwrap_or_else(|| b.u32(self.first.block.0))
    }

    fn carriers(&self, b: &mut Builder) -> Vec<Carrier> {
        match &self.cargo {
            Cargo::Carriers(all) => {
                all.iter().filter(|carrier| carrier.until >= self.first.key).copied().collect()
            }
            Cargo::Inputs(source) => {
                let (slots, until) = (slots(b, self.first.block), self.first.key);
                let carrier = |(phi, slot)| Carrier { slot, value: input(b, phi, *source), until };
                let mut carriers: Vec<_> = slots.into_iter().map(carrier).collect();
                carriers.sort_unstable_by_key(|carrier| carrier.slot);
                carriers
            }
        }
    }

    fn value_for(&self, b: &mut Builder, phi: Value, slot: Slot) -> Value {
        match &self.cargo {
            Cargo::Inputs(source) => input(b, phi, *source),
            Cargo::Carriers(all) => match all.binary_search_by_key(&slot, |carrier| carrier.slot) {
                Ok(found) => all[found].value,
                Err(_) => b.undef(slot.0),
            },
        }
    }

    fn land_on(&self, module: &mut Module, block: Block) {
        if block != self.first.block {
            retarget(module, self.from, |label| (label == self.first.block).then_some(block));
        }
    }
}

pub fn terminator(module: &Module, block: Block) -> Value {
    *module[block].insts.last().expect("a block ends in a terminator")
}

pub fn exit_origin(module: &Module, block: Block) -> Origin {
    module[terminator(module, block)].origin
}

fn retarget(module: &mut Module, block: Block, new: impl Fn(Block) -> Option<Block>) {
    for operand in module.operands_mut(terminator(module, block)) {
        if let Some(label) = operand.block().and_then(&new) {
            *operand = label.into();
        }
    }
}

/// Appends an empty block to the function and goes on there.
pub fn add_block(b: &mut Builder, origin: Origin, why: &'static str) -> Block {
    b.origin = origin;
    let block = b.new_block();
    b.enter(block);
    b.notes.push((block.into(), Note::Because(why)));
    block
}

/// Must run before jumps read the phis of the function.
pub fn sort_long_phis(b: &mut Builder) {
    let function = b.function;
    for index in 0..b[function].blocks.len() {
        let block = b[function].blocks[index];
        for index in 0..b[block].phis.len() {
            let phi = b[block].phis[index];
            let (pairs, _) = b.operands_mut(phi).as_chunks_mut::<2>();
            if pairs.len() > SHORT_PHI {
                pairs.sort_unstable_by_key(|pair| pair[1]);
            }
        }
    }
}

fn input(b: &mut Builder, phi: Value, source: Block) -> Value {
    let (pairs, _) = b.operands(phi).as_chunks::<2>();
    let source = Operand::Block(source);
    let found = match pairs.len() {
        ..=SHORT_PHI => pairs.iter().position(|pair| pair[1] == source),
        _ => pairs.binary_search_by_key(&source, |pair| pair[1]).ok(),
    };
    let (value, ty) = (found.and_then(|at| pairs[at][0].value()), b.ty(phi));
    value.unwrap_or_else(|| b.undef(ty))
}

fn slots(module: &Module, block: Block) -> SmallVec<[(Value, Slot); 8]> {
    let mut counts = SmallVec::<[Slot; 4]>::new();
    let slot = |&phi: &Value| {
        let ty = module[phi].ty;
        let at = counts.iter().position(|count| count.0 == ty).unwrap_or_else(|| {
            counts.push((ty, 0));
            counts.len() - 1
        });
        counts[at].1 += 1;
        (phi, counts[at])
    };
    module[block].phis.iter().map(slot).collect()
}

/// Ends jumps at their one target. Its phis lose the inputs of all blocks but those that `stay`.
pub fn arrive(b: &mut Builder, jumps: &[Jump], stays: impl Fn(Block) -> bool) {
    let unchanged =
        |jump: &Jump| matches!(jump.cargo, Cargo::Inputs(source) if source == jump.from);
    if jumps.iter().all(unchanged) {
        return;
    }
    let mut operands = SmallVec::<[Operand; 8]>::new();
    for (phi, slot) in slots(b, jumps[0].first.block) {
        operands.clear();
        for jump in jumps {
            operands.extend([jump.value_for(b, phi, slot).into(), jump.from.into()]);
        }
        for (value, from) in b.incoming(phi).filter(|&(_, from)| stays(from)) {
            operands.extend([value.into(), from.into()]);
        }
        b.rewrite(phi, Op::Phi, &operands);
    }
}

/// Gives each of these jumps out of one block a block of its own to leave from.
pub fn detour(b: &mut Builder, jumps: &mut [Jump], why: &'static str) {
    let Some(from) = jumps.first().map(|jump| jump.from) else { return };
    let origin = exit_origin(b, from);
    let mut detours = SmallVec::<[(Block, Block); 4]>::new();
    for jump in jumps {
        jump.from = add_block(b, origin, why);
        b.branch(jump.first.block);
        detours.push((jump.first.block, jump.from));
    }
    detours.sort_unstable();
    retarget(b, from, |label| {
        Some(detours[detours.binary_search_by_key(&label, |detour| detour.0).ok()?].1)
    });
}

/// Leads jumps into a new block, and returns the one jump that goes on from there. The block is
/// left without a terminator. Jumps out of one block must be neighbours in the list.
pub fn gather(b: &mut Builder, jumps: &mut [Jump], origin: Origin, why: &'static str) -> Jump {
    for siblings in jumps.chunk_by_mut(|one, other| one.from == other.from) {
        detour(b, &mut siblings[1..], "tells two edges from one block apart for a phi");
    }
    let block = add_block(b, origin, why);
    jumps.iter().for_each(|jump| jump.land_on(b, block));
    let cargo = carry(b, jumps);
    let first = jumps.iter().map(|jump| jump.first).min().expect("there is a jump");
    let mut onward = Jump { cargo, ..Jump::new(block, first) };
    if jumps.iter().all(|jump| jump.is_single() && jump.first == first) {
        return onward;
    }
    let selectors: SmallVec<[_; 4]> = jumps.iter().map(|jump| Some(jump.selector(b))).collect();
    let why = "the selector: the number of the block that the lane is bound for";
    onward.selector = Some(join(b, Type::U32, jumps, &selectors, why));
    for jump in jumps {
        onward.others.append(&mut jump.others);
        onward.others.push(Reverse(jump.first));
    }
    onward.advance();
    onward
}

/// Joins the carriers of these jumps in the current block.
fn carry(b: &mut Builder, jumps: &[Jump]) -> Cargo {
    let mut all = Vec::new();
    for (index, jump) in jumps.iter().enumerate() {
        all.extend(jump.carriers(b).into_iter().map(|carrier| (carrier, index)));
    }
    all.sort_by_key(|(carrier, _)| carrier.slot);
    let mut values = SmallVec::<[Option<Value>; 4]>::new();
    let joined = all.chunk_by(|one, other| one.0.slot == other.0.slot).map(|sharers| {
        values.clear();
        values.resize(jumps.len(), None);
        let mut until = 0;
        for &(carrier, index) in sharers {
            values[index] = Some(carrier.value);
            until = until.max(carrier.until);
        }
        let slot = sharers[0].0.slot;
        let why = "carries a value on to the block that the lane is bound for";
        Carrier { slot, value: join(b, slot.0, jumps, &values, why), until }
    });
    Cargo::Carriers(joined.collect())
}

/// The value, in the current block, of what each jump brings. `None` stands for a value that the
/// jump's lanes will not use.
fn join(
    b: &mut Builder,
    ty: Type,
    jumps: &[Jump],
    values: &[Option<Value>],
    why: &'static str,
) -> Value {
    if let Some(&first) = values.iter().flatten().next() {
        let everywhere = b[first].op.effect() == Effect::Declares;
        if values.iter().all(|&value| value == Some(first) || (value.is_none() && everywhere)) {
            return first;
        }
    }
    let input =
        |(jump, value): (&Jump, &Option<Value>)| (value.unwrap_or_else(|| b.undef(ty)), jump.from);
    let inputs: SmallVec<[_; 4]> = jumps.iter().zip(values).map(input).collect();
    let phi = b.phi(b.block, ty, &inputs);
    b.notes.push((phi.into(), Note::Because(why)));
    phi
}

/// Turns the two ways of a conditional branch into one jump that selects its target, unless both
/// targets await values.
pub fn fuse(b: &mut Builder, one: &Jump, other: &Jump) -> Option<Jump> {
    let loaded = [one, other].map(|way| !b[way.first.block].phis.is_empty());
    let from_source = [one, other].iter().all(|way| matches!(way.cargo, Cargo::Inputs(_)));
    if loaded == [true, true] || !from_source {
        return None;
    }
    let cargo = Cargo::Carriers(if loaded[0] { one } else { other }.carriers(b).into());
    let (first, last) = (one.first.min(other.first), one.first.max(other.first));
    let branch = terminator(b, one.from);
    (b.block, b.origin) = (one.from, b[branch].origin);
    b[one.from].insts.pop();
    let [condition, then, otherwise] = [b.arg(branch, 0), one.selector(b), other.selector(b)];
    let selector = b.select(condition, then, otherwise);
    let why = "the selector: both ways lead to the same merge first";
    b.notes.push((selector.into(), Note::Because(why)));
    b.rewrite(branch, Op::Branch, &[first.block.into()]);
    b.keep(branch);
    let others = BinaryHeap::from([Reverse(last)]);
    Some(Jump { from: one.from, first, others, selector: Some(selector), cargo })
}

/// Ends the block that these ways leave with a branch that sends each lane down its own.
pub fn dispatch(b: &mut Builder, ways: &[Jump]) {
    let [cases @ .., default] = ways else { return };
    b.block = default.from;
    match (cases, default.selector) {
        ([], _) | (_, None) => b.branch(default.first.block),
        ([case], Some(selector)) if case.is_single() => {
            let number = case.selector(b);
            let condition = b.test(Op::IEqual, selector, number);
            b.branch_if(condition, case.first.block, default.first.block);
        }
        (_, Some(selector)) => {
            let mut operands = vec![selector.into(), default.first.block.into()];
            for case in cases {
                for target in case.targets() {
                    operands.extend([Operand::Literal(target.block.0), case.first.block.into()]);
                }
            }
            b.inst(Op::Switch, Type::VOID, &operands);
        }
    }
}
