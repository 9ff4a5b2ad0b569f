//! Turns handles in registers into descriptors, and the offsets of samples into constants.

use rspirv::spirv::ImageOperands;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Slot, element, operands_of, reach, slot_of, without_casts};
use crate::error::{Result, bail, ensure, error};
use crate::ir::{
    Builder, Descriptor, DescriptorId, Flags, Holds, ImageAction, ImageArgs, ImageForm, Module, Op,
    Operand, Reason, ResourceKind, Table, Type, Typing, Value, eval, image_operand_range,
};

/// A handle outside the driver's tables is known by its constant buffer, counted from this space.
const FIRST_UNIFORM_SPACE: u32 = 3;

/// The longest array of handles outside the tables.
const MAX_HANDLE_WORDS: u32 = 1024;
/// How far an index into handles outside the tables is taken to reach, if nothing bounds it.
const ASSUMED_HANDLE_WORDS: u32 = 64;
/// The space and register of the compiler's constants, when their values are not known.
const COMPILER_CONSTANTS: (u32, u32) = (1, 1);
/// The bits of a handle that name its texture. Those above name its sampler.
const TEXTURE_BITS: u64 = 20;

/// Space, register, whether it is an array, type, and the place of a separate sampler.
type Key = (u32, u32, bool, Type, Option<(DescriptorId, u32)>);

#[derive(Default)]
pub struct Images {
    recovered: FxHashMap<Key, DescriptorId>,
    /// The descriptors that stood for a whole table, and now stand for the first thing found in it.
    reused: FxHashSet<DescriptorId>,

    loads: Vec<Value>,
}

fn table_of(module: &Module, slot: Slot) -> Option<Table> {
    module[slot.buffer].tables.iter().copied().find(|table| {
        let within = slot.offset.wrapping_sub(table.offset) / table.stride < table.count;
        matches!(table.holds, Holds::Handles(_)) && table.hidden && within
    })
}

/// The word that a half of a handle is shifted or masked from, and whether that shows it to be the
/// sampler's.
fn half_of_handle(module: &Module, half: Value) -> (Value, bool) {
    let constant = |value| module.constant_bits(without_casts(module, value));
    let is_mask = |value| {
        let buffer = slot_of(module, without_casts(module, value)).map(|slot| &module[slot.buffer]);
        constant(value).is_some()
            || buffer.is_some_and(|own| (own.space, own.register) == COMPILER_CONSTANTS)
    };
    let (mut word, mut is_sampler) = (without_casts(module, half), false);
    if let Some([sampler, count]) = operands_of(module, word, Op::ShiftLeftLogical)
        && constant(count) == Some(TEXTURE_BITS)
    {
        (word, is_sampler) = (without_casts(module, sampler), true);
    }
    if let Some([a, b]) = operands_of(module, word, Op::BitwiseAnd)
        && let Some((masked, mask)) = [(a, b), (b, a)].into_iter().find(|pair| is_mask(pair.1))
    {
        word = without_casts(module, masked);
        is_sampler |= constant(mask).is_some_and(|mask| mask % (1 << TEXTURE_BITS) == 0);
    }
    (word, is_sampler)
}

/// Where a handle comes from. Its texture and its sampler may be loaded apart and joined.
fn loads(module: &Module, handle: Value) -> Option<(Value, Option<Value>)> {
    let Some(halves) = operands_of(module, without_casts(module, handle), Op::BitwiseOr) else {
        let (word, is_sampler) = half_of_handle(module, handle);
        return (!is_sampler).then_some((word, None));
    };
    match halves.map(|half| half_of_handle(module, half)) {
        [(texture, false), (sampler, _)] | [(sampler, true), (texture, false)] => {
            Some((texture, Some(sampler)))
        }
        _ => None,
    }
}

impl Images {
    /// Takes the loads from tables of handles out, so that the table need not be bound.
    pub fn finish(self, module: &mut Module) -> bool {
        for &load in &self.loads {
            let nothing = module.undef(module[load].ty);
            module.remove(load, Some(nothing), Reason::Recovered);
        }
        for block in (0..module.blocks.len()).filter(|_| !self.loads.is_empty()) {
            let mut insts = std::mem::take(&mut module.blocks[block].insts);
            insts.retain(|&value| module[value].op != Op::Removed);
            module.blocks[block].insts = insts;
        }
        !self.loads.is_empty()
    }

    /// A lifter gives a handle in a register as the index into an array of its whole table.
    pub fn handle(&mut self, b: &mut Builder, handle: Value) -> Result<()> {
        let (whole, Some(word)) = (DescriptorId(b.literal(handle, 0)), b.args(handle).next())
        else {
            return Ok(());
        };
        if b[whole].kind != ResourceKind::Image {
            return Ok(());
        }
        let untraced = || error!("this handle cannot be traced to a constant buffer slot");
        let (load, sampler) = loads(b, word).ok_or_else(untraced)?;
        let slot = slot_of(b, load).ok_or_else(untraced)?;
        let fixed =
            |load| slot_of(b, load).filter(|slot| slot.index.is_none()).ok_or_else(untraced);
        let sampler = sampler.map(fixed).transpose()?;
        let table = table_of(b, slot);
        let fits = table.is_none_or(|table| table.holds == Holds::Handles(b[whole].class));
        ensure!(
            fits,
            "the handle of a texture is used as that of an image, or the other way round"
        );
        let (space, register, count, index) = match table {
            Some(table) => {
                self.loads.push(load);
                let first = (slot.offset - table.offset) / table.stride;
                let count = reach(b, slot.index, table.stride, table.count - first);
                (0, first, count, element(b, slot.index.filter(|_| count > 1), table.stride))
            }
            None => {
                let Descriptor { space, register, .. } = b[slot.buffer];
                let mut count = reach(b, slot.index, 4, u32::MAX);
                if count > MAX_HANDLE_WORDS {
                    count = ASSUMED_HANDLE_WORDS;
                    b.assume(format!("an indexed handle is within {count} words of the first"));
                }
                let index = element(b, slot.index.filter(|_| count > 1), 4);
                (FIRST_UNIFORM_SPACE + 32 * space + register, slot.offset / 4, count, index)
            }
        };
        let key = (
            space,
            register,
            count > 1,
            b.ty(handle),
            sampler.map(|slot| (slot.buffer, slot.offset)),
        );
        let id = match self.recovered.get(&key) {
            Some(&known) => known,
            None => {
                let found = self.declare(b, whole, (space, register, count), sampler.is_none());
                *self.recovered.entry(key).or_insert(found)
            }
        };
        b[id].count = b[id].count.max(Some(count));
        let operands: SmallVec<[Operand; 2]> =
            [id.0.into()].into_iter().chain(index.map(Operand::Value)).collect();
        b.rewrite(handle, Op::Handle, &operands);
        b[handle].flags.set(Flags::NON_UNIFORM, index.is_some());
        Ok(())
    }

    fn declare(
        &mut self,
        b: &mut Builder,
        whole: DescriptorId,
        (space, register, count): (u32, u32, u32),
        shares: bool,
    ) -> DescriptorId {
        let descriptor = Descriptor { space, register, count: Some(count), ..b[whole].clone() };
        let bound = |&id: &DescriptorId| {
            (b[id].space, b[id].register, b[id].count, b[id].ty)
                == (space, register, Some(1), descriptor.ty)
        };
        if let Some(bound) = b.descriptor_ids().find(bound).filter(|_| shares && count == 1) {
            bound
        } else if self.reused.insert(whole) {
            b[whole] = descriptor;
            whole
        } else {
            b.descriptor(descriptor)
        }
    }
}

/// The bits of an integer that is computed from constants in a few steps.
fn evaluate(module: &Module, value: Value, depth: u32) -> Option<u64> {
    let value = without_casts(module, value);
    if let Some(bits) = module.constant_bits(value) {
        return Some(bits);
    }
    let (inst, mut args) = (module[value], [0; 4]);
    if !matches!(inst.op.typing(), Typing::Int | Typing::Shift) {
        return None;
    }
    for (bits, arg) in args.iter_mut().zip(module.args(value)) {
        *bits = evaluate(module, arg, depth.checked_sub(1)?)?;
    }
    let scalar = inst.ty.scalar()?;
    Some(eval::scalar(inst.op, scalar, scalar, args)?.bits)
}

/// The offset in `packed` that a field extraction gives. Bits outside the field need not be known.
fn offset_part(module: &Module, part: Value) -> Option<u64> {
    evaluate(module, part, 6).or_else(|| {
        // TXD has its layer inserted below its offsets.
        let [packed, at, width] =
            operands_of(module, without_casts(module, part), Op::BitFieldSExtract)?;
        let [base, _, start, length] =
            operands_of(module, without_casts(module, packed), Op::BitFieldInsert)?;
        let [base, at, width, start, length] =
            [base, at, width, start, length].map(|value| evaluate(module, value, 6));
        let scalar = Type::U32.scalar()?;
        let args = [base?, at?, width?, 0];
        (start? + length? <= at?)
            .then(|| eval::scalar(Op::BitFieldSExtract, scalar, scalar, args))?
            .map(|found| found.bits)
    })
}

/// The coordinates of a fetch plus its offsets, of which a layer has none.
fn moved_coordinates(b: &mut Builder, fetch: Value, offsets: &[Value]) -> Value {
    let (image, coordinates) = (b.arg(fetch, 0), b.arg(fetch, 1));
    let count = b.types.as_image(b.ty(image)).map_or(offsets.len(), |image| image.coordinates());
    let parts = (0..count).map(|axis| {
        let part = b.extract(coordinates, axis as u32);
        offsets.get(axis).map_or(part, |&offset| {
            let offset = b.bitcast(offset, b.ty(part));
            b.apply(Op::IAdd, [part, offset])
        })
    });
    let parts: SmallVec<[Value; 3]> = parts.collect();
    b.vector(&parts)
}

/// Vulkan takes an offset that is not constant only for a gather.
pub fn fix_offset(b: &mut Builder, sample: Value) -> Result<()> {
    let (args, Some(form)) = (ImageArgs::of(b, sample), ImageForm::of(b[sample].op)) else {
        return Ok(());
    };
    let (&[offset], Some(range)) =
        (args.get(ImageOperands::OFFSET), image_operand_range(args.mask, ImageOperands::OFFSET))
    else {
        return Ok(());
    };
    let is_vector = b[offset].op == Op::CompositeConstruct;
    let parts: SmallVec<[Value; 3]> =
        if is_vector { b.args(offset).collect() } else { [offset].into_iter().collect() };
    let known =
        parts.iter().map(|&part| offset_part(b, part).map(|bits| b.constant(Type::I32, bits)));
    let Some(parts) = known.collect::<Option<SmallVec<[Value; 3]>>>() else {
        match form.action {
            ImageAction::Gather => {}
            ImageAction::Fetch => {
                let mut operands = SmallVec::<[Operand; 6]>::from_slice(b.operands(sample));
                operands[1] = moved_coordinates(b, sample, &parts).into();
                operands[form.mask_index()] = (args.mask ^ ImageOperands::OFFSET).bits().into();
                operands.remove(form.mask_index() + 1 + range.start);
                let op = b[sample].op;
                b.rewrite(sample, op, &operands);
            }
            _ => bail!("an offset that is not constant is supported only in a gather or a fetch"),
        }
        return Ok(());
    };
    let ty = b.ty(offset);
    let constant = if is_vector { b.constant_composite(ty, &parts) } else { parts[0] };
    // The two operands are neighbours in the mask, so the argument keeps its place.
    let mask = args.mask ^ ImageOperands::OFFSET ^ ImageOperands::CONST_OFFSET;
    let operands = &mut b.operands_mut(sample)[form.mask_index()..];
    (operands[0], operands[1 + range.start]) = (mask.bits().into(), constant.into());
    Ok(())
}
