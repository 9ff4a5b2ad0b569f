//! The statements of a TGSI program, and how Mesa prints them.

use std::fmt::{self, Write};
use std::ops::{Range, RangeInclusive};

use super::names::{
    File, Format, ImmediateType, Interpolation, Location, MemoryType, Property, ReturnType,
    Semantic, Target,
};
use super::opcode::{Form, Opcode};
use crate::ir::{Origin, Stage};

/// The mask of every channel.
pub const XYZW: u8 = 0b1111;
pub const IDENTITY: [u8; 4] = [0, 1, 2, 3];
const LETTERS: [char; 4] = ['x', 'y', 'z', 'w'];

/// The channels of a mask, in order.
#[inline]
pub fn channels(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..4).filter(move |channel| mask >> channel & 1 != 0)
}

/// The mask of the first `count` channels.
#[inline]
pub fn first_channels(count: usize) -> u8 {
    (1 << count) - 1
}

/// The component of a register that an index adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indirect {
    pub file: File,
    pub register: u16,
    pub component: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Index {
    /// Negative only beside an `indirect`.
    pub offset: i32,
    pub indirect: Option<Indirect>,
}

impl From<u32> for Index {
    fn from(offset: u32) -> Self {
        Self { offset: offset as i32, indirect: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub file: File,
    /// The first of two indexes: a buffer or a vertex.
    pub dimension: Option<Index>,
    pub index: Index,
    /// The declared array that an indirect index stays in, or 0.
    pub array: u16,
    /// Of a source.
    pub swizzle: [u8; 4],
    /// Of a result.
    pub mask: u8,
    pub negate: bool,
    pub absolute: bool,
    /// Where it starts in its line, from 1.
    pub column: u32,
}

impl Operand {
    pub fn new(file: File, index: impl Into<Index>) -> Self {
        Self {
            file,
            dimension: None,
            index: index.into(),
            array: 0,
            swizzle: IDENTITY,
            mask: XYZW,
            negate: false,
            absolute: false,
            column: 1,
        }
    }

    /// The index that picks a descriptor.
    pub fn descriptor_index(&self) -> Index {
        match self.file {
            File::Constant | File::Counter => self.dimension.unwrap_or_default(),
            _ => self.index,
        }
    }
}

bitflags::bitflags! {
    /// The words after a memory access.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Qualifiers: u8 {
        const COHERENT = 1;
        const RESTRICT = 1 << 1;
        const VOLATILE = 1 << 2;
        const STREAM_CACHE_POLICY = 1 << 3;
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    pub saturate: bool,
    pub precise: bool,
    /// In [`Program::operands`]: the results, the sources, and then any texture offsets.
    pub operands: Range<u32>,
    pub target: Option<Target>,
    pub format: Option<Format>,
    pub qualifiers: Qualifiers,
    /// The number of the instruction that it refers to.
    pub label: Option<u32>,
    pub depth: u16,
    pub origin: Origin,
}

impl Instruction {
    pub fn new(opcode: Opcode, origin: Origin) -> Self {
        Self {
            opcode,
            saturate: false,
            precise: false,
            operands: 0..0,
            target: None,
            format: None,
            qualifiers: Qualifiers::empty(),
            label: None,
            depth: 0,
            origin,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub file: File,
    /// Written `[]`.
    pub per_vertex: bool,
    pub dimension: Option<u32>,
    pub registers: RangeInclusive<u32>,
    pub mask: u8,
    pub array: u16,
    pub semantic: Option<(Semantic, u32)>,
    pub stream: u32,
    pub interpolation: Option<Interpolation>,
    pub location: Location,
    pub invariant: bool,
    pub target: Option<Target>,
    pub format: Option<Format>,
    pub returns: Option<ReturnType>,
    pub writable: bool,
    pub raw: bool,
    pub memory: Option<MemoryType>,
    pub origin: Origin,
}

impl Declaration {
    pub fn new(file: File, registers: RangeInclusive<u32>, origin: Origin) -> Self {
        Self {
            file,
            per_vertex: false,
            dimension: None,
            registers,
            mask: XYZW,
            array: 0,
            semantic: None,
            stream: 0,
            interpolation: None,
            location: Location::Center,
            invariant: false,
            target: None,
            format: None,
            returns: None,
            writable: false,
            raw: false,
            memory: None,
            origin,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Immediate {
    pub ty: ImmediateType,
    pub words: [u32; 4],
    /// It was printed in decimals that no float equals, so bits have been lost.
    pub rounded: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub property: Property,
    pub value: u32,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub stage: Stage,
    /// The row that names the stage.
    pub origin: Origin,
    pub settings: Vec<Setting>,
    pub declarations: Vec<Declaration>,
    pub immediates: Vec<Immediate>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
}

impl Program {
    pub fn new(stage: Stage, origin: Origin) -> Self {
        Self {
            stage,
            origin,
            settings: Vec::new(),
            declarations: Vec::new(),
            immediates: Vec::new(),
            instructions: Vec::new(),
            operands: Vec::new(),
        }
    }

    pub fn setting(&self, property: Property) -> Option<Setting> {
        self.settings.iter().copied().find(|setting| setting.property == property)
    }

    /// 0 if it is not set.
    pub fn property(&self, property: Property) -> u32 {
        self.setting(property).map_or(0, |setting| setting.value)
    }

    #[inline]
    pub fn operands(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.operands.start as usize..instruction.operands.end as usize]
    }

    /// A channel of a source that is a plain immediate.
    pub fn constant(&self, source: &Operand, channel: usize) -> Option<u32> {
        let plain = source.index.indirect.is_none() && !source.negate && !source.absolute;
        let immediate = self.immediates.get(source.index.offset as usize);
        let immediate = immediate.filter(|_| plain && source.file == File::Immediate)?;
        Some(immediate.words[usize::from(source.swizzle[channel])])
    }

    /// The instruction without its number.
    pub fn display(&self, instruction: &Instruction) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let info = instruction.opcode.info();
            f.write_str(info.name)?;
            f.write_str(if instruction.saturate { "_SAT" } else { "" })?;
            f.write_str(if instruction.precise { "_PRECISE" } else { "" })?;
            let count = info.results.len() + info.sources.len();
            let (operands, offsets) = self.operands(instruction).split_at(count);
            for (at, operand) in operands.iter().enumerate() {
                write!(f, "{}{operand}", if at == 0 { " " } else { ", " })?;
            }
            for (name, _) in instruction.qualifiers.iter_names() {
                write!(f, ", {name}")?;
            }
            // Mesa leaves out the target and the format of an image where they are 0.
            let shown = |&target: &Target| target != Target::Buffer || info.form == Form::Texture;
            optional(f, instruction.target.filter(shown))?;
            optional(f, instruction.format.filter(|format| format.texel.is_some()))?;
            for offset in offsets {
                write!(f, ", {}{}.", offset.file, offset.index)?;
                offset.swizzle[..3].iter().try_for_each(|&c| f.write_char(LETTERS[c as usize]))?;
            }
            instruction.label.map_or(Ok(()), |label| write!(f, " :{label}"))
        })
    }
}

fn optional(f: &mut fmt::Formatter<'_>, word: Option<impl fmt::Display>) -> fmt::Result {
    word.map_or(Ok(()), |word| write!(f, ", {word}"))
}

fn write_mask(f: &mut fmt::Formatter<'_>, mask: u8) -> fmt::Result {
    if mask == XYZW {
        return Ok(());
    }
    f.write_char('.')?;
    channels(mask).try_for_each(|channel| f.write_char(LETTERS[channel]))
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Indirect { file, register, component }) = self.indirect else {
            return write!(f, "[{}]", self.offset);
        };
        write!(f, "[{file}[{register}].{}", LETTERS[component as usize])?;
        if self.offset != 0 {
            write!(f, "{:+}", self.offset)?;
        }
        f.write_char(']')
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bar = if self.absolute { "|" } else { "" };
        write!(f, "{}{bar}{}", if self.negate { "-" } else { "" }, self.file)?;
        self.dimension.iter().chain([&self.index]).try_for_each(|index| index.fmt(f))?;
        if self.array != 0 && self.index.indirect.is_some() {
            write!(f, "({})", self.array)?;
        }
        write_mask(f, self.mask)?;
        if self.swizzle != IDENTITY {
            f.write_char('.')?;
            self.swizzle.iter().try_for_each(|&c| f.write_char(LETTERS[c as usize]))?;
        }
        f.write_str(bar)
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DCL {}{}", self.file, if self.per_vertex { "[]" } else { "" })?;
        if let Some(dimension) = self.dimension {
            write!(f, "[{dimension}]")?;
        }
        match (self.registers.start(), self.registers.end()) {
            (first, last) if first == last => write!(f, "[{first}]"),
            (first, last) => write!(f, "[{first}..{last}]"),
        }?;
        write_mask(f, self.mask)?;
        if self.array != 0 {
            write!(f, ", ARRAY({})", self.array)?;
        }
        if let Some((semantic, index)) = self.semantic {
            write!(f, ", {semantic}")?;
            if index != 0 || matches!(semantic, Semantic::Generic | Semantic::TexCoord) {
                write!(f, "[{index}]")?;
            }
        }
        if self.stream != 0 {
            write!(f, ", STREAM({0}, {0}, {0}, {0})", self.stream)?;
        }
        optional(f, self.target)?;
        optional(f, self.format)?;
        optional(f, self.writable.then_some("WR"))?;
        optional(f, self.returns)?;
        optional(f, self.memory)?;
        optional(f, self.interpolation)?;
        optional(f, Some(self.location).filter(|&location| location != Location::Center))?;
        optional(f, self.invariant.then_some("INVARIANT"))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PROPERTY {} ", self.property)?;
        match self.property.value_names().get(self.value as usize) {
            Some(name) => f.write_str(name),
            None => self.value.fmt(f),
        }
    }
}

/// As 32-bit words. Floats are in hexadecimal, which loses nothing.
impl fmt::Display for Immediate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z, w] = self.words;
        match self.ty {
            ImmediateType::Float => {
                write!(f, "FLT32 {{{x:#010x}, {y:#010x}, {z:#010x}, {w:#010x}}}")
            }
            ImmediateType::Signed => {
                let [x, y, z, w] = self.words.map(u32::cast_signed);
                write!(f, "INT32 {{{x}, {y}, {z}, {w}}}")
            }
            _ => write!(f, "UINT32 {{{x}, {y}, {z}, {w}}}"),
        }
    }
}
