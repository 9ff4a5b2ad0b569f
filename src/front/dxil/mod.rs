//! The DXIL front end: shader model 6, as LLVM bitcode in a container or bare.

mod debug;
mod lift;
mod listing;
mod llvm;
mod opcode;
mod program;
mod reflection;
mod resource;

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use super::Shader;
use super::d3d::container::{self, Container, Part};
use crate::error::{Error, Result, error};
use crate::ir::{Module, Stage};
use crate::profile::Profile;
use debug::DebugInfo;
use listing::{Index, Layout};
use llvm::Extent;
use program::Program;

const PROGRAM_MAGIC: &[u8; 4] = b"DXIL";
/// In the header that precedes bitcode, where its magic number is.
const PROGRAM_MAGIC_OFFSET: usize = 8;

pub fn recognise(bytes: &[u8], _path: Option<&Path>) -> bool {
    // A container that is cut short cannot be parsed, but may still name its parts.
    let four = |at: usize| bytes.get(at..)?.first_chunk::<4>().copied();
    let word = |at: usize| four(at).map(u32::from_le_bytes);
    let tag = |index: usize| four(word(32 + 4 * index)? as usize);
    let is_dxil = |tag| [*b"DXIL", *b"ILDB", *b"PSV0"].contains(&tag);
    let count = || (word(28).unwrap_or(0) as usize).min(container::MAX_PARTS);
    bytes.starts_with(llvm::MAGIC)
        || bytes.starts_with(container::MAGIC) && (0..count()).filter_map(tag).any(is_dxil)
}

/// Where the bitcode of a `DXIL`, `ILDB` or `STAT` part is in the file.
fn bitcode(part: &Part) -> Result<Range<usize>> {
    let [magic, _version, offset, size] = part.words(PROGRAM_MAGIC_OFFSET)?;
    if magic.to_le_bytes() != *PROGRAM_MAGIC {
        return Err(part.fault(PROGRAM_MAGIC_OFFSET, format_args!("has no program header")));
    }
    let start = PROGRAM_MAGIC_OFFSET.saturating_add(offset as usize);
    let length = part.bytes(start, size as usize)?.len();
    Ok(part.offset + start..part.offset + start + length)
}

/// Where the things that are read from a file are.
#[derive(Debug, Default)]
struct Parts {
    /// The size of the container, unless the bitcode is bare.
    container: Option<usize>,
    code: Range<usize>,
    /// The module again, without code and with the names of its resources.
    reflection: Option<Range<usize>>,
    /// The module again, with debug information.
    debug: Option<Range<usize>>,
    root_signature: Option<Range<usize>>,
}

impl Parts {
    fn find(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(container::MAGIC) {
            return Ok(Self { code: 0..bytes.len(), ..Self::default() });
        }
        let container = Container::parse(bytes)?;
        let Some(code) = container.part(&[b"DXIL", b"ILDB"]) else {
            return Err(error!("the container has no DXIL part").at_byte(0));
        };
        let optional = |tag| container.part(&[tag]).and_then(|part| bitcode(&part).ok());
        let root_signature = container.part(&[b"RTS0"]);
        Ok(Self {
            container: Some(container.bytes.len()),
            code: bitcode(&code)?,
            reflection: optional(b"STAT"),
            debug: optional(b"ILDB"),
            root_signature: root_signature.map(|part| part.offset..part.offset + part.data.len()),
        })
    }
}

struct Dxil {
    bytes: Vec<u8>,
    parts: Parts,
    module: llvm::Module,
    program: Program,
    layout: Layout,
    fault: Option<Error>,
    index: OnceLock<Index>,
    debug: OnceLock<DebugInfo>,
}

pub fn decode(bytes: &[u8], _path: Option<&Path>, _profile: &Profile) -> Result<Box<dyn Shader>> {
    let parts = Parts::find(bytes)?;
    let read =
        |range: &Range<usize>, extent| llvm::read(&bytes[range.clone()], range.start, extent);
    let (module, fault) = read(&parts.code, Extent::Whole);
    if let Some(fault) = fault.as_ref().filter(|_| module.functions.is_empty()) {
        return Err(fault.clone());
    }
    let mut program = Program::default();
    let described = program.read(&module);
    // Names are a convenience, so a damaged copy gives what it can and no error.
    if let Some(part) = &parts.reflection
        && program.resources.iter().any(|resource| resource.name.is_empty())
    {
        reflection::reflect(&mut program, &read(part, Extent::Metadata).0);
    } else {
        reflection::reflect(&mut program, &module);
    }
    Ok(Box::new(Dxil {
        bytes: bytes.to_vec(),
        layout: Layout::new(&module, &mut program),
        fault: fault.or(described.err()),
        parts,
        module,
        program,
        index: OnceLock::new(),
        debug: OnceLock::new(),
    }))
}

impl Shader for Dxil {
    fn model(&self) -> String {
        let Program { target, version: [major, minor], .. } = &self.program;
        if target.is_empty() { String::new() } else { format!("{target}_{major}_{minor}") }
    }

    fn stage(&self) -> Option<Stage> {
        self.program.kind.map(program::ShaderKind::stage)
    }

    fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }

    fn warnings(&self) -> Vec<Error> {
        let checksum =
            self.parts.container.and_then(|size| container::checksum_warning(&self.bytes[..size]));
        let phis = self.module.warnings.iter().cloned();
        checksum.into_iter().chain(phis).chain(self.program.warning(&self.module)).collect()
    }

    fn root_signature(&self) -> Option<(&[u8], usize)> {
        self.parts.root_signature.clone().map(|range| (&self.bytes[range.clone()], range.start))
    }

    fn lift(&self, profile: &Profile, module: &mut Module) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)?;
        lift::lift(&self.module, &self.program, &self.layout, profile, module)
    }
}
