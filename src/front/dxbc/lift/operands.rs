//! Reads sources and writes destinations, with their swizzles, masks and modifiers.

use super::{Lanes, Lifter, UNSET};
use crate::error::{Result, bail};
use crate::front::common::arithmetic::{is_nonzero, offset_index, saturate};
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Op, Type, Value};

/// In place of a type: bits that are only moved, in whichever 32-bit type they have already.
pub const ANY: Type = Type::VOID;

impl Lifter<'_> {
    /// The lanes of a source that `mask` needs, as `ty`. Each component is read once.
    #[inline(never)]
    pub(super) fn source(&mut self, operand: &Operand, mask: u8, ty: Type) -> Result<Lanes> {
        let mut values = [UNSET; 4];
        self.read_source(operand, mask, ty, &mut values).map(|()| values)
    }

    /// As [`source`](Self::source), without the copies that returning lanes in a result takes.
    #[inline(always)]
    pub(super) fn read_source(
        &mut self,
        operand: &Operand,
        mask: u8,
        ty: Type,
        out: &mut Lanes,
    ) -> Result<()> {
        let needed = operand.components(mask);
        self.read_components(operand, needed, ty, out)?;
        if operand.has_modifier() {
            self.modify(operand, needed, out);
        }
        operand.swizzle(out);
        Ok(())
    }

    #[inline(never)]
    fn modify(&mut self, operand: &Operand, needed: u8, values: &mut Lanes) {
        lanes(needed).for_each(|at| values[at] = self.modified(operand, values[at]));
    }

    /// The first `count` lanes of a source.
    pub(super) fn leading(&mut self, operand: &Operand, count: usize, ty: Type) -> Result<Lanes> {
        self.source(operand, (1 << count) - 1, ty)
    }

    #[inline(never)]
    pub(super) fn scalar(&mut self, operand: &Operand, ty: Type) -> Result<Value> {
        let mut values = [UNSET; 4];
        self.read_source(operand, 1, ty, &mut values).map(|()| values[0])
    }

    pub(super) fn modified(&mut self, operand: &Operand, mut value: Value) -> Value {
        let is_float = self.b.ty(value).is_float();
        let flags = std::mem::take(&mut self.b.flags);
        if operand.is_absolute() {
            value = self.b.apply(if is_float { Op::FAbs } else { Op::SAbs }, [value]);
        }
        if operand.negates() {
            value = self.b.apply(if is_float { Op::FNegate } else { Op::SNegate }, [value]);
        }
        self.b.flags = flags;
        value
    }

    /// The components in `needed` of an operand's register, before its swizzle and modifiers.
    pub(super) fn components(&mut self, operand: &Operand, needed: u8, ty: Type) -> Result<Lanes> {
        let mut values = [UNSET; 4];
        self.read_components(operand, needed, ty, &mut values).map(|()| values)
    }

    #[inline(always)]
    fn read_components(
        &mut self,
        operand: &Operand,
        needed: u8,
        ty: Type,
        values: &mut Lanes,
    ) -> Result<()> {
        match operand.file {
            _ if needed == 0 => {}
            File::Temp => self.read_temporary(operand, needed, ty, values)?,
            File::Immediate32 | File::Immediate64 => {
                let bits = if ty == ANY { Type::U32 } else { ty };
                // Most immediates repeat one number.
                let mut last = (0, UNSET);
                for component in lanes(needed & 0xf).map(|component| component & 3) {
                    let word = operand.words[component];
                    if last.0 != word || last.1 == UNSET {
                        last = (word, self.b.constant(bits, word.into()));
                    }
                    values[component] = last.1;
                }
            }
            _ => self.read_memory(operand, needed, ty, values)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn read_memory(
        &mut self,
        operand: &Operand,
        needed: u8,
        ty: Type,
        values: &mut Lanes,
    ) -> Result<()> {
        *values = match operand.file {
            File::ConstantBuffer => {
                let row = self.constant_row(operand)?;
                self.split(row, needed)
            }
            File::IndexableTemp | File::ImmediateConstantBuffer => {
                self.read_array(operand, needed)?
            }
            File::This => self.read_this(operand, needed)?,
            _ => self.read_varying(operand, needed)?,
        };
        for component in lanes(if ty == ANY { 0 } else { needed }) {
            values[component] = self.b.bitcast(values[component], ty);
        }
        Ok(())
    }

    /// The components in `needed` of a vector, and zero for those that it lacks. A scalar serves all.
    pub(super) fn split(&mut self, vector: Value, needed: u8) -> Lanes {
        let (ty, mut values) = (self.b.ty(vector), [UNSET; 4]);
        for component in lanes(needed) {
            values[component] = match ty.is_scalar() || component < ty.components() {
                true => self.b.extract(vector, component as u32),
                false => self.b.constant(ty.component(), 0),
            };
        }
        values
    }

    /// Index `axis` of an operand, less `first`.
    pub(super) fn index_from(
        &mut self,
        operand: &Operand,
        axis: usize,
        first: u32,
    ) -> Result<Value> {
        let register = self.program.relative(operand, axis);
        let register = register.map(|register| self.scalar(register, Type::U32)).transpose()?;
        Ok(offset_index(&mut self.b, register, operand.words[axis].wrapping_sub(first)))
    }

    pub(super) fn index(&mut self, operand: &Operand, axis: usize) -> Result<Value> {
        self.index_from(operand, axis, 0)
    }

    /// Whether the first operand passes the instruction's test.
    pub(super) fn condition(&mut self, it: &Instruction) -> Result<Value> {
        let bits = self.scalar(&it.operands[0], Type::U32)?;
        if it.tests_nonzero() {
            return Ok(is_nonzero(&mut self.b, bits));
        }
        let zero = self.b.u32(0);
        Ok(self.b.test(Op::IEqual, bits, zero))
    }

    /// Writes destination `index` of an instruction, saturated if it says so.
    #[inline(always)]
    pub(super) fn result(
        &mut self,
        it: &Instruction,
        index: usize,
        mut values: Lanes,
    ) -> Result<()> {
        let operand = &it.operands[index];
        if it.saturates() {
            self.saturate(operand.mask, &mut values);
        }
        self.write(operand, values)
    }

    #[inline(never)]
    fn saturate(&mut self, mask: u8, values: &mut Lanes) {
        for lane in lanes(mask) {
            if self.b.ty(values[lane]) == Type::F32 {
                values[lane] = saturate(&mut self.b, values[lane]);
            }
        }
    }

    /// Writes the first destination from the components of `vector` that `resource` swizzles.
    pub(super) fn swizzled_result(
        &mut self,
        it: &Instruction,
        resource: &Operand,
        vector: Value,
    ) -> Result<()> {
        let values = self.split(vector, resource.components(it.operands[0].mask));
        self.result(it, 0, swizzled(resource, values))
    }

    #[inline(always)]
    pub(super) fn write(&mut self, operand: &Operand, values: Lanes) -> Result<()> {
        match operand.file {
            File::Temp => self.write_temporary(operand, values),
            _ => self.write_memory(operand, values),
        }
    }

    #[inline(never)]
    fn write_memory(&mut self, operand: &Operand, values: Lanes) -> Result<()> {
        match operand.file {
            File::Null => Ok(()),
            File::IndexableTemp => self.write_array(operand, values),
            File::Output => self.write_output(operand, values),
            File::Depth
            | File::DepthGreaterEqual
            | File::DepthLessEqual
            | File::OutputCoverage
            | File::StencilRef => self.write_system_value(operand, values),
            file => bail!("{} cannot be written", file.name()),
        }
    }
}

pub fn swizzled(operand: &Operand, mut components: Lanes) -> Lanes {
    operand.swizzle(&mut components);
    components
}
