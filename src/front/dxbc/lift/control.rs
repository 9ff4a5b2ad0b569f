//! Control flow within a function.

use rspirv::spirv::Scope;

use super::Lifter;
use crate::error::{Result, ensure};
use crate::front::common::memory::{Barrier, barrier};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::File;
use crate::front::dxbc::program::Instruction;
use crate::ir::{Op, Stage, Type, Value};

impl Lifter<'_> {
    /// An instruction that opens, divides or closes a construct, whether or not it can be reached.
    pub(super) fn nest(&mut self, it: &Instruction) -> Result<()> {
        let tested = match it.opcode {
            _ if !self.flow.is_reachable() => super::UNSET,
            Opcode::If => self.condition(it)?,
            Opcode::Switch => self.scalar(&it.operands[0], Type::U32)?,
            _ => super::UNSET,
        };
        let (b, flow) = (&mut self.b, &mut self.flow);
        match it.opcode {
            Opcode::If => flow.begin_if(b, |_| Ok(tested)),
            Opcode::Else => flow.begin_else(b),
            Opcode::EndIf => flow.end_if(b),
            Opcode::Loop => flow.begin_loop(b),
            Opcode::EndLoop => flow.end_loop(b),
            Opcode::Switch => flow.begin_switch(b, |_| Ok(tested)),
            Opcode::Case => {
                ensure!(it.operands[0].file == File::Immediate32, "a case is an immediate");
                flow.case(b, Some(it.operands[0].words[0]))
            }
            Opcode::Default => flow.case(b, None),
            _ => flow.end_switch(b),
        }
    }

    /// Breaks, continues, returns or discards.
    pub(super) fn leave(&mut self, it: &Instruction) -> Result<()> {
        let condition = it.opcode.is_conditional().then(|| self.condition(it)).transpose()?;
        match it.opcode {
            Opcode::Break | Opcode::BreakC => self.flow.break_out(&mut self.b, condition),
            Opcode::Continue | Opcode::ContinueC => self.flow.continue_loop(&mut self.b, condition),
            // A discarded pixel goes on as a helper, so that its neighbours' derivatives still work.
            Opcode::Discard => self.only_if(condition, |lifter| {
                lifter.b.op(Op::DemoteToHelperInvocation, Type::VOID, []);
                lifter.expect_stage(Stage::Pixel, it)
            }),
            _ => self.only_if(condition, |lifter| {
                lifter.flow.terminate(&mut lifter.b, Op::Return);
                Ok(())
            }),
        }
    }

    /// Lifts `body` under a condition, if there is one.
    pub(super) fn only_if(
        &mut self,
        condition: Option<Value>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some(condition) = condition else { return body(self) };
        self.flow.begin_if(&mut self.b, |_| Ok(condition))?;
        body(self)?;
        self.flow.end_if(&mut self.b)
    }

    /// Lifts `body` once for each of the distinct `values` of `selector`. Another value does nothing.
    pub(super) fn dispatch(
        &mut self,
        selector: Value,
        values: impl IntoIterator<Item = u32>,
        mut body: impl FnMut(&mut Self, u32) -> Result<()>,
    ) -> Result<()> {
        self.flow.begin_switch(&mut self.b, |_| Ok(selector))?;
        for value in values {
            self.flow.case(&mut self.b, Some(value))?;
            body(self, value)?;
            self.flow.break_out(&mut self.b, None)?;
        }
        self.flow.end_switch(&mut self.b)
    }

    pub(super) fn sync(&mut self, it: &Instruction) -> Result<()> {
        let (waits, shared) = (it.flag(11), it.flag(12));
        let has_group = self.program.stage == Stage::Compute;
        ensure!(has_group || !waits && !shared, "only a compute shader has a thread group to sync");
        let resources = match (it.flag(14), it.flag(13)) {
            (false, false) => None,
            (false, true) if has_group => Some(Scope::Workgroup),
            _ => Some(Scope::Device),
        };
        barrier(&mut self.b, Barrier { waits, shared, resources });
        Ok(())
    }
}
