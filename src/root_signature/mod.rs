//! Direct3D 12 root signatures, versions 1.0 to 1.2: where a game binds each register.

mod coverage;
mod parse;
mod text;

pub use coverage::{Overlap, RootPlace, Uncovered};

use crate::ir::Class;

/// `D3D12_SHADER_VISIBILITY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    All,
    Vertex,
    Hull,
    Domain,
    Geometry,
    Pixel,
    Amplification,
    Mesh,
}

/// A run of registers of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub class: Class,
    pub space: u32,
    pub first: u32,
    /// `None` for an unbounded range.
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub registers: Registers,
    /// Descriptors from the start of the table.
    pub offset: u32,
    /// Whether the file says "after the previous range" in place of that offset.
    pub appended: bool,
    /// `D3D12_DESCRIPTOR_RANGE_FLAGS`, from version 1.1 on.
    pub flags: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Table(Vec<Range>),
    Constants {
        register: Registers,
        words: u32,
    },
    /// A buffer's address, with its `D3D12_ROOT_DESCRIPTOR_FLAGS` from version 1.1 on.
    Descriptor {
        register: Registers,
        flags: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub kind: ParameterKind,
    pub visibility: Visibility,
}

/// `D3D12_STATIC_SAMPLER_DESC1`, with its enumerants as numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StaticSampler {
    pub register: Registers,
    pub visibility: Visibility,
    pub filter: u32,
    pub address: [u32; 3],
    pub mip_lod_bias: f32,
    pub max_anisotropy: u32,
    pub comparison: u32,
    pub border_color: u32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// From version 1.2 on.
    pub flags: u32,
}

bitflags::bitflags! {
    /// `D3D12_ROOT_SIGNATURE_FLAGS`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct RootFlags: u32 {
        const ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT = 1;
        const DENY_VERTEX_SHADER_ROOT_ACCESS = 1 << 1;
        const DENY_HULL_SHADER_ROOT_ACCESS = 1 << 2;
        const DENY_DOMAIN_SHADER_ROOT_ACCESS = 1 << 3;
        const DENY_GEOMETRY_SHADER_ROOT_ACCESS = 1 << 4;
        const DENY_PIXEL_SHADER_ROOT_ACCESS = 1 << 5;
        const ALLOW_STREAM_OUTPUT = 1 << 6;
        const LOCAL_ROOT_SIGNATURE = 1 << 7;
        const DENY_AMPLIFICATION_SHADER_ROOT_ACCESS = 1 << 8;
        const DENY_MESH_SHADER_ROOT_ACCESS = 1 << 9;
        const CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED = 1 << 10;
        const SAMPLER_HEAP_DIRECTLY_INDEXED = 1 << 11;
    }
}

/// Its `Display` is the HLSL root signature language, an element to a line.
#[derive(Clone, Debug, PartialEq)]
pub struct RootSignature {
    /// The 1 of version 1.1.
    pub minor_version: u32,
    pub flags: RootFlags,
    pub parameters: Vec<Parameter>,
    pub samplers: Vec<StaticSampler>,
}
