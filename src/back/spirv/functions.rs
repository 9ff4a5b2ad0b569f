//! Functions, blocks and the instructions in them.

use rspirv::spirv::{self, Decoration};

use super::{Emitter, Words};
use crate::error::error;
use crate::ir::{Block, Encoding, Flags, Function, Merge, Op, Operand, Type, Typing, Value};

const FLAG_DECORATIONS: [(Flags, Decoration); 3] = [
    (Flags::PRECISE, Decoration::NoContraction),
    (Flags::RELAXED, Decoration::RelaxedPrecision),
    (Flags::NON_UNIFORM, Decoration::NonUniform),
];

impl Emitter<'_> {
    pub(super) fn function(&mut self, function: Function) {
        let module = self.module;
        let (data, first_variable) = (&module[function], self.used_variables.len());
        let mut signature = Words::from_slice(&[self.type_id(data.result)]);
        data.parameters.iter().for_each(|&value| signature.push(self.type_id(module[value].ty)));
        let ty = self.function_type(&signature);
        let words = [signature[0], self.function_id(function), data.control, ty];
        self.code
            .begin(spirv::Op::Function)
            .words(&words)
            .end_for(Some(function.into()), data.origin);
        data.parameters.iter().for_each(|&parameter| self.instruction(parameter));
        for (index, &block) in data.blocks.iter().enumerate() {
            self.block(function, block, if index == 0 { &data.locals } else { &[] });
        }
        self.code
            .begin(spirv::Op::FunctionEnd)
            .end_for(Some(function.into()), crate::ir::Origin::NONE);
        self.functions[function.index()].1.variables = first_variable..self.used_variables.len();
    }

    fn block(&mut self, function: Function, block: Block, locals: &[Value]) {
        let module = self.module;
        let (data, id) = (&module[block], self.block_id(block));
        self.code.write(spirv::Op::Label, [id], Some(block.into()), data.origin);
        let Some((&terminator, body)) = data.insts.split_last() else {
            return self.fail(error!("{block} has no terminator").in_row(data.origin));
        };
        locals.iter().chain(&data.phis).for_each(|&value| self.instruction(value));
        for &value in body {
            self.instruction(value);
            if module[value].op == Op::FunctionCall {
                let callee = module.operands(value)[0].function();
                self.functions[function.index()].1.callees.extend(callee);
            }
        }
        let (subject, origin) = (Some(terminator.into()), module[terminator].origin);
        match &data.merge {
            Merge::None => {}
            Merge::Selection { merge, control } => {
                let words = [self.block_id(*merge), *control];
                self.code.write(spirv::Op::SelectionMerge, words, subject, origin);
            }
            Merge::Loop { merge, continue_target, control } => {
                let words = [self.block_id(*merge), self.block_id(*continue_target)];
                self.code
                    .begin(spirv::Op::LoopMerge)
                    .words(&words)
                    .words(control)
                    .end_for(subject, origin);
            }
        }
        self.instruction(terminator);
    }

    fn instruction(&mut self, value: Value) {
        let module = self.module;
        let (inst, mut operands) = (&module[value], module.operands(value));
        let info = inst.op.info();
        let opcode = match (info.encoding, inst.op, operands) {
            (Encoding::Core(op), ..) => op as u32,
            (Encoding::Glsl(_), ..) => spirv::Op::ExtInst as u32,
            (_, Op::Opaque | Op::OpaqueTerminator, [Operand::Literal(opcode), rest @ ..]) => {
                operands = rest;
                *opcode
            }
            _ => {
                return self
                    .fail(error!("SPIR-V has no form of {}", info.name).in_row(inst.origin));
            }
        };
        if info.typing == Typing::Other || info.capability.is_some() {
            self.capabilities.for_instruction(module, value);
        }
        if inst.ty != Type::VOID || matches!(inst.op, Op::FunctionCall | Op::ExtInst) {
            let id = match &mut self.values[value.index()] {
                unset @ 0 => {
                    self.last_id += 1;
                    *unset = self.last_id;
                    self.last_id
                }
                id => *id,
            };
            let ty = self.type_id(inst.ty);
            self.code.begin_with([opcode, ty, id]);
            self.decorate_flags(value, inst.flags, id);
        } else {
            self.code.begin_with([opcode]);
        }
        if let Encoding::Glsl(number) = info.encoding {
            let set = self.glsl_set();
            self.code.words(&[set, number as u32]);
        }
        // Declarations go to other sections, so they may happen in the middle of an instruction.
        for &operand in operands {
            let word = self.word(operand);
            self.code.word(word);
        }
        self.code.end_for(Some(value.into()), inst.origin);
    }

    #[inline]
    pub(super) fn decorate_flags(&mut self, value: Value, flags: Flags, id: u32) {
        if flags.intersects(Flags::PRECISE | Flags::RELAXED | Flags::NON_UNIFORM) {
            self.write_flags(value, id);
        }
    }

    #[inline(never)]
    fn write_flags(&mut self, value: Value, id: u32) {
        let inst = &self.module[value];
        for (flag, decoration) in FLAG_DECORATIONS {
            if inst.flags.contains(flag) {
                self.annotations.write(
                    spirv::Op::Decorate,
                    [id, decoration as u32],
                    Some(value.into()),
                    inst.origin,
                );
            }
        }
        if inst.flags.contains(Flags::NON_UNIFORM) {
            self.capabilities.for_decoration(Decoration::NonUniform, &[]);
        }
    }
}
