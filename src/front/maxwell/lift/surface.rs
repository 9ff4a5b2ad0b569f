//! Loads, stores and atomics on images.
//!
//! A raw access (`.D`) moves a texel's bits, so it sees the image through an unsigned format of the
//! texel's size. A formatted one (`.P`) converts, and sees it without a format.

use rspirv::spirv::{Dim, ImageFormat, StorageClass};
use smallvec::SmallVec;

use super::Lifter;
use super::atomic::{Atomic, Number};
use super::memory::{Place, Width};
use super::resources::{Named, Usage};
use crate::error::{Result, ensure};
use crate::front::maxwell::isa::{Field, Instruction, Opcode, Source};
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

impl Lifter<'_> {
    pub(super) fn surface_view(
        &mut self,
        named: Named,
        shape: ImageShape,
        raw_bytes: Option<u32>,
    ) -> Value {
        use ImageFormat::*;
        let (texel, format) = match raw_bytes {
            Some(bytes) => {
                (Type::U32, [R8ui, R16ui, R32ui, Rg32ui, Rgba32ui][bytes.ilog2() as usize])
            }
            None => (self.texel_type(named, Class::Uav), Unknown),
        };
        self.image_handle(named, Class::Uav, shape, texel, format)
    }

    /// The image and the coordinates.
    fn texel_address(&mut self) -> [Value; 2] {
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
        let count = self.b.types.as_image(self.b.ty(image)).map_or(1, |image| image.coordinates());
        let registers = (self.i.base()..).take(count);
        let mut coordinates: SmallVec<[Value; 3]> =
            registers.map(|at| self.read(at, Type::U32)).collect();
        if let Some(bytes) = own_bytes.filter(|_| self.i.is(Field::Bytes)) {
            coordinates[0] = self.shifted(Op::ShiftRightArithmetic, coordinates[0], bytes.ilog2());
        }
        if shape.arrayed {
            coordinates[count - 1] = self.field(coordinates[count - 1], 0, 16, false);
        }
        [image, self.b.vector(&coordinates)]
    }

    /// The components that a load or store moves, each in the next register.
    fn channels(&self) -> u32 {
        match self.i.is(Field::Raw) {
            true => (1 << Width::of(self.i.get(Field::Size)).words()) - 1,
            false => self.i.get(Field::Mask),
        }
    }

    pub(super) fn surface_load(&mut self) -> Result<()> {
        ensure!(!self.i.is(Field::Clamp), "sparse residency is not supported");
        let address = self.texel_address();
        let texel =
            self.b.image(ImageForm::new(ImageAction::Read), &address, &ImageArgs::default());
        let (mut values, width) =
            (self.components(texel, self.channels()), Width::of(self.i.get(Field::Size)));
        if width.signed {
            values[0] = self.field(values[0], 0, 8 * width.bytes, true);
        }
        self.results(&values);
        Ok(())
    }

    pub(super) fn surface_store(&mut self) -> Result<()> {
        let ([image, coordinates], channels) = (self.texel_address(), self.channels());
        ensure!((channels + 1).is_power_of_two(), "a store that skips a channel is not supported");
        let ty = self.b.types.as_image(self.b.ty(image)).map_or(Type::U32, |image| image.texel);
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
            &[image, coordinates, texel],
            &ImageArgs::default(),
        );
        Ok(())
    }

    pub(super) fn surface_atomic(&mut self) -> Result<()> {
        const BY_FORMAT: u32 = 6;
        let mut atomic = Atomic::of(self.i);
        ensure!(!self.i.is(Field::Clamp), "sparse residency is not supported");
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
        let ([image, coordinates], sample) = (self.texel_address(), self.b.u32(0));
        let ty = self.b.types.pointer(StorageClass::Image, Type::U32);
        let pointer = self.b.op(Op::ImageTexelPointer, ty, [image, coordinates, sample]);
        self.atomic(Place { pointer, at: None }, atomic)
    }
}
