//! Lifts a decoded program to IR.
//!
//! Each component of a temporary is a register of raw bits, and arithmetic is scalar. An instruction
//! reads all of its sources before it writes a destination, since they may be the same register.

mod arithmetic;
mod buffers;
mod control;
mod declarations;
mod descriptors;
mod doubles;
mod functions;
mod linkage;
mod operands;
mod storage;
mod textures;
mod varyings;
mod vectors;

use rspirv::spirv::ExecutionModel;

use super::opcode::{Opcode, Role};
use super::program::{Instruction, Program};
use super::reflection::Reflection;
use crate::error::{Result, ensure};
use crate::front::common::flow::Flow;
use crate::front::d3d::container::{Container, Features};
use crate::front::d3d::io::Io;
use crate::front::d3d::texture::SamplePositions;
use crate::ir::{Builder, Flags, Module, Origin, Stage, Value};
use crate::profile::Profile;
use crate::spare::{self, Spare};

/// The most IR instructions that a shader may become. A few words can stand for hundreds.
const MAX_VALUES: usize = 1 << 24;

/// A value for each lane of a mask. The others hold [`UNSET`].
type Lanes = [Value; 4];
const UNSET: Value = Value(u32::MAX);

struct Lifter<'a> {
    b: Builder<'a>,
    program: &'a Program,
    io: Io<'a>,
    flow: Flow,
    features: Features,
    reflection: Option<&'a Reflection>,
    settings: declarations::Settings,
    storage: storage::Storage,
    varyings: varyings::Varyings,
    descriptors: Box<descriptors::Descriptors>,
    functions: functions::Functions,
    linkage: linkage::Linkage,
    sample_positions: SamplePositions,
}

pub fn lift(
    program: &Program,
    container: &Container,
    reflection: Option<&Reflection>,
    profile: &Profile,
    module: &mut Module,
) -> Result<()> {
    thread_local!(static SPARE: Spare<descriptors::Descriptors> = const { Spare::new() });
    let model = program.stage.model().unwrap_or(ExecutionModel::GLCompute);
    module.reserve(program.word_count() / 2 + 256);
    let mut lifter = Lifter {
        b: Builder::new(module),
        program,
        io: Io::new(model, profile),
        flow: Flow::default(),
        features: container.features(),
        reflection,
        settings: Default::default(),
        storage: Default::default(),
        varyings: Default::default(),
        descriptors: spare::take(&SPARE),
        functions: Default::default(),
        linkage: Default::default(),
        sample_positions: SamplePositions::default(),
    };
    let whole = Origin(0);
    lifter.add_signatures(container).map_err(|error| error.in_row(whole))?;
    for row in 0..program.rows() {
        let origin = Origin::new(row);
        (lifter.b.origin, lifter.b.flags) = (origin, Flags::empty());
        lifter.row(&program.instruction(row)).map_err(|error| error.in_row(origin))?;
    }
    lifter.finish().map_err(|error| error.in_row(whole))?;
    lifter.descriptors.clear();
    spare::keep(&SPARE, lifter.b.descriptors.len(), lifter.descriptors);
    Ok(())
}

impl Lifter<'_> {
    fn row(&mut self, it: &Instruction) -> Result<()> {
        ensure!(
            self.b.value_bound() < MAX_VALUES,
            "the IR passes the limit of {MAX_VALUES} values"
        );
        match it.opcode.role() {
            Role::Begins => self.begin_function(it),
            Role::Declares => self.declaration(it),
            _ if !self.functions.is_open() => {
                crate::error::bail!("this is in no phase of the hull shader")
            }
            Role::Nests => self.nest(it),
            _ if !self.flow.is_reachable() => Ok(()),
            Role::Computes => self.arithmetic(it),
            _ => self.with_instance_resources(it),
        }
    }

    /// Anything that neither declares nor nests.
    fn operation(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::*;
        match it.opcode.without_feedback() {
            Break | BreakC | Continue | ContinueC | Ret | RetC | Discard => self.leave(it),
            Call | CallC => self.call(it),
            FCall => self.call_method(it),
            Emit | Cut | EmitThenCut | EmitStream | CutStream | EmitThenCutStream => self.emit(it),
            Sync => self.sync(it),
            // The last two act only under Direct3D's debug layer.
            Nop | Abort | DebugBreak => Ok(()),
            EvalSnapped | EvalSampleIndex | EvalCentroid => self.evaluate(it),
            Sample | SampleB | SampleC | SampleCLz | SampleD | SampleL | Gather4 | Gather4C
            | Gather4Po | Gather4PoC => self.sample(it),
            Ld | LdMs | LdUavTyped => self.load_texel(it),
            StoreUavTyped => self.store_texel(it),
            Lod => self.level_of_detail(it),
            ResInfo => self.resource_info(it),
            SampleInfo | SamplePos => self.sample_info(it),
            LdRaw | LdStructured => self.load_words(it),
            StoreRaw | StoreStructured => self.store_words(it),
            BufInfo => self.buffer_info(it),
            ImmAtomicAlloc | ImmAtomicConsume => self.update_counter(it),
            opcode if (AtomicAnd..=ImmAtomicUMin).contains(&opcode) => self.atomic(it),
            opcode if opcode.takes_doubles() => self.double(it),
            _ => self.arithmetic(it),
        }
    }

    /// Sets the flags of the arithmetic that computes a lane of the instruction's result.
    #[inline]
    fn set_precision(&mut self, it: &Instruction, lanes: u8) {
        let precise = !self.settings.may_refactor || it.precise() & lanes != 0;
        let relaxed = it.operands.first().is_some_and(|result| result.precision() != 0);
        self.b.flags = Flags::empty();
        self.b.flags.set(Flags::PRECISE, precise);
        self.b.flags.set(Flags::RELAXED, relaxed);
    }

    fn expect_stage(&self, stage: Stage, it: &Instruction) -> Result<()> {
        let (name, model) = (it.opcode.name(), self.program.stage);
        ensure!(model == stage, "{name} belongs in a {stage} shader, and this is a {model} shader");
        Ok(())
    }
}
