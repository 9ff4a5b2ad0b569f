//! Turns descriptor handles into variables, as the scan and the profile decide.
//!
//! Needs SSA form and the scan. Ensures that no `Handle` or buffer operation is left. Each user
//! loads its own image and sampler, so no handle outlives a block and none can need a phi.

mod texel;
mod variables;

use variables::Variables;

use crate::error::{Result, bail, ensure};
use crate::ir::{
    Block, Builder, DescriptorId, Flags, ImageForm, Module, Op, Operand, Reason, Type, TypeDef,
    Value, ViewPart,
};
use crate::scan::{Combination, Scan, VulkanType, may_reach_descriptor};

/// What a `Handle` says.
#[derive(Clone, Copy)]
struct Handle {
    descriptor: DescriptorId,
    index: Option<Value>,
    /// `NON_UNIFORM` or nothing.
    flags: Flags,
}

struct Lowering<'a> {
    b: Builder<'a>,
    scan: &'a Scan,
    variables: Variables<'a>,
    /// Instructions that leave their block at once, and are marked as removed at the end.
    lowered: Vec<Value>,
}

#[inline(never)]
pub fn run(module: &mut Module, scan: &Scan) -> Result<()> {
    if module.descriptors.is_empty() || module.header.is_some() {
        return Ok(());
    }
    let mut b = Builder::new(module);
    let variables = Variables::new(&mut b, scan);
    let lowered = b.new_list();
    let mut lowering = Lowering { b, scan, variables, lowered };
    for function in lowering.b.function_ids() {
        for index in 0..lowering.b[function].blocks.len() {
            lowering.block(lowering.b[function].blocks[index])?;
        }
    }
    let Lowering { b, variables, lowered, .. } = &mut lowering;
    lowered.iter().for_each(|&value| b.remove(value, None, Reason::Lowered));
    b.keep_list(std::mem::take(lowered));
    variables.finish(b);
    Ok(())
}

/// Whether [`Lowering::lower`] may have anything to do.
#[inline(always)]
fn may_change(module: &Module, value: Value) -> bool {
    let inst = &module[value];
    match inst.op {
        op if !may_reach_descriptor(op) => false,
        // A pointer into a storage buffer is an access chain by the time that it is used.
        Op::Load | Op::Store => inst.first_arg().is_none_or(|pointer| {
            matches!(module[pointer].op, Op::BufferElement | Op::BufferCounter)
        }),
        op => op < Op::Phi,
    }
}

#[inline(always)]
fn first_to_change(module: &Module, values: &[Value]) -> Option<usize> {
    values.iter().position(|&value| may_change(module, value))
}

impl Lowering<'_> {
    fn block(&mut self, block: Block) -> Result<()> {
        let Some(first) = first_to_change(&self.b, &self.b[block].insts) else { return Ok(()) };
        self.b.block = block;
        let mut values = self.b.new_list();
        values.extend_from_slice(&self.b[block].insts[first..]);
        self.b[block].insts.truncate(first);
        let mut rest = &values[..];
        while let [value, ref after @ ..] = *rest {
            let origin = self.b[value].origin;
            self.b.origin = origin;
            let stays = self.lower(value).map_err(|error| error.in_row(origin))?;
            if !stays {
                self.lowered.push(value);
            }
            let end = 1 + first_to_change(&self.b, after).unwrap_or(after.len());
            self.b[block].insts.extend_from_slice(&rest[usize::from(!stays)..end]);
            rest = &rest[end..];
        }
        self.b.keep_list(values);
        Ok(())
    }

    /// Returns whether the instruction stays. What must go ahead of it is appended to its block.
    #[inline(always)]
    fn lower(&mut self, value: Value) -> Result<bool> {
        let op = self.b[value].op;
        Ok(match op {
            Op::Handle => false,
            Op::BufferElement | Op::BufferCounter | Op::BufferSize => self.buffer(value)?,
            Op::SampledImage if !self.scan.combinations.is_empty() => {
                !self.is_combined(self.b.arg(value, 0))
            }
            Op::AccessChain => {
                let base = self.b[self.b.arg(value, 0)];
                ensure!(
                    base.op != Op::BufferElement,
                    "a part of a texel buffer's element has no address"
                );
                self.b[value].flags |= base.flags & Flags::NON_UNIFORM;
                true
            }
            _ if matches!(op, Op::Load | Op::Store) || op.is_atomic() => {
                if matches!(self.b[self.b.arg(value, 0)].op, Op::BufferElement | Op::BufferCounter)
                {
                    self.texel_access(value)?;
                }
                true
            }
            Op::TraceRayKHR | Op::RayQueryInitializeKHR | Op::Opaque => self.image_user(value)?,
            _ if (Op::SampledImage..=Op::ImageQueryLod).contains(&op) => self.image_user(value)?,
            _ => true,
        })
    }

    #[inline(always)]
    fn handle(&self, value: Value) -> Result<Handle> {
        let inst = &self.b[value];
        ensure!(inst.op == Op::Handle, "the descriptor that is accessed here cannot be determined");
        let descriptor = DescriptorId(self.b.literal(value, 0));
        Ok(Handle {
            descriptor,
            index: self.b.operands(value).get(1).and_then(|index| index.value()),
            flags: inst.flags & Flags::NON_UNIFORM,
        })
    }

    /// Whether a handle is of a separate image that the profile combines with its samplers.
    fn is_combined(&self, value: Value) -> bool {
        self.b[value].op == Op::Handle
            && !self.scan.combinations_of(DescriptorId(self.b.literal(value, 0))).is_empty()
    }

    /// The index of a descriptor in its variable, if that is an array.
    #[inline]
    fn index(&mut self, handle: Handle) -> Option<Value> {
        self.b[handle.descriptor].is_array().then(|| {
            let index = handle.index.unwrap_or_else(|| self.b.u32(0));
            self.variables.note_indexing(&mut self.b, handle, index);
            index
        })
    }

    /// A pointer to one descriptor of a variable.
    fn pointer(&mut self, handle: Handle, variable: Value) -> Value {
        let Some(index) = self.index(handle) else { return variable };
        let pointer = self.b.chain(variable, &[index]);
        self.b[pointer].flags |= handle.flags;
        pointer
    }

    fn load(&mut self, handle: Handle, variable: Value) -> Value {
        let pointer = self.pointer(handle, variable);
        let loaded = self.b.load(pointer);
        self.b[loaded].flags |= handle.flags;
        loaded
    }

    /// Returns whether the instruction stays: a pointer into a texel buffer does not.
    #[inline(never)]
    fn buffer(&mut self, value: Value) -> Result<bool> {
        let (op, handle) = (self.b[value].op, self.handle(self.b.arg(value, 0))?);
        ensure!(
            self.b[handle.descriptor].ty == Type::BUFFER,
            "{} is not a buffer",
            self.b[handle.descriptor].slot()
        );
        let vulkan_type = self.scan.layout(handle.descriptor).vulkan_type;
        if !matches!(vulkan_type, VulkanType::StorageBuffer | VulkanType::UniformBuffer) {
            if op == Op::BufferSize {
                self.texel_buffer_size(value, handle)?;
            }
            return Ok(op == Op::BufferSize);
        }
        let element = self.b.pointer_type(value).map_or(Type::U32, |(_, element)| element);
        let part = if op == Op::BufferCounter { ViewPart::Counter } else { ViewPart::Whole };
        let variable = self.variables.get(&mut self.b, handle.descriptor, part, element);
        if op == Op::BufferSize {
            ensure!(
                vulkan_type == VulkanType::StorageBuffer,
                "a constant buffer's size cannot be asked for"
            );
            let block = self.pointer(handle, variable);
            let words =
                self.b.inst(Op::ArrayLength, Type::U32, &[block.into(), Operand::Literal(0)]);
            self.words_to_bytes(value, words);
            return Ok(true);
        }
        let (index, zero) = (self.index(handle), Operand::Value(self.b.u32(0)));
        let (variable, element) =
            (variable.into(), *self.b.operands(value).get(1).unwrap_or(&zero));
        match index {
            Some(index) => {
                self.b.rewrite(value, Op::AccessChain, &[variable, index.into(), zero, element])
            }
            None => self.b.rewrite(value, Op::AccessChain, &[variable, zero, element]),
        }
        self.b[value].flags |= handle.flags;
        Ok(true)
    }

    fn words_to_bytes(&mut self, value: Value, words: Value) {
        let four = self.b.u32(4);
        self.b.rewrite(value, Op::IMul, &[words.into(), four.into()]);
    }

    /// Gives an instruction loaded images and samplers in place of handles. It always stays.
    #[inline(never)]
    fn image_user(&mut self, value: Value) -> Result<bool> {
        let op = self.b[value].op;
        for at in 0..self.b.operands(value).len() {
            let Operand::Value(arg) = self.b.operands(value)[at] else { continue };
            let lowered = match self.b[arg].op {
                Op::Handle if op == Op::ImageTexelPointer => {
                    let handle = self.handle(arg)?;
                    let variable = self.variables.whole(&mut self.b, handle.descriptor);
                    self.pointer(handle, variable)
                }
                Op::Handle => self.load_handle(self.handle(arg)?)?,
                Op::SampledImage if self.is_combined(self.b.arg(arg, 0)) => {
                    self.load_combination(arg, ImageForm::of(op).is_some_and(|form| form.dref))?
                }
                _ => continue,
            };
            self.b.operands_mut(value)[at] = lowered.into();
            if matches!(op, Op::SampledImage | Op::Image | Op::ImageTexelPointer) {
                let flags = self.b[lowered].flags & Flags::NON_UNIFORM;
                self.b[value].flags |= flags;
            }
        }
        Ok(true)
    }

    fn load_handle(&mut self, handle: Handle) -> Result<Value> {
        let Some(combination) = self.scan.combinations_of(handle.descriptor).first() else {
            let variable = self.variables.whole(&mut self.b, handle.descriptor);
            return Ok(self.load(handle, variable));
        };
        let sampled = self.load_pair(combination, handle, None)?;
        let TypeDef::SampledImage(ty) = self.b.types[self.b.ty(sampled)] else {
            return Ok(sampled);
        };
        let image = self.b.op(Op::Image, ty, [sampled]);
        self.b[image].flags |= handle.flags;
        Ok(image)
    }

    /// Loads the element of a combination that pairs `image` with a sampler, or with the first.
    fn load_pair(
        &mut self,
        combination: &Combination,
        image: Handle,
        sampler: Option<Handle>,
    ) -> Result<Value> {
        let variable = self.variables.combined(&mut self.b, combination);
        let b = &mut self.b;
        let Some(samplers) = combination.sampler.filter(|&id| b[id].is_array()) else {
            return Ok(self.load(image, variable));
        };
        let Some(pairing) = b[image.descriptor].pairing(&b[samplers]) else {
            let (images, samplers) = (b[image.descriptor].slot(), b[samplers].slot());
            bail!("the arrays {images} and {samplers} make too many pairs to be combined");
        };
        let indexes = [image.index, sampler.and_then(|sampler| sampler.index)];
        let mut index = None;
        for (term, stride) in indexes.into_iter().zip(pairing.strides) {
            let Some(mut term) = term else { continue };
            if stride != 1 {
                let stride = b.u32(stride);
                term = b.apply(Op::IMul, [term, stride]);
            }
            index = Some(index.map_or(term, |index| b.apply(Op::IAdd, [index, term])));
        }
        let index = index.unwrap_or_else(|| b.u32(0));
        let flags = image.flags | sampler.map_or(Flags::empty(), |sampler| sampler.flags);
        self.variables.note_indexing(b, Handle { flags, ..image }, index);
        let pointer = b.chain(variable, &[index]);
        let loaded = b.load(pointer);
        [pointer, loaded].into_iter().for_each(|value| b[value].flags |= flags);
        Ok(loaded)
    }

    fn load_combination(&mut self, sampled_image: Value, comparison: bool) -> Result<Value> {
        let image = self.handle(self.b.arg(sampled_image, 0))?;
        let sampler = self.handle(self.b.arg(sampled_image, 1))?;
        let slot = || self.b[sampler.descriptor].slot();
        let wanted = (image.descriptor, Some(sampler.descriptor), comparison);
        let found = self
            .scan
            .combinations
            .binary_search_by_key(&wanted, |known| (known.image, known.sampler, known.comparison));
        let Ok(found) = found else { bail!("{} is not a sampler", slot()) };
        self.load_pair(&self.scan.combinations[found], image, Some(sampler))
    }
}
