//! Guesses at what Vulkan must be told and the hardware need not: types and primitives.
//!
//! A guess looks at nearby code in the order of its addresses. It is shown as an assumption.

use crate::front::maxwell::flow::last_writer;
use crate::front::maxwell::isa::{Field, Instruction, Opcode, RZ, Source};
use crate::ir::Type;
use crate::profile::GeometryInput;

const LOOK_AHEAD: usize = 48;
/// How many copies are looked through.
const COPIES: usize = 4;

fn integer(signed: bool) -> Type {
    if signed { Type::I32 } else { Type::U32 }
}

/// What an instruction takes its operands for, or gives; `None` if it only moves bits.
fn operand_type(instruction: Instruction, as_result: bool) -> Option<Type> {
    use Opcode::*;
    match (instruction.opcode, as_result) {
        (F2i | I2i, true) => Some(integer(instruction.get(Field::Size) & 4 != 0)),
        (I2f | I2i, false) => Some(integer(instruction.get(Field::Source) & 4 != 0)),
        (Shr | Bfe | Imnmx, _) => Some(integer(instruction.is(Field::Signed))),
        (Iadd | Iadd3 | Imad | Xmad | Lea | Shl | Popc, _) | (Lop | Iset, false) => Some(Type::U32),
        (Fadd | Fmul | Ffma | Fmnmx | Fset | Mufu | Rro | F2f | F2i | I2f, _) => Some(Type::F32),
        _ => None,
    }
}

/// The type as which the code after `index` first reads one of `count` registers.
pub fn read_as(code: &[Instruction], index: usize, first: u32, count: u32) -> Type {
    let mut live: smallvec::SmallVec<[u32; 8]> = (first..RZ).take(count as usize).collect();
    for &later in code[index + 1..].iter().take(LOOK_AHEAD) {
        let in_a = later.has(Field::A) && live.contains(&later.base());
        let in_b = later.has(Field::Immediate)
            && matches!(later.source_b(), Source::Register(b) if live.contains(&b));
        if let Some(ty) = operand_type(later, false).filter(|_| in_a || in_b) {
            return ty;
        }
        let written = later.get_or(Field::Dest, RZ);
        live.retain(|register| *register != written);
        if later.opcode == Opcode::Mov && in_b && written != RZ {
            live.push(written);
        }
    }
    Type::F32
}

/// The type as which the code before `index` last wrote a register.
pub fn written_as(code: &[Instruction], mut index: usize, mut register: u32) -> Type {
    for _ in 0..COPIES {
        match last_writer(code, index, register) {
            Some((at, copy))
                if copy.opcode == Opcode::Mov
                    && let Source::Register(from) = copy.source_b() =>
            {
                (index, register) = (at, from);
            }
            writer => {
                return writer
                    .and_then(|(_, writer)| operand_type(writer, true))
                    .unwrap_or(Type::F32);
            }
        }
    }
    Type::F32
}

/// As the options spell it.
pub fn word(ty: Type) -> &'static str {
    match ty {
        Type::U32 => "uint",
        Type::I32 => "sint",
        _ => "float",
    }
}

/// The vertex whose entry an ISBERD reads: the constant that ends a chain of multiply-adds.
fn vertex(code: &[Instruction], mut index: usize) -> Option<u32> {
    let (mut register, mut added) = (code[index].base(), 0u32);
    for _ in 0..2 * COPIES {
        if register == RZ {
            return Some(added);
        }
        let writer;
        (index, writer) = last_writer(code, index, register)?;
        register = match (writer.opcode, writer.source_b(), writer.source_c()) {
            (Opcode::Xmad | Opcode::Imad | Opcode::Vmad, _, Source::Register(addend)) => addend,
            (Opcode::Mov, Source::Register(from), _) => from,
            (Opcode::Mov | Opcode::Iadd, Source::Immediate(number), _) => {
                added = added.checked_add(number)?;
                if writer.opcode == Opcode::Mov { RZ } else { writer.base() }
            }
            _ => return None,
        };
    }
    None
}

/// The smallest primitive that has every vertex that a geometry shader reads.
pub fn primitive(code: &[Instruction]) -> GeometryInput {
    let reads = (0..code.len()).filter(|&index| code[index].opcode == Opcode::Isberd);
    match reads.map(|index| vertex(code, index).unwrap_or(2)).max() {
        Some(0) => GeometryInput::Points,
        Some(1) => GeometryInput::Lines,
        Some(2) | None => GeometryInput::Triangles,
        Some(3) => GeometryInput::LinesAdjacency,
        Some(_) => GeometryInput::TrianglesAdjacency,
    }
}
