//! The compiler's state, and the making of slots and steps.

use rspirv::spirv::{BuiltIn, ExecutionMode, ImageFormat};
use rustc_hash::FxHashMap;

use super::layout::{Layout, Matrix};
use super::step::{Action, Slot, Span, Step, ZERO};
use super::{Code, Needs, Program, Root, Setup, usage};
use crate::error::{Result, bail, ensure, error};
use crate::exec::image::plain_format;
use crate::exec::{Cause, Cell};
use crate::ir::{
    Block, Declared, Descriptor, EntryPoint, Function, Lookup, Module, Naming, Op, Operand, Scalar,
    Stage, Type, Value, View,
};
use crate::profile::Profile;
use crate::scan::{Access, Scan};

/// The most scalars that one lane's values and variables, or a workgroup's, may hold.
pub const MAX_SLOTS: u32 = 1 << 21;

/// The most operations, counting each scalar that a copy moves.
const MAX_WORK: u64 = 1 << 24;

pub struct Compiler<'m> {
    pub module: &'m Module,
    pub lookup: &'m Lookup,
    pub entry: &'m EntryPoint,
    pub layout: Layout<'m>,
    pub program: Program,
    pub views: FxHashMap<Value, View>,
    pub root_numbers: FxHashMap<Root, u64>,
    literals: FxHashMap<u64, Slot>,
    /// The slot behind each pointer to a lane's variable, where that is known before the run.
    pub fixed: Vec<Option<Slot>>,
    /// How the matrix that a buffer pointer is in, or leads to, is laid out.
    pub matrices: FxHashMap<Value, Matrix>,
    /// The slots of each called function's result.
    pub results: Vec<Option<Span>>,
    pub uncompiled: Vec<Function>,
    /// The instruction being compiled.
    pub value: Value,
    pub work: u64,
}

pub fn compile(module: &Module, setup: Setup) -> Result<Program> {
    let named = |entry: &&EntryPoint| setup.entry.is_none_or(|name| entry.name == name);
    let entry = module.entry_points.iter().find(named).ok_or_else(|| match setup.entry {
        Some(name) => error!("there is no entry point {name:?}"),
        None => error!("there is no entry point to run"),
    })?;
    let stage = match Stage::of(entry.model) {
        Some(Stage::RayTracing | Stage::Library) | None => {
            return Err(error!("cannot run the stage {:?}", entry.model).in_row(entry.origin));
        }
        Some(stage) => stage,
    };
    let Some(&first) = module[entry.function].blocks.first() else {
        bail!("the entry point has no code");
    };
    let lookup = &Lookup::new(module);
    let mut compiler = Compiler {
        module,
        lookup,
        entry,
        layout: Layout::new(module, lookup, setup.specialization),
        program: empty_program(module, stage, first),
        views: module.views.iter().map(|view| (view.variable, *view)).collect(),
        root_numbers: FxHashMap::default(),
        literals: FxHashMap::from_iter([(0, ZERO)]),
        fixed: vec![None; module.value_bound()],
        matrices: FxHashMap::default(),
        results: vec![None; module.functions.len()],
        uncompiled: Vec::new(),
        value: Value(0),
        work: 0,
    };
    compiler.modes()?;
    compiler.interface()?;
    compiler.result_of(entry.function)?;
    while let Some(function) = compiler.uncompiled.pop() {
        compiler.function(function)?;
    }
    let mut program = compiler.program;
    usage::find_products(&mut program);
    usage::find_usage(&mut program);
    Ok(program)
}

fn empty_program(module: &Module, stage: Stage, entry: Block) -> Program {
    Program {
        stage,
        group_size: [1; 3],
        wave_size: None,
        inputs: Vec::new(),
        outputs: Vec::new(),
        descriptors: module.descriptors.clone(),
        square_quads: false,
        max_vertices: 0,
        patch_vertices: 0,
        triangles: false,
        steps: Vec::with_capacity(module.value_bound()),
        prologue: Vec::new(),
        entry,
        blocks: vec![Code::default(); module.blocks.len()],
        entries: module.functions.iter().map(|function| function.blocks.first().copied()).collect(),
        spans: vec![None; module.value_bound()],
        origins: module.values().map(|value| module[value].origin).collect(),
        initial: vec![Cell::default()],
        shared: Vec::new(),
        usage: Vec::new(),
        roots: Vec::new(),
        needs: needs(module),
        push_bytes: 0,
        has_barrier: false,
    }
}

/// Chooses the format of each generated image: the declared one, or one that its use allows.
fn needs(module: &Module) -> Vec<Needs> {
    let scan = std::cell::LazyCell::new(|| Scan::new(module, &Profile::default()).ok());
    let needs = |(id, descriptor): (_, &Descriptor)| {
        let image = module.types.as_image(descriptor.ty).map(|image| {
            let access = scan.as_ref().map_or(Access::empty(), |scan| scan.access(id));
            let one_channel = access.intersects(Access::ATOMIC | Access::COMPARISON)
                || (image.is_storage()
                    && access.contains(Access::READ)
                    && descriptor.naming == Naming::Direct3D
                    && !descriptor.declared.contains(Declared::ANY_FORMAT));
            let plain = plain_format(image.texel.scalar().unwrap_or(Scalar::F32), !one_channel);
            (image, if image.format == ImageFormat::Unknown { plain } else { image.format })
        });
        Needs { bytes: descriptor.size.into(), image }
    };
    module.descriptor_ids().zip(&module.descriptors).map(needs).collect()
}

impl Compiler<'_> {
    fn modes(&mut self) -> Result<()> {
        for mode in &self.entry.modes {
            let mut numbers = [1; 3];
            for (number, operand) in numbers.iter_mut().zip(&mode.operands) {
                *number = match *operand {
                    Operand::Value(value) if mode.mode == ExecutionMode::LocalSizeId => {
                        self.layout.constant(value)? as u32
                    }
                    other => other.literal().unwrap_or(1),
                };
            }
            let (program, first) = (&mut self.program, numbers[0]);
            match (mode.mode, program.stage) {
                (ExecutionMode::LocalSize | ExecutionMode::LocalSizeId, _) => {
                    program.group_size = numbers;
                }
                (ExecutionMode::OutputVertices, Stage::Hull)
                | (ExecutionMode::Invocations, Stage::Geometry) => program.group_size[0] = first,
                (ExecutionMode::OutputVertices, _) => program.max_vertices = first,
                (ExecutionMode::SubgroupSize, _) => program.wave_size = Some(first),
                (ExecutionMode::DerivativeGroupQuadsKHR, _) => program.square_quads = true,
                (ExecutionMode::Triangles, _) => program.triangles = true,
                _ => {}
            }
        }
        // A constant with this built-in takes precedence over the execution mode.
        for annotation in &self.module.annotations {
            if let Operand::Value(value) = annotation.target
                && super::constants::is_constant(self.module[value].op)
                && self.lookup.built_in(self.module, value, None) == Some(BuiltIn::WorkgroupSize)
                && let [x, y, z] = self.layout.constant_cells(value)?[..]
            {
                self.program.group_size = [x, y, z].map(|cell| cell.bits as u32);
            }
        }
        Ok(())
    }

    pub fn allocate(&mut self, len: u32) -> Result<Span> {
        let start = self.program.initial.len() as u32;
        ensure!(len <= MAX_SLOTS - start, "its values pass the limit of {MAX_SLOTS} scalars");
        self.program.initial.resize((start + len) as usize, Cell::default());
        Ok(Span { start, len })
    }

    pub fn constant(&mut self, cells: &[Cell]) -> Result<Span> {
        let span = self.allocate(cells.len() as u32)?;
        self.program.initial[span.start as usize..].copy_from_slice(cells);
        Ok(span)
    }

    /// A slot that always holds these bits.
    pub fn literal(&mut self, bits: u64) -> Result<Slot> {
        if let Some(&slot) = self.literals.get(&bits) {
            return Ok(slot);
        }
        let slot = self.constant(&[Cell::defined(bits)])?.start;
        self.literals.insert(bits, slot);
        Ok(slot)
    }

    /// The slots of a value, which are set up when it is first mentioned.
    pub fn span(&mut self, value: Value) -> Result<Span> {
        if let Some(span) = self.program.spans[value.index()] {
            return Ok(span);
        }
        let span = match self.module[value].op {
            Op::Variable | Op::Register => self.variable(value)?,
            op if super::constants::is_constant(op) => {
                let cells = self.layout.constant_cells(value)?;
                self.constant(&cells)?
            }
            _ => {
                let len = self.layout.cells(self.module[value].ty)?;
                let span = self.allocate(len)?;
                // Only an invalid module can read it before its definition has run.
                let unwritten = Cell::undefined(Cause::Unwritten, value);
                self.program.initial[span.start as usize..].fill(unwritten);
                span
            }
        };
        self.program.spans[value.index()] = Some(span);
        Ok(span)
    }

    /// Operand `index` of the current instruction, if it is a value.
    pub fn optional(&self, index: usize) -> Option<Value> {
        self.module.operands(self.value).get(index)?.value()
    }

    pub fn operand(&self, index: usize) -> Result<Value> {
        self.optional(index).ok_or_else(|| error!("an operand is missing"))
    }

    pub fn arg(&mut self, index: usize) -> Result<Span> {
        self.span(self.operand(index)?)
    }

    /// An operand that must have this many cells.
    pub fn sized_arg(&mut self, index: usize, len: u32) -> Result<Span> {
        let span = self.arg(index)?;
        ensure!(span.len == len, "operand {index} has {} scalars and not {len}", span.len);
        Ok(span)
    }

    pub fn single_arg(&mut self, index: usize) -> Result<Slot> {
        Ok(self.sized_arg(index, 1)?.start)
    }

    pub fn arg_type(&self, index: usize) -> Result<Type> {
        Ok(self.module[self.operand(index)?].ty)
    }

    pub fn arg_scalar(&self, index: usize) -> Result<Scalar> {
        self.layout.scalar(self.arg_type(index)?)
    }

    pub fn result_scalar(&self) -> Result<Scalar> {
        self.layout.scalar(self.module[self.value].ty)
    }

    pub fn literals(&self) -> impl Iterator<Item = u32> {
        self.module.operands(self.value).iter().filter_map(|operand| operand.literal())
    }

    pub fn emit(&mut self, action: Action, out: Span) {
        self.work += u64::from(out.len.max(1));
        self.program.steps.push(Step { action, out, value: self.value, completes: false });
    }

    /// Emits a step that gives one cell.
    pub fn emit_one(&mut self, action: Action, out: Span) -> Result<()> {
        ensure!(out.len == 1, "its result has {} scalars and not 1", out.len);
        self.emit(action, out);
        Ok(())
    }

    /// Counts work that a step holds besides its result, and fails once there is too much.
    pub fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work as u64;
        ensure!(self.work <= MAX_WORK, "its code passes the limit of {MAX_WORK} scalar operations");
        Ok(())
    }

    /// Emits a step with a new slot for its result.
    pub fn temporary(&mut self, action: Action) -> Result<Slot> {
        let out = self.allocate(1)?;
        self.emit(action, out);
        Ok(out.start)
    }

    pub fn copy(&mut self, from: Span, out: Span) -> Result<()> {
        ensure!(from.len == out.len, "{} scalars are given for {}", from.len, out.len);
        self.emit(Action::Copy(from.start), out);
        Ok(())
    }

    pub fn gather(&mut self, slots: impl IntoIterator<Item = Slot>, out: Span) -> Result<()> {
        let slots: Box<[Slot]> = slots.into_iter().take(out.len as usize + 1).collect();
        ensure!(slots.len() == out.len as usize, "its parts do not make up its type");
        self.emit(Action::Gather(slots), out);
        Ok(())
    }
}
