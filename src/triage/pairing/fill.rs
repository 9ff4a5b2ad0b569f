//! Makes up the buffers that a translation layer would fill in for each draw.

use rspirv::spirv::ImageFormat;

use super::binder::{Resources, Span, Target};
use crate::exec::image::TexelFormat;
use crate::exec::{self, Kind, Resource, ResourceId};

pub const ROOT: &str = "root";
pub const COUNTERS: &str = "root.counters";
pub const OFFSETS: &str = "root.offsets";
pub const HEAP_ADDRESS: &str = "root.heap_address";
pub const HEAP_SIZE: &str = "root.heap_size";
pub const MADE_UP: [&str; 5] = [ROOT, COUNTERS, OFFSETS, HEAP_ADDRESS, HEAP_SIZE];

/// Something to write at a byte of a made-up buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    pub buffer: &'static str,
    pub offset: u32,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Bytes(Vec<u8>),
    /// The first bytes of a constant buffer.
    Copy {
        of: Target,
        bytes: u32,
    },
    Address(Target),
    /// The address of another made-up buffer.
    AddressOf(&'static str),
    /// One entry for each descriptor of the span, `stride` bytes for each place in the heap.
    Table {
        span: Span,
        stride: u32,
        entry: Entry,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Address,
    /// An offset of zero, and the size in bytes.
    Bytes,
    /// An offset of zero, and the size in texels.
    Texels,
}

impl Fill {
    /// Makes sure that a buffer exists.
    pub fn empty(buffer: &'static str) -> Self {
        Self { buffer, offset: 0, content: Content::Bytes(Vec::new()) }
    }

    pub fn word(buffer: &'static str, offset: u32, word: u32) -> Self {
        Self { buffer, offset, content: Content::Bytes(word.to_le_bytes().into()) }
    }
}

pub fn apply(resources: &Resources, all: &mut exec::Resources) {
    for fill in &resources.fills {
        all.insert(fill.buffer, Resource::buffer([]));
    }
    for &Fill { buffer, offset, ref content } in &resources.fills {
        let holder = all.id(buffer).expect("it was just added");
        let find = |target| all.id(&resources.name(target, 0, all)?);
        let bytes = match *content {
            Content::Bytes(ref bytes) => bytes.clone(),
            Content::Copy { of, bytes } => {
                let data = find(of).map_or(&[][..], |id| &all[id].bytes);
                data.iter().copied().chain(std::iter::repeat(0)).take(bytes as usize).collect()
            }
            Content::Address(target) => address(all, find(target)).into(),
            Content::AddressOf(name) => address(all, all.id(name)).into(),
            Content::Table { span, stride, entry } => {
                for (element, id) in elements(resources, all, span) {
                    let index = span.start as usize + element as usize;
                    let bytes = entry.of(all, id);
                    all[holder].write(offset as usize + index * stride as usize, &bytes);
                }
                continue;
            }
        };
        all[holder].write(offset as usize, &bytes);
    }
}

fn address(all: &exec::Resources, id: Option<ResourceId>) -> [u8; 8] {
    id.filter(|&id| all[id].kind != Kind::Null).map_or(0, ResourceId::address).to_le_bytes()
}

impl Entry {
    fn of(self, all: &exec::Resources, id: ResourceId) -> [u8; 8] {
        let unit = match (self, all[id].kind) {
            (Self::Address, _) => return address(all, Some(id)),
            (Self::Bytes, _) => 1,
            (Self::Texels, Kind::Buffer(format)) if format != ImageFormat::Unknown => {
                TexelFormat::of(format).bytes()
            }
            (Self::Texels, _) => 4,
        };
        (((all[id].bytes.len() / unit) as u64) << 32).to_le_bytes()
    }
}

/// The elements of a span that the inputs have. Those of an array are found by their names, since
/// a run uses few of a heap's.
fn elements(resources: &Resources, all: &exec::Resources, span: Span) -> Vec<(u32, ResourceId)> {
    let index = |id| all.name(id).split(['[', ']']).nth(1)?.parse().ok();
    let named = all.ids().filter_map(index).filter(|&element| 0 < element && element < span.count);
    let found = |element| Some((element, all.id(&resources.name(span.target, element, all)?)?));
    [0].into_iter().chain(named).filter_map(found).collect()
}
