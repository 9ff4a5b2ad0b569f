//! Removes the instructions and the copies that lowering made and that nothing needs.

use petgraph::unionfind::UnionFind;

use super::code::{Line, temporary};
use super::liveness::{self, Life};
use crate::error::Result;
use crate::front::tgsi::names::File;
use crate::front::tgsi::opcode::{Form, Opcode};
use crate::front::tgsi::syntax::{Operand, Qualifiers, channels};

/// How far back the result of an instruction is moved into a copy's target.
const REACH: usize = 32;

/// `arrays` has the id of each register's indexed array, or 0. Returns the life of each register
/// that is left and is in no array.
pub fn remove_needless(lines: &mut Vec<Line>, arrays: &[u16]) -> Result<Vec<Life>> {
    remove_unread(lines, arrays);
    coalesce(lines, arrays)?;
    write_in_place(lines, arrays);
    coalesce(lines, arrays)
}

fn reads(lines: &[Line], registers: usize) -> Vec<u32> {
    let mut reads = vec![0; registers];
    lines
        .iter()
        .flat_map(Line::sources)
        .filter_map(temporary)
        .for_each(|register| reads[register] += 1);
    reads
}

/// Where each register is written, in order.
fn writes(lines: &[Line], registers: usize) -> Vec<smallvec::SmallVec<[u32; 2]>> {
    let mut writes = vec![smallvec::SmallVec::new(); registers];
    for (at, line) in (0..).zip(lines) {
        line.result()
            .and_then(temporary)
            .into_iter()
            .for_each(|register| writes[register].push(at));
    }
    writes
}

fn remove_unread(lines: &mut Vec<Line>, arrays: &[u16]) {
    let mut reads = reads(lines, arrays.len());
    for line in lines.iter_mut().rev() {
        let acts = matches!(line.inst.opcode.info().form, Form::Atomic(_))
            || line.inst.qualifiers.contains(Qualifiers::VOLATILE);
        let unread = |&register: &usize| reads[register] == 0 && arrays[register] == 0;
        if !acts && line.result().and_then(temporary).filter(unread).is_some() {
            line.sources().iter().filter_map(temporary).for_each(|register| reads[register] -= 1);
            line.inst.opcode = Opcode::NOP;
        }
    }
    lines.retain(|line| line.inst.opcode != Opcode::NOP);
}

/// The target and the source of a MOV that changes no bit, between registers without addresses.
fn plain_copy(line: &Line, arrays: &[u16]) -> Option<(Operand, Operand)> {
    let [target, source] = line.operands[..] else { return None };
    let fixed = |operand: &Operand| {
        let direct =
            operand.dimension.iter().chain([&operand.index]).all(|index| index.indirect.is_none());
        direct && temporary(operand).is_none_or(|register| arrays[register] == 0)
    };
    let exact = line.inst.opcode == Opcode::MOV
        && !line.inst.saturate
        && !source.negate
        && !source.absolute;
    (exact && fixed(&target) && fixed(&source) && source.file == File::Temporary)
        .then_some((target, source))
}

/// Makes one register of the two of a copy if they never live at once, as Chaitin does.
fn coalesce(lines: &mut Vec<Line>, arrays: &[u16]) -> Result<Vec<Life>> {
    let mut lives = liveness::lives(lines, arrays)?;
    let mut sets = UnionFind::<usize>::new(arrays.len());
    for line in lines.iter_mut() {
        let Some((target, source)) =
            plain_copy(line, arrays).filter(|(target, source)| is_in_order(target, source.swizzle))
        else {
            continue;
        };
        let Some((copy, original)) = temporary(&target).zip(temporary(&source)) else { continue };
        let (copy, original) = (sets.find_mut(copy), sets.find_mut(original));
        if copy != original && !lives[copy].overlaps(&lives[original]) {
            sets.union(copy, original);
            let absorbed = std::mem::take(&mut lives[copy + original - sets.find(copy)]);
            lives[sets.find(copy)].absorb(absorbed);
        }
        if sets.equiv(copy, original) {
            line.inst.opcode = Opcode::NOP;
        }
    }
    lines.retain(|line| line.inst.opcode != Opcode::NOP);
    for operand in lines.iter_mut().flat_map(|line| &mut line.operands) {
        operand.index.offset = temporary(operand)
            .map_or(operand.index.offset, |register| sets.find_mut(register) as i32);
    }
    Ok(lives)
}

fn is_in_order(target: &Operand, swizzle: [u8; 4]) -> bool {
    channels(target.mask).all(|channel| usize::from(swizzle[channel]) == channel)
}

/// Has an instruction write where its result is only copied to.
fn write_in_place(lines: &mut Vec<Line>, arrays: &[u16]) {
    let (reads, writes) = (reads(lines, arrays.len()), writes(lines, arrays.len()));
    for at in 0..lines.len() {
        let Some((target, source)) = plain_copy(&lines[at], arrays) else { continue };
        let register = source.index.offset as usize;
        let [made] = writes[register][..] else { continue };
        let made = made as usize;
        let is_sole = reads[register] == 1 && made < at && at - made <= REACH;
        if is_sole
            && lines[made].result().and_then(temporary) == Some(register)
            && lines[made + 1..at].iter().all(|line| leaves_alone(line, &target))
            && retarget(&mut lines[made], target, source.swizzle)
        {
            lines[at].inst.opcode = Opcode::NOP;
            lines[at].operands.clear();
        }
    }
    lines.retain(|line| line.inst.opcode != Opcode::NOP);
}

/// Whether a write of `target` may move up past `line`.
fn leaves_alone(line: &Line, target: &Operand) -> bool {
    let same = |operand: &Operand| (operand.file, operand.index) == (target.file, target.index);
    (line.inst.opcode == Opcode::NOP || line.inst.opcode.info().form != Form::Control)
        && !line.sources().iter().any(same)
        && !line.result().is_some_and(|result| same(result) && result.mask & target.mask != 0)
}

/// Makes `line` put channel `swizzle[c]` of its result into channel `c` of `target`, if it can.
fn retarget(line: &mut Line, target: Operand, swizzle: [u8; 4]) -> bool {
    use Opcode::{DP2, DP3, DP4, PK2H, RCP};
    let info = line.inst.opcode.info();
    let narrow = !info.results.iter().chain(info.sources).any(|kind| kind.is_wide());

    if narrow && info.form.works_by_channel() {
        for source in line.sources_mut() {
            source.swizzle = swizzle.map(|channel| source.swizzle[usize::from(channel)]);
        }
    } else if !(matches!(info.form, Form::Replicated(_))
        || matches!(line.inst.opcode, DP2 | DP3 | DP4 | PK2H | RCP)
        || is_in_order(&target, swizzle) && target.mask == line.operands[0].mask)
    {
        return false;
    }
    line.operands[0] = target;
    true
}
