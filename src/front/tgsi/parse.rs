//! Reads the statements of a program, one line each.

use super::MAX_INDEX;
use super::names::{
    File, Format, ImmediateType, Interpolation, Location, MemoryType, Property, ReturnType,
    Semantic, Target,
};
use super::opcode::{Form, Opcode};
use super::scanner::Scanner;
use super::syntax::{
    Declaration, Immediate, Index, Indirect, Instruction, Operand, Program, Qualifiers, Setting,
};
use crate::error::{Result, error};

/// Whether a line starts like a statement, sound or not.
pub fn starts_statement(mut line: Scanner) -> bool {
    skip_number(&mut line);
    let word = line.word();
    matches!(word, "DCL" | "IMM" | "PROPERTY") || mnemonic(word).is_some()
}

/// Takes the `12:` before an instruction.
pub fn skip_number(line: &mut Scanner) {
    let mut after = *line;
    if !after.take_while(|byte| byte.is_ascii_digit()).is_empty() && after.eat(b':') {
        *line = after;
    }
}

/// Adds the statement on a line that is not blank.
pub fn statement(program: &mut Program, mut line: Scanner) -> Result<()> {
    skip_number(&mut line);
    let start = line;
    match line.word() {
        "DCL" => program.declarations.push(declaration(&mut line)?),
        "IMM" => program.immediates.push(immediate(&mut line, program.immediates.len())?),
        "PROPERTY" => {
            let setting = setting(&mut line)?;
            program.settings.retain(|earlier| earlier.property != setting.property);
            program.settings.push(setting);
        }
        word => {
            let (opcode, saturate, precise) =
                mnemonic(word).ok_or_else(|| start.expected("an opcode or a declaration"))?;
            let head = Instruction { saturate, precise, ..Instruction::new(opcode, line.origin) };
            instruction(program, head, &mut line)?;
        }
    }
    line.finish()
}

fn mnemonic(word: &str) -> Option<(Opcode, bool, bool)> {
    let precise = word.strip_suffix("_PRECISE");
    let word = precise.unwrap_or(word);
    let saturate = word.strip_suffix("_SAT");
    Some((Opcode::parse(saturate.unwrap_or(word))?, saturate.is_some(), precise.is_some()))
}

fn instruction(program: &mut Program, mut inst: Instruction, line: &mut Scanner) -> Result<()> {
    let info = inst.opcode.info();
    inst.operands.start = program.operands.len() as u32;
    for at in 0..info.results.len() + info.sources.len() {
        if at > 0 {
            line.expect(b',')?;
        }
        let operand = if at < info.results.len() { result(line) } else { source(line) };
        program.operands.push(operand?);
    }
    let samples = matches!(info.form, Form::Texture | Form::Sample);
    let accesses = matches!(info.form, Form::Memory | Form::Atomic(_) | Form::Refused(_));
    while (samples || accesses) && line.eat(b',') {
        let start = *line;
        let word = line.word();
        if samples && line.peek() == Some(b'[') {
            *line = start;
            program.operands.push(source(line)?);
        } else if let Some(target) = Target::parse(word) {
            inst.target = Some(target);
        } else if let Some(qualifier) = Qualifiers::from_name(word).filter(|_| accesses) {
            inst.qualifiers |= qualifier;
        } else if let Some(format) = Format::parse(word).filter(|_| accesses) {
            inst.format = Some(format);
        } else {
            let what =
                if samples { "a target or an offset" } else { "a qualifier, target or format" };
            return Err(start.expected(what));
        }
    }
    if info.form == Form::Texture && inst.target.is_none() {
        return Err(line.expected("a texture target"));
    }
    if line.eat(b':') {
        inst.label = Some(line.number(u32::MAX)?);
    }
    inst.operands.end = program.operands.len() as u32;
    let outer = program.instructions.last();
    let outer = outer.map_or(0, |last| last.depth.saturating_add(last.opcode.nesting().1.into()));
    inst.depth = outer.saturating_sub(inst.opcode.nesting().0.into());
    program.instructions.push(inst);
    Ok(())
}

#[inline]
fn result(line: &mut Scanner) -> Result<Operand> {
    let mut operand = register(line)?;
    if line.eat(b'.') {
        operand.mask = mask(line)?;
    }
    Ok(operand)
}

#[inline]
fn source(line: &mut Scanner) -> Result<Operand> {
    let (negate, absolute) = (line.eat(b'-'), line.eat(b'|'));
    let mut operand = Operand { negate, absolute, ..register(line)? };
    if line.eat(b'.') {
        // A texture offset has three letters, and one letter stands for four of it.
        operand.swizzle = line.name("a swizzle", |word| match *word.as_bytes() {
            [x, y, z, w] => Some([channel(x)?, channel(y)?, channel(z)?, channel(w)?]),
            [x, y, z] => Some([channel(x)?, channel(y)?, channel(z)?, channel(z)?]),
            [x] => Some([channel(x)?; 4]),
            _ => None,
        })?;
    }
    if absolute {
        line.expect(b'|')?;
    }
    Ok(operand)
}

#[inline]
fn channel(letter: u8) -> Option<u8> {
    matches!(letter, b'w'..=b'z').then(|| letter.wrapping_sub(b'x') & 3)
}

fn mask(line: &mut Scanner) -> Result<u8> {
    line.name("a write mask", |word| {
        let add = |mask: u8, letter| {
            Some(1 << channel(letter)?).filter(|&bit| bit > mask).map(|bit| mask | bit)
        };
        word.bytes().try_fold(0, add).filter(|&mask| mask != 0)
    })
}

#[inline]
fn register(line: &mut Scanner) -> Result<Operand> {
    let column = line.column() as u32;
    let file = line.name("a register", File::parse)?;
    let mut operand = Operand { column, ..Operand::new(file, index(line)?) };
    operand.array = array_id(line)?;
    if line.peek() == Some(b'[') {
        operand.dimension = Some(std::mem::replace(&mut operand.index, index(line)?));
        operand.array = array_id(line)?;
    }
    Ok(operand)
}

#[inline]
fn index(line: &mut Scanner) -> Result<Index> {
    line.expect(b'[')?;
    let index = if line.at_digit() { line.number(MAX_INDEX)?.into() } else { indirect(line)? };
    line.expect(b']')?;
    Ok(index)
}

fn indirect(line: &mut Scanner) -> Result<Index> {
    let file = line.name("an index", File::parse)?;
    let register = bracketed(line)? as u16;
    let component = match line.eat(b'.') {
        true => line.name("a component", |word| {
            channel(*word.as_bytes().first().filter(|_| word.len() == 1)?)
        })?,
        false => 0,
    };
    let offset = match () {
        _ if line.eat(b'+') => line.number(MAX_INDEX)? as i32,
        _ if line.eat(b'-') => -(line.number(MAX_INDEX)? as i32),
        _ => 0,
    };
    Ok(Index { offset, indirect: Some(Indirect { file, register, component }) })
}

fn bracketed(line: &mut Scanner) -> Result<u32> {
    line.expect(b'[')?;
    let number = line.number(MAX_INDEX)?;
    line.expect(b']')?;
    Ok(number)
}

#[inline]
fn array_id(line: &mut Scanner) -> Result<u16> {
    if !line.eat(b'(') {
        return Ok(0);
    }
    let id = line.number(MAX_INDEX)?;
    line.expect(b')')?;
    Ok(id as u16)
}

/// What follows a `[`.
fn range(line: &mut Scanner) -> Result<std::ops::RangeInclusive<u32>> {
    let first = line.number(MAX_INDEX)?;
    let mut last = first;
    if line.eat(b'.') {
        line.expect(b'.')?;
        let start = *line;
        last = line.number(MAX_INDEX)?;
        if last < first {
            return Err(start.expected(format_args!("at least {first}")));
        }
    }
    line.expect(b']')?;
    Ok(first..=last)
}

fn declaration(line: &mut Scanner) -> Result<Declaration> {
    let file = line.name("a register file", File::parse)?;
    line.expect(b'[')?;
    let per_vertex = line.eat(b']');
    if per_vertex {
        line.expect(b'[')?;
    }
    let mut declaration =
        Declaration { per_vertex, ..Declaration::new(file, range(line)?, line.origin) };
    if line.eat(b'[') {
        declaration.dimension = Some(*declaration.registers.start());
        declaration.registers = range(line)?;
    }
    if line.eat(b'.') {
        declaration.mask = mask(line)?;
    }
    while line.eat(b',') {
        attribute(&mut declaration, line)?;
    }
    Ok(declaration)
}

fn attribute(declared: &mut Declaration, line: &mut Scanner) -> Result<()> {
    let start = *line;
    let word = line.word();
    let varying = matches!(declared.file, File::Input | File::Output | File::SystemValue);
    match (declared.file, word) {
        (_, "ARRAY") => declared.array = array_id(line)?,
        (_, "INVARIANT") => declared.invariant = true,
        (File::Temporary, "LOCAL") | (File::Buffer, "ATOMIC") => {}
        (File::Image, "WR") => declared.writable = true,
        (File::Image, "RAW") => declared.raw = true,
        (File::Output, "STREAM") => declared.stream = streams(line)?,
        (File::Image | File::View, _) if let Some(target) = Target::parse(word) => {
            declared.target = Some(target);
        }
        (File::Image, _) if let Some(format) = Format::parse(word) => {
            declared.format = Some(format)
        }
        (File::View, _) if let Some(ty) = ReturnType::parse(word) => {
            declared.returns.get_or_insert(ty);
        }
        (File::Memory, _) if let Some(ty) = MemoryType::parse(word) => declared.memory = Some(ty),
        // COLOR is a semantic first, and an interpolation after that.
        _ if varying
            && declared.semantic.is_none()
            && let Some(name) = Semantic::parse(word) =>
        {
            let index = if line.peek() == Some(b'[') { bracketed(line)? } else { 0 };
            declared.semantic = Some((name, index));
        }
        _ if varying && let Some(mode) = Interpolation::parse(word) => {
            declared.interpolation = Some(mode);
        }
        _ if varying && let Some(location) = Location::parse(word) => declared.location = location,
        (file, _) => return Err(start.expected(format_args!("an attribute of {file}"))),
    }
    Ok(())
}

/// The stream of x, out of one for each channel.
fn streams(line: &mut Scanner) -> Result<u32> {
    let start = *line;
    let mut streams = [0; 4];
    for (stream, before) in streams.iter_mut().zip(b"(,,,") {
        line.expect(*before)?;
        *stream = line.number(3)?;
    }
    line.expect(b')')?;
    // A channel that is not used has stream 0.
    match streams.iter().all(|&stream| stream == streams[0] || stream == 0) {
        true => Ok(streams[0]),
        false => Err(start.here(error!("an output that feeds several streams is not supported"))),
    }
}

fn setting(line: &mut Scanner) -> Result<Setting> {
    let property = line.name("a property", Property::parse)?;
    let value = match line.at_digit() {
        true => line.number(u32::MAX)?,
        false => line.name("a value of the property", |word| {
            property.value_names().iter().position(|&name| name == word)
        })? as u32,
    };
    Ok(Setting { property, value, origin: line.origin })
}

fn immediate(line: &mut Scanner, number: usize) -> Result<Immediate> {
    let start = *line;
    if line.peek() == Some(b'[') && bracketed(line)? as usize != number {
        return Err(start.here(error!("immediates count up, so this must be IMM[{number}]")));
    }
    let ty = line.name("the type of an immediate", ImmediateType::parse)?;
    let mut immediate = Immediate { ty, words: [0; 4], rounded: false, origin: line.origin };
    let narrow = ty <= ImmediateType::Signed;
    line.expect(b'{')?;
    for (at, words) in immediate.words.chunks_mut(if narrow { 1 } else { 2 }).enumerate() {
        if at > 0 && !line.eat(b',') {
            break;
        }
        let start = *line;
        let text = line.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        let (bits, rounded) = literal(text, ty)
            .filter(|&(bits, _)| !narrow || bits <= u32::MAX.into())
            .ok_or_else(|| start.expected(format_args!("a number of the type {ty}")))?;
        words.copy_from_slice(&[bits as u32, (bits >> 32) as u32][..words.len()]);
        immediate.rounded |= rounded;
    }
    line.expect(b'}')?;
    Ok(immediate)
}

/// The bits of a number, and whether printing must have rounded it.
fn literal(text: &str, ty: ImmediateType) -> Option<(u64, bool)> {
    if let Some(digits) = text.strip_prefix("0x") {
        return Some((u64::from_str_radix(digits, 16).ok()?, false));
    }
    let bits = match ty {
        ImmediateType::Float => text.parse::<f32>().ok()?.to_bits().into(),
        ImmediateType::Double => text.parse::<f64>().ok()?.to_bits(),
        ImmediateType::Signed => text.parse::<i32>().ok()?.cast_unsigned().into(),
        ImmediateType::Long => text.parse::<i64>().ok()?.cast_unsigned(),
        ImmediateType::Unsigned | ImmediateType::UnsignedLong => text.parse().ok()?,
    };
    let inexact = |exact: f64| exact.is_finite() && f64::from(exact as f32) != exact;
    let is_float = matches!(ty, ImmediateType::Float | ImmediateType::Double);
    Some((bits, is_float && text.parse().is_ok_and(inexact)))
}
