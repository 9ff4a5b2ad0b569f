//! Ties the instructions of a translation to those of its source.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Link;
use super::matching::{Index, hash};
use super::search::Kept;
use super::trial::{Bench, Manner, OTHER, SOURCE, Trial};
use crate::exec::{Record, Role};
use crate::front::Format;
use crate::ir::Value;

/// How many of the kept inputs are run for their values.
const MOST_RECORDED: usize = 6;
/// The memory for each side of one. Code that runs after it is used up gets no inferred links.
const RECORD_BYTES: usize = 16 << 20;

impl Bench<'_> {
    /// The source row that the translator itself names for one of its instructions.
    pub fn stated_source(&self, value: Value) -> Option<usize> {
        let row = self.row(OTHER, value)?;
        if self.pairing.is_none() {
            return Some(row);
        }
        self.stated_row(row)
    }

    /// vkd3d counts the instructions of DXBC as lines, and the version is line 1. Lines of a
    /// high-level source say nothing about the bytecode.
    fn stated_row(&self, row: usize) -> Option<usize> {
        let [source, other] = self.sides.map(|side| side.shader);
        let is_high_level =
            |file: &str| [".hlsl", ".hlsli", ".fx", ".glsl"].iter().any(|end| file.ends_with(end));
        let line = other
            .source_line(row)
            .filter(|line| line.text.is_none() && !is_high_level(line.file))?;
        (source.format() == Format::Dxbc && line.line > 1).then_some(())?;
        let find = || (0..source.rows()).find(|&row| source.text(row).trim() == source.model());
        let version = (*self.version_row.get_or_init(find))?;
        Some(version + line.line as usize - 1).filter(|&row| row < source.rows())
    }

    pub fn links(&self, first: Option<&mut Trial>, kept: &[Kept]) -> Vec<Link> {
        let mut votes = BTreeMap::<(usize, usize), u64>::new();
        // Says whether there is room for more.
        let mut count = |trial: &mut Trial| {
            let [source, other] = [SOURCE, OTHER]
                .map(|who| self.record_within(who, trial, Manner::UNFUSED, RECORD_BYTES).1);
            self.vote(&source, &other, &mut votes);
            !(source.truncated || other.truncated || self.is_cancelled())
        };
        let mut goes_on = first.is_none_or(&mut count);
        for kept in kept.iter().skip(1).take(MOST_RECORDED) {
            let (inputs, watches) = (kept.inputs.clone(), &mut [self.watch(), self.watch()]);
            goes_on = goes_on && count(&mut self.trial(inputs, self.request.max_steps, watches));
        }
        let rows = self.elect(votes);
        let link = |row| match self.stated_row(row) {
            Some(source_row) => Some(Link { row, source_row, inferred: false }),
            None => Some(Link { row, source_row: *rows.get(&row)?, inferred: true }),
        };
        (0..self.sides[OTHER].shader.rows()).filter_map(link).collect()
    }

    /// The source row of each row of the other side, as one pair of records suggests it.
    pub fn inferred_rows(&self, source: &Record, other: &Record) -> BTreeMap<usize, usize> {
        let mut votes = BTreeMap::new();
        self.vote(source, other, &mut votes);
        self.elect(votes)
    }

    fn elect(&self, votes: BTreeMap<(usize, usize), u64>) -> BTreeMap<usize, usize> {
        let mut best = BTreeMap::<usize, (u64, usize)>::new();
        for ((row, source_row), count) in votes {
            let known = best.entry(row).or_default();
            *known = if count > known.0 { (count, source_row) } else { *known };
        }
        let mut rows: BTreeMap<_, _> = best.into_iter().map(|(row, best)| (row, best.1)).collect();
        self.spread(&mut rows);
        rows
    }

    /// Counts, for pairs of rows, the values that both made.
    fn vote(&self, source: &Record, other: &Record, votes: &mut BTreeMap<(usize, usize), u64>) {
        let mut pairs = FxHashMap::<(Value, Value), u64>::default();
        let index = Index::new(source, None);
        for (node, matched) in
            other.nodes.iter().zip(index.matches(&Index::new(other, Some(&index))))
        {
            if let Some(twin) = matched.twin {
                let weight = if matched.firm { 8 } else { 1 };
                *pairs.entry((node.value, source.nodes[twin as usize].value)).or_default() +=
                    weight;
            }
        }
        // Instructions whose whole histories agree, branches and writes among them. Those with the
        // same history are paired in their order.
        let mut alike = FxHashMap::<u64, Vec<Value>>::default();
        histories(source)
            .into_iter()
            .rev()
            .for_each(|(value, key)| alike.entry(key).or_default().push(value));
        for (value, key) in histories(other) {
            let Some(values) = alike.get_mut(&key) else { continue };
            let twin = if values.len() > 1 { values.pop() } else { values.first().copied() };
            twin.into_iter().for_each(|twin| *pairs.entry((value, twin)).or_default() += 1 << 16);
        }
        for ((value, twin), count) in pairs {
            if let Some(rows) = self.row(OTHER, value).zip(self.row(SOURCE, twin)) {
                *votes.entry(rows).or_default() += count;
            }
        }
    }

    /// Gives an instruction without a link that of one which uses it, or else of one that it uses.
    fn spread(&self, rows: &mut BTreeMap<usize, usize>) {
        let module = self.sides[OTHER].module;
        let code: Vec<_> =
            module.function_ids().flat_map(|function| module.body(function)).collect();
        let mut is_code = vec![false; module.value_bound()];
        code.iter().for_each(|value| is_code[value.index()] = true);
        let used = |value| {
            let values = module.operands(value).iter().filter_map(|operand| operand.value());
            values.filter(|used| is_code[used.index()]).filter_map(|used| self.row(OTHER, used))
        };
        for &value in code.iter().rev() {
            if let Some(source) = self.row(OTHER, value).and_then(|row| rows.get(&row).copied()) {
                used(value).for_each(|row| _ = rows.entry(row).or_insert(source));
            }
        }
        for &value in &code {
            let source = used(value).filter_map(|row| rows.get(&row).copied()).max();
            if let Some((row, source)) = self.row(OTHER, value).zip(source) {
                rows.entry(row).or_insert(source);
            }
        }
    }
}

/// A digest of all that each instruction other than a copy did, in the order of first running.
fn histories(record: &Record) -> Vec<(Value, u64)> {
    let (mut places, mut histories) = (FxHashMap::default(), Vec::new());
    for node in &record.nodes {
        let kind = match node.role {
            Role::Move | Role::Address => continue,
            Role::Write(_) => Role::Write(1),
            role => role,
        };
        let place = *places.entry(node.value).or_insert(histories.len());
        histories.resize(histories.len().max(place + 1), (node.value, 0u64));
        histories[place].1 = histories[place].1.wrapping_add(hash((node.lane, node.bits, kind)));
    }
    histories
}
