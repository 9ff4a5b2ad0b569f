//! Tries inputs until the two sides differ or the budget is spent, and sums up.

use super::finding::Finding;
use super::mismatch::Mismatch;
use super::trial::{Bench, OTHER, SOURCE, Trial, Watch, describe};
use super::{Comparison, Reason, Undefined};
use crate::exec::{Inputs, Kind, ResourceId, Resources, Varying};
use crate::ir::{Op, Typing};
use crate::triage::pairing::Pairing;

const LEAST_TRIES: u32 = 4;
const MOST_TRIES: u32 = 96;
/// Operations times lanes, after which the search ends. It is multiplied while blocks are missing,
/// and more while there has been nothing to compare.
const BUDGET: u64 = 1_000_000;
const BUDGET_FOR_COVERAGE: u64 = 3;
const BUDGET_FOR_A_VERDICT: u64 = 50;
/// About how often a trial is run again before a mismatch stands.
const RERUNS: u64 = 12;
/// The step limit of a try, as a multiple of the longest that has finished.
const SLACK: u64 = 4;
const LEAST_STEPS: u64 = 5_000;
/// The step limit until a try has finished. Every few tries get far more, since the shader may
/// just be long.
const FIRST_STEPS: u64 = 100_000;
const TRIES_TO_A_LONG_ONE: u32 = 6;
/// A driver takes long to compile a shader.
const MOST_DRIVEN: u32 = 4;

/// The share of edge values in freshly generated inputs, try by try.
const EDGE_PERCENTS: [u8; 8] = [0, 10, 40, 0, 3, 70, 20, 100];

/// What a kept input's words are replaced by, before the shader's own constants.
#[rustfmt::skip]
const EDGE_WORDS: [u32; 12] = [
    f32::NAN.to_bits(), 0, 32, !0, f32::INFINITY.to_bits(), 0x8000_0000, 31,
    f32::NEG_INFINITY.to_bits(), (-1f32).to_bits(), 33, 1f32.to_bits(), 1,
];

/// Inputs that reached something new, and the words of them that the source read.
pub struct Kept {
    pub inputs: Inputs,
    pub read: Vec<(ResourceId, u32)>,
}

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    result: Comparison,
    random: fastrand::Rng,
    watches: [Watch<'a>; 2],
    kept: Vec<Kept>,
    /// The constants that the source compares with, and their neighbours.
    constants: Vec<u32>,
    work: u64,
    longest: Option<u64>,
    /// Why the verdict cannot be `same`, and why inputs were of no use.
    obstacle: Option<(Reason, String)>,
    void: Option<(Reason, String)>,
    /// The first trial that could be compared, and the first with an undefined result.
    first: Option<Trial>,
    undefined: Option<(Trial, Vec<Mismatch>)>,
}

impl<'a> Search<'a> {
    pub fn new(bench: &'a Bench<'a>) -> Self {
        Self {
            bench,
            result: Comparison { pairing: bench.pairing.clone(), ..Comparison::default() },
            random: fastrand::Rng::with_seed(bench.request.seed),
            watches: [bench.watch(), bench.watch()],
            kept: Vec::new(),
            constants: bench.compared_constants(),
            work: 0,
            longest: None,
            obstacle: None,
            void: None,
            first: None,
            undefined: None,
        }
    }

    pub fn run(mut self) -> Comparison {
        let bench = self.bench;
        let mut found = None;
        while found.is_none() && !self.is_done() {
            let inputs = self.next_inputs();
            found = self.attempt(inputs);
        }
        let undefined =
            self.undefined.take().map(|(trial, words)| (Reason::Undefined, trial, words));
        match found.or(undefined) {
            Some((reason, trial, words)) => self.conclude(reason, trial, &words),
            None => self.conclude_without_difference(),
        }
        if bench.request.links {
            self.result.links = bench.links(self.first.as_mut(), &self.kept);
        }
        if bench.is_cancelled() {
            return Comparison::inconclusive(Reason::Cancelled, "it was cancelled".into());
        }
        self.result.blocks = [SOURCE, OTHER].map(|who| {
            (self.watches[who].coverage.block_count(), bench.programs[who].block_count())
        });
        self.result.inputs = self.result.inputs.map(without_made_up);
        self.result
    }

    fn is_done(&self) -> bool {
        let (request, tried) = (self.bench.request, self.result.tried);
        let reached = self.watches[SOURCE].coverage.block_count();
        let is_covered = reached == self.bench.programs[SOURCE].block_count();
        let budget = BUDGET * if is_covered { 1 } else { BUDGET_FOR_COVERAGE };
        match (request.inputs, request.tries) {
            _ if self.bench.is_cancelled() => true,
            (Some(_), _) => tried > 0,
            (_, Some(tries)) => tried >= tries,
            _ if request.device.is_some() && self.result.compared < MOST_DRIVEN => {
                tried >= 4 * MOST_DRIVEN
            }
            _ if tried >= MOST_TRIES * if self.result.words == 0 { 4 } else { 1 } => true,
            _ if self.result.words == 0 && self.undefined.is_none() => {
                self.work > BUDGET * BUDGET_FOR_A_VERDICT
            }
            _ if tried < LEAST_TRIES => self.work > BUDGET * BUDGET_FOR_A_VERDICT,
            _ => self.work > budget,
        }
    }

    /// Fresh inputs and variations of kept ones take turns.
    fn next_inputs(&mut self) -> Inputs {
        let (request, tried) = (self.bench.request, self.result.tried);
        if let Some(file) = request.inputs {
            let (inputs, unused) = file.clone().for_program(&self.bench.programs[SOURCE]);
            self.result.unused = unused;
            return inputs;
        }
        if tried >= LEAST_TRIES && tried % 2 == 0 && !self.kept.is_empty() {
            return self.vary((tried - LEAST_TRIES) as usize / 2);
        }
        let fresh = if tried < LEAST_TRIES { tried } else { LEAST_TRIES / 2 + tried / 2 };
        let few_lanes = self.bench.programs[SOURCE].work(&Inputs::default()).1 < 32;
        Inputs {
            seed: request.seed.wrapping_add(tried.into()),
            edge_percent: EDGE_PERCENTS[fresh as usize % EDGE_PERCENTS.len()],
            dispatch: if few_lanes && fresh % 4 == 3 { [2; 3] } else { [1; 3] },
            ..Inputs::default()
        }
    }

    /// Puts one value in some of the words that a kept input's run read.
    fn vary(&mut self, turn: usize) -> Inputs {
        let Self { random, kept, constants, .. } = self;
        let parent = &kept[random.usize(..kept.len()).max(random.usize(..kept.len()))];
        let word = match constants.is_empty() || turn.is_multiple_of(2) {
            true => EDGE_WORDS[turn / (1 + usize::from(!constants.is_empty())) % EDGE_WORDS.len()],
            false => constants[random.usize(..constants.len())],
        };
        let (mut inputs, one_in) = (parent.inputs.clone(), [2, 2, 3, 8][random.usize(..4)]);
        for &(id, index) in &parent.read {
            let resource = &mut inputs.resources[id];
            let fits = 4 * index as usize + 4 <= resource.bytes.len();
            if random.u32(..one_in) == 0 && fits && matches!(resource.kind, Kind::Buffer(_)) {
                resource.write(4 * index as usize, &word.to_le_bytes());
            }
        }
        // Built-ins must agree with each other.
        let free =
            inputs.stage.iter_mut().filter(|input| !matches!(input.0.varying, Varying::BuiltIn(_)));
        for row in free.flat_map(|input| input.1).filter(|_| random.u32(..one_in) == 0) {
            *row = word;
        }
        inputs
    }

    fn step_limit(&self) -> u64 {
        let request = self.bench.request;
        let size = self.bench.sides[SOURCE].module.value_bound() as u64;
        let limit = match self.longest.filter(|_| self.result.words > 0) {
            _ if request.inputs.is_some() => u64::MAX,
            Some(longest) => longest * SLACK + LEAST_STEPS + size,
            None if (self.result.tried + 1).is_multiple_of(TRIES_TO_A_LONG_ONE) => {
                request.max_steps / 5
            }
            None => FIRST_STEPS + size * SLACK,
        };
        limit.min(request.max_steps)
    }

    /// Returns a wrong result, which ends the search.
    fn attempt(&mut self, inputs: Inputs) -> Option<(Reason, Trial, Vec<Mismatch>)> {
        let bench = self.bench;
        let edges =
            |watches: &[Watch; 2]| watches.each_ref().map(|watch| watch.coverage.edge_count());
        let before = edges(&self.watches);
        self.watches[SOURCE].read.clear();
        let mut trial = bench.trial(inputs, self.step_limit(), &mut self.watches);
        let (steps, lanes) =
            (trial.runs[SOURCE].steps, bench.programs[SOURCE].work(&trial.inputs).1);
        self.result.tried += 1;
        let work = (steps + trial.runs[OTHER].steps) * lanes.clamp(8, 32) + size(&trial.inputs);
        self.work += work;
        if trial.runs[SOURCE].stop.is_none() {
            self.longest.get_or_insert(steps);
            if self.kept.is_empty() || edges(&self.watches) != before {
                self.longest = self.longest.max(Some(steps));
                let mut read = Vec::from_iter(self.watches[SOURCE].read.iter().copied());
                read.sort_unstable();
                self.kept.push(Kept { inputs: trial.inputs.clone(), read });
            }
        }
        let drives = self.result.compared < MOST_DRIVEN;
        match bench.examine(&mut trial, drives) {
            Finding::Void(Reason::CannotRun, why) if !bench.is_too_long(&trial) => {
                self.obstacle.get_or_insert((Reason::CannotRun, why));
            }
            Finding::Void(Reason::Unpaired, why) => self.obstacle = Some((Reason::Unpaired, why)),
            Finding::Void(reason, why) => _ = self.void.get_or_insert((reason, why)),
            Finding::Differs(Reason::Undefined, words) => {
                self.work += work * RERUNS;
                self.result.compared += 1;
                let is_lucky = |known: &[Mismatch]| known.iter().all(Mismatch::is_equal);
                if self.undefined.as_ref().is_none_or(|known| is_lucky(&known.1)) {
                    self.undefined = Some((trial, words));
                }
            }
            Finding::Differs(reason, words) => {
                self.result.compared += 1;
                return Some((reason, trial, words));
            }
            Finding::Agrees(words, lucky) => {
                self.result.compared += 1;
                if self.result.words == 0 {
                    self.longest = self.longest.max(Some(steps));
                }
                self.result.words += words;
                self.note_undefined(&trial, &lucky);
                if !lucky.is_empty() && bench.request.inputs.is_none() {
                    self.undefined.get_or_insert((trial, lucky));
                } else {
                    self.first.get_or_insert(trial);
                }
            }
        }
        None
    }

    fn note_undefined(&mut self, trial: &Trial, words: &[Mismatch]) {
        for word in words {
            let Some((cause, value)) = word.mark().source() else { continue };
            if self.result.undefined.iter().all(|known| known.value != value) {
                let (row, place) =
                    (self.bench.row(OTHER, value), self.bench.place(word.spot, &trial.inputs));
                self.result.undefined.push(Undefined { value, row, cause, place });
            }
        }
    }

    fn conclude(&mut self, reason: Reason, mut trial: Trial, words: &[Mismatch]) {
        let bench = self.bench;
        self.note_undefined(&trial, words);
        (self.result.difference, self.result.suspects) = bench.locate(reason, &mut trial, words);
        self.result.reason = Some(reason);
        if let Some(stop) = &trial.runs[OTHER].stop {
            let (stop, steps) =
                (describe(OTHER, bench.sides[OTHER], stop), trial.runs[SOURCE].steps);
            self.result.detail = format!("{stop}, where the source ends after {steps}");
        }
        let shrinks = bench.request.shrink && reason != Reason::Driver;
        self.result.inputs =
            Some(if shrinks { bench.shrink(&trial, reason) } else { trial.inputs.clone() });
        self.first.get_or_insert(trial);
    }

    fn conclude_without_difference(&mut self) {
        self.result.inputs = self.first.as_ref().map(|trial| trial.inputs.clone());
        let void = self.void.take().filter(|_| self.result.words == 0);
        let nothing = (self.result.words == 0)
            .then(|| (Reason::NothingObserved, "the source wrote nothing that it defines".into()));
        if let Some((reason, detail)) = self.obstacle.take().or(void).or(nothing) {
            (self.result.reason, self.result.detail) = (Some(reason), detail);
        }
    }
}

/// What generating and copying these inputs costs, in the units of the budget.
fn size(inputs: &Inputs) -> u64 {
    inputs.resources.ids().map(|id| inputs.resources[id].bytes.len() as u64).sum()
}

/// Drops what the pairing makes anew for each run, as far as the rest keep their addresses.
fn without_made_up(mut inputs: Inputs) -> Inputs {
    let names = |id| inputs.resources.name(id);
    let own = inputs.resources.ids().filter(|&id| !Pairing::is_made_up(names(id))).last();
    let mut kept = Resources::default();
    for id in inputs.resources.ids().filter(|&id| Some(id) <= own) {
        kept.insert(names(id), inputs.resources[id].clone());
    }
    inputs.resources = kept;
    inputs
}

impl Bench<'_> {
    fn compared_constants(&self) -> Vec<u32> {
        let module = self.sides[SOURCE].module;
        let mut words = Vec::new();
        for value in module.values() {
            let (op, operands) = (module[value].op, module.operands(value).iter());
            let constants =
                operands.clone().filter_map(|operand| module.constant_bits(operand.value()?));
            match op.typing() {
                Typing::IntTest | Typing::FloatTest => words.extend(constants.flat_map(|bits| {
                    [bits as u32, (bits as u32).wrapping_add(1), (bits as u32).wrapping_sub(1)]
                })),
                _ if op == Op::Switch => words.extend(operands.filter_map(|case| case.literal())),
                _ => {}
            }
        }
        words.sort_unstable();
        words.dedup();
        words
    }
}
