//! Entry points: their execution modes, and the functions that each of them reaches.

use rspirv::spirv::{ExecutionMode, ExecutionModel};
use rustc_hash::FxHashMap;

use super::super::llvm::Attributes;
use super::super::program::{self, Entry, ShaderFlags, ShaderKind, tag, word, words};
use super::Lifter;
use super::mesh::Launch;
use crate::error::{Result, bail, ensure};
use crate::front::d3d::io::{Io, Slot};
use crate::ir::{Declared, Function, Mode, Op, Type, Value};

/// The most that Direct3D lets a tessellation factor be.
const MAX_TESS_FACTOR: f32 = 64.0;

/// The entry point being lifted.
#[derive(Debug, Default)]
pub struct Stage {
    /// By the source's index. Built-ins belong to one entry point, so its functions do too.
    pub functions: FxHashMap<u32, Function>,
    /// Those of them that the pipeline calls.
    pub roots: smallvec::SmallVec<[Function; 2]>,
    /// The bodies that are yet to be lifted.
    pub waiting: smallvec::SmallVec<[(usize, Function); 2]>,
    /// The elements of each signature file.
    pub slots: [smallvec::SmallVec<[Slot; 6]>; 3],
    pub threads: [u32; 3],
    /// Those of its function, which hold for all that it calls.
    pub attributes: Attributes,
    /// A hull shader's own limit, where it is below Direct3D's.
    pub max_tess_factor: Option<f32>,
    /// The vertices of each of a mesh shader's primitives.
    pub primitive_vertices: usize,
    /// The variables that payloads and attributes pass through.
    pub carriers: Vec<Value>,
    pub launch: Option<Launch>,
}

fn model(kind: ShaderKind) -> Result<ExecutionModel> {
    Ok(match kind {
        ShaderKind::RayGeneration => ExecutionModel::RayGenerationKHR,
        ShaderKind::Intersection => ExecutionModel::IntersectionKHR,
        ShaderKind::AnyHit => ExecutionModel::AnyHitKHR,
        ShaderKind::ClosestHit => ExecutionModel::ClosestHitKHR,
        ShaderKind::Miss => ExecutionModel::MissKHR,
        ShaderKind::Callable => ExecutionModel::CallableKHR,
        _ if let Some(model) = kind.stage().model() => model,
        _ => bail!("an entry point cannot be a {}", kind.name()),
    })
}

impl Lifter<'_, '_> {
    /// Whether the stage runs in thread groups.
    pub(super) fn has_group(&self) -> bool {
        use ExecutionModel::{GLCompute, MeshEXT, TaskEXT};
        matches!(self.io.model(), GLCompute | MeshEXT | TaskEXT)
    }

    pub(super) fn expect_stage(&self, models: &[ExecutionModel]) -> Result<()> {
        ensure!(models.contains(&self.io.model()), "it cannot be used in this stage");
        Ok(())
    }

    pub(super) fn entry_point(&mut self, entry: &Entry) -> Result<()> {
        self.io = Io::new(model(entry.kind)?, self.io.profile);
        let function = entry.function.map(|index| &self.source.functions[index as usize]);
        let attributes = function.map(|function| function.attributes).unwrap_or_default();
        self.stage = Stage { attributes, ..Stage::default() };
        self.b.origin = entry.origin;
        self.modes(entry)?;
        self.declare_signatures(entry)?;
        let mut function = match (entry.kind, entry.function) {
            (ShaderKind::Hull, _) => self.hull(entry)?,
            (_, Some(index)) => self.entry_function(index)?,
            (_, None) => bail!("the entry point has no function"),
        };
        self.b.origin = entry.origin;
        let is_ordered =
            |it: &crate::ir::Descriptor| it.declared.contains(Declared::RASTERIZER_ORDERED);
        if entry.kind == ShaderKind::Pixel && self.b.descriptors.iter().any(is_ordered) {
            function = self.io.interlocked(&mut self.b, function)?;
        }
        let name =
            if self.program.kind == Some(ShaderKind::Library) { &entry.name } else { "main" };
        self.io.finish(&mut self.b, name, function)?;
        self.denormal_modes(entry);
        Ok(())
    }

    /// Lifts a function that the pipeline calls, and all that it calls in turn.
    fn entry_function(&mut self, index: u32) -> Result<Function> {
        ensure!(!self.stage.functions.contains_key(&index), "one function has two roles");
        let root = self.callee(index)?;
        self.stage.roots.push(root);
        ensure!(
            self.b[root].result == Type::VOID,
            "the function of an entry point returns a value"
        );
        while let Some((body, function)) = self.stage.waiting.pop() {
            self.function(body, function, function == root)?;
        }
        Ok(root)
    }

    /// Each control point runs in its own invocation, and then the first computes the constants.
    fn hull(&mut self, entry: &Entry) -> Result<Function> {
        let state = entry.property(self.source, tag::HULL);
        let Some(constants) = program::function(self.source, state.at(0)) else {
            bail!("the hull shader has no patch constant function")
        };
        let points = entry.function.filter(|_| self.io.output_vertices != 0);
        let points = points.map(|index| self.entry_function(index)).transpose()?;
        let constants = self.entry_function(constants)?;
        self.b.origin = entry.origin;
        let function = self.b.declare_function(Type::VOID, true);
        self.b.begin_function(function);
        match points {
            Some(points) => drop(self.b.inst(Op::FunctionCall, Type::VOID, &[points.into()])),
            None => self.io.pass_control_point_through(&mut self.b)?,
        }
        self.io.once_per_patch(&mut self.b, |b| {
            b.inst(Op::FunctionCall, Type::VOID, &[constants.into()]);
        })?;
        self.b.op(Op::Return, Type::VOID, []);
        Ok(function)
    }

    fn modes(&mut self, entry: &Entry) -> Result<()> {
        let (source, b, io) = (self.source, &self.b, &mut self.io);
        match entry.kind {
            ShaderKind::Pixel if self.program.flags.contains(ShaderFlags::EARLY_DEPTH_STENCIL) => {
                io.interface.mode(b, ExecutionMode::EarlyFragmentTests, &[]);
            }
            ShaderKind::Geometry => {
                let [input, vertices, _streams, topology, instances] =
                    words(entry.property(source, tag::GEOMETRY))?;
                io.set_input_primitive(b, input)?;
                io.set_max_output_vertices(b, vertices)?;
                // A shader that never emits has no topology.
                io.set_output_topology(b, topology.max(1))?;
                io.set_geometry_instances(b, instances)?;
            }
            ShaderKind::Domain => {
                let [domain, points] = words(entry.property(source, tag::DOMAIN))?;
                io.set_domain(b, domain)?;
                io.set_input_control_points(points)?;
            }
            ShaderKind::Hull => {
                let state = entry.property(source, tag::HULL);
                io.set_input_control_points(word(state, 1)?)?;
                io.set_output_control_points(b, word(state, 2)?)?;
                io.set_domain(b, word(state, 3)?)?;
                io.set_partitioning(b, word(state, 4)?)?;
                io.set_tessellator_output(b, word(state, 5)?)?;
                let limit = f32::from_bits(word(state, 6)?);
                self.stage.max_tess_factor =
                    (1.0..MAX_TESS_FACTOR).contains(&limit).then_some(limit);
            }
            ShaderKind::Mesh => self.mesh_modes(entry.property(source, tag::MESH))?,
            _ => {}
        }
        if self.has_group() { self.group_modes(entry) } else { Ok(()) }
    }

    fn group_modes(&mut self, entry: &Entry) -> Result<()> {
        let Some(threads) = entry.threads(self.source) else {
            bail!("the size of a group is missing")
        };
        let count = threads.iter().fold(1u32, |count, &length| count.saturating_mul(length));
        ensure!((1..=1024).contains(&count), "a group has 1 to 1024 threads, not {threads:?}");
        self.stage.threads = threads;
        self.io.interface.mode(&self.b, ExecutionMode::LocalSize, &threads);
        let sizes =
            [tag::WAVE_SIZE, tag::WAVE_SIZE_RANGE].map(|tag| entry.property(self.source, tag));
        if let Some((least, most)) =
            sizes.iter().find_map(|it| Some((it.at(0).word()?, it.at(1).word())))
        {
            // The interpreter runs at this width; the emitter leaves the mode out.
            self.io.interface.mode(&self.b, ExecutionMode::SubgroupSize, &[least]);
            let range = most.filter(|&most| most > least).map(|most| format!(" to {most}"));
            let range = range.unwrap_or_default();
            self.b.assume(format!(
                "the pipeline requires a subgroup size of {least}{range}: SPIR-V cannot say so"
            ));
        }
        Ok(())
    }

    /// Makes sure that lanes come in quads. Outside a pixel shader, shader model 6.6 makes them of
    /// two by two threads if the group's width and height are even, and else of four in a row.
    pub(super) fn need_quads(&mut self, derivatives: bool) -> Result<()> {
        let [x, y, z] = self.stage.threads;
        let defined = self.has_group() && (derivatives || self.program.version >= [6, 6]);
        let mode = match () {
            () if defined && x % 2 == 0 && y % 2 == 0 => ExecutionMode::DerivativeGroupQuadsKHR,
            () if !derivatives || self.io.model() == ExecutionModel::Fragment => return Ok(()),
            () if defined && x * y * z % 4 == 0 => ExecutionMode::DerivativeGroupLinearKHR,
            () => bail!("it needs derivatives, and here lanes do not come in quads"),
        };
        self.io.interface.mode(&self.b, mode, &[]);
        Ok(())
    }

    /// Direct3D keeps the denormals of halves and doubles, and lets a function choose for floats.
    fn denormal_modes(&mut self, entry: &Entry) {
        use ExecutionMode::{DenormFlushToZero, DenormPreserve};
        let has = |attribute| self.stage.attributes.contains(attribute);
        let (flushes, [halves, doubles]) = (has(Attributes::FLUSH_DENORMALS), self.survey.floats);
        let modes = [
            (halves && self.native_16, DenormPreserve, 16),
            (flushes, DenormFlushToZero, 32),
            (!flushes && has(Attributes::PRESERVE_DENORMALS), DenormPreserve, 32),
            (doubles, DenormPreserve, 64),
        ];
        let modes = modes.into_iter().filter(|mode| mode.0).map(|(_, mode, width): (_, _, u32)| {
            Mode { mode, operands: smallvec::smallvec![width.into()], origin: entry.origin }
        });
        if let Some(lifted) = self.b.entry_points.last_mut() {
            lifted.modes.extend(modes);
        }
    }
}
