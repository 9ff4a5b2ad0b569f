//! Recovers what the hardware hides behind addresses and handles.
//!
//! Needs SSA form, and the [tables](crate::ir::Table) of the constant buffers. Ensures that
//! - a global access whose address is built on an entry of a table goes through that entry's
//!   buffer, and that any other is recorded as an assumption at its instruction;
//! - an image that is named by a handle in a register is the descriptor that the handle was loaded
//!   for, and that only a gather has an offset that is not a constant;
//! - an input is not divided by w only to be multiplied by it again.

mod buffers;
mod images;

use crate::error::Result;
use crate::ir::{
    Builder, DescriptorId, ImageForm, Module, Op, Operand, Reason, ResourceKind, Type, Value,
};

/// A word that is loaded from a constant buffer, at `offset` plus `index` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slot {
    buffer: DescriptorId,
    offset: u32,
    index: Option<Value>,
}

#[inline]
fn operands_of<const N: usize>(module: &Module, value: Value, op: Op) -> Option<[Value; N]> {
    let fits = module[value].op == op && module.operands(value).len() >= N;
    fits.then(|| std::array::from_fn(|index| module.arg(value, index)))
}

fn without_casts(module: &Module, mut value: Value) -> Value {
    while matches!(module[value].op, Op::Bitcast | Op::CopyObject) {
        value = module.arg(value, 0);
    }
    value
}

/// A sum as its first term and its constant second one, or as itself and zero.
fn displaced(module: &Module, value: Value) -> (Value, u32) {
    let sum = operands_of(module, value, Op::IAdd);
    let parts = sum.and_then(|[base, offset]| Some((base, module.constant_bits(offset)? as u32)));
    parts.unwrap_or((value, 0))
}

/// The word may be one of a pair that is loaded together.
fn slot_of(module: &Module, word: Value) -> Option<Slot> {
    let (load, bytes, within) = match operands_of(module, word, Op::CompositeExtract) {
        Some([pair]) if module[pair].ty == Type::U32.vector(2) => {
            (pair, 8, 4 * module.literal(word, 1))
        }
        _ => (word, 4, 0),
    };
    let [pointer] = operands_of(module, load, Op::Load)?;
    let [handle, element] = operands_of(module, pointer, Op::BufferElement)?;
    let buffer = DescriptorId(module.literal(handle, 0));
    let ty = module[word].ty;
    if module[buffer].kind != ResourceKind::ConstantBuffer || !ty.is_scalar() || ty.bits() != 32 {
        return None;
    }
    let (index, offset) = match module.constant_bits(element) {
        Some(element) => (None, (element as u32).wrapping_mul(bytes)),
        None => {
            let [address, _] = operands_of(module, element, Op::ShiftRightLogical)?;
            let (index, offset) = displaced(module, address);
            module
                .constant_bits(address)
                .map_or((Some(index), offset), |fixed| (None, fixed as u32))
        }
    };
    Some(Slot { buffer, offset: offset.wrapping_add(within), index })
}

/// The element of a table that an index in bytes stands for.
fn element(b: &mut Builder, index: Option<Value>, stride: u32) -> Option<Value> {
    let shift = b.u32(stride.ilog2());
    Some(b.apply(Op::ShiftRightLogical, [index?, shift]))
}

/// The most that a value can be, as far as a few masks, shifts and sums show.
fn upper_bound(module: &Module, value: Value, depth: u32) -> u32 {
    let value = without_casts(module, value);
    if let Some(bits) = module.constant_bits(value) {
        return bits as u32;
    }
    let (op, Some(depth)) = (module[value].op, depth.checked_sub(1)) else { return u32::MAX };
    let bound = |index| upper_bound(module, module.arg(value, index), depth);
    match op {
        Op::BitwiseAnd | Op::UMin => bound(0).min(bound(1)),
        Op::IAdd => bound(0).saturating_add(bound(1)),
        Op::ShiftLeftLogical => bound(0).saturating_mul(1 << bound(1).min(31)),
        Op::Select => bound(1).max(bound(2)),
        _ => u32::MAX,
    }
}

/// How many of a table's `available` entries an index in bytes can reach.
fn reach(module: &Module, index: Option<Value>, stride: u32, available: u32) -> u32 {
    index.map_or(1, |index| available.min(upper_bound(module, index, 6) / stride + 1))
}

pub fn run(module: &mut Module) -> Result<()> {
    let mut buffers = buffers::Buffers::trace(module);
    let mut images = images::Images::default();
    let (mut b, mut spare, mut replaced) = (Builder::new(module), Vec::new(), false);
    for function in b.function_ids() {
        for index in 0..b[function].blocks.len() {
            let block = b[function].blocks[index];
            b.block = block;
            std::mem::swap(&mut spare, &mut b[block].insts);
            b[block].insts.reserve(spare.len());
            for value in spare.drain(..) {
                let (op, origin) = (b[value].op, b[value].origin);
                b.origin = origin;
                let replacement = match op {
                    Op::ConvertUToPtr => buffers.access(&mut b, value),
                    Op::Load => buffers.address(&mut b, value),
                    Op::Handle => images
                        .handle(&mut b, value)
                        .map(|()| None)
                        .map_err(|error| error.in_row(origin))?,
                    Op::FMul => without_perspective(&b, value),
                    _ if ImageForm::of(op).is_some() => images::fix_offset(&mut b, value)
                        .map(|()| None)
                        .map_err(|error| error.in_row(origin))?,
                    _ => None,
                };
                match replacement {
                    Some(new) => b.remove(value, Some(new), Reason::Recovered),
                    None => b.keep(value),
                }
                replaced |= replacement.is_some();
            }
        }
    }
    if images.finish(module) || replaced {
        module.values().for_each(|value| module.resolve_operands(value));
    }
    buffers.finish(module);
    Ok(())
}

/// `input`, for `input * (w * (1 / w))` with the `w` of an input variable.
fn without_perspective(module: &Module, product: Value) -> Option<Value> {
    let [input, factor] = operands_of(module, product, Op::FMul)?;
    let [w, reciprocal] = operands_of(module, factor, Op::FMul)?;
    let [one, divisor] = operands_of(module, without_casts(module, reciprocal), Op::FDiv)?;
    let place = |value: Value| -> Option<&[Operand]> {
        let [pointer] = operands_of(module, without_casts(module, value), Op::Load)?;
        let is_input = module.pointer_type(pointer)?.0 == rspirv::spirv::StorageClass::Input;
        (is_input && module[pointer].op == Op::AccessChain).then(|| module.operands(pointer))
    };
    // Only an IPA makes both products.
    let is_one = module.constant_bits(one) == Some(1f32.to_bits().into());
    (is_one && module[factor].origin == module[product].origin && place(w)? == place(divisor)?)
        .then_some(input)
}
