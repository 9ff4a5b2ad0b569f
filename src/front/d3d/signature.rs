//! Signatures: what a stage's input and output registers hold.

use super::container::Part;
use crate::error::Result;
use crate::ir::{Origin, Text, Type};

/// The registers of a signature.
pub const REGISTERS: u32 = 32;
/// The output streams of a geometry shader.
pub const STREAMS: u32 = 4;
/// One for each component of each register of each stream, and those that have no register.
pub const MAX_ELEMENTS: usize = 4 * (REGISTERS * STREAMS) as usize + 16;
/// The register of an element that has none, such as `SV_Depth`.
pub const NO_REGISTER: u32 = u32::MAX;

macro_rules! system_values {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum SystemValue { $($variant,)* }

        impl SystemValue {
            /// Its semantic in HLSL.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

system_values! {
    Target "SV_Target" Position "SV_Position" ClipDistance "SV_ClipDistance"
    CullDistance "SV_CullDistance" RenderTargetArrayIndex "SV_RenderTargetArrayIndex"
    ViewportArrayIndex "SV_ViewportArrayIndex" VertexId "SV_VertexID" InstanceId "SV_InstanceID"
    PrimitiveId "SV_PrimitiveID" IsFrontFace "SV_IsFrontFace" SampleIndex "SV_SampleIndex"
    TessFactor "SV_TessFactor" InsideTessFactor "SV_InsideTessFactor" Coverage "SV_Coverage"
    InnerCoverage "SV_InnerCoverage" Depth "SV_Depth" DepthGreaterEqual "SV_DepthGreaterEqual"
    DepthLessEqual "SV_DepthLessEqual" StencilRef "SV_StencilRef" Barycentrics "SV_Barycentrics"
    ShadingRate "SV_ShadingRate" CullPrimitive "SV_CullPrimitive" ViewId "SV_ViewID"
    DomainLocation "SV_DomainLocation" OutputControlPointId "SV_OutputControlPointID"
    GsInstanceId "SV_GSInstanceID" DispatchThreadId "SV_DispatchThreadID" GroupId "SV_GroupID"
    GroupThreadId "SV_GroupThreadID" GroupIndex "SV_GroupIndex"
    StartVertexLocation "SV_StartVertexLocation" StartInstanceLocation "SV_StartInstanceLocation"
}

impl SystemValue {
    /// From a `D3D_NAME`, as the signature parts have it.
    pub fn from_code(code: u32) -> Option<Self> {
        Some(match code {
            1 => Self::Position,
            2 => Self::ClipDistance,
            3 => Self::CullDistance,
            4 => Self::RenderTargetArrayIndex,
            5 => Self::ViewportArrayIndex,
            6 => Self::VertexId,
            7 => Self::PrimitiveId,
            8 => Self::InstanceId,
            9 => Self::IsFrontFace,
            10 => Self::SampleIndex,
            11 | 13 | 15 | 16 => Self::TessFactor,
            12 | 14 => Self::InsideTessFactor,
            23 => Self::Barycentrics,
            24 => Self::ShadingRate,
            25 => Self::CullPrimitive,
            64 => Self::Target,
            65 => Self::Depth,
            66 => Self::Coverage,
            67 => Self::DepthGreaterEqual,
            68 => Self::DepthLessEqual,
            69 => Self::StencilRef,
            70 => Self::InnerCoverage,
            _ => return None,
        })
    }
}

/// How a pixel shader's input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interpolation {
    pub flat: bool,
    pub no_perspective: bool,
    pub centroid: bool,
    pub sample: bool,
    /// Not at all: the shader reads the three vertices' values.
    pub per_vertex: bool,
}

impl Interpolation {
    /// From the mode's number, which DXBC and DXIL share.
    pub fn from_code(code: u32) -> Self {
        Self {
            flat: code == 1,
            no_perspective: matches!(code, 4 | 5 | 7),
            centroid: matches!(code, 3 | 5),
            sample: matches!(code, 6 | 7),
            per_vertex: false,
        }
    }
}

/// A rectangle of registers and components with one semantic.
#[derive(Clone, Debug)]
pub struct Element {
    pub semantic: Text,
    /// That of its first row.
    pub semantic_index: u32,
    pub system: Option<SystemValue>,
    /// The scalar type of its variable, if it is not a built-in.
    pub ty: Type,
    pub register: u32,
    /// More than one makes it an array. A signature part has an element for each row.
    pub rows: u32,
    pub first_column: u32,
    pub columns: u32,
    pub stream: u32,
    pub interpolation: Interpolation,
    pub minimum_precision: bool,
    /// The row that declares it. Without one, its variable takes the origin of its first use.
    pub origin: Origin,
}

impl Element {
    /// One row of `columns` components that is no system value.
    pub fn new(semantic: impl Into<Text>, ty: Type, register: u32, columns: u32) -> Self {
        Self {
            semantic: semantic.into(),
            semantic_index: 0,
            system: None,
            ty,
            register,
            rows: 1,
            first_column: 0,
            columns,
            stream: 0,
            interpolation: Interpolation::default(),
            minimum_precision: false,
            origin: Origin::NONE,
        }
    }

    /// The components of its registers that it takes, with bit 0 for x.
    pub fn mask(&self) -> u8 {
        (((1 << self.columns) - 1) << self.first_column) as u8
    }
}

/// The parts that may hold each signature, the newest kind first.
pub const INPUT_TAGS: &[&[u8; 4]] = &[b"ISG1", b"ISGN"];
pub const OUTPUT_TAGS: &[&[u8; 4]] = &[b"OSG1", b"OSG5", b"OSGN"];
pub const PATCH_TAGS: &[&[u8; 4]] = &[b"PSG1", b"PCSG"];

/// An element as a signature part has it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    name: &'a [u8],
    semantic_index: u32,
    system: u32,
    ty: u32,
    pub register: u32,
    pub stream: u32,
    /// From the first to the last component that it takes, with bit 0 for x.
    pub mask: u8,
    minimum_precision: bool,
}

impl Record<'_> {
    #[inline(always)]
    pub fn element(self) -> Element {
        let Self { name, semantic_index, system, ty, register, stream, mask, minimum_precision } =
            self;
        let ty = match ty {
            1 | 4 => Type::U32,
            2 | 5 => Type::I32,
            _ => Type::F32,
        };
        let first_column = mask.trailing_zeros();
        Element {
            semantic_index,
            system: SystemValue::from_code(system),
            first_column,
            stream,
            minimum_precision,
            ..Element::new(
                crate::text::from_bytes(name),
                ty,
                register,
                mask.ilog2() + 1 - first_column,
            )
        }
    }
}

/// The records of a signature part.
#[inline(always)]
pub fn records(part: Part<'_>) -> Result<impl Iterator<Item = Result<Record<'_>>>> {
    let (has_stream, has_precision) = (matches!(part.tag[3], b'1' | b'5'), part.tag[3] == b'1');
    let size = 24 + 4 * (usize::from(has_stream) + usize::from(has_precision));
    let [count, start] = part.words(0)?;
    if count as usize > MAX_ELEMENTS {
        return Err(part.fault(0, format_args!("has {count} elements, and {MAX_ELEMENTS} fit")));
    }
    Ok(part.table(start, count, size)?.map(move |at| {
        let [stream] = if has_stream { part.words(at)? } else { [0] };
        let fields = at + 4 * usize::from(has_stream);
        let [name, semantic_index, system, ty, register, masks] = part.words(fields)?;
        let [precision] = if has_precision { part.words(fields + 24)? } else { [0] };
        if stream >= STREAMS || register >= REGISTERS && register != NO_REGISTER {
            let cause = format_args!("names register {register} of stream {stream}: none exists");
            return Err(part.fault(at, cause));
        }
        let used = (masks as u8 & 0xf).max(1);
        let mask = (2 << used.ilog2()) - (1 << used.trailing_zeros());
        let (name, minimum_precision) = (part.name_bytes(name)?, precision != 0);
        Ok(Record { name, semantic_index, system, ty, register, stream, mask, minimum_precision })
    }))
}
