//! Instruction words. The one [table](table) gives decoding, fields and text.

mod piece;
mod print;
mod table;

pub use piece::Field;
pub use table::Opcode;

use piece::{Bits, FIELDS, Number, Piece, Style};
use table::ENCODINGS;

/// The register that reads as zero and discards what is written.
pub const RZ: u32 = 255;
/// The predicate that is always true.
pub const PT: u32 = 7;
/// The test of the condition codes that always holds.
const ALWAYS: u32 = 15;

/// Where the second and third source operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// In registers, if there are any.
    R,
    /// The second is a constant.
    K,
    /// The second is an immediate, whose sign takes a bit from the opcode.
    I,
    /// The second is a 32-bit immediate.
    W,
    /// The third is a constant, and the second takes its register field.
    RK,
    /// There are none, and no guard predicate either.
    U,
}

pub struct Encoding {
    opcode: Opcode,
    mnemonic: &'static str,
    mask: u16,
    forms: &'static [(Form, u16)],
    pieces: &'static [Piece],
    fields: [Bits; FIELDS],
    immediate: Number,
    /// A bit for each piece that has illegal values.
    checked: u32,
}

impl Encoding {
    const fn new(
        opcode: Opcode,
        mnemonic: &'static str,
        mask: u16,
        forms: &'static [(Form, u16)],
        pieces: &'static [Piece],
    ) -> Self {
        let (mut fields, mut immediate) = ([Bits::ABSENT; FIELDS], Number::Unsigned);
        let (mut index, mut checked) = (0, 0);
        while index < pieces.len() {
            let Piece { field, bits, style, illegal } = pieces[index];
            if !matches!(field, Field::None) {
                fields[field as usize] = bits;
            }
            if let Style::SourceB(number) = style {
                immediate = number;
            }
            if illegal != 0 && illegal.trailing_zeros() < 1 << bits.width {
                checked |= 1 << index;
            }
            index += 1;
        }
        Self { opcode, mnemonic, mask, forms, pieces, fields, immediate, checked }
    }
}

/// The row and form for each value of a word's top 13 bits.
static BY_OPCODE: [(u8, Form); 1 << 13] = {
    let mut map = [(0, Form::U); 1 << 13];
    assert!(ENCODINGS.len() <= 256);
    let mut row = 0;
    while row < ENCODINGS.len() {
        let mut index = 0;
        while index < ENCODINGS[row].forms.len() {
            let (form, bits) = ENCODINGS[row].forms[index];
            let sign = if matches!(form, Form::I) { 0x100 } else { 0 };
            let free = (!ENCODINGS[row].mask | sign) >> 3;
            let mut subset = free;
            loop {
                let entry = &mut map[(bits >> 3 | subset) as usize];
                assert!(entry.0 == 0, "two encodings overlap");
                *entry = (row as u8, form);
                if subset == 0 {
                    break;
                }
                subset = (subset - 1) & free;
            }
            index += 1;
        }
        row += 1;
    }
    map
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(u32),
    /// The offset is in bytes.
    Constant {
        bank: u32,
        offset: u32,
    },
    /// For a double, its high word.
    Immediate(u32),
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub word: u64,
    pub opcode: Opcode,
    form: Form,
    encoding: &'static Encoding,
}

impl Instruction {
    /// A word with an unknown opcode, or a reserved value in a field, is [`Opcode::Illegal`].
    pub fn decode(word: u64) -> Self {
        let (row, mut form) = BY_OPCODE[(word >> 51) as usize];
        let mut encoding = &ENCODINGS[usize::from(row)];
        let mut checked = encoding.checked;
        while checked != 0 {
            let piece = &encoding.pieces[checked.trailing_zeros() as usize];
            if piece.illegal >> piece.bits.of(word) & 1 != 0 {
                (encoding, form) = (&ENCODINGS[0], Form::U);
                break;
            }
            checked &= checked - 1;
        }
        Self { word, opcode: encoding.opcode, form, encoding }
    }

    pub fn mnemonic(self) -> &'static str {
        self.encoding.mnemonic
    }

    #[inline]
    pub fn has(self, field: Field) -> bool {
        self.encoding.fields[field as usize].width != 0
    }

    /// A field that the encoding lacks is zero.
    #[inline]
    pub fn get(self, field: Field) -> u32 {
        self.encoding.fields[field as usize].of(self.word)
    }

    #[inline]
    pub fn is(self, field: Field) -> bool {
        self.get(field) != 0
    }

    #[inline]
    pub fn get_or(self, field: Field, absent: u32) -> u32 {
        if self.has(field) { self.get(field) } else { absent }
    }

    /// The guard predicate, with its negation in bit 3.
    #[inline]
    pub fn guard(self) -> u32 {
        if self.form == Form::U { PT } else { (self.word >> 16) as u32 & 15 }
    }

    /// The test of the condition codes that a transfer of control makes, if it makes one.
    pub fn flow_test(self) -> Option<u32> {
        use Opcode::*;
        let transfers =
            matches!(self.opcode, Bra | Brx | Sync | Brk | Cont | Ret | Longjmp | Exit | Kil);
        Some(self.get(Field::Test)).filter(|&test| transfers && test != ALWAYS)
    }

    pub fn is_conditional(self) -> bool {
        self.guard() != PT || self.flow_test().is_some()
    }

    /// The register of an address, which is where operand A always is.
    #[inline]
    pub fn base(self) -> u32 {
        (self.word >> 8) as u32 & 255
    }

    /// The displacement of an address or a branch, in bytes.
    pub fn offset(self) -> i32 {
        let bits = self.encoding.fields[Field::Offset as usize];
        match (self.opcode, bits.width) {
            (Opcode::Ald | Opcode::Ast | Opcode::Ipa, _) => bits.of(self.word) as i32,
            (Opcode::Ldc, _) if self.base() == RZ => bits.of(self.word) as i32,
            (_, 22 | 30) => bits.signed(self.word) << 2,
            _ => bits.signed(self.word),
        }
    }

    /// Whether it is a JMP, JMX or JCAL, whose target counts from the start of the code region.
    pub fn is_absolute(self) -> bool {
        matches!(self.opcode, Opcode::Bra | Opcode::Brx | Opcode::Cal)
            && self.encoding.fields[Field::Offset as usize].width == 32
    }

    /// Where a relative branch at `address` leads.
    pub fn target(self, address: u32) -> i64 {
        i64::from(address) + 8 + i64::from(self.offset())
    }

    fn constant(self) -> Source {
        let (bank, words) = ((self.word >> 34) as u32 & 31, (self.word >> 20) as u32 & 0x3fff);
        Source::Constant { bank, offset: words * 4 }
    }

    #[inline]
    pub fn source_b(self) -> Source {
        match self.form {
            Form::R | Form::U => Source::Register((self.word >> 20) as u32 & 255),
            Form::RK => Source::Register(self.get(Field::C)),
            Form::K => self.constant(),
            Form::I | Form::W => Source::Immediate(self.immediate()),
        }
    }

    #[inline]
    pub fn source_c(self) -> Source {
        match self.form {
            Form::RK => self.constant(),
            _ => Source::Register(self.get_or(Field::C, RZ)),
        }
    }

    fn immediate(self) -> u32 {
        let bits = self.encoding.fields[Field::Immediate as usize];
        let raw = bits.of(self.word);
        match self.encoding.immediate {
            _ if bits.width == 32 => raw,
            Number::Unsigned => raw,
            Number::Signed => bits.signed(self.word) as u32,
            Number::Float | Number::Double => raw << 12,
            Number::Halves => (raw & 0x3ff) << 6 | raw >> 10 << 22,
        }
    }

    /// The second operand of a video instruction, and which part of it is taken.
    pub fn video_b(self) -> (Source, u32) {
        const LOW_HALF: u32 = 4;
        match self.is(Field::ConstantB) {
            true => (self.source_b(), self.get(Field::PartB)),
            false => (Source::Immediate((self.word >> 20) as u32 & 0xffff), LOW_HALF),
        }
    }

    /// The lane or distance of a shuffle, and its segment mask and clamp.
    pub fn shuffle_sources(self) -> [Source; 2] {
        let operands =
            [(Field::ConstantB, Field::Immediate, 20), (Field::ConstantC, Field::Mask, 39)];
        operands.map(|(is_immediate, immediate, register)| match self.is(is_immediate) {
            true => Source::Immediate(self.get(immediate)),
            false => Source::Register((self.word >> register) as u32 & 255),
        })
    }

    /// The registers with what a compare-and-swap compares with, and with what it stores.
    pub fn swap_registers(self, words: u32) -> [u32; 2] {
        let first = self.get(Field::B);
        match (self.opcode, self.get(Field::Source)) {
            (Opcode::SuatomCas, _) | (_, 0) => [first, (first + words).min(RZ)],
            (_, 1) => [first, RZ],
            _ => [RZ, first],
        }
    }

    /// The handle of a surface instruction: a register, or a word of the handle buffer.
    pub fn surface_handle(self) -> Source {
        match self.has(Field::Handle) || self.is(Field::ConstantC) {
            true => Source::Immediate((self.word >> 36) as u32 & 0x1fff),
            false => Source::Register((self.word >> 39) as u32 & 255),
        }
    }

    /// The predicate that is set if a texel is not resident. Surface instructions complement its number.
    pub fn fault_predicate(self) -> u32 {
        if self.has(Field::Raw) {
            PT - self.get(Field::Clamp)
        } else {
            self.get_or(Field::PredDest, PT)
        }
    }

    /// The mask of the components that TEXS or TLDS writes; 0 for a reserved value.
    pub fn components(self) -> u32 {
        let masks = match self.get(Field::Dest2) {
            RZ => [1, 2, 4, 8, 3, 9, 10, 12],
            _ => [7, 11, 13, 14, 15, 0, 0, 0],
        };
        masks[self.get(Field::Mask) as usize]
    }
}

/// The address of an instruction. Every fourth word, from the first on, is scheduling data.
pub fn address_of(index: usize) -> u32 {
    (index / 3 * 32 + (index % 3 + 1) * 8) as u32
}

/// The instruction that runs next at an address, which may be that of a scheduling word.
pub fn index_at(address: u32) -> Option<usize> {
    let address = address.is_multiple_of(8).then_some(address as usize)?;
    Some(address / 32 * 3 + (address % 32 / 8).saturating_sub(1))
}
