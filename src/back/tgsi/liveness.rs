//! Where each virtual register holds something that may still be read.
//!
//! Each read is followed backwards, channel by channel, to the writes that it may see. So the work
//! is in proportion to the result.

use smallvec::SmallVec;

use super::code::{Line, temporary};
use crate::error::{Result, ensure};
use crate::front::tgsi::opcode::Opcode;

/// The most blocks that all registers together may live through.
const MAX_STEPS: usize = 1 << 26;

/// Sorted, disjoint spans of moments, both ends included. Line `n` reads at `2n` and writes at
/// `2n + 1`, so its result may take the place of a source.
#[derive(Clone, Debug, Default)]
pub struct Life(SmallVec<[(u32, u32); 1]>);

impl Life {
    fn new(spans: &mut [(u32, u32)]) -> Self {
        spans.sort();
        let mut life = Self::default();
        for &mut (first, last) in spans {
            match life.0.last_mut() {
                Some(previous) if first <= previous.1 + 1 => previous.1 = previous.1.max(last),
                _ => life.0.push((first, last)),
            }
        }
        life
    }

    /// The first and the last moment; `None` for a register that is not used.
    pub fn extent(&self) -> Option<(u32, u32)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|&(first, last)| {
            many.0
                .get(many.0.partition_point(|span| span.1 < first))
                .is_some_and(|span| span.0 <= last)
        })
    }

    /// Adds a life that does not overlap this one.
    pub fn absorb(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        for span in other.0 {
            self.0.insert(self.0.partition_point(|earlier| *earlier < span), span);
        }
    }
}

/// For each line, the lines other than the one before that may run just before it.
fn jumps(lines: &[Line]) -> Vec<SmallVec<[u32; 2]>> {
    use Opcode::*;
    let mut jumps = vec![SmallVec::new(); lines.len() + 1];
    // The line that starts each open construct, and the lines that jump to its end.
    let (mut selections, mut breakable) = (Vec::new(), Vec::<(usize, Vec<u32>)>::new());
    for (at, line) in lines.iter().enumerate() {
        let here = at as u32;
        match (line.inst.opcode, &mut breakable[..]) {
            (UIF, _) => selections.push(here),
            (ELSE, _) => {
                jumps[at + 1].extend(selections.last_mut().map(|top| std::mem::replace(top, here)))
            }
            (ENDIF, _) => jumps[at].extend(selections.pop()),
            (BGNLOOP, _) => breakable.push((at, Vec::new())),
            (SWITCH, _) => breakable.push((at, vec![here])),
            (CASE, [.., (switch, _)]) => jumps[at].push(*switch as u32),
            // With a default, the SWITCH no longer jumps to its end.
            (DEFAULT, [.., (_, exits)]) => jumps[at].push(exits.swap_remove(0)),
            (BRK, [.., (_, breaks)]) => breaks.push(here),
            (CONT | ENDLOOP, open) => {
                let start = open.iter().rfind(|open| lines[open.0].inst.opcode == BGNLOOP);
                start.into_iter().for_each(|&(start, _)| jumps[start].push(here));
            }
            _ => {}
        }
        if matches!(line.inst.opcode, ENDLOOP | ENDSWITCH) {
            jumps[at + 1].extend(breakable.pop().into_iter().flat_map(|open| open.1));
        }
    }
    jumps
}

fn falls_through(line: &Line) -> bool {
    use Opcode::*;
    !matches!(line.inst.opcode, ELSE | ENDLOOP | BRK | CONT | RET | SWITCH)
}

/// The lines that read or write a register, in order, each with its channels.
#[derive(Clone, Default)]
struct Accesses {
    reads: SmallVec<[(u32, u8); 2]>,
    writes: SmallVec<[(u32, u8); 2]>,
}

/// The registers that `arrays` gives an id get no life.
pub fn lives(lines: &[Line], arrays: &[u16]) -> Result<Vec<Life>> {
    let jumps = jumps(lines);
    let temporary = |operand| temporary(operand).filter(|&register| arrays[register] == 0);
    let (mut accesses, mut block_starts) =
        (vec![Accesses::default(); arrays.len()], Vec::with_capacity(lines.len()));
    for (at, line) in lines.iter().enumerate() {
        let goes_on = at > 0 && jumps[at].is_empty() && falls_through(&lines[at - 1]);
        block_starts.push(if goes_on { block_starts[at - 1] } else { at as u32 });
        for (source, register) in
            line.sources().iter().filter_map(|source| Some((source, temporary(source)?)))
        {
            accesses[register].reads.push((
                at as u32,
                source.swizzle.iter().fold(0, |mask, channel| mask | 1 << channel),
            ));
        }
        if let Some((result, register)) =
            line.result().and_then(|result| Some((result, temporary(result)?)))
        {
            accesses[register].writes.push((at as u32, result.mask));
        }
    }
    // The last register that was found to live past each line, and its channels.
    let (mut seen, mut steps) = (vec![(usize::MAX, 0u8); lines.len()], 0);
    let (mut spans, mut pending) = (Vec::new(), Vec::new());
    let life = |(register, Accesses { reads, writes }): (usize, Accesses)| {
        spans.clear();
        spans.extend(writes.iter().map(|&(at, _)| (2 * at + 1, 2 * at + 1)));
        pending.extend(reads.iter().map(|&(at, mask)| (2 * at, mask)));
        while let Some((moment, mut mask)) = pending.pop() {
            let start = block_starts[moment as usize / 2];
            let earlier =
                writes[..writes.partition_point(|write| 2 * write.0 < moment)].iter().rev();
            let last_needed = earlier.take_while(|write| write.0 >= start).find(|write| {
                (mask, steps) = (mask & !write.1, steps + 1);
                mask == 0
            });
            spans.push((last_needed.map_or(2 * start, |write| 2 * write.0 + 1), moment));
            let before =
                start.checked_sub(1).filter(|&before| falls_through(&lines[before as usize]));
            for from in
                jumps[start as usize].iter().copied().chain(before).take_while(|_| mask != 0)
            {
                let seen = &mut seen[from as usize];
                let known = if seen.0 == register { seen.1 } else { 0 };
                *seen = (register, known | mask);
                pending.extend((mask & !known != 0).then_some((2 * from + 1, mask & !known)));
                steps += 1;
            }
            ensure!(
                steps < MAX_STEPS,
                "too many values live through too many blocks to be given registers"
            );
        }
        Ok(Life::new(&mut spans))
    };
    accesses.into_iter().enumerate().map(life).collect()
}
