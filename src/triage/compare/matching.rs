//! Finds, for each scalar that one side made, the same one on the other side.
//!
//! Rare bits speak for themselves. A common value such as 0 or `true` is known by its lineage: its
//! bits together with the lineages of its operands. Operations are left out of that, so that two
//! spellings of one computation match. Where the spellings differ by more, a result takes over the
//! lineage of one that all lanes of the source got together at about the same point.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::exec::{Node, Record, Role, Use};
use crate::ir::Op;

/// How many events ahead a common value's like is looked for.
const NEAR: u32 = 24;

/// Fit to be summed: the last step spreads the bits that a fast hash leaves alike.
pub fn hash(value: impl Hash) -> u64 {
    let number = FxBuildHasher.hash_one(value);
    let number = (number ^ number >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    number ^ number >> 29
}

/// Whether two lanes are unlikely to hold these bits by chance.
pub fn is_rare(bits: u64) -> bool {
    let word = (bits ^ bits >> 32) as u32;
    let changes = (word ^ word >> 1).count_ones();
    changes > 4 && word.cast_signed().unsigned_abs() > 0x3ff
}

/// The values that a node computes with.
pub fn operands<'a>(record: &'a Record, node: &Node) -> &'a [Use] {
    if let Role::Compute(_) = node.role { record.uses(node) } else { &[] }
}

/// Of the operands of a `Select`, the one that it takes.
fn chosen(uses: &[Use]) -> &[Use] {
    if uses[0].bits != 0 { &uses[1..2] } else { &uses[2..] }
}

/// The lanes and bits of nodes that were made together.
fn event_key(event: &[Node]) -> u64 {
    event.iter().fold(0, |key, node| hash((key, node.lane, node.bits)))
}

fn events(record: &Record) -> impl Iterator<Item = &[Node]> {
    record.nodes.chunk_by(|a, b| a.event == b.event)
}

/// Whether the lanes of an event differ so much that another is unlikely to be like it by chance.
fn varies(event: &[Node]) -> bool {
    let changes = event.windows(2).filter(|pair| pair[0].bits != pair[1].bits).count();
    let distinct = event.iter().fold(0u64, |seen, node| seen | 1 << (hash(node.bits) % 64));
    changes >= 6 && distinct.count_ones() > 2
}

/// Computations by their lane and their operands in any order. A list has each result once.
#[derive(Default)]
struct Works(FxHashMap<u64, SmallVec<[u32; 1]>>);

impl Works {
    fn add(&mut self, key: u64, at: u32, nodes: &[Node]) {
        const MOST_RESULTS: usize = 16;
        let (list, node) = (self.0.entry(key).or_default(), &nodes[at as usize]);
        let is_known = |&known: &u32| nodes[known as usize].bits == node.bits;
        if list.len() < MOST_RESULTS && !list.iter().any(is_known) {
            list.push(at);
        }
    }

    fn get(&self, key: u64) -> impl Iterator<Item = u32> + Clone {
        self.0.get(&key).into_iter().flatten().copied()
    }
}

/// All that one side made, to be looked up by value.
pub struct Index<'a> {
    pub record: &'a Record,
    lineages: Vec<u64>,
    /// Whether the guide contradicts a node, or a value of its own that it was made from.
    doubted: Vec<bool>,
    /// The first node of each lane that brought a value of this lineage into being.
    values: FxHashMap<(u32, u64), u32>,
    by_lineages: Works,
    by_bits: Works,
    /// The first nodes of the events with each key.
    events: FxHashMap<u64, SmallVec<[u32; 1]>>,
    /// Digests of each lane's accesses to resources, with and without their bits.
    accesses: FxHashSet<u64>,
}

/// What the other side says of a node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Match {
    /// Its node with the same result, from the same operands unless the result is rare.
    pub twin: Option<u32>,
    /// Whether it agrees in a way that chance does not explain, so that what it was made from
    /// must be right too.
    pub firm: bool,
    /// Whether the same lanes hold these same values together there.
    pub in_step: bool,
    /// Whether it accesses a word of a resource that its lane there does not.
    pub strays: bool,
}

impl<'a> Index<'a> {
    /// `guide` is the source, if this is the other side.
    pub fn new(record: &'a Record, guide: Option<&Self>) -> Self {
        let (lineages, doubted, values, by_lineages, by_bits, keys, accesses) = Default::default();
        let mut index = Self {
            record,
            lineages,
            doubted,
            values,
            by_lineages,
            by_bits,
            events: keys,
            accesses,
        };
        let mut point = 0;
        for event in events(record) {
            let (first, key) = (index.lineages.len() as u32, event_key(event));
            index.events.entry(key).or_default().push(first);
            event.iter().for_each(|node| index.trace(node, guide));
            if let Some(guide) = guide.filter(|_| matches!(event[0].role, Role::Compute(_))) {
                point = index.follow(guide, event, key, point).unwrap_or(point);
            }
            (first..).zip(event).for_each(|(at, node)| index.add(at, node));
        }
        index
    }

    /// Gives the next node its lineage.
    fn trace(&mut self, node: &Node, guide: Option<&Self>) {
        let uses = self.record.uses(node);
        let is_passed_on = |used: &&Use| {
            used.node.is_some_and(|from| self.record.nodes[from as usize].bits == node.bits)
        };
        let lineage = match node.role {
            _ if is_rare(node.bits) => None,
            // What is made of constants is one, and the other side may have folded it.
            Role::Compute(_) if uses.iter().all(|used| used.node.is_none()) => None,
            Role::Compute(op) => {
                let guarded = if op == Op::Select { chosen(uses) } else { &[] };
                let passed = guarded.iter().find(is_passed_on).map(|&used| self.lineage(used));
                passed.or_else(|| Some(hash((self.keys(node)[0], node.bits))))
            }
            Role::Move | Role::Read | Role::Write(_) => {
                uses.first().filter(is_passed_on).map(|&used| self.lineage(used))
            }
            Role::Address | Role::Branch => None,
        };
        let lineage = lineage.unwrap_or(hash(node.bits));
        let is_doubted = |guide: &Self| {
            let is_computed = matches!(node.role, Role::Compute(_));
            let is_made_up = !is_computed || !guide.values.contains_key(&(node.lane, lineage));
            let operands = if is_computed { uses } else { &uses[..uses.len().min(1)] };
            let mut from = operands.iter().filter_map(|used| used.node);
            is_made_up
                && (from.any(|from| self.doubted[from as usize]) || guide.contradicts(self, node))
        };
        self.doubted.push(guide.is_some_and(is_doubted));
        self.lineages.push(lineage);
    }

    /// Finds the last event's like in `guide`, near its node `point`, and takes over its lineages
    /// if need be. Returns where it is.
    fn follow(&mut self, guide: &Self, event: &[Node], key: u64, point: u32) -> Option<u32> {
        let (first, starts) = (self.lineages.len() - event.len(), guide.events.get(&key)?);
        let own = |rank: usize| (event[rank].lane, self.lineages[first + rank]);
        let now = guide.record.nodes[point as usize].event;
        let distance = |&at: &u32| {
            let node = &guide.record.nodes[at as usize];
            let is_same = guide.lineages[at as usize] == own(0).1;
            let steps = node.event.abs_diff(now + 1) * if node.event <= now { 3 } else { 1 };
            (!is_same, !matches!(node.role, Role::Compute(_)), steps)
        };
        let next = starts.partition_point(|&at| at <= point);
        let nearby = starts[next.saturating_sub(8)..].iter().copied().take(16);
        let is_telling = varies(event) || event.iter().any(|node| is_rare(node.bits));
        let like = nearby.filter(|at| is_telling || distance(at).2 < NEAR).min_by_key(distance)?;
        let lost: SmallVec<[usize; 32]> =
            (0..event.len()).filter(|&rank| !guide.values.contains_key(&own(rank))).collect();
        let is_doubted = |&rank: &usize| match is_telling {
            true => guide.contradicts(self, &event[rank]),
            false => self.doubted[first + rank],
        };
        if lost.iter().any(is_doubted) {
            return None;
        }
        for rank in lost {
            self.doubted[first + rank] = false;
            self.lineages[first + rank] = *guide.lineages.get(like as usize + rank)?;
        }
        Some(like)
    }

    /// Whether this side works on the very operands of a node of `theirs`, and never gets its result.
    fn contradicts(&self, theirs: &Self, node: &Node) -> bool {
        let mut rivals = self.by_lineages.get(theirs.keys(node)[0]).peekable();
        matches!(node.role, Role::Compute(_))
            && rivals.peek().is_some()
            && rivals.all(|at| self.record.nodes[at as usize].bits != node.bits)
    }

    fn add(&mut self, at: u32, node: &Node) {
        let is_computed = matches!(node.role, Role::Compute(_));
        if is_computed {
            let [by_lineages, by_bits] = self.keys(node);
            self.by_lineages.add(by_lineages, at, &self.record.nodes);
            self.by_bits.add(by_bits, at, &self.record.nodes);
        }
        if is_computed || node.role == Role::Read && is_rare(node.bits) {
            self.values.entry((node.lane, self.lineages[at as usize])).or_insert(at);
        }
        self.accesses.extend(access_keys(node).into_iter().flatten());
    }

    pub fn lineage(&self, used: Use) -> u64 {
        used.node.map_or(hash(used.bits), |node| self.lineages[node as usize])
    }

    /// Of the lane and the operands: by their lineages, and by their bits.
    fn keys(&self, node: &Node) -> [u64; 2] {
        let add = |[a, b]: [u64; 2], &used: &Use| {
            [a.wrapping_add(self.lineage(used)), b.wrapping_add(hash(used.bits))]
        };
        operands(self.record, node).iter().fold([0; 2], add).map(|sum| hash((node.lane, sum)))
    }

    /// This side's nodes with the operands of a node of `theirs`: first those with the very same,
    /// then those whose operands have the same bits.
    pub fn with_operands_of(
        &self,
        theirs: &Self,
        node: &Node,
    ) -> [impl Iterator<Item = u32> + Clone; 2] {
        let [by_lineages, by_bits] = theirs.keys(node);
        [self.by_lineages.get(by_lineages), self.by_bits.get(by_bits)]
    }

    /// What this side says of each node of `theirs`.
    pub fn matches(&self, theirs: &Self) -> Vec<Match> {
        let mut matches = Vec::with_capacity(theirs.record.nodes.len());
        for event in events(theirs.record) {
            let in_step = self.events.contains_key(&event_key(event));
            for node in event {
                let lineage = theirs.lineages[matches.len()];
                matches.push(Match { in_step, ..self.match_one(theirs, node, lineage) });
            }
        }
        matches
    }

    fn match_one(&self, theirs: &Self, node: &Node, lineage: u64) -> Match {
        let by_value = self.values.get(&(node.lane, lineage)).copied();
        let [is_near, is_exact] = match access_keys(node) {
            Some(keys) => keys.map(|key| self.accesses.contains(&key)),
            None => [true, false],
        };
        let (twin, firm) = match node.role {
            Role::Compute(_) => {
                let is_alike = |&at: &u32| self.record.nodes[at as usize].bits == node.bits;
                let [exact, alike] =
                    self.with_operands_of(theirs, node).map(|mut nodes| nodes.find(is_alike));
                // A result that repeats an operand is on the other side whether it is right or not.
                let operands = operands(theirs.record, node);
                let is_new = operands.iter().all(|&used| theirs.lineage(used) != lineage)
                    && !self.contradicts(theirs, node);
                let sure = exact.or(by_value
                    .filter(|_| is_new && (is_rare(node.bits) || lineage != hash(node.bits))));
                (sure.or(alike), sure.is_some())
            }
            Role::Read => {
                let is_input = theirs.record.uses(node)[0].node.is_none();
                (by_value, is_input && (is_exact || is_near && by_value.is_some()))
            }
            Role::Write(values) => (None, is_exact && values == 1),
            _ => (None, false),
        };
        Match { twin, firm, in_step: false, strays: !is_near }
    }
}

/// Of an access to a resource: by its lane and place, and with its bits too.
fn access_keys(node: &Node) -> Option<[u64; 2]> {
    let near = hash((node.lane, node.place?, node.role == Role::Read));
    Some([near, hash((near, node.bits))])
}
