//! The hazards that show when a shader runs.

use rspirv::spirv::{BuiltIn, StorageClass};

use super::finding::once_per_cause;
use super::races::Races;
use super::{Finding, Hazard, STEP};
use crate::error::{Error, Result};
use crate::exec::{Cause, Inputs, Program, Run, Settings, Setup, Word};
use crate::front::Shader;
use crate::ir::{Lookup, Module, Op, Origin};
use crate::pipeline::{Options, Translation};
use crate::text::plain;

/// The widths of the waves of today's GPUs.
const WIDTHS: [u32; 3] = [32, 16, 64];

/// How far apart two sums of the same floats in different orders are taken to be at most.
const ROUNDING: f32 = 1e-3;

/// What running found, and why some entry point could not be run to its end.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub findings: Vec<Finding>,
    pub stopped: Option<Error>,
}

/// Runs each entry point on `inputs`, generating what they lack. A shader that has neither shared
/// memory nor anything to do with waves has nothing to show, and is not run.
pub fn run(
    shader: &dyn Shader,
    options: &Options,
    inputs: &Inputs,
    settings: &Settings,
) -> Result<Trial> {
    let mut translation = Translation::new(shader, options);
    translation.run_through(STEP)?;
    let module = &translation.state.module;
    let traits = Traits::of(module);
    let mut trial = Trial::default();
    for entry in module.entry_points.iter().filter(|_| traits.shares || traits.sees_waves) {
        let setup =
            Setup { entry: Some(&entry.name), specialization: Some(&inputs.specialization) };
        let outcome = Program::new(module, setup).map_err(|stop| stop.error).and_then(|program| {
            let mut test = Test { module, traits, program, inputs: inputs.clone(), settings };
            test.run(&mut trial.findings)
        });
        trial.stopped = trial.stopped.or(outcome.err());
    }
    Ok(trial)
}

#[derive(Clone, Copy)]
struct Traits {
    shares: bool,
    sees_waves: bool,
    /// Whether the order of lanes can change where results go, or how floats are rounded.
    has_atomics: bool,
    sums_floats: bool,
    /// Whether it keeps two halves in a word, where one mark of undefined covers both.
    packs: bool,
}

impl Traits {
    fn of(module: &Module) -> Self {
        use BuiltIn::{NumSubgroups, SubgroupId, SubgroupLocalInvocationId, SubgroupSize};
        let uses = |wanted: &dyn Fn(Op) -> bool| module.values().any(|it| wanted(module[it].op));
        let lookup = Lookup::new(module);
        let mut built_ins =
            module.variables.iter().filter_map(|&it| lookup.built_in(module, it, None));
        Self {
            shares: module.variables.iter().any(|&variable| is_shared(module, variable)),
            sees_waves: uses(&|op| {
                (Op::GroupNonUniformElect..=Op::GroupNonUniformLogicalXor).contains(&op)
            }) || built_ins.any(|it| {
                [NumSubgroups, SubgroupId, SubgroupLocalInvocationId, SubgroupSize].contains(&it)
            }),
            has_atomics: uses(&Op::is_atomic),
            packs: uses(&|op| op == Op::UnpackHalf2x16)
                || module.values().any(|it| module[it].ty.bits() == 16),
            sums_floats: uses(&|op| {
                matches!(op, Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul)
            }),
        }
    }
}

fn is_shared(module: &Module, variable: crate::ir::Value) -> bool {
    matches!(module.pointer_type(variable), Some((StorageClass::Workgroup, _)))
}

/// The words of a resource or of one component of an output, under its name.
type Results = Vec<(String, Vec<Word>)>;

struct Test<'a> {
    module: &'a Module,
    traits: Traits,
    program: Program,
    inputs: Inputs,
    settings: &'a Settings<'a>,
}

impl Test<'_> {
    fn run(&mut self, found: &mut Vec<Finding>) -> Result<()> {
        let fixed = self.program.wave_size.or(self.settings.wave_size);
        let widths = match fixed {
            Some(_) => fixed.as_slice(),
            None if self.traits.sees_waves => &WIDTHS,
            None => &WIDTHS[..1],
        };
        let mut runs = Vec::new();
        for &width in widths {
            let mut races = Races::new(self.module);
            let settings = Settings { wave_size: Some(width), ..*self.settings };
            let run = self.program.observe(&mut self.inputs, &settings, &mut races);
            let races: Vec<_> = races.findings().collect();
            // After a race, no result means anything.
            if !races.is_empty() {
                once_per_cause(races, found);
                return Ok(());
            }
            if let Some(stop) = run.stop {
                return Err(stop.error);
            }
            runs.push(run);
        }
        let results: Vec<Results> = runs.iter().map(|run| self.results(run, &runs)).collect();
        found.extend(self.unwritten(&results[0]).filter(|_| !self.traits.packs));
        let mut others = widths.iter().zip(&results).skip(1);
        found.extend(others.find_map(|(&width, other)| self.difference(&results[0], other, width)));
        Ok(())
    }

    /// What `run` leaves in all that any of the runs wrote.
    fn results(&self, run: &Run, all: &[Run]) -> Results {
        let resources = &self.inputs.resources;
        let written =
            resources.ids().filter(|&id| all.iter().any(|run| run.written().any(|it| it == id)));
        let words =
            written.map(|id| (resources.name(id).into(), run.words(&self.inputs, id).collect()));
        let outputs = all[0].outputs.keys().map(|port| {
            let rows = run.outputs.get(port).into_iter().flatten();
            (port.to_string(), rows.map(|word| word.unwrap_or_default()).collect())
        });
        words.chain(outputs).collect()
    }

    fn unwritten(&self, results: &Results) -> Option<Finding> {
        results.iter().find_map(|(name, words)| {
            let (at, writer) = words.iter().enumerate().find_map(|(at, word)| {
                let (Cause::Unwritten, variable) = word.mark.source()? else { return None };
                is_shared(self.module, variable).then_some((at, word.writer?))
            })?;
            let name = plain(name);
            let message = format!(
                "shared memory is read before it is written, and reaches word {at} of {name}"
            );
            Some(Finding::at(self.module, Hazard::UnwrittenRead, writer, message))
        })
    }

    fn difference(&self, usual: &Results, other: &Results, width: u32) -> Option<Finding> {
        usual.iter().zip(other).find_map(|((name, usual), (_, other))| {
            let differs = |(_, (one, other)): &(usize, (&Word, &Word))| !self.alike(**one, **other);
            let (at, (one, two)) = usual.iter().zip(other).enumerate().find(differs)?;
            if self.traits.has_atomics && sorted(usual) == sorted(other) {
                return None;
            }
            let show = |word: &Word| match word.mark.is_undefined() {
                true => "undefined".into(),
                false => format!("{:#x}", word.bits),
            };
            let (name, first, values) = (plain(name), WIDTHS[0], [one, two].map(show));
            let message = format!(
                "word {at} of {name} is {} in waves of {first} lanes, and {} in waves of {width}",
                values[0], values[1]
            );
            Some(match one.writer.or(two.writer) {
                Some(writer) => Finding::at(self.module, Hazard::WaveWidth, writer, message),
                None => Finding::new(Hazard::WaveWidth, Origin::NONE, message),
            })
        })
    }

    fn alike(&self, one: Word, other: Word) -> bool {
        let [a, b] = [one, other].map(|word| f32::from_bits(word.bits));
        let near = a.is_normal() && b.is_normal() && (a - b).abs() <= ROUNDING * a.abs().max(1.0);
        match [one, other].map(|word| word.mark.is_undefined()) {
            [false, false] => one.bits == other.bits || self.traits.sums_floats && near,
            [true, true] => true,
            _ => !matches!(one.mark.or(other.mark).source(), Some((Cause::InactiveLane, _))),
        }
    }
}

fn sorted(words: &[Word]) -> Vec<u32> {
    let mut bits: Vec<u32> = words.iter().map(|word| word.bits).collect();
    bits.sort_unstable();
    bits
}
