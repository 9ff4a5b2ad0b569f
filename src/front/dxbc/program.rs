//! The tokens of a program, split into instructions and operands. The listing and the lifter both
//! read this.

use std::sync::OnceLock;

use super::opcode::Opcode;
use super::operand::{Operand, cut_short, take};
use crate::error::{Error, Result, bail, error};
use crate::front::d3d::container::Part;
use crate::ir::{Origin, Stage};
use crate::spare::{self, SpareVec};

spare::items!(Row, Operand);

/// The class of custom data that is an immediate constant buffer.
pub const IMMEDIATE_CONSTANT_BUFFER: u32 = 3;

/// An instruction as it is kept. From `start` on, the fields are indexes into its program's vectors.
#[derive(Clone, Copy, Debug)]
struct Row {
    opcode: Opcode,
    token: u32,
    start: u32,
    literals: u32,
    end: u32,
    operands: (u32, u32),
}

impl Row {
    /// One whose words are all plain.
    fn raw(opcode: Opcode, token: u32, start: usize, length: usize) -> Self {
        let (start, end) = (start as u32, (start + length) as u32);
        Self { opcode, token, start, literals: start + 1, end, operands: (0, 0) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub opcode: Opcode,
    pub token: u32,
    pub operands: &'a [Operand],
    row: &'a Row,
    /// Of the whole program.
    words: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// Its plain words: at least as many as its opcode lists.
    #[inline]
    pub fn literals(&self) -> &'a [u32] {
        &self.words[self.row.literals as usize..self.row.end as usize]
    }

    /// A field of the opcode token.
    #[inline]
    pub fn field(&self, first: u32, bits: u32) -> u32 {
        self.token >> first & ((1 << bits) - 1)
    }

    #[inline]
    pub fn flag(&self, bit: u32) -> bool {
        self.field(bit, 1) != 0
    }

    #[inline]
    pub fn saturates(&self) -> bool {
        self.flag(13) && matches!(self.opcode.operands(), [b'F' | b'D', ..])
    }

    /// The components that are marked as precise.
    #[inline]
    pub fn precise(&self) -> u8 {
        self.field(19, 4) as u8
    }

    pub fn tests_nonzero(&self) -> bool {
        self.flag(18)
    }

    fn extension(&self, kind: u32) -> Option<u32> {
        if has_long_length(self.token) {
            return None;
        }
        // The top bit of a token says that another follows it.
        let pairs = self.words[self.row.start as usize..self.row.literals as usize].windows(2);
        let mut tokens = pairs.map_while(|pair| (pair[0] >> 31 != 0).then_some(pair[1]));
        tokens.find(|token| token & 0x3f == kind)
    }

    /// The immediate offset of a sample or load, in texels.
    pub fn texel_offset(&self) -> Option<[i32; 3]> {
        self.extension(1).map(|token| [9, 13, 17].map(|bit| (token << (28 - bit)) as i32 >> 28))
    }

    /// The dimension and the stride of the resource, as shader model 5 repeats them in each access.
    pub fn resource_dimension(&self) -> Option<(u32, u32)> {
        self.extension(2).map(|token| (token >> 6 & 0x1f, token >> 11 & 0xfff))
    }

    /// The resource's four return types, in four bits each.
    pub fn return_types(&self) -> Option<u32> {
        self.extension(3).map(|token| token >> 6 & 0xffff)
    }
}

#[derive(Debug)]
pub struct Program {
    pub stage: Stage,
    pub version: (u32, u32),
    /// Of the first word, from the start of the file.
    offset: usize,
    words: SpareVec<u32>,
    rows: SpareVec<Row>,
    operands: SpareVec<Operand>,
    relatives: Vec<Operand>,
    /// Of each row, once one is shown.
    depths: OnceLock<Vec<u16>>,
    pub has_subroutines: bool,
    /// The first instruction that could not be decoded.
    pub fault: Option<Error>,
}

impl Program {
    #[inline]
    pub fn decode(part: &Part) -> Result<Self> {
        let [token, length] = part.words(0)?;
        let version = (token >> 4 & 0xf, token & 0xf);
        use Stage::{Compute, Domain, Geometry, Hull, Pixel, Vertex};
        let stages = [Pixel, Vertex, Geometry, Hull, Domain, Compute];
        let Some(&stage) = stages.get(token as usize >> 16) else {
            let cause = format_args!("has program type {:#x}, which is no stage", token >> 16);
            return Err(part.fault(0, cause));
        };
        if !matches!(version, (4 | 5, 0 | 1)) {
            let (major, minor) = version;
            return Err(
                part.fault(0, format_args!("is of shader model {major}.{minor}, not 4.0 to 5.1"))
            );
        }
        let (all, _) = part.data.as_chunks();
        let words = all.get(..length as usize).filter(|words| words.len() >= 2);
        let fault = words.is_none().then(|| {
            part.fault(4, format_args!("has {} words, but its program claims {length}", all.len()))
        });
        let words: SpareVec<u32> =
            words.unwrap_or(all).iter().map(|&word| u32::from_le_bytes(word)).collect();
        let mut program = Self {
            stage,
            version,
            offset: part.offset,
            rows: SpareVec::with_capacity(words.len() / 5 + 16),
            operands: SpareVec::with_capacity(words.len() * 3 / 7 + 16),
            words,
            relatives: Vec::new(),
            depths: OnceLock::new(),
            has_subroutines: false,
            fault,
        };
        program.decode_rows();
        Ok(program)
    }

    #[inline(never)]
    fn decode_rows(&mut self) {
        let Self { words, rows, operands, relatives, .. } = self;
        rows.push(Row::raw(Opcode::Version, words[0], 0, 2));
        let mut start = 2;
        while let Some(rest @ &[token, ..]) = words.get(start..) {
            // Without a length there is no telling where the next instruction is.
            let (length, outcome) = match length(rest) {
                Ok(length) => (length, decode_row(&rest[..length], start, operands, relatives)),
                Err(error) => (rest.len(), Err(error)),
            };
            let row = outcome.unwrap_or_else(|error| {
                let error = error.in_row(Origin::new(rows.len()));
                self.fault.get_or_insert(error.at_byte(self.offset + start * 4));
                Row::raw(Opcode::Invalid, token, start, length)
            });
            self.has_subroutines |= row.opcode == Opcode::Label;
            rows.push(row);
            start += length;
        }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn instruction(&self, row: usize) -> Instruction<'_> {
        let row = &self.rows[row];
        let operands = &self.operands[row.operands.0 as usize..row.operands.1 as usize];
        Instruction { opcode: row.opcode, token: row.token, operands, row, words: &self.words }
    }

    /// All the words of a row.
    pub fn tokens(&self, row: usize) -> &[u32] {
        &self.words[self.rows[row].start as usize..self.rows[row].end as usize]
    }

    pub fn offset(&self, row: usize) -> usize {
        self.offset + self.rows[row].start as usize * 4
    }

    pub fn depth(&self, row: usize) -> usize {
        use Opcode::{Else, EndIf, EndLoop, EndSwitch, If, Loop, Switch};
        let nest = |depth: &mut u16, row: &Row| {
            let own = depth
                .saturating_sub(matches!(row.opcode, Else | EndIf | EndLoop | EndSwitch).into());
            *depth = own.saturating_add(matches!(row.opcode, Else | If | Loop | Switch).into());
            Some(own)
        };
        self.depths.get_or_init(|| self.rows.iter().scan(0, nest).collect())[row].into()
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// The register that is added to an index of an operand.
    #[inline]
    pub fn relative(&self, operand: &Operand, axis: usize) -> Option<&Operand> {
        operand.relative(axis).map(|place| &self.relatives[place])
    }

    /// Whether resources are ranges with register spaces, as in shader model 5.1.
    pub fn has_ranges(&self) -> bool {
        self.version == (5, 1)
    }

    pub fn model(&self) -> String {
        format!("{}_{}_{}", self.stage, self.version.0, self.version.1)
    }
}

/// Whether an instruction's length is its second word rather than a field of its first.
#[inline]
fn has_long_length(token: u32) -> bool {
    use Opcode::{CustomData, DclFunctionBody, DclFunctionTable, DclInterface, FCall};
    let is = |opcode: Opcode| token & 0x7ff == opcode as u32;
    is(CustomData)
        || token >> 31 != 0
            && [DclFunctionBody, DclFunctionTable, DclInterface, FCall].into_iter().any(is)
}

/// The words of the instruction that starts `rest`.
#[inline]
fn length(rest: &[u32]) -> Result<usize> {
    let (length, least) = match has_long_length(rest[0]) {
        true => (rest.get(1).map_or(0, |&length| length as usize), 2),
        false => (rest[0] as usize >> 24 & 0x7f, 1),
    };
    if (least..=rest.len()).contains(&length) {
        Ok(length)
    } else {
        Err(misfit(length, rest.len()))
    }
}

#[cold]
fn misfit(length: usize, left: usize) -> Error {
    error!("the instruction claims {length} words, and {left} are left")
}

/// `words` are those of one instruction, from word `start` of its program on.
#[inline(always)]
fn decode_row(
    mut words: &[u32],
    start: usize,
    operands: &mut Vec<Operand>,
    relatives: &mut Vec<Operand>,
) -> Result<Row> {
    let (end, first) = (start + words.len(), operands.len());
    let token = take(&mut words)?;
    let Some(opcode) = Opcode::from_number(token & 0x7ff) else {
        bail!("there is no opcode {}", token & 0x7ff);
    };
    let mut last = token;
    if has_long_length(token) {
        std::hint::cold_path();
        last = take(&mut words).map(|_length| 0)?;
    }
    while last >> 31 != 0 {
        last = take(&mut words)?;
    }
    let within = |error: Error| error!("{}: {}", opcode.name(), error.message());
    let (count, literals) = opcode.counts();
    // Plain words follow the operands, except in this one instruction.
    let leading = (opcode == Opcode::FCall).then_some(words);
    if leading.is_some() {
        take(&mut words).map_err(within)?;
    }
    for _ in 0..count {
        operands.push_mut(Operand::BLANK).decode(&mut words, relatives, 0).map_err(within)?;
    }
    let words = leading.unwrap_or(words);
    if words.len() < literals {
        return Err(within(cut_short()));
    }
    Ok(Row {
        opcode,
        token,
        start: start as u32,
        literals: (end - words.len()) as u32,
        end: end as u32,
        operands: (first as u32, operands.len() as u32),
    })
}
