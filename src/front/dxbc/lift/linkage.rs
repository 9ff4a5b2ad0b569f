//! Class linkage. Direct3D binds a class instance to each interface slot at draw time; here the
//! profile does, so a method call becomes a direct call, or a switch if its slot is indexed.
//!
//! An instance's constant buffer, textures and samplers need no declaration: the code reaches them
//! at registers that it reads from `this`. They become descriptors where they are first used.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::descriptors::{STRUCTURED_BUFFER, constant_buffer, sampler};
use super::{Lanes, Lifter, UNSET};
use crate::error::{Result, bail, ensure};
use crate::front::d3d::buffer;
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Class, Descriptor, DescriptorId, Op, ResourceKind, Type, Value};

/// Direct3D's limit on interface slots.
const MAX_SLOTS: u32 = 253;

struct Interface {
    slots: u32,
    tables: Vec<u32>,
}

#[derive(Default)]
pub struct Linkage {
    /// The function body for each call site.
    tables: FxHashMap<u32, Vec<u32>>,
    /// By their first slot.
    interfaces: BTreeMap<u32, Interface>,
    /// What `this` holds for each slot: a constant buffer, a row of it, a texture and a sampler.
    instances: Vec<[u32; 4]>,
    /// The descriptors that only instances use.
    undeclared: FxHashMap<(Class, u32, ResourceKind, Type), DescriptorId>,
    /// The texture and the sampler for which an instruction is being lifted.
    chosen: [Option<DescriptorId>; 2],
}

impl Linkage {
    pub fn declare_table(&mut self, words: &[u32]) -> Result<()> {
        let (number, bodies) = (words[0], &words[2..]);
        ensure!(words[1] as usize == bodies.len(), "ft{number} is not as long as it says");
        self.tables.insert(number, bodies.to_vec());
        Ok(())
    }

    pub fn declare_interface(&mut self, words: &[u32]) -> Result<()> {
        let (first, slots, tables) = (words[0], words[2] >> 16, words[3..].to_vec());
        ensure!(
            first < MAX_SLOTS && slots <= MAX_SLOTS - first,
            "fp{first} passes the {MAX_SLOTS} slots"
        );
        self.interfaces.insert(first, Interface { slots, tables });
        Ok(())
    }

    pub fn chosen(&self, file: File) -> Result<DescriptorId> {
        match (file, self.chosen) {
            (File::Resource, [Some(id), _]) | (File::Sampler, [_, Some(id)]) => Ok(id),
            _ => bail!("only a class instance's resources are indexed like this"),
        }
    }
}

impl Lifter<'_> {
    /// The function body that a slot's instance has for a call site.
    fn method(&mut self, first: u32, slot: u32, site: u32) -> Result<u32> {
        let tables = &self.linkage.interfaces[&first].tables;
        let instance = self.io.profile.direct3d.class_instances.get(slot as usize);
        let Some(table) = instance.and_then(|instance| instance.table).or(tables.first().copied())
        else {
            bail!("no class implements fp{first}");
        };
        ensure!(
            tables.contains(&table),
            "direct3d.class_instances gives slot {slot} ft{table}, which fp{first} lacks"
        );
        match self.linkage.tables.get(&table).and_then(|bodies| bodies.get(site as usize)) {
            Some(&body) => Ok(body),
            None => bail!("ft{table} has no function for call site {site}"),
        }
    }

    pub(super) fn call_method(&mut self, it: &Instruction) -> Result<()> {
        let (operand, site) = (&it.operands[0], it.literals()[0]);
        let first = operand.words[0];
        let Some(slots) = self.linkage.interfaces.get(&first).map(|interface| interface.slots)
        else {
            bail!("fp{first} is not declared");
        };
        self.bind_instances();
        let element = self.index(operand, 1)?;
        let elements = match self.b.constant_bits(element) {
            Some(element) => element as u32..slots.min((element as u32).saturating_add(1)),
            None => 0..slots,
        };
        let bodies = elements.map(|element| self.method(first, first + element, site));
        match &bodies.collect::<Result<Vec<_>>>()?[..] {
            [] => bail!("fp{first} has only {slots} elements"),
            [body, rest @ ..] if rest.iter().all(|other| other == body) => {
                self.call_subroutine(File::FunctionBody, *body)
            }
            bodies => self.dispatch(element, 0..slots, |lifter, element| {
                lifter.call_subroutine(File::FunctionBody, bodies[element as usize])
            }),
        }
    }

    /// Settles what `this` holds, once the declarations are over.
    fn bind_instances(&mut self) {
        let Linkage { interfaces, instances, .. } = &mut self.linkage;
        let slots = interfaces.iter().map(|(first, interface)| first + interface.slots).max();
        let Some(slots) = slots.filter(|_| instances.is_empty()) else { return };
        let given = &self.io.profile.direct3d.class_instances;
        let free = [File::ConstantBuffer, File::Resource, File::Sampler];
        let [buffer, texture, sampler] = free.map(|file| self.descriptors.first_free(file));
        instances.extend((0..slots as usize).map(|slot| {
            let instance = given.get(slot).copied().unwrap_or_default();
            [
                instance.constant_buffer.unwrap_or(buffer),
                instance.constant_offset,
                instance.texture.unwrap_or(texture),
                instance.sampler.unwrap_or(sampler),
            ]
        }));
        self.b.assume(format!(
            "{} of {slots} interface slots have their first class, with its members at b{buffer}, \
             t{texture} and s{sampler} (direct3d.class_instances)",
            (slots as usize).saturating_sub(given.len())
        ));
    }

    pub(super) fn read_this(&mut self, operand: &Operand, needed: u8) -> Result<Lanes> {
        self.bind_instances();
        let slot = self.index(operand, 0)?;
        let (b, instances) = (&mut self.b, &self.linkage.instances);
        let fixed = b.constant_bits(slot);
        let Some(usual) = fixed.map_or(instances.last(), |slot| instances.get(slot as usize))
        else {
            bail!("this interface slot is not declared");
        };
        let mut values = [UNSET; 4];
        for field in lanes(needed) {
            values[field] = b.u32(usual[field]);
            let others =
                (0..).zip(instances).filter(|it| fixed.is_none() && it.1[field] != usual[field]);
            for (number, instance) in others {
                let (number, value) = (b.u32(number), b.u32(instance[field]));
                let is_meant = b.test(Op::IEqual, slot, number);
                values[field] = b.select(is_meant, value, values[field]);
            }
        }
        Ok(values)
    }

    /// The registers that an operand can mean, which adds a constant to a field of `this`.
    fn instance_registers(&mut self, operand: &Operand, field: usize) -> Result<Vec<u32>> {
        self.bind_instances();
        let instances = self.linkage.instances.iter();
        let mut registers: Vec<_> =
            instances.map(|it| it[field].wrapping_add(operand.words[0])).collect();
        ensure!(
            !registers.is_empty(),
            "{} is indexed, but the shader has no interfaces",
            operand.file.name()
        );
        registers.sort_unstable();
        registers.dedup();
        Ok(registers)
    }

    /// The descriptor like `wanted` at a register: the declared one if that fits.
    fn instance_descriptor(
        &mut self,
        file: File,
        register: u32,
        wanted: &Descriptor,
    ) -> DescriptorId {
        let declared = self.descriptors.get(file, register);
        if let Some(id) =
            declared.filter(|&id| (self.b[id].kind, self.b[id].ty) == (wanted.kind, wanted.ty))
        {
            return id;
        }
        let key = (wanted.class, register, wanted.kind, wanted.ty);
        let undeclared = self.linkage.undeclared.entry(key);
        *undeclared.or_insert_with(|| self.b.descriptor(Descriptor { register, ..wanted.clone() }))
    }

    pub(super) fn instance_constant_row(&mut self, operand: &Operand, row: Value) -> Result<Value> {
        let (meant, mut chosen) = (self.index(operand, 0)?, UNSET);
        for register in self.instance_registers(operand, 0)? {
            let id = self.instance_descriptor(File::ConstantBuffer, register, &constant_buffer(0));
            let b = &mut self.b;
            let handle = b.handle(id, None, false);
            let mut value = buffer::constant_row(b, handle, row);
            if chosen != UNSET {
                let register = b.u32(register);
                let is_meant = b.test(Op::IEqual, meant, register);
                let is_meant = b.vector(&[is_meant; 4]);
                value = b.select(is_meant, value, chosen);
            }
            chosen = value;
        }
        Ok(chosen)
    }

    /// Lifts an operation once for each texture and sampler of an instance that it may be using.
    #[inline(always)]
    pub(super) fn with_instance_resources(&mut self, it: &Instruction) -> Result<()> {
        if self.linkage.interfaces.is_empty() {
            self.operation(it)
        } else {
            self.for_each_instance(it)
        }
    }

    fn for_each_instance(&mut self, it: &Instruction) -> Result<()> {
        let open = it.operands.iter().find_map(|operand| {
            let kind =
                [File::Resource, File::Sampler].iter().position(|&file| file == operand.file)?;
            (operand.relative(0).is_some() && self.linkage.chosen[kind].is_none())
                .then_some((operand, kind))
        });
        let Some((operand, kind)) = open else { return self.operation(it) };
        let wanted = self.accessed_descriptor(it, operand)?;
        let body = |lifter: &mut Self, register| {
            lifter.linkage.chosen[kind] =
                Some(lifter.instance_descriptor(operand.file, register, &wanted));
            lifter.for_each_instance(it)?;
            lifter.linkage.chosen[kind] = None;
            Ok(())
        };
        match self.instance_registers(operand, 2 + kind)?[..] {
            [register] => body(self, register),
            ref registers => {
                let meant = self.index(operand, 0)?;
                self.dispatch(meant, registers.iter().copied(), body)
            }
        }
    }

    /// What an instruction says of its texture or sampler.
    fn accessed_descriptor(&mut self, it: &Instruction, operand: &Operand) -> Result<Descriptor> {
        use Opcode::{Gather4C, Gather4PoC, SampleC, SampleCLz};
        if operand.file == File::Sampler {
            return Ok(sampler(matches!(
                it.opcode.without_feedback(),
                SampleC | SampleCLz | Gather4C | Gather4PoC
            )));
        }
        match (it.resource_dimension(), it.return_types()) {
            (Some((STRUCTURED_BUFFER, stride)), _) => {
                self.view(Class::Srv, STRUCTURED_BUFFER, stride)
            }
            (Some((code, _)), Some(types)) => self.view(Class::Srv, code, types),
            _ => bail!("the instruction does not say what kind of texture the instance has"),
        }
    }
}
