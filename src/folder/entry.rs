//! What the index knows about one shader. It is small, since a dump may have 100,000 of them.

use std::path::{Path, PathBuf};

use rspirv::spirv::Dim;
use serde::{Serialize, Serializer};

use super::File;
use crate::error::Result;
use crate::front::{self, Format, Shader};
use crate::ir::{Class, Declared, DescriptorId, Module, Op, ResourceKind, Stage};
use crate::pipeline::{Options, Snapshot, Translation};
use crate::root_signature::RootSignature;
use crate::scan::{Access, Scan};
use crate::triage::check;

bitflags::bitflags! {
    /// What a filter can ask about one descriptor, under these names in lower case.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(super) struct Facts: u16 {
        const READ = 1;
        const WRITE = 1 << 1;
        const ATOMIC = 1 << 2;
        const COUNTER = 1 << 3;
        const COMPARISON = 1 << 4;
        const UNUSED = 1 << 5;
        const TYPED = 1 << 6;
        const TEXTURE = 1 << 7;
        const RAW = 1 << 8;
        const STRUCTURED = 1 << 9;
        const ARRAY = 1 << 10;
        const UNBOUNDED = 1 << 11;
        const HEAP = 1 << 12;
        const ORDERED = 1 << 13;
    }
}

/// A set of operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Ops([u64; Op::ALL.len().div_ceil(64)]);

impl FromIterator<Op> for Ops {
    fn from_iter<I: IntoIterator<Item = Op>>(ops: I) -> Self {
        let mut set = Self::default();
        ops.into_iter().for_each(|op| set.0[op as usize / 64] |= 1 << (op as usize % 64));
        set
    }
}

impl Ops {
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(one, other)| one & other != 0)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Entry {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub format: Option<Format>,
    pub stage: Option<Stage>,
    pub model: Option<String>,
    pub bytes: usize,
    /// The rows of its listing.
    pub instructions: usize,
    pub descriptors: usize,
    /// The names of what `check` finds, sorted, each once.
    pub findings: Vec<&'static str>,
    /// Whether its own root signature, or the one given, binds all that it uses.
    pub covered: Option<bool>,
    /// Why it does not translate.
    pub error: Option<String>,
    /// The name of its SPIR-V, or of its source, in the same folder.
    pub partner: Option<String>,
    #[serde(skip)]
    pub(super) facts: Vec<(Class, Facts)>,
    #[serde(skip)]
    pub(super) ops: Ops,
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

impl Entry {
    /// Reads, checks and translates a file. `None` if it is not a shader.
    pub fn new(file: &File, partner: Option<&Path>, options: &Options) -> Option<Self> {
        let partner = partner.and_then(Path::file_name).map(|name| name.to_string_lossy().into());
        let mut entry = Self { path: file.path.clone(), partner, ..Self::default() };
        let result = file.read(options).transpose()?.and_then(|bytes| {
            entry.bytes = bytes.len();
            entry.format = options.format.or_else(|| Format::detect(&bytes, Some(&file.path)).ok());
            entry.fill(&*front::decode(&bytes, Some(&file.path), options)?, options)
        });
        entry.error = result.err().map(|error| error.to_string());
        Some(entry)
    }

    fn fill(&mut self, shader: &dyn Shader, options: &Options) -> Result<()> {
        (self.format, self.stage, self.model) =
            (Some(shader.format()), shader.stage(), Some(shader.model()));
        self.instructions = shader.rows();
        let mut translation = Translation::new(shader, options);
        translation.run_through("scan")?;
        if let Snapshot { module, scan: Some(scan), .. } = &translation.state {
            self.descriptors = module.descriptors.len();
            self.ops = module
                .function_ids()
                .flat_map(|function| module.body(function))
                .map(|value| module[value].op)
                .collect();
            self.facts = module
                .descriptor_ids()
                .map(|id| (module[id].class, facts(module, scan, id)))
                .collect();
            self.facts.sort_unstable();
            self.facts.dedup();
            let embedded = RootSignature::embedded(shader).ok().flatten();
            let root = options.root_signature.as_ref().or(embedded.as_ref());
            let root = root
                .filter(|_| matches!(shader.format(), Format::Dxbc | Format::Dxil | Format::Hlsl));
            self.covered = root.map(|root| root.covers(module, scan, self.stage));
        }
        translation.run_through(check::STEP)?;
        let findings = check::examine(shader, options, &translation.state);
        self.findings = findings.iter().map(|finding| finding.hazard.name()).collect();
        self.findings.sort_unstable();
        self.findings.dedup();
        translation.finish().map(drop)
    }
}

fn facts(module: &Module, scan: &Scan, id: DescriptorId) -> Facts {
    let (descriptor, access) = (&module[id], scan.access(id));
    let image = module.types.as_image(descriptor.ty);
    let all = [
        (Facts::READ, access.contains(Access::READ)),
        (Facts::WRITE, access.contains(Access::WRITTEN)),
        (Facts::ATOMIC, access.contains(Access::ATOMIC)),
        (Facts::COUNTER, access.contains(Access::COUNTER)),
        (
            Facts::COMPARISON,
            access.contains(Access::COMPARISON)
                || descriptor.declared.contains(Declared::COMPARISON),
        ),
        (Facts::UNUSED, access.is_empty()),
        (Facts::TYPED, image.is_some()),
        (Facts::TEXTURE, image.is_some_and(|image| image.dim != Dim::DimBuffer)),
        (Facts::RAW, descriptor.kind == ResourceKind::RawBuffer),
        (Facts::STRUCTURED, matches!(descriptor.kind, ResourceKind::StructuredBuffer { .. })),
        (Facts::ARRAY, descriptor.is_array()),
        (Facts::UNBOUNDED, descriptor.count.is_none()),
        (Facts::HEAP, descriptor.declared.contains(Declared::HEAP)),
        (Facts::ORDERED, descriptor.declared.contains(Declared::RASTERIZER_ORDERED)),
    ];
    all.into_iter().filter(|fact| fact.1).map(|fact| fact.0).collect()
}
