//! Constant, raw, structured and typed buffers, and atomics on any UAV.
//!
//! A value of minimum precision takes 32 bits of memory. One of 64 bits is two words, except in an
//! atomic, and a native one of 16 bits goes through a view of its own.

use rspirv::spirv::StorageClass;

use super::super::opcode::Opcode;
use super::super::resource::Shape;
use super::handle::Bound;
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::offset_index;
use crate::front::common::memory::atomic;
use crate::front::d3d::arithmetic::split_double;
use crate::front::d3d::buffer::{self, Address, scaled};
use crate::front::d3d::texture::Location;
use crate::ir::{Class, Op, Type, Value};

/// The member of a loaded struct that says whether it was mapped.
pub const STATUS: u8 = 1 << 4;

/// Where the components of a raw or structured access start.
#[derive(Clone, Copy)]
enum Start {
    Words(Address),
    Halves(Value),
}

/// Constant buffers.
impl Lifter<'_, '_> {
    fn constant_buffer(&mut self) -> Result<Value> {
        let bound = self.resource(0)?;
        ensure!(bound.class == Class::Cbv, "the resource is not a constant buffer");
        Ok(bound.value)
    }

    pub(super) fn constant_row(&mut self) -> Result<Lifted> {
        let (handle, index) = (self.constant_buffer()?, self.word(1)?);
        Ok(Lifted::Row(buffer::constant_row(&mut self.b, handle, index)))
    }

    /// The bits that a scalar takes in memory.
    fn stored_bits(&self, ty: Type) -> u32 {
        if ty.bits() == 64 || ty.bits() == 16 && self.native_16 { ty.bits() } else { 32 }
    }

    /// Member `index` of a row that is seen as scalars of `ty`. Minimum precision gives 32 bits.
    #[inline]
    pub(super) fn row_member(&mut self, row: Value, index: u32, ty: Type) -> Result<Value> {
        let bits = self.stored_bits(ty);
        ensure!(ty.is_scalar() && index < 128 / bits, "a row of constants has no such member");
        let b = &mut self.b;
        Ok(match bits {
            64 => {
                let words = [0, 1].map(|half| b.extract(row, 2 * index + half));
                self.join_words(words, ty)
            }
            16 => {
                let word = b.extract(row, index / 2);
                let halves = b.bitcast(word, ty.vector(2));
                b.extract(halves, index % 2)
            }
            _ => {
                let word = b.extract(row, index);
                b.bitcast(word, if ty.is_float() { Type::F32 } else { Type::U32 })
            }
        })
    }

    /// `CBufferLoad`, which has an offset in bytes.
    pub(super) fn constant_scalar(&mut self) -> Result<Value> {
        let (handle, byte, ty) = (self.constant_buffer()?, self.word(1)?, self.overload()?);
        let size = self.stored_bits(ty) / 8;
        let index = self.quotient(byte, 16);
        let row = buffer::constant_row(&mut self.b, handle, index);
        if let Some(byte) = self.b.constant_bits(byte) {
            let member = self.row_member(row, byte as u32 % 16 / size, ty)?;
            return self.convert(member, ty);
        }
        let whole = match size {
            8 => ty.vector(2),
            _ if size == 4 && ty.is_float() => Type::F32.vector(4),
            _ => Type::U32.vector(4),
        };
        let member = self.pick(row, whole, byte);
        let member = if size == 2 { self.pick(member, ty.vector(2), byte) } else { member };
        self.convert(member, ty)
    }

    /// Sees `bits` as the vector type `whole`, and gives the component that holds a byte.
    fn pick(&mut self, bits: Value, whole: Type, byte: Value) -> Value {
        let (index, last) = (self.quotient(byte, whole.bits() / 8), whole.components() as u32 - 1);
        let (parts, last) = (self.b.bitcast(bits, whole), self.b.u32(last));
        let index = self.b.apply(Op::BitwiseAnd, [index, last]);
        self.b.op(Op::VectorExtractDynamic, whole.component(), [parts, index])
    }

    /// `value` divided by a power of two.
    fn quotient(&mut self, value: Value, divisor: u32) -> Value {
        match self.b.constant_bits(value) {
            Some(bits) => self.b.u32(bits as u32 / divisor),
            None => {
                let count = self.b.u32(divisor.ilog2());
                self.b.apply(Op::ShiftRightLogical, [value, count])
            }
        }
    }
}

/// Raw, structured and typed buffers.
impl Lifter<'_, '_> {
    /// The structure with its stride, if there are any, and the byte; from arguments `first` on.
    fn place(
        &mut self,
        bound: Bound,
        first: usize,
        size: u32,
    ) -> Result<(Option<(Value, u32)>, Value)> {
        match bound.shape {
            Shape::Raw => Ok((None, self.word(first)?)),
            Shape::Structured { stride } => {
                ensure!(stride % size == 0, "a stride of {stride} does not align {size} bytes");
                Ok((Some((self.word(first)?, stride)), self.word_or_zero(first + 1)?))
            }
            _ => bail!("the resource is not a buffer"),
        }
    }

    /// The index of an access in a buffer that is seen as elements of `size` bytes.
    fn element_index(&mut self, bound: Bound, first: usize, size: u32) -> Result<Value> {
        let (structure, byte) = self.place(bound, first, size)?;
        let within = self.quotient(byte, size);
        let Some((index, stride)) = structure else { return Ok(within) };
        let start = scaled(&mut self.b, index, stride / size);
        Ok(self.b.apply(Op::IAdd, [start, within]))
    }

    fn start(&mut self, bound: Bound, first: usize, ty: Type) -> Result<Start> {
        if self.stored_bits(ty) == 16 {
            return self.element_index(bound, first, 2).map(Start::Halves);
        }
        Ok(Start::Words(match self.place(bound, first, 4)? {
            (Some((index, stride)), byte) => Address::structured(&mut self.b, stride, index, byte),
            (None, byte) => Address::raw(&mut self.b, byte),
        }))
    }

    /// A pointer to the word or half that is `after` of them from the start.
    fn unit(&mut self, handle: Value, start: Start, after: u32) -> Value {
        match start {
            Start::Words(address) => address.pointer(&mut self.b, handle, after),
            Start::Halves(first) => {
                let index = offset_index(&mut self.b, Some(first), after);
                self.b.buffer_element(StorageClass::StorageBuffer, handle, Type::U16, index)
            }
        }
    }

    pub(super) fn buffer_load(&mut self) -> Result<Lifted> {
        let (bound, ty, extracted) = (self.resource(0)?, self.overload()?, self.extracted());
        if let Shape::Image { .. } = bound.shape {
            let coordinates = &[self.word(1)?];
            let image = bound.value;
            return self.read_texel(Location {
                image,
                coordinates,
                offset: &[],
                level_or_sample: None,
            });
        }
        let start = self.start(bound, 1, ty)?;
        // Only what is extracted is read; but a load of nothing is still a read of the buffer.
        let wanted = if extracted & 0xf == 0 { 1 } else { extracted };
        let mut members = [self.b.undef(ty); 5];
        for index in (0..4).filter(|index| wanted >> index & 1 != 0) {
            let mut read = |after| {
                let pointer = self.unit(bound.value, start, after);
                self.b.load(pointer)
            };
            members[index as usize] = match ty.bits() {
                64 => {
                    let words = [read(2 * index), read(2 * index + 1)];
                    self.join_words(words, ty)
                }
                _ => read(index),
            };
        }
        if extracted & STATUS != 0 {
            members[4] = buffer::status(&mut self.b);
        }
        Ok(self.members(&members))
    }

    pub(super) fn buffer_store(&mut self) -> Result<Lifted> {
        let bound = self.resource(0)?;
        ensure!(bound.class == Class::Uav, "only a UAV can be written");
        if let Shape::Image { .. } = bound.shape {
            let (image, coordinates) = (bound.value, &[self.word(1)?]);
            return self.write_texel(
                Location { image, coordinates, offset: &[], level_or_sample: None },
                3,
            );
        }
        let (first, mask) = (self.scalar(3)?, self.literal(7)?);
        let ty = self.b.ty(first);
        let start = self.start(bound, 1, ty)?;
        for index in (0..4).filter(|index| mask >> index & 1 != 0) {
            let value = self.typed(self.argument(3 + index as usize)?, ty)?;
            if ty.bits() == 64 {
                for (half, word) in (0..).zip(split_double(&mut self.b, value)) {
                    let pointer = self.unit(bound.value, start, 2 * index + half);
                    self.b.store(pointer, word);
                }
            } else {
                let pointer = self.unit(bound.value, start, index);
                let value = match (ty, self.b.pointee(pointer).1) {
                    (Type::U16, Type::U32) => self.widen_minimum(bound, value),
                    (_, stored) => self.convert(value, stored)?,
                };
                self.b.store(pointer, value);
            }
        }
        Ok(Lifted::Nothing)
    }

    /// Before shader model 6.2 a store does not say whether an integer of minimum precision has a
    /// sign. Only the buffer's type does.
    fn widen_minimum(&mut self, bound: Bound, value: Value) -> Value {
        let resource = self.program.resources.get(bound.descriptor.index());
        let signed = resource.and_then(|resource| resource.signed_minimum).unwrap_or_else(|| {
            let slot = self.b[bound.descriptor].slot().to_string();
            self.b.assume(format!("what is stored in {slot} is min16uint rather than min16int"));
            false
        });
        self.b.op(if signed { Op::SConvert } else { Op::UConvert }, Type::U32, [value])
    }

    pub(super) fn update_counter(&mut self) -> Result<Lifted> {
        let bound = self.resource(0)?;
        let counts = bound.class == Class::Uav && self.b.ty(bound.value) == Type::BUFFER;
        ensure!(counts, "only a structured UAV has a counter");
        let increment = self.literal(1)? as i8 > 0;
        Ok(buffer::update_counter(&mut self.b, bound.value, increment).into())
    }

    pub(super) fn resource_atomic(&mut self, opcode: Opcode) -> Result<Lifted> {
        const OPERATIONS: [Op; 9] = [
            Op::AtomicIAdd,
            Op::AtomicAnd,
            Op::AtomicOr,
            Op::AtomicXor,
            Op::AtomicSMin,
            Op::AtomicSMax,
            Op::AtomicUMin,
            Op::AtomicUMax,
            Op::AtomicExchange,
        ];
        let ty = self.overload()?;
        ensure!(matches!(ty, Type::U32 | Type::U64), "it works on integers of 32 or 64 bits");
        let bound = if ty == Type::U64 { self.wide_resource(0)? } else { self.resource(0)? };
        ensure!(bound.class == Class::Uav, "only a UAV can be written");
        let (op, first) = match opcode {
            Opcode::AtomicBinOp => (self.choice(1, &OPERATIONS)?, 2),
            _ => (Op::AtomicCompareExchange, 1),
        };
        let pointer = self.atomic_pointer(bound, first, ty)?;
        let target = self.b.pointee(pointer).1;
        ensure!(target.bits() == ty.bits(), "the resource's texels have another width");
        let possible = target.is_int() || op == Op::AtomicExchange;
        ensure!(possible, "on a typed resource of floats, Vulkan has only the atomic exchange");
        let old = if op == Op::AtomicCompareExchange {
            let [expected, new] = self.several(4, ty)?;
            atomic(&mut self.b, op, pointer, &[new, expected])
        } else {
            let operand = self.several::<1>(5, ty)?;
            atomic(&mut self.b, op, pointer, &operand)
        };
        Ok(self.b.bitcast(old, ty).into())
    }

    fn atomic_pointer(&mut self, bound: Bound, first: usize, ty: Type) -> Result<Value> {
        if let Shape::Image { .. } = bound.shape {
            let (image, coordinates) = (bound.value, &self.several::<3>(first, Type::U32)?);
            return Location { image, coordinates, offset: &[], level_or_sample: None }
                .pointer(&mut self.b);
        }
        if ty == Type::U32 {
            let start = self.start(bound, first, ty)?;
            return Ok(self.unit(bound.value, start, 0));
        }
        let index = self.element_index(bound, first, 8)?;
        Ok(self.b.buffer_element(StorageClass::StorageBuffer, bound.value, ty, index))
    }
}
