//! Runs both sides on one set of inputs.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashSet;

use super::{Request, Side};
use crate::exec::{
    Access, AccessKind, Address, Aliases, Binder, Contraction, Coverage, Inputs, Lanes, Observer,
    Program, Record, ResourceId, Run, Settings, Stop, WaveState,
};
use crate::front::Format;
use crate::ir::{Block, Value};
use crate::pipeline::{Options, Translation};
use crate::triage::pairing::Pairing;

/// Indexes of the two sides.
pub const SOURCE: usize = 0;
pub const OTHER: usize = 1;

/// The most memory that the record of one side takes.
const RECORD_BYTES: usize = 96 << 20;
/// The other side is taken not to end once it has run this many times as long as the source.
const PATIENCE: u64 = 64;
const LEAST_PATIENCE: u64 = 200_000;

/// Two programs, paired and ready to run.
pub struct Bench<'a> {
    pub sides: [Side<'a>; 2],
    pub programs: [Program; 2],
    pub pairing: Option<Pairing>,
    pub request: &'a Request<'a>,
    /// The row of a DXBC source that gives its version.
    pub version_row: OnceCell<Option<usize>>,
}

/// The choices of one imagined driver.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    pub nudge: Option<u64>,
    pub contraction: Contraction,
    pub flush_denormals: bool,
    pub truncate_halves: bool,
}

impl Manner {
    /// In which a sum of products has the same bits however it is spelled.
    pub const UNFUSED: Self = Self {
        nudge: None,
        contraction: Contraction::Unfused,
        flush_denormals: false,
        truncate_halves: false,
    };
}

/// Both runs, and the inputs with all that they generated.
pub struct Trial {
    pub inputs: Inputs,
    pub runs: [Run; 2],
}

/// What the search wants to know of a run.
#[derive(Default)]
pub struct Watch<'a> {
    cancel: Option<&'a AtomicBool>,
    pub coverage: Coverage,
    /// The words of resources that were read.
    pub read: FxHashSet<(ResourceId, u32)>,
}

impl Observer for Watch<'_> {
    fn stops(&self, _: &WaveState) -> bool {
        self.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed))
    }

    fn block(&mut self, wave: &WaveState, block: Block) {
        self.coverage.block(wave, block);
    }

    fn edge(&mut self, wave: &WaveState, from: Block, to: Block, lanes: Lanes) {
        self.coverage.edge(wave, from, to, lanes);
    }

    fn access(&mut self, _: &WaveState, _: Value, access: Access) {
        if let Address::Resource(id, offset) = access.address
            && access.in_bounds
            && access.kind != AccessKind::Write
        {
            self.read.insert((id, offset / 4));
        }
    }
}

/// Why a side stopped, with the place in its file.
pub fn describe(who: usize, side: Side, stop: &Stop) -> String {
    let error = Translation::new(side.shader, &Options::default()).placed(stop.error.clone());
    format!("{}: {error}", ["the source", "the translation"][who])
}

impl<'a> Bench<'a> {
    pub fn new(
        sides: [Side<'a>; 2],
        programs: [Program; 2],
        pairing: Option<Pairing>,
        request: &'a Request<'a>,
    ) -> Self {
        Self { sides, programs, pairing, request, version_row: OnceCell::new() }
    }

    pub fn watch(&self) -> Watch<'a> {
        Watch { cancel: self.request.cancel, ..Watch::default() }
    }

    pub fn is_cancelled(&self) -> bool {
        self.watch().stops(&WaveState::default())
    }

    /// The row of a side's listing that a value came from.
    pub fn row(&self, who: usize, value: Value) -> Option<usize> {
        let Side { shader, module } = self.sides[who];
        module[value].origin.row().filter(|&row| row < shader.rows())
    }

    /// Calls `run` with the settings of one side.
    pub fn with_settings<T>(
        &self,
        who: usize,
        manner: Manner,
        max_steps: u64,
        run: impl FnOnce(&Settings) -> T,
    ) -> T {
        let (request, asked) = (self.request, self.programs[SOURCE].wave_size);
        let of_device = request.device.map(|device| device.wave_size());
        let source = self.sides[SOURCE].shader.format();
        let binder: &dyn Binder = match &self.pairing {
            Some(pairing) if who == SOURCE => &pairing.source_binder(),
            Some(pairing) => pairing,
            None => Aliases::NONE,
        };
        run(&Settings {
            wave_size: of_device.or(request.wave_size).or(asked).or(self.programs[OTHER].wave_size),
            max_steps,
            nudge: manner.nudge,
            contraction: manner.contraction,
            flush_denormals: manner.flush_denormals,
            truncate_halves: manner.truncate_halves,
            ieee_domains: !matches!(source, Format::Spirv | Format::Glsl),
            binder,
            ..Settings::default()
        })
    }

    /// The step limit for a further run on inputs on which the source took `steps`.
    pub fn patience(&self, steps: u64) -> u64 {
        let size = self.sides[OTHER].module.value_bound() as u64;
        (steps + size).saturating_mul(PATIENCE).max(LEAST_PATIENCE)
    }

    /// The other side runs only if the source has finished.
    pub fn trial(&self, mut inputs: Inputs, max_steps: u64, watches: &mut [Watch; 2]) -> Trial {
        let mut run = |who: usize, inputs: &mut Inputs, max_steps| {
            self.with_settings(who, Manner::default(), max_steps, |settings| {
                self.programs[who].observe(inputs, settings, &mut watches[who])
            })
        };
        let (source, mut other) = (run(SOURCE, &mut inputs, max_steps), Run::default());
        if source.stop.is_none() {
            self.pairing.iter().for_each(|pairing| pairing.prepare(&mut inputs));
            other = run(OTHER, &mut inputs, self.patience(source.steps));
        }
        Trial { inputs, runs: [source, other] }
    }

    /// Runs one side of a trial again.
    pub fn rerun(
        &self,
        who: usize,
        trial: &mut Trial,
        manner: Manner,
        observer: &mut dyn Observer,
    ) -> Run {
        self.with_settings(who, manner, self.patience(trial.runs[SOURCE].steps), |settings| {
            self.programs[who].observe(&mut trial.inputs, settings, observer)
        })
    }

    pub fn record(&self, who: usize, trial: &mut Trial, manner: Manner) -> (Run, Record) {
        self.record_within(who, trial, manner, RECORD_BYTES)
    }

    pub fn record_within(
        &self,
        who: usize,
        trial: &mut Trial,
        manner: Manner,
        bytes: usize,
    ) -> (Run, Record) {
        self.with_settings(who, manner, self.patience(trial.runs[SOURCE].steps), |settings| {
            self.programs[who].record(&mut trial.inputs, settings, &mut self.watch(), bytes)
        })
    }
}
