//! Mesh and amplification shaders.

use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel, StorageClass};

use super::super::llvm::Node;
use super::super::opcode::Opcode;
use super::super::program::word;
use super::memory::Pointer;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::memory::{Barrier, barrier};
use crate::ir::{Block, Op, Origin, Type, Value};

/// Of vertices, and of primitives.
const MAX_OUTPUTS: u32 = 256;
const PAYLOAD: StorageClass = StorageClass::TaskPayloadWorkgroupEXT;

/// A `DispatchMesh`.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The three group counts and the payload.
    operands: [Value; 4],
    block: Block,
    origin: Origin,
}

impl Lifter<'_, '_> {
    pub(super) fn mesh_modes(&mut self, state: Node) -> Result<()> {
        let (vertices, primitives) = (word(state, 1)?, word(state, 2)?);
        let few = vertices.max(primitives) <= MAX_OUTPUTS;
        ensure!(few, "a mesh shader has at most {MAX_OUTPUTS} vertices and as many primitives");
        let (topology, corners) = match word(state, 3)? {
            1 => (ExecutionMode::OutputLinesEXT, 2),
            2 => (ExecutionMode::OutputTrianglesEXT, 3),
            code => bail!("a mesh shader cannot output topology {code}"),
        };
        self.stage.primitive_vertices = corners;
        (self.io.output_vertices, self.io.output_primitives) = (vertices, primitives.max(1));
        let interface = &mut self.io.interface;
        interface.mode(&self.b, topology, &[]);
        interface.mode(&self.b, ExecutionMode::OutputVertices, &[vertices.max(1)]);
        interface.mode(&self.b, ExecutionMode::OutputPrimitivesEXT, &[primitives.max(1)]);
        Ok(())
    }

    pub(super) fn mesh(&mut self, opcode: Opcode) -> Result<Lifted> {
        if opcode == Opcode::DispatchMesh {
            return self.dispatch_mesh();
        }
        self.expect_stage(&[ExecutionModel::MeshEXT])?;
        match opcode {
            Opcode::SetMeshOutputCounts => {
                let counts = self.several::<2>(0, Type::U32)?;
                self.b.op(Op::SetMeshOutputsEXT, Type::VOID, counts);
            }
            Opcode::EmitIndices => self.emit_indices()?,
            _ => {
                let ty = self.variable_type(self.source.types.pointee(self.overload_id())?.0)?;
                return Ok(Lifted::Pointer(Pointer::whole(self.carrier(PAYLOAD, ty)?)));
            }
        }
        Ok(Lifted::Nothing)
    }

    fn emit_indices(&mut self) -> Result<()> {
        let [primitive, corners @ ..] = self.several::<4>(0, Type::U32)?;
        let corners = self.b.vector(&corners[..self.stage.primitive_vertices]);
        let built_in = match self.stage.primitive_vertices {
            2 => BuiltIn::PrimitiveLineIndicesEXT,
            _ => BuiltIn::PrimitiveTriangleIndicesEXT,
        };
        let ty = self.b.ty(corners);
        let ty = self.b.array_type(ty, self.io.output_primitives);
        let all =
            self.io.interface.built_in(&mut self.b, StorageClass::Output, built_in, ty, "indices");
        let pointer = self.b.chain(all, &[primitive]);
        self.b.store(pointer, corners);
        Ok(())
    }

    /// SPIR-V's launch ends the shader and DXIL's does not, so it waits for the return.
    fn dispatch_mesh(&mut self) -> Result<Lifted> {
        self.expect_stage(&[ExecutionModel::TaskEXT])?;
        let once = self.frame.is_entry && self.stage.launch.is_none();
        ensure!(once, "it must be called once, by the entry point itself");
        let (counts, payload) =
            (self.several::<3>(0, Type::U32)?, self.pointer(self.argument(3)?)?.value);
        let (class, ty) = self.b.pointee(payload);
        let mut variable = payload;
        if class != PAYLOAD {
            if class == StorageClass::Workgroup {
                let waits = Barrier { waits: true, shared: true, resources: None };
                barrier(&mut self.b, waits);
            }
            let value = self.b.load(payload);
            variable = self.carrier(PAYLOAD, ty)?;
            self.b.store(variable, value);
        }
        ensure!(self.b[variable].op == Op::Variable, "its payload is a part of another payload");
        let ([x, y, z], block) = (counts, self.frame.block);
        self.stage.launch =
            Some(Launch { operands: [x, y, z, variable], block, origin: self.b.origin });
        Ok(Lifted::Nothing)
    }

    /// The operands of the launch that takes the place of a return, if there must be one.
    pub(super) fn mesh_launch(&mut self) -> Result<Option<[Value; 4]>> {
        if self.io.model() != ExecutionModel::TaskEXT || !self.frame.is_entry {
            return Ok(None);
        }
        let launch = self.stage.launch.filter(|it| self.cfg.dominates(it.block, self.frame.block));
        let Some(launch) = launch else { bail!("it may be reached without DispatchMesh") };
        self.b.origin = launch.origin;
        Ok(Some(launch.operands))
    }
}
