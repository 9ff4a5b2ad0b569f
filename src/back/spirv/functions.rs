//! Functions, blocks and the instructions in them.

use rspirv::spirv::{self, Decoration};

use super::{Emitter, References, Words};
use crate::error::error;
use crate::ir::{Block, Encoding, Flags, Function, Merge, Op, Operand, Origin, Type, Value};

const FLAG_DECORATIONS: [(Flags, Decoration); 3] = [
    (Flags::PRECISE, Decoration::NoContraction),
    (Flags::RELAXED, Decoration::RelaxedPrecision),
    (Flags::NON_UNIFORM, Decoration::NonUniform),
];

impl Emitter<'_> {
    pub(super) fn function(&mut self, function: Function) {
        let module = self.module;
        let data = &module[function];
        let (variables, callees) = (self.used_variables.len(), self.used_functions.len());
        let mut signature = Words::new();
        signature.push(self.type_id(data.result));
        data.parameters.iter().for_each(|&value| signature.push(self.type_id(module[value].ty)));
        let ty = self.function_type(&signature);
        let words = [signature[0], self.function_id(function), data.control, ty];
        self.code.write(spirv::Op::Function, words, Some(function.into()), data.origin);
        self.instructions(&data.parameters);
        for (index, &block) in data.blocks.iter().enumerate() {
            self.block(block, if index == 0 { &data.locals } else { &[] });
        }
        self.code.write(spirv::Op::FunctionEnd, [], Some(function.into()), Origin::NONE);
        self.functions[function.index()].1 = References {
            variables: variables..self.used_variables.len(),
            callees: callees..self.used_functions.len(),
        };
    }

    fn block(&mut self, block: Block, locals: &[Value]) {
        let module = self.module;
        let (data, id) = (&module[block], self.block_id(block));
        self.code.write(spirv::Op::Label, [id], Some(block.into()), data.origin);
        let Some((&terminator, body)) = data.insts.split_last() else {
            return self.fail(error!("{block} has no terminator").in_row(data.origin));
        };
        self.instructions(locals);
        self.instructions(&data.phis);
        self.instructions(body);
        let (subject, origin) = (Some(terminator.into()), module[terminator].origin);
        match &data.merge {
            Merge::None => {}
            Merge::Selection { merge, control } => {
                let words = [self.block_id(*merge), *control];
                self.code.write(spirv::Op::SelectionMerge, words, subject, origin);
            }
            Merge::Loop { merge, continue_target, control } => {
                let words = [self.block_id(*merge), self.block_id(*continue_target)];
                let section = self.code.begin(spirv::Op::LoopMerge);
                section.words(&words).each(control).end_for(subject, origin);
            }
        }
        self.instructions(&[terminator]);
    }

    #[inline(always)]
    fn instructions(&mut self, values: &[Value]) {
        if !values.is_empty() {
            self.write_all(values);
        }
    }

    #[inline(never)]
    fn write_all(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.instruction(value));
    }

    #[inline(always)]
    fn instruction(&mut self, value: Value) {
        let module = self.module;
        let (inst, mut operands) = (&module[value], module.operands(value));
        let (encoding, mut short) = (inst.op.info().encoding, inst.short_operands());
        let opcode = match (encoding, inst.op, operands) {
            (Encoding::Core(op), ..) => op as u32,
            (Encoding::Glsl(_), ..) => spirv::Op::ExtInst as u32,
            (_, Op::Opaque | Op::OpaqueTerminator, [Operand::Literal(opcode), rest @ ..]) => {
                (operands, short) = (rest, None);
                *opcode
            }
            _ => return self.refuse(value),
        };
        self.capabilities.for_instruction(module, value, inst.op);
        let gives = inst.ty != Type::VOID || matches!(inst.op, Op::FunctionCall | Op::ExtInst);
        let (id, ty) = if gives { (self.result_id(value), self.type_id(inst.ty)) } else { (0, 0) };
        let set = if let Encoding::Glsl(_) = encoding { self.glsl_set() } else { 0 };
        let ([x, y, z], inline) = match short {
            Some(&[x, y, z]) => ([self.word(x), self.word(y), self.word(z)], operands.len()),
            None => ([0; 3], 0),
        };
        let (code, all) = (&mut self.code, operands.len());
        match encoding {
            _ if !gives => code.open([opcode, x, y, z], 1 + inline, 1 + all),
            Encoding::Glsl(number) => {
                code.open([opcode, ty, id, set, number as u32, x, y, z], 5 + inline, 5 + all)
            }
            _ => code.open([opcode, ty, id, x, y, z], 3 + inline, 3 + all),
        }
        if short.is_none() {
            self.long_operands(operands);
        }
        self.code.link(Some(value.into()), inst.origin);
        if gives {
            self.decorate_flags(value, inst.flags, id);
        }
    }

    #[inline(always)]
    fn result_id(&mut self, value: Value) -> u32 {
        let id = &mut self.values[value.index()];
        if *id == 0 {
            self.last_id += 1;
            *id = self.last_id;
        }
        *id
    }

    /// Declarations go to other sections, so they may happen in the middle of an instruction.
    #[inline(never)]
    fn long_operands(&mut self, operands: &[Operand]) {
        for &operand in operands {
            let word = self.word(operand);
            self.code.word(word);
        }
    }

    #[cold]
    fn refuse(&mut self, value: Value) {
        let inst = &self.module[value];
        self.fail(error!("SPIR-V has no form of {}", inst.op.name()).in_row(inst.origin));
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
