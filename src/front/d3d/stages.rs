//! What is particular to a stage: tessellation and geometry modes, the two halves of a hull shader,
//! and ordered access in a pixel shader. DXBC and DXIL number the modes alike.

use rspirv::spirv::{ExecutionMode, ExecutionModel, MemorySemantics, Scope};
use smallvec::SmallVec;

use super::io::{File, Io, Row};
use super::signature::{STREAMS, SystemValue};
use crate::error::{Result, bail, ensure};
use crate::front::common::memory::scope;
use crate::ir::{Builder, Function, Op, Type, Value};
use crate::profile::Api;

pub const MAX_CONTROL_POINTS: u32 = 32;

impl Io<'_> {
    fn expect(&self, models: &[ExecutionModel], what: &str) -> Result<()> {
        ensure!(models.contains(&self.model()), "this stage has no {what}");
        Ok(())
    }

    fn tessellator_mode(&mut self, b: &Builder, mode: ExecutionMode) -> Result<()> {
        use ExecutionModel::{TessellationControl, TessellationEvaluation};
        self.expect(&[TessellationControl, TessellationEvaluation], "tessellator")?;
        self.interface.mode(b, mode, &[]);
        Ok(())
    }

    pub fn set_domain(&mut self, b: &Builder, code: u32) -> Result<()> {
        let mode = match code {
            1 => ExecutionMode::Isolines,
            2 => ExecutionMode::Triangles,
            3 => ExecutionMode::Quads,
            _ => bail!("there is no tessellator domain {code}"),
        };
        self.tessellator_mode(b, mode)
    }

    /// `pow2` is `integer` to the tessellator: the shader itself rounds its factors.
    pub fn set_partitioning(&mut self, b: &Builder, code: u32) -> Result<()> {
        let mode = match code {
            1 | 2 => ExecutionMode::SpacingEqual,
            3 => ExecutionMode::SpacingFractionalOdd,
            4 => ExecutionMode::SpacingFractionalEven,
            _ => bail!("there is no tessellator partitioning {code}"),
        };
        self.tessellator_mode(b, mode)
    }

    /// OpenGL's domain has its origin at the lower left, which reverses the winding.
    pub fn set_tessellator_output(&mut self, b: &Builder, code: u32) -> Result<()> {
        let mode = match (code, self.profile.api) {
            (1, _) => ExecutionMode::PointMode,
            (2, _) => return Ok(()),
            (3, Api::Vulkan) | (4, Api::OpenGl) => ExecutionMode::VertexOrderCw,
            (3 | 4, _) => ExecutionMode::VertexOrderCcw,
            _ => bail!("there is no tessellator output primitive {code}"),
        };
        self.tessellator_mode(b, mode)
    }

    pub fn set_input_control_points(&mut self, count: u32) -> Result<()> {
        self.input_vertices = control_points(count)?;
        Ok(())
    }

    /// A hull shader without control points still needs one invocation for its patch constants.
    pub fn set_output_control_points(&mut self, b: &Builder, count: u32) -> Result<()> {
        self.expect(&[ExecutionModel::TessellationControl], "output control points")?;
        self.output_vertices = control_points(count)?;
        self.interface.mode(b, ExecutionMode::OutputVertices, &[count.max(1)]);
        Ok(())
    }

    pub fn set_input_primitive(&mut self, b: &Builder, code: u32) -> Result<()> {
        self.expect(&[ExecutionModel::Geometry], "input primitive")?;
        // A patch that reaches a geometry shader is as good as a primitive of as many vertices.
        self.input_vertices = match code {
            1..=3 => code,
            6 => 4,
            7 => 6,
            8..=39 => code - 7,
            _ => bail!("there is no input primitive {code}"),
        };
        let mode = match self.input_vertices {
            1 => ExecutionMode::InputPoints,
            2 => ExecutionMode::InputLines,
            3 => ExecutionMode::Triangles,
            4 => ExecutionMode::InputLinesAdjacency,
            6 => ExecutionMode::InputTrianglesAdjacency,
            count => bail!("SPIR-V has no geometry shader for patches of {count} control points"),
        };
        self.interface.mode(b, mode, &[]);
        Ok(())
    }

    pub fn set_output_topology(&mut self, b: &Builder, code: u32) -> Result<()> {
        self.expect(&[ExecutionModel::Geometry], "output topology")?;
        let mode = match code {
            1 => ExecutionMode::OutputPoints,
            3 => ExecutionMode::OutputLineStrip,
            5 => ExecutionMode::OutputTriangleStrip,
            _ => bail!("a geometry shader cannot output topology {code}"),
        };
        self.interface.mode(b, mode, &[]);
        Ok(())
    }

    pub fn set_max_output_vertices(&mut self, b: &Builder, count: u32) -> Result<()> {
        self.expect(&[ExecutionModel::Geometry], "output vertex count")?;
        ensure!(count <= 1024, "a geometry shader emits at most 1024 vertices, not {count}");
        self.interface.mode(b, ExecutionMode::OutputVertices, &[count.max(1)]);
        Ok(())
    }

    pub fn set_geometry_instances(&mut self, b: &Builder, count: u32) -> Result<()> {
        self.expect(&[ExecutionModel::Geometry], "instance count")?;
        ensure!((1..=32).contains(&count), "a geometry shader has 1 to 32 instances, not {count}");
        self.interface.mode(b, ExecutionMode::Invocations, &[count]);
        Ok(())
    }

    pub fn emit_vertex(&self, b: &mut Builder, stream: u32) -> Result<()> {
        self.stream_op(b, [Op::EmitVertex, Op::EmitStreamVertex], stream)
    }

    pub fn end_primitive(&self, b: &mut Builder, stream: u32) -> Result<()> {
        self.stream_op(b, [Op::EndPrimitive, Op::EndStreamPrimitive], stream)
    }

    fn stream_op(&self, b: &mut Builder, [plain, numbered]: [Op; 2], stream: u32) -> Result<()> {
        self.expect(&[ExecutionModel::Geometry], "output streams")?;
        ensure!(stream < STREAMS, "there is no stream {stream}");
        if stream == 0 && self.slots(File::Output).all(|slot| self.element(slot).stream == 0) {
            b.op(plain, Type::VOID, []);
        } else {
            let stream = b.u32(stream);
            b.op(numbered, Type::VOID, [stream]);
        }
        Ok(())
    }

    /// The control point phase of a hull shader that has none: each output is the input with its
    /// semantic.
    pub fn pass_control_point_through(&mut self, b: &mut Builder) -> Result<()> {
        let outputs: SmallVec<[_; 8]> = self.slots(File::Output).collect();
        for output in outputs {
            let to = self.element(output);
            let same = |&input: &_| {
                let from = self.element(input);
                from.semantic_index == to.semantic_index
                    && from.semantic.eq_ignore_ascii_case(&to.semantic)
            };
            let Some(input) = self.slots(File::Input).find(same) else { continue };
            let (rows, columns) = (to.rows, to.columns.min(self.element(input).columns));
            for row in 0..rows {
                let row = Row { vertex: None, index: Some(b.u32(row)) };
                let values = (0..columns).map(|column| self.load(b, input, row, column));
                let values: SmallVec<[Value; 4]> = values.collect::<Result<_>>()?;
                self.store(b, output, row, 0, &values)?;
            }
        }
        Ok(())
    }

    /// Waits for every control point, and then runs `body` in the first invocation alone.
    pub fn once_per_patch(
        &mut self,
        b: &mut Builder,
        body: impl FnOnce(&mut Builder),
    ) -> Result<()> {
        // In this stage the barrier itself makes outputs visible, without any memory semantics.
        let (execution, memory) = (scope(b, Scope::Workgroup), scope(b, Scope::Invocation));
        let semantics = b.u32(MemorySemantics::empty().bits());
        b.op(Op::ControlBarrier, Type::VOID, [execution, memory, semantics]);
        let (id, zero) = (self.load_system(b, SystemValue::OutputControlPointId, 0)?, b.u32(0));
        let is_first = b.test(Op::IEqual, id, zero);
        b.when(is_first, |b| body(b));
        Ok(())
    }

    /// A new entry function for a pixel shader with rasterizer-ordered views. It calls `body` within
    /// the interlock, which SPIR-V wants entered and left once, outside all control flow.
    pub fn interlocked(&mut self, b: &mut Builder, body: Function) -> Result<Function> {
        self.expect(&[ExecutionModel::Fragment], "rasterizer-ordered views")?;
        let mode = match self.runs_per_sample() {
            true => ExecutionMode::SampleInterlockOrderedEXT,
            false => ExecutionMode::PixelInterlockOrderedEXT,
        };
        self.interface.mode(b, mode, &[]);
        let entry = b.declare_function(Type::VOID, true);
        b.begin_function(entry);
        b.op(Op::BeginInvocationInterlockEXT, Type::VOID, []);
        b.inst(Op::FunctionCall, Type::VOID, &[body.into()]);
        b.op(Op::EndInvocationInterlockEXT, Type::VOID, []);
        b.op(Op::Return, Type::VOID, []);
        Ok(entry)
    }

    /// The samples of the render target, which only the pipeline knows.
    pub fn rasterizer_samples(&self, b: &mut Builder) -> Value {
        let count = self.profile.direct3d.sample_count;
        b.assume(format!("the render target has {count} samples a pixel (direct3d.sample_count)"));
        b.u32(count)
    }
}

fn control_points(count: u32) -> Result<u32> {
    ensure!(count <= MAX_CONTROL_POINTS, "a patch has at most 32 control points, not {count}");
    Ok(count)
}
