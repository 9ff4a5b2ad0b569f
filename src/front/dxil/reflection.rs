//! What a compiler strips from the code and keeps in the `STAT` part: names and annotated types.

use super::llvm::{Module, Node, TypeDef, TypeId};
use super::program::{Program, ShaderFlags, name};
use super::resource::{self, MAX_RESOURCES, Shape};
use crate::ir::{BufferMember, Class};

/// Of all resources together. Those past it are not looked at.
const MAX_FIELDS: usize = 1 << 16;

/// The tags of a field's annotation.
const OFFSET: u32 = 3;
const NAME: u32 = 6;
const COMPONENT_TYPE: u32 = 7;

/// Fills in what `module`, which is the `STAT` part or the code itself, says of the resources.
pub fn reflect(program: &mut Program, module: &Module) {
    let Program { resources, flags, .. } = program;
    let precision = ShaderFlags::LOW_PRECISION | ShaderFlags::NATIVE_LOW_PRECISION;
    let has_minimum = *flags & precision == ShaderFlags::LOW_PRECISION;
    let mut annotations = None;
    for (class, node) in resource::declarations(module).take(MAX_RESOURCES) {
        let found = node.at(0).word().and_then(|id| resource::find(resources, class, id));
        let Some(resource) = found.map(|index| &mut resources[index]) else { continue };
        if [node.at(3).word(), node.at(4).word()] != [resource.space, resource.register].map(Some) {
            continue;
        }
        if resource.name.is_empty() {
            resource.name = name(node.at(2));
        }
        let variable = node.at(1).value().and_then(|value| module.value(value));
        let Some(Ok((ty, _))) = variable.map(|it| module.types.pointee(it.ty)) else { continue };
        let is_structured = matches!(resource.properties.shape, Shape::Structured { .. });
        if class == Class::Cbv {
            resource.members =
                annotations.get_or_insert_with(|| Annotations::new(module)).members(ty);
        } else if class == Class::Uav && is_structured && has_minimum {
            resource.signed_minimum =
                annotations.get_or_insert_with(|| Annotations::new(module)).signed_minimum(ty);
        }
    }
}

struct Annotations<'m> {
    module: &'m Module,
    /// Sorted by type. Each is a size, and then a tuple for each field.
    structs: Vec<(TypeId, Node<'m>)>,
    /// How many more fields may be looked at.
    room: usize,
}

impl<'m> Annotations<'m> {
    fn new(module: &'m Module) -> Self {
        let mut lists = module.named("dx.typeAnnotations").items();
        let list = lists.find(|list| list.at(0).word() == Some(0)).unwrap_or(module.node(0));
        let pair = |index| Some((module.value(list.at(index).value()?)?.ty, list.at(index + 1)));
        let mut structs: Vec<_> = (1..list.items().len()).step_by(2).filter_map(pair).collect();
        structs.sort_by_key(|pair| pair.0);
        Self { module, structs, room: MAX_FIELDS }
    }

    /// The size of a struct or of an array's struct, and the annotation and type of each field.
    fn fields(&mut self, ty: TypeId) -> (u32, impl Iterator<Item = (Node<'m>, TypeId)> + use<'m>) {
        let (module, ty) = (self.module, self.module.types.innermost(ty));
        let found = self.structs.binary_search_by_key(&ty, |pair| pair.0);
        let annotation = found.map_or(module.node(0), |index| self.structs[index].1);
        let count = annotation.items().len().saturating_sub(1).min(self.room);
        self.room -= count;
        let types = (0..).map_while(move |index| module.types.part(ty, index));
        (annotation.at(0).word().unwrap_or(0), annotation.items().skip(1).take(count).zip(types))
    }

    fn members(&mut self, ty: TypeId) -> Vec<BufferMember> {
        let (types, (mut end, fields)) = (&self.module.types, self.fields(ty));
        let members = fields.map(|(field, ty)| {
            let (scalar, count) = match types[ty] {
                TypeDef::Vector { element, length } => (element, length),
                _ => (ty, 1),
            };
            let size = types.bits(scalar).map_or(u32::MAX, |bits| count.saturating_mul(bits / 8));
            let offset = field.tagged(OFFSET).word().unwrap_or(0);
            BufferMember { name: name(field.tagged(NAME)), offset, size }
        });
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|member| member.offset);
        // An array or a struct reaches as far as the next member.
        for member in members.iter_mut().rev() {
            member.size = member.size.min(end.saturating_sub(member.offset));
            end = member.offset;
        }
        members
    }

    fn signed_minimum(&mut self, ty: TypeId) -> Option<bool> {
        const I16: u32 = 2;
        const U16: u32 = 3;
        let (mut pending, mut signed, mut unsigned) = (vec![ty], false, false);
        while let Some(ty) = pending.pop() {
            for (field, ty) in self.fields(ty).1 {
                match field.tagged(COMPONENT_TYPE).word() {
                    Some(I16) => signed = true,
                    Some(U16) => unsigned = true,
                    _ => pending.push(ty),
                }
            }
        }
        (signed != unsigned).then_some(signed)
    }
}
