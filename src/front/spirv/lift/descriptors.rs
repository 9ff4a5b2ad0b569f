//! The descriptor that each resource variable stands for.

use rspirv::spirv::{Decoration, StorageClass};
use rustc_hash::FxHashMap;

use super::Lifter;
use crate::error::Result;
use crate::ir::{
    BufferMember, Class, Declared, Descriptor, DescriptorId, Lookup, Module, Naming, Op,
    ResourceKind, Type, TypeDef, Value, View, ViewPart,
};

impl Lifter<'_, '_> {
    /// Buffer variables on one binding share a descriptor, and so do images of one type.
    pub(super) fn descriptors(&mut self) -> Result<()> {
        let lookup = Lookup::new(&self.b);
        let mut aliases = FxHashMap::<_, DescriptorId>::default();
        for index in 0..self.b.variables.len() {
            let variable = self.b.variables[index];
            let resource = Resource { module: &self.b, lookup: &lookup, variable };
            let Some(descriptor) = resource.descriptor() else { continue };
            let bound = resource.decoration(Decoration::Binding).is_some();
            self.b.origin = self.b[variable].origin;
            self.expand(self.shape(descriptor.ty).parts as usize)
                .map_err(|fault| self.blame(self.b.origin, &fault))?;
            let identity = match descriptor.kind {
                ResourceKind::ConstantBuffer => Type::VOID,
                ResourceKind::RawBuffer | ResourceKind::StructuredBuffer { .. } => Type::BUFFER,
                _ => descriptor.ty,
            };
            let key = (descriptor.space, descriptor.register, descriptor.count, identity);
            let descriptor = match aliases.get(&key).filter(|_| bound) {
                Some(&id) => {
                    alias(&mut self.b[id], &descriptor);
                    id
                }
                None => self.b.descriptor(descriptor),
            };
            if bound {
                aliases.insert(key, descriptor);
            }
            self.b.views.push(View { variable, descriptor, part: ViewPart::Whole });
        }
        Ok(())
    }
}

fn alias(first: &mut Descriptor, other: &Descriptor) {
    first.class = first.class.max(other.class);
    first.size = first.size.max(other.size);
    first.declared |= other.declared;
    if first.kind != other.kind {
        first.kind = ResourceKind::RawBuffer;
    }
}

struct Resource<'m> {
    module: &'m Module,
    lookup: &'m Lookup,
    variable: Value,
}

impl Resource<'_> {
    fn decoration(&self, decoration: Decoration) -> Option<u32> {
        self.lookup.decoration(self.module, self.variable, None, decoration)
    }

    fn member_decoration(&self, ty: Type, member: usize, decoration: Decoration) -> Option<u32> {
        self.lookup.decoration(self.module, ty, Some(member as u32), decoration)
    }

    fn members(&self, ty: Type) -> &[Type] {
        match &self.module.types[ty] {
            TypeDef::Struct(members) => members,
            _ => &[],
        }
    }

    /// Whether the variable has a decoration, or else every member of its block.
    fn is_wholly(&self, block: Type, decoration: Decoration) -> bool {
        let count = self.members(block).len();
        self.decoration(decoration).is_some()
            || count > 0
                && (0..count).all(|at| self.member_decoration(block, at, decoration).is_some())
    }

    fn descriptor(&self) -> Option<Descriptor> {
        let (module, lookup) = (self.module, self.lookup);
        let (storage, mut ty) = module.pointer_type(self.variable)?;
        let mut count = Some(1u32);
        while let TypeDef::Array { element, length, .. } = module.types[ty] {
            count =
                count.zip(self.length(length)).map(|(outer, inner)| outer.saturating_mul(inner));
            ty = element;
        }
        let (class, kind) = self.classify(storage, ty)?;
        let register = self.decoration(Decoration::Binding).unwrap_or(0);
        let names = [lookup.name(module, self.variable, None), lookup.name(module, ty, None)];
        let name = names.into_iter().flatten().find(|name| !name.is_empty());
        let mut descriptor = Descriptor {
            name: name.unwrap_or_default().into(),
            naming: Naming::Vulkan,
            space: self.decoration(Decoration::DescriptorSet).unwrap_or(0),
            count,
            declared: Declared::VARIABLE,
            ..Descriptor::new(class, kind, register, ty)
        };
        descriptor.declared.set(Declared::COHERENT, self.is_wholly(ty, Decoration::Coherent));
        if kind == ResourceKind::ConstantBuffer {
            let members = (0..self.members(ty).len()).map(|index| self.member(ty, index));
            descriptor.members = members.collect();
            let ends = descriptor.members.iter().map(|at| at.offset.saturating_add(at.size));
            descriptor.size = ends.max().unwrap_or(0);
        }
        Some(descriptor)
    }

    fn classify(&self, storage: StorageClass, ty: Type) -> Option<(Class, ResourceKind)> {
        let old_style = || self.lookup.decoration(self.module, ty, None, Decoration::BufferBlock);
        Some(match (storage, &self.module.types[ty]) {
            (StorageClass::Uniform, _) if old_style().is_none() => {
                (Class::Cbv, ResourceKind::ConstantBuffer)
            }
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => {
                let writable = !self.is_wholly(ty, Decoration::NonWritable);
                (if writable { Class::Uav } else { Class::Srv }, self.buffer_kind(ty))
            }
            (StorageClass::UniformConstant, def) => match def {
                TypeDef::Sampler => (Class::Sampler, ResourceKind::Sampler),
                TypeDef::SampledImage(_) => (Class::Combined, ResourceKind::Image),
                TypeDef::AccelerationStructure => (Class::Srv, ResourceKind::AccelerationStructure),
                TypeDef::Image(image) => {
                    let attachment = image.dim == rspirv::spirv::Dim::DimSubpassData;
                    let writable = image.is_storage() && !attachment;
                    (if writable { Class::Uav } else { Class::Srv }, ResourceKind::Image)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Structured if the block is nothing but a run-time array of anything other than words.
    fn buffer_kind(&self, block: Type) -> ResourceKind {
        match *self.members(block) {
            [only]
                if let TypeDef::Array { element, length: None, stride } =
                    self.module.types[only]
                    && element != Type::U32 =>
            {
                ResourceKind::StructuredBuffer { stride }
            }
            _ => ResourceKind::RawBuffer,
        }
    }

    /// A specialisation constant counts with its default; a computed length is not known.
    fn length(&self, length: Option<Value>) -> Option<u32> {
        let known = |&length: &Value| self.module[length].op != Op::SpecConstantOp;
        length.filter(known).map(|length| self.module.literal(length, 0))
    }

    fn member(&self, block: Type, index: usize) -> BufferMember {
        let name = self.lookup.name(self.module, block, Some(index as u32)).unwrap_or_default();
        let offset = self.member_decoration(block, index, Decoration::Offset).unwrap_or(0);
        BufferMember { name: name.into(), offset, size: self.member_size(block, index) }
    }

    fn member_size(&self, block: Type, index: usize) -> u32 {
        let decoration = |decoration| self.member_decoration(block, index, decoration);
        let ty = self.members(block)[index];
        match self.module.types[ty] {
            TypeDef::Array { length, stride, .. } => {
                self.length(length).unwrap_or(0).saturating_mul(stride)
            }
            TypeDef::Matrix { column, columns } => {
                let rows = decoration(Decoration::RowMajor).map(|_| column.components() as u32);
                let stride = decoration(Decoration::MatrixStride).unwrap_or(0);
                rows.unwrap_or(columns).saturating_mul(stride)
            }
            TypeDef::Struct(ref members) => {
                let members = (0..members.len()).map(|index| self.member(ty, index));
                members.map(|at| at.offset.saturating_add(at.size)).max().unwrap_or(0)
            }
            TypeDef::Pointer(..) => 8,
            _ => ty.bits() / 8 * ty.components() as u32,
        }
    }
}
