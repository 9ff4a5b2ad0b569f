//! Pipeline state that a DXBC or DXIL file lacks.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Direct3D {
    /// The samples of each pixel of the render target.
    pub sample_count: u32,
    /// Whether `SV_Target1` is the second source of blending rather than a render target.
    pub dual_source_blending: bool,
    /// Whether a vertex or domain shader is the last stage before the rasterizer. If not, the layer
    /// and the viewport that it outputs are plain values for the next stage.
    pub feeds_rasterizer: bool,
    /// The stream of a geometry shader that reaches the rasterizer.
    pub rasterized_stream: u32,
    pub stream_output: Vec<StreamOutput>,
    /// What is bound to each interface slot, in order. A slot past the end has the default.
    pub class_instances: Vec<ClassInstance>,
}

impl Default for Direct3D {
    fn default() -> Self {
        Self {
            sample_count: 1,
            dual_source_blending: false,
            feeds_rasterizer: true,
            rasterized_stream: 0,
            stream_output: Vec::new(),
            class_instances: Vec::new(),
        }
    }
}

/// One entry of a stream output layout.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamOutput {
    pub semantic: String,
    #[serde(default)]
    pub index: u32,
    #[serde(default)]
    pub stream: u32,
    #[serde(default)]
    pub first_component: u32,
    /// Unset, all from the first on.
    pub components: Option<u32>,
    #[serde(default)]
    pub buffer: u32,
    /// In bytes, as is `stride`.
    #[serde(default)]
    pub offset: u32,
    pub stride: u32,
}

/// An instance of an HLSL class, which dynamic linkage binds to an interface. A register that is
/// not set is the first after those that the shader declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassInstance {
    /// The number of its function table, as in `ft2`. Unset, the interface's first.
    pub table: Option<u32>,
    /// The register of the constant buffer that holds its members.
    pub constant_buffer: Option<u32>,
    /// The row of that buffer where they start.
    pub constant_offset: u32,
    /// The register of its first texture.
    pub texture: Option<u32>,
    /// The register of its first sampler.
    pub sampler: Option<u32>,
}
