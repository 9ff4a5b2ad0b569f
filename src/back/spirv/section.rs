//! One section of a module: its words, and where each instruction came from.

use rspirv::spirv;

use crate::back::Link;
use crate::ir::{Operand, Origin};

/// The word count has 16 bits.
const MAX_INSTRUCTION_WORDS: usize = 0xffff;

pub(super) struct Section {
    words: Vec<u32>,
    links: Option<Vec<Link>>,
    /// Where the instruction that is being written starts.
    start: usize,
    /// Whether some instruction had more words than SPIR-V can count.
    pub overflowed: bool,
}

impl Section {
    pub fn new(capacity: usize, links: bool) -> Self {
        Self {
            words: Vec::with_capacity(capacity),
            links: links.then(Vec::new),
            start: 0,
            overflowed: false,
        }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn records_links(&self) -> bool {
        self.links.is_some()
    }

    #[inline]
    pub fn begin(&mut self, op: spirv::Op) -> &mut Self {
        self.start = self.words.len();
        self.word(op as u32)
    }

    /// A whole instruction.
    #[inline(always)]
    pub fn write<const N: usize>(
        &mut self,
        op: spirv::Op,
        operands: [u32; N],
        subject: Option<Operand>,
        origin: Origin,
    ) {
        self.start = self.words.len();
        self.word((N as u32 + 1) << 16 | op as u32).words(&operands).link(subject, origin);
    }

    /// Begins an instruction of `length` words with the first `used` of `words`, whose first is the
    /// opcode. Writing all of them and dropping the rest is cheaper than a loop.
    #[inline(always)]
    pub fn open<const N: usize>(&mut self, mut words: [u32; N], used: usize, length: usize) {
        let start = self.words.len();
        words[0] |= (length as u32) << 16;
        self.words.extend_from_slice(&words);
        self.words.truncate(start + used);
        self.start = start;
        if length > MAX_INSTRUCTION_WORDS {
            self.overflowed = true;
        }
    }

    #[inline]
    pub fn word(&mut self, word: u32) -> &mut Self {
        self.words.push(word);
        self
    }

    #[inline]
    pub fn words(&mut self, words: &[u32]) -> &mut Self {
        self.words.extend_from_slice(words);
        self
    }

    /// A few words, or none. Copying them as a slice would cost a call.
    #[inline]
    pub fn each(&mut self, words: &[u32]) -> &mut Self {
        words.iter().fold(self, |section, &word| section.word(word))
    }

    /// A literal string. It ends at its first NUL, as a reader would have it end.
    pub fn string(&mut self, text: &str) -> &mut Self {
        let length = text.bytes().position(|byte| byte == 0).unwrap_or(text.len());
        let (whole, rest) = text.as_bytes()[..length].as_chunks::<4>();
        for &bytes in whole {
            self.words.push(u32::from_le_bytes(bytes));
        }
        self.word(rest.iter().rev().fold(0, |high, &byte| high << 8 | u32::from(byte)))
    }

    /// Ends an instruction that stands for nothing in particular.
    #[inline]
    pub fn end(&mut self) {
        self.end_for(None, Origin::NONE);
    }

    #[inline]
    pub fn end_for(&mut self, subject: Option<Operand>, origin: Origin) {
        let count = self.words.len() - self.start;
        self.overflowed |= count > MAX_INSTRUCTION_WORDS;
        self.words[self.start] |= (count as u32) << 16;
        self.link(subject, origin);
    }

    /// Says what the last instruction stands for.
    #[inline]
    pub fn link(&mut self, subject: Option<Operand>, origin: Origin) {
        if let Some(links) = &mut self.links {
            links.push(Link { offset: self.start * 4, subject, origin });
        }
    }

    #[inline]
    pub fn append(&mut self, other: &Self) {
        if other.words.is_empty() {
            return;
        }
        let base = self.words.len() * 4;
        if let (Some(links), Some(added)) = (&mut self.links, &other.links) {
            links.extend(added.iter().map(|&link| Link { offset: base + link.offset, ..link }));
        }
        self.words.extend_from_slice(&other.words);
        self.overflowed |= other.overflowed;
    }

    pub fn into_parts(self) -> (Vec<u32>, Vec<Link>) {
        (self.words, self.links.unwrap_or_default())
    }
}
