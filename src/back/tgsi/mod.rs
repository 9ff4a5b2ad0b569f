//! The TGSI back end.
//!
//! Needs one structured function without calls or phis, after `resources`. Each block is lowered to
//! instructions on virtual registers; the blocks are laid out as nested statements; needless copies
//! go; and registers get their numbers. The text is spelled as Mesa prints it.

mod allocate;
mod code;
mod copies;
mod defaults;
mod flow;
mod layout;
mod liveness;
mod lower;
mod math;
mod memory;
mod properties;
mod resources;
mod texture;
mod varyings;
mod vector;

use std::fmt::{Display, Write};

use code::{Code, Line};
use flow::Lowered;
use lower::Lowering;
use rustc_hash::FxHashMap;

use super::{Link, Output};
use crate::error::{Result, bail, ensure, error};
use crate::front::tgsi::names::{File, processor};
use crate::front::tgsi::opcode::Kind;
use crate::front::tgsi::syntax::{Declaration, Program};
use crate::ir::{Assumption, Block, Cfg, Module, Op, Operand, Origin, Stage};

/// The most instructions that are written.
const MAX_LINES: usize = 1 << 20;

/// Also returns what the text leaves to whoever binds the shader.
pub fn emit(module: &Module, links: bool) -> Result<(Output, Vec<Assumption>)> {
    let [entry] = &module.entry_points[..] else {
        bail!(
            "TGSI holds one entry point, and this shader has {}; choose one with --entry",
            module.entry_points.len()
        );
    };
    let stage = Stage::of(entry.model).filter(|&stage| processor(stage).is_some());
    let stage =
        stage.ok_or_else(|| error!("TGSI has no {:?} stage", entry.model).in_row(entry.origin))?;
    let (code, cfg) = (Code::new(), Cfg::new(module, entry.function));
    let mut lowering = Lowering::new(module, entry, stage, &code);
    let mut program = Program::new(stage, entry.origin);
    lowering.count_distances(module.body(entry.function))?;
    program.settings = lowering.properties(entry)?;
    lowering.derive_built_ins()?;
    lowering.initialize(module.variables.iter().chain(&module[entry.function].locals).copied())?;
    let blocks = lower_blocks(&mut lowering, &cfg)?;
    flow::lay_out(module, &cfg, &code, &blocks)?;

    let mut lines = code.lines.take();
    let lives = copies::remove_needless(&mut lines, &code.array_ids.take())?;
    program.declarations = [
        lowering.varyings.declarations(),
        lowering.resources.declarations(),
        allocate::temporaries(&mut lines, &lives, &code.arrays.take(), entry.origin)?,
        Vec::from_iter(addresses(&lines)),
    ]
    .concat();
    program
        .declarations
        .sort_by_key(|found| (found.file, found.dimension, *found.registers.start()));
    program.immediates = allocate::immediates(&mut lines, &code.literals.take())?;
    Ok((write(program, lines, links), lowering.resources.assumptions))
}

/// What has been emitted so far goes into the entry block.
fn lower_blocks(lowering: &mut Lowering, cfg: &Cfg) -> Result<FxHashMap<Block, Lowered>> {
    let (module, mut blocks, mut total) = (lowering.module, FxHashMap::default(), 0);
    for &block in cfg.order() {
        let Some((&last, body)) = module[block].insts.split_last() else { continue };
        for &value in body {
            lowering.instruction(value)?;
            ensure!(
                total + lowering.code.lines.borrow().len() < MAX_LINES,
                "the TGSI would have more than the limit of {MAX_LINES} instructions"
            );
        }
        lowering.attribute_to(last);
        let selector = matches!(module[last].op, Op::BranchConditional | Op::Switch).then(|| {
            let selector = lowering.arg(last, 0)?;
            ensure!(!selector.wide, "TGSI has no 64-bit switch");
            Result::<_>::Ok(selector.source(Kind::Int))
        });
        let selector = selector.transpose().map_err(|error| error.in_row(module[last].origin))?;
        let lines = lowering.code.lines.take();
        total += lines.len();
        blocks.insert(block, Lowered { lines, selector });
    }
    Ok(blocks)
}

fn addresses(lines: &[Line]) -> Option<Declaration> {
    let loads = lines.iter().filter_map(|line| {
        Some((
            line.result().filter(|result| result.file == File::Address)?.index.offset,
            line.inst.origin,
        ))
    });
    loads.max().map(|(last, origin)| Declaration::new(File::Address, 0..=last as u32, origin))
}

fn write(mut program: Program, lines: Vec<Line>, wants_links: bool) -> Output {
    let (mut text, mut links) = (String::new(), Vec::new());
    let mut line = |statement: &dyn Display, subject: Option<Operand>, origin: Origin| {
        links.extend(wants_links.then_some(Link { offset: text.len(), subject, origin }));
        writeln!(text, "{statement}").expect("a string takes any text");
    };
    line(&processor(program.stage).unwrap_or_default(), None, program.origin);
    program.settings.iter().for_each(|setting| line(setting, None, setting.origin));
    program.declarations.iter().for_each(|declaration| line(declaration, None, declaration.origin));
    for (number, immediate) in program.immediates.iter().enumerate() {
        line(&format_args!("IMM[{number}] {immediate}"), None, immediate.origin);
    }
    let mut depth = 0;
    for (number, Line { mut inst, operands, subject }) in lines.into_iter().enumerate() {
        inst.operands = 0..operands.len() as u32;
        program.operands.splice(.., operands);
        let (ends, starts) = inst.opcode.nesting();
        depth -= usize::from(ends);
        line(
            &format_args!(
                "{number:3}: {:indent$}{}",
                "",
                program.display(&inst),
                indent = depth * 2
            ),
            subject,
            inst.origin,
        );
        depth += usize::from(starts);
    }
    Output { code: super::Code::Tgsi(text), links }
}
