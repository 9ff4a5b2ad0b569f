//! Runs a shader and a translation of it on the same inputs, and says where they part.
//!
//! `search` chooses inputs, `trial` runs both sides on them and `mismatch` lists the words that
//! differ. `doubt` drops those that a driver's freedoms explain. For the rest, `matching` finds
//! the values that both sides made, and `suspects` walks back to where they last agreed.

mod doubt;
mod finding;
mod freedom;
mod handles;
mod links;
mod matching;
mod mismatch;
mod order;
mod outcome;
mod search;
mod shrink;
mod suspects;
mod trial;
mod walk;

use std::sync::atomic::AtomicBool;

pub use outcome::{Comparison, Difference, Link, Place, Reason, Seen, Suspect, Undefined, Verdict};

use self::search::Search;
use self::trial::Bench;
use super::pairing::{self, Hints};
use crate::exec::file::InputsFile;
use crate::exec::{Program, Settings, Setup};
use crate::front::Shader;
use crate::ir::Module;
use crate::vulkan::Device;

/// A shader and its IR, usually that of `lift`.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub shader: &'a dyn Shader,
    pub module: &'a Module,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub hints: Hints<'a>,
    /// Unset, inputs are searched for.
    pub inputs: Option<&'a InputsFile>,
    /// Where the search starts.
    pub seed: u64,
    /// How many inputs the search tries. Unset, that depends on how long each takes.
    pub tries: Option<u32>,
    pub wave_size: Option<u32>,
    pub max_steps: u64,
    /// Whether to fill [`Comparison::links`].
    pub links: bool,
    /// Whether to make [`Comparison::inputs`] as small as they can be.
    pub shrink: bool,
    /// Also runs the other side here, on the inputs on which the interpreter finds no difference.
    pub device: Option<&'a Device>,
    /// Set from another thread, it ends the work with [`Reason::Cancelled`].
    pub cancel: Option<&'a AtomicBool>,
}

impl<'a> Request<'a> {
    pub fn new(hints: Hints<'a>) -> Self {
        Self {
            hints,
            inputs: None,
            seed: 0,
            tries: None,
            wave_size: None,
            max_steps: Settings::default().max_steps,
            links: false,
            shrink: false,
            device: None,
            cancel: None,
        }
    }
}

/// Whether `other` does what `source` does. Two steps of one shader share their `shader`, and
/// need no pairing.
pub fn compare(source: Side, other: Side, request: &Request) -> Comparison {
    match prepare(source, other, request) {
        Ok(bench) => Search::new(&bench).run(),
        Err((reason, why)) => Comparison::inconclusive(reason, why),
    }
}

fn prepare<'a>(
    source: Side<'a>,
    other: Side<'a>,
    request: &'a Request<'a>,
) -> Result<Bench<'a>, (Reason, String)> {
    let specialization = request.inputs.map(|file| &file.inputs.specialization);
    let program = |side: Side, entry, who| {
        let made = Program::new(side.module, Setup { entry, specialization });
        made.map_err(|stop| (Reason::CannotRun, trial::describe(who, side, &stop)))
    };
    let source_program = program(source, None, trial::SOURCE)?;
    let wanted = source.module.entry_points.first().map(|entry| &*entry.name);
    let has = |name: &&str| other.module.entry_points.iter().any(|entry| entry.name == name);
    let mut other_program = program(other, wanted.filter(has), trial::OTHER)?;
    if source_program.stage != other_program.stage {
        let stages = format!("{:?} and {:?}", source_program.stage, other_program.stage);
        return Err((Reason::Unpaired, format!("the stages are {}", stages.to_lowercase())));
    }
    let pairing = (!std::ptr::addr_eq(source.shader, other.shader)).then(|| {
        let (shader, hints) = (source.shader, &request.hints);
        pairing::pair(
            shader,
            source.module,
            &source_program,
            other.module,
            &mut other_program,
            hints,
        )
    });
    let pairing = pairing.transpose().map_err(|why| (Reason::Unpaired, why.to_string()))?;
    Ok(Bench::new([source, other], [source_program, other_program], pairing, request))
}
