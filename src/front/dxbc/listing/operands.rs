//! Operands and numbers as FXC prints them.

use std::fmt::{self, Display, Formatter};

use super::joined;
use crate::front::dxbc::operand::{File, Operand, Selection, lanes};
use crate::front::dxbc::program::Program;

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

pub fn components(mask: u8) -> impl Display {
    joined(lanes(mask).map(|lane| COMPONENTS[lane]), "")
}

/// `letter` is the operand's in the opcode table.
pub fn operand(program: &Program, operand: &Operand, letter: u8) -> impl Display {
    fmt::from_fn(move |f| {
        let bar = if operand.is_absolute() { "|" } else { "" };
        write!(f, "{}{bar}", if operand.negates() { "-" } else { "" })?;
        match operand.file {
            File::Immediate32 | File::Immediate64 => write_immediate(f, operand, letter)?,
            _ => write!(f, "{}{}", register(program, operand), selection(operand))?,
        }
        f.write_str(bar)?;
        f.write_str(match operand.precision() {
            1 => " {min16f}",
            2 => " {min2_8f}",
            4 => " {min16i}",
            5 => " {min16u}",
            _ => "",
        })?;
        f.write_str(if operand.is_non_uniform() { " {nonuniform}" } else { "" })
    })
}

fn selection(operand: &Operand) -> impl Display {
    fmt::from_fn(move |f| match operand.selection {
        Selection::Swizzle => {
            write!(f, ".{}", joined((0..4).map(|lane| COMPONENTS[operand.component(lane)]), ""))
        }
        Selection::Mask | Selection::One if operand.mask != 0 => {
            write!(f, ".{}", components(operand.mask))
        }
        _ => Ok(()),
    })
}

/// The name of an operand's file. Ranges of shader model 5.1 have capitals.
pub fn file(program: &Program, operand: &Operand) -> &'static str {
    match operand.file {
        File::ConstantBuffer if program.has_ranges() => "CB",
        File::Resource if program.has_ranges() => "T",
        File::Sampler if program.has_ranges() => "S",
        File::Uav if program.has_ranges() => "U",
        file => file.name(),
    }
}

/// The file and the indexes.
pub fn register(program: &Program, operand: &Operand) -> impl Display {
    use File::{ImmediateConstantBuffer, Input, InputControlPoint, OutputControlPoint, This};
    fmt::from_fn(move |f| {
        f.write_str(file(program, operand))?;
        let is_array = match operand.file {
            Input | InputControlPoint | OutputControlPoint => operand.dimensions > 1,
            file => matches!(file, ImmediateConstantBuffer | This),
        };
        (0..usize::from(operand.dimensions)).try_for_each(|axis| {
            match axis == 0 && !is_array && operand.relative(0).is_none() {
                true => write!(f, "{}", operand.words[0]),
                false => write!(f, "[{}]", index(program, operand, axis)),
            }
        })
    })
}

pub fn index(program: &Program, of: &Operand, axis: usize) -> String {
    match program.relative(of, axis) {
        Some(register) => format!("{} + {}", operand(program, register, b'i'), of.words[axis]),
        None => of.words[axis].to_string(),
    }
}

fn write_immediate(f: &mut Formatter, operand: &Operand, letter: u8) -> fmt::Result {
    let is_scalar = operand.selection == Selection::Scalar;
    if operand.file == File::Immediate64 {
        let pairs = operand.words.chunks(2).take(if is_scalar { 1 } else { 2 });
        let doubles =
            pairs.map(|pair| f64::from_bits(u64::from(pair[1]) << 32 | u64::from(pair[0])));
        return write!(f, "d({})", joined(doubles.map(|double| format!("{double:.6}l")), ", "));
    }
    let numbers = operand.words.iter().take(if is_scalar { 1 } else { 4 });
    let separator = if letter == b'b' { "," } else { ", " };
    write!(f, "l({})", joined(numbers.map(|&bits| number(bits, letter)), separator))
}

/// Untyped bits are shown as a float if they are a normal one, and else as an integer.
pub fn number(bits: u32, letter: u8) -> String {
    let (float, signed) = (f32::from_bits(bits), bits as i32);
    match letter {
        b'f' if float.is_finite() => format!("{float:.6}"),
        b'b' if float.is_normal() || bits == 1 << 31 => format!("{float:.6}"),
        b'i' | b'b' | b'x' if signed.unsigned_abs() <= 10000 => signed.to_string(),
        b'u' if bits <= 10000 || bits == u32::MAX => signed.to_string(),
        _ => format!("{bits:#010x}"),
    }
}
