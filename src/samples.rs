//! Small shaders that are built into the program, so that a first run needs no file.

pub struct Sample {
    /// Its path under `samples/`.
    pub name: &'static str,
    pub bytes: &'static [u8],
    /// The path and the bytes of another translator's module for it.
    pub other: Option<(&'static str, &'static [u8])>,
    /// What it was compiled from.
    source: &'static str,
}

impl Sample {
    /// What it shows, from the comment that its source starts with.
    pub fn about(&self) -> &'static str {
        self.source.lines().find_map(|line| line.strip_prefix("// ")).unwrap_or_default()
    }
}

macro_rules! samples {
    (@other) => { None };
    (@other $name:literal) => { Some(($name, include_bytes!(concat!("../samples/", $name)))) };
    ($($name:literal from $source:literal $(against $other:literal)?;)*) => {
        pub static SAMPLES: &[Sample] = &[$(Sample {
            name: $name,
            bytes: include_bytes!(concat!("../samples/", $name)),
            other: samples!(@other $($other)?),
            source: include_str!(concat!("../samples/", $source)),
        },)*];
    };
}

samples! {
    "dxbc/collatz.dxbc" from "dxbc/collatz.hlsl";
    "triage/tiles.dxbc" from "triage/tiles.hlsl" against "triage/tiles.spv";
    "dxbc/particles.dxbc" from "dxbc/particles.hlsl";
    "dxbc/shadow.dxbc" from "dxbc/shadow.hlsl";
    "dxbc/terrain_hull.dxbc" from "dxbc/terrain_hull.hlsl";
    "dxbc/terrain_domain.dxbc" from "dxbc/terrain_domain.hlsl";
    "dxil/tangled_exits.dxil" from "dxil/tangled_exits.hlsl";
    "dxil/bindless.dxil" from "dxil/bindless.hlsl";
    "dxil/meshlets.dxil" from "dxil/meshlets.hlsl";
    "dxil/ray_library.dxil" from "dxil/ray_library.hlsl";
    "spirv/collatz.spv" from "spirv/collatz.comp";
    "spirv/parallax.spv" from "spirv/parallax.frag";
    "maxwell/textured.dksh" from "maxwell/textured.frag";
    "maxwell/histogram.dksh" from "maxwell/histogram.comp";
    "tgsi/downsample.tgsi" from "tgsi/downsample.comp";
    "glsl/glow.frag" from "glsl/glow.frag";
    "glsl/histogram.comp" from "glsl/histogram.comp";
}
