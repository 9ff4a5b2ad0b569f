//! Rows as FXC prints them, and their tokens beside their fields.

mod declarations;
mod operands;

use std::fmt::{self, Display, Formatter};

use super::opcode::Opcode;
use super::operand::{File, Selection};
use super::program::{Instruction, Program};
use operands::{components, operand};

/// The most words of one row that are shown, since custom data can be of any size.
const MAX_SHOWN_WORDS: usize = 1024;

pub fn text(program: &Program, row: usize) -> String {
    let instruction = program.instruction(row);
    let text = fmt::from_fn(|f| match instruction.opcode {
        Opcode::Version => f.write_str(&program.model()),
        Opcode::Invalid => write!(f, "invalid {}", hexadecimal(program.tokens(row))),
        opcode if opcode.is_declaration() => declarations::write(f, program, &instruction),
        _ => write_instruction(f, program, &instruction),
    });
    text.to_string()
}

fn write_instruction(
    f: &mut Formatter,
    program: &Program,
    instruction: &Instruction,
) -> fmt::Result {
    write_mnemonic(f, instruction)?;
    let letters = instruction.opcode.operands().iter().filter(|&&letter| letter != b'l');
    for (index, (it, &letter)) in instruction.operands.iter().zip(letters).enumerate() {
        write!(f, "{}{}", if index == 0 { " " } else { ", " }, operand(program, it, letter))?;
    }
    match instruction.opcode {
        Opcode::FCall => write!(f, "[{}]", instruction.literals()[0]),
        _ => Ok(()),
    }
}

fn write_mnemonic(f: &mut Formatter, instruction: &Instruction) -> fmt::Result {
    let opcode = instruction.opcode;
    f.write_str(opcode.name())?;
    if opcode.is_conditional() {
        f.write_str(if instruction.tests_nonzero() { "_nz" } else { "_z" })?;
    }
    if opcode == Opcode::Sync {
        let flags = [(14, "_uglobal"), (13, "_ugroup"), (12, "_g"), (11, "_t")];
        return write_flags(f, instruction, &flags, "");
    }
    let (offset, dimension) = (instruction.texel_offset(), instruction.resource_dimension());
    let suffixes = [(offset.is_some(), "_aoffimmi"), (dimension.is_some(), "_indexable")];
    suffixes.iter().filter(|suffix| suffix.0).try_for_each(|suffix| f.write_str(suffix.1))?;
    if let Some([u, v, w]) = offset {
        write!(f, "({u},{v},{w})")?;
    }
    match dimension {
        Some((code, 0)) => write!(f, "({})", declarations::dimension(code))?,
        Some((code, stride)) => write!(f, "({}, stride={stride})", declarations::dimension(code))?,
        None => {}
    }
    if let Some(types) = instruction.return_types() {
        write!(f, "{}", declarations::return_types(types))?;
    }
    f.write_str(match (opcode, instruction.field(11, 2)) {
        (Opcode::ResInfo, 1) => "_rcpfloat",
        (Opcode::ResInfo, 2) | (Opcode::SampleInfo, 1) => "_uint",
        _ => "",
    })?;
    if instruction.saturates() {
        f.write_str("_sat")?;
    }
    match instruction.precise() {
        0 => Ok(()),
        0xf => f.write_str(" [precise]"),
        mask => write!(f, " [precise({})]", components(mask)),
    }
}

/// The names of the bits of the opcode token that are set.
fn write_flags(
    f: &mut Formatter,
    instruction: &Instruction,
    flags: &[(u32, &str)],
    separator: &str,
) -> fmt::Result {
    let set = flags.iter().filter(|flag| instruction.flag(flag.0));
    write!(f, "{}", joined(set.map(|flag| flag.1), separator))
}

fn joined(items: impl Iterator<Item = impl Display> + Clone, separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut items = items.clone().enumerate();
        items.try_for_each(|(index, item)| {
            write!(f, "{}{item}", if index == 0 { "" } else { separator })
        })
    })
}

/// The words that are shown, and what stands for the rest.
fn shown(words: &[u32]) -> (&[u32], impl Display + use<>) {
    let hidden = words.len().saturating_sub(MAX_SHOWN_WORDS);
    let rest =
        fmt::from_fn(
            move |f| if hidden == 0 { Ok(()) } else { write!(f, " … {hidden} more words") },
        );
    (&words[..words.len() - hidden], rest)
}

fn hexadecimal(words: &[u32]) -> String {
    let (words, rest) = shown(words);
    format!("{}{rest}", joined(words.iter().map(|word| format!("{word:08x}")), " "))
}

pub fn detail(program: &Program, row: usize) -> String {
    let (instruction, tokens) = (program.instruction(row), program.tokens(row));
    let mut fields = vec![hexadecimal(tokens)];
    fields.push(match instruction.opcode {
        Opcode::Version => format!("{}, {} words", program.model(), instruction.literals()[0]),
        _ => {
            let (number, controls) = (instruction.field(0, 11), instruction.field(11, 13));
            format!("opcode {number}, controls {controls:#x}, length {}", tokens.len())
        }
    });
    for it in instruction.operands {
        let indexes =
            (0..usize::from(it.dimensions)).map(|axis| operands::index(program, it, axis));
        let indexes: String = indexes.map(|index| format!("[{index}]")).collect();
        let selection = match it.selection {
            _ if matches!(it.file, File::Immediate32 | File::Immediate64) => String::new(),
            Selection::Scalar => String::new(),
            Selection::Mask => format!(" mask {:04b}", it.mask),
            Selection::One => format!(" select {}", it.component(0)),
            Selection::Swizzle => {
                format!(" swizzle {}", joined((0..4).map(|lane| it.component(lane)), ","))
            }
        };
        let modifiers = [(it.is_absolute(), " abs"), (it.negates(), " neg")];
        let modifiers = joined(modifiers.iter().filter(|set| set.0).map(|set| set.1), "");
        fields.push(format!("{:?}{indexes}{selection}{modifiers}", it.file));
    }
    fields.join(" · ")
}
