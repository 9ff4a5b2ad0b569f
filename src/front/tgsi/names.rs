//! The enumerations of TGSI as Mesa spells them, and what each is in SPIR-V.

use std::fmt;

use rspirv::spirv::{BuiltIn, Dim, ExecutionMode, ImageFormat};

use crate::ir::{ImageType, Stage, Text, Type};

macro_rules! names {
    ($($(#[$doc:meta])* $enum:ident { $($variant:ident $name:literal)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $enum { $($variant,)* }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            #[inline]
            pub fn parse(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for $enum {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str([$($name),*][*self as usize])
            }
        }
    )*};
}

names! {
    /// A register file, in the order of Mesa's declarations.
    File {
        Input "IN" SystemValue "SV" Output "OUT" Sampler "SAMP" View "SVIEW" Image "IMAGE"
        Buffer "BUFFER" Memory "MEMORY" Constant "CONST" Counter "HWATOMIC" Temporary "TEMP"
        Address "ADDR" Immediate "IMM" ConstantBuffer "CONSTBUF" Null "NULL"
    }
    Semantic {
        Position "POSITION" Color "COLOR" BackColor "BCOLOR" Fog "FOG" PointSize "PSIZE"
        Generic "GENERIC" Normal "NORMAL" Face "FACE" EdgeFlag "EDGEFLAG" PrimitiveId "PRIM_ID"
        InstanceId "INSTANCEID" VertexId "VERTEXID" Stencil "STENCIL" ClipDistance "CLIPDIST"
        ClipVertex "CLIPVERTEX" GridSize "GRID_SIZE" BlockId "BLOCK_ID" BlockSize "BLOCK_SIZE"
        ThreadId "THREAD_ID" TexCoord "TEXCOORD" PointCoord "PCOORD" ViewportIndex "VIEWPORT_INDEX"
        Layer "LAYER" CullDistance "CULLDIST" SampleId "SAMPLEID" SamplePosition "SAMPLEPOS"
        SampleMask "SAMPLEMASK" InvocationId "INVOCATIONID" VertexIdNoBase "VERTEXID_NOBASE"
        BaseVertex "BASEVERTEX" Patch "PATCH" TessCoord "TESSCOORD" TessOuter "TESSOUTER"
        TessInner "TESSINNER" VerticesIn "VERTICESIN" HelperInvocation "HELPER_INVOCATION"
        BaseInstance "BASEINSTANCE" DrawId "DRAWID" WorkDim "WORK_DIM" SubgroupSize "SUBGROUP_SIZE"
        SubgroupInvocation "SUBGROUP_INVOCATION" EqMask "SUBGROUP_EQ_MASK" GeMask "SUBGROUP_GE_MASK"
        GtMask "SUBGROUP_GT_MASK" LeMask "SUBGROUP_LE_MASK" LtMask "SUBGROUP_LT_MASK"
        UserData "CS_USER_DATA_AMD" ViewportMask "VIEWPORT_MASK"
        DefaultOuter "TESS_DEFAULT_OUTER_LEVEL" DefaultInner "TESS_DEFAULT_INNER_LEVEL"
    }
    Target {
        Buffer "BUFFER" D1 "1D" D2 "2D" D3 "3D" Cube "CUBE" Rect "RECT" Shadow1D "SHADOW1D"
        Shadow2D "SHADOW2D" ShadowRect "SHADOWRECT" Array1D "1D_ARRAY" Array2D "2D_ARRAY"
        ShadowArray1D "SHADOW1D_ARRAY" ShadowArray2D "SHADOW2D_ARRAY" ShadowCube "SHADOWCUBE"
        Multisample "2D_MSAA" MultisampleArray "2D_ARRAY_MSAA" CubeArray "CUBEARRAY"
        ShadowCubeArray "SHADOWCUBEARRAY"
    }
    Property {
        InputPrimitive "GS_INPUT_PRIMITIVE" OutputPrimitive "GS_OUTPUT_PRIMITIVE"
        MaxOutputVertices "GS_MAX_OUTPUT_VERTICES" CoordOrigin "FS_COORD_ORIGIN"
        PixelCenter "FS_COORD_PIXEL_CENTER" Color0WritesAll "FS_COLOR0_WRITES_ALL_CBUFS"
        DepthLayout "FS_DEPTH_LAYOUT" ProhibitClipPlanes "VS_PROHIBIT_UCPS"
        Invocations "GS_INVOCATIONS" WindowSpacePosition "VS_WINDOW_SPACE_POSITION"
        VerticesOut "TCS_VERTICES_OUT" PrimitiveMode "TES_PRIM_MODE" Spacing "TES_SPACING"
        Clockwise "TES_VERTEX_ORDER_CW" PointMode "TES_POINT_MODE"
        ClipDistances "NUM_CLIPDIST_ENABLED" CullDistances "NUM_CULLDIST_ENABLED"
        EarlyTests "FS_EARLY_DEPTH_STENCIL" PostDepthCoverage "FS_POST_DEPTH_COVERAGE"
        NextShader "NEXT_SHADER" BlockWidth "CS_FIXED_BLOCK_WIDTH" BlockHeight "CS_FIXED_BLOCK_HEIGHT"
        BlockDepth "CS_FIXED_BLOCK_DEPTH" MulZeroWins "MUL_ZERO_WINS" LegacyMath "LEGACY_MATH_RULES"
        BlitRegisters "VS_BLIT_SGPRS_AMD" UserData "CS_USER_DATA_COMPONENTS_AMD"
        LayerViewportRelative "LAYER_VIEWPORT_RELATIVE" AdvancedBlend "FS_BLEND_EQUATION_ADVANCED"
        Separable "SEPARABLE_PROGRAM"
    }
    Interpolation { Constant "CONSTANT" Linear "LINEAR" Perspective "PERSPECTIVE" Color "COLOR" }
    /// Where in the pixel an input is interpolated.
    Location { Center "CENTER" Centroid "CENTROID" Sample "SAMPLE" }
    ReturnType { Unorm "UNORM" Snorm "SNORM" Sint "SINT" Uint "UINT" Float "FLOAT" }
    MemoryType { Global "GLOBAL" Shared "SHARED" Private "PRIVATE" Input "INPUT" }
    ImmediateType {
        Float "FLT32" Unsigned "UINT32" Signed "INT32" Double "FLT64" UnsignedLong "UINT64"
        Long "INT64"
    }
}

pub const PROCESSORS: [(&str, Stage); 6] = [
    ("VERT", Stage::Vertex),
    ("FRAG", Stage::Pixel),
    ("GEOM", Stage::Geometry),
    ("TESS_CTRL", Stage::Hull),
    ("TESS_EVAL", Stage::Domain),
    ("COMP", Stage::Compute),
];

/// `None` for a stage that TGSI lacks.
pub fn processor(stage: Stage) -> Option<&'static str> {
    PROCESSORS.iter().find(|row| row.1 == stage).map(|row| row.0)
}

#[rustfmt::skip]
const PRIMITIVES: [&str; 15] = [
    "POINTS", "LINES", "LINE_LOOP", "LINE_STRIP", "TRIANGLES", "TRIANGLE_STRIP", "TRIANGLE_FAN",
    "QUADS", "QUAD_STRIP", "POLYGON", "LINES_ADJACENCY", "LINE_STRIP_ADJACENCY",
    "TRIANGLES_ADJACENCY", "TRIANGLE_STRIP_ADJACENCY", "PATCHES",
];

impl Property {
    /// The names of its values from 0 on, if they are printed by name.
    pub fn value_names(self) -> &'static [&'static str] {
        const STAGES: [&str; 6] = ["VERT", "FRAG", "GEOM", "TESS_CTRL", "TESS_EVAL", "COMP"];
        match self {
            Self::InputPrimitive | Self::OutputPrimitive => &PRIMITIVES,
            Self::CoordOrigin => &["UPPER_LEFT", "LOWER_LEFT"],
            Self::PixelCenter => &["HALF_INTEGER", "INTEGER"],
            Self::NextShader => &STAGES,
            _ => &[],
        }
    }
}

/// The values of properties that are execution modes without operands.
pub const MODES: [(Stage, Property, u32, ExecutionMode); 22] = {
    use ExecutionMode as Mode;
    use {Property::*, Stage::*};
    [
        (Geometry, InputPrimitive, 0, Mode::InputPoints),
        (Geometry, InputPrimitive, 1, Mode::InputLines),
        (Geometry, InputPrimitive, 4, Mode::Triangles),
        (Geometry, InputPrimitive, 10, Mode::InputLinesAdjacency),
        (Geometry, InputPrimitive, 12, Mode::InputTrianglesAdjacency),
        (Geometry, OutputPrimitive, 0, Mode::OutputPoints),
        (Geometry, OutputPrimitive, 3, Mode::OutputLineStrip),
        (Geometry, OutputPrimitive, 5, Mode::OutputTriangleStrip),
        (Domain, PrimitiveMode, 1, Mode::Isolines),
        (Domain, PrimitiveMode, 4, Mode::Triangles),
        (Domain, PrimitiveMode, 7, Mode::Quads),
        (Domain, Spacing, 0, Mode::SpacingFractionalOdd),
        (Domain, Spacing, 1, Mode::SpacingFractionalEven),
        (Domain, Spacing, 2, Mode::SpacingEqual),
        (Domain, Clockwise, 0, Mode::VertexOrderCcw),
        (Domain, Clockwise, 1, Mode::VertexOrderCw),
        (Domain, PointMode, 1, Mode::PointMode),
        (Pixel, DepthLayout, 2, Mode::DepthGreater),
        (Pixel, DepthLayout, 3, Mode::DepthLess),
        (Pixel, DepthLayout, 4, Mode::DepthUnchanged),
        (Pixel, EarlyTests, 1, Mode::EarlyFragmentTests),
        (Pixel, PostDepthCoverage, 1, Mode::PostDepthCoverage),
    ]
};

pub const BLOCK_SIZE: [Property; 3] =
    [Property::BlockWidth, Property::BlockHeight, Property::BlockDepth];

bitflags::bitflags! {
    /// The operand of MEMBAR.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Fence: u32 {
        const BUFFERS = 1;
        const COUNTERS = 1 << 1;
        const IMAGES = 1 << 2;
        const SHARED = 1 << 3;
        /// It holds for the workgroup only.
        const GROUP = 1 << 4;
    }
}

/// A semantic that is a built-in variable in some stages.
#[derive(Clone, Copy, Debug)]
pub struct BuiltInRow {
    pub semantic: Semantic,
    /// `Input`, `SystemValue` or `Output`: the file that Mesa puts it in.
    pub file: File,
    pub stages: &'static [Stage],
    pub built_in: BuiltIn,
    pub name: &'static str,
    pub ty: Type,
    /// The length of the array of `ty` that it is, or 0.
    pub length: u32,
    /// The channel of its first component.
    pub channel: u8,
}

macro_rules! built_ins {
    ($($semantic:ident $file:ident $stages:tt $built_in:ident $name:literal
        $ty:ident $count:literal $length:literal $channel:literal;)*) => {
        pub const BUILT_INS: &[BuiltInRow] = &[$(BuiltInRow {
            semantic: Semantic::$semantic,
            file: File::$file,
            stages: { use Stage::*; &$stages },
            built_in: BuiltIn::$built_in,
            name: $name,
            ty: Type::$ty.vector($count),
            length: $length,
            channel: $channel,
        }),*];
    };
}

built_ins! {
    Position Input [Pixel] FragCoord "gl_FragCoord" F32 4 0 0;
    Position Input [Hull, Domain, Geometry] Position "gl_in_Position" F32 4 0 0;
    Position Output [Vertex, Hull, Domain, Geometry] Position "gl_Position" F32 4 0 0;
    Position Output [Pixel] FragDepth "gl_FragDepth" F32 1 0 2;
    PointSize Input [Hull, Domain, Geometry] PointSize "gl_in_PointSize" F32 1 0 0;
    PointSize Output [Vertex, Hull, Domain, Geometry] PointSize "gl_PointSize" F32 1 0 0;
    ClipDistance Input [Hull, Domain, Geometry, Pixel] ClipDistance "gl_in_ClipDistance" F32 1 8 0;
    ClipDistance Output [Vertex, Hull, Domain, Geometry] ClipDistance "gl_ClipDistance" F32 1 8 0;
    CullDistance Input [Hull, Domain, Geometry, Pixel] CullDistance "gl_in_CullDistance" F32 1 8 0;
    CullDistance Output [Vertex, Hull, Domain, Geometry] CullDistance "gl_CullDistance" F32 1 8 0;
    Face SystemValue [Pixel] FrontFacing "gl_FrontFacing" BOOL 1 0 0;
    HelperInvocation SystemValue [Pixel] HelperInvocation "gl_HelperInvocation" BOOL 1 0 0;
    PointCoord Input [Pixel] PointCoord "gl_PointCoord" F32 2 0 0;
    PrimitiveId Input [Pixel, Geometry] PrimitiveId "gl_PrimitiveIDIn" U32 1 0 0;
    PrimitiveId SystemValue [Hull, Domain] PrimitiveId "gl_PrimitiveID" U32 1 0 0;
    PrimitiveId Output [Geometry] PrimitiveId "gl_PrimitiveID" U32 1 0 0;
    Layer Input [Pixel] Layer "gl_Layer" U32 1 0 0;
    Layer Output [Vertex, Domain, Geometry] Layer "gl_Layer" U32 1 0 0;
    ViewportIndex Input [Pixel] ViewportIndex "gl_ViewportIndex" U32 1 0 0;
    ViewportIndex Output [Vertex, Domain, Geometry] ViewportIndex "gl_ViewportIndex" U32 1 0 0;
    Stencil Output [Pixel] FragStencilRefEXT "gl_FragStencilRef" U32 1 0 1;
    SampleId SystemValue [Pixel] SampleId "gl_SampleID" U32 1 0 0;
    SamplePosition SystemValue [Pixel] SamplePosition "gl_SamplePosition" F32 2 0 0;
    SampleMask SystemValue [Pixel] SampleMask "gl_SampleMaskIn" U32 1 1 0;
    SampleMask Output [Pixel] SampleMask "gl_SampleMask" U32 1 1 0;
    VertexId SystemValue [Vertex] VertexId "gl_VertexID" U32 1 0 0;
    InstanceId SystemValue [Vertex] InstanceId "gl_InstanceID" U32 1 0 0;
    BaseVertex SystemValue [Vertex] BaseVertex "gl_BaseVertex" U32 1 0 0;
    BaseInstance SystemValue [Vertex] BaseInstance "gl_BaseInstance" U32 1 0 0;
    DrawId SystemValue [Vertex] DrawIndex "gl_DrawID" U32 1 0 0;
    InvocationId SystemValue [Hull, Geometry] InvocationId "gl_InvocationID" U32 1 0 0;
    VerticesIn SystemValue [Hull, Domain] PatchVertices "gl_PatchVerticesIn" U32 1 0 0;
    TessCoord SystemValue [Domain] TessCoord "gl_TessCoord" F32 3 0 0;
    TessOuter SystemValue [Domain] TessLevelOuter "gl_TessLevelOuter" F32 1 4 0;
    TessOuter Output [Hull] TessLevelOuter "gl_TessLevelOuter" F32 1 4 0;
    TessInner SystemValue [Domain] TessLevelInner "gl_TessLevelInner" F32 1 2 0;
    TessInner Output [Hull] TessLevelInner "gl_TessLevelInner" F32 1 2 0;
    GridSize SystemValue [Compute] NumWorkgroups "gl_NumWorkGroups" U32 3 0 0;
    BlockId SystemValue [Compute] WorkgroupId "gl_WorkGroupID" U32 3 0 0;
    ThreadId SystemValue [Compute] LocalInvocationId "gl_LocalInvocationID" U32 3 0 0;
    SubgroupSize SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupSize "gl_SubgroupSize" U32 1 0 0;
    SubgroupInvocation SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupLocalInvocationId "gl_SubgroupInvocationID" U32 1 0 0;
    EqMask SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupEqMask "gl_SubgroupEqMask" U32 4 0 0;
    GeMask SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupGeMask "gl_SubgroupGeMask" U32 4 0 0;
    GtMask SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupGtMask "gl_SubgroupGtMask" U32 4 0 0;
    LeMask SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupLeMask "gl_SubgroupLeMask" U32 4 0 0;
    LtMask SystemValue [Vertex, Hull, Domain, Geometry, Pixel, Compute]
        SubgroupLtMask "gl_SubgroupLtMask" U32 4 0 0;
}

impl Semantic {
    /// Whether a tessellation or geometry stage has one of it for each vertex.
    pub fn is_per_vertex(self) -> bool {
        !matches!(self, Self::Patch | Self::TessOuter | Self::TessInner | Self::PrimitiveId)
    }

    /// What the variable of a varying is called. No GLSL name looks like it.
    pub fn variable_name(self, index: u32) -> Text {
        compact_str::format_compact!("{self}[{index}]")
    }

    /// The inverse of [`variable_name`](Self::variable_name).
    pub fn of_variable(name: &str) -> Option<(Self, u32)> {
        let (semantic, index) = name.strip_suffix(']')?.split_once('[')?;
        Self::parse(semantic).zip(index.parse().ok())
    }

    /// The location of a fixed-function varying. They count down from the last that Vulkan
    /// devices commonly have, to stay clear of the generic ones.
    pub fn legacy_location(self, index: u32) -> Option<u32> {
        let (top, count) = match self {
            Self::Color => (31, 2),
            Self::BackColor => (29, 2),
            Self::Fog => (27, 1),
            Self::ClipVertex => (26, 1),
            Self::EdgeFlag => (25, 1),
            Self::Normal => (24, 1),
            Self::TexCoord => (23, 8),
            _ => return None,
        };
        (index < count).then(|| top - index)
    }
}

impl Target {
    /// The sampled image of this target.
    pub fn image(self, texel: Type) -> ImageType {
        use Target::*;
        let dim = match self {
            Buffer => Dim::DimBuffer,
            D1 | Shadow1D | Array1D | ShadowArray1D => Dim::Dim1D,
            D3 => Dim::Dim3D,
            Cube | ShadowCube | CubeArray | ShadowCubeArray => Dim::DimCube,
            Rect | ShadowRect => Dim::DimRect,
            _ => Dim::Dim2D,
        };
        let plain = matches!(self, Array1D | Array2D | MultisampleArray | CubeArray);
        let shadow = matches!(self, ShadowArray1D | ShadowArray2D | ShadowCubeArray);
        ImageType {
            depth: (shadow || matches!(self, Shadow1D | Shadow2D | ShadowRect | ShadowCube)).into(),
            arrayed: plain || shadow,
            multisampled: matches!(self, Multisample | MultisampleArray),
            ..ImageType::new(texel, dim)
        }
    }

    pub fn of(image: &ImageType, shadow: bool) -> Option<Self> {
        let shape = |image: &ImageType| (image.dim, image.arrayed, image.multisampled);
        Self::ALL.iter().copied().find(|target| {
            shape(&target.image(image.texel)) == shape(image) && target.is_shadow() == shadow
        })
    }

    pub fn is_shadow(self) -> bool {
        self.image(Type::F32).depth == 1
    }

    /// The channel of the coordinate that holds the depth reference; 4 for a source of its own.
    pub fn reference_channel(self) -> usize {
        self.image(Type::F32).coordinates().max(2)
    }
}

impl ReturnType {
    pub fn texel(self) -> Type {
        match self {
            Self::Sint => Type::I32,
            Self::Uint => Type::U32,
            _ => Type::F32,
        }
    }
}

/// A `PIPE_FORMAT_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// `Unknown` also for one that SPIR-V lacks.
    pub spirv: ImageFormat,
    /// `None` for `PIPE_FORMAT_NONE`.
    pub texel: Option<Type>,
}

#[rustfmt::skip]
pub const FORMATS: [(&str, ImageFormat); 40] = {
    use ImageFormat::*;
    [
        ("NONE", Unknown),
        ("R32G32B32A32_FLOAT", Rgba32f), ("R32G32_FLOAT", Rg32f), ("R32_FLOAT", R32f),
        ("R16G16B16A16_FLOAT", Rgba16f), ("R16G16_FLOAT", Rg16f), ("R16_FLOAT", R16f),
        ("R11G11B10_FLOAT", R11fG11fB10f), ("R10G10B10A2_UNORM", Rgb10A2),
        ("R16G16B16A16_UNORM", Rgba16), ("R16G16_UNORM", Rg16), ("R16_UNORM", R16),
        ("R8G8B8A8_UNORM", Rgba8), ("R8G8_UNORM", Rg8), ("R8_UNORM", R8),
        ("R16G16B16A16_SNORM", Rgba16Snorm), ("R16G16_SNORM", Rg16Snorm), ("R16_SNORM", R16Snorm),
        ("R8G8B8A8_SNORM", Rgba8Snorm), ("R8G8_SNORM", Rg8Snorm), ("R8_SNORM", R8Snorm),
        ("R32G32B32A32_SINT", Rgba32i), ("R32G32_SINT", Rg32i), ("R32_SINT", R32i),
        ("R16G16B16A16_SINT", Rgba16i), ("R16G16_SINT", Rg16i), ("R16_SINT", R16i),
        ("R8G8B8A8_SINT", Rgba8i), ("R8G8_SINT", Rg8i), ("R8_SINT", R8i),
        ("R32G32B32A32_UINT", Rgba32ui), ("R32G32_UINT", Rg32ui), ("R32_UINT", R32ui),
        ("R16G16B16A16_UINT", Rgba16ui), ("R16G16_UINT", Rg16ui), ("R16_UINT", R16ui),
        ("R8G8B8A8_UINT", Rgba8ui), ("R8G8_UINT", Rg8ui), ("R8_UINT", R8ui),
        ("R10G10B10A2_UINT", Rgb10a2ui),
    ]
};

impl Format {
    pub const NONE: Self = Self { spirv: ImageFormat::Unknown, texel: None };

    pub fn parse(name: &str) -> Option<Self> {
        let name = name.strip_prefix("PIPE_FORMAT_")?;
        let texel = match name.rsplit('_').next()? {
            "NONE" => None,
            "SINT" => Some(Type::I32),
            "UINT" => Some(Type::U32),
            "FLOAT" | "UNORM" | "SNORM" | "SRGB" => Some(Type::F32),
            _ => return None,
        };
        let known = FORMATS.iter().find(|row| row.0 == name);
        Some(Self { spirv: known.map_or(ImageFormat::Unknown, |row| row.1), texel })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = FORMATS.iter().find(|row| row.1 == self.spirv);
        write!(f, "PIPE_FORMAT_{}", known.map_or("NONE", |row| row.0))
    }
}
