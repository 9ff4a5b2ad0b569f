//! Lifts a module's functions block by block and phi by phi. Structure comes in a later step.
//!
//! Integers are unsigned. A width that SPIR-V lacks lives zero-extended in the next larger one.
//! A `half` of minimum precision is a relaxed `F32`. Pointers, handles and the structs that
//! operations return exist only here, as [`Lifted`] values.

mod arithmetic;
mod buffer;
mod call;
mod entry;
mod feedback;
mod function;
mod handle;
mod io;
mod memory;
mod mesh;
mod query;
mod ray;
mod scalar;
mod survey;
mod texture;
mod value;
mod wave;

use std::iter::repeat_n;

use rspirv::spirv::{ExecutionModel, StorageClass};
use rustc_hash::FxHashMap;

use super::listing::Layout;
use super::llvm::{self, Instruction, Run};
use super::program::{Program, ShaderFlags, ShaderKind};
use super::resource::Properties;
use crate::error::{Result, error};
use crate::front::d3d::io::Io;
use crate::front::d3d::texture::{SamplePositions, Texel};
use crate::ir::{Block, Builder, Cfg, Class, Module, Type, Value};
use crate::profile::Profile;
use crate::spare::{self, SpareVec};
use entry::Stage;
use function::Frame;
use handle::Handle;
use memory::Pointer;
use query::Queries;
use survey::Survey;

spare::items!((Lifted, Option<Block>), Option<Type>, Properties);

/// What a value of the source has become.
#[derive(Clone, Copy, Debug)]
enum Lifted {
    /// Not lifted yet, or no value at all.
    Nothing,
    Value(Value),
    /// The members of a struct, in [`Lifter::parts`].
    Parts(Run),
    /// Up to four components and a status.
    Texel(Texel),
    /// Sixteen bytes of a constant buffer.
    Row(Value),
    Pointer(Pointer),
    /// A pointer that was cast to a type that its variable cannot be seen as.
    Reshaped,
    Handle(Handle),
}

impl From<Value> for Lifted {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

struct Lifter<'a, 'm> {
    b: Builder<'m>,
    source: &'a llvm::Module,
    program: &'a Program,
    layout: &'a Layout,
    survey: Survey,
    /// Whether 16-bit types are that wide, rather than of minimum precision.
    native_16: bool,
    /// By the source's ids: what each value became, and the block that defines it.
    values: SpareVec<(Lifted, Option<Block>)>,
    types: SpareVec<Option<Type>>,
    parts: Vec<Value>,
    /// The variable of each global, in each class that it is needed in.
    globals: FxHashMap<(u32, StorageClass), Value>,
    /// What each descriptor holds. The views of the heaps follow the program's resources.
    descriptors: SpareVec<Properties>,
    /// The resources by class, space and register, once a handle is made from a binding.
    bindings: Vec<((Class, u32, u32), usize)>,
    sample_positions: SamplePositions,
    queries: Queries,
    cfg: Box<Cfg>,
    /// The instructions and values of all the bodies lifted so far, with their repeats.
    visited: usize,
    io: Io<'a>,
    stage: Stage,
    frame: Frame,
    /// The instruction being lifted, and for a call its arguments after any opcode.
    instruction: Option<&'a Instruction>,
    arguments: &'a [u32],
}

pub fn lift(
    source: &llvm::Module,
    program: &Program,
    layout: &Layout,
    profile: &Profile,
    module: &mut Module,
) -> Result<()> {
    module.reserve(source.instructions.len() * 2 + 64);
    let cfg = module.spare_cfg();
    let mut lifter = Lifter {
        b: Builder::new(module),
        source,
        program,
        layout,
        survey: Survey::default(),
        native_16: program.flags.contains(ShaderFlags::NATIVE_LOW_PRECISION),
        values: repeat_n((Lifted::Nothing, None), source.values.len()).collect(),
        types: repeat_n(None, source.types.count()).collect(),
        parts: Vec::new(),
        globals: FxHashMap::default(),
        descriptors: SpareVec::with_capacity(program.resources.len()),
        bindings: Vec::new(),
        sample_positions: SamplePositions::default(),
        queries: Queries::default(),
        cfg,
        visited: 0,
        io: Io::new(ExecutionModel::GLCompute, profile),
        stage: Stage::default(),
        frame: Frame::default(),
        instruction: None,
        arguments: &[],
    };
    lifter.declare_resources();
    lifter.survey = Survey::new(source)?;
    for entry in program.entries.iter().filter(|entry| entry.kind != ShaderKind::Node) {
        let place = source.place(entry.span);
        lifter.entry_point(entry).map_err(|error| error.in_row(entry.origin).at(place))?;
    }
    lifter.b.keep_cfg(lifter.cfg);
    match program.entries.first() {
        _ if !lifter.b.entry_points.is_empty() => Ok(()),
        Some(node) => Err(error!("{} is a work graph node, which Vulkan does not have", node.name)
            .in_row(node.origin)
            .at(source.place(node.span))),
        None => Err(error!("there is no entry point: a library of functions must be linked first")
            .at_byte(source.offset)),
    }
}
