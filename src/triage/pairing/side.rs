//! One of the two modules: which descriptors its code uses, and what each can stand for.

use rspirv::spirv::{Dim, StorageClass};
use rustc_hash::FxHashMap;

use super::binder::Target;
use crate::exec::Program;
use crate::ir::{
    Class, Descriptor, DescriptorId, Lookup, Module, Naming, Op, Operand, ResourceKind, Stage,
    TypeDef, Value,
};
use crate::profile::Profile;
use crate::scan::{Access, Scan};

/// What a descriptor holds, as far as every translator keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Constants,
    /// A raw or structured buffer, or a counter. A storage buffer's type does not tell an SRV from
    /// a UAV that is only read.
    Words,
    Texels {
        writable: bool,
        float: bool,
    },
    Image {
        writable: bool,
        float: bool,
        dim: Dim,
        arrayed: bool,
        multisampled: bool,
    },
    Sampler,
    AccelerationStructure,
}

impl Form {
    /// What a raw buffer or a counter is to a translator that has no storage buffers.
    pub fn words_as_texels(class: Class) -> Self {
        Self::Texels { writable: class == Class::Uav, float: false }
    }

    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Constants | Self::Words | Self::Texels { .. })
    }

    /// Whether both are buffers, both images, and so on.
    pub fn resembles(self, other: Self) -> bool {
        self.is_buffer() && other.is_buffer()
            || std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

pub struct Side<'a> {
    pub module: &'a Module,
    pub lookup: Lookup,
    pub stage: Stage,
    pub scan: Option<Scan>,
    /// The push constant block, if code uses it.
    pub push: Option<Value>,
    used: Vec<bool>,
    /// The first name of each type: dxil-spirv may give a block a second.
    type_names: FxHashMap<Operand, &'a str>,
    /// The instructions that take each variable or access chain.
    users: FxHashMap<Value, Vec<Value>>,
}

impl<'a> Side<'a> {
    pub fn new(module: &'a Module, program: &Program, profile: &Profile) -> Self {
        let mut used = vec![false; module.descriptors.len()];
        let mut users = FxHashMap::<_, Vec<_>>::default();
        for value in module.function_ids().flat_map(|function| module.body(function)) {
            if module[value].op == Op::Handle {
                used[module.literal(value, 0) as usize] = true;
            }
            let is_pointer =
                |arg: &Value| module[*arg].op == Op::Variable || is_chain(module, *arg);
            for pointer in module.args(value).filter(is_pointer) {
                users.entry(pointer).or_default().push(value);
            }
        }
        for view in module.views.iter().filter(|view| users.contains_key(&view.variable)) {
            used[view.descriptor.index()] = true;
        }
        let push = module.variables.iter().copied().find(|variable| {
            matches!(module.pointer_type(*variable), Some((StorageClass::PushConstant, _)))
                && users.contains_key(variable)
        });
        let (lookup, scan) = (Lookup::new(module), Scan::new(module, profile).ok());
        let of_types = module
            .names
            .iter()
            .rev()
            .filter(|it| matches!(it.target, Operand::Type(_)) && it.member.is_none());
        let type_names = of_types.map(|name| (name.target, name.text.as_str())).collect();
        Self { module, lookup, stage: program.stage, scan, push, used, type_names, users }
    }

    pub fn is_direct3d(&self) -> bool {
        self.module.descriptors.iter().all(|descriptor| descriptor.naming == Naming::Direct3D)
            && self.module.header.is_none()
    }

    /// The descriptors that code mentions.
    pub fn used(&self) -> impl Iterator<Item = (DescriptorId, &'a Descriptor)> {
        let module = self.module;
        module.descriptor_ids().filter(|id| self.used[id.index()]).map(move |id| (id, &module[id]))
    }

    /// The descriptors and counters that code mentions.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.used().flat_map(|(id, _)| {
            let counts = |scan: &Scan| scan.access(id).contains(Access::COUNTER);
            let counter = self.scan.as_ref().is_some_and(counts).then_some(Target::counter(id));
            [Target::whole(id)].into_iter().chain(counter)
        })
    }

    pub fn users(&self, pointer: Value) -> impl Iterator<Item = Value> {
        self.users.get(&pointer).into_iter().flatten().copied()
    }

    /// The access chains that start from a variable.
    pub fn chains(&self, variable: Value) -> impl Iterator<Item = Value> {
        self.users(variable).filter(|&user| is_chain(self.module, user))
    }

    pub fn variables(&self, id: DescriptorId) -> impl Iterator<Item = Value> {
        self.module.views.iter().filter(move |view| view.descriptor == id).map(|view| view.variable)
    }

    /// The name of a variable, or else of its type; empty if neither has one.
    pub fn name(&self, variable: Value) -> &'a str {
        let module = self.module;
        let of_type = || self.lookup.name(module, module.pointer_type(variable)?.1, None);
        let own = self.lookup.name(module, variable, None).filter(|name| !name.is_empty());
        own.or_else(of_type).unwrap_or_default()
    }

    /// The name of the block that a variable holds, or holds an array of; empty if it has none.
    pub fn block_name(&self, variable: Value) -> &'a str {
        let module = self.module;
        let block = module.pointer_type(variable).map(|(_, ty)| match module.types[ty] {
            TypeDef::Array { element, .. } => element,
            _ => ty,
        });
        block.and_then(|block| self.type_names.get(&block.into()).copied()).unwrap_or_default()
    }

    /// Whether one of a descriptor's variables has a block of this name. dxil-spirv names its blocks
    /// by their purpose, whatever it calls the variables.
    pub fn has_block(&self, id: DescriptorId, name: &str) -> bool {
        self.variables(id).any(|variable| self.block_name(variable) == name)
    }

    pub fn form(&self, id: DescriptorId) -> Form {
        let descriptor = &self.module[id];
        let writable = descriptor.class == Class::Uav;
        match (descriptor.kind, self.module.types.as_image(descriptor.ty)) {
            (ResourceKind::ConstantBuffer, _) => Form::Constants,
            (ResourceKind::Sampler, _) => Form::Sampler,
            (ResourceKind::AccelerationStructure, _) => Form::AccelerationStructure,
            (ResourceKind::Image, Some(image)) => {
                let (float, dim) = (image.texel.is_float(), image.dim);
                let (arrayed, multisampled) = (image.arrayed, image.multisampled);
                match dim {
                    Dim::DimBuffer => Form::Texels { writable, float },
                    _ => Form::Image { writable, float, dim, arrayed, multisampled },
                }
            }
            _ => Form::Words,
        }
    }

    /// Whether a descriptor of this form can be a faithful translation of one of this side's.
    pub fn fits(&self, id: DescriptorId, form: Form) -> bool {
        let own = self.form(id);
        own == form || own == Form::Words && form == Form::words_as_texels(self.module[id].class)
    }
}

fn is_chain(module: &Module, value: Value) -> bool {
    matches!(module[value].op, Op::AccessChain | Op::InBoundsAccessChain)
}

/// `0.3 "albedo"`, for messages.
pub fn describe(descriptor: &Descriptor) -> String {
    match descriptor.name.as_str() {
        "" => descriptor.slot().to_string(),
        name => format!("{} {name:?}", descriptor.slot()),
    }
}
