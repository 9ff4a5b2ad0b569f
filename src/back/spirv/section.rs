//! One section of a module: its words, and where each instruction came from.

use rspirv::spirv;

use crate::back::Link;
use crate::ir::{Operand, Origin};

/// The word count has 16 bits.
const MAX_INSTRUCTION_WORDS: usize = 0xffff;

#[derive(Default)]
pub(super) struct Section {
    words: Vec<u32>,
    links: Vec<Link>,
    pub records_links: bool,
    /// Where the instruction of [`begin`](Self::begin) starts.
    start: usize,
    /// Whether some instruction had more words than SPIR-V can count.
    pub overflowed: bool,
}

impl Section {
    /// Makes it empty, with room for so many words.
    #[inline]
    pub fn reset(&mut self, capacity: usize, links: bool) {
        self.words.clear();
        self.links.clear();
        self.words.reserve(capacity);
        (self.records_links, self.overflowed) = (links, false);
    }

    pub fn with_capacity(capacity: usize, links: bool) -> Self {
        Self { words: Vec::with_capacity(capacity), records_links: links, ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.words.len()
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
        const { assert!(N < 6) };
        let word = |at: usize| operands.get(at).copied().unwrap_or(0);
        let start =
            self.write_part([op as u32, word(0), word(1), word(2), word(3), word(4)], 1 + N);
        self.link(start, subject, origin);
    }

    /// A whole instruction of the first `length` of `words`, whose first is the opcode. Writing all
    /// of them and dropping the rest is cheaper than a loop.
    #[inline(always)]
    pub fn write_part<const N: usize>(&mut self, mut words: [u32; N], length: usize) -> usize {
        let start = self.words.len();
        words[0] |= (length as u32) << 16;
        self.words.extend_from_slice(&words);
        self.words.truncate(start + length);
        start
    }

    /// Starts an instruction of any length.
    #[inline]
    pub fn begin(&mut self, op: spirv::Op) -> &mut Self {
        self.start = self.words.len();
        self.word(op as u32)
    }

    /// Goes on with the last instruction, which is at `start`.
    #[inline]
    pub fn reopen(&mut self, start: usize) -> &mut Self {
        self.start = start;
        self.words[start] &= 0xffff;
        self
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
        let (whole, rest) = text.as_bytes().as_chunks::<4>();
        let mut words = whole.iter().map(|&bytes| u32::from_le_bytes(bytes));
        loop {
            let last = || rest.iter().rev().fold(0, |high, &byte| high << 8 | u32::from(byte));
            let word = words.next().unwrap_or_else(last);
            // The lowest bit of this is the top one of the first zero byte.
            let zeros = word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080;
            if zeros != 0 {
                return self.word(word & (zeros ^ (zeros - 1)));
            }
            self.words.push(word);
        }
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
        self.link(self.start, subject, origin);
    }

    /// Says what the instruction at `start` stands for.
    #[inline(always)]
    pub fn link(&mut self, start: usize, subject: Option<Operand>, origin: Origin) {
        if self.records_links {
            self.record(Link { offset: start * 4, subject, origin });
        }
    }

    #[cold]
    #[inline(never)]
    fn record(&mut self, link: Link) {
        self.links.push(link);
    }

    #[inline]
    pub fn append(&mut self, other: &Self) {
        if other.words.is_empty() {
            return;
        }
        let base = self.words.len() * 4;
        if self.records_links {
            let moved = |&link: &Link| Link { offset: base + link.offset, ..link };
            self.links.extend(other.links.iter().map(moved));
        }
        self.words.extend_from_slice(&other.words);
        self.overflowed |= other.overflowed;
    }

    pub fn into_parts(self) -> (Vec<u32>, Vec<Link>) {
        (self.words, self.links)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_padded_with_zeros_from_its_first_nul() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let letters = ['a', '\x01', '\x7f', 'é', '\u{80}', '\0'];
            let text: String =
                (0..random.usize(..12)).map(|_| letters[random.usize(..6)]).collect();
            let mut expected: Vec<u8> = text.bytes().take_while(|&byte| byte != 0).collect();
            expected.resize(expected.len() / 4 * 4 + 4, 0);
            let mut section = Section::default();
            section.string(&text);
            let written: Vec<u8> =
                section.words.iter().flat_map(|word| word.to_le_bytes()).collect();
            assert_eq!(written, expected, "{text:?}");
        }
    }
}
