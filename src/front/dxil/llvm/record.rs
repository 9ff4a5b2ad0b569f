//! The records of LLVM's bitstream, and the abbreviations that compress them.

use std::array::from_fn;

use super::bits::Bits;
use crate::error::{Error, Result, bail, ensure, error};
use crate::spare::{self, SpareVec};

spare::items!(Field, Abbreviation);

/// A literal field takes no bits, so without a limit a few bits could stand for any amount of work.
const MAX_FIELDS: usize = 32;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// Where a record is, and enough to read it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// Bits from the start of the bitcode.
    pub start: u32,
    /// Counts from 1; 0 for a record without one.
    pub(super) abbreviation: u16,
    pub(super) id_width: u16,
}

/// A literal, fixed, variable or six-bit field. One form for all spares the reader a jump.
#[derive(Clone, Copy, Debug)]
struct Field {
    literal: u64,
    mask: u32,
    /// In a field of variable width, the bit that says that another chunk follows.
    more: u32,
    width: u32,
    is_char6: bool,
}

impl Field {
    const fn fixed(width: u32) -> Self {
        Self { literal: 0, mask: ((1u64 << width) - 1) as u32, more: 0, width, is_char6: false }
    }

    #[inline(always)]
    fn read(&self, bits: &mut Bits) -> u64 {
        let chunk = bits.peek(self.width) & u64::from(self.mask);
        if chunk & u64::from(self.more) != 0 {
            return bits.vbr(self.width);
        }
        bits.pass(self.width);
        if self.is_char6 { CHAR6[chunk as usize % 64].into() } else { chunk | self.literal }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum List {
    None,
    /// Of the abbreviation's last field.
    Array,
    Blob,
}

/// The records of a block that end in text: a bit for each code, and the operands before the text.
#[derive(Clone, Copy, Default)]
pub struct Texts {
    pub codes: u32,
    pub first: u32,
}

/// An array of characters that was passed over.
#[derive(Clone, Copy)]
struct Characters {
    position: usize,
    length: usize,
    /// With six bits, they index [`CHAR6`].
    width: u32,
}

/// The operands of one record. Its buffer never shrinks, so filling it needs no test for room.
pub struct Record {
    buffer: Vec<u64>,
    length: usize,
    /// What follows the operands in a record of [`Texts`], until [`text`](Self::text) takes it.
    characters: Option<Characters>,
}

impl Default for Record {
    fn default() -> Self {
        Self { buffer: vec![0; 4 * MAX_FIELDS], length: 0, characters: None }
    }
}

impl std::ops::Deref for Record {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        &self.buffer[..self.length]
    }
}

/// A record has more operands than its buffer has room for. Nothing of it counts as read.
#[derive(Clone, Copy)]
pub struct Overflow {
    first: usize,
    count: u64,
}

impl Record {
    /// Reads a record without an abbreviation, whose id `bits` has just passed. Returns its code.
    #[inline(always)]
    pub fn read(&mut self, bits: &mut Bits) -> Result<u32, Overflow> {
        let (code, length) = (bits.number(), bits.number());
        // `for_each` is not inlined, and would keep the position in memory.
        for item in self.list(0, length)? {
            *item = bits.number();
        }
        Ok(code as u32)
    }

    /// Ends the record with `count` operands after its `first` ones, and returns their places.
    #[inline(always)]
    fn list(&mut self, first: usize, count: u64) -> Result<&mut [u64], Overflow> {
        let rest = self.buffer.get_mut(first..).unwrap_or_default();
        let places = usize::try_from(count).ok().and_then(|count| rest.get_mut(..count));
        let places = places.ok_or(Overflow { first, count })?;
        self.length = first + places.len();
        Ok(places)
    }

    #[inline(always)]
    fn take_first(&mut self) -> u64 {
        let mut first = 0;
        self.buffer
            .iter_mut()
            .take(self.length)
            .rev()
            .for_each(|item| std::mem::swap(item, &mut first));
        self.length -= 1;
        first
    }

    /// Makes room to read a record again. Each operand takes at least one of the bits `left`.
    pub fn grow(&mut self, Overflow { first, count }: Overflow, left: u64) -> Result<()> {
        ensure!(count <= left, "{count} operands do not fit in what is left of the file");
        self.buffer.resize(self.buffer.len().max(first + count as usize), 0);
        Ok(())
    }

    /// Appends the operands from `first` on to `text`. `bytes` is the bitcode.
    #[inline]
    pub fn text(&mut self, first: usize, bytes: &[u8], text: &mut Vec<u8>) {
        match self.characters.take() {
            Some(characters) => characters.append(bytes, text),
            None => text.extend(self.iter().skip(first).map(|&character| character as u8)),
        }
    }
}

impl Characters {
    #[inline(never)]
    fn append(self, bytes: &[u8], text: &mut Vec<u8>) {
        match self.width {
            6 => self.unpack::<8>(bytes, text, |bits| {
                from_fn(|at| CHAR6[(bits >> (6 * at)) as usize % 64])
            }),
            7 => self.unpack::<8>(bytes, text, |bits| from_fn(|at| (bits >> (7 * at)) as u8 % 128)),
            _ => self.unpack::<7>(bytes, text, u64::to_le_bytes),
        }
    }

    /// One load holds `GROUP` characters.
    #[inline(always)]
    fn unpack<const GROUP: usize>(
        self,
        bytes: &[u8],
        text: &mut Vec<u8>,
        decode: impl Fn(u64) -> [u8; 8],
    ) {
        let (mut position, end) = (self.position, text.len() + self.length);
        while text.len() < end {
            let start = text.len();
            text.extend_from_slice(&decode(Bits::at(bytes, position).peek(0)));
            text.truncate(start + GROUP);
            position += GROUP * self.width as usize;
        }
        text.truncate(end);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Abbreviation {
    /// The record's code, if that is a literal. Otherwise it is the first of the fields.
    code: Option<u32>,
    /// Where its scalar fields are in [`Abbreviations::fields`]. An array's item follows them.
    fields: (u32, u32),
    list: List,
}

/// Every abbreviation of a module, kept so that a record can be shown later.
#[derive(Debug, Default)]
pub struct Abbreviations {
    fields: SpareVec<Field>,
    all: SpareVec<Abbreviation>,
}

impl Abbreviation {
    #[inline]
    pub fn has_list(&self) -> bool {
        self.list != List::None
    }
}

impl Abbreviations {
    /// With room for those that DXC defines.
    pub fn new() -> Self {
        Self { fields: SpareVec::with_capacity(112), all: SpareVec::with_capacity(40) }
    }

    #[inline]
    pub fn get(&self, number: u16) -> Option<&Abbreviation> {
        self.all.get(usize::from(number).wrapping_sub(1))
    }

    /// Reads the record whose id `bits` has just passed, up to any list. Returns its code.
    #[inline(always)]
    pub fn read_scalars(
        &self,
        abbreviation: &Abbreviation,
        bits: &mut Bits,
        record: &mut Record,
    ) -> u32 {
        let (first, end) = abbreviation.fields;
        let fields = self.fields.get(first as usize..end as usize).unwrap_or_default();
        record.length = fields.len();
        for (place, field) in record.buffer.iter_mut().zip(fields) {
            *place = field.read(bits);
        }
        abbreviation.code.unwrap_or_else(|| record.take_first() as u32)
    }

    /// Reads the list that ends a record. One of characters is only passed over if it `is_text`.
    #[inline(always)]
    pub fn read_list(
        &self,
        abbreviation: &Abbreviation,
        bits: &mut Bits,
        is_text: bool,
        record: &mut Record,
    ) -> Result<(), Overflow> {
        let (first, count) = (record.length, bits.number());
        if abbreviation.list == List::Blob {
            bits.align();
            record.list(first, count)?.fill_with(|| bits.fixed(8));
            bits.align();
            return Ok(());
        }
        let item = &self.fields[abbreviation.fields.1 as usize];
        if is_text
            && item.more == 0
            && (item.is_char6 || matches!(item.width, 7 | 8))
            && count <= bits.left()
        {
            let (position, length, width) = (bits.position(), count as usize, item.width);
            record.characters = Some(Characters { position, length, width });
            bits.skip(length * width as usize);
            return Ok(());
        }
        for place in record.list(first, count)? {
            *place = item.read(bits);
        }
        Ok(())
    }

    /// Reads a definition, and returns its number.
    #[inline(always)]
    pub fn define(&mut self, bits: &mut Bits) -> Result<u16> {
        let (count, first, mut list) = (bits.vbr(5), self.fields.len() as u32, List::None);
        let mut code = None;
        ensure!((1..=MAX_FIELDS as u64).contains(&count), "an abbreviation has {count} fields");
        for left in (0..count).rev() {
            // Whether it is a literal, and if not its encoding.
            let head = bits.peek(4);
            bits.pass(if head & 1 == 1 { 1 } else { 4 });
            let field = match head & 0xf {
                _ if head & 1 == 1 && left + 1 == count => {
                    code = Some(bits.vbr(8) as u32);
                    continue;
                }
                _ if head & 1 == 1 => Field { literal: bits.vbr(8), ..Field::fixed(0) },
                0b0010 => Field::fixed(width(bits.vbr(5), 1)?),
                0b0100 => {
                    let width = width(bits.vbr(5), 2)?;
                    Field { more: ((1u64 << width) / 2) as u32, ..Field::fixed(width) }
                }
                0b1000 => Field { is_char6: true, ..Field::fixed(6) },
                kind @ (0b0110 | 0b1010) => {
                    let is_array = kind == 0b0110;
                    if list != List::None || left + 1 == count || left != u64::from(is_array) {
                        return Err(misplaced());
                    }
                    list = if is_array { List::Array } else { List::Blob };
                    continue;
                }
                kind => bail!("an abbreviation has the unknown encoding {}", kind >> 1),
            };
            if list == List::Array && field.width == 0 {
                return Err(misplaced());
            }
            self.fields.push(field);
        }
        let Ok(number) = u16::try_from(self.all.len() + 1) else {
            bail!("more than the limit of {} abbreviations", u16::MAX)
        };
        let end = self.fields.len() as u32 - u32::from(list == List::Array);
        self.all.push(Abbreviation { code, fields: (first, end), list });
        Ok(number)
    }

    /// Reads a record again: its code, its operands and the bit after its last.
    pub fn reread(&self, bytes: &[u8], span: Span) -> Option<(u32, Vec<u64>, usize)> {
        let mut record = Record::default();
        loop {
            let bits = &mut Bits::at(bytes, span.start as usize + usize::from(span.id_width));
            let code = match self.get(span.abbreviation) {
                None => record.read(bits),
                Some(abbreviation) => {
                    let code = self.read_scalars(abbreviation, bits, &mut record);
                    let list = abbreviation
                        .has_list()
                        .then(|| self.read_list(abbreviation, bits, false, &mut record));
                    list.transpose().map(|_| code)
                }
            };
            match code {
                Ok(code) => return Some((code, record.to_vec(), bits.position())),
                Err(overflow) => record.grow(overflow, bits.left()).ok()?,
            }
        }
    }
}

/// The width of a field, which is none or from `least` on.
#[inline(always)]
fn width(bits: u64, least: u64) -> Result<u32> {
    #[cold]
    fn unfit(bits: u64) -> Error {
        error!("an abbreviation has a field of {bits} bits")
    }
    if bits == 0 || (least..=32).contains(&bits) { Ok(bits as u32) } else { Err(unfit(bits)) }
}

#[cold]
fn misplaced() -> Error {
    Error::new("an abbreviation has a misplaced array or blob")
}
