//! The names in the `RDEF` part. A translation needs nothing from it, so it may be absent or broken.

use compact_str::format_compact;

use crate::error::Result;
use crate::front::d3d::container::Part;
use crate::ir::{BufferMember, Class, Descriptor, Text};

#[derive(Debug)]
struct Binding {
    /// The class, the space and the first register.
    place: (Class, u32, u32),
    count: u32,
    name: Text,
}

#[derive(Debug)]
pub struct Reflection {
    /// Sorted by place.
    bindings: Vec<Binding>,
    /// Sorted by name.
    buffers: Vec<(Text, Vec<BufferMember>)>,
}

impl Reflection {
    pub fn read(part: &Part) -> Result<Self> {
        let [buffer_count, buffers, binding_count, bindings, target] = part.words(0)?;
        let version = target & 0xffff;
        let has_spaces = version >= 0x501;
        let records = part.table(bindings, binding_count, if has_spaces { 40 } else { 32 })?;
        let mut bindings = Vec::with_capacity(records.len());
        for at in records {
            let [name, kind, _, _, _, register, count] = part.words(at)?;
            let [space] = if has_spaces { part.words(at + 32)? } else { [0] };
            let class = match kind {
                0 => Class::Cbv,
                1 | 2 | 5 | 7 => Class::Srv,
                3 => Class::Sampler,
                _ => Class::Uav,
            };
            bindings.push(Binding {
                place: (class, space, register),
                count,
                name: part.name(name)?,
            });
        }
        bindings.sort_by_key(|binding| binding.place);
        let records = part.table(buffers, buffer_count, 24)?;
        let mut buffers = constant_buffers(part, records, if version >= 0x500 { 40 } else { 24 })?;
        buffers.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(Self { bindings, buffers })
    }

    /// Gives a descriptor its name and its members. Before shader model 5.1, each element of an
    /// array is a descriptor of its own.
    pub fn describe(&self, descriptor: &mut Descriptor) {
        let place = (descriptor.class, descriptor.space, descriptor.register);
        let after = self.bindings.partition_point(|binding| binding.place <= place);
        let Some(Binding { place: (class, space, first), count, name }) =
            self.bindings[..after].last()
        else {
            return;
        };
        if (*class, *space) != (place.0, place.1) || place.2 - first >= (*count).max(1) {
            return;
        }
        descriptor.name = match *count > 1 && !descriptor.is_array() {
            true => format_compact!("{name}[{}]", place.2 - first),
            false => name.clone(),
        };
        if let Ok(found) = self.buffers.binary_search_by(|buffer| buffer.0.cmp(name))
            && descriptor.class == Class::Cbv
        {
            descriptor.members = self.buffers[found].1.clone();
        }
    }
}

fn constant_buffers(
    part: &Part,
    records: impl Iterator<Item = usize>,
    member_size: usize,
) -> Result<Vec<(Text, Vec<BufferMember>)>> {
    // Tables of members could overlap, and then hold far more than the part's size suggests.
    let mut room = part.data.len() / member_size;
    let mut buffers = Vec::new();
    for at in records {
        let [name, count, start, _, _, kind] = part.words(at)?;
        if kind != 0 {
            continue;
        }
        let too_many = || part.fault(at, format_args!("lists more members than it has room for"));
        room = room.checked_sub(count as usize).ok_or_else(too_many)?;
        let mut members = Vec::with_capacity(count as usize);
        for at in part.table(start, count, member_size)? {
            let [name, offset, size] = part.words(at)?;
            members.push(BufferMember { name: part.name(name)?, offset, size });
        }
        buffers.push((part.name(name)?, members));
    }
    Ok(buffers)
}
