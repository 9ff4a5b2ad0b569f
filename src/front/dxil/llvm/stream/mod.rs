//! LLVM's bitstream: nested blocks of records.

use smallvec::SmallVec;

use super::bits::Bits;
use super::codes;
use super::record::{Abbreviations, Overflow, Record, Span, Texts};
use crate::error::{Error, Result, bail, ensure};

const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREV_RECORD: u64 = 3;
const BLOCKINFO_SETBID: u32 = 1;
const MAX_INHERITED: usize = 256;

#[derive(Clone, Copy)]
pub enum Entry {
    /// A record with this code.
    Record(u32),
    /// The header of a block with this id. [`Stream::enter`] or [`Stream::skip`] comes next.
    Block(u32),
    End,
}

/// A block that is being read.
#[derive(Clone, Copy)]
struct Scope {
    id: u32,
    id_width: u16,
    /// The low `id_width` bits.
    id_mask: u16,
    texts: Texts,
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
    pub bytes: &'a [u8],
    position: usize,
    pub abbreviations: Abbreviations,
    /// Of the entry that was read last.
    pub span: Span,
    /// That entry; `None` if it could not be read.
    pub last: Option<Entry>,
    /// Why not.
    fault: Option<Error>,
    scope: Scope,
    outer: SmallVec<[Scope; 4]>,
    /// The block whose header was read last.
    next: Scope,
    /// The abbreviations of the open blocks.
    visible: Vec<u16>,
    /// Those that every block of an id starts with, in runs of one id.
    inherited: SmallVec<[(u32, std::ops::RangeInclusive<u16>); 4]>,
    /// In the block of block information, the id that definitions are for.
    described: Option<u32>,
    inherited_count: usize,
}

impl<'a> Stream<'a> {
    /// Starts after the magic number.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let (end, texts) = (bytes.len() * 8, Texts::default());
        let scope =
            Scope { id: u32::MAX, id_width: 2, id_mask: 3, texts, first: 0, end, limit: end };
        Self {
            bytes,
            position: 32,
            abbreviations: Abbreviations::new(),
            span: Span::default(),
            last: None,
            fault: None,
            scope,
            outer: SmallVec::new(),
            next: scope,
            visible: Vec::with_capacity(32),
            inherited: SmallVec::new(),
            described: None,
            inherited_count: 0,
        }
    }

    /// The id of the innermost open block.
    pub fn block(&self) -> u32 {
        self.scope.id
    }

    /// What is left of the open block.
    pub fn block_bytes(&self) -> usize {
        self.scope.limit.saturating_sub(self.position) / 8
    }

    /// The next block or record of the open block. A record's operands replace those of `record`.
    #[inline(always)]
    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        self.last = self.read(record);
        self.last.ok_or_else(|| self.fault.take().expect("an entry that is not read has a fault"))
    }

    /// The code of the next record of the open block, passing over the blocks within it.
    #[inline(always)]
    pub fn record(&mut self, record: &mut Record) -> Result<Option<u32>> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => self.skip(),
                Entry::End => return Ok(None),
            }
        }
    }

    /// Unlike a result, what this returns fits in registers. Each kind of entry has a function that
    /// calls others only as its last act, so that none has many registers to save.
    #[inline(always)]
    fn read(&mut self, record: &mut Record) -> Option<Entry> {
        let Scope { id_width, id_mask, .. } = self.scope;
        self.span = Span { start: self.position as u32, abbreviation: 0, id_width };
        let window = Bits::at(self.bytes, self.position).peek(0);
        match window & u64::from(id_mask) {
            UNABBREV_RECORD => self.read_plain(record, window),
            id @ ..UNABBREV_RECORD => self.read_other(id, record),
            id => self.read_abbreviated(record, window, id),
        }
    }

    /// The bits after the id of an entry, which starts with `window`.
    #[inline(always)]
    fn operands(&self, window: u64) -> Bits<'a> {
        let mut bits = Bits::loaded(self.bytes, self.position, window);
        bits.pass(self.scope.id_width.into());
        bits
    }

    #[inline(never)]
    fn read_plain(&mut self, record: &mut Record, window: u64) -> Option<Entry> {
        let mut bits = self.operands(window);
        match record.read(&mut bits) {
            Ok(code) => self.end_record(code, bits.position()),
            Err(overflow) => self.read_again(record, overflow, bits.position()),
        }
    }

    #[inline(never)]
    fn read_abbreviated(&mut self, record: &mut Record, window: u64, id: u64) -> Option<Entry> {
        let number = self.visible.get(self.scope.first + (id as usize - 4)).copied().unwrap_or(0);
        let Some(abbreviation) = self.abbreviations.get(number) else {
            return self.read_other(id, record);
        };
        self.span.abbreviation = number;
        let mut bits = self.operands(window);
        let code = self.abbreviations.read_scalars(abbreviation, &mut bits, record);
        match abbreviation.has_list() {
            true => self.read_list(record, code, bits.position()),
            false => self.end_record(code, bits.position()),
        }
    }

    #[inline(never)]
    fn read_list(&mut self, record: &mut Record, code: u32, position: usize) -> Option<Entry> {
        let (mut bits, Texts { codes, first }) = (Bits::at(self.bytes, position), self.scope.texts);
        let is_text = codes.unbounded_shr(code) & 1 != 0 && record.len() == first as usize;
        let abbreviation = self.abbreviations.get(self.span.abbreviation)?;
        match self.abbreviations.read_list(abbreviation, &mut bits, is_text, record) {
            Ok(()) => self.end_record(code, bits.position()),
            Err(overflow) => self.read_again(record, overflow, bits.position()),
        }
    }

    #[inline(always)]
    fn end_record(&mut self, code: u32, position: usize) -> Option<Entry> {
        self.position = position;
        if position <= self.scope.limit { Some(Entry::Record(code)) } else { self.fail_overrun() }
    }

    #[cold]
    #[inline(never)]
    fn read_again(
        &mut self,
        record: &mut Record,
        overflow: Overflow,
        position: usize,
    ) -> Option<Entry> {
        match record.grow(overflow, Bits::at(self.bytes, position).left()) {
            Ok(()) => self.read(record),
            Err(error) => self.fail(error),
        }
    }

    #[cold]
    #[inline(never)]
    fn fail_overrun(&mut self) -> Option<Entry> {
        self.fail(self.overrun())
    }

    /// An entry that is no record.
    #[inline(never)]
    fn read_other(&mut self, id: u64, record: &mut Record) -> Option<Entry> {
        let entry =
            self.advance(self.position + usize::from(self.scope.id_width)).and_then(
                |()| match id {
                    END_BLOCK => Ok(Some(self.leave())),
                    ENTER_SUBBLOCK => self.header().map(Some),
                    DEFINE_ABBREV => self.define().map(|()| None),
                    _ => bail!("abbreviation {id} is not defined"),
                },
            );
        match entry {
            // All the definitions in a row were read, so this recurs only once.
            Ok(entry) => entry.or_else(|| self.read(record)),
            Err(error) => self.fail(error),
        }
    }

    #[cold]
    #[inline(never)]
    fn fail(&mut self, error: Error) -> Option<Entry> {
        self.fault = Some(error);
        None
    }

    #[inline(always)]
    fn advance(&mut self, position: usize) -> Result<()> {
        self.position = position;
        if position <= self.scope.limit { Ok(()) } else { Err(self.overrun()) }
    }

    #[cold]
    #[inline(never)]
    fn overrun(&self) -> Error {
        Error::new(match self.position <= self.bytes.len() * 8 {
            true => "a record runs past the end of its block",
            false => "the bitcode is cut short",
        })
    }

    fn header(&mut self) -> Result<Entry> {
        let mut bits = Bits::at(self.bytes, self.position);
        let (id, id_width) = (bits.vbr(8), bits.vbr(4));
        bits.align();
        let words = bits.fixed(32);
        self.advance(bits.position())?;
        ensure!((2..=16).contains(&id_width), "a block has ids of {id_width} bits");
        // A block that is cut short is still read as far as it goes.
        let end = self.position + (words * 32).min(bits.left() + 1) as usize;
        let (id, id_width) = (u32::try_from(id).unwrap_or(u32::MAX), id_width as u16);
        let (first, limit) = (self.visible.len(), end.min(self.bytes.len() * 8));
        let id_mask = u16::MAX >> (16 - id_width);
        self.next = Scope { id, id_width, id_mask, texts: codes::texts(id), first, end, limit };
        Ok(Entry::Block(id))
    }

    #[inline(never)]
    pub fn enter(&mut self) {
        self.outer.push(self.scope);
        self.scope = self.next;
        for (_, numbers) in self.inherited.iter().filter(|run| run.0 == self.scope.id) {
            self.visible.extend(numbers.clone());
        }
    }

    pub fn skip(&mut self) {
        self.position = self.next.end;
    }

    /// Skips the block whose header was read last, if it starts with a plain record of this code.
    pub fn postpone(&mut self, code: u32) -> Option<Postponed> {
        let (mut bits, scope) = (Bits::at(self.bytes, self.position), self.next);
        let postponed = Postponed { position: self.position, scope };
        let fits =
            bits.fixed(scope.id_width.into()) == UNABBREV_RECORD && bits.vbr(6) == u64::from(code);
        (fits && scope.end == scope.limit).then(|| {
            self.skip();
            postponed
        })
    }

    /// Goes back to the header of a block. Returns the place to come back to in the same way.
    pub fn revisit(&mut self, block: Postponed) -> Postponed {
        let here = Postponed { position: self.position, scope: self.next };
        self.position = block.position;
        self.next = Scope { first: self.visible.len(), ..block.scope };
        here
    }

    /// Whether the block whose header was read last holds anything.
    pub fn has_content(&self) -> bool {
        Bits::at(self.bytes, self.position).fixed(self.next.id_width.into()) != END_BLOCK
    }

    fn leave(&mut self) -> Entry {
        self.position = self.position.next_multiple_of(32);
        self.visible.truncate(self.scope.first);
        self.scope = self.outer.pop().unwrap_or(self.scope);
        Entry::End
    }

    /// Reads the definition of an abbreviation, and those that follow it.
    #[inline(never)]
    fn define(&mut self) -> Result<()> {
        let (mut bits, id_width) =
            (Bits::at(self.bytes, self.position), self.scope.id_width.into());
        loop {
            let number = self.abbreviations.define(&mut bits)?;
            match self.described {
                Some(id) => self.inherit(id, number)?,
                None => self.visible.push(number),
            }
            self.position = bits.position();
            if bits.fixed(id_width) != DEFINE_ABBREV {
                return Ok(());
            }
            self.span.start = self.position as u32;
            self.advance(bits.position())?;
        }
    }

    #[inline]
    fn inherit(&mut self, id: u32, number: u16) -> Result<()> {
        match self.inherited.last_mut() {
            Some((last, run)) if *last == id && *run.end() == number - 1 => {
                *run = *run.start()..=number
            }
            _ => self.inherited.push((id, number..=number)),
        }
        self.inherited_count += 1;
        let few = self.inherited_count <= MAX_INHERITED;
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

#[cfg(test)]
mod tests;
