//! A module as words, cut into instructions.

use rspirv::spirv::{self, MAGIC_NUMBER};
use smallvec::SmallVec;

use super::grammar::{self, Syntax};
use crate::error::{Error, Result, bail, error};
use crate::ir::Text;

const HEADER_WORDS: usize = 5;

/// The words of one instruction; fewer than it says if the file ends inside it, but never none.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a>(pub &'a [u32]);

/// An instruction that the grammar knows, with enough words for its result.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'a> {
    pub syntax: &'static Syntax,
    /// 0, which is no id, if the opcode has none.
    pub ty: u32,
    pub result: u32,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    #[inline]
    pub fn opcode(self) -> u32 {
        self.0[0] & 0xffff
    }

    #[inline]
    pub fn is(self, opcode: spirv::Op) -> bool {
        self.opcode() == opcode as u32
    }

    #[inline]
    pub fn parts(self) -> Option<Parts<'a>> {
        let syntax = grammar::syntax(self.opcode())?;
        let (ty, result, operands) = match (syntax.has_type, syntax.has_result, &self.0[1..]) {
            (false, false, operands) => (0, 0, operands),
            (false, true, [result, operands @ ..]) => (0, *result, operands),
            (true, true, [ty, result, operands @ ..]) => (*ty, *result, operands),
            _ => return None,
        };
        Some(Parts { syntax, ty, result, operands })
    }
}

/// The string that `words` start with, and the words after it.
pub fn string(words: &[u32]) -> (Text, &[u32]) {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: SmallVec<[u8; 64]> = bytes.take_while(|&byte| byte != 0).collect();
    (crate::text::from_bytes(&bytes), words.get(bytes.len() / 4 + 1..).unwrap_or_default())
}

#[derive(Clone, Debug)]
pub struct Binary {
    words: Vec<u32>,
    /// The index of each instruction's first word, and then the end of the last.
    starts: Vec<u32>,
    /// Why the instructions end early.
    pub fault: Option<Error>,
}

impl Binary {
    pub fn has_magic(bytes: &[u8]) -> bool {
        [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()]
            .iter()
            .any(|magic| bytes.starts_with(magic))
    }

    pub fn new(bytes: &[u8]) -> Result<Self> {
        if !Self::has_magic(bytes) {
            bail!("not SPIR-V: the magic number is missing");
        }
        let (chunks, rest) = bytes.as_chunks::<4>();
        if chunks.len() < HEADER_WORDS {
            return Err(error!("the file ends inside the SPIR-V header").at_byte(bytes.len()));
        }
        let mut words: Vec<u32> = chunks.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if words[0] != MAGIC_NUMBER {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let mut binary = Self { words, starts: Vec::with_capacity(chunks.len() / 3), fault: None };
        binary.fault = binary.cut(rest).err();
        Ok(binary)
    }

    fn cut(&mut self, odd_bytes: &[u8]) -> Result<()> {
        let (mut at, end) = (HEADER_WORDS, self.words.len());
        self.starts.push(at as u32);
        while let Some(first) = self.words.get(at) {
            let count = (first >> 16) as usize;
            if count == 0 {
                if self.words[at..].iter().all(|&word| word == 0) {
                    break;
                }
                return Err(error!("an instruction has a word count of 0").at_byte(at * 4));
            }
            self.starts.push((at + count).min(end) as u32);
            if at + count > end {
                let fault = error!("the file ends inside an instruction of {count} words");
                return Err(fault.at_byte(at * 4));
            }
            at += count;
        }
        if odd_bytes.iter().any(|&byte| byte != 0) {
            return Err(error!("the file ends inside a word").at_byte(end * 4));
        }
        match self.version() {
            (1, 0..=6) => Ok(()),
            (major, minor) => {
                Err(error!("SPIR-V {major}.{minor} is not supported; 1.0 to 1.6 are").at_byte(4))
            }
        }
    }

    /// Major and minor.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    /// What the header says that all ids are below.
    pub fn bound(&self) -> u32 {
        self.words[3]
    }

    /// The header and the instructions, in the machine's byte order and without padding.
    pub fn words(&self) -> &[u32] {
        &self.words[..self.offset(self.rows()) / 4]
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// In bytes. The row after the last gives the end.
    pub fn offset(&self, row: usize) -> usize {
        self.starts[row] as usize * 4
    }

    #[inline]
    pub fn instruction(&self, row: usize) -> Instruction<'_> {
        Instruction(&self.words[self.starts[row] as usize..self.starts[row + 1] as usize])
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        (0..self.rows()).map(|row| self.instruction(row))
    }
}
