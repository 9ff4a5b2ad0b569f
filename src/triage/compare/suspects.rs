//! Ranks the instructions that the walk passes and the source has nothing like.
//!
//! Each is the fault, its consequence, or the translator's own way of saying something.
//! Consequences come later than the fault and are made from it, and a translator's own ways also
//! lead to right results. So each lane nominates its earliest such nodes, and a nomination counts
//! for most where the source got another result from the very same operands.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::matching::{Index, is_rare, operands};
use super::mismatch::Mismatch;
use super::trial::{Bench, Manner, OTHER, SOURCE, Trial};
use super::walk::{Reach, Walk};
use super::{Difference, Reason, Seen, Suspect};
use crate::exec::{Node, Record, Role, Run, Use};
use crate::ir::{Op, Value};

const MOST_SUSPECTS: usize = 8;
/// How many wrong words are followed, and how many instructions each lane nominates.
const MOST_FOLLOWED: usize = 512;
const NOMINATIONS: usize = 96;
/// How many of the source's nodes are considered as the counterpart of one.
const MOST_RIVALS: usize = 32;

const OTHER_RESULT: &str = "it gives another result from the same operands";
const WRONG_OPERAND: &str = "it has the wrong operand";
const FIRST_STRANGER: &str = "it makes a value that the source does not have";
const WRONG_PLACE: &str = "it leads to the wrong place";
const WRONG_COPY: &str = "it passes on the wrong value";
const LAST_BRANCH: &str = "it is the last branch before the two part";
const LAST_CONDITION: &str = "it decides the last branch before the two part";

/// The case against one instruction.
#[derive(Clone, Copy)]
struct Charge {
    /// The weights of all its nominations.
    total: f64,
    /// The heaviest single nomination: its weight, its node, the source's, and the reason.
    weight: f64,
    node: u32,
    rival: Option<u32>,
    expected: Option<u64>,
    why: &'static str,
}

impl Charge {
    fn new(node: u32, weight: f64, why: &'static str) -> Self {
        Self { total: 0.0, weight, node, rival: None, expected: None, why }
    }

    /// A fault may show in one lane and an idiom shows in all, so their number counts for little.
    fn score(&self) -> f64 {
        self.weight.powf(0.8) * self.total.powf(0.2)
    }
}

/// The source's node that a strange one stands for.
#[derive(Clone, Copy)]
struct Rival {
    at: u32,
    has_same_operands: bool,
    /// From 0 to 1, how surely the two are one instruction.
    sureness: f64,
}

struct Court<'a> {
    bench: &'a Bench<'a>,
    source: Walk<'a>,
    other: Walk<'a>,
    /// For each instruction, how many of its strange nodes are reached, and how many are not.
    harm: Vec<[u32; 2]>,
    charges: BTreeMap<Value, Charge>,
}

impl Court<'_> {
    /// `ends` are the nodes that wrote wrong words, with the right ones.
    fn nominate_all(&mut self, ends: &[(u32, u64)]) {
        for (at, node) in (0..).zip(&self.other.record.nodes) {
            let is_harmless = !self.other.is_reached(at);
            self.harm[node.value.index()][usize::from(is_harmless)] +=
                u32::from(self.other.is_strange(at));
        }
        let lanes: Vec<_> = self.other.strangers.keys().copied().collect();
        lanes.into_iter().for_each(|lane| self.nominate(lane));
        // An output may be wrong although each value on the way is one that the source has.
        for &(writer, bits) in ends {
            let is_alone = self.other.is_known(self.other.record.uses(self.other.node(writer))[0])
                && !self.other.matches[writer as usize].firm;
            let weight = if is_alone { 0.5 } else { 0.02 };
            let missed =
                self.source.strangers.get(&self.other.node(writer).lane).filter(|_| is_alone);
            let rival = missed.and_then(|missed| missed.first().copied());
            self.charge_copies(Use { node: Some(writer), bits }, Some(bits), rival, weight);
        }
        self.nominate_places();
        self.nominate_branches();
    }

    /// A right value may go to the wrong place, by an index that the source has for another use,
    /// and the wrong one of several right values to the right place.
    fn nominate_places(&mut self) {
        let (other, mut makers, mut values) = (&self.other, Vec::new(), Vec::new());
        for ((at, node), matched) in (0..).zip(&other.record.nodes).zip(&other.matches) {
            let Role::Write(count) = node.role else { continue };
            let (value, place) = other.record.uses(node).split_at(count.into());
            if node.place.is_some()
                && !matched.firm
                && value.first().is_some_and(|&used| other.is_known(used))
            {
                let index =
                    place.first().and_then(|used| used.node).and_then(|at| other.index_behind(at));
                makers.extend(index.filter(|&at| other.reach[at as usize] == Reach::Direct));
                values.extend((other.is_reached(at) && !matched.strays).then_some(value[0]));
            }
        }
        values
            .into_iter()
            .take(MOST_FOLLOWED)
            .for_each(|used| self.charge_copies(used, None, None, 0.3));
        for at in makers {
            self.charge(self.other.node(at).value, Charge::new(at, 0.2, WRONG_PLACE));
        }
    }

    fn nominate(&mut self, lane: u32) {
        let (mut weight, mut named, mut lineages) = (1.0, Vec::new(), BTreeSet::new());
        for at in self.other.strangers[&lane].clone() {
            // An instruction may be harmless at first, so it is heard again if it is contradicted.
            let key = (self.other.node(at).value, self.contradiction(at).is_some());
            if !named.contains(&key) {
                named.push(key);
                // A computation that is spelled out again and again is heard in full once.
                let lineage = self.other.index.lineage(Use { node: Some(at), bits: 0 });
                let share = if lineages.insert(lineage) || key.1 { 1.0 } else { 0.3 };
                weight *= 1.0 - 0.85 * (share * self.charge_node(at, weight * share)).powi(2);
            }
            if named.len() >= NOMINATIONS || weight < 0.01 {
                break;
            }
        }
    }

    /// The source's node that got another result from the same operands, and is missed here.
    fn contradiction(&self, at: u32) -> Option<Rival> {
        let (source, node) = (&self.source, self.other.node(at));
        let own = operands(self.other.record, node);
        let is_missed = |&at: &u32| source.is_strange(at) && source.node(at).bits != node.bits;
        let [exact, alike] = source.index.with_operands_of(self.other.index, node).map(|nodes| {
            nodes
                .filter(is_missed)
                .min_by_key(|&at| !source.is_reached(at))
                .filter(|_| !own.is_empty())
        });
        let is_telling = own.iter().any(|used| used.node.is_some() && is_rare(used.bits));
        let is_varied = own.iter().any(|used| used.node.is_some());
        let (at, sureness) = match (exact, alike) {
            (Some(at), _) if source.is_reached(at) => (at, if is_varied { 1.0 } else { 0.6 }),
            (Some(at), _) => (at, 0.4),
            (_, Some(at)) if source.is_reached(at) => (at, if is_telling { 0.8 } else { 0.2 }),
            _ => return None,
        };
        Some(Rival { at, has_same_operands: true, sureness })
    }

    /// Failing a contradiction, the first missed node of the same kind that shares most operands.
    fn rival(&self, at: u32) -> Option<Rival> {
        let (source, other, node) = (&self.source, &self.other, self.other.node(at));
        let own = operands(other.record, node);
        let shared = |at: u32| {
            let theirs = operands(source.record, source.node(at));
            let is_shared = |&&used: &&Use| {
                theirs.iter().any(|&their| source.index.lineage(their) == other.index.lineage(used))
            };
            own.iter().filter(is_shared).count()
        };
        self.contradiction(at).or_else(|| {
            let rivals = source.strangers.get(&node.lane)?.iter().copied().take(MOST_RIVALS);
            let fitting =
                rivals.filter(|&at| source.node(at).role == node.role && source.is_root(at));
            let at = fitting.min_by_key(|&at| Reverse(shared(at)))?;
            let is_early = source.parting(node.lane).is_none_or(|first| at <= first);
            let sureness = if is_early { 0.8 } else { 0.3 };
            (shared(at) > 0 || own.len() < 2).then_some(Rival {
                at,
                has_same_operands: false,
                sureness,
            })
        })
    }

    /// Charges a strange node and the copies that feed it. Returns how surely it is no mere idiom.
    fn charge_node(&mut self, at: u32, weight: f64) -> f64 {
        let (node, is_root) = (self.other.node(at), self.other.is_root(at));
        let [reached, harmless] = self.harm[node.value.index()].map(f64::from);
        let rival = self.rival(at).filter(|rival| is_root || rival.has_same_operands);
        let alone =
            match self.other.reach[at as usize] {
                _ if self.other.is_constant(at) => 0.04,
                Reach::Direct if is_root => 0.6,
                Reach::Direct => 0.15,
                _ => 0.04,
            } * if is_rare(node.bits) { 1.0 } else { (reached / (reached + harmless)).sqrt() };
        // The same bits from operands of the same bits are seldom a fault.
        let is_echo = self.other.matches[at as usize].twin.is_some()
            && rival.is_none_or(|rival| !rival.has_same_operands);
        let sureness =
            alone.max(rival.map_or(0.0, |rival| rival.sureness)) * if is_echo { 0.5 } else { 1.0 };
        let (weight, at_rival) = (weight * sureness, rival.map(|rival| rival.at));
        let theirs =
            at_rival.map_or(&[][..], |at| operands(self.source.record, self.source.node(at)));
        let (share, why) = match rival {
            Some(rival) if rival.has_same_operands => (1.0, OTHER_RESULT),
            _ if node.place.is_some() => (1.0, WRONG_PLACE),
            Some(_) if !theirs.is_empty() => (0.55, WRONG_OPERAND),
            _ => (1.0, FIRST_STRANGER),
        };
        let expected = at_rival.map(|at| self.source.node(at).bits);
        self.charge(
            node.value,
            Charge { rival: at_rival, expected, ..Charge::new(at, weight * share, why) },
        );
        self.charge_address(at, weight * 0.8);
        if is_root && why != OTHER_RESULT {
            self.charge_operands(at, theirs, at_rival, weight);
        }
        sureness
    }

    /// Charges the copies that brought those operands of a node which are not among `theirs`.
    fn charge_operands(&mut self, at: u32, theirs: &[Use], rival: Option<u32>, weight: f64) {
        let (source, other) = (self.source.index, self.other.index);
        let own = operands(other.record, self.other.node(at));
        let is_same = |their: Use, used: Use| source.lineage(their) == other.lineage(used);
        let wanted = theirs.iter().find(|&&their| !own.iter().any(|&used| is_same(their, used)));
        let weight = weight * if wanted.is_some() { 1.0 } else { 0.5 };
        for &used in
            own.iter().take(8).filter(|&&used| !theirs.iter().any(|&their| is_same(their, used)))
        {
            self.charge_copies(used, wanted.map(|wanted| wanted.bits), rival, weight);
        }
    }

    /// Charges the instruction that made the pointer of an access.
    fn charge_address(&mut self, at: u32, weight: f64) {
        let (module, node) = (self.bench.sides[OTHER].module, self.other.node(at));
        let is_access = matches!(module[node.value].op, Op::Load | Op::Store);
        let pointer = module.operands(node.value).first().and_then(|operand| operand.value());
        let is_chain = |&pointer: &Value| {
            matches!(module[pointer].op, Op::AccessChain | Op::InBoundsAccessChain)
        };
        if let Some(pointer) = pointer.filter(is_chain).filter(|_| is_access) {
            self.charge(pointer, Charge::new(at, weight, WRONG_PLACE));
        }
    }

    /// Charges the copies that brought `used` where `wanted` should have been. One that has no
    /// choice of what to pass on is the least likely, and the first that is out of step the most.
    fn charge_copies(&mut self, used: Use, wanted: Option<u64>, rival: Option<u32>, weight: f64) {
        use Op::{Bitcast, Load, Store, Variable};
        let (module, mut weight) = (self.bench.sides[OTHER].module, weight);
        for at in Vec::from_iter(self.other.copies(used)) {
            let (other, value) = (&self.other, self.other.node(at).value);
            let has_choice = !matches!(module[value].op, Load | Store | Bitcast | Variable);
            let is_in_step = |at: u32| other.matches[at as usize].in_step;
            let share = match has_choice {
                false => 0.15,
                true if wanted.is_some_and(|bits| other.had_at_hand(at, bits)) => 1.3,
                true if is_in_step(at) => 0.6,
                true if other.before(at).is_none_or(is_in_step) => 1.1,
                true => 0.7,
            };
            self.charge(
                value,
                Charge { rival, expected: wanted, ..Charge::new(at, weight * share, WRONG_COPY) },
            );
            self.charge_address(at, weight * 0.3);
            weight *= if has_choice { 0.9 } else { 0.98 };
        }
    }

    /// A lane may also go the wrong way on a value that the source has. The branch to blame is
    /// then the last before the lane does what the source does not.
    fn nominate_branches(&mut self) {
        let (other, mut last) = (&self.other, BTreeMap::new());
        let partings: BTreeMap<_, _> =
            other.strangers.keys().map(|&lane| (lane, other.parting(lane))).collect();
        for (at, node) in
            (0..).zip(&other.record.nodes).filter(|(_, node)| node.role == Role::Branch)
        {
            let is_early =
                partings.get(&node.lane).copied().flatten().is_none_or(|first| at < first);
            if is_early && other.before(at).is_some_and(|condition| other.is_reached(condition)) {
                last.insert(node.lane, at);
            }
        }
        for (lane, at) in last {
            let weight = if partings.contains_key(&lane) { 0.05 } else { 0.2 };
            self.charge(self.other.node(at).value, Charge::new(at, weight * 0.9, LAST_BRANCH));
            if let Some(condition) = self.other.before(at) {
                self.charge(
                    self.other.node(condition).value,
                    Charge::new(condition, weight, LAST_CONDITION),
                );
            }
        }
    }

    fn charge(&mut self, value: Value, charge: Charge) {
        let known = self.charges.entry(value).or_insert(charge);
        let total = known.total + charge.weight;
        *known = Charge { total, ..if charge.weight > known.weight { charge } else { *known } };
    }

    fn suspect(&self, value: Value, charge: &Charge) -> Suspect {
        let (bench, node) = (self.bench, self.other.node(charge.node));
        let module = bench.sides[OTHER].module;
        let scalar_of = |value: Value| module[value].ty.scalar().filter(|scalar| !scalar.is_int());
        let (scalar, is_own) = (scalar_of(value), node.value == value);
        let first =
            module.operands(value).last().and_then(|operand| operand.value()).and_then(scalar_of);
        let source = charge.rival.and_then(|at| bench.row(SOURCE, self.source.node(at).value));
        let operands = operands(self.other.record, node).iter().take(if is_own { 4 } else { 0 });
        Suspect {
            value,
            row: bench.row(OTHER, value),
            source_row: bench.stated_source(value).or(source),
            lane: Some(node.lane),
            got: is_own.then_some(Seen { bits: node.bits, scalar }),
            expected: charge.expected.map(|bits| Seen { bits, scalar }),
            operands: operands.map(|used| Seen { bits: used.bits, scalar: first }).collect(),
            why: charge.why,
        }
    }

    /// An instruction whose undefined result reaches an output, where it first strays or else
    /// where it last ran.
    fn undefined(&self, value: Value, lane: Option<u32>, why: &'static str) -> Suspect {
        let own = (0..).zip(&self.other.record.nodes).filter(|(_, node)| node.value == value);
        let rank = |&(at, node): &(u32, &Node)| {
            (Some(node.lane) == lane, self.other.is_reached(at), self.other.is_strange(at))
        };
        let Some((at, _)) = own.max_by_key(rank) else {
            let (row, source_row) = (self.bench.row(OTHER, value), self.bench.stated_source(value));
            let (got, expected, operands) = Default::default();
            return Suspect { value, row, source_row, lane, got, expected, operands, why };
        };
        let rival = self.rival(at).map(|rival| rival.at);
        self.suspect(value, &Charge { rival, ..Charge::new(at, 0.0, why) })
    }
}

impl Bench<'_> {
    /// The first of the wrong words, and the instructions to blame.
    pub fn locate(
        &self,
        reason: Reason,
        trial: &mut Trial,
        wrong: &[Mismatch],
    ) -> (Option<Difference>, Vec<Suspect>) {
        let [source, other] = [SOURCE, OTHER].map(|who| self.record(who, trial, Manner::UNFUSED));
        let step = wrong.len().div_ceil(MOST_FOLLOWED).max(1);
        let (mut writers, mut lanes, mut ends) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
        for mismatch in wrong.iter().step_by(step) {
            let lane = mismatch.spot.lane(self, &trial.inputs);
            let writer = |(run, record): &(Run, Record)| {
                let at =
                    mismatch.spot.writer(mismatch.spot.word(run, &trial.inputs)?, lane, record)?;
                Some((at, record.nodes[at as usize].lane))
            };
            let found = [writer(&source), writer(&other)];
            writers
                .iter_mut()
                .zip(found)
                .for_each(|(writers, found)| writers.extend(found.map(|found| found.0)));
            lanes.extend(
                lane.into_iter().chain(found.into_iter().rev().flatten().map(|found| found.1)),
            );
            ends.extend(found[OTHER].map(|found| (found.0, u64::from(mismatch.source.bits))));
        }
        let lane = lanes.first().copied();
        let difference = wrong.first().map(|first| {
            let seen = |bits: u32| Seen { bits: bits.into(), scalar: self.scalar(first.spot) };
            let (source, other) =
                (seen(first.source.bits), first.other.map(|word| seen(word.bits)));
            Difference {
                place: self.place(first.spot, &trial.inputs),
                lane,
                source,
                other,
                count: wrong.len(),
            }
        });
        if reason == Reason::Driver {
            return (difference, Vec::new());
        }
        if lanes.is_empty() {
            lanes.extend(other.1.nodes.iter().rev().take(128).map(|node| node.lane));
        }
        let guide = Index::new(&source.1, None);
        let indexes = [&guide, &Index::new(&other.1, Some(&guide))];
        let mut court = Court {
            bench: self,
            source: Walk::new(indexes[SOURCE], indexes[OTHER], &writers[SOURCE], &lanes),
            other: Walk::new(indexes[OTHER], indexes[SOURCE], &writers[OTHER], &lanes),
            harm: vec![[0; 2]; self.sides[OTHER].module.value_bound()],
            charges: BTreeMap::new(),
        };
        let mut suspects = Vec::new();
        if reason == Reason::Undefined {
            let mark = wrong.first().map_or(trial.runs[OTHER].steered, Mismatch::mark);
            suspects.extend(
                mark.source().map(|(cause, value)| court.undefined(value, lane, cause.text())),
            );
        }
        if wrong.is_empty() || !wrong.iter().all(Mismatch::is_equal) {
            court.nominate_all(&ends);
        }
        let mut ranked: Vec<_> = court.charges.iter().collect();
        ranked.retain(|charged| suspects.iter().all(|known| known.value != *charged.0));
        ranked.sort_by(|a, b| b.1.score().total_cmp(&a.1.score()));
        let least = ranked.first().map_or(0.0, |first| first.1.score() / 20.0);
        let likely = ranked
            .into_iter()
            .enumerate()
            .take_while(|(rank, charged)| *rank < 3 || charged.1.score() > least);
        suspects.extend(
            likely.take(MOST_SUSPECTS).map(|(_, (&value, charge))| court.suspect(value, charge)),
        );
        let rows = std::cell::LazyCell::new(|| self.inferred_rows(&source.1, &other.1));
        for suspect in suspects.iter_mut().filter(|suspect| suspect.source_row.is_none()) {
            suspect.source_row = suspect.row.and_then(|row| rows.get(&row).copied());
        }
        (difference, suspects)
    }
}
