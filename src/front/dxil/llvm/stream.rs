//! LLVM's bitstream: nested blocks of records, which abbreviations compress.

use std::convert::identity;

use crate::error::{Error, Result, bail, ensure};

const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const UNABBREV_RECORD: u64 = 3;
const BLOCKINFO_SETBID: u32 = 1;

/// A literal field takes no bits, so without a limit a few bits could stand for any amount of work.
const MAX_FIELDS: u64 = 32;
/// How many characters one load holds.
const GROUP: usize = 7;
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

    /// The next 57 bits or more.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let at = self.position / 8;
        let word = match self.bytes.get(at..at + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.bytes, at),
        };
        word >> (self.position % 8)
    }

    /// Up to 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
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

    /// A number in chunks of six bits, which is what most of a module consists of. One load serves
    /// several: `window` starts as 0 and keeps the rest, below a marker that tells how much that is.
    #[inline(always)]
    fn number(&mut self, window: &mut u64) -> u64 {
        const MARKER: u64 = 1 << 54;
        if *window < 1 << 12 {
            *window = self.peek() & (MARKER - 1) | MARKER;
        }
        let chunks = *window;
        let number;
        if chunks & 0x20 == 0 {
            (number, *window, self.position) = (chunks & 0x1f, chunks >> 6, self.position + 6);
        } else if chunks & 0x800 == 0 {
            number = chunks & 0x1f | chunks >> 1 & 0x3e0;
            (*window, self.position) = (chunks >> 12, self.position + 12);
        } else {
            (*window, number) = (0, self.vbr(6));
        }
        number
    }

    #[inline(always)]
    fn numbers(&mut self, window: &mut u64, items: &mut [u64]) {
        // `for_each` is not inlined, and would keep the position in memory.
        for item in items {
            *item = self.number(window);
        }
    }

    /// `length` items of up to eight bits, a whole load at a time. It may fill `items` past them.
    #[inline(always)]
    fn characters(
        &mut self,
        width: u32,
        length: usize,
        items: &mut [u64],
        decode: impl Fn(u64) -> u64,
    ) {
        let end = self.position + length * width as usize;
        for group in items.as_chunks_mut::<GROUP>().0 {
            let mut window = self.peek();
            for item in group {
                (*item, window) = (decode(window & ((1 << width) - 1)), window >> width);
            }
            self.position += GROUP * width as usize;
        }
        self.position = end;
    }

    #[inline(always)]
    fn field(&mut self, field: &Field) -> u64 {
        let chunk = self.peek() & u64::from(field.mask);
        if chunk & u64::from(field.more) != 0 {
            return self.vbr(field.width.into());
        }
        self.position += usize::from(field.width);
        if field.is_char6 { char6(chunk) } else { chunk | field.literal }
    }

    /// One field in the definition of an abbreviation.
    #[inline(always)]
    fn encoding(&mut self) -> Result<Encoding> {
        let head = self.peek();
        if head & 1 == 1 {
            self.position += 1;
            return Ok(Encoding::Scalar(Field { literal: self.vbr(8), ..Field::fixed(0) }));
        }
        self.position += 4;
        Ok(match head >> 1 & 7 {
            encoding @ (1 | 2) => Encoding::Scalar(match (encoding, self.vbr(5)) {
                (1, width @ ..=32) | (_, width @ 0) => Field::fixed(width as u8),
                (2, width @ 2..=32) => {
                    Field { more: 1 << (width - 1), ..Field::fixed(width as u8) }
                }
                (_, width) => bail!("an abbreviation has a field of {width} bits"),
            }),
            3 => Encoding::Array,
            4 => Encoding::Scalar(Field { is_char6: true, ..Field::fixed(6) }),
            5 => Encoding::Blob,
            encoding => bail!("an abbreviation has the unknown encoding {encoding}"),
        })
    }

    /// Ends a record with a list, after its `first` operands. Returns the position after it.
    #[inline(never)]
    fn list(mut self, list: &List, first: usize, record: &mut Record) -> Result<usize> {
        let window = &mut 0;
        let length = self.length(window)?;
        let items = record.list(first, length, GROUP - 1);
        match list {
            List::Array(Field { is_char6: true, .. }) => self.characters(6, length, items, char6),
            List::Array(Field { width: 8, more: 0, .. }) => {
                self.characters(8, length, items, identity)
            }
            List::Array(Field { width: width @ ..8, more: 0, .. }) => {
                self.characters((*width).into(), length, items, identity)
            }
            List::Array(Field { width: 6, .. }) => self.numbers(window, &mut items[..length]),
            List::Array(field) => {
                for item in &mut items[..length] {
                    *item = self.field(field);
                }
            }
            List::Blob => {
                self.align();
                self.characters(8, length, items, identity);
                self.align();
            }
        }
        Ok(self.position)
    }

    /// The length of a list whose items take at least a bit each.
    #[inline(always)]
    fn length(&mut self, window: &mut u64) -> Result<usize> {
        let length = self.number(window);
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

#[inline(always)]
fn char6(code: u64) -> u64 {
    CHAR6[code as usize % 64].into()
}

/// A literal, fixed, variable or six-bit field. One form for all spares the reader a jump.
#[derive(Clone, Copy, Debug)]
struct Field {
    literal: u64,
    mask: u32,
    /// In a field of variable width, the bit that says that another chunk follows.
    more: u32,
    width: u8,
    is_char6: bool,
}

impl Field {
    fn fixed(width: u8) -> Self {
        Self { literal: 0, mask: ((1u64 << width) - 1) as u32, more: 0, width, is_char6: false }
    }
}

enum Encoding {
    Scalar(Field),
    /// Of the field that follows it.
    Array,
    Blob,
}

#[derive(Clone, Copy, Debug)]
enum List {
    Array(Field),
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

/// The operands of one record. Its buffer never shrinks, so filling it needs no test for room.
pub struct Record {
    buffer: Vec<u64>,
    length: usize,
}

impl Default for Record {
    fn default() -> Self {
        Self { buffer: vec![0; 4 * MAX_FIELDS as usize], length: 0 }
    }
}

impl std::ops::Deref for Record {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        &self.buffer[..self.length]
    }
}

impl Record {
    /// Ends the record with `count` operands after its `first` ones. Returns their places, and
    /// `spare` more.
    #[inline(always)]
    fn list(&mut self, first: usize, count: usize, spare: usize) -> &mut [u64] {
        self.length = first + count;
        if self.buffer.len() < self.length + spare {
            self.grow(self.length + spare);
        }
        &mut self.buffer[first..self.length + spare]
    }

    #[cold]
    fn grow(&mut self, size: usize) {
        self.buffer.resize(size, 0);
    }
}

#[derive(Clone, Copy, Debug)]
struct Abbreviation {
    /// Where its scalar fields are in [`Abbreviations::fields`]. The first is the record's code.
    fields: (u32, u32),
    list: Option<List>,
}

/// Every abbreviation of a module, kept so that a record can be shown later.
#[derive(Debug, Default)]
pub struct Abbreviations {
    fields: Vec<Field>,
    all: Vec<Abbreviation>,
}

impl Abbreviations {
    /// Reads the operands of the record whose id `bits` has just passed, and returns its code.
    #[inline(always)]
    fn read(&self, bits: &mut Bits, abbreviation: u16, record: &mut Record) -> Result<u32> {
        let Some(index) = usize::from(abbreviation).checked_sub(1) else {
            let window = &mut 0;
            let (code, length) = (bits.number(window), bits.length(window)?);
            bits.numbers(window, record.list(0, length, 0));
            return Ok(code as u32);
        };
        let Abbreviation { fields, list } = &self.all[index];
        let [code, scalars @ ..] = &self.fields[fields.0 as usize..fields.1 as usize] else {
            unreachable!("an abbreviation without a code is refused")
        };
        let code = if code.width == 0 { code.literal } else { bits.field(code) };
        for (place, field) in record.list(0, scalars.len(), 0).iter_mut().zip(scalars) {
            *place = bits.field(field);
        }
        if let Some(list) = list {
            bits.position = bits.list(list, scalars.len(), record)?;
        }
        Ok(code as u32)
    }

    /// Reads a definition, and returns its number.
    #[inline(always)]
    fn define(&mut self, bits: &mut Bits) -> Result<u16> {
        let (count, first, mut list) = (bits.vbr(5), self.fields.len(), None);
        ensure!((1..=MAX_FIELDS).contains(&count), "an abbreviation has {count} fields");
        let mut in_array = false;
        for at in 0..count {
            match bits.encoding()? {
                Encoding::Scalar(field) if !in_array => self.fields.push(field),
                Encoding::Scalar(item) if item.width > 0 => list = Some(List::Array(item)),
                Encoding::Array if at > 0 && at + 2 == count => in_array = true,
                Encoding::Blob if at > 0 && at + 1 == count && !in_array => list = Some(List::Blob),
                _ => bail!("an abbreviation has a misplaced array or blob"),
            }
        }
        self.all.push(Abbreviation { fields: (first as u32, self.fields.len() as u32), list });
        let Ok(number) = u16::try_from(self.all.len()) else {
            bail!("more than the limit of {} abbreviations", u16::MAX)
        };
        Ok(number)
    }

    /// Reads a record again: its code, its operands and the bit after its last.
    pub fn reread(&self, bytes: &[u8], span: Span) -> Option<(u32, Vec<u64>, usize)> {
        let mut bits = Bits::at(bytes, span.start as usize + usize::from(span.id_width));
        let mut record = Record::default();
        let code = self.read(&mut bits, span.abbreviation, &mut record).ok()?;
        Some((code, record.to_vec(), bits.position))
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
    /// Its end, or the file's if that comes first.
    limit: usize,
}

/// A block that was passed over, and can be entered later.
#[derive(Clone, Copy)]
pub struct Postponed {
    position: usize,
    scope: Scope,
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
        let end = bytes.len() * 8;
        let scope = Scope { id: u32::MAX, id_width: 2, first: 0, end, limit: end };
        let abbreviations =
            Abbreviations { fields: Vec::with_capacity(128), all: Vec::with_capacity(40) };
        Self {
            bits: Bits::at(bytes, 32),
            abbreviations,
            span: Span::default(),
            scope,
            outer: Vec::with_capacity(4),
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

    /// What is left of the open block.
    pub fn block_bytes(&self) -> usize {
        self.scope.limit.saturating_sub(self.bits.position) / 8
    }

    /// The next block or record of the open block. A record's operands replace `operands`.
    #[inline(always)]
    pub fn next(&mut self, operands: &mut Record) -> Result<Entry> {
        loop {
            // A local copy stays in registers.
            let (mut bits, id_width) = (self.bits, self.scope.id_width);
            let start = bits.position as u32;
            self.span = Span { start, abbreviation: 0, id_width: id_width as u8 };
            let id = bits.fixed(id_width);
            self.ensure_within(bits.position)?;
            let abbreviation = match id {
                UNABBREV_RECORD => 0,
                ..UNABBREV_RECORD => {
                    self.bits.position = bits.position;
                    match id {
                        END_BLOCK => return self.leave(),
                        ENTER_SUBBLOCK => return self.header(),
                        // The one id that is left defines an abbreviation.
                        _ => self.define()?,
                    }
                    continue;
                }
                _ => match self.visible.get(self.scope.first + (id as usize - 4)) {
                    Some(&abbreviation) => abbreviation,
                    None => bail!("abbreviation {id} is not defined"),
                },
            };
            self.span.abbreviation = abbreviation;
            let code = self.abbreviations.read(&mut bits, abbreviation, operands)?;
            self.ensure_within(bits.position)?;
            self.bits.position = bits.position;
            return Ok(Entry::Record(code));
        }
    }

    /// The code of the next record of the open block, passing over the blocks within it.
    #[inline(always)]
    pub fn record(&mut self, operands: &mut Record) -> Result<Option<u32>> {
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
        if position <= self.scope.limit { Ok(()) } else { Err(self.overrun(position)) }
    }

    #[cold]
    fn overrun(&self, position: usize) -> Error {
        Error::new(match position <= self.bits.bytes.len() * 8 {
            true => "a record runs past the end of its block",
            false => "the bitcode is cut short",
        })
    }

    #[inline(never)]
    fn header(&mut self) -> Result<Entry> {
        let (id, id_width) = (self.bits.vbr(8), self.bits.vbr(4));
        self.bits.align();
        let words = self.bits.fixed(32);
        self.ensure_within(self.bits.position)?;
        ensure!((2..=16).contains(&id_width), "a block has ids of {id_width} bits");
        // A block that is cut short is still read as far as it goes.
        let end = self.bits.position + (words * 32).min(self.bits.left() + 1) as usize;
        let id = u32::try_from(id).unwrap_or(u32::MAX);
        let (first, limit) = (self.visible.len(), end.min(self.bits.bytes.len() * 8));
        self.next = Scope { id, id_width: id_width as u32, first, end, limit };
        Ok(Entry::Block(id))
    }

    #[inline(never)]
    pub fn enter(&mut self) {
        self.outer.push(self.scope);
        self.scope = self.next;
        let own = self.inherited.iter().filter(|&&(id, _)| id == self.scope.id);
        self.visible.extend(own.map(|&(_, abbreviation)| abbreviation));
    }

    pub fn skip(&mut self) {
        self.bits = Bits::at(self.bits.bytes, self.next.end);
    }

    /// Skips the block whose header was read last, if it starts with a plain record of this code.
    pub fn postpone(&mut self, code: u32) -> Option<Postponed> {
        let (mut bits, scope) = (self.bits, self.next);
        let postponed = Postponed { position: bits.position, scope };
        let fits = bits.fixed(scope.id_width) == UNABBREV_RECORD && bits.vbr(6) == u64::from(code);
        (fits && scope.end == scope.limit).then(|| {
            self.skip();
            postponed
        })
    }

    /// Goes back to the header of a block. Returns the place to come back to in the same way.
    pub fn revisit(&mut self, block: Postponed) -> Postponed {
        let here = Postponed { position: self.bits.position, scope: self.next };
        self.bits.position = block.position;
        self.next = Scope { first: self.visible.len(), ..block.scope };
        here
    }

    /// Whether the block whose header was read last holds anything.
    pub fn has_content(&self) -> bool {
        let mut bits = self.bits;
        bits.fixed(self.next.id_width) != END_BLOCK
    }

    #[inline(never)]
    fn leave(&mut self) -> Result<Entry> {
        self.bits.align();
        self.visible.truncate(self.scope.first);
        self.scope = self.outer.pop().unwrap_or(self.scope);
        Ok(Entry::End)
    }

    #[inline(never)]
    fn define(&mut self) -> Result<()> {
        const MAX_INHERITED: usize = 256;
        let mut bits = self.bits;
        let abbreviation = self.abbreviations.define(&mut bits)?;
        self.bits = bits;
        match self.described {
            Some(id) => self.inherited.push((id, abbreviation)),
            None => self.visible.push(abbreviation),
        }
        let few = self.inherited.len() <= MAX_INHERITED;
        ensure!(few, "more than the limit of {MAX_INHERITED} shared abbreviations");
        Ok(())
    }

    /// Reads the open block as the one that defines abbreviations for other blocks.
    pub fn block_information(&mut self, operands: &mut Record) -> Result<()> {
        while let Some(code) = self.record(operands)? {
            if let (BLOCKINFO_SETBID, Some(&id)) = (code, operands.first()) {
                self.described = Some(id as u32);
            }
        }
        self.described = None;
        Ok(())
    }
}
