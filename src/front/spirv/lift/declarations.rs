//! The instructions outside functions.

use rspirv::spirv::{self, AddressingModel, Capability, Decoration, MemoryModel, StorageClass};

use super::{Entity, GLOBAL, Lifter, known, wrong_length};
use crate::error::{Result, bail, ensure};
use crate::front::spirv::binary::{Parts, string};
use crate::ir::{Block, Header, Op, Operand, Origin, Type, Value};

const DEBUG_SETS: [&str; 3] =
    ["NonSemantic.Shader.DebugInfo.100", "OpenCL.DebugInfo.100", "DebugInfo"];

impl Lifter<'_, '_> {
    pub(super) fn declaration(&mut self, parts: Parts) -> Result<()> {
        use spirv::Op::*;
        match (parts.syntax.opcode, parts.operands) {
            (Decorate, &[target, kind, stride]) if kind == Decoration::ArrayStride as u32 => {
                self.strides.insert(target, stride);
                self.preamble.push(self.b.origin.0);
            }
            (GroupDecorate, [group, targets @ ..]) => {
                if let Some(&stride) = self.strides.get(group) {
                    self.strides.extend(targets.iter().map(|&target| (target, stride)));
                }
                self.preamble.push(self.b.origin.0);
            }
            (DecorationGroup, _) => self.define(parts.result, Entity::Group)?,
            (Name | MemberName | EntryPoint | ExecutionMode | ExecutionModeId, _) => {
                self.preamble.push(self.b.origin.0);
            }
            (opcode, _) if opcode.is_annotation() => self.preamble.push(self.b.origin.0),
            (Capability | Extension | MemoryModel, _) => self.requirement(parts)?,
            (ExtInstImport, name) if string(name).0 == "GLSL.std.450" => {
                self.define(parts.result, Entity::Glsl)?;
            }
            (ExtInstImport, name) if DEBUG_SETS.contains(&string(name).0.as_str()) => {
                self.define(parts.result, Entity::DebugInfo)?;
            }
            (Function, _) => self.begin_function(parts)?,
            (TypeFunction, _) => self.signature(parts)?,
            (TypeForwardPointer, _) => self.forward_pointer(parts)?,
            (Constant | ConstantTrue | ConstantFalse, _) => self.scalar(parts, Op::Constant)?,
            (SpecConstant | SpecConstantTrue | SpecConstantFalse, _) => {
                self.scalar(parts, Op::SpecConstant)?;
            }
            (Undef, _) => self.undef(parts)?,
            (Variable, _) => self.variable(parts, GLOBAL)?,
            _ if parts.syntax.has_result && parts.syntax.name.starts_with("Type") => {
                self.type_declaration(parts)?;
            }
            _ => self.global(parts)?,
        }
        Ok(())
    }

    fn header(&mut self) -> &mut Header {
        self.b.header.as_mut().expect("lifting begins with the header")
    }

    fn requirement(&mut self, parts: Parts) -> Result<()> {
        self.read_operands(parts, 1)?;
        match (parts.syntax.opcode, parts.operands) {
            (spirv::Op::Capability, &[word]) => {
                self.b.require(known("capability", word, Capability::from_u32)?);
            }
            (spirv::Op::MemoryModel, &[addressing, memory]) => {
                let header = self.header();
                header.addressing =
                    known("addressing model", addressing, AddressingModel::from_u32)?;
                header.memory = known("memory model", memory, MemoryModel::from_u32)?;
                self.has_memory_model = true;
            }
            (_, name) => self.header().extensions.push(string(name).0),
        }
        Ok(())
    }

    /// A constant or a specialisation constant that is a number or a boolean.
    fn scalar(&mut self, parts: Parts, op: Op) -> Result<()> {
        use spirv::Op::*;
        let ty = self.ty(parts.ty)?;
        if self.shape(ty).foreign {
            return self.global(parts);
        }
        let words: &[u32] = match parts.syntax.opcode {
            ConstantTrue | SpecConstantTrue => &[1],
            ConstantFalse | SpecConstantFalse => &[0],
            _ => parts.operands,
        };
        let fits = ty.is_scalar() && (ty == Type::BOOL) == parts.operands.is_empty();
        let bits = match (words, ty.bits()) {
            (&[word], ..64) if fits => word.into(),
            (&[low, high], 64) if fits => u64::from(high) << 32 | u64::from(low),
            _ => bail!("has a value that does not fit its type"),
        };
        if op == Op::Constant {
            let value = self.b.constant(ty, bits);
            return self.define_shared(parts.result, value);
        }
        let bits = bits & ty.scalar().map_or(0, |scalar| scalar.mask());
        let operands = [bits as u32, (bits >> 32) as u32].map(Operand::Literal);
        let value = self.b.declare(op, ty, &operands[..words.len()]);
        self.b.kept.push(value.into());
        self.define(parts.result, Entity::Value { value, home: GLOBAL })
    }

    pub(super) fn undef(&mut self, parts: Parts) -> Result<()> {
        let ty = self.ty(parts.ty)?;
        ensure!(ty != Type::VOID, "has the void type");
        let value = self.b.undef(ty);
        self.define_shared(parts.result, value)
    }

    /// A value that equal declarations share. It links to the first.
    fn define_shared(&mut self, id: u32, value: Value) -> Result<()> {
        if self.b[value].origin == Origin::NONE {
            self.b[value].origin = self.b.origin;
        }
        self.define(id, Entity::Value { value, home: GLOBAL })
    }

    pub(super) fn variable(&mut self, parts: Parts, home: Block) -> Result<()> {
        let value = self.operation(parts)?;
        let Some(&word) = parts.operands.first() else { return Err(wrong_length()) };
        let (class, pointee) = self.b.pointer_type(value).unzip();
        let class = class.filter(|&class| class as u32 == word && pointee != Some(Type::VOID));
        let Some(class) = class else { bail!("needs a pointer type of its own storage class") };
        let local = class == StorageClass::Function;
        ensure!(local != (home == GLOBAL), "of the class {class:?} cannot stand here");
        if let Some(initial) = self.b.args(value).next() {
            let id = parts.operands[1];
            let constant = matches!(self.ids.get(id), Entity::Value { home: GLOBAL, .. });
            let fits = constant && Some(self.b[initial].ty) == pointee;
            ensure!(fits, "has an initializer that is not a constant of its type");
        }
        if local {
            let function = self.b.function;
            self.b[function].locals.push(value);
        } else {
            self.b.variables.push(value);
            self.b.kept.push(value.into());
        }
        self.define(parts.result, Entity::Value { value, home })
    }

    /// Any other instruction. All but plain composites are kept, used or not.
    fn global(&mut self, parts: Parts) -> Result<()> {
        use spirv::Op::*;
        let opcode = parts.syntax.opcode;
        let declares = opcode.is_constant()
            || opcode.is_debug()
            || matches!(opcode, ExtInstImport | ExtInst)
            || parts.syntax.op.is_none() && !parts.syntax.name.starts_with("Function");
        ensure!(declares && !opcode.is_control_flow(), "stands outside a function");
        let value = self.operation(parts)?;
        match self.b[value].op {
            Op::ConstantNull => {}
            Op::ConstantComposite => {
                let constant = |part: Value| {
                    use Op::*;
                    matches!(
                        self.b[part].op,
                        Constant | ConstantComposite | ConstantNull | Undef | Opaque
                    )
                };
                ensure!(self.b.args(value).all(constant), "has a part that is not a constant");
            }
            Op::ExtInst | Op::Opaque | Op::String | Op::ExtInstImport => {
                self.b.kept.push(value.into());
            }
            Op::SpecConstantComposite | Op::SpecConstantOp => self.b.kept.push(value.into()),
            _ => bail!("stands outside a function"),
        }
        if parts.syntax.has_result {
            self.define(parts.result, Entity::Value { value, home: GLOBAL })?;
        }
        Ok(())
    }
}
