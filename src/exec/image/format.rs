//! The texel formats that SPIR-V can name, and the conversions of the Vulkan specification.

use rspirv::spirv::ImageFormat;

use crate::ir::{Scalar, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    Float,
    Unorm,
    Snorm,
    Uint,
    Sint,
}

/// Four channels: integers extended to 64 bits, or for any other format the bits of an `f64`.
pub type Texel = [u64; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub numeric: Numeric,
    /// The width of each channel, from the lowest bits up.
    pub widths: &'static [u32],
}

/// A format as inputs files spell it, such as `rgba32f`.
pub fn format_name(format: ImageFormat) -> String {
    format!("{format:?}").to_lowercase()
}

pub fn parse_format(name: &str) -> Option<ImageFormat> {
    (1..).map_while(ImageFormat::from_u32).find(|&format| format_name(format) == name)
}

/// The format that holds one or four of these components as they are.
pub fn plain_format(component: Scalar, four: bool) -> ImageFormat {
    use ImageFormat::*;
    let pair = match component {
        Scalar::U64 => [R64ui; 2],
        Scalar::I64 => [R64i; 2],
        _ if component.is_float() => [R32f, Rgba32f],
        _ if component.is_signed() => [R32i, Rgba32i],
        _ => [R32ui, Rgba32ui],
    };
    pair[usize::from(four)]
}

impl TexelFormat {
    /// `Unknown` is taken as one unsigned word.
    pub fn of(format: ImageFormat) -> Self {
        use ImageFormat::*;
        let widths: &[u32] = match format {
            Rgba32f | Rgba32i | Rgba32ui => &[32; 4],
            Rgba16f | Rgba16 | Rgba16Snorm | Rgba16i | Rgba16ui => &[16; 4],
            Rgba8 | Rgba8Snorm | Rgba8i | Rgba8ui => &[8; 4],
            Rg32f | Rg32i | Rg32ui => &[32; 2],
            Rg16f | Rg16 | Rg16Snorm | Rg16i | Rg16ui => &[16; 2],
            Rg8 | Rg8Snorm | Rg8i | Rg8ui => &[8; 2],
            R64i | R64ui => &[64],
            R32f | R32i | R32ui | Unknown => &[32],
            R16f | R16 | R16Snorm | R16i | R16ui => &[16],
            R8 | R8Snorm | R8i | R8ui => &[8],
            R11fG11fB10f => &[11, 11, 10],
            Rgb10A2 | Rgb10a2ui => &[10, 10, 10, 2],
        };
        let numeric = match format {
            Rgba32f | Rgba16f | Rg32f | Rg16f | R32f | R16f | R11fG11fB10f => Numeric::Float,
            Rgba16 | Rgba8 | Rg16 | Rg8 | R16 | R8 | Rgb10A2 => Numeric::Unorm,
            Rgba16Snorm | Rgba8Snorm | Rg16Snorm | Rg8Snorm | R16Snorm | R8Snorm => Numeric::Snorm,
            Rgba32i | Rgba16i | Rgba8i | Rg32i | Rg16i | Rg8i | R64i | R32i | R16i | R8i => {
                Numeric::Sint
            }
            _ => Numeric::Uint,
        };
        Self { numeric, widths }
    }

    pub fn bytes(self) -> usize {
        self.widths.iter().sum::<u32>() as usize / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    /// The channels that the format lacks are 0, and 1 for alpha.
    pub fn decode(self, bytes: &[u8]) -> Texel {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        let mut rest = u128::from_le_bytes(padded);
        let mut texel = [0, 0, 0, if self.is_integer() { 1 } else { 1f64.to_bits() }];
        for (channel, &width) in texel.iter_mut().zip(self.widths) {
            let largest = u64::MAX >> (64 - width);
            let bits = rest as u64 & largest;
            let signed = (bits << (64 - width)) as i64 >> (64 - width);
            *channel = match (self.numeric, width) {
                (Numeric::Uint, _) => bits,
                (Numeric::Sint, _) => signed as u64,
                (Numeric::Unorm, _) => (bits as f64 / largest as f64).to_bits(),
                (Numeric::Snorm, _) => (signed as f64 / (largest >> 1) as f64).max(-1.0).to_bits(),
                (Numeric::Float, 32) => eval::to_f64(Scalar::F32, bits).to_bits(),
                // The small floats are halves without the sign and the last bits.
                (Numeric::Float, _) => {
                    eval::to_f64(Scalar::F16, bits << 15u32.saturating_sub(width)).to_bits()
                }
            };
            rest >>= width;
        }
        texel
    }

    /// Values that do not fit are clamped.
    pub fn encode(self, texel: Texel, bytes: &mut [u8]) {
        let mut packed = 0;
        for (&channel, &width) in texel.iter().zip(self.widths).rev() {
            let largest = u64::MAX >> (64 - width);
            let (float, positive) = (f64::from_bits(channel), (largest >> 1) as i64);
            let bits = match (self.numeric, width) {
                (Numeric::Uint, _) => channel.min(largest),
                (Numeric::Sint, _) => (channel as i64).clamp(!positive, positive) as u64,
                (Numeric::Unorm, _) => (float.clamp(0.0, 1.0) * largest as f64).round() as u64,
                (Numeric::Snorm, _) => {
                    (float.clamp(-1.0, 1.0) * positive as f64).round() as i64 as u64
                }
                (Numeric::Float, 32) => eval::from_f64(Scalar::F32, float),
                (Numeric::Float, 16) => eval::from_f64(Scalar::F16, float),
                (Numeric::Float, _) if float < 0.0 => 0,
                (Numeric::Float, _) => eval::from_f64(Scalar::F16, float) >> (15 - width),
            };
            packed = packed << width | u128::from(bits & largest);
        }
        bytes.copy_from_slice(&packed.to_le_bytes()[..bytes.len()]);
    }
}
