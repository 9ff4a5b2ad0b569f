//! Finds the code, and what is said about it, in a DKSH file or an emulator's dump.

use std::path::Path;

use super::isa::{Instruction, Opcode};
use crate::error::{Error, Result, error};
use crate::ir::Stage;
use crate::profile::Maxwell;

const MAGIC: &[u8] = b"DKSH";
const HEADER_BYTES: usize = 0x50;
const PROGRAM_BYTES: usize = 64;
/// Branches reach no further.
const MAX_CODE_BYTES: usize = 8 << 20;
pub const CONSTANT_BUFFER_BYTES: u32 = 64 << 10;

fn words<const N: usize>(bytes: &[u8], at: usize) -> Option<[u32; N]> {
    let (chunks, _) = bytes.get(at..)?.get(..4 * N)?.as_chunks();
    Some(std::array::from_fn(|index| u32::from_le_bytes(chunks[index])))
}

/// The shader program header, which stands before the code of a graphics stage.
#[derive(Clone, Copy, Debug)]
pub struct Header(pub [u32; HEADER_BYTES / 4]);

impl Header {
    fn read(bytes: &[u8], at: usize) -> Option<Self> {
        let header = Self(words(bytes, at)?);
        let kind = if header.stage()? == Stage::Pixel { 2 } else { 1 };
        (header.bits(0, 5) == kind && header.bits(5, 5) == 3).then_some(header)
    }

    fn bits(&self, at: u32, width: u32) -> u32 {
        self.0[at as usize / 32] >> (at % 32) & (u32::MAX >> (32 - width))
    }

    fn stage(&self) -> Option<Stage> {
        use Stage::*;
        let stages = [Vertex, Hull, Domain, Geometry, Pixel];
        stages.get(self.bits(10, 4).checked_sub(1)? as usize).copied()
    }

    pub fn is_passthrough(&self) -> bool {
        self.bits(24, 1) != 0
    }

    pub fn patch_words(&self) -> u32 {
        self.bits(56, 8)
    }

    pub fn threads(&self) -> u32 {
        self.bits(88, 8)
    }

    pub fn topology(&self) -> u32 {
        self.bits(120, 4)
    }

    pub fn max_vertices(&self) -> u32 {
        self.bits(128, 12)
    }

    /// Whether word `word` of the generic attributes is an input, or an output.
    pub fn has_generic(&self, word: u32, output: bool) -> bool {
        match self.stage() {
            Some(Stage::Pixel) => self.interpolation(word) != 0,
            _ => self.has_attribute(0x80 + 4 * word, output),
        }
    }

    /// Whether a stage before the pixels has an input, or an output, at an address.
    pub fn has_attribute(&self, address: u32, output: bool) -> bool {
        self.bits(if output { 0x32 * 8 } else { 0x14 * 8 } + address / 4, 1) != 0
    }

    /// 0 unused, 1 flat, 2 perspective, 3 linear.
    pub fn interpolation(&self, word: u32) -> u32 {
        self.bits(0x18 * 8 + 2 * word, 2)
    }

    /// The colour mask, and whether the sample mask and the depth are written.
    pub fn pixel_outputs(&self) -> (u32, bool, bool) {
        (self.0[18], self.0[19] & 1 != 0, self.0[19] & 2 != 0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub is_dksh: bool,
    /// Where what describes the program is.
    pub offset: usize,
    pub code_offset: usize,
    pub code_bytes: usize,
    pub stage: Option<Stage>,
    pub header: Option<Header>,
    pub constants: Option<Vec<u32>>,
    pub workgroup_size: Option<[u32; 3]>,
    pub shared_bytes: Option<u32>,
    pub local_bytes: Option<u32>,
    pub tessellation: Option<u32>,
    pub early_fragment_tests: bool,
    pub per_sample: bool,
    pub warnings: Vec<Error>,
}

/// In code, the words at this place are an instruction, whose low bits hold its guard.
fn dump_header(bytes: &[u8]) -> Option<Header> {
    Header::read(bytes, 0).filter(|header| header.bits(64, 24) == 0)
}

fn has_extension(path: Option<&Path>, wanted: &str) -> bool {
    path.and_then(Path::extension).is_some_and(|found| found.eq_ignore_ascii_case(wanted))
}

pub fn recognise(bytes: &[u8], path: Option<&Path>) -> bool {
    let starts_with_code = |at: usize| {
        let words = bytes.get(at..).unwrap_or_default().as_chunks().0.iter();
        let mut words = words.map(|&word| u64::from_le_bytes(word)).take(4);
        let legal = |word| Instruction::decode(word).opcode != Opcode::Illegal;
        words.next().is_some_and(|control| control >> 63 == 0)
            && words.next().is_some_and(legal)
            && words.all(|word| word == 0 || legal(word))
    };
    bytes.starts_with(MAGIC)
        || dump_header(bytes).is_some() && starts_with_code(HEADER_BYTES)
        || has_extension(path, "ash")
        || has_extension(path, "bin") && starts_with_code(0)
}

/// The stage in a name such as `PIPELINE_FS_HASH.ash`.
fn stage_of_name(path: &Path) -> Option<Stage> {
    path.file_stem()?.to_str()?.split('_').find_map(|part| match part {
        "VA" | "VB" => Some(Stage::Vertex),
        "TC" => Some(Stage::Hull),
        "TE" => Some(Stage::Domain),
        "GS" => Some(Stage::Geometry),
        "FS" => Some(Stage::Pixel),
        "CS" => Some(Stage::Compute),
        _ => None,
    })
}

impl Program {
    pub fn read(bytes: &[u8], path: Option<&Path>, options: &Maxwell) -> Result<Self> {
        let mut program = Self { code_bytes: bytes.len(), ..Self::default() };
        if bytes.starts_with(MAGIC) {
            program.read_dksh(bytes, options.program)?;
        } else if let Some(header) = dump_header(bytes) {
            program.take_header(header);
        } else {
            program.stage = path.and_then(stage_of_name);
        }
        if program.code_bytes > MAX_CODE_BYTES {
            let limit = MAX_CODE_BYTES >> 20;
            let fault = error!("the code is larger than the limit of {limit} MiB");
            return Err(fault.at_byte(program.code_offset));
        }
        if program.constants.is_none() {
            program.constants.clone_from(&options.constants);
        }
        if let Some(constants) = &mut program.constants {
            constants.truncate(CONSTANT_BUFFER_BYTES as usize / 4);
        }
        Ok(program)
    }

    fn take_header(&mut self, header: Header) {
        (self.stage, self.header) = (header.stage(), Some(header));
        self.local_bytes = Some(header.bits(32, 24));
        self.code_offset += HEADER_BYTES;
        self.code_bytes = self.code_bytes.saturating_sub(HEADER_BYTES);
    }

    fn read_dksh(&mut self, bytes: &[u8], chosen: Option<u32>) -> Result<()> {
        let fault = |at: usize, message: &str| Error::new(message).at_byte(at);
        let [_, _, control, size, first, count] = words(bytes, 0)
            .ok_or_else(|| fault(bytes.len(), "the file ends inside the DKSH header"))?
            .map(|word| word as usize);
        let section = bytes.get(control..).and_then(|rest| rest.get(..size));
        let section =
            section.ok_or_else(|| fault(8, "the code section runs past the file's end"))?;
        let index = chosen.unwrap_or(0) as usize;
        if index >= count {
            return Err(error!("there is no program {index}: the file has {count}").at_byte(20));
        }
        if count > 1 && chosen.is_none() {
            let text = "the file has several programs; this is the first (maxwell.program)";
            self.warnings.push(fault(20, text));
        }
        let at = first.saturating_add(index.saturating_mul(PROGRAM_BYTES));
        let [kind, entry, _, data, data_size, _, own @ ..] = words::<16>(bytes, at)
            .ok_or_else(|| fault(16, "the table of programs runs past the file's end"))?;
        let (entry, data) = (entry as usize, data as usize);
        let constants = match data_size {
            0 => Some(&[][..]),
            _ => section.get(data..).and_then(|rest| rest.get(..data_size as usize)),
        };
        let constants =
            constants.ok_or_else(|| fault(at + 12, "the constant data leaves the code section"))?;
        let constants = constants.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let end = if data_size != 0 && data > entry { data } else { size };
        if entry >= end {
            return Err(fault(at + 4, "the entry point is outside the code section"));
        }
        (self.is_dksh, self.offset, self.constants) = (true, at, Some(constants.collect()));
        (self.code_offset, self.code_bytes) = (control + entry, end - entry);

        use Stage::*;
        let stages = [Vertex, Pixel, Geometry, Hull, Domain, Compute];
        let stage = *stages.get(kind as usize).ok_or_else(|| fault(at, "unknown program type"))?;
        match stage {
            Compute => {
                self.workgroup_size = Some([own[0], own[1], own[2]]);
                (self.shared_bytes, self.local_bytes) = (Some(own[3]), Some(own[4]));
                self.stage = Some(stage);
                return Ok(());
            }
            Vertex if own[0] != 0 => {
                return Err(fault(at + 24, "a vertex program in two parts is not supported"));
            }
            Pixel => {
                let [_, early, _, per_sample] = own[0].to_le_bytes();
                (self.early_fragment_tests, self.per_sample) = (early != 0, per_sample != 0);
            }
            Domain => self.tessellation = Some(own[0]),
            _ => {}
        }
        let header = Header::read(section, entry).filter(|header| header.stage() == Some(stage));
        let wrong = || error!("expected the program header of a {stage} shader");
        self.take_header(header.ok_or_else(|| wrong().at_byte(control + entry))?);
        Ok(())
    }
}
