//! Gives virtual registers and literals their numbers.
//!
//! Temporaries are assigned by a linear scan (Poletto and Sarkar, "Linear Scan Register
//! Allocation", 1999).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::code::{Line, Literal, temporary};
use super::liveness::Life;
use crate::error::{Result, ensure};
use crate::front::tgsi::MAX_INDEX;
use crate::front::tgsi::names::{File, ImmediateType};
use crate::front::tgsi::syntax::{Declaration, Immediate};
use crate::ir::Origin;

/// Renumbers the temporaries, and returns their declarations. Arrays, which have no `lives`, come
/// after the rest.
pub fn temporaries(
    lines: &mut [Line],
    lives: &[Life],
    arrays: &[(Range<u32>, Origin)],
    origin: Origin,
) -> Result<Vec<Declaration>> {
    let mut pending: Vec<_> = lives
        .iter()
        .zip(0usize..)
        .filter_map(|(life, register)| Some((life.extent()?, register)))
        .collect();
    pending.sort_unstable();
    let (mut numbers, mut count) = (vec![0; lives.len()], 0);
    let (mut busy, mut free) = (BinaryHeap::<Reverse<(u32, u32)>>::new(), BinaryHeap::new());
    for ((first, last), register) in pending {
        while let Some(&Reverse((_, number))) = busy.peek().filter(|top| top.0.0 < first) {
            busy.pop();
            free.push(Reverse(number));
        }
        numbers[register] = free.pop().map_or(count, |lowest| lowest.0);
        count = count.max(numbers[register] + 1);
        busy.push(Reverse((last, numbers[register])));
    }
    let mut declarations = Vec::from_iter(
        count.checked_sub(1).map(|last| Declaration::new(File::Temporary, 0..=last, origin)),
    );
    for (array, (registers, origin)) in (1..=u16::MAX).zip(arrays) {
        let first = count;
        for register in registers.clone() {
            numbers[register as usize] = count;
            count += 1;
        }
        declarations.push(Declaration {
            array,
            ..Declaration::new(File::Temporary, first..=count - 1, *origin)
        });
    }
    ensure!(count <= MAX_INDEX, "TGSI has no room for {count} temporaries");
    for operand in lines.iter_mut().flat_map(|line| &mut line.operands) {
        operand.index.offset =
            temporary(operand).map_or(operand.index.offset, |register| numbers[register] as i32);
    }
    Ok(declarations)
}

/// Packs the literals into immediates, and points the operands at those.
pub fn immediates(lines: &mut [Line], literals: &[Literal]) -> Result<Vec<Immediate>> {
    let mut pool = Pool::default();
    for line in lines {
        let origin = line.inst.origin;
        for source in line.sources_mut().iter_mut().filter(|source| source.file == File::Immediate)
        {
            let literal = literals[source.index.offset as usize];
            let words = source.swizzle.map(|channel| literal.words[usize::from(channel)]);
            let ty = if literal.float { ImmediateType::Float } else { ImmediateType::Unsigned };
            let number;
            (number, source.swizzle) = pool.place(words, ty, origin);
            source.index.offset = number as i32;
        }
    }
    ensure!(
        pool.filled.len() <= MAX_INDEX as usize,
        "TGSI has no room for {} immediates",
        pool.filled.len()
    );
    Ok(pool.filled.into_iter().map(|(immediate, _)| immediate).collect())
}

#[derive(Default)]
struct Pool {
    /// Each with the number of its words that are in use.
    filled: Vec<(Immediate, usize)>,
    /// An immediate that has a word, and with `None` the latest of a type.
    holders: FxHashMap<(ImmediateType, Option<u32>), usize>,
}

impl Pool {
    fn place(&mut self, words: [u32; 4], ty: ImmediateType, origin: Origin) -> (usize, [u8; 4]) {
        let keys = words.map(Some).into_iter().chain([None]);
        let candidates: smallvec::SmallVec<[usize; 5]> =
            keys.filter_map(|word| self.holders.get(&(ty, word)).copied()).collect();
        if let Some(found) =
            candidates.into_iter().find_map(|number| Some((number, self.fit(number, words)?)))
        {
            return found;
        }
        let number = self.filled.len();
        self.filled.push((Immediate { ty, words: [0; 4], rounded: false, origin }, 0));
        self.holders.insert((ty, None), number);
        (number, self.fit(number, words).expect("four words fit an empty immediate"))
    }

    /// The swizzle that reads `words` from an immediate, after adding those that it lacks.
    fn fit(&mut self, number: usize, words: [u32; 4]) -> Option<[u8; 4]> {
        let (mut immediate, mut used) = self.filled[number];
        let mut swizzle = [0; 4];
        for (channel, word) in swizzle.iter_mut().zip(words) {
            let at = immediate.words[..used].iter().position(|&held| held == word).unwrap_or(used);
            *immediate.words.get_mut(at)? = word;
            (*channel, used) = (at as u8, used.max(at + 1));
        }
        self.filled[number] = (immediate, used);
        self.holders.extend(words.map(|word| ((immediate.ty, Some(word)), number)));
        Some(swizzle)
    }
}
