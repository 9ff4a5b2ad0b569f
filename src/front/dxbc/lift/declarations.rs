//! Declarations: each goes to the part of the lifter that it concerns.

use rspirv::spirv::ExecutionMode;
use smallvec::SmallVec;

use super::Lifter;
use crate::error::{Result, bail, ensure};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::program::{IMMEDIATE_CONSTANT_BUFFER, Instruction};
use crate::ir::Stage;

/// What is declared once for the whole shader.
#[derive(Default)]
pub struct Settings {
    /// Without this flag, all arithmetic is precise.
    pub may_refactor: bool,
    /// The modes so far, each with the field of its opcode token.
    modes: SmallVec<[(Opcode, u32); 6]>,
}

impl Lifter<'_> {
    pub(super) fn declaration(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::*;
        let words = it.literals();
        match it.opcode {
            DclResource
            | DclResourceRaw
            | DclResourceStructured
            | DclUavTyped
            | DclUavRaw
            | DclUavStructured
            | DclSampler
            | DclConstantBuffer => self.declare_descriptor(it),
            DclInput | DclInputSgv | DclInputSiv | DclInputPs | DclInputPsSgv | DclInputPsSiv
            | DclOutput | DclOutputSgv | DclOutputSiv => self.declare_varying(it),
            DclIndexRange => self.declare_index_range(&it.operands[0], words[0]),
            DclStream => {
                self.select_stream(&it.operands[0]).map(|stream| self.varyings.stream = stream)
            }
            DclTemps => self.declare_temporaries(words[0]),
            DclIndexableTemp => self.declare_array(words[0], words[1], words[2]),
            CustomData if it.token >> 11 == IMMEDIATE_CONSTANT_BUFFER => {
                self.declare_constants(words)
            }
            DclTgsmRaw | DclTgsmStructured => {
                self.expect_stage(Stage::Compute, it)?;
                let stride =
                    (it.opcode == DclTgsmStructured).then(|| stride(words[0])).transpose()?;
                self.declare_shared(
                    it.operands[0].words[0],
                    stride,
                    words[usize::from(stride.is_some())],
                )
            }
            DclFunctionTable => self.linkage.declare_table(words),
            DclInterface => self.linkage.declare_interface(words),
            DclForkInstances | DclJoinInstances => self.declare_phase_instances(words[0]),
            DclGlobalFlags => {
                self.settings.may_refactor = it.flag(11);
                if it.flag(13) && self.program.stage == Stage::Pixel {
                    self.io.interface.mode(&self.b, ExecutionMode::EarlyFragmentTests, &[]);
                }
                Ok(())
            }
            // A hint: the compiler clamps the factors itself.
            DclMaxTessFactor => Ok(()),
            CustomData | HsDecls | DclFunctionBody => Ok(()),
            _ => self.declare_mode(it),
        }
    }

    fn declare_mode(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::*;
        let field = it.field(11, 6);
        match self.settings.modes.iter().find(|mode| mode.0 == it.opcode) {
            Some(mode) if mode.1 != field => {
                bail!("an earlier {} says otherwise", it.opcode.name())
            }
            Some(_) => {}
            None => self.settings.modes.push((it.opcode, field)),
        }
        let (b, io) = (&self.b, &mut self.io);
        match it.opcode {
            DclInputPrimitive => io.set_input_primitive(b, field),
            DclOutputTopology => io.set_output_topology(b, field),
            DclMaxOut => io.set_max_output_vertices(b, it.literals()[0]),
            DclGsInstances => io.set_geometry_instances(b, it.literals()[0]),
            DclInputControlPoints => io.set_input_control_points(field),
            DclOutputControlPoints => io.set_output_control_points(b, field),
            DclDomain => io.set_domain(b, field),
            DclPartitioning => io.set_partitioning(b, field),
            DclTessellatorOutput => io.set_tessellator_output(b, field),
            _ => {
                let size = &it.literals()[..3];
                ensure!(
                    size.iter().all(|n| (1..=1024).contains(n)),
                    "a thread group cannot be {size:?}"
                );
                io.interface.mode(b, ExecutionMode::LocalSize, size);
                self.expect_stage(Stage::Compute, it)
            }
        }
    }

    /// Checks that the stage has the declarations that it cannot do without.
    pub(super) fn check_modes(&mut self) -> Result<()> {
        use Opcode::*;
        let required: &[Opcode] = match self.program.stage {
            Stage::Compute => &[DclThreadGroup],
            Stage::Geometry => &[DclInputPrimitive, DclMaxOut],
            Stage::Hull => &[DclInputControlPoints, DclOutputControlPoints, DclDomain],
            Stage::Domain => &[DclDomain],
            _ => &[],
        };
        let lacks = |opcode| self.settings.modes.iter().all(|mode| mode.0 != opcode);
        if let Some(missing) = required.iter().find(|&&opcode| lacks(opcode)) {
            bail!("the shader lacks {}, which its stage needs", missing.name());
        }
        // A geometry shader without a stream has no topology, but SPIR-V wants one.
        if self.program.stage == Stage::Geometry && lacks(DclOutputTopology) {
            self.io.interface.mode(&self.b, ExecutionMode::OutputPoints, &[]);
        }
        Ok(())
    }
}

pub fn stride(bytes: u32) -> Result<u32> {
    ensure!(bytes != 0 && bytes.is_multiple_of(4), "a stride of {bytes} bytes is not whole words");
    Ok(bytes)
}
