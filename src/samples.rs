//! Small shaders that are built into the program, so that a first run needs no file.

pub struct Sample {
    /// Its path under `samples/`.
    pub name: &'static str,
    pub bytes: &'static [u8],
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
    ($($name:literal from $source:literal;)*) => {
        pub static SAMPLES: &[Sample] = &[$(Sample {
            name: $name,
            bytes: include_bytes!(concat!("../samples/", $name)),
            source: include_str!(concat!("../samples/", $source)),
        },)*];
    };
}

samples! {
    "dxbc/collatz.dxbc" from "dxbc/collatz.hlsl";
    "dxbc/particles.dxbc" from "dxbc/particles.hlsl";
    "dxbc/shadow.dxbc" from "dxbc/shadow.hlsl";
    "dxbc/terrain_hull.dxbc" from "dxbc/terrain_hull.hlsl";
    "dxbc/terrain_domain.dxbc" from "dxbc/terrain_domain.hlsl";
}
