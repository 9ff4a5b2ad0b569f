//! Dot products and moves of whole vectors, which need not be taken apart and put together again.

use super::Lifter;
use crate::error::Result;
use crate::front::d3d::io::Row;
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Op, Type, Value};

impl Lifter<'_> {
    /// The leading lanes of a source as a vector of type `ty`.
    fn vector(&mut self, operand: &Operand, ty: Type) -> Result<Value> {
        let count = ty.components();
        match operand.file {
            _ if operand.has_modifier() || !operand.is_unswizzled(count) => {}
            File::ConstantBuffer if ty == Type::F32.vector(4) => return self.constant_row(operand),
            File::Input | File::InputControlPoint
                if let Some((slot, own)) = self.whole_element(operand, count)?
                    && own == ty =>
            {
                let row = self.row_of(operand)?;
                return self.io.load_row(&mut self.b, slot, row);
            }
            _ => {}
        }
        let lanes = self.leading(operand, count, ty.component())?;
        Ok(self.b.vector(&lanes[..count]))
    }

    #[inline(never)]
    pub(super) fn dot(&mut self, it: &Instruction) -> Result<()> {
        let ty = Type::F32.vector(2 + it.opcode as usize - Opcode::Dp2 as usize);
        let vectors = [self.vector(&it.operands[1], ty)?, self.vector(&it.operands[2], ty)?];
        self.set_precision(it, 0xf);
        let product = self.b.op(Op::Dot, Type::F32, vectors);
        self.result(it, 0, [product; 4])
    }

    /// Lifts a `mov` to an output register if it fills one element as it is. Returns whether it did.
    #[inline(never)]
    pub(super) fn move_to_output(&mut self, it: &Instruction) -> Result<bool> {
        let [output, source] = it.operands else { return Ok(false) };
        let count = output.mask.count_ones() as usize;
        if it.saturates()
            || source.has_modifier()
            || output.dimensions != 1
            || output.mask.trailing_ones() != count as u32
        {
            return Ok(false);
        }
        let Some((slot, ty)) = self.whole_element(output, count)? else { return Ok(false) };
        let value = self.vector(source, ty)?;
        self.io.store_row(&mut self.b, slot, Row::default(), value).map(|()| true)
    }
}
