//! LOAD, STORE, RESQ and the atomics, on buffers, shared memory and images.

use rspirv::spirv::{Dim, ImageFormat, ImageOperands, StorageClass};

use super::{Channels, Lifter, UNUSED};
use crate::error::{Result, bail, ensure, error};
use crate::front::common::arithmetic::offset_index;
use crate::front::common::memory::{atomic, guarded_index};
use crate::front::tgsi::names::{File, MemoryType};
use crate::front::tgsi::opcode::{Form, Kind, Opcode};
use crate::front::tgsi::syntax::{Instruction, Operand, Qualifiers, XYZW, channels};
use crate::ir::{Declared, ImageAction, ImageArgs, ImageForm, ImageType, Op, Stage, Type, Value};

/// More than any device has, and little enough to simulate.
const MAX_SHARED_BYTES: u32 = 1 << 20;

/// Memory that is addressed in words.
#[derive(Clone, Copy)]
enum Words {
    Buffer(Value),
    Constants(Value),
    Shared(Value, u32),
}

/// The operands of an access, whichever of them is its result.
struct Parts<'a> {
    opcode: Opcode,
    resource: &'a Operand,
    mask: u8,
    /// The address, and then any values.
    rest: &'a [Operand],
}

impl Lifter<'_> {
    /// `None` for a store.
    pub(super) fn access(
        &mut self,
        inst: &Instruction,
        operands: &[Operand],
    ) -> Result<Option<Channels>> {
        let at = usize::from(inst.opcode != Opcode::STORE);
        let parts = Parts {
            opcode: inst.opcode,
            resource: &operands[at],
            mask: operands[0].mask,
            rest: &operands[at + 1..],
        };
        let resource = parts.resource;
        let reads = matches!(inst.opcode, Opcode::LOAD);
        let words = match resource.file {
            File::Memory if inst.opcode != Opcode::RESQ => self.shared_memory(resource)?,
            File::ConstantBuffer if reads => {
                Words::Constants(self.handle(self.slot(Some(inst), resource)?, resource)?)
            }
            File::Buffer | File::Counter | File::Image => {
                let slot = self.slot(Some(inst), resource)?;
                if inst.qualifiers.intersects(Qualifiers::COHERENT | Qualifiers::VOLATILE) {
                    self.b[slot.id].declared |= Declared::COHERENT;
                }
                let handle = self.handle(slot, resource)?;
                match self.b.types.as_image(self.b.ty(handle)) {
                    Some(_)
                        if inst.target.is_some_and(|target| Some(target) != slot.shape.target) =>
                    {
                        return Err(
                            self.at(resource, error!("the image is declared with another target"))
                        );
                    }
                    Some(image) => return self.access_image(&parts, handle, image),
                    None => Words::Buffer(handle),
                }
            }
            file => {
                return Err(self
                    .at(resource, error!("{} of {file} has no translation", inst.opcode.name())));
            }
        };
        self.access_words(&parts, words)
    }

    fn shared_memory(&mut self, operand: &Operand) -> Result<Words> {
        // Mesa's newer translator declares MEMORY[1] and then accesses it as MEMORY[0].
        let only = self.declared.registers(File::Memory).next().map(|found| found.1);
        let named = self.declaration(operand, operand.index.offset as u32);
        let declaration =
            named.or_else(|error| only.filter(|_| operand.index.offset == 0).ok_or(error))?;
        if declaration.memory != Some(MemoryType::Shared) || self.program.stage != Stage::Compute {
            return Err(self
                .at(operand, error!("only the SHARED memory of a compute shader is translated")));
        }
        let bytes = self.profile.tgsi.shared_bytes.max(self.usage.shared_reach.saturating_add(16));
        ensure!(
            bytes <= MAX_SHARED_BYTES,
            "shared memory is past the limit of {MAX_SHARED_BYTES} bytes"
        );
        let length = bytes.div_ceil(4);
        let variable = self.shared.unwrap_or_else(|| {
            self.on_behalf_of(declaration.origin, |Self { b, .. }| {
                let ty = b.array_type(Type::U32, length);
                let variable = b.variable(StorageClass::Workgroup, ty, None);
                b.name(variable, "shared_memory");
                b.assume(format!("shared memory has {bytes} bytes (tgsi.shared_bytes)"));
                variable
            })
        });
        self.shared = Some(variable);
        Ok(Words::Shared(variable, length - 1))
    }

    fn access_words(&mut self, parts: &Parts, words: Words) -> Result<Option<Channels>> {
        let mut values = [UNUSED; 4];
        if let (Opcode::RESQ, Words::Buffer(handle)) = (parts.opcode, words) {
            return Ok(Some([self.b.op(Op::BufferSize, Type::U32, [handle]); 4]));
        }
        let first = match parts.resource.file {
            File::Counter => self.index(parts.resource.index, 0)?,
            _ => {
                let address = self.read_channel(&parts.rest[0], 0, Kind::Int)?;
                self.shifted(address)
            }
        };
        match parts.opcode.info().form {
            Form::Atomic(op) => {
                let float = op == Op::AtomicFAddEXT;
                ensure!(
                    !float || matches!(words, Words::Buffer(_)),
                    "ATOMFADD on shared memory has no translation"
                );
                let pointer = self.word(words, first, 0, if float { Type::F32 } else { Type::U32 });
                values = [self.atomic(op, pointer, parts)?; 4];
            }
            _ if parts.opcode == Opcode::LOAD => {
                for channel in channels(parts.mask) {
                    let pointer =
                        self.word(words, first, parts.resource.swizzle[channel].into(), Type::U32);
                    values[channel] = self.b.load(pointer);
                }
            }
            _ => {
                let values = self.read(&parts.rest[1], parts.mask, Kind::Any)?;
                for channel in channels(parts.mask) {
                    let pointer = self.word(words, first, channel as u32, Type::U32);
                    self.b.store(pointer, values[channel]);
                }
                return Ok(None);
            }
        }
        Ok(Some(values))
    }

    /// A quarter of an index.
    fn shifted(&mut self, index: Value) -> Value {
        if let Some(bits) = self.b.constant_bits(index) {
            return self.b.constant(Type::U32, bits >> 2);
        }
        let two = self.b.u32(2);
        self.b.apply(Op::ShiftRightLogical, [index, two])
    }

    fn word(&mut self, words: Words, first: Value, offset: u32, ty: Type) -> Value {
        let index = offset_index(&mut self.b, Some(first), offset);
        match words {
            Words::Buffer(handle) => {
                self.b.buffer_element(StorageClass::StorageBuffer, handle, ty, index)
            }
            Words::Shared(variable, last) => {
                let index = guarded_index(&mut self.b, index, last);
                self.b.chain(variable, &[index])
            }
            Words::Constants(handle) => {
                let (row, three) = (self.shifted(index), self.b.u32(3));
                let row = self.b.buffer_element(StorageClass::Uniform, handle, ty.vector(4), row);
                let component = self.b.apply(Op::BitwiseAnd, [index, three]);
                self.b.chain(row, &[component])
            }
        }
    }

    fn atomic(&mut self, op: Op, pointer: Value, parts: &Parts) -> Result<Value> {
        // TGSI has the value to compare with first, and SPIR-V has it last.
        let values =
            parts.rest[1..].iter().rev().map(|source| self.read_channel(source, 0, Kind::Any));
        let values: smallvec::SmallVec<[Value; 2]> = values.collect::<Result<_>>()?;
        Ok(atomic(&mut self.b, op, pointer, &values))
    }

    fn access_image(
        &mut self,
        parts: &Parts,
        handle: Value,
        image: ImageType,
    ) -> Result<Option<Channels>> {
        if parts.opcode == Opcode::RESQ {
            let mut values = self.image_size(handle, None, parts.mask);
            if parts.mask & 8 != 0 {
                values[3] = self.sample_count(handle);
            }
            return Ok(Some(values));
        }
        // The third coordinate of a cube counts faces, through all layers.
        let count = if image.dim == Dim::DimCube { 3 } else { image.coordinates() };
        let coordinate = self.read_vector(&parts.rest[0], count, Kind::Int)?;
        let sample = image
            .multisampled
            .then(|| self.read_channel(&parts.rest[0], 3, Kind::Int))
            .transpose()?;
        let mut args = ImageArgs::default();
        if let Some(sample) = sample {
            args.add(ImageOperands::SAMPLE, &[sample]);
        }
        match parts.opcode.info().form {
            Form::Atomic(op) => {
                let fits = match image.texel {
                    Type::F32 => matches!(op, Op::AtomicExchange | Op::AtomicFAddEXT),
                    _ => op != Op::AtomicFAddEXT,
                };
                if !fits
                    || !matches!(
                        image.format,
                        ImageFormat::R32ui
                            | ImageFormat::R32i
                            | ImageFormat::R32f
                            | ImageFormat::Unknown
                    )
                {
                    bail!("{} cannot work on an image of this format", parts.opcode.name());
                }
                let (sample, ty) = (
                    sample.unwrap_or_else(|| self.b.u32(0)),
                    self.b.types.pointer(StorageClass::Image, image.texel),
                );
                let pointer = self.b.op(Op::ImageTexelPointer, ty, [handle, coordinate, sample]);
                Ok(Some([self.atomic(op, pointer, parts)?; 4]))
            }
            _ if parts.opcode == Opcode::LOAD => {
                let texel =
                    self.b.image(ImageForm::new(ImageAction::Read), &[handle, coordinate], &args);
                Ok(Some(self.spread(texel, parts.mask, parts.resource.swizzle)))
            }
            _ => {
                let texel = self
                    .read(&parts.rest[1], XYZW, Kind::Any)?
                    .map(|word| self.b.bitcast(word, image.texel));
                let texel = self.b.vector(&texel);
                self.b.image(
                    ImageForm::new(ImageAction::Write),
                    &[handle, coordinate, texel],
                    &args,
                );
                Ok(None)
            }
        }
    }
}
