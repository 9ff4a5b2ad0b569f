//! What a Maxwell dump lacks. Where a file does say, the file wins.

use std::collections::BTreeMap;
use std::str::FromStr;

use rspirv::spirv::Dim;
use serde::Deserialize;

use crate::ir::Type;

/// Whose layout the constant buffers have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    Deko3d,
    Nvn,
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GeometryInput {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
}

/// The values are those of the program header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GeometryOutput {
    Points = 1,
    LineStrip = 6,
    TriangleStrip = 7,
}

/// The shape of a texture or image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
}

/// What a texture, image, input or output is, written as words: `2d array uint`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct SlotType {
    pub component: Option<Type>,
    pub shape: Option<ImageShape>,
}

impl FromStr for SlotType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut component, mut dim, mut arrayed, mut multisampled) = (None, None, false, false);
        for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
            match word {
                "float" => component = Some(Type::F32),
                "uint" => component = Some(Type::U32),
                "sint" => component = Some(Type::I32),
                "1d" => dim = Some(Dim::Dim1D),
                "2d" => dim = Some(Dim::Dim2D),
                "3d" => dim = Some(Dim::Dim3D),
                "cube" => dim = Some(Dim::DimCube),
                "buffer" => dim = Some(Dim::DimBuffer),
                "array" => arrayed = true,
                "ms" => multisampled = true,
                _ => {
                    let known = "float, uint, sint, 1d, 2d, 3d, cube, buffer, array, ms";
                    return Err(format!("{word:?} is not one of {known}"));
                }
            }
        }
        let layered = matches!(dim, Some(Dim::Dim1D | Dim::Dim2D | Dim::DimCube));
        if arrayed && !layered || multisampled && dim != Some(Dim::Dim2D) {
            return Err("`array` goes with 1d, 2d or cube, and `ms` with 2d".into());
        }
        Ok(Self { component, shape: dim.map(|dim| ImageShape { dim, arrayed, multisampled }) })
    }
}

impl TryFrom<String> for SlotType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Maxwell {
    pub driver: Option<Driver>,
    /// Which program of a DKSH file.
    pub program: Option<u32>,
    /// The words of the compiler's constant buffer.
    pub constants: Option<Vec<u32>>,
    /// The address of the first code word, as JMP, JMX and JCAL count.
    pub code_address: Option<u32>,
    pub workgroup_size: Option<[u32; 3]>,
    pub shared_bytes: Option<u32>,
    pub local_bytes: Option<u32>,
    /// By slot: `tex0`, `img1`, `in2`, `out0`.
    pub types: BTreeMap<String, SlotType>,
    /// Four bits for each colour target, as in the program header.
    pub color_mask: Option<u32>,
    pub writes_sample_mask: bool,
    pub writes_depth: bool,
    pub input_primitive: Option<GeometryInput>,
    pub output_primitive: Option<GeometryOutput>,
    pub max_vertices: Option<u32>,
    /// A geometry shader's invocations, or the control points that a patch is given.
    pub invocations: Option<u32>,
    /// The 3D engine's tessellation mode register.
    pub tessellation: Option<u32>,
}
