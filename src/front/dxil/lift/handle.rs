//! Descriptors, and the four ways to a handle: a range id, a binding, a global and the heap.

use super::super::llvm::{Marks, TypeDef, TypeId, ValueId};
use super::super::program::ShaderFlags;
use super::super::resource::{self, Properties, Shape, UNBOUND};
use super::{Lifted, Lifter};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::offset_index;
use crate::front::d3d::buffer::scaled;
use crate::ir::{self, Class, Declared, Descriptor, DescriptorId, Op, ResourceKind, Type, Value};

/// The most that a constant buffer can hold.
const MAX_CONSTANT_BYTES: u32 = 65536;
const MAX_HEAP_VIEWS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Descriptor(DescriptorId),
    /// Of a type that an annotation is yet to give.
    Heap {
        samplers: bool,
    },
}

/// A handle, or in a library the variable of a resource or what is loaded from it.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    source: Source,
    /// Counts from the first descriptor of the range.
    index: Option<Value>,
    non_uniform: bool,
    /// The IR's handle, if it has been made.
    value: Option<Value>,
}

impl Handle {
    /// The index of `other`, which must be into the same range.
    pub fn index_of(self, other: Self) -> Result<Option<Value>> {
        ensure!(self.source == other.source, "it chooses between handles of different resources");
        Ok(other.index)
    }

    /// One of several handles into the same range. Lanes may choose differently.
    pub fn chosen(self, index: Value) -> Self {
        Self { index: Some(index), non_uniform: true, value: None, ..self }
    }
}

/// A handle that an operation takes.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub value: Value,
    pub class: Class,
    pub shape: Shape,
    pub descriptor: DescriptorId,
}

impl Lifter<'_, '_> {
    /// Descriptor N is resource N of the program.
    pub(super) fn declare_resources(&mut self) {
        self.b.descriptors.reserve(self.program.resources.len());
        for resource in &self.program.resources {
            self.b.origin = resource.origin;
            let id = self.declare(resource.properties);
            let descriptor = &mut self.b[id];
            (descriptor.name, descriptor.members) =
                (resource.name.clone(), resource.members.clone());
            (descriptor.space, descriptor.register) = (resource.space, resource.register);
            descriptor.count = resource.count;
            if resource.register == UNBOUND {
                (descriptor.space, descriptor.register) = (UNBOUND, resource.id);
                let text = format!("resources without a register are numbered in space {UNBOUND}");
                self.b.assume(text);
            }
            if let Some(global) = resource.global {
                let source = Source::Descriptor(id);
                let handle = Handle { source, index: None, non_uniform: false, value: None };
                let value = self.source.globals[global as usize].value;
                self.values[value as usize] = (Lifted::Handle(handle), None);
            }
        }
    }

    fn declare(&mut self, properties: Properties) -> DescriptorId {
        let Properties { class, shape, mut declared } = properties;
        let mut image =
            |image| (ResourceKind::Image, self.b.types.intern(ir::TypeDef::Image(image)));
        let (kind, ty) = match shape {
            Shape::Image { dimension, component, wide } => image(
                dimension
                    .image(if wide { Type::U64 } else { component.stored }, class == Class::Uav),
            ),
            Shape::Feedback(dimension) => image(dimension.image(Type::U32, true)),
            Shape::Raw => (ResourceKind::RawBuffer, Type::BUFFER),
            Shape::Structured { stride } => {
                (ResourceKind::StructuredBuffer { stride }, Type::BUFFER)
            }
            Shape::Constants { .. } => (ResourceKind::ConstantBuffer, Type::BUFFER),
            Shape::Sampler => (ResourceKind::Sampler, Type::SAMPLER),
            Shape::AccelerationStructure => {
                (ResourceKind::AccelerationStructure, Type::ACCELERATION_STRUCTURE)
            }
        };
        let size = match shape {
            Shape::Constants { size } => size.min(MAX_CONSTANT_BYTES).next_multiple_of(16),
            _ => 0,
        };
        let any_format = self.program.flags.contains(ShaderFlags::UAV_LOAD_ADDITIONAL_FORMATS);
        declared.set(Declared::ANY_FORMAT, any_format && class == Class::Uav);
        self.descriptors.push(properties);
        self.b.descriptor(Descriptor { size, declared, ..Descriptor::new(class, kind, 0, ty) })
    }

    /// The heap as an array of one type.
    fn heap_view(&mut self, mut properties: Properties) -> Result<DescriptorId> {
        properties.declared |= Declared::HEAP;
        // What does not show in the descriptor must not make a second one.
        match &mut properties.shape {
            Shape::Constants { size } => *size = 0,
            Shape::Image { component, .. } => *component = component.widened(),
            _ => {}
        }
        let views = &self.descriptors[self.program.resources.len()..];
        if let Some(view) = views.iter().position(|view| *view == properties) {
            return Ok(DescriptorId::new(self.program.resources.len() + view));
        }
        let few = views.len() < MAX_HEAP_VIEWS;
        ensure!(few, "the heaps are seen as more than the limit of {MAX_HEAP_VIEWS} types");
        let id = self.declare(properties);
        self.b[id].count = None;
        Ok(id)
    }

    fn made(&mut self, id: DescriptorId, handle: Handle) -> Handle {
        let index = handle.index.or_else(|| self.b[id].is_array().then(|| self.b.u32(0)));
        let varies =
            handle.non_uniform && index.is_some_and(|it| self.b.constant_bits(it).is_none());
        let value = Some(self.b.handle(id, index, varies));
        Handle { source: Source::Descriptor(id), value, ..handle }
    }

    /// The handle of a range from an absolute register, which the arguments give from `first` on.
    fn in_range(&mut self, resource: usize, first: usize) -> Result<Lifted> {
        let id = DescriptorId::new(resource);
        let mut index = None;
        if self.b[id].is_array() {
            let (register, first) = (self.word(first)?, self.b[id].register);
            index = Some(self.relative(register, first));
        }
        let non_uniform = self.literal(first + 1)? != 0;
        let handle = Handle { source: Source::Descriptor(id), index, non_uniform, value: None };
        Ok(Lifted::Handle(self.made(id, handle)))
    }

    /// `register - first`. DXC has usually just added `first`.
    fn relative(&mut self, register: Value, first: u32) -> Value {
        let b = &mut self.b;
        if b[register].op == Op::IAdd && b.constant_bits(b.arg(register, 1)) == Some(first.into()) {
            return b.arg(register, 0);
        }
        offset_index(b, Some(register), first.wrapping_neg())
    }

    pub(super) fn create_handle(&mut self) -> Result<Lifted> {
        let (class, id) = (resource::class(self.literal(0)?.into())?, self.literal(1)?);
        let Some(resource) = resource::find(&self.program.resources, class, id) else {
            bail!("range {id} of its class is not declared")
        };
        self.in_range(resource, 2)
    }

    /// The members of an argument that is a constant struct.
    fn constant_members<const N: usize>(&self, index: usize) -> Result<[u32; N]> {
        let (id, mut members) = (self.argument(index)?, [0; N]);
        for (at, member) in members.iter_mut().enumerate() {
            let Some(bits) = self.source.member(id, at) else {
                bail!("argument {} is not a constant", index + 1)
            };
            *member = bits as u32;
        }
        Ok(members)
    }

    pub(super) fn create_handle_from_binding(&mut self) -> Result<Lifted> {
        let [register, _last, space, class] = self.constant_members(0)?;
        let place = (resource::class(class.into())?, space, register);
        if self.bindings.is_empty() {
            let places = self
                .program
                .resources
                .iter()
                .map(|it| (it.properties.class, it.space, it.register));
            self.bindings.extend(places.zip(0..));
            self.bindings.sort_unstable();
        }
        let Ok(found) = self.bindings.binary_search_by_key(&place, |binding| binding.0) else {
            bail!("no range of its class starts at register {register} of space {space}")
        };
        self.in_range(self.bindings[found].1, 1)
    }

    pub(super) fn create_handle_from_heap(&mut self) -> Result<Lifted> {
        let (index, samplers) = (Some(self.word(0)?), self.literal(1)? != 0);
        let non_uniform = self.literal(2)? != 0;
        Ok(Lifted::Handle(Handle {
            source: Source::Heap { samplers },
            index,
            non_uniform,
            value: None,
        }))
    }

    fn handle_argument(&mut self, index: usize) -> Result<Handle> {
        match self.lifted(self.argument(index)?)? {
            Lifted::Handle(handle) => Ok(handle),
            _ => bail!("argument {} is not the handle of a declared resource", index + 1),
        }
    }

    pub(super) fn create_handle_for_library(&mut self) -> Result<Lifted> {
        let handle = self.handle_argument(0)?;
        Ok(Lifted::Handle(match handle.source {
            Source::Descriptor(id) => self.made(id, handle),
            Source::Heap { .. } => handle,
        }))
    }

    /// A declared resource has its type already.
    pub(super) fn annotate_handle(&mut self) -> Result<Lifted> {
        let handle = self.handle_argument(0)?;
        let Source::Heap { samplers } = handle.source else { return Ok(Lifted::Handle(handle)) };
        let properties = Properties::decode(self.constant_members(1)?)?;
        ensure!(
            samplers == (properties.class == Class::Sampler),
            "its type belongs in the other heap"
        );
        let id = self.heap_view(properties)?;
        Ok(Lifted::Handle(self.made(id, handle)))
    }

    /// An element of a library's array of resources, whose type is `ty`.
    pub(super) fn resource_element(
        &mut self,
        mut handle: Handle,
        mut ty: TypeId,
        indexes: &[ValueId],
    ) -> Result<Lifted> {
        let types = &self.source.types;
        let resources = |mut ty| {
            let mut count = 1u32;
            while let TypeDef::Array { element, length } = types[ty] {
                (ty, count) = (element, count.wrapping_mul(length));
            }
            count
        };
        for &index in indexes {
            if self.source.number(index) != Some(0) {
                let index = self.index(index)?;
                let step = scaled(&mut self.b, index, resources(ty));
                handle.index =
                    Some(handle.index.map_or(step, |it| self.b.apply(Op::IAdd, [it, step])));
            }
            ty = types.part(ty, 0).unwrap_or(ty);
        }
        handle.non_uniform |=
            self.instruction.is_some_and(|it| it.marks.contains(Marks::NON_UNIFORM));
        Ok(Lifted::Handle(Handle { value: None, ..handle }))
    }

    /// The handle that an argument is.
    pub(super) fn resource(&mut self, index: usize) -> Result<Bound> {
        let handle = self.handle_argument(index)?;
        let Source::Descriptor(id) = handle.source else {
            bail!("a handle into the heap is used without an annotation")
        };
        Ok(self.bound(id, handle))
    }

    fn bound(&mut self, id: DescriptorId, handle: Handle) -> Bound {
        let value = handle.value.or_else(|| self.made(id, handle).value).expect("it has been made");
        let Properties { class, shape, .. } = self.descriptors[id.index()];
        Bound { value, class, shape, descriptor: id }
    }

    /// As [`resource`](Self::resource), for a 64-bit atomic. An annotation does not say that an
    /// image in the heap has such texels, so it gets a view of its own here.
    pub(super) fn wide_resource(&mut self, index: usize) -> Result<Bound> {
        let handle = self.handle_argument(index)?;
        if let Source::Descriptor(id) = handle.source
            && let mut properties = self.descriptors[id.index()]
            && properties.declared.contains(Declared::HEAP)
            && let Shape::Image { wide, .. } = &mut properties.shape
        {
            *wide = true;
            let id = self.heap_view(properties)?;
            return Ok(self.bound(id, Handle { value: None, ..handle }));
        }
        self.resource(index)
    }
}
