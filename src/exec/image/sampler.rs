//! The state of a sampler.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AddressMode {
    Repeat,
    Mirror,
    Clamp,
    Border,
    MirrorOnce,
}

impl AddressMode {
    /// Brings a texel coordinate into a side of this size. Only `Border` leaves it outside.
    pub(super) fn wrap(self, at: i64, size: i64) -> i64 {
        let mirror = |at: i64| if at < 0 { !at } else { at };
        match self {
            Self::Repeat => at.rem_euclid(size),
            Self::Mirror => size - 1 - mirror(at.rem_euclid(2 * size) - size),
            Self::Clamp => at.clamp(0, size - 1),
            Self::Border => at,
            Self::MirrorOnce => mirror(at).min(size - 1),
        }
    }
}

/// The test of a reference against a texel, in the order of `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

impl Compare {
    pub(super) fn passes(self, reference: f64, texel: f64) -> bool {
        match self {
            Self::Never => false,
            Self::Less => reference < texel,
            Self::Equal => reference == texel,
            Self::LessEqual => reference <= texel,
            Self::Greater => reference > texel,
            Self::NotEqual => reference != texel,
            Self::GreaterEqual => reference >= texel,
            Self::Always => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampler {
    pub mag: Filter,
    pub min: Filter,
    pub mip: Filter,
    pub address: [AddressMode; 3],
    /// Used by the instructions that take a depth reference, and by no others.
    pub compare: Compare,
    pub border: [f32; 4],
    pub bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            mag: Filter::Linear,
            min: Filter::Linear,
            mip: Filter::Linear,
            address: [AddressMode::Repeat; 3],
            compare: Compare::LessEqual,
            border: [0.0; 4],
            bias: 0.0,
            min_lod: 0.0,
            max_lod: 1000.0,
        }
    }
}
