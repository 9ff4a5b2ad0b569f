//! Makes accesses to parts of small local composites into accesses to the whole.
//!
//! Needs lifted IR. Ensures that a small composite whose parts are reached only by constant
//! indexes, and whose address goes nowhere else, is only loaded and stored whole: `ssa` takes those.

use smallvec::SmallVec;

use super::ssa::promoted_type;
use crate::ir::{Builder, Flags, Function, Module, Op, Operand, Reason, Type, TypeDef, Value};

/// Past this many scalars, a phi of the whole costs a driver more than the memory does.
const MAX_SCALARS: u64 = 32;

/// A candidate variable, or a chain into one.
struct Place {
    /// The index of the variable's own place.
    root: usize,
    variable: Value,
    ty: Type,
    path: SmallVec<[u32; 4]>,
    /// Of a variable: it must stay as it is.
    escapes: bool,
}

#[derive(Default)]
struct Split {
    places: Vec<Place>,
    /// For each value, one more than its index in `places`, or 0.
    place_of: Vec<u32>,
}

pub fn run(module: &mut Module) {
    let mut split = Split::default();
    for function in module.function_ids() {
        if split.find_places(module, function) {
            split.find_escapes(module, function);
            split.rewrite(module, function);
        }
    }
}

/// The number of parts of a composite; `None` for any other type and for one of no fixed length.
fn length(module: &Module, ty: Type) -> Option<u64> {
    match &module.types[ty] {
        TypeDef::Vector(_, count) => Some((*count).into()),
        TypeDef::Matrix { columns, .. } => Some((*columns).into()),
        TypeDef::Array { length, .. } => module.constant_bits((*length)?),
        TypeDef::Struct(members) => Some(members.len() as u64),
        _ => None,
    }
}

/// The scalars in a type, if it is made of at least one and at most `limit`.
fn scalars(module: &Module, ty: Type, limit: u64) -> Option<u64> {
    let count = match ty.scalar() {
        Some(_) => ty.components() as u64,
        None => (0..length(module, ty)?).try_fold(0, |sum, index| {
            Some(sum + scalars(module, module.types.part(ty, index as u32)?, limit - sum)?)
        })?,
    };
    (1..=limit).contains(&count).then_some(count)
}

fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}

impl Split {
    fn place(&self, value: Value) -> Option<&Place> {
        self.places.get(self.place_of.get(value.index())?.checked_sub(1)? as usize)
    }

    fn add(&mut self, module: &Module, value: Value, place: Place) {
        self.place_of.resize(module.value_bound(), 0);
        self.places.push(place);
        self.place_of[value.index()] = self.places.len() as u32;
    }

    /// Returns whether the function has a chain into a candidate.
    fn find_places(&mut self, module: &Module, function: Function) -> bool {
        let before = self.places.len();
        for &variable in &module[function].locals {
            let small = |&ty: &Type| !ty.is_scalar() && scalars(module, ty, MAX_SCALARS).is_some();
            if let Some(ty) = promoted_type(module, variable).filter(small) {
                let (root, path) = (self.places.len(), SmallVec::new());
                self.add(module, variable, Place { root, variable, ty, path, escapes: false });
            }
        }
        let variables = self.places.len();
        if variables == before {
            return false;
        }
        for chain in module.body(function).filter(|&value| is_chain(module[value].op)) {
            if let Some(place) = self.follow(module, chain) {
                self.add(module, chain, place);
            }
        }
        self.places.len() > variables
    }

    fn follow(&self, module: &Module, chain: Value) -> Option<Place> {
        let base = self.place(module.arg(chain, 0))?;
        let (mut ty, mut path) = (base.ty, base.path.clone());
        for index in module.args(chain).skip(1) {
            let index = module.constant_bits(index).filter(|&at| Some(at) < length(module, ty))?;
            ty = module.types.part(ty, index as u32)?;
            path.push(index as u32);
        }
        Some(Place { ty, path, ..*base })
    }

    fn find_escapes(&mut self, module: &Module, function: Function) {
        for value in module.body(function) {
            let inst = &module[value];
            let accesses = matches!(inst.op, Op::Load | Op::Store) || self.place(value).is_some();
            let understood = accesses && !inst.flags.contains(Flags::PINNED);
            for arg in module.args(value).skip(understood.into()) {
                if let Some(&Place { root, .. }) = self.place(arg) {
                    self.places[root].escapes = true;
                }
            }
        }
    }

    /// The place of a chain that goes away.
    fn split_place(&self, value: Value) -> Option<&Place> {
        self.place(value)
            .filter(|place| place.variable != value && !self.places[place.root].escapes)
    }

    fn rewrite(&self, module: &mut Module, function: Function) {
        let mut b = Builder::new(module);
        let mut insts = Vec::new();
        for index in 0..b[function].blocks.len() {
            b.block = b[function].blocks[index];
            let block = b.block;
            insts.append(&mut b[block].insts);
            for value in insts.drain(..) {
                if self.split_place(value).is_some() {
                    b.remove(value, None, Reason::Split);
                    continue;
                }
                if matches!(b[value].op, Op::Load | Op::Store)
                    && let Some(place) = self.split_place(b.arg(value, 0))
                {
                    access_whole(&mut b, value, place);
                }
                b.keep(value);
            }
        }
    }
}

/// Rewrites a load or store of `place`, after the instructions that it then needs.
fn access_whole(b: &mut Builder, access: Value, place: &Place) {
    if place.path.is_empty() {
        b.operands_mut(access)[0] = place.variable.into();
        return;
    }
    b.origin = b[access].origin;
    let whole = b.load(place.variable);
    let mut operands = SmallVec::<[Operand; 6]>::from_slice(&[whole.into()]);
    operands.extend(place.path.iter().map(|&index| Operand::Literal(index)));
    if b[access].op == Op::Load {
        b.rewrite(access, Op::CompositeExtract, &operands);
    } else {
        operands.insert(0, b.arg(access, 1).into());
        let changed = b.inst(Op::CompositeInsert, b.ty(whole), &operands);
        b.rewrite(access, Op::Store, &[place.variable.into(), changed.into()]);
    }
}
