//! What a module's metadata says of the shader: its model, entry points and signatures.

use super::llvm::{Module, Node, Span, ValueKind};
use super::resource::{self, Component, Resource};
use crate::error::{Error, Result, bail, ensure, error};
use crate::front::d3d::container::MAX_NAME_BYTES;
use crate::front::d3d::io::File;
use crate::front::d3d::signature::{self, Interpolation, NO_REGISTER, SystemValue};
use crate::ir::{Origin, Stage, Text};
use crate::spare::{self, SpareVec};

spare::items!(Resource, Entry, Element);

const MAX_ENTRY_POINTS: usize = 4096;
/// Of all entry points together.
const MAX_ELEMENTS: usize = 1 << 16;

/// The tags of an entry point's properties.
pub mod tag {
    pub const FLAGS: u32 = 0;
    pub const GEOMETRY: u32 = 1;
    pub const DOMAIN: u32 = 2;
    pub const HULL: u32 = 3;
    pub const THREADS: u32 = 4;
    pub const KIND: u32 = 8;
    pub const MESH: u32 = 9;
    pub const AMPLIFICATION: u32 = 10;
    pub const WAVE_SIZE: u32 = 11;
    pub const WAVE_SIZE_RANGE: u32 = 23;
}

bitflags::bitflags! {
    /// The shader flags that change a translation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ShaderFlags: u64 {
        const DISABLE_MATH_REFACTORING = 1 << 1;
        const EARLY_DEPTH_STENCIL = 1 << 3;
        const LOW_PRECISION = 1 << 5;
        const UAV_LOAD_ADDITIONAL_FORMATS = 1 << 13;
        const NATIVE_LOW_PRECISION = 1 << 23;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderKind {
    Pixel,
    Vertex,
    Geometry,
    Hull,
    Domain,
    Compute,
    Library,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    Mesh,
    Amplification,
    Node,
}

/// In the order of their numbers: each kind with its target, its name in HLSL and its stage.
const KINDS: [(ShaderKind, &str, &str, Stage); 16] = [
    (ShaderKind::Pixel, "ps", "pixel", Stage::Pixel),
    (ShaderKind::Vertex, "vs", "vertex", Stage::Vertex),
    (ShaderKind::Geometry, "gs", "geometry", Stage::Geometry),
    (ShaderKind::Hull, "hs", "hull", Stage::Hull),
    (ShaderKind::Domain, "ds", "domain", Stage::Domain),
    (ShaderKind::Compute, "cs", "compute", Stage::Compute),
    (ShaderKind::Library, "lib", "library", Stage::Library),
    (ShaderKind::RayGeneration, "lib", "raygeneration", Stage::RayTracing),
    (ShaderKind::Intersection, "lib", "intersection", Stage::RayTracing),
    (ShaderKind::AnyHit, "lib", "anyhit", Stage::RayTracing),
    (ShaderKind::ClosestHit, "lib", "closesthit", Stage::RayTracing),
    (ShaderKind::Miss, "lib", "miss", Stage::RayTracing),
    (ShaderKind::Callable, "lib", "callable", Stage::RayTracing),
    (ShaderKind::Mesh, "ms", "mesh", Stage::Mesh),
    (ShaderKind::Amplification, "as", "amplification", Stage::Amplification),
    (ShaderKind::Node, "lib", "node", Stage::Library),
];

impl ShaderKind {
    pub fn name(self) -> &'static str {
        KINDS[self as usize].2
    }

    pub fn stage(self) -> Stage {
        KINDS[self as usize].3
    }
}

/// By `SemanticKind`, from 1.
#[rustfmt::skip]
const SYSTEM_VALUES: [SystemValue; 32] = {
    use SystemValue::*;
    [
        VertexId, InstanceId, Position, RenderTargetArrayIndex, ViewportArrayIndex, ClipDistance,
        CullDistance, OutputControlPointId, DomainLocation, PrimitiveId, GsInstanceId, SampleIndex,
        IsFrontFace, Coverage, InnerCoverage, Target, Depth, DepthLessEqual, DepthGreaterEqual,
        StencilRef, DispatchThreadId, GroupId, GroupIndex, GroupThreadId, TessFactor,
        InsideTessFactor, ViewId, Barycentrics, ShadingRate, CullPrimitive, StartVertexLocation,
        StartInstanceLocation,
    ]
};

/// An element of a signature. Code names it by its place among those of its file.
#[derive(Debug)]
pub struct Element {
    pub file: File,
    pub component: Component,
    pub element: signature::Element,
    pub span: Span,
}

#[derive(Debug)]
pub struct Entry {
    pub name: Text,
    pub kind: ShaderKind,
    /// A hull shader that passes its control points through has none.
    pub function: Option<u32>,
    /// In [`Program::elements`].
    pub elements: std::ops::Range<usize>,
    pub span: Span,
    pub origin: Origin,
    /// Its place in `dx.entryPoints`.
    index: usize,
}

impl Entry {
    pub fn property<'m>(&self, module: &'m Module, tag: u32) -> Node<'m> {
        module.named("dx.entryPoints").at(self.index).at(4).tagged(tag)
    }

    /// The size of its thread group, if it has one.
    pub fn threads(&self, module: &Module) -> Option<[u32; 3]> {
        let size = match self.kind {
            ShaderKind::Mesh => self.property(module, tag::MESH).at(0),
            ShaderKind::Amplification => self.property(module, tag::AMPLIFICATION).at(0),
            _ => self.property(module, tag::THREADS),
        };
        words(size).ok()
    }
}

#[derive(Debug, Default)]
pub struct Program {
    /// Such as `cs`.
    pub target: &'static str,
    pub version: [u32; 2],
    pub kind: Option<ShaderKind>,
    pub flags: ShaderFlags,
    /// Sorted by class and id.
    pub resources: SpareVec<Resource>,
    pub entries: SpareVec<Entry>,
    pub elements: SpareVec<Element>,
}

/// Field `index` of a tuple, which must be a number.
pub fn word(node: Node, index: usize) -> Result<u32> {
    node.at(index).word().ok_or_else(|| error!("field {index} is not a number"))
}

/// The first `N` fields of a tuple.
pub fn words<const N: usize>(node: Node) -> Result<[u32; N]> {
    let mut words = [0; N];
    for (index, place) in words.iter_mut().enumerate() {
        *place = word(node, index)?;
    }
    Ok(words)
}

pub fn name(node: Node) -> Text {
    let text = node.bytes();
    crate::text::from_bytes(&text[..text.len().min(MAX_NAME_BYTES)])
}

/// Reads the tuple that describes `what`, and places any error at its record.
pub fn described<T>(
    module: &Module,
    node: Node,
    what: &str,
    read: impl FnOnce(Span) -> Result<T>,
) -> Result<T> {
    let Some(span) = node.span() else {
        return Err(error!("the metadata for {what} is missing").at_byte(module.offset));
    };
    read(span).map_err(|error| match error.place() {
        crate::error::Place::Unknown => {
            error!("METADATA block, NODE record for {what}: {}", error.message())
                .at(module.place(span))
        }
        _ => error,
    })
}

pub fn function(module: &Module, node: Node) -> Option<u32> {
    match module.value(node.value()?)?.kind {
        ValueKind::Function(index) => Some(index),
        _ => None,
    }
}

/// `Miss` for `\x01?Miss@@YAXUPayload@@@Z`, which is how a library exports it.
pub fn demangled(name: &str) -> &str {
    name.strip_prefix("\x01?").and_then(|rest| rest.split('@').next()).unwrap_or(name)
}

impl Program {
    /// After an error it holds what was read before.
    pub fn read(&mut self, module: &Module) -> Result<()> {
        let model = module.named("dx.shaderModel").at(0);
        let kind = described(module, model, "the shader model", |_| {
            let target = name(model.at(0));
            let Some(&(kind, target, ..)) = KINDS.iter().find(|kind| kind.1 == target) else {
                bail!("there is no target {target:?}")
            };
            (self.target, self.version) = (target, [word(model, 1)?, word(model, 2)?]);
            Ok(*self.kind.insert(kind))
        })?;
        resource::read(module, &mut self.resources)?;
        let entries = module.named("dx.entryPoints");
        described(module, entries, "the entry points", |_| {
            let few = entries.items().len() <= MAX_ENTRY_POINTS;
            ensure!(few, "there are more than the limit of {MAX_ENTRY_POINTS}");
            entries.items().enumerate().try_for_each(|(index, node)| {
                described(module, node, "an entry point", |span| {
                    self.entry(module, node, kind, (index, span))
                })
            })
        })
    }

    fn entry(
        &mut self,
        module: &Module,
        node: Node,
        mut kind: ShaderKind,
        (index, span): (usize, Span),
    ) -> Result<()> {
        let (function, properties) = (function(module, node.at(0)), node.at(4));
        let flags = properties.tagged(tag::FLAGS).number().unwrap_or(0);
        self.flags |= ShaderFlags::from_bits_truncate(flags);
        if kind == ShaderKind::Library {
            // A library's first entry has no function, and holds what its entry points share.
            let Some(own) = properties.tagged(tag::KIND).word() else { return Ok(()) };
            let Some(known) = KINDS.get(own as usize) else { bail!("unknown shader kind {own}") };
            kind = known.0;
        }
        let first = self.elements.len();
        for (file, list) in
            [File::Input, File::Output, File::Patch].into_iter().zip(node.at(2).items())
        {
            for item in list.items() {
                ensure!(
                    self.elements.len() < MAX_ELEMENTS,
                    "the signatures have too many elements"
                );
                let read = |span| element(item, file, span);
                self.elements.push(described(module, item, "a signature element", read)?);
            }
        }
        // Two exports may differ in their namespace alone.
        let (export, elements) = (name(node.at(1)), first..self.elements.len());
        let is_free = |name: &&str| self.entries.iter().all(|entry| entry.name != *name);
        let Some(name) = [demangled(&export), &export].into_iter().find(is_free).map(Text::from)
        else {
            bail!("another one is named {export} too")
        };
        self.entries.push(Entry {
            name,
            kind,
            function,
            elements,
            span,
            origin: Origin::NONE,
            index,
        });
        Ok(())
    }

    /// Says so if nodes are left out of a library that has other entry points.
    pub fn warning(&self, module: &Module) -> Option<Error> {
        let node = self.entries.iter().find(|entry| entry.kind == ShaderKind::Node)?;
        self.entries.iter().any(|entry| entry.kind != ShaderKind::Node).then(|| {
            error!("work graph nodes such as {} are left out", node.name)
                .at(module.place(node.span))
        })
    }
}

fn element(node: Node, file: File, span: Span) -> Result<Element> {
    const OUTPUT_STREAM: u32 = 0;
    let component = Component::decode(word(node, 2)?)?;
    let system = match word(node, 3)?.checked_sub(1) {
        None => None,
        Some(index) => match SYSTEM_VALUES.get(index as usize) {
            None => bail!("unknown system value {}", index + 1),
            known => known.copied(),
        },
    };
    let (register, columns) = (word(node, 8)?, word(node, 7)?);
    ensure!((1..=4).contains(&columns), "it has {columns} columns");
    let first_column = if register == NO_REGISTER { 0 } else { word(node, 9)? };
    ensure!(first_column <= 4 - columns, "it starts in column {first_column}");
    let element = signature::Element {
        semantic_index: word(node.at(4), 0)?,
        system,
        rows: word(node, 6)?,
        first_column,
        stream: node.at(10).tagged(OUTPUT_STREAM).word().unwrap_or(0),
        interpolation: Interpolation::from_code(word(node, 5)?),
        minimum_precision: component.bits == 16,
        ..signature::Element::new(name(node.at(1)), component.stored, register, columns)
    };
    Ok(Element { file, component, element, span })
}
