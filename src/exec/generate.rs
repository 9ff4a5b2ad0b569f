//! Makes up what the inputs leave out. A value depends on the seed, its name and place, and on
//! the use that the shader makes of it.

use half::f16;
use rspirv::spirv::{Dim, ImageFormat};

use super::image::{AddressMode, Compare, Filter, Numeric, Sampler, Shape, TexelFormat};
use super::{Inputs, Kind, Resource, ResourceId};
use crate::ir::{ImageType, Scalar};

/// What a shader does with a value. Where it does several things, the greatest counts, because a
/// float taken as a count or an index does more harm than the reverse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// Nothing, as with most components of a constant buffer's row when one is wanted.
    #[default]
    Unused,
    Unknown,
    Float,
    /// Two halves in a word.
    Half,
    Double,
    Integer,
    /// The low word of an address.
    Zero,
    /// An address, or its high word.
    Address,
}

impl Usage {
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self::Half,
            Scalar::F32 => Self::Float,
            Scalar::F64 => Self::Double,
            _ => Self::Integer,
        }
    }

    /// This, or what the type suggests if nothing is known.
    pub fn or(self, scalar: Scalar) -> Self {
        if self <= Self::Unknown { Self::of(scalar) } else { self }
    }
}

/// Scrambles a number: the finaliser of SplitMix64.
pub(super) fn mix(number: u64) -> u64 {
    let number = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ number >> 31
}

#[rustfmt::skip]
const EDGE_FLOATS: [f32; 16] = [
    0.0, -0.0, 1.0, -1.0, 0.5, 2.5, f32::NAN, f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX,
    f32::MIN_POSITIVE, 65520.0, 2147483648.0, 4294967296.0, -3e9,
];

#[rustfmt::skip]
const EDGE_INTEGERS: [u32; 16] = [
    0, 0, 1, 16, 31, 32, 33, 63, 64, 255, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, !1, !0,
];

/// The values of one name, in any order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    key: u64,
    edge_percent: u8,
}

impl Source {
    pub fn new(inputs: &Inputs, name: &str) -> Self {
        let key = name.bytes().fold(mix(inputs.seed), |key, byte| mix(key ^ u64::from(byte)));
        Self { key, edge_percent: inputs.edge_percent }
    }

    pub fn random(self, index: u64) -> u64 {
        mix(self.key.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    /// More random bits, if this value is to be an edge case.
    pub fn edge(self, index: u64) -> Option<u64> {
        let random = (self.edge_percent > 0).then(|| mix(self.random(index)))?;
        (random % 100 < self.edge_percent.into()).then_some(random >> 16)
    }

    /// Between 0 and 1. It is never a round number, so it falls on no texel's border.
    pub fn unit(self, index: u64) -> f32 {
        ((self.random(index) % 1024) | 1) as f32 / 1024.0
    }

    /// `tame`, or now and then an edge case.
    pub fn float_or_edge(self, index: u64, tame: f32) -> f32 {
        self.edge(index).map_or(tame, |random| EDGE_FLOATS[random as usize % EDGE_FLOATS.len()])
    }

    /// Mostly positive and below 1, as colours and coordinates are.
    pub fn tame_float(self, index: u64) -> f32 {
        let scale = [1.0, 1.0, 1.0, 1.0, 2.0, 8.0, -1.0, -4.0];
        self.unit(index) * scale[(self.random(index) >> 32) as usize % scale.len()]
    }

    fn float(self, index: u64) -> f32 {
        self.float_or_edge(index, self.tame_float(index))
    }

    fn integer(self, index: u64) -> u32 {
        let random = self.random(index);
        match self.edge(index) {
            Some(choice) if choice & 0x100 == 0 => EDGE_INTEGERS[choice as usize % 16],
            Some(_) => random as u32,
            None => (random % if random >> 63 == 0 { 4 } else { 16 }) as u32,
        }
    }

    /// Word `index`. A double takes an even word and the next.
    pub fn word(self, index: u64, usage: Usage) -> u32 {
        let half = |index| u32::from(f16::from_f32(self.float(index)).to_bits());
        match usage {
            Usage::Float => self.float(index).to_bits(),
            Usage::Half => half(index) | half(!index) << 16,
            Usage::Double => {
                (f64::from(self.float(index & !1)).to_bits() >> (index % 2 * 32)) as u32
            }
            Usage::Unused | Usage::Unknown | Usage::Integer => self.integer(index),
            Usage::Zero | Usage::Address => 0,
        }
    }

    fn texels(self, format: TexelFormat, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count * format.bytes()];
        for (index, texel) in (0..).zip(bytes.chunks_exact_mut(format.bytes())) {
            let channels = [0, 1, 2, 3].map(|channel| {
                let index = index * 4 + channel;
                match format.numeric {
                    Numeric::Uint | Numeric::Sint => self.integer(index).into(),
                    _ => f64::from(self.float_or_edge(index, self.unit(index))).to_bits(),
                }
            });
            format.encode(channels, texel);
        }
        bytes
    }

    /// Samplers differ from name to name, so that using the wrong one shows.
    pub fn sampler(self) -> Sampler {
        use AddressMode::{Clamp, Mirror, Repeat};
        let choice = |index: u64, count: u64| (self.random(!index) % count) as usize;
        let filter = |index| if choice(index, 4) == 0 { Filter::Nearest } else { Filter::Linear };
        Sampler {
            mag: filter(0),
            min: filter(0),
            mip: filter(1),
            address: [2, 3, 4].map(|axis| [Repeat, Mirror, Clamp][choice(axis, 3)]),
            compare: [Compare::LessEqual, Compare::Greater][choice(5, 2)],
            ..Sampler::default()
        }
    }

    /// An image or texel buffer. Its sides all differ, so that mixing them up shows.
    pub fn image(self, ty: ImageType, format: ImageFormat, buffer_texels: usize) -> Resource {
        let size = match ty.dim {
            Dim::DimBuffer => {
                let bytes = self.texels(TexelFormat::of(format), buffer_texels);
                return Resource::new(Kind::Buffer(format), bytes);
            }
            Dim::Dim1D => [32, 1, 1],
            Dim::Dim3D => [16, 8, 4],
            Dim::DimCube => [8, 8, 1],
            _ => [16, 8, 1],
        };
        let faces = if ty.dim == Dim::DimCube { 6 } else { 1 };
        let flat = ty.is_storage() || ty.multisampled || ty.dim == Dim::DimRect;
        let shape = Shape {
            format,
            size,
            layers: faces * if ty.arrayed { 3 } else { 1 },
            levels: if flat { 1 } else { 4 },
            samples: if ty.multisampled { 4 } else { 1 },
        };
        let bytes = self.texels(TexelFormat::of(format), shape.texels() as usize);
        Resource { sampler: self.sampler(), ..Resource::new(Kind::Image(shape), bytes) }
    }
}

impl Inputs {
    /// The resource of this name. If there is none, a buffer of about `bytes` is generated.
    pub fn buffer_or_generated(&mut self, name: &str, bytes: usize) -> ResourceId {
        self.resources.id(name).unwrap_or_else(|| {
            let (source, words) = (Source::new(self, name), bytes.div_ceil(4));
            let buffer = Resource::buffer((0..words as u64).map(|index| source.integer(index)));
            self.resources.insert(name, Resource { open: vec![true; words], ..buffer })
        })
    }
}
