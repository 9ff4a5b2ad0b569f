//! Control flow, subroutines, and the other instructions without a result.

use rspirv::spirv::Scope;

use super::{Lifter, UNUSED};
use crate::error::{Result, bail, ensure, error};
use crate::front::common::arithmetic::is_nonzero;
use crate::front::common::calls;
use crate::front::common::flow::Flow;
use crate::front::common::memory::{Barrier, barrier, scope};
use crate::front::tgsi::names::Fence;
use crate::front::tgsi::opcode::{Kind, Opcode};
use crate::front::tgsi::syntax::{Instruction, Operand, XYZW};
use crate::ir::{Function, Op, Stage, Type, Value};

#[derive(Default)]
pub struct Control {
    flow: Flow,
    /// The number of each BGNSUB, sorted. The function of the first is `Function(1)`.
    subroutines: Vec<u32>,
    /// Whether ENDSUB, and not END, ends the function that is being lifted.
    in_subroutine: bool,
}

impl Control {
    pub fn is_reachable(&self) -> bool {
        self.flow.is_reachable()
    }

    fn callee(&self, call: &Instruction) -> Result<Function> {
        let found = call.label.and_then(|label| self.subroutines.binary_search(&label).ok());
        let missing =
            || error!("CAL needs the number of a BGNSUB as its label").in_row(call.origin);
        found.map(|at| Function::new(at + 1)).ok_or_else(missing)
    }
}

impl Lifter<'_> {
    pub(super) fn declare_subroutines(&mut self) -> Result<()> {
        if !self.usage.has_subroutines {
            return Ok(());
        }
        let mut sites = Vec::new();
        for (number, inst) in (0..).zip(&self.program.instructions) {
            if inst.opcode == Opcode::BGNSUB {
                self.b.origin = inst.origin;
                self.b.declare_function(Type::VOID, true);
                self.control.subroutines.push(number);
            } else if inst.opcode == Opcode::CAL {
                sites.push((self.control.subroutines.len() as u32, inst));
            }
        }
        let resolve = |(caller, call): (u32, &Instruction)| {
            Ok((caller, self.control.callee(call)?.0, call.origin))
        };
        let sites = sites.into_iter().map(resolve).collect::<Result<Vec<_>>>()?;
        match calls::recursive(&sites, |&(caller, callee, _)| (caller, callee)) {
            Some(&(.., origin)) => Err(error!("subroutines cannot be recursive").in_row(origin)),
            None => Ok(()),
        }
    }

    pub(super) fn control(
        &mut self,
        number: u32,
        inst: &Instruction,
        sources: &[Operand],
    ) -> Result<()> {
        use Opcode::*;
        let value = match inst.opcode {
            IF | UIF | SWITCH if self.control.is_reachable() => {
                self.selector(inst.opcode, &sources[0])?
            }
            _ => UNUSED,
        };
        let label = (inst.opcode == CASE).then(|| self.literal(&sources[0])).transpose()?;
        let (b, Control { flow, subroutines, in_subroutine }) = (&mut self.b, &mut self.control);
        match inst.opcode {
            IF | UIF => flow.begin_if(b, |_| Ok(value)),
            ELSE => flow.begin_else(b),
            ENDIF => flow.end_if(b),
            BGNLOOP => flow.begin_loop(b),
            ENDLOOP => flow.end_loop(b),
            BRK => flow.break_out(b, None),
            CONT => flow.continue_loop(b, None),
            SWITCH => flow.begin_switch(b, |_| Ok(value)),
            CASE | DEFAULT => flow.case(b, label),
            ENDSWITCH => flow.end_switch(b),
            RET | KILL => {
                flow.terminate(b, if inst.opcode == RET { Op::Return } else { Op::Kill });
                Ok(())
            }
            END | ENDSUB => {
                ensure!(
                    std::mem::take(in_subroutine) == (inst.opcode == ENDSUB),
                    "END ends the main program, and ENDSUB a subroutine"
                );
                flow.finish(b)
            }
            BGNSUB => {
                let previous =
                    number.checked_sub(1).map(|at| self.program.instructions[at as usize].opcode);
                ensure!(
                    matches!(previous, Some(END | ENDSUB)),
                    "a subroutine must follow END or ENDSUB"
                );
                b.begin_function(Function::new(
                    subroutines.partition_point(|&start| start <= number),
                ));
                *in_subroutine = true;
                Ok(())
            }
            _ if flow.is_reachable() => self.effect(inst, sources),
            _ => Ok(()),
        }
    }

    fn selector(&mut self, opcode: Opcode, source: &Operand) -> Result<Value> {
        let value = self.read_channel(source, 0, opcode.info().sources[0])?;
        Ok(match opcode {
            Opcode::IF => self.against_zero(Op::FUnordNotEqual, value),
            Opcode::UIF => is_nonzero(&mut self.b, value),
            _ => value,
        })
    }

    fn literal(&self, source: &Operand) -> Result<u32> {
        self.program
            .constant(source, 0)
            .ok_or_else(|| self.at(source, error!("expected a declared immediate")))
    }

    fn effect(&mut self, inst: &Instruction, sources: &[Operand]) -> Result<()> {
        match inst.opcode {
            Opcode::KILL_IF => self.kill_if(&sources[0])?,
            Opcode::DEMOTE => _ = self.b.op(Op::DemoteToHelperInvocation, Type::VOID, []),
            Opcode::CAL => {
                _ = self.b.inst(Op::FunctionCall, Type::VOID, &[self.control.callee(inst)?.into()])
            }
            Opcode::EMIT => self.emit([Op::EmitVertex, Op::EmitStreamVertex], &sources[0])?,
            Opcode::ENDPRIM => {
                self.emit([Op::EndPrimitive, Op::EndStreamPrimitive], &sources[0])?
            }
            Opcode::BARRIER => self.wait()?,
            Opcode::MEMBAR => self.fence(Fence::from_bits_truncate(self.literal(&sources[0])?)),
            _ => {}
        }
        Ok(())
    }

    fn kill_if(&mut self, source: &Operand) -> Result<()> {
        let values = self.read(source, XYZW, Kind::Float)?;
        let mut any = self.against_zero(Op::FOrdLessThan, values[0]);
        for channel in (1..4).filter(|&channel| !values[..channel].contains(&values[channel])) {
            let negative = self.against_zero(Op::FOrdLessThan, values[channel]);
            any = self.b.apply(Op::LogicalOr, [any, negative]);
        }
        self.control.flow.begin_if(&mut self.b, |_| Ok(any))?;
        self.control.flow.terminate(&mut self.b, Op::Kill);
        self.control.flow.end_if(&mut self.b)
    }

    /// SPIR-V has one operation for a shader with one stream, and another for one with several.
    fn emit(&mut self, [single, several]: [Op; 2], source: &Operand) -> Result<()> {
        let stream = self.literal(source)?;
        ensure!(stream < 4, "there are four streams, and no stream {stream}");
        if stream == 0 && !self.usage.has_streams {
            self.b.op(single, Type::VOID, []);
        } else {
            let stream = self.b.u32(stream);
            self.b.op(several, Type::VOID, [stream]);
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        match self.program.stage {
            Stage::Compute => {
                barrier(&mut self.b, Barrier { waits: true, shared: true, resources: None })
            }
            // There it orders the outputs by itself, and Vulkan allows no memory scope of a workgroup.
            Stage::Hull => {
                let [execution, memory] =
                    [Scope::Workgroup, Scope::Invocation].map(|which| scope(&mut self.b, which));
                let relaxed = self.b.u32(0);
                self.b.op(Op::ControlBarrier, Type::VOID, [execution, memory, relaxed]);
            }
            _ => bail!("BARRIER cannot stand in this stage"),
        }
        Ok(())
    }

    fn fence(&mut self, fence: Fence) {
        let compute = self.program.stage == Stage::Compute;
        let reach =
            if compute && fence.contains(Fence::GROUP) { Scope::Workgroup } else { Scope::Device };
        let resources =
            fence.intersects(Fence::BUFFERS | Fence::COUNTERS | Fence::IMAGES).then_some(reach);
        barrier(
            &mut self.b,
            Barrier { waits: false, shared: compute && fence.contains(Fence::SHARED), resources },
        );
    }
}
