//! Tells whether two runs settled a race between lanes in different ways, and whether lanes
//! missed a barrier.

use rustc_hash::FxHashMap;

use super::matching::hash;
use crate::exec::{Access, AccessKind, Address, Lanes, Observer, WaveState};
use crate::ir::{Block, Module, Op, Value};

/// Stands for the lane of an atomic whose order makes no difference.
const ANY_LANE: u32 = u32::MAX;

/// A lane's access, and its workgroup and number of barriers passed at the time.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Touch {
    lane: u32,
    phase: (u32, u32),
}

/// What was done to one word.
#[derive(Default)]
struct History {
    writer: Option<Touch>,
    reader: Option<Touch>,
    /// Digests of the accesses: without their order, and with the writer that each followed.
    accesses: u64,
    order: u64,
    races: bool,
}

/// Listens to the accesses of one run.
pub struct Order<'a> {
    module: &'a Module,
    is_used: Vec<bool>,
    /// How many each wave of each workgroup has passed.
    barriers: FxHashMap<(u32, u32), u32>,
    /// Whether a part of a wave came to one alone.
    splits_a_wave: bool,
    words: FxHashMap<(u32, Address), History>,
}

impl<'a> Order<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut is_used = vec![false; module.value_bound()];
        let operands = module.values().flat_map(|value| module.operands(value));
        operands
            .filter_map(|operand| operand.value())
            .for_each(|used| is_used[used.index()] = true);
        let (barriers, words) = Default::default();
        Self { module, is_used, barriers, splits_a_wave: false, words }
    }

    pub fn has_race(&self) -> bool {
        self.words.values().any(|word| word.races)
    }

    pub fn misses_a_barrier(&self) -> bool {
        let differs = |(&(group, _), count)| self.barriers.get(&(group, 0)) != Some(count);
        self.splits_a_wave || self.barriers.iter().any(differs)
    }

    /// Whether some word that lanes race for here gets the same accesses in another order there.
    /// Words are matched by their accesses, since shared memory may be laid out differently.
    pub fn is_permuted_in(&self, other: &Self) -> bool {
        let (own, theirs) = (self.digests(), other.digests());
        let racing = self.words.values().filter(|word| word.races);
        racing.into_iter().any(|word| {
            theirs.get(&word.accesses).is_some_and(|orders| *orders != own[&word.accesses])
        })
    }

    /// The distinct orders in which each set of accesses came.
    fn digests(&self) -> FxHashMap<u64, Vec<u64>> {
        let mut digests = FxHashMap::<_, Vec<_>>::default();
        self.words
            .values()
            .for_each(|word| digests.entry(word.accesses).or_default().push(word.order));
        for orders in digests.values_mut() {
            orders.sort_unstable();
            orders.dedup();
        }
        digests
    }

    fn commutes(&self, value: Value) -> bool {
        use Op::{AtomicCompareExchange, AtomicExchange, AtomicFAddEXT, AtomicStore};
        let op = self.module[value].op;
        op.is_atomic()
            && !self.is_used[value.index()]
            && !matches!(op, AtomicStore | AtomicExchange | AtomicCompareExchange | AtomicFAddEXT)
    }
}

impl Observer for Order<'_> {
    fn block(&mut self, wave: &WaveState, _: Block) {
        self.barriers.entry((wave.group, wave.index)).or_default();
    }

    fn barrier(&mut self, wave: &WaveState, _: Value) {
        *self.barriers.entry((wave.group, wave.index)).or_default() += 1;
        self.splits_a_wave |= wave.active != Lanes::first(wave.lanes as usize);
    }

    fn access(&mut self, wave: &WaveState, value: Value, access: Access) {
        let key = match access.address {
            Address::Resource(..) if access.in_bounds => (0, access.address),
            Address::Shared(_) if access.in_bounds => (wave.group, access.address),
            _ => return,
        };
        let (lane, commutes) = (wave.first_lane + access.lane as u32, self.commutes(value));
        let passed = self.barriers.get(&(wave.group, wave.index)).copied().unwrap_or(0);
        let touch =
            Touch { lane: if commutes { ANY_LANE } else { lane }, phase: (wave.group, passed) };
        let is_rival = |earlier: Option<Touch>| {
            earlier.is_some_and(|earlier| {
                let is_fenced = earlier.phase.0 == wave.group && earlier.phase.1 != passed;
                earlier.lane != touch.lane && !is_fenced
            })
        };
        let (word, writes) = (self.words.entry(key).or_default(), access.kind != AccessKind::Read);
        word.races |= is_rival(word.writer) || writes && is_rival(word.reader);
        word.accesses = word.accesses.wrapping_add(hash((lane, writes)));
        if !commutes {
            let before = word.writer.map(|writer| writer.lane);
            word.order = word.order.wrapping_add(hash((lane, writes, before)));
        }
        *(if writes { &mut word.writer } else { &mut word.reader }) = Some(touch);
    }
}
