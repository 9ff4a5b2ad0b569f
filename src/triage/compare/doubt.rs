//! Drops the mismatches that rounding, or the order of lanes, may explain.

use super::mismatch::{Mismatch, Spot, Tally};
use super::order::Order;
use super::trial::{Bench, Manner, OTHER, SOURCE, Trial};
use crate::exec::{Contraction, Record, Role, Run, Word};
use crate::ir::{Flags, Op, Scalar, Typing, eval};

/// How far apart two floats that are not precise may be, in units of the last place.
const TOLERANCE_ULPS: f64 = 16.0;
const HALF_TOLERANCE_ULPS: f64 = 2.0;
/// A difference must be this many times what the source's own result moves by.
const MARGIN: f64 = 4.0;
const NUDGES: u64 = 6;
/// Only so many mismatches of one trial are examined.
const MOST_EXAMINED: usize = 4096;

/// What is left of a trial's mismatches.
#[derive(Default)]
pub struct Judgement {
    pub wrong: Vec<Mismatch>,
    /// How many were dropped because the source has no one result there, and why.
    pub unstable: u64,
    pub cause: &'static str,
}

/// A mismatch under examination.
struct Case {
    mismatch: Mismatch,
    /// The float type that its word holds: one `F32`, two `F16`, or half an `F64`.
    float: Option<Scalar>,
    precise: bool,
}

fn manners() -> impl Iterator<Item = Manner> {
    let plain = Manner::default();
    let fixed = [
        Manner { contraction: Contraction::Fused, ..plain },
        Manner { flush_denormals: true, ..plain },
    ];
    fixed.into_iter().chain((0..NUDGES).map(move |seed| Manner { nudge: Some(seed), ..plain }))
}

impl Case {
    /// How far apart two words are. Integers that differ at all are infinitely far apart.
    fn distance(&self, one: Word, two: Option<Word>) -> f64 {
        let Some(two) = two else { return f64::INFINITY };
        let apart = |ty, one: u32, two: u32, shift: u32| {
            let [a, b] = [one, two].map(|bits| eval::to_f64(ty, u64::from(bits) << shift));
            match a.is_nan() && b.is_nan() || a == b {
                true => 0.0,
                false if a.is_finite() && b.is_finite() => {
                    (a - b).abs() / eval::ulp(ty, a.abs().max(b.abs()))
                }
                false => f64::INFINITY,
            }
        };
        let (a, b) = (one.bits, two.bits);
        match self.float {
            _ if a == b => 0.0,
            Some(Scalar::F32) => apart(Scalar::F32, a, b, 0),
            Some(Scalar::F16) if matches!(self.mismatch.spot, Spot::Output(..)) => {
                apart(Scalar::F32, a, b, 0) / f64::from(1 << 13)
            }
            Some(half @ Scalar::F16) => {
                apart(half, a & 0xffff, b & 0xffff, 0).max(apart(half, a >> 16, b >> 16, 0))
            }
            Some(_) => f64::from(a.wrapping_sub(b).cast_signed()).abs(),
            None => f64::INFINITY,
        }
    }

    fn is_tolerated(&self, source: Option<Word>, other: Option<Word>) -> bool {
        let tolerance = match self.float {
            _ if self.precise => 0.0,
            Some(Scalar::F16) => HALF_TOLERANCE_ULPS,
            _ => TOLERANCE_ULPS,
        };
        source.is_some_and(|source| self.distance(source, other) <= tolerance)
    }
}

impl Bench<'_> {
    /// `driven` is the other side's run on a driver, if that is what `tally` is of.
    pub fn judge(&self, trial: &mut Trial, tally: &Tally, driven: bool) -> Judgement {
        let mut cases = self.beyond_tolerance(trial, tally, driven);
        let found = cases.len() as u64;
        if found > 0
            && let Some(cause) = self.excuse(trial, driven)
        {
            return Judgement { wrong: Vec::new(), unstable: tally.words, cause };
        }
        for manner in manners() {
            if !cases.is_empty() {
                self.keep_stable(&mut cases, trial, manner, driven);
            }
        }
        Judgement {
            unstable: found - cases.len() as u64,
            wrong: cases.into_iter().map(|case| case.mismatch).collect(),
            cause: "the source's own results move as much when its floats are rounded differently",
        }
    }

    fn rerun_both(&self, trial: &mut Trial, manner: Manner) -> [Run; 2] {
        [SOURCE, OTHER].map(|who| self.rerun(who, trial, manner, &mut self.watch()))
    }

    /// Those that are not just a few units in the last place, or a matter of fusing or of how
    /// halves are rounded, which SPIR-V leaves to the driver.
    fn beyond_tolerance(&self, trial: &mut Trial, tally: &Tally, driven: bool) -> Vec<Case> {
        if tally.wrong.is_empty() {
            return Vec::new();
        }
        let (_, record) = self.record(SOURCE, trial, Manner::default());
        let (mut wrong, mut cases) = (tally.wrong.clone(), Vec::new());
        wrong.sort_by_key(|wrong| wrong.mark().is_undefined());
        for wrong in wrong {
            let case = self.case(wrong, &record);
            cases.extend((!case.is_tolerated(Some(wrong.source), wrong.other)).then_some(case));
            if cases.len() >= MOST_EXAMINED {
                break;
            }
        }
        for manner in [Manner::UNFUSED, Manner { truncate_halves: true, ..Manner::UNFUSED }] {
            if !cases.is_empty() && !driven {
                let [source, other] = self.rerun_both(trial, manner);
                cases.retain(|case| {
                    let [one, two] =
                        [&source, &other].map(|run| case.mismatch.spot.word(run, &trial.inputs));
                    case.precise || !case.is_tolerated(one, two)
                });
            }
        }
        cases
    }

    /// Follows a word back through copies to the operation that made it.
    fn case(&self, mismatch: Mismatch, record: &Record) -> Case {
        let declared = self.scalar(mismatch.spot).filter(|scalar| scalar.is_float());
        let mut next = mismatch.spot.writer(mismatch.source, None, record);
        let mut case = Case { mismatch, float: declared, precise: false };
        while let Some(node) = next.map(|node| &record.nodes[node as usize]) {
            let (inst, uses) = (self.sides[SOURCE].module[node.value], record.uses(node));
            let float = inst.ty.scalar().filter(|scalar| scalar.is_float());
            match node.role {
                Role::Compute(op) if op.typing() == Typing::Float && float.is_some() => {
                    (case.float, case.precise) = (float, inst.flags.contains(Flags::PRECISE));
                    break;
                }
                Role::Compute(Op::FConvert) => {
                    case.float = float.or(Some(Scalar::F16));
                    break;
                }
                _ => case.float = float.or(case.float),
            }
            let is_part = |bits| bits == u64::from(mismatch.source.bits) || bits == node.bits;
            let is_repacked = node.role == Role::Compute(Op::Bitcast);
            let own = uses.iter().find(|used| used.bits == u64::from(mismatch.source.bits));
            next = own
                .or(uses.iter().find(|used| is_part(used.bits) || is_repacked))
                .and_then(|used| used.node);
        }
        case
    }

    fn order(&self, who: usize, trial: &mut Trial) -> Order<'_> {
        let mut order = Order::new(self.sides[who].module);
        self.rerun(who, trial, Manner::default(), &mut order);
        order
    }

    /// Why no difference in this trial counts, if none does.
    fn excuse(&self, trial: &mut Trial, driven: bool) -> Option<&'static str> {
        let source = self.order(SOURCE, trial);
        if source.has_race() && (driven || source.is_permuted_in(&self.order(OTHER, trial))) {
            Some("lanes race for the same memory, and the two sides take them in different orders")
        } else if driven {
            self.freedom_of_the_driver(trial, &source)
        } else {
            None
        }
    }

    /// Whether a side that does not end may just be waiting for another lane.
    pub fn may_spin(&self, trial: &mut Trial) -> bool {
        self.order(SOURCE, trial).has_race()
    }

    /// Keeps the cases that differ in this manner too, by more than the source has moved.
    fn keep_stable(&self, cases: &mut Vec<Case>, trial: &mut Trial, manner: Manner, driven: bool) {
        let [source, other] = self.rerun_both(trial, manner);
        cases.retain(|case| {
            let Mismatch { spot, source: before, other: got } = case.mismatch;
            let now = spot.word(&source, &trial.inputs);
            let moved = case.distance(before, now);
            let persists = driven
                || case.precise && moved == 0.0
                || !case.is_tolerated(now, spot.word(&other, &trial.inputs));
            persists && (moved == 0.0 || case.distance(before, got) > MARGIN * moved)
        });
    }
}
