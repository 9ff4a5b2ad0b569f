//! Instructions on virtual registers, and the values that they work on.
//!
//! A value is a list of [`Word`]s, each anywhere. Extracting, shuffling and bitcasting cost
//! nothing; words are moved together only when one instruction needs them as one operand.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use smallvec::SmallVec;

use crate::front::tgsi::names::File;
use crate::front::tgsi::opcode::{Kind, Opcode};
use crate::front::tgsi::syntax::{Index, Instruction, Operand, channels};
use crate::ir::{self, Op, Origin};

pub type Words = SmallVec<[Word; 4]>;

/// 32 bits: a channel of a register that never changes once it is written, or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// `Null` if it is undefined.
    pub file: File,
    pub dimension: Option<u16>,
    /// The bits of an immediate.
    pub index: u32,
    pub channel: u8,
    pub negate: bool,
    pub absolute: bool,
}

impl Word {
    pub const UNDEFINED: Self = Self::new(File::Null, 0, 0);

    pub const fn new(file: File, index: u32, channel: u8) -> Self {
        Self { file, dimension: None, index, channel, negate: false, absolute: false }
    }

    pub const fn number(bits: u32) -> Self {
        Self::new(File::Immediate, bits, 0)
    }

    pub fn bits(self) -> Option<u32> {
        (self.file == File::Immediate).then_some(self.index)
    }

    /// Whether one operand can hold both.
    fn goes_with(self, other: Self) -> bool {
        self.file == File::Immediate && other.file == File::Immediate
            || Self { channel: other.channel, ..self } == other
    }
}

#[derive(Clone, Debug)]
pub struct Line {
    /// Its range of operands is not set yet.
    pub inst: Instruction,
    pub operands: SmallVec<[Operand; 3]>,
    pub subject: Option<ir::Operand>,
}

impl Line {
    pub fn sources(&self) -> &[Operand] {
        &self.operands[self.inst.opcode.info().results.len()..]
    }

    pub fn sources_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[self.inst.opcode.info().results.len()..]
    }

    pub fn result(&self) -> Option<&Operand> {
        self.operands.first().filter(|_| !self.inst.opcode.info().results.is_empty())
    }
}

/// The numbers of an immediate operand, until they are pooled.
#[derive(Clone, Copy, Debug)]
pub struct Literal {
    pub words: [u32; 4],
    pub float: bool,
}

/// Collects instructions. It is shared, so that arithmetic can be written as expressions.
pub struct Code {
    pub lines: RefCell<Vec<Line>>,
    /// For each virtual TEMP, the id of the indexed array that it is in, or 0.
    pub array_ids: RefCell<Vec<u16>>,
    pub literals: RefCell<Vec<Literal>>,
    /// The registers and the origin of each indexed array. The first has the id 1.
    pub arrays: RefCell<Vec<(Range<u32>, Origin)>>,
    /// Stamped on each line.
    pub origin: Cell<Origin>,
    pub subject: Cell<Option<ir::Operand>>,
    pub precise: Cell<bool>,
    /// An operation that was asked for and that TGSI lacks.
    pub missing: Cell<Option<Op>>,
}

impl Code {
    pub fn new() -> Self {
        Self {
            lines: RefCell::default(),
            array_ids: RefCell::default(),
            literals: RefCell::default(),
            arrays: RefCell::default(),
            origin: Cell::new(Origin::NONE),
            subject: Cell::default(),
            precise: Cell::default(),
            missing: Cell::default(),
        }
    }

    /// The first of `count` new virtual registers.
    pub fn registers(&self, count: u32) -> u32 {
        let mut ids = self.array_ids.borrow_mut();
        let first = ids.len();
        ids.resize(first + count as usize, 0);
        first as u32
    }

    /// The id of the array of these registers, which are indexed indirectly.
    pub fn array(&self, registers: Range<u32>, origin: Origin) -> u16 {
        let (mut ids, mut arrays) = (self.array_ids.borrow_mut(), self.arrays.borrow_mut());
        if let id @ 1.. = ids[registers.start as usize] {
            return id;
        }
        let id = u16::try_from(arrays.len() + 1).unwrap_or(u16::MAX);
        ids[registers.start as usize..registers.end as usize].fill(id);
        arrays.push((registers, origin));
        id
    }

    /// A new register to write, in the channels of `mask`.
    pub fn temporary(&self, mask: u8) -> Operand {
        Operand { mask, ..Operand::new(File::Temporary, self.registers(1)) }
    }

    pub fn head(&self, opcode: Opcode) -> Instruction {
        let floats = matches!(opcode.info().results, [Kind::Float | Kind::Double]);
        Instruction {
            precise: floats && self.precise.get(),
            ..Instruction::new(opcode, self.origin.get())
        }
    }

    pub fn push(&self, inst: Instruction, operands: &[Operand]) {
        let line = Line { inst, operands: operands.into(), subject: self.subject.get() };
        self.lines.borrow_mut().push(line);
    }

    pub fn emit(&self, opcode: Opcode, operands: &[Operand]) {
        self.push(self.head(opcode), operands);
    }

    /// An instruction whose result is a new register. Returns the words of `mask`.
    pub fn compute(&self, inst: Instruction, mask: u8, sources: &[Operand]) -> Words {
        let result = self.temporary(mask);
        let operands: SmallVec<[Operand; 6]> = [result].iter().chain(sources).copied().collect();
        self.push(inst, &operands);
        words_of(&result)
    }

    /// One to four words as a source of this kind, in channels from x on. The last is repeated.
    pub fn source(&self, words: &[Word], kind: Kind) -> Operand {
        let placed =
            std::array::from_fn(|channel| words.get(channel).copied().unwrap_or(Word::UNDEFINED));
        let mut defined = words.iter().filter(|word| word.file != File::Null);
        let first = defined.next().copied().unwrap_or(Word::number(0));
        // Modifiers are those of floats, so any other reader needs them applied first.
        let readable = kind == Kind::Float || !first.negate && !first.absolute;
        if readable && defined.all(|&word| word.goes_with(first)) {
            return self.operand(first, placed, kind);
        }
        let together = self.temporary(0);
        self.assign(together, placed);
        let moved = std::array::from_fn(|channel| match placed[channel].file {
            File::Null => Word::UNDEFINED,
            _ => Word::new(File::Temporary, together.index.offset as u32, channel as u8),
        });
        self.operand(Word::new(File::Temporary, together.index.offset as u32, 0), moved, kind)
    }

    /// The operand for those of `placed` that go with `first`. Other channels repeat a neighbour.
    fn operand(&self, first: Word, placed: [Word; 4], kind: Kind) -> Operand {
        let mut last = placed.into_iter().find(|word| word.goes_with(first)).unwrap_or(first);
        let placed = placed.map(|word| {
            last = if word.goes_with(first) { word } else { last };
            last
        });
        if first.file == File::Immediate {
            let mut literals = self.literals.borrow_mut();
            literals
                .push(Literal { words: placed.map(|word| word.index), float: kind == Kind::Float });
            return Operand::new(File::Immediate, literals.len() as u32 - 1);
        }
        Operand {
            dimension: first.dimension.map(|dimension| Index::from(u32::from(dimension))),
            swizzle: placed.map(|word| word.channel),
            negate: first.negate,
            absolute: first.absolute,
            ..Operand::new(first.file, first.index)
        }
    }

    /// Moves each defined word to its channel of `target`, with one MOV for each source.
    pub fn assign(&self, target: Operand, placed: [Word; 4]) {
        let mask_of = |wanted: &dyn Fn(Word) -> bool| {
            (0..4).filter(|&at| wanted(placed[at])).fold(0, |mask, at| mask | 1 << at)
        };
        let mut left: u8 = mask_of(&|word| word.file != File::Null);
        while let Some(channel) = channels(left).next() {
            let mask = mask_of(&|word| word.goes_with(placed[channel]));
            self.emit(
                Opcode::MOV,
                &[Operand { mask, ..target }, self.operand(placed[channel], placed, Kind::Any)],
            );
            left &= !mask;
        }
    }
}

/// The words that an instruction left in its result.
pub fn words_of(result: &Operand) -> Words {
    channels(result.mask)
        .map(|channel| Word::new(result.file, result.index.offset as u32, channel as u8))
        .collect()
}

/// The number of a TEMP.
pub fn temporary(operand: &Operand) -> Option<usize> {
    (operand.file == File::Temporary).then_some(operand.index.offset as usize)
}
