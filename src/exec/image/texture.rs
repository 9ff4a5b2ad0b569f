//! Filtering, after "Image Operations" in the Vulkan specification, in exact arithmetic and
//! without anisotropy.

use rspirv::spirv::Dim;

use super::{Filter, Numeric, Sampler, Shape, Texel, TexelFormat, cube};
use crate::ir::ImageType;

/// An image as one instruction sees it. It has at least one texel.
#[derive(Clone, Copy)]
pub struct Texture<'a> {
    pub ty: ImageType,
    pub shape: Shape,
    pub format: TexelFormat,
    pub bytes: &'a [u8],
}

/// Where to sample, and how.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub sampler: &'a Sampler,
    pub coordinates: [f64; 3],
    pub layer: f64,
    pub offset: [i64; 3],
    pub reference: Option<f64>,
}

/// A lookup's place in one level.
struct Spot {
    level: u32,
    /// In a cube, that of the first face.
    layer: i64,
    face: usize,
    /// In texels.
    at: [f64; 3],
}

impl Texture<'_> {
    /// The bytes of the texel at this place among all of them.
    pub fn range(&self, index: Option<u64>) -> Option<std::ops::Range<usize>> {
        let start = usize::try_from(index?).ok()?.checked_mul(self.format.bytes())?;
        let end = start.checked_add(self.format.bytes())?;
        (end <= self.bytes.len()).then_some(start..end)
    }

    /// A texel that is not there reads as one whose stored channels are zero.
    pub fn texel(&self, index: Option<u64>) -> Texel {
        self.format.decode(self.range(index).map_or(&[], |range| &self.bytes[range]))
    }

    fn is_cube(&self) -> bool {
        self.ty.dim == Dim::DimCube
    }

    fn axes(&self) -> usize {
        self.ty.axes() - usize::from(self.is_cube())
    }

    /// What coordinates are multiplied by to give texels.
    fn scale(&self, level: u32) -> [f64; 3] {
        if self.ty.dim == Dim::DimRect {
            [1.0; 3]
        } else {
            self.shape.level_size(level).map(f64::from)
        }
    }

    /// The level of detail for these changes of the coordinates along x and y, before any bias.
    pub fn level_of_detail(&self, coordinates: [f64; 3], gradients: [[f64; 3]; 2]) -> f64 {
        let [x, y] = gradients.map(|mut gradient| {
            if self.is_cube() {
                gradient = cube::project_gradient(coordinates, gradient);
            }
            let texels = gradient.iter().zip(self.scale(0)).map(|(change, scale)| change * scale);
            texels.take(self.axes()).map(|change| change * change).sum::<f64>()
        });
        0.5 * x.max(y).log2()
    }

    /// The level, or the place between two, that a biased level of detail selects.
    pub fn level(&self, sampler: &Sampler, lod: f64) -> f64 {
        let level = sampler_clamp(sampler, lod).max(0.0).min((self.shape.levels - 1).into());
        let nearest = sampler.mip == Filter::Nearest || self.format.is_integer();
        if nearest { (level + 0.5).ceil() - 1.0 } else { level }
    }

    pub fn sample(&self, lookup: &Lookup, lod: f64) -> Texel {
        let sampler = lookup.sampler;
        let filter = if sampler_clamp(sampler, lod) <= 0.0 { sampler.mag } else { sampler.min };
        let level = self.level(sampler, lod);
        let finer = self.filtered(lookup, level as u32, filter);
        blend(finer, level.fract(), || self.filtered(lookup, level as u32 + 1, filter))
    }

    /// The four texels of the first level that linear filtering would blend, in gather's order.
    pub fn footprint(&self, lookup: &Lookup) -> [Texel; 4] {
        let spot = self.spot(lookup, 0);
        let [x, y, _] = spot.at.map(|at| whole(at - 0.5));
        [(x, y + 1), (x + 1, y + 1), (x + 1, y), (x, y)]
            .map(|(x, y)| self.tap(lookup, &spot, [x, y, 0]))
    }

    fn spot(&self, lookup: &Lookup, level: u32) -> Spot {
        let (face, coordinates) = if self.is_cube() {
            cube::project(lookup.coordinates)
        } else {
            (0, lookup.coordinates)
        };
        let faces = if self.is_cube() { 6 } else { 1 };
        let last = (i64::from(self.shape.layers) / faces - 1).max(0);
        let layer = (lookup.layer.round_ties_even() as i64).clamp(0, last) * faces;
        let scale = self.scale(level);
        let at = [0, 1, 2].map(|axis| coordinates[axis] * scale[axis] + lookup.offset[axis] as f64);
        Spot { level, layer, face, at: at.map(|at| if at.is_nan() { 0.0 } else { at }) }
    }

    fn filtered(&self, lookup: &Lookup, level: u32, filter: Filter) -> Texel {
        let spot = self.spot(lookup, level);
        if filter == Filter::Nearest || self.format.is_integer() {
            let last = i64::from(self.shape.level_size(level)[0]) - 1;
            let on_face = |at: i64| if self.is_cube() { at.clamp(0, last) } else { at };
            return self.tap(lookup, &spot, spot.at.map(whole).map(on_face));
        }
        let [x, y, z] = spot.at.map(|at| whole(at - 0.5));
        let weight = |axis: usize| {
            let at = spot.at[axis] - 0.5;
            if axis < self.axes() && at.is_finite() { at - at.floor() } else { 0.0 }
        };
        let tap = |x, y, z| self.tap(lookup, &spot, [x, y, z]);
        let row = |y, z| blend(tap(x, y, z), weight(0), || tap(x + 1, y, z));
        let slice = |z| blend(row(y, z), weight(1), || row(y + 1, z));
        blend(slice(z), weight(2), || slice(z + 1))
    }

    /// One texel, after wrapping and any depth comparison.
    fn tap(&self, lookup: &Lookup, spot: &Spot, at: [i64; 3]) -> Texel {
        let size = self.shape.level_size(spot.level).map(i64::from);
        let read = |face: usize, at| {
            let index = self.shape.index(at, spot.layer + face as i64, spot.level.into(), 0);
            let texel =
                if index.is_some() { self.texel(index) } else { self.border(lookup.sampler) };
            self.compared(lookup, texel)
        };
        if !self.is_cube() {
            let wrap = |axis: usize| lookup.sampler.address[axis].wrap(at[axis], size[axis]);
            return read(0, [0, 1, 2].map(|axis| if axis < self.axes() { wrap(axis) } else { 0 }));
        }
        let across = |x, y| {
            let (face, at) = cube::across_edge(spot.face, [x, y, 0], size[0]);
            read(face, at)
        };
        let [x, y, _] = at.map(|at| at.clamp(0, size[0] - 1));
        match (x == at[0], y == at[1]) {
            (true, true) => read(spot.face, [x, y, 0]),
            // No texel lies past a corner, so the three that meet there stand in for it.
            (false, false) if !self.format.is_integer() => {
                let sides = blend(across(at[0], y), 0.5, || across(x, at[1]));
                blend(sides, 1.0 / 3.0, || read(spot.face, [x, y, 0]))
            }
            _ => across(at[0], at[1]),
        }
    }

    fn border(&self, sampler: &Sampler) -> Texel {
        let mut texel = self.texel(None);
        for (channel, colour) in texel.iter_mut().zip(sampler.border).take(self.format.widths.len())
        {
            let integer = self.format.is_integer();
            *channel = if integer { colour as i64 as u64 } else { f64::from(colour).to_bits() };
        }
        texel
    }

    fn compared(&self, lookup: &Lookup, texel: Texel) -> Texel {
        let Some(mut reference) = lookup.reference else { return texel };
        if self.format.numeric == Numeric::Unorm {
            reference = reference.clamp(0.0, 1.0);
        }
        let passes = lookup.sampler.compare.passes(reference, f64::from_bits(texel[0]));
        [f64::from(u8::from(passes)).to_bits(); 4]
    }
}

fn sampler_clamp(sampler: &Sampler, lod: f64) -> f64 {
    lod.max(sampler.min_lod.into()).min(sampler.max_lod.into())
}

/// The texel that a coordinate falls in, within the range that hardware has.
fn whole(at: f64) -> i64 {
    (at.floor() as i32).into()
}

/// `near` moved by `weight` towards `far`, which is not read if it has no weight.
fn blend(near: Texel, weight: f64, far: impl FnOnce() -> Texel) -> Texel {
    if weight == 0.0 {
        return near;
    }
    let (near, far) = (near.map(f64::from_bits), far().map(f64::from_bits));
    [0, 1, 2, 3].map(|channel| (near[channel] * (1.0 - weight) + far[channel] * weight).to_bits())
}
