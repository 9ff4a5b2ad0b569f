//! Loads, stores and atomics on images.
//!
//! A raw access (`.D`) moves a texel's bits, so it sees the image through an unsigned format of the
//! texel's size. A formatted one (`.P`) converts, and sees it without a format.
//!
//! The hardware has a multisample image as a larger 2D one, with a grid of samples for each pixel.

use rspirv::spirv::{Dim, ImageFormat, ImageOperands, StorageClass};
use smallvec::SmallVec;

use super::Lifter;
use super::atomic::{Atomic, Number};
use super::memory::{Place, Width};
use super::resources::{Named, Usage};
use crate::error::{Result, ensure};
use crate::front::maxwell::isa::{Field, Instruction, Opcode, PT, Source};
use crate::ir::{
    Class, Declared, DescriptorId, ImageAction, ImageArgs, ImageForm, Op, Type, Value,
};
use crate::profile::ImageShape;

pub fn surface_shape(instruction: Instruction) -> Option<ImageShape> {
    use Dim::*;
    instruction.has(Field::Raw).then(|| {
        let shape = instruction.get(Field::Shape);
        let dim = [Dim1D, DimBuffer, Dim1D, Dim2D, Dim2D, Dim3D][shape as usize];
        ImageShape { dim, arrayed: shape == 2 || shape == 4, multisampled: false }
    })
}

/// The size of the texel that an instruction moves, unless it converts it.
fn raw_bytes(instruction: Instruction) -> Option<u32> {
    match instruction.opcode {
        Opcode::Suatom | Opcode::SuatomCas => Some(4),
        _ => instruction.is(Field::Raw).then(|| Width::of(instruction.get(Field::Size)).bytes),
    }
}

impl Usage {
    pub fn note_surface_access(&mut self, instruction: Instruction) {
        if let Some(bytes) = raw_bytes(instruction).filter(|_| !self.has_word_channels) {
            self.texel_bytes = Some(bytes);
            self.has_word_channels =
                bytes == 16 || matches!(instruction.opcode, Opcode::Suatom | Opcode::SuatomCas);
        }
    }
}

/// A texel of an image, or one of its samples.
struct Texel {
    image: Value,
    coordinates: Value,
    sample: Option<Value>,
}

impl Texel {
    fn args(&self) -> ImageArgs {
        let mut args = ImageArgs::default();
        if let Some(sample) = self.sample {
            args.add(ImageOperands::SAMPLE, &[sample]);
        }
        args
    }
}

impl Lifter<'_> {
    pub(super) fn surface_view(
        &mut self,
        named: Named,
        mut shape: ImageShape,
        raw_bytes: Option<u32>,
    ) -> Value {
        use ImageFormat::*;
        let given = self.given_type(named, Class::Uav).shape;
        shape.multisampled = shape.dim == Dim::Dim2D
            && given.map_or(self.usage(named).counts_samples, |given| given.multisampled);
        let (texel, format) = match raw_bytes {
            Some(bytes) => {
                (Type::U32, [R8ui, R16ui, R32ui, Rg32ui, Rgba32ui][bytes.ilog2() as usize])
            }
            None => (self.texel_type(named, Class::Uav), Unknown),
        };
        self.image_handle(named, Class::Uav, shape, texel, format)
    }

    /// The logarithms of the width and height of a pixel's grid: 2x1, 2x2 or 4x2 samples.
    pub(super) fn sample_grid(&mut self, image: Value) -> [Value; 2] {
        let samples = self.b.op(Op::ImageQuerySamples, Type::U32, [image]);
        let bits = self.b.apply(Op::FindUMsb, [samples]);
        let down = self.shifted(Op::ShiftRightLogical, bits, 1);
        [self.op(Op::ISub, bits, down), down]
    }

    /// Turns a place in the larger image into that of its pixel, and gives the sample, whose bits
    /// come from x and y in turn.
    fn take_sample(&mut self, image: Value, coordinates: &mut [Value]) -> Value {
        let (grid, zero) = (self.sample_grid(image), self.b.u32(0));
        let [x, y] = [0, 1].map(|axis| {
            let within = self.b.apply(Op::BitFieldUExtract, [coordinates[axis], zero, grid[axis]]);
            coordinates[axis] = self.op(Op::ShiftRightArithmetic, coordinates[axis], grid[axis]);
            within
        });
        let (low, high) = (self.with_field(x, y, 1, 1), self.field(x, 1, 1, false));
        self.with_field(low, high, 2, 1)
    }

    fn texel_address(&mut self) -> Texel {
        let named = match self.i.surface_handle() {
            Source::Immediate(handle) => Named::Bound(handle),
            register => Named::Bindless(self.source(register, Type::U32)),
        };
        let shape = surface_shape(self.i).expect("a surface instruction has a shape");
        let (usage, own_bytes) = (self.usage(named), raw_bytes(self.i));
        let bytes = own_bytes.or(usage.texel_bytes.filter(|_| usage.has_word_channels));
        let image = self.surface_view(named, shape, bytes);
        if matches!(self.i.get(Field::Cache), 1 | 3) {
            let id = DescriptorId(self.b.literal(image, 0));
            self.b[id].declared |= Declared::COHERENT;
        }
        let (count, multisampled) =
            (self.image_of(image).coordinates(), self.image_of(image).multisampled);
        let registers = (self.i.base()..).take(count);
        let mut coordinates: SmallVec<[Value; 3]> =
            registers.map(|at| self.read(at, Type::U32)).collect();
        if let Some(bytes) = own_bytes.filter(|_| self.i.is(Field::Bytes)) {
            coordinates[0] = self.shifted(Op::ShiftRightArithmetic, coordinates[0], bytes.ilog2());
        }
        if shape.arrayed {
            coordinates[count - 1] = self.field(coordinates[count - 1], 0, 16, false);
        }
        let sample = multisampled.then(|| self.take_sample(image, &mut coordinates));
        Texel { image, coordinates: self.b.vector(&coordinates), sample }
    }

    /// The components that a load or store moves, each in the next register.
    fn channels(&self) -> u32 {
        match self.i.is(Field::Raw) {
            true => (1 << Width::of(self.i.get(Field::Size)).words()) - 1,
            false => self.i.get(Field::Mask),
        }
    }

    pub(super) fn surface_load(&mut self) {
        let (at, form) = (self.texel_address(), ImageForm::new(ImageAction::Read));
        let (texel, missing) = self.read_image(form, &[at.image, at.coordinates], &at.args());
        self.set_predicate(self.i.fault_predicate(), missing);
        let (mut values, width) =
            (self.components(texel, self.channels()), Width::of(self.i.get(Field::Size)));
        if width.signed {
            values[0] = self.field(values[0], 0, 8 * width.bytes, true);
        }
        self.results(&values);
    }

    pub(super) fn surface_store(&mut self) -> Result<()> {
        let (at, channels) = (self.texel_address(), self.channels());
        ensure!((channels + 1).is_power_of_two(), "a store that skips a channel is not supported");
        let ty = self.image_of(at.image).texel;
        let mut texel = [0, 1, 2, 3].map(|channel| match channels >> channel & 1 {
            0 => self.b.constant(ty, 0),
            _ => self.read(self.i.get(Field::Dest) + channel, ty),
        });
        if let Some(bytes @ ..4) = raw_bytes(self.i) {
            texel[0] = self.field(texel[0], 0, 8 * bytes, false);
        }
        let texel = self.b.vector(&texel);
        self.b.image(
            ImageForm::new(ImageAction::Write),
            &[at.image, at.coordinates, texel],
            &at.args(),
        );
        Ok(())
    }

    pub(super) fn surface_atomic(&mut self) -> Result<()> {
        const BY_FORMAT: u32 = 6;
        let mut atomic = Atomic::of(self.i);
        ensure!(
            self.i.fault_predicate() == PT,
            "the sparse residency of an atomic is not supported"
        );
        if self.i.get_or(Field::Size, BY_FORMAT) == BY_FORMAT {
            let given = match self.i.surface_handle() {
                Source::Immediate(handle) => {
                    self.given_type(Named::Bound(handle), Class::Uav).component
                }
                _ => None,
            };
            if given.is_none() {
                self.assume(
                    "an image whose atomics go by its format is unsigned (--type img0=sint)",
                );
            }
            atomic.number = Number::Integer { wide: false, signed: given == Some(Type::I32) };
        }
        ensure!(
            atomic.number != Number::Unknown && atomic.ty() == Type::U32,
            "64-bit atomics on images are not supported"
        );
        let Texel { image, coordinates, sample } = self.texel_address();
        let sample = sample.unwrap_or_else(|| self.b.u32(0));
        let ty = self.b.types.pointer(StorageClass::Image, Type::U32);
        let pointer = self.b.op(Op::ImageTexelPointer, ty, [image, coordinates, sample]);
        self.atomic(Place { pointer, at: None }, atomic)
    }
}
