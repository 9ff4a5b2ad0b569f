//! One resource of an inputs file.

use std::collections::BTreeMap;

use rspirv::spirv::ImageFormat;

use super::Load;
use super::numbers::{Float, Signed, Unsigned};
use crate::error::{Error, Result, bail, ensure, error};
use crate::exec::image::{Sampler, Shape, TexelFormat, parse_format, plain_format};
use crate::exec::{Kind, MAX_RESOURCE_BYTES, Resource};
use crate::ir::Scalar;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResourceEntry {
    u32: Option<Vec<Unsigned>>,
    i32: Option<Vec<Signed>>,
    f32: Option<Vec<Float>>,
    /// This many words of zero.
    zeros: Option<usize>,
    file: Option<String>,
    png: Option<String>,
    format: Option<String>,
    size: Option<Vec<u32>>,
    layers: Option<u32>,
    levels: Option<u32>,
    samples: Option<u32>,
    sampler: Option<Sampler>,
    /// The resource whose address goes at each byte offset.
    #[serde(default)]
    addresses: BTreeMap<usize, String>,
}

fn within(bytes: u64, room: usize) -> Result<usize> {
    ensure!(bytes <= room as u64, "resources pass the limit of {} MiB", MAX_RESOURCE_BYTES >> 20);
    Ok(bytes as usize)
}

/// The resource, which may take `room` bytes, and the addresses that are to go in it.
pub fn build(
    entry: Option<ResourceEntry>,
    load: Load,
    room: usize,
) -> Result<(Resource, BTreeMap<usize, String>)> {
    let Some(entry) = entry else {
        return Ok((Resource::new(Kind::Null, Vec::new()), BTreeMap::new()));
    };
    let mut resource = entry.contents(load, room)?;
    resource.sampler = entry.sampler.unwrap_or_default();
    let len = within(resource.bytes.len().next_multiple_of(4) as u64, room)?;
    resource.bytes.resize(len, 0);
    if let Some(offset) = entry.addresses.keys().find(|offset| offset.saturating_add(8) > len) {
        bail!("an address at byte {offset} does not fit in its {len} bytes");
    }
    Ok((resource, entry.addresses))
}

fn bytes_of<T: Copy + Into<u32>>(words: &[T]) -> Vec<u8> {
    words.iter().flat_map(|&word| word.into().to_le_bytes()).collect()
}

impl ResourceEntry {
    fn contents(&self, load: Load, room: usize) -> Result<Resource> {
        let read = |name: &String| load(name).map_err(|fault| error!("{name}: {fault}"));
        let (bytes, scalar) =
            match (&self.u32, &self.i32, &self.f32, self.zeros, &self.file, &self.png) {
                (Some(words), None, None, None, None, None) => (bytes_of(words), Scalar::U32),
                (None, Some(words), None, None, None, None) => (bytes_of(words), Scalar::I32),
                (None, None, Some(words), None, None, None) => (bytes_of(words), Scalar::F32),
                (None, None, None, Some(words), None, None) => {
                    (vec![0; within((words as u64).saturating_mul(4), room)?], Scalar::F32)
                }
                (None, None, None, None, Some(name), None) => (read(name)?, Scalar::F32),
                (None, None, None, None, None, Some(name)) => {
                    return self.picture(&read(name)?, room);
                }
                (None, None, None, None, None, None) if self.sampler.is_some() => {
                    return Ok(Resource::new(Kind::Sampler, Vec::new()));
                }
                _ => bail!(
                    "it needs exactly one of u32, i32, f32, zeros, file and png, or a sampler alone"
                ),
            };
        let named =
            |name: &String| parse_format(name).ok_or_else(|| error!("there is no format {name:?}"));
        let format = self.format.as_ref().map(named).transpose()?;
        let Some(size) = &self.size else {
            ensure!(
                self.layers.or(self.levels).or(self.samples).is_none(),
                "an image needs a size"
            );
            return Ok(Resource::new(Kind::Buffer(format.unwrap_or(ImageFormat::Unknown)), bytes));
        };
        let mut shape = self.shape(size)?;
        let one_channel = bytes.len() as u64 / 4 == shape.texels();
        shape.format = format.unwrap_or(plain_format(scalar, !one_channel));
        let needed = shape.texels().saturating_mul(TexelFormat::of(shape.format).bytes() as u64);
        let fits = needed.div_ceil(4) == bytes.len().div_ceil(4) as u64;
        ensure!(
            fits,
            "an image of this size and format takes {needed} bytes, and {} are given",
            bytes.len()
        );
        Ok(Resource::new(Kind::Image(shape), bytes))
    }

    fn shape(&self, sides: &[u32]) -> Result<Shape> {
        ensure!((1..=3).contains(&sides.len()), "a size has one to three sides");
        let size = [0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(1));
        let [layers, levels, samples] =
            [self.layers, self.levels, self.samples].map(|count| count.unwrap_or(1));
        ensure!(
            !size.contains(&0) && layers.min(levels).min(samples) > 0,
            "an image cannot be empty"
        );
        let most = size.iter().map(|side| side.ilog2() + 1).max().unwrap_or(1);
        ensure!(levels <= most, "an image of this size has at most {most} levels");
        Ok(Shape { format: ImageFormat::Rgba8, size, layers, levels, samples })
    }

    /// A PNG as `rgba8`. Its layers lie one below the other, and further levels are made from it.
    fn picture(&self, png: &[u8], room: usize) -> Result<Resource> {
        let fixed = self.format.is_none() && self.size.is_none() && self.samples.is_none();
        ensure!(fixed, "a PNG has its own size and format");
        let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(Error::new)?;
        let ((width, height), layers) = (reader.info().size(), self.layers.unwrap_or(1));
        ensure!(height.is_multiple_of(layers), "{height} rows do not make {layers} layers");
        let shape = self.shape(&[width, height / layers.max(1)])?;
        let mut bytes = Vec::with_capacity(within(shape.texels().saturating_mul(4), room)?);
        let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
        let frame = reader.next_frame(&mut pixels).map_err(Error::new)?;
        bytes.extend(pixels.chunks_exact(frame.color_type.samples()).flat_map(
            |pixel| match *pixel {
                [red, green, blue, alpha] => [red, green, blue, alpha],
                [red, green, blue] => [red, green, blue, u8::MAX],
                [grey, alpha] => [grey, grey, grey, alpha],
                _ => [pixel[0], pixel[0], pixel[0], u8::MAX],
            },
        ));
        (1..shape.levels).for_each(|level| add_level(&shape, level, &mut bytes));
        Ok(Resource::new(Kind::Image(shape), bytes))
    }
}

/// Appends a level of four-byte texels, each the mean of the up to four above it.
fn add_level(shape: &Shape, level: u32, bytes: &mut Vec<u8>) {
    let [width, height, _] = shape.level_size(level).map(i64::from);
    let rows = (0..i64::from(shape.layers)).flat_map(|layer| (0..height).map(move |y| (layer, y)));
    for (layer, y, x) in rows.flat_map(|(layer, y)| (0..width).map(move |x| (layer, y, x))) {
        let above =
            |(dx, dy)| shape.index([2 * x + dx, 2 * y + dy, 0], layer, i64::from(level) - 1, 0);
        let sources = [(0, 0), (1, 0), (0, 1), (1, 1)].map(above);
        let count = sources.iter().flatten().count();
        for channel in 0..4 {
            let sum: usize = sources
                .iter()
                .flatten()
                .map(|&at| usize::from(bytes[4 * at as usize + channel]))
                .sum();
            bytes.push(((sum + count / 2) / count) as u8);
        }
    }
}
