//! Reads how dxil-spirv's output uses its `registers` block.

use rustc_hash::FxHashMap;

use super::side::Side;
use crate::ir::{DescriptorId, Module, Op, Type, TypeDef, Value};

/// Addresses of two words each, and then single words.
pub struct RootBlock {
    /// Its descriptor, if it is a uniform buffer.
    pub descriptor: Option<DescriptorId>,
    pub addresses: u32,
    pub words: u32,
    pub is_read: bool,
    /// The byte that each access chain with constant indexes leads to.
    offsets: FxHashMap<Value, u32>,
}

/// An index into a heap, as a sum.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapIndex {
    /// The byte of the block that holds the start of its table.
    pub table: Option<u32>,
    pub constant: u32,
    /// Whether the shader adds something of its own.
    pub varies: bool,
}

fn constant(module: &Module, value: Value) -> Option<u32> {
    module.constant_bits(value).map(|bits| bits as u32)
}

fn without_copies(module: &Module, mut value: Value) -> Value {
    // Bounded, since nothing has shown yet that the module's definitions form no cycle.
    for _ in 0..8 {
        if module[value].op == Op::CopyObject {
            value = module.arg(value, 0);
        }
    }
    value
}

impl RootBlock {
    pub fn find(side: &Side) -> Option<Self> {
        let module = side.module;
        let (variable, members) = module.variables.iter().find_map(|&variable| {
            let block = module.pointer_type(variable)?.1;
            let TypeDef::Struct(members) = &module.types[block] else { return None };
            let named = side.block_name(variable) == "RootConstants";
            (named && side.name(variable) == "registers").then_some((variable, members))
        })?;
        let addresses = members.iter().take_while(|&&ty| ty == Type::U32.vector(2)).count() as u32;
        let words = members[addresses as usize..].iter().map(|&ty| match module.types[ty] {
            TypeDef::Array { length, .. } => {
                length.and_then(|it| constant(module, it)).unwrap_or(0)
            }
            _ => 1,
        });
        let offset = |chain: Value| {
            let mut indexes = module.args(chain).skip(1).map(|index| constant(module, index));
            let (member, within) = (indexes.next()??, indexes.next().unwrap_or(Some(0))?);
            let word = member.checked_add(member.min(addresses))?.checked_add(within)?;
            Some((chain, word.checked_mul(4)?))
        };
        let view = module.views.iter().find(|view| view.variable == variable);
        Some(Self {
            descriptor: view.map(|view| view.descriptor),
            addresses,
            is_read: side.users(variable).next().is_some(),
            words: words.fold(0, u32::saturating_add),
            offsets: side.chains(variable).filter_map(offset).collect(),
        })
    }

    /// The bytes that code is seen to read, in no order.
    pub fn reads(&self) -> impl Iterator<Item = u32> {
        self.offsets.values().copied()
    }

    /// Each index into an unbounded array of descriptors.
    pub fn heap_indexes(&self, side: &Side, id: DescriptorId) -> impl Iterator<Item = HeapIndex> {
        let variables = side.variables(id).filter(move |_| side.module[id].count.is_none());
        let chains = variables.flat_map(|variable| side.chains(variable));
        chains
            .filter_map(|chain| Some(self.heap_index(side.module, side.module.args(chain).nth(1)?)))
    }

    /// The table's start always comes first in the sum, so only that side is followed.
    fn heap_index(&self, module: &Module, mut value: Value) -> HeapIndex {
        let mut index = HeapIndex::default();
        for _ in 0..4 {
            value = without_copies(module, value);
            match module[value].op {
                Op::IAdd => match constant(module, module.arg(value, 1)) {
                    Some(term) => index.constant = index.constant.wrapping_add(term),
                    None => index.varies = true,
                },
                Op::UMin => {}
                Op::Load => {
                    index.table = self.offsets.get(&module.arg(value, 0)).copied();
                    break;
                }
                _ => break,
            }
            value = module.arg(value, 0);
        }
        index
    }
}

/// How many entries a table that is indexed like the heap has for each descriptor.
pub fn entries_per_descriptor(side: &Side, table: Value) -> u32 {
    let module = side.module;
    let factor = |chain: Value| {
        let mut index = module.args(chain).nth(2)?;
        if module[index].op == Op::IAdd {
            index = module.arg(index, 0);
        }
        (module[index].op == Op::IMul)
            .then(|| module.args(index).find_map(|it| constant(module, it)))?
    };
    let mut factors = side.chains(table).map(factor);
    let first = factors.next().flatten();
    first.filter(|_| factors.all(|other| other == first)).unwrap_or(1)
}
