//! What is particular to each stage: execution modes, a pixel's results and a primitive's vertices.

use rspirv::spirv::{BuiltIn, ExecutionMode, Scope, StorageClass};

use super::attribute::{INPUT, OUTPUT, addresses};
use super::{Lifter, guess};
use crate::error::{Result, bail, ensure, error};
use crate::front::common::memory::scope;
use crate::front::maxwell::flow::last_writer;
use crate::front::maxwell::isa::{Field, Opcode, RZ, Source};
use crate::ir::{Op, Stage, Type, Value};
use crate::profile::{GeometryInput, GeometryOutput, Maxwell};

const ASSUMED_WORKGROUP: [u32; 3] = [32, 1, 1];
const MAX_THREADS: u64 = 1024;
/// Triangles, evenly spaced, connected and counter-clockwise.
const ASSUMED_TESSELLATION: u32 = 0x201;

impl Lifter<'_> {
    pub(super) fn expect_stage(&self, stages: &[Stage]) -> Result<()> {
        let stage = self.shader.stage;
        ensure!(
            stages.contains(&stage),
            "this {} has no meaning in a {stage} shader",
            self.i.mnemonic()
        );
        Ok(())
    }

    /// What the file says, else the options, else an assumption.
    fn setting<T>(&mut self, file: Option<T>, option: Option<T>, assumed: T, text: &str) -> T {
        file.or(option).unwrap_or_else(|| {
            self.assume(text);
            assumed
        })
    }

    pub(super) fn workgroup_size(&mut self) -> [u32; 3] {
        let (file, option) = (self.shader.program.workgroup_size, self.options.workgroup_size);
        self.setting(file, option, ASSUMED_WORKGROUP, "a workgroup is 32x1x1 (--workgroup-size)")
    }

    pub(super) fn invocations(&mut self) -> u32 {
        let file = self.shader.program.header.map(|header| header.threads());
        let (assumed, text) = match self.shader.stage {
            Stage::Hull => (4, "a patch is given 4 control points (maxwell.invocations)"),
            _ => (1, "a primitive has one invocation (maxwell.invocations)"),
        };
        self.setting(file, self.options.invocations, assumed, text).clamp(1, 32)
    }

    fn guess_primitive(&mut self) -> GeometryInput {
        let (primitive, why) = match self.passes_through() {
            true => (GeometryInput::Triangles, ""),
            false => (guess::primitive(&self.shader.code), ", going by the vertices that are read"),
        };
        self.assume(
            format!("the input primitive is {primitive:?}{why} (maxwell.input_primitive)")
                .to_lowercase(),
        );
        *self.attributes.guessed_primitive.insert(primitive)
    }

    /// Its execution mode and its vertices.
    pub(super) fn input_primitive(&mut self) -> (ExecutionMode, u32) {
        let known = self.options.input_primitive.or(self.attributes.guessed_primitive);
        match known.unwrap_or_else(|| self.guess_primitive()) {
            GeometryInput::Points => (ExecutionMode::InputPoints, 1),
            GeometryInput::Lines => (ExecutionMode::InputLines, 2),
            GeometryInput::LinesAdjacency => (ExecutionMode::InputLinesAdjacency, 4),
            GeometryInput::Triangles => (ExecutionMode::Triangles, 3),
            GeometryInput::TrianglesAdjacency => (ExecutionMode::InputTrianglesAdjacency, 6),
        }
    }

    fn pixel_outputs(&mut self) -> (u32, bool, bool) {
        let Maxwell { color_mask, writes_sample_mask, writes_depth, .. } = *self.options;
        self.shader.program.header.map(|header| header.pixel_outputs()).unwrap_or_else(|| {
            let text = "R0 to R3 end up as colour target 0, and nothing else is written (maxwell.color_mask)";
            (self.setting(None, color_mask, 15, text), writes_sample_mask, writes_depth)
        })
    }

    fn mode(&mut self, mode: ExecutionMode, words: &[u32]) {
        self.interface.mode(&self.b, mode, words);
    }

    pub(super) fn declare_stage(&mut self) -> Result<()> {
        for slot in self.options.types.keys() {
            let kind =
                slot.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
            let known = ["tex", "img", "in", "out", "patch"].contains(&kind);
            ensure!(known, "{slot:?} is no slot that has a type, as tex0, img0, in0 and out0 are");
        }
        let untyped =
            |prefix: &str| !self.options.types.keys().any(|slot| slot.starts_with(prefix));
        match self.shader.stage {
            Stage::Vertex if untyped("in") => self.assume(
                "vertex attributes are floats, unless their use says otherwise (--type in0=uint)",
            ),
            Stage::Hull => {
                let count = self.invocations();
                self.mode(ExecutionMode::OutputVertices, &[count]);
                self.attributes.reads_outputs = self
                    .reached()
                    .any(|found| found.opcode == Opcode::Ald && found.is(Field::Output));
            }
            Stage::Domain => self.declare_tessellation()?,
            Stage::Geometry => self.declare_geometry()?,
            Stage::Pixel => {
                if untyped("out") {
                    self.assume("colour targets hold floats (--type out0=uint)");
                }
                if self.shader.program.early_fragment_tests {
                    self.mode(ExecutionMode::EarlyFragmentTests, &[]);
                }
                if self.pixel_outputs().2 {
                    self.mode(ExecutionMode::DepthReplacing, &[]);
                }
            }
            Stage::Compute => {
                let size = self.workgroup_size();
                let threads = size.iter().fold(1u64, |all, &axis| all.saturating_mul(axis.into()));
                ensure!(
                    (1..=MAX_THREADS).contains(&threads),
                    "a workgroup has 1 to {MAX_THREADS} threads, not {threads}"
                );
                self.mode(ExecutionMode::LocalSize, &size);
            }
            _ => {}
        }
        Ok(())
    }

    fn declare_tessellation(&mut self) -> Result<()> {
        use ExecutionMode::*;
        let text =
            "patches are tessellated into even, counter-clockwise triangles (maxwell.tessellation)";
        let bits = self.setting(
            self.shader.program.tessellation,
            self.options.tessellation,
            ASSUMED_TESSELLATION,
            text,
        );
        let domain = [Isolines, Triangles, Quads].get(bits as usize & 3);
        let spacing =
            [SpacingEqual, SpacingFractionalOdd, SpacingFractionalEven].get(bits as usize >> 4 & 3);
        let (Some(&domain), Some(&spacing)) = (domain, spacing) else {
            bail!("{bits:#x} is no tessellation mode")
        };
        let order = if bits >> 8 & 3 == 3 { VertexOrderCw } else { VertexOrderCcw };
        let points = (bits >> 8 & 3 == 0).then_some(PointMode);
        [domain, spacing, order].into_iter().chain(points).for_each(|mode| self.mode(mode, &[]));
        Ok(())
    }

    fn declare_geometry(&mut self) -> Result<()> {
        let header = self.shader.program.header;
        let mut emits = (0..self.shader.code.len())
            .filter(|&index| self.shader.code[index].opcode == Opcode::Out);
        if emits.any(|index| self.stream(index).is_some_and(|stream| stream != 0)) {
            self.attributes.has_streams = true;
            self.assume("every output belongs to vertex stream 0");
        }
        if self.passes_through() {
            let (input, count) = self.input_primitive();
            let output = match count {
                1 => ExecutionMode::OutputPoints,
                2 => ExecutionMode::OutputLineStrip,
                3 => ExecutionMode::OutputTriangleStrip,
                _ => bail!("a pass-through geometry shader takes no adjacency"),
            };
            self.geometry_modes(input, output, count, 1);
            return Ok(());
        }
        let (file, option) = (
            header.map(|header| header.topology()),
            self.options.output_primitive.map(|own| own as u32),
        );
        let text = "the output primitives are triangle strips (maxwell.output_primitive)";
        let output = match self.setting(file, option, GeometryOutput::TriangleStrip as u32, text) {
            1 => ExecutionMode::OutputPoints,
            6 => ExecutionMode::OutputLineStrip,
            7 => ExecutionMode::OutputTriangleStrip,
            other => bail!("{other} is no output topology"),
        };
        let (file, text) = (
            header.map(|header| header.max_vertices()),
            "at most 64 vertices are emitted (maxwell.max_vertices)",
        );
        let most = self.setting(file, self.options.max_vertices, 64, text).max(1);
        let (input, invocations) = (self.input_primitive().0, self.invocations());
        self.geometry_modes(input, output, most, invocations);
        Ok(())
    }

    fn geometry_modes(
        &mut self,
        input: ExecutionMode,
        output: ExecutionMode,
        most: u32,
        invocations: u32,
    ) {
        self.mode(input, &[]);
        self.mode(output, &[]);
        self.mode(ExecutionMode::OutputVertices, &[most]);
        self.mode(ExecutionMode::Invocations, &[invocations]);
    }

    /// Whether the hardware emits the input primitive by itself once the shader has routed it.
    fn passes_through(&self) -> bool {
        self.shader.stage == Stage::Geometry
            && self.shader.program.header.is_some_and(|header| header.is_passthrough())
    }

    /// Emits each input vertex with its position and the attributes that the header lists.
    fn pass_through(&mut self) -> Result<()> {
        const ROUTING: [u32; 3] = [0x64, 0x68, 0x3a0];
        self.assume(
            "a pass-through shader passes on the position and the inputs that its header lists",
        );
        let stored = |address| {
            self.reached().any(|found| {
                found.opcode == Opcode::Ast && addresses(found).any(|own| own == address)
            })
        };
        // Emitting a vertex leaves the outputs undefined.
        let mut routing = Vec::new();
        for address in ROUTING.into_iter().filter(|&address| stored(address)).collect::<Vec<_>>() {
            let (pointer, _) = self.attribute(OUTPUT, address, None)?;
            routing.push((pointer, self.b.load(pointer)));
        }
        let passed: Vec<_> = (0x70..0x80).step_by(4).chain(self.indexable(INPUT)).collect();
        for vertex in 0..self.input_primitive().1 {
            let vertex = Some(self.b.u32(vertex));
            for &address in &passed {
                let (from, to) = (
                    self.attribute(INPUT, address, vertex)?.0,
                    self.attribute(OUTPUT, address, None)?.0,
                );
                let value = self.b.load(from);
                self.b.write(to, value);
            }
            routing.iter().for_each(|&(pointer, value)| self.b.store(pointer, value));
            self.b.op(Op::EmitVertex, Type::VOID, []);
        }
        Ok(())
    }

    /// A patch's invocations run in step on the hardware, so its code has no barriers. One goes
    /// between a write of outputs and the next read of them or the next branch.
    pub(super) fn order_patch_outputs(&mut self) {
        let may_read = match self.i.opcode {
            Opcode::Ald => self.i.is(Field::Output),
            opcode => matches!(opcode, Opcode::Ssy | Opcode::Pbk),
        };
        if self.attributes.reads_outputs && self.attributes.wrote_outputs && may_read {
            self.end_branch();
            self.attributes.wrote_outputs = false;
            self.patch_barrier();
        }
    }

    pub(super) fn patch_barrier(&mut self) {
        let [execution, memory] =
            [Scope::Workgroup, Scope::Invocation].map(|own| scope(&mut self.b, own));
        let semantics = self.b.u32(0);
        self.b.op(Op::ControlBarrier, Type::VOID, [execution, memory, semantics]);
    }

    fn sample_mask(&mut self, class: StorageClass, name: &str) -> Value {
        let (ty, first) = (self.b.array_type(Type::U32, 1), self.b.u32(0));
        let variable = self.interface.built_in(&mut self.b, class, BuiltIn::SampleMask, ty, name);
        self.b.chain(variable, &[first])
    }

    /// A pixel's results are in the first registers: four for each target in use, then the sample
    /// mask, then the depth.
    pub(super) fn exit(&mut self) -> Result<()> {
        if self.passes_through() {
            self.pass_through()?;
        } else if self.shader.stage == Stage::Pixel {
            let (colors, has_mask, has_depth) = self.pixel_outputs();
            let mut register = 0;
            let store = |this: &mut Self, register, pointer| {
                let value = this.read_for(register, pointer);
                this.b.store(pointer, value);
            };
            for component in (0..32).filter(|component| colors >> (component & !3) & 15 != 0) {
                if colors >> component & 1 != 0 {
                    let pointer = self.color(component);
                    store(self, register, pointer);
                }
                register += 1;
            }
            if has_mask {
                let pointer = self.sample_mask(StorageClass::Output, "gl_SampleMask");
                store(self, register, pointer);
            }
            if has_depth {
                let pointer = self.interface.built_in(
                    &mut self.b,
                    StorageClass::Output,
                    BuiltIn::FragDepth,
                    Type::F32,
                    "gl_FragDepth",
                );
                store(self, register + 1, pointer);
            }
        }
        self.b.op(Op::Return, Type::VOID, []);
        Ok(())
    }

    /// A killed lane stays on as a helper.
    pub(super) fn kill(&mut self) -> Result<()> {
        self.expect_stage(&[Stage::Pixel])?;
        self.b.op(Op::DemoteToHelperInvocation, Type::VOID, []);
        Ok(())
    }

    pub(super) fn pixel_state(&mut self) -> Result<()> {
        self.expect_stage(&[Stage::Pixel])?;
        let value = match self.i.get(Field::Mode) {
            1 => {
                let pointer = self.sample_mask(StorageClass::Input, "gl_SampleMaskIn");
                self.b.load(pointer)
            }
            5 => self.interface.input(&mut self.b, BuiltIn::SampleId, Type::U32, "gl_SampleID"),
            _ => bail!("only PIXLD.COVMASK and PIXLD.MY_INDEX are supported"),
        };
        self.result(value);
        Ok(())
    }

    /// The stream of the OUT at `index`, if it is a constant.
    fn stream(&self, index: usize) -> Option<u32> {
        let source = match self.shader.code[index].source_b() {
            Source::Register(register @ ..RZ) => {
                let (_, copy) = last_writer(&self.shader.code, index, register)?;
                (copy.opcode == Opcode::Mov && !copy.is_conditional()).then(|| copy.source_b())?
            }
            source => source,
        };
        match source {
            Source::Register(RZ) => Some(0),
            Source::Immediate(stream) => Some(stream & 3),
            _ => None,
        }
    }

    pub(super) fn emit_vertex(&mut self) -> Result<()> {
        self.expect_stage(&[Stage::Geometry])?;
        let stream = self
            .stream(self.index)
            .ok_or_else(|| error!("the vertex stream must be a constant"))?;
        let all = [
            (1, Op::EmitVertex, Op::EmitStreamVertex),
            (2, Op::EndPrimitive, Op::EndStreamPrimitive),
        ];
        for (bit, plain, streamed) in all {
            match (self.i.get(Field::Mode) & bit, self.attributes.has_streams) {
                (0, _) => {}
                (_, false) => _ = self.b.op(plain, Type::VOID, []),
                (_, true) => {
                    let stream = self.b.u32(stream);
                    self.b.op(streamed, Type::VOID, [stream]);
                }
            }
        }
        // The hardware's handle of the next vertex, which only AST and OUT take.
        let handle = self.b.u32(0);
        self.result(handle);
        Ok(())
    }
}
