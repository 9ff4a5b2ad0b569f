//! Aligns two lists of lines by keys, in near-linear time.
//!
//! Lines whose key is unique on both sides are anchors, as in patience diff, and what lies between
//! anchors is aligned by the next, less telling key. The last keys get Myers' algorithm, in pieces
//! of bounded size.

use std::ops::Range;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp};

use super::lines::{LEVELS, SHAPE};

/// Myers' algorithm takes time in the square of this.
const PIECE: usize = 128;

type Gap = (Range<usize>, Range<usize>);
type Pairs = Vec<(usize, usize)>;

/// The indexes of the lines that belong together, ascending on both sides.
pub(super) fn align(left: &[[u64; LEVELS]], right: &[[u64; LEVELS]]) -> Pairs {
    let mut pairs = Pairs::with_capacity(left.len().min(right.len()));
    let mut gaps = vec![(0..left.len(), 0..right.len())];
    let passes =
        (0..=SHAPE).map(|level| (level, true)).chain((SHAPE..LEVELS).map(|level| (level, false)));
    for (level, by_anchors) in passes {
        for gap in std::mem::take(&mut gaps) {
            let keys = |lines: &[[u64; LEVELS]]| lines.iter().map(|keys| keys[level]).collect();
            let sides: [Vec<u64>; 2] = [keys(&left[gap.0.clone()]), keys(&right[gap.1.clone()])];
            let found = within(&sides[0], &sides[1], if by_anchors { anchors } else { myers });
            let first = pairs.len();
            pairs.extend(found.iter().map(|pair| (gap.0.start + pair.0, gap.1.start + pair.1)));
            gaps.extend(between(&pairs[first..], gap));
        }
    }
    pairs.sort_unstable();
    pairs
}

/// Pairs what two lists start and end with, and leaves the middle to `method`.
fn within(left: &[u64], right: &[u64], method: fn(&[u64], &[u64]) -> Pairs) -> Pairs {
    let equal = |(one, other): &(&u64, &u64)| one == other;
    let head = left.iter().zip(right).take_while(equal).count();
    let tail = left[head..].iter().rev().zip(right[head..].iter().rev()).take_while(equal).count();
    let ends = (left.len() - tail, right.len() - tail);
    let mut pairs: Pairs = (0..head).map(|at| (at, at)).collect();
    if head < ends.0 && head < ends.1 {
        let middle = method(&left[head..ends.0], &right[head..ends.1]);
        pairs.extend(middle.iter().map(|pair| (head + pair.0, head + pair.1)));
    }
    pairs.extend((0..tail).map(|at| (ends.0 + at, ends.1 + at)));
    pairs
}

/// What the pairs leave of a gap on both sides.
fn between(pairs: &[(usize, usize)], (left, right): Gap) -> impl Iterator<Item = Gap> {
    let starts = [(left.start, right.start)]
        .into_iter()
        .chain(pairs.iter().map(|pair| (pair.0 + 1, pair.1 + 1)));
    let ends = pairs.iter().copied().chain([(left.end, right.end)]);
    let gaps = starts.zip(ends).map(|(start, end)| (start.0..end.0, start.1..end.1));
    gaps.filter(|gap| !gap.0.is_empty() && !gap.1.is_empty())
}

/// The indexes of each key that is in both lists once, in the left one's order. 0 is no key.
pub(super) fn unique_pairs(left: &[u64], right: &[u64]) -> Pairs {
    let mut seen = FxHashMap::<u64, [(u32, usize); 2]>::default();
    seen.reserve(left.len());
    for (side, keys) in [left, right].into_iter().enumerate() {
        for (index, &key) in keys.iter().enumerate().filter(|(_, key)| **key != 0) {
            let entry = &mut seen.entry(key).or_default()[side];
            *entry = (entry.0 + 1, index);
        }
    }
    let unique = |key| match seen.get(key)? {
        &[(1, left), (1, right)] => Some((left, right)),
        _ => None,
    };
    left.iter().filter_map(unique).collect()
}

/// The longest ascending run of the unique pairs.
pub(super) fn anchors(left: &[u64], right: &[u64]) -> Pairs {
    let candidates = unique_pairs(left, right);
    // The last candidate of the best run of each length, and each candidate's predecessor.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(candidates.len()));
    for (index, candidate) in candidates.iter().enumerate() {
        let length = ends.partition_point(|&end| candidates[end].1 < candidate.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let run = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut pairs: Pairs = run.map(|index| candidates[index]).collect();
    pairs.reverse();
    pairs
}

/// Aligns a piece at a time, and goes on from the last pair in the first half of each.
fn myers(left: &[u64], right: &[u64]) -> Pairs {
    let (mut pairs, mut at) = (Pairs::new(), (0, 0));
    while at.0 < left.len() && at.1 < right.len() {
        let ends = (left.len().min(at.0 + PIECE), right.len().min(at.1 + PIECE));
        let is_last = ends == (left.len(), right.len());
        let (start, first) = (at, pairs.len());
        for op in similar::capture_diff_slices(
            Algorithm::Myers,
            &left[at.0..ends.0],
            &right[at.1..ends.1],
        ) {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                pairs.extend(
                    (0..len).map(|step| (start.0 + old_index + step, start.1 + new_index + step)),
                );
            }
        }
        let early = |pair: &(usize, usize)| pair.0 + pair.1 < start.0 + start.1 + PIECE;
        let kept = pairs[first..].partition_point(early);
        if is_last {
            break;
        }
        pairs.truncate(first + kept + 1);
        at = pairs[first..].last().map_or(ends, |last| (last.0 + 1, last.1 + 1));
    }
    pairs
}
