//! Declares the variable behind each view of a descriptor, with its type and decorations.

use compact_str::format_compact;
use rspirv::spirv::{Capability, Decoration, Dim, StorageClass};
use smallvec::SmallVec;

use super::Handle;
use crate::ir::{
    Builder, Class, DescriptorId, ImageType, Module, Op, Text, Type, TypeDef, Value, View, ViewPart,
};
use crate::profile::Binding;
use crate::scan::{Combination, Scan, VulkanType};
use crate::spare::{self, SpareVec};

spare::items!(Declarations);

/// The most that Direct3D lets a shader see of a constant buffer.
const CONSTANT_BUFFER_BYTES: u32 = 65536;

#[derive(Default)]
struct Declarations {
    /// Each variable by its part, and by its element type or for an image its own type.
    views: SmallVec<[(ViewPart, Type, Value); 1]>,
    /// A constant buffer that may be read past its declared size, which games rely on.
    overruns: bool,
}

pub(super) struct Variables<'s> {
    scan: &'s Scan,
    declared: SpareVec<Declarations>,
}

/// Whether a load from a constant buffer is known to stay within `size` bytes.
fn stays_within(module: &Module, load: Value, size: u32) -> bool {
    let Some(mut pointer) = module.args(load).next() else { return true };
    while module[pointer].op == Op::AccessChain {
        pointer = module.arg(pointer, 0);
    }
    let index = (module[pointer].op == Op::BufferElement)
        .then(|| module.constant_bits(module.arg(pointer, 1)));
    let element = module.pointer_type(pointer).map(|(_, element)| stride(element));
    index.flatten().zip(element).is_some_and(|(index, bytes)| index < u64::from(size / bytes))
}

fn stride(element: Type) -> u32 {
    (element.bits() / 8).max(1) * element.components() as u32
}

fn bind(b: &mut Builder, variable: Value, binding: Option<Binding>) {
    if let Some(Binding { set, binding }) = binding {
        b.decorate(variable, Decoration::DescriptorSet, &[set]);
        b.decorate(variable, Decoration::Binding, &[binding]);
    }
}

fn name(module: &Module, id: DescriptorId) -> Text {
    let descriptor = &module[id];
    if descriptor.name.is_empty() { descriptor.slot_text() } else { descriptor.name.clone() }
}

impl<'s> Variables<'s> {
    /// Also binds the variables that the lifter declared itself.
    pub fn new(b: &mut Builder, scan: &'s Scan) -> Self {
        let mut declared: SpareVec<_> =
            b.descriptor_ids().map(|_| Declarations::default()).collect();
        for found in &scan.uses {
            let descriptor = &b[found.descriptor];
            if descriptor.class == Class::Cbv && !stays_within(b, found.value, descriptor.size) {
                declared[found.descriptor.index()].overruns = true;
            }
        }
        for index in 0..b.views.len() {
            let View { variable, descriptor, part } = b.views[index];
            b.origin = b[descriptor].origin;
            bind(b, variable, scan.layout(descriptor).binding);
            declared[descriptor.index()].views.push((part, Type::VOID, variable));
        }
        Self { scan, declared }
    }

    /// The variable of an image, a sampler or a buffer of words.
    pub fn whole(&mut self, b: &mut Builder, id: DescriptorId) -> Value {
        self.get(b, id, ViewPart::Whole, Type::U32)
    }

    /// The variable of a descriptor or its counter. `element` matters to a buffer alone.
    #[inline]
    pub fn get(
        &mut self,
        b: &mut Builder,
        id: DescriptorId,
        part: ViewPart,
        element: Type,
    ) -> Value {
        self.find(id, part, element).unwrap_or_else(|| self.add(b, id, part, element))
    }

    #[inline(never)]
    fn add(&mut self, b: &mut Builder, id: DescriptorId, part: ViewPart, element: Type) -> Value {
        let layout = self.scan.layout(id);
        let (class, ty) = match layout.vulkan_type {
            VulkanType::StorageBuffer => {
                (StorageClass::StorageBuffer, block_type(b, id, element, None))
            }
            VulkanType::UniformBuffer => {
                let declared = Some(b[id].size)
                    .filter(|&size| size >= stride(element) && !self.declared[id.index()].overruns);
                let length = declared.unwrap_or(CONSTANT_BUFFER_BYTES) / stride(element);
                (StorageClass::Uniform, block_type(b, id, element, Some(length)))
            }
            _ => (StorageClass::UniformConstant, self.handle_type(b, id)),
        };
        let (name, binding) = match part {
            ViewPart::Counter => {
                (format_compact!("{}_counter", name(b, id)), layout.counter_binding)
            }
            _ => (name(b, id), layout.binding),
        };
        let variable = declare(b, (id, part), class, ty, name, binding);
        self.declared[id.index()].views.push((part, element, variable));
        variable
    }

    pub fn combined(&mut self, b: &mut Builder, combination: &Combination) -> Value {
        let Combination { image: id, sampler, comparison, binding } = *combination;
        let image = b.types.as_image(b[id].ty).expect("only images are combined");
        let image = b.types.intern(TypeDef::Image(ImageType { depth: comparison.into(), ..image }));
        let (part, ty) =
            (ViewPart::CombinedWith(sampler), b.types.intern(TypeDef::SampledImage(image)));
        self.find(id, part, ty).unwrap_or_else(|| {
            let sampler = sampler.map_or(Text::const_new("dummy"), |sampler| name(b, sampler));
            let name = format_compact!("{}_{sampler}", name(b, id));
            let variable =
                declare(b, (id, part), StorageClass::UniformConstant, ty, name, Some(binding));
            self.declared[id.index()].views.push((part, ty, variable));
            variable
        })
    }

    fn find(&self, id: DescriptorId, part: ViewPart, ty: Type) -> Option<Value> {
        let mut views = self.declared[id.index()].views.iter();
        views.find(|view| (view.0, view.1) == (part, ty)).map(|view| view.2)
    }

    fn handle_type(&self, b: &mut Builder, id: DescriptorId) -> Type {
        let (ty, layout) = (b[id].ty, self.scan.layout(id));
        let image = match b.types[ty] {
            TypeDef::Image(image) if image.format != layout.format && image.is_storage() => image,
            TypeDef::Buffer => {
                let sampled = if b[id].class == Class::Uav { 2 } else { 1 };
                ImageType { sampled, ..ImageType::new(Type::U32, Dim::DimBuffer) }
            }
            _ => return ty,
        };
        b.types.intern(TypeDef::Image(ImageType { format: layout.format, ..image }))
    }

    /// Requires what it takes to index an array of descriptors with `index`.
    pub fn note_indexing(&self, b: &mut Builder, handle: Handle, index: Value) {
        if b.constant_bits(index).is_none() {
            let vulkan_type = self.scan.layout(handle.descriptor).vulkan_type;
            let count = if handle.flags.is_empty() { 1 } else { 2 };
            vulkan_type
                .indexing_capabilities()
                .iter()
                .take(count)
                .for_each(|&capability| b.require(capability));
        }
    }

    /// Decorates the variables, and declares those whose accesses were all simplified away, so that
    /// every binding in the table is in the module.
    pub fn finish(&mut self, b: &mut Builder) {
        for &id in &self.scan.order {
            self.declare_missing(b, id);
            b.origin = b[id].origin;
            let views = &self.declared[id.index()].views;
            let own =
                || views.iter().filter(|view| view.0 == ViewPart::Whole && view.1 != Type::VOID);
            let aliased =
                (b[id].class == Class::Uav && own().count() > 1).then_some(Decoration::Aliased);
            for &(_, _, variable) in own() {
                let decorations = self.scan.layout(id).decorations().chain(aliased);
                decorations.for_each(|decoration| b.decorate(variable, decoration, &[]));
            }
        }
        for combination in &self.scan.combinations {
            let known = b.views.len();
            let variable = self.combined(b, combination);
            if b.views.len() > known {
                b.kept.push(variable.into());
            }
        }
    }

    fn declare_missing(&mut self, b: &mut Builder, id: DescriptorId) {
        let layout = self.scan.layout(id);
        for (part, binding) in
            [(ViewPart::Whole, layout.binding), (ViewPart::Counter, layout.counter_binding)]
        {
            let declared = self.declared[id.index()].views.iter().any(|view| view.0 == part);
            if binding.is_some() && !declared && self.scan.combinations_of(id).is_empty() {
                let element =
                    if b[id].class == Class::Cbv { Type::F32.vector(4) } else { Type::U32 };
                let variable = self.get(b, id, part, element);
                b.kept.push(variable.into());
            }
        }
    }
}

/// A block of one array. No two variables share one: NVIDIA's driver takes a variable's `NonWritable`
/// for its type's, and then reads stale values from the other buffers of that type.
fn block_type(b: &mut Builder, id: DescriptorId, element: Type, length: Option<u32>) -> Type {
    let length = length.map(|length| b.u32(length));
    let array = b.types.intern(TypeDef::Array { element, length, stride: stride(element) });
    let block = b.types.distinct(TypeDef::Struct(vec![array]));
    let declaration = b[id].origin;
    let origin = std::mem::replace(&mut b.origin, declaration);
    b.decorate(block, Decoration::Block, &[]);
    b.decorate_member(block, 0, Decoration::Offset, &[0]);
    b.origin = origin;
    block
}

/// Declares the variable of a view, which holds one `ty` for each descriptor.
fn declare(
    b: &mut Builder,
    (descriptor, part): (DescriptorId, ViewPart),
    class: StorageClass,
    mut ty: Type,
    name: Text,
    binding: Option<Binding>,
) -> Value {
    let (mut count, declaration) = (b[descriptor].count, b[descriptor].origin);
    if let ViewPart::CombinedWith(Some(sampler)) = part {
        count = b[descriptor].pairing(&b[sampler]).and_then(|pairing| pairing.count);
    }
    match count {
        Some(1) => {}
        Some(count) => ty = b.array_type(ty, count),
        None => {
            b.require(Capability::RuntimeDescriptorArray);
            ty = b.types.intern(TypeDef::Array { element: ty, length: None, stride: 0 });
        }
    }
    let origin = std::mem::replace(&mut b.origin, declaration);
    let variable = b.variable(class, ty, None);
    b.name(variable, name);
    bind(b, variable, binding);
    b.views.push(View { variable, descriptor, part });
    b.origin = origin;
    variable
}
