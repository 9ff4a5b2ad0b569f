//! What must be known of a module's code before any of it is lifted.

use super::super::llvm::{Instruction, Kind, Module, TypeDef, TypeId, ValueId, ValueKind};
use super::super::opcode::Opcode;
use super::memory::GROUP_SHARED;
use crate::error::{Result, error};
use crate::front::common::calls;

#[derive(Debug, Default)]
pub struct Survey {
    /// For each value, which of its first eight members are extracted.
    pub extracted: Vec<u8>,
    /// The input elements that are read at a chosen vertex.
    pub per_vertex: Vec<u64>,
    /// The globals that an amplification shader hands on.
    pub payloads: Vec<u32>,
    /// Each allocation of a ray query, in order, with its constant flags.
    pub queries: Vec<(ValueId, u32)>,
    /// Whether a ray query is used other than straight from its allocation.
    pub chooses_queries: bool,
    /// Whether a pointer to shared floats is cast, as an atomic on their bits needs.
    pub casts_shared_floats: bool,
    /// Whether there is arithmetic on halves, and on doubles.
    pub floats: [bool; 2],
}

impl Survey {
    pub fn new(module: &Module) -> Result<Self> {
        let mut survey = Self { extracted: vec![0; module.values.len()], ..Self::default() };
        let mut calls = Vec::new();
        for body in &module.bodies {
            for instruction in &module.instructions[body.instructions.range()] {
                if let TypeDef::Float(bits @ (16 | 64)) = module.types[instruction.ty] {
                    survey.floats[usize::from(bits == 64)] = true;
                }
                let operands = || module.operands(instruction.operands);
                match instruction.kind {
                    Kind::ExtractValue if let [aggregate, index @ ..8, ..] = *operands() => {
                        if let Some(members) = survey.extracted.get_mut(aggregate as usize) {
                            *members |= 1 << index;
                        }
                    }
                    Kind::Cast(_) => survey.cast(module, instruction.ty, operands()[0]),
                    Kind::Call => match *operands() {
                        [callee, ..] if module.functions[callee as usize].defined => {
                            calls.push((body.function, callee));
                        }
                        [_, _, ref arguments @ ..] => {
                            survey.operation(module, instruction, arguments)
                        }
                        _ => {}
                    },
                    _ => {}
                }
            }
        }
        if module.globals.iter().any(|global| global.space == GROUP_SHARED) {
            for value in &module.values {
                if let ValueKind::Cast(_, source) = value.kind {
                    survey.cast(module, value.ty, source);
                }
            }
        }
        survey.per_vertex.sort_unstable();
        survey.payloads.sort_unstable();
        refuse_recursion(module, calls)?;
        Ok(survey)
    }

    #[inline]
    fn operation(&mut self, module: &Module, instruction: &Instruction, arguments: &[ValueId]) {
        let (Some(opcode), Some(&first)) = (Opcode::of(module, instruction), arguments.first())
        else {
            return;
        };
        let kind = |id: ValueId| module.value(id).map(|value| value.kind);
        match opcode {
            Opcode::AttributeAtVertex => self.per_vertex.extend(module.number(first)),
            Opcode::DispatchMesh
                if let Some(ValueKind::Global(index)) = kind(arguments[arguments.len() - 1]) =>
            {
                self.payloads.push(index);
            }
            Opcode::AllocateRayQuery => {
                let flags = module.number(first).map(|flags| flags as u32);
                self.queries.extend(instruction.result.zip(flags));
            }
            _ if opcode.takes_query() => {
                let made_by = |index: u32| Opcode::of(module, &module.instructions[index as usize]);
                self.chooses_queries |= !matches!(
                    kind(first),
                    Some(ValueKind::Instruction(index)) if made_by(index) == Some(Opcode::AllocateRayQuery)
                );
            }
            _ => {}
        }
    }

    fn cast(&mut self, module: &Module, ty: TypeId, source: u32) {
        let TypeDef::Pointer { space: GROUP_SHARED, .. } = module.types[ty] else { return };
        let source = module.value(source).and_then(|source| module.types.pointee(source.ty).ok());
        let held = module.types.innermost(source.map_or(ty, |(pointee, _)| pointee));
        self.casts_shared_floats |= matches!(module.types[held], TypeDef::Float(_));
    }
}

fn refuse_recursion(module: &Module, calls: Vec<(u32, u32)>) -> Result<()> {
    let Some(&(_, callee)) = calls::recursive(&calls, |&ends| ends) else { return Ok(()) };
    let function = &module.functions[callee as usize];
    Err(error!("function {} is recursive", module.text(function.name))
        .at(module.place(function.span)))
}
