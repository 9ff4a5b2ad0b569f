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

/// Where a handle comes from. Its texture and its sampler may be loaded apart, masked and joined.
fn loads(module: &Module, handle: Value) -> (Value, Option<Value>) {
    let part = |value| {
        let value = without_casts(module, value);
        let masked = operands_of(module, value, Op::BitwiseAnd)
            .filter(|&[_, mask]| module.constant_bits(mask).is_some());
        masked.map_or(value, |[word, _]| without_casts(module, word))
    };
    match operands_of(module, without_casts(module, handle), Op::BitwiseOr) {
        Some([texture, sampler]) => (part(texture), Some(part(sampler))),
        None => (part(handle), None),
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
        let (load, sampler) = loads(b, word);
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
            None if slot.index.is_some() => {
                bail!("an indexed handle is supported only in the driver's own table")
            }
            None => {
                let Descriptor { space, register, .. } = b[slot.buffer];
                (FIRST_UNIFORM_SPACE + 32 * space + register, slot.offset / 4, 1, None)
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
    if !matches!(inst.op.info().typing, Typing::Int | Typing::Shift) {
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
    let parts =
        parts.iter().map(|&part| offset_part(b, part).map(|bits| b.constant(Type::I32, bits)));
    let Some(parts) = parts.collect::<Option<SmallVec<[Value; 3]>>>() else {
        ensure!(
            form.action == ImageAction::Gather,
            "an offset that is not constant is supported only in a gather"
        );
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
