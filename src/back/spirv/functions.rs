//! Functions, blocks and the instructions in them.

use rspirv::spirv::{self, Decoration};

use super::capabilities::may_need_capability;
use super::section::Section;
use super::{Emitter, References};
use crate::error::error;
use crate::ir::{
    Block, Encoding, Flags, Function, Inst, Merge, Module, Op, Operand, Origin, Type, Value, by_op,
};

const FLAG_DECORATIONS: [(Flags, Decoration); 3] = [
    (Flags::PRECISE, Decoration::NoContraction),
    (Flags::RELAXED, Decoration::RelaxedPrecision),
    (Flags::NON_UNIFORM, Decoration::NonUniform),
];

/// What writing an instruction needs of the opcode table, in few enough bytes to stay in the cache.
#[derive(Clone, Copy)]
struct Form {
    opcode: u16,
    /// Its number in GLSL.std.450, or 0.
    glsl: u8,
    /// Whether it is written as its operands stand, with a result unless it is void, and needs no
    /// capability.
    is_plain: bool,
}

static FORMS: [Form; Op::ALL.len()] = by_op!(|op| {
    let is_plain = !may_need_capability(op) && !matches!(op, Op::FunctionCall | Op::ExtInst);
    match op.info().encoding {
        Encoding::Core(opcode) => Form { opcode: opcode as u16, glsl: 0, is_plain },
        Encoding::Glsl(glsl) => {
            Form { opcode: spirv::Op::ExtInst as u16, glsl: glsl as u8, is_plain }
        }
        Encoding::None => Form { opcode: 0, glsl: 0, is_plain: false },
    }
});

/// The words of an instruction before its operands. An `id` of 0 means that it has no result.
#[derive(Clone, Copy)]
struct Head<'f> {
    form: &'f Form,
    ty: u32,
    id: u32,
    set: u32,
}

impl Head<'_> {
    /// Writes it with the first `count` of some operands, and returns where it starts.
    #[inline(always)]
    fn write(self, code: &mut Section, [x, y, z]: [u32; 3], count: usize) -> usize {
        let Self { form: &Form { opcode, glsl, .. }, ty, id, set } = self;
        match glsl {
            _ if id == 0 => code.write_part([opcode.into(), x, y, z], 1 + count),
            0 => code.write_part([opcode.into(), ty, id, x, y, z], 3 + count),
            _ => code.write_part([opcode.into(), ty, id, set, glsl.into(), x, y, z], 5 + count),
        }
    }
}

impl Emitter {
    pub(super) fn function(&mut self, module: &Module, function: Function) {
        let data = &module[function];
        let (variables, callees) = (self.used_variables.len(), self.used_functions.len());
        let (result, ty) = (self.type_id(module, data.result), self.function_type(module, data));
        let words = [result, self.function_id(function), data.control, ty];
        self.code.write(spirv::Op::Function, words, Some(function.into()), data.origin);
        self.instructions(module, &data.parameters);
        for (index, &block) in data.blocks.iter().enumerate() {
            self.block(module, block, if index == 0 { &data.locals } else { &[] });
        }
        self.code.write(spirv::Op::FunctionEnd, [], Some(function.into()), Origin::NONE);
        self.forget_uses(variables);
        self.functions[function.index()].1 = References {
            variables: variables..self.used_variables.len(),
            callees: callees..self.used_functions.len(),
        };
    }

    fn block(&mut self, module: &Module, block: Block, locals: &[Value]) {
        let (data, id) = (&module[block], self.block_id(block));
        self.code.write(spirv::Op::Label, [id], Some(block.into()), data.origin);
        let Some((&terminator, body)) = data.insts.split_last() else {
            return self.fail(error!("{block} has no terminator").in_row(data.origin));
        };
        self.instructions(module, locals);
        self.instructions(module, &data.phis);
        if let Merge::None = data.merge {
            return self.instructions(module, &data.insts);
        }
        self.instructions(module, body);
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
        self.instructions(module, &[terminator]);
    }

    #[inline(always)]
    fn instructions(&mut self, module: &Module, values: &[Value]) {
        if !values.is_empty() {
            self.write_all(module, values);
        }
    }

    #[inline(never)]
    fn write_all(&mut self, module: &Module, values: &[Value]) {
        for &value in values {
            let inst = &module[value];
            let form = &FORMS[inst.op as usize];
            match inst.short_operands() {
                Some([x, y, z]) if form.is_plain => {
                    let head = self.head(module, value, inst, form, inst.ty != Type::VOID);
                    // Read only now, they need not be held across the calls that declare.
                    let operands =
                        [self.word(module, *x), self.word(module, *y), self.word(module, *z)];
                    let start = head.write(&mut self.code, operands, inst.short_count());
                    self.code.link(start, Some(value.into()), inst.origin);
                    self.decorate_flags(module, value, inst.flags, head.id);
                }
                _ => self.unusual_instruction(module, value, *form),
            }
        }
    }

    #[inline(always)]
    fn head<'f>(
        &mut self,
        module: &Module,
        value: Value,
        inst: &Inst,
        form: &'f Form,
        gives: bool,
    ) -> Head<'f> {
        let (id, ty) =
            if gives { (self.result_id(value), self.type_id(module, inst.ty)) } else { (0, 0) };
        let set = if form.glsl != 0 { self.glsl_set() } else { 0 };
        Head { form, ty, id, set }
    }

    /// Declarations go to other sections, so they may happen in the middle of an instruction.
    #[inline(never)]
    fn unusual_instruction(&mut self, module: &Module, value: Value, mut form: Form) {
        let (inst, mut operands) = (&module[value], module.operands(value));
        match (inst.op, operands) {
            (Op::Opaque | Op::OpaqueTerminator, [Operand::Literal(opcode), rest @ ..]) => {
                (form.opcode, operands) = (*opcode as u16, rest);
            }
            _ if form.opcode == 0 => return self.refuse(module, value),
            _ => {}
        }
        if may_need_capability(inst.op) {
            self.capabilities.for_instruction(module, value, inst.op);
        }
        let gives = inst.ty != Type::VOID || matches!(inst.op, Op::FunctionCall | Op::ExtInst);
        let head = self.head(module, value, inst, &form, gives);
        let start = head.write(&mut self.code, [0; 3], 0);
        self.code.reopen(start);
        for &operand in operands {
            let word = self.word(module, operand);
            self.code.word(word);
        }
        self.code.end_for(Some(value.into()), inst.origin);
        self.decorate_flags(module, value, inst.flags, head.id);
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

    #[cold]
    fn refuse(&mut self, module: &Module, value: Value) {
        let inst = &module[value];
        self.fail(error!("SPIR-V has no form of {}", inst.op.name()).in_row(inst.origin));
    }

    #[inline]
    pub(super) fn decorate_flags(&mut self, module: &Module, value: Value, flags: Flags, id: u32) {
        if flags.intersects(Flags::PRECISE | Flags::RELAXED | Flags::NON_UNIFORM) && id != 0 {
            self.write_flags(module, value, id);
        }
    }

    #[inline(never)]
    fn write_flags(&mut self, module: &Module, value: Value, id: u32) {
        let inst = &module[value];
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
