//! Shader stages, under the short names that people filter and sort by.

use std::fmt;

use rspirv::spirv::ExecutionModel;

/// A shader stage, by its Direct3D name.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    clap::ValueEnum,
    serde::Deserialize,
    serde::Serialize,
)]
pub enum Stage {
    #[value(name = "vs", alias = "vert", alias = "vertex")]
    #[serde(rename = "vs")]
    Vertex,
    #[value(name = "hs", alias = "tesc", alias = "tcs")]
    #[serde(rename = "hs")]
    Hull,
    #[value(name = "ds", alias = "tese", alias = "tes")]
    #[serde(rename = "ds")]
    Domain,
    #[value(name = "gs", alias = "geom")]
    #[serde(rename = "gs")]
    Geometry,
    #[value(name = "ps", alias = "frag", alias = "fs")]
    #[serde(rename = "ps")]
    Pixel,
    #[value(name = "cs", alias = "comp")]
    #[serde(rename = "cs")]
    Compute,
    #[value(name = "as", alias = "task")]
    #[serde(rename = "as")]
    Amplification,
    #[value(name = "ms", alias = "mesh")]
    #[serde(rename = "ms")]
    Mesh,
    #[value(name = "rt")]
    #[serde(rename = "rt")]
    RayTracing,
    #[value(name = "lib")]
    #[serde(rename = "lib")]
    Library,
}

impl Stage {
    /// `None` for an OpenCL kernel.
    pub fn of(model: ExecutionModel) -> Option<Self> {
        use ExecutionModel as Model;
        Some(match model {
            Model::Vertex => Self::Vertex,
            Model::TessellationControl => Self::Hull,
            Model::TessellationEvaluation => Self::Domain,
            Model::Geometry => Self::Geometry,
            Model::Fragment => Self::Pixel,
            Model::GLCompute => Self::Compute,
            Model::TaskEXT | Model::TaskNV => Self::Amplification,
            Model::MeshEXT | Model::MeshNV => Self::Mesh,
            Model::Kernel => return None,
            _ => Self::RayTracing,
        })
    }

    /// `None` for the stages that stand for several models.
    pub fn model(self) -> Option<ExecutionModel> {
        Some(match self {
            Self::Vertex => ExecutionModel::Vertex,
            Self::Hull => ExecutionModel::TessellationControl,
            Self::Domain => ExecutionModel::TessellationEvaluation,
            Self::Geometry => ExecutionModel::Geometry,
            Self::Pixel => ExecutionModel::Fragment,
            Self::Compute => ExecutionModel::GLCompute,
            Self::Amplification => ExecutionModel::TaskEXT,
            Self::Mesh => ExecutionModel::MeshEXT,
            Self::RayTracing | Self::Library => return None,
        })
    }

    pub fn name(self) -> &'static str {
        ["vs", "hs", "ds", "gs", "ps", "cs", "as", "ms", "rt", "lib"][self as usize]
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
