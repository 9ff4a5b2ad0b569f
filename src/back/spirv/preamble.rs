//! What comes before the declarations but can only be written after them: the header, the
//! capabilities, the entry points, the names and the decorations.

use rspirv::spirv::{self, Decoration, StorageClass};

use super::Emitter;
use super::capabilities::VERSION_1_4;
use super::section::Section;
use crate::error::{Result, ensure};
use crate::ir::{Annotation, EntryPoint, Name, Operand, Origin, Value};

/// The generator's number in the header. Zero is reserved for tools that have not registered one.
const GENERATOR: u32 = 0;

fn has_ids(operands: &[Operand]) -> bool {
    operands.iter().any(|operand| operand.literal().is_none())
}

impl Emitter<'_> {
    pub(super) fn finish(&mut self) -> Result<Section> {
        let (module, links) = (self.module, self.code.records_links());
        let mut modes = Section::new(16, links);
        for entry in &module.entry_points {
            for &variable in &entry.interface {
                self.value_id(variable);
            }
            self.write_modes(entry, &mut modes);
        }
        module.annotations.iter().for_each(|annotation| self.write_annotation(annotation));
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }

        let sections = [
            &self.imports,
            &modes,
            &self.debug,
            &self.processes,
            &self.annotations,
            &self.globals,
            &self.code,
        ];
        let known: usize = sections.iter().map(|section| section.len()).sum();
        let mut out =
            Section::new(known + 96 + module.names.len() * 8 + module.variables.len(), links);
        let version = self.capabilities.version();
        out.words(&[spirv::MAGIC_NUMBER, version, GENERATOR, self.last_id + 1, 0]);
        self.capabilities.write(&mut out);
        out.append(&self.imports);
        out.write(spirv::Op::MemoryModel, self.capabilities.memory_model(), None, Origin::NONE);
        module
            .entry_points
            .iter()
            .for_each(|entry| self.write_entry_point(entry, version, &mut out));
        out.append(&modes);
        out.append(&self.debug);
        module.names.iter().for_each(|name| self.write_name(name, &mut out));
        for section in [&self.processes, &self.annotations, &self.globals, &self.code] {
            out.append(section);
        }
        ensure!(
            !out.overflowed,
            "an instruction would have more than 65,535 words, which SPIR-V cannot count"
        );
        Ok(out)
    }

    fn write_modes(&mut self, entry: &EntryPoint, out: &mut Section) {
        let function = self.function_id(entry.function);
        // Only kernels may declare a wave size. The IR keeps a shader's for the interpreter.
        for set in entry.modes.iter().filter(|set| set.mode != spirv::ExecutionMode::SubgroupSize) {
            self.capabilities.for_mode(set.mode);
            let op = if has_ids(&set.operands) {
                spirv::Op::ExecutionModeId
            } else {
                spirv::Op::ExecutionMode
            };
            let words = self.words(&set.operands);
            out.begin(op)
                .words(&[function, set.mode as u32])
                .each(&words)
                .end_for(None, set.origin);
        }
    }

    fn write_entry_point(&self, entry: &EntryPoint, version: u32, out: &mut Section) {
        let function = self.functions[entry.function.index()].0;
        // A pipeline needs the name, and should not have to look it up where there is no choice.
        let lone = self.module.header.is_none() && self.module.entry_points.len() == 1;
        let name = if lone { "main" } else { &entry.name };
        out.begin(spirv::Op::EntryPoint).words(&[entry.model as u32, function]).string(name);
        let listed = |&variable: &Value| {
            let class = self.module.pointer_type(variable).map(|(class, _)| class);
            version >= VERSION_1_4
                || matches!(class, Some(StorageClass::Input | StorageClass::Output))
        };
        for variable in self.interface(entry).into_iter().filter(listed) {
            out.each(self.written_id(variable.into()).as_slice());
        }
        out.end_for(Some(entry.function.into()), entry.origin);
    }

    /// The variables that an entry point declares, and those that its call tree uses.
    fn interface(&self, entry: &EntryPoint) -> Vec<Value> {
        let own = &self.functions[entry.function.index()].1;
        let mut variables =
            [&entry.interface[..], &self.used_variables[own.variables.clone()]].concat();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending = self.used_functions[own.callees.clone()].to_vec();
        while let Some(callee) = pending.pop() {
            if seen.insert(callee) {
                let references = &self.functions[callee.index()].1;
                variables.extend_from_slice(&self.used_variables[references.variables.clone()]);
                pending.extend_from_slice(&self.used_functions[references.callees.clone()]);
            }
        }
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    fn write_name(&self, name: &Name, out: &mut Section) {
        let Some(id) = self.written_id(name.target) else { return };
        let op = if name.member.is_some() { spirv::Op::MemberName } else { spirv::Op::Name };
        let origin = name.target.value().map_or(Origin::NONE, |value| self.module[value].origin);
        out.begin(op)
            .word(id)
            .each(name.member.as_slice())
            .string(&name.text)
            .end_for(Some(name.target), origin);
    }

    fn write_annotation(&mut self, annotation: &Annotation) {
        let Annotation { target, member, decoration, ref operands, origin } = *annotation;
        let Some(id) = self.written_id(target) else { return };
        let takes_string =
            matches!(decoration, Decoration::UserSemantic | Decoration::UserTypeGOOGLE);
        let op = match (member.is_some(), takes_string) {
            (true, true) => spirv::Op::MemberDecorateString,
            (true, false) => spirv::Op::MemberDecorate,
            (false, true) => spirv::Op::DecorateString,
            (false, false) if has_ids(operands) => spirv::Op::DecorateId,
            (false, false) => spirv::Op::Decorate,
        };
        let words: &[u32] = match operands[..] {
            [] => &[],
            [Operand::Literal(word)] => &[word],
            _ => &self.words(operands),
        };
        self.capabilities.for_decoration(decoration, words);
        let (section, op, decoration) = (&mut self.annotations, op as u32, decoration as u32);
        match member {
            Some(member) => section.open([op, id, member, decoration], 4, 4 + words.len()),
            None => section.open([op, id, decoration], 3, 3 + words.len()),
        }
        section.each(words).link(Some(target), origin);
    }
}
