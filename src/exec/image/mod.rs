//! Images: how their texels are stored, and how they are sampled.

mod cube;
mod format;
mod sampler;
mod texture;

pub use format::{Numeric, Texel, TexelFormat, format_name, parse_format, plain_format};
use rspirv::spirv::ImageFormat;
pub use sampler::{AddressMode, Compare, Filter, Sampler};
pub(super) use texture::{Lookup, Texture};

/// The size and format of an image. Its bytes hold the levels from the largest down, without
/// padding; in each level the layers, then slices, rows, texels and last samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub format: ImageFormat,
    pub size: [u32; 3],
    /// A cube takes six: +x, -x, +y, -y, +z, -z.
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
}

impl Shape {
    /// One level of one layer.
    pub fn new(format: ImageFormat, size: [u32; 3]) -> Self {
        Self { format, size, layers: 1, levels: 1, samples: 1 }
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|side| side.checked_shr(level).unwrap_or(0).max(side.min(1)))
    }

    /// The number of texels and samples before `level`.
    pub fn level_start(&self, level: u32) -> u64 {
        let texels = |level| {
            let factors = self.level_size(level).into_iter().chain([self.layers, self.samples]);
            factors.map(u64::from).fold(1, u64::saturating_mul)
        };
        (0..level).map(texels).fold(0, u64::saturating_add)
    }

    /// The number of texels and samples in all levels.
    pub fn texels(&self) -> u64 {
        self.level_start(self.levels)
    }

    /// The place of a texel among all of them, if there is such a one.
    pub fn index(&self, at: [i64; 3], layer: i64, level: i64, sample: i64) -> Option<u64> {
        let within = |number, bound| u32::try_from(number).ok().filter(|&number| number < bound);
        let level = within(level, self.levels)?;
        let [width, height, depth] = self.level_size(level);
        let [x, y, z] = at;
        let mut index = 0;
        for (number, bound) in
            [(layer, self.layers), (z, depth), (y, height), (x, width), (sample, self.samples)]
        {
            index = index * u64::from(bound) + u64::from(within(number, bound)?);
        }
        Some(self.level_start(level) + index)
    }
}
