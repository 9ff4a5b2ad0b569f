//! LLVM's bitstream: nested blocks of records, which abbreviations compress.

use crate::error::{Result, bail, ensure};

const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREV_RECORD: u64 = 3;
const BLOCKINFO_SETBID: u32 = 1;

/// A literal field takes no bits, so without a limit a few bits could stand for any amount of work.
const MAX_FIELDS: u64 = 32;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Reads bits with one unaligned load for each field, which unlike refilling a window takes no
/// branch that is hard to predict. Past the end it gives zeros, so the position is checked once for
/// each record rather than for each field.
#[derive(Clone, Copy)]
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    fn at(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    fn left(&self) -> u64 {
        (self.bytes.len() * 8).saturating_sub(self.position) as u64
    }

    /// Up to 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let at = self.position / 8;
        let word = match self.bytes.get(at..at + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.bytes, at),
        };
        let value = word >> (self.position % 8) & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// A number in chunks whose top bit says that another follows. Bits past the 64th are dropped.
    #[inline(always)]
    fn vbr(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & (more - 1), width - 1);
        while chunk >= more && shift < 64 {
            chunk = self.fixed(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
        }
        value
    }

    /// Appends `length` items. `Vec::extend` is not inlined, and would keep the position in memory.
    #[inline(always)]
    fn list(&mut self, length: usize, items: &mut Vec<u64>, item: impl Fn(&mut Self) -> u64) {
        let first = items.len();
        items.resize(first + length, 0);
        items[first..].iter_mut().for_each(|place| *place = item(self));
    }

    #[inline(always)]
    fn field(&mut self, field: Field) -> u64 {
        match field {
            Field::Literal(value) => value,
            Field::Fixed(width) => self.fixed(width),
            Field::Vbr(width) => self.vbr(width),
            Field::Char6 => CHAR6[self.fixed(6) as usize].into(),
            Field::Array | Field::Blob => 0,
        }
    }

    /// The length of a list whose items take at least a bit each.
    #[inline(always)]
    fn length(&mut self) -> Result<usize> {
        let length = self.vbr(6);
        ensure!(length <= self.left(), "{length} operands do not fit in what is left of the file");
        Ok(length as usize)
    }

    fn align(&mut self) {
        *self = Self::at(self.bytes, self.position.next_multiple_of(32));
    }
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes
        .get(at..)
        .unwrap_or_default()
        .iter()
        .rev()
        .fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Vbr(u32),
    Char6,
    /// Of the field that follows it.
    Array,
    Blob,
}

/// Where a record is, and enough to read it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// Bits from the start of the bitcode.
    pub start: u32,
    /// Counts from 1; 0 for a record without one.
    abbreviation: u16,
    id_width: u8,
}

/// Every abbreviation of a module, kept so that a record can be shown later.
#[derive(Debug, Default)]
pub struct Abbreviations {
    fields: Vec<Field>,
    ends: Vec<u32>,
}

impl Abbreviations {
    /// Reads the operands of the record whose id `bits` has just passed, and returns its code.
    #[inline(always)]
    fn read(&self, bits: &mut Bits, abbreviation: u16, operands: &mut Vec<u64>) -> Result<u32> {
        operands.clear();
        let Some(index) = usize::from(abbreviation).checked_sub(1) else {
            let code = bits.vbr(6);
            let length = bits.length()?;
            bits.list(length, operands, |bits| bits.vbr(6));
            return Ok(code as u32);
        };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut fields = self.fields[start as usize..self.ends[index] as usize].iter();
        let code = bits.field(*fields.next().unwrap_or(&Field::Literal(0)));
        while let Some(&field) = fields.next() {
            match (field, fields.as_slice()) {
                (Field::Array, &[item]) => {
                    let length = bits.length()?;
                    match item {
                        Field::Fixed(width) => {
                            bits.list(length, operands, |bits| bits.fixed(width))
                        }
                        Field::Char6 => {
                            bits.list(length, operands, |bits| bits.field(Field::Char6))
                        }
                        _ => bits.list(length, operands, |bits| bits.field(item)),
                    }
                    break;
                }
                (Field::Blob, _) => {
                    let length = bits.length()?;
                    bits.align();
                    bits.list(length, operands, |bits| bits.fixed(8));
                    bits.align();
                }
                _ => operands.push(bits.field(field)),
            }
        }
        Ok(code as u32)
    }

    /// Reads a definition, and returns its number.
    fn define(&mut self, bits: &mut Bits) -> Result<u16> {
        let (count, first) = (bits.vbr(5), self.fields.len());
        ensure!((1..=MAX_FIELDS).contains(&count), "an abbreviation has {count} fields");
        for _ in 0..count {
            let field = match if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) } {
                None => Field::Literal(bits.vbr(8)),
                Some(encoding @ (1 | 2)) => match (encoding, bits.vbr(5)) {
                    (_, 0) => Field::Literal(0),
                    (1, width @ ..=32) => Field::Fixed(width as u32),
                    (2, width @ 2..=32) => Field::Vbr(width as u32),
                    (_, width) => bail!("an abbreviation has a field of {width} bits"),
                },
                Some(3) => Field::Array,
                Some(4) => Field::Char6,
                Some(5) => Field::Blob,
                Some(encoding) => bail!("an abbreviation has the unknown encoding {encoding}"),
            };
            self.fields.push(field);
        }
        let scalars = match &self.fields[first..] {
            [scalars @ .., Field::Array, Field::Fixed(_) | Field::Vbr(_) | Field::Char6]
            | [scalars @ .., Field::Blob]
            | scalars => scalars,
        };
        let is_list = |field: &Field| matches!(field, Field::Array | Field::Blob);
        let well_formed = !scalars.is_empty() && !scalars.iter().any(is_list);
        ensure!(well_formed, "an abbreviation has a misplaced array or blob");
        self.ends.push(self.fields.len() as u32);
        let Ok(number) = u16::try_from(self.ends.len()) else {
            bail!("more than the limit of {} abbreviations", u16::MAX)
        };
        Ok(number)
    }

    /// Reads a record again: its code, its operands and the bit after its last.
    pub fn reread(&self, bytes: &[u8], span: Span) -> Option<(u32, Vec<u64>, usize)> {
        let mut bits = Bits::at(bytes, span.start as usize + usize::from(span.id_width));
        let mut operands = Vec::new();
        let code = self.read(&mut bits, span.abbreviation, &mut operands).ok()?;
        Some((code, operands, bits.position))
    }
}

pub enum Entry {
    /// The header of a block with this id. [`Stream::enter`] or [`Stream::skip`] comes next.
    Block(u32),
    /// A record with this code.
    Record(u32),
    End,
}

/// A block that is being read.
#[derive(Clone, Copy, Default)]
struct Scope {
    id: u32,
    id_width: u32,
    /// Where its abbreviations start in [`Stream::visible`].
    first: usize,
    end: usize,
}

pub struct Stream<'a> {
    bits: Bits<'a>,
    pub abbreviations: Abbreviations,
    /// Of the entry that was read last.
    pub span: Span,
    scope: Scope,
    outer: Vec<Scope>,
    /// The block whose header was read last.
    next: Scope,
    /// The abbreviations of the open blocks.
    visible: Vec<u16>,
    /// Those that every block of an id starts with.
    inherited: Vec<(u32, u16)>,
    /// In the block of block information, the id that definitions are for.
    described: Option<u32>,
}

impl<'a> Stream<'a> {
    /// Starts after the magic number.
    pub fn new(bytes: &'a [u8]) -> Self {
        let scope = Scope { id: u32::MAX, id_width: 2, first: 0, end: bytes.len() * 8 };
        let abbreviations =
            Abbreviations { fields: Vec::with_capacity(128), ends: Vec::with_capacity(32) };
        Self {
            bits: Bits::at(bytes, 32),
            abbreviations,
            span: Span::default(),
            scope,
            outer: Vec::new(),
            next: scope,
            visible: Vec::with_capacity(32),
            inherited: Vec::with_capacity(16),
            described: None,
        }
    }

    /// The id of the innermost open block.
    pub fn block(&self) -> u32 {
        self.scope.id
    }

    /// The next block or record of the open block. A record's operands replace `operands`.
    pub fn next(&mut self, operands: &mut Vec<u64>) -> Result<Entry> {
        // A local copy stays in registers.
        let mut bits = self.bits;
        let entry = loop {
            let (start, id_width) = (bits.position, self.scope.id_width);
            self.span = Span { start: start as u32, abbreviation: 0, id_width: id_width as u8 };
            self.ensure_within(start + id_width as usize)?;
            match bits.fixed(id_width) {
                id @ (END_BLOCK | ENTER_SUBBLOCK | DEFINE_ABBREV) => {
                    self.bits = bits;
                    match id {
                        END_BLOCK => return self.leave(),
                        ENTER_SUBBLOCK => return self.header(),
                        _ => self.define()?,
                    }
                    bits = self.bits;
                    continue;
                }
                UNABBREV_RECORD => {}
                id => match self.visible.get(self.scope.first + (id as usize - 4)) {
                    Some(&abbreviation) => self.span.abbreviation = abbreviation,
                    None => bail!("abbreviation {id} is not defined"),
                },
            }
            break self.abbreviations.read(&mut bits, self.span.abbreviation, operands)?;
        };
        self.ensure_within(bits.position)?;
        self.bits = bits;
        Ok(Entry::Record(entry))
    }

    /// The code of the next record of the open block, passing over the blocks within it.
    #[inline]
    pub fn record(&mut self, operands: &mut Vec<u64>) -> Result<Option<u32>> {
        loop {
            match self.next(operands)? {
                Entry::Block(_) => self.skip(),
                Entry::Record(code) => return Ok(Some(code)),
                Entry::End => return Ok(None),
            }
        }
    }

    #[inline(always)]
    fn ensure_within(&self, position: usize) -> Result<()> {
        ensure!(position <= self.bits.bytes.len() * 8, "the bitcode is cut short");
        ensure!(position <= self.scope.end, "a record runs past the end of its block");
        Ok(())
    }

    fn header(&mut self) -> Result<Entry> {
        let (id, id_width) = (self.bits.vbr(8), self.bits.vbr(4));
        self.bits.align();
        let words = self.bits.fixed(32);
        self.ensure_within(self.bits.position)?;
        ensure!((2..=16).contains(&id_width), "a block has ids of {id_width} bits");
        // A block that is cut short is still read as far as it goes.
        let end = self.bits.position + (words * 32).min(self.bits.left() + 1) as usize;
        let id = u32::try_from(id).unwrap_or(u32::MAX);
        self.next = Scope { id, id_width: id_width as u32, first: self.visible.len(), end };
        Ok(Entry::Block(id))
    }

    pub fn enter(&mut self) {
        self.outer.push(self.scope);
        self.scope = self.next;
        let own = self.inherited.iter().filter(|&&(id, _)| id == self.scope.id);
        self.visible.extend(own.map(|&(_, abbreviation)| abbreviation));
    }

    pub fn skip(&mut self) {
        self.bits = Bits::at(self.bits.bytes, self.next.end);
    }

    fn leave(&mut self) -> Result<Entry> {
        self.bits.align();
        self.visible.truncate(self.scope.first);
        self.scope = self.outer.pop().unwrap_or(self.scope);
        Ok(Entry::End)
    }

    fn define(&mut self) -> Result<()> {
        const MAX_INHERITED: usize = 256;
        let abbreviation = self.abbreviations.define(&mut self.bits)?;
        match self.described {
            Some(id) => self.inherited.push((id, abbreviation)),
            None => self.visible.push(abbreviation),
        }
        let few = self.inherited.len() <= MAX_INHERITED;
        ensure!(few, "more than the limit of {MAX_INHERITED} shared abbreviations");
        Ok(())
    }

    /// Reads the open block as the one that defines abbreviations for other blocks.
    pub fn block_information(&mut self, operands: &mut Vec<u64>) -> Result<()> {
        while let Some(code) = self.record(operands)? {
            if let (BLOCKINFO_SETBID, Some(&id)) = (code, operands.first()) {
                self.described = Some(id as u32);
            }
        }
        self.described = None;
        Ok(())
    }
}
