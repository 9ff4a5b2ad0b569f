//! The instructions of a block.

use rspirv::spirv::{self, ImageOperands, MemoryAccess};

use super::{Entity, Lifter, typing};
use crate::error::{Error, Result, bail, ensure, error};
use crate::front::spirv::binary::Parts;
use crate::front::spirv::{grammar, image_operands};
use crate::ir::{Effect, Flags, ImageArgs, ImageForm, Lookup, Op, Operand, Printer, Type, Value};

impl<'a> Lifter<'a, '_> {
    #[inline]
    pub(super) fn code(&mut self, parts: Parts<'a>) -> Result<()> {
        use spirv::Op::*;
        match parts.syntax.opcode {
            Label => self.label(parts),
            FunctionParameter => self.parameter(parts),
            FunctionEnd => self.end_function(),
            SelectionMerge | LoopMerge => self.merge(parts),
            Phi => self.phi(parts),
            Undef => self.undef(parts),
            Variable => self.open_block().and_then(|_| self.variable(parts, self.entry_block())),
            _ => self.statement(parts),
        }
    }

    #[inline]
    fn statement(&mut self, parts: Parts) -> Result<()> {
        let home = self.open_block()?;
        let value = self.operation(parts)?;
        let op = self.b[value].op;
        match op.effect() {
            Effect::Declares => bail!("stands inside a function"),
            Effect::Terminates => self.terminate(value)?,
            _ if op == Op::FunctionCall => self.calls.push((self.b.function, value)),
            _ if op == Op::Opaque => {
                let opcode = parts.syntax.opcode;
                let declares = opcode.is_type() || opcode.is_annotation() || opcode.is_debug();
                let misplaced = declares || opcode.is_constant() || opcode == spirv::Op::Function;
                ensure!(!misplaced, "stands inside a function");
            }
            _ if self.is_volatile(value) => self.b[value].flags |= Flags::PINNED,
            _ => {}
        }
        self.b.keep(value);
        if parts.syntax.has_result {
            self.define(parts.result, Entity::Value { value, home })?;
        }
        Ok(())
    }

    /// The value of an instruction, checked but not yet placed.
    #[inline]
    pub(super) fn operation(&mut self, parts: Parts) -> Result<Value> {
        let ty = if parts.syntax.has_type { self.ty(parts.ty)? } else { Type::VOID };
        let Some(op) = self.read_operation(parts)? else { return self.opaque(parts, ty) };
        ensure!(op.accepts(&self.operands), "has an operand of the wrong kind");
        let value = self.b.declare(op, ty, &self.operands);
        let checked = match op {
            Op::SpecConstantOp => self.check_specialised(value),
            _ => self.check(value),
        };
        if let Err(fault) = checked {
            // Arithmetic on cooperative matrices, say, is not the IR's operation of that name.
            let foreign = |ty| self.shape(ty).foreign;
            let passes = foreign(ty) || self.b.args(value).any(|arg| foreign(self.b[arg].ty));
            let glsl = parts.syntax.op != Some(op);
            if !passes || glsl || matches!(op, Op::Variable) || op.effect() == Effect::Terminates {
                return Err(fault);
            }
            self.operands.insert(0, Operand::Literal(parts.syntax.opcode as u32));
            self.b.rewrite(value, Op::Opaque, &self.operands);
        }
        Ok(value)
    }

    /// Reads the operands, and returns the IR's operation if there is one.
    #[inline]
    fn read_operation(&mut self, parts: Parts) -> Result<Option<Op>> {
        let mut case_words = 1;
        match (parts.syntax.op, parts.operands) {
            (Some(Op::ExtInst), [set, number, ids @ ..]) if self.ids.get(*set) == Entity::Glsl => {
                self.operands.clear();
                for &id in ids {
                    let operand = self.operand(id)?;
                    self.operands.push(operand);
                }
                ensure!(grammar::glsl_op(*number).is_some(), "{number} of GLSL.std.450 is unknown");
                return Ok(grammar::glsl_op(*number));
            }
            (Some(Op::Switch), &[selector, ..]) => {
                if let Entity::Value { value, .. } = self.ids.get(selector) {
                    case_words += usize::from(self.b[value].ty.bits() == 64);
                }
            }
            (Some(Op::Constant | Op::SpecConstant), _) => {
                return self.read_operands(parts, 1).map(|()| None);
            }
            _ => {}
        }
        self.read_operands(parts, case_words)?;
        Ok(parts.syntax.op)
    }

    fn opaque(&mut self, parts: Parts, ty: Type) -> Result<Value> {
        ensure!(parts.syntax.has_result == (ty != Type::VOID), "is not supported");
        let branches = self.operands.iter().any(|operand| operand.block().is_some());
        ensure!(!branches, "has a block for an operand");
        self.operands.insert(0, Operand::Literal(parts.syntax.opcode as u32));
        Ok(self.b.declare(Op::Opaque, ty, &self.operands))
    }

    #[inline]
    fn check(&self, value: Value) -> Result<()> {
        if let Some(form) = ImageForm::of(self.b[value].op) {
            let Some(image) = self.b.types.as_image(self.b[self.b.arg(value, 0)].ty) else {
                bail!("needs an image");
            };
            let mask = ImageArgs::of(&self.b, value).mask;
            image_operands::check(form, image, mask, &self.b.capabilities)?;
        }
        if typing::fits(&self.b, value) { Ok(()) } else { Err(self.mistyped(value)) }
    }

    #[cold]
    fn mistyped(&self, value: Value) -> Error {
        const SHOWN: usize = 8;
        let lookup = Lookup::default();
        let printer = Printer::new(&self.b, &lookup);
        let types =
            self.b.args(value).take(SHOWN).map(|arg| printer.ty(self.b[arg].ty).to_string());
        let types = types.collect::<Vec<_>>().join(", ");
        match self.b[value].ty {
            Type::VOID => error!("cannot take ({types})"),
            result => error!("cannot make {} of ({types})", printer.ty(result)),
        }
    }

    /// Checks an `OpSpecConstantOp` as the operation that it names.
    fn check_specialised(&mut self, value: Value) -> Result<()> {
        let op = grammar::syntax(self.b.literal(value, 0)).and_then(|syntax| syntax.op);
        let usable = |op: &Op| op.effect() == Effect::Pure && op.accepts(&self.operands[1..]);
        let Some(op) = op.filter(usable) else { bail!("names no operation on constants") };
        self.b.rewrite(value, op, &self.operands[1..]);
        let outcome = self.check(value);
        self.b.rewrite(value, Op::SpecConstantOp, &self.operands);
        outcome
    }

    #[inline]
    fn is_volatile(&self, value: Value) -> bool {
        let mask =
            |index| self.b.operands(value).get(index).and_then(|mask: &Operand| mask.literal());
        let (mask, bit) = match self.b[value].op {
            Op::Load => (mask(1), MemoryAccess::VOLATILE.bits()),
            Op::Store | Op::CopyMemory => (mask(2), MemoryAccess::VOLATILE.bits()),
            Op::ImageRead | Op::ImageSparseRead => (mask(2), ImageOperands::VOLATILE_TEXEL.bits()),
            _ => return false,
        };
        mask.is_some_and(|mask| mask & bit != 0)
    }
}
