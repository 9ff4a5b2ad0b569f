//! What comes before the declarations but can only be written after them: the header, the
//! capabilities, the entry points, the names and the decorations.

use rspirv::spirv::{self, Decoration, StorageClass};

use super::Emitter;
use super::capabilities::VERSION_1_4;
use super::section::Section;
use crate::error::{Result, ensure};
use crate::ir::{Annotation, EntryPoint, Module, Name, Operand, Origin, Value};

/// The generator's number in the header. Zero is reserved for tools that have not registered one.
const GENERATOR: u32 = 0;

fn has_ids(operands: &[Operand]) -> bool {
    operands.iter().any(|operand| operand.literal().is_none())
}

impl Emitter {
    pub(super) fn finish(&mut self, module: &Module) -> Result<Section> {
        let links = self.code.records_links;
        for entry in &module.entry_points {
            for &variable in &entry.interface {
                self.value_id(module, variable);
            }
            self.write_modes(module, entry);
        }
        module.annotations.iter().for_each(|annotation| self.write_annotation(module, annotation));
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }

        let sections = [
            &self.imports,
            &self.modes,
            &self.debug,
            &self.processes,
            &self.annotations,
            &self.globals,
            &self.code,
        ];
        let known: usize = sections.iter().map(|section| section.len()).sum();
        let mut out = Section::with_capacity(
            known + 96 + module.names.len() * 8 + module.variables.len(),
            links,
        );
        let version = self.capabilities.version();
        out.words(&[spirv::MAGIC_NUMBER, version, GENERATOR, self.last_id + 1, 0]);
        self.capabilities.write(&mut out);
        out.append(&self.imports);
        out.write(spirv::Op::MemoryModel, self.capabilities.memory_model(), None, Origin::NONE);
        module
            .entry_points
            .iter()
            .for_each(|entry| self.write_entry_point(module, entry, version, &mut out));
        out.append(&self.modes);
        out.append(&self.debug);
        module.names.iter().for_each(|name| self.write_name(module, name, &mut out));
        for section in [&self.processes, &self.annotations, &self.globals, &self.code] {
            out.append(section);
        }
        ensure!(
            !out.overflowed,
            "an instruction would have more than 65,535 words, which SPIR-V cannot count"
        );
        Ok(out)
    }

    fn write_modes(&mut self, module: &Module, entry: &EntryPoint) {
        let function = self.function_id(entry.function);
        // Only kernels may declare a wave size. The IR keeps a shader's for the interpreter.
        for set in entry.modes.iter().filter(|set| set.mode != spirv::ExecutionMode::SubgroupSize) {
            self.capabilities.for_mode(set.mode);
            let op = if has_ids(&set.operands) {
                spirv::Op::ExecutionModeId
            } else {
                spirv::Op::ExecutionMode
            };
            let words = self.words(module, &set.operands);
            self.modes
                .begin(op)
                .words(&[function, set.mode as u32])
                .each(&words)
                .end_for(None, set.origin);
        }
    }

    fn write_entry_point(
        &mut self,
        module: &Module,
        entry: &EntryPoint,
        version: u32,
        out: &mut Section,
    ) {
        let function = self.functions[entry.function.index()].0;
        // A pipeline needs the name, and should not have to look it up where there is no choice.
        let lone = module.header.is_none() && module.entry_points.len() == 1;
        let name = if lone { "main" } else { &entry.name };
        out.begin(spirv::Op::EntryPoint).words(&[entry.model as u32, function]).string(name);
        let listed = |&&variable: &&Value| {
            version >= VERSION_1_4
                || matches!(
                    module.pointer_type(variable),
                    Some((StorageClass::Input | StorageClass::Output, _))
                )
        };
        self.find_interface(entry);
        for &variable in self.interface.iter().filter(listed) {
            out.each(self.written_id(variable.into()).as_slice());
        }
        out.end_for(Some(entry.function.into()), entry.origin);
    }

    /// The variables that an entry point declares, and those that its call tree uses.
    fn find_interface(&mut self, entry: &EntryPoint) {
        let (own, variables) = (&self.functions[entry.function.index()].1, &mut self.interface);
        variables.clear();
        for &variable in entry.interface.iter().chain(&self.used_variables[own.variables.clone()]) {
            variables.push(variable);
        }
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
    }

    fn write_name(&self, module: &Module, name: &Name, out: &mut Section) {
        let Some(id) = self.written_id(name.target) else { return };
        let op = if name.member.is_some() { spirv::Op::MemberName } else { spirv::Op::Name };
        let origin = name.target.value().map_or(Origin::NONE, |value| module[value].origin);
        let start = out.write_part(
            [op as u32, id, name.member.unwrap_or(0)],
            2 + usize::from(name.member.is_some()),
        );
        out.reopen(start).string(&name.text).end_for(Some(name.target), origin);
    }

    fn write_annotation(&mut self, module: &Module, annotation: &Annotation) {
        let Annotation { target, member, decoration, ref operands, origin } = *annotation;
        let Some(id) = self.written_id(target) else { return };
        let takes_string =
            matches!(decoration, Decoration::UserSemantic | Decoration::UserTypeGOOGLE);
        let (word, count) = match operands[..] {
            [] => (0, 0),
            [Operand::Literal(word)] if !takes_string => (word, 1),
            _ => return self.write_long_annotation(module, annotation, id, takes_string),
        };
        self.capabilities.for_decoration(decoration, &[word][..count]);
        let (section, decoration) = (&mut self.annotations, decoration as u32);
        let start = match member {
            None => {
                section.write_part([spirv::Op::Decorate as u32, id, decoration, word], 3 + count)
            }
            Some(member) => section.write_part(
                [spirv::Op::MemberDecorate as u32, id, member, decoration, word],
                4 + count,
            ),
        };
        section.link(start, Some(target), origin);
    }

    #[inline(never)]
    fn write_long_annotation(
        &mut self,
        module: &Module,
        annotation: &Annotation,
        id: u32,
        takes_string: bool,
    ) {
        let Annotation { target, member, decoration, ref operands, origin } = *annotation;
        let op = match (member.is_some(), takes_string) {
            (true, true) => spirv::Op::MemberDecorateString,
            (true, false) => spirv::Op::MemberDecorate,
            (false, true) => spirv::Op::DecorateString,
            (false, false) if has_ids(operands) => spirv::Op::DecorateId,
            (false, false) => spirv::Op::Decorate,
        };
        let words = self.words(module, operands);
        self.capabilities.for_decoration(decoration, &words);
        let section = self.annotations.begin(op).word(id).each(member.as_slice());
        section.word(decoration as u32).each(&words).end_for(Some(target), origin);
    }
}
