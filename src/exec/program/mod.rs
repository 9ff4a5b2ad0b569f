//! A module compiled into flat steps over slots, to be run any number of times.
//!
//! Types are checked here as far as running needs, so the machine indexes slots freely. An
//! instruction that fails the check, or that cannot be run, stops a run only if it is reached.

mod arithmetic;
mod compile;
mod constants;
mod flow;
mod geometry;
mod interface;
mod layout;
mod memory;
mod operations;
pub(super) mod step;
mod usage;

use std::collections::BTreeMap;

pub(super) use layout::scalar_bytes;
use rspirv::spirv::ImageFormat;

use self::step::{Slot, Span, Step};
use super::generate::Usage;
use super::{Cell, Port, Stop};
use crate::ir::{
    Block, Descriptor, DescriptorId, ImageType, Module, Origin, Scalar, Stage, Text, Value,
};

/// What is fixed when a module is prepared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup<'a> {
    /// Unset, the first entry point.
    pub entry: Option<&'a str>,
    /// Usually [`Inputs::specialization`](super::Inputs). The rest keep their defaults.
    pub specialization: Option<&'a BTreeMap<u32, u64>>,
}

/// Connects one scalar of a stage's input or output variable to its port.
#[derive(Clone, Debug)]
pub struct Lead {
    /// Change it to pair a module with another that numbers its locations differently.
    pub port: Port,
    pub variable: Value,
    /// The semantic or debug name of the variable, or of its member; empty if it has none.
    pub name: Text,
    /// A 64-bit scalar has two leads, one for each half.
    pub scalar: Scalar,
    /// Which vertex or primitive, if the variable holds several.
    pub row: Option<u32>,
    /// Whether an input is the same for every pixel.
    pub flat: bool,
    pub stream: u32,
    pub(super) high_half: bool,
    /// Whether `cell` is one of the workgroup's rather than a slot.
    pub(super) shared: bool,
    pub(super) cell: Slot,
}

impl Lead {
    /// How to read the word at its port. Half of a 64-bit scalar is just bits.
    pub fn word_type(&self) -> Scalar {
        match self.scalar {
            Scalar::F16 | Scalar::F32 => Scalar::F32,
            Scalar::I8 | Scalar::I16 | Scalar::I32 => Scalar::I32,
            _ => Scalar::U32,
        }
    }
}

/// What the high half of a handle stands for, counting from 1. The low half is the array element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    Descriptor { id: DescriptorId, counter: bool, sampler: Option<DescriptorId> },
    PushConstants,
}

/// What a generated resource must be like to suit its descriptor.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    pub bytes: u64,
    pub image: Option<(ImageType, ImageFormat)>,
}

/// The steps of a block.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Code {
    pub first: u32,
    /// What running it counts against the step limit: one for each scalar that it gives or moves.
    pub cost: u32,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub stage: Stage,
    /// The size of a workgroup. For a hull or geometry shader, its invocations are the width.
    pub group_size: [u32; 3],
    /// The wave size that the shader asks for.
    pub wave_size: Option<u32>,
    pub inputs: Vec<Lead>,
    pub outputs: Vec<Lead>,
    pub descriptors: Vec<Descriptor>,
    /// Whether a workgroup's lanes form quads of two by two.
    pub(super) square_quads: bool,
    pub(super) max_vertices: u32,
    pub(super) patch_vertices: u32,
    /// Whether a tessellation coordinate is barycentric.
    pub(super) triangles: bool,
    pub(super) steps: Vec<Step>,
    /// Sets up the module's variables in each wave.
    pub(super) prologue: Vec<Step>,
    pub(super) entry: Block,
    pub(super) blocks: Vec<Code>,
    /// The first block of each function.
    pub(super) entries: Vec<Option<Block>>,
    /// The slots of each value that is used.
    pub(super) spans: Vec<Option<Span>>,
    pub(super) origins: Vec<Origin>,
    /// What each slot holds when a wave is made.
    pub(super) initial: Vec<Cell>,
    pub(super) shared: Vec<Cell>,
    pub(super) usage: Vec<Usage>,
    pub(super) roots: Vec<Root>,
    pub(super) needs: Vec<Needs>,
    pub(super) push_bytes: u64,
    pub(super) has_barrier: bool,
}

impl Program {
    /// Prepares a module of any step from `lift` on.
    pub fn new(module: &Module, setup: Setup) -> Result<Self, Stop> {
        Ok(compile::compile(module, setup)?)
    }

    pub fn has_push_constants(&self) -> bool {
        self.roots.contains(&Root::PushConstants)
    }

    /// The number of blocks that branches, merges and calls lead to from the entry point.
    pub fn block_count(&self) -> usize {
        self.blocks.iter().filter(|code| code.cost > 0).count()
    }
}
