//! Moves a module's origins from the rows of the compiled code to those of its source.

use super::Compiled;
use super::source::Source;
use crate::ir::{Lookup, Module, Op, Operand, Origin, Value};

/// The line of a row of the compiled code.
pub fn line_of(source: &Source, compiled: &Compiled, origin: Origin) -> Option<Origin> {
    let at =
        compiled.shader.source_line(origin.row().filter(|&row| row < compiled.shader.rows())?)?;
    source.origin(&compiled.input, at.file, at.line as usize)
}

pub fn remap(source: &Source, compiled: &Compiled, module: &mut Module) {
    let line = |origin| line_of(source, compiled, origin);
    for value in module.values() {
        module[value].origin = line(module[value].origin).unwrap_or(Origin::NONE);
    }
    module.blocks.iter_mut().for_each(|block| block.origin = Origin::NONE);
    let lookup = Lookup::new(module);
    for value in module.values() {
        if matches!(module[value].op, Op::Variable | Op::SpecConstant)
            && module[value].origin == Origin::NONE
        {
            module[value].origin =
                declaration(source, module, &lookup, value).unwrap_or(Origin::NONE);
        }
    }
    for function in module.function_ids() {
        // glslang appends the parameters' types to a name.
        let name = lookup.name(module, function, None).and_then(|name| name.split('(').next());
        let first = module.body(function).map(|value| module[value].origin).min();
        let declared = line(module[function].origin).or_else(|| source.declaration(name?));
        module[function].origin = declared.or(first).unwrap_or(Origin::NONE);
        fill_gaps(module, function);
    }
    remap_declarations(source, module);
}

/// Where a variable is declared. A block without a name of its own goes by its type's.
fn declaration(source: &Source, module: &Module, lookup: &Lookup, value: Value) -> Option<Origin> {
    let named = |target: Operand| source.declaration(lookup.name(module, target, None)?);
    named(value.into()).or_else(|| named(module.pointer_type(value)?.1.into()))
}

/// Gives code without a line that of its block's first line, or of the code before it.
fn fill_gaps(module: &mut Module, function: crate::ir::Function) {
    let mut current = module[function].origin;
    let data = module[function].clone();
    let mut fill = |module: &mut Module, value: Value, start: Option<Origin>| {
        current = start.unwrap_or(current);
        match module[value].origin {
            Origin::NONE => module[value].origin = current,
            own => current = own,
        }
    };
    for &value in &data.parameters {
        fill(module, value, None);
    }
    for &block in &data.blocks {
        let values = [&module[block].phis[..], &module[block].insts].concat();
        let mut lines = values.iter().map(|&value| module[value].origin);
        let mut start = lines.find(|&origin| origin != Origin::NONE);
        values.iter().for_each(|&value| fill(module, value, start.take()));
        module[block].origin = values.first().map_or(Origin::NONE, |&value| module[value].origin);
    }
}

fn remap_declarations(source: &Source, module: &mut Module) {
    for descriptor in &mut module.descriptors {
        descriptor.origin = source.declaration(&descriptor.name).unwrap_or(Origin::NONE);
    }
    for index in 0..module.annotations.len() {
        let target = module.annotations[index].target.value();
        module.annotations[index].origin =
            target.map_or(Origin::NONE, |value| module[value].origin);
    }
    for entry in &mut module.entry_points {
        entry.origin = module.functions[entry.function.index()].origin;
        entry.modes.iter_mut().for_each(|mode| mode.origin = entry.origin);
    }
    module.assumptions.iter_mut().for_each(|assumption| assumption.origin = Origin::NONE);
}
