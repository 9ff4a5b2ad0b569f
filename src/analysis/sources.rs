//! Where differences between lanes come from: the stage's inputs.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::Spread;
use crate::ir::{EntryPoint, Lookup, Module, Op, TypeDef, Value};

/// One component of a thread's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId {
    /// Whether it counts within the workgroup.
    pub local: bool,
    /// How many values it takes in one workgroup.
    pub count: u32,
}

pub struct Sources<'m> {
    module: &'m Module,
    lookup: &'m Lookup,
    /// The size of a workgroup, if all entry points have the same.
    group: Option<[u32; 3]>,
}

impl<'m> Sources<'m> {
    pub fn new(module: &'m Module, lookup: &'m Lookup) -> Self {
        let size = |entry: &EntryPoint| match *entry.mode(ExecutionMode::LocalSize)? {
            [x, y, z] => Some([x.literal()?, y.literal()?, z.literal()?]),
            _ => None,
        };
        let mut sizes = module.entry_points.iter().map(size);
        let group = sizes.next().flatten().filter(|&first| sizes.all(|size| size == Some(first)));
        // A specialisation constant with this built-in overrides the execution mode.
        let specialised = module.annotations.iter().any(|annotation| {
            annotation.target.value().is_some_and(|v| module[v].op == Op::SpecConstantComposite)
        });
        Self { module, lookup, group: group.filter(|_| !specialised) }
    }

    pub fn built_in(&self, variable: Value) -> Option<BuiltIn> {
        self.lookup.built_in(self.module, variable, None)
    }

    /// What a load or an extraction gives, if that is a component of a thread's id.
    pub fn thread_id(&self, value: Value) -> Option<ThreadId> {
        let (module, group) = (self.module, self.group?);
        let load = |value: Value| (module[value].op == Op::Load).then(|| module.arg(value, 0));
        let (variable, axis) = match (module[value].op, module.operands(value)) {
            (Op::CompositeExtract, &[whole, axis]) => (load(whole.value()?)?, axis.literal()),
            _ => match (module[load(value)?].op, module.operands(load(value)?)) {
                (Op::AccessChain, &[base, axis]) => {
                    (base.value()?, Some(module.constant_bits(axis.value()?)? as u32))
                }
                _ => (load(value)?, None),
            },
        };
        let is_input = module.pointer_type(variable)?.0 == StorageClass::Input;
        let along = || group.get(axis? as usize).copied();
        let (local, count) = match is_input.then(|| self.built_in(variable))?? {
            BuiltIn::LocalInvocationIndex => {
                (true, group.into_iter().try_fold(1, u32::checked_mul)?)
            }
            BuiltIn::LocalInvocationId => (true, along()?),
            BuiltIn::GlobalInvocationId => (false, along()?),
            _ => return None,
        };
        Some(ThreadId { local, count })
    }

    /// How the contents of a module's variable differ between lanes before any is written.
    pub fn spread(&self, variable: Value) -> Spread {
        use StorageClass as Class;
        let Some((class, ty)) = self.module.pointer_type(variable) else { return Spread::Uniform };
        match class {
            Class::Input => {}
            Class::HitAttributeKHR
            | Class::RayPayloadKHR
            | Class::IncomingRayPayloadKHR
            | Class::CallableDataKHR
            | Class::IncomingCallableDataKHR => return Spread::Varying,
            _ => return Spread::Uniform,
        }
        if let Some(built_in) = self.built_in(variable) {
            return self.built_in_spread(built_in);
        }
        let members = match &self.module.types[ty] {
            TypeDef::Struct(members) => members.len() as u32,
            _ => 0,
        };
        let of_members =
            (0..members).flat_map(|member| self.lookup.annotations(self.module, ty, Some(member)));
        let mut annotations =
            self.lookup.annotations(self.module, variable, None).chain(of_members);
        let per_primitive =
            [Decoration::Flat, Decoration::PerVertexKHR, Decoration::PerPrimitiveEXT];
        if annotations.any(|annotation| per_primitive.contains(&annotation.decoration)) {
            return Spread::PerQuad;
        }
        Spread::Varying
    }

    fn built_in_spread(&self, built_in: BuiltIn) -> Spread {
        use BuiltIn::*;
        match built_in {
            WorkgroupId | NumWorkgroups | WorkgroupSize | SubgroupSize | NumSubgroups
            | SubgroupId | DrawIndex | BaseVertex | BaseInstance | ViewIndex | DeviceIndex
            | LaunchSizeKHR | PatchVertices => Spread::Uniform,
            LocalInvocationId | LocalInvocationIndex | GlobalInvocationId
                if self.group == Some([1; 3]) =>
            {
                Spread::Uniform
            }
            PrimitiveId | FrontFacing | Layer | ViewportIndex | ShadingRateKHR | SampleId
            | SamplePosition => Spread::PerQuad,
            _ => Spread::Varying,
        }
    }
}
