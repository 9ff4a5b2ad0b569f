//! Which bytes of a constant buffer the code reads.

use std::ops::Range;

use rspirv::spirv::Decoration;

use super::path::path;
use crate::ir::{BufferMember, DescriptorId, Lookup, Module, Op, Type, TypeDef, Value};

/// Stands for "to the end, wherever that is".
pub(super) const END: u32 = u32::MAX;

/// For each value, the vector components that something uses, as bits.
pub(super) fn used_components(module: &Module) -> Vec<u8> {
    let mut used = vec![0u8; module.value_bound()];
    for value in module.function_ids().flat_map(|function| module.body(function)) {
        let bit = |index: u32| 1u8.checked_shl(index).unwrap_or(0);
        match module[value].op {
            Op::CompositeExtract if module.operands(value).len() == 2 => {
                used[module.arg(value, 0).index()] |= bit(module.literal(value, 1));
            }
            Op::VectorShuffle => {
                let (first, second) = (module.arg(value, 0), module.arg(value, 1));
                let split = module[first].ty.components() as u32;
                for index in module.operands(value).iter().filter_map(|index| index.literal()) {
                    let (whole, index) =
                        if index < split { (first, index) } else { (second, index - split) };
                    used[whole.index()] |= bit(index);
                }
            }
            _ => module.args(value).for_each(|arg| used[arg.index()] = u8::MAX),
        }
    }
    used
}

pub(super) struct Reader<'m> {
    pub module: &'m Module,
    pub lookup: &'m Lookup,
    pub used: &'m [u8],
}

impl Reader<'_> {
    /// The ranges that these loads read, sorted and merged.
    pub fn ranges(&self, id: DescriptorId, loads: impl Iterator<Item = Value>) -> Vec<Range<u32>> {
        let mut ranges = Vec::new();
        for load in loads.filter(|&load| self.module[load].op == Op::Load) {
            let (range, exact) =
                self.range(id, self.module.arg(load, 0)).unwrap_or((0..END, false));
            let ty = self.module[load].ty;
            if !exact || ty.components() == 1 {
                ranges.push(range);
                continue;
            }
            let size = ty.bits() / 8;
            let used = (0..ty.components() as u32)
                .filter(|index| self.used[load.index()] >> index & 1 != 0);
            let starts = used.map(|index| range.start.saturating_add(index * size));
            ranges.extend(starts.map(|start| start..start.saturating_add(size)));
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        ranges
    }

    /// What a pointer may point to, and whether it is that and no smaller part of it.
    fn range(&self, id: DescriptorId, pointer: Value) -> Option<(Range<u32>, bool)> {
        let module = self.module;
        let (base, indexes) = path(module, pointer);
        let constant =
            |index: Value| module.constant_bits(index).and_then(|bits| u32::try_from(bits).ok());
        let (mut ty, mut start, skipped) = match module[base].op {
            Op::BufferElement => {
                let (_, ty) = module.pointer_type(base)?;
                let index = module.arg(base, 1);
                let Some(element) = constant(index) else {
                    // An array is indexed from the element that it starts at.
                    let first = (module[index].op == Op::IAdd)
                        .then(|| constant(module.arg(index, 1)))
                        .flatten();
                    let start = first
                        .and_then(|first| first.checked_mul(self.size(ty)))
                        .filter(|&start| start < module[id].size);
                    return Some((self.member_around(id, start.unwrap_or(0)), false));
                };
                (ty, element.checked_mul(self.size(ty))?, 0)
            }
            Op::Variable => (module[id].ty, 0, usize::from(module[id].is_array())),
            _ => return None,
        };
        for &index in indexes.iter().skip(skipped) {
            let offset = match (&module.types[ty], constant(index)) {
                (TypeDef::Struct(_), Some(member)) => self.offset(ty, member)?,
                (TypeDef::Array { stride, .. }, Some(index)) => stride.checked_mul(index)?,
                (TypeDef::Vector(scalar, _), Some(index)) => {
                    index.checked_mul(scalar.bits() / 8)?
                }
                _ => return Some((start..start.saturating_add(self.size(ty)), false)),
            };
            start = start.checked_add(offset)?;
            ty = module.types.part(ty, constant(index)?)?;
        }
        Some((start..start.saturating_add(self.size(ty)), true))
    }

    /// The member that holds `start`; without one, everything from there on.
    fn member_around(&self, id: DescriptorId, start: u32) -> Range<u32> {
        let descriptor = &self.module[id];
        let mut members = descriptor
            .members
            .iter()
            .map(|member| member.offset..member.offset.saturating_add(member.size));
        let size = if descriptor.size == 0 { END } else { descriptor.size };
        // A member of one register is no array, so the index must come from before it.
        members.find(|member| member.contains(&start) && member.len() > 16).unwrap_or(start..size)
    }

    fn offset(&self, ty: Type, member: u32) -> Option<u32> {
        self.lookup.decoration(self.module, ty, Some(member), Decoration::Offset)
    }

    /// A matrix's columns count as 16 bytes or more each, as they do in a uniform buffer.
    fn size(&self, ty: Type) -> u32 {
        match self.module.types[ty] {
            TypeDef::Matrix { column, columns } => {
                self.size(column).next_multiple_of(16).saturating_mul(columns)
            }
            TypeDef::Array { length, stride, .. } => {
                let length = length.and_then(|length| self.module.constant_bits(length));
                length.map_or(END, |length| stride.saturating_mul(length as u32))
            }
            TypeDef::Struct(ref members) => members.last().map_or(0, |&last| {
                self.offset(ty, members.len() as u32 - 1)
                    .unwrap_or(0)
                    .saturating_add(self.size(last))
            }),
            TypeDef::Pointer(..) => 8,
            _ => ty.bits() / 8 * ty.components() as u32,
        }
    }

    /// The names of the members that lie in sorted `ranges`.
    pub fn members(&self, id: DescriptorId, ranges: &[Range<u32>]) -> Vec<String> {
        let descriptor = &self.module[id];
        let mut members = descriptor.members.clone();
        if let (true, TypeDef::Struct(types)) =
            (members.is_empty(), &self.module.types[descriptor.ty])
        {
            members.extend((0..).zip(types).filter_map(|(index, &ty)| {
                let name = self
                    .lookup
                    .name(self.module, descriptor.ty, Some(index))
                    .filter(|name| !name.is_empty())?
                    .into();
                Some(BufferMember {
                    name,
                    offset: self.offset(descriptor.ty, index)?,
                    size: self.size(ty),
                })
            }));
        }
        let is_read = |member: &BufferMember| {
            let next = ranges.get(ranges.partition_point(|range| range.end <= member.offset));
            next.is_some_and(|range| range.start < member.offset.saturating_add(member.size))
        };
        members.into_iter().filter(is_read).map(|member| member.name.into()).collect()
    }
}
