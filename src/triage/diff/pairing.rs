//! Decides what on the left is what on the right, and which of those pairs differ.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::align::{align, anchors, unique_pairs};
use super::fingerprint::{hash, is_declaration};
use super::lines::{Declaration, Lines, SHAPE};
use super::{Item, Row};
use crate::ir::{Module, Op, Operand};

struct Pairing<'a> {
    left: &'a Lines<'a>,
    right: &'a Lines<'a>,
    /// For each declaration on either side, the index of its partner.
    partners: [Vec<Option<usize>>; 2],
    /// For each value, block and function on the left, its counterpart.
    counterparts: [Vec<Option<Operand>>; 3],
}

pub(super) fn rows(left: &Lines, right: &Lines, share_ids: bool) -> Vec<Row> {
    let module = left.module;
    let bounds = [module.value_bound(), module.blocks.len(), module.functions.len()];
    let mut pairing = Pairing {
        left,
        right,
        partners: [left, right].map(|side| vec![None; side.declarations.len()]),
        counterparts: bounds.map(|bound| vec![None; bound]),
    };
    let pairs = if share_ids {
        pairing.pair_declarations(|declaration| hash(declaration.item));
        let [left, right] =
            [left, right].map(|side| side.code.iter().map(hash).collect::<Vec<_>>());
        anchors(&left, &right)
    } else {
        pairing.pair_declarations(|declaration| declaration.print);
        pairing.pair_declarations(|declaration| declaration.marks[0]);
        let pairs = align(&left.keys, &right.keys);
        pairing.pair_by_use(&pairs);
        pairing.pair_declarations(|declaration| declaration.marks[1]);
        pairing.pair_twins();
        pairs
    };
    for &(one, other) in &pairs {
        pairing.relate(left.code[one], right.code[other]);
    }
    if share_ids {
        // An instruction that has moved is still the one that its users name.
        left.code.iter().for_each(|&item| pairing.relate(item, item));
    }
    let mut rows = pairing.declaration_rows();
    pairing.add_code_rows(&pairs, &mut rows);
    rows
}

fn table(operand: Operand) -> Option<(usize, usize)> {
    match operand {
        Operand::Value(value) => Some((0, value.index())),
        Operand::Block(block) => Some((1, block.index())),
        Operand::Function(function) => Some((2, function.index())),
        Operand::Literal(_) | Operand::Type(_) => None,
    }
}

impl Pairing<'_> {
    fn relate(&mut self, left: Item, right: Item) {
        if let Some((kind, index)) = left.operand().and_then(table) {
            self.counterparts[kind][index] = right.operand();
        }
    }

    fn join(&mut self, one: usize, other: usize) {
        let [left, right] = [self.left.declarations[one].item, self.right.declarations[other].item];
        let alike = std::mem::discriminant(&left) == std::mem::discriminant(&right);
        if alike && self.partners[0][one].is_none() && self.partners[1][other].is_none() {
            (self.partners[0][one], self.partners[1][other]) = (Some(other), Some(one));
            self.relate(left, right);
        }
    }

    /// Pairs the declarations that are still single and have a key that no other of those has.
    fn pair_declarations(&mut self, key: impl Fn(&Declaration) -> u64) {
        let keys = |side: &Lines, partners: &[Option<usize>]| -> Vec<u64> {
            let all = side.declarations.iter().zip(partners);
            all.map(|(it, partner)| if partner.is_none() { key(it) } else { 0 }).collect()
        };
        let [left, right] =
            [keys(self.left, &self.partners[0]), keys(self.right, &self.partners[1])];
        unique_pairs(&left, &right).into_iter().for_each(|(one, other)| self.join(one, other));
    }

    /// Pairs variables that aligned instructions use in the same place.
    fn pair_by_use(&mut self, pairs: &[(usize, usize)]) {
        let (left, right) = (self.left, self.right);
        let indexes = [left, right].map(|side| -> FxHashMap<Item, usize> {
            side.declarations.iter().map(|declaration| declaration.item).zip(0..).collect()
        });
        for &(one, other) in pairs {
            let (Item::Value(one), Item::Value(other)) = (left.code[one], right.code[other]) else {
                continue;
            };
            for (one, other) in left.module.args(one).zip(right.module.args(other)) {
                let op = left.module[one].op;
                let class = |module: &Module, value| module.pointer_type(value).map(|it| it.0);
                if is_declaration(op)
                    && op == right.module[other].op
                    && class(left.module, one) == class(right.module, other)
                    && let Some(&one) = indexes[0].get(&Item::Declaration(one))
                    && let Some(&other) = indexes[1].get(&Item::Declaration(other))
                {
                    self.join(one, other);
                }
            }
        }
    }

    /// Pairs equal declarations that nothing tells apart.
    fn pair_twins(&mut self) {
        let mut single = FxHashMap::<u64, Vec<usize>>::default();
        for (index, declaration) in self.right.declarations.iter().enumerate().rev() {
            if self.partners[1][index].is_none() {
                single.entry(declaration.print).or_default().push(index);
            }
        }
        for (index, declaration) in self.left.declarations.iter().enumerate() {
            if self.partners[0][index].is_none()
                && let Some(other) = single.get_mut(&declaration.print).and_then(Vec::pop)
            {
                self.join(index, other);
            }
        }
    }

    fn declaration_rows(&self) -> Vec<Row> {
        let (left, right) = (&self.left.declarations, &self.right.declarations);
        let row =
            |(one, partner): (&Declaration, &Option<usize>)| match partner.map(|at| &right[at]) {
                Some(other) if other.print == one.print => Row::Same(one.item, other.item),
                Some(other) => Row::Changed(one.item, other.item),
                None => Row::Removed(one.item),
            };
        let added = right.iter().zip(&self.partners[1]).filter(|(_, partner)| partner.is_none());
        let mut rows: Vec<Row> = left.iter().zip(&self.partners[0]).map(row).collect();
        rows.extend(added.map(|(declaration, _)| Row::Added(declaration.item)));
        rows.sort_by_key(|row| match row.left().or(row.right()) {
            Some(Item::Header | Item::Capability(_) | Item::Extension(_)) => 0,
            Some(Item::EntryPoint(_) | Item::Mode(..)) => 1,
            Some(Item::Descriptor(_)) => 2,
            Some(Item::Type(_)) => 3,
            _ => 4,
        });
        rows
    }

    fn add_code_rows(&self, pairs: &[(usize, usize)], rows: &mut Vec<Row>) {
        let (left, right) = (self.left, self.right);
        let mut next = (0, 0);
        for &(one, other) in pairs.iter().chain([&(left.code.len(), right.code.len())]) {
            rows.extend(left.code[next.0..one].iter().map(|&item| Row::Removed(item)));
            rows.extend(right.code[next.1..other].iter().map(|&item| Row::Added(item)));
            if let Some((&before, &after)) = left.code.get(one).zip(right.code.get(other)) {
                let same =
                    left.keys[one][SHAPE] == right.keys[other][SHAPE] && self.agree(before, after);
                rows.push(if same {
                    Row::Same(before, after)
                } else {
                    Row::Changed(before, after)
                });
            }
            next = (one + 1, other + 1);
        }
    }

    /// Whether two lines of one shape name values and blocks that are counterparts.
    fn agree(&self, before: Item, after: Item) -> bool {
        let counterpart =
            |operand| table(operand).and_then(|(kind, at)| self.counterparts[kind][at]);
        named(self.left, before, counterpart) == named(self.right, after, Some)
    }
}

/// What a line names, each as `rename` has it, or as a fingerprint if it has no identity.
fn named(
    side: &Lines,
    item: Item,
    rename: impl Fn(Operand) -> Option<Operand>,
) -> SmallVec<[(Option<Operand>, u64); 4]> {
    let module = side.module;
    let name = |operand: Operand| match operand {
        Operand::Value(value) if !side.prints.has_identity(value) => {
            (None, side.prints.known(value))
        }
        _ => (table(operand).and_then(|_| rename(operand)), 0),
    };
    match item {
        Item::Value(phi) if module[phi].op == Op::Phi => {
            let input = |(value, from): (_, _)| {
                (rename(Operand::Block(from)), hash(name(Operand::Value(value))))
            };
            let mut inputs: SmallVec<_> = module.incoming(phi).map(input).collect();
            inputs.sort_unstable();
            inputs
        }
        Item::Value(value) => module.operands(value).iter().map(|&operand| name(operand)).collect(),
        Item::Block(block) => {
            let merge = &module[block].merge;
            let targets = merge.merge_block().into_iter().chain(merge.continue_target());
            targets.map(|target| name(target.into())).collect()
        }
        _ => SmallVec::new(),
    }
}
