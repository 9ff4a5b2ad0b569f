//! Image instructions: takes each lane's operands to a texture, and its texel back.

use rspirv::spirv::{Dim, ImageFormat};

use super::store::{Bound, Store};
use super::subgroup::quad_pair;
use super::wave::Wave;
use super::{Machine, Ran};
use crate::exec::cell::Writer;
use crate::exec::generate::Usage;
use crate::exec::image::{
    Lookup, Numeric, Sampler, Shape, Texel, TexelFormat, Texture, plain_format,
};
use crate::exec::program::step::{ImageStep, STRAYED, Step, Typed};
use crate::exec::{Access, AccessKind, Address, Cause, Cell, Kind, Mark, ResourceId};
use crate::ir::{ImageAction, ImageType, Op, Scalar, Value, eval};

/// A resource as an image of this type, if it is one that has texels.
fn texture<'a>(store: &'a Store, id: ResourceId, ty: ImageType) -> Option<Texture<'a>> {
    let bytes = store.bytes(id);
    let shape = match (store.inputs.resources[id].kind, ty.dim == Dim::DimBuffer) {
        (Kind::Image(shape), false)
            if (1..=32).contains(&shape.levels) && !shape.size.contains(&0) =>
        {
            shape
        }
        (Kind::Buffer(format), true) => {
            let given =
                [format, ty.format].into_iter().find(|&format| format != ImageFormat::Unknown);
            let format = given.unwrap_or(plain_format(ty.texel.scalar()?, false));
            Shape::new(format, [(bytes.len() / TexelFormat::of(format).bytes()) as u32, 1, 1])
        }
        _ => return None,
    };
    let (mut format, declared) = (TexelFormat::of(shape.format), TexelFormat::of(ty.format));
    // A view may have any format of the same size, and a storage image's is the declared one.
    if ty.is_storage() && ty.format != ImageFormat::Unknown && declared.bytes() == format.bytes() {
        format = declared;
    }
    // A view of whole words gives their bits as they are, whatever type they were declared as.
    if format.widths[0] == 32 {
        format.numeric = TexelFormat::of(plain_format(ty.texel.scalar()?, false)).numeric;
    }
    (shape.texels() <= bytes.len() as u64).then_some(Texture { ty, shape, format, bytes })
}

/// One lane's operands.
struct Operands<'a> {
    wave: &'a Wave,
    image: &'a ImageStep,
    lane: usize,
    value: Value,
}

impl Operands<'_> {
    fn bits(&self, operand: Typed, index: usize, lane: usize) -> u64 {
        self.wave.get(operand.span.or_zero(index), lane).bits
    }

    fn float(&self, operand: Typed, index: usize) -> f64 {
        eval::to_f64(operand.scalar, self.bits(operand, index, self.lane))
    }

    fn int(&self, operand: Typed, index: usize) -> i64 {
        eval::signed(operand.scalar, self.bits(operand, index, self.lane))
    }

    /// The first mark on anything that says where to look.
    fn mark(&self) -> Mark {
        let image = self.image;
        let [mut coordinate, mut third, rest @ ..] = image.operands().map(|operand| operand.span);
        let projective = image.form.is_some_and(|form| form.projective);
        // Components past those that the image needs are ignored.
        coordinate.len = coordinate.len.min(image.ty.coordinates() as u32 + u32::from(projective));
        third.len = if image.op == Op::ImageWrite { 0 } else { third.len };
        let slots = [image.handles, coordinate, third]
            .into_iter()
            .chain(rest)
            .flat_map(|span| span.slots());
        slots.fold(Mark::DEFINED, |mark, slot| mark.or(self.wave.get(slot, self.lane).mark))
    }

    /// What a projective form divides a lane's coordinates by.
    fn divisor(&self, lane: usize) -> f64 {
        let ImageStep { coordinate, form, ty, .. } = *self.image;
        let projective = form.is_some_and(|form| form.projective);
        if projective {
            eval::to_f64(coordinate.scalar, self.bits(coordinate, ty.axes(), lane))
        } else {
            1.0
        }
    }

    fn coordinates(&self, lane: usize) -> [f64; 3] {
        let ImageStep { coordinate, ty, .. } = *self.image;
        let at = |axis| {
            eval::to_f64(coordinate.scalar, self.bits(coordinate, axis, lane)) / self.divisor(lane)
        };
        [0, 1, 2].map(|axis| if axis < ty.axes() { at(axis) } else { 0.0 })
    }

    fn lookup<'s>(&self, sampler: &'s Sampler) -> Lookup<'s> {
        let image = self.image;
        let dref = image.form.is_some_and(|form| form.dref);
        Lookup {
            sampler,
            coordinates: self.coordinates(self.lane),
            layer: if image.ty.arrayed {
                self.float(image.coordinate, image.ty.axes())
            } else {
                0.0
            },
            offset: [0, 1, 2].map(|axis| self.int(image.offset, axis)),
            reference: dref.then(|| self.float(image.third, 0) / self.divisor(self.lane)),
        }
    }

    /// The biased level of detail, and the mark of the other lanes' coordinates that it rests on.
    fn level_of_detail(&self, texture: &Texture, sampler: &Sampler) -> (f64, Mark) {
        let (image, mut mark) = (self.image, Mark::DEFINED);
        let base = if image.lod.span.len > 0 {
            self.float(image.lod, 0)
        } else if image.gradients[0].span.len > 0 {
            let gradients =
                image.gradients.map(|gradient| [0, 1, 2].map(|axis| self.float(gradient, axis)));
            texture.level_of_detail(self.coordinates(self.lane), gradients)
        } else {
            let pairs = [false, true].map(|along_y| quad_pair(self.lane, along_y, false));
            for slot in image.coordinate.span.slots().take(image.ty.axes()) {
                let cells = pairs
                    .as_flattened()
                    .iter()
                    .map(|&lane| self.wave.neighbour(slot, lane, self.value));
                mark = cells.fold(mark, |mark, cell| mark.or(cell.mark));
            }
            let gradients = pairs.map(|pair| {
                let [before, after] = pair.map(|lane| self.coordinates(lane));
                [0, 1, 2].map(|axis| after[axis] - before[axis])
            });
            texture.level_of_detail(self.coordinates(self.lane), gradients)
        };
        let lod = base + f64::from(sampler.bias) + self.float(image.bias, 0);
        (if image.min_lod.span.len > 0 { lod.max(self.float(image.min_lod, 0)) } else { lod }, mark)
    }

    /// The place among all texels that integer coordinates name, counting from `origin`.
    fn index(&self, texture: &Texture, origin: [u32; 3]) -> Option<u64> {
        let ImageStep { coordinate, offset, lod, sample, ty, .. } = *self.image;
        let is_cube = ty.dim == Dim::DimCube;
        let axes = ty.axes() - usize::from(is_cube);
        let at = [0, 1, 2].map(|axis| {
            if axis < axes {
                self.int(coordinate, axis).wrapping_add(self.int(offset, axis))
            } else {
                0
            }
        });
        let at =
            [at[0].wrapping_add(origin[0].into()), at[1].wrapping_add(origin[1].into()), at[2]];
        let layer = if is_cube || ty.arrayed { self.int(coordinate, axes) } else { 0 };
        texture.shape.index(at, layer, self.int(lod, 0), self.int(sample, 0))
    }

    fn gather(&self, texture: &Texture, lookup: Lookup) -> Texel {
        let channel =
            if lookup.reference.is_some() { 0 } else { self.int(self.image.third, 0) as usize % 4 };
        if self.image.offset.span.len < 8 {
            return texture.footprint(&lookup).map(|texel| texel[channel]);
        }
        [0, 2, 4, 6].map(|first| {
            let offset =
                [self.int(self.image.offset, first), self.int(self.image.offset, first + 1), 0];
            texture.footprint(&Lookup { offset, ..lookup })[3][channel]
        })
    }

    /// The result of an instruction that takes a sampler.
    fn filter(&self, texture: &Texture, sampler: &Sampler) -> [Cell; 4] {
        let (image, lookup) = (self.image, self.lookup(sampler));
        let is_integer =
            texture.format.is_integer() && lookup.reference.is_none() && image.form.is_some();
        let (texel, mark) = match image.form.map(|form| form.action) {
            Some(ImageAction::Gather) => (self.gather(texture, lookup), Mark::DEFINED),
            action => {
                let (lod, mark) = self.level_of_detail(texture, sampler);
                let query = || [texture.level(sampler, lod), lod, 0.0, 0.0].map(f64::to_bits);
                (if action.is_some() { texture.sample(&lookup, lod) } else { query() }, mark)
            }
        };
        texel.map(|channel| Cell::new(narrow(channel, is_integer, image.result), mark))
    }

    fn query(&self, shape: Shape) -> [Cell; 4] {
        let ImageStep { op, ty, lod, .. } = *self.image;
        let level = u32::try_from(self.int(lod, 0)).ok().filter(|&level| level < shape.levels);
        let numbers = match (op, level) {
            (Op::ImageQueryLevels, _) => [shape.levels; 4],
            (Op::ImageQuerySamples, _) => [shape.samples; 4],
            (_, None) => return [Cell::undefined(Cause::Operation, self.value); 4],
            (_, Some(level)) => {
                let ([width, height, depth], is_cube) =
                    (shape.level_size(level), ty.dim == Dim::DimCube);
                let mut numbers = [width, height, depth, 0];
                numbers[ty.axes() - usize::from(is_cube)] =
                    shape.layers / if is_cube { 6 } else { 1 };
                numbers
            }
        };
        numbers.map(|number| Cell::defined(u64::from(number) & self.image.result.mask()))
    }

    fn texel_to_write(&self, format: TexelFormat) -> (Texel, Mark) {
        let Typed { span, scalar } = self.image.third;
        let cells = [0, 1, 2, 3].map(|channel| self.wave.get(span.or_zero(channel), self.lane));
        let texel = cells.map(|cell| match format.numeric {
            Numeric::Uint => cell.bits,
            Numeric::Sint => eval::signed(scalar, cell.bits) as u64,
            _ => eval::to_f64(scalar, cell.bits).to_bits(),
        });
        (
            texel,
            cells[..format.widths.len()]
                .iter()
                .fold(Mark::DEFINED, |mark, cell| mark.or(cell.mark)),
        )
    }
}

/// A channel of a texel as the bits of this type.
fn narrow(channel: u64, is_integer: bool, ty: Scalar) -> u64 {
    if is_integer { channel & ty.mask() } else { eval::from_f64(ty, f64::from_bits(channel)) }
}

impl Machine<'_, '_> {
    pub(super) fn image(&mut self, image: &ImageStep, step: &Step) -> Ran {
        let sparse = image.form.is_some_and(|form| form.sparse);
        for lane in self.wave.active() {
            let mark = Operands { wave: &self.wave, image, lane, value: step.value }.mark();
            let handle = self.wave.get(image.handles.at(0), lane).bits;
            let result = match self.store.resolve(handle, false)? {
                Bound::Resource(id) => self.on_resource(id, image, lane, step.value, mark)?,
                Bound::Null => Some([Cell::default(); 4]),
                Bound::Invalid => None,
            };
            if result.is_none() && image.op == Op::ImageWrite {
                self.steer(lane, Mark::new(Cause::Descriptor, step.value));
            }
            let result = result.unwrap_or([Cell::undefined(Cause::Descriptor, step.value); 4]);
            // Everything is resident, so any residency code will do.
            let cells = sparse.then(Cell::default).into_iter().chain(result);
            for (slot, cell) in step.out.slots().zip(cells) {
                self.wave.set(slot, lane, Cell::new(cell.bits, mark.or(cell.mark)));
            }
        }
        Ok(())
    }

    /// `None` if the resource or the sampler is not of the right kind.
    fn on_resource(
        &mut self,
        id: ResourceId,
        image: &ImageStep,
        lane: usize,
        value: Value,
        mark: Mark,
    ) -> Ran<Option<[Cell; 4]>> {
        use ImageAction::{Fetch, Read, Write};
        let action = image.form.map(|form| form.action);
        if matches!(action, Some(Fetch | Read | Write)) || image.op == Op::ImageTexelPointer {
            return Ok(self.on_texel(id, image, lane, value, mark));
        }
        let is_query = action.is_none() && image.op != Op::ImageQueryLod;
        let sampler = if is_query {
            None
        } else {
            self.store.sampler(self.wave.get(image.handles.at(1), lane).bits)?
        };
        let operands = Operands { wave: &self.wave, image, lane, value };
        Ok(texture(&self.store, id, image.ty).and_then(|texture| match is_query {
            true => Some(operands.query(texture.shape)),
            false if texture.bytes.is_empty() || image.ty.dim == Dim::DimBuffer => None,
            false => Some(operands.filter(&texture, &sampler?)),
        }))
    }

    fn on_texel(
        &mut self,
        id: ResourceId,
        image: &ImageStep,
        lane: usize,
        value: Value,
        mark: Mark,
    ) -> Option<[Cell; 4]> {
        let (operands, view) = (
            Operands { wave: &self.wave, image, lane, value },
            texture(&self.store, id, image.ty)?,
        );
        let origin = if image.ty.dim == Dim::DimSubpassData { self.position(lane) } else { [0; 3] };
        let (format, range) = (view.format, view.range(operands.index(&view, origin)));
        let offset = range.as_ref().map_or(STRAYED, |range| range.start as u64);
        let (address, in_bounds) = (Address::Resource(id, offset as u32), range.is_some());
        let access = |kind| Access { lane, kind, address, in_bounds, bits: 0 };
        let range = range.unwrap_or(0..0);
        match image.op {
            Op::ImageTexelPointer => return Some([Cell::defined(id.address() | offset); 4]),
            Op::ImageWrite if self.wave.state.helpers.contains(lane) => {}
            Op::ImageWrite => {
                let ((texel, own), mut bytes) = (operands.texel_to_write(format), [0; 16]);
                format.encode(texel, &mut bytes[..format.bytes()]);
                self.steer(lane, mark);
                let mark = own.or(self.wave.steered[lane]);
                self.store.write(
                    id,
                    offset as usize,
                    &bytes[..format.bytes()],
                    mark,
                    Writer::new(value),
                );
                self.report_access(value, access(AccessKind::Write));
            }
            _ => {
                let usage = self.program.spans[value.index()]
                    .map_or(Usage::Unknown, |out| self.program.usage[out.at(0) as usize]);
                self.store.settle(id, range.clone(), usage.or(image.result));
                let (texel, mark) = (
                    format.decode(&self.store.bytes(id)[range.clone()]),
                    self.store.mark(id, range),
                );
                self.report_access(value, access(AccessKind::Read));
                return Some(texel.map(|channel| {
                    Cell::new(narrow(channel, format.is_integer(), image.result), mark)
                }));
            }
        }
        Some([Cell::default(); 4])
    }
}
