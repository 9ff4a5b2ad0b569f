//! The stage's inputs and outputs, with the components that the code uses.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, StorageClass};

use super::bytes::used_components;
use super::path::path;
use crate::ir::{Lookup, Module, Op, Origin, Printer, Type, TypeDef, Value};

/// A variable of the interface, or one member of a block.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Port {
    #[serde(skip)]
    pub variable: Value,
    #[serde(skip)]
    pub origin: Origin,
    /// The instructions that read an input or write an output.
    #[serde(skip)]
    pub uses: Vec<(Value, Origin)>,
    pub name: String,
    pub location: Option<u32>,
    pub built_in: Option<String>,
    #[serde(rename = "type")]
    pub ty: String,
    /// Those of its location that are used, such as `xy`.
    pub components: String,
    /// Interpolation and the like.
    pub qualifiers: Vec<String>,
}

#[derive(Default)]
struct Usage {
    components: u8,
    uses: Vec<(Value, Origin)>,
}

/// A variable, and the member if it is a block.
type Key = (Value, Option<u32>);

pub(super) fn without_arrays(module: &Module, mut ty: Type) -> (Type, usize) {
    let mut depth = 0;
    while let TypeDef::Array { element, .. } = module.types[ty] {
        (ty, depth) = (element, depth + 1);
    }
    (ty, depth)
}

pub(super) fn find(module: &Module, lookup: &Lookup) -> (Vec<Port>, Vec<Port>) {
    let used = used_components(module);
    let mut usages = BTreeMap::<Key, Usage>::new();
    for value in module.function_ids().flat_map(|function| module.body(function)) {
        let class = match module[value].op {
            Op::Load
            | Op::InterpolateAtCentroid
            | Op::InterpolateAtSample
            | Op::InterpolateAtOffset => StorageClass::Input,
            Op::Store => StorageClass::Output,
            _ => continue,
        };
        let pointer = module.arg(value, 0);
        if module.pointer_type(pointer).is_some_and(|(found, _)| found == class)
            && let Some((key, components)) = accessed(module, pointer)
        {
            let whole_vector = class == StorageClass::Input && module[value].ty.components() > 1;
            let usage = usages.entry(key).or_default();
            usage.components |= if whole_vector { used[value.index()] } else { components };
            usage.uses.push((value, module[value].origin));
        }
    }
    for &variable in module.entry_points.iter().flat_map(|entry| &entry.interface) {
        let in_use = usages.range((variable, None)..=(variable, Some(u32::MAX))).next().is_some();
        if !in_use
            && matches!(
                module.pointer_type(variable),
                Some((StorageClass::Input | StorageClass::Output, _))
            )
        {
            usages.entry((variable, None)).or_default();
        }
    }
    let mut ports: Vec<_> =
        usages.into_iter().filter_map(|(key, usage)| port(module, lookup, key, usage)).collect();
    ports.sort_by_key(|port| (port.location.is_none(), port.location));
    ports.into_iter().partition(|port| {
        matches!(module.pointer_type(port.variable), Some((StorageClass::Input, _)))
    })
}

/// The port that a pointer goes into, and the components that it may cover.
fn accessed(module: &Module, pointer: Value) -> Option<(Key, u8)> {
    let (variable, indexes) = path(module, pointer);
    let (_, ty) = module.pointer_type(variable).filter(|_| module[variable].op == Op::Variable)?;
    let (mut ty, depth) = without_arrays(module, ty);
    let mut rest = indexes
        .iter()
        .skip(depth)
        .map(|&index| module.constant_bits(index).map(|bits| bits as u32));
    let mut member = None;
    if matches!(module.types[ty], TypeDef::Struct(_)) {
        member = rest.next().flatten();
        ty = member.and_then(|member| module.types.part(ty, member)).unwrap_or(ty);
    }
    let component = rest
        .next()
        .flatten()
        .filter(|&index| (index as usize) < ty.components() && ty.scalar().is_some());
    Some(((variable, member), component.map_or(u8::MAX, |index| 1 << index)))
}

fn port(module: &Module, lookup: &Lookup, (variable, member): Key, usage: Usage) -> Option<Port> {
    let (_, whole) = module.pointer_type(variable)?;
    let block = without_arrays(module, whole).0;
    let ty = member.and_then(|member| module.types.part(block, member)).unwrap_or(whole);
    let of_member =
        member.into_iter().flat_map(|member| lookup.annotations(module, block, Some(member)));
    let annotations: Vec<_> = of_member.chain(lookup.annotations(module, variable, None)).collect();
    let number = |decoration| {
        annotations.iter().find(|found| found.decoration == decoration)?.operands.first()?.literal()
    };
    let name = member
        .and_then(|member| lookup.name(module, block, Some(member)))
        .or(lookup.name(module, variable, None));
    let first = number(Decoration::Component).unwrap_or(0) as usize;
    let components = (0..without_arrays(module, ty).0.components())
        .filter(|index| usage.components >> index & 1 != 0);
    let qualifiers = annotations.iter().filter(|found| found.operands.is_empty());
    Some(Port {
        variable,
        origin: module[variable].origin,
        uses: usage.uses,
        name: name.unwrap_or_default().to_owned(),
        location: number(Decoration::Location),
        built_in: number(Decoration::BuiltIn)
            .and_then(rspirv::spirv::BuiltIn::from_u32)
            .map(|built_in| format!("{built_in:?}")),
        ty: Printer::new(module, lookup).ty(ty).to_string(),
        components: components
            .filter_map(|index| "xyzw".chars().nth(first.saturating_add(index)))
            .collect(),
        qualifiers: qualifiers.map(|found| format!("{:?}", found.decoration)).collect(),
    })
}
