//! Constant buffers as arrays of `f32x4`, and raw and structured buffers as arrays of `u32`.

use rspirv::spirv::StorageClass;

use crate::front::common::arithmetic::offset_index;
use crate::front::common::memory::atomic;
use crate::ir::{Builder, Op, Type, Value};

/// Row `index` of a constant buffer.
pub fn constant_row(b: &mut Builder, handle: Value, index: Value) -> Value {
    let pointer = b.buffer_element(StorageClass::Uniform, handle, Type::F32.vector(4), index);
    b.load(pointer)
}

/// `index * factor`.
pub fn scaled(b: &mut Builder, index: Value, factor: u32) -> Value {
    let ty = b.ty(index);
    match b.constant_bits(index) {
        _ if factor == 1 => index,
        Some(bits) => b.constant(ty, bits.wrapping_mul(factor.into())),
        None => {
            let factor = b.constant(ty, factor.into());
            b.apply(Op::IMul, [index, factor])
        }
    }
}

/// A word of a buffer. The constant part is kept apart, so that the words after it cost one
/// addition each.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    base: Option<Value>,
    words: u32,
}

impl Address {
    /// The word that holds this byte.
    pub fn raw(b: &mut Builder, byte: Value) -> Self {
        match b.constant_bits(byte) {
            Some(byte) => Self { base: None, words: byte as u32 / 4 },
            None => {
                let two = b.u32(2);
                Self { base: Some(b.apply(Op::ShiftRightLogical, [byte, two])), words: 0 }
            }
        }
    }

    /// The word that holds this byte of structure `index`. `stride` is a multiple of four.
    pub fn structured(b: &mut Builder, stride: u32, index: Value, byte: Value) -> Self {
        let (start, within) = (scaled(b, index, stride / 4), Self::raw(b, byte));
        let base = within.base.map_or(start, |base| b.apply(Op::IAdd, [start, base]));
        Self { base: Some(base), ..within }
    }

    /// The index of the word `after` words on.
    pub fn index(self, b: &mut Builder, after: u32) -> Value {
        offset_index(b, self.base, self.words.wrapping_add(after))
    }

    /// A pointer to the word `after` words on, in a raw or structured buffer.
    pub fn pointer(self, b: &mut Builder, handle: Value, after: u32) -> Value {
        let index = self.index(b, after);
        b.buffer_element(StorageClass::StorageBuffer, handle, Type::U32, index)
    }
}

/// The structures of a buffer with a stride, or the bytes of one without.
pub fn length(b: &mut Builder, handle: Value, stride: Option<u32>) -> Value {
    let bytes = b.op(Op::BufferSize, Type::U32, [handle]);
    let Some(stride) = stride else { return bytes };
    let stride = b.u32(stride.max(1));
    b.apply(Op::UDiv, [bytes, stride])
}

/// Steps a counter. An increment gives the value before it, and a decrement the value after it.
pub fn update_counter(b: &mut Builder, handle: Value, increment: bool) -> Value {
    let ty = b.types.pointer(StorageClass::StorageBuffer, Type::U32);
    let (counter, one) = (b.op(Op::BufferCounter, ty, [handle]), b.u32(1));
    if increment {
        return atomic(b, Op::AtomicIAdd, counter, &[one]);
    }
    let before = atomic(b, Op::AtomicISub, counter, &[one]);
    b.apply(Op::ISub, [before, one])
}

/// The residency status of a load from a raw or structured buffer.
pub fn status(b: &mut Builder) -> Value {
    b.assume(
        "raw and structured buffers are fully mapped: SPIR-V cannot ask whether they are".into(),
    );
    b.u32(u32::MAX)
}
